"""Text to a grid of cells. The delimiter is the one that leaves the most cells looking like dates and numbers."""

import csv
import io
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.files.comments import full_rows, holds_labels, marked_lines
from statistician.data.files.layout import Grid, value_like
from statistician.data.options import check_size
from statistician.data.parsing.cells import MISSING, TEXT, matches
from statistician.errors import InputError

_NO_DELIMITER, _GAPS, _SPACES = "\x1f", r"\s{2,}|\t", r"\s+"
_CHUNK = 8_000  # rows held as Python strings at once
_LONGEST = 20_000  # characters of a line that are looked at
_DELIMITERS = ("\t", ";", "|", ",", _GAPS, _SPACES, _NO_DELIMITER)


def split_text(text: str) -> Grid:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    check_size(rows=text.count("\n"))
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    is_filled = matches(lines, r"\S")
    is_comment = _comments(lines, is_filled)
    comments = dict(zip((np.flatnonzero(is_comment) + 1).tolist(), lines.filter(is_comment).to_pylist(), strict=True))
    lines = pc.if_else(is_comment, "", lines)
    filled = np.flatnonzero(is_filled & ~is_comment)
    if not len(filled):
        raise InputError("The file is empty" + (", apart from comments." if comments else "."))
    delimiter = _delimiter(_sample(lines, filled))

    if delimiter == _GAPS:
        lines, separator = pc.replace_substring_regex(pc.utf8_trim_whitespace(lines), _GAPS, "\t"), "\t"
    else:
        separator = delimiter
    counts = pc.count_substring_regex(lines, _SPACES) if delimiter == _SPACES else pc.count_substring(lines, separator)
    width = pc.max(counts).as_py() + 1
    check_size(len(lines), width)
    if comments or delimiter == _GAPS:
        text = "\n".join(lines.to_pylist())
    del lines, counts
    try:
        chunks = pd.read_csv(
            io.BytesIO(text.encode()), sep=separator, header=None, names=range(width), dtype=TEXT, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, index_col=False, low_memory=False, chunksize=_CHUNK,
        )  # fmt: skip
        cells = pd.concat(chunks)
    except pd.errors.ParserError as error:
        opened = re.search(r"EOF inside string starting at row (\d+)", str(error))
        cause = f"a quotation mark in row {int(opened[1]) + 1} is never closed" if opened else str(error).strip()
        raise InputError(f"The file cannot be split into columns: {cause}.") from None
    cells.index += 1
    heading = comments.get(max((row for row in comments if row <= filled[0]), default=0), "")
    names = _fields(heading.strip().lstrip("#/% ")[:_LONGEST], delimiter)
    return Grid(cells, list(comments.values()), delimiter, names)


def _comments(lines: Any, is_filled: np.ndarray) -> np.ndarray:
    marked = marked_lines(lines)
    if not marked.any():
        return marked
    likely = np.flatnonzero(is_filled & (~marked | matches(lines, r"^\s*#[\pL\pN].*[,;|\s].*\d")))
    if not len(likely):
        return marked
    delimiter = _delimiter(sample := _sample(lines, likely))
    rows = [_fields(line, delimiter) for line in sample]
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    header, *others = [row or [""] for row in rows if len(row) >= usual]
    heading, leading, width = header[0], [row[0] for row in others], len(header)
    if holds_labels(heading, leading):
        plain = np.flatnonzero(is_filled & ~marked)
        under_header = np.flatnonzero(marked) > (plain[0] if len(plain) else -1)
        marked[marked] = ~(full_rows(lines.filter(marked), delimiter, width) & under_header)
    return marked


def _sample(lines: Any, rows: np.ndarray) -> list[str]:
    return [line[:_LONGEST] for line in lines.take(np.union1d(rows[:60], rows[:: len(rows) // 60 + 1])).to_pylist()]


def _delimiter(sample: list[str]) -> str:
    return max(_DELIMITERS, key=lambda candidate: _merit(sample, candidate))


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter in (_GAPS, _SPACES):
        line, delimiter = re.sub(delimiter, "\t", line.strip()), "\t"
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _merit(sample: list[str], delimiter: str) -> tuple[float, ...]:
    """The share of lines that split alike and cleanly, then whether a header agrees."""
    rows = [_fields(line, delimiter) for line in sample]
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    bounds = np.cumsum([len(row) for row in rows])[:-1]
    is_value = value_like(cells)
    # Text is fine as a label, but a label with a delimiter between two digits is a line split in the wrong place.
    is_wreck = ~is_value & ~matches(cells, MISSING) & matches(cells, r'\d"?\s*[,;\t| ]\s*"?[-$(]?\d|[;\t]|\PL\||\|\PL')
    values, wrecks = ([int(part.sum()) for part in np.split(flags, bounds)] for flags in (is_value, is_wreck))
    data = [i for i, count in enumerate(values) if count] or list(range(len(rows)))
    width = Counter(len(rows[i]) for i in data).most_common(1)[0][0]
    if width == 1 and delimiter != _NO_DELIMITER:
        return (-1.0,)
    clean = sum(1 / (1 + wrecks[i]) * (1 if len(rows[i]) == width else 0.9) for i in data if values[i]) / len(rows)
    has_header = any(len(row) == width for row, count in zip(rows[: data[0] + 1], values, strict=False) if not count)
    return round(clean, 1), has_header and data[0] > 0 and len(rows[data[0] - 1]) == width, clean
