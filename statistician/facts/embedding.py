"""What the search for hidden factors found. Factors are numbered from the most relevant."""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.forecasts import Forecast
from statistician.facts.regression import Depth, Finding, Shape

MAX_FACTORS = 10
FAINT = 1.0  # per cent of the variation, under which a factor is listed but not described


class Response(Struct, frozen=True):
    """What a factor does to one column, on average."""

    column: int
    shape: Shape
    change: float  # in the column's deviations, from the factor's low end to its high end or to the turn


class Factor(Finding, frozen=True, kw_only=True, tag="factor"):
    """Its size is its share of the columns' variation."""

    subject = ("name",)

    name: str
    relevance: float  # its ARD weight, over the largest
    views: tuple[int, ...]  # those that use it
    view_shares: tuple[float, ...]
    responses: tuple[Response, ...]  # the largest first
    kernel: str = ""  # in time
    period: float | None = None  # in days for calendar time, otherwise in the time column's unit
    memory: float | None = None  # how long until it has lost half of its likeness to itself, in the same unit


class Absence(Struct, frozen=True, kw_only=True):
    type: Literal["factor", "link", "shared", "depth"]
    column: int | None = None  # for `link`, a column that is unrelated to the others
    name: str = ""
    text: str = ""


class Component(Struct, frozen=True, kw_only=True):
    """A factor, or last the noise."""

    expression: str
    share: float
    text: str = ""


class Level(Struct, frozen=True, kw_only=True):
    """One model, on cells that were hidden from it. Depth 0 is the linear baseline."""

    depth: int
    factors: int
    bound: float | None
    log_density: float
    rmse: float  # in the columns' deviations


class FactorForecast(Forecast, frozen=True, kw_only=True):
    factors: np.ndarray  # (3, H, Q), scaled as the embedding is
    history: np.ndarray  # (n, D) the values, for charts


class Model(Struct, frozen=True, kw_only=True):
    expression: str
    depth: int
    dimensions: int
    form: Literal["plain", "dynamics", "autoencoder"] = "plain"
    fitted_rows: int
    hidden_cells: int = 0
    explained: float = 0.0
    diverged: bool = False  # some fit did, and was left out


class EmbeddingFacts(Struct, frozen=True, kw_only=True):
    model: Model
    findings: tuple[Factor | Depth, ...]
    absences: tuple[Absence, ...]
    components: tuple[Component, ...]
    levels: tuple[Level, ...]
    embedding: np.ndarray  # (n, Q)
    weights: np.ndarray  # (V, Q) ARD weights, over each view's largest
    grids: np.ndarray  # (Q, G) values of each factor
    curves: np.ndarray  # (Q, G, D) each column's average there, in its deviations
    agreement: tuple[float, float] | None = None  # rows whose nearest on the map has their label, and by chance
    forecast: FactorForecast | None = None

    @property
    def factors(self) -> list[Factor]:
        return [finding for finding in self.findings if isinstance(finding, Factor)]
