"""Page one's figures: where the series stands, and what comes next."""

from typing import NamedTuple

import numpy as np

from statistician.describe.numbers import chance, sentence, with_unit
from statistician.describe.questions.chances import total_name
from statistician.describe.voice import Voice
from statistician.facts.questions import TotalAnswer
from statistician.facts.series import SeriesFacts

_RARE = 0.6  # the chance of any, below which that is the better figure


class Reading(NamedTuple):
    label: str
    value: str
    detail: str


def readings(facts: SeriesFacts, voice: Voice, given: Voice) -> list[Reading]:
    """`given` speaks of the values as they came, where `voice` speaks of a running total's additions."""
    forecast, series = facts.running or facts.forecast, voice.series
    total, mean = forecast.total, float(forecast.table[0, 0])
    first, last = voice.label(series.future_times(forecast.horizon)[[0, -1]])

    def ranged(label: str, median: float, low: float, high: float, more: str = "") -> Reading:
        middle, *ends = voice.estimate(median, low, high)
        return Reading(label, with_unit(middle, series.unit), f"95% range {' to '.join(ends)}{more}")

    figures = [_latest(given), ranged(f"Next value, {first}", *forecast.table[[1, 4, 5], 0])]
    if facts.model.likelihood == "binary":
        usual = f"{chance(float(series.values.mean()))} of all the values are 1"
        return [figures[0], Reading(f"Chance of a 1, {first}", chance(mean), usual)]
    is_often_zero = np.mean(series.values[len(series.x) // 2 :] == 0) > 0.2
    if total.any_next is not None and total.any_next < _RARE and is_often_zero and not facts.running:
        figures[1] = Reading(
            f"Chance of more than 0, {first}", chance(total.any_next), f"Expected: {voice.rough(mean)}{voice.each}"
        )
    if asked := next((answer for answer in facts.answers if isinstance(answer, TotalAnswer)), None):
        label = sentence(total_name(asked, voice).removeprefix("the "))[:-1]
        figures.append(ranged(label, asked.median, asked.lo95, asked.hi95))
    elif total.steps > 1:
        span = total.cycle or voice.ahead(total.steps)
        word, divisor = ("Added" if facts.running else "Total", 1) if total.adds_up else ("Average", total.steps)
        ends = [end / divisor for end in (total.median, total.lo95, total.hi95)]
        recent = series.values[series.x > series.end - series.reach(total.steps)]
        before = ""
        if 0.9 * total.steps <= len(recent) <= 1.1 * total.steps + 1:  # or the gaps would count as nothing
            shown = voice.estimate(float(recent.mean()) * total.steps / divisor, *ends[1:])[0]
            before = f". Last {span}: {with_unit(shown, series.unit)}"
        figures.append(ranged(f"{word} over the next {span}", ends[0], ends[1], ends[2], before))
    elif forecast.horizon > 1:
        figures.append(ranged(f"Furthest forecast, {last}", *forecast.table[[1, 4, 5], -1]))
    return figures


def _latest(voice: Voice) -> Reading:
    """Against a year before or, in a shorter record, the longest calendar cycle before."""
    series, cycles = voice.series, voice.axis.cycles
    x, value = series.x, float(series.values[series.x == series.x[-1]].mean())
    latest = "Latest value" if series.end == series.span else "Last value used"
    label, shown = f"{latest}, {voice.label(series.times[[0, -1]])[1]}", voice.exact(value, in_words=False)
    lags = [steps for cycle, steps in reversed(cycles.items()) if cycle != "hour"]
    if "week" in cycles and "year" in cycles:
        lags[0] = 52 * cycles["week"]  # the same day of the week
    for steps in [*lags, x[-1] - x[x < x[-1]][-1]]:
        distance = np.abs(x - (x[-1] - steps))
        if distance.min() <= max(0.5, steps / 100):
            break
    before = float(series.values[distance == distance.min()].mean())
    then = f"{voice.exact(before, in_words=False)} {voice.on(voice.series.stamp(int(distance.argmin())))}"
    if value == before:
        return Reading(label, shown, f"Unchanged from {then}")
    is_ratio = voice.has_ratios and 0 < value < 2 * before and not (voice.is_whole and before < 30)
    by = f" {voice.percentage(abs(value / before - 1))}" if is_ratio and series.kind != "cumulative" else ""
    return Reading(label, shown, f"{'Up' if value > before else 'Down'}{by} from {then}")
