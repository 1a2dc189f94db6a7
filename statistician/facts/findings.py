"""The patterns that a report says are there, and those that it says are not."""

from collections.abc import Iterable
from typing import ClassVar, Literal, get_args

from msgspec import Struct

Time = str | float  # ISO 8601 for calendar time
Occasion = Literal["holiday", "holidays", "occasion", "annual", "before", "after", "moving", "easter", "day"]
CalendarEffect = Literal[Occasion, "length", "weekdays", "weekday"]


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    """A pattern that beat the dull explanations, in any analysis."""

    subject: ClassVar[tuple[str, ...]] = ()  # the fields that say what it is about, as against how large or how sure

    probability: float
    size: float
    low: float  # the size's 95% range
    high: float
    unit: str = ""
    text: str = ""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def identity(self) -> str:
        """The same for the same claim in another run, such as `change:level:2020-04-01`."""
        return ":".join(str(part) for part in (self.type, *(getattr(self, name) for name in self.subject)))


class SeriesFinding(Finding, frozen=True, kw_only=True):
    unit: str
    share: float = 0.0  # roughly its standard deviation over that of the values

    @property
    def is_visible(self) -> bool:
        """Whether a chart of the series would show it. Results of format 1 do not say."""
        return not 0 < self.share < 0.03


class Trend(SeriesFinding, frozen=True, kw_only=True, tag="trend"):
    """The size is the average rate."""

    subject = ("direction",)

    direction: Literal["up", "down"]
    recent_rate: float | None = None  # given only when it clearly differs from the average
    recent_from: Time | None = None


class Period(SeriesFinding, frozen=True, kw_only=True, tag="period"):
    """The size is the swing from a typical trough to a typical peak."""

    subject = ("length",)

    period: float
    period_unit: str
    period_low: float
    period_high: float
    cycle: str | None = None  # "year", "week", "day" or "hour", when the period is the calendar's
    peak: str | None = None  # the month, weekday or hour, where the calendar names one
    trough: str | None = None
    peak_size: float | None = None
    trough_size: float | None = None
    first_swing: float | None = None  # in the data's units; given only when the swing clearly changed
    last_swing: float | None = None
    absent_from: Time | None = None
    absent_to: Time | None = None
    weekday_peak: str | None = None  # of a daily cycle whose shape differs at weekends
    weekday_swing: float | None = None
    weekend_peak: str | None = None
    weekend_swing: float | None = None

    @property
    def length(self) -> str:
        return self.cycle or f"{self.period:.2g}"


class Change(SeriesFinding, frozen=True, kw_only=True, tag="change"):
    """The size is the change in level, in rate, in the size of fluctuations, or in a cycle's swing."""

    subject = ("what", "time")

    time: Time  # the first observation after it
    earliest: Time
    latest: Time
    what: Literal["level", "slope", "variance", "shape"]
    gradual: bool = False  # it took from `earliest` to `latest`, which otherwise only bound its date
    rate_before: float | None = None  # of a change in slope
    rate_after: float | None = None


class Episode(SeriesFinding, frozen=True, kw_only=True, tag="episode"):
    """The size is how the level, the size of fluctuations, or a cycle's swing differs from the rest of the series."""

    subject = ("what", "start")

    start: Time
    end: Time
    what: Literal["level", "variance", "shape"]
    cycle_absent: bool = False
    fading: bool = False  # a jump that dies away; the size is then the jump's
    earliest: Time | None = None  # and these bound its date
    latest: Time | None = None
    gradual: bool = False
    regained: bool = False  # it ended on passing its earlier level, though short of its earlier trend
    remaining: float | None = None  # what is left at `end` of a jump that has not yet died away


class Outlier(SeriesFinding, frozen=True, kw_only=True, tag="outlier"):
    """The size is the distance from the expected value."""

    subject = ("time",)

    time: Time
    observed: float
    expected: float
    is_latest: bool = False


class Effect(SeriesFinding, frozen=True, kw_only=True, tag="effect"):
    """The size is what a holiday, or a regressor's rise by `per` or from `lowest_at` to `highest_at`, goes with."""

    subject = ("what", "name")

    name: str
    what: Literal[CalendarEffect, "linear", "smooth", "switch"]
    per: float | None = None
    lowest_at: float | None = None
    highest_at: float | None = None
    shape: Literal["rising", "falling", "valley", "peak"] | None = None
    next: Time | None = None  # of a date that recurs: when it next does

    @property
    def is_occasion(self) -> bool:
        return self.what in get_args(Occasion)


AnyFinding = Trend | Period | Change | Episode | Outlier | Effect


def interruptions(findings: Iterable[AnyFinding]) -> list[Change | Episode]:
    """Those that a trend is measured apart from."""
    return [f for f in findings if isinstance(f, Change | Episode) and f.what == "level" and f.is_visible]


class Absence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A pattern looked for and not found. One between `low` and `high` in size could have gone unseen."""

    type: Literal["trend", "period", "change", "outlier", "effect"]
    low: float | None = None
    high: float | None = None
    unit: str = ""
    cycle: str | None = None
    name: str | None = None  # of an occasion; or of a regressor, with `low` and `high` for a rise by `per`
    per: float | None = None
    between_changes: bool = False  # of a trend: the level does shift, but only in steps
    too_short: bool = (
        False  # the record holds under two laps of the `cycle`, or not the occasion, so nothing is ruled out
    )
    text: str = ""
