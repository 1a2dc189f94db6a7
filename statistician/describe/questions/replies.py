"""What page one says of all that was asked."""

from statistician.describe.numbers import join, sentence, spelled
from statistician.describe.questions.chances import describe_answer
from statistician.describe.questions.impact import ASSUMED, briefly, describe_impact
from statistician.describe.questions.since import describe_since
from statistician.describe.voice import Voice
from statistician.facts.questions import TotalAnswer
from statistician.facts.series import SeriesFacts

_TOLD_IN_FULL = 2  # events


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
            [sentence(f"of the others, {join([briefly(one, voice) for one in facts.events[1:]])}")],
        ]
    if len(events) > 1:
        events[-1].append(f"“Expected” is a forecast from the values before each. {ASSUMED}.")
    # A chance is the question, where the total that it is of only sets the scene.
    answers = sorted(facts.answers, key=lambda answer: isinstance(answer, TotalAnswer))
    chances = [text for answer in answers for text in describe_answer(answer, facts, voice)]
    news = describe_since(facts.since, voice, given) if facts.since else []
    return [own for own in (*events, chances, news) if own]
