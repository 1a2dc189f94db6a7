"""What the known drivers do, and what those that were not chosen can be said not to do."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from statistician.data.time.calendar import dates, days_covered, months_per_step
from statistician.data.time.holiday_calendar import holiday_calendar, likeliest_country, regional_holidays
from statistician.data.time.recurrence import occurrences
from statistician.facts.findings import Absence, AnyFinding, Effect
from statistician.facts.series import Country, Curve, Holidays
from statistician.models.series.drivers.columns import new_holidays, regressor_columns
from statistician.models.series.drivers.driver import Driver, places
from statistician.models.series.findings.averaging import BAND, Z95, Estimate, FittedModel, Measure, ModelAverage
from statistician.models.series.model import Dataset


def find_effects(models: ModelAverage) -> tuple[list[Effect], list[Curve]]:
    claims = {d.claim: d for fitted in models.leaders for d in fitted.model.drivers if d.kind != "smooth"}
    findings, curves = [], []
    for claim in claims.values():
        measure = _regressor if claim.is_regressor else _on_calendar
        averaged = models.weigh(partial(_holds, claim=claim), partial(measure, claim=claim))
        if averaged:
            findings.append(Effect(**averaged.common(averaged.fitted.unit), name=claim.name, **averaged.detail))
            if claim.is_regressor and averaged.detail["what"] != "switch":
                curves.append(_curve(averaged.fitted, claim))
    return findings, curves


def rule_out_effects(best: FittedModel, claims: Sequence[Effect]) -> list[Absence]:
    """For an occasion, or a regressor's straight line, how large an effect could have gone unseen."""
    data, absences, settled = best.data, [], {claim.name for claim in claims}
    for driver, place in data.drivers.places.items():
        if driver.kind in ("linear", "occasion") and driver.name not in settled:
            settled.add(driver.name)
            column = data.drivers.columns[place]
            others = tuple(d for d in best.model.drivers if d.name != driver.name)
            # An outlier on an occasion's own day may be its effect.
            aside = tuple(o for o in best.model.outliers if not (driver.listed and column[0, o.row]))
            rest = replace(best.model, drivers=others, outliers=aside)
            slope, variance = data.posterior(rest).regress(column[:, data.view(rest).rows].T)
            step = None if driver.listed else _step(driver)
            ends = (slope[0] + BAND[1:] * np.sqrt(variance[0, 0])) * (step / driver.frame[1] if step else 1)
            low, high = best.effect(best.level.mean(), ends).tolist()
            absences.append(Absence(type="effect", name=driver.name, per=step, low=low, high=high, unit=best.unit))
    absences += [Absence(type="effect", name=n, too_short=True) for n in best.series.occasions if n not in settled]
    holidays = {driver.claim for driver in data.drivers if driver.is_holiday or driver.kind == "easter"}
    if data.options.holidays and not any((claim.name, claim.what) in holidays for claim in claims):
        absences.append(Absence(type="effect"))
    return absences


def matching_country(best: FittedModel, findings: Sequence[AnyFinding]) -> Country | None:
    """Whose holidays the recurring dates are, when the user named none."""
    stated = {finding.name for finding in findings if isinstance(finding, Effect) and finding.what == "annual"}
    rules = [driver.rule for driver in best.model.drivers if driver.rule and driver.name in stated]
    if not rules or best.data.options.holidays or not best.data.drivers.daily:
        return None
    last = dates(best.series.axis, best.series.times[-1:]).to_numpy("datetime64[D]")[0]
    recent = occurrences([rule._replace(lieu="own") for rule in rules], last - 366, last - 366)
    found = likeliest_country(recent.T.tolist())
    return found and Country(code=found[0], name=found[1], dates=tuple(rules[k].name for k in found[2]))


def holiday_coverage(data: Dataset, drivers: Sequence[Driver], horizon: int) -> Holidays | None:
    """What the calendar could and could not say about the series and its next so many values, under those drivers."""
    series, axis = data.series, data.series.axis
    if data.options.holidays is None:
        return None
    calendar = holiday_calendar(data.options.holidays)
    first, last = dates(axis, series.times[[0, -1]])
    latest = min(last.date(), date(calendar.last, 12, 31))
    regional, region = regional_holidays(calendar, max(first.date(), latest - timedelta(days=365)), latest)
    used = [driver for driver in drivers if driver.is_holiday]
    times = np.append(series.times, series.future_times(horizon))
    return Holidays(
        unseen=tuple(holiday.name_on(last.to_datetime64()) for holiday in new_holidays(used, series, times)[0]),
        calendar=calendar.code,
        first_year=calendar.first,
        last_year=calendar.last,
        tested=any(driver.is_holiday or driver.kind == "easter" for driver in data.drivers),
        regional=tuple(regional),
        region=region,
        ending=used[0].ending if used and not months_per_step(axis) and days_covered(axis) > 1 else None,
    )


def _holds(fitted: FittedModel, claim: Driver) -> bool:
    return any(driver.claim == claim.claim for driver in fitted.model.drivers)


def _posterior(fitted: FittedModel, drivers: Sequence[Driver]) -> tuple[np.ndarray, np.ndarray, list[Driver]]:
    """The mean and covariance of some drivers' coefficients, and those drivers as this model holds them."""
    held, claims = fitted.model.drivers, {driver.claim for driver in drivers}
    own = [(driver, place) for driver, place in zip(held, places(held), strict=True) if driver.claim in claims]
    spots = np.concatenate([np.arange(place.start, place.stop) for _, place in own])
    mean, covariance = fitted.coefficients
    return mean[spots], covariance[np.ix_(spots, spots)], [driver for driver, _ in own]


def _on_calendar(fitted: FittedModel, claim: Driver) -> Measure[dict[str, Any]]:
    mean, covariance, (driver,) = _posterior(fitted, [claim])
    sd = float(np.sqrt(max(covariance[0, 0], 1e-18)))
    # Savage and Dickey: the odds against zero are the prior density there over the posterior's.
    confidence = float(expit((mean[0] / sd) ** 2 / 2 + np.log(sd) - driver.cost))
    size = driver.size * (fitted.data.drivers.columns[fitted.data.drivers.places[driver]].max() if driver.room else 1)
    draws = Estimate(float(mean[0]) * size, sd * size).draws
    detail: dict[str, Any] = {"what": driver.kind}
    if driver.rule:
        last = dates(fitted.series.axis, fitted.series.future_times(1)).to_numpy("datetime64[D]")[0]
        days = occurrences([driver.rule], last, last + 3 * 366)[:, 0]
        detail["next"] = str(days[days >= last][0])
    return Measure(confidence, fitted.effect(fitted.level.mean(), draws), detail)


def _contrasts(fitted: FittedModel, claim: Driver, values: np.ndarray, base: float) -> tuple[np.ndarray, np.ndarray]:
    """The effect at each value less that at `base`, and its deviation."""
    mean, covariance, drivers = _posterior(fitted, [claim, replace(claim, kind="smooth")])
    weights = np.vstack([regressor_columns(driver, np.append(values, base)) for driver in drivers])
    weights = weights[:, :-1] - weights[:, -1:]
    return mean @ weights, np.sqrt(np.maximum(np.sum(covariance @ weights * weights, axis=0), 1e-18))


def _regressor(fitted: FittedModel, claim: Driver) -> Measure[dict[str, Any]]:
    centre, _, low, high = claim.frame
    detail: dict[str, Any]
    if replace(claim, kind="smooth") in fitted.model.drivers:
        grid = _grid(fitted, claim, 0.01)
        curve = _contrasts(fitted, claim, grid, centre)[0]
        start, end = float(grid[curve.argmin()]), float(grid[curve.argmax()])
        detail = {"what": "smooth", "lowest_at": start, "highest_at": end, "shape": _shape(curve)}
    else:
        is_switch = (low, high) == (0, 1) and len(np.unique(fitted.series.regressors[claim.name])) == 2
        start, end = (0.0, 1.0) if is_switch else (centre, centre + _step(claim))
        detail = {"what": "switch"} if is_switch else {"what": "linear", "per": _step(claim)}
    shift = Estimate(*(float(part[0]) for part in _contrasts(fitted, claim, np.array([end]), start)))
    level = fitted.level.mean() + _contrasts(fitted, claim, np.array([start]), centre)[0][0] * (
        detail["what"] == "smooth"
    )
    return Measure(shift.confidence, fitted.effect(level, shift.draws), detail, detail["what"])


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


def _grid(fitted: FittedModel, driver: Driver, tail: float) -> np.ndarray:
    seen = fitted.series.regressors[driver.name][: len(fitted.series.x)]
    low, high = np.quantile(seen, [tail, 1 - tail])
    return np.linspace(low, high, 60) if low < high else np.linspace(seen.min(), seen.max(), 60)


def _curve(fitted: FittedModel, claim: Driver) -> Curve:
    grid = _grid(fitted, claim, 0.0)
    mean, sd = _contrasts(fitted, claim, grid, claim.frame[0])
    band = fitted.effect(fitted.level.mean(), mean + Z95 * sd * np.array([[0], [-1], [1]]))
    return Curve(name=claim.name, values=grid, effect=band, unit=fitted.unit)
