"""Files of every kind, and Python objects, to a body of named columns."""

import io
import json
import os
import re
import zipfile
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from statistician.data.cells import as_text
from statistician.data.content import FileContent, read_file
from statistician.data.delimited import split_text
from statistician.data.layout import Body, Grid, find_body, unique_names
from statistician.data.notes import listing, quoted
from statistician.data.numbers import WORKBOOK, is_numeric
from statistician.data.options import ReadOptions, check_size
from statistician.data.series import Source
from statistician.errors import InputError

_ZIP, _OLD_OFFICE, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_JSON = re.compile(r'\s*(\[\s*([\[{"\]]|-?[\d.]+\s*,|null)|\{\s*["}])')


def open_data(data: Any, options: ReadOptions) -> tuple[Body, Source | None]:
    """`data` is a path, `-` for standard input, a pandas or polars object, an array, or a pair (times, values)."""
    if not isinstance(data, str | os.PathLike | FileContent):
        return from_frame(_as_frame(data)), None
    file = data if isinstance(data, FileContent) else read_file(Path(data))
    content = file.content
    if content.startswith((_ZIP, _OLD_OFFICE)):
        body = _from_workbook(content, options.sheet)
    elif content.startswith(PARQUET) and content.endswith(PARQUET):
        body = _from_parquet(content)
    else:
        text = decode(content, options.encoding)
        body = _from_json(text) if _JSON.match(text) else find_body(split_text(text))
    return body, Source(file.name, file.sha256, options.flags())


def decode(content: bytes, encoding: str | None) -> str:
    try:
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise not_text(encoding)
    return text


def not_text(encoding: str | None) -> InputError:
    return InputError(
        f"The file is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel, 'CSV UTF-8'), or name its "
        "encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def is_delimited(start: bytes, encoding: str | None) -> bool:
    """From a file's first bytes."""
    text = start[:1000].decode(encoding or "utf-8", errors="ignore").removeprefix("\ufeff")
    return not start.startswith((_ZIP, _OLD_OFFICE, PARQUET)) and not _JSON.match(text)


def _from_workbook(content: bytes, wanted: str | None) -> Body:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            _check_unpacked_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        if wanted is not None:
            chosen = [name for name in names if name.casefold() == str(wanted).casefold()]
            chosen = chosen or [name for number, name in enumerate(names, 1) if str(number) == str(wanted)]
            if not chosen:
                raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {listing(names, 20)}.")
        read = names if wanted is None else chosen[:1]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in read}
    except (CalamineError, zipfile.BadZipFile):
        # calamine gives one error for all of these, its own limit on an ods sheet's cells included.
        raise InputError(
            "The file is not a workbook that can be opened: it is damaged, locked, too large or of another kind."
        ) from None

    bodies, refusals = {}, []
    for name, sheet in sheets.items():
        check_size(*(last + 1 for last in sheet.end or ()))
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        try:
            bodies[name] = find_body(Grid(pd.DataFrame(rows, index=range(1, len(rows) + 1)), [], WORKBOOK))
        except InputError as error:
            refusals.append(error)
    tables = [name for name, body in bodies.items() if len(body.frame) > 2 or body.frame.shape[1] > 4]
    tables = [name for name in tables if any(is_numeric(column) for _, column in bodies[name].frame.items())]
    if len(tables) > 1:
        raise InputError(f"Several sheets hold numbers: {listing(tables, 20)}. Choose one with --sheet.")
    if not bodies:
        raise refusals[0] if refusals else InputError("The workbook is empty.")
    name = (tables or list(bodies))[0]
    if len(names) > 1:
        bodies[name].notes.insert(0, f"The sheet {quoted(name)} was read.")
    return bodies[name]


def _check_unpacked_size(content: bytes) -> None:
    """A small workbook can unpack to a huge one, or hold one far cell that makes its sheet huge."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(size=sum(entry.file_size for entry in archive.infolist()))
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            xml = archive.read(name)
            letters = max(set(re.findall(rb'c r="([A-Z]+)\d', xml)), key=lambda found: (len(found), found), default=b"")
            rows = max(map(int, re.findall(rb'row r="(\d+)"[^>]*(?<!/)>', xml)), default=0)
            check_size(rows, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # The exponent keeps a true number such as 1.234 from being taken for 1,234.
        return (
            str(int(cell)) if cell.is_integer() else f"{cell!r}e0" if re.search(r"\.\d{3}$", repr(cell)) else repr(cell)
        )
    if isinstance(cell, datetime):  # workbooks store times as fractions of a day, a hair off the second
        return pd.Timestamp(cell).round("10ms").isoformat()
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _from_parquet(content: bytes) -> Body:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        check_size(file.metadata.num_rows, file.metadata.num_columns, sum(group.total_byte_size for group in groups))
        return from_frame(file.read().to_pandas())
    except (pa.ArrowException, OSError):
        raise InputError("The Parquet file is damaged.") from None


def _from_json(text: str) -> Body:
    try:
        one_a_line = re.search(r"\}\s*\n\s*\{", text) and text.lstrip().startswith("{")
        tree = [json.loads(line) for line in text.split("\n") if line.strip()] if one_a_line else json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"The file is not valid JSON: {error}.") from None
    # Services wrap their records in an envelope of metadata.
    inner = list(tree.values()) if isinstance(tree, dict) else tree if len(tree) <= 2 else []
    lists = [item for item in inner if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(lists) > 1:
        raise InputError("The JSON holds several lists of records. Keep just one.")
    tree = lists[0] if lists else tree
    try:
        if isinstance(tree, list) and tree and all(isinstance(record, dict) for record in tree):
            check_size(len(tree), len({key for record in tree for key in record}))
            return from_frame(pd.json_normalize(tree))
        if isinstance(tree, list) and tree and isinstance(tree[0], list):
            return find_body(Grid(pd.DataFrame(tree, index=range(1, len(tree) + 1), dtype=object)))
        flat = isinstance(tree, list) or not any(isinstance(item, list | dict) for item in tree.values())
        return from_frame(_as_frame(pd.Series(tree) if flat else tree))
    except TypeError:
        raise InputError("The JSON is not a table. Give a list of records, one for each row.") from None


def _as_frame(data: Any) -> pd.DataFrame:
    try:
        if type(data).__module__.startswith(("polars", "pyarrow")):
            data = data.to_pandas()
        if isinstance(data, pd.Series):
            return data.to_frame("value" if data.name is None else data.name)
        if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 1:
            times, values = (pd.Series(part).reset_index(drop=True) for part in data)
            if len(times) != len(values):
                raise ValueError(f"there are {len(times)} times but {len(values)} values")
            return values.to_frame(values.name or "value").set_axis(pd.Index(times, name=times.name or "time"))
        frame = pd.DataFrame(data)
    except ValueError as error:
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
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) or column.dtype.kind in "mM":
        return column
    return as_text(column.map(_cell_text, na_action="ignore") if column.dtype == object else column)
