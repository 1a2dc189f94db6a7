"""The user's own recurring occasions, from the file named by --events."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.files.sources import open_data
from statistician.data.notes import quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import as_text, is_text
from statistician.data.parsing.times import find_times
from statistician.data.series import Series
from statistician.data.time.zones import wall_clock
from statistician.errors import InputError

MAX_OCCASIONS = 100
_SHAPE = "It needs a name and a date in each row, under the heading name,date."


def with_occasions(series: Series, data: Any, reading: dict[str, Any]) -> Series:
    """`data` is a file or a frame. Its dates are read in the order of day and month that `reading` gives."""
    options = ReadOptions(**{key: reading[key] for key in ("dayfirst", "monthfirst", "encoding") if key in reading})
    try:
        occasions, file = _read(data, options)
    except InputError as error:
        raise InputError(f"Cannot read --events. {error}") from None
    source = series.source
    if source and file:
        source = replace(source, flags=(*source.flags, f"--events={file}"))
    return replace(series, occasions=occasions, source=source)


def _read(data: Any, options: ReadOptions) -> tuple[dict[str, np.ndarray], str | None]:
    body, source = open_data(data, options)
    times = find_times(body, options, None)
    labels = [name for name, column in body.frame.items() if is_text(column) and times and name not in times.columns]
    if times is None or times.values.dtype.kind != "M" or not labels:
        raise InputError(_SHAPE)
    column = next((name for name in labels if str(name).lower() in ("name", "event", "holiday")), labels[0])
    names = as_text(body.frame[column]).to_numpy(object)
    if (lacking := np.isnat(times.values) | (names == "")).any():
        raise InputError(f"A name or a date is missing in {row_numbers(body.frame.index[lacking].tolist())}.")
    if len(distinct := pd.unique(names)) > MAX_OCCASIONS:
        raise InputError(f"{quoted(column)} holds {len(distinct):,} different names, and the limit is {MAX_OCCASIONS}.")
    days = (wall_clock(times.values, times.zone) if times.zone else times.values).astype("datetime64[D]")
    return {name: np.unique(days[names == name]) for name in distinct}, source.name if source else None
