"""Gaps in a column of labels. `NA` is North America beside EU, and a gap where the file's numbers use it too."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from statistician.data.parsing.cells import MISSING, arrow, is_text, matches

_ALWAYS = r"^(|NaN|NaT|nan|null|NULL|<NA>|#.*)$"


def marks_among_numbers(columns: Iterable[pd.Series]) -> set[str]:
    """How a file writes a missing value, from its numeric columns."""
    found = (cells.filter(matches(cells, MISSING)) for cells in map(arrow, filter(is_text, columns)))
    return {mark for marks in found for mark in pc.unique(marks).to_pylist()}


def lacks_label(column: pd.Series, used: set[str]) -> np.ndarray:
    """Which cells of a text column are gaps. `used` is from `marks_among_numbers`."""
    distinct = pc.unique(arrow(column))
    is_mark = matches(distinct, MISSING)
    shapes = {_shape(label) for label in distinct.filter(~is_mark)[:1000].to_pylist()}

    def is_gap(mark: str) -> bool:
        is_word = mark.isalpha() and mark not in used
        return bool(re.match(_ALWAYS, mark)) or not (is_word or _shape(mark) in shapes)

    return column.isin([*filter(is_gap, distinct.filter(is_mark).to_pylist())]).to_numpy(bool)


def _shape(label: str) -> str:
    """`AA` for EU, `a` for y and `.` for +."""
    return "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else "." for c in label[:8])
