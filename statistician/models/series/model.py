"""A model of a series, and the series as the search sees it: on each scale, with or without its outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.errors import InputError
from statistician.gp import propagation
from statistician.gp.design import Design, arrange
from statistician.gp.inference import condition
from statistician.gp.likelihoods import Normal
from statistician.gp.plan import Background
from statistician.gp.posterior import Posterior
from statistician.kernels.normal_form import NormalForm, Term
from statistician.lazy import lazy
from statistician.models.series.drivers.candidates import Drivers
from statistician.models.series.drivers.columns import scatter
from statistician.models.series.drivers.driver import Driver
from statistician.models.series.dynamics import Steps
from statistician.models.series.observations import Link, Sites, candidate_links
from statistician.models.series.options import MAX_HORIZON, Options
from statistician.models.series.transforms import Scale, candidate_scales

_LEVEL_VARIANCE = 25.0  # wide enough that the unknown level favours no model
_MIN_JITTER = 1e-8
_SETTLED = 0.1  # nats
_CACHE_BYTES = 30_000_000
MIN_POINTS = 8
MANY_ROWS = 1_500  # enough to judge a model against its own past errors, and to make its small flaws look significant


class Outlier(NamedTuple):
    row: int
    miss: float  # how far it lay above its expected value when it was set aside, in the data's units


@dataclass(frozen=True)
class Model:
    """A kernel, its scale, its outliers and its known drivers. Sizes are on the standardised scale.

    Outliers are the wild part of contaminated noise. Their variance is so large that the solver is not shown them.
    """

    form: NormalForm
    scale: Scale
    outliers: tuple[Outlier, ...] = ()
    drivers: tuple[Driver, ...] = ()
    sites: Sites | None = (
        None  # of a likelihood other than the normal, which then takes the place of the kernel's noise
    )
    steps: Steps = field(default_factory=Steps)

    @property
    def dropped(self) -> tuple[int, ...]:
        return tuple(outlier.row for outlier in self.outliers)


class View(NamedTuple):
    rows: np.ndarray  # the series' rows that are fitted
    design: Design
    y: np.ndarray  # standardised
    background: Background
    log_slope: float  # Σ log dz/dy over those rows, with the log of each site's scale
    held: np.ndarray  # the known part that was taken from y


class Views:
    """Some of a series' rows as each model sees them. The latest are kept, within a fixed number of bytes."""

    def __init__(
        self, series: Series, drivers: Drivers, rows: np.ndarray, level: float, held: np.ndarray | float = 0.0
    ) -> None:
        self.rows, design = rows, arrange(series.x[rows])
        size = design.places.nbytes + 8 * len(rows) * (4 + len(drivers.columns) // 4)
        view = partial(_view, series, drivers, rows, design, level, np.broadcast_to(held, len(series.x)))
        self._cached = lru_cache(max(2, _CACHE_BYTES // size))(view)

    def __call__(self, model: Model) -> View:
        sizes = tuple((driver.size, driver.spills) for driver in model.drivers)
        return self._cached(model.scale, model.dropped, model.drivers, sizes, model.sites, model.steps)


@dataclass(frozen=True)
class Dataset:
    """What the search and the findings need to know of a series. Make one with `of`."""

    series: Series
    options: Options
    distinct_x: np.ndarray
    spacing: float
    scales: list[Scale]
    links: list[Link]
    cycles: dict[str, float]  # the calendar's, that the record is long enough to show
    drivers: Drivers
    view: Views
    held: tuple[Term, ...] = ()  # cycles that are taken as known, and are not in the views

    @staticmethod
    def of(series: Series, options: Options) -> "Dataset":
        distinct, drivers = np.unique(series.x), Drivers.of(series, options.holidays)
        links = candidate_links(series.values, options)
        scales = candidate_scales(series.name, series.values, options, bool(links))
        return Dataset(
            series,
            options,
            distinct,
            float(np.median(np.diff(distinct))),
            scales if options.likelihood != "count" and not any(link.scale.name == "logit" for link in links) else [],
            links,
            # One cycle proves nothing. A period that the calendar vouches for needs two, and any other three.
            {name: period for name, period in series.axis.cycles.items() if 2 * period <= series.span + 1},
            drivers,
            Views(series, drivers, np.arange(len(series.x)), _level_variance(options)),
        )

    def sampled(self, rows: np.ndarray, held: Sequence[Term] = (), known: np.ndarray | float = 0.0) -> "Dataset":
        """The same series, of which models see only these ascending rows, less the `known` sum of the `held` cycles."""
        views = Views(self.series, self.drivers, rows, _level_variance(self.options), known)
        return replace(self, view=views, held=tuple(held))

    @lazy
    def events(self) -> list[tuple[float, float | None]]:
        """The steps at which each --event that these rows hold switches on and, unless it lasts, off."""
        if not self.options.event:
            return []
        series, found = self.series, []
        times = np.append(series.times, series.future_times(MAX_HORIZON))
        x = np.append(series.x, series.future(MAX_HORIZON))
        for _, stretch in self.options.named_events:
            rows = np.flatnonzero(stretch.sides(series, times) == 0)
            if len(rows) and 0 < rows[0] < len(series.x):
                end = float(x[rows[-1] : rows[-1] + 2].mean()) if rows[-1] + 1 < len(x) else None
                found.append((float(x[rows[0] - 1 : rows[0] + 1].mean()), end))
        return found

    @property
    def span(self) -> float:
        return self.series.span

    @property
    def longest_period(self) -> float:
        return self.span / 3

    @property
    def by_evidence(self) -> bool:
        return self.options.criterion == "evidence"

    def posterior(self, model: Model) -> Posterior:
        view = self.view(model)
        return condition(model.form, view.design, view.y, view.background)

    def undriven(self, model: Model) -> Posterior:
        """Without the drivers' effects, though with the noise that their days add."""
        view = self.view(model)
        return condition(model.form, view.design, view.y, view.background._replace(columns=view.background.columns[:0]))

    def cavities(self, model: Model, posterior: Posterior) -> Normal:
        """What the other rows say of each fitted row's latent value, on the scale before it is standardised."""
        view, scale = self.view(model), model.scale
        mean, variance = propagation.cavities(
            Normal(view.y, view.background.row_noise), posterior.alpha, posterior.spike_norms
        )
        return Normal(scale.centre + scale.spread * (mean + view.held), scale.spread**2 * variance)

    def propagated(self, model: Model, most: int = 8) -> tuple[Model, float]:
        """The model with the sites and dispersion that suit it, and by how many nats they had to change."""
        total = 0.0
        for _ in range(most if model.sites else 0):
            old: Any = model.sites
            rows = self.view(model).rows
            y, cavity = model.scale.observed(self.series.values[rows]), self.cavities(model, self.posterior(model))
            step = propagation.update(old.likelihood, y, old.at(rows), cavity)
            parts = np.array([old.mean, old.variance, old.log_scale])
            parts[:, rows] = *step.sites, step.log_scales
            model, total = replace(model, sites=Sites(step.likelihood, *parts)), total + step.change
            if step.change < _SETTLED * max(1, len(rows) / 500):
                break
        return model, total


def without_lead_in(series: Series) -> Series:
    """Zeros before a launch record that there was nothing to measure, and would distort every size."""
    first = int(np.argmax(series.values != 0))
    rest = series.values[first:]
    if first < 4 or len(rest) < 2 * MIN_POINTS or np.ptp(rest) == 0 or np.mean(rest == 0) > 0.05:
        return series
    start = series.stamp(first)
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


def _level_variance(options: Options) -> float:
    return _LEVEL_VARIANCE if options.criterion == "evidence" else 1e-12


def _view(
    series: Series,
    drivers: Drivers,
    rows: np.ndarray,
    design: Design,
    level: float,
    held: np.ndarray,
    scale: Scale,
    dropped: Sequence[int],
    chosen: Sequence[Driver],
    _sizes: Sequence[tuple],  # part of the cache's key, since drivers compare equal whatever their size
    sites: Sites | None,
    steps: Steps,
) -> View:
    if dropped:
        kept = np.flatnonzero(~np.isin(rows, dropped))
        rows, design = rows[kept], design.take(kept)
    values = series.values[rows]
    y, log_slope = scale.standardise(values), float(scale.log_slope(values).sum())
    known = drivers.of_model(chosen, rows)
    jitter = _MIN_JITTER if sites else rounding_variance(values, scale)
    spills = any(driver.spills for driver in chosen)  # then rows that are not fitted count too
    noise = scatter(chosen, drivers.of_model(chosen))[rows] if spills else scatter(chosen, known)
    background = Background(level, jitter, known, noise)
    if sites:
        y, log_slope = (sites.mean[rows] - scale.centre) / scale.spread, log_slope + float(sites.log_scale[rows].sum())
        background = background._replace(row_noise=sites.variance[rows] / scale.spread**2)
    if steps:
        built = steps.variances(scale.standardise(series.values), dropped).cumsum()
        background = background._replace(row_steps=np.diff(built[rows], prepend=0.0))
    return View(rows, design, y - held[rows], background, log_slope, held[rows])


def rounding_variance(values: np.ndarray, scale: Scale) -> float:
    """Rounded values are known only to their last digit. Without this floor, a run of ties has infinite likelihood.

    The digit is carried to the standardised scale by the geometric mean slope, so that no scale gains by it.
    """
    distinct = np.unique(values)
    if len(distinct) > 0.9 * len(values) or len(distinct) < 2:
        return _MIN_JITTER
    digit = float(np.diff(distinct).min() * np.exp(scale.log_slope(values).mean()))
    return max(_MIN_JITTER, min(digit, 1.0) ** 2 / 12)
