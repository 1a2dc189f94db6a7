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
from statistician.models.series.search.budget import CHEAP
from statistician.models.series.search.fitting import Candidate, Fit, Fitter, Posed
from statistician.models.series.search.moves import Parent
from statistician.parallel.workers import Mapper


class Estimate(NamedTuple):
    score: float
    candidate: Candidate  # starting from the screened parameters
    is_simpler: bool  # than its parent


def screen(
    candidates: Sequence[Posed], fitter: Fitter, mapper: Mapper, affordable: float
) -> tuple[list[Posed], list[Estimate], float]:
    """Those to be fitted as they are, estimates for the others, and the work done. The too costly are dropped."""
    direct, tasks = [], []
    baselines: dict[tuple[Parent, tuple[Term, ...]], Fitter] = {}
    for posed in candidates:
        child, parent = posed.candidate, posed.candidate.parent
        if parent is None or posed.cost <= CHEAP:
            direct.append(posed)
            continue
        most = max(affordable, 1.5 * parent.cost)
        held = tuple(
            term for term in parent.terms if term.periods and not term.gates and term in child.model.form.terms
        )
        if held:
            if (parent, held) not in baselines:
                known = np.sum([parent.cycle_means[term] for term in held], axis=0)
                baselines[parent, held] = replace(fitter, held=known)
            rest = baselines[parent, held].pose(child._replace(model=_without(child.model, held), key=None))
            if rest.cost < min(posed.cost / 2, most) and posed.cost < 2 * most:
                tasks.append((rest, (parent, held)))
                continue
        if posed.cost <= most:
            direct.append(posed)

    def baseline(key: tuple[Parent, tuple[Term, ...]]) -> Fit:
        return baselines[key].open(baselines[key].pose(Candidate(_without(key[0].model, key[1]), "start")), 10)

    def estimate(task: tuple[Posed, tuple[Parent, tuple[Term, ...]]]) -> tuple[Estimate, float]:
        rest, (parent, held) = task
        child, partial, base = rest.candidate, baselines[parent, held], bases[parent, held]
        fit = partial.open(rest, 0)
        for steps in (2, 4):
            if not fit.optimum.converged and fit.predicted_score < base.score + 4:
                fit = partial.advance(fit, steps)
        model = replace(fit.model, form=fit.model.form.only([*fit.model.form.terms, *held]))
        is_simpler = fit.n_parameters <= base.n_parameters and child.model.outliers == parent.model.outliers
        score = child.to_beat + fit.score - base.score
        return Estimate(score, child._replace(model=model, key=None), is_simpler), fit.work

    used = [*dict.fromkeys(key for _, key in tasks)]
    bases = dict(zip(used, mapper(baseline, used), strict=True))
    done = [pair for pair in mapper(estimate, tasks) if math.isfinite(pair[0].score)]
    return direct, [one for one, _ in done], sum(work for _, work in done) + sum(fit.work for fit in bases.values())


def _without(model: Model, held: Sequence[Term]) -> Model:
    return replace(model, form=model.form.only(term for term in model.form.terms if term not in held))
