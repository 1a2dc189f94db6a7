"""The user's own recurring occasions, from the file named by --events."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.files.sources import open_data
from statistician.data.notes import row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import as_text, is_text
from statistician.data.parsing.times import Times, find_times, holds_dates
from statistician.data.series import Series
from statistician.data.time.zones import wall_clock
from statistician.errors import InputError

MAX_OCCASIONS = 100
_SHAPE = "It needs a name and a date in each row, under the heading name,date."
_HEADINGS = ("name", "event", "holiday", "occasion")


def with_occasions(series: Series, data: Any, reading: dict[str, Any]) -> Series:
    """`data` is a file or a frame. Its dates are read in the order of day and month that `reading` gives."""
    options = ReadOptions(**{key: reading[key] for key in ("dayfirst", "monthfirst", "encoding") if key in reading})
    try:
        occasions, file, notes = _read(data, options)
    except InputError as error:
        raise InputError(f"Cannot read --events. {error}") from None
    source = series.source
    if source and file:
        source = replace(source, flags=(*source.flags, f"--events={file}"))
    return replace(series, occasions=occasions, source=source, notes=(*series.notes, *notes))


def _read(data: Any, options: ReadOptions) -> tuple[dict[str, np.ndarray], str | None, list[str]]:
    """A second column of dates holds the last days. Names that differ only in case are one."""
    body, source = open_data(data, options)
    frame, start = body.frame, find_times(body, options, None)
    others = [name for name in frame if start and name not in start.columns and (as_text(frame[name]) != "").any()]
    ends = [name for name in others if holds_dates(frame[name])]
    labels = [str(name) for name in others if is_text(frame[name]) and name not in ends]
    if not labels:
        raise InputError(_SHAPE)
    names = as_text(frame[next((name for name in labels if name.lower() in _HEADINGS), labels[0])])
    first = _days(start)
    last = _days(find_times(body, replace(options, time=str(ends[0])), None)) if ends else first
    last = np.where(np.isnat(last), first, last)
    if (bad := np.isnat(first) | (names == "").to_numpy(bool) | (last < first) | (last > first + 366)).any():
        where = row_numbers(frame.index[bad].tolist())
        raise InputError(
            f"In {where}, the name or the date is missing, or the end is not within a year after the start."
        )
    codes, distinct = pd.factorize(names.str.casefold())
    if len(distinct) > MAX_OCCASIONS:
        raise InputError(f"It holds {len(distinct):,} different names, and the limit is {MAX_OCCASIONS}.")
    occasions = {
        names[codes == k].iloc[0]: np.unique(np.concatenate([*map(np.arange, first[codes == k], last[codes == k] + 1)]))
        for k in range(len(distinct))
    }
    return occasions, source.name if source else None, [f"In --events: {n[0].lower()}{n[1:]}" for n in body.notes]


def _days(times: Times | None) -> np.ndarray:
    if times is None or times.values.dtype.kind != "M":
        raise InputError(_SHAPE)
    return wall_clock(times.values, times.zone).astype("datetime64[D]")
