"""Each driver's columns, at any times."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from statistician.data.series import Series
from statistician.data.time.calendar import dates, days_covered, period_edges
from statistician.data.time.holiday_calendar import HOLY_WEEK, Holiday, holiday_calendar, holy_weeks
from statistician.data.time.recurrence import occurrences
from statistician.models.series.drivers.driver import SPECIAL, WIGGLES, Driver, places

_NO_DAYS = np.empty(0, "datetime64[D]")
# Shares of a prior size, which is about twice the effect.
_SCATTER = 0.06  # how far one year's effect lies from the usual
_SPILL = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 0.5, 0.3, 0.2, 0.15, 0.1, 0.05])
_UNLIKE = 0.25  # how far a new holiday may lie from the others' average


def columns(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> np.ndarray:
    """(m, len(times)) for one model's drivers, at the series' own times and then any later ones.

    Holidays that only the later times hold add one more row.
    """
    rows = np.vstack([np.empty((0, len(times))), *separately(drivers, series, times)])
    return _with_new_holidays(drivers, shared(drivers, rows, days_covered(series.axis) == 1), series, times)


def shared(drivers: Sequence[Driver], rows: np.ndarray, daily: bool) -> np.ndarray:
    """A shop is shut only once, so a day that holds several holidays goes to the largest, and equals share it.

    The driver of all holidays keeps those that have none of their own.
    """
    shut = _rows_of(drivers, "holiday", "annual")
    if shut and daily:
        largest = rows[shut] == rows[shut].max(axis=0)
        rows[shut] *= largest / largest.sum(axis=0)
    rows[_rows_of(drivers, "holidays")] *= ~rows[shut].any(axis=0)
    return rows


def scatter(drivers: Sequence[Driver], rows: np.ndarray) -> np.ndarray:
    """The further noise variance at each time of a model's columns, or nothing: no two Christmases are quite alike."""
    if not (special := _rows_of(drivers, *SPECIAL)):
        return np.empty(0)
    variance = _SCATTER**2 * np.sum(rows[special] ** 2, axis=0)
    if not any(driver.spills for driver in drivers):
        return variance
    return np.convolve(np.pad(variance, len(_SPILL) // 2), _SPILL, "valid")


def separately(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> Iterator[np.ndarray]:
    when = dates(series.axis, times).normalize() if any(not d.is_regressor for d in drivers) else None
    for driver in drivers:
        if when is None or driver.is_regressor:
            yield regressor_columns(driver, series.regressors[driver.name][: len(times)])
        else:
            room = np.array(driver.room)[when.day_of_week] if driver.room else 1.0
            yield driver.size * room * _on_calendar(driver, series, when)[None]


def regressor_columns(driver: Driver, values: np.ndarray) -> np.ndarray:
    """A line; or the cosine basis of a smooth curve, which stays level beyond the values that were seen."""
    mean, sd, low, high = driver.frame
    if driver.kind == "linear":  # a switch counts from off, so that its effect is zero then
        return driver.size * (values - (0 if (low, high) == (0, 1) else mean))[None] / sd
    shares = WIGGLES**-2.0

    def curve(at: np.ndarray) -> np.ndarray:
        return shares[:, None] * np.cos(np.pi * np.outer(WIGGLES, np.clip((at - low) / (high - low), 0, 1)))

    return 2 * driver.size * (curve(values) - curve(np.array([mean])))


def new_holidays(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> tuple[list[Holiday], np.ndarray]:
    """Those that the later `times` hold and the series' own do not, and the rows that hold nothing but them.

    There are none unless holidays are among the drivers.
    """
    fresh, n = list[Holiday](), len(series.x)
    old, new = np.zeros((2, len(times)), bool)
    if like := next((driver for driver in drivers if driver.kind in ("holiday", "holidays")), None):
        edges = period_edges(series.axis, dates(series.axis, times).to_numpy("datetime64[D]"), like.ending)
        for holiday in holiday_calendar(like.country).holidays:
            held = _within(edges, np.union1d(holiday.days, holiday.observed)) > 0
            if held[:n].any():
                old |= held
            elif held.any():
                fresh, new = [*fresh, holiday], new | held
    return fresh, new & ~old


def _with_new_holidays(drivers: Sequence[Driver], rows: np.ndarray, series: Series, times: np.ndarray) -> np.ndarray:
    """A holiday that the past does not hold is the average of those that it does, give or take their own spread."""
    new, own = new_holidays(drivers, series, times)[1], _rows_of(drivers, "holiday", "holidays")
    if not new.any():
        return rows
    like, when = next(d for d in drivers if d.kind in ("holiday", "holidays")), dates(series.axis, series.times)
    past = _on_calendar(Driver("", "holidays", like.country, ending=like.ending), series, when.normalize()) > 0
    working = past & (when.day_of_week < 5)  # at a weekend a holiday has little left to take
    seen = rows[own, : len(past)][:, working if working.any() else past]
    room = np.array(max(driver.room for driver in drivers) or [1.0] * 7)[dates(series.axis, times).day_of_week]
    rows[np.array(own)[:, None], new] = seen.mean(axis=1, keepdims=True) * room[new]
    return np.vstack([rows, new * room * _UNLIKE * np.sqrt(np.mean(seen.sum(axis=0) ** 2))])


def _rows_of(drivers: Sequence[Driver], *kinds: str) -> list[int]:
    return [place.start for driver, place in zip(drivers, places(drivers), strict=True) if driver.kind in kinds]


def _within(edges: tuple[np.ndarray, np.ndarray], days: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The summed weights of the ascending days that fall in each period."""
    running = np.append(0, np.cumsum(np.broadcast_to(weights, len(days))))
    return (running[np.searchsorted(days, edges[1])] - running[np.searchsorted(days, edges[0])]).round(9)


def _on_calendar(driver: Driver, series: Series, when: pd.DatetimeIndex) -> np.ndarray:
    """How much of the driver falls in each observation's day, week, month or quarter."""
    if driver.kind == "day":
        return np.asarray(when.day == driver.frame[0] if driver.frame else when.is_month_end, float)
    edges = starts, ends = period_edges(series.axis, when.to_numpy("datetime64[D]"), driver.ending)
    if driver.kind == "length":
        return (ends - starts).astype(float) - series.axis.days_per_step
    if driver.kind in ("weekdays", "weekday"):  # beyond their usual share, so that the length of a month is apart
        week = np.arange(7) == driver.frame[0] if driver.frame else np.arange(7) < 5
        return (np.busday_count(starts, ends, week) - week.mean() * (ends - starts).astype(float)).round(9)
    if driver.kind == "easter":
        return _within(edges, holy_weeks(starts.min(), ends.max(), driver.orthodox), 1 / len(HOLY_WEEK))
    if driver.rule:
        rules = [driver.rule, driver.rule._replace(lieu="own")][: 1 + (driver.days == "all")]
        return _within(edges, np.unique(occurrences(rules, starts.min(), ends.max())))
    if driver.kind == "holidays":
        every = [days for one in holiday_calendar(driver.country).holidays for days in (one.days, one.observed)]
        return np.minimum(_within(edges, np.unique(np.concatenate([_NO_DAYS, *every]))), 1)
    return _named(driver, series, edges)


def _named(driver: Driver, series: Series, edges: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Of a holiday, or of one of the user's occasions."""
    if driver.listed:
        own, observed, in_lieu = series.occasions[driver.name], _NO_DAYS, False
    else:
        holiday, in_lieu = holiday_calendar(driver.country).find(driver.name)
        own, observed = (holiday.days, holiday.observed) if holiday else (_NO_DAYS, _NO_DAYS)
    length, both = days_covered(series.axis), np.union1d(own, observed)
    if driver.kind in ("before", "after"):
        beside = _within(edges, own + (length if driver.kind == "after" else -length))
        return ((beside > 0) & (_within(edges, both if length == 1 else own) == 0)).astype(float)
    days = observed if in_lieu else both if driver.days == "all" else own
    if length == 1:
        return _within(edges, days)
    # A break of several days counts once, shared among the periods that it straddles.
    opens = np.diff(days.astype(int), prepend=-(10**9)) > 3
    breaks = np.cumsum(opens) - 1
    if driver.days == "first":
        return _within(edges, days[opens])
    return _within(edges, days, 1 / np.bincount(breaks)[breaks])
