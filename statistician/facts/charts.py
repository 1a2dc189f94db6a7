"""Charts as plain data. A layer says what it means (its role); renderers decide how that looks.

Horizontal values are floats or `datetime64`, the same kind in every layer of a chart. NaN breaks a line.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

Role = Literal[
    "data",  # what was observed
    "fit",  # the model, over the observed span
    "forecast",  # the model, past the data
    "sample",  # one of several equally likely paths
    "reference",  # a zero line, a diagonal, what chance alone would give
    "highlight",  # a change, an episode or an unusual value
    "landmark",  # a point that the text names
]


@dataclass(frozen=True)
class Line:
    x: np.ndarray
    y: np.ndarray
    role: Role
    label: str = ""


@dataclass(frozen=True)
class Points:
    x: np.ndarray
    y: np.ndarray
    role: Role
    label: str = ""
    group: int | None = None  # gives it that group's colour and shape
    names: tuple[str, ...] = ()  # of the points, shown on a screen


@dataclass(frozen=True)
class Stems:
    """Vertical strokes from zero to each `y`."""

    x: np.ndarray
    y: np.ndarray
    role: Role
    label: str = ""


@dataclass(frozen=True)
class Band:
    """A shaded range. Bands are translucent, so a narrow one drawn over a wide one is darker."""

    x: np.ndarray
    low: np.ndarray
    high: np.ndarray
    role: Role
    label: str = ""


@dataclass(frozen=True)
class Span:
    """A stretch of the horizontal axis over the chart's full height; a rule when `start` equals `end`."""

    start: float | np.datetime64
    end: float | np.datetime64
    role: Role
    label: str = ""


@dataclass(frozen=True)
class Heat:
    """A grid of cells, blue at −`limit` and orange at `limit`. Cell (i, j) is centred on x = j, y = −i."""

    values: np.ndarray
    limit: float
    row_names: tuple[str, ...]
    column_names: tuple[str, ...]
    role: Role = "data"
    label: str = ""

    @property
    def x(self) -> np.ndarray:
        return np.array([-0.5, self.values.shape[1] - 0.5])

    @property
    def y(self) -> np.ndarray:
        return np.array([0.5 - len(self.values), 0.5])


Layer = Line | Points | Stems | Band | Span | Heat


@dataclass(frozen=True)
class Mix:
    """A line that a reader can build up: `base` plus the chosen parts, read off the curve through `sums`, `heights`."""

    x: np.ndarray
    base: float
    parts: tuple[tuple[str, np.ndarray], ...]
    sums: np.ndarray  # ascending
    heights: np.ndarray
    label: str


@dataclass(frozen=True)
class Chart:
    """Layers are drawn in order. Those with a label enter the legend, each label once."""

    layers: tuple[Layer, ...]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    x_ticks: tuple[tuple[float, str], ...] = ()  # named positions, in place of automatic ticks
    _: KW_ONLY
    y_ticks: tuple[tuple[float, str], ...] = ()
    x_log: bool = False
    y_log: bool = False
    link: str = ""  # on a screen, charts with the same link zoom and pan together
    mix: Mix | None = None  # drawn only on a screen

    @property
    def is_heat(self) -> bool:
        return any(isinstance(layer, Heat) for layer in self.layers)
