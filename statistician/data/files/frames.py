"""Python objects to a body of named columns."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from statistician.data.files.layout import Body, unique_names
from statistician.data.files.workbooks import cell_text
from statistician.data.options import check_size
from statistician.data.parsing.cells import as_text
from statistician.errors import InputError


def as_frame(data: Any) -> pd.DataFrame:
    try:
        if type(data).__module__.startswith(("polars", "pyarrow")):
            data = next((getattr(data, way)() for way in ("collect", "read_all") if hasattr(data, way)), data)
            data = data.to_pandas()
        if isinstance(data, pd.Series):
            return data.to_frame("value" if data.name is None else data.name)
        if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 1:
            times, values = (pd.Series(part).reset_index(drop=True) for part in data)
            if len(times) != len(values):
                raise ValueError(f"there are {len(times)} times but {len(values)} values")
            return values.to_frame(values.name or "value").set_axis(pd.Index(times, name=times.name or "time"))
        frame = pd.DataFrame(data)
    except (ValueError, TypeError, AttributeError, pa.ArrowException) as error:
        raise InputError(f"Cannot make a table of this {type(data).__name__}: {error}.") from None
    return frame.set_axis(["value"], axis=1) if list(frame.columns) == [0] else frame


def from_frame(frame: pd.DataFrame) -> Body:
    check_size(*frame.shape)
    if frame.empty:
        raise InputError("There are no data rows.")
    index, numbered = frame.index, isinstance(frame.columns, pd.RangeIndex) and frame.columns.start == 0
    names = ["" if numbered else _name(label) for label in frame.columns]
    columns = [frame.iloc[:, i] for i in range(frame.shape[1])]
    # An unnamed whole-number index beside other columns is only pandas' row count, whatever was filtered or sorted.
    counts_rows = index.name is None and pd.api.types.is_integer_dtype(index)
    years = counts_rows and not isinstance(index, pd.RangeIndex) and 1000 <= index.min() <= index.max() <= 2200
    if not counts_rows or (len(columns) == 1 and not index.equals(pd.RangeIndex(len(index)))) or years:
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        names = [_name(level.name) if level.name is not None else "time" for level in levels] + names
        columns = [level.to_series() for level in levels] + columns
    rows = pd.RangeIndex(1, len(frame) + 1)
    typed = {name: _typed(column.set_axis(rows)) for name, column in zip(unique_names(names), columns, strict=True)}
    return Body(pd.DataFrame(typed), has_header=not numbered)


def _name(label: Any) -> str:
    return " ".join(map(_name, label)).strip() if isinstance(label, tuple) else " ".join(str(label).split())


def _typed(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas(date_as_object=False).set_axis(column.index)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _typed(column.astype(object))
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) or column.dtype.kind in "mM":
        return column
    return as_text(column.map(cell_text, na_action="ignore") if column.dtype == object else column)
