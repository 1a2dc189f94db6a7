"""What the matrix search found. Rows and columns are numbered among those that were fitted."""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.findings import Finding

MAX_RANK = 30  # the most factors, groups or features that are tried

Kind = Literal["factors", "groups", "features", "chain", "scales"]
Along = Literal["rows", "columns", "latent"]


class Pattern(Finding, frozen=True, kw_only=True, omit_defaults=False, tag=False):
    """One production of the winner. Its size is what it gains over the structure without it."""

    subject = ("axis", "within", "within_axis")

    type: Kind
    axis: Along  # latent for a pattern among the groups, features or factors of the one that it refines
    count: int
    within: Kind | None  # the type of the pattern that it refines
    within_axis: Along | None
    strength: float | None = None  # a chain's correlation between neighbours; the variance in the largest tenth
    unit: str = "nats"


class Absence(Struct, frozen=True, kw_only=True):
    type: Kind
    axis: Along
    text: str = ""


class Trait(Struct, frozen=True):
    """Where a set differs from the rest: a column for a set of rows, and a row for a set of columns."""

    index: int
    inside: float
    outside: float


class Subset(Struct, frozen=True):
    members: tuple[int, ...]  # the most typical first
    traits: tuple[Trait, ...]


class Side(Struct, frozen=True, kw_only=True):
    """The rows, or the columns."""

    order: np.ndarray  # for heat maps
    factors: np.ndarray  # (n, K)
    camps: tuple[int, ...]  # for each factor that splits them in two, how many are high; otherwise 0
    groups: tuple[Subset, ...] = ()  # the largest first
    features: tuple[Subset, ...] = ()


class Component(Struct, frozen=True, kw_only=True):
    """An additive part of the centred and scaled matrix. The last is the noise."""

    expression: str
    share: float  # of the variance
    values: np.ndarray
    roles: tuple[str, str]  # what it is made of, along the rows and along the columns
    text: str = ""


class Rival(Struct, frozen=True, kw_only=True):
    expression: str
    depth: int
    gain: float  # in nats: for a level, over the last; for a rival, over the winner
    low: float
    high: float
    accepted: bool = False
    name: str = ""


class Model(Struct, frozen=True, kw_only=True):
    expression: str
    depth: int
    tried: int
    by_column: bool  # each column was scaled by its own deviation
    explained: float  # the share of the variance, in the fitted cells
    min_gain: float | None


class MatrixFacts(Struct, frozen=True, kw_only=True):
    model: Model
    findings: tuple[Pattern, ...]
    absences: tuple[Absence, ...]
    components: tuple[Component, ...]
    rows: Side
    columns: Side
    factor_shares: tuple[float, ...]
    levels: tuple[Rival, ...]
    rivals: tuple[Rival, ...]
    centre: np.ndarray  # of each column
    scale: np.ndarray

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.rows, self.columns

    @property
    def fit(self) -> np.ndarray:
        return sum((component.values for component in self.components[:-1]), np.zeros(self.components[-1].values.shape))
