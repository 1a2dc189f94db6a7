"""Several tables in one file or sheet, one under another."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from statistician.data.files.layout import Body, Grid, find_body, runs_through_time, value_like
from statistician.data.notes import listing
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import MISSING, TEXT, TOTAL, arrow, as_text, folded, matches, names_time
from statistician.data.parsing.numbers import is_numeric
from statistician.data.parsing.times import holds_dates
from statistician.errors import InputError

SECTION = "Table"  # the column of titles, for tables that share a header
_MOST_TABLES = 2_000
_SMALL = 16  # cells


def find_tables(grid: Grid) -> list[Body]:
    """Tables with the same header are joined, as when downloads are pasted together."""
    cuts = _cuts(grid.cells)
    if not cuts:
        return [find_body(grid)]
    alike: dict[tuple[str, ...], list[Body]] = {}
    for start, stop in pairwise([0, *cuts, len(grid.cells)]):
        body = find_body(replace(grid, cells=grid.cells.iloc[start:stop]))
        alike.setdefault(tuple(body.frame), []).append(body)
    return [*map(_joined, alike.values())]


def wanted_tables(tables: list[Body], options: ReadOptions) -> list[Body]:
    """Those with the columns that the options name. A few lines of summary beside a large table are no rival to it."""
    if len(tables) == 1:
        return tables
    found = tables
    for name in filter(None, (options.value, options.time, options.series)):
        found = [table for table in found if folded(str(name)) in map(folded, table.frame)] or found
    if options.value and len(found) == len(tables) and not str(options.value).isdecimal():
        Body(pd.DataFrame(columns=[*dict.fromkeys(n for t in tables for n in t.frame)])).column(
            options.value, "--value"
        )
    if options.value:
        found = [table for table in found if any(holds_dates(column) for _, column in table.frame.items())] or found
    largest = max(found, key=lambda table: table.frame.size)
    found = [table for table in found if table is largest or table.frame.size >= max(_SMALL, largest.frame.size / 10)]
    remarks = [*dict.fromkeys(remark for table in tables for remark in table.remarks)]
    remarks += [" ".join(row) for table in tables if table.frame.size < 20 * _SMALL for row in table.frame.to_numpy()]
    return [
        replace(table, remarks=remarks, notes=[f"Of {len(tables)} tables, {_place(table)} was read.", *table.notes])
        for table in found
    ]


def only_table(tables: list[Body]) -> Body:
    if len(tables) > 1:
        names = [name for table in tables for name, column in table.frame.iloc[:, 1:].items() if is_numeric(column)]
        raise InputError(
            f"There are {len(tables)} tables, one under another, with the columns {listing(names, 20)}. Save the one "
            "that you need as a file of its own. For a series, --value chooses a column from any of them."
        )
    return tables[0]


def _place(table: Body) -> str:
    return f"the one in rows {table.frame.index[0]:,} to {table.frame.index[-1]:,}"


def _joined(parts: list[Body]) -> Body:
    if len(parts) == 1:
        return parts[0]
    frame = pd.concat([part.frame for part in parts])
    # Different values for the same first column are different series, and not downloads that overlap.
    distinct = frame.drop_duplicates().iloc[:, 0]
    if all(part.frame.iloc[:, 0].is_unique for part in parts) and distinct.duplicated().mean() > 0.3:
        titles = [part.title for part in parts]
        titles = (
            titles if all(titles) and len(set(titles)) == len(parts) else [f"Table {k + 1}" for k in range(len(parts))]
        )
        frame[SECTION] = pd.array(np.repeat(titles, [len(part.frame) for part in parts]), TEXT)
    return replace(parts[0], frame=frame, notes=[*parts[0].notes, f"{len(parts)} tables with one header were joined."])


def _cuts(cells: pd.DataFrame) -> list[int]:
    """The place of the row after each table but the last. A table is a header with two or more rows under it."""
    if cells.shape[1] < 2:
        return []
    cells = cells.astype(TEXT).fillna("")
    filled = (cells != "").to_numpy(bool).sum(axis=1)
    rows = np.flatnonzero(filled > 1)
    after_gap = np.diff(rows, prepend=-2) > 1
    wordy = np.arange(len(rows))
    for _, column in cells.iloc[:, ::-1].items():  # a few columns rule out nearly every row
        wordy = wordy[~matches(arrow(column).take(rows[wordy]), r"^[^\pL]*\d[^\pL]*$")]
    suspects = np.union1d(
        *(some if len(some) < _MOST_TABLES else some[:1] for some in (wordy, np.flatnonzero(after_gap)))
    )
    suspects = suspects[suspects < len(rows) - 2]
    if len(suspects) < 2:
        return []
    # (3, suspects, columns): each with the two rows under it.
    text = cells.iloc[rows[(suspects + np.arange(3)[:, None]).ravel()]].apply(as_text).to_numpy(object)
    flat, shape = pa.array(text.ravel(), pa.string()), (3, len(suspects), cells.shape[1])
    text, is_value = text.reshape(shape), value_like(flat).reshape(shape)
    is_name = ((matches(flat, r"\pL") & ~matches(flat, MISSING)) | matches(flat, "^[xX]$")).reshape(shape)[0]
    is_total = matches(pa.array(text[0, :, 0], pa.string()), TOTAL)

    heads, cuts = list[int](), list[int]()
    for k, place in enumerate(suspects):
        under = is_value[1, k] & is_value[2, k]
        is_across = runs_through_time(text[0, k][is_value[0, k]], text[1, k])
        names = (is_name[k] | is_across)[under] & (text[0, k] != text[1, k])[under]
        is_apart = after_gap[place] or names_time(text[0, k, 0]) or text[0, k, 0] in text[0, heads, 0]
        is_plain = is_across or (under & ~is_value[0, k]).any()
        if under.any() and names.all() and is_plain and not is_total[k] and (is_apart or not heads):
            cuts += [int(rows[place - 1]) + 1] * bool(heads)
            heads.append(k)
    return cuts
