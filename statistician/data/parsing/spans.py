"""Stretches of time, such as `13.02.2022 00:00 - 13.02.2022 01:00`. Each stands for its start."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.parsing.cells import matches

_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d)? ?(?:[AaPp][Mm])?"
_ISO = rf"\d{{4}}-\d\d-\d\d(?:[T ]{_TIME_OF_DAY}(?:Z|[-+]\d\d:\d\d)?)?"
_NOTE = r"(?: ?\([A-Za-z/ ]+\))?"  # a zone's name
_FORMS = (
    rf"^(.*\d.*\d){_NOTE}((?: ?[AaPp][Mm]| ?[A-Z]{{1,4}}| \pL+)?) (?:[-–—~]|to|until|bis) (.*\d.*?){_NOTE}$",
    r"^(\pL+\.? \d)() (?:[-–—]|to) (.*\d{4})$",
    r"^(\pL{3,9})() ?(?:[-–]|to) ?(\pL{3,9} \d{4})$",
    r"^(\d{8})() ?[-–] ?(\d{8})$",
    rf"^({_ISO})()(?:/|--|–)({_ISO})$",
    r"^(\d\d?[./]\d\d?[./]\d{2,4})()[-–](\d\d?[./]\d\d?[./]\d{2,4})$",
)
CLOCK_SPAN = rf"^({_TIME_OF_DAY}) ?(?:[-–—]|to|bis) ?{_TIME_OF_DAY}$"
_ANY = "|".join(_FORMS)


def split_span(text: str) -> tuple[str, str] | None:
    """The start and the end, if the text has the form of a span."""
    for form in _FORMS:
        if found := re.match(form.replace(r"\pL", r"[^\W\d]"), text):
            return (found[1] + found[2]).strip(), found[3]
    return None


def has_spans(cells: Any) -> bool:
    """Judged by a sample of an Arrow array."""
    return bool(matches(cells.take(pa.array(range(0, len(cells), len(cells) // 50 + 1), pa.int64())), _ANY).any())


def clock_starts(cells: Any) -> Any:
    """An Arrow array with `14:00` for `14:00-15:00`. An end that hardly varies is an offset from UTC."""
    if len(pc.unique(pc.utf8_slice_codeunits(cells, -5))) <= 2 < len(pc.unique(cells)):
        return cells
    return pc.replace_substring_regex(cells, CLOCK_SPAN, r"\1")
