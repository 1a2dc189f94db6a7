"""What a log's labels say about its amounts: that a row is a subtotal, a debit, or in another currency."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from statistician.data.notes import count_rows, listing, quoted
from statistician.data.parsing.cells import EVENT, ONLY_TOTAL, as_text, is_text, matches, words
from statistician.errors import InputError

_BALANCE = r"(?i)^((opening|closing|starting|ending|beginning|previous) balance|balance (\w+ )?(forward|[bc]/[fd]))\b"
_SIDES = r"(?i)^((debit|dr|d|af|soll|s)\W*(credit|cr|c|bij|haben|h)|(credit|cr|c)\W*(debit|dr|d))\b"
_DEBIT = r"(?i)^(debit|dr|d|af|soll|s)$"
_VOID = r"(?i)^(refund(ed)?|return(ed)?|failed|declined|cancell?ed|void(ed)?|reversed|chargeback)$"
_UNITS = {"currency", "ccy", "wahrung", "devise", "moneda", "unit", "uom", "einheit"}


class Entries(NamedTuple):
    kept: np.ndarray
    amounts: np.ndarray
    remarks: list[str]


def entries(labels: pd.DataFrame, amounts: np.ndarray, aggregate: str) -> Entries:
    """The rows that may be combined, with their signs. `labels` has every column but the times and the amounts."""
    kept, remarks = np.ones(len(amounts), bool), []
    for name, column in labels.items():
        if not is_text(column):
            continue
        if words(str(name))[-1:] and words(str(name))[-1] in _UNITS and aggregate != "count":
            _check_one_unit(column)
        # Total is also a petrol station. Subtotals hold as much as the rows that they sum.
        totals = matches(column, ONLY_TOTAL)
        totals &= abs(amounts[totals].sum()) >= abs(amounts[~totals].sum()) / 2 or aggregate == "count"
        kept &= ~((totals & ~totals.all()) | matches(column, _BALANCE))
        if aggregate == "sum" and re.match(_SIDES, str(name)) and amounts.min() >= 0:
            debits = matches(column, _DEBIT)
            amounts = np.where(debits, -amounts, amounts)
            remarks += ["Debits count as negative."] * bool(debits.any())
        elif (void := matches(column, _VOID) & (amounts > 0)).any() and not void.all():
            remarks.append(f"They include {void.sum():,} marked {listing(column[void])}; --series picks one label.")
    if not kept.all():
        remarks.append(f"{count_rows(np.sum(~kept))} left out as subtotals or balances.")
    if aggregate == "sum" and (again := _order_totals(labels, amounts)).any():
        kept &= ~again
        remarks.append("Each order's amount stands on all its lines, and was counted once.")
    return Entries(kept, amounts, remarks)


def _check_one_unit(column: pd.Series) -> None:
    units = column[column != ""].str.upper().unique()
    if len(units) > 1:
        raise InputError(f"The values mix units, by {quoted(column.name)}: {listing(units)}. Choose one with --series.")


def _order_totals(labels: pd.DataFrame, amounts: np.ndarray) -> np.ndarray:
    """The later lines of each order, where different lines of one order never differ in their amount."""
    for name in filter(EVENT.search, labels):
        orders = as_text(labels[name]).reset_index(drop=True)
        later = (orders.duplicated() & (orders != "")).to_numpy(bool)
        if later.sum() < 20 or len(np.unique(amounts)) < 3:
            continue
        firsts = pd.Series(amounts).groupby(orders).transform("first").to_numpy()
        if np.array_equal(amounts[later], firsts[later]) and np.sum(later & ~labels.duplicated().to_numpy()) >= 20:
            return later
    return np.zeros(len(amounts), bool)
