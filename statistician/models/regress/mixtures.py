"""Predictions as even mixtures of Gaussians, which carry sampled paths, missing cells and heavy tails alike."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr

from statistician.models.regress.gaps import DONORS, completions
from statistician.search.comparison import bounded, paired_gain

PARTS = 200
_CHUNK = 100
_CHOICES = {"skew": [0.0, 0.6, 0.8, 0.92, 0.98, -0.6, -0.8, -0.92, -0.98], "freedom": [30.0, 12.0, 6.0, 4.0, 3.0]}
_SCALE_STEP = 1.08
_SCALE_DOUBT, _SKEW_COST = 0.2, 3.0  # the prior's deviation in log scale, and its nats against any skew


class Regressor(Protocol):
    def predictive(self, x: np.ndarray, paths: int) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, (n, paths) or (n, 1), for complete rows."""


@dataclass(frozen=True)
class Tails:
    """The errors' shape: mean + scale × sd × w × (ρg + √(1 − ρ²) ε), where ε is Gaussian.

    Across the parts, g runs through the quantiles of a standardised exponential, which skews them, and w through those
    that turn a Gaussian into Student's t. The widest part is at least `surprise` wide, since a row can stray even where
    the model is very sure.
    """

    scale: float = 1.0
    freedom: float = 30.0
    surprise: float = 0.0
    skew: float = 0.0  # ρ

    def parts(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each part's shift and width, in deviations."""
        rng = np.random.default_rng(1)
        first, second = ((rng.permutation(count) + 0.5) / count for _ in range(2))
        widths = self.scale * np.sqrt(self.freedom / chdtri(self.freedom, first))
        shifts = -self.skew * widths * (np.log(second) + 1)
        return shifts - shifts.mean(), widths * np.sqrt(1 - self.skew**2)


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
        shifts, widths = tails.parts(self.sds.shape[1])
        sds = np.maximum(self.sds * widths, tails.surprise * (widths == widths.max()))
        return Mixture(self.means + self.sds * shifts, sds)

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

    @cache
    def log_posterior(tails: Tails) -> float:
        prior = (np.log(tails.scale) / _SCALE_DOUBT) ** 2 / 2 + _SKEW_COST * bool(tails.skew)
        return bounded(mixture.widened(tails).log_density(y)).sum() - prior

    def rescaled(tails: Tails) -> Tails:
        while True:
            steps = (round(float(np.log(tails.scale) / np.log(_SCALE_STEP))) + step for step in (0, -1, 1))
            if (near := max((replace(tails, scale=_SCALE_STEP**k) for k in steps), key=log_posterior)) == tails:
                return tails
            tails = near

    best, last = rescaled(Tails(surprise=3 * float(np.sqrt(np.mean((mixture.mean - y) ** 2))))), None
    while best != last:
        last = best
        for name, choices in _CHOICES.items():
            best = max((rescaled(replace(best, **{name: choice})) for choice in choices), key=log_posterior)
    return best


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
