"""The answers to what a user asked of a series. Sizes are in the reader's units, and times are as in files."""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.findings import AnyFinding, Time

Shape = Literal["sudden", "gradual", "fading"]


class Part(Struct, frozen=True, kw_only=True):
    """An event's effect over some of its values."""

    n: int
    size: float
    low: float
    high: float


class Impact(Struct, frozen=True, kw_only=True):
    """What an event did: the values of its stretch, against their forecast from those before it."""

    name: str
    start: Time  # of the values that were compared
    end: Time
    lasting: bool
    size: float  # in percent of the counterfactual, or else the average difference
    low: float
    high: float
    unit: str
    probability: float  # that the sign is right, less that it is wrong
    cumulative: float
    cumulative_low: float
    cumulative_high: float
    shape: Shape | None  # None where the values cannot tell
    early: Part
    late: Part
    starts_clear: bool  # the whole effect is lost in the forecast's doubt, but its `early` part is not
    is_shift: bool  # the whole record has a stated shift in level, the same way, at its start
    is_to_end: bool  # the best model has a shift on its dates, which ends in the future
    marks: tuple[str, ...]  # the identities of the findings that are this effect, seen in the whole record
    before: int  # the values that the counterfactual was learnt from
    controls: tuple[str, ...]  # the regressors that it used
    cut_short: str | None  # the next lasting event's name, or "" when the record before it supports no more
    overlaps: tuple[str, ...]  # other events that cannot be told from it
    rows: np.ndarray  # (m,)
    table: np.ndarray  # (6, m): the counterfactual, as in a forecast
    running: np.ndarray  # (3, m): the summed difference so far, and its 95% range
    text: str = ""

    @property
    def is_found(self) -> bool:
        return self.cumulative_low > 0 or self.cumulative_high < 0


class TotalAnswer(Struct, frozen=True, kw_only=True, tag_field="type", tag="total"):
    start: Time
    end: Time
    adds_up: bool  # when False, the figures are of the average
    seen: int  # values of the stretch that are already known
    seen_sum: float
    has_gaps: bool  # among those
    ahead: int  # and those that are forecast
    mean: float
    median: float
    lo80: float
    hi80: float
    lo95: float
    hi95: float
    text: str = ""

    @property
    def type(self) -> str:
        return "total"


class Chance(Struct, frozen=True, kw_only=True, tag_field="type"):
    """That the total passes a threshold or, without one, that any value in the horizon does."""

    threshold: float
    probability: float
    likeliest: Time | None = None  # of single values: the time at which one most often does
    text: str = ""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Above(Chance, frozen=True, kw_only=True, tag="above"):
    pass


class Below(Chance, frozen=True, kw_only=True, tag="below"):
    pass


Answer = TotalAnswer | Above | Below


class Since(Struct, frozen=True, kw_only=True):
    """The comparison with an earlier result."""

    last: Time  # the last time that it held
    n: int  # new values
    inside95: int  # of the `times`
    times: np.ndarray  # (m,) of the new values that it could forecast
    values: np.ndarray  # (m,)
    table: np.ndarray  # (6, m): its forecast of them
    surprise: float  # the largest miss among them, where 1 is the edge of the 95% band
    revised: int  # past values that differ, have gone or have been filled in
    largest_revision: tuple[Time, float, float] | None  # when, from and to
    added: tuple[AnyFinding, ...]
    gone: tuple[AnyFinding, ...]
    shared: int  # the next so many values, which both results forecast
    was: float | None  # the average of its medians for them
    now: float | None
    same_method: bool  # it was saved in the present format
    text: str = ""

    @property
    def outside(self) -> np.ndarray:
        """(m,): how far each new value lies beyond the 95% band. It is negative within it."""
        return np.maximum(self.values - self.table[5], self.table[4] - self.values)

    @property
    def is_surprise(self) -> bool:
        """Whether more values left the band than one in twenty would give, or one went far beyond it."""
        m = len(self.times)
        return m - self.inside95 > 0.05 * m + 0.4 * m**0.5 or self.surprise > 2
