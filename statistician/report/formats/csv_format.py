"""CSV in which text stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?![\d.]+$)|[\t\r]")


def to_csv(header: Iterable[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. None and NaN are left empty."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" * bool(_FORMULA.match(value)) + value.replace("\r", " ")
    return None if value != value else value
