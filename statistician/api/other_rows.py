"""The rows given as `--predict`, to which a fitted model is applied."""

from dataclasses import replace
from typing import Any

from statistician.data.series import Source
from statistician.data.tables.table import Table, read_table
from statistician.errors import InputError


def read_other_rows(data: Any, reading: dict[str, Any]) -> Table:
    """A last row that looks like a total is kept, so that the answers line up with the rows."""
    try:
        table = read_table(data, to_predict=True, **reading)
    except InputError as error:
        raise InputError(f"Cannot read the rows to predict. {error}") from None
    if table.frame.empty:
        raise InputError("There are no rows to predict.")
    return table


def with_predict_flag(source: Source | None, other: Table) -> Source | None:
    if source is None or other.source is None:
        return source
    return replace(source, flags=(*source.flags, f"--predict={other.source.name}"))
