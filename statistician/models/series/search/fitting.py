"""Fitting candidates and scoring them, with clear losers dropped after a few steps."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from statistician.gp.likelihood import pose
from statistician.gp.optimiser import Optimum, Prior, begin, improve, penalty
from statistician.gp.plan import Packed, pack
from statistician.kernels.expression import Fixed
from statistician.models.series.model import Model, Workspace
from statistician.models.series.priors import ABRUPT, prior_for, structure_cost
from statistician.parallel.workers import Mapper

_SHARP = math.log(2.5 * ABRUPT)
_CONTENDING = 8.0  # nats behind the best, beyond which a model's exact score no longer matters


Key = frozenset[Hashable]


class Candidate(NamedTuple):
    model: Model
    move: str  # how it came from its parent
    edit: Hashable = None  # the pieces that the move added or took away
    to_beat: float = math.inf  # its parent's score


@dataclass(frozen=True, eq=False)
class Fit:
    start: Candidate
    packed: Packed
    prior: Prior
    optimum: Optimum
    curvature: np.ndarray  # (P, P) of the negative log posterior
    nll: float  # of the kept values in their own units
    score: float  # the negative log evidence, or half the BIC
    span: float

    @cached_property
    def model(self) -> Model:
        form = self.packed.unpack(self.optimum.theta)
        return replace(self.start.model, form=form.only(form.terms))

    @cached_property
    def key(self) -> Key:
        return model_key(self.model, self.span)

    @property
    def n_parameters(self) -> int:
        """With the mean, which is removed before fitting."""
        return self.packed.plan.n_free + 1 + len(self.start.model.drivers)

    @property
    def period_doubts(self) -> dict[float, float]:
        """The deviation of each free period's log."""
        doubts = np.sqrt(np.abs(np.diag(np.linalg.pinv(self.curvature, hermitian=True))))
        found = zip(self.packed.free, self.optimum.theta, doubts, strict=False)
        return {math.exp(value): float(doubt) for parameter, value, doubt in found if parameter.name == "period"}

    @property
    def hope(self) -> float:
        """An optimistic guess at the score after convergence."""
        return self.score - 2 * self.optimum.promised


def model_key(model: Model, span: float) -> Key:
    """The pieces of a model: equal for models that differ only in what fitting would smooth away."""
    switches: Any = model.form.switches
    places = [(s.window, round(20 * s.start / span), round(20 * (s.end or 0) / span)) for s in switches]
    terms = Counter(
        (
            term.names,
            tuple((isinstance(period, Fixed), round(math.log(period) / 0.04)) for period in term.periods),
            tuple((places[switch], on) for switch, on in term.gates),
        )
        for term in model.form.terms
    )
    copies = ((term, copy) for term, count in terms.items() for copy in range(count))
    return frozenset([*copies, model.scale, *model.dropped, *model.drivers])


class Race:
    """Fits each round's candidates in heats: all get a few steps, and only the promising get more."""

    def __init__(self, space: Workspace, mapper: Mapper, finalists: int) -> None:
        self.space, self.mapper, self.finalists = space, mapper, finalists
        self.best = math.inf
        self.tried = 0
        self.work = 0.0  # in fits of any model to 1,000 points: a measure of time that is the same on every machine

    def __call__(self, candidates: Sequence[Candidate]) -> list[Fit]:
        fits = [fit for fit in self.mapper(self._open, candidates) if math.isfinite(fit.score)]
        self.tried += len(candidates)
        self.work += sum(map(self._cost, fits))
        fits = self._heat(fits, places=max(3 * self.finalists, len(fits) // 4), steps=3, margin=5 * _CONTENDING)
        return self._heat(fits, places=self.finalists, steps=30, margin=2 * _CONTENDING)

    def in_full(self, candidates: Sequence[Candidate]) -> list[Fit]:
        """Fit every candidate to convergence, however it scores."""
        return list(self.mapper(lambda candidate: self._advance(self._open(candidate), 25), candidates))

    def finish(self, fits: Sequence[Fit], places: int) -> list[Fit]:
        """Converge the runners-up, whose weights depend on it."""
        return self._heat(list(fits), places, steps=20, margin=_CONTENDING)

    def _heat(self, fits: list[Fit], places: int, steps: int, margin: float) -> list[Fit]:
        self.best = min([self.best, *(fit.score for fit in fits)])
        running = [fit for fit in fits if not fit.optimum.converged and fit.hope < self.best + margin]
        chosen = sorted(running, key=lambda fit: fit.hope)[:places]
        advanced = dict(zip(chosen, self.mapper(lambda fit: self._advance(fit, steps), chosen), strict=True))
        return [advanced.get(fit, fit) for fit in fits]

    def _cost(self, fit: Fit) -> float:
        size, view = len(self.space.series.x) / 1000, self.space.view(fit.start.model)
        design, terms = view.design, fit.start.model.form.terms
        irregular = len(design.lags) - len(design.x) + len(view.background.columns)
        # Lines and steps only add columns, but any other term that varies with time breaks the symmetry of the lags.
        varies = any((term.gates or "LIN" in term.names) and set(term.names) - {"LIN"} for term in terms)
        return size**2 / 8 if len(design.slots) and irregular <= len(design.x) / 12 and not varies else size**3

    def _open(self, candidate: Candidate) -> Fit:
        view = self.space.view(candidate.model)
        packed = pack(candidate.model.form, view.design.x, view.background)
        problem, prior = pose(packed, view.design, view.y), prior_for(packed, self.space)
        return self._scored(candidate, packed, prior, improve(problem, prior, begin(problem, prior, packed.theta), 2))

    def _advance(self, fit: Fit, steps: int) -> Fit:
        view = self.space.view(fit.start.model)
        optimum = improve(pose(fit.packed, view.design, view.y), fit.prior, fit.optimum, steps)
        return self._scored(fit.start, fit.packed, fit.prior, optimum)

    def _scored(self, start: Candidate, packed: Packed, prior: Prior, optimum: Optimum) -> Fit:
        """Laplace: −log evidence = −log likelihood − log prior + ½ log|curvature/2π|, at the optimum."""
        space, model = self.space, start.model
        nll = optimum.at.nll - space.view(model).log_slope
        # A uniform prior adds no curvature, and the likelihood of an abrupt switch is flat between two samples.
        # Either way the posterior is no wider than the stretch over which the quadratic model holds.
        uniform = prior.precision == 0
        free = packed.free
        abrupt = [p.switch for p, at in zip(free, optimum.theta, strict=False) if p.name == "width" and at < _SHARP]
        smooth = np.array([p.switch not in abrupt for p in free])
        curvature = optimum.at.information * np.outer(smooth, smooth)
        curvature += np.diag(np.where(uniform, np.pi / 2 / prior.reach**2, prior.precision))
        if space.by_evidence:
            normalisers = np.where(uniform, 2 * np.pi / (prior.upper - prior.lower) ** 2, prior.precision)
            sign, log_determinant = np.linalg.slogdet(curvature)
            occam = (log_determinant - np.log(normalisers).sum()) / 2 if sign > 0 else math.inf
            score = nll + penalty(prior, optimum.theta) + occam + model.scale.cost
            score += structure_cost(model.form, len(space.series.x)) + space.outlier_cost(model)
            score += sum(driver.cost for driver in model.drivers)
        else:
            score = nll + (packed.plan.n_free + 1 + len(model.drivers)) * math.log(len(space.series.x)) / 2
        return Fit(start, packed, prior, optimum, curvature, nll, float(score), space.span)
