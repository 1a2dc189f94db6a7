"""Where a new piece of structure would help most, in time and memory that grow in step with the rows.

Real errors are seldom as tidy as a model's, so each score is judged against the spread of its own kind as well.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d
from scipy.special import expit

from statistician.gp.long.posterior import LongPosterior
from statistician.kernels.expression import Switch
from statistician.kernels.normal_form import Gate
from statistician.models.series.search import scans
from statistician.models.series.search.scans import Peak, Place, patience, run_length

_MAX_GRID = 1 << 19
_DRAWS = 6
_RUN_SCORE = 6.5  # of a run, against all stretches of its length
_STANDS_OUT = 3.5
EDGE_ROWS = 6


def steps(posterior: LongPosterior, count: int, margin: int) -> list[Place]:
    """The best steps that are well apart, and `margin` rows from each end. uᵀK⁻¹u is uᵀT⁻¹u less the shapes' part."""
    n, edges = len(posterior.y), scans.gaps(posterior.x)
    shared = scans.from_end(posterior.unwhiten(posterior.whiten(np.hstack(posterior.shapes))).T).T
    norm = posterior.norms[1] - np.sum(shared @ posterior.beta_covariance * shared, axis=1)
    allowed = np.isfinite(edges) & (norm > 1e-9 * posterior.norms[1]) & (np.abs(np.arange(n) - n / 2) <= n / 2 - margin)
    score = scans.from_end(posterior.alpha)
    gain = np.where(allowed, score**2 / np.where(allowed, 2 * norm, 1.0), 0.0)
    peaks = np.flatnonzero((gain == maximum_filter1d(gain, n // 25)) & (gain > 0))
    return [
        Place(float(edges[i]), None, float(gain[i]), float(score[i] / norm[i]))
        for i in peaks[np.argsort(-gain[peaks])[:count]]
    ]


def stands_out(posterior: LongPosterior, place: Place) -> bool:
    """Whether plain averages on either side show a step or an episode, among all the series' other ups and downs.

    A smooth model can earn many nats from one small jolt, which soon drowns in the wandering.
    """
    n, sums = len(posterior.y), np.append(0.0, np.cumsum(posterior.residual))
    start = int(np.searchsorted(posterior.x, place.start))

    def is_clear(length: int) -> bool:
        means = (sums[length:] - sums[:-length]) / length
        rises = means[length:] - means[:-length]  # the first is at row `length`
        if place.end is not None and length <= start <= n - 2 * length:
            rises = (rises[:-length] - rises[length:]) / 2
        rises = (rises - np.median(rises)) * np.sign(place.size)
        rise = rises[np.clip(start - length, 0, len(rises) - 1)]
        return bool(rise > max(_STANDS_OUT * 1.4826 * np.median(np.abs(rises)), abs(place.size) / 3))

    if place.end is not None:
        return is_clear(max(int(np.searchsorted(posterior.x, place.end)) - start, 1))
    lengths = np.minimum(np.geomspace(min(n // 60, 100), n // 8, 5).astype(int), min(start, n - start))
    return any(map(is_clear, set(lengths.tolist())))


def redated(posterior: LongPosterior, number: int) -> Switch:
    """A plain shift's switch, with each edge moved a few rows if that fits better.

    Adding u to the mean gains uᵀα − ½uᵀK⁻¹u.
    """
    switch, x, rows = posterior.form.switches[number], posterior.x, np.arange(len(posterior.x))[:, None]
    behind = [term for term in posterior.form.terms if number in dict(term.gates)]
    if [(term.factors, term.gates) for term in behind] != [((), (Gate(number, True),))]:
        return switch
    size, edges = float(posterior.beta[posterior.place(behind[0])][0]) * (behind[0].sd or 0.0), scans.gaps(x)

    def moved(edge: Any, shift: float) -> Any:
        if edge is None:
            return None
        now = int(np.searchsorted(x, edge))
        others = np.arange(max(now - EDGE_ROWS, 1), min(now + EDGE_ROWS + 1, len(x)))
        others = others[np.isfinite(edges[others])]
        added = shift * ((rows >= others) - expit((x - edge) / (switch.width or 1.0))[:, None])
        gains = posterior.alpha @ added - np.diag(posterior.gram(added)) / 2
        return float(edges[others[gains.argmax()]]) if len(gains) else edge

    return replace(switch, start=moved(switch.start, size), end=moved(switch.end, -size))


def bend(posterior: LongPosterior) -> Place:
    """The best of a grid of dates, twice narrowed."""
    x = posterior.x
    low, high = np.quantile(x, [0.03, 0.97])
    for count in (24, 9, 9):
        starts = np.linspace(low, high, count)
        ramps = np.maximum(x[:, None] - starts, 0) / np.ptp(x)
        score, norm = ramps.T @ posterior.alpha, np.maximum(np.diag(posterior.gram(ramps)), 1e-9)
        best = int(np.argmax(score**2 / norm))
        low, high = starts[max(best - 1, 0)], starts[min(best + 1, count - 1)]
    return Place(float(starts[best]), None, score[best] ** 2 / norm[best] / 2, score[best] / norm[best] / np.ptp(x))


def windows(posterior: LongPosterior, shortest: int, longest: int, least: float = 4.0) -> Iterator[tuple[int, int]]:
    """Stretches of rows that stand far out from all others of their length, the clearest first and none overlapping."""
    sums = np.concatenate([[0.0], np.cumsum(posterior.alpha)])
    lengths = np.unique(
        np.geomspace(shortest, max(longest, shortest), 3 * int(math.log2(max(longest / shortest, 2))) + 1).round()
    )
    spreads = [1.4826 * np.median(np.abs(sums[k:] - sums[:-k])) + 1e-300 for k in lengths.astype(int)]
    found = []
    for k, spread in zip(lengths.astype(int).tolist(), spreads, strict=True):
        z = np.abs(sums[k:] - sums[:-k]) / spread
        peaks = np.flatnonzero((z > least) & (z == maximum_filter1d(z, 2 * k + 1)))
        found += [(float(z[i]), int(i), int(i) + k) for i in peaks[np.argsort(-z[peaks])[:20]]]
    taken = np.zeros(len(sums), bool)
    for _, start, stop in sorted(found, reverse=True):
        if not taken[start:stop].any():
            # Each edge of a true stretch is where the running sum turns.
            sign, slack = np.sign(sums[stop] - sums[start]), (stop - start) // 2
            first, last = max(start - slack, 1), min(stop + slack, len(sums) - 2)
            start = first + int(np.argmin(sign * sums[first : start + slack + 1]))
            stop -= slack - int(np.argmax(sign * sums[stop - slack : max(last, stop - slack) + 1]))
            taken[max(start - slack, 0) : stop + slack] = True
            if 1 <= start <= stop - 2 and stop < len(posterior.y):
                yield start, stop


def outliers(posterior: LongPosterior) -> np.ndarray:
    """Rows far from their prediction by all the others, and short runs far from the rows around them."""
    n = len(posterior.y)
    z = np.abs(posterior.alpha) / np.sqrt(posterior.precision_diagonal)
    z /= max(np.quantile(z, 0.68), 1e-6)
    # One row in a hundred series would pass this by chance. An outlier also frames its neighbours, so they must wait.
    lone = np.flatnonzero((z > math.sqrt(2 * math.log(100 * n)) - 0.3) & (z == maximum_filter1d(z, 5)))
    rows = lone[np.argsort(-z[lone])[: n // 200]].tolist()
    for (start, stop), _ in zip(windows(posterior, 2, run_length(n), _RUN_SCORE), range(8), strict=False):
        around = slice(max(start - 2 * (stop - start) - 5, 0), stop + 2 * (stop - start) + 5)
        left = posterior.residual - np.median(posterior.residual[around])
        usual = (
            1.4826
            * np.median(np.abs(posterior.residual[stop - start :] - posterior.residual[: start - stop]))
            / math.sqrt(2)
        )
        inside = left[start:stop] * np.sign(left[start:stop].sum())
        if inside.min() > 2.5 * usual and inside.mean() > 5 * usual:
            rows += range(start, stop)
    return np.unique(np.array(rows, int))


def passing(rows: np.ndarray, n: int) -> np.ndarray:
    """Which of these ascending outliers are not part of a crowd so long that it should be a shift in the model."""
    crowds = np.split(rows, np.flatnonzero(np.diff(rows) > 5) + 1)
    ended = [crowd for crowd in crowds if len(crowd) and crowd[-1] < n - 3]
    waiting = patience(np.concatenate([rows[:0], *ended]), n)

    def is_shift(crowd: np.ndarray) -> bool:
        return len(crowd) > 2 and (np.ptp(crowd) > run_length(n) if crowd[-1] < n - 3 else n - crowd[0] >= waiting)

    return np.concatenate([np.full(len(crowd), not is_shift(crowd)) for crowd in crowds])


def periods(posterior: LongPosterior, longest: float, count: int) -> tuple[list[Peak], list[Peak]]:
    """Sharp lines, and broad humps, of the whitened periodogram. A peak's size is its amplitude.

    The power to expect comes from simulated noise, which has the data's own gaps.
    """
    x = posterior.x - posterior.x[0]
    tick = max(1.0 if posterior.whole else 0.25, x[-1] / _MAX_GRID)
    slots, length = np.round(x / tick).astype(np.int64), next_fast_len(4 * int(x[-1] / tick + 1), real=True)

    def power(values: np.ndarray) -> np.ndarray:
        return np.abs(rfft(np.bincount(slots, values), length)[: int(length * tick / 2) + 1]) ** 2

    noise = posterior.unwhiten(np.random.default_rng(0).standard_normal((len(x), _DRAWS)))
    observed = power(posterior.alpha)
    expected = _smoothed(np.mean([power(column) for column in noise.T], axis=0))
    lengths = tick * length / np.maximum(np.arange(len(observed)), 1e-9)
    ratio = observed / expected
    floor = np.repeat(median_filter(ratio[::4], 81, mode="mirror"), 4)[: len(ratio)] / math.log(2)
    sums, index = np.concatenate([[0.0], np.cumsum(ratio)]), np.arange(len(ratio))
    low, high = (np.clip((index * share).astype(int) + shift, 0, len(ratio)) for share, shift in ((0.93, 0), (1.07, 1)))
    excess = np.maximum((sums[high] - sums[low]) / (high - low), 1)
    hump = (high - low) / 4 * (excess - 1 - np.log(excess)) * (excess > 2)

    def best(gain: np.ndarray, apart: int) -> list[Peak]:
        peaks = np.flatnonzero((gain == maximum_filter1d(gain, apart)) & (lengths >= 2) & (lengths <= longest))
        chosen = peaks[np.argsort(-gain[peaks], kind="stable")[:count]]
        return [Peak(float(lengths[i]), float(gain[i]), float(np.sqrt(2 * observed[i]) / expected[i])) for i in chosen]

    return best(ratio / np.maximum(floor, 1), 17), best(hump, len(hump))


def _smoothed(power: np.ndarray) -> np.ndarray:
    """Averaged over a window that widens with the frequency."""
    out, start, width = np.empty(len(power)), 0, 9
    while start < len(power):
        stop = 8 * width if width < 400 else len(power)
        out[start:stop] = uniform_filter1d(power[: stop + width], width, mode="mirror")[start:stop]
        start, width = stop, 2 * width + 1
    return np.maximum(out, 1e-300)


def spread(posterior: LongPosterior) -> Place | None:
    """A date at which the one-step errors change in size and stay so, judged by the scatter of 24 stretches."""
    errors = np.clip(posterior.innovations, -4, 4)
    place = scans.spreads(posterior.x, errors)[0]
    if place is None or abs(math.log(place.size)) < math.log(1.4):
        return None
    parts = np.array_split(np.arange(len(errors)), 24)
    sizes = np.array([np.log(np.mean(errors[part] ** 2) + 1e-12) for part in parts])
    before, after = (
        sizes[[keep(posterior.x[part]) for part in parts]]
        for keep in (lambda x: x[-1] < place.start, lambda x: x[0] > place.start)
    )
    if not len(before) or not len(after):
        return None
    scatter = math.sqrt(
        (len(before) * before.var() + len(after) * after.var()) / 21 * (1 / len(before) + 1 / len(after))
    )
    return place if abs(before.mean() - after.mean()) > 6 * scatter else None
