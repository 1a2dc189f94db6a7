"""Rules for a date that comes round every year."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from dateutil.easter import easter

from statistician.data.time.calendar import MONTHS, WEEKDAYS

Lieu = Literal["own", "nearest", "monday"]  # where a fixed date goes when it falls at a weekend
_MOVES: dict[Lieu, tuple[int, int]] = {"own": (0, 0), "nearest": (-1, 1), "monday": (2, 1)}  # from Saturday, Sunday
_EASTER = {-2: "Good Friday", 0: "Easter Sunday", 1: "Easter Monday", 39: "Ascension Day", 50: "Whit Monday"}
_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_DATES = [(month, day) for month, length in enumerate(_LENGTHS, 1) for day in range(1, length + 1)]
_ORDINALS = {1: "first", 8: "second", 15: "third", 22: "fourth"}
SHIFTS = {-1: "the day before ", 1: "the day after ", 2: "two days after "}
ANY = -1


class Recurrence(NamedTuple):
    """A day of a month, or the first such `weekday` on or after it. In month 0, so many days from Easter Sunday."""

    month: int
    day: int
    weekday: int = ANY
    lieu: Lieu = "own"
    shift: int = 0  # days later than that

    @property
    def is_fixed(self) -> bool:
        return bool(self.month) and self.weekday == ANY

    @property
    def name(self) -> str:
        if not self.month:
            return _EASTER[self.day]
        month, length, last = MONTHS[self.month - 1], _LENGTHS[self.month - 1], self.day + 6
        if self.is_fixed:
            return f"{self.day} {month}"
        if ordinal := _nths(self.month).get(self.day):
            return f"{SHIFTS.get(self.shift, '')}the {ordinal} {WEEKDAYS[self.weekday]} of {month}"
        ends = f"and {last} {month}" if last <= length else f"{month} and {last - length} {MONTHS[self.month % 12]}"
        return f"the {WEEKDAYS[self.weekday]} between {self.day} {ends}"


def _nths(month: int) -> dict[int, str]:
    """The first day on which each nth weekday can fall."""
    return _ORDINALS if month == 2 else _ORDINALS | {_LENGTHS[month - 1] - 6: "last"}


@cache
def daily_rules() -> tuple[Recurrence, ...]:
    """The plainest first."""
    fixed = [Recurrence(*date, ANY, lieu) for lieu in _MOVES for date in _DATES]
    nths = [Recurrence(month, day, weekday) for month in range(1, 13) for day in _nths(month) for weekday in range(7)]
    return (*fixed, *(Recurrence(0, days) for days in _EASTER), *nths)


def weekly_rules(weekday: int) -> list[Recurrence]:
    """For weeks that are dated on that weekday. The plainest first."""
    return sorted((Recurrence(*date, weekday) for date in _DATES), key=lambda rule: rule.day not in _nths(rule.month))


def occurrences(rules: Sequence[Recurrence], first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """(years, rules) datetime64[D], from the year before one date to the year after another."""
    start, end = (int(day.astype("datetime64[Y]").astype(int)) for day in (first, last))
    years = np.arange(start - 1, end + 2)
    month, day, weekday, saturday, sunday, shift = np.array([(*r[:3], *_MOVES[r.lieu], r.shift) for r in rules]).T
    days = (12 * years[:, None] + month - 1).astype("datetime64[M]").astype("datetime64[D]") + (day - 1)
    if not month.all():
        sundays = np.array([easter(year) for year in np.clip(years + 1970, 1, 9999).tolist()], "datetime64[D]")
        days = np.where(month == 0, sundays[:, None] + day, days)
    falls_on = (days.astype(int) + 3) % 7
    in_lieu = saturday * (falls_on == 5) + sunday * (falls_on == 6)
    return days + np.where(weekday == ANY, in_lieu, (weekday - falls_on) % 7) + shift
