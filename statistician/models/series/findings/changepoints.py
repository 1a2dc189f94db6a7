"""Lasting changes and passing episodes: what changed, by how much, and when."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from statistician.facts.findings import Change, Episode
from statistician.gp.likelihood import evaluate, pose
from statistician.gp.long.posterior import LongPosterior
from statistician.gp.plan import Background, pack
from statistician.kernels.normal_form import Term
from statistician.models.series.findings import tails
from statistician.models.series.findings.cycles import local_swing, swing_draws
from statistician.models.series.findings.events import Event, events, quiet_stretch, retold
from statistician.models.series.findings.reading import (
    Estimate,
    Jury,
    Measure,
    Reading,
    Verdict,
    average,
    slope_weights,
)

_CLEAR = 2.5  # standard deviations
_LASTING, _GONE = 0.5, 0.1  # shares of a jump


def find_changes(jury: Jury) -> list[Change | Episode]:
    claims: dict[Event, list[Event]] = {}
    for beside in map(events, jury.leaders):
        known = list(claims)
        for event in beside:
            if event.type != "outlier" and not any(map(event.matches, claims)) and not retold(event, beside, known):
                claims[event] = beside
    findings: list[Change | Episode] = []
    for claim, beside in claims.items():
        if (verdict := _weigh(jury, claim, beside)) and (finding := _finding(verdict)) not in findings:
            findings.append(finding)
    return findings


def _weigh(jury: Jury, claim: Event, beside: list[Event]) -> Verdict[tuple[Event, str]] | None:
    def counterparts(reading: Reading) -> list[Event]:
        return [event for event in events(reading) if claim.matches(event)]

    def holds(reading: Reading) -> bool | None:
        return True if counterparts(reading) else None if retold(claim, beside, events(reading)) else False

    def measure(reading: Reading) -> Measure[tuple[Event, str]] | None:
        event = min(counterparts(reading), key=lambda event: abs(event.start - claim.start))
        found = _measure(reading, event)
        return Measure(found.confidence, found.draws, (event, found.kind), found.kind) if found else None

    return jury.weigh(holds, measure)


def _finding(verdict: Verdict[tuple[Event, str]]) -> Change | Episode:
    reading = verdict.reading
    event: Event = verdict.detail[0]
    what: Any = verdict.detail[1]
    common = verdict.common({"slope": reading.rate_unit, "variance": "%"}.get(what, reading.unit))
    if event.type == "change" and what == "level" and (recovery := _recovery(reading, event)):
        return Episode(**common, start=reading.time_after(event.start), what="level", fading=True, **recovery)
    if event.type == "change":
        earliest, latest = map(reading.time_after, _date_range(reading, event))
        if what == "slope":
            common["rate_after"], common["rate_before"] = (float(_rate(reading, s)) for s in _sides(reading, event))
        return Change(**common, time=reading.time_after(event.start), earliest=earliest, latest=latest, what=what)
    cycles = [term for term in reading.form.terms if term.periods]
    absent = bool(cycles) and all((event.switch, False) in term.gates for term in cycles)
    start, end = event.start, event.end
    if event.switch is not None and what != "level" and verdict.size < 0:
        start, end = quiet_stretch(reading.form.switches[event.switch])
    return Episode(
        **common, start=reading.time_after(start), end=reading.time_before(end), what=what, cycle_absent=absent
    )


def _recovery(reading: Reading, event: Event) -> dict[str, Any] | None:
    """When a jump had died away, or how much of it is left. None when most of it lasts."""
    gated = [term for term in reading.form.terms if event.switch in dict(term.gates)]
    added = [term for term in gated if not term.periods and not term.is_noise]
    if any((event.switch, False) in term.gates for term in added):
        return None
    rows, path = np.flatnonzero(_sides(reading, event)[0]), reading.posterior.mean(added)
    peak = rows[np.argmax(np.abs(path[rows[: max(3, len(rows) // 5)]]))]
    left = path[peak : rows[-1] + 1] / path[peak]
    if left[-max(1, len(left) // 10) :].mean() > _LASTING:
        return None
    gone = np.flatnonzero(left < _GONE)
    if len(gone):
        return {"end": reading.time_before(reading.x[peak + gone[0]])}
    remaining = reading.effect(reading.level[rows[-1]] - path[rows[-1]], path[rows[-1]])
    return {"end": reading.time_before(reading.x[rows[-1]]), "remaining": float(remaining)}


def _measure(reading: Reading, event: Event) -> Measure[None] | None:
    """The most telling thing that differs across the event."""
    if event.switch is None:
        return _run_of_outliers(reading, event)
    gated = [term for term in reading.form.terms if event.switch in dict(term.gates)]
    slow = [term for term in gated if not term.periods and not term.is_noise]
    within, without = _sides(reading, event)
    if not within.any() or not without.any():
        return None
    if event.type == "change":
        level = _step(reading, event, slow) or _bend(reading, slow, within, without)
    else:
        level = _offset(reading, event, gated, within)
    cycles = [term for term in reading.form.terms if term.periods] if any(term.periods for term in gated) else []
    return level or _spread(reading, within, without) or _shape(reading, cycles, within, without)


def _sides(reading: Reading, event: Event) -> tuple[np.ndarray, np.ndarray]:
    """The rows inside or after the event, and those to compare them with, as far as the neighbouring changes."""
    x = reading.x
    others = [other for other in events(reading) if other.type == "change" and other.switch != event.switch]
    margin = 4 * reading.space.spacing + event.slack
    first = max([-np.inf, *(other.start for other in others if other.start < event.start - margin)])
    anchor = event.start if event.type == "change" else event.end
    last = min([np.inf, *(other.start for other in others if other.start > anchor + margin)])
    near = (x > first) & (x < last)
    within = (x > event.start) & (x <= event.end)
    return near & within, near & ~within


def _step(reading: Reading, event: Any, slow: Sequence[Term]) -> Measure[None] | None:
    x, width = reading.x, reading.form.switches[event.switch].width or 0.0
    alone = all(not term.factors and len(term.gates) == 1 for term in slow)
    reach = (6 if alone else 3) * width  # a wider view takes in the whole shift, but also whatever else moves
    before = max(int(np.searchsorted(x, event.start - reach)) - 1, 0)
    after = min(int(np.searchsorted(x, event.start + reach)), len(x) - 1)
    # A bend is continuous, and what it adds between these rows is not a jump.
    terms = [term for term in slow if not (term.names == ("LIN",) and term.factors[0].zero is None)]
    weights = np.zeros(len(x))
    weights[[before, after]] = -1, 1
    jump = reading.estimate(terms, weights)
    if any(term.factors for term in terms):  # wandering on either side makes jumps of its own
        usual = np.median(reading.posterior.step_sd[after + 1 : after + 10].tolist() or [0.0])
        usual = max(usual, reading.posterior.step_sd[before]) * np.sqrt(after - before)
        if abs(jump.mean) < 4 * usual:
            return None
    if jump.z < _CLEAR:
        return None
    return Measure(jump.confidence, reading.effect(reading.level[before], jump.draws), None, "level")


def _bend(reading: Reading, slow: Sequence[Term], within: np.ndarray, without: np.ndarray) -> Measure[None] | None:
    lines = [term for term in slow if set(term.names) == {"LIN"}]
    turn = reading.estimate(lines, slope_weights(reading.x, within) - slope_weights(reading.x, without))
    if turn.z < _CLEAR:
        return None
    draws = _rate(reading, within, _slope(reading, without) + turn.draws) - _rate(reading, without)
    return Measure(turn.confidence, draws, None, "slope")


def _slope(reading: Reading, rows: np.ndarray) -> np.ndarray:
    lines = [term for term in reading.form.terms if set(term.names) == {"LIN"}]
    return slope_weights(reading.x, rows) @ reading.posterior.mean(lines)


def _rate(reading: Reading, rows: np.ndarray, slopes: np.ndarray | None = None) -> np.ndarray:
    """The rate of the model's lines over some rows, or of other slopes there."""
    slopes = _slope(reading, rows) if slopes is None else slopes
    return reading.rate(float(average(rows) @ reading.level), slopes, max(np.ptp(reading.x[rows]), 1.0))


def _offset(reading: Reading, event: Event, gated: Sequence[Term], within: np.ndarray) -> Measure[None] | None:
    """How far an episode lifts or lowers the series, where it adds to the usual behaviour and does not replace it."""
    if any((event.switch, False) in term.gates and not term.is_noise for term in gated):
        return None
    added = [term for term in gated if (event.switch, True) in term.gates and not term.periods]
    shift, path = reading.estimate(added, average(within)), reading.posterior.mean(added)[within]
    if shift.z < _CLEAR or abs(shift.mean) < path.std():
        return None
    usual = average(within) @ (reading.level - reading.posterior.mean([term for term in added if not term.is_noise]))
    return Measure(shift.confidence, reading.effect(usual, shift.draws), None, "level")


def _spread(reading: Reading, within: np.ndarray, without: np.ndarray) -> Measure[None] | None:
    posterior = reading.posterior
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


def _shape(reading: Reading, cycles: Sequence[Term], within: np.ndarray, without: np.ndarray) -> Measure[None] | None:
    period = max((p for term in cycles for p in term.periods), default=0.0)
    new, old = (local_swing(reading, cycles, period, side) if cycles else None for side in (within, without))
    if new is None or old is None:
        return None
    level, mean = float(reading.level.mean()), reading.posterior.mean(cycles)
    difference = reading.estimate(cycles, new[0] - new[1] - old[0] + old[1])
    before = float((old[0] - old[1]) @ mean)
    after = swing_draws(reading, Estimate(before + difference.mean, difference.sd), level)
    return Measure(1.0, after - swing_draws(reading, Estimate(before, 0.0), level), None, "shape")


def _run_of_outliers(reading: Reading, event: Event) -> Measure[None] | None:
    chosen = np.isin(reading.model.dropped, event.rows)
    expected, factor = reading.set_aside
    misses = (reading.scale.standardise(reading.series.values[list(reading.model.dropped)]) - expected)[chosen]
    confidence = float(tails.beats_heavy_tails(reading)[chosen].max())
    if abs(misses.mean()) > misses.std():
        shift = Estimate(float(misses.mean()), float(np.linalg.norm(average(chosen) @ factor)))
        return Measure(confidence, reading.effect(expected[chosen].mean(), shift.draws), None, "level")
    ratio = np.sqrt(np.mean(misses**2) / np.mean(np.sum(factor[chosen] ** 2, axis=1)))
    return Measure(
        confidence, 100 * np.expm1(Estimate(np.log(ratio), (2 * len(misses)) ** -0.5).draws), None, "variance"
    )


def _cost_with_start(reading: Reading, number: int, start: float) -> float:
    """The negative log likelihood, up to a constant, with one switch moved."""
    form, posterior = reading.form, reading.posterior
    switches = tuple(replace(s, start=start) if i == number else s for i, s in enumerate(form.switches))
    if not isinstance(posterior, LongPosterior):
        packed = pack(replace(form, switches=switches), reading.x, posterior.background)
        return evaluate(pose(packed, posterior.design, posterior.y), packed.theta, -np.inf, False).nll
    # The cycles and the drivers are the costly part, and do not depend on the date.
    slow = replace(form, terms=tuple(term for term in form.terms if not term.periods), switches=switches)
    if "slow" not in reading.memo:
        fast = posterior.mean([term for term in form.terms if term.periods])
        reading.memo["slow"] = posterior.y - fast - reading.coefficients[0] @ posterior.background.columns
    return LongPosterior(slow, posterior.design, reading.memo["slow"], Background(*posterior.background[:2])).nll


def _date_range(reading: Reading, event: Any) -> tuple[float, float]:
    """The central 95% of the likelihood as the switch slides, widened to cover a gradual change."""
    x = reading.space.distinct_x
    switch: Any = reading.form.switches[event.switch]
    nearest = int(np.searchsorted(x, switch.start))
    far = np.linspace(-1, 1, 17) * 2 * event.slack / reading.space.spacing
    if reading.space.is_long:
        far = np.outer([-1, 1], np.geomspace(8, len(x) / 8, 20)).ravel()
    rows = np.unique(np.clip(nearest + np.round([*range(-6, 7), *far]).astype(int), 1, len(x) - 1))
    starts = (x[rows - 1] + x[rows]) / 2
    costs = np.full(len(starts), np.inf)
    middle = int(np.searchsorted(rows, nearest))
    for side in (range(middle, len(starts)), range(middle - 1, -1, -1)):
        for i in side:
            costs[i] = _cost_with_start(reading, event.switch, starts[i])
            if reading.space.is_long and costs[i] > costs.min() + 12:
                break
    weights = np.exp(costs.min() - costs) * np.gradient(starts)
    low, high = np.quantile(starts, [0.025, 0.975], weights=weights, method="inverted_cdf")
    return min(low, switch.start - 2 * switch.width), max(
        high, switch.start + 2 * switch.width - 0.5 * reading.space.spacing
    )
