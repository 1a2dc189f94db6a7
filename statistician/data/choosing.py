"""Which of the series in a table is meant: which column, and which rows of a long table."""

import numpy as np
import pandas as pd

from statistician.data.cells import as_text, calendar_part, folded, is_text, names_time, words
from statistician.data.layout import Body
from statistician.data.notes import listing, quoted
from statistician.data.numbers import is_numeric
from statistician.data.options import ReadOptions
from statistician.data.times import Times, holds_dates
from statistician.errors import InputError

_IDENTIFIERS = {"id", "code", "key", "series", "sku", "symbol", "ticker"}
_KINDS_OF_THING = {
    *("store", "shop", "item", "product", "station", "site", "sensor", "country", "region", "dept", "group"),
}
_ADVICE = "Choose a column with --value or a series with --series, or analyse them all with `statistician batch FILE`."


def series_keys(body: Body, times: Times, values: list[str]) -> list[str]:
    """The columns that say which series a row of a long table belongs to."""
    known = ~pd.isna(times.values)
    frame = body.frame.drop(columns=[*times.columns, *values])
    labels = [
        str(name)
        for name, cells in frame.items()
        if _names_things(str(name)) or (is_text(cells) and not is_numeric(cells))
    ]
    codes = {name: pd.factorize(frame[name][known])[0] for name in labels if not holds_dates(frame[name])}
    moments = pd.factorize(times.values[known])[0] if codes else np.empty(0)
    # In a wide table each row is a series, however few its values. Elsewhere a label for every row is a remark.
    keys = [name for name, code in codes.items() if 0 < code.max(initial=0) < len(code) / 2]

    def distinct(chosen: list[str]) -> int:
        return len(pd.DataFrame(dict(enumerate([moments, *map(codes.get, chosen)]))).drop_duplicates())

    if not keys:
        return []
    alone, together = distinct([]), distinct(keys)
    if together - alone <= max((len(moments) - alone) / 2, alone / 10):  # the labels do not explain repeated times
        return [name for name in keys if set(words(name)) & (_IDENTIFIERS - {"code"})][:1]
    for name in reversed(keys.copy()):
        if distinct([key for key in keys if key != name]) == together:
            keys.remove(name)
    return keys


def series_labels(body: Body, keys: list[str]) -> pd.Series:
    labels = as_text(body.frame[keys[0]]) if keys else pd.Series("", body.frame.index)
    for key in keys[1:]:
        labels = labels + " / " + as_text(body.frame[key])
    return labels


def value_columns(body: Body, times: Times | None) -> tuple[list[str], list[str]]:
    """The columns that look like series, and all the numeric ones."""
    frame = body.frame.drop(columns=times.columns if times else [])
    numeric = [str(name) for name, cells in frame.items() if is_numeric(cells) and not holds_dates(cells)]
    if not numeric:
        raise InputError(f"There is no numeric column to analyse among {listing(body.frame.columns, 20)}.")
    return [name for name in numeric if len(numeric) == 1 or not _is_bookkeeping(frame[name], name)] or numeric, numeric


def choose_value(body: Body, times: Times | None, options: ReadOptions) -> tuple[str, list[str]]:
    """The one column of values, when none was named."""
    likely, numeric = value_columns(body, times)
    if options.series is not None and (named := [n for n in numeric if folded(n) == folded(str(options.series))]):
        return named[0], []
    if len(likely) > 1:
        raise InputError(f"There are {len(likely):,} series, in the columns {listing(likely, 20)}. {_ADVICE}")
    others = [name for name in numeric if name != likely[0]]
    return likely[0], [f"Values were taken from {quoted(likely[0])}, and not from {listing(others)}."] * bool(others)


def choose_rows(
    body: Body, keys: list[str], usable: np.ndarray, value: str, wanted: str | None
) -> tuple[np.ndarray, str]:
    """The rows of the chosen series, and its label. `usable` rows have a time."""
    frame, everything = body.frame, np.ones(len(usable), bool)
    if wanted is None and not keys:
        return everything, ""
    labels = series_labels(body, keys)
    found = labels[usable].unique().tolist()
    if wanted is not None:
        # Any label of a series will do, such as a country's code in place of its name.
        columns = [labels, *(cells for name, cells in frame.items() if is_text(cells) and not is_numeric(cells))]
        for same in (str, folded):
            for column in columns:
                hits = column.isin([cell for cell in column.unique() if same(cell) == same(str(wanted))]).to_numpy()
                if len(matched := labels[hits & usable].unique().tolist()) == 1:
                    return hits, matched[0] or str(column[hits].iloc[0])
                found = matched or found
        if not keys and folded(value) == folded(str(wanted)):
            return everything, ""
        raise InputError(
            f"--series {quoted(wanted)} names no single series. There are: {listing(found if keys else [value], 20)}."
        )
    raise InputError(f"There are {len(found):,} series, by {listing(keys)}: {listing(found, 20)}. {_ADVICE}")


def _names_things(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (
        parts[-1] in _IDENTIFIERS or (parts[0] in _KINDS_OF_THING and set(parts[1:]) <= {"no", "nbr", "number"})
    )


def _is_bookkeeping(column: pd.Series, name: str) -> bool:
    """Row numbers, identifiers, parts of the date and constants are not what anyone came to analyse."""
    head = as_text(column.iloc[:1000]).tolist()
    counts = any(head == [str(number) for number in range(first, first + len(head))] for first in (0, 1))
    dates = bool(calendar_part(name)) and not name.lower().endswith("s")
    spelled_out = names_time(name) and bool({"date", "decimal", "timestamp"} & set(words(name)))
    return counts or dates or spelled_out or _names_things(name) or column.nunique() == 1
