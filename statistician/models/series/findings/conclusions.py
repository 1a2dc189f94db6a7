"""What happened, which claims clear the bar, and what can be ruled out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from statistician.facts.findings import (
    Absence,
    AnyFinding,
    Change,
    Effect,
    Episode,
    Outlier,
    Period,
    Trend,
    interruptions,
)
from statistician.facts.history import History, Phase
from statistician.facts.series import Country, Curve, Profile
from statistician.models.series.findings.absences import rule_out
from statistician.models.series.findings.averaging import STATED, Estimate, FittedModel, Measure, ModelAverage
from statistician.models.series.findings.changepoints import find_changes
from statistician.models.series.findings.cycles import find_periods
from statistician.models.series.findings.effects import find_effects, matching_country
from statistician.models.series.findings.events import Event, events
from statistician.models.series.findings.level import Level, whole_level
from statistician.models.series.findings.phases import trace
from statistician.models.series.findings.trends import find_trend

_UNSETTLED = 0.5
# The deviation of an effect of unit size. A holiday touches few rows, and a regressor many.
_OCCASIONS = {"switch": 0.4, "smooth": 0.3, "length": 0.8, "weekdays": 0.7, "weekday": 0.4, "day": 0.18}


class Conclusions(NamedTuple):
    findings: tuple[AnyFinding, ...]
    unsettled: tuple[AnyFinding, ...]
    absences: tuple[Absence, ...]
    profiles: tuple[Profile, ...]
    curves: tuple[Curve, ...]
    country: Country | None
    phases: tuple[Phase, ...]
    history: History


def conclude(models: ModelAverage) -> Conclusions:
    periods, profiles = find_periods(models)
    effects, curves = find_effects(models)
    series = models.data.series
    level = whole_level(models, [p.period / series.axis.duration(1.0) for p in periods if p.probability >= STATED])
    phases, history = trace(series, level)

    def sized(found: Sequence[AnyFinding]) -> list[AnyFinding]:
        return [replace(c, share=_share(c, models.best, level)) for c in found if c.probability >= _UNSETTLED]

    dated = sized(find_changes(models))
    changes = [one for one in dated if not any(_is_outdone(one, other, models.best) for other in dated)]
    trends = find_trend(models, level, interruptions([c for c in changes if c.probability >= STATED]))
    claims = sorted([*changes, *sized([*trends, *periods, *effects, *_find_outliers(models)])], key=lambda c: -c.share)
    findings = tuple(claim for claim in claims if claim.probability >= STATED)
    stated_cycles = {finding.cycle for finding in findings if isinstance(finding, Period)}
    return Conclusions(
        findings,
        tuple(claim for claim in claims if claim.probability < STATED),
        tuple(rule_out(models, claims, level, history)),
        tuple(profile for profile in profiles if profile.cycle in stated_cycles),
        tuple(c for c in curves if any(isinstance(f, Effect) and f.name == c.name for f in findings)),
        matching_country(models.best, findings),
        phases,
        history,
    )


def _is_outdone(one: AnyFinding, other: AnyFinding, best: FittedModel) -> bool:
    """Two like episodes that overlap share one effect, and only the larger is told."""
    if not (isinstance(one, Episode) and isinstance(other, Episode)) or other.probability < STATED:
        return False
    starts, ends = ([best.series.row_at(getattr(own, edge)) for own in (one, other)] for edge in ("start", "end"))
    overlaps = min(ends) - max(starts) > min(np.subtract(ends, starts)) / 2
    return overlaps and one.what == other.what != "level" and one.size * other.size > 0 and one.share < other.share


def _find_outliers(models: ModelAverage) -> list[Outlier]:
    lone = dict.fromkeys(event for fitted in models.leaders for event in events(fitted) if event.type == "outlier")
    return [finding for event in lone if (finding := _outlier(models, event))]


def _expected(observed: float, size: float, in_percent: bool, otherwise: float) -> float:
    """What the pooled size implies, so that the two add up."""
    if not in_percent:
        return observed - size
    return observed / (1 + size / 100) if size > -99 else otherwise


def _outlier(models: ModelAverage, event: Event) -> Outlier | None:
    row, series = event.rows[0], models.data.series

    def measure(fitted: FittedModel) -> Measure[float]:
        place = fitted.model.dropped.index(row)
        means, factor = fitted.set_aside
        expected = Estimate(float(means[place]), float(np.linalg.norm(factor[place])))
        return Measure(1.0, fitted.miss(expected.draws, series.values[row]), float(fitted.scale.restore(means[place])))

    averaged = models.weigh(lambda fitted: row in fitted.model.dropped, measure)
    return averaged and Outlier(
        **averaged.common(averaged.fitted.size_unit),
        time=averaged.fitted.series.stamp(row),
        observed=float(series.values[row]),
        expected=_expected(float(series.values[row]), averaged.size, averaged.fitted.size_unit == "%", averaged.detail),
        is_latest=bool(series.x[row] == series.x[-1]),
    )


def _share(finding: AnyFinding, best: FittedModel, level: Level) -> float:
    """Roughly the standard deviation of what a finding describes, over that of the values."""
    values, n = best.series.values, len(best.series.values)
    time = finding.start if isinstance(finding, Episode) else getattr(finding, "time", None)
    first = 0 if time is None else best.series.row_at(time)
    base = np.abs(level.mean).mean() if time is None else abs(level.mean[max(first - 1, 0)])
    typical = float(base) / 100 if finding.unit.startswith("%") else 1.0
    size, units = abs(finding.size) * typical / float(values.std()), best.series.span / best.steps_per_rate_unit
    if isinstance(finding, Change | Episode):
        part = (n - first if isinstance(finding, Change) else best.series.row_at(finding.end) - first + 1) / n
        if finding.what == "variance":
            size = min(abs(np.log1p(finding.size / 100)), 2) * np.abs(np.diff(values, 2)).mean() / 1.7 / values.std()
        size *= np.sqrt(part * (1 - part)) * {"slope": units / 7, "shape": 1 / 2.8}.get(finding.what, 1)
    elif isinstance(finding, Effect):
        size *= (
            best.series.regressors[finding.name].std() / finding.per
            if finding.per
            else _OCCASIONS.get(finding.what, 0.1)
        )
    else:
        size *= units / 3.5 if isinstance(finding, Trend) else 1 / 2.8 if isinstance(finding, Period) else n**-0.5
    return round(float(np.clip(size, 1e-4, 1.0)), 4)
