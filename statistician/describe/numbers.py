"""Numbers, lists and units as a careful writer would put them."""

import math
from collections.abc import Sequence

_CURRENCIES = ("$", "€", "£", "¥", "₹")
_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_LONGEST_NAME = 40
_MULTIPLES = {"thousands": "thousand", "millions": "million", "billions": "billion"}


def number(value: float, doubt: float | None = None, digits: int = 2) -> str:
    """So many significant digits, or more where `doubt`, the width of the value's range, would otherwise vanish."""
    places = digits - 1 - _magnitude(value) if value else 0
    if doubt:
        places = min(max(places, -_magnitude(doubt / 3)), places + 13) if value else -_magnitude(doubt)
    if value and not 1e-5 <= abs(value) < 1e15:
        text = f"{value:.{max(places + _magnitude(value), 0)}e}"
    else:
        text = f"{round(value, places) + 0.0:,.{max(places, 0)}f}"
    return text.replace("-", "−")


def reading(value: float, doubt: float) -> str:
    """A value of the series itself."""
    return number(value, doubt, digits=3) if abs(value) > doubt / 10 else aligned([value], doubt)[0]


def aligned(values: Sequence[float], doubt: float) -> list[str]:
    """A column of values, all to one number of decimals."""
    largest = max(map(abs, values))
    if not doubt or not 1e-4 <= max(largest, doubt) < 1e15:
        return [number(value, doubt, 3) for value in values]
    places = min(max(2 - _magnitude(max(largest, doubt)), -_magnitude(doubt / 5)), 12)
    return [f"{round(value, places) + 0.0:,.{max(places, 0)}f}".replace("-", "−") for value in values]


def with_unit(text: str, unit: str) -> str:
    if unit in _CURRENCIES:
        return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
    return text + unit if unit == "%" else f"{text} {_MULTIPLES.get(unit, unit)}".strip()


def is_multiple(unit: str) -> bool:
    return any(word in unit.lower() for word in _MULTIPLES.values())


def percent(share: float) -> str:
    return f"{100 * share:.0f}%".replace("-", "−")


def share(size: float) -> str:
    """A size that is already in per cent."""
    return (
        "under 0.1%"
        if size < 0.1
        else "over 99.9%"
        if 99.9 < size < 100
        else f"{size:.{int(size < 3 or 99 < size < 100)}f}%"
    )


def spelled(amount: int) -> str:
    return _WORDS[amount] if amount < len(_WORDS) else f"{amount:,}"


def chance(probability: float) -> str:
    return "over 99%" if probability > 0.99 else "under 1%" if 0 < probability < 0.005 else percent(probability)


def count(amount: float, noun: str) -> str:
    """`1 year`, `2.5 years`."""
    text = (
        f"{round(amount):,}"
        if abs(amount - round(amount)) < 0.02 * min(amount, 5)
        else number(amount, digits=2 + (amount > 9))
    )
    return f"{text} {noun}" if text == "1" else f"{text} {noun}s"


def join(items: Sequence[str], word: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {word} {items[-1]}"


def some(items: Sequence[str], most: int) -> str:
    """`a, b, c and 4 more`."""
    return join(items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"])


def short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def column_name(name: str) -> str:
    """A bare number would read as a value."""
    return f"column {name}" if name.isdecimal() else short(name)


def quoted(name: str) -> str:
    """A column's name as a name, so that it need not bend into English."""
    return f"“{short(name)}”"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))
