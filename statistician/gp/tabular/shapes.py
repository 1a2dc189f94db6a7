"""The shape of an effect, read from posterior draws of its curve."""

from typing import NamedTuple

import numpy as np

from statistician.facts.regression import Shape


class Reading(NamedTuple):
    """The effect's size is the change between two places on the grid."""

    shape: Shape
    start: int
    end: int
    landmarks: tuple[float, ...] = ()


def read_shape(x: np.ndarray, draws: np.ndarray, are_categories: bool = False) -> Reading:
    """For draws (S, G) on the ascending grid x (G,)."""
    mean = draws.mean(0)
    lowest, highest, last = int(mean.argmin()), int(mean.argmax()), len(x) - 1
    if np.ptp(mean) <= 2.5 * np.std(draws[:, highest] - draws[:, lowest]):
        return Reading("flat", lowest, highest)
    if are_categories:
        return Reading("categories", lowest, highest)
    turns = _turns(draws)
    if len(turns) > 1:
        return Reading("waves", lowest, highest, tuple(x[turns]))
    if turns:
        shape: Shape = "peak" if mean[turns[0]] > mean[0] else "dip"
        farther = 0 if abs(mean[0] - mean[turns[0]]) > abs(mean[last] - mean[turns[0]]) else last
        return Reading(shape, farther, turns[0], (x[turns[0]],))
    if abs(mean[last] - mean[0]) < max(np.ptp(mean) / 2, 2.5 * np.std(draws[:, last] - draws[:, 0])):
        # The ends are not the story, and the turns were too uncertain to count.
        return Reading("curve", min(lowest, highest), max(lowest, highest))
    progress = (mean - mean[0]) / (mean[last] - mean[0])
    if np.abs(progress - (x - x[0]) / np.ptp(x)).max() < 0.07:
        return Reading("line", 0, last)
    starts, ends = np.nonzero(np.triu(progress - progress[:, None] >= 0.8))
    start, end = min(zip(x[starts], x[ends], strict=True), key=lambda pair: pair[1] - pair[0])
    is_step = end - start <= 0.08 * np.ptp(x) and x[0] < start and end < x[last]
    return Reading("step" if is_step else "curve", 0, last, (start, end) if end - start < 0.68 * np.ptp(x) else ())


def _turns(draws: np.ndarray) -> list[int]:
    """The peaks and dips that the curve leaves, on both sides, by a margin that is large and sure."""
    mean = draws.mean(0)

    def is_clear(a: int, b: int) -> bool:
        return abs(mean[a] - mean[b]) > max(0.15 * np.ptp(mean), 2 * np.std(draws[:, a] - draws[:, b]))

    turns, direction, low, high = [], 0, 0, 0
    for i in range(1, len(mean)):
        low, high = min(low, i, key=mean.__getitem__), max(high, i, key=mean.__getitem__)
        if direction <= 0 and is_clear(low, i):
            turns += [low] * bool(direction)
            direction, high = 1, i
        elif direction >= 0 and is_clear(high, i):
            turns += [high] * bool(direction)
            direction, low = -1, i
    return turns
