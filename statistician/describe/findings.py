"""Findings and absences as sentences. Every number comes from the finding's own fields."""

from collections.abc import Sequence

from statistician.describe.numbers import chance, join, number, sentence
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.findings import Absence, AnyFinding, Change, Effect, Episode, Finding, Outlier, Period, Trend

_EXACT = 1e-3  # a range narrower than this share of its size is not worth printing


def describe_finding(finding: AnyFinding, others: Sequence[AnyFinding], voice: Voice) -> str:
    match finding:
        case Trend():
            return _trend(finding, others, voice)
        case Period():
            return _period(finding, voice)
        case Change():
            return _change(finding, voice)
        case Episode():
            return _episode(finding, voice)
        case Effect():
            return _effect(finding, voice)
    return _outlier(finding, voice)


def describe_absence(absence: Absence, voice: Voice) -> str:
    low, high = absence.low or 0.0, absence.high or 0.0
    if absence.type == "trend":
        unit, per = _split_rate(absence.unit)
        if low < 0 < high:
            where = " outside the changes in level" * absence.between_changes
            return f"No trend was found{where}: any drift is within {voice.amount(max(-low, high), unit)} {per}."
        return "No steady trend was found."
    if absence.type == "effect":
        size = voice.amount(max(-low, high), absence.unit)
        limit = f"a rise of {absence.per:,g} in it goes with a change of at most {size}"
        return f"No effect of {absence.name} was found: {limit}."
    if absence.type == "period" and absence.cycle:
        size = voice.amount(high, absence.unit)
        return (
            f"No {CYCLE_ADJECTIVES[absence.cycle]} pattern was found: any such pattern stays within {size} of normal."
        )
    subjects = {"period": "repeating cycle", "change": "lasting change", "outlier": "lone unusual value"}
    return f"No {subjects[absence.type]} was found."


def describe_doubts(unsettled: Sequence[AnyFinding], voice: Voice) -> str:
    def named(claim: AnyFinding) -> str:
        match claim:
            case Trend():
                return "a rising trend" if claim.direction == "up" else "a falling trend"
            case Period():
                return _cycle_name(claim, voice)
            case Effect():
                return f"an effect of {_occasion(claim, voice)}"
            case Episode():
                return f"an episode that began {voice.on(claim.start)}"
        return f"{'a change' if isinstance(claim, Change) else 'an unusual value'} {voice.on(claim.time)}"

    hints = join([f"{named(claim)} (probability {chance(claim.probability)})" for claim in unsettled])
    return f"The data hint at {hints}. That is too weak to state."


def _split_rate(unit: str) -> tuple[str, str]:
    """`% per year` to `%` and `a year`."""
    amount, _, period = unit.rpartition(" per ")
    return amount, "an hour" if period == "hour" else f"a {period}"


def _size(finding: Finding, voice: Voice, unit: str | None = None, suffix: str = "") -> str:
    """`12% (9% to 15%)`, without the sign, which the verb carries."""
    unit, sign = unit or finding.unit, -1 if finding.size < 0 else 1
    low, high = sorted((sign * finding.low, sign * finding.high))
    if high - low < _EXACT * abs(finding.size):
        return f"{voice.amount(abs(finding.size), unit, abs(finding.size) / 20)}{suffix}"
    return f"{voice.amount(abs(finding.size), unit, high - low)}{suffix} ({voice.between(low, high, unit)})"


def _trend(trend: Trend, others: Sequence[AnyFinding], voice: Voice) -> str:
    unit, per = _split_rate(trend.unit)
    kind, verb = ("a rising", "grew") if trend.direction == "up" else ("a falling", "declined")
    shifts = sum(isinstance(other, Change) and other.what == "level" for other in others)
    aside = "" if not shifts else f"apart from the {'change' if shifts == 1 else 'changes'} in level, "
    rate = _size(trend, voice, unit, f" {per}")
    text = f"There is {kind} trend in {voice.subject}: {aside}on average it {verb} by {rate}."
    bends = any(isinstance(other, Change) and other.what == "slope" for other in others)
    if trend.recent_rate is None or trend.recent_from is None or bends:
        return text
    lately = f"{'risen' if trend.recent_rate > 0 else 'fallen'} by {voice.amount(abs(trend.recent_rate), unit)} {per}"
    flat = abs(trend.recent_rate) < abs(trend.size) / 10
    return f"{text} Since {voice.when(trend.recent_from)} it has {'been nearly flat' if flat else lately}."


def cycle_name(cycle: str) -> str:
    return f"{'an' if cycle == 'hour' else 'a'} {CYCLE_ADJECTIVES[cycle]} cycle"


def _cycle_name(period: Period, voice: Voice) -> str:
    if period.cycle:
        return cycle_name(period.cycle)
    return f"a cycle of about {voice.length(period.period / voice.axis.duration(1.0))}"


def _period(period: Period, voice: Voice) -> str:
    text = f"There is {_cycle_name(period, voice)}"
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
        text += f" Its shape differs at weekends: it peaks at {period.weekend_peak} and swings by {weekend}, against "
        text += f"{period.weekday_peak} and {weekday} on weekdays."
    if period.first_swing is not None and period.last_swing is not None:
        verb = "grown" if period.last_swing > period.first_swing else "shrunk"
        first, last = (voice.value(swing, swing) for swing in (period.first_swing, period.last_swing))
        text += f" The swing has {verb}, from about {first} at the start to {last} at the end."
    if period.absent_from is not None and period.absent_to is not None:
        text += f" The cycle is absent from about {voice.when(period.absent_from)} to {voice.when(period.absent_to)}."
    return text


def _change(change: Change, voice: Voice) -> str:
    up = change.size > 0
    when = voice.on(change.time)
    if change.earliest != change.latest:
        when = f"between {voice.when(change.earliest)} and {voice.when(change.latest)}"
    if change.what == "level":
        return f"The level {'rose' if up else 'fell'} by {_size(change, voice)} {when}."
    if change.what == "slope":
        unit, per = _split_rate(change.unit)
        before, after = (
            voice.amount(rate if abs(rate) > abs(change.size) / 100 else 0, unit)
            for rate in (change.rate_before or 0, change.rate_after or 0)
        )
        shift = f"{'up' if up else 'down'} by {_size(change, voice, 'percentage points' if unit == '%' else unit)}"
        return f"The trend changed {when}: its rate went from {before} to {after} {per}, {shift}."
    if change.what == "variance":
        size = _scaled(change, voice, "became")
        return f"The series became {'more' if up else 'less'} erratic {when}: its fluctuations {size}."
    return f"The cycle changed shape {when}; its swing {'grew' if up else 'shrank'} by {_size(change, voice)}."


def _scaled(finding: Finding, voice: Voice, verb: str) -> str:
    if finding.size < 100:
        return f"{verb} {_size(finding, voice, suffix=' larger' if finding.size > 0 else ' smaller')}"
    size, low, high = (1 + value / 100 for value in (finding.size, finding.low, finding.high))
    return f"{verb} {number(size)} times as large ({number(low)} to {number(high)})"


def _episode(episode: Episode, voice: Voice) -> str:
    during = f"From {voice.when(episode.start)} to {voice.when(episode.end)}"
    up = episode.size > 0
    if episode.fading:
        side = " above normal" if up else " below normal"
        jump = (
            f"{voice.on(episode.start)} the series {'jumped' if up else 'dropped'} {_size(episode, voice, suffix=side)}"
        )
        if episode.remaining is None:
            return sentence(f"{jump}, and was back near normal by {voice.when(episode.end)}")
        left = f"{voice.amount(abs(episode.remaining), episode.unit)}{side} {voice.on(episode.end)}"
        return sentence(f"{jump}. It has come part of the way back, and was still {left}")
    if episode.what == "level":
        side = " above normal" if up else " below normal"
        return f"{during} the series ran {_size(episode, voice, suffix=side)}, and then returned."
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


def _occasion(effect: Effect, voice: Voice) -> str:
    return (
        f"the {period_word(voice)} {effect.what} {effect.name}" if effect.what in ("before", "after") else effect.name
    )


def _effect(effect: Effect, voice: Voice) -> str:
    up, word, name, subject = effect.size > 0, period_word(voice), effect.name, voice.subject
    higher = _size(effect, voice, suffix=" higher" if up else " lower")
    match effect.what:
        case "linear":
            return f"For each rise of {effect.per:,g} in {name}, {subject} runs {higher}."
        case "switch":
            return f"When {name} is on, {subject} runs {higher}."
        case "smooth":
            low, high = (
                number(value or 0.0, abs((effect.highest_at or 0) - (effect.lowest_at or 0)) / 3)
                for value in (effect.lowest_at, effect.highest_at)
            )
            curve = {"valley": "a U shape", "peak": "a hump"}.get(effect.shape or "", f"a {effect.shape} curve")
            extremes = f"{subject} is lowest when it is near {low}, and runs {higher} near {high}"
            return f"The link with {name} is {curve}: {extremes}."
        case "length":
            return f"For each extra day in a {word}, {subject} runs {higher}."
    normal = _size(effect, voice, suffix=f" {'above' if up else 'below'} a normal {word}")
    own = word != "day" and effect.what not in ("before", "after")
    return sentence(f"{f'the {word} of ' * own}{_occasion(effect, voice)} runs {normal}")


def _outlier(outlier: Outlier, voice: Voice) -> str:
    gap = abs(outlier.observed - outlier.expected)
    observed, expected = voice.value(outlier.observed, gap), voice.value(outlier.expected, gap)
    miss = f"{_size(outlier, voice)} {'above' if outlier.size > 0 else 'below'}"
    text = f"The value {voice.on(outlier.time)}, {observed}, is unusual: {miss} the expected {expected}."
    if outlier.is_latest:
        text += " It is the latest value, so it may yet prove to be the start of a change."
        text += " The forecast treats it as a one-off."
    return text
