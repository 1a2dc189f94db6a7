"""Where a new piece of structure would help most, read off a fitted model for every place at once.

Adding a regressor u to a model gains about ½(uᵀα)²/(uᵀK⁻¹u) nats, at a size of uᵀα/(uᵀK⁻¹u).
"""

from typing import NamedTuple

import numpy as np

from statistician.gp.native import compiled
from statistician.gp.posterior import Posterior

_MAX_GRID = 1 << 14
_OUTLIER_SCORE = 3.6


class Peak(NamedTuple):
    period: float
    gain: float
    size: float


class Place(NamedTuple):
    start: float
    end: float | None
    gain: float
    size: float  # of a shift; or the ratio of deviations, inside to outside


Shifts = tuple[Place | None, Place | None, Place | None]  # the best step, bend and temporary shift


def periods(posterior: Posterior, longest: float, count: int, weight: np.ndarray | None = None) -> list[Peak]:
    """The highest peaks of the whitened periodogram: u is `weight` × a sinusoid, and K⁻¹ is summed by lag."""
    weight = np.ones(len(posterior.y)) if weight is None else weight
    alpha = posterior.alpha * weight
    x = posterior.design.x - posterior.design.x[0]
    tick = max(1.0 if np.all(x % 1 == 0) else 0.25, x[-1] / _MAX_GRID)
    slots = np.round(x / tick).astype(np.int64)
    length = 1 << int(np.ceil(np.log2(8 * (slots[-1] + 1))))
    power = np.abs(np.fft.rfft(np.bincount(slots, alpha), length)) ** 2
    expected = np.maximum(np.fft.rfft(_by_lag(posterior.precision, weight, slots), length).real, 1e-300)
    gain = power / expected
    padded = np.concatenate([[np.inf], gain, [0.0]])
    lengths = tick * length / np.maximum(np.arange(len(gain)), 1e-9)
    peaks = np.flatnonzero((gain > padded[:-2]) & (gain >= padded[2:]) & (lengths >= 2) & (lengths <= longest))
    best = peaks[np.argsort(-gain[peaks], kind="stable")[:count]]
    return [Peak(float(lengths[i]), float(gain[i]), float(np.sqrt(2 * power[i]) / expected[i])) for i in best]


def shifts(posterior: Posterior) -> Shifts:
    x, alpha = posterior.design.x, posterior.alpha
    n, edges, t = len(x), gaps(x), (x - x.mean()) / np.ptp(x)
    tail = from_end(alpha)
    (inner, cross, square), (start, end, gain, size) = _block_sums(posterior.precision, t, tail, np.isfinite(edges))
    allowed = np.isfinite(edges) & (np.arange(n) <= n - 2) & (np.arange(n) >= 2)
    step = _best(tail, inner, allowed, edges)

    centres = np.nan_to_num((edges - x.mean()) / np.ptp(x))
    norm = square - 2 * centres * cross + centres**2 * inner
    roomy = allowed & (np.arange(n) <= n - 6) & (np.arange(n) >= 6)
    bend = _best(from_end(alpha * t) - centres * tail, norm, roomy, edges)
    pulse = Place(float(edges[int(start)]), float(edges[int(end)]), gain, size) if gain >= 0 else None
    return step, bend and bend._replace(size=bend.size / np.ptp(x)), pulse


@compiled
def _block_sums(
    precision: np.ndarray, t: np.ndarray, tail: np.ndarray, is_edge: np.ndarray
) -> tuple[np.ndarray, tuple[float, float, float, float]]:
    """(3, n): uᵀK⁻¹u, uᵀK⁻¹(tu) and (tu)ᵀK⁻¹(tu), for u = 1 from each row on. `tail` holds each uᵀα.

    Also the best stretch of 2 to n/2 rows: its first row, the row after it, its gain and its size.
    """
    n = len(t)
    sums, stretches, best = np.zeros((3, n + 1)), np.zeros(n + 1), (0.0, 0.0, -1.0, 0.0)
    for i in range(n - 1, -1, -1):
        plain, timed = precision[i, i] / 2, precision[i, i] * t[i] / 2
        for j in range(i + 1, n + 1):
            stretches[j] += 2 * plain  # now the sum over the block of rows from i to just before j
            if 2 <= j - i <= n // 2 and j < n and is_edge[i] and is_edge[j] and stretches[j] > 0:
                projection = tail[i] - tail[j]
                if projection * projection > 2 * best[2] * stretches[j]:
                    best = (float(i), float(j), projection * projection / stretches[j] / 2, projection / stretches[j])
            if j < n:
                plain, timed = plain + precision[i, j], timed + precision[i, j] * t[j]
        sums[0, i], sums[1, i] = stretches[n], sums[1, i + 1] + timed + plain * t[i]
        sums[2, i] = sums[2, i + 1] + 2 * timed * t[i]
    return sums[:, :n], best


@compiled
def _by_lag(precision: np.ndarray, weight: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Σ wᵢwⱼ(K⁻¹)ᵢⱼ over the ordered pairs at each distance between ascending slots."""
    sums = np.zeros(slots[-1] + 1)
    for i in range(len(slots)):
        sums[0] += precision[i, i] * weight[i] * weight[i]
        for j in range(i + 1, len(slots)):
            sums[slots[j] - slots[i]] += 2 * precision[i, j] * weight[i] * weight[j]
    return sums


def spreads(x: np.ndarray, errors: np.ndarray) -> tuple[Place | None, Place | None]:
    """The best date, and the best window, at which zero-mean `errors` change in size."""
    n, edges = len(x), gaps(x)
    cuts = np.flatnonzero(np.isfinite(edges))
    cuts = np.append(cuts[:: 1 + n // 200], n)
    squares = np.concatenate([[0.0], np.cumsum(errors**2 + 1e-6 * np.mean(errors**2) + 1e-300)])
    length = cuts - cuts[:, None]
    allowed = (length >= 3) & (length <= n - 8)
    length = np.where(allowed, length, 1)
    held = np.where(allowed, squares[cuts] - squares[cuts][:, None], squares[-1] / n)
    inside, outside = np.maximum(held, 1e-300) / length, np.maximum(squares[-1] - held, 1e-300) / (n - length)
    gain = (n * np.log(squares[-1] / n) - length * np.log(inside) - (n - length) * np.log(outside)) / 2
    gain = np.where(allowed & ((length >= 8) | (inside > outside)), gain, 0.0)

    def place(a: int, b: int, end: float | None) -> Place | None:
        ratio = float(np.sqrt(inside[a, b] / outside[a, b]))
        return Place(float(edges[cuts[a]]), end, float(gain[a, b]), ratio) if gain[a, b] > 0 else None

    if len(cuts) < 3:
        return None, None
    a, b = np.unravel_index(np.argmax(gain[:, :-1]), (len(cuts), len(cuts) - 1))
    return place(int(np.argmax(gain[:, -1])), -1, None), place(int(a), int(b), float(edges[cuts[b]]))


def outliers(posterior: Posterior, most: int) -> list[tuple[int, float]]:
    """Rows far from their prediction by all the others, worst first, each with its miss.

    The miss of row i is αᵢ/(K⁻¹)ᵢᵢ. Each row found is removed before the next, so it cannot frame its neighbours.
    """
    alpha, diagonal = posterior.alpha.copy(), np.diag(posterior.precision).copy()
    kept = np.ones(len(alpha), bool)
    found: list[int] = []
    removed: list[np.ndarray] = []
    while len(found) < most:
        scores = np.abs(alpha) / np.sqrt(np.maximum(diagonal, 1e-300)) * kept
        worst = int(np.argmax(scores))
        # The bulk sets the yardstick, because the fitted noise is itself swollen by the outliers.
        if scores[worst] <= _OUTLIER_SCORE * max(np.quantile(scores[kept], 0.68), 1e-6):
            break
        column = posterior.precision[worst] - sum(earlier * earlier[worst] for earlier in removed)
        if column[worst] <= 0:
            break
        alpha -= column * alpha[worst] / column[worst]
        diagonal -= column**2 / column[worst]
        removed.append(column / np.sqrt(column[worst]))
        found.append(worst)
        kept[worst] = False
    misses = np.linalg.lstsq(posterior.precision[np.ix_(found, found)], posterior.alpha[found])[0] if found else []
    return [(row, float(miss)) for row, miss in zip(found, misses, strict=True)]


def patience(outliers: np.ndarray, n: int) -> int:
    """The rows that a shift must last to outlive the series' past excursions, such as holidays."""
    runs = np.split(outliers, np.flatnonzero(np.diff(outliers) > 1) + 1)
    return 3 + 3 * min(max(map(len, runs)), run_length(n))


def run_length(n: int) -> int:
    """The longest run of rows that is set aside. A longer one is an episode of the model."""
    return max(4, min(n // 300, 24))


def gaps(x: np.ndarray) -> np.ndarray:
    """(n,): the time just before each row; NaN where there is no gap to put a switch in."""
    return np.concatenate([[np.nan], np.where(np.diff(x) > 0, (x[1:] + x[:-1]) / 2, np.nan)])


def from_end(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _best(projection: np.ndarray, norm: np.ndarray, allowed: np.ndarray, edges: np.ndarray) -> Place | None:
    allowed = allowed & (norm > 0)
    if not allowed.any():
        return None
    gain = np.where(allowed, projection**2 / np.where(allowed, 2 * norm, 1.0), -1.0)
    where = int(np.argmax(gain))
    return Place(float(edges[where]), None, float(gain[where]), float(projection[where] / norm[where]))
