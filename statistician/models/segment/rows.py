"""Standardised rows, in the order in which the models take them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statistician.data.tables.columns import usual_step
from statistician.data.tables.measures import Timing
from statistician.search.starts import filled_from_neighbours

LONGEST_BRIDGE = 50  # steps; after a longer gap, a recording starts afresh
_LEAST_NOISE = 1e-3  # standard deviations
_BLOCK = 100  # rows in a run, when a long recording is thinned


@dataclass(frozen=True)
class Rows:
    y: np.ndarray  # (T, D) with NaN where missing
    filled: np.ndarray  # (T, D) with a guess in each gap
    starts: np.ndarray  # (T,) true where a row does not follow the one before it

    def __len__(self) -> int:
        return len(self.y)

    @property
    def seen(self) -> np.ndarray:
        return ~np.isnan(self.y).all(1)

    @property
    def ages(self) -> np.ndarray:
        """(T,): steps since the last start."""
        steps = np.arange(len(self))
        return steps - np.maximum.accumulate(steps * self.starts)

    def take(self, chosen: np.ndarray) -> "Rows":
        """By ascending numbers. A chain starts anew after rows that are left out."""
        return Rows(self.y[chosen], self.filled[chosen], self.starts[chosen] | (np.diff(chosen, prepend=-2) != 1))


def places_in_time(timing: Timing) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place on a grid of whole steps, recording after recording; and the places where a chain starts."""
    order = np.lexsort((timing.steps, timing.recordings))
    strides = np.maximum(np.round(np.diff(timing.steps[order], prepend=0)), 1)
    fresh = (np.diff(timing.recordings[order], prepend=-1) != 0) | (strides > LONGEST_BRIDGE)
    grid = np.cumsum(np.where(fresh, 1, strides).astype(int)) - 1
    return grid[np.argsort(order)], grid[fresh]


def without_ties(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each value spread evenly over its column's usual step, so that whole numbers do not look like groups."""
    steps = np.array([*map(usual_step, y.T)])
    return y + steps * rng.uniform(-0.5, 0.5, y.shape) + _LEAST_NOISE * rng.standard_normal(y.shape)


def in_time(y: np.ndarray, starts: np.ndarray) -> Rows:
    """A gap is guessed from the past alone, so that no score sees the future."""
    return Rows(y, pd.DataFrame(y).groupby(starts.cumsum()).ffill().fillna(0).to_numpy(), starts)


def unordered(y: np.ndarray) -> Rows:
    return Rows(y, filled_from_neighbours(y), np.ones(len(y), bool))


def thinned(rows: Rows, most: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of about so many rows: a random sample, or evenly spaced runs of a recording."""
    if rows.starts.all():
        return np.sort(rng.permutation(np.flatnonzero(rows.seen))[:most])
    if len(rows) <= most:
        return np.arange(len(rows))
    return (np.linspace(0, len(rows) - _BLOCK, most // _BLOCK).astype(int)[:, None] + np.arange(_BLOCK)).ravel()


def held_out(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """(T,) of bool: a quarter of the rows; at random, or in runs of up to 12 steps."""
    if rows.starts.all():
        return rng.permutation(len(rows)) % 4 == 0
    return (np.cumsum(rows.seen) - 1) // np.clip(rows.seen.sum() // 24, 2, 12) % 4 == 3
