"""Rows that overlapping downloads give twice. Two sales of one thing on one day look the same, and both count."""

import numpy as np
import pandas as pd

_MOST_DOWNLOADS = 500
_LONG_RUN = 40  # distinct rows; each comes in pairs by a chance of a half at most
_FEW = 0.1  # the share of a series' times that may still be shared, as revised values and clock changes are


def first_equals(frame: pd.DataFrame) -> np.ndarray:
    """For each row, the place of the first that equals it in every column."""
    codes = np.zeros(len(frame), np.int64)
    for _, column in frame.items():
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
        if codes.max(initial=0) == len(frame) - 1:
            break
    return np.unique(codes, return_index=True)[1][codes]


def repeated_rows(times: np.ndarray, others: pd.DataFrame, adds_up: bool, is_scheduled: bool) -> np.ndarray:
    """Which rows, in the file's order, are copies of earlier ones. `others` holds every column but the time's.

    Where the values `adds_up`, equal rows may be two lines of one order, or a fare there and back.
    """
    moments, rows = np.unique(times, return_inverse=True)[1], np.arange(len(times))
    contents = first_equals(others)
    originals = first_equals(pd.DataFrame({"time": moments, "content": contents}))
    repeats = originals != rows
    if not repeats.any():
        return repeats
    is_habit = adds_up and len(np.unique(contents)) <= 10 and repeats.mean() >= 0.5
    if is_scheduled and not is_habit and _is_beyond_chance(moments, contents, repeats):
        return repeats
    copies = _replayed(moments, originals)
    rest = np.flatnonzero(~copies)
    # A column that follows from the time, such as a due date, makes no run of rows less likely to recur.
    earliest = np.unique(moments, return_index=True)[1][moments]
    codes = {name: pd.factorize(column)[0] for name, column in others.items()}
    varied = pd.DataFrame({name: own for name, own in codes.items() if np.any(own != own[earliest])}, rows)
    copies[rest] = _echoed(moments[rest], originals[rest], first_equals(varied)[rest])
    return copies if copies.any() or is_habit else _doubled(moments, originals)


def _is_beyond_chance(moments: np.ndarray, contents: np.ndarray, repeats: np.ndarray) -> bool:
    """Whether the rest is a series with one row a time, and rows that share a time agree too often for chance."""
    times = moments.max() + 1
    shares = np.bincount(contents[~repeats]) / np.sum(~repeats)
    ties, agreeing, chance = len(moments) - times, repeats.sum(), shares @ shares
    is_series = ties - agreeing <= max(_FEW * times, 1)
    return bool(is_series and agreeing > ties * chance + 1.5 * np.sqrt(ties * chance * (1 - chance)))


def _replayed(moments: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Where time turns back, a download begins. It overlaps the earlier ones if it has just their rows, time for time.

    The first and last times that they share may be cut short in either.
    """
    steps = np.sign(np.diff(moments))
    starts = np.flatnonzero(steps == (-1 if steps.sum() >= 0 else 1)) + 1
    copies = np.zeros(len(moments), bool)
    if len(starts) > min(_MOST_DOWNLOADS, len(moments) / 8):
        return copies
    seen = np.zeros(len(moments), int)  # how many of each original the earlier downloads hold
    for rows in np.split(np.arange(len(moments)), starts):
        own, low, high = originals[rows], moments[rows].min(), moments[rows].max()
        again = pd.Series(own).groupby(own).cumcount().to_numpy() < seen[own]
        counts = np.bincount(own, minlength=len(seen))
        shared = moments[(seen > 0) & (moments >= low) & (moments <= high)]
        if again.any() and np.ptp(shared):
            inner = (moments > shared.min()) & (moments < shared.max())
            copies[rows] = again & (np.array_equal(counts[inner], seen[inner]) and (inner.any() or again.sum() > 2))
        seen += np.bincount(own[~copies[rows]], minlength=len(seen))
    return copies


def _echoed(moments: np.ndarray, originals: np.ndarray, contents: np.ndarray) -> np.ndarray:
    """Downloads that share part of one day leave a run of rows, and then at once the same run.

    A row with contents of frequency p recurs by chance p, so the run must hold Σ −log p > log n + 6.
    """
    n = len(moments)
    order = np.argsort(originals, kind="stable")
    lags = np.zeros(n, int)
    lags[order[1:]] = np.where(np.diff(originals[order]) == 0, np.diff(order), 0)
    steady = np.flatnonzero((lags[1:] == lags[:-1]) & (lags[1:] > 1) & (np.append(0, lags[:-2]) != lags[1:]))
    edges = np.flatnonzero(np.diff(moments, prepend=-1, append=-1))
    halves = np.diff(edges) // 2
    places, lengths = np.append(steady, edges[:-1] + halves), np.append(lags[steady], halves)
    near = np.flatnonzero((lengths > 1) & (originals[places] == originals[places - lengths]))
    surprise, copies = -np.log(np.bincount(contents).clip(1) / n), np.zeros(n, bool)
    for place, lag in zip(places[near].tolist(), lengths[near].tolist(), strict=True):
        low, high = max(place - lag, lag), min(place + lag, n)
        breaks = low + np.flatnonzero(originals[low:high] != originals[low - lag : high - lag])
        start = breaks[breaks < place].max(initial=low - 1) + 1
        if breaks[breaks > place].min(initial=high) - start >= lag and not copies[start - lag : start + lag].any():
            copies[start : start + lag] = surprise[np.unique(contents[start : start + lag])].sum() > np.log(n) + 6
    return copies


def _doubled(moments: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Downloads that were merged and then sorted leave a stretch of time in which every row comes in pairs."""
    counts = np.bincount(originals)
    is_odd = np.bincount(moments, counts[originals] % 2) > 0
    stretches = np.cumsum(is_odd)[moments]
    is_even = ~is_odd[moments]
    sizes = np.bincount(stretches, is_even & (originals == np.arange(len(originals))))
    turn = pd.Series(originals).groupby(originals).cumcount().to_numpy()
    inside = np.bincount(moments, is_even & (sizes[stretches] >= _LONG_RUN)) > 0
    # The times at its ends may have been cut in two.
    return np.convolve(inside, [1, 1, 1])[1:-1][moments].astype(bool) & (turn % 2 == 1)
