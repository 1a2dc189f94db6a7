"""Fitting one candidate, and scoring it by its marginal likelihood."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from statistician.gp.marginal import Problem, cost
from statistician.gp.optimiser import Optimum, Prior, begin, improve, laplace
from statistician.gp.plan import Packed, pack
from statistician.kernels.expression import Fixed
from statistician.kernels.normal_form import Term
from statistician.lazy import lazy
from statistician.models.series.model import Dataset, Model
from statistician.models.series.priors import ABRUPT, model_cost, prior_for
from statistician.models.series.search.budget import CHEAP

_TOLERANCES = (0.02, 0.1)  # nats, for a cheap model and a costly one
_TURNS = 8
_SHARP = math.log(2.5 * ABRUPT)


Key = frozenset[Hashable]


class Candidate(NamedTuple):
    model: Model
    move: str  # how it came from its parent
    edit: Hashable = None  # the pieces that the move added or took away
    to_beat: float = math.inf  # its parent's score
    parent: Any = None  # a `moves.Parent`, when the move changes only the kernel or the outliers
    key: Key | None = None
    grows: bool = False
    waits: bool = False  # until no other move gains
    needs_sites: bool = False  # if it has any: those that it starts with were guessed, or suit another dispersion


@dataclass(frozen=True, eq=False)
class Fit:
    start: Candidate
    packed: Packed
    prior: Prior
    optimum: Optimum
    curvature: np.ndarray  # (P, P) of the negative log posterior
    nll: float  # of the kept values in their own units
    score: float  # the negative log evidence, or half the BIC
    fixed_cost: float  # the part of that which no parameter changes
    span: float
    cost: float  # of one evaluation, in seconds
    held: tuple[Term, ...] = ()  # cycles that were taken out of the values before fitting
    is_propagated: bool = False  # its sites were made for it, and not for a model nearby

    @lazy
    def model(self) -> Model:
        form = self.packed.unpack(self.optimum.theta)
        return replace(self.start.model, form=form.only([*form.terms, *self.held]))

    @lazy
    def key(self) -> Key:
        """Fitting changes it only through a date or a free period."""
        moves = any(parameter.name in ("start", "period") for parameter in self.packed.free)
        return self.start.key if self.start.key and not moves else model_key(self.model, self.span)

    @property
    def n_parameters(self) -> int:
        """With the mean, which is removed before fitting."""
        dispersion = bool(self.start.model.sites and self.start.model.sites.likelihood.dispersion)
        return (
            self.packed.plan.n_free
            + 1
            + dispersion
            + len(self.start.model.drivers)
            + sum(1 + len(t.factors) for t in self.held)
        )

    @property
    def period_doubts(self) -> dict[float, float]:
        """The deviation of each free period's log."""
        doubts = np.sqrt(np.abs(np.diag(np.linalg.pinv(self.curvature, hermitian=True))))
        found = zip(self.packed.free, self.optimum.theta, doubts, strict=False)
        return {math.exp(value): float(doubt) for parameter, value, doubt in found if parameter.name == "period"}

    @property
    def work(self) -> float:
        return self.cost * self.optimum.evaluations

    @property
    def predicted_score(self) -> float:
        """An optimistic guess at the score after convergence."""
        return self.score - 1.5 * self.optimum.predicted_gain


def model_key(model: Model, span: float) -> Key:
    """The pieces of a model: equal for models that differ only in what fitting would smooth away."""
    switches: Any = model.form.switches
    places = [(s.window, round(20 * s.start / span), round(20 * (s.end or 0) / span), s.is_dated) for s in switches]
    terms = Counter(
        (
            term.names,
            tuple((isinstance(period, Fixed), round(math.log(period) / 0.04)) for period in term.periods),
            tuple((places[switch], on) for switch, on in term.gates),
        )
        for term in model.form.terms
    )
    copies = ((term, copy) for term, count in terms.items() for copy in range(count))
    steps = [("jump", row) for row in model.steps.jumps] + [("clusters",)] * model.steps.clusters
    steps += [("spills",)] * any(driver.spills for driver in model.drivers)
    return frozenset([*copies, model.scale, model.sites and model.sites.family, *model.dropped, *model.drivers, *steps])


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
        if math.isnan(view.log_slope):  # some sites are only guesses
            candidate = candidate._replace(model=self.data.propagated(candidate.model, 3)[0])
            view = self.data.view(candidate.model)
        packed = pack(candidate.model.form, view.design.x, view.background)
        problem = self._problem(candidate.model, packed)
        return Posed(candidate, packed, problem, cost(problem, packed.theta))

    def open(self, posed: Posed, steps: int) -> Fit:
        start, packed, problem, seconds = posed
        prior = prior_for(packed, self.data)
        optimum = begin(problem, prior, packed.theta, _TOLERANCES[seconds > CHEAP])
        fixed_cost = model_cost(start.model, self.data) - self.data.view(start.model).log_slope
        optimum = improve(problem, prior, optimum, steps)
        return self._scored(start._replace(parent=None), packed, prior, optimum, fixed_cost, seconds)

    def advance(self, fit: Fit, steps: int) -> Fit:
        problem = self._problem(fit.start.model, fit.packed)
        optimum = improve(problem, fit.prior, fit.optimum, steps)
        later = self._scored(fit.start, fit.packed, fit.prior, optimum, fit.fixed_cost, cost(problem, optimum.theta))
        return replace(later, is_propagated=True) if fit.is_propagated else later

    def propagate(self, fit: Fit) -> Fit:
        """Fit the sites and the parameters by turns."""
        evaluations = fit.optimum.evaluations
        for _ in range(_TURNS):
            model, change = self.data.propagated(fit.model, 3)
            fit = self.open(self.pose(fit.start._replace(model=model)), 6)
            evaluations += fit.optimum.evaluations + 8  # about what the sites cost
            if change < 1 and fit.optimum.evaluations < 4:
                break
        return replace(fit, optimum=fit.optimum._replace(evaluations=evaluations), is_propagated=True)

    def _problem(self, model: Model, packed: Packed) -> Problem:
        view = self.data.view(model)
        return Problem(packed.plan, view.design, view.y if self.held is None else view.y - self.held[view.rows])

    def _scored(
        self, start: Candidate, packed: Packed, prior: Prior, optimum: Optimum, fixed_cost: float, seconds: float
    ) -> Fit:
        data, model, is_flat = self.data, start.model, np.zeros(len(prior.mean), bool)
        if model.form.switches:  # the likelihood of an abrupt switch is flat between two samples
            free = list(zip(packed.free, optimum.theta.tolist(), strict=False))
            abrupt = [id(p.switch) for p, at in free if p.name == "width" and at < _SHARP]
            is_flat[:] = [id(p.switch) in abrupt for p, _ in free]
        curvature, occam = laplace(prior, optimum.theta, optimum.at.information, is_flat)
        nll, score = optimum.at.nll - data.view(model).log_slope, optimum.at.nll + occam + fixed_cost
        if not data.by_evidence:
            score = nll + (packed.plan.n_free + 1 + len(model.drivers)) * math.log(len(data.view.rows)) / 2
        return Fit(start, packed, prior, optimum, curvature, nll, score, fixed_cost, data.span, seconds)
