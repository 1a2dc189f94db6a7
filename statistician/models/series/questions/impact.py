"""An event's effect: the values of its stretch, less joint paths from a search that saw only what came before."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from statistician.data.notes import quoted
from statistician.data.series import Series
from statistician.errors import InputError
from statistician.facts.findings import Period
from statistician.facts.questions import Impact, Part, Shape
from statistician.models.series.forecast.backtest import piloted_search
from statistician.models.series.forecast.ensemble import build_ensemble
from statistician.models.series.forecast.horizon import REACH
from statistician.models.series.forecast.predictive import Predictive, path_count
from statistician.models.series.model import MIN_POINTS, Dataset
from statistician.models.series.options import MAX_HORIZON, Options
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_BLOCKS = 12
_CLEAR_START = 0.999  # it is the best of several looks
_SHAPE_PRIORS: dict[Shape, float] = {"sudden": 0.5, "gradual": 0.25, "fading": 0.25}
_TOLD = 0.6  # the probability at which a shape is named
_QUANTILES = (0.5, 0.025, 0.975)


class Comparison(NamedTuple):
    """Which rows an event is judged on, and which it learns from."""

    name: str
    said: str
    lasting: bool
    before: np.ndarray
    rows: np.ndarray
    cut_short: str | None
    overlaps: tuple[str, ...]


def comparisons(series: Series, options: Options) -> list[Comparison]:
    """A passing event is left out of the others' rows, and a lasting one is measured until the next."""
    events = [(name, stretch, stretch.rows(series)) for name, stretch in options.named_events]
    found = []
    for name, stretch, rows in events:
        before, cut_short, overlaps = np.arange(rows[0]), None, []
        for other, theirs, held in sorted(events, key=lambda event: -event[2][0]):
            if other == name:
                continue
            if theirs.end is None and held[0] < rows[0]:
                continue
            before = rest if _is_enough(series, rest := np.setdiff1d(before, held)) else before
            if not len(own := np.setdiff1d(rows, held)):
                overlaps += [other] * (theirs.end is None or stretch.end is None or held[0] >= rows[0])
            elif len(own) < len(rows):
                rows, cut_short = own, other if theirs.end is None else cut_short
        if not _is_enough(series, before):
            times = len(np.unique(series.x[before]))
            fault = f"has only {times} values before it" if times < MIN_POINTS else "follows values that never vary"
            raise InputError(
                f"{stretch.said} {fault}. At least {MIN_POINTS} that vary are needed to say what would have happened."
            )
        last = series.x[before[-1]]
        near = rows[: max(1, min(MAX_HORIZON, np.sum(series.x[rows] - last <= REACH * (last + 1))))]
        cut_short = "" if len(near) < len(rows) else cut_short
        found.append(Comparison(name, stretch.said, stretch.end is None, before, near, cut_short, tuple(overlaps)))
    return found


def assess(plan: Comparison, whole: Dataset, cycles: Sequence[Period], mapper: Mapper, progress: Progress) -> Impact:
    """`cycles` are those found in the whole series."""
    series, rows = whole.series, plan.rows
    known = series.take(np.append(plan.before, rows))
    past = known.head(len(plan.before))
    _check_cycles(plan, series, past, cycles)
    # The whole record vouches for a cycle that the past holds only once.
    data = Dataset.of(past, whole.options)
    data = replace(data, cycles={name: steps for name, steps in whole.cycles.items() if steps <= past.span + 1})
    found = piloted_search(data, mapper, progress)[1]
    predictive = Predictive(build_ensemble(found, data, mapper), past, series.x[rows], mapper)
    paths = predictive.sample(path_count(len(rows)), len(rows), np.random.default_rng(whole.options.seed))
    actual, table = series.values[rows], predictive.table()
    gaps, expected = (actual - paths).cumsum(axis=1), paths.cumsum(axis=1)  # (count, m), summed so far
    running, edges = np.quantile(gaps, _QUANTILES, axis=0), _block_edges(len(rows))
    certainty = np.abs(np.sign(gaps[:, edges - 1]).mean(axis=0))
    quarter = math.ceil(len(rows) / 4)
    is_found = running[1, -1] > 0 or running[2, -1] < 0
    starts_clear = bool(not is_found and certainty.max() >= _CLEAR_START)
    early = int(edges[certainty >= _CLEAR_START][-1]) if starts_clear else quarter
    sums = expected[:, -1], expected[:, early - 1], paths[:, -quarter:].sum(axis=1)
    in_percent = series.has_ratios and bool(np.quantile(sums, 0.01, axis=1).min() > 0)

    def part(own: slice) -> Part:
        seen, usual = actual[own].mean(), paths[:, own].mean(axis=1)
        sizes = 100 * (seen / np.maximum(usual, 1e-300) - 1) if in_percent else seen - usual
        size, low, high = np.quantile(sizes, _QUANTILES).tolist()
        return Part(n=len(actual[own]), size=size, low=low, high=high)

    overall = part(slice(None))
    return Impact(
        name=plan.name,
        start=series.stamp(rows[0]),
        end=series.stamp(rows[-1]),
        lasting=plan.lasting,
        size=overall.size,
        low=overall.low,
        high=overall.high,
        unit="%" if in_percent else series.difference_unit,
        probability=round(min(float(certainty[-1]), 0.999), 3),
        cumulative=float(running[0, -1]),
        cumulative_low=float(running[1, -1]),
        cumulative_high=float(running[2, -1]),
        shape=_shape(gaps, table[0] if in_percent else np.ones(len(rows)), edges) if is_found or starts_clear else None,
        early=part(slice(early)),
        late=part(slice(-quarter, None)),
        starts_clear=starts_clear,
        before=len(plan.before),
        controls=tuple(dict.fromkeys(d.name for d in found.models[0].model.drivers if d.is_regressor)),
        cut_short=plan.cut_short,
        overlaps=plan.overlaps,
        rows=rows,
        table=table,
        running=running,
    )


def _is_enough(series: Series, rows: np.ndarray) -> bool:
    return len(np.unique(series.x[rows])) >= MIN_POINTS and np.ptp(series.values[rows]) > 0


def _check_cycles(plan: Comparison, series: Series, past: Series, cycles: Sequence[Period]) -> None:
    """A cycle that the past has not been round would be taken for the event's effect."""
    for cycle in cycles:
        steps = series.axis.cycles.get(cycle.cycle or "", 0.0)
        if cycle.share > 0.2 and past.span + 1 < steps <= 12 * (series.x[plan.rows[-1]] - past.span):
            raise InputError(
                f"{plan.said} has too little before it. {quoted(series.name)} has a cycle of one {cycle.cycle}, so at "
                f"least one whole {cycle.cycle} is needed to say what would have happened."
            )


def _block_edges(m: int) -> np.ndarray:
    """The ends of blocks that are short at first, where shapes differ most."""
    return np.unique(np.round(m * np.linspace(0, 1, _BLOCKS + 1)[1:] ** 2).clip(1).astype(int))


def _shape(gaps: np.ndarray, base: np.ndarray, edges: np.ndarray) -> Shape | None:
    """By generalised least squares on the blocks, with the paths' own covariance Σ.

    A profile u gains (uᵀΣ⁻¹d)² / 2uᵀΣ⁻¹u nats on the differences d. `gaps` (count, m) are their running sums.
    """
    if (m := len(base)) < 4:
        return None
    draws = gaps[:, edges - 1] / np.abs(gaps).max()
    precision, differences = np.linalg.pinv(np.cov(draws.T), hermitian=True), np.median(draws, axis=0)
    evidence = []
    for shape, prior in _SHAPE_PRIORS.items():
        # The first period may hold only part of the event.
        profiles = [np.append(first * own[0], own[1:]) for own in _profiles(shape, m) for first in (1.0, 0.3)]
        u = (np.array(profiles) * base / np.abs(base).max()).cumsum(axis=1)[:, edges - 1]
        gains = (u @ precision @ differences) ** 2 / np.maximum(2 * np.sum(u @ precision * u, axis=1), 1e-300)
        evidence.append(math.log(prior / len(gains)) + np.logaddexp.reduce(gains))
    chances = softmax(evidence)
    return [*_SHAPE_PRIORS][chances.argmax()] if chances.max() > _TOLD else None


def _profiles(shape: Shape, m: int) -> list[np.ndarray]:
    """Those of an effect that holds may still drift a little."""
    t = np.arange(m) / m
    if shape == "sudden":
        return [1 + tilt * t for tilt in (-0.25, 0.0, 0.3)]
    if shape == "gradual":
        return [np.minimum((t + 1 / m) / length, 1) for length in (0.25, 0.5, 1.0) if length * m >= 4]
    return [floor + (1 - floor) * np.exp(-t / life) for life in (0.05, 0.12, 0.25, 0.5) for floor in (0.0, 0.25)]
