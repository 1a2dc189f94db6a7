"""The distribution of a value about a latent function f, where it is not normal.

`f` is a log rate for counts and amounts, log odds for yes/no values, and the value's own centre under Student's t.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import expit, gammaln, logsumexp

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(20)
_LOG_WEIGHTS = np.log(_WEIGHTS) + _NODES**2 / 2  # of a plain integral
_LARGEST = 34.0  # log rate; numpy's Poisson stops a little above it
_LOG_PRECISIONS = np.linspace(-12.0, 2.7, 22)


class Normal(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray

    def log_density(self, values: np.ndarray) -> np.ndarray:
        return -((values - self.mean) ** 2 / self.variance + np.log(2 * np.pi * self.variance)) / 2


class Likelihood(Struct, frozen=True, tag_field="family"):
    name: ClassVar[str]  # as in --likelihood
    dispersion: float = 0.0  # fitted, unless it is 0
    least: float = 0.0  # that the dispersion may be
    shape: float = 0.0

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """(n, Q), for y (n, 1)."""
        raise NotImplementedError

    def sample(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def guess(self, y: np.ndarray) -> Normal:
        """What each value alone says of its f, roughly."""
        raise NotImplementedError

    def tilted(self, y: np.ndarray, cavity: Normal, near: Normal) -> tuple[np.ndarray, Normal]:
        """log ∫ N(f | cavity) p(y | f) df, and that product's moments, by Gauss–Hermite quadrature about `near`."""
        sd = 1.2 * np.sqrt(near.variance)[:, None]
        f = near.mean[:, None] + sd * _NODES
        logs = Normal(cavity.mean[:, None], cavity.variance[:, None]).log_density(f) + self.log_density(y[:, None], f)
        return _mixture(logs + _LOG_WEIGHTS + np.log(sd), f, 0.0)

    def site(self, y: np.ndarray, cavity: Normal, near: Normal) -> tuple[np.ndarray, np.ndarray]:
        """A site's precision, and that times its mean, from the log density's average slope and bend over `near`.

        Matching moments would leave a run of zeros with a normal upper tail that the zeros rule out, and so with a
        rate far too high. The averages come from Stein's lemma: E ℓ′ = E ℓε/s and E ℓ″ = E ℓ(ε² − 1)/s².
        """
        sd = np.sqrt(near.variance)
        logs = self.log_density(y[:, None], near.mean[:, None] + sd[:, None] * _NODES) * _WEIGHTS / _WEIGHTS.sum()
        precision = np.maximum(-logs @ (_NODES**2 - 1) / near.variance, _weakest(cavity))
        return precision, logs @ _NODES / sd + precision * near.mean


class Bernoulli(Likelihood, frozen=True, tag="Bernoulli"):
    name = "binary"

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, (1 - 2 * y) * f)

    def sample(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return 1.0 * (rng.random(f.shape) < expit(f))

    def guess(self, y: np.ndarray) -> Normal:
        share = np.clip(y.mean(), 0.02, 0.98)
        variance = 1 / share / (1 - share)
        return Normal(np.log(share / (1 - share)) + (y - share) * variance, np.full(len(y), variance))


class NegativeBinomial(Likelihood, frozen=True, tag="negative binomial"):
    """Mean μ and variance μ + φμ², which is Poisson as the dispersion φ vanishes."""

    name = "count"

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        k, f = 1 / self.dispersion, np.minimum(f, 300)
        constant = gammaln(y + k) - gammaln(k) - gammaln(y + 1) - y * np.log(k)
        return constant + y * f - (y + k) * np.log1p(np.exp(f) / k)

    def sample(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rate = np.exp(np.minimum(f, _LARGEST)) * rng.gamma(1 / self.dispersion, self.dispersion, f.shape)
        return 1.0 * rng.poisson(rate)

    def guess(self, y: np.ndarray) -> Normal:
        return _about(y, 1.0, self.dispersion)


class Tweedie(Likelihood, frozen=True, tag="Tweedie"):
    """A Poisson number of gamma amounts, with mean μ and variance φμᵖ. The power p is the `shape`.

    The number has mean λ = μ²⁻ᵖ/φ(2 − p). Each amount has shape a = (2 − p)/(p − 1) and scale s = φ(p − 1)μᵖ⁻¹.
    """

    name = "count"
    resolution: float = 1.0  # a zero counts as a density over this width, to compare with other likelihoods

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """For y > 0, e^(−λ − y/s)/y × Σⱼ (λ(y/s)ᵃ)ʲ / j! Γ(ja), in which the sum does not depend on μ."""
        (rate, scale), a, positive = self._parts(f), (2 - self.shape) / (self.shape - 1), np.where(y > 0, y, 1.0)
        peak, own_scale = self._parts(np.log(positive))
        stride = np.maximum(np.sqrt(peak / (1 + a)) // 1.5, 1)
        j = np.maximum(peak.round() - 12 * stride, 1) + stride * np.arange(25)
        terms = j * (np.log(peak) + a * np.log(positive / own_scale)) - gammaln(j + 1) - gammaln(j * a)
        series = logsumexp(terms, axis=1, keepdims=True) + np.log(stride / positive)
        return np.where(y > 0, series, -np.log(self.resolution)) - rate - y / scale

    def sample(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rate, scale = self._parts(f)
        number = rng.poisson(np.minimum(rate, np.exp(_LARGEST)))
        return rng.gamma(number * (2 - self.shape) / (self.shape - 1), scale)

    def guess(self, y: np.ndarray) -> Normal:
        return _about(y, self.dispersion, 0.0, self.shape)

    def _parts(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p, f = self.shape, np.clip(f, -300, 300)
        return np.exp((2 - p) * f) / self.dispersion / (2 - p), self.dispersion * (p - 1) * np.exp((p - 1) * f)


class Student(Likelihood, frozen=True, tag="Student's t"):
    """The dispersion is its scale squared, and the `shape` its degrees of freedom ν."""

    name = "student"

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        v = self.shape
        constant = gammaln((v + 1) / 2) - gammaln(v / 2) - np.log(np.pi * v * self.dispersion) / 2
        return constant - (v + 1) / 2 * np.log1p((y - f) ** 2 / self.dispersion / v)

    def sample(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return f + np.sqrt(self.dispersion) * rng.standard_t(self.shape, f.shape)

    def guess(self, y: np.ndarray) -> Normal:
        """A value far from both its neighbours says little."""
        steps = np.abs(np.diff(y, prepend=y[1], append=y[-2]))
        return Normal(y, self.dispersion + np.minimum(steps[1:], steps[:-1]) ** 2 / (self.shape + 1))

    def tilted(self, y: np.ndarray, cavity: Normal, near: Normal) -> tuple[np.ndarray, Normal]:
        """The t is a mixture of normals whose precisions are Gamma(ν/2, rate ν/2), and each part is exact."""
        log_shares = self.shape / 2 * (_LOG_PRECISIONS - np.exp(_LOG_PRECISIONS))
        noise, mean, prior = self.dispersion * np.exp(-_LOG_PRECISIONS), cavity.mean[:, None], cavity.variance[:, None]
        logs = Normal(mean, prior + noise).log_density(y[:, None]) + log_shares - np.log(np.exp(log_shares).sum())
        gain = prior / (prior + noise)
        return _mixture(logs, mean + gain * (y[:, None] - mean), gain * noise)

    def site(self, y: np.ndarray, cavity: Normal, near: Normal) -> tuple[np.ndarray, np.ndarray]:
        """It lies at the value itself, with the weight that gives the tilted mean.

        Matching the variance too would need a negative precision, or else a site that pulls without limit.
        """
        miss = np.where(y == cavity.mean, 1e-6 * np.sqrt(self.dispersion), y - cavity.mean)
        gain = self.tilted(miss, Normal(np.zeros(len(y)), cavity.variance), near)[1].mean / miss
        precision = gain / np.maximum(1 - gain, 1e-9) / cavity.variance
        return precision, precision * y


AnyLikelihood = Bernoulli | NegativeBinomial | Tweedie | Student


def _weakest(cavity: Normal) -> np.ndarray:
    """The least precision of a site."""
    return 1e-3 / np.maximum(cavity.variance, np.median(cavity.variance))


def _about(y: np.ndarray, linear: float, square: float, power: float = 1.0) -> Normal:
    """A log link, linearised between each value and the mean of all, for a variance of `linear` μᵖ + `square` μ²."""
    rate = 0.7 * y + 0.3 * y.mean()
    return Normal(np.log(rate) + y / rate - 1, linear * rate ** (power - 2) + square)


def _mixture(logs: np.ndarray, means: np.ndarray, variances: Any) -> tuple[np.ndarray, Normal]:
    """The log of each row's total weight, and its mixture's moments."""
    top = logs.max(axis=1, keepdims=True)
    shares = np.exp(logs - top)
    total = shares.sum(axis=1)
    shares /= total[:, None]
    mean = np.einsum("iq,iq->i", shares, means)
    variance = np.einsum("iq,iq->i", shares, (means - mean[:, None]) ** 2 + variances)
    return top[:, 0] + np.log(total), Normal(mean, variance)
