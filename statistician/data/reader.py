"""A clean CSV file, a pandas object or arrays, to a Series."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.series import Series, Source, assemble, count_rows
from statistician.errors import InputError


def read_series(data: Any, time: str | None = None, value: str | None = None) -> Series:
    source = None
    if isinstance(data, str | os.PathLike):
        frame, source = _read_file(Path(data))
    elif isinstance(data, pd.Series):
        frame = data.rename(data.name or "value").rename_axis(data.index.name or "time").reset_index()
    elif isinstance(data, pd.DataFrame):
        frame = data if isinstance(data.index, pd.RangeIndex) else data.reset_index()
    elif isinstance(data, tuple) and len(data) == 2:
        frame = pd.DataFrame({"time": data[0], "value": data[1]})
    else:
        frame = pd.DataFrame({"value": data})
    frame = frame.rename(columns=str)
    if frame.empty:
        raise InputError("There are no data rows.")
    for chosen in (time, value):
        if chosen is not None and chosen not in frame:
            raise InputError(f"There is no column '{chosen}'. The columns are: {', '.join(frame.columns)}.")
    time = time or (frame.columns[0] if frame.shape[1] > 1 else None)
    numeric = [name for name in frame if name != time and pd.api.types.is_numeric_dtype(frame[name])]
    if not numeric or (value is not None and value not in numeric):
        raise InputError("There is no numeric column to analyse.")
    if value is None and len(numeric) > 1:
        raise InputError(f"There are several numeric columns: {', '.join(numeric)}. Choose one with --value.")
    value = value or numeric[0]
    values = frame[value].to_numpy(float)
    if np.isinf(values).any():
        raise InputError(f"'{value}' holds an infinite value in data row {np.isinf(values).argmax() + 1}.")
    times, unit = _times(frame[time]) if time else (np.arange(1.0, len(frame) + 1), "step")
    usable = ~(np.isnan(values) | pd.isna(times))
    notes = [] if usable.all() else [f"{count_rows((~usable).sum())} with no time or no value left out."]
    return assemble(value, time or "Observation", times[usable], values[usable], notes, source, unit)


def _read_file(path: Path) -> tuple[pd.DataFrame, Source]:
    try:
        content = path.read_bytes()
        return pd.read_csv(io.BytesIO(content)), Source(path.name, hashlib.sha256(content).hexdigest())
    except OSError as error:
        raise InputError(f"Cannot open '{path}': {error.strerror}.") from None
    except pd.errors.EmptyDataError:
        raise InputError(f"'{path}' is empty.") from None
    except (pd.errors.ParserError, UnicodeDecodeError):
        raise InputError(f"'{path}' is not a CSV file in UTF-8.") from None


def _times(column: pd.Series) -> tuple[np.ndarray, str]:
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(float)
        if not np.isfinite(numbers).all():
            raise InputError(f"The time column '{column.name}' holds an empty or infinite value.")
        if numbers.min() < 1000 or numbers.max() > 2200:
            return numbers, "step"
        if np.any(numbers % 1):
            return numbers, "year"
        return (numbers.astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[us]"), "day"
    try:
        return pd.to_datetime(column, format="ISO8601", utc=True).dt.tz_localize(None).to_numpy("datetime64[us]"), "day"
    except (ValueError, TypeError):
        raise InputError(f"The time column '{column.name}' holds neither ISO dates nor numeric times.") from None
