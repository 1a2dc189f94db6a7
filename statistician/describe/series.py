"""Give every fact about a series its words."""

from msgspec.structs import replace

from statistician.describe.absences import describe_absence
from statistician.describe.components import describe_component
from statistician.describe.findings import describe_finding
from statistician.describe.holidays import describe_calendar, describe_no_effect
from statistician.describe.questions.chances import describe_answer
from statistician.describe.questions.impact import describe_impact
from statistician.describe.questions.replies import replies
from statistician.describe.questions.since import describe_since
from statistician.describe.story.history import describe_phase, tell
from statistician.describe.trust import describe_backtest, describe_check
from statistician.describe.voice import Voice
from statistician.facts.findings import Absence
from statistician.facts.series import SeriesFacts


def with_words(facts: SeriesFacts, voice: Voice, given: Voice) -> SeriesFacts:
    """`given` speaks of the values as they came, where `voice` speaks of a running total's additions."""
    return _with_answers(_described(facts, voice), voice, given)


def _with_answers(facts: SeriesFacts, voice: Voice, given: Voice) -> SeriesFacts:
    """The first answer becomes the headline."""
    if not (asked := replies(facts, voice, given)):
        return facts
    since = facts.since and replace(
        facts.since,
        text=" ".join(describe_since(facts.since, voice, given)),
        added=tuple(replace(f, text=describe_finding(f, facts, voice)) for f in facts.since.added),
    )
    return replace(
        facts,
        headline=asked[0][0],
        events=tuple(replace(one, text=" ".join(describe_impact(one, voice))) for one in facts.events),
        answers=tuple(replace(one, text=" ".join(describe_answer(one, facts, voice))) for one in facts.answers),
        since=since,
    )


def _described(facts: SeriesFacts, voice: Voice) -> SeriesFacts:
    findings, unsettled = (
        tuple(replace(finding, text=describe_finding(finding, facts, voice)) for finding in group)
        for group in (facts.findings, facts.unsettled)
    )
    checks = tuple(replace(check, text=describe_check(check)) for check in facts.diagnostics.checks)
    holidays = facts.holidays

    def ruled_out(absence: Absence) -> str:
        if holidays and absence.type == "effect" and absence.name is None:
            return describe_no_effect(holidays, voice)
        return describe_absence(absence, voice)

    story = facts.history and tell(facts, facts.history, voice)
    return replace(
        facts,
        **(story._asdict() if story else {}),
        phases=tuple(replace(phase, text=describe_phase(phase, voice)) for phase in facts.phases),
        holidays=holidays and replace(holidays, notes=describe_calendar(holidays, facts.forecast.horizon, voice)),
        findings=findings,
        unsettled=unsettled,
        absences=tuple(replace(absence, text=ruled_out(absence)) for absence in facts.absences),
        components=tuple(
            replace(component, **describe_component(component, number == 0, voice)._asdict())
            for number, component in enumerate(facts.components)
        ),
        backtest=facts.backtest and replace(facts.backtest, text=describe_backtest(facts.backtest, voice)),
        diagnostics=replace(facts.diagnostics, checks=checks),
    )
