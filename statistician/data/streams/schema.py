"""What the columns of a stream hold, judged from a sample, and their cells as standardised numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from statistician.data.notes import listing
from statistician.data.parsing.cells import TEXT, as_text, folded
from statistician.data.parsing.labels import lacks_label
from statistician.data.parsing.times import holds_dates
from statistician.data.tables.columns import (
    as_categories,
    check_magnitude,
    identifies_rows,
    left_out,
    spelling_key,
    usual_step,
    varies,
)
from statistician.errors import InputError

MAX_COLUMNS, MAX_LEVELS = 100, 50
_LEAST_STEP = 1e-3  # of the scale
_REASONS = (
    "holding free text, dates or identifiers",
    "being empty or constant",
    "being a copy, multiple or sum of others",
)


@dataclass(frozen=True)
class Column:
    """A number x is coded as (x − centre) / scale. A category is its place in `levels`, or one past them."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    step: float = 0.0  # between neighbouring values, in units of the scale
    levels: tuple[str, ...] = ()

    def code(self, text: str) -> int:
        return self._codes.get(level_key(text), len(self.levels))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level_key(level): code for code, level in enumerate(self.levels)}

    def value(self, x: Any) -> Any:
        return self.centre + self.scale * x

    def level(self, code: float) -> str:
        return (*self.levels, "(other)")[int(code)]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    unused: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def log_scales(self) -> np.ndarray:
        return np.log([column.scale for column in self.columns])

    def matched(self, names: Sequence[str], excused: Sequence[str], what: str, partial: bool = False) -> list[str]:
        """Another table's own spelling of each column, or "" for one that it may lack."""
        spellings, ours = {folded(name): name for name in names}, {*map(folded, (*self.names, *self.unused, *excused))}
        found = [name if name in names else spellings.get(folded(name), "") for name in self.names]
        absent = [name for name, own in zip(self.names, found, strict=True) if not own and not partial]
        extra = [name for name in names if folded(name) not in ours]
        if absent or extra:
            faults = [f"lacks {listing(absent, 20)}"] * bool(absent) + [
                f"has {listing(extra, 20)}, which the model does not know"
            ] * bool(extra)
            raise InputError(
                f"The table {what} {', and '.join(faults)}. The model's columns are {listing(self.names, 20)}."
            )
        return found


def level_key(text: str) -> str:
    """1, 1.0 and true are one category."""
    key = spelling_key(text)
    try:
        return repr(float({"true": "1", "false": "0"}.get(key, key).replace(",", ".")))
    except ValueError:
        return key


def text_column(cells: pa.Array) -> pd.Series:
    return as_text(pd.Series(cells, dtype=TEXT))


def category_column(name: str, cells: pa.Array, marks: set[str]) -> Column | None:
    """With the commonest categories. None when they cover little, as in names or free text.

    `marks` are those that the file's numbers use for a gap.
    """
    text = text_column(cells)
    counts = Counter(as_categories(text[~lacks_label(text, marks)]))
    common = sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
    if len(counts) > max(counts.total() / 3, 2) or 2 * sum(map(counts.__getitem__, common)) < counts.total():
        return None
    return Column(name, levels=tuple({level_key(level): level for level in reversed(common)}.values())[::-1])


def infer_schema(
    cells: dict[str, pa.Array], numbers: dict[str, np.ndarray], taken: Sequence[str], marks: set[str]
) -> Schema:
    """`numbers` holds the values of those columns of `cells` that are numeric."""
    columns, reasons = [], {reason: list[str]() for reason in _REASONS}
    for name in (name for name in cells if name not in taken):
        if (values := numbers.get(name)) is not None and len(np.unique(known := values[~np.isnan(values)])) > 2:
            check_magnitude(known)
            column = None if identifies_rows(name, known) else _number_column(name, known)
        elif values is not None:
            column = (
                Column(name, levels=tuple(f"{value:.15g}" for value in np.unique(known)))
                if varies(known)
                else Column(name)
            )
        else:
            column = None if holds_dates(text_column(cells[name])) else category_column(name, cells[name], marks)
        if column is None or (not column.step and len(column.levels) < 2):
            reasons[_REASONS[column is not None]].append(name)
        else:
            columns.append(column)
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"The table has {len(columns):,} usable columns, and the limit is {MAX_COLUMNS}. Drop some with --ignore."
        )
    reasons[_REASONS[2]] = _copies([column for column in columns if column.step], numbers)
    columns = [column for column in columns if column.name not in reasons[_REASONS[2]]]
    notes = tuple(note for reason, names in reasons.items() for note in left_out(names, reason))
    if not columns:
        raise InputError(" ".join(["No column holds numbers or categories that vary.", *notes]))
    return Schema(tuple(columns), tuple(name for name in cells if name not in {c.name for c in columns}), notes)


def _number_column(name: str, known: np.ndarray) -> Column:
    """A few wild values do not set the scale."""
    inner = np.clip(known, *np.quantile(known, [0.01, 0.99], method="nearest"))
    scale = float(inner.std() if varies(inner) else known.std())
    return Column(name, float(inner.mean()), scale, max(min(usual_step(known) / scale, 3.0), _LEAST_STEP))


def _copies(columns: list[Column], numbers: dict[str, np.ndarray]) -> list[str]:
    """Those that are straight functions of earlier ones, which would make the density infinite."""
    kept, copies = list[np.ndarray](), []
    for column in columns:
        own = (numbers[column.name][:: len(numbers[column.name]) // 2000 + 1] - column.centre) / column.scale
        # Gaps in the other columns may leave too few whole rows, so each is also tried alone.
        singles = [[other] for other in kept] if np.isnan(kept).any() else []
        if any(_follows(own, others) for others in (kept, *singles)):
            copies.append(column.name)
        else:
            kept.append(own)
    return copies


def _follows(values: np.ndarray, others: list[np.ndarray]) -> bool:
    table = np.array([values, np.ones(len(values)), *others]).T
    y, x = np.split(table[np.all(np.abs(table) < 100, axis=1)], [1], axis=1)
    return len(y) > x.shape[1] + 10 and varies(y[:, 0]) and np.abs(x @ np.linalg.lstsq(x, y)[0] - y).max() < 1e-5
