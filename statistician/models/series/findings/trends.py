"""Whether the series drifts systematically. The claim is about the function, whichever kernel carries it."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from statistician.facts.findings import Absence, Change, Episode, Trend
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.averaging import NORMAL, Z95, FittedModel, Measure, ModelAverage, slope_weights
from statistician.models.series.findings.level import Level

# At even odds, trends stated at 85% to 95% were true 72% of the time: a faint shift or a long wander passes for one.
_PRIOR_ODDS = 0.4
_SLOW = 1 / 6  # of the span: a smooth term this slow is a trend's shape, and a faster one is wandering
_STRAIGHT = 0.5  # the share of a curve's variance that its line must hold. With less, it rises and falls
_UNLIKE_A_WAVE = 0.8  # the same, in a record of about one lap of a calendar cycle. One wave's line holds up to 0.61
_AGREES = 0.35  # the same for the whole level, which also wanders


class Course(NamedTuple):
    """The whole level as a trend is measured on it. Both are (n,)."""

    level: np.ndarray
    part: np.ndarray  # which stretch between stated shifts each row lies in, and −1 within a stated episode


def find_trend(models: ModelAverage, level: Level, dated: Sequence[Change | Episode]) -> list[Trend]:
    """The rate is that apart from the `dated` findings about the level."""
    best, part = models.best, np.zeros(len(level.mean), int)
    for shift in (finding for finding in dated if isinstance(finding, Change)):
        part[best.series.row_at(shift.time) :] += 1
    for episode in (finding for finding in dated if isinstance(finding, Episode)):
        part[best.series.row_at(episode.earliest or episode.start) : best.series.row_at(episode.end) + 1] = -1
    course = Course(level.mean, part)
    if any(driver.is_regressor for driver in best.model.drivers):  # their effects are findings of their own
        course = Course(np.interp(best.series.x, best.x, best.scale.restore(best.level)), part)
    averaged = models.weigh(_holds, partial(_measure, course=course), _PRIOR_ODDS)
    if averaged is None or averaged.low * averaged.high <= 0:
        return []
    direction: Literal["up", "down"] = "up" if averaged.size > 0 else "down"
    common = averaged.common(averaged.fitted.rate_unit)
    return [Trend(**common, direction=direction, **_lately(averaged.fitted, course))]


def _whole_rate(fitted: FittedModel, course: Course, first: int = 0, stop: int | None = None) -> tuple[float, float]:
    """The least-squares rate over some rows, in `rate_unit`, and the share of their variance that its line holds."""
    curve, rows = course.level, np.arange(len(course.level))[first:stop]
    if fitted.in_percent:
        curve = np.log(np.maximum(curve, curve[curve > 0].min(initial=1e300)))
    rows = rows[course.part[rows] >= 0]
    part = course.part[rows]
    x, curve = (
        own - np.bincount(part, own)[part] / np.bincount(part)[part] for own in (fitted.series.x[rows], curve[rows])
    )
    slope = float(x @ curve / max(x @ x, 1e-300))
    rate = slope * fitted.steps_per_rate_unit
    return 100 * float(np.expm1(rate)) if fitted.in_percent else rate, slope**2 * (x @ x) / max(curve @ curve, 1e-300)


def _holds(fitted: FittedModel) -> bool | None:
    """A slope that fades quickly is neither a trend nor a dull explanation."""
    return bool(_systematic(fitted)) or (None if any("DAMP" in term.names for term in fitted.form.terms) else False)


def _lately(fitted: FittedModel, course: Course) -> dict[str, Any]:
    """The rate over the last fifth of the span, when it is far from the average."""
    terms, x = _systematic(fitted), fitted.x
    late = x >= x[-1] - np.ptp(x) / 5
    first = int(np.searchsorted(fitted.series.x, x[late][0]))
    if len(np.unique(x[late])) < 4 or np.mean(course.part[first:] < 0) > 0.5:
        return {}
    (whole, _), (recent, straightness) = (_whole_rate(fitted, course, row) for row in (0, first))
    gap = fitted.estimate(terms, slope_weights(x, late) - slope_weights(x))
    turns = straightness < _STRAIGHT and abs(recent) > abs(whole) / 10  # then no one rate describes it
    if gap.z < 3 or abs(recent - whole) < 0.4 * abs(whole) or turns:
        return {}
    return {"recent_rate": recent, "recent_from": fitted.time_after(x[late][0])}


def rule_out_trend(best: FittedModel, between_changes: bool) -> Absence | None:
    """The rates that a straight line added to the best model could have."""
    # A bound would mislead where other terms are free to carry a rise or a fall.
    is_gated = any(term.gates and term.factors for term in best.slow_terms)
    if is_gated or best.posterior.mean(_systematic(best)).var() > 0.25:
        return None
    line = (best.x - best.x.mean())[:, None]
    rest = best.without(_systematic(best))
    slope, variance = rest.regress(line)
    ends = slope[0] + Z95 * np.sqrt(variance[0, 0]) * np.array([-1, 1])
    low, high = best.rate(float(best.level.mean()), ends, best.series.span).tolist()
    return Absence(type="trend", low=low, high=high, unit=best.rate_unit, between_changes=between_changes)


def _systematic(fitted: FittedModel) -> list[Term]:
    def counts(term: Term) -> bool:
        shapes = [factor for factor in term.factors if factor.name != "LIN"]
        if any(on and fitted.form.switches[switch].window for switch, on in term.gates):
            return False
        if not shapes:
            return bool(term.factors)
        # A smooth term that starts or stops at a changepoint also carries the jump there.
        whole = all(fitted.form.switches[switch].window for switch, _ in term.gates)
        return whole and all(f.is_smooth and (f.lengthscale or 0) > _SLOW * fitted.series.span for f in shapes)

    return [term for term in fitted.form.terms if counts(term)]


def _measure(fitted: FittedModel, course: Course) -> Measure[None] | None:
    """The systematic terms give the confidence and the width of the range, and the whole level gives the size."""
    terms, x, series = _systematic(fitted), fitted.x, fitted.series
    slope, (rate, agreement) = fitted.estimate(terms, slope_weights(x)), _whole_rate(fitted, course)
    straightness = slope.mean**2 * x.var() / max(fitted.posterior.mean(terms).var(), 1e-300)
    is_one_lap = any(period / 2 < series.span + 1 < 2 * period for period in series.axis.cycles.values())
    if straightness < (_UNLIKE_A_WAVE if is_one_lap else _STRAIGHT) or agreement < _AGREES or rate * slope.mean <= 0:
        return None
    draws = fitted.rate(float(fitted.level.mean()), slope.draws, series.span)
    # An average of rates that differ widely is no surer than their spread allows.
    edges = np.linspace(0, len(series.x), min(5, len(series.x) // 3) + 1).astype(int)
    rates = [_whole_rate(fitted, course, first, stop)[0] for first, stop in pairwise(edges)]
    spread = min(float(np.std(rates, ddof=1)) / np.sqrt(len(rates)), abs(rate) / 10) * NORMAL
    ends = Course(course.level, np.where(np.isin(np.arange(len(series.x)), [0, len(series.x) - 1]), 0, -1))
    if not course.part.any() and 0.5 < (overall := _whole_rate(fitted, ends)[0]) / rate < 2:
        # "On average" is from first to last, as a reader will work it out. The range takes in the line's rate.
        gap, rate = min(abs(overall - rate) / 1.8, abs(overall) / 3) * NORMAL, overall
        spread = gap if gap.std() > spread.std() else spread
    draws = draws - np.median(draws) if draws.std() > spread.std() else spread
    return Measure(slope.confidence, rate + draws, None, "up" if rate > 0 else "down")
