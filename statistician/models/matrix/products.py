"""X = UVᵀ + G, where each side is Gaussian with a structure of its own, one-hot, or binary.

Given V, row u of U has the log likelihood uᵀh − ½uᵀPu, with h = Σⱼ wⱼyⱼvⱼ and P = Σⱼ wⱼE[vⱼvⱼᵀ]. h is (n, K), and
P is (n, K, K), or (1, K, K) when all rows share their weights w.
"""

import numpy as np
from scipy.special import softmax, xlogy

from statistician.models.matrix.nodes import TINY, Gaussian, Node, Slot
from statistician.models.matrix.outlook import Outlook
from statistician.models.matrix.priors import Binary, Mixture


class Factor(Slot):
    """A continuous side. Its node explains the coordinates w in u = w·`mixing`."""

    def __init__(self, value: np.ndarray) -> None:
        super().__init__(Gaussian(np.maximum(np.mean(value**2, axis=0, keepdims=True), TINY)))
        self.value, self.mixing = value, np.eye(value.shape[1])
        self.covariances = np.zeros((1, *self.mixing.shape))

    @property
    def covariance(self) -> np.ndarray:
        """(K, K): the posterior's, averaged over the rows."""
        return self.covariances.mean(axis=0)

    def update(self, h: np.ndarray, precision: np.ndarray) -> None:
        self.evidence = h, precision
        self.fit(*self.estimate())
        node, unit = self.node, np.eye(len(self.mixing))
        h, precision = h @ self.mixing.T, self.mixing @ precision @ self.mixing.T
        posterior = np.linalg.inv(precision + unit / node.variance[..., None])
        self.value = _times(posterior, h + node.mean / node.variance) @ self.mixing
        if node.parts:  # doubt about the prior mean passes through wherever the prior prevails
            passed = (_diagonal(posterior) / node.variance) ** 2 * node.spread
            posterior = posterior + unit * (passed.mean(axis=0) if len(posterior) == 1 else passed)[..., None]
        self.covariances = self.mixing.T @ posterior @ self.mixing

    def estimate(self) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares coordinates, and their variances."""
        h, precision = self.evidence
        precision = self.mixing @ precision @ self.mixing.T
        errors = np.linalg.inv(precision + np.eye(len(self.mixing)) * (1e-9 * _diagonal(precision) + TINY)[..., None])
        return _times(errors, h @ self.mixing.T), _diagonal(errors)

    def spread_through(self, other: np.ndarray) -> np.ndarray:
        """The variance of uᵢᵀvⱼ for fixed V."""
        if len(self.covariances) == 1:
            return np.sum(other @ self.covariances[0] * other, axis=1)[None]
        return self.covariances.reshape(len(self.covariances), -1) @ _outer(other).T

    def divergence(self) -> float:
        """KL(q ‖ prior), while its node is Gaussian."""
        ratios = (self.value**2 + _diagonal(self.covariances)) / self.node.variance + np.log(self.node.variance) - 1
        return float(ratios.sum() - len(self.value) * np.linalg.slogdet(self.covariances)[1].mean()) / 2

    def outlook(self) -> Outlook:
        return self.node.outlook(0).through(self.mixing)


class Groups:
    def __init__(self, chances: np.ndarray) -> None:
        self.value = self.chances = chances

    @property
    def shares(self) -> np.ndarray:
        return (self.chances.sum(axis=0) + 1) / sum(self.chances.shape)

    @property
    def covariance(self) -> np.ndarray:
        return np.diag(self.chances.mean(axis=0)) - self.chances.T @ self.chances / len(self.chances)

    def update(self, h: np.ndarray, precision: np.ndarray) -> None:
        self.value = self.chances = softmax(h - _diagonal(precision) / 2 + np.log(self.shares), axis=1)

    def spread_through(self, other: np.ndarray) -> np.ndarray:
        return self.chances @ other.T**2 - (self.chances @ other.T) ** 2

    def divergence(self) -> float:
        return float(xlogy(self.chances, self.chances / self.shares).sum())

    def outlook(self) -> Outlook:
        return Outlook.of(Mixture(self.shares), len(self.shares))


class Features:
    def __init__(self, chances: np.ndarray, centred: bool) -> None:
        """`centred` measures each feature from its share, as data whose columns average zero need."""
        self.chances, self.centred = chances, centred
        self.origin = chances.mean(axis=0) * centred

    @property
    def value(self) -> np.ndarray:
        return self.chances - self.origin

    @property
    def shares(self) -> np.ndarray:
        return (self.chances.sum(axis=0) + 1) / (len(self.chances) + 2)

    @property
    def covariance(self) -> np.ndarray:
        return np.diag(np.mean(self.chances * (1 - self.chances), axis=0))

    def update(self, h: np.ndarray, precision: np.ndarray) -> None:
        h = h + _times(precision, self.origin[None])
        self.chances = Binary(self.shares, self.origin).mean_field(h, precision, self.chances, 2)
        self.origin = self.chances.mean(axis=0) * self.centred

    def spread_through(self, other: np.ndarray) -> np.ndarray:
        return (self.chances * (1 - self.chances)) @ other.T**2

    def divergence(self) -> float:
        q, p = self.chances, self.shares
        return float(np.sum(xlogy(q, q / p) + xlogy(1 - q, (1 - q) / (1 - p))))

    def outlook(self) -> Outlook:
        return Outlook.of(Binary(self.shares, self.origin), len(self.shares))


Side = Factor | Groups | Features


class Product(Node):
    def __init__(self, left: Side, right: Side, variance: np.ndarray) -> None:
        self.parts, self.variance = [left, right], variance

    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        weights = 1 / (noise + self.variance)
        weighted, (left, right) = weights * y, self.parts
        for axis in (0, 1) if isinstance(left, Factor) else (1, 0):
            other, flip = self.parts[1 - axis], np.transpose if axis else np.asarray
            self.parts[axis].update(flip(weighted) @ other.value, _precision(flip(weights), other))
        self.mean = left.value @ right.value.T
        self.spread = left.spread_through(right.value) + right.spread_through(left.value).T
        self.spread += np.sum(left.covariance * right.covariance)
        self.refit_variance((y - self.mean) ** 2 + self.spread, noise)

    def bound(self, y: np.ndarray, noise: np.ndarray) -> float:
        """The evidence bound for complete y, less BIC's price for each dimension's weight and variance."""
        total, (left, right) = noise + self.variance, self.parts
        misfit = np.sum(((y - self.mean) ** 2 + self.spread) / total + np.log(total)) / 2
        return float(-misfit - left.divergence() - right.divergence() - left.value.shape[1] * np.log(y.size) / 2)

    def outlook(self, axis: int) -> Outlook:
        own, other = self.parts[axis], self.parts[1 - axis]
        doubt = np.sum((own.value.T @ own.value / len(own.value) + own.covariance) * other.covariance)
        return own.outlook().through(other.value.T).plus(self.variance.ravel() + doubt)


def _precision(weights: np.ndarray, other: Side) -> np.ndarray:
    value, size = other.value, other.value.shape[1]
    if weights.shape[1] == 1:
        return weights[..., None] * (value.T @ value + len(value) * other.covariance)
    if len(weights) == 1:
        return (value.T * weights @ value + weights.sum() * other.covariance)[None]
    return (weights @ _outer(value)).reshape(-1, size, size) + weights.sum(axis=1)[:, None, None] * other.covariance


def _outer(rows: np.ndarray) -> np.ndarray:
    """(n, K²): each row's outer product with itself."""
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.diagonal(matrices, axis1=1, axis2=2)


def _times(symmetric: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ symmetric[0] if len(symmetric) == 1 else (symmetric @ rows[..., None])[..., 0]
