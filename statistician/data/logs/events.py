"""Whether rows are a log of events, to be added up, or measurements, each a value of the series."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from statistician.data.parsing.cells import EVENT, words
from statistician.data.time.axis import place

Rhythm = Literal["regular", "repeated", "scattered", "bunched"]

# What one event brings, in several languages, and the words that make it something that does not add up.
_AMOUNTS = {
    *("amount", "amt", "betrag", "charge", "charges", "cost", "costs", "credit", "debit", "donation", "fare"),
    *("expense", "expenses", "fee", "fees", "importe", "importo", "income", "menge", "montant"),
    *("orders", "paid", "payment", "payments", "profit", "purchase", "purchases", "qty", "quantity", "revenue"),
    *("sale", "sales", "sold", "spend", "spent", "subtotal", "takings", "tickets", "turnover", "umsatz"),
    *("ventas", "ventes", "anzahl", "cantidad", "quantite", "bedrag", "omzet"),
}
_LEVELS = {
    *("average", "avg", "balance", "cumulative", "index", "limit", "margin", "mean", "median", "pct", "per", "percent"),
    *("hand", "inventory", "rank", "rate", "rating", "ratio", "running", "score", "share", "stock", "unit", "ytd"),
}
# These add up alone, but not in "total nitrogen" or "follower count".
_SUMS = {"count", "gross", "items", "total", "units"}
_QUALIFIERS = {"excl", "grand", "incl", "invoice", "item", "line", "net", "of", "order", "tax", "ticket", "vat"}
_WORTH = {"price", "value", "worth", "preis", "prix", "precio", "usd", "eur", "gbp"}


def rhythm(times: np.ndarray, zone: str | None) -> Rhythm:
    """How calendar times fall.

    regular: on a schedule, one row a time. repeated: the same number of rows each time.
    scattered: on no schedule, one row a time. bunched: several rows a time, in varying numbers.
    """
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        return "regular"
    if np.sum(counts > 1) > max(0.05 * len(distinct), 2) or counts.sum() > 1.25 * len(distinct):
        return "repeated" if np.median(counts) > 1 and np.mean(counts == np.median(counts)) > 0.9 else "bunched"
    return "regular" if is_scheduled(distinct, zone) else "scattered"


def is_scheduled(distinct: np.ndarray, zone: str | None) -> bool:
    """Half the gaps are within a tenth of the usual one. For events at random, 7% are."""
    gaps = np.diff(place(distinct, zone=zone)[1])
    return bool(np.mean(np.abs(gaps - (usual := np.quantile(gaps, 0.5, method="lower"))) <= 0.1 * usual) >= 0.5)


def is_amount(name: str, neighbours: Iterable[str] = ()) -> bool:
    """Whether a column's name says that its rows add up. Beside the number of an order, a price does."""
    said = set(words(name))
    worth = said & _WORTH or set(name) & set("$€£")
    is_sum = said & _SUMS and said <= _SUMS | _QUALIFIERS | _WORTH
    is_named = said & _AMOUNTS or is_sum or (worth and numbers_events(neighbours))
    return bool(is_named) and not said & _LEVELS and "%" not in name


def lingers(times: np.ndarray, values: np.ndarray) -> bool:
    """Whether each value is much like the last, as a meter's or a stock's is and one sale's is not."""
    order = np.lexsort((np.random.default_rng(0).random(len(times)), times))  # a day's rows may be sorted by amount
    ranks = np.unique(values, return_inverse=True)[1][order]
    return len(ranks) > 20 and ranks.max() > 10 and np.mean(np.diff(ranks) ** 2) < 0.4 * ranks.var()


def numbers_events(names: Iterable[str]) -> bool:
    return any(map(EVENT.search, names))


def is_log(times: np.ndarray, beat: Rhythm, names: Iterable[str]) -> bool:
    """Whether the times could be those of events. Odd dates alone could as well be those of occasional totals."""
    has_clock = bool(np.ptp(times - times.astype("datetime64[D]"))) if len(times) else False
    if beat != "scattered":
        return beat == "bunched"
    return bool(has_clock or numbers_events(names) or len(np.unique(times)) < len(times) - 1)
