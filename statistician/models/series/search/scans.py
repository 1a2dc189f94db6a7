"""Where a new piece of structure would help most, read off a fitted model for every place at once.

Adding a regressor u to a model gains about ½(uᵀα)²/(uᵀK⁻¹u) nats, at a size of uᵀα/(uᵀK⁻¹u).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statistician.gp.native import compiled
from statistician.gp.posterior import Posterior, from_end
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS

_GRID = 1 << 14
_BENDS, _STRETCHES = 32, 12  # that are tried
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
    """The highest peaks of the whitened periodogram, where u is `weight` × a sinusoid."""
    weight = np.ones(len(posterior.y)) if weight is None else weight
    x = posterior.x - posterior.x[0]
    tick = max(0.25 if np.any(x % 1) else 1.0, x[-1] / max(_GRID, 50 * len(x)))
    slots = np.round(x / tick).astype(np.int64)
    length = 1 << int(np.ceil(np.log2(min(8, max(4, 2 * _GRID / slots[-1])) * (slots[-1] + 1))))
    power = np.abs(np.fft.rfft(np.bincount(slots, posterior.alpha * weight), length)) ** 2
    expected = np.maximum(posterior.wave_norms(slots, length, weight), 1e-300)
    gain = power / expected
    padded = np.concatenate([[np.inf], gain, [0.0]])
    lengths = tick * length / np.maximum(np.arange(len(gain)), 1e-9)
    peaks = np.flatnonzero((gain > padded[:-2]) & (gain >= padded[2:]) & (lengths >= 2) & (lengths <= longest))
    best = peaks[np.argsort(-gain[peaks], kind="stable")[:count]]
    return [Peak(float(lengths[i]), float(gain[i]), float(np.sqrt(2 * power[i]) / expected[i])) for i in best]


def shifts(posterior: Posterior) -> Shifts:
    return next(iter(steps(posterior, 1)), None), bend(posterior), next(iter(pulses(posterior, 1)), None)


def steps(posterior: Posterior, count: int) -> list[Place]:
    """The best steps that are well apart, with two rows or more on each side."""
    edges, tail, norms = gaps(posterior.x), from_end(posterior.alpha), posterior.step_norms
    gain = np.where(np.isfinite(edges) & (norms > 0), tail**2 / np.maximum(2 * norms, 1e-300), -1.0)
    gain[:2] = gain[-1] = -1.0
    return [
        Place(float(edges[i]), None, float(gain[i]), float(tail[i] / norms[i]))
        for i in _peaks(gain, count, len(gain) // 50)
    ]


def bend(posterior: Posterior) -> Place | None:
    """The best of a grid of dates, from which fitting slides it."""
    x = posterior.x
    starts = gaps(x)[6:-5]
    if not len(starts := starts[np.isfinite(starts)]):
        return None
    starts = starts[np.linspace(0, len(starts) - 1, min(len(starts), _BENDS)).round().astype(int)]
    ramps = np.maximum(x[:, None] - starts, 0)
    score, norms = posterior.alpha @ ramps, np.maximum(np.sum(posterior.whiten(ramps) ** 2, axis=0), 1e-300)
    best = int(np.argmax(gain := score**2 / norms / 2))
    return Place(float(starts[best]), None, float(gain[best]), float(score[best] / norms[best]))


def pulses(posterior: Posterior, count: int) -> list[Place]:
    """The best temporary shifts of 2 to n/2 rows that share no edge. Each is one step less another."""
    edges, tail = gaps(posterior.x), from_end(posterior.alpha)
    rows = np.arange(len(edges)) if len(edges) <= EXHAUSTIVE_ROWS else _likely_edges(tail, count)
    rows = rows[np.isfinite(edges[rows])]
    gram, found = np.ascontiguousarray(posterior.step_gram(rows)), []
    for _ in range(count):
        first, last, gain, size = _best_pulse(gram, tail[rows], rows, len(edges) // 2)
        if gain < 0:
            break
        found.append(Place(float(edges[rows[first]]), float(edges[rows[last]]), gain, size))
        gram[first, first] = gram[last, last] = np.nan
    return found


@compiled
def _best_pulse(gram: np.ndarray, tail: np.ndarray, rows: np.ndarray, longest: int) -> tuple[int, int, float, float]:
    best = (0, 0, -1.0, 0.0)
    for a in range(len(rows)):
        for b in range(a + 1, len(rows)):
            norm, score = gram[a, a] + gram[b, b] - 2 * gram[a, b], tail[a] - tail[b]
            if 2 <= rows[b] - rows[a] <= longest and norm > 0 and score * score > 2 * best[2] * norm:
                best = (a, b, score * score / norm / 2, score / norm)
    return best


def _likely_edges(tail: np.ndarray, count: int) -> np.ndarray:
    """The edges of the stretches that stand out most from the others of their length."""
    n, stretches = len(tail), []
    for length in np.unique(np.geomspace(2, n // 2, round(1.5 * np.log2(n))).astype(int)).tolist():
        sums = tail[:-length] - tail[length:]
        sizes = np.abs(sums)
        usual = np.mean(sizes) + 1e-300
        for start in _peaks(sizes, count, length):
            # Less half the stretch's own slope, the running sum turns sharply at each edge.
            first, last = max(start - length // 2, 1), min(start + length + length // 2 + 1, n)
            turning = np.sign(sums[start]) * tail[first:last] + sizes[start] / length / 2 * np.arange(last - first)
            middle = max(start + length // 2 - first, 1)
            edges = first + turning[:middle].argmax(), first + middle + turning[middle:].argmin()
            stretches.append((sizes[start] / usual, *edges))
    return np.unique([edges for _, *edges in sorted(stretches, reverse=True)[:_STRETCHES]])


def _peaks(values: np.ndarray, count: int, apart: int) -> list[int]:
    """The places of the greatest values that are not negative, and are more than so far apart."""
    values, found = values.copy(), list[int]()
    while len(found) < count and values[best := int(values.argmax())] >= 0:
        found.append(best)
        values[max(best - apart, 0) : best + apart + 1] = -1.0
    return found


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


def outliers(posterior: Posterior, most: int, suspects: Sequence[int] = ()) -> list[tuple[int, float]]:
    """Rows far from their prediction by all the others, worst first, each with its miss.

    The miss of row i is αᵢ/(K⁻¹)ᵢᵢ. Each row found is removed before the next, so it cannot frame its neighbours.
    Of many rows, only `suspects`, those that stand out, and the neighbours of either are looked at.
    """
    scores = np.abs(posterior.alpha) / np.sqrt(np.maximum(posterior.spike_norms, 1e-300))
    rows = np.arange(len(scores))
    if len(rows) > EXHAUSTIVE_ROWS:
        ranked = np.argsort(-scores)[:most]
        near = np.append(ranked[scores[ranked] > 3 * _yardstick(scores)], suspects).astype(int)
        rows = np.unique(np.clip(near[:, None] + np.arange(-1, 2), 0, len(rows) - 1))
    gram = np.ascontiguousarray(posterior.spike_gram(rows))
    found = _remove_worst(gram, posterior.alpha[rows], scores, rows, min(most, len(rows)))
    misses = np.linalg.lstsq(gram[np.ix_(found, found)], posterior.alpha[rows[found]])[0] if len(found) else []
    return [(int(row), float(miss)) for row, miss in zip(rows[found], misses, strict=True)]


def jumps(posterior: Posterior, known: np.ndarray, most: int) -> tuple[list[int], float]:
    """As `outliers`, for steps before rows other than the `known`; and the deviation of the scores that are left."""
    tail = from_end(posterior.alpha)
    scores = np.abs(tail) / np.sqrt(np.maximum(posterior.step_norms, 1e-300))
    rows = np.argsort(-scores)[: EXHAUSTIVE_ROWS // 4]
    rows = np.setdiff1d(rows[(scores[rows] > 3 * _yardstick(scores)) & (rows > 1) & (rows < len(tail) - 1)], known)
    gram = np.ascontiguousarray(posterior.step_gram(rows))
    found = _remove_worst(gram, tail[rows], scores, rows, max(min(most, len(rows)), 0))
    return rows[found].tolist(), _yardstick(scores)


def _remove_worst(gram: np.ndarray, alpha: np.ndarray, scores: np.ndarray, rows: np.ndarray, most: int) -> np.ndarray:
    """Places among `rows`. Overwrites `alpha`, which is theirs, and `scores`, which is every row's."""
    diagonal, kept = np.diag(gram).copy(), np.ones(len(scores), bool)
    found, removed = list[int](), np.empty((most, len(rows)))
    while (count := len(found)) < most:
        scores[rows] = own = np.abs(alpha) / np.sqrt(np.maximum(diagonal, 1e-300)) * kept[rows]
        worst = int(own.argmax())
        column = gram[worst] - removed[:count, worst] @ removed[:count]
        if own[worst] <= _OUTLIER_SCORE * _yardstick(scores[kept]) or column[worst] <= 0:
            break
        alpha -= column * alpha[worst] / column[worst]
        diagonal -= column**2 / column[worst]
        removed[count], kept[rows[worst]] = column / np.sqrt(column[worst]), False
        found.append(worst)
    return np.array(found, int)


def lone_outliers(posterior: Posterior) -> list[tuple[int, float]]:
    """As `outliers`, for very many rows. Neighbours of a worse row must wait for another look."""
    n, misses = len(posterior.y), posterior.alpha / posterior.spike_norms
    scores = np.abs(misses) * np.sqrt(posterior.spike_norms)
    # One row in a hundred series would pass this by chance.
    far = np.flatnonzero(scores > (np.sqrt(2 * np.log(100 * n)) - 0.3) * _yardstick(scores))
    lone = far[scores[far] >= scores[np.clip(far[:, None] + np.arange(-2, 3), 0, n - 1)].max(axis=1)]
    return [(int(row), float(misses[row])) for row in lone[np.argsort(-scores[lone])[: n // 50]]]


def _yardstick(scores: np.ndarray) -> float:
    """The bulk's deviation, because the fitted noise is itself swollen by the outliers."""
    place = round(0.68 * (len(scores) - 1))
    return max(float(np.partition(scores, place)[place]), 1e-6)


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
