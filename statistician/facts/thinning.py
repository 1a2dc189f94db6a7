"""Fewer points that draw the same picture."""

import numpy as np


def extreme_rows(x: np.ndarray, y: np.ndarray, columns: int) -> np.ndarray:
    """Ascending rows: the ends, and the lowest, the highest and one gap (NaN) in each of so many slices of x."""
    if len(x) <= 2 * columns:
        return np.arange(len(x))
    slices = np.minimum(((x - x.min()) / max(np.ptp(x), 1e-300) * columns).astype(int), columns - 1)
    gaps, present = np.flatnonzero(np.isnan(y)), np.flatnonzero(~np.isnan(y))
    order = present[np.lexsort((y[present], slices[present]))]
    lowest = np.flatnonzero(np.diff(slices[order], prepend=-1))
    first_gaps = gaps[np.unique(slices[gaps], return_index=True)[1]]
    return np.unique([0, len(x) - 1, *order[lowest], *order[lowest - 1], *first_gaps])
