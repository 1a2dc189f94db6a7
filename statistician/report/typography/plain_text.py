"""Making any string printable, and fitting it to a width."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from statistician.report import style
from statistician.report.document import Code
from statistician.report.typography.fonts import MONO_ADVANCE, is_wide, text_width

T = TypeVar("T")

_LINE_END = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# An unclosed direction override in a column name would reverse the sentence around it.
_HIDDEN = re.compile("[\u00ad\u202a-\u202e\u2066-\u2069\ufeff]")


def printable(text: str, line_end: str = " ") -> str:
    text = _LINE_END.sub(line_end, text).replace("\t", " ")
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("\ufffd", _HIDDEN.sub("", text)))


def with_printable_text(node: T) -> T:
    """A copy of a document, or of any part of one, with every string made printable."""
    return _map_printable(node)


def _map_printable(node: Any) -> Any:
    if isinstance(node, str):
        return printable(node)
    if isinstance(node, Code):
        return Code(printable(node.text, line_end="\n"))
    if isinstance(node, tuple | list):
        return tuple(_map_printable(item) for item in node)
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return dataclasses.replace(node, **{name: _map_printable(value) for name, value in vars(node).items()})
    return node


def all_text(node: object) -> str:
    """Every string in a document, or in any part of one, run together."""
    if isinstance(node, str):
        return node
    if isinstance(node, tuple):
        return " ".join(all_text(item) for item in node)
    return all_text(tuple(vars(node).values())) if dataclasses.is_dataclass(node) else ""


def clusters(text: str) -> list[str]:
    """Split into letters, each with its accents, vowel signs and joined consonants."""
    found: list[str] = []
    for character in text:
        attaches = unicodedata.category(character)[0] == "M" or character in "\u200c\u200d"
        if found and (attaches or found[-1][-1] == "\u200d" or unicodedata.combining(found[-1][-1]) == 9):
            found[-1] += character
        else:
            found.append(character)
    return found


def breakable_pieces(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    """Cut up only those words that are wider than a line, so that a hash which fits stays whole."""
    return _cut_words(text, lambda word: text_width(word, size, bold) > width)


def code_pieces(text: str) -> list[str]:
    """As `breakable_pieces`, for a block of fixed-width text."""
    columns = (style.TEXT_WIDTH - 2 * style.BOX_PADDING) / (style.CODE_SIZE * MONO_ADVANCE)
    return _cut_words(text, lambda word: len(word) + sum(map(is_wide, word)) > columns)


def _cut_words(text: str, too_wide: Callable[[str], bool]) -> list[str]:
    pieces = [""]
    for word in re.split("([ \n])", text):
        if len(word) < 2 or not too_wide(word):
            pieces[-1] += word
        else:
            first, *rest = clusters(word)
            pieces[-1] += first
            pieces += rest
    return pieces


def shorten(text: str, width: float, size: float, bold: bool = False) -> str:
    if text_width(text, size, bold) <= width:
        return text
    return _longest_start(text, width - text_width("…", size, bold), size, bold).rstrip() + "…"


def wrap(text: str, width: float, size: float, bold: bool = False, max_lines: int = 2) -> list[str]:
    """Break into lines, shortening the last if the text needs more than `max_lines`."""
    return list(_lines(text.strip(), width, size, bold, max_lines))


def _lines(text: str, width: float, size: float, bold: bool, max_lines: int) -> Iterator[str]:
    for _ in range(max_lines - 1):
        line = _longest_start(text, width, size, bold)
        if line == text:
            break
        if text[len(line)] != " ":
            line = line.rpartition(" ")[0] or line
        yield line.rstrip()
        text = text[len(line) :].lstrip()
    if text:
        yield shorten(text, width, size, bold)


def _longest_start(text: str, width: float, size: float, bold: bool) -> str:
    start = ""
    for cluster in clusters(text):
        width -= text_width(cluster, size, bold)
        if width < -1e-9:
            break
        start += cluster
    return start
