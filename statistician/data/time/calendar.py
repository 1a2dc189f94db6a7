"""Calendar names for positions on an axis: months, weekdays, hours, and the units in which rates read well."""

import re

import numpy as np
import pandas as pd

from statistician.data.series import Series
from statistician.data.time.axis import DAYS_PER_YEAR, Axis

MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
UNIT_DAYS = {
    "year": DAYS_PER_YEAR,
    "month": DAYS_PER_YEAR / 12,
    "week": 7.0,
    "day": 1.0,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1 / 86_400,
}


def months_per_step(axis: Axis) -> int:
    """Zero unless a step is a whole number of months."""
    months = (axis.days_per_step or 0.0) / UNIT_DAYS["month"]
    return round(months) if abs(months - round(months)) < 1e-6 else 0


def dates(axis: Axis, times: np.ndarray) -> pd.DatetimeIndex:
    """Wall-clock dates of calendar times or of decimal years."""
    if axis.is_calendar:
        return pd.DatetimeIndex(axis.local(times))
    # A month's decimal year may mark its start or its middle, and may be rounded down.
    years = np.asarray(times, dtype=float) + (0.25 / 12 if months_per_step(axis) else 1e-6)
    starts = (np.floor(years).astype(np.int64) - 1970).astype("datetime64[Y]")
    if months_per_step(axis):
        return pd.DatetimeIndex((starts.astype("datetime64[M]") + (years % 1 * 12).astype(int)).astype("datetime64[s]"))
    return pd.DatetimeIndex(starts.astype("datetime64[s]") + (years % 1 * 365 * 86_400).astype(np.int64))


def days_covered(axis: Axis) -> int:
    """The days that one observation stands for: 1 for daily data or finer."""
    return 1 if axis.kind == "workday" else max(round(axis.days_per_step or 1), 1)


def period_edges(axis: Axis, days: np.ndarray, ending: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The first day of the period that each date stands for, and the day after its last.

    A week starts on its date, or with `ending` ends there. Quarters are the calendar's, unless the record is stamped
    at the ends of other months, or on the first of February, May, August and November, as fiscal quarters are.
    """
    months, length = months_per_step(axis), days_covered(axis)
    if not months:
        starts = days - np.timedelta64(ending * (length - 1), "D")
        return starts, starts + np.timedelta64(length, "D")
    offset = 0
    if axis.kind == "month" and axis.day_of_month > 20:
        offset = int(axis.origin) + 1
    elif axis.kind == "month" and axis.day_of_month < 8 and int(axis.origin) % months != months - 1:
        offset = int(axis.origin)
    count = days.astype("datetime64[M]").astype(int)
    first = (count - (count - offset) % months).astype("datetime64[M]")
    return first.astype("datetime64[D]"), (first + np.timedelta64(months, "M")).astype("datetime64[D]")


def stamp_costs(series: Series) -> dict[bool, float]:
    """Nats of prior against weeks ending on their dates (True) and starting there (False), for whichever may be so.

    pandas ends weeks on Sunday, and many exports start them on Sunday, so there the data must decide.
    """
    if months_per_step(series.axis) or days_covered(series.axis) == 1:
        return {False: 0.0}
    if said := re.search(r"(?:week|wk|period)[\W_]*(end|start|begin|comm)|\bw/([ec])\b", series.time_name.lower()):
        return {(said[1] or said[2]).startswith("e"): 0.0}
    weekday = WEEKDAYS[np.bincount(dates(series.axis, series.times).day_of_week).argmax()]
    if weekday == "Monday":
        return {False: 0.0}
    return {True: 0.0, False: 2.0 if weekday in ("Friday", "Saturday") else 0.1}


def seasons(axis: Axis, times: np.ndarray, cycle: str) -> tuple[np.ndarray, tuple[str, ...]] | None:
    """Each time's place in a calendar cycle, and the places' names. None where the axis cannot name them."""
    if cycle != "year" and not axis.is_calendar:
        return None  # decimal years count leap days in several ways, so their weekdays and hours are unsure
    when = dates(axis, times)
    if cycle == "year" and months_per_step(axis) == 3:
        places, names = when.quarter - 1, [f"Q{quarter}" for quarter in range(1, 5)]
    elif cycle == "year":
        places, names = when.month - 1, list(MONTHS)
    elif cycle == "week":
        places, names = when.day_of_week, list(WEEKDAYS)
    elif cycle == "day":
        places, names = when.hour, [f"{hour:02}:00" for hour in range(24)]
    else:
        places, names = when.minute // 5, [f"minute {minute}" for minute in range(0, 60, 5)]
    used, bins = np.unique(np.asarray(places), return_inverse=True)
    return bins, tuple(names[place] for place in used)


def rate_unit(axis: Axis, span: float) -> tuple[str, float]:
    """The longest unit that the span holds twice, and its length in steps."""
    if axis.days_per_step is None:
        return axis.unit, 1 / axis.step
    steps = {name: days / axis.days_per_step for name, days in UNIT_DAYS.items()}
    name = next((name for name, length in steps.items() if 2 * length <= span + 1), "second")
    return name, steps[name]
