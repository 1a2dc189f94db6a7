"""A table as a matrix of numbers with named rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statistician.data.notes import count_rows, listing, quoted
from statistician.data.parsing.cells import IDENTIFIER
from statistician.data.series import Source
from statistician.data.tables.columns import as_numbers, as_texts, check_magnitude, left_out
from statistician.data.tables.table import Table
from statistician.errors import InputError

MIN_ROWS, MIN_COLUMNS = 10, 3
MAX_SIDE, MAX_CELLS = 5_000, 1_000_000


@dataclass(frozen=True)
class Matrix:
    """It keeps every row and every column of numbers. Those that cannot be fitted are marked."""

    values: np.ndarray  # NaN where missing
    row_names: tuple[str, ...]
    column_names: tuple[str, ...]
    row_title: str  # the header above the rows' names
    fitted_rows: np.ndarray
    fitted_columns: np.ndarray
    label_name: str
    labels: tuple[str, ...]  # one for each row, or none
    notes: tuple[str, ...]
    source: Source | None

    @property
    def fitted(self) -> np.ndarray:
        return self.values[np.ix_(self.fitted_rows, self.fitted_columns)]

    def names(self, axis: int) -> list[str]:
        """Of the fitted rows or columns."""
        names, chosen = (self.column_names, self.fitted_columns) if axis else (self.row_names, self.fitted_rows)
        return [names[i] for i in chosen]


def as_matrix(table: Table, label: str | None, ignore: Sequence[str]) -> Matrix:
    label = label and table.column(label, "--label")
    frame = table.frame.drop(columns=[name for name in {table.column(n, "--ignore") for n in ignore} if name != label])
    numbers = {name: own for name, column in frame.items() if (own := as_numbers(column)) is not None and name != label}
    title = _naming_column(frame, numbers, label)
    identifiers = [n for n, own in numbers.items() if IDENTIFIER.search(str(n)) and len(np.unique(own)) == len(own)]
    numbers = {name: own for name, own in numbers.items() if name not in (title, *identifiers)}
    values = np.array([*numbers.values()]).reshape(len(numbers), len(frame)).T
    _check_size(*values.shape)
    check_magnitude(values)

    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    rows = np.flatnonzero(~np.isnan(values[:, varies]).all(axis=1))
    _check_size(len(rows), int(varies.sum()))
    names = [str(i + 1) for i in range(len(frame))] if title is None else as_texts(frame[title])
    notes = [*table.notes, *([] if title is None else [f"The rows are named by {quoted(title)}."])]
    notes += left_out([n for n in frame if n not in (*numbers, title, label)], "holding text, dates or identifiers")
    notes += left_out([name for name, kept in zip(numbers, varies, strict=True) if not kept], "being empty or constant")
    if empty := [names[i] for i in np.delete(np.arange(len(frame)), rows)]:
        notes.append(f"{count_rows(len(empty))} left out for having no values to fit: {listing(empty)}.")
    labels = tuple(as_texts(frame[label])) if label else ()
    return Matrix(
        values, tuple(names), tuple(map(str, numbers)), str(title or "label"), rows, np.flatnonzero(varies),
        label or "", labels, tuple(notes), table.source,
    )  # fmt: skip


def _naming_column(frame: pd.DataFrame, numbers: dict, label: str | None) -> str | None:
    """The first column when it counts or identifies the rows, or else the first text that mostly differs by row."""
    for place, name in enumerate(frame):
        if name not in numbers:
            if frame[name].nunique() > len(frame) / 2 or (place == 0 and name != label):
                return str(name)
        elif place == 0 and np.all(numbers[name] % 1 == 0) and frame[name].is_unique:
            counts = len(np.unique(np.diff(numbers[name]))) == 1
            if counts or IDENTIFIER.search(str(name)):
                return str(name)
    return None


def _check_size(rows: int, columns: int) -> None:
    size = f"{rows:,} rows and {columns:,} columns of numbers"
    if rows < MIN_ROWS or columns < MIN_COLUMNS:
        raise InputError(
            f"The matrix is too small: it has {size} that vary, and needs {MIN_ROWS} rows and {MIN_COLUMNS} columns. "
            "A table with one row for each cell must be pivoted first."
        )
    if max(rows, columns) > MAX_SIDE or rows * columns > MAX_CELLS:
        raise InputError(
            f"The matrix is too large: it has {size}, and the limits are {MAX_SIDE:,} of each and {MAX_CELLS:,} cells. "
            "Use a random sample of the rows, or fewer columns."
        )
