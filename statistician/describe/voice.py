"""How one series is spoken of: its name, its unit, its dates and its lengths of time."""

import math

import numpy as np

from statistician.data.series import GENERIC_NAMES, Series
from statistician.data.time.calendar import MONTHS, UNIT_DAYS, dates, months_per_step
from statistician.describe.numbers import aligned, count, number, reading, with_unit
from statistician.facts.findings import Time

CYCLE_ADJECTIVES = {"year": "yearly", "week": "weekly", "day": "daily", "hour": "hourly"}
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
        self.series, self.axis = series, series.axis
        bare = (
            series.name[: max(series.name.rfind("("), series.name.rfind("["))].strip() if series.unit else series.name
        )
        self.subject = "the series" if bare.lower() in GENERIC_NAMES else bare
        if series.kind == "cumulative":  # a voice speaks of a running total's additions
            self.subject = f"the additions to {self.subject}"
        self.resolution = float(series.values.std()) / 200  # finer digits are rounding error, or of no interest
        self.is_whole = bool(np.all(series.values % 1 == 0))
        self.title = "Time series" if series.name.lower() in GENERIC_NAMES else series.name
        if self.title != series.name and series.source:
            self.title = series.source.name

    def unit(self, unit: str) -> str:
        """The unit to print. A column's name stands in for a missing unit in files, but not in a sentence."""
        return "" if unit == self.series.name and not self.series.unit else unit

    def amount(self, size: float, unit: str, doubt: float | None = None) -> str:
        return with_unit(number(size, doubt), self.unit(unit))

    def between(self, low: float, high: float, unit: str) -> str:
        """`3% to 5%`, with both ends to one precision."""
        doubt = abs(high - low) or None
        ends = [number(round(end, 1 - math.floor(math.log10(doubt))) if doubt else end, doubt) for end in (low, high)]
        symbol = self.unit(unit) if unit == "%" else ""
        return " to ".join(with_unit(end, symbol) for end in ends)

    def value(self, value: float, doubt: float) -> str:
        return with_unit(reading(value, max(doubt, self.resolution)), self.series.unit)

    def estimate(self, median: float, *ends: float) -> list[str]:
        """A forecast and the ends of its ranges, all to the precision that the widest range deserves."""
        if self.is_whole and all(value % 1 == 0 for value in (median, *ends)):
            return [f"{value + 0.0:,.0f}".replace("-", "−") for value in (median, *ends)]
        return aligned([median, *ends], max(max(ends) - min(ends), self.resolution))

    def when(self, time: Time) -> str:
        return self.label(self.axis.parse(time))[0]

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
        steps = float(self.series.future(observations)[-1] - self.series.span)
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
