"""The work that is done on each part of a stream, here or on another machine."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.streams.coding import Coder, Faults
from statistician.data.streams.schema import Schema
from statistician.data.streams.stream import Part
from statistician.models.density.learning import learn, log_density
from statistician.models.density.nodes import Category, Node
from statistician.models.density.race import Lap
from statistician.models.density.structure import networks
from statistician.models.density.warm import Sample, fit_mixture
from statistician.parallel.workers import workers

KEPT = 60  # of the least likely rows


def get_ready() -> None:
    """Load the compiled loop."""
    log_density(Category(0, np.ones(1)), np.zeros((1, 1)))


def learnable(x: np.ndarray, schema: Schema, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a value, shuffled, and their numbers.

    Each number is spread evenly over its column's step. Otherwise components would collapse onto whole numbers.
    """
    order = rng.permutation(np.flatnonzero(~np.isnan(x).all(1)))
    steps = np.array([column.step for column in schema.columns])
    return x[order] + steps * rng.uniform(-0.5, 0.5, (len(order), len(steps))), order


@dataclass(frozen=True)
class Starting:
    sample: Sample
    count: int  # of a mixture's components, or 0 for the networks
    blocks: list[tuple[int, ...]]
    restarts: int
    seed: int

    def __call__(self) -> list[Node]:
        rng = np.random.default_rng([self.seed, self.count])
        if self.count:
            return [fit_mixture(self.sample, self.count, self.restarts, rng).root(self.sample)]
        return networks(self.sample, self.blocks, self.restarts, rng)


@dataclass(frozen=True)
class Learning:
    roots: tuple[Node, ...]
    rows: Part | np.ndarray  # as they are in the file, or ready to learn
    coder: Coder
    seed: int
    seen: int
    shards: int
    threads: int | None

    def __call__(self) -> tuple[Lap, Faults]:
        x, faults = self.rows, Faults()
        if isinstance(x, Part):
            coded = self.coder.code(x.lines())
            x, faults = learnable(coded.x, self.coder.schema, np.random.default_rng(self.seed))[0], coded.faults
        with workers(self.threads) as mapper:
            shards = [*mapper(lambda root: learn(root, x, self.seed, self.shards > 1), self.roots)]
            return Lap.of(shards, self.seen, self.shards), faults


@dataclass(frozen=True)
class Scorer:
    root: Node
    schema: Schema
    typical: np.ndarray  # (D,) the median log density of a cell given the rest of its row

    def scores(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log densities in the file's units; and ranks, in which a missing cell counts as a typical one."""
        gaps = np.isnan(x)
        standard = np.where(gaps.all(1), np.nan, log_density(self.root, x))
        return standard - ~gaps @ self.schema.log_scales, standard + gaps @ self.typical


@dataclass(frozen=True)
class Scores:
    rows: int
    total: float
    low_rows: int
    least: np.ndarray  # (at most KEPT, 2 + D): the rank, the line and the row
    faults: Faults

    def __add__(self, other: "Scores") -> "Scores":
        least = np.vstack([self.least, other.least])
        counts = self.rows + other.rows, self.total + other.total, self.low_rows + other.low_rows
        return Scores(*counts, least[np.argsort(least[:, 0], kind="stable")[:KEPT]], self.faults + other.faults)


@dataclass(frozen=True)
class Scoring:
    scorer: Scorer
    rows: Part
    coder: Coder
    low: float

    def __call__(self) -> tuple[Scores, bytes]:
        """Also the lines of scores.csv. A lone empty cell is quoted, since readers skip blank lines."""
        coded = self.coder.code(self.rows.lines())
        scores, ranks = self.scorer.scores(coded.x)
        known = np.flatnonzero(~np.isnan(ranks))
        least = known[np.argsort(ranks[known], kind="stable")[:KEPT]]
        table = np.c_[ranks[least], coded.lines[least], coded.x[least]]
        texts = pa.array(scores.round(6), from_pandas=True).cast(pa.string()).fill_null('""')
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")[0].as_py() + "\n" * bool(
            len(texts)
        )
        return Scores(
            len(known), scores[known].sum(), int(np.sum(ranks < self.low)), table, coded.faults
        ), lines.encode()
