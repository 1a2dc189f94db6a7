"""What a one-pass density model found. Values are in the file's units, and columns are numbered among those fitted."""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.regression import Finding

Family = Literal["mixture", "network"]
SURE = 0.95  # the probability that an unusual row needs
LOW_SHARE = 0.01  # of the learnt rows, below the score that counts as low


class Trait(Struct, frozen=True):
    """An average, a standard deviation (`wide` or `narrow`) or a category's share: in one kind, and in all rows."""

    column: int
    kind: Literal["high", "low", "wide", "narrow", "level"]
    here: float
    overall: float
    level: str = ""


class Kind(Finding, frozen=True, kw_only=True, tag="kind"):
    """Its size is its share of the rows. Each set of `columns` has its own kinds, numbered from the largest."""

    subject = ("columns", "number")

    number: int
    columns: tuple[int, ...]
    traits: tuple[Trait, ...]
    shifts: tuple[float, ...]  # of each of those columns' averages, in standard deviations; 0 for a category


class Block(Finding, frozen=True, kw_only=True, tag="block"):
    """Columns that go together. Its size is the correlation of its closest pair, on ranks, and allowing for bends."""

    subject = ("columns",)

    columns: tuple[int, ...]
    names: tuple[str, ...] = ()
    pair: tuple[int, int]


class Outlier(Finding, frozen=True, kw_only=True, tag="outlier"):
    """The cell that most lowers a row's density. Its size is that cell, and its range what the others suggest.

    For a category, all three are its probability given the others.
    """

    subject = ("row",)

    row: int  # counted from the top of the file
    column: int
    name: str = ""
    level: str = ""
    log_density: float
    far: float  # the probability that it fits no kind, whether or not it stands apart from other such rows


class Absence(Struct, frozen=True, kw_only=True):
    type: Literal["kind", "link", "outlier"]
    columns: tuple[int, ...] = ()
    text: str = ""


class Component(Struct, frozen=True, kw_only=True):
    """One node of the network, parents first. In a large one, a sum may stand for its leaves too."""

    node: Literal["sum", "product", "leaf"]
    parent: int | None
    columns: tuple[int, ...]
    parts: int
    share: float  # within its parent
    expression: str = ""
    text: str = ""


class Trial(Struct, frozen=True, kw_only=True):
    """One model's score on rows that it had not yet learnt."""

    family: Family
    leaves: int
    parameters: int
    rows: int  # scored before it left the race
    gain: float  # per row, over the leader at that time
    error: float
    chosen: bool = False


class Marginal(Struct, frozen=True, kw_only=True):
    """Shares of the rows, in bins or categories."""

    edges: np.ndarray
    levels: tuple[str, ...]
    observed: np.ndarray
    expected: np.ndarray


class Map(Struct, frozen=True, kw_only=True):
    """A sample of rows on two columns."""

    columns: tuple[int, ...]
    values: np.ndarray  # (n, 2)
    kinds: np.ndarray  # (n,) among the first set of kinds, or 0
    labels: tuple[str, ...]


class Scoring(Struct, frozen=True, kw_only=True):
    rows: int
    mean: float | None
    low_share: float
    is_other_file: bool


class Model(Struct, frozen=True, kw_only=True):
    expression: str = ""
    family: Family
    leaves: int
    parameters: int
    learnt_rows: int
    warm_rows: int
    updates: int
    added_kinds: int = 0  # by the latest update
    shards: int
    log_density: float  # the running score
    gaussian_log_density: float


class Data(Struct, frozen=True, kw_only=True):
    n: int  # rows learnt from the latest file
    bad_rows: int
    names: tuple[str, ...]
    label_name: str
    notes: tuple[str, ...]


class DensityFacts(Struct, frozen=True, kw_only=True):
    data: Data
    model: Model
    findings: tuple[Kind | Block | Outlier, ...]
    absences: tuple[Absence, ...]
    components: tuple[Component, ...]
    least_likely: tuple[Outlier, ...]  # whether or not they are findings
    trials: tuple[Trial, ...]
    marginals: tuple[Marginal, ...]
    curve: np.ndarray  # (3, B): rows learnt, and the running scores of the model and of one Gaussian
    map: Map | None
    scoring: Scoring
