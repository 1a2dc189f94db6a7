"""An event's effect: the values of its stretch, less joint paths from a search that saw only what came before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statistician.data.notes import quoted
from statistician.data.series import Series
from statistician.data.time.stretches import running
from statistician.errors import InputError
from statistician.facts.findings import AnyFinding, Change, Episode, Outlier, Period
from statistician.facts.questions import Impact, Part
from statistician.facts.series import SeriesFacts
from statistician.kernels import normal_form, parse
from statistician.models.series.forecast.backtest import piloted_search
from statistician.models.series.forecast.ensemble import build_ensemble
from statistician.models.series.forecast.horizon import REACH
from statistician.models.series.forecast.predictive import Predictive, path_count, quantile_table
from statistician.models.series.model import MIN_POINTS, Dataset
from statistician.models.series.options import MAX_HORIZON, Options
from statistician.models.series.questions.course import plausible, quarter
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_PRIOR_CHANGES = 0.5
_CLEAR_START = 0.999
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
            if other == name or (held[0] < rows[0] and held[-1] >= rows[-1]):  # that one is this one's background
                continue
            before = rest if _is_enough(series, rest := np.setdiff1d(before, held)) else before
            if not len(own := np.setdiff1d(rows, held)):
                overlaps.append(other)
            elif len(own) < len(rows):
                rows, cut_short = own, other if theirs.end is None else cut_short
        if not _is_enough(series, before):
            times = len(np.unique(series.x[before]))
            fault = f"has too few values before it ({times})" if times < MIN_POINTS else "follows constant values"
            raise InputError(
                f"{stretch.said} {fault}. At least {MIN_POINTS} that vary are needed to say what would have happened. "
                f"The values run {running(series)}."
            )
        last = series.x[before[-1]]
        near = rows[: max(1, min(MAX_HORIZON, np.sum(series.x[rows] - last <= REACH * (last + 1))))]
        cut_short = "" if len(near) < len(rows) else cut_short
        found.append(Comparison(name, stretch.said, stretch.end is None, before, near, cut_short, tuple(overlaps)))
    return found


def assess(plan: Comparison, whole: Dataset, facts: SeriesFacts, mapper: Mapper, progress: Progress) -> Impact:
    """`facts` are those of the whole series."""
    series, rows, findings = whole.series, plan.rows, facts.findings
    known = series.take(np.append(plan.before, rows))
    past = known.head(len(plan.before))
    _check_cycles(plan, series, past, [f for f in findings if isinstance(f, Period)])
    # The whole record vouches for a cycle that the past holds only once.
    data = Dataset.of(past, whole.options)
    data = replace(data, cycles={name: steps for name, steps in whole.cycles.items() if steps <= past.span + 1})
    found = piloted_search(data, mapper, progress)[1]
    ensemble, rng = build_ensemble(found, data, mapper), np.random.default_rng(whole.options.seed)
    x, actual, m = series.x[rows], series.values[rows], len(rows)
    # A series may change with no event, about as often as it has before.
    upsets = (len(found.models[0].model.form.switches) + _PRIOR_CHANGES) / (past.span + 1)
    paths = Predictive(ensemble, past, x, mapper).sample(2 * path_count(m), m, rng, upsets)
    in_percent = series.has_ratios and bool(min(np.quantile(paths.sum(axis=1), 0.025), np.median(paths[:, -1])) > 0)
    paths, shape = plausible(paths, actual, in_percent)
    gaps = (actual - paths).cumsum(axis=1)  # (count, m), summed so far
    summed, certainty = np.quantile(gaps, _QUANTILES, axis=0), np.abs(np.sign(gaps).mean(axis=0))
    is_found = summed[1, -1] > 0 or summed[2, -1] < 0
    switches = normal_form(parse(facts.model.kernel)).switches
    shifts = [f for f in findings if _is_onset(f, plan, series) and f.size * summed[0, -1] > 0]
    inside = [f for f in findings if isinstance(f, Outlier) and not plan.lasting and series.row_at(f.time) in rows]
    # A start is the best of several looks, so it needs more evidence unless the whole record shows a shift there.
    clear = np.flatnonzero(certainty >= 0.95 if shifts else certainty[: quarter(m)] >= _CLEAR_START)
    early = quarter(m) if is_found or not len(clear) else int(clear[clear < max(quarter(m), clear[0] + 1)][-1]) + 1
    starts_clear = not is_found and len(clear) > 0

    is_binary = ensemble.bounds.reason == "binary"
    multiple, unit = (100, "percentage points") if is_binary else (1, series.difference_unit)

    def part(own: slice) -> Part:
        seen, usual = actual[own].mean(), paths[:, own].mean(axis=1)
        sizes = 100 * (seen / np.maximum(usual, 1e-3 * paths.mean()) - 1) if in_percent else multiple * (seen - usual)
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
        unit="%" if in_percent else unit,
        probability=round(min(float(certainty[-1]), 0.999), 3),
        cumulative=float(summed[0, -1]),
        cumulative_low=float(summed[1, -1]),
        cumulative_high=float(summed[2, -1]),
        shape=shape if is_found or starts_clear else None,
        early=part(slice(early)),
        late=part(slice(-quarter(m), None)),
        starts_clear=starts_clear,
        is_shift=bool(shifts),
        is_to_end=any(s.is_dated and past.span < (s.start or 0) < x[0] and (s.end or 0) > series.end for s in switches),
        marks=tuple(finding.identity for finding in [*shifts, *inside]),
        before=len(plan.before),
        controls=tuple(dict.fromkeys(d.name for d in found.models[0].model.drivers if d.is_regressor)),
        cut_short=plan.cut_short,
        overlaps=plan.overlaps,
        rows=rows,
        table=quantile_table(paths),
        running=summed,
    )


def _is_onset(finding: AnyFinding, plan: Comparison, series: Series) -> bool:
    """Whether it is a shift in level that may have begun with the event."""
    if not isinstance(finding, Change | Episode) or finding.what != "level":
        return False
    ends = (finding.earliest, finding.latest) if isinstance(finding, Change) else (finding.start, finding.start)
    return bool(series.row_at(ends[0]) - 1 <= plan.rows[0] <= series.row_at(ends[1]) + 1)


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
