"""One thing that may drive a series, and what it costs a model to hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from statistician.data.time.holiday_calendar import OBSERVED
from statistician.data.time.recurrence import Recurrence
from statistician.facts.findings import CalendarEffect

Kind = Literal[CalendarEffect, "linear", "smooth"]
# Nats that a driver must earn before it breaks even: the log of how many of its kind are tried, or more.
_COSTS = {
    **{"holiday": 2.5, "holidays": 2.5, "before": 3.0, "after": 3.0, "moving": 2.5, "smooth": 2.5},
    **{"day": 6.0, "annual": 7.0, "length": 4.0, "weekdays": 3.0, "weekday": 6.0},
}
ANNUAL_COST = 4.0  # for the first recurring date: most series have none, and one that has any has several
SPECIAL = ("holiday", "holidays", "occasion", "annual", "before", "after")
WIGGLES = np.arange(1, 11)


@dataclass(frozen=True)
class Driver:
    name: str
    kind: Kind
    country: str = ""
    frame: tuple[float, ...] = ()  # a regressor's mean, deviation, least and greatest value; or a day's number
    size: float = field(default=1.0, compare=False)  # the prior deviation of its effect, on the standardised scale
    days: Literal["own", "all", "first"] = "own"  # of a holiday or a date: "all" adds the days in lieu of it
    ending: bool = False  # each week ends on its date, where otherwise it starts there
    orthodox: bool = False  # of Easter
    listed: bool = False  # its dates are among the series' own occasions
    rule: Recurrence | None = None  # of a date that recurs
    room: tuple[float, ...] = ()  # of a day off that has less to take from a quiet weekday: its weight on each
    spills: bool = field(default=False, compare=False)  # the days around a special day are less regular too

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
    def has_dates(self) -> bool:
        """Whether a calendar or the user gives them, so that it matters which days a week holds."""
        return self.is_holiday or self.listed

    @property
    def is_rare(self) -> bool:
        """Whether it touches only a few rows, which might otherwise be taken for outliers."""
        return self.kind not in ("linear", "smooth", "length", "weekdays", "weekday")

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
        return len(WIGGLES) if self.kind == "smooth" else 1


def drivers_cost(drivers: Sequence[Driver]) -> float:
    return sum(driver.cost for driver in drivers) + ANNUAL_COST * any(driver.rule for driver in drivers)


def places(drivers: Sequence[Driver]) -> list[slice]:
    """Each driver's rows among the columns."""
    edges = np.cumsum([0, *(driver.width for driver in drivers)]).tolist()
    return [slice(*pair) for pair in pairwise(edges)]
