"""A total or a chance, in words."""

from statistician.describe.numbers import chance, sentence, with_unit
from statistician.describe.questions.impact import length_of
from statistician.describe.voice import Voice
from statistician.facts.questions import Answer, Chance, TotalAnswer
from statistician.facts.series import SeriesFacts


def describe_answer(answer: Answer, facts: SeriesFacts, voice: Voice) -> list[str]:
    total = next((one for one in facts.answers if isinstance(one, TotalAnswer)), None)
    if isinstance(answer, Chance):
        return _chance(answer, total, facts, voice)
    median, low, high = voice.estimate(answer.median, answer.lo95, answer.hi95)
    unit = voice.series.unit
    text = f"{total_name(answer, voice)} is forecast at {with_unit(median, unit)} (95% range {low} to {high})"
    so_far = answer.seen_sum / (1 if answer.adds_up else max(answer.seen, 1))
    known = f"that includes the {length_of(answer.seen, voice)} already seen, which "
    known += f"{'came to' if answer.adds_up else 'averaged'} {voice.value(so_far, answer.hi95 - answer.lo95)}"
    known += "; times that the file lacks add nothing" * (answer.has_gaps and answer.adds_up)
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
