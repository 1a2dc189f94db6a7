"""Findings as sentences. Every number comes from the finding's own fields."""

from collections.abc import Sequence

from statistician.describe.numbers import chance, join, number, quoted, sentence
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.findings import (
    AnyFinding,
    Change,
    Effect,
    Episode,
    Finding,
    Outlier,
    Period,
    Time,
    Trend,
    interruptions,
)
from statistician.facts.series import SeriesFacts

_EXACT = 1e-3  # a range narrower than this share of its size is not worth printing


def describe_finding(finding: AnyFinding, facts: SeriesFacts, voice: Voice) -> str:
    match finding:
        case Trend():
            return _trend(finding, facts, voice)
        case Period():
            return _period(finding, voice)
        case Change():
            return _change(finding, voice)
        case Episode():
            return _episode(finding, facts.findings, voice)
        case Effect():
            return _effect(finding, voice)
    return _outlier(finding, voice)


def claim_name(claim: AnyFinding, voice: Voice) -> str:
    match claim:
        case Trend():
            return "a rising trend" if claim.direction == "up" else "a falling trend"
        case Period():
            return period_name(claim, voice)
        case Effect():
            return f"an effect of {occasion(claim, voice)}"
        case Episode():
            return f"an episode that began {voice.on(claim.start)}"
    return f"{'a change' if isinstance(claim, Change) else 'an unusual value'} {voice.on(claim.time)}"


def describe_doubts(unsettled: Sequence[AnyFinding], voice: Voice) -> str:
    hints = join([f"{claim_name(one, voice)} (probability {chance(one.probability)})" for one in unsettled], "or")
    return f"The data neither establish nor rule out {hints}."


def split_rate(unit: str) -> tuple[str, str]:
    """`% per year` to `%` and `a year`."""
    amount, _, period = unit.rpartition(" per ")
    return amount, "an hour" if period == "hour" else f"a {period}"


def _size(finding: Finding, voice: Voice, unit: str | None = None, suffix: str = "") -> str:
    """`12% (9% to 15%)`, without the sign, which the verb carries."""
    unit, sign = unit or finding.unit, -1 if finding.size < 0 else 1
    low, high = sorted((sign * finding.low, sign * finding.high))
    if unit == "%" and finding.size > 200 and not suffix and isinstance(finding, Change | Episode):
        return "a factor of {} ({} to {})".format(*(number(1 + size / 100) for size in (finding.size, low, high)))
    if high - low < _EXACT * abs(finding.size):
        return f"{voice.amount(abs(finding.size), unit, abs(finding.size) / 20)}{suffix}"
    return f"{voice.amount(abs(finding.size), unit, high - low)}{suffix} ({voice.between(low, high, unit)})"


def _trend(trend: Trend, facts: SeriesFacts, voice: Voice) -> str:
    others, moves = facts.findings, facts.history.moves if facts.history else ()
    has_ended = any(move.direction != trend.direction for move in (*moves[:1], *moves[-1:]))
    unit, per = split_rate(trend.unit)
    kind, verb = ("a rising", "grew") if trend.direction == "up" else ("a falling", "declined")
    dated, opening = interruptions(others), "Over the record as a whole there" if has_ended else "There"
    if shifts := sum(isinstance(other, Change) for other in dated):
        aside = f"apart from the {'shift' if shifts == 1 else 'shifts'} in level, there"
        opening = f"Over the whole record, and {aside}" if has_ended else aside.capitalize()
    elif any(other.share > 0.2 for other in dated):
        opening = f"Apart from the {'episode' if len(dated) == 1 else 'episodes'}, there"
    text = f"{opening} is {kind} trend: on average {voice.level_name} {verb} by {_size(trend, voice, unit, f' {per}')}."
    bends = any(isinstance(other, Change) and other.what == "slope" for other in others)
    if trend.recent_rate is None or trend.recent_from is None or bends:
        return text
    lately = f"{'risen' if trend.recent_rate > 0 else 'fallen'} by {voice.amount(abs(trend.recent_rate), unit)} {per}"
    flat = abs(trend.recent_rate) < abs(trend.size) / 10
    return (
        f"{text} Since {voice.when(trend.recent_from)} {voice.it} {voice.has} {'been nearly flat' if flat else lately}."
    )


def cycle_name(cycle: str) -> str:
    return f"{'an' if cycle == 'hour' else 'a'} {CYCLE_ADJECTIVES[cycle]} cycle"


def period_name(period: Period, voice: Voice) -> str:
    if period.cycle:
        return cycle_name(period.cycle)
    return f"a cycle of about {voice.length(period.period / voice.axis.duration(1.0))}"


def _period(period: Period, voice: Voice) -> str:
    text = f"There is {period_name(period, voice)}"
    unit = voice.axis.duration(voice.length_unit(period.period / voice.axis.duration(1.0))[1])
    shortest, longest = (f"{end / unit:#.3g}".rstrip(".") for end in (period.period_low, period.period_high))
    if shortest != longest and period.period_high / unit < 999:
        text += f" ({shortest} to {longest})"
    swing = _size(period, voice, suffix=" of the normal level" * (period.unit == "%" and period.size > 90))
    if period.peak and period.peak_size is not None and period.trough_size is not None:
        above, below = (voice.amount(abs(size), period.unit) for size in (period.peak_size, period.trough_size))
        text += f": {period.peak} runs {above} above normal and {period.trough} {below} below, "
        text += f"a swing of {swing}."
    else:
        text += f", with a typical swing from trough to peak of {swing}."
    if period.weekday_swing is not None and period.weekend_swing is not None:
        weekday, weekend = (voice.amount(size, period.unit) for size in (period.weekday_swing, period.weekend_swing))
        if period.weekend_peak == period.weekday_peak:
            text += f" Its shape differs at weekends: it swings by {weekend}, against {weekday} on weekdays."
        else:
            text += f" Its shape differs at weekends: it peaks at {period.weekend_peak} and swings by {weekend}, "
            text += f"against {period.weekday_peak} and {weekday} on weekdays."
    if period.first_swing is not None and period.last_swing is not None and period.absent_from is None:
        verb = "grown" if period.last_swing > period.first_swing else "shrunk"
        first, last = (voice.rough(swing) for swing in (period.first_swing, period.last_swing))
        subject = "In absolute terms the" if period.unit == "%" else "The typical"
        text += f" {subject} swing has {verb}, from about {first} early on to {last} lately."
    if period.absent_from is not None and period.absent_to is not None:
        text += f" The cycle is absent from about {voice.when(period.absent_from)} to {voice.when(period.absent_to)}."
    return text


def _dated(time: Time, finding: Change | Episode, voice: Voice) -> str:
    if finding.earliest is None or finding.latest is None or finding.earliest == finding.latest:
        return voice.on(time)
    return f"{'some time ' * (not finding.gradual)}between {voice.span(finding.earliest, finding.latest, 'and')}"


def _change(change: Change, voice: Voice) -> str:
    up = change.size > 0
    when = _dated(change.time, change, voice)
    if change.what == "level":
        verdict = ", more than chance would explain" * (change.low != change.high)
        return sentence(f"{voice.level_name} {'rose' if up else 'fell'} by {_size(change, voice)} {when}{verdict}")
    if change.what == "slope":
        unit, per = split_rate(change.unit)
        before, after = (
            voice.amount(rate if abs(rate) > abs(change.size) / 100 else 0, unit)
            for rate in (change.rate_before or 0, change.rate_after or 0)
        )
        shift = f"{'up' if up else 'down'} by {_size(change, voice, 'percentage points' if unit == '%' else unit)}"
        return f"The trend changed {when}: its rate went from {before} to {after} {per}, {shift}."
    if change.what == "variance":
        if not -99 < change.size < 10_000:
            return sentence(f"{when} the values {'ceased to be' if up else 'became'} almost perfectly smooth")
        size = _scaled(change, voice, "became")
        return f"The series became {'more' if up else 'less'} erratic {when}: its fluctuations {size}."
    return f"The cycle changed shape {when}; its swing {'grew' if up else 'shrank'} by {_size(change, voice)}."


def _scaled(finding: Finding, voice: Voice, verb: str) -> str:
    if finding.size < 100:
        return f"{verb} {_size(finding, voice, suffix=' larger' if finding.size > 0 else ' smaller')}"
    size, low, high = (1 + value / 100 for value in (finding.size, finding.low, finding.high))
    return f"{verb} {number(size)} times as large ({number(low)} to {number(high)})"


def _episode(episode: Episode, others: Sequence[AnyFinding], voice: Voice) -> str:
    during = f"From {voice.span(episode.start, episode.end)}"
    up = episode.size > 0
    if episode.fading:
        course = "its earlier trend" if any(isinstance(other, Trend) for other in others) else "its earlier course"
        when = _dated(episode.start, episode, voice)
        jump = f"{when} the series {'jumped' if up else 'dropped'} by {_size(episode, voice)}"
        if episode.remaining is None:
            where = "at its earlier level" if episode.regained else f"near {course}"
            back = f"It was back {where} by {voice.when(episode.end)}"
            return sentence(f"{jump}, more than chance would explain. {back}")
        left = f"{voice.amount(abs(episode.remaining), episode.unit)} {'above' if up else 'below'} {course}"
        return sentence(f"{jump}. It has come part of the way back, and was still {left} {voice.on(episode.end)}")
    if episode.what == "level":
        side = "above" if up else "below"
        return f"{during} the series ran {_size(episode, voice)} {side} its level just before and after."
    paused = " and its cycle stopped" if episode.cycle_absent else ""
    if episode.what == "variance":
        mood = "erratic" if up else "calm"
        return f"{during} the series was unusually {mood}{paused}: its fluctuations {_scaled(episode, voice, 'were')}."
    what = "stopped" if episode.cycle_absent else "had another shape"
    return f"{during} the cycle {what}: its swing was {_size(episode, voice, suffix=' larger' if up else ' smaller')}."


def period_word(voice: Voice) -> str:
    days = voice.axis.days_per_step or 1
    return (
        "day"
        if days < 2
        else "week"
        if 6 < days < 8
        else "month"
        if 28 < days < 32
        else "quarter"
        if days > 88
        else "period"
    )


def occasion(effect: Effect, voice: Voice) -> str:
    is_users = effect.what in ("linear", "smooth", "switch") or effect.name in voice.series.occasions
    name = quoted(effect.name) if is_users else effect.name
    return {
        "before": f"the {period_word(voice)} before {name}",
        "after": f"the {period_word(voice)} after {name}",
        "holidays": "a public holiday that is not named here",
        "length": f"the number of days in a {period_word(voice)}",
        "weekdays": f"the number of weekdays in a {period_word(voice)}",
        "weekday": f"the number of {name}s in a {period_word(voice)}",
    }.get(effect.what, name)


def trading_day(effect: Effect, voice: Voice) -> str:
    day, verb = effect.name if effect.what == "weekday" else "weekday", "adds" if effect.size > 0 else "takes away"
    other = "another day" if effect.what == "weekday" else "a weekend day"
    return f"each extra {day} in a {period_word(voice)}, in place of {other}, {verb} {_size(effect, voice)}"


def _effect(effect: Effect, voice: Voice) -> str:
    up, word, name = effect.size > 0, period_word(voice), quoted(effect.name)
    higher = _size(effect, voice, suffix=" higher" if up else " lower")
    match effect.what:
        case "linear":
            return f"For each rise of {effect.per:,g} in {name}, the values run {higher}."
        case "switch":
            return f"When {name} is 1 and not 0, the values run {higher}."
        case "smooth":
            low, high = (
                number(value or 0.0, abs((effect.highest_at or 0) - (effect.lowest_at or 0)) / 3)
                for value in (effect.lowest_at, effect.highest_at)
            )
            curve = {"valley": "a U shape", "peak": "a hump"}.get(effect.shape or "", f"a {effect.shape} curve")
            extremes = f"the values are lowest when it is near {low}, and run {higher} near {high}"
            return f"The link with {name} is {curve}: {extremes}."
        case "length":
            return f"The length of a {word} matters: for each extra day, the values run {higher} on average."
        case "weekdays" | "weekday":
            return f"Trading days matter: {trading_day(effect, voice)}."
    normal = _size(effect, voice, suffix=f" {'above' if up else 'below'} a normal {word}")
    own = word != "day" and effect.what not in ("before", "after")
    text = f"{f'the {word} of ' * own}{occasion(effect, voice)} runs {normal}"
    if effect.next:
        text = f"year after year, {text}. The forecast expects it again {voice.on(effect.next)}"
    return sentence(text)


def _outlier(outlier: Outlier, voice: Voice) -> str:
    gap = abs(outlier.observed - outlier.expected)
    observed, expected = (
        voice.exact(outlier.observed),
        voice.level(outlier.expected) if abs(outlier.expected) >= 1e6 else voice.value(outlier.expected, gap),
    )
    miss = f"{_size(outlier, voice)} {'above' if outlier.size > 0 else 'below'}"
    if outlier.unit == "%" and outlier.size > 200:
        miss = f"about {number(1 + outlier.size / 100)} times"
    text = f"The value {voice.on(outlier.time)}, {observed}, is unusual: {miss} the expected {expected}."
    if outlier.is_latest:
        text += " It is the latest value, so it may yet prove to be the start of a change."
        text += " The forecast treats it as a one-off."
    return text
