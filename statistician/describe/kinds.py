"""What the values measure and how they were modelled, in words."""

import numpy as np

from statistician.describe.numbers import join, with_unit
from statistician.describe.voice import Voice
from statistician.facts.findings import Trend
from statistician.facts.series import SeriesFacts

_KINDS = {
    "flow": "The values were taken as a flow, which can be totalled.",
    "level": "The values were taken as a level, which is averaged and not totalled.",
    "cumulative": "The values were taken as a running total, so patterns were sought in its additions.",
    "price": "The values were taken as a price, so changes are in percent.",
    "share": "The values were taken as a share, so changes are in points.",
}
_FAMILIES = {
    "Bernoulli": "They were modelled as yes or no, and the forecast's mean is the chance of a 1.",
    "Poisson": "They were modelled as counts (Poisson).",
    "negative binomial": "They were modelled as counts with extra variation (negative binomial).",
    "Tweedie": "They were modelled as amounts that can be zero (Tweedie).",
}
_LOPSIDED = 1.8


def describe_kind(facts: SeriesFacts, voice: Voice) -> list[str]:
    kind, family = _KINDS.get(voice.series.kind or ""), _FAMILIES.get(facts.model.family)
    notes = [kind, family if kind else family and family.replace("They", "The values", 1)]
    clusters = "Large moves tend to follow large moves, which the forecast allows for."
    return [note for note in [*notes, facts.model.clusters and clusters] if note]


def describe_quantity(facts: SeriesFacts, voice: Voice, latest: float) -> list[str]:
    """The lines of page one that depend on what the values are. `latest` is the last value as it was given."""
    series, lines = voice.series, []
    if facts.running:
        recent = series.x > series.span - (steps := min(facts.forecast.total.steps, len(series.x)))
        rate, lately = float(series.values[recent].mean()) * steps, voice.steps(steps).removeprefix("1 ")
        text = f"The running total stands at {with_unit(f'{latest:,.10g}', series.unit)}, and gained "
        text += f"{voice.value(rate, rate / 10)} in the last {lately}."
        if resets := facts.resets:
            dates = f"{join([voice.on(time) for time in resets])}" if len(resets) < 4 else f"{len(resets):,} times"
            text += f" It started again from zero {dates}; the forecast assumes that it will not."
        lines.append(text)
    if series.kind == "price" and series.values.min() > 0:
        returns, step = np.diff(np.log(series.values)), voice.steps(1).removeprefix("1 ")
        change, usual = series.values[-1] / series.values[0] - 1, float(np.abs(np.expm1(returns)).mean())
        lines.append(
            f"From first to last the price {'rose' if change > 0 else 'fell'} by {voice.percentage(abs(change))}. "
            f"It moved by {voice.amount(100 * usual, '%')} in an average {step}."
        )
    return lines


def describe_lopsided(facts: SeriesFacts) -> str:
    """Nothing, unless the range of the total leans away from a trend."""
    total, trend = facts.forecast.total, next((f for f in facts.findings if isinstance(f, Trend)), None)
    behind, beyond = total.median - total.lo95, total.hi95 - total.median
    if trend is None or (behind < _LOPSIDED * beyond if trend.direction == "up" else beyond < _LOPSIDED * behind):
        return ""
    return "The ranges are lopsided because they allow for the trend slowing or stopping."
