"""A series as the search sees it: on each scale, with or without its outliers."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.errors import InputError
from statistician.gp.design import Design, arrange, unarranged
from statistician.gp.long.posterior import LongPosterior
from statistician.gp.plan import Background
from statistician.gp.posterior import Posterior
from statistician.gp.prediction import MOST_DENSE_ROWS
from statistician.kernels.normal_form import NormalForm
from statistician.models.series.drivers import Driver, candidate_columns, candidates, columns
from statistician.models.series.options import Options
from statistician.models.series.transforms import Scale, candidate_scales, is_intermittent

_LEVEL_VARIANCE = 25.0  # wide enough that the unknown level favours no model
_MIN_JITTER = 1e-8
MIN_POINTS = 8
_SMALL_POINTS = 400  # up to this, every candidate can be fitted in full


class Outlier(NamedTuple):
    row: int
    miss: float  # how far it lay from its expected value when it was set aside, in the data's units


@dataclass(frozen=True)
class Model:
    """A kernel, its scale, the rows it leaves out and its known drivers. Sizes are on the standardised scale."""

    form: NormalForm
    scale: Scale
    outliers: tuple[Outlier, ...] = ()
    drivers: tuple[Driver, ...] = ()

    @property
    def dropped(self) -> tuple[int, ...]:
        return tuple(outlier.row for outlier in self.outliers)


class View(NamedTuple):
    rows: np.ndarray  # the series' rows that are kept
    design: Design
    y: np.ndarray  # standardised
    background: Background
    log_slope: float  # Σ log dz/dy over those rows


@dataclass
class Workspace:
    series: Series
    options: Options
    _designs: dict[tuple[int, ...], Design] = field(default_factory=dict)
    _views: dict[tuple, View] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.span = self.series.span
        self.distinct_x = np.unique(self.series.x)
        self.spacing = float(np.median(np.diff(self.distinct_x)))
        self.scales = candidate_scales(self.series.name, self.series.values, self.options)
        self.intermittent = is_intermittent(self.series.values)
        self.by_evidence = self.options.criterion == "evidence"
        # One cycle proves nothing. A period that the calendar vouches for needs two, and any other three.
        self.cycles = {name: p for name, p in self.series.axis.cycles.items() if 2 * p <= self.span + 1}
        self.longest_period = self.span / 3
        self.is_long = len(self.series.x) > MOST_DENSE_ROWS
        self.is_large = len(self.series.x) > _SMALL_POINTS
        self.drivers = candidates(self.series, self.options.holidays)
        self.driver_columns = candidate_columns(self.drivers, self.series)
        self._latest: tuple[tuple, Posterior] | None = None

    def view(self, model: Model) -> View:
        key = (model.scale, model.dropped, model.drivers, tuple(driver.size for driver in model.drivers))
        if (view := self._views.get(key)) is None:
            rows = np.delete(np.arange(len(self.series.x)), model.dropped)
            if (design := self._designs.get(model.dropped)) is None:
                design = self._designs[model.dropped] = (unarranged if self.is_long else arrange)(self.series.x[rows])
            values = self.series.values[rows]
            y = model.scale.standardise(values)
            level = _LEVEL_VARIANCE if self.by_evidence or self.is_long else 1e-12
            known = columns(model.drivers, self.series, self.series.times)[:, rows]
            background = Background(level, _rounding_variance(y), known)
            view = self._views[key] = View(rows, design, y, background, float(model.scale.log_slope(values).sum()))
        return view

    def forget_views(self) -> None:
        """Free the n × n lag indexes, one for each set of outliers tried."""
        self._views.clear()
        self._designs.clear()
        self._latest = None

    def posterior(self, model: Model) -> Posterior:
        view = self.view(model)
        if not self.is_long:
            return Posterior(model.form, view.design, view.y, view.background)
        # The stages of a long search often ask for the same model twice running, and only one fits in memory.
        if self._latest is None or self._latest[0] != (model, id(view)):
            self._latest = None
            self._latest = (model, id(view)), LongPosterior(model.form, view.design, view.y, view.background)
        return self._latest[1]

    def allows(self, form: NormalForm) -> bool:
        """Whether it uses only the kernels that the user allows."""
        used = {name for term in form.terms for name in term.names or ("C",)}
        return used | {"CW" if switch.window else "CP" for switch in form.switches} <= {*self.options.base, "WN"}

    def outlier_cost(self, model: Model) -> float:
        """−log of the prior for which rows are outliers, and of a scale-free density 1/(4|miss|) for their values."""
        n, k = len(self.series.x), len(model.outliers)
        return math.log(math.comb(n, k)) + 0.5 * math.log(1 + k) + sum(math.log(4 * o.miss) for o in model.outliers)


def without_lead_in(series: Series) -> Series:
    """Zeros before a launch record that there was nothing to measure, and would distort every size."""
    first = int(np.argmax(series.values != 0))
    rest = series.values[first:]
    if first < 4 or len(rest) < 2 * MIN_POINTS or np.ptp(rest) == 0 or np.mean(rest == 0) > 0.05:
        return series
    start = series.axis.stamps(series.times[[0, first, -1]])[1]
    note = f"The first {first:,} values are all zero, so the analysis begins after them, at {start}."
    return replace(series.tail(first), notes=(*series.notes, note))


def check_series(series: Series) -> None:
    """Refuse a series that the search cannot do justice to."""
    name, values, count = series.name, series.values, len(np.unique(series.x))
    if count < MIN_POINTS:
        raise InputError(f"'{name}' has too few points: {count} different times, and at least {MIN_POINTS} are needed.")
    if np.all(values == values[0]):
        raise InputError(f"'{name}' is constant: every value is {values[0]:g}, so there is no pattern to look for.")
    if not 1e-100 < np.abs(values).max() < 1e100:
        raise InputError(f"The values of '{name}' reach {np.abs(values).max():g}; rescale them to within 1e±100.")


def _rounding_variance(y: np.ndarray) -> float:
    """Rounded values are known only to their last digit. Without this floor, a run of ties has infinite likelihood."""
    distinct = np.unique(y)
    if len(distinct) > 0.9 * len(y) or len(distinct) < 2:
        return _MIN_JITTER
    return max(_MIN_JITTER, min(float(np.diff(distinct).min()), 1.0) ** 2 / 12)
