"""Time as a count of steps from the first observation, and the way back to dates.

Months count as months and working days as working days, so evenly kept records land on a whole-number grid.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from statistician.data.time.zones import wall_clock

DAYS_PER_YEAR = 365.25
MICROSECONDS_PER_DAY = 86_400e6
_MONDAY = np.datetime64("1970-01-05")
_DAY, _MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_CYCLE_DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "year": DAYS_PER_YEAR}
LAST_DAY = 31

Time = str | float  # ISO 8601 for calendar time


@dataclass(frozen=True)
class Axis:
    """Step x stands for `origin + x * step`, counted in months, working days or microseconds since 1970, or as is."""

    kind: Literal["month", "workday", "clock", "number"]
    origin: float
    step: float
    unit: str = "day"  # of periods in findings; for numeric time, "year" or what the column counts
    day_of_month: int = 1
    zone: str | None = None  # when set, clock times are in UTC and are shown in this zone
    wall: bool = False  # steps count the zone's clock time, so that a daily cycle keeps its place when clocks change

    @property
    def is_calendar(self) -> bool:
        return self.kind != "number"

    @property
    def days_per_step(self) -> float | None:
        if self.kind == "number":
            return self.step * DAYS_PER_YEAR if self.unit == "year" else None
        return self.step * {"month": DAYS_PER_YEAR / 12, "workday": 7 / 5, "clock": 1 / MICROSECONDS_PER_DAY}[self.kind]

    @property
    def cycles(self) -> dict[str, float]:
        """The calendar's cycles that this spacing can show, in steps, shortest first."""
        if self.days_per_step is None:
            return {}
        lengths = {name: days / self.days_per_step for name, days in _CYCLE_DAYS.items()}
        if self.kind == "number":  # decimal years may count 365 days or 365.25
            lengths = {name: round(p) if abs(p - round(p)) < 0.002 * p else p for name, p in lengths.items()}
        return {name: round(float(p), 6) for name, p in lengths.items() if p > (3.999 if name == "hour" else 1.999)}

    def duration(self, steps: float) -> float:
        """A length of time, in `unit`."""
        return steps * (self.days_per_step or 0.0) if self.is_calendar else steps * self.step

    def at(self, x: np.ndarray) -> np.ndarray:
        """The times of steps: floats, or datetime64[us]. Months and working days round to the nearest."""
        offsets = np.asarray(x, dtype=float) * self.step
        if self.kind == "number":
            return self.origin + offsets
        whole = int(self.origin) + np.round(offsets).astype(np.int64)
        if self.kind == "clock":
            times = whole.astype("datetime64[us]")
            return self.instants(times, nonexistent="shift_forward") if self.wall else times
        if self.kind == "workday":
            return np.busday_offset(_MONDAY, whole).astype("datetime64[us]")
        months = whole.astype("datetime64[M]")
        days = np.minimum(months + self.day_of_month * _DAY, months + _MONTH) - _DAY
        return days.astype("datetime64[us]")

    def steps(self, times: np.ndarray) -> np.ndarray:
        """The inverse of `at`, for ascending times."""
        if self.kind == "month":
            counts = times.astype("datetime64[M]").astype(np.int64)
        elif self.kind == "workday":
            counts = np.busday_count(_MONDAY, times.astype("datetime64[D]"))
        else:
            clock = _wall_clock(times, self.zone) if self.wall else times
            counts = clock.astype("datetime64[us]").astype(np.int64) if self.is_calendar else times
        x = (counts - self.origin) / self.step
        return np.where(np.abs(x - x.round()) < 0.15, x.round(), x)

    def instants(self, wall: np.ndarray, first: bool = True, nonexistent: str = "NaT") -> np.ndarray:
        """Wall-clock times in UTC. `first` says which is meant of a time that occurs twice."""
        zoned = pd.DatetimeIndex(wall).tz_localize(self.zone, np.full(len(wall), first), nonexistent)
        return zoned.tz_convert(None).to_numpy("datetime64[us]")

    def index(self, times: np.ndarray) -> pd.Index:
        """Times as pandas holds them, in the data's own zone."""
        index = pd.Index(times, name="time")
        return index.tz_localize("UTC").tz_convert(self.zone) if self.zone else index

    def local(self, times: np.ndarray) -> np.ndarray:
        """Times as the wall clock shows them."""
        return self.index(times).tz_localize(None).to_numpy() if self.zone else times

    def parse(self, time: Time) -> np.ndarray:
        """(1,): a stamp, as a series holds times."""
        if not isinstance(time, str):
            return np.array([time])
        if self.zone:
            return np.array([pd.Timestamp(time).tz_convert(None).as_unit("us").to_datetime64()])
        return np.array([time], "datetime64[us]")

    def stamps(self, times: np.ndarray) -> list[Time]:
        """Times as they are written to files."""
        if self.kind == "number":
            return [float(f"{time:.15g}") for time in times]
        wall = self.local(times)
        units = ("s", "ms", "us") if self.zone else ("D", "s", "ms", "us")
        exact: Any = next(unit for unit in units if np.all(wall == wall.astype(f"datetime64[{unit}]")))
        stamps = np.datetime_as_string(wall, exact)
        if self.zone:
            minutes, places = np.unique((wall - times) // np.timedelta64(1, "m"), return_inverse=True)
            stamps = np.strings.add(stamps, np.array([utc_offset(offset) for offset in minutes.tolist()], str)[places])
        return stamps.tolist()


def utc_offset(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def place(times: np.ndarray, unit: str = "step", zone: str | None = None) -> tuple[Axis, np.ndarray]:
    """The axis for ascending times, at least two of them distinct, and each time's step on it."""
    if times.dtype.kind != "M":
        return _place_numbers(times, unit)
    dates = times.astype("datetime64[D]")
    one_a_day = zone in (None, "UTC") and not np.ptp(times - dates)
    if one_a_day and (day := _day_of_month(dates)):
        months = dates.astype("datetime64[M]").astype(np.int64)
        step = int(np.gcd.reduce(np.diff(months)))
        return Axis("month", float(months[0]), step, day_of_month=day, zone=zone), (months - months[0]) / step
    if one_a_day and np.all(times == dates) and _is_working_week(dates):
        counts = np.busday_count(_MONDAY, dates)
        return Axis("workday", float(counts[0]), 1.0, zone=zone), (counts - counts[0]).astype(float)
    wall = zone is not None and zone != "UTC" and zone[0] not in "+-"
    ticks = (_wall_clock(times, zone) if wall else times).astype("datetime64[us]").astype(np.int64)
    if wall and ticks[0] == ticks[-1]:  # all within the hour that is repeated
        wall, ticks = False, times.astype("datetime64[us]").astype(np.int64)
    spacing, x = _grid((ticks - ticks[0]).astype(float))
    return Axis("clock", float(ticks[0]), spacing, zone=zone, wall=wall), x


def _wall_clock(times: np.ndarray, zone: str | None) -> np.ndarray:
    """The clock waits through the hour that it would repeat, so that it never runs backwards."""
    return np.maximum.accumulate(wall_clock(times, zone))


def _day_of_month(dates: np.ndarray) -> int | None:
    """The day on which a monthly, quarterly or yearly record is stamped, give or take a long weekend."""
    distinct = np.unique(dates)
    months = distinct.astype("datetime64[M]")
    if len(np.unique(months)) < len(distinct):
        return None
    day = (distinct - months.astype("datetime64[D]")).astype(int) + 1
    days_left = ((months + _MONTH).astype("datetime64[D]") - distinct).astype(int) - 1
    if days_left.max() <= 4 and np.median(days_left) == 0:
        return LAST_DAY
    return int(np.median(day)) if np.ptp(day) <= 6 else None


def _is_working_week(dates: np.ndarray) -> bool:
    distinct = np.unique(dates)
    return bool(np.is_busday(distinct).all() and np.ptp(distinct) > 7 * _DAY and np.median(np.diff(distinct)) == _DAY)


def _place_numbers(times: np.ndarray, unit: str) -> tuple[Axis, np.ndarray]:
    offsets = times - times[0]
    if unit == "year":
        # Months of 28 to 31 days, or years printed to two decimals, miss the grid by a tenth of a step.
        months = np.round(offsets * 12)
        if np.ptp(offsets * 12 - months) < 0.25 and len(np.unique(months)) == len(np.unique(times)):
            step = int(np.gcd.reduce(np.diff(months).astype(np.int64)))
            return Axis("number", float(times[0]), step / 12, unit), months / step
    spacing, x = _grid(offsets)
    return Axis("number", float(times[0]), spacing, unit), x


def _grid(offsets: np.ndarray) -> tuple[float, np.ndarray]:
    """The step, and times in steps: whole numbers when they lie within 2% of a step of a grid."""
    gaps = np.diff(offsets)
    positive = gaps[gaps > 0]
    for guess in (np.median(positive), positive.min()):
        single = np.round(gaps / guess) == 1
        if single.sum() < len(positive) / 10 or not single.any():
            continue
        counts = np.concatenate([[0.0], np.cumsum(np.round(gaps / gaps[single].mean()))])
        step = offsets[-1] / counts[-1]
        if np.ptp(offsets / step - counts) < 0.04:
            return float(step), counts
    step = float(np.median(positive))
    return step, offsets / step
