"""Everything that may drive a series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statistician.data.series import Series
from statistician.data.time.calendar import WEEKDAYS, dates, days_covered, months_per_step, period_edges, stamp_costs
from statistician.data.time.holiday_calendar import OBSERVED, holiday_calendar, holy_weeks, keeps_orthodox_easter
from statistician.errors import InputError
from statistician.models.series.drivers.annual import Days
from statistician.models.series.drivers.columns import separately, shared
from statistician.models.series.drivers.driver import Driver, places

LAST_DAY = "The last day of the month"


@dataclass(frozen=True)
class Drivers:
    places: dict[Driver, slice]  # each one's rows among the columns
    columns: np.ndarray  # (m, n): each as if it were the only one, and of size 1
    daily: bool

    @staticmethod
    def of(series: Series, country: str | None) -> "Drivers":
        """Days of the month, recurring dates and trading days are tried unasked."""
        days, axis = series.axis.days_per_step, series.axis
        if (country or series.occasions) and not (days and days < 100 and (axis.is_calendar or months_per_step(axis))):
            raise InputError(f"--{'holidays' if country else 'events'} needs dates that are at most a quarter apart.")
        found = [*_regressors(series), *(_holidays(series, country) if country else ()), *_occasions(series)]
        found += _trading_days(series)
        if axis.is_calendar and days and 0.9 < days < 1.5 and series.span * days > 180:
            found += [Driver(f"Day {day} of the month", "day", frame=(day,)) for day in range(1, 29)]
            found.append(Driver(LAST_DAY, "day"))
        distinct: dict[tuple, tuple[Driver, np.ndarray]] = {}

        look, daily = Days.of(series), days_covered(axis) == 1

        def add(drivers: list[Driver]) -> None:
            drivers = _with_room(drivers, series, look) if look and look.room else drivers
            for driver, rows in zip(drivers, separately(drivers, series, series.times), strict=True):
                if np.ptp(rows, axis=1).any():  # ways of counting that the record cannot tell apart leave the first
                    way = (driver.has_dates or bool(driver.rule)) and rows.tobytes()
                    distinct.setdefault((driver.rule is None and driver.claim, driver.ending, way), (driver, rows))

        add(found)
        named = [rows[0] > 0 for driver, rows in distinct.values() if driver.has_dates]
        explained = np.any([np.zeros(len(series.x), bool), *named], axis=0)
        rules = look.recurring(dates(axis, series.times[explained]).normalize(), not daily) if look else []
        add([Driver(rule.name, "annual", days=days, rule=rule) for rule in rules for days in ("own", "all")])
        kept = [driver for driver, _ in distinct.values()]
        stacked = np.vstack([np.empty((0, len(series.x))), *(rows for _, rows in distinct.values())])
        return Drivers(dict(zip(kept, places(kept), strict=True)), stacked, daily)

    def __iter__(self) -> Iterator[Driver]:
        return iter(self.places)

    def of_model(self, chosen: Sequence[Driver], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """As `columns`, at some of the series' own rows."""
        parts = [driver.size * self.columns[self.places[driver], rows] for driver in chosen]
        return shared(chosen, np.vstack([self.columns[:0, rows], *parts]), self.daily)

    def like(self, driver: Driver) -> Driver | None:
        """This series' own form of a driver of an earlier part of it."""
        same = (
            own
            for own in self
            if own == replace(driver, frame=driver.frame and own.frame, room=driver.room and own.room)
        )
        return next((replace(own, size=driver.size, spills=driver.spills) for own in same), None)


def _with_room(drivers: list[Driver], series: Series, look: Days) -> list[Driver]:
    """A day off has less to take from a quiet weekday. Where the record has put that to the test, it may not be so."""
    when, room, found = dates(series.axis, series.times).normalize(), look.room, []
    misses, is_quiet = look.misses[when].to_numpy(), np.array(room)[when.day_of_week] < 0.5
    for driver, rows in zip(drivers, separately(drivers, series, series.times), strict=True):
        is_day_off = (driver.is_holiday or bool(driver.rule and driver.rule.is_fixed)) and rows[0] @ misses < 0
        is_tested = driver.kind != "holidays" and bool(rows[0] @ is_quiet)
        found += [driver] * (not is_day_off or is_tested) + [replace(driver, room=room)] * bool(is_day_off)
    return found


def _regressors(series: Series) -> Iterator[Driver]:
    for name, column in series.regressors.items():
        seen = column[: len(series.x)]
        frame = (float(seen.mean()), float(seen.std()) or 1.0, float(seen.min()), float(seen.max()))
        yield Driver(name, "linear", frame=frame)
        if len(np.unique(seen)) > 2:
            yield Driver(name, "smooth", frame=frame)


def _trading_days(series: Series) -> Iterator[Driver]:
    """An average of a flow also depends on the mix of days, though not on their number."""
    if months_per_step(series.axis) not in (1, 3) or series.kind == "price":
        return
    if series.kind not in ("level", "share"):
        yield Driver("Month length", "length")
    yield Driver("Trading days", "weekdays")
    yield from (Driver(name, "weekday", frame=(number,)) for number, name in enumerate(WEEKDAYS))


def _occasions(series: Series) -> Iterator[Driver]:
    for name in series.occasions:
        for ending in stamp_costs(series):
            yield Driver(name, "occasion", ending=ending, listed=True)
            yield from (Driver(name, kind, ending=ending, listed=True) for kind in ("before", "after"))


def _holidays(series: Series, country: str) -> Iterator[Driver]:
    calendar, months = holiday_calendar(country), months_per_step(series.axis)
    first, last = dates(series.axis, series.times[[0, -1]]).to_numpy("datetime64[D]")
    margin = np.timedelta64(2 * days_covered(series.axis) + 7, "D")
    if months:
        orthodox = keeps_orthodox_easter(calendar)
        holy = holy_weeks(first - margin, last + margin, orthodox)
        yield Driver("Easter", "easter", orthodox=orthodox)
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
    if not months:
        yield from (Driver("Public holidays", "holidays", country, ending=ending) for ending in stamp_costs(series))
