"""The choice of structure, latent size and decoder, on held-out rows. A plainer model wins unless clearly beaten."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from statistician.errors import InputError
from statistician.models.segment.labels import find_pieces, find_regimes
from statistician.models.segment.model import Model, refined, started
from statistician.models.segment.prediction import log_densities, memberships
from statistician.models.segment.rows import Rows
from statistician.models.segment.spaces import lagged, predictive_states, projections, slow_states
from statistician.models.segment.stays import lasting, reverts
from statistician.models.segment.valleys import find_groups
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper
from statistician.search.comparison import bounded, paired_gain

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_CLEAR, _LEAST_GAIN = 2.0, 0.005  # standard errors, and nats per row
_SWEEPS, _LEAST_PIECE, _MOST_COPIED = 20, 3, 8


@dataclass(frozen=True)
class Effort:
    tries: int  # of each search for labels
    rounds: int  # of training, for a chain; a mixture's are cheaper, and it gets three times as many
    grouped_rows: int  # the most that are fitted
    timed_rows: int


EFFORTS = {
    "quick": Effort(1, 0, 2000, 5000),
    "normal": Effort(4, 40, 5000, 10_000),
    "thorough": Effort(10, 100, 20_000, 20_000),
}


@dataclass(frozen=True)
class Start:
    x: np.ndarray  # (T, d)
    r: np.ndarray  # (T, K)
    in_time: bool = True
    owners: np.ndarray | None = None
    trust: float = 1.0
    clarity: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of each group's valley
    neural: bool = False


@dataclass(frozen=True)
class Candidate:
    start: Start
    model: Model  # fitted without the held-out rows
    scores: np.ndarray  # their log densities

    @property
    def score(self) -> float:
        return float(bounded(self.scores).mean())

    def beats(self, scores: np.ndarray) -> bool:
        gain, error = paired_gain(self.scores, scores)
        return gain > max(_CLEAR * error, _LEAST_GAIN)


def plainest(candidates: Sequence[Candidate]) -> Candidate:
    """The first that none after it clearly beats."""
    return next(one for k, one in enumerate(candidates) if not any(c.beats(one.scores) for c in candidates[k + 1 :]))


def _best(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: -one.score)[:1]


@dataclass
class Search:
    rows: Rows
    hidden: np.ndarray  # (T,) of bool
    effort: Effort
    seed: int
    mapper: Mapper
    progress: Progress
    diverged: bool = False

    def run(self) -> tuple[Candidate, list[Candidate]]:
        """The winner, and the best of each kind that was tried."""
        self.progress("Looking for groups")
        in_time = not self.rows.starts.all()
        spaces = projections(self.rows, in_time)
        linear = [*_best(self._fit_all(self.mapper(self._groups, spaces)))]
        if in_time:
            self.progress("Looking for dynamics")
            levels = [start for one in linear for start in self._levels(one.start)]
            linear += (single := self._dynamics())
            self.progress("Looking for regimes")
            starts = self.mapper(lambda scores: self._regimes(scores, single), spaces)
            linear += _best(filter(self._has_regimes, self._fit_all(chain(levels, *starts))))
        if not linear:
            raise InputError("Every fit diverged, so there is no result. Try another --seed.")
        leader, neural = plainest([*filter(self._uses_its_structure, linear)] or linear), []
        if self.effort.rounds:
            self.progress("Training neural decoders")
            neural = self._fit_all(replace(one, neural=True) for one in self._for_networks(leader, linear))
        tried, champions = [], []
        for plain in linear:
            pair = [plain, *_best(one for one in neural if one.model.family == plain.model.family)]
            tried += pair
            champions += [plainest(able)] if (able := [*filter(self._uses_its_structure, pair)]) else []
        return plainest(champions or linear), tried

    def on_all_rows(self, candidate: Candidate) -> Model:
        model, rows = candidate.model, self._taken(candidate.start, np.ones(len(self.rows), bool))[0]
        return self._guarded(lambda: self._improved(model, rows, memberships(model, rows), 0.3)) or model

    def without_order(self, candidate: Candidate) -> np.ndarray:
        """Its scores if no row could lean on the one before it."""
        return self._scores(candidate.model, replace(self.rows, starts=np.ones(len(self.rows), bool)))

    def without_stays(self, candidate: Candidate) -> np.ndarray:
        """Its scores if the regime were drawn afresh at each step, which would explain heavy tails just as well."""
        model = candidate.model
        return self._scores(replace(model, counts=np.tile(1e9 * model.shares, (len(model.owners), 1))), self.rows)

    def _uses_its_structure(self, candidate: Candidate) -> bool:
        if candidate.model.family == "slds":
            return self._has_regimes(candidate)
        return candidate.model.family == "gmm" or candidate.beats(self.without_order(candidate))

    def _has_regimes(self, candidate: Candidate) -> bool:
        regimes = lasting(memberships(candidate.model, self.rows), self.rows.starts)[1]
        return len(regimes) > 1 and candidate.beats(self.without_stays(candidate))

    def _groups(self, scores: np.ndarray) -> Start:
        seen = self.rows.seen
        r = find_pieces(scores[seen], self.effort.tries, self._rng())
        groups = find_groups(scores[seen], r)
        # A piece whose rows lie in several groups becomes one piece in each.
        pairs, of_rows, sizes = np.unique(
            np.c_[groups.of_rows, r.argmax(1)], axis=0, return_inverse=True, return_counts=True
        )
        kept = np.flatnonzero(sizes >= _LEAST_PIECE)
        full = np.zeros((len(scores), len(kept)))
        full[seen] = of_rows.reshape(-1, 1) == kept
        return Start(scores, full, False, pairs[kept, 0], clarity=groups.clarity)

    def _dynamics(self) -> list[Candidate]:
        """Larger latent sizes are tried until two in a row gain nothing."""
        x, found = predictive_states(self.rows), list[Candidate]()
        sizes = sorted({min(size, x.shape[1], max(len(x) // 12, 1)) for size in _SIZES})
        for pair in (sizes[k : k + 2] for k in range(0, len(sizes), 2)):
            new = self._fit_all(Start(x[:, :size], np.ones((len(x), 1))) for size in pair)
            if found and new and _best(new)[0].score < _best(found)[0].score + _LEAST_GAIN:
                break
            found += new
        return [plainest(found)] if found else []

    def _regimes(self, scores: np.ndarray, single: Sequence[Candidate]) -> list[Start]:
        """Its labels go with the scores and their lags, or with the latent values that one regime would have."""
        r, points = find_regimes(scores, self.rows, self.effort.tries, self._rng())
        if r.shape[1] == 1:
            return []
        spaces = [lagged(scores, self.rows, range(order + 1)) for order in range(points.order)]
        spaces += [one.model.infer(self.rows, one.start.r).means for one in single]
        return [Start(x, r, trust=points.trust) for x in spaces]

    def _levels(self, groups: Start) -> list[Start]:
        """Groups that last are regimes, with one more label for the jumps between them.

        The search for labels tends to merge such levels into one regime that never returns to its mean.
        """
        assert groups.owners is not None
        placed = np.maximum.accumulate(np.arange(len(groups.r)) * groups.r.any(1))
        z = median_filter(groups.owners[groups.r.argmax(1)][placed], 3)
        jumps = (np.diff(z, prepend=z[0]) != 0) & ~self.rows.starts
        r = 1.0 * ((z[:, None] == np.unique(z)) & ~jumps[:, None])
        if r.shape[1] < 2 or jumps.mean() > 0.1 or not reverts(groups.x, r, self.rows.starts):
            return []
        return [Start(groups.x, np.c_[r, jumps])]

    def _for_networks(self, leader: Candidate, linear: Sequence[Candidate]) -> list[Start]:
        if (start := leader.start).owners is not None:  # the decoder may bend one Gaussian over each group
            groups = np.unique(start.owners)
            return [replace(start, r=start.r @ (start.owners[:, None] == groups), owners=groups)]
        one = np.ones((len(self.rows), 1))
        slow = [Start(slow_states(self.rows, count), one) for count in range(1, min(self.rows.y.shape[1], 2) + 1)]
        copied = [c.start for c in linear if c is leader or (c.model.family == "lds" and c.model.d <= _MOST_COPIED)]
        return [*copied, *slow]

    def _fit_all(self, starts: Iterable[Start]) -> list[Candidate]:
        return [one for one in self.mapper(lambda start: self._guarded(lambda: self._fit(start)), [*starts]) if one]

    def _fit(self, start: Start) -> Candidate:
        rows, chosen = self._taken(start, ~self.hidden)
        owners = np.arange(start.r.shape[1]) if start.owners is None else start.owners
        model = started(rows, start.x[chosen], start.r[chosen], owners, start.trust)
        if start.neural:
            from statistician.models.segment.training import with_networks

            model = with_networks(model, self._rng())
        model = self._improved(model, rows, start.r[chosen], 1.0)
        if not np.isfinite(scores := self._scores(model, self.rows)).all():
            raise FloatingPointError
        return Candidate(start, model, scores)

    def _improved(self, model: Model, rows: Rows, r: np.ndarray, share: float) -> Model:
        """With a share of the usual effort."""
        if model.is_neural:
            from statistician.models.segment.training import trained

            rounds = round(share * self.effort.rounds * (3 if model.family == "gmm" else 1))
            model, local = trained(model, rows, r, rounds, self._rng(), share)
        else:
            model, local = refined(model, rows, r, round(share * _SWEEPS / (2 if model.family == "gmm" else 1)))
        if not all(np.isfinite(own).all() for own in (model.components.mean, model.decoder.log_noise, local.means)):
            raise FloatingPointError
        return model

    def _taken(self, start: Start, wanted: np.ndarray) -> tuple[Rows, np.ndarray]:
        rows = self.rows.take(chosen := np.flatnonzero(wanted & (start.in_time | self.rows.seen)))
        return replace(rows, starts=rows.starts | (not start.in_time)), chosen

    def _scores(self, model: Model, rows: Rows) -> np.ndarray:
        return log_densities(model, rows, np.flatnonzero(self.hidden & self.rows.seen), self._rng())

    def _guarded(self, fit: Callable[[], Any]) -> Any:
        """None for a fit that diverged."""
        try:
            with np.errstate(all="ignore"):
                return fit()
        except (FloatingPointError, np.linalg.LinAlgError):
            self.diverged = True
            return None

    def _rng(self) -> np.random.Generator:
        """The same for every task, so that their order does not matter."""
        return np.random.default_rng([self.seed, 1])
