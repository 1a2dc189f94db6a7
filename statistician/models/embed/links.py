"""Which columns are related to any other. A factor could otherwise be made of one column's own skew or lumps."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from statistician.data.tables.columns import varies

_DEGREE = 3
_LEVEL, _LENIENT_LEVEL = 0.003, 0.02


def linked_columns(values: np.ndarray, follows: np.ndarray | None = None) -> np.ndarray:
    """(D,) of bool. `follows` (2, pairs) lists rows that are neighbours in time, which link a column with itself.

    With orthonormal polynomials of the ranks, n times a pair's sum of squared correlations is χ² under independence.
    """
    seen, (n, width) = ~np.isnan(values), values.shape
    ranks, bases = pd.DataFrame(values).rank(pct=True).to_numpy(), np.zeros((n, width, _DEGREE))
    for column, own in enumerate(seen.T):
        if not varies(values[:, column]):
            continue
        degree = min(_DEGREE, len(np.unique(values[own, column])) - 1)
        powers = np.vander(ranks[own, column] - 0.5, degree + 1, increasing=True)
        bases[own, column, :degree] = np.linalg.qr(powers)[0][:, 1:] * np.sqrt(own.sum())
    flat, degrees = bases.reshape(n, -1), bases.any(0).sum(1)
    squares = (flat.T @ flat).reshape(width, _DEGREE, width, _DEGREE) ** 2
    pairs = np.maximum(seen.T * 1.0 @ seen, 1)
    straight, curved = squares[:, 0, :, 0] / pairs, squares.sum((1, 3)) / pairs
    is_fair = (
        np.outer(*[(bases**4).sum(0).max(1) / np.maximum(seen.sum(0), 1)] * 2) < pairs
    )  # two rare values may meet by chance
    chances = np.minimum(chdtrc(1, straight), chdtrc(np.maximum(np.outer(degrees, degrees), 1), curved))
    chances = np.where(is_fair, chances, chdtrc(1, straight / 4))
    np.fill_diagonal(chances, 1)
    np.fill_diagonal(straight, 0)
    chance = np.minimum(3 * (width - 1) * chances.min(1), 3 * chdtrc(width - 1, straight.sum(1)))
    if follows is not None:
        products = bases[follows[0], :, 0] * bases[follows[1], :, 0]
        chance = np.minimum(chance, 2 * ndtr(-np.abs(products.sum(0)) / np.sqrt(len(products))))
    return chance < (_LENIENT_LEVEL if width * chance.min() < _LEVEL else 0)
