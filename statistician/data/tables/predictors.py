"""A table as a target and the columns that may explain it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.parsing.cells import MISSING, folded, is_text, matches
from statistician.data.parsing.times import holds_dates
from statistician.data.series import Source
from statistician.data.tables.columns import (
    as_categories,
    as_numbers,
    as_texts,
    check_magnitude,
    identifies_rows,
    left_out,
    spelling_key,
    varies,
    without_wild,
)
from statistician.data.tables.table import Table
from statistician.errors import InputError

MIN_ROWS, MAX_ROWS, MAX_COLUMNS, MAX_CATEGORIES = 20, 200_000, 100, 60
_BLANK = "(missing)"
_DATES_OR_NAMES = "holding dates or identifiers"


@dataclass(frozen=True)
class Predictor:
    name: str
    categories: tuple[str, ...] = ()  # the commonest first; none for a column of numbers


@dataclass(frozen=True)
class Design:
    """How the table was read. It holds none of the rows."""

    target: str
    predictors: tuple[Predictor, ...]
    n: int  # rows that were fitted
    notes: tuple[str, ...]
    source: Source | None

    @property
    def names(self) -> list[str]:
        return [predictor.name for predictor in self.predictors]

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(predictor.categories) for predictor in self.predictors)


@dataclass(frozen=True)
class Cases:
    x: np.ndarray  # (n, D) numbers, and categories as 0, 1, ...; NaN where unknown
    y: np.ndarray | None
    notes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


def as_regression(table: Table, target: str, ignore: Sequence[str], label: str | None = None) -> tuple[Design, Cases]:
    if len(table.frame) > MAX_ROWS:
        raise InputError(
            f"The table has {len(table.frame):,} rows, and the limit is {MAX_ROWS:,}. Use a random sample."
        )
    target = table.column(target, "--target")
    y, remarks = _target(table.frame[target])
    frame, notes = table.frame[~np.isnan(y)], [*table.notes, *remarks]
    if len(frame) < len(y):
        where = row_numbers(table.frame.index[np.isnan(y)].tolist())
        notes.append(f"{count_rows(len(y) - len(frame))} left out for having no {quoted(target)} ({where}).")

    predictors, columns = list[Predictor](), list[np.ndarray]()
    unused: dict[str, list[str]] = {
        _DATES_OR_NAMES: [],
        "being empty or constant": [],
        "having too many categories": [],
    }
    label = label and table.column(label, "--label")
    taken = {target, label or target, *(table.column(name, "--ignore") for name in ignore)}
    for name, column in frame.drop(columns=list(taken)).items():
        predictor = Predictor(str(name), () if _holds_numbers(column) else _categories(column))
        values = _coded(predictor, column)
        if reason := _fault(predictor, column, values, is_alone=frame.shape[1] == 2):
            unused[reason].append(predictor.name)
            continue
        values, remarks = (values, []) if predictor.categories else without_wild(predictor.name, values, frame.index)
        predictors, columns, notes = [*predictors, predictor], [*columns, values], notes + remarks
    notes += [note for reason, names in unused.items() for note in left_out(names, reason)]
    if not predictors:
        raise InputError(" ".join([f"No column is left to explain {quoted(target)}.", *notes[len(table.notes) :]]))
    x, y, originals = np.array(columns).T, y[~np.isnan(y)], table.originals()[~np.isnan(y)]
    check_magnitude(np.c_[x, y])

    if (repeats := _copies(x, y, originals)).any():
        x, y = x[~repeats], y[~repeats]
        notes.append(f"{count_rows(repeats.sum())} left out for repeating another row exactly.")
    _check_size(*x.shape)
    if gaps := [predictor.name for predictor, own in zip(predictors, x.T, strict=True) if np.isnan(own).any()]:
        cells = "1 cell is" if np.isnan(x).sum() == 1 else f"{np.isnan(x).sum():,} cells are"
        notes.append(f"{cells} missing, in {listing(gaps)}. Similar rows stood in for them, at a lower weight.")
    labels = tuple(as_categories(frame[label][~repeats])) if label else ()
    return Design(target, tuple(predictors), len(y), tuple(notes), table.source), Cases(x, y, labels=labels)


def as_cases(table: Table, design: Design) -> Cases:
    """Other rows, read as the fitted ones were. Their columns may be in any order."""
    *found, target = matching_columns(table, [*design.names, design.target], optional=design.target)
    columns, notes = [], [f"Among the rows to predict: {note[0].lower()}{note[1:]}" for note in table.notes]
    for predictor, name in zip(design.predictors, found, strict=True):
        column = table.frame[name]
        columns.append(values := _coded(predictor, column if predictor.categories else numbers_in(column)))
        unknown = [text for text in as_texts(column[np.isnan(values)]) if text.strip()]
        if predictor.categories and unknown:
            notes.append(
                f"In the rows to predict, {quoted(name)} has categories that the fit never saw: {listing(unknown)}. "
                "Those predictions average over the known categories."
            )
    x = np.array(columns).T
    check_magnitude(x)
    return Cases(x, numbers_in(table.frame[target]).to_numpy() if target else None, tuple(notes))


def matching_columns(table: Table, names: Sequence[str], optional: str = "") -> list[str]:
    """The table's own spelling of each name, or nothing for the optional one."""
    spellings = {folded(str(name)): str(name) for name in table.frame}
    found = [name if name in table.frame else spellings.get(folded(name), "") for name in names]
    if absent := [name for name, own in zip(names, found, strict=True) if not own and name != optional]:
        raise InputError(
            f"The rows to predict lack {'the column' if len(absent) == 1 else 'the columns'} {listing(absent, 20)}. "
            f"They have {listing(table.frame.columns, 20)}."
        )
    return found


def numbers_in(column: pd.Series) -> pd.Series:
    """A column of the rows to predict, which held numbers in the fit."""
    column = column.mask(matches(column.fillna(""), MISSING)) if is_text(column) else column
    known = as_numbers(column)
    values = pd.to_numeric(column, errors="coerce").astype(float) if known is None else pd.Series(known, column.index)
    if (faults := column.notna() & values.isna()).any() or column.dtype.kind in "mM":
        row = faults.idxmax()
        raise InputError(
            f"In the rows to predict, {quoted(column[row])} in row {row} of {quoted(column.name)} is not a number."
        )
    return values


def _target(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    name, distinct = quoted(column.name), column.dropna().unique()
    if len(distinct) < 2:
        raise InputError(
            f"The target {name} is {'constant' if len(distinct) else 'empty'}, so there is nothing to explain."
        )
    if not _holds_numbers(column) or len(distinct) == 2:
        held = f"only the values {listing(as_texts(pd.Series(distinct)))}" if len(distinct) == 2 else "text or dates"
        raise InputError(f"The target {name} holds {held}. regress explains a quantity, not a category.")
    return without_wild(str(column.name), column.to_numpy(float, na_value=np.nan), column.index)


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"


def _categories(column: pd.Series) -> tuple[str, ...]:
    counts = Counter(text or _BLANK for text in as_categories(column))
    return tuple(sorted(counts, key=lambda text: (-counts[text], spelling_key(text))))


def _coded(predictor: Predictor, column: pd.Series) -> np.ndarray:
    if not predictor.categories:
        return column.to_numpy(float, na_value=np.nan)
    codes = {spelling_key(category): code for code, category in enumerate(predictor.categories)}
    texts = as_texts(column)
    gap = codes.get(_BLANK, np.nan)
    known = {text: codes.get(spelling_key(text), gap if re.match(MISSING, text) else np.nan) for text in set(texts)}
    return np.array([known[text] for text in texts], float)


def _fault(predictor: Predictor, column: pd.Series, values: np.ndarray, is_alone: bool) -> str:
    if not varies(values):
        return "being empty or constant"
    if not predictor.categories:
        return _DATES_OR_NAMES if identifies_rows(predictor.name, values) and not is_alone else ""
    if holds_dates(column.dropna()) or len(predictor.categories) > len(column) / 2:
        return _DATES_OR_NAMES
    return "having too many categories" if len(predictor.categories) > MAX_CATEGORIES else ""


def _copies(x: np.ndarray, y: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Exact repeats, where chance would seldom make them. A model could pass off noise as signal by looking them up."""
    repeats = pd.Series(originals).duplicated().to_numpy()
    alike = pd.DataFrame(x).value_counts(dropna=False).to_numpy()
    values = np.unique(y[~repeats], return_counts=True)[1]
    by_chance = (alike @ (alike - 1)) / 2 * (values @ (values - 1)) / max(values.sum() ** 2, 1)
    return repeats & (repeats.sum() > 10 * by_chance)


def _check_size(rows: int, columns: int) -> None:
    advice = "Leave some out with --ignore."
    if rows < MIN_ROWS:
        raise InputError(f"The table is too small: it has {rows} usable rows, and needs {MIN_ROWS}.")
    if columns >= rows:
        raise InputError(
            f"There are {columns:,} columns to choose from and only {rows:,} rows, too few to tell which "
            f"matter. {advice}"
        )
    if columns > MAX_COLUMNS:
        raise InputError(f"There are {columns:,} columns to choose from, and the limit is {MAX_COLUMNS}. {advice}")
