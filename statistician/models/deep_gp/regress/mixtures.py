"""Predictions as even mixtures of Gaussians, which carry sampled paths, missing cells and heavy tails alike."""

from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr

from statistician.models.deep_gp.comparison import bounded, paired_gain
from statistician.models.deep_gp.regress.gaps import DONORS, completions

PARTS = 200
_CHUNK = 100
_SCALES, _FREEDOMS = np.geomspace(0.6, 3, 17), (30.0, 12.0, 6.0, 4.0, 3.0)
_SCALE_DOUBT = 0.2  # the prior's deviation, in log scale


class Regressor(Protocol):
    def predictive(self, x: np.ndarray, paths: int) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, (n, paths) or (n, 1), for complete rows."""


@dataclass(frozen=True)
class Tails:
    """Makes each Gaussian nearly Student's t, by giving the parts evenly spaced quantiles of its variance.

    The widest part is at least `surprise` wide, since a row can stray even where the model is very sure.
    """

    scale: float = 1.0
    freedom: float = _FREEDOMS[0]
    surprise: float = 0.0

    def widths(self, parts: int) -> np.ndarray:
        shares = (np.random.default_rng(1).permutation(parts) + 0.5) / parts
        return self.scale * np.sqrt(self.freedom / chdtri(self.freedom, shares))


@dataclass(frozen=True)
class Mixture:
    means: np.ndarray  # (n, S)
    sds: np.ndarray

    @staticmethod
    def joined(mixtures: list["Mixture"]) -> "Mixture":
        return Mixture(np.vstack([one.means for one in mixtures]), np.vstack([one.sds for one in mixtures]))

    def take(self, rows: np.ndarray | slice) -> "Mixture":
        return Mixture(self.means[rows], self.sds[rows])

    def widened(self, tails: Tails) -> "Mixture":
        widths = tails.widths(self.sds.shape[1])
        return Mixture(self.means, np.maximum(self.sds * widths, tails.surprise * (widths == widths.max())))

    @property
    def mean(self) -> np.ndarray:
        return self.means.mean(1)

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.means.var(1) + (self.sds**2).mean(1))

    def log_density(self, y: np.ndarray) -> np.ndarray:
        exponents = -(((y[:, None] - self.means) / self.sds) ** 2) / 2 - np.log(self.sds)
        return logsumexp(exponents, axis=1) - np.log(self.means.shape[1] * np.sqrt(2 * np.pi))

    def below(self, y: np.ndarray) -> np.ndarray:
        return ndtr((y[:, None] - self.means) / self.sds).mean(1)

    def quantile(self, share: float) -> np.ndarray:
        low, high = (self.means - 4 * self.sds).min(1), (self.means + 4 * self.sds).max(1)
        for _ in range(24):
            short = self.below(middle := (low + high) / 2) < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2


def predict(model: Regressor, x: np.ndarray, pool: np.ndarray, levels: tuple[int, ...], parts: int = PARTS) -> Mixture:
    """A row with gaps is predicted once for each of its donors. `parts` must be a multiple of their number."""
    means, variances = np.empty((2, len(x), parts))
    lacking = np.isnan(x).any(1)
    for rows, copies in ((np.flatnonzero(~lacking), 1), (np.flatnonzero(lacking), DONORS)):
        for chunk in (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)):
            complete = completions(x[chunk], pool, levels).reshape(-1, x.shape[1]) if copies > 1 else x[chunk]
            for whole, found in zip((means, variances), model.predictive(complete, parts // copies), strict=True):
                whole[chunk] = np.broadcast_to(found, (len(complete), parts // copies)).reshape(len(chunk), parts)
    return Mixture(means, np.sqrt(variances))


def fit_tails(mixture: Mixture, y: np.ndarray) -> Tails:
    """The likeliest for rows that the model never saw."""

    def log_posterior(tails: Tails) -> float:
        return bounded(mixture.widened(tails).log_density(y)).sum() - (np.log(tails.scale) / _SCALE_DOUBT) ** 2 / 2

    surprise = 3 * float(np.sqrt(np.mean((mixture.mean - y) ** 2)))
    return max(
        (Tails(float(scale), freedom, surprise) for scale, freedom in product(_SCALES, _FREEDOMS)), key=log_posterior
    )


@dataclass(frozen=True)
class Check:
    """A model's predictions of held-out rows. Each half of them is scored with tails fitted to the other half."""

    mean: np.ndarray
    log_densities: np.ndarray
    covered: np.ndarray
    tails: Tails

    @staticmethod
    def of(mixture: Mixture, y: np.ndarray) -> "Check":
        halves = slice(0, len(y) // 2), slice(len(y) // 2, None)
        tails = [fit_tails(mixture.take(half), y[half]) for half in reversed(halves)]
        fair = Mixture.joined([mixture.take(half).widened(own) for half, own in zip(halves, tails, strict=True)])
        return Check(mixture.mean, fair.log_density(y), np.abs(fair.below(y) - 0.5) < 0.475, fit_tails(mixture, y))

    def gain(self, rival: "Check") -> tuple[float, float]:
        return paired_gain(self.log_densities, rival.log_densities)
