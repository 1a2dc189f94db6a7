"""What every part of a fitted structure does.

A node sees a matrix y through noise of known variance, which is infinite where a cell is missing. It explains y as a
mean plus a Gaussian residual of its own, and hands noisy estimates of its parts down to their nodes in turn.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from statistician.models.matrix.outlook import Outlook

TINY = 1e-9  # the least variance, where the data's is 1


class Node(ABC):
    """Each array broadcasts to y's shape."""

    mean: np.ndarray
    spread: np.ndarray  # the posterior variance of the mean
    variance: np.ndarray  # of the residual: (1, 1), or (1, columns) on latent columns
    parts: list[Any]  # in the order of its structure's parts

    @abstractmethod
    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        """One sweep of variational EM."""

    @abstractmethod
    def outlook(self, axis: int) -> Outlook:
        """The distribution of a new row (0) or column (1)."""

    def refit_variance(self, squares: np.ndarray, known: np.ndarray) -> None:
        """A step of Fisher scoring for τ, where residuals have variance `known` + τ."""
        weights = 1 / (known + self.variance) ** 2
        excess = weights * (squares - np.where(weights > 0, known, 0.0))
        axes = (0, 1) if self.variance.size == 1 else 0
        total = np.broadcast_to(weights, excess.shape).sum(axes, keepdims=True)
        self.variance = np.maximum(excess.sum(axes, keepdims=True) / np.maximum(total, 1e-300), TINY)


class Gaussian(Node):
    def __init__(self, variance: np.ndarray) -> None:
        self.mean = self.spread = np.zeros((1, 1))
        self.variance, self.parts = variance, []

    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        self.shape = y.shape
        self.refit_variance(y**2, noise)

    def outlook(self, axis: int) -> Outlook:
        return Outlook.white(self.variance.ravel() * np.ones(self.shape[1 - axis]))


class Slot:
    """A place for a node. It keeps the latest message, from which a production starts."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        self.y, self.noise = y, noise
        self.node.fit(y, noise)

    def at(self, path: tuple[int, ...]) -> Any:
        return self.node.parts[path[0]].at(path[1:]) if path else self


def usual_noise(noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are as good as missing, and each column's mean noise over the rest. Both broadcast."""
    missing = noise > 100 * np.quantile(noise, 0.1, axis=0, keepdims=True, method="lower")
    missing |= np.isinf(noise)
    counts = np.sum(~missing, axis=0, keepdims=True)
    usual = np.where(missing, 0.0, noise).sum(axis=0, keepdims=True) / np.maximum(counts, 1)
    usual = np.where(counts > 0, usual, usual.max())
    return missing, usual[:, :1] if np.ptp(usual) <= 1e-9 * usual.max() else usual
