"""Give every fact about a series its words."""

from msgspec.structs import replace

from statistician.describe.components import describe_component
from statistician.describe.findings import cycle_name, describe_absence, describe_doubts, describe_finding
from statistician.describe.holidays import describe_calendar, describe_no_effect
from statistician.describe.kinds import describe_quantity
from statistician.describe.numbers import count
from statistician.describe.trust import describe_backtest, describe_check
from statistician.describe.voice import Voice
from statistician.facts.findings import Absence, Outlier
from statistician.facts.series import SeriesFacts

_HEADLINES = 5
_WANDERS = 0.5  # the R² at which a series with no pattern is still plainly not noise


def with_words(facts: SeriesFacts, voice: Voice) -> SeriesFacts:
    findings, unsettled = (
        tuple(replace(finding, text=describe_finding(finding, facts.findings, voice)) for finding in group)
        for group in (facts.findings, facts.unsettled)
    )
    checks = tuple(replace(check, text=describe_check(check)) for check in facts.diagnostics.checks)
    holidays = facts.holidays

    def ruled_out(absence: Absence) -> str:
        if holidays and absence.type == "effect" and absence.name is None:
            return describe_no_effect(holidays, voice)
        return describe_absence(absence, voice)

    return replace(
        facts,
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


def headlines(facts: SeriesFacts, voice: Voice, latest: float) -> list[str]:
    """The largest findings, topped up with what is in doubt and what was ruled out. `latest` is the last value."""
    lines = [finding.text for finding in facts.findings]
    if all(isinstance(finding, Outlier) for finding in facts.findings):
        lines.insert(0, _no_pattern(facts, voice))
    lines = [*describe_quantity(facts, voice, latest), *lines]
    if len(lines) > _HEADLINES:
        return [*lines[:_HEADLINES], f"The next page has {count(len(lines) - _HEADLINES, 'smaller finding')}."]
    doubts = [describe_doubts(facts.unsettled[:2], voice)] if facts.unsettled else []
    sized = [absence.text for absence in facts.absences if absence.high is not None]
    plain = [absence.text for absence in facts.absences if absence.high is None]
    return [*lines, *doubts, *sized, *([" ".join(plain)] if plain else [])][:_HEADLINES]


def _no_pattern(facts: SeriesFacts, voice: Voice) -> str:
    if facts.model.given:
        return "The model that was given shows no trend, cycle or change. Other models were not tried."
    text = "No pattern could be established with confidence" if facts.unsettled else "No pattern was found"
    if facts.components[-2].r2 < _WANDERS:
        return f"{text}: no trend, cycle or change stands out from what chance would produce."
    text += ". The series wanders, each value staying close to the last, but no trend, cycle or change stands out."
    short = [cycle for cycle, steps in voice.axis.cycles.items() if steps / 2 < voice.series.span + 1 < 2 * steps]
    return text + "".join(f" It takes two {cycle}s of data to test for {cycle_name(cycle)}." for cycle in short)
