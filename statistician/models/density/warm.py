"""The warm start: batch EM on the first rows. Components that began alike would never separate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, logsumexp

from statistician.models.density.nodes import Category, Gaussian, Node, Sum, product
from statistician.search.starts import k_means

_KAPPA, _SCALE = 0.01, 0.01  # the weak prior's, for standardised columns
_BACKGROUND_WIDTH, _BACKGROUND_ALPHA = 2.0, 0.05
_SWEEPS, _TRIAL_SWEEPS = 60, 20


@dataclass(frozen=True)
class Sample:
    """Some rows and some columns, with no gaps among the numbers."""

    x: np.ndarray  # (n, D), all columns
    columns: tuple[int, ...]
    levels: tuple[int, ...]  # for every column, its number of codes, or 0 for a number

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        return tuple(column for column in self.columns if not self.levels[column])

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.x[:, [*self.numeric]]

    @cached_property
    def indicators(self) -> dict[int, np.ndarray]:
        return {j: 1.0 * (self.x[:, [j]] == np.arange(self.levels[j])) for j in self.columns if self.levels[j]}

    def component(self, weights: np.ndarray) -> list[Gaussian | Category]:
        """The prior, plus these rows' weighted statistics."""
        used = weights > 1e-6
        weights, x, d = weights[used], self.numbers[used], len(self.numeric)
        kappa = _KAPPA + float(weights.sum())
        mean = weights @ x / kappa
        scale = _SCALE * np.eye(d) + ((x - mean).T * weights) @ (x - mean) + _KAPPA * np.outer(mean, mean)
        gaussian = Gaussian(self.numeric, mean, kappa, scale, d + 2 + kappa - _KAPPA)
        categories = (Category(j, weights @ own[used] + 1 / own.shape[1]) for j, own in self.indicators.items())
        return [*[gaussian][: d > 0], *categories]

    def background(self) -> list[Gaussian | Category]:
        """A wide Cauchy distribution, and even odds for each category."""
        d = len(self.numeric)
        cauchy = Gaussian(self.numeric, np.zeros(d), 1.0, _BACKGROUND_WIDTH**2 / 2 * np.eye(d), float(d), True)
        return [*[cauchy][: d > 0], *(Category(j, np.ones(self.levels[j]), True) for j in self.indicators)]

    def log_density(self, leaves: list[Gaussian | Category]) -> np.ndarray:
        total = np.zeros(len(self.x))
        for leaf in leaves:
            if isinstance(leaf, Category):
                total += self.indicators[leaf.column] @ np.log(leaf.alpha / leaf.alpha.sum())
                continue
            d, c, whitener = (
                len(leaf.columns),
                leaf.kappa / (leaf.kappa + 1),
                np.linalg.inv(np.linalg.cholesky(leaf.scale)),
            )
            white = (self.numbers - leaf.mean) @ whitener.T
            total += gammaln((leaf.nu + 1) / 2) - gammaln((leaf.nu + 1 - d) / 2) + d / 2 * np.log(c / np.pi)
            total += np.log(np.diag(whitener)).sum() - (leaf.nu + 1) / 2 * np.log1p(
                c * np.einsum("ij,ij->i", white, white)
            )
        return total


@dataclass(frozen=True)
class Fit:
    r: np.ndarray  # (n, K + 1), the background last
    log_likelihood: float

    def root(self, sample: Sample, children: list[Node] | None = None) -> Sum:
        children = children or [product([*sample.component(own)]) for own in self.r.T[:-1]]
        prior = np.append(np.ones(len(children)), _BACKGROUND_ALPHA)
        return Sum((*children, product([*sample.background()])), prior + self.r.sum(0))


def _swept(sample: Sample, r: np.ndarray, sweeps: int) -> Fit:
    """A component with too few rows to show its shape is dropped."""
    fit, background = Fit(r, -np.inf), sample.log_density(sample.background())
    for _ in range(sweeps):
        sizes = fit.r.sum(0)
        kept = np.flatnonzero(sizes[:-1] >= min(len(sample.numeric) + 2, sizes[:-1].max()))
        logs = np.array([*(sample.log_density(sample.component(fit.r[:, k])) for k in kept), background]).T
        logs += np.log((sizes[[*kept, -1]] + _BACKGROUND_ALPHA) / len(logs))
        each = logsumexp(logs, axis=1, keepdims=True)
        last, fit = fit, Fit(np.exp(logs - each), float(each.sum()))
        if abs(fit.log_likelihood - last.log_likelihood) < 2e-4 * len(logs):
            break
    return fit


def fit_mixture(sample: Sample, count: int, restarts: int, rng: np.random.Generator) -> Fit:
    """Rows far out begin in the background. Few rows leave more local optima, and get more restarts."""
    far = np.any(np.abs(sample.numbers) > 6, axis=1, keepdims=True)
    far &= far.mean() < 0.05
    features, fits = np.hstack([sample.numbers.clip(-4, 4), *sample.indicators.values()]), []
    for _ in range(restarts * int(np.clip(2000 // len(far), 1, 3)) if count > 1 else 1):
        r = k_means(features + 1e-3 * rng.standard_normal(features.shape), count, rng)
        if not sample.numeric:  # a hard start would pin every category to its first component
            r = 0.9 * r + 0.1 * rng.dirichlet(np.ones(r.shape[1]), len(r))
        fits.append(_swept(sample, np.c_[r * ~far, far], _TRIAL_SWEEPS))
    return _swept(sample, max(fits, key=lambda fit: fit.log_likelihood).r, _SWEEPS)
