"""Numbers that stand for "no reading", such as -99.99."""

import re
from collections.abc import Sequence

import numpy as np

from statistician.errors import InputError

_NINES = r"-?9{2,}(\.9+)?|-9(\.9+)?|-32768|-8888?|-7777?"
_SPEAKS_OF_MISSING = r"(?i)missing|no.?data|no (reading|value|observation)|fill.?value|not available|unavailable|fehl"


def missing_marks(values: np.ndarray, remarks: Sequence[str], given: str | None) -> list[float]:
    """The marks among the values: those that the file's remarks declare, and look-alikes far outside the rest."""
    if given is not None:
        try:
            return [] if str(given).lower() == "none" else [float(mark) for mark in str(given).split(",")]
        except ValueError:
            raise InputError(f"--missing takes numbers, such as -99,999, or none; not '{given}'.") from None
    distinct = np.unique(values[np.isfinite(values)])
    extremes = dict.fromkeys([*distinct[:3].tolist(), *distinct[-3:].tolist()])
    suspects = [value for value in extremes if _is_nines(value) or value == -1 or abs(value) >= 1e20]
    marks = [value for value in _declared(remarks) if value in distinct]
    rest = distinct[~np.isin(distinct, [*suspects, *marks])]
    return marks + [
        value for value in suspects if value not in marks and len(rest) > 1 and _is_apart(value, rest, values)
    ]


def mark_note(mark: float) -> str:
    return f"{mark:.7g} was read as a mark for a missing value; --missing none keeps it."


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(_NINES, f"{value:.7g}" if abs(value) < 1e6 else f"{value:.15g}"))


def _declared(remarks: Sequence[str]) -> list[float]:
    found = []
    for remark in remarks:
        if re.search(_SPEAKS_OF_MISSING, remark):
            numbers = [
                float(text.replace(",", ".")) for text in re.findall(r"(?<![\w.-])-?\d+(?:[.,]\d+)?(?![\w%-])", remark)
            ]
            found += [number for number in numbers if number < 0 or _is_nines(number)]
    return list(dict.fromkeys(found))


def _is_apart(value: float, rest: np.ndarray, values: np.ndarray) -> bool:
    width, gap = rest[-1] - rest[0], max(rest[0] - value, value - rest[-1])
    repeated = np.sum(values == value) > 1
    if abs(value) >= 1e20:
        return bool(gap > 1e6 * width)
    if abs(value) < 10:  # small enough to be a real value, or a real outlier, so it must recur
        only_negative = value < 0 <= rest[0] and bool(np.any(rest % 1))
        return bool(repeated and (only_negative or gap > 3 * width))
    if value < 0:
        return bool(rest[0] >= 0 or gap > width or (repeated and gap > width / 4))
    return bool(gap > 3 * width and (repeated or value > 100))
