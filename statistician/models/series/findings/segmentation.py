"""A curve cut into a few straight pieces, as the eye cuts a chart.

For a curve z, the pieces minimise

    log(mean((z − pieces)²) + floor) + price × parts.

So a piece must remove a share of what is still unexplained, and restless noise gets none; and below the floor nothing
is left to see. Both cuts are exact up to 200 points, by dynamic programming. A longer curve is cut at 200 likely
places, and each cut is then moved to the best of all the points between its neighbours.
"""

from typing import NamedTuple

import numpy as np

PHASE_PRICE, FLAT_PARTS, SLOPE_PARTS = 0.045, 3, 4  # chosen on the Turing Change Point Dataset
CHORD_PRICE = 0.08
_MOST_PIECES, _EXACT, _STEEP = 18, 200, 20


class Piece(NamedTuple):
    first: int
    stop: int  # one past its last point
    slopes: bool


class _Errors:
    """Mean squares that any stretch adds, from running sums. They are infinite for too few points."""

    def __init__(self, x: np.ndarray, z: np.ndarray) -> None:
        self.x, self.z = x, z = (x - x.mean()) / np.ptp(x), z - z.mean()
        self.sums = np.cumsum(np.pad([np.ones(len(x)), x, x * x, z, x * z, z * z], ((0, 0), (1, 0))), axis=1)

    def fitted(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """(2, ...): about the stretch's mean, and about its least-squares line."""
        n, x, xx, z, xz, zz = self.sums[:, stop] - self.sums[:, first]
        count = np.maximum(n, 1)
        flat = np.maximum(zz - z * z / count, 0)
        line = np.maximum(flat - (xz - x * z / count) ** 2 / np.maximum(xx - x * x / count, 1e-11), 0)
        return np.array([np.where(n > 0, flat, np.inf), np.where(n > 1, line, np.inf)]) / len(self.z)

    def chord(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """About the line a + bx through the stretch's two ends."""
        n, x, xx, z, xz, zz = self.sums[:, last] - self.sums[:, np.minimum(first + 1, len(self.z))]
        b = (self.z[last] - self.z[first]) / np.where(last > first, self.x[last] - self.x[first], 1)
        a = self.z[first] - b * self.x[first]
        squares = np.maximum(zz - 2 * a * z - 2 * b * xz + a * a * n + 2 * a * b * x + b * b * xx, 0)
        return np.where(last > first, squares, np.inf) / len(self.z)


def segment(x: np.ndarray, z: np.ndarray, floor: float) -> list[Piece]:
    """Flat or sloping pieces, which need not meet. x (n,) is ascending and distinct."""
    errors, edges = _Errors(x, z), np.union1d(_likely_cuts(z), [len(z)])
    costs = errors.fitted(edges[:, None], edges[None, :])
    path = _cheapest(costs, (FLAT_PARTS, SLOPE_PARTS), PHASE_PRICE, floor)
    pieces = [Piece(int(edges[i]), int(edges[j]), bool(kind)) for i, j, kind in path]
    for k in range(len(pieces) - 1) if len(z) > _EXACT else ():
        left, right = pieces[k : k + 2]
        cuts = np.arange(left.first + 1, right.stop)
        before, after = errors.fitted(np.array([left.first]), cuts), errors.fitted(cuts, np.array([right.stop]))
        cut = int(cuts[np.argmin(before[int(left.slopes)] + after[int(right.slopes)])])
        pieces[k : k + 2] = left._replace(stop=cut), right._replace(first=cut)
    return pieces


def outline(x: np.ndarray, z: np.ndarray, floor: float) -> list[int]:
    """The knots of an unbroken line through some of the curve's own points, with its first and last."""
    errors, points = _Errors(x, z), _likely_cuts(z)
    path = _cheapest(errors.chord(points[:, None], points[None, :])[None], (1,), CHORD_PRICE, floor)
    knots = [0, *(int(points[j]) for _, j, _ in path)]
    for k in range(1, len(knots) - 1) if len(z) > _EXACT else ():
        between, ends = np.arange(knots[k - 1] + 1, knots[k + 1]), np.array([[knots[k - 1]], [knots[k + 1]]])
        knots[k] = int(between[np.argmin(errors.chord(ends[0], between) + errors.chord(between, ends[1]))])
    return knots


def _likely_cuts(z: np.ndarray) -> np.ndarray:
    """All the points, or an even spread with the extremes between them and both sides of the largest steps."""
    if len(z) <= _EXACT:
        return np.arange(len(z))
    blocks = np.array_split(np.arange(len(z)), (_EXACT - 2 * _STEEP) // 3)
    spread = [point for block in blocks for point in (block[0], block[z[block].argmin()], block[z[block].argmax()])]
    steepest = np.argsort(-np.abs(np.diff(z)), kind="stable")[:_STEEP]
    return np.unique([*spread, *steepest, *(steepest + 1), len(z) - 1])


def _cheapest(costs: np.ndarray, parts: tuple[int, ...], price: float, floor: float) -> list[tuple[int, int, int]]:
    """The pieces (i, j, kind) from the first place to the last, where `costs` (kinds, m, m) are of each from i to j."""
    most, m = _MOST_PIECES * parts[0], costs.shape[1]
    # least[p, j] is the error up to place j in p parts. The rows past `most` stand for negative p.
    least = np.full((most + 1 + max(parts), m), np.inf)
    least[0, 0], choices = 0.0, np.zeros(least.shape, int)
    for used in range(parts[0], most + 1):
        if price * used + np.log(floor) > np.min(np.log(least[:, -1] + floor) + price * np.arange(len(least))):
            break  # even a perfect fit would not repay more parts
        totals = (least[used - np.array(parts), :, None] + costs).reshape(-1, m)
        choices[used], least[used] = totals.argmin(axis=0), totals.min(axis=0)
    used = int(np.argmin(np.log(least[:, -1] + floor) + price * np.arange(len(least))))
    path, j = list[tuple[int, int, int]](), m - 1
    while j:
        kind, i = divmod(int(choices[used, j]), m)
        path.insert(0, (i, j, kind))
        used, j = used - parts[kind], i
    return path
