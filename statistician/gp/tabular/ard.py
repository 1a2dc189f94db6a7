"""The squared-exponential kernel with a relevance weight for each input, for NumPy or JAX arrays."""

from typing import Any

import numpy as np
from scipy.cluster.vq import vq

JITTER = 1e-6  # times the kernel's variance


def ard_kernel(a: Any, b: Any, log_weights: Any, log_variance: Any) -> Any:
    """(n, m): σ² exp(−½ Σ_q w_q (a_q − b_q)²), for a (n, Q) and b (m, Q)."""
    xp = log_weights.__array_namespace__()
    a, b = a * xp.exp(log_weights / 2), b * xp.exp(log_weights / 2)
    return xp.exp(a @ b.T + (log_variance - (a**2).sum(1) / 2)[:, None] - (b**2).sum(1) / 2)


def whitener(inducing: Any, log_weights: Any, log_variance: Any) -> Any:
    """(M, M): chol(K)⁻¹, where K = k(Z, Z) + jitter."""
    xp = log_weights.__array_namespace__()
    gram = ard_kernel(inducing, inducing, log_weights, log_variance)
    return xp.linalg.inv(xp.linalg.cholesky(gram + JITTER * xp.exp(log_variance) * xp.eye(len(inducing))))


def centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, Q) by k-means, nudged apart where there are too few distinct points."""
    found = np.resize(rng.permutation(np.unique(points, axis=0)), (count, points.shape[1]))
    for _ in range(10):
        nearest = vq(points, found)[0]
        for k in np.unique(nearest):
            found[k] = points[nearest == k].mean(0)
    return found + 0.01 * rng.standard_normal(found.shape)
