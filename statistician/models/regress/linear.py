"""The baseline: a straight line in each column, and a level for each category."""

import numpy as np

from statistician.gp.tabular.rows import Rows, all_coordinates

_CHUNK = 10_000
_RIDGE = 0.01  # so that columns which repeat one another do no harm


class Linear:
    def __init__(self, rows: Rows) -> None:
        self.levels = rows.levels
        chunks = [rows.take(slice(start, start + _CHUNK)) for start in range(0, len(rows), _CHUNK)]
        gram = sum((basis := self._basis(chunk.x)).T @ basis for chunk in chunks)
        self.doubt = np.linalg.inv(gram + _RIDGE * np.eye(self._basis(rows.x[:1]).shape[1]))
        self.weights = self.doubt @ sum(chunk.y @ self._basis(chunk.x) for chunk in chunks)
        squares = sum(np.sum((chunk.y - self._basis(chunk.x) @ self.weights) ** 2) for chunk in chunks)
        self.noise = max(squares / max(len(rows) - np.trace(self.doubt @ gram), 1), 1e-6)

    def predictive(self, x: np.ndarray, paths: int) -> tuple[np.ndarray, np.ndarray]:
        basis = self._basis(x)
        return (basis @ self.weights)[:, None], self.noise * (1 + (basis @ self.doubt * basis).sum(1, keepdims=True))

    def _basis(self, x: np.ndarray) -> np.ndarray:
        return np.c_[np.ones(len(x)), all_coordinates(x, self.levels)]
