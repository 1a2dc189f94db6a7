"""What each factor does to the columns, read by moving it while the other factors keep their values."""

from typing import NamedTuple

import numpy as np

from statistician.facts.embedding import Response
from statistician.gp.tabular.shapes import read_shape
from statistician.models.embed.decoder import Decoder

_GRID, _BACKGROUND, _PAIRS = 31, 200, 4000
_LEAST_CHANGE = 0.25  # in a column's deviations


class Influence(NamedTuple):
    grid: np.ndarray  # (G,)
    curves: np.ndarray  # (G, D)
    sways: np.ndarray  # (D,) the variance of each column when this factor alone varies
    doubt: float  # the relative standard error of their sum, from the number of rows

    def flipped(self) -> "Influence":
        return self._replace(grid=-self.grid[::-1], curves=self.curves[::-1])

    @property
    def points_down(self) -> bool:
        """A factor's sign is arbitrary, so it is chosen to make the columns mostly rise."""
        return bool(np.sum((self.curves[-1] - self.curves[0]) ** 3) < 0)

    def responses(self, columns: np.ndarray) -> tuple[Response, ...]:
        found = []
        for column, curve in zip(columns.tolist(), self.curves.T, strict=True):
            if np.ptp(curve) > max(_LEAST_CHANGE, 0.25 * np.ptp(self.curves, axis=0).max()):
                shape, start, end, _ = read_shape(self.grid, curve[None])
                found.append(Response(column, shape, curve[end] - curve[start]))
        return tuple(sorted(found, key=lambda response: -abs(response.change)))


def influence(decoder: Decoder, top: np.ndarray, dimension: int) -> Influence:
    rng = np.random.default_rng(0)
    low, high = np.quantile(top[:, dimension], [0.025, 0.975])
    grid, background = np.linspace(low, high, _GRID), rng.permutation(top)[:_BACKGROUND]
    is_moved = np.arange(top.shape[1]) == dimension
    curves = np.array([decoder.mean(np.where(is_moved, value, background)).mean(0) for value in grid])
    rows, others = rng.choice(top, _PAIRS), rng.choice(top, _PAIRS)
    squares = (decoder.mean(np.where(is_moved, others, rows)) - decoder.mean(rows)) ** 2 / 2
    doubt = squares.sum(1).std() / max(squares.sum(1).mean(), 1e-12) / np.sqrt(min(len(top), _PAIRS))
    return Influence(grid, curves, squares.mean(0), float(doubt))
