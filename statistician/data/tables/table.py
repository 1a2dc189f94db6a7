"""Tables and matrices. They keep every row of data, repeats included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.files.sources import open_data
from statistician.data.logs.repeats import first_equals
from statistician.data.notes import count_rows, quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import MISSING, ONLY_TOTAL, as_text, is_text, matches
from statistician.data.parsing.labels import lacks_label, marks_among_numbers
from statistician.data.parsing.missing import mark_note, missing_marks
from statistician.data.parsing.numbers import Numbers, is_numeric, parse_numbers
from statistician.data.parsing.times import holds_dates
from statistician.data.series import Source
from statistician.errors import InputError


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # float and text columns, with NaN or NA where missing, indexed by row number in the file
    notes: tuple[str, ...]
    source: Source | None

    def originals(self) -> np.ndarray:
        """For each row, the place of the first that equals it in every column, an identifier included."""
        return first_equals(self.frame)

    def column(self, wanted: object, option: str) -> str:
        return Body(self.frame, has_header=True).column(wanted, option)


def read_table(data: Any, to_predict: bool = False, **options: Any) -> Table:
    """Rows `to_predict` are all kept, and so are their labels, which the fitted table has given a meaning."""
    reading = ReadOptions(**options).for_tables()
    body, source = open_data(data, reading)
    kept, notes = (np.ones(len(body.frame), bool), []) if to_predict else without_totals(body)
    frame, columns = body.frame[kept], {}
    numeric = {name: column for name, column in frame.items() if is_numeric(column) and not holds_dates(column)}
    marks = (
        marks_among_numbers(numeric.values()) if any(is_text(frame[n]) for n in frame if n not in numeric) else set()
    )
    for name, column in frame.items():
        if name in numeric:
            numbers = read_values(column, body, reading)
            columns[name] = pd.Series(numbers.values, column.index)
            notes += [f"In {quoted(name)}: {note[0].lower()}{note[1:]}" for note in numbers.notes]
        elif is_text(column):
            columns[name] = column.mask(column == "" if to_predict else lacks_label(column, marks))
        else:
            columns[name] = column
    return Table(pd.DataFrame(columns), (*body.notes, *notes), source)


def read_values(column: pd.Series, body: Body, options: ReadOptions) -> Numbers:
    """A column's numbers, with NaN for missing-value marks. Refuses a cell that is nearly a number."""
    numbers = parse_numbers(column, body.convention(options.decimal))
    for rows, fault in ((numbers.unreadable, "is not a number"), (np.isinf(numbers.values), "is infinite")):
        if rows.any():
            cell = f"{quoted(column.iloc[rows.argmax()])} in row {column.index[rows.argmax()]} of {quoted(column.name)}"
            raise InputError(f"The value {cell} {fault}. Correct it or empty the cell.")
    for mark in missing_marks(numbers.values, body.remarks, options.missing):
        if (rows := numbers.values == mark).any():
            numbers.values = np.where(rows, np.nan, numbers.values)
            numbers.notes.append(mark_note(mark))
    return numbers


def yes_or_no(column: pd.Series) -> np.ndarray | None:
    """1, 0 and NaN, when a column holds nothing but answers and gaps."""
    text = as_text(column)
    yes, no = matches(text, "(?i)^(y|yes|yea|t|true|on)$"), matches(text, "(?i)^(n|no|nay|f|false|off)$")
    return np.where(yes | no, yes, np.nan) if np.all(yes | no | matches(text, MISSING)) else None


def without_totals(body: Body) -> tuple[np.ndarray, list[str]]:
    """All rows but repeats of the header and a closing total, for a table that has no times to tell them by."""
    frame = body.frame
    text = [column for _, column in frame.items() if is_text(column)]
    dropped = np.zeros(len(frame), bool)
    if len(text) == frame.shape[1] and body.has_header:
        dropped = np.all([(column == column.name).to_numpy(bool) for column in text], axis=0)
    for column in text:
        # A label that turns up higher in the column too is a category, such as a rating of "average".
        labelled = matches(column, ONLY_TOTAL)
        closing = np.logical_and.accumulate(labelled[::-1])[::-1]
        if closing.any() and not labelled[~closing].any():
            dropped |= closing
    if not dropped.any():
        return ~dropped, []
    where = row_numbers(frame.index[dropped].tolist())
    return ~dropped, [f"{count_rows(dropped.sum())} left out as totals or headers ({where})."]
