"""Effects and interactions, read from any model by setting columns and averaging over rows (partial dependence)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtr

from statistician.facts.regression import Curve, Effect, Interaction
from statistician.gp.tabular.posterior import Posterior
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.shapes import Reading, read_shape
from statistician.models.regress.fitted import Units
from statistician.models.regress.layers import DeepModel

_GRID, _SHOWN_ROWS, _GROUPS = 61, 400, 10
_LEAST_INTERACTION, _LEAST_Z = 0.15, 4.0  # in the target's deviations, and in standard errors


@dataclass
class Explainer:
    model: Posterior | DeepModel
    rows: Rows
    x: np.ndarray  # as `rows.x`, with NaN for missing cells
    units: Units
    seed: int

    def __post_init__(self) -> None:
        self.sample = self.rows.take(slice(_SHOWN_ROWS))
        self.fit = self._mean(self.sample.x)

    def effect(self, column: int, probability: float) -> tuple[Effect, Curve]:
        period = self._period(column)
        grid, scale = self.grid(column, 4 * _GRID if period else _GRID), self.units.scales[-1]
        draws = self._averages([column], grid[:, None])
        values = self.units.original(grid, column)
        reading = read_shape(values, draws, self.rows.levels[column] > 0 or len(grid) == 2)
        if period and reading.shape == "waves":
            reading = Reading("cycle", reading.start, reading.end, (period * self.units.scales[column],))
        shuffled = self.sample.x.copy()
        shuffled[:, column] = np.roll(shuffled[:, column], 1)
        effect = Effect(
            column=column, shape=reading.shape, start=values[reading.start], end=values[reading.end],
            importance=scale * np.sqrt(np.mean((self._mean(shuffled) - self.fit) ** 2) / 2),
            landmarks=reading.landmarks, probability=probability,
            **_size(scale * (draws[:, reading.end] - draws[:, reading.start])),
        )  # fmt: skip
        own = self.x[: len(self.sample), column]
        shown = (own >= grid[0]) & (own <= grid[-1])
        heights = np.interp(own, grid, draws.mean(0)) + self.sample.y - self.fit
        rows = np.array([self.units.original(own, column), self.units.original(heights)])[:, shown]
        return effect, self._curve(values, draws, rows)

    def interaction(self, pair: tuple[int, int]) -> tuple[Interaction, tuple[Curve, Curve]] | None:
        """The largest sure difference of differences, among the pairs of values that the data hold."""
        grids = [self._marks(column) for column in pair]
        known = self.x[~np.isnan(self.x[:, pair]).any(1)]
        nearest = [np.abs(known[:, [column]] - grid).argmin(1) for column, grid in zip(pair, grids, strict=True)]
        counts = np.zeros([len(grid) for grid in grids])
        np.add.at(counts, tuple(nearest), 1)
        occupied = counts >= max(2, 0.15 * counts.mean())
        draws = self._averages(pair, np.stack(np.meshgrid(*grids, indexing="ij"), -1).reshape(-1, 2))
        draws, found = draws.reshape(-1, *counts.shape), []
        for a in combinations(range(len(grids[0])), 2):
            for b in combinations(range(len(grids[1])), 2):
                changes = draws[:, a[1], b] - draws[:, a[0], b]
                gap = changes[:, 1] - changes[:, 0]
                if occupied[np.ix_(a, b)].all() and abs(gap.mean()) > max(_LEAST_INTERACTION, _LEAST_Z * gap.std()):
                    found.append((a, b, changes, gap))
        if not found:
            return None
        a, b, changes, gap = max(found, key=lambda one: abs(one[3].mean()) - 2 * one[3].std())
        scale, settings = self.units.scales[-1], (grids[0][list(a)], grids[1][list(b)])
        values: Any = tuple(tuple(self.units.original(own, c).tolist()) for own, c in zip(settings, pair, strict=True))
        contrasts = counts.size**2 / 4
        interaction = Interaction(
            columns=pair, values=values, changes=tuple(scale * changes.mean(0)),
            probability=max(1 - contrasts * ndtr(-abs(gap.mean()) / max(gap.std(), 1e-12)), 0.5), **_size(scale * gap),
        )  # fmt: skip
        slices = []
        for place, value in zip(b, settings[1], strict=True):
            grid, seen = self.grid(pair[0], _GRID // 2), known[nearest[1] == place, pair[0]]
            inside = (grid >= min(seen.min(), settings[0][0])) & (grid <= max(seen.max(), settings[0][1]))
            grid = grid if self.rows.levels[pair[0]] else np.union1d(grid[inside], settings[0])
            draws = self._averages(pair, np.c_[grid, np.full(len(grid), value)])
            slices.append(self._curve(self.units.original(grid, pair[0]), draws))
        return interaction, (slices[0], slices[1])

    def grid(self, column: int, size: int = _GRID) -> np.ndarray:
        """The values that a column takes, if they are few, or else even steps through its middle 98%."""
        values = self.x[~np.isnan(self.x[:, column]), column]
        if len(distinct := np.unique(values)) <= max(15, self.rows.levels[column]):
            return distinct
        low, high = np.quantile(values, [0.01, 0.99], method="nearest")
        return np.linspace(low, high, size) if low < high else np.linspace(distinct[0], distinct[-1], size)

    def _marks(self, column: int) -> np.ndarray:
        """The commonest categories, or five values spread through the column."""
        values = self.x[~np.isnan(self.x[:, column]), column]
        if self.rows.levels[column] or len(np.unique(values)) <= 6:
            return np.unique(values)[:8]
        return np.unique(np.quantile(values, np.linspace(0.1, 0.9, 5), method="nearest"))

    def _period(self, column: int) -> float | None:
        terms = self.model.structure.terms if isinstance(self.model, Posterior) else ()
        return next((f.kernel.period for term in terms for f in term.factors if f.key == (column, "PER")), None)

    def _averages(self, columns: Sequence[int], settings: np.ndarray) -> np.ndarray:
        """(S, G), with the doubt that comes from averaging over a sample of rows, as groups of them show it."""
        size, count = (400, 400) if isinstance(self.model, Posterior) else (100, 60)

        def draws(rows: np.ndarray, count: int) -> np.ndarray:
            return self.model.averages(rows, list(columns), settings, count, np.random.default_rng(self.seed))

        groups = np.array([draws(rows, 2).mean(0) for rows in np.array_split(self.rows.x[:size], _GROUPS)])
        groups -= groups.mean(1, keepdims=True)
        mixes = np.random.default_rng([self.seed, 1]).standard_normal((count // 2, _GROUPS))
        shifts = mixes @ (groups - groups.mean(0)) / np.sqrt(_GROUPS * (_GROUPS - 3))  # the variance of Student's t
        return draws(self.rows.x[:size], count) + np.vstack([shifts, -shifts])

    def _curve(self, x: np.ndarray, draws: np.ndarray, rows: np.ndarray | None = None) -> Curve:
        mean, margin = draws.mean(0), 1.96 * draws.std(0)
        middle, low, high = self.units.original(np.array([mean, mean - margin, mean + margin]))
        return Curve(x, middle, low, high, rows)

    def _mean(self, x: np.ndarray) -> np.ndarray:
        return self.model.predictive(x, 25)[0].mean(1)


def _size(draws: np.ndarray) -> dict[str, Any]:
    return {"size": draws.mean(), "low": draws.mean() - 1.96 * draws.std(), "high": draws.mean() + 1.96 * draws.std()}
