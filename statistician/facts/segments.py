"""What the search for groups and regimes found. States are numbered from 1, the largest first.

Lengths of time are in days for calendar time, and otherwise in the time column's unit.
"""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.forecasts import Forecast
from statistician.facts.regression import Finding

MAX_STATES = 24
LEAST_STAY, LEAST_ROWS = 4, 20  # a regime's average row is in a stay this long, and it has this many in all

Family = Literal["gmm", "lds", "slds"]
DecoderName = Literal["linear", "neural"]


class Mark(Struct, frozen=True):
    """A column's median here and in the other rows, or its spread as a multiple of theirs."""

    column: int
    kind: Literal["high", "low", "varied", "even"]
    here: float
    elsewhere: float


class Motion(Struct, frozen=True, kw_only=True):
    kind: Literal["steady", "drifting", "oscillating"]
    period: float | None = None
    low: float | None = None
    high: float | None = None
    memory: float | None = None  # how long until a departure from a steady level has halved


class State(Finding, frozen=True, kw_only=True):
    """Its size is its share of the rows."""

    subject = ("state",)

    state: int
    marks: tuple[Mark, ...]  # the strongest first


class Group(State, frozen=True, kw_only=True, tag="group"):
    pieces: int  # the Gaussians that it takes


class Regime(State, frozen=True, kw_only=True, tag="regime"):
    stays: int
    stay: float  # the average length
    longest: float
    motion: Motion


class Dynamics(Finding, frozen=True, kw_only=True, tag="dynamics"):
    """One way of moving throughout. Its size is what the earlier rows add to a held-out row's log density."""

    motion: Motion


class Absence(Struct, frozen=True, kw_only=True):
    type: Literal["group", "regime", "dynamics"]
    text: str = ""


class Component(Struct, frozen=True, kw_only=True):
    state: int
    share: float
    expression: str = ""
    text: str = ""


class Trial(Struct, frozen=True, kw_only=True):
    """The best model of one kind, on held-out rows."""

    family: Family
    decoder: DecoderName
    dimensions: int
    pieces: int
    log_density: float  # per row, in the file's units
    gain: float  # over the chosen model
    error: float
    chosen: bool


class Agreement(Struct, frozen=True, kw_only=True):
    accuracy: float  # after the best one-to-one matching of states to labels
    adjusted_rand: float


class Model(Struct, frozen=True, kw_only=True):
    expression: str = ""
    family: Family
    decoder: DecoderName
    dimensions: int
    states: int
    pieces: int
    fitted_rows: int
    hidden_rows: int
    lacked_jax: bool
    diverged: bool  # some fit did, and was left out


class SegmentFacts(Struct, frozen=True, kw_only=True):
    model: Model
    findings: tuple[Group | Regime | Dynamics, ...]
    absences: tuple[Absence, ...]
    components: tuple[Component, ...]
    trials: tuple[Trial, ...]
    states: np.ndarray  # (n,) 0 for a row with no values and no neighbours in time
    probabilities: np.ndarray  # (n,)
    values: np.ndarray  # (n, D), for charts
    map: np.ndarray  # (n, 2)
    medians: np.ndarray  # (G, D)
    shifts: np.ndarray  # (G, D) means, in standard deviations from that of all rows
    ratios: np.ndarray  # (G, D) spreads, over that within the other states
    switches: np.ndarray  # (G, G) from the row's state to the column's
    agreement: Agreement | None
    forecast: Forecast | None
