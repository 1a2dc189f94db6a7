"""Which claims clear the bar, and what can be ruled out."""

from typing import NamedTuple

import numpy as np

from statistician.facts.findings import Absence, AnyFinding, Change, Effect, Episode, Outlier, Period, Trend
from statistician.facts.series import Curve, Holidays, Profile
from statistician.models.series.findings.averaging import STATED, Estimate, FittedModel, Measure, ModelAverage
from statistician.models.series.findings.changepoints import find_changes
from statistician.models.series.findings.cycles import find_periods, rule_out_cycle
from statistician.models.series.findings.effects import find_effects, holiday_coverage, rule_out_effects
from statistician.models.series.findings.events import Event, events
from statistician.models.series.findings.trends import find_trend, rule_out_trend

_UNSETTLED = 0.5


class Conclusions(NamedTuple):
    findings: tuple[AnyFinding, ...]
    unsettled: tuple[AnyFinding, ...]
    absences: tuple[Absence, ...]
    profiles: tuple[Profile, ...]
    curves: tuple[Curve, ...]
    holidays: Holidays | None


def conclude(models: ModelAverage) -> Conclusions:
    periods, profiles = find_periods(models)
    effects, curves = find_effects(models)
    claims: list[AnyFinding] = [*find_trend(models), *periods, *find_changes(models), *effects, *_find_outliers(models)]
    claims = [claim for claim in claims if claim.probability >= _UNSETTLED]
    claims.sort(key=lambda claim: -_importance(claim, models.best))
    findings = tuple(claim for claim in claims if claim.probability >= STATED)
    stated_cycles = {finding.cycle for finding in findings if isinstance(finding, Period)}
    return Conclusions(
        findings,
        tuple(claim for claim in claims if claim.probability < STATED),
        tuple(_absences(models, claims)),
        tuple(profile for profile in profiles if profile.cycle in stated_cycles),
        tuple(c for c in curves if any(isinstance(f, Effect) and f.name == c.name for f in findings)),
        holiday_coverage(models.best),
    )


def _find_outliers(models: ModelAverage) -> list[Outlier]:
    lone = dict.fromkeys(event for fitted in models.leaders for event in events(fitted) if event.type == "outlier")
    return [finding for event in lone if (finding := _outlier(models, event))]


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
        time=averaged.fitted.stamp(row),
        observed=float(series.values[row]),
        expected=averaged.detail,
        is_latest=bool(series.x[row] == series.x[-1]),
    )


def _absences(models: ModelAverage, claims: list[AnyFinding]) -> list[Absence]:
    """Only what the search was free to find can be called absent."""
    data, types = models.data, {claim.type for claim in claims}
    searched = set() if data.options.kernel else set(data.options.base)
    absences = []
    changes = {claim.what for claim in claims if isinstance(claim, Change)}
    if "trend" not in types and "slope" not in changes and "LIN" in searched:
        absences.append(rule_out_trend(models.best, "level" in changes))
    if "PER" in searched:
        found = [claim.period / data.series.axis.duration(1.0) for claim in claims if isinstance(claim, Period)]
        for cycle, period in data.cycles.items():
            # A cycle of six months repeats every year too.
            if not any(
                abs(period / other - round(period / other)) < 0.05 and 0.9 < period / other < 6.5 for other in found
            ):
                absences.append(rule_out_cycle(models.best, cycle))
        if "period" not in types and not data.series.axis.cycles:
            absences.append(Absence(type="period"))
    recovering = any(isinstance(claim, Episode) and claim.remaining is not None for claim in claims)
    if "change" not in types and not recovering and "CP" in searched and not models.best.model.steps.jumps:
        absences.append(Absence(type="change"))
    if "outlier" not in types and data.by_evidence and not models.best.model.outliers and not models.best.model.sites:
        absences.append(Absence(type="outlier"))
    return absences + rule_out_effects(models.best, [claim for claim in claims if isinstance(claim, Effect)])


def _importance(finding: AnyFinding, best: FittedModel) -> float:
    """Roughly the share of the series' spread that a finding accounts for, to put the largest first."""
    values = best.series.values
    typical = float(np.abs(values).mean()) / 100 if finding.unit.startswith("%") else 1.0
    share = abs(finding.size) * typical / float(np.abs(values - values.mean()).mean())
    if isinstance(finding, Trend):
        return share * best.series.span / best.steps_per_rate_unit / 3.5
    if isinstance(finding, Period):
        return share / 2.8
    if isinstance(finding, Effect):  # what the user asked about belongs on page one
        usual = best.series.regressors[finding.name].std() / finding.per if finding.per else 0.25
        return max(min(share * usual, 1.0), 0.2 + share / 1e3) if finding.what != "day" else share / 6
    if isinstance(finding, Episode) and finding.what == "level":
        first, last = (best.row_at(time) for time in (finding.start, finding.end))
        return min(share * np.sqrt((last - first + 1) / len(values)) / 2, 1.0)
    if isinstance(finding, Change | Episode) and finding.what != "level":
        return 0.15
    return min(share / 2, 1.0) if isinstance(finding, Change) else min(share / 10, 0.1)
