"""Weighing counterfactual paths by the effect that each implies.

A path p implies the effect y − p. One that is −20% at first and +15% at the end is less plausible than one that holds,
builds up or fades. So each path gets the prior density of its effect e (3,), averaged over the first quarter, the
middle half and the last quarter. About a unit profile g, with b = gᵀe and any size b allowed, that is

    exp(−(|e|² − b²) / 2v) / v,   v = κ²b² + σ²,

where σ keeps an effect that is lost in the noise from having a shape.
"""

import math

import numpy as np

from statistician.facts.questions import Shape

_PROFILES: dict[Shape, dict[tuple[float, float, float], float]] = {  # with their prior weights
    "sudden": {(1, 1, 1): 0.5},
    "gradual": {(0.15, 0.55, 1): 0.1, (0.5, 1, 1): 0.1, (0, 0.8, 1): 0.05},
    "fading": {(1, 0.15, 0): 0.125, (1, 0.45, 0.2): 0.125},
}
_IRREGULAR = 0.2  # the weight of any course at all
_KAPPA = 0.15
_NOISE = 0.5  # σ, as a share of the paths' least deviation
_ONSET = 0.5  # of the whole effect, that a sudden one shows at once
_TOLD = 0.6  # the probability at which a shape is named


def quarter(m: int) -> int:
    return math.ceil(m / 4)


def plausible(paths: np.ndarray, actual: np.ndarray, is_relative: bool) -> tuple[np.ndarray, Shape | None]:
    """The paths (count, m), drawn again by their weights; and the effect's shape, if one is likely."""
    if (m := len(actual)) < 4:
        return paths, None
    starts = [0, quarter(m), m - quarter(m)]
    usual = np.median(paths, axis=0) if is_relative else np.ones(m)
    usual = np.maximum(usual, 1e-3 * usual.max())
    effects = np.add.reduceat(actual - paths, starts, axis=1) / np.add.reduceat(usual, starts)
    effects /= max(np.abs(np.median(effects, axis=0)).max(), np.ptp(np.quantile(effects, [0.02, 0.98])), 1e-300)
    effects = effects.clip(-1e6, 1e6)  # a path on a log scale can run away
    squares, noise = np.sum(effects**2, axis=1), max(_NOISE**2 * effects.var(axis=0).min(), 1e-6)

    def density(profile: tuple[float, ...]) -> np.ndarray:
        along = (effects @ profile) ** 2 / np.dot(profile, profile)
        variance = _KAPPA**2 * along + noise
        return np.exp((along - squares) / (2 * variance)) / variance

    shaped = np.array([sum(prior * density(g) for g, prior in own.items()) for own in _PROFILES.values()])
    running = np.cumsum(shaped.sum(axis=0) + _IRREGULAR / (squares + noise))
    chances = shaped.sum(axis=1) / running[-1]
    drawn = np.searchsorted(running, (np.arange(len(paths)) + 0.5) / len(paths) * running[-1])
    paths, shape = paths[drawn], [*_PROFILES][chances.argmax()] if chances.max() > _TOLD else None
    # An effect may build up within a long first quarter. The first period may hold only a part of the event.
    onset, whole = ((actual[own] - paths[:, own]).sum(axis=1) / usual[own].sum() for own in (slice(1, 3), slice(None)))
    is_slow = np.mean(np.abs(onset) < _ONSET * np.abs(whole)) > _TOLD
    return paths, "gradual" if shape == "sudden" and is_slow else shape
