"""Known drivers, such as holidays and regressors, as columns whose coefficients are standard normal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from statistician.data.calendar import dates, months_per_step
from statistician.data.series import Series
from statistician.errors import InputError

Kind = Literal["holiday", "before", "after", "moving", "easter", "length", "day", "linear", "smooth"]
# Nats that a driver must earn before it breaks even: the log of how many of its kind are tried, or more.
_COSTS = {"holiday": 2.5, "before": 3.0, "after": 3.0, "moving": 2.5, "day": 6.0, "smooth": 2.5}
_WIGGLES = np.arange(1, 11)
_EASTER_NAMES = ("easter", "good friday", "maundy", "holy")
LAST_DAY = "The last day of the month"


@dataclass(frozen=True)
class Driver:
    name: str
    kind: Kind
    country: str = ""
    frame: tuple[float, ...] = ()  # a regressor's mean, deviation, least and greatest value; or the day of the month
    size: float = field(default=1.0, compare=False)  # the prior deviation of its effect, on the standardised scale

    @property
    def cost(self) -> float:
        return _COSTS.get(self.kind, 1.5)

    @property
    def is_regressor(self) -> bool:
        return self.kind in ("linear", "smooth")

    @property
    def width(self) -> int:
        return len(_WIGGLES) if self.kind == "smooth" else 1


def candidates(series: Series, country: str | None) -> list[Driver]:
    """Everything that may drive this series. Days of the month are tried unasked."""
    found = list(_regressors(series))
    days, axis = series.axis.days_per_step, series.axis
    if country is not None:
        if days is None or days > 100 or not (axis.is_calendar or months_per_step(axis)):
            raise InputError("--holidays needs dates that are at most a quarter apart.")
        found += _calendar(series, country)
    if axis.is_calendar and days and 0.9 < days < 1.5 and series.span * days > 180:
        found += [Driver(f"Day {day} of the month", "day", frame=(day,)) for day in range(1, 29)]
        found.append(Driver(LAST_DAY, "day"))
    rows = columns(found, series, series.times)
    return [driver for driver, place in zip(found, places(found), strict=True) if np.ptp(rows[place], axis=1).any()]


def columns(drivers: Sequence[Driver], series: Series, times: np.ndarray) -> np.ndarray:
    """(m, len(times)), for the series' own times and then any later ones."""
    when = dates(series.axis, times).normalize() if any(not d.is_regressor for d in drivers) else None
    rows = [
        regressor_columns(d, series.regressors[d.name][: len(times)]) if when is None or d.is_regressor
        else d.size * _on_calendar(d, series, when)[None]
        for d in drivers
    ]  # fmt: skip
    return np.vstack([np.empty((0, len(times))), *rows])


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
    years = dates(series.axis, series.times[[0, -1]]).year
    known, months = holiday_dates(country, years[0], years[-1]), months_per_step(series.axis)
    if not months:
        kinds: tuple[Kind, ...] = ("holiday", "before", "after")
        yield from (Driver(name, k, country) for k in kinds for name in known if k == "holiday" or "(" not in name)
        return
    # A holiday that always falls in one month is part of the yearly cycle.
    yield from (Driver("Easter", "easter"), Driver("Month length", "length"))
    for name, days in known.items():
        moves = len(set((pd.DatetimeIndex(days).month - 1) // months)) > 1
        if moves and "(" not in name and not any(word in name.lower() for word in _EASTER_NAMES):
            yield Driver(name, "moving", country)


@lru_cache(maxsize=32)
def holiday_dates(country: str, first: int, last: int) -> dict[str, np.ndarray]:
    """`country` is a code or a name, with an optional region, as in US-CA."""
    import holidays

    name, _, region = country.partition("-")
    for spelling in (name.upper(), name.title().replace(" ", "")):
        try:
            calendar = holidays.country_holidays(
                spelling, region.upper() or None, range(first, last + 1), language="en_US"
            )
            break
        except NotImplementedError:
            continue
    else:
        raise InputError(
            f"--holidays knows no '{country}'. Give a country's code, such as US or DE, or US-CA for a region."
        )
    found: dict[str, list] = {}
    for day in sorted(calendar):
        for holiday in calendar.get_list(day):
            found.setdefault(holiday, []).append(day)
    return {holiday: np.array(days, "datetime64[D]") for holiday, days in found.items()}


def _on_calendar(driver: Driver, series: Series, when: pd.DatetimeIndex) -> np.ndarray:
    """How much of the driver falls in each observation's day, week, month or quarter."""
    if driver.kind == "day":
        return np.asarray(when.day == driver.frame[0] if driver.frame else when.is_month_end, float)
    starts, months = when.to_numpy("datetime64[D]"), months_per_step(series.axis)
    length = 1 if series.axis.kind == "workday" else max(round(series.axis.days_per_step or 1), 1)
    ends = starts + length
    if months:
        first = starts.astype("datetime64[M]").astype(int) // months * months
        starts, ends = ((first + shift).astype("datetime64[M]").astype("datetime64[D]") for shift in (0, months))
    if driver.kind == "length":
        return (ends - starts).astype(float) - series.axis.days_per_step
    years = int(when.year.min()) - 1, int(when.year.max()) + 1
    if driver.kind == "easter":
        from dateutil.easter import easter

        sundays = np.array([easter(year) for year in range(years[0], years[1] + 1)], "datetime64[D]")
        days = (sundays[:, None] + np.arange(-6, 2)).ravel()  # Holy Week to Easter Monday
        return (np.searchsorted(days, ends) - np.searchsorted(days, starts)) / 8
    days = holiday_dates(driver.country, *years).get(driver.name, np.empty(0, "datetime64[D]"))
    days = days + {"before": -length, "after": length}.get(driver.kind, 0)
    return (np.searchsorted(days, ends) > np.searchsorted(days, starts)).astype(float)
