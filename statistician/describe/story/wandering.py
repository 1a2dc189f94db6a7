"""What a movement that no finding accounts for amounts to, and what the forecast makes of it."""

import numpy as np

from statistician.describe.numbers import percent
from statistician.describe.story.plot import Plot
from statistician.facts.findings import Change, Episode, Outlier, Period, Trend

_WANDERS, _DRIFTS = 1.3, 3.5  # t statistics of the mean step
_CARRIED = 0.25  # of its past pace, from which the forecast is said to carry a movement on


def describe_wandering(plot: Plot) -> str:
    facts, level, span = plot.facts, plot.level, plot.series.span
    if plot.history.is_staircase or plot.trend:
        return ""
    if plot.main is None:
        lingers = plot.is_loose(plot.moves[0])
        why = (
            "high and low spells linger, but come and go by chance" if lingers else "the ups and downs look like chance"
        )
        is_bare = all(isinstance(finding, Outlier) for finding in facts.findings) and not facts.unsettled
        if any(check.name == "spread" and check.p_value < 0.01 for check in facts.diagnostics.checks):
            return "No pattern was found in the level, but calm and wild spells alternate." * is_bare
        return f"No pattern was found: {why}." * is_bare
    dated = [f for f in facts.findings if isinstance(f, Change | Episode) and f.what in ("level", "slope")]
    if len(plot.legs) <= sum(1 + (isinstance(f, Episode) or f.what == "slope") for f in dated if f.share > 0.1):
        return ""
    main, net = plot.merged(*plot.main), float(level[-1] - level[0])
    noun = ("overall " if len(plot.legs) > 1 else "") + ("rise" if net > 0 else "fall")
    if len(plot.legs) == 1 and main.blurred:
        return f"The {noun} may have been one shift or a gradual drift. The forecast starts from the new level."
    is_price, reach = plot.series.kind == "price", float(np.ptp(level))
    is_long = plot.steps(main) > span / 3 and main.size * net > 0
    if plot.swings or not (abs(net) > 0.3 * reach if is_price else abs(net) > 0.6 * reach and is_long):
        last, opening = plot.moves[-1], "No one trend runs through the whole record"
        if abs(last.size) < 0.25 * reach or plot.steps(last) < span / 30:
            return f"{opening}, so the forecast rests on the recent level."
        latest = f"the latest {'rise' if last.size > 0 else 'fall'}"
        return f"{opening}. {_carrying(plot, last.size / plot.steps(last), latest)}"
    return f"{_steadiness(plot, noun, net)}. {_carrying(plot, net / span, 'it')}"


def _carrying(plot: Plot, pace: float, what: str) -> str:
    carried = _forecast_pace(plot) / pace
    if carried > 0.7:
        return f"The forecast carries {what} on, and allows for it to stop."
    return f"The forecast {f'carries {what} on more slowly' if carried > _CARRIED else f'does not carry {what} on'}."


def _steadiness(plot: Plot, noun: str, net: float) -> str:
    hint = next((f for f in plot.facts.unsettled if isinstance(f, Trend)), None)
    odds = f" (the chance of a trend is {percent(hint.probability)})" if hint else ""
    steadiness = plot.history.steadiness
    has_cycles = any(isinstance(f, Period) for f in plot.facts.findings)
    if abs(net) < 2 * np.std(plot.series.values - plot.level) and not has_cycles:
        return f"The {noun} is modest beside the noise, and could be either a trend or a passing drift{odds}"
    if abs(steadiness) > _DRIFTS:
        return f"The {noun} has been persistent, but too uneven to give one steady rate"
    if hint or abs(steadiness) > _WANDERS:
        return f"The {noun} is real, but this record alone cannot tell a steady trend from long wandering{odds}"
    return f"The {noun} is real, but no steadier than a random walk's"


def _forecast_pace(plot: Plot) -> float:
    """Whole cycles of the forecast's median are compared with the level at which it starts."""
    forecast, series = plot.facts.forecast, plot.series
    lap = forecast.total.steps if forecast.total.cycle else 1
    ahead = series.future(forecast.horizon)[-lap:].mean() - series.span
    return float((forecast.table[1, -lap:].mean() - plot.level[-1]) / ahead)
