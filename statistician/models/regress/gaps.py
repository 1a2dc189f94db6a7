"""Missing cells, filled from the most similar rows that have them."""

import numpy as np

from statistician.gp.tabular.rows import Rows, coordinates

DONORS = 25
_CANDIDATES, _CHUNK = 1000, 2000


def donor_pool(x: np.ndarray) -> np.ndarray:
    """The first rows, with further ones where a column would otherwise have too few values."""
    extra = [np.flatnonzero(~np.isnan(column))[: 2 * DONORS] for column in x.T]
    return x[np.unique(np.concatenate([np.arange(min(len(x), _CANDIDATES)), *extra]))]


def completions(x: np.ndarray, pool: np.ndarray, levels: tuple[int, ...]) -> np.ndarray:
    """(n, DONORS, D): each row, with its gaps filled from each of its nearest rows in the pool."""
    distances = np.zeros((len(x), len(pool)))
    for own, theirs, count in zip(x.T, pool.T, levels, strict=True):
        known, a, b = ~np.isnan(own), coordinates(own, count), coordinates(np.nan_to_num(theirs), count)
        distances[known] += (b**2).sum(1) + np.isnan(theirs) - 2 * a[known] @ b.T
    filled = np.repeat(x[:, None], DONORS, axis=1)
    for column in np.flatnonzero(np.isnan(x).any(0)):
        lacking, having = np.isnan(x[:, column]), ~np.isnan(pool[:, column])
        nearest = np.argsort(distances[np.ix_(lacking, having)], axis=1, kind="stable")
        filled[lacking, :, column] = pool[having, column][nearest[:, np.arange(DONORS) % having.sum()]]
    return filled


def training_rows(x: np.ndarray, y: np.ndarray, pool: np.ndarray, levels: tuple[int, ...]) -> Rows:
    """Each gap takes the median of its donors."""
    guessed, gaps = x.copy(), np.isnan(x)
    incomplete = np.flatnonzero(gaps.any(1))
    for start in range(0, len(incomplete), _CHUNK):
        chunk = incomplete[start : start + _CHUNK]
        guessed[chunk] = np.median(completions(x[chunk], pool, levels), axis=1)
    return Rows(guessed, y, gaps[:, gaps.any(0)] * 1.0, levels)
