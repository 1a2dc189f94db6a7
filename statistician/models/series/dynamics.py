"""A random walk whose steps differ in variance: a few are jumps, or large ones follow large ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

_MEMORIES = (0.7, 0.85, 0.93, 0.97)
_SHARES = np.array([0.3, 0.5, 0.7, 0.85, 0.95])[:, None]  # of the usual variance, that follows the past steps
_LARGEST = 30.0  # of the mean square step: one gross error is not volatility


class Volatility(NamedTuple):
    """GARCH(1, 1): a step's variance is `base` + `share` × a moving mean of the squares of the steps before it."""

    base: float
    share: float
    memory: float
    recent: np.ndarray  # (n + 1,) that moving mean, before each row and after the last
    gain: float  # nats over steps of one variance

    def variances(self, ahead: int) -> np.ndarray:
        """(n + ahead,): the part beyond `base`. In the future it is expected to decay to its usual size."""
        usual, decay = self.base / (1 - self.share), self.memory + (1 - self.memory) * self.share
        future = usual + (self.recent[-1] - usual) * decay ** np.arange(ahead)
        return self.share * np.concatenate([[0.0], self.recent[1:-1], future])


def volatility(z: np.ndarray) -> Volatility:
    """The best of a grid, for the steps of the values z (n,)."""
    squares = np.diff(z) ** 2
    squares = np.minimum(squares, _LARGEST * squares.mean())
    usual, fits = max(float(squares.mean()), 1e-300), []
    for memory in _MEMORIES:
        recent = pd.Series(np.append(usual, squares)).ewm(alpha=1 - memory, adjust=False).mean().to_numpy()
        variances = (1 - _SHARES) * usual + _SHARES * recent[:-1]
        gains = np.sum(1 - squares / variances - np.log(variances / usual), axis=1) / 2
        share = float(_SHARES[gains.argmax(), 0])
        fits.append(Volatility((1 - share) * usual, share, memory, np.append(usual, recent), float(gains.max())))
    return max(fits, key=lambda fit: fit.gain)


@dataclass(frozen=True)
class Steps:
    """What a model's walk has beyond steps of one variance. Sizes are on the standardised scale."""

    jumps: tuple[int, ...] = ()  # the first row after each
    jump_variance: float = 0.0
    clusters: bool = False

    def __bool__(self) -> bool:
        return bool(self.jumps) or self.clusters

    def variances(self, z: np.ndarray, outliers: Sequence[int], ahead: int = 0) -> np.ndarray:
        """The further variance of the step before each row, and each of so many later ones. Empty if there is none."""
        if not self:
            return np.empty(0)
        if self.clusters and len(outliers):  # or a lasting jump, taken as an outlier, would excuse the next step
            z = pd.Series(z).mask(np.isin(np.arange(len(z)), outliers)).ffill().bfill().to_numpy()
        variances = volatility(z).variances(ahead) if self.clusters else np.zeros(len(z) + ahead)
        variances[list(self.jumps)] += self.jump_variance
        return variances
