"""The two searches, each run without some rows, and the choice between their winners on those rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from statistician.errors import installed
from statistician.gp.tabular.posterior import ANCHORS, Posterior
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Factor, Spread, Structure, Term
from statistician.kernels.expression import LIN, SE
from statistician.models.regress.layers import DeepModel
from statistician.models.regress.linear import Linear
from statistician.models.regress.mixtures import Check, Mixture, Regressor, predict
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper
from statistician.search.tabular.fitting import fit
from statistician.search.tabular.moves import chance_of_fit
from statistician.search.tabular.search import search


class Effort(NamedTuple):
    rows: int  # that the grammar is searched on
    rounds: int
    steps: int  # of training for each hidden layer, on a small table
    layers: int


EFFORTS = {"quick": Effort(400, 8, 600, 2), "normal": Effort(1000, 16, 2000, 3), "thorough": Effort(2000, 40, 5000, 5)}
_MOST_HELD_OUT = 2000
_FAR = 4.0  # from the target's mean, in its deviations
_LEAST_GAIN, _LEAST_Z = 0.02, 2.0  # in nats a row, and in standard errors


@dataclass(frozen=True)
class Entry:
    family: Literal["linear", "grammar", "deep"]
    depth: int
    models: Sequence  # for each fold
    check: Check

    def beats(self, rival: "Entry") -> bool:
        gain, error = self.check.gain(rival.check)
        return gain > max(_LEAST_GAIN, _LEAST_Z * error)


@dataclass
class Contest:
    """The rows are in random order. `x` is as `rows.x`, with NaN for missing cells."""

    rows: Rows
    x: np.ndarray
    pool: np.ndarray
    effort: Effort
    seed: int
    mapper: Mapper
    progress: Progress
    tried: set[tuple] = field(default_factory=set)
    faint: dict[int, float] = field(default_factory=dict)  # columns that only all the rows reveal, with probabilities
    deep_search: Literal["done", "diverged", "unavailable"] = "done"

    @property
    def folds(self) -> list[np.ndarray]:
        """The held-out rows. A small table has several folds, so that at least about 200 rows judge."""
        n = len(self.rows)
        count, size = min(5, max(1, round(1000 / n))), min(-(-n // 5), _MOST_HELD_OUT)
        return [np.arange(k * size, min((k + 1) * size, n)) for k in range(count)]

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate(self.folds)

    def entries(self) -> list[Entry]:
        """The linear model, the kernel grammar, and then ever deeper Gaussian processes."""
        training = [self.rows.take(np.delete(np.arange(len(self.rows)), fold)) for fold in self.folds]
        self.progress("Searching the kernel grammar")
        found = [
            self._entry("linear", 1, [*map(Linear, training)]),
            self._entry("grammar", 1, [*map(self.grammar, training)]),
        ]
        if not installed("jax", "optax"):
            self.deep_search = "unavailable"
            return found
        for depth in range(1, self.effort.layers + 1):
            self.progress(f"Training a Gaussian process of {depth} layer{'s' * (depth > 1)}")
            starts = found[-1].models if depth > 1 else [None] * len(training)
            models = list(self.mapper(partial(self._grown, depth), enumerate(zip(starts, training, strict=True))))
            if any(model is None for model in models):
                self.deep_search = "diverged"
                break
            found.append(self._entry("deep", depth, models))
            if depth > 1 and not found[-1].beats(found[-2]):
                break
        return found

    def sample(self, rows: Rows) -> Rows:
        """What the grammar is searched on. A far value or two is left out, since it alone could pay for a term."""
        rows = rows.take(slice(self.effort.rows))
        farthest = np.argsort(-np.abs(rows.y))[:2]
        return rows.take(np.delete(np.arange(len(rows)), farthest[np.abs(rows.y[farthest]) > _FAR]))

    def grammar(self, rows: Rows, first: Sequence[Structure] = ()) -> Posterior:
        """Search on a sample, then tune on more rows, and condition on them all."""
        rounds = self.effort.rounds // 2 if first else self.effort.rounds
        outcome = search([sample := self.sample(rows)], rounds, self.mapper, first)
        self.tried |= {model.key for model in outcome.models}
        structure, self.faint = outcome.models[0].structure, {}
        if len(sample) == len(rows):
            return Posterior(structure, rows)
        posterior = Posterior(fit(structure, [rows.take(slice(min(ANCHORS, 3 * self.effort.rows)))], 8).structure, rows)
        terms, self.faint = _faint_effects(posterior) if len(rows) > self.effort.rows else ([], {})
        structure = posterior.structure.with_terms([*posterior.structure.terms, *terms])
        return Posterior(structure, rows) if terms else posterior

    def refitted(self, model: DeepModel) -> DeepModel:
        """Trained further, on every row. Should that diverge, the model that was checked stands."""
        from statistician.models.regress.training import train

        return train(model, self.rows, self._steps(model.depth), np.random.default_rng(self.seed), 0.5) or model

    def predictions(self, models: Sequence[Regressor], x: np.ndarray, parts: int = 200) -> Mixture:
        """Of the held-out rows of `x`, each by the model that never saw it."""
        pairs = zip(models, self.folds, strict=True)
        return Mixture.joined([predict(model, x[fold], self.pool, self.rows.levels, parts) for model, fold in pairs])

    def _entry(self, family: Literal["linear", "grammar", "deep"], depth: int, models: Sequence) -> Entry:
        return Entry(family, depth, models, Check.of(self.predictions(models, self.x), self.rows.y[self.held_out]))

    def _grown(self, depth: int, task: tuple[int, tuple[DeepModel | None, Rows]]) -> DeepModel | None:
        from statistician.models.regress.training import deepened, first_layer, train

        fold, (model, rows) = task
        rng = np.random.default_rng([self.seed, depth, fold])
        return train(deepened(model) if model else first_layer(rows, rng), rows, self._steps(depth), rng)

    def _steps(self, depth: int) -> int:
        return int(self.effort.steps * np.clip(len(self.rows) / 1500, 0.75, 3) / (3 if depth == 1 else 1))


def winner(entries: list[Entry]) -> Entry:
    """The grammar, which is the easier to read, unless the deepest model that paid for its layers clearly beats it."""
    _, grammar, *deep = entries
    paid = deep[:1] + [new for old, new in pairwise(deep) if new.beats(old)]
    return paid[-1] if paid and paid[-1].beats(grammar) else grammar


def _faint_effects(posterior: Posterior) -> tuple[list[Term], dict[int, float]]:
    """Terms for columns that the search's sample passed over, but that the errors on all rows depend on."""
    rows, errors = posterior.rows, posterior.left_out_residuals()
    terms, probabilities = [], {}
    for column in sorted(set(range(len(rows.levels))) - posterior.structure.columns):
        values, count = rows.x[:, column], rows.levels[column]
        knots = range(count) if count else np.unique(np.quantile(values, np.linspace(0, 1, 8)))
        bases = [(SE(lengthscale=1.0), Spread(column, tuple(knots), ()).basis(rows.x))]
        bases += [(LIN, np.c_[np.ones(len(rows)), values])] * (not count)
        chance, kernel, basis = min(((chance_of_fit(b, errors), k, b) for k, b in bases), key=lambda one: one[0])
        if (doubt := 2 * len(rows.levels) * chance) < 0.005:
            terms.append(Term(float(np.std(basis @ np.linalg.lstsq(basis, errors)[0])), (Factor(column, kernel),)))
            probabilities[column] = 1 - doubt
    return terms, probabilities
