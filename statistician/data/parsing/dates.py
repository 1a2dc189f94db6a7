"""Dates and periods written as text. Each distinct spelling is tidied into tokens and handed to `strptime`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.notes import quoted
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import arrow, folded, matches
from statistician.data.parsing.spans import has_spans, split_span
from statistician.data.time.axis import place
from statistician.errors import InputError

GRAINS = ("day", "week", "month", "quarter", "half-year", "year")
DAY, WEEK, MONTH, QUARTER, HALF, YEAR = range(6)

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = """
    jan january januar janner janv janvier ene enero gen gennaio janeiro januari
    feb febr february februar fev fevr fevrier febrero febbraio fevereiro februari
    mar march mrz marz maerz mars marzo marco mrt maart
    apr april avr avril abr abril aprile
    may mai mayo mag maggio maio mei
    jun june juni juin junio giu giugno junho
    jul july juli juil juillet julio lug luglio julho
    aug august aout ago agosto augustus
    sep sept september septembre septiembre set settembre setembro
    oct october okt oktober octobre octubre ott ottobre out outubro
    nov november novembre noviembre novembro
    dec december dez dezember decembre dic diciembre dicembre dezembro
"""
MONTH_NUMBERS = {name: n for n, line in enumerate(_MONTH_NAMES.strip().splitlines(), 1) for name in line.split()}
_FILLERS = {
    *("mon", "tue", "tues", "wed", "thu", "thur", "thurs", "fri", "sat", "sun", "monday", "tuesday", "wednesday"),
    *("thursday", "friday", "saturday", "sunday", "mo", "di", "mi", "do", "fr", "sa", "so", "montag", "dienstag"),
    *("mittwoch", "donnerstag", "freitag", "samstag", "sonntag"),
    *("st", "nd", "rd", "th", "er", "of", "de", "at", "年", "月", "日"),
}
_MARKERS = {
    **dict.fromkeys(("q", "qtr", "quarter", "quartal", "t", "k"), "q"),
    **dict.fromkeys(("w", "wk", "week", "kw"), "w"),
    **dict.fromkeys(("h", "s"), "h"),
    "m": "m",
}
# A shape has Y for four digits, n for one or two, and a letter for a marked number: m for a month, q, w or h.
_ANY_ORDER = {
    "Y": (YEAR, "%Y"), "y": (YEAR, "%y"),
    "Ym": (MONTH, "%Y %m"), "mY": (MONTH, "%m %Y"), "Yn": (MONTH, "%Y %m"), "nY": (MONTH, "%m %Y"),
    "mn": (MONTH, "%m %y"), "nm": (MONTH, "%y %m"), "Ynn": (DAY, "%Y %m %d"), "Ymn": (DAY, "%Y %m %d"),
    "nmY": (DAY, "%d %m %Y"), "mnY": (DAY, "%m %d %Y"), "nmn": (DAY, "%d %m %y"), "mnn": (DAY, "%m %d %y"),
    "Yq": (QUARTER, "%Y %m"), "qY": (QUARTER, "%m %Y"), "qn": (QUARTER, "%m %y"),
    "Yh": (HALF, "%Y %m"), "hY": (HALF, "%m %Y"),
    "Yw": (WEEK, "%G %V %u"), "wY": (WEEK, "%V %G %u"), "Ywn": (DAY, "%G %V %u"),
}  # fmt: skip
_BY_ORDER = {
    "day": {"nnY": (DAY, "%d %m %Y"), "nnn": (DAY, "%d %m %y")},
    "month": {"nnY": (DAY, "%m %d %Y"), "nnn": (DAY, "%m %d %y")},
    "year": {"nnn": (DAY, "%y %m %d")},
}
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[AaPp]\.?[Mm]\.?)? ?"
    rf"(?P<zone>{'|'.join(_ZONE_HOURS)}|z)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_DATE_AND_CLOCK = rf"^(?P<date>.*?)(?:[Tt_:]|,? ){CLOCK}(?: ?\([A-Za-z /]+\))?$"


@dataclass
class Dates:
    wall: np.ndarray  # datetime64[us] as written; NaT for a cell that is no date
    grain: np.ndarray
    offsets: np.ndarray | None = None  # minutes east of UTC, NaN where a cell gives none
    notes: list[str] = field(default_factory=list)


@lru_cache(maxsize=4096)
def tokens(text: str) -> tuple[str, tuple[int, ...]]:
    """The shape of a date and its numbers: ("Yq", (2020, 3)) for `2020-Q3`. An unknown word makes the shape `?`."""
    text = re.sub(r"\s*(\[[\w ]+\]|\([a-z]\)|[*†‡#]+)$", "", folded(text))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    text = re.sub(r"^([1-4])(?:st|nd|rd|th|\.)? ?(q|t|qtr|quarter|quartal)(?![a-z])", r"q\1 ", text)
    text = re.sub(r"^(?:x|y|yr|fy) ?(?=\d{4}$)", "", text)
    text = re.sub(r"^(w/?[cbe]\b\.?|week (commencing|beginning|starting|ending|of)) ?", "", text)
    if year := _fiscal_year(text):
        return year
    numbers: list[int] = []
    shape = marker = ""
    for token in re.findall(r"[0-9]+|[^\W0-9_]+|[^\s,./'’_–-]", text):
        if token in MONTH_NUMBERS:
            shape, numbers = shape + "m", [*numbers, MONTH_NUMBERS[token]]
        elif token in _MARKERS and not marker:
            marker = _MARKERS[token]
        elif token.isascii() and token.isdigit() and len(token) in (1, 2, 4):
            shape, numbers, marker = shape + (marker or ("Y" if len(token) == 4 else "n")), [*numbers, int(token)], ""
        elif token not in _FILLERS:
            return "?", ()
    return ("?", ()) if marker else (shape, tuple(numbers))


def _fiscal_year(text: str) -> tuple[str, tuple[int]] | None:
    """The first year of 2004/2005, 2014-15, FY04/05, 04/05 or FY04. Alone, 2004-05 is a month."""
    found = re.fullmatch(r"(?P<fy>fy ?)?([0-9]{4}|[0-9]{2})(?: ?([-–/]) ?([0-9]{4}|[0-9]{2}))?", text)
    if not found or (found[4] and (int(found[2]) + 1 - int(found[4])) % 10 ** min(len(found[2]), len(found[4]))):
        return None
    is_long = len(found[2]) == 4
    is_sure = found["fy"] or (found[4] and (not 1 <= int(found[4]) <= 12 if is_long else found[3] == "/"))
    return ("Y" if is_long else "y", (int(found[2]),)) if is_sure else None


def _as_fiscal_years(parts: list[tuple[str, tuple[int, ...]]]) -> list[tuple[str, tuple[int, ...]]]:
    """2004-05 is a year where every such cell's second number is the next year."""
    pairs = [numbers for shape, numbers in parts if shape == "Yn"]
    if sum(shape in ("Yn", "Y") for shape, _ in parts) < 2 or any((year + 1) % 100 != n for year, n in pairs):
        return parts
    return [("Y", numbers[:1]) if shape == "Yn" else (shape, numbers) for shape, numbers in parts]


def date_shape(text: str) -> str:
    """As in `tokens`, whatever time of day or end of a span follows the date."""
    with_clock = re.match(_DATE_AND_CLOCK, text := _start(text))
    return tokens(with_clock["date"] if with_clock else text)[0]


def _start(text: str) -> str:
    """Of a span, with the year that `Dec 28 - Jan 3, 2021` gives only once. Other text stays as it is."""
    if not (span := split_span(text[:100])):
        return text
    (shape, numbers), (end_shape, end) = map(tokens, span)
    if (shape in ("mn", "nm") and end_shape in ("mnY", "nmY")) or (shape, end_shape) == ("m", "mY"):
        return f"{span[0]} {end[-1] - (numbers[shape.index('m')] > end[end_shape.index('m')])}"
    return text if span[0].isdecimal() and len(span[0]) < 8 else span[0]


def looks_like_date(text: str) -> bool:
    """For a cell alone. Whether 31/02/2020 exists is left to the column."""
    if len(text) > 80 or re.fullmatch(r"[-+]?[\d ]*[.,]?\d*", text):
        return False
    return date_shape(text) in (*_ANY_ORDER, "nnY", "nnn")


def parse_dates(column: pd.Series, options: ReadOptions) -> Dates:
    """The dates in a column of text, through Arrow's ISO 8601 parser when every cell suits it."""
    try:
        wall = pc.cast(arrow(column), pa.timestamp("us")).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return parse_any_dates(column, options)
    return Dates(wall, np.full(len(wall), DAY))


def parse_any_dates(column: pd.Series, options: ReadOptions) -> Dates:
    notes: list[str] = []
    cells = arrow(column)
    if has_spans(cells):
        cells = pa.array([*map(_start, cells.to_pylist())], cells.type)
        notes += ["Each span of time was read as its start."] * (not cells.equals(arrow(column)))
    clock = pc.extract_regex(cells, _DATE_AND_CLOCK)
    spellings = pc.dictionary_encode(pc.coalesce(pc.struct_field(clock, "date"), cells))
    codes, parts = spellings.indices.to_numpy(), [tokens(text[:80]) for text in spellings.dictionary.to_pylist()]
    days, grains = _settle_order(column, codes, _as_fiscal_years(parts), options, notes)
    if np.all(grains == YEAR) and matches(cells[:50], r"\d ?[-–/] ?\d").any():
        notes.append("A year such as 2004/05 was read as the first of its two years.")
    time_of_day, offsets = _clock(clock)
    wall = days[codes].astype("datetime64[us]") + time_of_day
    if any(shape in ("mn", "nm") for shape, _ in parts) and _runs_in_circles(wall):
        raise InputError(
            f"The dates in {quoted(column.name)}, such as {quoted(column.iloc[0])}, seem to have no year. Add it."
        )
    return Dates(wall, grains[codes], offsets, notes)


def _read(parts: list[tuple[str, tuple[int, ...]]], order: str) -> tuple[np.ndarray, np.ndarray]:
    """The first day and the grain of each spelling, under one order of day and month."""
    formats = {**_ANY_ORDER, **_BY_ORDER[order]}
    days: list[date | None] = [None] * len(parts)
    grains, short = np.zeros(len(parts), int), np.zeros(len(parts), bool)
    for i, (shape, numbers) in enumerate(parts):
        if shape not in formats:
            continue
        grains[i], pattern = formats[shape]
        months = {"q": 3, "h": 6}
        values = [(n - 1) * months[s] + 1 if s in months else n for s, n in zip(shape, numbers, strict=True)]
        text = " ".join(f"{value:04}" if s == "Y" else f"{value:02}" for s, value in zip(shape, values, strict=True))
        try:
            if "w" in shape:
                days[i] = date.fromisocalendar(values[shape.index("Y")], values[shape.index("w")], [*values, 1][2])
            else:
                days[i], short[i] = datetime.strptime(text, pattern).date(), "%y" in pattern
        except ValueError:
            continue
    if short.any():
        years = _centuries({day.year % 100 for day, is_short in zip(days, short, strict=True) if day and is_short})
        days = [
            day.replace(year=years[day.year % 100]) if day and s else day for day, s in zip(days, short, strict=True)
        ]
    return np.array(days, "datetime64[D]"), grains


def _centuries(two_digits: set[int]) -> dict[int, int]:
    """Two-digit years form one run, which ends at their widest gap and no later than ten years from now."""
    ordered = sorted(two_digits)
    last = ordered[int(np.argmax(np.diff(ordered, append=ordered[0] + 100)))]
    latest = date.today().year + 10
    end = latest - (latest - last) % 100
    return {year: 2000 if year == 0 and end < 2000 else end - (end - year) % 100 for year in ordered}


def _settle_order(
    column: pd.Series,
    codes: np.ndarray,
    parts: list[tuple[str, tuple[int, ...]]],
    options: ReadOptions,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    shapes = np.array([shape for shape, _ in parts])
    unsure = np.isin(shapes, ["nnY", "nnn"])

    def cell(spellings: np.ndarray) -> str:
        row = int(spellings[codes].argmax())
        return f"{quoted(column.iloc[row])} in row {column.index[row]}"

    order = "month" if options.monthfirst else "day"
    readings = {order: _read(parts, order)}
    if unsure.any() and not (options.dayfirst or options.monthfirst):
        readings |= {other: _read(parts, other) for other in ("month", "year")}
        exists = {name: ~np.isnat(days) & unsure for name, (days, _) in readings.items()}
        possible = [name for name in readings if exists[name].sum() == np.any([*exists.values()], axis=0).sum()]
        evenness = {name: _evenness(readings[name][0]) for name in possible}
        even = [name for name in possible if evenness[name] >= 0.7 and sorted(evenness.values())[-2:][0] < 0.5]
        usual = [name for name in possible if name != "year"]
        if not possible:
            first, second = cell(exists["day"] & ~exists["month"]), cell(exists["month"] & ~exists["day"])
            raise InputError(f"The dates mix two orders: {first} has the day first, and {second} the month.")
        if not even and len(usual) > 1 and np.any((readings["day"][0] != readings["month"][0]) & exists["day"]):
            example = cell((readings["day"][0] != readings["month"][0]) & exists["day"])
            raise InputError(
                f"Cannot tell whether {example} has the day or the month first. Say --dayfirst or --monthfirst."
            )
        order = (even or usual or possible)[0]
        reason = "only that order spaces them evenly" if even and len(possible) > 1 else "no other order fits them all"
        notes.append(f"Dates were read with the {order} first, because {reason}.")
    days = readings[order][0]
    if (short := np.isin(shapes, ["y", "nnn", "mn", "nm", "nmn", "mnn", "qn"]) & ~np.isnat(days)).any():
        years = days[short].astype("datetime64[Y]")
        notes.append(f"Two-digit years were read as {years.min()} to {years.max()}.")
    return readings[order]


def _evenness(days: np.ndarray) -> float:
    """The share of a regular grid's points that the dates fill."""
    distinct = np.unique(days[~np.isnat(days)])
    if len(distinct) < 3:
        return 0.0
    x = place(distinct.astype("datetime64[us]"))[1]
    return 0.0 if np.any(x % 1) else len(x) / (x[-1] + 1)


def _runs_in_circles(wall: np.ndarray) -> bool:
    """Jan 30, Jan 31, Feb 1 read as months of years climbs a year a row, then falls back."""
    steps = np.diff(wall[~np.isnat(wall)].astype("datetime64[M]").astype(int))
    return bool(len(steps) and np.median(np.abs(steps)) >= 12 and (steps > 0).any() and (steps < 0).any())


def _clock(clock: pa.StructArray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each cell's time of day, and its offset from UTC in minutes."""

    def part(name: str, convert: Callable[[str], float]) -> np.ndarray:
        spellings = pc.dictionary_encode(pc.struct_field(clock, name).fill_null(""))
        values = [convert(text) if text else np.nan for text in spellings.dictionary.to_pylist()]
        return np.array(values, float)[spellings.indices.to_numpy()]

    hour, minute = part("hour", float), part("minute", float)
    second, afternoon = (
        part("second", lambda text: float(text.replace(",", "."))),
        part("half", lambda text: text[0] in "Pp"),
    )
    hour = np.where(np.isnan(afternoon) | (hour > 12), hour, hour % 12 + 12 * afternoon)
    seconds = np.nan_to_num(3600 * hour + 60 * minute) + np.nan_to_num(second)
    time_of_day = np.where(
        seconds <= 86_400, np.round(seconds * 1e6).astype("timedelta64[us]"), np.timedelta64("NaT", "us")
    )
    named = part("zone", lambda text: 60 * _ZONE_HOURS[text.upper()])
    numbered = part("offset", lambda text: int(text[0] + "1") * (60 * int(text[1:3]) + int(text[3:].lstrip(":") or 0)))
    offsets = np.where(np.isnan(numbered), named, numbered)
    return time_of_day, None if np.isnan(offsets).all() else offsets
