"""What the table commands ask of a column."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from statistician.data.notes import listing, quoted, row_numbers
from statistician.data.parsing.cells import IDENTIFIER
from statistician.data.tables.table import yes_or_no
from statistician.errors import InputError


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """Answers count as 1 and 0. None for other text, and for dates."""
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    return None if column.dtype.kind in "mM" else yes_or_no(column)


def as_texts(column: pd.Series) -> list[str]:
    def text(value: object) -> str:
        return f"{value:.15g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")

    return ["" if pd.isna(value) else text(value) for value in column]


def spelling_key(text: str) -> str:
    """Equal for spellings that differ in case, spacing, Unicode form or a closing full stop."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return key.removesuffix(".") or key


def as_categories(column: pd.Series) -> list[str]:
    """Each cell in the commonest spelling of its category."""
    texts = as_texts(column)
    keys = {text: spelling_key(text) for text, _ in Counter(texts).most_common()}
    commonest = {key: text.strip() for text, key in reversed(keys.items())}
    return [commonest[keys[text]] for text in texts]


def identifies_rows(name: str, values: np.ndarray) -> bool:
    """Distinct whole numbers under a name such as `id`, or a count of the rows in a first column that has no name."""
    if np.any(values % 1 != 0) or len(np.unique(values)) < len(values):
        return False
    return bool(IDENTIFIER.search(name)) or (name == "column 1" and np.ptp(values) == len(values) - 1)


def varies(values: np.ndarray) -> bool:
    return bool(np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf))


def usual_step(values: np.ndarray) -> float:
    """The median distance between neighbouring values, which is 1 for counts."""
    return float(np.median(np.diff(np.unique(values[~np.isnan(values)]))))


def without_wild(name: str, values: np.ndarray, rows: pd.Index) -> tuple[np.ndarray, list[str]]:
    """NaN for the few values that lie beyond all the others by over three times their range, as typing slips do."""
    ordered = np.sort(values[~np.isnan(values)])
    few = 1 + len(ordered) // 100
    core = ordered[few:-few]
    if len(np.unique(core)) < 10:
        return values, []
    gaps = np.flatnonzero(np.diff(ordered) > 3 * np.ptp(core))
    low, high = ordered[max(gaps[gaps < few] + 1, default=0)], ordered[min(gaps[gaps >= few], default=-1)]
    if not (wild := (values < low) | (values > high)).any():
        return values, []
    found = f"{listing(f'{value:.7g}' for value in values[wild])} ({row_numbers(rows[wild].tolist())})"
    return np.where(wild, np.nan, values), [
        f"In {quoted(name)}, taken as missing for lying far from the rest: {found}."
    ]


def check_magnitude(values: np.ndarray) -> None:
    if not np.all(np.nan_to_num(np.abs(values)) < 1e100):
        raise InputError(f"The values reach {np.nanmax(np.abs(values)):g}; rescale them to within 1e100.")


def left_out(columns: Sequence[str], reason: str) -> list[str]:
    lead = "1 column was" if len(columns) == 1 else f"{len(columns):,} columns were"
    return [f"{lead} left out for {reason}: {listing(columns)}."] if columns else []
