"""Where the table is in a grid of cells: titles above it, its header, its body, and notes below."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.parsing.cells import MISSING, PERSONAL, arrow, as_text, folded, is_text, matches, names_time
from statistician.data.parsing.dates import CLOCK, looks_like_date
from statistician.data.parsing.numbers import Convention, evident_mark, looks_numeric
from statistician.errors import InputError

_EDGE = 300  # rows at each end that are searched for titles and footnotes


@dataclass
class Grid:
    """Cells as they lie in the file, indexed by row number."""

    cells: pd.DataFrame
    comments: list[str] = field(default_factory=list)
    delimiter: str | None = None
    commented_header: list[str] = field(default_factory=list)


@dataclass
class Body:
    """Named columns, each typed or of trimmed text, indexed by row number."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # the text around the table
    delimiter: str | None = None
    has_header: bool = True
    places: list[int] = field(default_factory=list)  # of its columns in the grid
    title: str = ""  # the line above its header

    @cached_property
    def evident_mark(self) -> str | None:
        columns = [column for _, column in self.frame.iloc[:200, :200].items() if is_text(column)]
        return evident_mark(pa.concat_arrays([arrow(column) for column in columns])) if columns else None

    def convention(self, given: str | None) -> Convention:
        return Convention(given, self.evident_mark, self.delimiter)

    def column(self, wanted: object, option: str) -> str:
        """The column that a user means: by name, then by name in any case, then by position."""
        names, text = list(self.frame.columns), str(wanted)
        found = [name for name in names if name == text] or [name for name in names if folded(name) == folded(text)]
        if not found and text.isdecimal() and 1 <= int(text) <= len(names):
            found = [names[int(text) - 1]]
        if len(found) != 1:
            raise InputError(f"{option} names no column: {quoted(text)}. The columns are {listing(names, 20)}.")
        return found[0]


def value_like(cells: Any) -> np.ndarray:
    """Which of an Arrow array's cells look like a number, a date or a time of day."""
    found = looks_numeric(cells) | matches(cells, f"^{CLOCK}$")
    rest = ~found & matches(cells, r"\d")
    found[rest] = [looks_like_date(text) for text in cells.filter(rest).to_pylist()]
    return found


def find_body(grid: Grid) -> Body:
    cells = pd.DataFrame({name: as_text(column) for name, column in grid.cells.items()})
    filled = (cells != "").to_numpy(bool)
    gaps = cells.index[~filled.any(axis=1)]
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    cells = cells.drop(index=_field_widths(cells.iloc[1:3]))
    if cells.empty:
        raise InputError("The file is empty.")
    n = len(cells)
    rows = np.unique([*range(min(n, _EDGE)), *range(max(n - _EDGE, 0), n), *range(0, n, n // _EDGE + 1)])
    text = cells.iloc[rows].to_numpy(object)
    flat = pa.array(text.ravel(), pa.string())
    is_value, is_blank = value_like(flat).reshape(text.shape), matches(flat, MISSING).reshape(text.shape)

    first, last, across = _extent(text, is_value, is_blank)
    body = cells.iloc[rows[first] if first < len(rows) else n : rows[last] + 1]
    if body.empty:
        raise InputError("The file has a header but no data rows.")
    used = (body != "").any().to_numpy()
    names, header_rows = _header(
        text[:first],
        cells.index[rows[:first]].to_numpy(),
        np.asarray(is_value[first : last + 1].any(axis=0)),
        across,
        looks_like_date(text[first, 0]),
    )
    if not header_rows and len(grid.commented_header) == len(used):
        is_personal = PERSONAL.match(grid.commented_header[0]) and looks_like_date(text[first, 0])
        names = names if is_personal else grid.commented_header
    if header_rows:
        _check_overflow(body, names, grid.delimiter)

    keep = used | np.array([bool(name) for name in names])
    frame = body.loc[:, keep].set_axis(
        unique_names([name for name, kept in zip(names, keep, strict=True) if kept]), axis=1
    )
    around = {"above": [i for i in range(first) if i not in header_rows], "below": list(range(last + 1, len(rows)))}
    lines = {i: " ".join(filter(None, text[i])) for side in around.values() for i in side}
    # They are not quoted: an export's preamble often names the customer, and the report will be forwarded.
    notes = [f"{count_rows(len(side))} skipped {where} the table." for where, side in around.items() if side]
    notes += [f"{count_rows(len(grid.comments))} skipped as comments."] * bool(grid.comments)
    notes += ["There is no header, so columns are known by their position."] * (not any(names))
    if frame.shape[1] == 1:  # an empty line in a lone column is a missing value, which keeps its place
        inside = gaps[(gaps > frame.index[0]) & (gaps < frame.index[-1])]
        spaced_out = 2 * len(inside) >= len(frame) or bool(grid.comments and len(inside))
        frame = frame if spaced_out else frame.reindex(frame.index.union(inside), fill_value="")
    remarks, title = [*grid.comments, *lines.values()], lines[around["above"][-1]] if around["above"] else ""
    title = "" if PERSONAL.match(title) else title
    return Body(frame, notes, remarks, grid.delimiter, any(names), cells.columns[keep].tolist(), title)


def _field_widths(rows: pd.DataFrame) -> list[int]:
    """The row of types under a header in the RDB format, such as `5s 20d 14n`."""
    return [number for number, *cells in rows.itertuples() if re.fullmatch(r"(\d+[sdn] ?){2,}", " ".join(cells))]


def unique_names(names: list[str]) -> list[str]:
    """Nameless columns take their position, and namesakes add it."""
    counts = Counter(names)
    return [
        f"column {i}" if not name else f"{name} [{i}]" if counts[name] > 1 else name for i, name in enumerate(names, 1)
    ]


def _extent(text: np.ndarray, is_value: np.ndarray, is_blank: np.ndarray) -> tuple[int, int, bool]:
    """The body's first and last rows, and whether the row above it runs through times."""
    bulk = is_value.any(axis=1)
    is_word = ~is_value & ~is_blank
    columns = np.flatnonzero(is_value[bulk].sum(axis=0) > is_word[bulk].sum(axis=0))
    if not len(columns):
        return 1, len(text) - 1, False
    counts = is_value[:, columns].sum(axis=1)
    # Where "March" stands among "March 3-9" row after row, the first column is of labels.
    if len(columns) > 2 and np.sum(is_word[:, columns[0]] & (counts > 1)) > max(10, bulk.sum() / 10):
        columns = columns[1:]
    # A row of marks alone, such as a column's first missing values, belongs to the body as well.
    marks_only = (
        (text[:, columns] != "").any(axis=1) & is_blank[:, columns].all(axis=1) & ~is_word[:, columns].any(axis=1)
    )
    fits = (counts > 0) & ~is_word[:, columns[0]]
    # A word among times heads or totals the table. Among measurements, "about 2.2" is a bad cell in a row of data.
    leading = text[:, columns[0]]
    if not all(map(_is_time, leading[is_value[:, columns[0]]])):
        has_number = matches(pa.array(leading, pa.string()), r"\b\d")
        fits[1:] |= (has_number & (counts > 1) & (is_word[:, columns].sum(axis=1) == 1))[1:]
    if not fits.any():
        return 1, len(text) - 1, False
    # A title that is just a year or a date is followed by a header, and a first row of data is not.
    sound = fits & (np.append(fits[1:] | marks_only[1:], True) | (counts > 1))
    heads = np.flatnonzero(
        is_word[:, columns].all(axis=1) & np.array([names_time(cell) for cell in text[:, columns[0]]])
    )
    start = heads[0] + 1 if len(heads) and sound[: heads[0]].sum() < 3 and sound[heads[0] :].any() else 0
    # Notes beside a table may hold numbers from the top, above the header of the columns that are filled throughout.
    dense = np.flatnonzero(is_value[bulk].mean(axis=0) > 0.5)
    begin = int(is_value[:, dense].any(axis=1).argmax())
    start = max(start, begin if begin and len(dense) > 1 and is_word[begin - 1, dense].all() else 0)
    first = start + int(np.argmax(sound[start:] if sound.any() else fits))
    if across := first < len(text) - 1 and runs_through_time(text[first][is_value[first]], text[first + 1]):
        first += 1
    labels = np.flatnonzero((text[fits] != "").mean(axis=0) > 0.9)
    is_empty_row = ~is_word[:, columns].any(axis=1) & (text[:, labels] != "").all(axis=1) & (len(labels) > 1)
    last = int(np.flatnonzero(fits | is_empty_row)[-1])
    return first, last, across


def runs_through_time(cells: np.ndarray, under: np.ndarray) -> bool:
    """Whether a row's values are a header of times. A row of data may hold dates, but so does the one `under` it."""
    if len(cells) < 3 or len(set(cells)) < len(cells) or sum(map(looks_like_date, under[:20])) > 1:
        return False
    if all(cell.isdecimal() and len(cell) == 4 and 1000 <= int(cell) <= 2200 for cell in cells):
        steps = np.diff([int(cell) for cell in cells])
        return bool((np.all(steps > 0) or np.all(steps < 0)) and np.median(np.abs(steps)) in (1, 2, 5, 10))
    return all(map(_is_time, cells)) and 2 * sum(map(looks_like_date, cells)) > len(cells)


def _is_time(cell: str) -> bool:
    return looks_like_date(cell) or (len(cell) == 4 and cell.isdecimal())


def _header(
    above: np.ndarray, numbers: np.ndarray, holds_values: np.ndarray, across: bool, is_dated: bool
) -> tuple[list[str], list[int]]:
    """The columns' names, and which of the rows above the body gave them. `numbers` are those rows' in the file."""
    if is_dated:  # "Customer, Jane Roe" names no column
        is_personal = [bool(PERSONAL.match(row[0])) and not names_time(row[0]) and sum(row != "") == 2 for row in above]
        above = np.where(np.array(is_personal, bool)[:, None], "", above)
    columns = np.flatnonzero(holds_values) if holds_values.any() else np.arange(len(holds_values))
    counted = columns[1:] if len(columns) > 1 else columns
    full = [
        i
        for i, row in enumerate(above)
        if 2 * np.sum(row[counted] != "") >= len(counted) and any(c.strip("-=_ |:") for c in row)
    ]
    if not full:
        return [""] * len(holds_values), []
    timed = [i for i in full if any(names_time(cell) for cell in above[i, : columns[0] + 1])]
    # An empty line parts a header from a preamble, unless every other line is empty.
    spacing = 2 if len(numbers) > 2 and np.all(np.diff(numbers) == 2) else 1
    near = [i for i in full if numbers[full[-1]] - numbers[i] == spacing * (full[-1] - i)]
    titled = [i for i in near if folded(above[i, 0]) in ("title", "series", "description")]
    stacked = [i for i in near if all(j in full for j in range(i, full[-1]))]  # the rows that touch the last
    distinct = [i for i in stacked if len(set(above[i, counted])) == len(counted)]
    # A row of units has no plain word above a column of dates.
    is_word = re.fullmatch(r"(?i)(?!utc|gmt|local|yy|dd|mm|unit|ticker)[^\W\d].*", above[full[-1], 0])
    names_dates = is_dated and is_word and not titled and full[-1] in distinct
    last_is_header = across or len(holds_values) == 1 or full[-1] in timed or names_dates
    main = full[-1] if last_is_header else (titled or [i for i in timed if i in stacked][-1:] or distinct or stacked)[0]
    names, used = above[main].tolist(), {main}
    for i in range(stacked[0], len(above)):
        repeated = Counter(name for name in names if name)
        for column, cell in enumerate(above[i] if i != main else ()):
            lone_time = i > main and i not in full and column == columns[0] and names_time(cell)
            if cell and (lone_time or repeated[names[column]] > 1 or (not names[column] and i > main)):
                names[column] = cell if lone_time else f"{names[column]} {cell}".strip()
                used.add(i)
    return names, sorted(used)


def _check_overflow(body: pd.DataFrame, names: list[str], delimiter: str | None) -> None:
    """Digits past the last named column mean that a number was split at its own comma."""
    width = max(i for i, name in enumerate(names) if name) + 1
    if delimiter not in (",", r"\s+") or width == len(names):
        return
    spilled = matches(body.iloc[:, width], r"^[\d.,]+\W*$")
    if spilled.any():
        raise InputError(
            f"There are more cells than the header has names in {row_numbers(body.index[spilled].tolist())}. If a "
            f"number or a date holds a {'comma' if delimiter == ',' else 'space'}, put it in quotation marks."
        )
