"""What a learnt network says: its kinds of row, its outline, its marginals, and why a row is unlikely."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import beta

from statistician.data.streams.schema import Schema
from statistician.facts import density as facts
from statistician.models.density.learning import log_density
from statistician.models.density.nodes import Node, Product, Sum, scope, usual_parts
from statistician.models.density.queries import Students, conditional, strangeness, without_background
from statistician.models.density.structure import is_network
from statistician.models.density.tasks import Scorer

_BINS, _MOST_POINTS, _MOST_NODES = 30, 1500, 24
_SHOWN, _LEAST_TAIL = 10, 8
_TAIL_STARTS = 6, 15  # ranks; the later one is for when many rows are unusual
_LEAST_SHIFT, _LEAST_LIFT, _LEAST_RATIO = 0.4, 0.15, 1.6


def cell_scores(root: Node, x: np.ndarray) -> np.ndarray:
    """(n, D): the log density of each cell given the rest of its row."""
    rests = [log_density(root, np.where(hidden, np.nan, x)) for hidden in np.eye(x.shape[1], dtype=bool)]
    return np.where(np.isnan(x), np.nan, log_density(root, x)[:, None] - np.array(rests).T)


@dataclass(frozen=True)
class Reading:
    root: Node
    schema: Schema

    def kind_sets(self) -> list[Node]:
        """The sums whose parts are kinds of row. Those of a lone column among others merely shape it."""
        tops = self.root.children if isinstance(self.root, Product) else (self.root,)
        sums = [top for top in tops if len(usual_parts(top)) > 1 and (len(scope(top)) > 1 or len(tops) == 1)]
        return sorted(sums, key=lambda top: -len(scope(top)))

    def kinds(self, rows: int, probability: float) -> Iterator[facts.Kind]:
        for top in self.kind_sets():
            columns = scope(top)
            overall = [self._summary(top, j) for j in columns]
            for number, (share, part) in enumerate(usual_parts(top), 1):
                own = [self._summary(part, j) for j in columns]
                found = sorted(map(self._trait, columns, own, overall), key=lambda pair: -pair[0])
                low, high = beta.interval(0.95, share * rows + 0.5, (1 - share) * rows + 0.5)
                shifts = (
                    (a[0] - b[0]) / b[1] * bool(self.schema.columns[j].step) if b[1] else 0.0
                    for j, a, b in zip(columns, own, overall, strict=True)
                )
                yield facts.Kind(
                    probability=probability, size=100 * share, low=100 * low, high=100 * high, unit="%", number=number,
                    columns=columns, traits=tuple(trait for _, trait in found if trait)[:5], shifts=tuple(shifts),
                )  # fmt: skip

    def _summary(self, node: Node, column: int) -> np.ndarray:
        """A mean and a standard deviation, or the shares of the categories."""
        found = conditional(without_background(node), np.full(len(self.schema.columns), np.nan), column)
        if not isinstance(found, Students):
            return found
        mean = found.weights @ found.centres
        return np.array([mean, np.sqrt(found.weights @ (found.widths**2 + (found.centres - mean) ** 2))])

    def _trait(self, j: int, own: np.ndarray, overall: np.ndarray) -> tuple[float, facts.Trait | None]:
        """With its strength."""
        column = self.schema.columns[j]
        if column.levels:
            lift = (own - overall)[code := int(np.argmax(own - overall))]
            return 3 * lift, facts.Trait(
                j, "level", own[code], overall[code], column.level(code)
            ) if lift > _LEAST_LIFT else None
        shift, stretch = (own[0] - overall[0]) / overall[1], np.log(own[1] / overall[1])
        if abs(shift) > _LEAST_SHIFT:
            return abs(shift), facts.Trait(
                j, "high" if shift > 0 else "low", column.value(own[0]), column.value(overall[0])
            )
        trait = facts.Trait(j, "wide" if stretch > 0 else "narrow", own[1] * column.scale, overall[1] * column.scale)
        return min(abs(stretch) / 10, _LEAST_SHIFT), trait if abs(stretch) > np.log(_LEAST_RATIO) else None

    def outline(self, in_full: bool = True) -> list[facts.Component]:
        """If there are too many nodes, each inner mixture is shown as one."""
        found: list[facts.Component] = []

        def add(node: Node, parent: int | None, share: float) -> None:
            children = (
                usual_parts(node) if isinstance(node, Sum) else [(1.0, one) for one in getattr(node, "children", ())]
            )
            if isinstance(node, Sum) and len(children) == 1:
                return add(children[0][1], parent, share)
            is_whole = not is_network(node) and not (isinstance(node, Sum) and (in_full or parent is None))
            kind: Any = "sum" if isinstance(node, Sum) else "leaf" if is_whole else "product"
            found.append(
                facts.Component(node=kind, parent=parent, columns=scope(node), parts=len(children), share=share)
            )
            own = len(found) - 1
            for weight, child in () if is_whole else children:
                add(child, own, weight)
            return None

        add(self.root, None, 1.0)
        return self.outline(False) if in_full and len(found) > _MOST_NODES else found

    def marginal(self, j: int, values: np.ndarray) -> facts.Marginal:
        column, values = self.schema.columns[j], values[~np.isnan(values)]
        model, count = conditional(self.root, np.full(len(self.schema.columns), np.nan), j), max(len(values), 1)
        if not isinstance(model, Students):
            observed = np.bincount(values.astype(int), minlength=len(model)) / count
            used = np.flatnonzero((observed > 0) | (np.arange(len(model)) < len(column.levels)))
            return facts.Marginal(
                edges=np.zeros(0),
                levels=tuple(map(column.level, used.tolist())),
                observed=observed[used],
                expected=model[used],
            )
        low, high = np.quantile(values, [0.002, 0.998], method="nearest").clip(-8, 8) if len(values) else (-3.0, 3.0)
        width = column.step * max(np.ceil((high - low) / min(_BINS, 3 + count // 15) / column.step), 1)
        edges = low - column.step / 2 + width * np.arange((high - low + column.step / 2) // width + 2)
        observed = np.histogram(values, edges)[0] / count
        return facts.Marginal(
            edges=column.value(edges), levels=(), observed=observed, expected=np.diff(model.cdf(edges))
        )

    def map(
        self, x: np.ndarray, labels: tuple[str, ...], kinds: list[facts.Kind], pair: tuple[int, ...]
    ) -> facts.Map | None:
        """On the two columns that part the first set of kinds best, or else on `pair` or the first two."""
        sets, order = self.kind_sets(), [*pair, *range(x.shape[1])]
        if sets:
            first = kinds[: len(usual_parts(sets[0]))]
            shifts = np.sqrt([kind.size for kind in first])[:, None] * [kind.shifts for kind in first]
            best = shifts[:, np.argmax(np.sum(shifts**2, axis=0))]
            rest = shifts - np.outer(best, best @ shifts) / (best @ best + 1e-12)
            order = [
                *(first[0].columns[np.argmax(np.sum(own**2, axis=0))] for own in (shifts, rest)),
                *first[0].columns,
                *order,
            ]
        columns = [j for j in dict.fromkeys(order) if self.schema.columns[j].step][:2]
        rows = np.flatnonzero(np.all(np.abs(x[:, columns]) < 8, axis=1))[:_MOST_POINTS]
        if len(columns) < 2 or not len(rows):
            return None
        odds = [np.log(share) + log_density(part, x[rows]) for share, part in usual_parts(sets[0])] if sets else []
        return facts.Map(
            columns=tuple(columns), values=np.array([self.schema.columns[j].value(x[rows, j]) for j in columns]).T,
            kinds=np.argmax(odds, axis=0) + 1 if sets else np.zeros(len(rows), int),
            labels=tuple(labels[k] for k in rows) if labels else (),
        )  # fmt: skip

    def unlikely(self, scorer: Scorer, least: np.ndarray) -> Iterator[facts.Outlier]:
        """`least` is as in `Scores`. A row is unusual if it fits no kind, and does not just continue a long tail."""
        x, usual = least[:, 2:], without_background(self.root)
        blamed = np.nanargmin(cell_scores(usual, x) - scorer.typical, axis=1).tolist() if len(x) else []
        cells = np.array([_against_expected(usual, row, j) for row, j in zip(x, blamed, strict=True)]).reshape(-1, 3)
        with np.errstate(invalid="ignore"):  # a category has no range, and so no distance
            distances = np.abs(2 * cells[:, 0] - cells[:, 1] - cells[:, 2]) / (cells[:, 2] - cells[:, 1])
        strange, apart, scores = strangeness(self.root, x), _apart(distances), scorer.scores(x)[0]
        for k, j in enumerate(blamed[:_SHOWN]):
            size, low, high = (column := self.schema.columns[j]).value(cells[k])
            yield facts.Outlier(
                probability=min(strange[k], apart[k]), size=size, low=low, high=high, row=int(least[k, 1]), column=j,
                name=column.name, level=column.level(x[k, j]) if column.levels else "", log_density=scores[k],
                far=strange[k],
            )  # fmt: skip


def _against_expected(root: Node, row: np.ndarray, column: int) -> list[float]:
    """A cell and its 95% range given the others, or a category's probability three times."""
    if isinstance(expected := conditional(root, row, column), Students):
        return [row[column], expected.quantile(0.025), expected.quantile(0.975)]
    return [expected[int(row[column])]] * 3


def _apart(distances: np.ndarray) -> np.ndarray:
    """The chance that a power-law tail through the lesser distances would give none so great.

    In such a tail, i times the gap below the i-th largest log distance is exponential (Hill, 1975).
    """
    logs, chances = np.log(distances + 1e-9), []
    ranked = np.sort(logs[logs > 0])[::-1]
    for first in _TAIL_STARTS:
        if len(ranks := np.arange(first, min(first + 16, len(ranked)))) >= _LEAST_TAIL:
            total, beyond = ranks @ (ranked[ranks - 1] - ranked[ranks]) + 1e-9, np.maximum(logs - ranked[first - 1], 0)
            chances.append(np.exp(-first * (1 + beyond / total) ** -len(ranks)))
    return np.nan_to_num(np.max(chances, axis=0), nan=1) if chances else np.ones(len(distances))
