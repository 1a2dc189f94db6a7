"""Give every fact about a series its words."""

from msgspec.structs import replace

from statistician.describe.components import describe_component
from statistician.describe.findings import NOTHING_FOUND, describe_absence, describe_finding
from statistician.describe.numbers import count
from statistician.describe.trust import describe_backtest, describe_check
from statistician.describe.voice import Voice
from statistician.facts.findings import Outlier
from statistician.facts.series import SeriesFacts

_HEADLINES = 5


def with_words(facts: SeriesFacts, voice: Voice) -> SeriesFacts:
    findings, unsettled = (
        tuple(replace(finding, text=describe_finding(finding, facts.findings, voice)) for finding in group)
        for group in (facts.findings, facts.unsettled)
    )
    checks = tuple(replace(check, text=describe_check(check)) for check in facts.diagnostics.checks)
    return replace(
        facts,
        findings=findings,
        unsettled=unsettled,
        absences=tuple(replace(absence, text=describe_absence(absence, voice)) for absence in facts.absences),
        components=tuple(
            replace(component, **describe_component(component, number == 0, voice)._asdict())
            for number, component in enumerate(facts.components)
        ),
        backtest=facts.backtest and replace(facts.backtest, text=describe_backtest(facts.backtest, voice)),
        diagnostics=replace(facts.diagnostics, checks=checks),
    )


def headlines(facts: SeriesFacts) -> list[str]:
    """The largest findings, topped up with what was ruled out."""
    lines = [finding.text for finding in facts.findings]
    if all(isinstance(finding, Outlier) for finding in facts.findings):
        lines.insert(0, "No pattern could be established with confidence." if facts.unsettled else NOTHING_FOUND)
    if len(lines) > _HEADLINES:
        return [*lines[:_HEADLINES], f"The next page has {count(len(lines) - _HEADLINES, 'smaller finding')}."]
    sized = [absence.text for absence in facts.absences if absence.high is not None]
    plain = [absence.text for absence in facts.absences if absence.high is None]
    return [*lines, *sized, *([" ".join(plain)] if plain else [])][:_HEADLINES]
