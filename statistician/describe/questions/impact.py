"""An event's effect, in words."""

from collections.abc import Iterator

import numpy as np

from statistician.describe.numbers import count, join, quoted, sentence
from statistician.describe.voice import Voice
from statistician.facts.questions import Impact, Part

ASSUMED = "It assumes that nothing else changed then"


def describe_impact(impact: Impact, voice: Voice, brief: bool = False) -> list[str]:
    name, is_one = quoted(impact.name), impact.start == impact.end
    when = voice.on(impact.start) if is_one else f"from {voice.span(impact.start, impact.end)}"
    subjects = {"cumulative": "the additions ran", "price": "the price ran"}
    subject = subjects.get(voice.series.kind or "", "the value was" if len(impact.rows) == 1 else "the values ran")
    if voice.is_whole and voice.height == 1 and impact.unit.endswith("points"):
        subject = "the share of ones ran"
    expected, word = "than expected without it", "after" if impact.lasting else "during"
    whole = _gap(impact.size, impact.low, impact.high, impact.unit, voice)
    if impact.is_found:
        parts = [f"{word} {name}, {when}, {subject} {whole} {expected}"]
    elif impact.starts_clear:
        early, length = impact.early, length_of(impact.early.n, voice).removeprefix("1 ")
        start = _gap(early.size, early.low, early.high, impact.unit, voice)
        parts = [f"in the first {length} {word.replace('during', 'of')} {name}, {subject} {start} {expected}"]
        parts.append(f"over the whole time {when} the estimate is {whole}, as the expected values grow less sure")
    elif impact.is_shift:
        parts = [f"{word} {name}, {when}, {subject} {whole} {expected}"]
        parts.append("the whole record does show a change then, but the earlier values alone cannot rule out a drift")
    else:
        parts = [f"an effect of {name} is not established: {when} {subject} {whole} {expected}"]
    parts += [_summed(impact, voice), _course(impact, voice), *_limits(impact), _assumed(impact, voice) * (not brief)]
    return [sentence(part) for part in parts if part]


def briefly(impact: Impact, voice: Voice) -> str:
    size = _gap(impact.size, impact.low, impact.high, impact.unit, voice)
    return f"{quoted(impact.name)} ran {size}"


def _gap(size: float, low: float, high: float, unit: str, voice: Voice, is_sum: bool = False) -> str:
    """`19% lower (11% to 26%)` or, of a range that holds zero, `2% higher (5% lower to 9% higher)`."""
    unit, doubt, is_counted = unit.replace("percentage ", ""), high - low, voice.is_whole and not voice.series.unit
    words = ("fewer" if is_counted else "less", "more") if is_sum else ("lower", "higher")

    def amount(value: float, unit: str) -> str:
        if is_sum and is_counted and abs(value) < 100:
            return f"{abs(value):.0f}"
        return voice.amount(abs(value), unit, doubt if abs(value) > doubt else None)

    def side(value: float, each: str = "") -> str:
        return f"{amount(value, unit)}{each} {words[value > 0]}"

    each, (near, far) = voice.each * (unit not in ("%", "points") and not is_sum), sorted((low, high), key=abs)
    if low * high > 0:
        return f"{side(size, each)} ({amount(near, unit * (unit == '%'))} to {amount(far, unit * (unit == '%'))})"
    middle = side(size, each) if abs(size) > doubt / 50 else f"barely {words[size > 0]}"
    return f"{middle} ({side(low)} to {side(high)})" if doubt else middle


def _summed(impact: Impact, voice: Voice) -> str:
    if not voice.series.adds_up or (len(impact.rows) == 1 and impact.unit != "%"):
        return ""
    ends = impact.cumulative, impact.cumulative_low, impact.cumulative_high
    total = _gap(*ends, voice.series.difference_unit, voice, is_sum=True)
    if len(impact.rows) == 1:
        return f"that is {total}"
    length = length_of(len(impact.rows), voice)
    return f"in all that is {total}, over {length}" if voice.series.kind else f"summed over {length}, that is {total}"


def length_of(values: int, voice: Voice) -> str:
    is_regular = np.all(np.diff(voice.series.x) >= 1) and not np.any(voice.series.x % 1) and voice.axis.days_per_step
    return voice.steps(values) if is_regular else count(values, "value")


def _course(impact: Impact, voice: Voice) -> str:
    def during(part: Part, end: str) -> str:
        size = voice.amount(abs(part.size), impact.unit.replace("percentage ", ""))
        length = length_of(part.n, voice).removeprefix("1 ")
        return f"{size} {'higher' if part.size > 0 else 'lower'} in the {end} {length}"

    first, last = during(impact.early, "first"), during(impact.late, "last")
    if impact.starts_clear and impact.shape == "fading":
        return f"the effect was fading, to {last}"
    if not impact.is_found or len(impact.rows) < 4:
        return ""
    opening = f"the effect was {impact.shape}" if impact.shape else "it may have been sudden, gradual or fading"
    return f"{opening}{', and held' * (impact.shape == 'sudden')}: {first}, and {last}"


def _limits(impact: Impact) -> Iterator[str]:
    if impact.cut_short:
        yield f"it is measured only until {quoted(impact.cut_short)}"
    elif impact.cut_short is not None:
        yield "the record before it is too short to measure it for longer"
    if impact.is_to_end:
        yield "the forecast takes the effect to stop when the event ends"
    if impact.overlaps:
        yield f"it cannot be told apart from {join([quoted(name) for name in impact.overlaps])}, at the same time"


def _assumed(impact: Impact, voice: Voice) -> str:
    controls = join([quoted(name) for name in impact.controls]) if impact.controls else ""
    basis = f"“Expected” is a forecast from the {impact.before:,} earlier values"
    if controls:
        basis += f" and from {controls}"
    elif voice.series.regressors:
        basis += ", in which no regressor helped"
    untouched = f" and that the event did not move {controls}" * bool(controls)
    simple = ", and favours an effect that holds, builds up or fades" * (len(impact.rows) > 3)
    return f"{basis}. {ASSUMED}{untouched}{simple}"
