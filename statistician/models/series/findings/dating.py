"""When a change may have come."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from statistician.facts.findings import Time
from statistician.gp.marginal import evaluate, pose
from statistician.gp.plan import Background, pack
from statistician.kernels.normal_form import NormalForm
from statistician.models.series.findings.averaging import (
    FittedModel,
    once,
)
from statistician.models.series.findings.events import Event
from statistician.models.series.search.budget import CHEAP, SAMPLE_ROWS

_HOPELESS = 20.0  # nats behind the best date, past which no further one is tried


def transition(fitted: FittedModel, event: Any) -> tuple[int, int]:
    """The fitted rows on either side of a switch. A wider view takes in all of a shift, and whatever else moves."""
    is_alone = all(not term.factors for term in fitted.form.terms if event.switch in dict(term.gates))
    x, reach = fitted.x, (4.5 if is_alone else 3) * (fitted.form.switches[event.switch].width or 0.0)
    before, after = np.searchsorted(x, [event.start - reach, event.start + reach])
    return max(int(before) - 1, 0), min(int(after), len(x) - 1)


class Dates(NamedTuple):
    time: Time  # the first after a change
    earliest: Time  # that this could be
    latest: Time
    gradual: bool = False  # the level changed from the earliest to the latest, and not at some time between them


def change_dates(fitted: FittedModel, event: Event, of_level: bool) -> Dates:
    if event.switch is not None:
        (earliest, latest), (before, after) = _date_range(fitted, event), transition(fitted, event)
        gradual = of_level and after - before > 1 and np.ptp(fitted.x[[before, after]]) >= latest - earliest
        if gradual:
            earliest, latest = fitted.x[[before, after]]
        elif of_level and after - before > 1:
            earliest, latest = min(earliest, fitted.x[before]), max(latest, fitted.x[after])
        time, first, last = map(fitted.time_after, (event.start, earliest, latest))
        return Dates(time, first, last, bool(gradual))
    # Misplacing a jump of δ by k rows, in noise of deviation σ, costs kδ²/2σ² nats.
    place, noise = int(np.searchsorted(fitted.x, event.start)), 1 / np.median(fitted.posterior.spike_norms)
    reach, last_row = int(8 * noise / (fitted.level[place] - fitted.level[place - 1]) ** 2), len(fitted.series.x) - 1
    time, *ends = (fitted.series.stamp(min(max(event.rows[0] + shift, 1), last_row)) for shift in (0, -reach, reach))
    return Dates(time, ends[0], ends[1])


@once
def _dating_problem(fitted: FittedModel) -> tuple[NormalForm, np.ndarray, Background]:
    """Where the whole model is costly, its cycles and drivers are taken as known: they do not depend on a date."""
    form, posterior = fitted.form, fitted.posterior
    if fitted.fit.cost <= CHEAP and len(fitted.x) <= SAMPLE_ROWS:
        return form, posterior.y, posterior.background
    cycles = [term for term in form.terms if term.periods and not term.gates]
    left = posterior.y - posterior.mean(cycles) - fitted.coefficients[0] @ posterior.columns
    rest = replace(form, terms=tuple(term for term in form.terms if term not in cycles))
    return rest, left, posterior.background._replace(columns=posterior.columns[:0])


def _cost_with_start(fitted: FittedModel, number: int, start: float) -> float:
    """The negative log likelihood, up to a constant, with one switch moved."""
    form, y, background = _dating_problem(fitted)
    switches = tuple(replace(s, start=start) if i == number else s for i, s in enumerate(form.switches))
    packed = pack(replace(form, switches=switches), fitted.x, background)
    return evaluate(pose(packed, fitted.data.view(fitted.model).design, y), packed.theta, -np.inf, False).nll


def _date_range(fitted: FittedModel, event: Any) -> tuple[float, float]:
    """The central 95% of the likelihood as the switch slides, widened to cover a gradual change."""
    x = fitted.data.distinct_x
    switch: Any = fitted.form.switches[event.switch]
    if switch.is_dated:
        return switch.start, switch.start
    nearest, reach = int(np.searchsorted(x, switch.start)), 2 * event.slack / fitted.data.spacing
    far = [*np.linspace(0, reach, 9), *reach * 1.4 ** np.arange(1, np.log(len(x) / 8 / reach) / np.log(1.4))]
    offsets = np.outer([-1, 1], np.round([*range(7), *far])).astype(int)
    rows = np.unique(np.clip(nearest + offsets, 1, len(x) - 1))
    starts = (x[rows - 1] + x[rows]) / 2
    costs = np.full(len(starts), np.inf)
    middle = int(np.searchsorted(rows, nearest))
    for side in (range(middle, len(starts)), range(middle - 1, -1, -1)):
        for i in side:
            costs[i] = _cost_with_start(fitted, event.switch, starts[i])
            if costs[i] > costs.min() + _HOPELESS:
                break
    weights = np.exp(costs.min() - costs) * np.gradient(starts)
    low, high = np.quantile(starts, [0.025, 0.975], weights=weights, method="inverted_cdf")
    return min(low, switch.start - 2 * switch.width), max(
        high, switch.start + 2 * switch.width - 0.5 * fitted.data.spacing
    )
