"""Any data to one Series, with a note of every guess and every row left out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from statistician.data.choosing import (
    choose_rows,
    choose_value,
    has_values,
    is_panel,
    series_keys,
    series_labels,
    value_columns,
    with_labels_filled,
)
from statistician.data.files import wide
from statistician.data.files.layout import Body
from statistician.data.files.sources import open_data, open_tables
from statistician.data.logs.events import Rhythm, is_amount, is_log, is_scheduled, rhythm
from statistician.data.logs.gathering import by_stamp, choose_gathering, gather
from statistician.data.logs.repeats import repeated_rows
from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import ONLY_TOTAL, TOTAL, as_text, matches, names_time
from statistician.data.parsing.numbers import is_numeric, looks_numeric
from statistician.data.parsing.times import Times, find_times, finest_rows
from statistician.data.regressors import read_regressors, with_future
from statistician.data.series import GENERIC_NAMES, Readings, Series, Source, assemble
from statistician.data.tables.table import read_values, without_totals
from statistician.data.time.jitter import on_schedule
from statistician.errors import InputError

_EVENTS = "Number of events"
_BUSY = 30  # rows; in a log, labels that are rarer than this are customers or orders, and not series


def read_series(data: Any, **given: Any) -> Series:
    """`given` takes the fields of `ReadOptions`."""
    options = ReadOptions(**given)
    return _Opened(*open_data(data, options), options).only_series()


def list_series(data: Any, **given: Any) -> list[tuple[str, Callable[[], Series]]]:
    """Every series in a long or wide table: its name, and a call that reads it or raises `InputError`."""
    options = ReadOptions(**given)
    tables, source = open_tables(data, options)
    if len(tables) == 1:
        return _Opened(tables[0], source, options).every_series()
    found, refusals = dict[str, Callable[[], Series]](), []
    for table in tables:
        try:
            found |= dict(_Opened(table, source, options).every_series(name_columns=True))
        except InputError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return list(found.items())


class _Opened:
    """A table whose times are known, and whose values are too if an option or its shape names them."""

    def __init__(self, body: Body, source: Source | None, options: ReadOptions) -> None:
        self.body, self.source, self.options = body, source, options
        if unfolded := None if options.time or options.value or options.regressor else wide.unfold(body, options):
            self.body, options = unfolded, replace(options, time=wide.TIME, value=wide.VALUE)
        self.value = None if options.value is None else self.body.column(options.value, "--value")
        names = list(dict.fromkeys(self.body.column(name, "--regressor") for name in options.regressor))
        self.regressors = self.body.frame[names]
        if self.value in names or (options.time and self.body.column(options.time, "--time") in names):
            raise InputError("A regressor cannot also be the column of values or of times.")
        if names:
            options = replace(options, time=options.time and self.body.column(options.time, "--time"))
            self.body = replace(self.body, frame=self.body.frame.drop(columns=names))
        self.times = find_times(self.body, options, self.value)
        if self.value and not is_numeric(self.body.frame[self.value]) and options.aggregate != "count":
            raise InputError(
                "The table has no numeric values." if unfolded else f"The column {quoted(self.value)} is not numeric."
            )
        if self.times:
            self.body = with_labels_filled(self.body, self.times)
        self.timed = ~pd.isna(self.times.values) if self.times else np.ones(len(self.body.frame), bool)
        self.dates = self.times.values[self.timed] if self.times and self.times.values.dtype.kind == "M" else None

    @cached_property
    def beat(self) -> Rhythm:
        return "regular" if self.dates is None or self.times is None else rhythm(self.dates, self.times.zone)

    @property
    def is_counted(self) -> bool:
        """Whether the rows are events with no amount."""
        if self.value or not self.times or self.options.aggregate == "count":
            return not self.value and bool(self.times)
        return not has_values(self.body, self.times) and (self.beat != "regular" or bool(self.options.per))

    def only_series(self) -> Series:
        body, options = self.body, self.options
        chosen = self.value or self.is_counted
        value, remarks = (self.value, []) if chosen else choose_value(body, self.times, options)
        keys = series_keys(body, self.times or _row_counts(body, str(value), options), [value] if value else [])
        if keys and self._pools(keys, value):
            remarks += [] if options.series else [f"Rows were taken together, whatever their {listing(keys)}."]
            keys = []
        rows, label = choose_rows(body, keys, self.timed, value, options.series)
        return self.series(value, label, np.flatnonzero(rows), options, remarks)

    def every_series(self, name_columns: bool = False) -> list[tuple[str, Callable[[], Series]]]:
        body, times, options = self.body, self.times, self.options
        if options.series is not None:
            return [(str(options.series), self.only_series)]
        columns = [self.value] if self.value else [] if self.is_counted else value_columns(body, times)[0]
        keys = series_keys(body, times, columns) if times else []
        labels = series_labels(body, keys)
        if keys and self._is_log(keys, next(iter(columns), None)) and labels.value_counts().median() < _BUSY:
            keys, labels = [], series_labels(body, [])
        if not keys and len(columns) < 2 and not name_columns:
            return [(next(iter(columns), _EVENTS), self.only_series)]
        groups: Any = labels.groupby(labels, sort=False).indices

        def entry(label: str, rows: np.ndarray, value: str | None) -> tuple[str, Callable[[], Series]]:
            column = value if len(columns) > 1 or (name_columns and not label) else None
            choosing = replace(options, series=label or None, value=column or options.value)
            name = " / ".join(filter(None, [label, column])) or _EVENTS
            return name, partial(self.series, value, label, rows, choosing)

        values: Sequence[str | None] = columns or [None]
        return [
            entry(label, rows, value) for label, rows in groups.items() if self.timed[rows].any() for value in values
        ]

    def _pools(self, keys: list[str], value: str | None) -> bool:
        """Whether rows with different labels go into one series."""
        is_asked = self.options.aggregate not in (None, "none") and self.options.series is None
        return is_asked or self._is_log(keys, value)

    def _is_log(self, keys: list[str], value: str | None) -> bool:
        if self.dates is None or not is_log(self.dates, self.beat, self.body.frame):
            return False
        adds_up = value is None or is_amount(value, self.body.frame) or self.options.aggregate in ("sum", "count")
        return adds_up and not is_panel(series_labels(self.body, keys)[self.timed], self.dates)

    def series(
        self, value: str | None, label: str, rows: np.ndarray, options: ReadOptions, remarks: Sequence[str] = ()
    ) -> Series:
        """The series in some rows of one column, or of their count. `options` are those that would choose it."""
        body = self.body
        times = self.times or _row_counts(body, str(value), options)
        timed = ~pd.isna(times.values[rows])
        notes = [*body.notes, *remarks, *times.notes, *_untimed(body, times, value, rows[~timed])]
        rows, coarser = finest_rows(times, rows[timed])
        rows, repeats = self._once_each(times, rows, value)
        moments, moved = on_schedule(times.values[rows], times.zone)
        column = self._cells(value, rows, options)
        # Among prices, 999 and −99.99 are no marks for a gap.
        is_ledger = value and self.beat in ("bunched", "scattered") and is_amount(value, body.frame)
        numbers = read_values(
            column, body, replace(options, missing=options.missing or "none") if is_ledger else options
        )
        present = ~np.isnan(numbers.values)
        known = read_regressors(self.regressors.iloc[rows], moments, present, body, options)
        notes += [*coarser, *repeats, *moved, *numbers.notes, *_unvalued(column[~present & ~known.ahead]), *known.notes]
        everything = Readings(moments, numbers.values, known.values, times.zone)
        past, ahead = everything.take(present & known.complete), everything.take(known.ahead)

        name = _name(value, label, numbers.unit)
        if how := choose_gathering(past, value and _name(value, "", numbers.unit), body.frame, options):
            record = self.dates if label and self.dates is not None and self.beat != "repeated" else past.times
            labels = body.frame.drop(columns=[*times.columns, value], errors="ignore")
            past = gather(past, how, record, labels.iloc[rows[present & known.complete]])
            ahead = by_stamp(ahead, how) if len(ahead.times) else ahead
            name = _name(None, label, "") if how.aggregate == "count" else name
            name = f"Average {name}" if how.aggregate == "mean" and name.lower() not in GENERIC_NAMES else name
        source = self.source and replace(self.source, flags=options.flags())
        return with_future(assemble(name, times.name, past, notes, source, times.unit), ahead)

    def _cells(self, value: str | None, rows: np.ndarray, options: ReadOptions) -> pd.Series:
        """The values as they were written, or 1 for each thing that is to be counted."""
        if value is None:
            return pd.Series(1.0, self.body.frame.index[rows])
        column = self.body.frame[value].iloc[rows]
        if options.aggregate == "count" and not is_numeric(column):
            return pd.Series(np.where(as_text(column) == "", np.nan, 1.0), column.index)
        return column

    def _once_each(self, times: Times, rows: np.ndarray, value: str | None) -> tuple[np.ndarray, list[str]]:
        moments = times.values[rows]
        if np.all(moments[1:] > moments[:-1]) or len(distinct := np.unique(moments)) == len(rows):
            return rows, []
        others = self.body.frame.drop(columns=times.columns).iloc[rows]
        others[list(self.regressors)] = self.regressors.iloc[rows]
        adds_up = self.dates is not None and (value is None or is_amount(value, others)) and len(distinct) > 1
        repeats = repeated_rows(moments, others, adds_up, not adds_up or is_scheduled(distinct, times.zone))
        note = f"{count_rows(repeats.sum())} left out for repeating another row, as where downloads overlap."
        return rows[~repeats], [note] * bool(repeats.any())


def _name(value: str | None, label: str, unit: str) -> str:
    value = value or _EVENTS
    name = label if label and value.lower() in GENERIC_NAMES else f"{label}: {value}" if label else value
    return f"{name} ({unit})" if unit and unit not in name else name


def _row_counts(body: Body, value: str, options: ReadOptions) -> Times:
    """Observations numbered from 1, for data with no time column."""
    kept, notes = without_totals(body)
    values = read_values(body.frame[value][kept], body, options).values
    if (
        len(values) > 5
        and np.nanmax(np.abs(values[:-1]), initial=0) < abs(values[-1]) / 2.5
        and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0)
    ):
        kept[np.flatnonzero(kept)[-1]] = False
        notes.append("The last value was left out, because it is the sum of the others.")
    if options.value is None and names_time(value) and np.all(np.diff(values) > 0):
        raise InputError(f"There is no numeric column to analyse: {quoted(value)} holds the times.")
    notes.append("There is no time column, so the observations were numbered from 1.")
    return Times("observation", [], np.where(kept, np.cumsum(kept), np.nan), unit="step", notes=notes)


def _untimed(body: Body, times: Times, value: str | None, rows: np.ndarray) -> list[str]:
    """Rows without a time are totals, headings and footnotes, unless they look like data with a mistyped date."""
    if not len(rows) or not times.columns:
        return []
    frame = body.frame.iloc[rows]
    cells = [as_text(frame[name]) for name in times.columns]
    label = cells[0].str.cat(cells[1:], sep=" ").str.strip() if len(cells) > 1 else cells[0]
    has_value = looks_numeric(as_text(frame[value])) if value else matches(label, r"\d")
    is_summary = matches(label, TOTAL) | matches(label, r"(?i)\b(M13|Q0?5|year|jahr|all)\b|^\d{4} ?[-–] ?\d{4}$")
    mistyped = has_value & matches(cells[-1], r"\d") & ~is_summary
    if mistyped.any() or has_value.sum() > (~pd.isna(times.values)).sum():
        row = int((mistyped if mistyped.any() else has_value).argmax())
        raise InputError(
            f"Cannot read the time {quoted(label.iloc[row])} in row {frame.index[row]}. Correct it, or choose the "
            "time column with --time and the order of a date with --dayfirst or --monthfirst."
        )
    totals = label[matches(label, ONLY_TOTAL)]  # other text may name a person
    named = f", such as {quoted(totals.iloc[0])}" if len(totals) else ""
    return [f"{count_rows(len(frame))} left out for having no time ({row_numbers(frame.index.tolist())}){named}."]


def _unvalued(cells: pd.Series) -> list[str]:
    if cells.empty:
        return []
    text = as_text(cells)
    marks = f", marked {listing(text[text != ''])}" if (text != "").any() else ""
    count = "1 value is" if len(cells) == 1 else f"{len(cells):,} values are"
    return [f"{count} missing{marks} ({row_numbers(cells.index.tolist())}); nothing was filled in."]
