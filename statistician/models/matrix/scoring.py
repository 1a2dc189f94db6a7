"""The log density of held-out vectors under an outlook. Their missing entries, which are NaN, are integrated out."""

import numpy as np
from scipy.linalg import cholesky_banded, eigh, orth, solve_banded

from statistician.models.matrix.outlook import Outlook


def log_densities(outlook: Outlook, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(m,), by Woodbury's identity in the few dimensions of the factors and the loadings."""
    basis, r, seen = np.vstack([outlook.factors, outlook.loadings]), len(outlook.factors), ~np.isnan(vectors)
    if seen.all():
        gram, h, costs = _whitened(outlook, basis, vectors, seen[0])
    else:
        each = (_whitened(outlook, basis, vector[None], own) for vector, own in zip(vectors, seen, strict=True))
        gram, h, costs = map(np.concatenate, zip(*each, strict=True))
    inner = np.eye(r) + gram[:, :r, :r]
    inverse = np.linalg.inv(inner)
    solved = (inverse @ h[:, :r, None])[..., 0]
    gaussian = -(costs + np.linalg.slogdet(inner)[1] - np.sum(h[:, :r] * solved, axis=1)) / 2
    if outlook.prior is None:
        return gaussian
    cross = gram[:, r:, :r]
    precision = gram[:, r:, r:] - cross @ inverse @ cross.transpose(0, 2, 1)
    return gaussian + outlook.prior.log_expectation(h[:, r:] - (cross @ solved[..., None])[..., 0], precision, rng)


def chain_log_densities(
    outlook: Outlook, steps: Outlook, past: np.ndarray, places: np.ndarray, vectors: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """(m,): vectors at positions `at`, between the complete vectors `past` at `places`. `steps` is per position.

    Both covariances are a multiple of I plus a low rank. One basis of that subspace makes both diagonal, and all the
    directions outside it are alike.
    """
    noise, step = float(outlook.noise.mean()), float(steps.noise.mean())
    spanned = np.vstack([outlook.factors, steps.factors])
    basis = orth(spanned.T) if len(spanned) else spanned.T  # (d, r)
    within, moving = ((f @ basis).T @ (f @ basis) for f in (outlook.factors, steps.factors))
    unit = np.eye(basis.shape[1])
    rates, turn = eigh(moving + step * unit, within + noise * unit) if len(unit) else (np.empty(0), unit)
    back = np.linalg.inv(turn)
    inside, doubts = _between(past @ basis @ turn, places, at, np.maximum(rates, 0))
    outside, doubt = _between(past - past @ basis @ basis.T, places, at, np.array([step / noise]))
    misses, scores = vectors - outside - inside @ back @ basis.T, []
    for miss, own, rest in zip(misses, doubts, noise * (1 + doubt[:, 0]), strict=True):
        sizes, directions = np.linalg.eigh(back.T * (1 + own) @ back - rest * unit)
        factors = (basis @ directions * np.sqrt(np.maximum(sizes, 0))).T
        local = Outlook(np.full(len(miss), rest), factors, factors[:0])
        scores.append(log_densities(local, miss[None], np.random.default_rng(0))[0])
    return np.array(scores)


def _whitened(outlook: Outlook, basis: np.ndarray, vectors: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, ...]:
    """BΣ⁻¹Bᵀ (1, R, R), xΣ⁻¹Bᵀ (m, R) and xΣ⁻¹xᵀ + log|2πΣ| (m,), for Σ of the noise and the walk."""
    rows, noise = np.vstack([basis, vectors])[:, seen], outlook.noise[seen]
    if outlook.walk and seen.any():  # successive differences have a tridiagonal covariance
        diagonal = outlook.walk * np.diff(np.flatnonzero(seen), prepend=-1) + noise + np.append(0, noise[:-1])
        factor = cholesky_banded(np.array([diagonal, -noise]), lower=True)
        rows, noise = solve_banded((1, 0), factor, np.diff(rows, prepend=0).T).T, factor[0] ** 2
    else:
        rows = rows / np.sqrt(noise)
    basis, vectors = rows[: len(basis)], rows[len(basis) :]
    return (basis @ basis.T)[None], vectors @ basis.T, np.sum(vectors**2, axis=1) + np.log(2 * np.pi * noise).sum()


def _between(y: np.ndarray, places: np.ndarray, at: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance at new positions of walks seen through unit noise: a filter from each end, combined."""

    def filtered(y: np.ndarray, places: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, variances = y.copy(), np.ones((len(y), len(rates)))
        for i, gap in enumerate(np.diff(places), 1):
            variances[i] = 1 - 1 / (1 + variances[i - 1] + gap * rates)
            means[i] = means[i - 1] + variances[i] * (y[i] - means[i - 1])
        last = np.searchsorted(places, at) - 1
        return means[last], (last >= 0)[:, None] / (variances[last] + np.abs(at - places[last])[:, None] * rates)

    (before, early), (after, late) = filtered(y, places, at), filtered(y[::-1], -places[::-1], -at)
    return (before * early + after * late) / (early + late), 1 / (early + late)
