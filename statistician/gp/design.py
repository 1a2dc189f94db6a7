"""Observation times, arranged so that a kernel is evaluated once per distinct lag, not once per pair."""

from typing import NamedTuple

import numpy as np

MOST_DENSE_ROWS = 1_500  # beyond this, no n × n matrix is built
_NO_PLACES, _NO_SLOTS = np.empty((0, 0), np.int32), np.empty(0, np.int64)


class Design(NamedTuple):
    """Each pair's place in `lags` is |i − j| when `places` is empty, and the gap between two entries of its one row
    when times ascend on a grid. Otherwise `places` is (n, n)."""

    x: np.ndarray  # (n,) times, in steps
    lags: np.ndarray  # (L,) ascending from zero; empty when there are too many rows to tabulate
    places: np.ndarray
    slots: np.ndarray  # (n,) each row's place on the grid; empty unless times ascend in whole steps

    def take(self, rows: np.ndarray) -> "Design":
        """Of some ascending rows, without sorting the lags again."""
        if len(self.places) > 1:
            return Design(self.x[rows], self.lags, self.places[np.ix_(rows, rows)], _NO_SLOTS)
        return arrange(self.x[rows])


def arrange(times: np.ndarray, most: float = MOST_DENSE_ROWS) -> Design:
    x = np.array(times, dtype=float)
    if len(x) > most:
        return Design(x, np.empty(0), _NO_PLACES, _NO_SLOTS)
    offsets, steps = x - x[0], np.diff(x)
    if np.any(offsets % 1) or offsets[-1] >= len(x) ** 2 / 2 + 1 or np.any(steps < 0):
        lags, index = np.unique(np.abs(x[:, None] - x), return_inverse=True)
        return Design(x, lags, index.reshape(len(x), len(x)).astype(np.int32), _NO_SLOTS)
    places = _NO_PLACES if np.all(steps == 1) else offsets.astype(np.int32)[None]
    return Design(x, np.arange(offsets[-1] + 1), places, offsets.astype(np.int64) if np.all(steps) else _NO_SLOTS)
