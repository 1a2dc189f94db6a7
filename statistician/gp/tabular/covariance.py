"""A structure's covariance and its derivatives. The formulas are those of `kernels.expression`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import i0e, i1e

from statistician.gp.tabular.rows import coordinates
from statistician.gp.tabular.structure import Factor, Structure, Term

Levels = tuple[int, ...]
_LEAST_EXPONENT = -100.0  # beyond it, products become subnormal and slow


def term_covariance(term: Term, a: np.ndarray, b: np.ndarray, levels: Levels) -> np.ndarray:
    """(n, m). All SE factors share one matrix product, and all but LIN and PER one exponential."""
    smooth = [factor for factor in term.factors if factor.kernel.name == "SE"]
    left, right = (np.hstack([x[:, :0], *(_scaled(factor, x, levels) for factor in smooth)]) for x in (a, b))
    left = np.c_[left, 2 * np.log(term.sd) - (left**2).sum(1) / 2, np.ones(len(a))]
    matrix = left @ np.c_[right, np.ones(len(b)), -(right**2).sum(1) / 2].T
    for factor in term.factors:
        k: Any = factor.kernel
        if k.name == "EXP":
            matrix -= _lag(factor, a, b, k.lengthscale)
        elif k.name == "RQ":
            matrix -= k.alpha * np.log1p(_lag(factor, a, b, k.lengthscale * np.sqrt(2 * k.alpha)) ** 2)
    np.exp(np.maximum(matrix, _LEAST_EXPONENT, out=matrix), out=matrix)
    for factor in term.factors:
        if factor.kernel.name == "LIN":
            matrix *= a[:, [factor.column]]
            matrix *= b[:, factor.column]
        elif factor.kernel.name == "PER":
            matrix *= _cycle(factor, a, b)[0]
    return matrix


def covariance(structure: Structure, a: np.ndarray, b: np.ndarray, levels: Levels) -> np.ndarray:
    """(n, m), without the noise."""
    total = np.ones((len(a), len(b)))
    for term in structure.terms:
        total += term_covariance(term, a, b, levels)
    return total


def variances(structure: Structure, x: np.ndarray) -> np.ndarray:
    """(n,): the diagonal of `covariance`."""
    total = np.ones(len(x))
    for term in structure.terms:
        total += term.sd**2 * np.prod(x[:, [f.column for f in term.factors if f.kernel.name == "LIN"]] ** 2, axis=1)
    return total


def derivatives(
    term: Term, x: np.ndarray, levels: Levels, matrix: np.ndarray, weights: np.ndarray, alpha: np.ndarray
) -> Iterator[tuple[float, np.ndarray]]:
    """Σ W∘∂K and (∂K)α for each of the term's parameters, given its matrix K and a symmetric W.

    For SE with scaled coordinates u, ∂K = K∘|u − u′|². Expanding the square leaves only products of matrices.
    """
    weighted = weights * matrix
    totals, plain = weighted.sum(1), matrix @ alpha
    yield 2 * totals.sum(), 2 * plain
    scaled = {f: _scaled(f, x, levels) for f in term.factors if f.kernel.name == "SE"}
    u = np.hstack([x[:, :0], *scaled.values()])
    sums = 2 * (totals @ u**2 - (u * (weighted @ u)).sum(0))
    vectors = u**2 * plain[:, None] - 2 * u * (matrix @ (u * alpha[:, None])) + matrix @ (u**2 * alpha[:, None])
    start = 0
    for factor in term.factors:
        if factor in scaled:
            own = slice(start, start := start + scaled[factor].shape[1])
            yield sums[own].sum(), vectors[:, own].sum(1)
        else:
            for slope in _slopes(factor, term, x, levels, matrix):
                yield np.vdot(weights, slope), slope @ alpha


def _slopes(factor: Factor, term: Term, x: np.ndarray, levels: Levels, matrix: np.ndarray) -> Iterator[np.ndarray]:
    """∂K with respect to the log of each of a factor's parameters."""
    k: Any = factor.kernel
    if k.name == "EXP":
        yield matrix * _lag(factor, x, x, k.lengthscale)
    elif k.name == "RQ":
        r = _lag(factor, x, x, k.lengthscale * np.sqrt(2 * k.alpha)) ** 2
        yield matrix * (2 * k.alpha * r / (1 + r))
        yield matrix * (k.alpha * (r / (1 + r) - np.log1p(r)))
    elif k.name == "PER":
        rest = term_covariance(Term(term.sd, tuple(f for f in term.factors if f is not factor)), x, x, levels)
        (value, bump, cosine), z = _cycle(factor, x, x), k.lengthscale**-2
        angle = 2 * np.pi * x[:, factor.column] / k.period
        sine = np.outer(np.sin(angle), np.cos(angle))
        rest /= 1 - i0e(z)
        yield rest * (z * bump * (sine - sine.T) * (angle[:, None] - angle))
        yield rest * (-2 * z * (bump * (cosine - 1) + (value - 1) * (i1e(z) - i0e(z))))


def _cycle(factor: Factor, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """PER, with the exponential and the cosine inside it."""
    k: Any = factor.kernel
    left, right = (2 * np.pi * x[:, factor.column] / k.period for x in (a, b))
    cosine, z = np.c_[np.cos(left), np.sin(left)] @ np.array([np.cos(right), np.sin(right)]), k.lengthscale**-2
    bump = np.exp(np.maximum(z * (cosine - 1), _LEAST_EXPONENT))
    return (bump - i0e(z)) / (1 - i0e(z)), bump, cosine


def _scaled(factor: Factor, x: np.ndarray, levels: Levels) -> np.ndarray:
    return coordinates(x[:, factor.column], levels[factor.column]) / (factor.kernel.lengthscale or 1.0)


def _lag(factor: Factor, a: np.ndarray, b: np.ndarray, unit: float) -> np.ndarray:
    lag = a[:, [factor.column]] / unit - b[:, factor.column] / unit
    return np.abs(lag, out=lag)
