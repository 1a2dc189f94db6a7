"""Cycles: their fundamental period, their swing, their profile, and whether they grow."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from statistician.data.time.calendar import seasons
from statistician.facts.findings import Absence, Period
from statistician.facts.series import Profile
from statistician.kernels.expression import Fixed
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.averaging import (
    BAND,
    NORMAL,
    SHUFFLED,
    STATED,
    Z95,
    Averaged,
    Estimate,
    FittedModel,
    Measure,
    ModelAverage,
    average,
)
from statistician.models.series.findings.events import quiet_stretch
from statistician.models.series.findings.weekends import weekday_and_weekend, weekend_contrast, weekend_shape

_SAME = 0.04  # periods within this ratio are one period


def find_periods(models: ModelAverage) -> tuple[list[Period], list[Profile]]:
    findings: dict[float, Period] = {}
    profiles = []
    for period in sorted(_claims(models), reverse=True):
        stated = [longer for longer, finding in findings.items() if finding.probability >= STATED]
        if not _cycle_name(models.best, period) and any(_ratio(models.best, longer, period) for longer in stated):
            continue  # a harmonic, which is part of the longer cycle's shape
        averaged = models.weigh(partial(_holds, period=period), partial(_measure, period=period))
        if averaged:
            findings[period] = _finding(averaged, period)
            profiles += _profile(averaged.fitted, period)
    return list(findings.values()), profiles


def rule_out_cycle(best: FittedModel, cycle: str) -> Absence:
    """How far from normal a calendar cycle of two harmonics could reach, and still have gone unseen."""
    period = best.data.cycles[cycle]
    rest = best.without(carriers(best, period))
    harmonics = [k for k in (1, 2) if 2 * k <= period]
    coefficients, covariance = rest.regress(_waves(best.x, period, harmonics).T)
    waves = _waves(np.unique(np.round(best.x % period * 48 / period)) * period / 48, period, harmonics).T
    reach = np.abs(waves @ coefficients) + Z95 * np.sqrt(np.maximum(np.sum(waves @ covariance * waves, axis=1), 0))
    high = float(best.effect(best.level.mean(), reach.max()))
    return Absence(type="period", cycle=cycle, low=0.0, high=high, unit=best.unit)


def local_swing(
    fitted: FittedModel, terms: Sequence[Term], period: float, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Weights that average the peaks, and the troughs, of the cycles lying within `mask`."""
    mean = fitted.posterior.mean(terms)
    rows = np.flatnonzero(mask)
    if len(rows) < 2:
        return None
    laps = ((fitted.x[rows] - fitted.x[rows[0]]) // max(period, 2.0)).astype(int)
    whole = np.split(rows, np.flatnonzero(np.diff(laps)) + 1)
    fullest = max(2, 0.7 * np.median(list(map(len, whole))))
    whole = [lap for lap in whole if len(lap) >= fullest]
    if not whole:
        return None
    peaks, troughs = np.zeros((2, len(mask)))
    peaks[[lap[mean[lap].argmax()] for lap in whole]] = 1
    troughs[[lap[mean[lap].argmin()] for lap in whole]] = 1
    return average(peaks), average(troughs)


def swing_draws(fitted: FittedModel, swing: Estimate, level: float, offset: float = 0.0) -> np.ndarray:
    """Peak less trough in the reader's units. `offset` is the midpoint of the two."""
    half = np.maximum(swing.draws, 0) / 2
    return fitted.effect(level, offset + half, True) - fitted.effect(level, offset - half, True)


def _ratio(fitted: FittedModel, longer: float, shorter: float) -> int:
    """How many of one period fit exactly into another, or zero."""
    count = round(longer / shorter)
    if not 1 <= count <= 24:
        return 0
    return count if abs(longer / shorter / count - 1) < min(_SAME / math.sqrt(count), _blur(fitted, shorter)) else 0


def _cycle_name(fitted: FittedModel, period: float) -> str | None:
    near = min(0.005, _blur(fitted, period))
    return next((name for name, known in fitted.data.cycles.items() if abs(known / period - 1) < near), None)


def _blur(fitted: FittedModel, period: float) -> float:
    """Exact cycles are told apart as soon as they drift a lap or so out of step over the series."""
    vague = any(t.wanders and not isinstance(p, Fixed) for t in fitted.form.terms for p in t.periods)
    return math.inf if vague else 1.5 * period / fitted.data.span


def _claims(models: ModelAverage) -> list[float]:
    """The leaders' fundamental periods, and the calendar cycles that may hide inside them."""
    periods = [_fundamental(r, term, p) for r in models.leaders for term in r.form.terms for p in term.periods]
    claims = [known for known in models.data.cycles.values() if any(_ratio(models.best, p, known) for p in periods)]
    for period in periods:
        if not any(_ratio(models.best, claim, period) == 1 for claim in claims):
            claims.append(period)
    return claims


def _holds(fitted: FittedModel, period: float) -> bool:
    return bool(carriers(fitted, period))


def _waves(x: np.ndarray, period: float, harmonics: Sequence[int]) -> np.ndarray:
    """(2 × harmonics, n): a cosine and a sine for each."""
    return np.array([wave(2 * np.pi * k * x / period) for k in harmonics for wave in (np.cos, np.sin)])


def _fundamental(fitted: FittedModel, term: Term, period: float) -> float:
    """A PER also fits any cycle that divides its period. Then only some of its harmonics are in use."""
    harmonics = np.arange(1, min(int(period / 2), 8) + 1)
    if len(term.periods) > 1 or len(harmonics) < 2:
        return period
    mean, covariance = fitted.posterior.summarise([term], _waves(fitted.x, period, harmonics.tolist()))
    power = (mean**2).reshape(-1, 2).sum(axis=1)
    clear = harmonics[
        power > (7 if _cycle_name(fitted, period) else 10) * np.diag(covariance).reshape(-1, 2).sum(axis=1)
    ]
    divisor = int(np.gcd.reduce(clear)) if len(clear) else 1
    return period / divisor if power[harmonics % divisor == 0].sum() > 0.7 * power.sum() else period


def carriers(fitted: FittedModel, period: float) -> list[Term]:
    """The terms that can show a cycle: those of its period or a multiple, and then those of its harmonics."""
    terms = [term for term in fitted.form.terms if any(_ratio(fitted, p, period) for p in term.periods)]
    harmonics = [
        term
        for term in fitted.form.terms
        if term not in terms and any(_ratio(fitted, period, p) and not _cycle_name(fitted, p) for p in term.periods)
    ]
    return terms + harmonics if terms else []


def _active(fitted: FittedModel, terms: Sequence[Term]) -> np.ndarray:
    return np.max([fitted.posterior.exposure(term) for term in terms], axis=0) > 0.5


def _bins(fitted: FittedModel, period: float) -> tuple[np.ndarray, tuple[str, ...]] | None:
    """(bins, n): weights that average each part of a calendar cycle, about the cycle's own mean."""
    cycle = _cycle_name(fitted, period)
    if cycle is None:
        return None
    count = min(round(period), 7 if cycle == "week" else 24)
    numbered = (np.floor((fitted.x + 1e-6) % period * count / period).astype(int), ())
    places, names = seasons(fitted.series.axis, fitted.times, cycle) or numbered
    active = _active(fitted, carriers(fitted, period))
    used = np.unique(places[active])
    if len(used) < 2:
        return None
    weights = np.array([average(active & (places == place)) for place in used])
    return weights - weights.mean(axis=0), tuple(names[place] for place in used if names)


def _measure(fitted: FittedModel, period: float) -> Measure[dict[str, Any]] | None:
    terms, detail = carriers(fitted, period), {}
    active, mean = _active(fitted, terms), fitted.posterior.mean(terms)
    level = float(average(active) @ fitted.level)
    level, mean = level + mean[active].mean(), mean - mean[active].mean()
    lift = _lift(fitted, level, mean[active])
    if bins := _bins(fitted, period):
        profile = bins[0] @ (fitted.scale.restore(fitted.signal) if fitted.scale.is_link else mean)
        ends = [int(profile.argmax()), int(profile.argmin())]
        extremes = bins[0][ends[0]], bins[0][ends[1]]
        if bins[1]:
            peak, trough = (
                _profile_band(fitted, terms, bins[0][ends])[0].tolist()
                if fitted.scale.is_link
                else fitted.effect(level + lift, profile[ends] - lift).tolist()
            )
            detail = {"peak": bins[1][ends[0]], "trough": bins[1][ends[1]], "peak_size": peak, "trough_size": trough}
    elif found := local_swing(fitted, terms, period, active):
        extremes = found
    else:
        return None
    swing = fitted.estimate(terms, extremes[0] - extremes[1])
    faint = swing.z < 5 or swing.mean < np.ptp(mean) / 10
    if faint and _cycle_name(fitted, period) == "week" and (contrast := weekend_contrast(fitted, terms)):
        extremes, detail = contrast, {}  # the days have one average, but not one shape
        swing = fitted.estimate(terms, extremes[0] - extremes[1])
    own = any(_ratio(fitted, period, p) == 1 for term in terms for p in term.periods)
    if not own and (swing.z < 5 or swing.mean < np.ptp(mean) / 10):  # the evidence has not vouched for this period
        return None
    middle = float((extremes[0] + extremes[1]) @ mean / 2)
    draws = swing_draws(fitted, swing, level + lift, middle - lift)
    if fitted.scale.is_link:
        peaks, troughs = _own_rows(np.array(extremes))[:, None]
        draws = (fitted.average_rates(peaks, NORMAL) - fitted.average_rates(troughs, SHUFFLED))[:, 0]
    return Measure(swing.confidence, draws, detail)


def _lift(fitted: FittedModel, level: float, cycle: np.ndarray) -> float:
    """How far above a level "normal" lies. That is the plain average, which a curved scale puts nearer the peaks."""
    return float(fitted.scale.standardise(np.mean(fitted.scale.restore(level + cycle), keepdims=True))[0]) - level


def _own_rows(contrasts: np.ndarray) -> np.ndarray:
    """Weights that average the rows which each contrast raises."""
    return np.array([average(contrast > 0) for contrast in contrasts])


def _profile_band(fitted: FittedModel, terms: Sequence[Term], bins: np.ndarray) -> np.ndarray:
    """(3, bins): each part's distance from normal, and its 95% range."""
    if fitted.scale.is_link:
        return fitted.average_rates(_own_rows(bins), BAND)
    mean, covariance = fitted.posterior.summarise(terms, bins)
    level = float(fitted.level.mean())
    lift = _lift(fitted, level, mean)
    return fitted.effect(level + lift, mean - lift + np.outer(BAND, np.sqrt(np.maximum(np.diag(covariance), 0))))


def _finding(averaged: Averaged[dict[str, Any]], period: float) -> Period:
    fitted, axis = averaged.fitted, averaged.fitted.series.axis
    cycle, terms = _cycle_name(fitted, period), carriers(fitted, period)
    doubt = 0.0 if cycle else Z95 * _log_period_sd(fitted, period)
    length = fitted.data.cycles[cycle] if cycle else period
    return Period(
        **averaged.common(fitted.size_unit),
        period=float(f"{axis.duration(length):.7g}"),
        period_low=float(f"{axis.duration(length * math.exp(-doubt)):.7g}"),
        period_high=float(f"{axis.duration(length * math.exp(doubt)):.7g}"),
        period_unit=axis.unit,
        cycle=cycle,
        **averaged.detail,
        **_growth(fitted, terms, period),
        **_absence(fitted, terms),
        **(weekend_shape(fitted, terms) if cycle == "day" else {}),
    )


def _log_period_sd(fitted: FittedModel, period: float) -> float:
    return min((sd for own, sd in fitted.fit.period_doubts.items() if _ratio(fitted, own, period)), default=0.0)


def _growth(fitted: FittedModel, terms: Sequence[Term], period: float) -> dict[str, Any]:
    """The swing at each end of the series, in the data's units, when the two clearly differ."""
    active, x = _active(fitted, terms), fitted.x
    lap = max(period, *(p for term in terms for p in term.periods))  # so that both ends hold the same days of the week
    reach = lap * max(1, round(np.ptp(x[active]) / 10 / lap)) if lap > period else max(period, np.ptp(x[active]) / 10)
    ends = [active & (x < x[active][0] + reach), active & (x > x[active][-1] - reach)]
    early, late = (local_swing(fitted, terms, period, end) for end in ends)
    if early is None or late is None:
        return {}
    mean, restore = fitted.posterior.mean(terms), fitted.scale.restore
    levels = [average(end) @ fitted.level for end in ends]
    stretches = np.array_split(fitted.level[active], min(max(3, round(np.ptp(x[active]) / reach)), active.sum()))
    if abs(levels[1] - levels[0]) < 3 * np.diff([stretch.mean() for stretch in stretches]).std():
        levels = [np.mean(levels)] * 2  # a swing that follows the level's ups and downs has not grown
    first, last = (
        float(restore(level + peaks @ mean) - restore(level + troughs @ mean))
        for level, (peaks, troughs) in zip(levels, (early, late), strict=True)
    )
    # Compare the two on one footing: a step of the fitted scale is worth more at a higher level.
    worth = [first / max((early[0] - early[1]) @ mean, 1e-300), last / max((late[0] - late[1]) @ mean, 1e-300)]
    difference = fitted.estimate(
        terms, (worth[1] * (late[0] - late[1]) - worth[0] * (early[0] - early[1])) / max(*worth, 1e-300)
    )
    left = restore(fitted.posterior.y) - restore(fitted.level)  # the plain values must go the same way
    shown = [float((peaks - troughs) @ left) for peaks, troughs in (early, late)]
    agrees = bool(fitted.model.sites) or (shown[1] - shown[0]) * np.sign(last - first) > abs(last - first) / 3
    clear = difference.z > 3 and max(first, last) > 1.25 * min(first, last) and agrees
    return {"first_swing": first, "last_swing": last} if clear else {}


def _absence(fitted: FittedModel, terms: Sequence[Term]) -> dict[str, Any]:
    """The longest stretch in which every term of the cycle is switched off."""
    shared = set.intersection(*(set(term.gates) for term in terms))
    stretches = []
    for number, on in shared:
        switch: Any = fitted.form.switches[number]
        if switch.window and not on:
            stretches.append(quiet_stretch(switch))
        elif not switch.window:
            stretches.append((0.0, switch.start) if on else (switch.start, fitted.series.span))
    if not stretches:
        return {}
    start, end = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    return {"absent_from": fitted.time_after(start), "absent_to": fitted.time_before(end)}


def _profile(fitted: FittedModel, period: float) -> list[Profile]:
    bins, cycle = _bins(fitted, period), _cycle_name(fitted, period)
    if not bins or not bins[1] or not cycle:
        return []
    effect, weekend = _profile_band(fitted, carriers(fitted, period), bins[0]), None
    if cycle == "day" and (pair := weekday_and_weekend(fitted, carriers(fitted, period))):
        effect, weekend = pair
    return [Profile(cycle=cycle, labels=bins[1], effect=effect, unit=fitted.size_unit, weekend=weekend)]
