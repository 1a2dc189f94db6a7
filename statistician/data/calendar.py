"""Calendar names for positions on an axis: months, weekdays, hours, and the units in which rates read well."""

import numpy as np
import pandas as pd

from statistician.data.axis import DAYS_PER_YEAR, Axis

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
