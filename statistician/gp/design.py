"""Observation times, arranged so that a kernel is evaluated once per distinct lag, not once per pair."""

from typing import NamedTuple

import numpy as np


class Design(NamedTuple):
    x: np.ndarray  # (n,) times, in steps
    lags: np.ndarray  # (L,) ascending from zero
    places: np.ndarray  # (n, n) each pair's place in `lags`; empty for consecutive steps, where it is |i − j|
    slots: np.ndarray  # (n,) each row's place on the grid; empty unless times ascend in whole steps


def arrange(times: np.ndarray) -> Design:
    x = np.array(times, dtype=float)
    offsets, steps = x - x.min(), np.diff(x)
    on_grid = bool(np.all(offsets == np.round(offsets))) and offsets.max() < len(x) ** 2 / 2 + 1
    slots = offsets.astype(np.int64) if on_grid and np.all(steps > 0) else np.empty(0, np.int64)
    if not on_grid:
        lags, index = np.unique(np.abs(x[:, None] - x), return_inverse=True)
        return Design(x, lags, index.reshape(len(x), len(x)).astype(np.uint32), slots)
    lags = np.arange(offsets.max() + 1)
    if np.all(steps == 1):
        return Design(x, lags, np.empty((0, 0), np.uint32), slots)
    whole = offsets.astype(np.int32)
    return Design(x, lags, np.abs(whole[:, None] - whole).view(np.uint32), slots)


def unarranged(times: np.ndarray) -> Design:
    """For the solver of long series, which reads the times alone."""
    return Design(np.array(times, dtype=float), np.empty(0), np.empty((0, 0), np.uint32), np.empty(0, np.int64))
