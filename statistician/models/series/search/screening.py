"""Cheap estimates of candidates' scores, by backfitting.

Most of a model's cost is in its cycles, and most moves leave them alone. Those cycles are held at the parent's
posterior mean, and the rest is fitted to what they leave. With s′ for a score on that residual,

    score(candidate) ≈ score(parent) + s′(rest of the candidate) − s′(rest of the parent)
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statistician.kernels.normal_form import Term
from statistician.models.series.model import Model
from statistician.models.series.search.fitting import CHEAP, Candidate, Fit, Fitter
from statistician.models.series.search.moves import Parent
from statistician.parallel.workers import Mapper

_AFFORDABLE = 16e-3  # or three times the parent's cost
_HANDICAP = 10.0  # nats that a model must gain if it would make every later fit unaffordable


class Estimate(NamedTuple):
    score: float
    candidate: Candidate  # starting from the screened parameters
    is_simpler: bool  # than its parent
    handicap: float


def screen(candidates: Sequence[Candidate], fitter: Fitter, mapper: Mapper) -> tuple[list[Candidate], list[Estimate]]:
    """Those to be fitted as they are, and estimates for the others. One that is too costly for either is dropped."""
    direct = [candidate for candidate in candidates if candidate.parent is None]
    estimates: list[Estimate] = []
    for parent in {id(c.parent): c.parent for c in candidates if c.parent is not None}.values():
        own = [candidate for candidate in candidates if candidate.parent is parent]
        plain, screened = _screen_children(own, parent, fitter, mapper)
        direct, estimates = direct + plain, estimates + screened
    return direct, estimates


def _screen_children(
    children: list[Candidate], parent: Parent, fitter: Fitter, mapper: Mapper
) -> tuple[list[Candidate], list[Estimate]]:
    cycles = [term for term in parent.terms if term.periods and not term.gates]
    most = max(_AFFORDABLE, 3 * fitter.cost(parent.model))

    def costs(child: Candidate) -> tuple[tuple[Term, ...], float, float]:
        held, whole = tuple(term for term in cycles if term in child.model.form.terms), fitter.cost(child.model)
        return held, whole, fitter.cost(_without(child.model, held)) if held and whole > CHEAP else whole

    direct, tasks = [], []
    for child, (held, whole, rest) in zip(children, mapper(costs, children), strict=True):
        if rest < min(whole / 2, most):
            tasks.append((child, held, _HANDICAP * (whole > most)))
        elif whole <= most:
            direct.append(child)

    def baseline(held: tuple[Term, ...]) -> tuple[Fitter, Fit]:
        partial = replace(fitter, held=np.sum([parent.cycle_means[term] for term in held], axis=0))
        return partial, partial.open(Candidate(_without(parent.model, held), "start"), 10)

    def estimate(task: tuple[Candidate, tuple[Term, ...], float]) -> Estimate:
        child, held, handicap = task
        partial, base = baselines[held]
        fit = partial.open(Candidate(_without(child.model, held), child.move), 3)
        if not fit.optimum.converged and fit.hope < base.score + 10:
            fit = partial.advance(fit, 4)
        model = replace(fit.model, form=fit.model.form.only([*fit.model.form.terms, *held]))
        is_simpler = fit.n_parameters <= base.n_parameters and child.model.outliers == parent.model.outliers
        return Estimate(child.to_beat + fit.score - base.score, child._replace(model=model), is_simpler, handicap)

    sets = [*dict.fromkeys(held for _, held, _ in tasks)]
    baselines = dict(zip(sets, mapper(baseline, sets), strict=True))
    return direct, [one for one in mapper(estimate, tasks) if math.isfinite(one.score)]


def _without(model: Model, held: Sequence[Term]) -> Model:
    return replace(model, form=model.form.only(term for term in model.form.terms if term not in held))
