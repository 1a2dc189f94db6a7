"""X = CV + G: a random walk along one axis, seen through noise.

The cosine transform turns a walk with a free start into independent coefficients. At frequency f, coefficient z
estimates a step as z√λ, with λ = 4 sin²(πf/2n) and λ times the noise. Gaussian steps look the same in either basis.
"""

from dataclasses import replace

import numpy as np
from scipy.fft import dct, idct

from statistician.models.matrix.nodes import TINY, Gaussian, Node, Slot, usual_noise
from statistician.models.matrix.outlook import Outlook


class Chain(Node):
    def __init__(self, y: np.ndarray, noise: np.ndarray, variance: np.ndarray, axis: int) -> None:
        self.axis, self.variance, self.mean = axis, variance / 2, np.zeros(y.shape)
        self.parts = [Slot(Gaussian(variance / 20))]
        (y, noise), mean = self._turned(y, noise), self._turned(self.mean)[0]
        rows, missing = np.arange(len(y)), np.broadcast_to(usual_noise(noise)[0], y.shape)
        for j in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
            mean[:, j] = np.interp(rows, rows[~missing[:, j]], y[~missing[:, j], j])
        self.gains = 4 * np.sin(np.pi * rows[1:, None] / (2 * len(y))) ** 2  # λ

    def fit(self, y: np.ndarray, noise: np.ndarray) -> None:
        y, noise, mean = self._turned(y, noise, self.mean)
        (missing, known), (steps,) = usual_noise(noise), self.parts
        if missing.any():  # a gap gets its share of noise, or the series would look smoother than it is
            draws = np.random.default_rng(0).standard_normal(y.shape)
            y = np.where(missing, mean + np.sqrt(known + self.variance) * draws, y)
        z, total = dct(y, axis=0, norm="ortho"), known + self.variance
        before = steps.node.variance
        steps.fit(z[1:] * np.sqrt(self.gains), self.gains * total)
        # Near zero the lowest frequency alone decides, and scoring that overshoots to there would never return.
        steps.node.variance = np.maximum(steps.node.variance, before / 2)
        self.level, own = z[:1], steps.node.variance / self.gains
        misses, kept = z[1:] - steps.node.mean / np.sqrt(self.gains), own / (own + total)
        spread = steps.node.spread / self.gains
        (self.mean,) = self._turned(idct(np.vstack([z[:1], z[1:] - (1 - kept) * misses]), axis=0, norm="ortho"))
        (self.spread,) = self._turned(np.mean(kept * total + (1 - kept) ** 2 * spread, axis=0, keepdims=True))
        self.refit_variance(misses**2 + spread, known + own)
        self.known = known

    def gain(self) -> float:
        """The nats by which plain steps beat no steps at all."""
        squares = self.parts[0].y ** 2 / self.gains
        walking = self.known + self.variance + self.parts[0].node.variance / self.gains
        still = np.maximum(squares.mean((0, 1) if self.variance.size == 1 else 0, keepdims=True), TINY)
        return float(np.sum(squares / still + np.log(still) - squares / walking - np.log(walking))) / 2

    def walked(self, steps: np.ndarray) -> np.ndarray:
        """(n, m): the paths that steps (n − 1, m) make, about their own means."""
        return idct(np.vstack([np.zeros((1, steps.shape[1])), steps / np.sqrt(self.gains)]), axis=0, norm="ortho")

    def outlook(self, axis: int) -> Outlook:
        steps, n = self.parts[0].node.outlook(int(axis != self.axis)), len(self.gains) + 1
        if axis == self.axis:
            return replace(Outlook.white(self.variance.ravel() * np.ones(self.level.size)), steps=steps)
        # The scorer's walk starts at zero, where this one has its mean there.
        walk = float(steps.noise.mean())
        level = np.full((1, n), np.sqrt(np.mean(self.level**2) / n + walk * n / 3))
        factors, loadings = (self.walked(rows.T).T for rows in (steps.factors, steps.loadings))
        return Outlook(np.full(n, self.variance.item()), np.vstack([factors, level]), loadings, steps.prior, walk=walk)

    def _turned(self, *matrices: np.ndarray) -> list[np.ndarray]:
        return [matrix.T if self.axis else matrix for matrix in matrices]
