"""Whether the series drifts systematically. The claim is about the function, whichever kernel carries it."""

from typing import Literal

import numpy as np

from statistician.facts.findings import Absence, Trend
from statistician.kernels.normal_form import Term
from statistician.models.series.reading import Z95, Jury, Measure, Reading, slope_weights

_SLOW = 1 / 6  # of the span: a smooth term this slow is a trend's shape, and a faster one is wandering


def find_trend(jury: Jury) -> list[Trend]:
    verdict = jury.weigh(lambda reading: bool(_systematic(reading)), _measure)
    if verdict is None:
        return []
    direction: Literal["up", "down"] = "up" if verdict.size > 0 else "down"
    return [Trend(**verdict.common(verdict.reading.rate_unit), direction=direction)]


def rule_out_trend(best: Reading) -> Absence:
    """The rates that a straight line added to the best model could have."""
    line = (best.x - best.x.mean())[:, None]
    rest = best.without(_systematic(best))
    slope, variance = rest.regress(line)
    ends = slope[0] + Z95 * np.sqrt(variance[0, 0]) * np.array([-1, 1])
    low, high = best.rate(float(best.level.mean()), ends, best.series.span).tolist()
    return Absence(type="trend", low=low, high=high, unit=best.rate_unit)


def _systematic(reading: Reading) -> list[Term]:
    def counts(term: Term) -> bool:
        shapes = [factor for factor in term.factors if factor.name != "LIN"]
        if any(on and reading.form.switches[switch].window for switch, on in term.gates):
            return False
        if not shapes:
            return bool(term.factors)
        # A smooth term that starts or stops at a changepoint also carries the jump there.
        whole = all(reading.form.switches[switch].window for switch, _ in term.gates)
        return whole and all(
            f.name in ("SE", "RQ") and (f.lengthscale or 0) > _SLOW * reading.series.span for f in shapes
        )

    return [term for term in reading.form.terms if counts(term)]


def _measure(reading: Reading) -> Measure[None] | None:
    terms, x = _systematic(reading), reading.x
    slope = reading.estimate(terms, slope_weights(x))
    straightness = slope.mean**2 * x.var() / max(reading.posterior.mean(terms).var(), 1e-300)
    if straightness < 0.5:  # it rises and falls
        return None
    draws = reading.rate(float(reading.level.mean()), slope.draws, reading.series.span)
    return Measure(slope.confidence, draws, None, "up" if slope.mean > 0 else "down")
