"""A table as measurements: columns of numbers, in views, and perhaps in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.times import find_times
from statistician.data.series import Source
from statistician.data.tables.columns import (
    as_categories,
    as_numbers,
    check_magnitude,
    identifies_rows,
    left_out,
    varies,
    without_wild,
)
from statistician.data.tables.table import Table
from statistician.data.time.axis import Axis, place
from statistician.data.time.jitter import on_schedule
from statistician.data.time.schedule import next_times
from statistician.errors import InputError

MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 20, 200_000, 300
MIN_RECORDING, _MOST_FORECASTS = 10, 10_000


@dataclass(frozen=True)
class Limits:
    columns: int = 2  # the fewest
    timed_rows: int = 5_000  # the most


@dataclass(frozen=True)
class Timing:
    name: str
    axis: Axis
    times: np.ndarray  # (n,) as the data gave them
    steps: np.ndarray  # (n,) since the start of the row's own recording
    recordings: np.ndarray  # (n,) each row's number in `names`
    names: tuple[str, ...]  # one empty name, without --sequence

    @property
    def longest(self) -> int:
        return int(np.bincount(self.recordings).argmax())

    def horizon(self, wanted: int | None) -> int:
        """By default a tenth of a typical recording."""
        if wanted and wanted > 1 and wanted * len(self.names) > _MOST_FORECASTS:
            raise InputError(
                f"The forecasts would have over {_MOST_FORECASTS:,} steps in all. Give a smaller --horizon."
            )
        usual = int(np.clip(np.median(np.bincount(self.recordings)) // 10, 2, 50))
        return wanted or min(usual, max(_MOST_FORECASTS // len(self.names), 1))

    @cached_property
    def _by_recording(self) -> list[np.ndarray]:
        return np.split(np.lexsort((self.steps, self.recordings)), np.bincount(self.recordings).cumsum()[:-1])

    def rows(self, recording: int) -> np.ndarray:
        """In order of time."""
        return self._by_recording[recording]

    def future(self, recording: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The next times of one recording, and their steps."""
        rows = self.rows(recording)
        x = self.axis.steps(self.times[rows])
        times = next_times(self.axis, self.times[rows], x, horizon)
        return times, self.steps[rows[-1]] + self.axis.steps(times) - x[-1]


@dataclass(frozen=True)
class Measures:
    """How the table was read. Every row is kept, in the file's order."""

    n: int
    names: tuple[str, ...]
    views: tuple[tuple[int, ...], ...]  # the columns of each
    label_name: str
    labels: tuple[str, ...]  # one for each row, or none
    timing: Timing | None
    notes: tuple[str, ...]
    source: Source | None
    originals: np.ndarray | None = None  # as `Table.originals`


def as_measures(
    table: Table,
    label: str | None,
    ignore: Sequence[str],
    views: Sequence[Sequence[str]],
    sequence: str | None,
    limits: Limits,
    **reading: Any,
) -> tuple[Measures, np.ndarray]:
    """Also the values (n, D), with NaN where missing."""
    frame, options = table.frame, ReadOptions(**reading)
    label, sequence = label and table.column(label, "--label"), sequence and table.column(sequence, "--sequence")
    is_timed = options.time is not None or sequence is not None
    if len(frame) > (most := limits.timed_rows if is_timed else MAX_ROWS):
        limit = f"{most:,} with --time or --sequence. Thin" if is_timed else f"{most:,}. Sample"
        raise InputError(f"The table has {len(frame):,} rows, and the limit is {limit} the rows.")
    timing, taken, notes = _timing(table, sequence, options) if is_timed else (None, [], [])
    taken += [label, sequence, *(table.column(name, "--ignore") for name in ignore)]
    named = [[table.column(name, "--view") for name in view] for view in views]
    wanted = [name for view in named for name in view]
    if clash := [name for name in wanted if wanted.count(name) > 1 or name in taken]:
        raise InputError(f"A column may have only one role, but {listing(clash)} is in a view and is named again.")

    columns, unused = {}, {"holding text, dates or identifiers": list[str](), "being empty or constant": []}
    for name in wanted or [name for name in frame if name not in taken]:
        values = as_numbers(frame[name])
        if values is None or (not wanted and identifies_rows(name, values)):
            unused["holding text, dates or identifiers"].append(name)
        elif not varies(values):
            unused["being empty or constant"].append(name)
        else:
            columns[name], remarks = without_wild(name, values, frame.index)
            notes += remarks
    notes += [note for reason, names in unused.items() for note in left_out(names, reason)]
    notes += left_out([name for name in frame if wanted and name not in (*wanted, *taken)], "being in no view")
    names, values = list(columns), np.array([*columns.values()]).reshape(len(columns), len(frame)).T
    groups = tuple(tuple(names.index(name) for name in view if name in columns) for view in named or [names])
    if named and not all(groups):
        raise InputError(f"The view {listing(named[groups.index(())])} has no column of numbers that vary.")
    check_magnitude(values)
    empty = np.isnan(values).all(1)
    _check_size(int((~empty).sum()), len(names), limits.columns)
    if missing := int(np.isnan(values).sum()):
        notes.append(
            f"{'1 cell is' if missing == 1 else f'{missing:,} cells are'} missing. Only the known cells were fitted."
        )
    if empty.any():
        placed = "placed by time alone" if timing else "left blank in the results"
        notes.append(
            f"{count_rows(empty.sum())} {placed}, for having no values ({row_numbers(frame.index[empty].tolist())})."
        )
    labels = tuple(as_categories(frame[label])) if label else ()
    return Measures(
        len(frame),
        tuple(names),
        groups,
        label or "",
        labels,
        timing,
        (*table.notes, *notes),
        table.source,
        table.originals(),
    ), values


def _timing(table: Table, sequence: str | None, options: ReadOptions) -> tuple[Timing, list[Any], list[str]]:
    """Also the columns that it took, and notes."""
    frame = table.frame
    recordings, names = pd.factorize(pd.Series(as_categories(frame[sequence]) if sequence else [""] * len(frame)))
    if sequence and "" in names:
        rows = row_numbers(frame.index[recordings == names.get_loc("")].tolist())
        raise InputError(f"{quoted(sequence)} is empty in {rows}. Every row must name its recording.")
    text = frame.apply(lambda column: column.fillna("") if column.dtype.kind == "O" else column)
    if found := options.time is not None and find_times(Body(text), options, None):
        name, times, unit, zone, taken, notes = (
            found.name,
            found.values,
            found.unit,
            found.zone,
            found.columns,
            found.notes,
        )
    else:
        name, times, unit, zone, taken = (
            "row",
            pd.Series(recordings).groupby(recordings).cumcount().to_numpy() + 1.0,
            "step",
            None,
            [],
        )
        notes = ["Without --time, each recording's rows were taken to be evenly spaced, in the file's order."]
    if (untimed := pd.isna(times)).any():
        raise InputError(f"Cannot read the time in {row_numbers(frame.index[untimed].tolist())} of {quoted(name)}.")
    times, moved = on_schedule(times, zone)
    if (repeats := pd.DataFrame({"of": recordings, "at": times}).duplicated().to_numpy()).any():
        advice = (
            "Keep one row for each time."
            if sequence
            else "If the file holds several recordings, name their column with --sequence."
        )
        raise InputError(f"The time in {row_numbers(frame.index[repeats].tolist())} repeats an earlier one. {advice}")
    if np.bincount(recordings, minlength=1).max() < MIN_RECORDING:
        raise InputError(f"No recording has the {MIN_RECORDING} rows that are needed to follow it through time.")
    longest = np.sort(times[recordings == np.bincount(recordings).argmax()])
    timing = Timing(name, place(longest, unit, zone)[0], times, np.zeros(len(times)), recordings, tuple(names))
    steps = np.zeros(len(times))
    for own in map(timing.rows, range(len(names))):
        x = timing.axis.steps(times[own := own[np.argsort(times[own])]])
        steps[own] = x - x[0]
    return replace(timing, steps=steps), list(taken), [*notes, *moved]


def _check_size(rows: int, columns: int, fewest: int) -> None:
    if rows < MIN_ROWS or columns < fewest:
        raise InputError(
            f"The table is too small: it has {rows:,} rows and {columns:,} columns of numbers that vary, and needs "
            f"{MIN_ROWS} rows and {fewest} column{'s' * (fewest > 1)}."
        )
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns of numbers, and the limit is {MAX_COLUMNS}. Try `statistician matrix`."
        )
