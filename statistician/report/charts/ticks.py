"""Choosing and wording axis ticks: as many as fit, at round values, each readable without an offset."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import numpy as np
from matplotlib.dates import date2num

from statistician.report.style import CHART_SIZE
from statistician.report.typography.fonts import text_width
from statistician.report.typography.plain_text import shorten

Ticks = list[tuple[float, str]]

_LABEL_GAP = 9.0
_MOST_TICKS = 13
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUFFIXES = ((12, "T"), (9, "B"), (6, "M"))
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE_STEPS = (
    ("ms", (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    ("s", (1, 2, 5, 10, 15, 30)),
    ("m", (1, 2, 5, 10, 15, 30)),
    ("h", (1, 2, 3, 6, 12)),
    ("D", (1, 2, 7, 14)),
    ("M", (1, 2, 3, 4, 6)),
    ("Y", (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 5000)),
)
_FIRST_MONDAY = 4  # days after 1970-01-01


@dataclass(frozen=True)
class Scale:
    """The range of an axis, and its length in points."""

    low: float
    high: float
    length: float
    log: bool = False
    vertical: bool = False

    def offset(self, value: float) -> float:
        """Points from the low end."""
        if self.log:
            return self.length * math.log(value / self.low) / math.log(self.high / self.low)
        return self.length * (value - self.low) / (self.high - self.low)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


def label_width(label: str) -> float:
    return max(text_width(line, CHART_SIZE) for line in label.split("\n"))


def number_ticks(scale: Scale, whole: bool = False) -> Ticks:
    """With `whole`, ticks never fall between integers."""
    if scale.log and scale.high / scale.low > 8:
        return _finest_that_fits(_log_candidates(scale), scale, spacing=14 if scale.vertical else 22)
    spacing = max(17, scale.length / 7) if scale.vertical else max(22, scale.length / 11)
    return _finest_that_fits(_linear_candidates(scale, whole), scale, spacing)


def date_ticks(scale: Scale, dates: np.ndarray) -> Ticks:
    """The scale is in matplotlib's day numbers. Ticks are no finer than `dates` themselves."""
    return _finest_that_fits(_date_candidates(scale, dates), scale, spacing=max(22, scale.length / 13))


def named_ticks(scale: Scale, names: Iterable[tuple[float, str]]) -> Ticks:
    """All the names if they fit, otherwise every second, every third and so on."""
    shown = sorted((float(position), name) for position, name in names if scale.holds(position))
    room = max(48, scale.length / max(len(shown), 2) - _LABEL_GAP)
    ticks = [(position, shorten(name, room, CHART_SIZE)) for position, name in shown]
    thinned = (ticks[::stride] for stride in range(1, len(ticks) + 1))
    return next((some for some in thinned if _fits(some, scale, spacing=0, gap=3)), [])


def _finest_that_fits(candidates: Iterable[Ticks], scale: Scale, spacing: float) -> Ticks:
    """Candidates run from fine to coarse. One tick gives no scale, so two are kept even if close."""
    crowded: list[Ticks] = []
    for ticks in candidates:
        if len(ticks) < 2 and crowded:
            break
        if _fits(ticks, scale, spacing):
            return ticks
        crowded.insert(0, ticks)
    last_resorts = (some for ticks in crowded for some in (ticks, _outermost(ticks)))
    return next((ticks for ticks in last_resorts if _fits(ticks, scale, spacing=0)), crowded[0][:1] if crowded else [])


def _outermost(ticks: Ticks) -> Ticks:
    """The last tick takes over any second line, such as a new year, from the ticks dropped before it."""
    position, label = ticks[-1]
    second_lines = [text.partition("\n")[2] for _, text in ticks[1:] if "\n" in text]
    return [ticks[0], (position, "\n".join([label.partition("\n")[0], *second_lines[-1:]]))]


def _fits(ticks: Ticks, scale: Scale, spacing: float, gap: float = _LABEL_GAP) -> bool:
    for (left, left_label), (right, right_label) in itertools.pairwise(ticks):
        needed = CHART_SIZE if scale.vertical else (label_width(left_label) + label_width(right_label)) / 2 + gap
        if scale.offset(right) - scale.offset(left) < max(spacing, needed):
            return False
    return True


def _linear_candidates(scale: Scale, whole: bool) -> Iterator[Ticks]:
    low, high = Decimal(scale.low), Decimal(scale.high)
    finest = ((high - low) / _MOST_TICKS).adjusted()
    finest = max(finest, 0) if whole else finest
    for exponent, multiple in itertools.product(range(finest, finest + 4), (1, 2, 5)):
        step = Decimal(multiple).scaleb(exponent)
        values = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(values) <= _MOST_TICKS:
            yield list(zip(map(float, values), _number_labels(values, scale.vertical), strict=True))


def _log_candidates(scale: Scale) -> Iterator[Ticks]:
    decades = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)) + 1)
    patterns = [((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in range(1, len(decades) + 1))]
    for multiples, stride in patterns:
        values = [Decimal(m).scaleb(decade) for decade in decades if decade % stride == 0 for m in multiples]
        yield [(float(v), _number_labels([v], scale.vertical)[0]) for v in values if scale.holds(float(v))]


def _number_labels(values: list[Decimal], vertical: bool) -> list[str]:
    """Labels with a common unit and number of decimals."""
    nonzero = [value.normalize() for value in values if value]
    if not nonzero:
        return ["0"] * len(values)
    largest = max(value.adjusted() for value in nonzero)
    last_digit = min(int(value.as_tuple().exponent) for value in nonzero)
    power, suffix = 0, ""
    if largest < -4 or largest >= 15:
        power, suffix = largest, "×10" + str(largest).translate(_SUPERSCRIPTS)
    else:
        power, suffix = next(((p, s) for p, s in _SUFFIXES if largest >= p and last_digit >= p - 3), (0, ""))
    # Four digits along the bottom are usually a year.
    grouping = "," if vertical or largest >= 4 else ""
    decimals = max(0, power - last_digit)
    return [f"{v.scaleb(-power):{grouping}.{decimals}f}{suffix}".replace("-", "−") if v else "0" for v in values]


def _date_candidates(scale: Scale, dates: np.ndarray) -> Iterator[Ticks]:
    first, last = (_as_datetime64(day) for day in (scale.low, scale.high))
    units = [unit for unit, _ in _DATE_STEPS]
    exact = [unit for unit in units if np.array_equal(dates.astype(f"datetime64[{unit}]"), dates)]
    for unit, steps in _DATE_STEPS[units.index(exact[-1]) if exact else 0 :]:
        start, stop = (int(end.astype(f"datetime64[{unit}]").astype(np.int64)) for end in (first, last))
        origin = {"Y": -1970, "D": _FIRST_MONDAY}.get(unit, 0)
        for step in steps:
            if (stop - start) // step <= _MOST_TICKS:
                counts = np.arange(start + (origin - start) % step, stop + 1, step)
                moments = counts.astype(f"datetime64[{unit}]").astype("datetime64[us]")
                moments = moments[(moments >= first) & (moments <= last)]
                yield list(zip(date2num(moments).tolist(), _date_labels(moments.tolist(), unit), strict=True))


def _as_datetime64(day: float) -> np.datetime64:
    unix_days = day - float(date2num(np.datetime64("1970-01-01")))
    moment = np.datetime64(round(unix_days * 86_400e6), "us")
    return min(max(moment, np.datetime64(datetime.min)), np.datetime64(datetime.max))


def _date_labels(moments: list[datetime], unit: str) -> list[str]:
    """The year or the day goes on a second line, and only where it changes."""
    labels, previous = [], ""
    for moment in moments:
        label, context = _date_parts(moment, unit)
        labels.append(label if context == previous else f"{label}\n{context}")
        previous = context
    return labels


def _date_parts(moment: datetime, unit: str) -> tuple[str, str]:
    year, month = str(moment.year), _MONTHS[moment.month - 1]  # strftime would follow the locale
    if unit == "Y":
        return year, ""
    if unit == "M":
        return month, year
    if unit == "D":
        return f"{moment.day} {month}", year
    precision = {"s": "seconds", "ms": "milliseconds"}.get(unit, "minutes")
    return moment.time().isoformat(precision), f"{moment.day} {month} {year}"
