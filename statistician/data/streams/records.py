"""Some lines of a large text file, split into cells. A line that cannot be split is set aside, and the rest go on."""

import csv
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.files.comments import MARKED, full_rows
from statistician.data.parsing.cells import matches

LONGEST_RECORD = 20  # lines, for a quoted cell that holds line breaks
_MARK = "\x1f"


@dataclass(frozen=True)
class Layout:
    delimiter: str  # one character, or a pattern for spaces
    names: tuple[str, ...]
    places: tuple[int, ...]  # of the named cells in a line
    label_first: bool = False  # the first cell may begin as a comment does


@dataclass(frozen=True)
class Lines:
    """Blocks of whole lines of UTF-8, from anywhere in a file."""

    text: bytes
    firsts: np.ndarray  # each block's first line number
    counts: np.ndarray
    last_line: int  # of the file


@dataclass(frozen=True)
class Records:
    cells: dict[str, pa.Array]  # empty in a broken record
    lines: np.ndarray
    broken: np.ndarray  # of bool
    prose: np.ndarray  # a sentence or a rule, among the last few records


def split_records(part: Lines, layout: Layout) -> Records:
    """Without blank lines and comments."""
    text = pa.array([part.text.decode(errors="replace")], pa.large_string())
    lines = pc.utf8_rtrim(pc.split_pattern(text, "\n").flatten()[:-1], "\r")
    numbers = np.arange(len(lines)) + np.repeat(part.firsts - part.counts.cumsum() + part.counts, part.counts)
    delimiter = layout.delimiter
    if len(delimiter) > 1:
        spaced = delimiter if b'"' not in part.text else rf'("[^"]*")(?:{delimiter})|{delimiter}'
        lines = pc.replace_substring_regex(pc.utf8_trim_whitespace(lines), spaced, r"\1" * (b'"' in part.text) + "\t")
        delimiter = "\t"
    kept, width = ~matches(lines, rf'^[\s\x1a"{re.escape(delimiter)}]*$|{MARKED}'), max(layout.places) + 1
    if layout.label_first and not kept.all():
        kept[~kept] = full_rows(lines.filter(~kept), layout.delimiter, width)
    broken = matches(lines, "[\ufffd\\x00]") if not part.text.isascii() or b"\0" in part.text else np.zeros_like(kept)
    if b'"' in part.text:
        lines, delimiter = _unquoted(lines, delimiter, kept, broken), _MARK
    lines = lines.filter(kept)
    found = pc.count_substring(lines, delimiter).to_numpy() + 1
    if np.any(found > width):
        found = np.minimum(
            found,
            np.maximum(pc.count_substring(pc.utf8_rtrim(lines, delimiter + " "), delimiter).to_numpy() + 1, width),
        )
    prose = np.zeros(len(lines), bool)
    if width > 1:
        own = re.escape(delimiter)
        prose[-LONGEST_RECORD:] = matches(
            lines[-LONGEST_RECORD:], rf"^[^{own}]*\pL[^{own}]* [^{own}]+({own} [^{own}]*)*{own}*$"
        )
        prose &= (found < width) | matches(lines, f"{own}$")
        prose[-LONGEST_RECORD:] |= ~matches(lines[-LONGEST_RECORD:], rf"[\pN{own}]")
    if (broken := broken[kept] | (found != width)).any():
        lines = pc.if_else(broken, delimiter * width, lines)
    cells = pc.split_pattern(lines, delimiter)
    columns = {name: pc.list_element(cells, place) for name, place in zip(layout.names, layout.places, strict=True)}
    return Records(columns, numbers[kept], broken, prose)


def _unquoted(lines: pa.Array, delimiter: str, kept: np.ndarray, broken: np.ndarray) -> pa.Array:
    """With a mark for each true delimiter. Lines that continue a record stop being `kept`."""
    own = re.escape(delimiter)
    cell = rf'( *"[^"{own}]*"|[^"{own}]*)'
    hard, joined = ~matches(lines, rf"^{cell}({own}{cell})*$"), []
    for k in np.flatnonzero(hard).tolist():
        following = (lines[i].as_py() + " " for i in range(k, min(k + LONGEST_RECORD, len(lines))))
        reader = csv.reader(
            (line[:-1] + "\n" for line in following), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            joined.append(_MARK.join(next(reader)) if kept[k] else "")
            kept[k + 1 : k + reader.line_num] = False
        except csv.Error:
            joined.append("")
            broken[k] = True
    easy = pc.replace_substring(pc.replace_substring(lines, '"', ""), delimiter, _MARK)
    return pc.replace_with_mask(easy, hard, pa.array(joined, lines.type))
