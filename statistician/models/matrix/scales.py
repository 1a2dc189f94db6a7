"""S(A): Gaussian entries whose log variances are A plus a bias for each column."""

import numpy as np
from scipy.special import softmax

from statistician.models.matrix.nodes import TINY, Gaussian, Node, Slot
from statistician.models.matrix.outlook import Outlook
from statistician.models.matrix.priors import Sparse

_NODES = np.linspace(-4, 4, 21)  # quadrature over a standard normal


class Scales(Node):
    """`variance` holds, for each entry, the Gaussian prior that would give the same posterior mean."""

    def __init__(self, variance: np.ndarray) -> None:
        self.mean = self.spread = np.zeros((1, 1))
        self.bias, self.width = np.log(variance) - 1, 1.5
        self.parts = [Slot(Gaussian(np.full((1, 1), self.width**2)))]

    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        # Scoring steps for independent entries. The score over its variance I then estimates A, with variance 1/I.
        weights, _, slopes = _posterior(y, noise, self.bias, np.array(self.width))
        score, widening = np.sum(weights * slopes, axis=2), np.sum(weights * slopes * _NODES, axis=2)
        information = np.mean(score**2, axis=0, keepdims=True) + 1e-4
        self.bias = np.maximum(self.bias + np.clip(score.mean(axis=0) / information, -1, 1) * 0.7, np.log(TINY))
        stretch = np.clip(widening.mean() / (np.mean(widening**2) + 1e-4), -0.5, 0.5) * 0.7
        self.width = float(np.clip(self.width + stretch, 0.1, 5))
        (logs,) = self.parts
        logs.fit((score - score.mean(axis=0)) / information, np.maximum(1 / information - self.width**2, 0.5))
        if not logs.node.parts:
            logs.node.variance = np.full((1, 1), self.width**2)
        width = np.sqrt(logs.node.variance + logs.node.spread)
        weights, kept, _ = _posterior(y, noise, self.bias + logs.node.mean, width)
        shrinkage = np.sum(weights * kept, axis=2)
        self.variance = np.maximum(noise * shrinkage / np.maximum(1 - shrinkage, 1e-12), TINY)

    def outlook(self, axis: int) -> Outlook:
        return Outlook.of(Sparse(self.bias.ravel(), self.parts[0].node.outlook(0).covariance()), self.bias.size)


def _posterior(y: np.ndarray, noise: np.ndarray, centre: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each (n, K, nodes): posterior weights, the share of y that is signal, and ∂ log p(y) / ∂ log variance."""
    prior = np.exp(centre[..., None] + width[..., None] * _NODES)
    total = prior + noise[..., None]
    ratio = y[..., None] ** 2 / total
    return softmax(-(ratio + np.log(total) + _NODES**2) / 2, axis=2), prior / total, prior / total * (ratio - 1) / 2
