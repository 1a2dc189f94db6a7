"""The search for labels on encoded rows: a Gaussian mixture, or an autoregressive hidden Markov model.

Variational EM starts with too many labels. Merges, deletions and births are kept when they raise the bound.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

from statistician.facts.segments import MAX_STATES
from statistician.models.segment.conjugate import Regressions, expected_log_shares, share_evidence
from statistician.models.segment.markov import label_chain
from statistician.models.segment.priors import label_prior, prior_for
from statistician.models.segment.rows import Rows
from statistician.models.segment.spaces import MAX_LATENT, lagged
from statistician.search.starts import k_means

_MOST_LAGS, _WINDOW, _LEAST_TRUST = 3, 21, 0.3


@dataclass(frozen=True)
class Labels:
    r: np.ndarray  # (T, K): q(z)
    bound: float


@dataclass(frozen=True)
class Points:
    w: np.ndarray  # (T, p + d): 1, any earlier scores, and the row's own; zero for a row that does not count
    d: int
    starts: np.ndarray | None = None  # None for a mixture
    trust: float = 1.0  # the power to which the likelihood is raised

    @property
    def order(self) -> int:
        return (self.w.shape[1] - 1) // self.d - 1

    def statistics(self, r: np.ndarray) -> Regressions:
        grams = np.array([(self.w[used].T * own[used]) @ self.w[used] for own in r.T for used in [own > 1e-6]])
        return Regressions(grams, grams[:, 0, 0], self.d)

    def emissions(self, posterior: Regressions) -> np.ndarray:
        squares = [np.einsum("ti,ti->t", self.w @ form, self.w) for form in posterior.expected[0]]
        return self.w[:, :1] * posterior.expected[1] - np.array(squares).T / 2

    def fit(self, r: np.ndarray, sweeps: int) -> Labels:
        counts = r.sum(0) if self.starts is None else r[:-1].T @ r[1:]
        alpha, prior = label_prior(counts), prior_for(self.statistics(r))
        for _ in range(sweeps):
            posterior, logs = prior + self.statistics(r), expected_log_shares(alpha + counts)
            emissions, cost = self.emissions(posterior), np.sum(counts * logs) - share_evidence(counts, alpha)
            if self.starts is None:
                each = logsumexp(emissions + logs, axis=1, keepdims=True)
                r, total = np.exp(emissions + logs - each), each.sum()
                counts = r.sum(0)
            else:
                r, counts, total = label_chain(self.trust * emissions, np.exp(logs), self.starts)
        used = r.T @ self.w[:, 0] > 1
        if not used.all():
            return self.fit(_normalised(r[:, used]), 2)
        return Labels(r, (total - cost) / self.trust - posterior.divergence(prior))

    def pruned(self, labels: Labels, sweeps: int) -> Labels:
        """Merge the likeliest pairs, or delete the smallest label, for as long as that helps."""
        while (count := labels.r.shape[1]) > 1:
            statistics, (a, b) = self.statistics(labels.r), np.triu_indices(count, 1)
            prior = prior_for(statistics)
            alone, sizes = statistics.evidence(prior), statistics.count
            gains = (statistics.take(a) + statistics.take(b)).evidence(prior) - alone[a] - alone[b]
            if self.starts is None:  # what it cost to say which of the two each row is in
                gains += sizes[a] * np.log1p(sizes[b] / sizes[a]) + sizes[b] * np.log1p(sizes[a] / sizes[b])
            moves = [(a[k], b[k]) for k in np.argsort(-gains)[:3]] + [(None, sizes.argmin())] * (count > 2)
            tried = (self.fit(_without(labels.r, gone, heir), sweeps) for heir, gone in moves)
            if (better := next((one for one in tried if one.bound > labels.bound), None)) is None:
                break
            labels = better
        return labels

    def search(self, first: np.ndarray, births: int, rng: np.random.Generator) -> Labels:
        sweeps = 8 if self.starts is None else 4
        best = self.pruned(self.fit(first, 3 * sweeps), sweeps)
        for _ in range(births):
            if best.r.shape[1] < MAX_STATES:
                born = self._newborn(best.r.argmax(1), rng)[:, None]
                other = self.pruned(self.fit(np.c_[best.r * ~born, born], 2 * sweeps), sweeps)
                best = other if other.bound > best.bound + 0.1 else best
        return best

    def _newborn(self, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows for a new label: one end of a cluster, one stay of a regime, or a stretch of time."""
        row, steps = rng.integers(len(z)), np.arange(len(z))
        if self.starts is None:
            along = self.w[:, 1 + rng.integers(self.d)] if rng.random() < 0.5 else self.w @ self.w[row]
            return (z == z[row]) & (along >= along[z == z[row]].mean())
        stays = np.cumsum((np.diff(z, prepend=-1) != 0) | self.starts)
        return stays == stays[row] if rng.random() < 0.5 else np.abs(steps - row) < rng.integers(10, 40)


def find_pieces(scores: np.ndarray, tries: int, rng: np.random.Generator) -> np.ndarray:
    """(N, K): the Gaussian pieces of a mixture."""
    points = Points(np.c_[np.ones(len(scores)), scores], scores.shape[1])
    most = int(np.clip(len(scores) // (4 + 2 * points.d), 2, MAX_STATES))
    found = [points.search(k_means(scores, count, rng), 6, rng) for count in (1, most, *[most * 2 // 3] * (tries - 1))]
    return points.fit(max(found, key=lambda labels: labels.bound).r, 30).r


def find_regimes(scores: np.ndarray, rows: Rows, tries: int, rng: np.random.Generator) -> tuple[np.ndarray, Points]:
    """(T, K), and the model of the scores that gave it."""
    orders = _orders(scores, rows)
    level = uniform_filter1d(scores, _WINDOW, axis=0)
    spreads = [np.sqrt(np.abs(uniform_filter1d(own**2, _WINDOW, axis=0))) for own in (scores - level, _steps(scores))]
    jumps = np.sum(_steps(scores) ** 2, axis=1)
    jolts = (jumps > 4 * np.quantile(jumps, 0.9))[:, None]

    def start(points: Points, number: int) -> np.ndarray:
        """By turns from windows, and from single rows with a label for sudden jumps, which may join two levels."""
        most = int(np.clip(len(scores) // (3 * points.w.shape[1] // 2 + _WINDOW), 2, MAX_STATES))
        if number % 2:
            return np.c_[k_means(scores, most // 2 + 1, rng) * ~jolts, jolts]
        return k_means(np.hstack([level, *spreads]), most, rng)

    trust = _trust(orders[-1], orders[-1].search(start(orders[-1], 0), 0, rng).r)
    orders = [replace(points, trust=trust) for points in orders]
    found = [(points.search(start(points, k), 0, rng), points) for points in orders for k in range(max(tries, 2))]
    best, points = max(found, key=lambda pair: pair[0].bound)
    best = points.search(best.r, 10 * tries, rng)
    return max(best, points.fit(np.ones((len(scores), 1)), 1), key=lambda labels: labels.bound).r, points


def _orders(scores: np.ndarray, rows: Rows) -> list[Points]:
    """Up to the memory that suits one regime. Too short a one would make regimes of rising and of falling.

    Rows near a gap count only if too few others do.
    """
    d, options = scores.shape[1], []
    orders = range(1, int(np.clip(min(MAX_LATENT // d, rows.ages.max() // 3), 1, _MOST_LAGS)) + 1)
    whole = lagged(~np.isnan(rows.y).any(1, keepdims=True), rows, range(orders[-1] + 1)).all(1)
    counted = (whole if whole.sum() > 0.3 * rows.seen.sum() else rows.seen) & (rows.ages >= orders[-1])
    for order in orders:
        w = counted[:, None] * np.c_[np.ones(len(rows)), lagged(scores, rows, range(order, -1, -1))]
        statistics = Points(w, d).statistics(np.ones((len(w), 1)))
        options.append((statistics.evidence(prior_for(statistics))[0], Points(w, d, rows.starts)))
    return [points for _, points in options[: np.argmax([evidence for evidence, _ in options]) + 1]]


def _trust(points: Points, r: np.ndarray) -> float:
    """Under a true model, the log density of a row has variance d/2, independently of its neighbours.

    Real recordings are burstier, which overstates the evidence for a switch by about the excess.
    """
    statistics = points.statistics(r)
    posterior, counted = prior_for(statistics) + statistics, points.w[:, 0] > 0
    misfit = np.sum(r * (points.emissions(posterior) - posterior.expected[1]), axis=1)[counted]
    variance = 5 * uniform_filter1d(misfit, 5).var() if counted.any() else 0.0
    return float(np.clip(points.d / 2 / (variance + 1e-9), _LEAST_TRUST, 1))


def _steps(scores: np.ndarray) -> np.ndarray:
    return np.diff(scores, axis=0, prepend=scores[:1])


def _without(r: np.ndarray, gone: int, heir: int | None) -> np.ndarray:
    inherited = r + r[:, [gone]] * (np.arange(r.shape[1]) == heir)
    return np.delete(inherited, gone, axis=1)


def _normalised(r: np.ndarray) -> np.ndarray:
    return (r + 1e-12) / (r + 1e-12).sum(1, keepdims=True)
