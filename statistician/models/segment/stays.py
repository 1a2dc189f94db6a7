"""Stays in a regime: how long they last, and how the rows move within them."""

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from statistician.facts.segments import LEAST_ROWS, LEAST_STAY, Motion
from statistician.models.segment.conjugate import Regressions

_MOST_LAGS, _LEAST_REBOUND, _DRAWS = 2000, 0.2, 200


def stays_of(z: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the length of each run of one label."""
    firsts = np.flatnonzero(starts | (np.diff(z, prepend=-1) != 0))
    return firsts, np.diff(firsts, append=len(z))


def lasting(r: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the components that last, and their numbers. A fleeting one is a jolt that leads into the next."""
    z = r.argmax(1)
    firsts, lengths = stays_of(z, starts)
    sizes, squares = (np.bincount(z[firsts], lengths**power, r.shape[1]) for power in (1, 2))
    kept = np.flatnonzero(((sizes >= LEAST_ROWS) & (squares >= LEAST_STAY * sizes)) | (sizes == sizes.max()))
    own = r[:, kept].sum(1, keepdims=True)
    relative = (r[:, kept] + 1e-300) / (own + 1e-300 * len(kept))
    following = pd.DataFrame(np.where(own > 0.5, relative, np.nan)).groupby(starts.cumsum()).bfill().to_numpy()
    return r[:, kept] + (1 - own) * np.where(np.isnan(following), relative, following), kept


def reverts(x: np.ndarray, r: np.ndarray, starts: np.ndarray) -> bool:
    """Whether x returns to each label's mean. The clumps that a random walk leaves do not (Dickey and Fuller, 1979)."""
    errors = x - r @ (r.T @ x / np.maximum(r.sum(0), 1)[:, None])
    later = 1 + np.flatnonzero(np.any(r[1:] * r[:-1], axis=1) & ~starts[1:])
    persistence = np.sum(errors[later] * errors[later - 1]) / (np.sum(errors[later - 1] ** 2) + 1e-12)
    return bool(len(later) * (1 - persistence) > 20 * r.shape[1])


def likeness(stays: list[np.ndarray]) -> np.ndarray:
    """The autocorrelation about each stay's own mean, over all columns, at each lag that the stays span twice."""
    most = min(max(map(len, stays)), _MOST_LAGS)
    sums = np.zeros((2, most))
    for stay in stays:
        known = ~np.isnan(stay)
        centred = np.nan_to_num(stay - np.nansum(stay, axis=0) / np.maximum(known.sum(0), 1))
        for total, values in zip(sums, (centred, known), strict=True):
            power = np.sum(np.abs(np.fft.rfft(values, 2 * len(stay), axis=0)) ** 2, axis=1)
            total[: len(stay)] += np.fft.irfft(power)[: min(len(stay), most)]
    spanned = np.maximum([len(stay) for stay in stays] - np.arange(most)[:, None], 0).sum(1) >= 1.5 * np.arange(most)
    covariances = (sums[0] / np.maximum(sums[1], 1))[spanned]
    return covariances / max(covariances[0], 1e-12)


def motion_of(stays: list[np.ndarray], dynamics: Regressions, rng: np.random.Generator) -> Motion:
    """In steps. A cycle must show both in the rows' autocorrelation and among the eigenvalues of the dynamics."""
    curve, length = likeness(stays), np.average(sizes := [*map(len, stays)], weights=sizes)
    peaks = find_peaks(curve, prominence=_LEAST_REBOUND)[0]
    if len(peaks):
        values = np.linalg.eigvals(dynamics.draws(_DRAWS, rng)[:, 0, :, 1:])
        periods = 2 * np.pi / np.maximum(np.abs(np.angle(values)), 1e-9)
        for lag in peaks[curve[peaks] > curve[peaks].max() - 0.25][:3]:
            misses = np.where(np.minimum(np.abs(values), 1) ** lag > 0.1, np.abs(np.log(periods / lag)), np.inf)
            if np.mean(near := misses.min(1) < 0.25) > 0.8:
                low, period, high = np.quantile(periods[near, misses[near].argmin(1)], [0.025, 0.5, 0.975])
                return Motion(kind="oscillating", period=period, low=low, high=high)
    if len(curve) < 2 or curve[1] < 0.2:
        return Motion(kind="steady")
    memory = float(np.argmax(np.append(curve, 0) < curve[1] / 2))
    # A random walk shows a shorter memory than this in about one record in twenty (Dickey and Fuller, 1979).
    return Motion(kind="drifting") if memory >= max(length / 25, 8) else Motion(kind="steady", memory=memory)
