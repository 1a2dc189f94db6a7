"""Which columns tell the time, and what time each row has."""

import re
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.notes import listing, quoted
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import (
    EVENT,
    IDENTIFIER,
    MISSING,
    TEXT,
    arrow,
    as_text,
    calendar_part,
    is_text,
    matches,
    names_time,
    words,
)
from statistician.data.parsing.dates import (
    CLOCK,
    DAY,
    GRAINS,
    MONTH,
    Dates,
    date_shape,
    looks_like_date,
    parse_dates,
    tokens,
)
from statistician.data.parsing.fiscal import TWO_YEARS, calendar_years
from statistician.data.parsing.numbers import is_numeric, parse_numbers
from statistician.data.parsing.spans import CLOCK_SPAN, clock_starts
from statistician.data.time.axis import MICROSECONDS_PER_DAY, utc_offset
from statistician.data.time.zones import zone_with
from statistician.errors import InputError

_UNIX = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}  # in microseconds
_UNITS = {"s": "second", "sec": "second", "seconds": "second", "ms": "millisecond", "min": "minute", "h": "hour"}
_COUNTERS = {"step", "index", "id", "n", "no", "row", "frame", "sample", "obs", "observation", "iteration", "trial"}
_COUNTED = r"^([^\W\d_]+)[ ._=-]*(\d+)$"
_ENDS = {"end", "ending", "ends", "until", "to", "till", "stop", "finish", "bis", "ende", "fin", "tot"}
_INCIDENTAL = {"birth", "birthday", "birthdate", "born", "dob", "due", "expires", "expiry", "modified", "updated"}
_FULL_DATES = ("Ynn", "Ymn", "nmY", "mnY", "nmn", "mnn", "nnY")


@dataclass
class Times:
    name: str
    columns: list[str]  # those that the times came from
    values: np.ndarray  # floats or datetime64[us]; NaN or NaT for a row without a time
    grain: np.ndarray | None = None
    unit: str = "day"
    zone: str | None = None
    notes: list[str] = field(default_factory=list)


def find_times(body: Body, options: ReadOptions, reserved: str | None) -> Times | None:
    """None when nothing tells the time. The `reserved` column holds the values."""
    frame = body.frame.drop(columns=[reserved] if reserved else [])
    parts = _calendar_parts(frame, body.has_header)
    if options.time is not None:
        name = body.column(options.time, "--time")
        if name == reserved:
            raise InputError("--time and --value name the same column.")
        return _from_parts(frame, parts, options) if name in parts.values() else _from_column(body, name, options)
    if dated := [str(name) for name, column in frame.items() if holds_dates(column) and name not in parts.values()]:
        name = _likeliest(frame[dated])
        times = _from_column(body, name, options)
        times.notes += [f"Times were taken from {quoted(name)}; --time chooses another column."] * (len(dated) > 1)
        return times
    if parts:
        return _from_parts(frame, parts, options)
    numeric = [str(name) for name, column in frame.items() if is_numeric(column)]
    if named := [name for name in numeric if names_time(name)]:
        times = _from_column(body, named[0], options)
        # With nothing beside them, Unix times and packed dates are a log's, but other numbers are the values.
        if len(numeric) + bool(reserved) > 1 or (times.values.dtype.kind == "M" and _share(frame[named[0]], r"^\d{8}")):
            return times
    if counted := next((str(name) for name, column in frame.items() if _counts_periods(column)), None):
        return _from_column(body, counted, options)
    _refuse_unread_times(frame)
    order = list(body.frame)
    if numeric and order.index(numeric[0]) < order.index(reserved or numeric[-1]):
        times = _from_column(body, numeric[0], options)
        if _could_be_times(times.values) and not EVENT.search(numeric[0]):
            times.notes.append(
                f"{quoted(numeric[0])} was taken as the time, because it runs in order; --time overrides this."
            )
            return times
    return None


def _likeliest(dated: pd.DataFrame) -> str:
    """Release dates repeat, and the observations' own do not. A full date outranks a code, and a start an end."""
    distinct = {str(name): column.iloc[:20_000].nunique() for name, column in dated.items()}

    def rank(name: str) -> tuple[bool, bool, int, bool]:
        sample = as_text(dated[name].iloc[:: len(dated) // 50 + 1])
        is_full = [shape in _FULL_DATES for shape in map(date_shape, sample)]
        is_plain = matches(sample, r"^\d\d?(-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d\b")
        said, varies = set(words(name)), distinct[name] > 0.7 * max(distinct.values())
        return not said & _INCIDENTAL, varies, round(np.mean(is_full | is_plain)), not said & _ENDS

    return max(distinct, key=rank)


def _counts_periods(column: pd.Series) -> bool:
    """Week 1, Week 2 and so on."""
    if not is_text(column) or _share(column, _COUNTED) < 0.8:
        return False
    return all(map(names_time, column.iloc[:200].str.extract(_COUNTED)[0].dropna().unique()))


def _refuse_unread_times(frame: pd.DataFrame) -> None:
    """Numbering the rows would hide gaps and reversals in times that are there but could not be read."""
    for name, column in frame.items():
        if not is_text(column) or is_numeric(column):
            continue
        sample = column.iloc[:200]
        varies = sample.nunique() > 1
        is_named = names_time(str(name)) and (varies or matches(sample, r"^\W*$").all())
        # With nothing else beside the values, a column of long or compound numbers is likelier times than names.
        is_alone = frame.shape[1] <= 2 and not IDENTIFIER.search(str(name)) and not EVENT.search(str(name))
        pattern = r"\d[-/.:]\d|(^|\D)(19|20)\d\d(\D|$)" + r"|\d\D+\d|\d{9}" * is_alone
        if is_named or (varies and _share(column, pattern) > 0.8):
            row = sample.index[(sample != "").argmax()]
            raise InputError(
                f"Cannot read the times in {quoted(name)}, such as {quoted(sample[row])} in row {row}. Write them in "
                "full, as in 2024-03-31 or 2024-03-31 14:00, or choose another column with --time. If the rows are "
                "evenly spaced, you may delete the column instead."
            )


def holds_clock_times(column: pd.Series) -> bool:
    return is_text(column) and max(_share(column, f"^{CLOCK}$"), _share(column, CLOCK_SPAN)) > 0.9


def holds_dates(column: pd.Series) -> bool:
    if not is_text(column):
        return column.dtype.kind in "mM"
    sample = column.iloc[:: len(column) // 200 + 1]
    sample = sample[~matches(sample, MISSING)].tolist()
    dated = sum(map(looks_like_date, sample))
    return (
        dated > 0
        and 2 * (dated + sum(len(cell) == 4 and cell.isdecimal() for cell in sample)) > len(sample)
        and 5 * dated > len(sample)
    )


def holds_years(column: pd.Series) -> bool:
    if column.dtype.kind in "mM":
        return False
    if _share(column, TWO_YEARS) <= 0.7:
        return _share(column, r"^(1\d|2[012])\d\d(\.0+)?\W*$") > 0.7
    pairs = as_text(column.iloc[:200]).str.extract(r"(\d\d) ?[-–/] ?(?:\d\d)?(\d\d)$").dropna().astype(int)
    return bool(((pairs[0] + 1) % 100 == pairs[1]).all())  # or they are months


def holds_period_names(column: pd.Series) -> bool:
    """Jan, Feb or Q1, Q2: periods with no year."""
    sample = [tokens(cell)[0] for cell in as_text(column.iloc[:200]) if cell] if is_text(column) else []
    return 2 * sum(shape in ("m", "q", "w", "h") for shape in sample) > len(sample)


def _share(column: pd.Series, pattern: str) -> float:
    sample = as_text(column.iloc[:: len(column) // 500 + 1])
    return float(matches(sample[sample != ""], pattern).mean()) if (sample != "").any() else 0.0


def _could_be_times(values: np.ndarray) -> bool:
    """In order throughout, or in long runs, as when several series follow one another."""
    steps = np.diff(values[~pd.isna(values)].astype(float))
    steps = steps[steps != 0]
    return len(steps) > 0 and max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.9 + 0.1 * (len(steps) < 10)


def _calendar_parts(frame: pd.DataFrame, has_header: bool) -> dict[str, str]:
    """A year column with the month, day, quarter or week columns that go with it, or nothing."""
    names = [str(name) for name in frame.columns]
    parts = {part: name for name in reversed(names) if (part := calendar_part(name)) and not holds_dates(frame[name])}
    if "year" not in parts and (year := next((name for name in names[:3] if holds_years(frame[name])), None)):
        following = names[names.index(year) + 1 :][:-1] if not has_header and frame[year].duplicated().any() else []
        parts["year"] = year
        for part, name, pattern in zip(
            ("month", "day", "hour"), following, ("1[0-2]|0?[1-9]", r"3[01]|[0-2]?\d", r"2[0-4]|[01]?\d"), strict=False
        ):
            if _share(frame[name], rf"^({pattern})(\.0+)?$") < 0.95 or not frame.duplicated([*parts.values()]).any():
                break
            parts[part] = name
        if parts.get("month") in following and set(as_text(frame[parts["month"]])) == {"1", "2", "3", "4"}:
            parts["quarter"] = parts.pop("month")
    if named := next((name for name in names if holds_period_names(frame[name])), None):
        parts.setdefault("month", named)
    if "year" not in parts or not holds_years(frame[parts["year"]]):
        return {}
    finest = next((part for part in ("month", "week", "quarter") if part in parts), None)
    if finest != "month" and _share(frame[parts["year"]], TWO_YEARS) > 0.7:
        return {}
    wanted = ["year", finest, *(takewhile(parts.__contains__, ("day", "hour", "minute")) if finest == "month" else ())]
    return {part: parts[part] for part in wanted if part} if finest else {}


def _from_parts(frame: pd.DataFrame, parts: dict[str, str], options: ReadOptions) -> Times:
    cells = {part: as_text(frame[name]).str.replace(r"\.0+$", "", regex=True) for part, name in parts.items()}
    text = cells.pop("year").replace("", pd.NA).ffill().fillna("")  # spreadsheets give the year once, at its first row
    text = calendar_years(text, cells["month"]) if "month" in cells else text
    for part, column in cells.items():
        marker = {"month": " m", "quarter": " q", "week": " w", "minute": ":"}.get(part, " ")
        column = column.str.zfill(2) if part == "minute" else column.mask(column == "", "?")
        text = text + column.str.replace(r"^(\d+)$", marker + r"\1", regex=True).str.replace(
            r"^([^ :])", r" \1", regex=True
        )
    text = text + ":00" if "hour" in parts and "minute" not in parts else text
    times = _from_dates(parse_dates(text.astype(TEXT), options), "Date", list(parts.values()))
    times.notes.append(f"Dates were put together from {listing(parts.values(), 5)}.")
    return times


def _from_column(body: Body, name: str, options: ReadOptions) -> Times:
    column = body.frame[name]
    if column.dtype.kind == "m":
        return Times(name, [name], column.dt.total_seconds().to_numpy(float), unit="second")
    if is_numeric(column) and not holds_dates(column):
        return _from_numbers(parse_numbers(column, body.convention(options.decimal)).values, name, options)
    if _counts_periods(column):
        word, number = (part for _, part in column.str.extract(_COUNTED).items())
        return Times(name, [name], number.astype(float).to_numpy(), unit=calendar_part(word.mode()[0]) or "step")
    used = [name]
    if column.dtype.kind == "M":
        wall = column.dt.tz_localize(None).to_numpy("datetime64[us]")
        offsets = (
            None
            if column.dt.tz is None
            else (wall - column.dt.tz_convert(None).to_numpy("datetime64[us]")) / np.timedelta64(1, "m")
        )
        dates = Dates(wall, np.full(len(wall), DAY), offsets)
    else:
        dates = parse_dates(column, options)
    # Of several times of day, the date's own is the next one along.
    order = list(body.frame)
    others = {other: body.frame[other] for other in [*order[order.index(name) + 1 :], *order[: order.index(name)]]}
    known = dates.wall[~np.isnat(dates.wall)]
    if dates.offsets is None and np.all(known == known.astype("datetime64[D]")):
        for other, cells in others.items():
            whole_hours = calendar_part(other) == "hour" and _share(cells, r"^(2[0-4]|[01]?\d)$") > 0.95
            if (whole_hours and column.duplicated().any()) or holds_clock_times(cells):
                starts = pd.Series(clock_starts(arrow(as_text(cells))), cells.index, TEXT)
                clock = parse_dates("1970-01-01 " + starts + ":00" * whole_hours, options)
                notes = [*dates.notes, f"The time of day was taken from {quoted(other)}."]
                dates = replace(
                    dates, wall=dates.wall + (clock.wall - np.datetime64(0, "us")), offsets=clock.offsets, notes=notes
                )
                used.append(other)
                break
    times = _from_dates(dates, name, used)
    zone = getattr(getattr(column.dtype, "tz", None), "key", None) or getattr(
        getattr(column.dtype, "tz", None), "zone", None
    )
    # Dates at Greenwich stay dates, whether their zone is called Etc/UTC, GMT or Europe/London.
    return replace(times, zone=zone) if zone and times.zone and not _is_one_a_day(known) else times


def _is_one_a_day(wall: np.ndarray) -> bool:
    return len(wall) > 1 and not np.ptp(wall - wall.astype("datetime64[D]")) and bool(np.ptp(wall))


def _from_dates(dates: Dates, name: str, columns: list[str]) -> Times:
    wall, known = dates.wall, ~np.isnat(dates.wall)
    firsts = wall[known & (dates.grain == DAY)]
    all_firsts = (dates.grain == MONTH).any() and np.all(firsts == firsts.astype("datetime64[M]"))
    grain = np.where(dates.grain == DAY, MONTH, dates.grain) if all_firsts else dates.grain
    times = Times(name, columns, wall, grain, notes=list(dates.notes))
    if dates.offsets is None or not known.any():
        return times
    offsets = dates.offsets[known]
    if np.isnan(offsets).any():
        raise InputError(f"Some times in {quoted(name)} have an offset from UTC and some have none. Give all or none.")
    if offsets.any() and _is_one_a_day(wall[known]):
        times.notes.append("There is one value a day, so local dates were used and offsets from UTC ignored.")
        return times
    times.values = wall - np.nan_to_num(dates.offsets).astype("timedelta64[m]")
    latest = int(offsets[times.values[known].argmax()])
    times.zone = utc_offset(latest) if latest else "UTC"
    if np.ptp(offsets) and (zone := zone_with(times.values[known], offsets)):
        times.zone = zone
        times.notes.append("The clocks change within the data. Daily cycles follow local clock time.")
    elif np.ptp(offsets):
        times.notes.append(f"The offsets from UTC match no one time zone, so times are shown at {times.zone}.")
    return times


def _from_numbers(numbers: np.ndarray, name: str, options: ReadOptions) -> Times:
    if np.isinf(numbers).any():
        raise InputError(f"The time column {quoted(name)} holds an infinite value.")
    known, said, part = numbers[~np.isnan(numbers)], set(words(name)), calendar_part(name)
    low, high, whole = known.min(initial=np.inf), known.max(initial=-np.inf), not np.any(known % 1)
    unit = part or next((_UNITS[word] for word in words(name) if word in _UNITS), None)

    def dated(values: np.ndarray, note: str, zone: str | None = None) -> Times:
        return Times(
            name, [name], values.astype("datetime64[us]"), zone=zone, notes=[f"{quoted(name)} was read as {note}."]
        )

    if low >= 1000 and high <= 2200 and unit in (None, "year", "month", "quarter") and not said & _COUNTERS:
        if whole:
            years = dated((numbers - 1970).astype("datetime64[Y]"), "calendar years")
            return replace(years, notes=[]) if part == "year" else years
        return Times(name, [name], numbers, unit="year", notes=[f"{quoted(name)} was read as decimal years."])
    if whole and (packed := _packed_dates(numbers, known, said, options)) is not None:
        return dated(packed, "dates written without separators")
    for label, microseconds in _UNIX.items():
        if low * microseconds >= 1e14 and high * microseconds <= 4.2e15:  # 1973 to 2103
            zone = "UTC" if np.any(np.round(known * microseconds) % MICROSECONDS_PER_DAY) else None  # or plain dates
            return dated(np.round(numbers * microseconds), f"Unix time in {label}, UTC", zone)
    if low >= 10_000 and high <= 80_000 and (said & {"date", "datum", "datetime", "week"} or part == "month"):
        return dated(np.round((numbers - 25_569) * 86_400) * 1e6, "a spreadsheet's day numbers")
    in_steps = whole and len(known) > 1 and np.median(np.diff(np.unique(known)) if np.ptp(known) else 0) == 1
    return Times(name, [name], numbers, unit=unit or ("step" if in_steps else "time unit"))


def _packed_dates(numbers: np.ndarray, known: np.ndarray, said: set[str], options: ReadOptions) -> np.ndarray | None:
    """202003, 20200315, 2020031514 and longer, if every number is such a date."""
    size = len(str(int(known.max(initial=0))))
    if (
        size not in (5, 6, 8, 10, 12, 14)
        or not 1700 <= known.min() / 10 ** (size - 4) <= known.max() / 10 ** (size - 4) <= 2200
    ):
        return None
    marker = "w" if said & {"week", "yearweek", "kw"} else "q" if size == 5 and said & {"quarter", "qtr"} else "m"
    distinct, places = np.unique(known.astype(np.int64), return_inverse=True)

    def spelled(number: int) -> str:
        text = str(number).ljust(14 if size > 8 else 0, "0")
        return re.sub(
            r"^(.{4})(..?)(..)?(?:(..)(..)(..))?$", rf"\1 {marker}\2 \3" + r" \4:\5:\6" * (size > 8), text
        ).strip()

    for count in (50, len(distinct)):  # a few settle most columns that are not dates
        dates = parse_dates(pd.Series([spelled(number) for number in distinct[:count].tolist()], dtype=TEXT), options)
        if np.isnat(dates.wall).any() or (size == 5 and marker != "q"):
            return None
    wall = np.full(len(numbers), np.datetime64("NaT", "us"))
    wall[~np.isnan(numbers)] = dates.wall[places]
    return wall


def finest_rows(times: Times, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Where years, quarters and months share a column, the finest are the series and the rest are its summaries."""
    if times.grain is None:
        return rows, []
    counts = np.bincount(times.grain[rows], minlength=len(GRAINS))
    finest = int(np.argmax(counts >= min(3, counts.max())))
    others = [
        f"{count:,} {GRAINS[grain]}{'s' * (count > 1)}"
        for grain, count in enumerate(counts.tolist())
        if count and grain != finest
    ]
    note = f"The time column mixes periods: {GRAINS[finest]}s were kept, and {' and '.join(others)} left out."
    return rows[times.grain[rows] == finest], [note] * bool(others)
