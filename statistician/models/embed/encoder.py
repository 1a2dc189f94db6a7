"""The autoencoder form's way from a row to its factors: a straight part, plus a bump at each of some typical rows."""

from dataclasses import dataclass

import numpy as np

from statistician.gp.tabular.ard import ard_kernel
from statistician.models.embed.gaussian import Gaussian

_CHUNK = 5000


@dataclass(frozen=True)
class Encoder:
    columns: np.ndarray  # those of the table that it reads
    centres: np.ndarray  # their means
    scales: np.ndarray
    gaussian: Gaussian  # fills gaps
    bumps: np.ndarray  # (B, D)
    sharpness: float
    weights: np.ndarray  # (1 + D + B, Q)

    def features(self, standard: np.ndarray) -> np.ndarray:
        filled = self.gaussian.completed(standard)[0]
        bumps = ard_kernel(filled, self.bumps, np.full(filled.shape[1], np.log(self.sharpness)), 0.0)
        return np.c_[np.ones(len(filled)), filled, bumps]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(n, Q) for rows in the file's units. A row with no values gets NaN."""
        standard = (values[:, self.columns] - self.centres) / self.scales
        chunks = [
            self.features(standard[start : start + _CHUNK]) @ self.weights for start in range(0, len(values), _CHUNK)
        ]
        return np.where(np.isnan(standard).all(1, keepdims=True), np.nan, np.vstack(chunks))
