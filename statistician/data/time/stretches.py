"""A stretch of time as a user types it: START..END, where both ends count and either may be left open."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from statistician.data.notes import quoted
from statistician.data.series import Series
from statistician.data.time.axis import Axis
from statistician.data.time.calendar import dates, days_covered, months_per_step, period_edges, stamp_costs
from statistician.errors import InputError

_ISO = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d)?)?)?)?)?")
_OFFSET = re.compile(r"(.*:\d\d)(Z|[-+]\d\d:\d\d)")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])", re.IGNORECASE)
_INSTANT = np.timedelta64(1, "us")


class Edge(NamedTuple):
    """A year such as 1983 is both."""

    period: np.ndarray | None  # (2,) datetime64[us]: its first instant, and the first after it
    number: float | None
    instant: np.datetime64 | None = None  # its start in UTC, if it was given an offset

    def on(self, axis: Axis) -> np.ndarray:
        """The period on the series' own clock."""
        assert self.period is not None
        if self.instant is None or not axis.zone:
            return self.period
        return self.period + (axis.local(np.array([self.instant]))[0] - self.period[0])


@dataclass(frozen=True)
class Stretch:
    said: str  # the option as it was given, for messages
    start: Edge | None
    end: Edge | None

    @staticmethod
    def of(text: str, said: str, lasting: bool = False) -> "Stretch":
        """One date alone is that year, month or day or, if `lasting`, all the time from then on."""
        first, dots, last = (part.strip() for part in text.partition(".."))
        start, end = (_edge(part, said) if part else None for part in (first, last if dots or lasting else first))
        if not (start or end):
            raise InputError(f"{said} names no date. Write START..END, such as 2020-03..2021-12.")
        if start and end and _is_reversed(start, end):
            raise InputError(f"{said} ends before it starts. Write the earlier date first: {last}..{first}.")
        return Stretch(said, start, end)

    def sides(self, series: Series, times: np.ndarray, touching: bool = True) -> np.ndarray:
        """(n,): −1 for each of the series' times, past or future, that lies before it, 0 within it and 1 after.

        A month, a quarter or a year is within it if any part is. So is a week if `touching`, and otherwise its date
        decides.
        """
        axis, sides = series.axis, np.zeros(len(times), int)
        for sign, edge in ((-1, self.start), (1, self.end)):
            if edge and edge.period is not None and axis.days_per_step is not None:
                starts, ends = _periods(series, times, touching)
                sides[ends <= edge.on(axis)[0] if sign < 0 else starts >= edge.on(axis)[1]] = sign
            elif edge and edge.number is not None and not axis.is_calendar:
                sides[sign * (times - edge.number) > 1e-6 * axis.step] = sign
            elif edge:
                wanted = "dates, such as 2020-03" if axis.is_calendar else f"values of {quoted(series.time_name)}"
                raise InputError(f"{self.said} must be given in this series' own times, which are {wanted}.")
        return sides

    def rows(self, series: Series) -> np.ndarray:
        """Those of the series within it. There must be some."""
        if not len(rows := np.flatnonzero(self.sides(series, series.times) == 0)):
            if series.left_out and not self.sides(series, series.left_out.times).all():
                raise InputError(f"{self.said} holds only values that --exclude leaves out.")
            raise InputError(f"{self.said} holds none of the values, which run {running(series)}.")
        return rows


def running(series: Series) -> str:
    return f"from {series.stamp(0)} to {series.stamp(-1)}"


def _edge(text: str, said: str) -> Edge:
    period, number, instant = None, None, None
    with suppress(ValueError):
        if zoned := _OFFSET.fullmatch(text):
            text, instant = zoned[1], pd.Timestamp(text).tz_convert(None).as_unit("us").to_datetime64()
        if quarter := _QUARTER.fullmatch(text):
            period = np.datetime64(f"{quarter[1]}-01") + 3 * (int(quarter[2]) - np.array([1, 0]))
        elif _ISO.fullmatch(text):
            period = np.datetime64(text) + np.arange(2)
        number = float(text) if math.isfinite(float(text)) else None
    if period is None and number is None:
        raise InputError(f"{said}: {quoted(text)} is not a date. Write one as 2020, 2020-03 or 2020-03-15.")
    return Edge(None if period is None else period.astype("datetime64[us]"), number, instant)


def _is_reversed(start: Edge, end: Edge) -> bool:
    if start.period is not None and end.period is not None:
        return bool(end.period[1] <= start.period[0])
    return start.number is not None and end.number is not None and end.number < start.number


def _periods(series: Series, times: np.ndarray, touching: bool) -> tuple[np.ndarray, np.ndarray]:
    """The first instant that each time stands for, and the first after it."""
    axis, when = series.axis, dates(series.axis, times).to_numpy("datetime64[us]")
    if not months_per_step(axis) and not (touching and days_covered(axis) > 1):
        return when, when + _INSTANT
    ending = stamp_costs(series).get(False, math.inf) > 1 if axis.is_calendar else False
    return period_edges(axis, when.astype("datetime64[D]"), ending)
