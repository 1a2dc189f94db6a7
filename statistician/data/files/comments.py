"""Which lines of a text file are comments. `#1001,2024-03-01,97` under `invoice,date,amount` is not one."""

import re
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.files.layout import value_like
from statistician.data.parsing.cells import matches, names_time

MARKED = r"^\s*(#([^A-Z]|[A-Z][^/A-Z]|[A-Z]{2,}([^A-Z!?/]|$)|.?$)|//|%[ %])"  # but not #N/A or #REF!
_OPENS_A_QUOTE = r'(^|[,;\t|]) *"([^"]|"")*$'


def marked_lines(lines: Any) -> np.ndarray:
    """Those of an Arrow array that begin as a comment does, unless they continue a quoted cell."""
    marked = matches(lines, MARKED)
    if not marked.any():
        return marked
    marked[marked] = ~matches(lines.filter(marked), r"^#( of \pL|[,;\t|] ?\pL)")  # a header that begins with a count
    opened = None
    for row in np.flatnonzero(pc.count_substring(lines, '"').to_numpy() % 2).tolist():
        if opened is not None:
            marked[opened : row + 1], opened = False, None
        elif not marked[row] and re.search(_OPENS_A_QUOTE, lines[row].as_py()):
            opened = row
    return marked


def holds_labels(heading: str, cells: list[str]) -> bool:
    """Whether a first column's cells may begin with a mark. Before a time or a measurement, it switches a row off."""
    cells = [cell for cell in cells if not cell.startswith("#")]
    values = [*compress(cells, value_like(pa.array(cells, pa.string())))]
    is_word = len(heading) > 1 and not any(map(str.isdigit, heading))
    is_numbered = is_word and not names_time(heading) and all(map(str.isdecimal, values))
    return is_numbered or 2 * len(values) <= len(cells)


def full_rows(lines: Any, delimiter: str, width: int) -> np.ndarray:
    """Which marked lines have the cells of a row of data. Prose has a space after its mark, and no cell of digits."""
    is_spaced = len(delimiter) > 1
    gap = f"(?:{delimiter})" if is_spaced else f"[{delimiter}]"
    bare = pc.replace_substring_regex(lines, r'"([^"]?)[^"]*"', r"\1")
    cells = 1 + pc.count_substring_regex(pc.utf8_trim_whitespace(bare) if is_spaced else bare, gap).to_numpy()
    is_label, has_number = matches(bare, r"^\s*#[\pL\pN]"), matches(bare, rf"{gap}[-+$(]?\d") & (not is_spaced)
    is_cut = (cells > 2) & (cells < width)  # some programs leave off a row's last cells when they are empty
    return (width > 1) & np.where(cells == width, is_label | has_number, is_label & has_number & is_cut)
