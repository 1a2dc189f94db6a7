"""The moves that let a walk jump, or its volatility cluster."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from statistician.gp.posterior import Posterior, from_end
from statistician.models.series.dynamics import Steps, volatility
from statistician.models.series.model import Dataset, Model
from statistician.models.series.search import scans
from statistician.models.series.search.moves import Parent
from statistician.models.series.transforms import Scale

_CLUSTERING = 8.0  # nats that the steps alone must promise
_CLUSTERED_ROWS = 250  # in fewer, one wild stretch passes for volatility
_FEWEST_JUMPS = 3  # fewer are changepoints
_LAG, _LASTING = 12, 1 / 3  # the least variance ratio at that lag. A walk's is 1, and that of noise 1/12


def clusters(data: Dataset, scale: Scale) -> bool:
    """Whether the steps on this scale are worth trying as volatility that clusters."""
    if len(data.series.x) < _CLUSTERED_ROWS or not _may_step(data, scale):
        return False
    z = scale.standardise(data.series.values)
    # Volatility is read from the values' own steps, which are the walk's only if they last.
    return np.var(z[_LAG:] - z[:-_LAG]) > _LASTING * _LAG * np.var(np.diff(z)) and volatility(z).gain > _CLUSTERING


def plain_jumps(data: Dataset, scale: Scale) -> Steps:
    """Those that the values show at a glance, if they make up most of its movement."""
    if not _may_step(data, scale) or "CP" not in data.options.base:
        return Steps()
    steps = np.diff(scale.standardise(data.series.values))
    far = np.abs(steps) > 8 * np.median(np.abs(steps))
    undone = far[1:] & far[:-1] & (steps[1:] * steps[:-1] < 0)
    rows = np.flatnonzero(far & ~np.append(undone, False) & ~np.append(False, undone)) + 1
    squares = steps[rows - 1] ** 2
    if not _FEWEST_JUMPS <= len(rows) <= len(steps) / 4 or squares.sum() < 0.6 * (steps @ steps):
        return Steps()
    return Steps(tuple(rows.tolist()), float(squares.mean()))


def other_steps(parent: Parent) -> Iterator[tuple[str, Model]]:
    model, data, steps = parent.model, parent.data, parent.model.steps
    if model.sites or not _may_step(data, model.scale):
        return
    yield from _as_staircase(parent)
    if not (walk := model.form.walk):
        return

    def changed(new: Steps, shrink: float, noise: bool = False) -> Model:
        terms = (
            replace(term, sd=(term.sd or 0.0) * shrink) if term is walk or (noise and term.is_noise) else term
            for term in model.form.terms
        )
        # A jump just after an outlier may have come with it.
        moves = np.abs(np.diff(data.series.values, prepend=0))
        early = {
            row - 1 for row in new.jumps if row - 1 in model.dropped and row > 1 and moves[row - 1] > 2 * moves[row]
        }
        new = replace(new, jumps=tuple(sorted({row - (row - 1 in early) for row in new.jumps})))
        outliers = tuple(outlier for outlier in model.outliers if outlier.row not in early)
        return replace(model, form=model.form.only(terms), outliers=outliers, steps=new)

    if steps.clusters:
        yield "make the volatility constant", changed(replace(steps, clusters=False), 2.0)
    elif clusters(data, model.scale):
        yield "let the volatility cluster", changed(replace(steps, clusters=True), 0.5)
    if "CP" not in data.options.base:
        return
    rows, posterior = data.view(model).rows, parent.posterior
    sizes = from_end(posterior.alpha) / posterior.step_norms
    now = np.unique(np.minimum(np.searchsorted(rows, steps.jumps), len(rows) - 1))
    found, yardstick = scans.jumps(posterior, now, len(rows) // 5 - len(now))
    undone = [p for p in found for q in found if abs(p - q) == 1 and sizes[p] * sizes[q] < 0]  # an outlier's two sides
    found = [place for place in found if place not in undone]
    kept = [
        place
        for place in now.tolist()
        if jump_gain(posterior, place, steps.jump_variance) > math.log(len(rows) / len(now))
    ]
    choices = [[*now, *found], [*now, *found[: len(found) // 2]], [*now, *found[:1]], kept, []]
    for places in dict.fromkeys(tuple(sorted(choice)) for choice in choices):
        if places != tuple(now) and (len(places) >= _FEWEST_JUMPS or not places):
            variance = float(np.mean(sizes[list(places)] ** 2)) if places else 0.0
            new = replace(steps, jumps=tuple(rows[list(places)].tolist()), jump_variance=variance)
            shrink = min(max(yardstick, 0.02), 1) if len(places) > len(now) else 1.0
            yield "let the level jump", changed(new, shrink, noise=shrink < 0.5)


def jump_gain(posterior: Posterior, place: int, variance: float) -> float:
    """What a jump of that prior variance, which the model holds before a fitted row, has gained."""
    norm, score = posterior.step_norms[place], posterior.alpha[place:].sum()
    left = max(1 - variance * norm, 1e-12)
    return float(variance * score**2 / left + math.log(left)) / 2


def _as_staircase(parent: Parent) -> Iterator[tuple[str, Model]]:
    """Several plain changes in level, as the jumps of one term."""
    model, form = parent.model, parent.model.form
    plain = [
        t for t in form.terms if not t.factors and len(t.gates) == 1 and not form.switches[t.gates[0].switch].window
    ]
    if len(plain) >= _FEWEST_JUMPS and not model.steps.jumps:
        starts: Any = [form.switches[term.gates[0].switch].start for term in plain]
        rows = np.unique(np.clip(np.searchsorted(parent.data.series.x, starts), 1, len(parent.data.series.x) - 1))
        steps = replace(
            model.steps, jumps=tuple(rows.tolist()), jump_variance=float(np.mean([(t.sd or 0) ** 2 for t in plain]))
        )
        walk = [] if form.walk else [parent.parts.term(0.02, parent.parts.wandering("RW"))]
        terms = [*(term for term in form.terms if term not in plain), *walk]
        yield "turn the changes into jumps", replace(model, form=form.only(terms), steps=steps)


def _may_step(data: Dataset, scale: Scale) -> bool:
    """Not where values a calendar cycle apart are nearer than those a third of it apart: such steps are the cycle's."""
    options, x = data.options, data.series.x
    if not (data.by_evidence and not options.kernel and "RW" in options.base and len(data.distinct_x) == len(x) >= 20):
        return False
    z = scale.standardise(data.series.values)

    def variogram(lag: float) -> float:
        later = np.searchsorted(x, x[x + lag <= x[-1]] + lag - data.spacing / 2)
        return float(np.var(z[later] - z[: len(later)]))

    return all(variogram(period) >= 0.7 * variogram(period / 3) for period in data.cycles.values())
