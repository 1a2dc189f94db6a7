"""Whether the series drifts systematically. The claim is about the function, whichever kernel carries it."""

from typing import Any, Literal

import numpy as np

from statistician.facts.findings import Absence, Trend
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.averaging import Z95, FittedModel, Measure, ModelAverage, slope_weights

_SLOW = 1 / 6  # of the span: a smooth term this slow is a trend's shape, and a faster one is wandering


def find_trend(models: ModelAverage) -> list[Trend]:
    averaged = models.weigh(_holds, _measure)
    if averaged is None:
        return []
    direction: Literal["up", "down"] = "up" if averaged.size > 0 else "down"
    return [Trend(**averaged.common(averaged.fitted.rate_unit), direction=direction, **_lately(averaged.fitted))]


def _holds(fitted: FittedModel) -> bool | None:
    """A slope that fades quickly is neither a trend nor a dull explanation."""
    return bool(_systematic(fitted)) or (None if any("DAMP" in term.names for term in fitted.form.terms) else False)


def _lately(fitted: FittedModel) -> dict[str, Any]:
    """The rate over the last fifth of the span, when it is far from the average."""
    terms, x = _systematic(fitted), fitted.x
    late = x >= x[-1] - np.ptp(x) / 5
    if len(np.unique(x[late])) < 4:
        return {}
    whole, recent = (fitted.estimate(terms, slope_weights(x, rows)) for rows in (True, late))
    gap = fitted.estimate(terms, slope_weights(x, late) - slope_weights(x))
    if gap.z < 3 or abs(gap.mean) < 0.4 * abs(whole.mean):
        return {}
    rate = float(fitted.rate(float(fitted.level[late].mean()), recent.mean, np.ptp(x[late])))
    return {"recent_rate": rate, "recent_from": fitted.time_after(x[late][0])}


def rule_out_trend(best: FittedModel, between_changes: bool) -> Absence:
    """The rates that a straight line added to the best model could have."""
    # A bound would mislead where other terms are free to carry a rise or a fall.
    slow = [term for term in best.form.terms if term.factors and not term.periods and not term.is_noise]
    if any(term.gates for term in slow) or best.posterior.mean(_systematic(best)).var() > 0.25:
        return Absence(type="trend")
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


def _measure(fitted: FittedModel) -> Measure[None] | None:
    terms, x = _systematic(fitted), fitted.x
    slope = fitted.estimate(terms, slope_weights(x))
    straightness = slope.mean**2 * x.var() / max(fitted.posterior.mean(terms).var(), 1e-300)
    if straightness < 0.5:  # it rises and falls
        return None
    draws = fitted.rate(float(fitted.level.mean()), slope.draws, fitted.series.span)
    return Measure(slope.confidence, draws, None, "up" if slope.mean > 0 else "down")
