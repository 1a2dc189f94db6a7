"""The conjugate parameters that all three structures are built from.

Every component is a regression x ~ N(Wu, Σ), with x of size d. A cluster has u = 1, and dynamics have u = (1, x_{t−1}).
A row w = (u, x) has the statistics (wwᵀ, 1).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma, gammaln


@dataclass(frozen=True)
class Regressions:
    """K matrix-normal inverse-Wisharts by their natural parameters, or K sums of statistics.

    With mean M, column precision V, scale S and ν degrees of freedom, gram = [[V, VMᵀ], [MV, S + MVMᵀ]] and count = ν.
    """

    gram: np.ndarray  # (K, p + d, p + d)
    count: np.ndarray  # (K,)
    d: int

    @staticmethod
    def of(mean: np.ndarray, precision: np.ndarray, scale: np.ndarray, freedom: float) -> "Regressions":
        across = mean @ precision
        gram = np.block([[precision, across.T], [across, scale + across @ mean.T]])
        return Regressions(gram[None], np.array([float(freedom)]), len(scale))

    def __add__(self, other: "Regressions") -> "Regressions":
        return Regressions(self.gram + other.gram, self.count + other.count, self.d)

    def __mul__(self, factor: float) -> "Regressions":
        return Regressions(factor * self.gram, factor * self.count, self.d)

    def take(self, chosen: np.ndarray) -> "Regressions":
        return Regressions(self.gram[chosen], self.count[chosen], self.d)

    def pooled(self) -> "Regressions":
        return Regressions(self.gram.sum(0, keepdims=True), self.count.sum(keepdims=True), self.d)

    @property
    def p(self) -> int:
        return self.gram.shape[-1] - self.d

    @cached_property
    def _root(self) -> np.ndarray:
        """[[chol V, 0], [M chol V, chol S]]."""
        return np.linalg.cholesky(self.gram)

    @cached_property
    def _whitener(self) -> np.ndarray:
        return np.linalg.inv(self._root)

    @cached_property
    def mean(self) -> np.ndarray:
        """(K, d, p)."""
        return self._root[:, self.p :, : self.p] @ self._whitener[:, : self.p, : self.p]

    @cached_property
    def noise(self) -> np.ndarray:
        """(K, d, d): E[Σ⁻¹]⁻¹ = S/ν."""
        root = self._root[:, self.p :, self.p :]
        return root @ root.mT / self.count[:, None, None]

    @cached_property
    def doubt(self) -> np.ndarray:
        """(K, p, p): V⁻¹, so that Wu has the covariance Σ·uᵀV⁻¹u."""
        own = self._whitener[:, : self.p, : self.p]
        return own.mT @ own

    @cached_property
    def _log_determinants(self) -> tuple[np.ndarray, np.ndarray]:
        logs = 2 * np.log(np.diagonal(self._root, axis1=1, axis2=2))
        return logs[:, : self.p].sum(1), logs[:, self.p :].sum(1)

    @cached_property
    def _halves(self) -> np.ndarray:
        return (self.count[:, None] - np.arange(self.d)) / 2

    def log_normaliser(self) -> np.ndarray:
        """(K,): log Γ_d(ν/2) − (ν/2) log|S/2| − (d/2) log|V|, less a constant."""
        of_precision, of_scale = self._log_determinants
        return gammaln(self._halves).sum(1) - (self.count * (of_scale - self.d * np.log(2)) + self.d * of_precision) / 2

    @cached_property
    def expected(self) -> tuple[np.ndarray, np.ndarray]:
        """Q (K, p + d, p + d) and c (K,), such that E log N(x; Wu, Σ) = c − ½ wᵀQw."""
        weights = np.where(np.arange(self.p + self.d) < self.p, self.d, self.count[:, None])
        log_precision = digamma(self._halves).sum(1) - self._log_determinants[1]
        return self._whitener.mT @ (weights[:, :, None] * self._whitener), (log_precision - self.d * np.log(np.pi)) / 2

    def evidence(self, prior: "Regressions") -> np.ndarray:
        """(K,): the log marginal likelihood of the rows whose statistics these are."""
        return (prior + self).log_normaliser() - prior.log_normaliser() - self.count * self.d / 2 * np.log(2 * np.pi)

    def divergence(self, prior: "Regressions") -> float:
        """KL(self ‖ prior), summed."""
        (form, constant), added = self.expected, self + prior * -1
        return float(added.count @ constant - np.sum(added.gram * form) / 2 - added.evidence(prior).sum())

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, K, d, p): values of W."""
        normal = rng.standard_normal((count, *self.mean.shape))
        return self.mean + np.linalg.cholesky(self.noise) @ normal @ self._whitener[:, : self.p, : self.p]


def natural_step(now: Regressions, prior: Regressions, statistics: Regressions, rate: float) -> Regressions:
    """The bound's natural gradient is η0 + statistics − η. A step of at most 1 along it is always valid."""
    return now * (1 - rate) + (prior + statistics) * rate


def expected_log_shares(counts: np.ndarray) -> np.ndarray:
    """E log π, for Dirichlets along the last axis."""
    return digamma(counts) - digamma(counts.sum(-1, keepdims=True))


def share_evidence(counts: np.ndarray, prior: np.ndarray) -> float:
    """The log marginal likelihood of counts, under Dirichlets along the last axis."""
    total = counts + prior
    return float(np.sum(gammaln(total) - gammaln(prior)) - np.sum(gammaln(total.sum(-1)) - gammaln(prior.sum(-1))))
