"""Known drivers, such as holidays and regressors, as columns whose coefficients are standard normal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN, easter

from statistician.data.series import Series
from statistician.data.time.calendar import dates, days_covered, months_per_step, period_edges, stamp_costs
from statistician.data.time.holiday_calendar import OBSERVED, Calendar, holiday_calendar
from statistician.errors import InputError

Kind = Literal["holiday", "before", "after", "moving", "easter", "length", "day", "linear", "smooth"]
# Nats that a driver must earn before it breaks even: the log of how many of its kind are tried, or more.
_COSTS = {"holiday": 2.5, "before": 3.0, "after": 3.0, "moving": 2.5, "day": 6.0, "smooth": 2.5}
_WIGGLES = np.arange(1, 11)
_HOLY_WEEK = np.arange(-6, 2)  # to Easter Monday, in days from Easter Sunday
_NO_DAYS = np.empty(0, "datetime64[D]")
LAST_DAY = "The last day of the month"


@dataclass(frozen=True)
class Driver:
    name: str
    kind: Kind
    country: str = ""
    frame: tuple[float, ...] = ()  # a regressor's mean, deviation, least and greatest value; or the day of the month
    size: float = field(default=1.0, compare=False)  # the prior deviation of its effect, on the standardised scale
    days: Literal["own", "all", "first"] = "own"  # of a holiday: "all" adds the days in lieu of it
    ending: bool = False  # each week ends on its date, where otherwise it starts there
    orthodox: bool = False  # of Easter

    @property
    def cost(self) -> float:
        return _COSTS.get(self.kind, 1.5)

    @property
    def is_regressor(self) -> bool:
        return self.kind in ("linear", "smooth")

    @property
    def is_holiday(self) -> bool:
        return bool(self.country)

    @property
    def claim(self) -> tuple[str, Kind]:
        """What it stands for. Drivers that differ only in how they count the days make one claim."""
        return self.name, self.kind

    def overlaps(self, other: "Driver") -> bool:
        """Whether both count some of the same days of one holiday."""
        whole = [driver.name + OBSERVED for driver in (self, other) if driver.days == "all"]
        return self.kind == other.kind and (self.name == other.name or self.name in whole or other.name in whole)

    @property
    def width(self) -> int:
        return len(_WIGGLES) if self.kind == "smooth" else 1


@dataclass(frozen=True)
class Drivers:
    """Everything that may drive a series."""

    places: dict[Driver, slice]  # each one's rows among the columns
    columns: np.ndarray  # (m, n): each as if it were the only one, and of size 1
    daily: bool

    @staticmethod
    def of(series: Series, country: str | None) -> "Drivers":
        """Days of the month are tried unasked."""
        found = list(_regressors(series))
        days, axis = series.axis.days_per_step, series.axis
        if country is not None:
            if days is None or days > 100 or not (axis.is_calendar or months_per_step(axis)):
                raise InputError("--holidays needs dates that are at most a quarter apart.")
            found += _calendar(series, country)
        if axis.is_calendar and days and 0.9 < days < 1.5 and series.span * days > 180:
            found += [Driver(f"Day {day} of the month", "day", frame=(day,)) for day in range(1, 29)]
            found.append(Driver(LAST_DAY, "day"))
        distinct: dict[tuple, tuple[Driver, np.ndarray]] = {}
        for driver, rows in zip(found, _separately(found, series, series.times), strict=True):
            if np.ptp(rows, axis=1).any():  # ways of counting that the record cannot tell apart leave the first
                distinct.setdefault((driver.claim, driver.ending, driver.is_holiday and rows.tobytes()), (driver, rows))
        kept = [driver for driver, _ in distinct.values()]
        stacked = np.vstack([np.empty((0, len(series.x))), *(rows for _, rows in distinct.values())])
        return Drivers(dict(zip(kept, places(kept), strict=True)), stacked, days_covered(axis) == 1)

    def __iter__(self) -> Iterator[Driver]:
        return iter(self.places)

    def of_model(self, chosen: Sequence[Driver], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """As `columns`, at some of the series' own rows."""
        parts = [driver.size * self.columns[self.places[driver], rows] for driver in chosen]
        return _shared(chosen, np.vstack([self.columns[:0, rows], *parts]), self.daily)

    def like(self, driver: Driver) -> Driver | None:
        """This series' own form of a driver of an earlier part of it."""
        same = (own for own in self if own == replace(driver, frame=own.frame))
        return next((replace(own, size=driver.size) for own in same), None)


def columns(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> np.ndarray:
    """(m, len(times)) for one model's drivers, at the series' own times and then any later ones."""
    rows = np.vstack([np.empty((0, len(times))), *_separately(drivers, series, times)])
    return _shared(drivers, rows, days_covered(series.axis) == 1)


def _shared(drivers: Sequence[Driver], rows: np.ndarray, daily: bool) -> np.ndarray:
    """A shop is shut only once, so a day that holds several holidays goes to the largest, and equals share it."""
    shut = [place.start for driver, place in zip(drivers, places(drivers), strict=True) if driver.kind == "holiday"]
    if shut and daily:
        largest = rows[shut] == rows[shut].max(axis=0)
        rows[shut] *= largest / largest.sum(axis=0)
    return rows


def _separately(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> Iterator[np.ndarray]:
    when = dates(series.axis, times).normalize() if any(not d.is_regressor for d in drivers) else None
    for driver in drivers:
        if when is None or driver.is_regressor:
            yield regressor_columns(driver, series.regressors[driver.name][: len(times)])
        else:
            yield driver.size * _on_calendar(driver, series, when)[None]


def places(drivers: Sequence[Driver]) -> list[slice]:
    """Each driver's rows among the columns."""
    edges = np.cumsum([0, *(driver.width for driver in drivers)]).tolist()
    return [slice(*pair) for pair in pairwise(edges)]


def regressor_columns(driver: Driver, values: np.ndarray) -> np.ndarray:
    """A line; or the cosine basis of a smooth curve, which stays level beyond the values that were seen."""
    mean, sd, low, high = driver.frame
    if driver.kind == "linear":  # a switch counts from off, so that its effect is zero then
        return driver.size * (values - (0 if (low, high) == (0, 1) else mean))[None] / sd
    shares = _WIGGLES**-2.0

    def curve(at: np.ndarray) -> np.ndarray:
        return shares[:, None] * np.cos(np.pi * np.outer(_WIGGLES, np.clip((at - low) / (high - low), 0, 1)))

    return 2 * driver.size * (curve(values) - curve(np.array([mean])))


def _regressors(series: Series) -> Iterator[Driver]:
    for name, column in series.regressors.items():
        seen = column[: len(series.x)]
        frame = (float(seen.mean()), float(seen.std()) or 1.0, float(seen.min()), float(seen.max()))
        yield Driver(name, "linear", frame=frame)
        if len(np.unique(seen)) > 2:
            yield Driver(name, "smooth", frame=frame)


def _calendar(series: Series, country: str) -> Iterator[Driver]:
    calendar, months = holiday_calendar(country), months_per_step(series.axis)
    first, last = dates(series.axis, series.times[[0, -1]]).to_numpy("datetime64[D]")
    margin = np.timedelta64(2 * days_covered(series.axis) + 7, "D")
    if months:
        orthodox = _keeps_orthodox_easter(calendar)
        holy = _holy_weeks(first - margin, last + margin, orthodox)
        yield from (Driver("Easter", "easter", orthodox=orthodox), Driver("Month length", "length"))
    for holiday in calendar.holidays:
        seen = holiday.days[(first - margin <= holiday.days) & (holiday.days <= last + margin)]
        if not len(seen):
            continue
        name = holiday.name_on(last)
        if months:
            # A holiday that always falls in one month is part of the yearly cycle.
            starts = period_edges(series.axis, seen)[0]
            if len(set(pd.DatetimeIndex(starts).month)) > 1 and not np.isin(seen, holy).all():
                yield from (Driver(name, "moving", country, days=days) for days in ("own", "all", "first"))
            continue
        for ending in stamp_costs(series):
            yield Driver(name, "holiday", country, days="all", ending=ending)
            yield Driver(name, "holiday", country, ending=ending)
            if days_covered(series.axis) == 1:
                yield Driver(name + OBSERVED, "holiday", country)
            else:
                yield Driver(name, "holiday", country, days="first", ending=ending)
            yield from (Driver(name, kind, country, ending=ending) for kind in ("before", "after"))


def _holy_weeks(first: np.datetime64, last: np.datetime64, orthodox: bool) -> np.ndarray:
    start, end = pd.DatetimeIndex([first, last]).year
    sundays = [easter(year, EASTER_ORTHODOX if orthodox else EASTER_WESTERN) for year in range(start, end + 1)]
    return (np.array(sundays, "datetime64[D]")[:, None] + _HOLY_WEEK).ravel()


def _keeps_orthodox_easter(calendar: Calendar) -> bool:
    """Whether some holiday falls in the Orthodox Holy Week every year, and none in the Western."""
    first, last = np.array(["2000-01-01", "2030-12-31"], "datetime64[D]")
    recent = [holiday.days[(first <= holiday.days) & (holiday.days <= last)] for holiday in calendar.holidays]
    western, orthodox = (
        any(len(days) > 5 and np.isin(days, holy).all() for days in recent)
        for holy in (_holy_weeks(first, last, False), _holy_weeks(first, last, True))
    )
    return orthodox and not western


def _on_calendar(driver: Driver, series: Series, when: pd.DatetimeIndex) -> np.ndarray:
    """How much of the driver falls in each observation's day, week, month or quarter."""
    if driver.kind == "day":
        return np.asarray(when.day == driver.frame[0] if driver.frame else when.is_month_end, float)
    starts, ends = period_edges(series.axis, when.to_numpy("datetime64[D]"), driver.ending)
    if driver.kind == "length":
        return (ends - starts).astype(float) - series.axis.days_per_step

    def within(days: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        running = np.append(0, np.cumsum(np.broadcast_to(weights, len(days))))
        return (running[np.searchsorted(days, ends)] - running[np.searchsorted(days, starts)]).round(9)

    if driver.kind == "easter":
        return within(_holy_weeks(starts.min(), ends.max(), driver.orthodox), 1 / len(_HOLY_WEEK))
    holiday, in_lieu = holiday_calendar(driver.country).find(driver.name)
    own, observed = (holiday.days, holiday.observed) if holiday else (_NO_DAYS, _NO_DAYS)
    length, both = days_covered(series.axis), np.union1d(own, observed)
    if driver.kind in ("before", "after"):
        beside = within(own + (length if driver.kind == "after" else -length))
        return ((beside > 0) & (within(both if length == 1 else own) == 0)).astype(float)
    days = observed if in_lieu else both if driver.days == "all" else own
    if length == 1:
        return within(days)
    # A break of several days counts once, shared among the periods that it straddles.
    opens = np.diff(days.astype(int), prepend=-(10**9)) > 3
    breaks = np.cumsum(opens) - 1
    return within(days[opens]) if driver.days == "first" else within(days, 1 / np.bincount(breaks)[breaks])
