"""Several networks learn the same rows, and are ranked by how well they predicted each row before learning it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from statistician.facts.density import Trial
from statistician.models.density.learning import Shard, merged
from statistician.models.density.nodes import Gaussian, Node, size, usual_parts, walk
from statistician.models.density.structure import is_network

BINS, _GROWTH = 200, 1.15  # of the learning curve, each longer than the last
_LEAST_GAIN = 0.005  # nats per row
_HEATS, _FINALISTS = 20_000, 3  # after so many rows, only the best go on


@dataclass(frozen=True)
class Lap:
    """What one shard of rows did to each network."""

    shards: list[Shard]
    rows: int
    products: np.ndarray  # (C, C) of their scores, each less the first network's
    totals: np.ndarray  # (C + 1, BINS): the rows in each bin, and then each network's summed scores

    @staticmethod
    def of(shards: list[Shard], seen: int, stride: int) -> "Lap":
        """Its rows count as every `stride`th of those that follow the `seen` ones."""
        scores = np.array([shard.scores for shard in shards])
        bins = (np.log(seen + stride * np.arange(scores.shape[1])) / np.log(_GROWTH)).astype(int)
        totals = np.array([np.bincount(bins, own, BINS) for own in (None, *scores)])
        light = [Shard(shard.root, np.zeros(0), shard.sums) for shard in shards]
        return Lap(light, scores.shape[1], (scores - scores[0]) @ (scores - scores[0]).T, totals)


class Race(Struct, frozen=True):
    """The first network is one Gaussian, and always stays as the yardstick."""

    roots: tuple[Node, ...]
    learnt: int
    products: np.ndarray
    totals: np.ndarray
    retired: tuple[Trial, ...] = ()

    @staticmethod
    def of(roots: Sequence[Node], learnt: int) -> "Race":
        return Race(tuple(roots), learnt, np.zeros((len(roots),) * 2), np.zeros((len(roots) + 1, BINS)))

    @property
    def scored(self) -> int:
        return int(self.totals[0].sum())

    @property
    def means(self) -> np.ndarray:
        return self.totals[1:].sum(1) / self.scored

    def gain(self, ours: int, theirs: int) -> tuple[float, float]:
        """Per row, and its standard error."""
        gain = float(self.means[ours] - self.means[theirs])
        squares = self.products[ours, ours] + self.products[theirs, theirs] - 2 * self.products[ours, theirs]
        return gain, float(np.sqrt(max(squares / self.scored - gain**2, 0) / max(self.scored - 1, 1)))

    @property
    def leader(self) -> int:
        """The smallest network within one standard error of the best."""
        best, by_size = int(self.means.argmax()), sorted(range(len(self.roots)), key=lambda k: size(self.roots[k]))
        return next(k for k in by_size if self.gain(best, k)[0] <= max(self.gain(best, k)[1], _LEAST_GAIN))

    def trial(self, k: int) -> Trial:
        root, (gain, error) = self.roots[k], self.gain(k, self.leader)
        leaves = sum(isinstance(node, Gaussian) and not node.fixed for node in walk(root))
        return Trial(
            family="network" if is_network(root) else "mixture",
            leaves=leaves if is_network(root) else len(usual_parts(root)),
            parameters=size(root), rows=self.scored, gain=gain, error=error, chosen=k == self.leader,
        )  # fmt: skip

    def after(self, laps: Sequence[Lap]) -> "Race":
        if not (laps := [lap for lap in laps if lap.rows]):
            return self
        roots = tuple(merged(root, [lap.shards[k] for lap in laps]) for k, root in enumerate(self.roots))
        rows, recent = sum(lap.rows for lap in laps), np.sum([lap.totals for lap in laps], axis=0)
        products = self.products + np.sum([lap.products for lap in laps], axis=0)
        race = Race(roots, self.learnt + rows, products, self.totals + recent, self.retired)
        return race._thinned() if race.scored >= _HEATS and len(roots) > _FINALISTS + 1 else race

    def with_roots(self, roots: Sequence[Node], rows: int) -> "Race":
        """Each network's heir takes over its record. The yardstick goes on beside its own."""
        kept = [0, *range(len(roots))]
        return Race((self.roots[0], *roots), self.learnt + rows, *self._records(kept), self.retired)

    def _records(self, kept: list[int]) -> tuple[np.ndarray, np.ndarray]:
        return self.products[kept][:, kept], self.totals[[0, *np.add(kept, 1)]]

    def _thinned(self) -> "Race":
        """Large networks start slowly, so the later half of the rows decides."""
        later = self.totals[0].cumsum() > self.scored / 2
        ranked = np.argsort(-self.totals[1:, later].sum(1), kind="stable")
        kept = sorted({0, self.leader, *ranked[: _FINALISTS - 1].tolist()})
        retired = (*self.retired, *(self.trial(k) for k in range(len(self.roots)) if k not in kept))
        return Race(tuple(self.roots[k] for k in kept), self.learnt, *self._records(kept), retired)

    def curve(self) -> np.ndarray:
        """(3, B): rows learnt, and the running scores of the leader and the yardstick."""
        used = np.flatnonzero((self.totals[0] > 0) & (self.totals[0].cumsum() >= min(50, self.scored)))
        running = self.totals.cumsum(1)[:, used]
        places = np.minimum(_GROWTH ** (used + 1.0), self.learnt)
        return np.array([places, *(running[[1 + self.leader, 1]] / running[0])])
