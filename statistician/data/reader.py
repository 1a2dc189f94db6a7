"""Any data to one Series, with a note of every guess and every row left out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statistician.data import wide
from statistician.data.cells import TOTAL, as_text, is_text, matches, names_time
from statistician.data.choosing import choose_rows, choose_value, series_keys, series_labels, value_columns
from statistician.data.layout import Body
from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.numbers import is_numeric, looks_numeric
from statistician.data.options import ReadOptions
from statistician.data.regressors import read_regressors, with_future
from statistician.data.series import GENERIC_NAMES, Series, assemble
from statistician.data.sources import open_data
from statistician.data.table import read_values, without_totals
from statistician.data.times import Times, find_times, finest_rows
from statistician.errors import InputError


def read_series(data: Any, **given: Any) -> Series:
    """`given` takes the fields of `ReadOptions`."""
    return _Opened(data, ReadOptions(**given)).only_series()


def list_series(data: Any, **given: Any) -> list[tuple[str, Callable[[], Series]]]:
    """Every series in a long or wide table: its name, and a call that reads it or raises `InputError`."""
    opened = _Opened(data, ReadOptions(**given))
    body, times, options = opened.body, opened.times, opened.options
    if options.series is not None:
        return [(str(options.series), opened.only_series)]
    values = [opened.value] if opened.value else value_columns(body, times)[0]
    keys = series_keys(body, times, values) if times else []
    if not keys and len(values) == 1:
        return [(values[0], opened.only_series)]
    labels = series_labels(body, keys)
    groups: Any = labels.groupby(labels, sort=False).indices
    timed = ~pd.isna(times.values) if times else np.ones(len(labels), bool)

    def entry(label: str, rows: np.ndarray, value: str) -> tuple[str, Callable[[], Series]]:
        column = value if len(values) > 1 else None
        choosing = replace(options, series=label or None, value=column or options.value)
        return " / ".join(filter(None, [label, column])), partial(opened.series, value, label, rows, choosing)

    return [entry(label, rows, value) for label, rows in groups.items() if timed[rows].any() for value in values]


class _Opened:
    """A table whose times are known, and whose values are too if an option or its shape names them."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self.options = options
        self.body, self.source = open_data(data, options)
        if unfolded := None if options.time or options.value or options.regressor else wide.unfold(self.body):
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
        if self.value and not is_numeric(self.body.frame[self.value]):
            raise InputError(
                "The table has no numeric values." if unfolded else f"The column {quoted(self.value)} is not numeric."
            )

    def only_series(self) -> Series:
        body, options = self.body, self.options
        value, remarks = (self.value, []) if self.value else choose_value(body, self.times, options)
        times = self.times or _row_counts(body, value, options)
        keys = series_keys(body, times, [value])
        chosen, label = choose_rows(body, keys, ~pd.isna(times.values), value, options.series)
        return self.series(value, label, np.flatnonzero(chosen), options, remarks)

    def series(
        self, value: str, label: str, rows: np.ndarray, options: ReadOptions, remarks: Sequence[str] = ()
    ) -> Series:
        """The series in some rows of one column. `options` are those that would choose it."""
        body = self.body
        times = self.times or _row_counts(body, value, options)
        timed = ~pd.isna(times.values[rows])
        notes = [*body.notes, *remarks, *times.notes, *_untimed(body, times, value, rows[~timed])]
        rows, coarser = finest_rows(times, rows[timed])
        column = body.frame[value].iloc[rows]
        numbers = read_values(column, body, options)
        present = ~np.isnan(numbers.values)
        known = read_regressors(self.regressors.iloc[rows], times.values[rows], present, body, options)
        notes += [*coarser, *numbers.notes, *_unvalued(column[~present & ~known.ahead]), *known.notes]
        present &= known.complete

        name = label if label and value.lower() in GENERIC_NAMES else f"{label}: {value}" if label else value
        name = f"{name} ({numbers.unit})" if numbers.unit and numbers.unit not in name else name
        found = times.values[rows][present], numbers.values[present]
        source = self.source and replace(self.source, flags=options.flags())
        past = {name: values[present] for name, values in known.values.items()}
        series = assemble(name, times.name, *found, notes, source, times.unit, times.zone, past)
        return with_future(series, known, times.values[rows])


def _row_counts(body: Body, value: str, options: ReadOptions) -> Times:
    """Observations numbered from 1, for data with no time column."""
    _refuse_hidden_times(body, value)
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


def _refuse_hidden_times(body: Body, value: str) -> None:
    """Numbering the rows would hide gaps and reversals in times that are there but could not be read."""
    for name, column in body.frame.items():
        if name != value and is_text(column) and not is_numeric(column):
            sample = column.iloc[:200]
            if matches(sample, r"\d[-/.:]\d").mean() > 0.8 or (
                names_time(str(name)) and matches(sample, r"\d{4}").mean() > 0.8
            ):
                raise InputError(
                    f"Cannot read the times in {quoted(name)}, such as {quoted(sample.iloc[0])} in row "
                    f"{sample.index[0]}. Write them in full, as in 2024-03-31 or 2024-03-31 14:00."
                )


def _untimed(body: Body, times: Times, value: str, rows: np.ndarray) -> list[str]:
    """Rows without a time are totals, headings and footnotes, unless they look like data with a mistyped date."""
    if not len(rows) or not times.columns:
        return []
    frame = body.frame.iloc[rows]
    cells = [as_text(frame[name]) for name in times.columns]
    label = cells[0].str.cat(cells[1:], sep=" ").str.strip() if len(cells) > 1 else cells[0]
    has_value = looks_numeric(as_text(frame[value]))
    is_summary = matches(label, TOTAL) | matches(label, r"(?i)\b(M13|Q0?5|year|jahr|all)\b|^\d{4} ?[-–] ?\d{4}$")
    mistyped = has_value & matches(cells[-1], r"\d") & ~is_summary
    if mistyped.any() or has_value.sum() > (~pd.isna(times.values)).sum():
        row = int((mistyped if mistyped.any() else has_value).argmax())
        raise InputError(
            f"Cannot read the time {quoted(label.iloc[row])} in row {frame.index[row]}. Correct it, or choose the "
            "time column with --time and the order of a date with --dayfirst or --monthfirst."
        )
    named = f": {listing(label[label != ''])}" if (label != "").any() else ""
    return [f"{count_rows(len(frame))} left out for having no time ({row_numbers(frame.index.tolist())}){named}."]


def _unvalued(cells: pd.Series) -> list[str]:
    if cells.empty:
        return []
    text = as_text(cells)
    marks = f", marked {listing(text[text != ''])}" if (text != "").any() else ""
    count = "1 value is" if len(cells) == 1 else f"{len(cells):,} values are"
    return [f"{count} missing{marks} ({row_numbers(cells.index.tolist())}); nothing was filled in."]
