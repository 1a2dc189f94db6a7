"""A block of the matrix to fit, and the rows and columns that it holds out."""

import zlib
from dataclasses import replace

import numpy as np

from statistician.models.matrix.grammar import Step
from statistician.models.matrix.nodes import Gaussian, Slot
from statistician.models.matrix.productions import rewrite
from statistician.models.matrix.scoring import chain_log_densities, log_densities

FOLDS = 5
_LEVEL_SD = 10.0  # so wide that only a new column's contrasts count


class Fold:
    """Columns are centred, and all is scaled, by the training rows alone."""

    def __init__(self, values: np.ndarray, held: tuple[np.ndarray, np.ndarray], by_column: bool, seed: int) -> None:
        self.held, self.seed = held, seed
        self.kept = rows, columns = [np.delete(np.arange(n), own) for n, own in zip(values.shape, held, strict=True)]
        seen = ~np.isnan(values[rows])
        counts = np.maximum(seen.sum(axis=0), 1)
        self.centre = np.nansum(values[rows], axis=0) / counts
        variances = np.nansum((values[rows] - self.centre) ** 2, axis=0) / counts
        usable = variances > 1e-24 * self.centre**2
        pooled = variances[columns].mean() or 1.0
        self.scale = np.sqrt(np.where(usable, variances, 1.0) if by_column else np.full(len(counts), pooled))
        # A column with no training values has no centre, and one with no spread has no scale.
        self.z = np.where(seen.any(axis=0) & (usable | (not by_column)), (values - self.centre) / self.scale, np.nan)

    def start(self) -> Slot:
        """The fit of G."""
        block = self.z[np.ix_(*self.kept)]
        gaps, noise = np.isnan(block), np.full((1, 1), _rounding(block))
        root = Slot(Gaussian(np.ones((1, 1))))
        root.fit(np.nan_to_num(block), np.where(gaps, np.inf, noise) if gaps.any() else noise)
        return root

    def grown(self, root: Slot, step: Step) -> bool:
        return rewrite(root, step, self._generator(step))

    def scores(self, root: Slot) -> tuple[np.ndarray, np.ndarray]:
        """The log densities of the held-out rows, and of the held-out columns."""
        return self._scores(root, 0), self._scores(root, 1)

    def _scores(self, root: Slot, axis: int) -> np.ndarray:
        z, held, kept = self.z.T if axis else self.z, self.held[axis], self.kept[axis]
        if not len(held):
            return np.empty(0)
        vectors, outlook = z[np.ix_(held, self.kept[1 - axis])], root.node.outlook(axis).plus(root.noise.min())
        if axis:
            level = np.full((1, vectors.shape[1]), _LEVEL_SD)
            outlook = replace(outlook, factors=np.vstack([outlook.factors, level]))
        if (steps := outlook.steps) is None:
            return log_densities(outlook, vectors, self._generator(axis))
        past, share = np.where(np.isinf(root.noise), root.node.mean, root.y), len(kept) / len(z)
        steps = replace(steps, noise=steps.noise * share, factors=steps.factors * np.sqrt(share))
        return chain_log_densities(outlook, steps, past.T if axis else past, kept, vectors, held)

    def _generator(self, purpose: object) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])


def split(values: np.ndarray, by_column: bool, seed: int) -> list[Fold]:
    rng = np.random.default_rng(seed)
    rows, columns = (rng.permutation(n) % FOLDS for n in values.shape)
    return [
        Fold(values, (np.flatnonzero(rows == k), np.flatnonzero(columns == k)), by_column, seed) for k in range(FOLDS)
    ]


def whole(values: np.ndarray, by_column: bool, seed: int) -> Fold:
    return Fold(values, (np.empty(0, int), np.empty(0, int)), by_column, seed)


def _rounding(block: np.ndarray) -> float:
    """The variance of rounding to a typical column's finest step. Without it, ties would have infinite likelihood."""
    gaps = np.diff(np.sort(block, axis=0), axis=0)
    finest = np.where(gaps > 1e-9, gaps, np.inf).min(axis=0)
    return (
        float(np.clip(np.median(finest[np.isfinite(finest)]) ** 2 / 12, 1e-6, 0.1))
        if np.isfinite(finest).any()
        else 0.1
    )
