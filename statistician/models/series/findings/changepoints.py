"""Lasting changes and passing episodes: what changed, by how much, and when."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from statistician.facts.findings import Change, Episode
from statistician.kernels.normal_form import Term
from statistician.models.series.findings import tails
from statistician.models.series.findings.averaging import (
    Averaged,
    Estimate,
    FittedModel,
    Measure,
    ModelAverage,
    average,
    slope_weights,
)
from statistician.models.series.findings.cycles import local_swing, swing_draws
from statistician.models.series.findings.dating import change_dates, transition
from statistician.models.series.findings.events import Event, events, quiet_stretch, retold
from statistician.models.series.model import MANY_ROWS
from statistician.models.series.search.step_moves import jump_gain

_STANDS_OUT = 3.5
_BESIDE = 8  # rows that show the rate on one side of a step
_CLEAR = 2.5  # standard deviations
_SHOWN = 0.5  # the share of a term's shift that the whole level must show
_LASTING, _GONE = 0.5, 0.1  # shares of a jump


def find_changes(models: ModelAverage) -> list[Change | Episode]:
    claims: dict[Event, list[Event]] = {}
    for beside in map(events, models.leaders):
        known = list(claims)
        for event in beside:
            if event.type != "outlier" and not any(map(event.matches, claims)) and not retold(event, beside, known):
                claims[event] = beside
    findings: list[Change | Episode] = []
    for claim, beside in claims.items():
        if (averaged := _weigh(models, claim, beside)) and (finding := _finding(averaged)) not in findings:
            findings.append(finding)
    return findings


def _weigh(models: ModelAverage, claim: Event, beside: list[Event]) -> Averaged[tuple[Event, str]] | None:
    def counterparts(fitted: FittedModel) -> list[Event]:
        return [event for event in events(fitted) if claim.matches(event)]

    def holds(fitted: FittedModel) -> bool | None:
        return True if counterparts(fitted) else None if retold(claim, beside, events(fitted)) else False

    def measure(fitted: FittedModel) -> Measure[tuple[Event, str]] | None:
        event = min(counterparts(fitted), key=lambda event: abs(event.start - claim.start))
        found = _measure(fitted, event)
        return Measure(found.confidence, found.draws, (event, found.kind), found.kind) if found else None

    return models.weigh(holds, measure)


def _finding(averaged: Averaged[tuple[Event, str]]) -> Change | Episode:
    fitted = averaged.fitted
    event: Event = averaged.detail[0]
    what: Any = averaged.detail[1]
    common = averaged.common({"slope": fitted.rate_unit, "variance": "%"}.get(what, fitted.size_unit))
    if (
        event.type == "change"
        and what == "level"
        and event.switch is not None
        and (recovery := _recovery(fitted, event))
    ):
        dates = change_dates(fitted, event, True)._asdict()
        return Episode(**common, start=dates.pop("time"), **dates, what="level", fading=True, **recovery)
    if event.type == "change":
        if what == "slope":
            common["rate_after"], common["rate_before"] = (float(_rate(fitted, s)) for s in _sides(fitted, event))
        return Change(**common, **change_dates(fitted, event, what == "level")._asdict(), what=what)
    cycles = [term for term in fitted.form.terms if term.periods]
    absent = bool(cycles) and all((event.switch, False) in term.gates for term in cycles)
    start, end = event.start, event.end
    if event.switch is not None and what != "level" and averaged.size < 0:
        start, end = quiet_stretch(fitted.form.switches[event.switch])
    return Episode(
        **common, start=fitted.time_after(start), end=fitted.time_before(end), what=what, cycle_absent=absent
    )


def _recovery(fitted: FittedModel, event: Event) -> dict[str, Any] | None:
    """When a jump had died away, or how much of it is left. None when most of it lasts."""
    gated = [term for term in fitted.form.terms if event.switch in dict(term.gates)]
    added = [term for term in gated if not term.periods and not term.is_noise]
    if any((event.switch, False) in term.gates for term in added):
        return None
    # The whole level, apart from its lines, from where it stood just before.
    rows = np.flatnonzero(_sides(fitted, event)[0])
    path = fitted.posterior.mean([term for term in fitted.slow_terms if term in added or not term.is_line])
    path = path - (path - fitted.posterior.mean(added))[max(rows[0] - 1, 0)]
    # A jump has faded when little of it shows. A drop in proportion has not, however low the level has gone.
    shown = fitted.scale.restore(fitted.level) - fitted.scale.restore(fitted.level - path)
    shown = shown if path[rows[: max(3, len(rows) // 5)]].mean() > 0 else path
    peak = rows[np.argmax(np.abs(shown[rows[: max(3, len(rows) // 5)]]))]
    left = shown[peak : rows[-1] + 1] / (shown[peak] or np.inf)
    if left[-max(1, len(left) // 10) :].mean() > _LASTING:
        return None
    gone = np.flatnonzero(left < _GONE)
    if len(gone):  # a shift that holds for much of the record is a change, whatever follows
        end = fitted.x[peak + gone[0]]
        return {"end": fitted.time_before(end)} if end - event.start < 0.4 * fitted.series.span else None
    earlier = fitted.level[transition(fitted, event)[0]]
    passed = np.flatnonzero((fitted.level[peak : rows[-1] + 1] - earlier) * path[peak] < 0)
    if len(passed):
        return {"end": fitted.time_before(fitted.x[peak + passed[0]]), "regained": True}
    remaining = fitted.effect(fitted.level[rows[-1]] - path[rows[-1]], path[rows[-1]], True)
    return {"end": fitted.time_before(fitted.x[rows[-1]]), "remaining": float(remaining)}


def _measure(fitted: FittedModel, event: Event) -> Measure[None] | None:
    """The most telling thing that differs across the event."""
    if event.switch is None:
        return _jump(fitted, event) if event.type == "change" else _run_of_outliers(fitted, event)
    gated = [term for term in fitted.form.terms if event.switch in dict(term.gates)]
    slow = [term for term in gated if not term.periods and not term.is_noise]
    within, without = _sides(fitted, event)
    if not within.any() or not without.any():
        return None
    if event.type == "change":
        level = _step(fitted, event, slow) or _bend(fitted, slow, within, without)
    else:
        level = _offset(fitted, event, gated, within)
    cycles = [term for term in fitted.form.terms if term.periods] if any(term.periods for term in gated) else []
    return level or _spread(fitted, within, without) or _shape(fitted, cycles, within, without)


def _sides(fitted: FittedModel, event: Event) -> tuple[np.ndarray, np.ndarray]:
    """The rows inside or after the event, and those to compare them with, as far as the neighbouring changes."""
    x = fitted.x
    others = [other for other in events(fitted) if other.type == "change" and other.switch != event.switch]
    margin = 4 * fitted.data.spacing + event.slack
    first = max([-np.inf, *(other.start for other in others if other.start < event.start - margin)])
    anchor = event.start if event.type == "change" else event.end
    last = min([np.inf, *(other.start for other in others if other.start > anchor + margin)])
    near = (x > first) & (x < last)
    within = (x > event.start) & (x <= event.end)
    return near & within, near & ~within


def _step(fitted: FittedModel, event: Any, slow: Sequence[Term]) -> Measure[None] | None:
    x, width, (before, after) = fitted.x, fitted.form.switches[event.switch].width or 0.0, transition(fitted, event)
    # A bend is continuous, and what it adds between these rows is not a jump.
    terms = [term for term in slow if not (term.is_line and term.factors[0].zero is None)]
    if not terms:
        return None
    others = [term for term in fitted.slow_terms if term not in slow and not term.is_line]
    weights = np.zeros(len(x))
    weights[[before, after]] = -1, 1
    own, jump = fitted.estimate(terms, weights), fitted.estimate(terms + others, weights)
    if not own.mean or jump.mean / own.mean < _SHOWN:  # the other terms undo it
        return None
    if fitted.is_staircase:
        return _exact(fitted, before, after)
    if not _is_sharp(fitted, before, after):
        return None
    if any(term.factors for term in terms):  # wandering on either side makes jumps of its own
        usual = np.median(fitted.posterior.step_sd[after + 1 : after + 10].tolist() or [0.0])
        usual = max(usual, fitted.posterior.step_sd[before]) * np.sqrt(min(after - before, 1 + 4 * width))
        if abs(jump.mean) < 3 * usual:
            return None
    if max(own.z, jump.z) < _CLEAR or (len(x) > MANY_ROWS and not _stands_out(fitted, jump.mean, before, after)):
        return None
    lap = max([_BESIDE * fitted.data.spacing, *(period for term in fitted.form.terms for period in term.periods)])
    higher = (x >= x[after]) & (x < x[after] + lap) if jump.mean > 0 else (x <= x[before]) & (x > x[before] - lap)
    confidence = max(own.confidence, jump.confidence)
    jump = _as_shown(fitted, own, float(weights @ fitted.level), after - before)
    if jump.mean / own.mean < _SHOWN / 2:
        return None
    return Measure(confidence, fitted.shift(fitted.level[before], jump, higher), None, "level")


def _is_sharp(fitted: FittedModel, before: int, after: int) -> bool:
    """Whether the whole level moved far faster between two rows than it did on either side of them."""
    reach = max(after - before, _BESIDE // 2)
    rows = np.clip([before - reach, before, after, after + reach], 0, len(fitted.x) - 1)
    earlier, own, later = np.diff(fitted.level[rows]) / np.maximum(np.diff(fitted.x[rows]), fitted.data.spacing)
    return bool(abs(own) > 2 * max(np.sign(own) * earlier, np.sign(own) * later))


def _as_shown(fitted: FittedModel, own: Estimate, whole: float, steps: int = 1) -> Estimate:
    """A term's shift, where the whole level bears it out to within its usual steps. Otherwise the level's own.

    What the level did is known closely, but not what it would have done anyway, so the range is the term's at least.
    """
    moves = np.diff(fitted.level)
    is_restless = any(term.wanders and not term.is_walk and not term.gates for term in fitted.slow_terms)
    usual = 1.4826 * float(np.median(np.abs(moves - np.median(moves))))
    slack = min(2.5 * usual, abs(whole) * 0.3) * (steps == 1 and is_restless)
    return Estimate(own.mean if abs(own.mean - whole) < slack else whole, max(own.sd, usual))


def _exact(fitted: FittedModel, before: int, after: int) -> Measure[None] | None:
    """A step between two fitted rows of values that have no noise."""
    old, new = fitted.posterior.y[[before, after]]
    return Measure(1.0, fitted.effect(old, np.array([new - old]), True), None, "level") if old != new else None


def _jump(fitted: FittedModel, event: Event) -> Measure[None] | None:
    """One jump of a walk with heavy-tailed steps. Its prior odds are those of the others."""
    posterior, steps, place = fitted.posterior, fitted.model.steps, int(np.searchsorted(fitted.x, event.start))
    if not 0 < place < len(fitted.x):
        return None
    if fitted.is_staircase:
        return _exact(fitted, place - 1, place)
    weights = np.zeros(len(fitted.x))
    weights[[place - 1, place]] = -1, 1
    jump = fitted.estimate([term for term in fitted.slow_terms if not term.is_line], weights)
    if not _stands_out(fitted, jump.mean, place - 1, place):
        return None
    odds = jump_gain(posterior, place, steps.jump_variance) - np.log(len(fitted.x) / len(steps.jumps))
    draws = _as_shown(fitted, jump, float(weights @ fitted.level)).draws
    return Measure(float(expit(odds)), fitted.effect(fitted.level[place - 1], draws), None, "level")


def _stands_out(fitted: FittedModel, size: float, before: int, after: int) -> bool:
    """Whether plain averages on either side of a jump show it, among all the series' other ups and downs.

    From many rows a smooth model can earn many nats by one small jolt, which soon drowns in the wandering.
    """
    n, sums = len(fitted.x), np.append(0.0, np.cumsum(fitted.level))

    def is_clear(length: int) -> bool:
        means = (sums[length:] - sums[:-length]) / length
        rises = means[length + after - before - 1 :] - means[: before + 1 - after - length]
        rises = (rises - np.median(rises)) * np.sign(size)
        return bool(rises[before + 1 - length] > max(_STANDS_OUT * 1.4826 * np.median(np.abs(rises)), abs(size) / 3))

    lengths = np.minimum(np.geomspace(min(max(n / 60, 2), 100), n / 8, 5).astype(int), min(before + 1, n - after))
    return any(map(is_clear, set(lengths.tolist())))


def _bend(fitted: FittedModel, slow: Sequence[Term], within: np.ndarray, without: np.ndarray) -> Measure[None] | None:
    lines = [term for term in slow if set(term.names) == {"LIN"}]
    turn = fitted.estimate(lines, slope_weights(fitted.x, within) - slope_weights(fitted.x, without))
    if turn.z < _CLEAR:
        return None
    draws = _rate(fitted, within, _slope(fitted, without) + turn.draws) - _rate(fitted, without)
    return Measure(turn.confidence, draws, None, "slope")


def _slope(fitted: FittedModel, rows: np.ndarray) -> np.ndarray:
    lines = [term for term in fitted.form.terms if set(term.names) == {"LIN"}]
    return slope_weights(fitted.x, rows) @ fitted.posterior.mean(lines)


def _rate(fitted: FittedModel, rows: np.ndarray, slopes: np.ndarray | None = None) -> np.ndarray:
    """The rate of the model's lines over some rows, or of other slopes there."""
    slopes = _slope(fitted, rows) if slopes is None else slopes
    return fitted.rate(float(average(rows) @ fitted.level), slopes, max(np.ptp(fitted.x[rows]), 1.0))


def _offset(fitted: FittedModel, event: Event, gated: Sequence[Term], within: np.ndarray) -> Measure[None] | None:
    """How far an episode lifts or lowers the series, where it adds to the usual behaviour and does not replace it."""
    if any((event.switch, False) in term.gates and not term.is_noise for term in gated):
        return None
    added = [term for term in gated if (event.switch, True) in term.gates and not term.periods]
    shift, path = fitted.estimate(added, average(within)), fitted.posterior.mean(added)[within]
    if shift.z < _CLEAR or abs(shift.mean) < path.std():
        return None
    # Its size is that of the whole level against the rows on either side, both of which must show it.
    whole, beside = list(dict.fromkeys([*fitted.slow_terms, *added])), _beside(within)
    level, is_early = fitted.posterior.mean(whole), fitted.x < fitted.x[within][0]
    sides = [level[side].mean() for side in (beside & is_early, beside & ~is_early) if side.any()]
    is_enclosed = min(np.sum(fitted.x < fitted.x[within][0]), np.sum(fitted.x > fitted.x[within][-1])) >= 2
    if (
        not is_enclosed
        or within.mean() > 0.6
        or min((level[within].mean() - side) / shift.mean for side in sides) < _SHOWN / 2
    ):
        return None
    size = _as_shown(fitted, shift, float((average(within) - average(beside)) @ level))
    usual = average(beside) @ fitted.level
    draws = fitted.shift(usual, size, within) if size.mean > 0 else fitted.shift(usual, size, beside, within)
    return Measure(shift.confidence, draws, None, "level")


def _beside(within: np.ndarray) -> np.ndarray:
    """The rows on either side of a stretch, as many as it has."""
    rows, distance = np.flatnonzero(within), np.arange(len(within))
    return ~within & (np.abs(distance - rows.mean()) <= len(rows))


def _spread(fitted: FittedModel, within: np.ndarray, without: np.ndarray) -> Measure[None] | None:
    posterior = fitted.posterior
    if fitted.model.sites:  # the likelihood's noise has one dispersion throughout
        return None
    errors = posterior.innovations * posterior.step_sd
    # The first row of a stretch is predicted from nothing, and says nothing about the usual error.
    inside, outside = errors[within][1:], errors[without][1:]
    if min(len(inside), len(outside)) < 3:
        return None
    gain, log_ratio, sd = tails.compare_spreads(inside, outside)
    if abs(log_ratio) < np.log(1.4):
        return None
    # Heavy tails alone make some stretches look wild, so the change must also beat them, wherever it might have been.
    confidence = float(expit(gain - np.log(len(errors)) - 1))
    return Measure(confidence, 100 * np.expm1(Estimate(log_ratio, sd).draws), None, "variance")


def _shape(
    fitted: FittedModel, cycles: Sequence[Term], within: np.ndarray, without: np.ndarray
) -> Measure[None] | None:
    period = max((p for term in cycles for p in term.periods), default=0.0)
    new, old = (local_swing(fitted, cycles, period, side) if cycles else None for side in (within, without))
    if new is None or old is None:
        return None
    level, mean = float(fitted.level.mean()), fitted.posterior.mean(cycles)
    difference = fitted.estimate(cycles, new[0] - new[1] - old[0] + old[1])
    before = float((old[0] - old[1]) @ mean)
    after = swing_draws(fitted, Estimate(before + difference.mean, difference.sd), level)
    return Measure(1.0, after - swing_draws(fitted, Estimate(before, 0.0), level), None, "shape")


def _run_of_outliers(fitted: FittedModel, event: Event) -> Measure[None] | None:
    chosen = np.isin(fitted.model.dropped, event.rows)
    expected, factor = fitted.set_aside
    misses = (fitted.scale.standardise(fitted.series.values[list(fitted.model.dropped)]) - expected)[chosen]
    if abs(misses.mean()) > misses.std():
        shift = Estimate(float(misses.mean()), float(np.linalg.norm(average(chosen) @ factor)))
        if fitted.scale.is_link:
            usual = Estimate(float(expected[chosen].mean()), shift.sd).draws
            return Measure(1.0, fitted.miss(usual, fitted.series.values[list(event.rows)].mean()), None, "level")
        return Measure(1.0, fitted.effect(expected[chosen].mean(), shift.draws), None, "level")
    ratio = np.sqrt(np.mean(misses**2) / np.mean(np.sum(factor[chosen] ** 2, axis=1)))
    return Measure(1.0, 100 * np.expm1(Estimate(np.log(ratio), (2 * len(misses)) ** -0.5).draws), None, "variance")
