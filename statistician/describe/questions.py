"""The answers to what was asked, in words. The first sentence of each can stand as a headline."""

from collections.abc import Iterator, Sequence

import numpy as np

from statistician.describe.findings import claim_name
from statistician.describe.numbers import aligned, chance, count, join, quoted, sentence, some, spelled, with_unit
from statistician.describe.voice import Voice
from statistician.facts.findings import AnyFinding, Outlier
from statistician.facts.questions import Answer, Chance, Impact, Part, Since, TotalAnswer
from statistician.facts.series import SeriesFacts

_TOLD_IN_FULL = 2  # events
_UNMOVED = 0.005
_ASSUMED = "It assumes that nothing else changed then"
_BAND = "the earlier forecast's 95% band"


def describe_exclusions(voice: Voice) -> str:
    """`voice` speaks of the series as it was given."""
    if (left_out := voice.series.left_out) is None:
        return ""
    ends = (voice.axis.stamps(stretch) for stretch in left_out.stretches)
    stretches = [voice.on(first) if first == last else f"from {voice.span(first, last)}" for first, last in ends]
    values, is_ = ("value", "is") if (n := len(left_out.times)) == 1 else (f"{spelled(n)} values", "are")
    return f"As asked, the {values} {join(stretches)} {is_} shaded, and left out of the findings and the forecast."


def replies(facts: SeriesFacts, voice: Voice, given: Voice) -> list[list[str]]:
    """Page one's sentences for each question, the leading one first. Of several events it tells less of each."""
    events = [describe_impact(impact, voice, brief=len(facts.events) > 1) for impact in facts.events]
    if len(events) > _TOLD_IN_FULL:
        events = [
            events[0][:1],
            [sentence(f"of the others, {join([_briefly(one, voice) for one in facts.events[1:]])}")],
        ]
    if len(events) > 1:
        events[-1].append(f"“Expected” is a forecast from the values before each. {_ASSUMED}.")
    # A chance is the question, where the total that it is of only sets the scene.
    answers = sorted(facts.answers, key=lambda answer: isinstance(answer, TotalAnswer))
    chances = [text for answer in answers for text in describe_answer(answer, facts, voice)]
    news = describe_since(facts.since, voice, given) if facts.since else []
    return [own for own in (*events, chances, news) if own]


def describe_impact(impact: Impact, voice: Voice, brief: bool = False) -> list[str]:
    name, is_one = quoted(impact.name), impact.start == impact.end
    when = voice.on(impact.start) if is_one else f"from {voice.span(impact.start, impact.end)}"
    subjects = {"cumulative": "the additions ran", "price": "the price ran"}
    subject = subjects.get(voice.series.kind or "", "the value was" if len(impact.rows) == 1 else "the values ran")
    subject = (
        "the share of ones ran" if voice.is_whole and voice.height == 1 and impact.unit.endswith("points") else subject
    )
    expected, word = "than expected without it", "after" if impact.lasting else "during"
    whole = _gap(impact.size, impact.low, impact.high, impact.unit, voice)
    if impact.is_found:
        parts = [f"{word} {name}, {when}, {subject} {whole} {expected}"]
    elif impact.starts_clear:
        early, length = impact.early, _length(impact.early.n, voice).removeprefix("1 ")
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


def _briefly(impact: Impact, voice: Voice) -> str:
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
    length = _length(len(impact.rows), voice)
    return f"in all that is {total}, over {length}" if voice.series.kind else f"summed over {length}, that is {total}"


def _length(values: int, voice: Voice) -> str:
    is_regular = np.all(np.diff(voice.series.x) >= 1) and not np.any(voice.series.x % 1) and voice.axis.days_per_step
    return voice.steps(values) if is_regular else count(values, "value")


def _course(impact: Impact, voice: Voice) -> str:
    def during(part: Part, end: str) -> str:
        size = voice.amount(abs(part.size), impact.unit.replace("percentage ", ""))
        length = _length(part.n, voice).removeprefix("1 ")
        return f"{size} {'higher' if part.size > 0 else 'lower'} in the {end} {length}"

    first, last = during(impact.early, "first"), during(impact.late, "last")
    if impact.starts_clear and impact.shape == "fading":
        return f"the effect was fading, to {last}"
    if not impact.is_found or len(impact.rows) < 4:
        return ""
    course = {"sudden": "the effect was sudden, and held", "gradual": "the effect was gradual", None: ""}
    opening = course.get(impact.shape, "the effect was fading") or "it may have been sudden, gradual or fading"
    return f"{opening}: {first}, and {last}"


def _limits(impact: Impact) -> Iterator[str]:
    if impact.cut_short:
        yield f"it is measured only until {quoted(impact.cut_short)}"
    elif impact.cut_short is not None:
        yield "the record before it supports no longer a comparison"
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
    return f"{basis}. {_ASSUMED}{untouched}{simple}"


def describe_answer(answer: Answer, facts: SeriesFacts, voice: Voice) -> list[str]:
    total = next((one for one in facts.answers if isinstance(one, TotalAnswer)), None)
    if isinstance(answer, Chance):
        return _chance(answer, total, facts, voice)
    median, low, high = voice.estimate(answer.median, answer.lo95, answer.hi95)
    unit = voice.series.unit
    text = f"{total_name(answer, voice)} is forecast at {with_unit(median, unit)} (95% range {low} to {high})"
    so_far = answer.seen_sum / (1 if answer.adds_up else max(answer.seen, 1))
    known = f"that includes the {_length(answer.seen, voice)} already seen, which "
    known += f"{'came to' if answer.adds_up else 'averaged'} {voice.value(so_far, answer.hi95 - answer.lo95)}"
    return [sentence(text), *[sentence(known)] * bool(answer.seen)]


def total_name(total: TotalAnswer, voice: Voice) -> str:
    noun = "amount added" if voice.series.kind == "cumulative" else "total" if total.adds_up else "average"
    when = voice.on(total.start) if total.start == total.end else f"from {voice.span(total.start, total.end)}"
    return f"the {noun} {when}"


def _chance(answer: Chance, total: TotalAnswer | None, facts: SeriesFacts, voice: Voice) -> list[str]:
    horizon, odds = facts.forecast.horizon, chance(max(answer.probability, 1e-6))
    passes = f"{answer.type} {with_unit(f'{answer.threshold:,.10g}'.replace('-', '−'), voice.series.unit)}"
    if total:
        return [sentence(f"the chance that {total_name(total, voice)} comes out {passes} is {odds}")]
    first, last = voice.axis.stamps(voice.series.future_times(horizon)[[0, -1]])
    subject = "the running total" if facts.running else "any value"
    if horizon == 1:
        return [sentence(f"the chance that the value {voice.on(first)} is {passes} is {odds}")]
    text = sentence(f"the chance that {subject} goes {passes} from {voice.span(first, last)} is {odds}")
    is_telling = answer.likeliest is not None and 0.05 < answer.probability < 0.99 and not facts.running
    return [text, f"It is likeliest {voice.on(answer.likeliest or '')}."] if is_telling else [text]


def describe_since(since: Since, voice: Voice, given: Voice) -> list[str]:
    """`given` speaks of the values as they came."""
    parts = [_arrivals(since, given), _revisions(since, given), *_findings(since, voice), _moved(since, given)]
    return [sentence(part) for part in parts if part]


def _arrivals(since: Since, voice: Voice) -> str:
    m, n = len(since.times), since.n
    if not m:
        new = f"{count(n, 'new value')} came, too late for" if n else "there are no new values since"
        return f"{new} the earlier report" + "'s forecast" * bool(n)
    misses = since.values - since.table[1]
    outside = np.maximum(since.values - since.table[5], since.table[4] - since.values)
    worst = int(outside.argmax())
    ends = since.table[[1, 4, 5], worst].tolist()
    low, high = (
        aligned(ends[1:], outside[worst]) if 0 < outside[worst] < ends[2] - ends[1] else voice.estimate(*ends)[1:]
    )
    value = f"{voice.exact(since.values[worst])} {voice.on(voice.axis.stamps(since.times)[worst])}"
    side = "inside" if since.inside95 == m else "above" if misses[worst] > 0 else "below"
    if n == 1:
        return f"the one new value, {value}, fell {side} {_BAND} of {low} to {high}"
    new, missed = f"{spelled(m)} new values" + f" that could be forecast, of {n:,}," * (m < n), m - since.inside95
    every = "both new values" if n == m == 2 else f"all {new}"
    if not missed:
        return f"{every} fell inside {_BAND}"
    which = every if missed == m else f"{spelled(missed)} of the {new}"
    by_chance = ", no more than chance would give" * (not since.is_surprise)
    return (
        f"{which} fell outside {_BAND}{by_chance}: {'the furthest was ' * (missed > 1)}{value}, {side} {low} to {high}"
    )


def _revisions(since: Since, voice: Voice) -> str:
    if not since.revised:
        return "no past value was revised"
    text = f"{spelled(since.revised)} past {'value was' if since.revised == 1 else 'values were'} revised"
    if since.largest_revision is None:
        return f"{text}, by being added or removed"
    time, old, new = since.largest_revision
    largest = f"{voice.when(time)}, from {voice.exact(old)} to {voice.exact(new)}"
    return f"{text}{', most of all' if since.revised > 1 else ':'} {largest}"


def _findings(since: Since, voice: Voice) -> Iterator[str]:
    def named(findings: Sequence[AnyFinding]) -> str:
        ranked = sorted(findings, key=lambda finding: isinstance(finding, Outlier) and not finding.is_latest)
        return some([claim_name(finding, voice) for finding in ranked], 2)

    if not since.added and not since.gone:
        yield "the findings are the same"
        return
    if since.added:
        yield f"newly found: {named(since.added)}"
    if since.gone:
        yield f"no longer established: {named(since.gone)}"
    if not since.same_method and (since.gone or not all(isinstance(finding, Outlier) for finding in since.added)):
        yield "the earlier report used an older method, which may account for that"


def _moved(since: Since, voice: Voice) -> str:
    if since.was is None or since.now is None:
        return ""
    subject = f"the forecast for the next {voice.ahead(since.shared).removeprefix('1 ')}"
    change, is_ratio = since.now - since.was, voice.has_ratios and since.was > 0
    doubt = max(abs(change), voice.resolution)
    was, now = (with_unit(text, voice.series.unit) for text in aligned([since.was, since.now], doubt))
    if was == now or abs(change) < _UNMOVED * min(abs(since.was), voice.height):
        return f"{subject} has hardly moved"
    by = f" {voice.percentage(abs(change) / since.was)}" if is_ratio else ""
    average = "an average of " * (since.shared > 1)
    return f"{subject} has {'risen' if change > 0 else 'fallen'}{by}, from {average}{was} to {now}"
