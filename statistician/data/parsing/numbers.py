"""Columns of numbers as people write them. One decimal mark holds for a whole column."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.notes import listing, quoted
from statistician.data.parsing.cells import MISSING, NUMBER, arrow, is_text, matches
from statistician.errors import InputError

WORKBOOK = "workbook"  # in place of a delimiter: a number left as text there was typed in a foreign style
_BARE = r"^[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?$"
_INFINITE = r"(?i)^[-+−]?(inf|infinity|∞)$"
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}
# Provisional, estimated, revised, break in the series, unreliable.
_FLAGS = {"p", "e", "r", "b", "u", "P", "E", "R", "ep", "be", "bp"}


@dataclass(frozen=True)
class Convention:
    """What is known of the decimal mark before looking at a column: `point`, `comma` or nothing."""

    given: str | None = None
    seen: str | None = None  # in the file's other columns
    delimiter: str | None = None


@dataclass
class Numbers:
    values: np.ndarray  # NaN where there is none
    unreadable: np.ndarray  # cells with digits in them that are not numbers
    unit: str = ""
    notes: list[str] = field(default_factory=list)
    mark: str = "point"


def looks_numeric(cells: Any) -> np.ndarray:
    return matches(cells, NUMBER) | matches(cells, _INFINITE)


def is_numeric(column: pd.Series) -> bool:
    """Whether most of what a column holds, judged by a sample, is numbers."""
    if not is_text(column):
        return (
            pd.api.types.is_numeric_dtype(column)
            and not pd.api.types.is_complex_dtype(column)
            and bool(column.notna().any())
        )
    filled = column[column != ""]
    sample = arrow(filled.iloc[:: len(filled) // 2000 + 1])
    if matches(sample, r"^#\d|^\d+\.\d+\.\d+\.\d\d?$").any():  # 2002 beside #2001 is a name, as is 10.0.0.1
        return False
    return bool(2 * looks_numeric(sample).sum() > (~matches(sample, MISSING)).sum())


def evident_mark(cells: Any) -> str | None:
    """The decimal mark, if some cell can be read only one way and none only the other."""
    point, comma = matches(cells, _valid(".", ",")), matches(cells, _valid(",", "."))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else "point" if only_point else "comma"


def parse_numbers(column: pd.Series, convention: Convention) -> Numbers:
    if not is_text(column):
        return Numbers(column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool))
    cells = arrow(column)
    factors, found = np.ones(len(cells)), Numbers(np.full(len(cells), np.nan), np.zeros(len(cells), bool))
    digits, dressed = cells, ~matches(cells, _BARE)
    if dressed.any():
        bare, factors[dressed] = _undress(cells.filter(dressed), found, len(cells) - int(dressed.sum()))
        digits = pc.replace_with_mask(cells, dressed, bare)

    found.mark = _choose_mark(column, digits, convention, found)
    decimal, thousands = (".", ",") if found.mark == "point" else (",", ".")
    valid = matches(digits, _valid(decimal, thousands))
    plain = pc.replace_substring(pc.replace_substring(digits.filter(valid), thousands, ""), decimal, ".")
    found.values[valid] = pc.cast(plain, pa.float64()).to_numpy() * factors[valid]
    if convention.delimiter == WORKBOOK and found.unit == "%" and (dressed & valid).any():
        # A cell that lacks its column's format holds 0.5 for 50%, unless someone typed 50.
        usual = np.median(np.abs(found.values[dressed & valid]))
        found.values[~dressed & (np.abs(found.values) < usual / 10)] *= 100
    if not valid.all():
        others = cells.filter(~valid)
        found.values[~valid] = np.where(matches(others, _INFINITE), np.inf, np.nan)
        found.unreadable[~valid] = matches(others, r"\pN") & ~matches(others, MISSING)
    return found


def _valid(decimal: str, thousands: str) -> str:
    grouped = (
        rf"[1-9]\d{{0,2}}([{thousands}]\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"  # and as in India
    )
    return rf"^[-+]?(({grouped})([{decimal}]\d*)?|(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?)$"


def _undress(cells: Any, found: Numbers, bare_cells: int) -> tuple[Any, np.ndarray]:
    """The digits inside currency signs, brackets, units and flags ("" where there are none), and each one's factor."""
    extracted = pc.extract_regex(cells, NUMBER)
    part = pd.DataFrame({f.name: pc.struct_field(extracted, f.name).fill_null("").to_pandas() for f in extracted.type})
    is_number = (part.digits != "").to_numpy(bool)
    suffixes = Counter(part.after[is_number].value_counts().to_dict())
    suffixes[""] += bare_cells
    # A suffix on nearly every value is the unit. Otherwise it must be a multiple or a flag.
    commonest, times = max(((s, n) for s, n in suffixes.items() if s), key=lambda pair: pair[1], default=("", 0))
    alone = len(set(suffixes) & set(_MULTIPLES)) <= 1 and (commonest not in _MULTIPLES or not suffixes[""])
    unit = (
        commonest if alone and commonest not in _FLAGS and (2 * times > suffixes.total() or commonest in "€$£") else ""
    )
    multiple = part.after.map({k: v for k, v in _MULTIPLES.items() if k != unit}).fillna(1.0).to_numpy(float)
    bracketed = ((part.lead == "(") | (part.sign == "(")).to_numpy(bool)
    known = part.after.isin(["", unit, *_MULTIPLES, *_FLAGS]).to_numpy(bool) & (
        bracketed == (part.close == ")").to_numpy(bool)
    )
    symbols = [symbol for symbol in dict.fromkeys([*part.before.unique(), *part.late.unique(), unit]) if symbol]
    if len(symbols) > 1:
        raise InputError(f"The values mix units: {listing(symbols)}. Convert them to one.")

    negative = bracketed | (part.lead + part.sign + part.trail).str.contains("[-−–]").to_numpy(bool)
    below, above = (part.bound.str.contains(signs).to_numpy(bool) for signs in ("[<≤]", "[>≥]"))
    found.unit = symbols[0] if symbols else ""
    remarks = {
        "Values in brackets were read as negative": bracketed,
        "Values below a limit were read as half of it": below,
        "Values above a limit were read as the limit": above,
        "Suffixes were read as thousands, millions or billions": multiple != 1,
        "Flags after values were ignored": (part.after.isin(_FLAGS) | (part.flag != "")).to_numpy(bool),
    }
    found.notes += [
        f"{text}, as in {quoted(cells[rows.argmax()].as_py())}." for text, rows in remarks.items() if rows.any()
    ]
    digits = pc.replace_substring_regex(pa.array(part.digits.where(known, ""), cells.type), "['’ ]", "")
    return digits, np.where(negative, -1, 1) * multiple * np.where(below & ~negative, 0.5, 1)


def _choose_mark(column: pd.Series, digits: Any, convention: Convention, found: Numbers) -> str:
    marked = matches(digits, "[.,]")
    if convention.given or not marked.any():
        return convention.given or "point"
    point, comma = matches(digits, _valid(".", ",")), matches(digits, _valid(",", "."))
    if (point & ~comma).any() and (comma & ~point).any():
        first, second = (
            f"{quoted(column.iloc[i])} in row {column.index[i]}"
            for i in ((point & ~comma).argmax(), (comma & ~point).argmax())
        )
        raise InputError(f"{quoted(column.name)} mixes decimal points and decimal commas: {first} and {second}.")
    example, sign = quoted(column.iloc[marked.argmax()]), "," if matches(digits, ",").any() else "."
    if (point != comma).any() or not (point & marked).any():
        mark = "comma" if (comma & ~point).any() else "point"
    else:
        mark = _guess_mark(sign, digits.filter(point & ~marked), int(marked.sum()), convention, found.unit) or ""
        if not mark:
            raise InputError(
                f"Cannot tell whether the mark in {example} (row {column.index[marked.argmax()]}) separates thousands "
                "or decimals. Say --decimal point or --decimal comma."
            )
    if mark == "comma" or sign == ",":
        role = "the decimal mark" if (mark == "comma") == (sign == ",") else "a thousands separator"
        found.notes.append(f"The {'comma' if sign == ',' else 'point'} was read as {role}, as in {example}.")
    return mark


def _guess_mark(sign: str, unmarked: Any, marked: int, convention: Convention, unit: str) -> str | None:
    """When every mark is followed by three digits, as in 1,234 or 1.234."""
    as_decimal, as_thousands = ("point", "comma") if sign == "." else ("comma", "point")
    whole = np.abs(pc.cast(unmarked, pa.float64()).to_numpy())
    # 987 beside 1.020 is a count passing a thousand, unless it is a lone mark such as 999.
    passes_a_thousand = len(np.unique(whole[whole >= 100])) >= 2 and whole.max() < 1000
    if convention.seen:
        return convention.seen
    if sign == "." and convention.delimiter not in (";", WORKBOOK):
        return None if passes_a_thousand and len(whole) > marked / 10 else "point"
    if passes_a_thousand:
        return as_thousands
    if sign == "," and (convention.delimiter == "," or unit in ("$", "£")):
        return as_thousands
    return as_decimal if sign == "," and convention.delimiter == ";" else None
