"""One Gaussian over the columns: it fills gaps for the starts and the encoder, and is the linear baseline."""

from dataclasses import dataclass

import numpy as np

_ROUNDS = 8


@dataclass(frozen=True)
class Gaussian:
    """Of standardised columns."""

    precision: np.ndarray

    @staticmethod
    def of(values: np.ndarray) -> "Gaussian":
        """By EM, with a prior worth one row for each column when they outnumber the rows."""
        (n, width), model = values.shape, Gaussian(np.eye(values.shape[1]))
        prior = max(width**2 / n, 1e-3 * n**0.5)
        for _ in range(_ROUNDS if np.isnan(values).any() else 1):
            filled, variances = model.completed(values)
            scatter = filled.T @ filled + np.diag(variances.sum(0) + prior)
            model = Gaussian(np.linalg.inv(scatter / (n + prior)))
        return model

    def completed(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's mean and variance, given the known cells of its row."""
        filled, variances = np.nan_to_num(values), np.zeros(values.shape)
        pulls = filled @ self.precision
        for row in np.flatnonzero(np.isnan(values).any(1)):
            gaps = np.flatnonzero(np.isnan(values[row]))
            covariance = np.linalg.inv(self.precision[np.ix_(gaps, gaps)])
            filled[row, gaps], variances[row, gaps] = -covariance @ pulls[row, gaps], covariance.diagonal()
        return filled, variances
