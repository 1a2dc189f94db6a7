"""What the regression searches found. Values are in the file's units, and columns are numbered among the predictors."""

from statistics import NormalDist
from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.findings import Finding

Shape = Literal["line", "curve", "step", "peak", "dip", "waves", "cycle", "categories", "flat"]


class Effect(Finding, frozen=True, kw_only=True, omit_defaults=False, tag="effect"):
    """Its size is the change in the average prediction as the column goes from `start` to `end`."""

    subject = ("name",)

    column: int
    name: str = ""
    shape: Shape
    start: float
    end: float
    importance: float  # the predictions' standard deviation when this column alone varies
    landmarks: tuple[float, ...] = ()  # where most of a curve's change lies; a peak; a cycle's period


class Interaction(Finding, frozen=True, kw_only=True, omit_defaults=False, tag="interaction"):
    """Taking the first column from one value to another has two `changes`, at two values of the second."""

    subject = ("names",)

    columns: tuple[int, int]
    names: tuple[str, ...] = ()
    values: tuple[tuple[float, float], tuple[float, float]]
    changes: tuple[float, float]


class Scatter(Finding, frozen=True, kw_only=True, omit_defaults=False, tag="scatter"):
    """Its size is how many times larger the errors are in one stretch of the column than in another."""

    subject = ("name",)

    column: int
    name: str = ""
    widest: float
    narrowest: float


class Depth(Finding, frozen=True, kw_only=True, omit_defaults=False, tag="depth"):
    """Its size is the gain in held-out log density over the best model of one layer."""

    layers: int

    @staticmethod
    def of(layers: int, gain: float, error: float) -> "Depth":
        probability, margin = NormalDist().cdf(gain / error), 1.96 * error
        return Depth(
            layers=layers, probability=probability, size=gain, low=gain - margin, high=gain + margin, unit="nats"
        )


AnyFinding = Effect | Interaction | Scatter | Depth


class Absence(Struct, frozen=True, kw_only=True):
    type: Literal["effect", "interaction", "depth"]
    column: int | None = None
    name: str = ""
    stand_in: int | None = None  # a column that matters, and that this one follows closely
    text: str = ""


class Component(Struct, frozen=True, kw_only=True):
    """An additive part of the chosen model. The last is the noise."""

    expression: str
    columns: tuple[int, ...]
    share: float  # of the target's variance
    text: str = ""


class Curve(Struct, frozen=True):
    """The average prediction with one column set to each of some values, and its 95% band."""

    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray | None = None  # (2, n): some rows' values, and the curve there plus their errors


class Score(Struct, frozen=True, kw_only=True):
    """One model on the held-out rows."""

    family: Literal["linear", "grammar", "deep"]
    depth: int
    log_density: float
    gain_error: float  # the standard error of its difference from the chosen model
    rmse: float
    coverage: float  # of the 95% intervals
    chosen: bool


class Samples(Struct, frozen=True, kw_only=True):
    """Functions drawn along one column, with the others at a typical row, from a shallow and a deep model."""

    column: int
    depth: int
    x: np.ndarray  # (G,)
    paths: np.ndarray  # (2, draws, G)
    at: float  # the column's value where the two predictions differ most
    y: np.ndarray  # (H,)
    densities: np.ndarray  # (2, H) of the target there
    peaks: int  # of the deep model's density


class Model(Struct, frozen=True, kw_only=True):
    expression: str
    family: Literal["grammar", "deep"]
    depth: int
    grammar: str  # the best structure, whether or not it was chosen
    tried: int
    searched_rows: int
    held_out: int
    folds: int
    deep_search: Literal["done", "diverged", "unavailable"]


class RegressionFacts(Struct, frozen=True, kw_only=True):
    model: Model
    findings: tuple[AnyFinding, ...]
    absences: tuple[Absence, ...]
    components: tuple[Component, ...]
    scores: tuple[Score, ...]  # the linear model first
    curves: tuple[Curve, ...]  # for each effect
    slices: tuple[tuple[Curve, Curve], ...]  # for each interaction
    samples: Samples | None
    held_out: np.ndarray  # (2, n): predicted and observed, for some held-out rows
    held_out_labels: tuple[str, ...] = ()

    @property
    def chosen(self) -> Score:
        return next(score for score in self.scores if score.chosen)

    @property
    def effects(self) -> list[Effect]:
        return [finding for finding in self.findings if isinstance(finding, Effect)]

    @property
    def interactions(self) -> list[Interaction]:
        return [finding for finding in self.findings if isinstance(finding, Interaction)]
