"""What the known drivers do, and what those that were not chosen can be said not to do."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from statistician.data.time.calendar import dates, days_covered, months_per_step
from statistician.data.time.holiday_calendar import holiday_calendar, regional_holidays
from statistician.facts.findings import Absence, Effect
from statistician.facts.series import Curve, Holidays
from statistician.models.series.drivers import Driver, places, regressor_columns
from statistician.models.series.findings.reading import Z95, Estimate, Jury, Measure, Reading


def find_effects(jury: Jury) -> tuple[list[Effect], list[Curve]]:
    claims = {d.claim: d for reading in jury.leaders for d in reading.model.drivers if d.kind != "smooth"}
    findings, curves = [], []
    for claim in claims.values():
        measure = _regressor if claim.is_regressor else _on_calendar
        verdict = jury.weigh(partial(_holds, claim=claim), partial(measure, claim=claim))
        if verdict:
            findings.append(Effect(**verdict.common(verdict.reading.unit), name=claim.name, **verdict.detail))
            if claim.is_regressor and verdict.detail["what"] != "switch":
                curves.append(_curve(verdict.reading, claim))
    return findings, curves


def rule_out_effects(best: Reading, claims: Sequence[Effect]) -> list[Absence]:
    """For a regressor, how large a straight-line effect of one standard deviation could have gone unseen."""
    space, absences = best.space, []
    rows = space.view(best.model).rows
    for driver, place in zip(space.drivers, places(space.drivers), strict=True):
        if driver.kind == "linear" and driver.name not in {claim.name for claim in claims}:
            rest = space.posterior(
                replace(best.model, drivers=tuple(d for d in best.model.drivers if d.name != driver.name))
            )
            slope, variance = rest.regress(space.driver_columns[place, rows].T)
            step = _step(driver)
            ends = (slope[0] + Z95 * np.sqrt(variance[0, 0]) * np.array([-1, 1])) * step / driver.frame[1]
            low, high = best.effect(best.level.mean(), ends).tolist()
            absences.append(Absence(type="effect", name=driver.name, per=step, low=low, high=high, unit=best.unit))
    if space.options.holidays and all(claim.what in ("day", "linear", "smooth", "switch") for claim in claims):
        absences.append(Absence(type="effect"))
    return absences


def holiday_coverage(best: Reading) -> Holidays | None:
    """What the calendar could and could not say about this series."""
    space, axis = best.space, best.series.axis
    if space.options.holidays is None:
        return None
    calendar = holiday_calendar(space.options.holidays)
    first, last = dates(axis, best.series.times[[0, -1]])
    latest = min(last.date(), date(calendar.last, 12, 31))
    regional, region = regional_holidays(calendar, max(first.date(), latest - timedelta(days=365)), latest)
    used = [driver for driver in best.model.drivers if driver.is_holiday]
    return Holidays(
        calendar=calendar.code,
        first_year=calendar.first,
        last_year=calendar.last,
        tested=any(driver.is_holiday or driver.kind == "easter" for driver in space.drivers),
        regional=tuple(regional),
        region=region,
        ending=used[0].ending if used and not months_per_step(axis) and days_covered(axis) > 1 else None,
    )


def _holds(reading: Reading, claim: Driver) -> bool:
    return any(driver.claim == claim.claim for driver in reading.model.drivers)


def _posterior(reading: Reading, drivers: Sequence[Driver]) -> tuple[np.ndarray, np.ndarray, list[Driver]]:
    """The mean and covariance of some drivers' coefficients, and those drivers as this model holds them."""
    held, claims = reading.model.drivers, {driver.claim for driver in drivers}
    own = [(driver, place) for driver, place in zip(held, places(held), strict=True) if driver.claim in claims]
    spots = np.concatenate([np.arange(place.start, place.stop) for _, place in own])
    mean, covariance = reading.coefficients
    return mean[spots], covariance[np.ix_(spots, spots)], [driver for driver, _ in own]


def _on_calendar(reading: Reading, claim: Driver) -> Measure[dict[str, Any]]:
    mean, covariance, (driver,) = _posterior(reading, [claim])
    sd = float(np.sqrt(max(covariance[0, 0], 1e-18)))
    # Savage and Dickey: the odds against zero are the prior density there over the posterior's.
    confidence = float(expit((mean[0] / sd) ** 2 / 2 + np.log(sd) - driver.cost))
    draws = Estimate(float(mean[0]) * driver.size, sd * driver.size).draws
    return Measure(confidence, reading.effect(reading.level.mean(), draws), {"what": driver.kind})


def _contrasts(reading: Reading, claim: Driver, values: np.ndarray, base: float) -> tuple[np.ndarray, np.ndarray]:
    """The effect at each value less that at `base`, and its deviation."""
    mean, covariance, drivers = _posterior(reading, [claim, replace(claim, kind="smooth")])
    weights = np.vstack([regressor_columns(driver, np.append(values, base)) for driver in drivers])
    weights = weights[:, :-1] - weights[:, -1:]
    return mean @ weights, np.sqrt(np.maximum(np.sum(covariance @ weights * weights, axis=0), 1e-18))


def _regressor(reading: Reading, claim: Driver) -> Measure[dict[str, Any]]:
    centre, _, low, high = claim.frame
    detail: dict[str, Any]
    if replace(claim, kind="smooth") in reading.model.drivers:
        grid = _grid(reading, claim, 0.01)
        curve = _contrasts(reading, claim, grid, centre)[0]
        start, end = float(grid[curve.argmin()]), float(grid[curve.argmax()])
        detail = {"what": "smooth", "lowest_at": start, "highest_at": end, "shape": _shape(curve)}
    else:
        is_switch = (low, high) == (0, 1) and len(np.unique(reading.series.regressors[claim.name])) == 2
        start, end = (0.0, 1.0) if is_switch else (centre, centre + _step(claim))
        detail = {"what": "switch"} if is_switch else {"what": "linear", "per": _step(claim)}
    shift = Estimate(*(float(part[0]) for part in _contrasts(reading, claim, np.array([end]), start)))
    level = reading.level.mean() + _contrasts(reading, claim, np.array([start]), centre)[0][0] * (
        detail["what"] == "smooth"
    )
    return Measure(shift.confidence, reading.effect(level, shift.draws), detail, detail["what"])


def _shape(curve: np.ndarray) -> str:
    """Whether both ends stand clearly above the lowest point, or below the highest."""
    ends, margin = curve[[0, -1]], 0.15 * np.ptp(curve)
    if ends.min() > curve.min() + margin:
        return "valley"
    return "peak" if ends.max() < curve.max() - margin else "rising" if ends[1] > ends[0] else "falling"


def _step(driver: Driver) -> float:
    """A round change in the regressor: 1, unless that is far from its usual variation."""
    sd = driver.frame[1]
    return 1.0 if 0.3 <= sd <= 30 or driver.frame[2:] == (0, 1) else float(10 ** np.floor(np.log10(sd)))


def _grid(reading: Reading, driver: Driver, tail: float) -> np.ndarray:
    seen = reading.series.regressors[driver.name][: len(reading.series.x)]
    low, high = np.quantile(seen, [tail, 1 - tail])
    return np.linspace(low, high, 60) if low < high else np.linspace(seen.min(), seen.max(), 60)


def _curve(reading: Reading, claim: Driver) -> Curve:
    grid = _grid(reading, claim, 0.0)
    mean, sd = _contrasts(reading, claim, grid, claim.frame[0])
    band = reading.effect(reading.level.mean(), mean + Z95 * sd * np.array([[0], [-1], [1]]))
    return Curve(name=claim.name, values=grid, effect=band, unit=reading.unit)
