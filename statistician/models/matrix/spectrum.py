"""The leading directions of a noisy matrix, from which the productions start."""

from typing import NamedTuple

import numpy as np

from statistician.facts.matrix import MAX_RANK
from statistician.models.matrix.nodes import Slot, usual_noise


class Spectrum(NamedTuple):
    filled: np.ndarray  # y, with gaps filled from the leading directions
    noise: np.ndarray  # broadcasts to y, and is finite
    sides: tuple[np.ndarray, np.ndarray]  # (n, R) and (d, R): the scores of the rows and of the columns
    sizes: np.ndarray  # (R,) singular values
    rank: int  # how many stand above the rest
    left: float  # the variance of the rest, over the slot's present total

    @property
    def is_narrow(self) -> bool:
        """With so few directions all may hold structure, and none need stand above the rest."""
        return min(self.filled.shape) <= MAX_RANK


def spectrum_of(slot: Slot) -> Spectrum:
    y, noise = slot.y, slot.noise
    if slot.node.variance.size == 1 and np.isfinite(noise).all():  # steps, whose noise grows with their frequency
        missing = np.zeros((1, 1), bool)
    else:
        missing, noise = usual_noise(noise)
    weights = np.mean(noise + slot.node.variance, axis=1, keepdims=True) ** -0.5
    missing, filled = np.broadcast_to(missing, y.shape), np.where(missing, 0.0, y) * weights
    (n, d), seen = y.shape, 1 - missing.mean()
    for _ in range(6 if missing.any() else 1):
        rows, sizes, columns = _leading(filled)
        rank, left = _rank(sizes, float(np.sum(filled**2)), n, d)
        shrunk = np.maximum(sizes - left * (n + d) / np.maximum(sizes, 1e-300), 0)[:rank]
        filled = np.where(missing, rows[:, :rank] * shrunk @ columns[:, :rank].T, filled)
    scale = 1 / weights.mean()
    sides = rows * sizes / weights, columns * sizes * scale
    return Spectrum(filled / weights, noise, sides, sizes * scale, rank, left / seen)


def independent_directions(scores: np.ndarray, skewed: bool, rng: np.random.Generator) -> np.ndarray:
    """(K, K): W such that scores·W has unit, independent columns, by symmetric FastICA on skewness or on log cosh."""
    centred = scores - scores.mean(axis=0)
    sizes, vectors = np.linalg.eigh(centred.T @ centred / len(scores))
    whitening = vectors / np.sqrt(np.maximum(sizes, 1e-12 * sizes.max() + 1e-300))
    white, turn = centred @ whitening, np.linalg.qr(rng.standard_normal((len(sizes),) * 2))[0]
    for _ in range(100):
        sources = white @ turn
        pull = sources**2 if skewed else np.tanh(sources)
        left, _, right = np.linalg.svd(
            white.T @ pull / len(white) - (0 if skewed else turn * (1 - pull**2).mean(axis=0))
        )
        turn, last = left @ right, turn
        if np.abs(np.sum(turn * last, axis=0)).min() > 1 - 1e-5:
            break
    return whitening @ turn


def _leading(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A truncated singular value decomposition, through the smaller Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return _leading(matrix.T)[::-1]
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    sizes, vectors = np.sqrt(np.maximum(squares[::-1][:MAX_RANK], 0)), vectors[:, ::-1][:, :MAX_RANK]
    return matrix @ vectors / np.maximum(sizes, 1e-6 * sizes[0] + 1e-300), sizes, vectors


def _rank(sizes: np.ndarray, total: float, n: int, d: int) -> tuple[int, float]:
    """The singular values above σ(√n + √d), with σ² from all the smaller ones."""
    rank, most = 0, min(len(sizes), max(2 * min(n, d) // 3, 1))
    while True:
        variance = max(total - np.sum(sizes[:rank] ** 2), 1e-12 * total) / max((n - rank) * (d - rank), 1)
        above = min(int(np.sum(sizes**2 > variance * (np.sqrt(n) + np.sqrt(d)) ** 2)), most)
        if above <= rank:
            return rank, float(variance)
        rank = above
