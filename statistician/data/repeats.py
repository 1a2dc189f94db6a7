"""Rows that overlapping downloads give twice. Two sales of one thing on one day look the same, and both count."""

import numpy as np
import pandas as pd

from statistician.data.cells import EVENT, IDENTIFIER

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


def repeated_rows(times: np.ndarray, others: pd.DataFrame, are_events: bool) -> np.ndarray:
    """Which rows, in the file's order, are copies of earlier ones. `others` holds every column but the time's.

    `are_events` says that the times keep no schedule, so that two equal rows may be two lines of one order.
    """
    moments, rows = np.unique(times, return_inverse=True)[1], np.arange(len(times))
    if not len(times) or moments.max() == len(times) - 1:
        return np.zeros(len(times), bool)
    contents = first_equals(others)
    originals = first_equals(pd.DataFrame({"time": moments, "content": contents}))
    repeats = originals != rows
    if not repeats.any() or _is_numbered(others[~repeats]):
        return repeats
    if not are_events and _is_beyond_chance(moments, contents, repeats):
        return repeats
    replayed = _replayed(moments, originals)
    return replayed if replayed.any() else _doubled(moments, originals)


def _is_numbered(distinct: pd.DataFrame) -> bool:
    """Whether each row has a number of its own. An order's number is shared by its lines, which may be alike."""
    return any(distinct[name].is_unique for name in distinct if IDENTIFIER.search(name) or EVENT.search(name))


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


def _doubled(moments: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Downloads that were merged and then sorted leave a stretch of time in which every row comes in pairs."""
    counts = np.bincount(originals)
    is_odd = np.bincount(moments, counts[originals] % 2) > 0
    stretches = np.cumsum(is_odd)[moments]
    is_even = ~is_odd[moments]
    sizes = np.bincount(stretches, is_even & (originals == np.arange(len(originals))))
    turn = pd.Series(originals).groupby(originals).cumcount().to_numpy()
    return is_even & (sizes[stretches] >= _LONG_RUN) & (turn % 2 == 1)
