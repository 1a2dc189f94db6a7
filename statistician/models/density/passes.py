"""The pass that learns from a stream, and the pass that scores one."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from statistician.data.streams.coding import Coder, Faults
from statistician.data.streams.schema import Schema
from statistician.data.streams.stream import Part
from statistician.models.density.nodes import Sum, size, usual_parts
from statistician.models.density.queries import strangeness
from statistician.models.density.race import Race
from statistician.models.density.structure import chosen_fits, sizes_for
from statistician.models.density.tasks import Learning, Scorer, Scores, Scoring, Starting
from statistician.models.density.warm import Sample
from statistician.parallel.interrupts import check
from statistician.parallel.progress import Progress
from statistician.parallel.workers import workers
from statistician.search.starts import filled_from_neighbours

WARM = {"quick": (1000, 1), "normal": (4000, 3), "thorough": (10_000, 6)}  # the most rows, and the restarts


def levels_of(schema: Schema) -> tuple[int, ...]:
    return tuple(len(column.levels) + 1 if column.levels else 0 for column in schema.columns)


@dataclass(frozen=True)
class Passes:
    effort: str
    shards: int
    jobs: int | None
    run: Callable[[Sequence[Any]], list[Any]] | None  # calls each task elsewhere
    is_remote: bool  # so that the rows must travel with the tasks
    rng: np.random.Generator
    progress: Progress

    def start(self, x: np.ndarray, schema: Schema, blocks: list[tuple[int, ...]]) -> Race:
        """From the first of some shuffled rows. At least half are left, to tell the networks apart."""
        self.progress("Fitting the first rows")
        (most, restarts), seed = WARM[self.effort], int(self.rng.integers(1 << 32))
        sample = _sample(x[: min(most, len(x) // 2)], schema)
        tasks = [Starting(sample, count, blocks, restarts, seed) for count in (0, *sizes_for(sample)[::-1])]
        with workers(self.jobs) as mapper:
            found, *mixtures = self.run(tasks) if self.run else mapper(operator.call, tasks)
        distinct = {size(root): root for (root,) in mixtures}
        return Race.of([*(distinct[key] for key in sorted(distinct)), *found], len(sample.x))

    def widened(self, race: Race, x: np.ndarray, schema: Schema) -> tuple[Race, np.ndarray, int]:
        """Matching cannot create a new kind of row, so this adds any. Also the rows left, and the number added."""
        (most, restarts), root = WARM[self.effort], race.roots[race.leader]
        strays = np.flatnonzero(strangeness(root, x) > 0.5)
        expected = len(x) * (
            1 - np.prod([sum(share for share, _ in usual_parts(own)) for own in (root, *getattr(root, "children", ()))])
        )
        if len(strays) < max(30, 4 * x.shape[1], 0.01 * len(x) + 2 * expected):
            return race, x, 0
        sample = _sample(x[strays := strays[: min(most, len(strays) * 2 // 3)]], schema)
        with workers(1):
            new = chosen_fits(sample, restarts, self.rng)[0].root(sample)
        roots = [Sum((old, new), np.array([race.learnt, len(strays)], float)) for old in race.roots]
        return race.with_roots(roots, len(strays)), np.delete(x, strays, 0), len(usual_parts(new))

    def learn(self, race: Race, first: np.ndarray, parts: Iterable[Part], coder: Coder) -> tuple[Race, Faults]:
        """In rounds. Each shard takes one part from the same state, and the results are merged."""
        faults = Faults()
        for own in chain([np.array_split(first, self.shards)], self._rounds(parts)):
            threads = 1 if self.run else self.jobs
            seeds = self.rng.integers(1 << 32, size=len(own))
            tasks = [
                Learning(race.roots, rows, coder, seed, race.learnt, len(own), threads)
                for rows, seed in zip(own, seeds, strict=True)
            ]
            laps, found = zip(*self._all(tasks), strict=True)
            race, faults = self._announced(race, race.after(laps)), sum(found, faults)
        return race, faults

    def score(self, scorer: Scorer, low: float, parts: Iterable[Part], coder: Coder, file: IO[bytes]) -> Scores:
        self.progress("Scoring the rows")
        file.write(b"log_density\n")
        total = Scores(0, 0.0, 0, np.zeros((0, 2 + len(scorer.typical))), Faults())
        for own in self._rounds(parts):
            for scores, text in self._all([Scoring(scorer, rows, coder, low) for rows in own]):
                total += scores
                file.write(text)
        return total

    def _rounds(self, parts: Iterable[Part]) -> Iterator[list[Any]]:
        waiting = (part.loaded() if self.is_remote else part for part in parts)
        while group := [*islice(waiting, self.shards)]:
            check()
            yield group

    def _all(self, tasks: Sequence[Any]) -> list[Any]:
        return self.run(tasks) if self.run else [task() for task in tasks]

    def _announced(self, before: Race, after: Race) -> Race:
        if after.learnt.bit_length() > before.learnt.bit_length():
            self.progress(f"Learnt {after.learnt:,} rows")
        return after


def _sample(x: np.ndarray, schema: Schema) -> Sample:
    levels = levels_of(schema)
    is_number, filled = np.equal(levels, 0), x.copy()
    if is_number.any():
        filled[:, is_number] = np.where(np.isnan(x), filled_from_neighbours(x.clip(-1e3, 1e3)), x)[:, is_number]
    return Sample(filled, tuple(range(len(levels))), levels)
