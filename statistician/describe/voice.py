"""How one series is spoken of: its name, its unit, its dates and its lengths of time."""

import math
from copy import copy
from functools import cached_property

import numpy as np

from statistician.data.series import GENERIC_NAMES, Series
from statistician.data.time.calendar import MONTHS, UNIT_DAYS, dates, months_per_step, rate_unit
from statistician.describe.numbers import aligned, count, is_multiple, number, quoted, reading, with_unit
from statistician.facts.findings import Time

CYCLE_ADJECTIVES = {"year": "yearly", "week": "weekly", "day": "daily", "hour": "hourly"}
_LARGE = ((1e6, "million"), (1e9, "billion"), (1e12, "trillion"))
_SPACINGS = {
    "1 year": "yearly",
    "3 months": "quarterly",
    "1 month": "monthly",
    "1 week": "weekly",
    "1 day": "daily",
    "1 hour": "hourly",
}


class Voice:
    def __init__(self, series: Series) -> None:
        self.series, self.axis, self.suffix = series, series.axis, series.unit
        is_named, is_running = series.bare_name.lower() not in GENERIC_NAMES, series.kind == "cumulative"
        self.subject = quoted(series.bare_name) if is_named else "the series"
        self.level_name = {"price": "the price", "share": "the share"}.get(series.kind or "", "the level")
        self.it, self.has, self.is_ = "it", "has", "is"
        if is_running:  # a voice speaks of a running total's additions
            self.subject, self.level_name = f"the additions to {self.subject}", "the additions to this running total"
            self.it, self.has, self.is_ = "they", "have", "are"
        self.has_ratios = series.has_ratios
        self.resolution = float(series.values.std()) / 200  # finer digits are rounding error, or of no interest
        self.height = float(np.ptp(series.values))
        self.is_whole = bool(np.all(series.values % 1 == 0))
        self.title = "Time series" if series.name.lower() in GENERIC_NAMES else series.name
        if self.title != series.name and series.source:
            self.title = series.source.name

    def terse(self) -> "Voice":
        """For a run of values, once their unit has been said: a long word is not repeated."""
        other = copy(self)
        other.suffix = self.suffix if len(self.suffix) < 4 or is_multiple(self.suffix) else ""
        return other

    def unit(self, unit: str) -> str:
        """The unit to print. A column's name stands in for a missing unit in files, but not in a sentence."""
        return "" if unit == self.series.name and not self.series.unit else unit

    def amount(self, size: float, unit: str, doubt: float | None = None) -> str:
        return with_unit(self._number(size, doubt), self.unit(unit))

    def _number(self, size: float, doubt: float | None) -> str:
        for multiple, word in _LARGE:
            if 1_000 * multiple > abs(size) >= multiple and not is_multiple(self.series.unit):
                return f"{number(size / multiple, doubt and doubt / multiple)} {word}"
        return number(size, doubt)

    def between(self, low: float, high: float, unit: str) -> str:
        """`3% to 5%`, with both ends to one precision."""
        doubt = abs(high - low) or None
        ends = [
            self._number(round(end, 1 - math.floor(math.log10(doubt))) if doubt else end, doubt) for end in (low, high)
        ]
        symbol = self.unit(unit) if unit == "%" else ""
        return " to ".join(with_unit(end, symbol) for end in ends)

    def value(self, value: float, doubt: float) -> str:
        return with_unit(reading(value, max(doubt, self.resolution)), self.series.unit)

    def level(self, value: float) -> str:
        """As finely as the chart can be read, and to two digits where small values mean something."""
        return self._spoken(self.rounded(value), self._step(value))

    def rounded(self, level: float) -> float:
        """A level as it is printed."""
        is_nothing = abs(level) < self.height / 1e4 or level < 0 <= self.series.values.min()
        return 0.0 if is_nothing else round(float(level), -math.floor(math.log10(self._step(level))))

    def rough(self, size: float) -> str:
        return self._spoken(size, abs(size) / 10 or 1.0)

    def _step(self, level: float) -> float:
        step = self.height / 50
        return min(step, level / (20 if level > step else 10)) if level > 0 <= self.series.values.min() else step

    def _spoken(self, value: float, step: float) -> str:
        """`9.8 million`, unless that would take more than four digits."""
        unit = self.suffix
        for size, word in _LARGE:
            if 1_000 * size > abs(value) >= size and step > abs(value) / 1e4 and not is_multiple(unit):
                return with_unit(f"{_to_within(value / size, step / size)} {word}", unit)
        return with_unit(_to_within(value, step) if value else "0", unit)

    def difference(self, start: float, end: float) -> str:
        """Between two levels as they are printed."""
        step = 10.0 ** math.floor(math.log10(self.height / 50))
        step = max(step, 1.0) if self.is_whole and not (start % 1 or end % 1) else step
        size = abs(round(end / step) - round(start / step)) * step
        shown = self._number(size, 3 * step) if size >= 1e6 else _to_within(size, 1.01 * step)
        return with_unit(shown, self._difference_unit)

    def pace(self, per_step: float, length: float, by_decade: bool) -> str:
        """`0.17 a decade`, for a move of so many steps."""
        name, steps = rate_unit(self.axis, length)
        if steps < 1:  # never finer than the series' own step
            name, steps = rate_unit(self.axis, self.series.span)
        if by_decade and name == "year" and length >= 40 * steps:
            name, steps = "decade", 10 * steps
        size = with_unit(self._number(per_step * steps, None), self._difference_unit)
        return f"{size} {'an' if name == 'hour' else 'a'} {name}"

    @property
    def _difference_unit(self) -> str:
        return self.unit(self.series.difference_unit).removeprefix("percentage ")

    def percentage(self, share: float) -> str:
        share = round(share, 2) if share > 0.0995 and not 0.99 < share < 1 else share
        return (
            "over 99%"
            if 0.995 <= share < 1 and self.has_ratios
            else f"{number(100 * share, digits=1 + (share > 0.01))}%"
        )

    def exact(self, value: float, in_words: bool = True) -> str:
        """An observed value, as the file has it where that is short."""
        step = min(self.resolution, abs(value) / 100 or np.inf)
        if not value or (abs(value) >= 1e6 and in_words):
            return self._spoken(value, max(step, abs(value) / 5e3))
        if self._decimals is None or abs(value) >= 1e8:
            return with_unit(_to_within(value, step), self.suffix)
        return with_unit(f"{value + 0.0:,.{self._decimals}f}".replace("-", "−"), self.suffix)

    @cached_property
    def _decimals(self) -> int | None:
        values = self.series.values
        fitting = (
            d for d in range(4) if np.allclose(values, values.round(d), 1e-7, 0) and 10**-d > self.resolution / 300
        )
        return 0 if self.is_whole else next(fitting, None)

    @property
    def each(self) -> str:
        """` a month`, after an amount that flows."""
        step = self.steps(1)
        if self.series.kind not in ("flow", "cumulative") or not step.startswith("1 ") or not self.axis.days_per_step:
            return ""
        return (
            ""
            if np.any(self.series.x % 1) or self.series.values.min() < 0
            else f" {'an' if step == '1 hour' else 'a'} {step[2:]}"
        )

    def estimate(self, median: float, *ends: float) -> list[str]:
        """A forecast and the ends of its ranges, all to the precision that the widest range deserves."""
        if self.is_whole and all(value % 1 == 0 for value in (median, *ends)):
            return [f"{value + 0.0:,.0f}".replace("-", "−") for value in (median, *ends)]
        finest = 10.0**-self._decimals / 2 if self._decimals is not None else 0.0
        return aligned([median, *ends], max(max(ends) - min(ends), self.resolution, finest))

    def when(self, time: Time, coarsely: bool = False) -> str:
        """Coarsely, an hour is named by its day, and a day by its month."""
        text, days = self.label(self.axis.parse(time))[0], self.axis.days_per_step
        if not coarsely or days is None or months_per_step(self.axis):
            return text
        return text.split(" ", 1 if days > 0.99 else 2)[-1]

    def span(self, start: Time, end: Time, word: str = "to", coarsely: bool = False) -> str:
        """`3 to 9 May 2024`, without what the two dates share."""
        first, last = self.when(start, coarsely), self.when(end, coarsely)
        early, late = first.split(), last.split()
        if self.axis.days_per_step and first != last and (":" not in first or early[1:] == late[1:]):
            while early[-1] == late[len(early) - 1]:
                early.pop()
        return f"{' '.join(early)} {word} {last}"

    def row(self, time: Time) -> int:
        return min(self.series.row_at(time), len(self.series.x) - 1)

    def steps_between(self, start: Time, end: Time) -> float:
        return max(float(self.series.x[self.row(end)] - self.series.x[self.row(start)]), 1e-9)

    def at(self, step: float) -> str:
        return self.label(self.axis.at(np.array([step])))[0]

    def on(self, time: Time) -> str:
        """`in March 1974`, `on 3 May 2024`, `at 14:00 on 3 May 2024` or `at step 12`."""
        days = self.axis.days_per_step
        word = "at" if days is None or days < 0.99 else "in" if months_per_step(self.axis) else "on"
        return f"{word} {self.when(time)}"

    def label(self, times: np.ndarray) -> list[str]:
        """Times, named no more finely than the spacing warrants."""
        days, months = self.axis.days_per_step, months_per_step(self.axis)
        if days is None:
            places = max(0, 2 - math.floor(math.log10(self.axis.step)))
            digits = [np.format_float_positional(time, places, trim="-").replace("-", "−") for time in times]
            return [f"{self.series.time_name} {text}" for text in digits]
        when = dates(self.axis, times)
        if months and months % 12 == 0:
            return [str(date.year) for date in when]
        if months == 3:
            return [f"Q{date.quarter} {date.year}" for date in when]
        if months:
            return [f"{MONTHS[date.month - 1]} {date.year}" for date in when]
        clock = (
            ""
            if days > 0.99
            else "%H:%M on "
            if days > 0.99 / 1440
            else "%X on "
            if days > 0.99 / 86400
            else "%X.%f on "
        )
        return [
            f"{date.strftime(clock.replace('%X', '%H:%M:%S'))}{date.day} {MONTHS[date.month - 1]} {date.year}"
            for date in when
        ]

    def length_unit(self, steps: float) -> tuple[str, float]:
        """The unit that suits a length of time, and the steps in one of it."""
        days = self.axis.days_per_step
        if days is None:
            return self.axis.unit, 1 / self.axis.step
        ratios = {name: steps * days / length for name, length in UNIT_DAYS.items()}
        units = [name for name, ratio in ratios.items() if ratio >= 2 or abs(ratio - 1) < 0.003]
        units = [name for name in units if UNIT_DAYS[name] > days / (13 if days > 0.04 else 59)]
        if months_per_step(self.axis):
            units = [name for name in units if name in ("year", "month")] or ["month" if days < 360 else "year"]
        name = units[0] if units else min(UNIT_DAYS, key=lambda name: abs(math.log(UNIT_DAYS[name] / days)))
        return name, UNIT_DAYS[name] / days

    def length(self, steps: float) -> str:
        name, size = self.length_unit(steps)
        return count(steps / size, name)

    def roughly(self, steps: float) -> str:
        """A length that is known only loosely, such as a lengthscale."""
        name, size = self.length_unit(steps)
        return count(float(f"{steps / size:.{1 if steps / size < 10 else 2}g}"), name)

    def ahead(self, observations: int) -> str:
        """The time that the next so many observations take."""
        steps = self.series.reach(observations)
        return self.steps(observations) if steps == observations else self.length(steps)

    def steps(self, steps: int) -> str:
        """A horizon, counted in the data's own steps where they have a name."""
        if self.axis.kind == "workday":
            return count(steps, "working day")
        if months_per_step(self.axis) == 3:
            return count(steps, "quarter")
        name, size = self.length_unit(1.0)
        if self.axis.kind == "clock" and name != "day" and steps / size > 60:
            return self.length(steps)
        return count(steps / size, name)

    @property
    def spacing(self) -> str:
        """`monthly values`, `values every 5 minutes` or `irregularly spaced values`."""
        x = self.series.x
        if np.any(x % 1):
            return "irregularly spaced values"
        gaps = ", with gaps," if len(np.unique(x)) <= x[-1] else ""
        if self.axis.kind == "workday":
            return f"values on working days{gaps}"
        step = self.length(1.0)
        if step in _SPACINGS:
            return f"{_SPACINGS[step]} values{gaps}"
        return f"evenly spaced values{gaps}" if self.axis.days_per_step is None else f"values {step} apart{gaps}"

    @property
    def overview(self) -> str:
        """`144 monthly values from January 1949 to December 1960`."""
        first, last = self.label(self.series.times[[0, -1]])
        return f"{len(self.series.x):,} {self.spacing} from {first} to {last}"


def _to_within(value: float, step: float) -> str:
    """Rounded to the largest power of ten that is no more than `step`."""
    places = -math.floor(math.log10(step))
    rounded = round(float(value), places) + 0.0
    if rounded and not 1e-5 <= abs(rounded) < 1e15:
        return number(rounded, step)
    return f"{rounded:,.{max(places, 0)}f}".replace("-", "−")
