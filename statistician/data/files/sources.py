"""Files of every kind, and Python objects, to bodies of named columns."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from statistician.data.files.content import FileContent, read_file
from statistician.data.files.delimited import split_text
from statistician.data.files.frames import as_frame, from_frame
from statistician.data.files.layout import Body, Grid, find_body
from statistician.data.files.packing import ZIP, unpacked
from statistician.data.files.stacking import find_tables, only_table, wanted_tables
from statistician.data.files.workbooks import OLD_OFFICE, read_sheets
from statistician.data.notes import listing, quoted
from statistician.data.options import ReadOptions, check_size
from statistician.data.parsing.numbers import is_numeric
from statistician.data.series import Source
from statistician.errors import InputError

PARQUET = b"PAR1"
_JSON = re.compile(r'\s*(\[\s*([\[{"\]]|-?[\d.]+\s*,|null)|\{\s*["}])')


def open_data(data: Any, options: ReadOptions) -> tuple[Body, Source | None]:
    """`data` is a path, `-` for standard input, a pandas or polars object, an array, or a pair (times, values)."""
    tables, source = open_tables(data, options)
    return only_table(tables), source


def open_tables(data: Any, options: ReadOptions) -> tuple[list[Body], Source | None]:
    """As `open_data`, with every table that the options leave in doubt."""
    if not isinstance(data, str | os.PathLike | FileContent):
        return [from_frame(as_frame(data))], None
    file = data if isinstance(data, FileContent) else read_file(Path(data))
    content = unpacked(file.content)
    if content.startswith((ZIP, OLD_OFFICE)):
        tables = _from_workbook(content, options)
    elif content.startswith(PARQUET) and content.endswith(PARQUET):
        tables = [_from_parquet(content)]
    elif _JSON.match(text := decode(content, options.encoding)):
        tables = [_from_json(text)]
    else:
        tables = wanted_tables(find_tables(split_text(text)), options)
    return tables, Source(file.name, file.sha256, options.flags())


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
    return not start.startswith((ZIP, OLD_OFFICE, PARQUET)) and not _JSON.match(text)


def _from_workbook(content: bytes, options: ReadOptions) -> list[Body]:
    grids, visible = read_sheets(content, options.sheet)
    sheets, refusals = {}, []
    for name, grid in grids.items():
        try:
            sheets[name] = wanted_tables(find_tables(grid), options)
        except InputError as error:
            refusals.append(error)
    if not sheets:
        raise refusals[0] if refusals else InputError("The workbook has no visible sheet.")
    numeric = [name for name, tables in sheets.items() if any(map(_holds_numbers, tables))]
    if len(numeric) > 1:
        raise InputError(f"Several sheets hold numbers: {listing(numeric, 20)}. Choose one with --sheet.")
    name = (numeric or sorted(sheets, key=lambda name: -len(sheets[name][0].frame)))[0]
    for table in sheets[name] if visible > 1 else ():
        table.notes.insert(0, f"The sheet {quoted(name)} was read.")
    return sheets[name]


def _holds_numbers(body: Body) -> bool:
    is_table = len(body.frame) > 2 or body.frame.shape[1] > 4
    return is_table and any(is_numeric(column) for _, column in body.frame.items())


@contextmanager
def parquet_file(file: Any) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    try:
        # In nanoseconds, Spark's and Impala's INT96 times would wrap round before 1677.
        yield ParquetFile(file, coerce_int96_timestamp_unit="us")
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError):
        raise InputError("The Parquet file is damaged.") from None


def _from_parquet(content: bytes) -> Body:
    with parquet_file(pa.BufferReader(content)) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        check_size(file.metadata.num_rows, file.metadata.num_columns, sum(group.total_byte_size for group in groups))
        return from_frame(file.read().to_pandas(date_as_object=False))


def _from_json(text: str) -> Body:
    try:
        one_a_line = re.search(r"\}\s*\n\s*\{", text) and text.lstrip().startswith("{")
        tree = [json.loads(line) for line in text.split("\n") if line.strip()] if one_a_line else json.loads(text)
    except (ValueError, RecursionError) as error:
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
        return from_frame(_json_frame(tree))
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise InputError("The JSON is not a table. Give a list of records, one for each row.") from None


def _json_frame(tree: Any) -> pd.DataFrame:
    """The shapes that pandas writes: a column, or a table by columns, by rows or split."""
    if isinstance(tree, list) or not any(isinstance(item, list | dict) for item in tree.values()):
        frame = as_frame(pd.Series(tree))
    elif {"data"} < set(tree) <= {"data", "index", "columns", "name"}:
        frame = pd.DataFrame(tree["data"], tree.get("index"), tree.get("columns") or [tree.get("name") or "value"])
    elif all(key[:1].isdecimal() and isinstance(item, dict) for key, item in tree.items()) and len(tree) > 2:
        frame = pd.DataFrame.from_dict(tree, orient="index")
    else:
        frame = as_frame(tree)
    # A key must be text, so row numbers and Unix times come as strings of digits.
    if all(isinstance(key, str) and re.fullmatch(r"-?[0-9]{1,18}", key) for key in frame.index):
        frame.index = frame.index.astype("int64")
    is_unix = pd.api.types.is_integer_dtype(frame.index) and abs(frame.index).max() > 1e8
    return frame.rename_axis("time") if is_unix else frame
