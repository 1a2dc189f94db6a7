"""Fitting one candidate, and scoring it by its marginal likelihood."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from statistician.gp.likelihood import Problem, cost, pose
from statistician.gp.optimiser import Optimum, Prior, begin, improve, penalty
from statistician.gp.plan import Packed, pack
from statistician.gp.posterior import lazy
from statistician.kernels.expression import Fixed
from statistician.models.series.model import Dataset, Model
from statistician.models.series.priors import ABRUPT, model_cost, prior_for

_SHARP = math.log(2.5 * ABRUPT)


Key = frozenset[Hashable]


class Candidate(NamedTuple):
    model: Model
    move: str  # how it came from its parent
    edit: Hashable = None  # the pieces that the move added or took away
    to_beat: float = math.inf  # its parent's score
    parent: Any = None  # a `moves.Parent`, when the move changes only the kernel or the outliers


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
    cost: float  # of one evaluation, in seconds

    @lazy
    def model(self) -> Model:
        form = self.packed.unpack(self.optimum.theta)
        return replace(self.start.model, form=form.only(form.terms))

    @lazy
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
    def predicted_score(self) -> float:
        """An optimistic guess at the score after convergence."""
        return self.score - 2 * self.optimum.predicted_gain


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


class Posed(NamedTuple):
    """A candidate that is ready to be fitted."""

    candidate: Candidate
    packed: Packed
    problem: Problem
    cost: float  # of one evaluation, in seconds


@dataclass(frozen=True)
class Fitter:
    data: Dataset
    held: np.ndarray | None = None  # at every row of the series: a part of its standardised values taken as known

    def pose(self, candidate: Candidate) -> Posed:
        view = self.data.view(candidate.model)
        packed = pack(candidate.model.form, view.design.x, view.background)
        problem = self._problem(candidate.model, packed)
        return Posed(candidate, packed, problem, cost(problem, packed.theta))

    def open(self, posed: Posed, steps: int) -> Fit:
        start, packed, problem, seconds = posed
        prior = prior_for(packed, self.data)
        optimum = improve(problem, prior, begin(problem, prior, packed.theta), steps)
        return self._scored(start._replace(parent=None), packed, prior, optimum, seconds)

    def advance(self, fit: Fit, steps: int) -> Fit:
        problem = self._problem(fit.start.model, fit.packed)
        optimum = improve(problem, fit.prior, fit.optimum, steps)
        return self._scored(fit.start, fit.packed, fit.prior, optimum, cost(problem, optimum.theta))

    def _problem(self, model: Model, packed: Packed) -> Problem:
        view = self.data.view(model)
        return pose(packed, view.design, view.y if self.held is None else view.y - self.held[view.rows])

    def _scored(self, start: Candidate, packed: Packed, prior: Prior, optimum: Optimum, seconds: float) -> Fit:
        """Laplace: −log evidence = −log likelihood − log prior + ½ log|curvature/2π|, at the optimum."""
        data, model = self.data, start.model
        nll = optimum.at.nll - data.view(model).log_slope
        # A uniform prior adds no curvature, and the likelihood of an abrupt switch is flat between two samples.
        # Either way the posterior is no wider than the stretch over which the quadratic model holds.
        uniform = prior.precision == 0
        free = packed.free
        abrupt = [p.switch for p, at in zip(free, optimum.theta, strict=False) if p.name == "width" and at < _SHARP]
        smooth = np.array([p.switch not in abrupt for p in free])
        curvature = optimum.at.information * np.outer(smooth, smooth)
        curvature += np.diag(np.where(uniform, np.pi / 2 / prior.reach**2, prior.precision))
        if data.by_evidence:
            normalisers = np.where(uniform, 2 * np.pi / (prior.upper - prior.lower) ** 2, prior.precision)
            sign, log_determinant = np.linalg.slogdet(curvature)
            occam = (log_determinant - np.log(normalisers).sum()) / 2 if sign > 0 else math.inf
            score = nll + penalty(prior, optimum.theta) + occam + model_cost(model, data)
        else:
            score = nll + (packed.plan.n_free + 1 + len(model.drivers)) * math.log(len(data.view.rows)) / 2
        return Fit(start, packed, prior, optimum, curvature, nll, float(score), data.span, seconds)
