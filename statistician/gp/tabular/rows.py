"""Standardised rows, as the regression models take them."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Rows:
    x: np.ndarray  # (n, D) numbers in standard deviations, and categories as 0, 1, ...
    y: np.ndarray  # (n,)
    gaps: np.ndarray  # (n, G) for each column with missing cells, 1 where x holds a guess; such rows are noisier
    levels: tuple[int, ...]  # for each column, its number of categories, or 0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray | slice) -> "Rows":
        return replace(self, x=self.x[chosen], y=self.y[chosen], gaps=self.gaps[chosen])


def coordinates(values: np.ndarray, levels: int) -> np.ndarray:
    """(n, 1), or (n, levels) with any two categories one unit apart."""
    return (values[:, None] == np.arange(levels)) / np.sqrt(2) if levels else values[:, None]


def all_coordinates(x: np.ndarray, levels: tuple[int, ...]) -> np.ndarray:
    return np.hstack([coordinates(values, count) for values, count in zip(x.T, levels, strict=True)])
