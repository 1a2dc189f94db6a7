"""The parts of a new row that are not Gaussian.

Each gives log E[exp(zᵀh − ½zᵀPz)] under its prior on z, for h (m, K) and P (m, K, K) or (1, K, K).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

ENUMERATED = 12  # binary features
_DRAWS = 256
_CELLS = np.linspace(-5.5, 5.5, 23)  # of a log variance, in prior deviations
_BATCH = 32


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray

    def log_expectation(self, h: np.ndarray, precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return logsumexp(h - np.diagonal(precision, axis1=1, axis2=2) / 2 + np.log(self.shares), axis=1)


@dataclass(frozen=True)
class Binary:
    """z = b − origin. Exact for a few features. Beyond that, mean field proposes for importance sampling."""

    shares: np.ndarray
    origin: np.ndarray

    def log_expectation(self, h: np.ndarray, precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        pull, size = precision @ self.origin, len(self.shares)
        constant = np.log1p(-self.shares).sum() - (h + pull / 2) @ self.origin
        field = h + pull + logit(self.shares)
        if size <= ENUMERATED:
            b = patterns(size)
            pairs = (b[:, :, None] * b[:, None, :]).reshape(len(b), -1)
            return constant + logsumexp(field @ b.T - precision.reshape(len(precision), -1) @ pairs.T / 2, axis=1)
        # Mean field has local optima, so it starts both from the prior and from the answer for Gaussian features.
        weights = 1 / (self.shares * (1 - self.shares))
        relaxed = np.linalg.solve(precision + np.diag(weights), (h + pull + weights * self.shares)[..., None])[..., 0]
        starts = np.tile(self.shares, (len(h), 1)), relaxed.clip(0, 1)
        proposals = [*(self.mean_field(h + pull, precision, start, 8) for start in starts), starts[1]]
        proposals = [(0.3 / size + (1 - 0.6 / size) * chances)[:, None] for chances in proposals]
        b = np.concatenate([1.0 * (rng.random((len(h), 2 * _DRAWS, size)) < chances) for chances in proposals], axis=1)
        proposed = logsumexp([np.sum(b * logit(q) + np.log1p(-q), axis=2) for q in proposals], axis=0)
        logs = np.sum(b * (field[:, None] - b @ precision / 2), axis=2) - proposed
        return constant + logsumexp(logs, axis=1) - np.log(2 * _DRAWS)

    def mean_field(self, h: np.ndarray, precision: np.ndarray, chances: np.ndarray, sweeps: int) -> np.ndarray:
        """(m, K): q(b = 1) under the log likelihood bᵀh − ½bᵀPb, one feature at a time."""
        chances, field = chances.copy(), h + logit(self.shares) - np.diagonal(precision, axis1=1, axis2=2) / 2
        for k in [*range(len(self.shares))] * sweeps:
            chances[:, k] = 0.0
            others = chances @ precision[0, k] if len(precision) == 1 else np.sum(chances * precision[:, k], axis=1)
            chances[:, k] = expit(field[:, k] - others)
        return chances


@dataclass(frozen=True)
class Sparse:
    """zₖ ~ N(0, exp aₖ) with a ~ N(bias, covariance). Given a the answer is exact, and a is importance sampled.

    The proposal treats the entries as independent, and is uniform within each cell of a grid.
    """

    bias: np.ndarray
    covariance: np.ndarray

    def log_expectation(self, h: np.ndarray, precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        precision = np.broadcast_to(precision, (len(h), *precision.shape[1:]))
        batches = (slice(start, start + _BATCH) for start in range(0, len(h), _BATCH))
        return np.concatenate([self._sampled(h[rows], precision[rows], rng) for rows in batches])

    def _sampled(self, h: np.ndarray, precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        size, sd, cell = len(self.bias), np.sqrt(np.diag(self.covariance)), _CELLS[1] - _CELLS[0]
        # What the data say of each entry, with the others free to vary as much as they do on average.
        usual = np.exp(self.bias + sd**2 / 2)
        joint = np.linalg.inv(precision + np.diag(1 / usual))
        own = np.diagonal(joint, axis1=1, axis2=2)
        score, weight = (joint @ h[..., None])[..., 0] / own, np.maximum(1 / own - 1 / usual, 0)
        variances = np.exp(self.bias[:, None] + sd[:, None] * _CELLS)
        widened = 1 + variances * weight[..., None]
        proposal = softmax((score[..., None] ** 2 * variances / widened - np.log(widened) - _CELLS**2) / 2, axis=2)
        proposal = (1 - 0.2 / size) * proposal + 0.2 / size * softmax(-(_CELLS**2) / 2)

        strata = rng.permuted(np.tile((np.arange(_DRAWS) + 0.5) / _DRAWS, (len(h), size, 1)), axis=2)
        cells = np.sum(strata[..., None] > proposal.cumsum(axis=2)[:, :, None, :-1], axis=3)  # (m, K, draws)
        log_proposal = np.log(np.take_along_axis(proposal, cells, 2) / cell / sd[:, None]).sum(axis=1)
        a = (sd[:, None] * (_CELLS[cells] + cell * (rng.random(cells.shape) - 0.5))).transpose(0, 2, 1)
        log_prior = np.sum(a @ np.linalg.inv(self.covariance) * a, axis=2)
        log_prior = -(log_prior + np.linalg.slogdet(2 * np.pi * self.covariance)[1]) / 2

        # The last pivot of this bordered Cholesky factor holds hᵀ(P + diag e⁻ᵃ)⁻¹h.
        a, ceiling = a + self.bias, 1 + 2 * np.abs(_limit(h, precision))
        bordered = np.empty((len(h), _DRAWS, size + 1, size + 1))
        bordered[:, :, :size, :size] = precision[:, None]
        bordered[:, :, range(size), range(size)] += np.exp(-a)
        bordered[:, :, size, :size], bordered[:, :, size, size] = h[:, None], ceiling[:, None]
        pivots = np.diagonal(np.linalg.cholesky(bordered), axis1=2, axis2=3)
        exact = (ceiling[:, None] - pivots[..., size] ** 2 - a.sum(axis=2)) / 2 - np.log(pivots[..., :size]).sum(axis=2)
        return logsumexp(exact + log_prior - log_proposal, axis=1) - np.log(_DRAWS)


@cache
def patterns(size: int) -> np.ndarray:
    """(2ᴷ, K): every binary vector."""
    return np.array((np.arange(2**size)[:, None] >> np.arange(size)) & 1, float)


def _limit(h: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """hᵀP⁺h, which no prior can exceed."""
    return np.sum(h * (np.linalg.pinv(precision, 1e-13, hermitian=True) @ h[..., None])[..., 0], axis=1)


Prior = Mixture | Binary | Sparse
