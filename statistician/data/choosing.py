"""Which of the series in a table is meant: which column, and which rows of a long table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.logs.events import is_amount
from statistician.data.notes import listing, quoted
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import (
    EVENT,
    IDENTIFIER,
    as_text,
    calendar_part,
    folded,
    is_text,
    matches,
    names_time,
    words,
)
from statistician.data.parsing.numbers import is_numeric
from statistician.data.parsing.times import Times, holds_clock_times, holds_dates
from statistician.errors import InputError

_IDENTIFIERS = {"id", "code", "key", "series", "sku", "symbol", "ticker"}
_KINDS_OF_THING = {
    *("store", "shop", "item", "product", "station", "site", "sensor", "country", "region", "dept", "group"),
}
_ADVICE = (
    "Choose a column with --value or a series with --series, or analyse them all with `statistician batch FILE`. "
    "If each row is an event, --aggregate sum or count totals them."
)


def series_keys(body: Body, times: Times, values: list[str]) -> list[str]:
    """The columns that say which series a row of a long table belongs to."""
    known = ~pd.isna(times.values)
    frame = body.frame.drop(columns=[*times.columns, *values])
    labels = _label_columns(frame)
    labels = [name for name in labels if not holds_dates(frame[name]) and not holds_clock_times(frame[name])]
    codes = {name: pd.factorize(frame[name][known])[0] for name in labels}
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


def is_panel(labels: pd.Series, times: np.ndarray) -> bool:
    """Whether each label has one row at each of a run of the table's times, as a series has and a customer has not."""
    moments, codes = np.unique(times, return_inverse=True)[1], pd.factorize(labels)[0]
    order = np.lexsort((moments, codes))
    steps = np.diff(moments[order])[np.diff(codes[order]) == 0]
    return 2 * len(steps) > len(times) and np.mean(steps == 0) < 0.05 and np.mean(steps == np.median(steps)) > 0.7


def has_values(body: Body, times: Times) -> bool:
    """False for a list of events, which has no numbers but those of orders and the like."""
    return any(
        (is_numeric(cells) and not holds_dates(cells) and not _numbers_things(cells, str(name)))
        or is_amount(str(name))
        or str(name).lower() in ("value", "y")
        for name, cells in body.frame.drop(columns=times.columns).items()
    )


def value_columns(body: Body, times: Times | None) -> tuple[list[str], list[str]]:
    """The columns that look like series, and all the numeric ones."""
    frame = body.frame.drop(columns=times.columns if times else [])
    numeric = [str(name) for name, cells in frame.items() if is_numeric(cells) and not holds_dates(cells)]
    if not numeric:
        raise InputError(f"There is no numeric column to analyse among {listing(body.frame.columns, 20)}.")
    named = [name for name in numeric if not _is_side_note(frame[name], body)] or numeric
    measured = [name for name in named if not _numbers_things(frame[name], name)] or named
    return [name for name in measured if len(measured) == 1 or not _is_filler(frame[name])] or measured, numeric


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
    body: Body, keys: list[str], usable: np.ndarray, value: str | None, wanted: str | None
) -> tuple[np.ndarray, str]:
    """The rows of the chosen series, and its label. `usable` rows have a time."""
    frame, everything = body.frame, np.ones(len(usable), bool)
    if wanted is None and not keys:
        return everything, ""
    labels = series_labels(body, keys)
    found = labels[usable].unique().tolist()
    if wanted is not None:
        # Any label of a series will do, such as a country's code in place of its name.
        columns = [labels, *(as_text(frame[name]) for name in _label_columns(frame))]
        for name in (name for name in _label_columns(frame) if "," in name):  # Eurostat's freq,unit,geo
            columns += [part.fillna("") for _, part in as_text(frame[name]).str.split(",", expand=True).items()]
        for same in (str, folded):
            for column in columns:
                hits = column.isin([cell for cell in column.unique() if same(cell) == same(str(wanted))]).to_numpy()
                if len(matched := labels[hits & usable].unique().tolist()) == 1:
                    return hits, matched[0] or str(column[hits].iloc[0])
                found = matched or found
        if not keys and folded(value or "") == folded(str(wanted)):
            return everything, ""
        known = found if keys else [cell for column in columns[1:] for cell in column[usable].unique()] or [value]
        raise InputError(f"--series {quoted(wanted)} names no single series. There are: {listing(known, 20)}.")
    raise InputError(f"There are {len(found):,} series, by {listing(keys)}: {listing(found, 20)}. {_ADVICE}")


def with_labels_filled(body: Body, times: Times) -> Body:
    """A sheet with merged cells, saved as text, gives each label once, in the row where its times start afresh."""
    filled = {}
    for name in _label_columns(body.frame.drop(columns=times.columns)):
        cells = as_text(body.frame[name])
        if cells.iloc[0] and 1 < (cells != "").sum() < len(cells) / 3:
            filled[name] = cells.mask(cells == "").ffill()
    if not filled or pd.Series(times.values).duplicated().mean() < 0.3:
        return body
    if pd.DataFrame(filled).assign(**{"": times.values}).dropna().duplicated().any():
        return body
    note = f"Each label in {listing(filled)} was applied to the rows under it."
    return replace(body, frame=body.frame.assign(**filled), notes=[*body.notes, note])


def _label_columns(frame: pd.DataFrame) -> list[str]:
    return [str(n) for n, cells in frame.items() if _names_things(str(n)) or (is_text(cells) and not is_numeric(cells))]


def _names_things(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (
        parts[-1] in _IDENTIFIERS or (parts[0] in _KINDS_OF_THING and set(parts[1:]) <= {"no", "nbr", "number"})
    )


def _numbers_things(column: pd.Series, name: str) -> bool:
    """Identifiers and parts of the date are not what anyone came to analyse."""
    dates = all(calendar_part(part) for part in re.split(r"(?i)[\W_]of[\W_]", name)) and not name.lower().endswith("s")
    spelled_out = names_time(name) and bool({"date", "decimal", "timestamp"} & set(words(name)))
    events = bool(EVENT.search(name)) and not matches(as_text(column.iloc[:1000]), r"[.,]\d*[1-9]").any()
    counts = (bool(IDENTIFIER.search(name)) or name == "column 1") and _counts_rows(column)
    return dates or spelled_out or events or counts or _names_things(name) or words(name)[-1:] == ["status"]


def _is_filler(column: pd.Series) -> bool:
    return _counts_rows(column) or column.nunique() == 1


def _counts_rows(column: pd.Series) -> bool:
    head = as_text(column.iloc[:1000]).tolist()
    return any(head == [str(number) for number in range(first, first + len(head))] for first in (0, 1))


def _is_side_note(column: pd.Series, body: Body) -> bool:
    """A few cells under no name, beside a table that has names."""
    is_nameless = body.has_header and re.fullmatch(r"column \d+", str(column.name))
    return bool(is_nameless) and is_text(column) and (column == "").mean() > 0.5
