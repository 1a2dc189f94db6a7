"""Fitting one model by the solver for long series.

The gradient comes from finite differences. So does Fisher's information, through each row's one-step error e and its
variance D:  H_ab = Σ ∂ₐe ∂_b e / D + ½ Σ ∂ₐ log D ∂_b log D.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from statistician.gp.likelihood import Evaluation
from statistician.gp.long.blocks import is_fixed
from statistician.gp.long.posterior import LongPosterior
from statistician.gp.optimiser import Prior, penalty, propose
from statistician.gp.plan import line_frame, line_gain
from statistician.kernels.expression import POSITIONS, Fixed
from statistician.kernels.normal_form import NormalForm, Parameter
from statistician.models.series.model import Model, View, Workspace
from statistician.models.series.priors import Belief, belief, structure_cost
from statistician.models.series.search.fitting import Candidate, model_key

SHARPEST_DRIFTING = 0.3  # the least lengthscale of a PER that drifts: each harmonic adds two states
_NUDGE = 1e-4
_TOLERANCE = 0.3  # nats


@dataclass(frozen=True, eq=False)
class LongFit:
    start: Candidate
    model: Model
    nll: float
    score: float
    key: Hashable
    period_doubts: dict[float, float] = field(default_factory=dict)  # the deviation of each free period's log

    @property
    def n_parameters(self) -> int:
        return len(self.model.form.parameters()) + len(self.model.drivers) + 1


def fit_long(start: Candidate, space: Workspace, view: View, steps: int = 8, to_beat: float = math.inf) -> LongFit:
    """Gives up when the score cannot come near `to_beat`. Fixed shapes keep their values unless a kernel is given."""
    model, given = start.model, space.options.kernel is not None
    parameters = model.form.parameters()
    free = [i for i, p in enumerate(parameters) if _is_free(p, given)]
    mean, sd, lower, upper, reach = np.array([_belief(parameters[i], space) for i in free]).reshape(-1, 5).T.copy()
    prior = Prior(mean, sd**-2.0, lower, upper, reach)
    logged = np.array([parameters[i].name not in POSITIONS for i in free], bool)
    theta = np.array([parameters[i].value for i in free], float)
    theta[logged] = np.log(theta[logged])
    theta = np.clip(theta, lower, upper)

    def form_at(point: np.ndarray) -> NormalForm:
        values = dict(zip(free, np.where(logged, np.exp(point * logged), point).tolist(), strict=True))
        return model.form.with_values(values.get(i, p.value) for i, p in enumerate(parameters))

    def solve(point: np.ndarray, like: LongPosterior | None) -> LongPosterior:
        form = form_at(point)
        lender = like if like and like.form.switches == form.switches else None
        return LongPosterior(form, view.design, view.y, view.background, lender)

    rent = _rent(model, space) - view.log_slope
    here, damping = solve(theta, None), 1e-3
    at = _derivatives(here, [solve(theta + nudge, here) for nudge in np.diag(_NUDGE * reach)], _NUDGE * reach)
    for step in range(steps):
        proposal, promised = propose(prior, theta, at, damping)
        cost = at.nll + penalty(prior, theta)
        if not promised > _TOLERANCE or (step > 1 and cost + rent - 3 * promised > to_beat):
            break
        trial = solve(proposal, here)
        gain = cost - trial.nll - penalty(prior, proposal)
        if not gain > 0:
            damping = max(10 * damping, 0.1)
            continue
        theta, here, damping = proposal, trial, damping / 5 if gain > promised / 4 else max(2 * damping, 0.1)
        if gain < _TOLERANCE or step == steps - 1:
            break
        at = _derivatives(here, (solve(theta + nudge, here) for nudge in np.diag(_NUDGE * reach)), _NUDGE * reach)

    curvature = at.information + np.diag(np.where(prior.precision, prior.precision, np.pi / 2 / reach**2))
    normalisers = np.where(prior.precision, prior.precision, 2 * np.pi / (upper - lower) ** 2)
    occam = penalty(prior, theta) + (np.linalg.slogdet(curvature)[1] - np.log(normalisers).sum()) / 2
    if not space.by_evidence:
        occam = len(free) * math.log(len(view.y)) / 2
    doubts = np.sqrt(np.diag(np.linalg.inv(curvature))).tolist()
    periods = {math.exp(theta[j]): doubts[j] for j, i in enumerate(free) if parameters[i].name == "period"}
    fitted = Model(here.form.only(here.form.terms), model.scale, model.outliers, model.drivers)
    key = model_key(fitted, 20.0)  # switches a step apart are different
    return LongFit(start, fitted, here.nll - view.log_slope, here.nll + rent + float(occam), key, periods)


def _rent(model: Model, space: Workspace) -> float:
    """The prior cost of the structure, and of each switch's date."""
    n = len(space.series.x)
    dates = sum(math.log(n) * (1 + switch.window) for switch in model.form.switches)
    return structure_cost(model.form, n) + dates + model.scale.cost + sum(driver.cost for driver in model.drivers)


def _is_free(parameter: Parameter, given: bool) -> bool:
    if parameter.value is None or isinstance(parameter.value, Fixed):
        return False
    return parameter.name != "zero" and (given or (parameter.term is not None and not is_fixed(parameter.term)))


def _belief(parameter: Parameter, space: Workspace) -> Belief:
    found, term = belief(parameter, space), parameter.term
    if parameter.name == "sd" and term is not None:  # the exact engine counts a line's reach into its size
        shift = math.log(line_gain(term, *line_frame(space.distinct_x)))
        return found._replace(mean=found.mean - shift, lower=found.lower - shift, upper=found.upper - shift)
    factor: Any = parameter.factor
    if parameter.name == "lengthscale" and factor.name == "PER" and term is not None:
        return found._replace(lower=math.log(0.1 if is_fixed(term) else SHARPEST_DRIFTING))
    return found


def _derivatives(here: LongPosterior, nudged: Any, nudges: np.ndarray) -> Evaluation:
    gradient, slopes = np.zeros(len(nudges)), np.zeros((len(nudges), 2, len(here.y)))
    for a, other in enumerate(nudged):
        ratio = other.step_sd / here.step_sd
        gradient[a] = (other.nll - here.nll) / nudges[a]
        slopes[a] = np.array([other.innovations * ratio - here.innovations, np.sqrt(2) * np.log(ratio)]) / nudges[a]
    flat = slopes.reshape(len(nudges), 2 * len(here.y))
    return Evaluation(here.nll, gradient, flat @ flat.T)
