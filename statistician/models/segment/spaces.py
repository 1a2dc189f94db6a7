"""Where fits begin: first guesses at the latent values, as straight projections of the rows."""

import numpy as np
from scipy.linalg import eigh, orth

from statistician.models.segment.rows import Rows

MAX_SCORES, MAX_LATENT = 12, 24
_MOST_COMPONENTS, _MOST_LUMPY, _MOST_LAGS = 30, 4, 8


def principal(values: np.ndarray, count: int) -> np.ndarray:
    """(D, at most `count`): the directions in which the values vary most."""
    sizes, directions = np.linalg.eigh(values.T @ values)
    return directions[:, sizes > 1e-5 * sizes.max(initial=0)][:, ::-1][:, :count]


def whitened(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    scores = centred @ principal(centred, values.shape[1])
    return scores / scores.std(0)


def projections(rows: Rows, in_time: bool) -> list[np.ndarray]:
    """Scores (T, d) in which to look for labels.

    They are the largest directions, those that stand out from noise, and those before a sharp drop in size.
    """
    y = rows.filled - rows.filled[rows.seen].mean(0)
    seen, largest = y[rows.seen], principal(y[rows.seen], _MOST_COMPONENTS)
    n, width = seen.shape
    # Independent columns give no variance above the Marchenko–Pastur edge.
    strong = largest[:, (seen @ largest).var(0) > seen.var(0).mean() * (1 + np.sqrt(width / n)) ** 2]
    parts = [strong[:, : MAX_SCORES - _MOST_LUMPY], _lumpy(seen)]
    if in_time:
        slow, likeness = _by_likeness(y @ largest, rows)
        parts.append(largest @ slow[:, np.abs(likeness) > (2.5 + np.sqrt(2 * len(likeness))) / np.sqrt(n)])
    most, sizes = min(MAX_SCORES, max(n // 10, 1)), (seen @ largest).var(0)
    found = [y @ largest[:, :most]]
    if (special := np.hstack(parts)).size:
        scores = y @ orth(special, 0.1)
        found.append(scores @ principal(scores[rows.seen], most))
    if len(drops := (sizes[:-1] / sizes[1:])[:most]) and drops.max() > 4:
        found.append(y @ largest[:, : np.flatnonzero(drops > 4)[-1] + 1])
    return list({scores.shape[1]: scores for scores in found}.values())


def _lumpy(y: np.ndarray) -> np.ndarray:
    """Columns whose kurtosis less their squared skewness is clearly under a Gaussian's 3, as it is for two lumps."""
    z = (y - y.mean(0)) / (y.std(0) + 1e-12)
    lumpiness = 3 - np.mean(z**4, axis=0) + np.mean(z**3, axis=0) ** 2
    chosen = np.argsort(-lumpiness, kind="stable")[:_MOST_LUMPY]
    return np.eye(y.shape[1])[:, chosen[lumpiness[chosen] > min(2.5 * np.sqrt(24 / len(y)), 1.2)]]


def _by_likeness(values: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Unit directions and their correlations from one step to the next, the highest first."""
    later = np.flatnonzero(rows.seen & np.roll(rows.seen, 1) & ~rows.starts)
    across, seen = values[later].T @ values[later - 1] / max(len(later), 1), values[rows.seen]
    likeness, directions = eigh((across + across.T) / 2, seen.T @ seen / len(seen) + 1e-9 * np.eye(len(across)))
    return (directions / np.linalg.norm(directions, axis=0))[:, ::-1], likeness[::-1]


def slow_states(rows: Rows, count: int) -> np.ndarray:
    """(T, up to 2 · count): the slowest features and their motion.

    A curved view of one cycle shows many harmonics, and the slowest is the cycle itself.
    """
    scores = rows.filled @ principal(rows.filled, _MOST_COMPONENTS)
    slow = scores @ _by_likeness(scores, rows)[0][:, :count]
    return predictive_states(Rows(slow, slow / slow.std(0), rows.starts))[:, : 2 * count]


def lagged(values: np.ndarray, rows: Rows, lags: range) -> np.ndarray:
    """(T, d · lags): earlier rows side by side, or later ones for negative lags. A chain's ends are repeated."""
    steps, chains = np.arange(len(rows)), rows.starts.cumsum()
    first, last = steps - rows.ages, np.searchsorted(chains, chains, side="right") - 1
    return np.hstack([values[np.clip(steps - lag, first, last)] for lag in lags])


def predictive_states(rows: Rows) -> np.ndarray:
    """(T, d): the blends of recent rows that best predict the coming ones, best first (reduced-rank regression)."""
    scores = rows.filled @ principal(rows.filled, MAX_LATENT)
    lags = int(np.clip(len(rows) // (8 * scores.shape[1]), 2, _MOST_LAGS + MAX_LATENT // scores.shape[1]))
    past, future = whitened(lagged(scores, rows, range(lags))), lagged(scores, rows, range(0, -lags, -1))
    predicted = past @ (past.T @ future) / len(rows)
    return predicted @ principal(predicted, MAX_LATENT)
