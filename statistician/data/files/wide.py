"""Tables whose header runs through time, unfolded to one row for each observation."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.notes import listing, quoted
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import TEXT, as_text, is_text
from statistician.data.parsing.dates import CLOCK, looks_like_date, parse_dates, tokens
from statistician.data.parsing.fiscal import calendar_years
from statistician.data.parsing.numbers import is_numeric
from statistician.data.parsing.spans import CLOCK_SPAN
from statistician.data.parsing.times import find_times, holds_dates, holds_period_names, holds_years

TIME, VALUE = "Date", "value"
_NUMBERED = r"(?i)(?:h|he|hh|hr|hour|stunde|period|interval)?[ _]?([0-9][0-9]?)h?"


def unfold(body: Body, options: ReadOptions) -> Body | None:
    """The labels, a TIME and a VALUE column; or None if the table is not wide."""
    frame, names = body.frame, list(body.frame.columns)
    if (clocks := _times_of_day(names)) and (day := next((n for n in names if holds_dates(frame[n])), None)):
        days = find_times(replace(body, frame=frame[[day]]), replace(options, time=day), None)
        assert days is not None
        moments = (days.values[:, None] + np.array([*clocks.values()], "timedelta64[m]")).ravel()
        # As text, so that a mistyped date is named, and a total row passed over, as in any other table.
        written = np.repeat(as_text(frame[day]).to_numpy(object), len(clocks))
        times = np.where(np.isnat(moments), written, np.datetime_as_string(moments, "m"))
        return _long(replace(body, notes=[*body.notes, *days.notes]), list(clocks), day, pd.array(times, TEXT))
    dated = [name for name in names if looks_like_date(name) or (name.isdecimal() and 1000 <= int(name) <= 2200)]
    periods = [name for name in names if tokens(name)[0] in ("m", "q")]
    months = [name for name in periods if tokens(name)[0] == "m"]
    if not months and sum(name == str(number) for number in range(1, 13) for name in names) == 12 and "13" not in names:
        months = [str(number) for number in range(1, 13)]
    # The other half of each date, where the header holds only one half.
    if len(dated) >= 3:
        across, rest = dated, [name for name in names if name not in dated]
        side = next((name for name in rest if holds_period_names(frame[name])), None)
        if side is None and any(holds_dates(frame[name]) and frame[name].is_unique and len(frame) > 3 for name in rest):
            return None  # rows have dates of their own, so the columns are separate series
    elif len(months or periods) >= 3:
        across = months or periods
        rest = [name for name in names if name not in across]
        if (side := next((name for name in rest if holds_years(frame[name])), None)) is None:
            return None
    else:
        return None

    times = pd.Series(np.tile(across, len(frame)), dtype=TEXT)
    if side is not None:
        halves = as_text(frame[side]).str.replace(r"\.0+$", "", regex=True).repeat(len(across)).set_axis(times.index)
        times = (calendar_years(halves, times) if across is months else halves) + (" " + times)
    return _long(body, across, side, times.array)


def _times_of_day(names: list[str]) -> dict[str, int]:
    """The columns of a table with a day to a row, and the minute of the day at which each starts."""
    clocks = [name for name in names if re.match(CLOCK_SPAN, name) or re.fullmatch(CLOCK, name)]
    if len(clocks) >= 4:
        starts = pd.Series([re.sub(CLOCK_SPAN, r"\1", name).strip() for name in clocks], dtype=TEXT)
        wall = parse_dates("1970-01-01 " + starts, ReadOptions()).wall
        if not np.isnat(wall).any():
            minutes = wall.astype("datetime64[m]").astype(int)
            past_midnight = np.cumsum(np.diff(minutes, prepend=0) < -720)
            return dict(zip(clocks, (minutes + 1440 * past_midnight).tolist(), strict=True))
    counted = [(name, found) for name in names if (found := re.fullmatch(_NUMBERED, name))]
    numbers = [int(found[1]) for _, found in counted]
    # There may be room for the extra hour of the day on which the clocks go back.
    slots = next((slots for slots in (24, 48, 96) if len(numbers) in (slots, slots * 25 // 24)), 0)
    if slots and numbers[0] <= 1 and np.all(np.diff(numbers) == 1):
        return {name: k * 1440 // slots for k, (name, _) in enumerate(counted)}
    return {}


def _long(body: Body, across: list[str], side: str | None, times: Any) -> Body:
    """`times` has one for each cell of the columns `across`, row by row. `side` gave part of each."""
    frame, names = body.frame, list(body.frame.columns)
    rest = [name for name in names if name not in (*across, side)]
    labels = [name for name in rest if not is_numeric(frame[name]) or names.index(name) < names.index(across[0])]
    rows = np.repeat(np.arange(len(frame)), len(across))
    long = frame[labels].iloc[rows].rename(columns={TIME: f"{TIME} (label)", VALUE: f"{VALUE} (label)"})
    cells = frame[across] if not any(is_text(frame[name]) for name in across) else frame[across].apply(as_text)
    values = pd.Series(cells.to_numpy().ravel(), long.index, TEXT if is_text(cells.iloc[:, 0]) else float)
    notes = [f"The columns {quoted(across[0])} to {quoted(across[-1])} were unfolded into one run of time."]
    if summaries := [name for name in rest if name not in labels]:
        notes.append(f"Summary columns were left out: {listing(summaries, 8)}.")
    return replace(body, frame=long.assign(**{TIME: times, VALUE: values.array}), notes=[*body.notes, *notes])
