"""Priors, scaled to the data so that units do not matter."""

from itertools import product

import numpy as np

from statistician.models.segment.conjugate import Regressions

_STAY = 50.0  # imagined steps without a switch


def label_prior(counts: np.ndarray) -> np.ndarray:
    """Dirichlet parameters for shares (K,) or transitions (K, K)."""
    size = len(counts)
    return np.full(size, 0.5) if counts.ndim == 1 else 1 / size + _STAY * np.eye(size)


def _cluster_prior(statistics: Regressions) -> Regressions:
    """Shapes are drawn towards the clusters' average shape, as strongly as the evidence favours."""
    d, sizes, sums = statistics.d, statistics.count + 1e-9, statistics.gram[:, 0, 1:]
    scatter = statistics.gram[:, 1:, 1:].sum(0) - sums.T @ (sums / sizes[:, None])
    within, centre = scatter / sizes.sum() + 1e-7 * np.eye(d), sums.sum(0)[:, None] / sizes.sum()
    options = [
        Regressions.of(centre, np.array([[pull]]), strength * within, d + 1 + strength)
        for pull, strength in product((0.01, 0.3), (0.3, 3.0, 10.0 * d))
    ]
    return max(options, key=lambda prior: statistics.evidence(prior).sum())


def _dynamics_prior(statistics: Regressions) -> Regressions:
    """One row's worth of the dynamics that fit all rows at once, or that fit each regime about its own level.

    Doubt about W is a multiple of the noise, so the second suits levels that differ by far more than their noise.
    """
    gram, sizes, d = statistics.gram, statistics.count + 1e-9, statistics.d
    ridge, corner = 1e-7 * np.eye(gram.shape[-1]), np.zeros(gram.shape[1:])
    corner[0, 0] = 1
    centred = gram - gram[:, :, :1] * gram[:, :1] / sizes[:, None, None]
    calm = sizes / (np.trace(centred, axis1=1, axis2=2) + 1e-9) * (sizes > statistics.p + d) + 1e-9
    within = np.tensordot(calm, centred, 1) / (calm @ sizes)
    averages = [gram.sum(0) / max(sizes.sum(), 1), *(within + pull * corner for pull in (1e-2, 1e-4))]
    options = [Regressions(average[None] + ridge, np.array([d + 2.0]), d) for average in averages]
    return max(options, key=lambda prior: statistics.evidence(prior).sum())


def prior_for(statistics: Regressions) -> Regressions:
    return (_cluster_prior if statistics.p == 1 else _dynamics_prior)(statistics)
