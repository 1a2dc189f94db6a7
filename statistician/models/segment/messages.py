"""How potentials and a prior combine, for NumPy's arrays or JAX's. The caller supplies the factorisation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statistician.models.segment.networks import Array, Potentials

Factor = Callable[[Array], tuple[Array, Array]]  # from A to its Cholesky factor L, and L⁻¹


class Tridiagonal(NamedTuple):
    """The density ∝ exp(cᵀx − ½ xᵀΛx) of a whole chain."""

    diagonal: Array  # (T, ..., d, d): Λ_tt
    lower: Array  # (T, ..., d, d): Λ_t,t−1
    linear: Array  # (T, ..., d): c_t


def cholesky(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    root = np.linalg.cholesky(matrices)
    return root, np.linalg.inv(root)


def per_component(forms: Array, potentials: Potentials, factor: Factor) -> tuple[Array, Array, Array]:
    """Each row's q(x | z = k), for priors exp(−½ wᵀQ_k w) with w = (1, x), and forms (..., K, 1 + d, 1 + d).

    Gives the means (N, K, d), roots R of the covariances RRᵀ (N, K, d, d), and log ∫ prior · potential (N, K).
    """
    xp = potentials.h.__array_namespace__()
    whitener = factor(forms[..., 1:, 1:] + potentials.j[:, None])[1]
    half = whitener @ (potentials.h[:, None] - forms[..., 0, 1:])[..., None]
    logs = xp.log(xp.linalg.diagonal(whitener) * np.sqrt(2 * np.pi)) + half[..., 0] ** 2 / 2
    return (whitener.mT @ half)[..., 0], whitener.mT, logs.sum(-1) - forms[..., 0, 0] / 2


def along_chain(forms: Array, potentials: Potentials) -> Tridiagonal:
    """From each step's prior exp(−½ wᵀQ_t w) with w = (1, x_{t−1}, x_t), and forms (T, ..., 1 + 2d, 1 + 2d).

    The first step's form must not involve x_{t−1}.
    """
    xp, d = potentials.h.__array_namespace__(), potentials.h.shape[-1]
    before, now = slice(1, 1 + d), slice(1 + d, None)
    diagonal = potentials.j + forms[..., now, now] + xp.roll(forms[..., before, before], -1, axis=0)
    linear = potentials.h - forms[..., 0, now] - xp.roll(forms[..., 0, before], -1, axis=0)
    return Tridiagonal(diagonal, forms[..., now, before], linear)
