"""More binary features than there are clear directions, found by exact EM on the leading scores.

Features with similar effects share a direction, and mean field cannot tell them apart. Enumeration can.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from statistician.models.matrix.priors import ENUMERATED, patterns

_ROWS = 400


class _Fit(NamedTuple):
    effects: np.ndarray  # (K + 1, R): the last is the level with every feature off
    shares: np.ndarray
    variance: float
    likelihood: float = -np.inf


def grown_features(scores: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Chances (n, K) for the start's K and then one more at a time, while that pays BIC's price."""
    if chances.shape[1] >= ENUMERATED:
        return
    scores = (scores - scores.mean(axis=0)) / scores.std()
    some = np.sort(rng.permutation(len(scores))[:_ROWS])
    y, design = scores[some], np.column_stack([chances[some], np.ones(len(some))])
    effects = np.linalg.lstsq(design, y)[0]
    fit = _improved(y, _Fit(effects, _shares(chances), np.mean((y - design @ effects) ** 2) + 1e-6), 15)
    while True:
        yield (_posterior(scores, fit)[0] @ patterns(len(fit.shares))).clip(0, 1)
        if len(fit.shares) == ENUMERATED:
            return
        trials = (_improved(y, start, 6) for start in _births(y, fit))
        grown = _improved(y, max(trials, key=lambda trial: trial.likelihood), 15)
        if grown.likelihood < fit.likelihood + (y.shape[1] + 1) * np.log(len(y)) / 2:
            return
        fit = grown


def _births(y: np.ndarray, fit: _Fit) -> Iterator[_Fit]:
    """A new feature along the residuals, and a split of each of the two features whose rows fit worst."""
    chances = _posterior(y, fit)[0] @ patterns(len(fit.shares))
    left = y - chances @ fit.effects[:-1] - fit.effects[-1]

    def widest(weights: np.ndarray) -> np.ndarray:
        sizes, vectors = np.linalg.eigh(left.T * weights @ left / (weights.sum() + 1))
        return vectors[:, -1] * np.sqrt(max(sizes[-1], 0))

    direction = widest(np.ones(len(y)))
    direction *= np.sign(np.sum((left @ direction) ** 3))
    yield _Fit(np.vstack([2 * direction, fit.effects]), np.append(0.15, fit.shares), fit.variance)
    splits = [widest(own) for own in chances.T]
    for k in np.argsort([-split @ split for split in splits])[:2]:
        effects, shares = np.vstack([fit.effects[k] + splits[k], fit.effects]), np.append(fit.shares[k], fit.shares)
        effects[k + 1] -= splits[k]
        shares[[0, k + 1]] /= 2
        yield _Fit(effects, shares, fit.variance)


def _improved(y: np.ndarray, fit: _Fit, sweeps: int) -> _Fit:
    states = np.column_stack([patterns(len(fit.shares)), np.ones(2 ** len(fit.shares))])
    for _ in range(sweeps):
        weights, likelihood = _posterior(y, fit)
        means = weights @ states.astype(np.float32)
        gram, cross = states.T * weights.sum(axis=0) @ states, means.T @ y
        effects = np.linalg.solve(gram + 1e-3 * np.eye(len(gram)), cross)
        variance = max((np.sum(y**2) - np.sum(effects * cross)) / y.size, 1e-4)
        fit, before = _Fit(effects, _shares(means[:, :-1]), variance, likelihood), fit.likelihood
        if likelihood < before + 0.2:
            break
    return fit


def _posterior(y: np.ndarray, fit: _Fit) -> tuple[np.ndarray, float]:
    """(n, 2ᴷ) weights of the patterns, and the log likelihood. Single precision makes it three times as fast."""
    b = patterns(len(fit.shares))
    means = b @ fit.effects[:-1] + fit.effects[-1]
    prior = b @ np.log(fit.shares) + (1 - b) @ np.log1p(-fit.shares) - np.sum(means**2, axis=1) / fit.variance / 2
    logs = y.astype(np.float32) @ (means.T / fit.variance).astype(np.float32) + prior.astype(np.float32)
    peaks = logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs - peaks, -40))
    totals = weights.sum(axis=1, keepdims=True)
    constant = np.sum(y**2) / fit.variance + y.size * np.log(fit.variance)
    return weights / totals, float(np.sum(peaks + np.log(totals), dtype=float) - constant / 2)


def _shares(chances: np.ndarray) -> np.ndarray:
    return (chances.sum(axis=0, dtype=float) + 1) / (len(chances) + 2)
