"""What page one says is systematic: the findings gathered by kind, and what the rest of the movement amounts to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from statistician.describe.kinds import describe_quantity
from statistician.describe.numbers import chance
from statistician.describe.story.gathering import describe_together, listed_of
from statistician.describe.story.plot import Plot
from statistician.describe.story.wandering import describe_wandering
from statistician.describe.voice import Voice
from statistician.facts.findings import AnyFinding, Change, Effect, Episode, Outlier, Period, Trend
from statistician.facts.series import SeriesFacts

_MOST, _LEAST = 4, 2  # statements of findings, beyond those that the user asked about
_TOWERING = 0.4
_MOST_MARKS = 6  # of changes. Of more, the chart marks those that are listed
_ROOM, _SQUEEZE = 850, 200  # characters of answers, history and findings; and what a smaller chart can spare


class Statement(NamedTuple):
    text: str
    findings: tuple[AnyFinding, ...] = ()  # that it stands for


def statements(facts: SeriesFacts, voice: Voice, latest: float, taken: int = 0) -> list[Statement]:
    """In order of how much of the chart they explain.

    `latest` is the last value as it was given, and `taken` the characters that answers have used.
    """
    groups: dict[str, list[AnyFinding]] = {}
    answered = {identity for one in facts.events if one.is_found or one.starts_clear for identity in one.marks}
    for finding in (f for f in facts.findings if f.identity not in answered):
        groups.setdefault(_kind(finding), []).append(finding)
    for kind, group in groups.items():  # a few specks would only crowd out the rest
        if kind == "outlier" and (visible := [finding for finding in group if finding.is_visible]):
            groups[kind] = visible
    ranked = sorted(groups.values(), key=lambda group: -math.hypot(*(finding.share for finding in group)))
    lines = [line for group in ranked for line in _gathered(group, facts, voice)]
    urgent = [line for line in lines if _is_urgent(line.findings[0])]
    others = [line for line in lines if line not in urgent and _is_seen(line.findings)][:_MOST]
    quantity, wandering = describe_quantity(facts, voice, latest), list(filter(None, [_unexplained(facts, voice)]))
    wandering *= not facts.events  # the answer says what moved
    room = _ROOM - taken - len(" ".join([facts.history.text if facts.history else "", *quantity, *wandering]))
    while len(others) > _LEAST * (not taken) and sum(len(line.text) for line in urgent + others) > room:
        others.pop()
    while taken and urgent and sum(len(line.text) for line in urgent) > room + _SQUEEZE:
        urgent.pop()
    towering = [line for line in lines[:1] if line.findings[0].share > _TOWERING]  # the chart's first feature stays
    kept = [line for line in lines if line in urgent + others + towering]
    # What lies behind the headline's movement comes before any smaller pattern.
    place = sum(line.findings[0].share > 0.2 and not isinstance(line.findings[0], Outlier) for line in kept)
    return [*map(Statement, quantity), *kept[:place], *map(Statement, wandering), *kept[place:]]


def _kind(finding: AnyFinding) -> str:
    """Findings of one kind may share a sentence."""
    match finding:
        case Episode() if finding.fading:
            return "shock"
        case Change() | Episode():
            return f"{finding.type} {finding.what}"
        case Outlier() if not finding.is_latest:
            return finding.type
        case Effect() if finding.is_occasion:
            return "annual" if finding.what == "annual" else "occasion"
        case Effect(what="weekdays" | "weekday"):
            return "trading days"
    return finding.identity


def _is_seen(findings: Sequence[AnyFinding]) -> bool:
    """A cycle, a trend or the calendar shapes the forecast even where the chart hardly shows it."""
    return any(finding.is_visible or isinstance(finding, Period | Trend | Effect) for finding in findings)


def _is_urgent(finding: AnyFinding) -> bool:
    """The user asked about it, or the forecast hangs on it."""
    if isinstance(finding, Effect):
        return finding.what not in ("day", "length", "weekdays", "weekday")
    return isinstance(finding, Outlier) and finding.is_latest


def _gathered(group: Sequence[AnyFinding], facts: SeriesFacts, voice: Voice) -> list[Statement]:
    if len(group) == 1:
        return [Statement(group[0].text, tuple(group))]
    text = describe_together(group, facts, voice)
    if (jumps := facts.model.jumps) and len(group) > 0.7 * jumps and _kind(group[0]) == "change level":
        series, ahead = voice.series, voice.ahead(facts.forecast.horizon).removeprefix("1 ")
        odds = -math.expm1(-jumps / series.span * series.reach(facts.forecast.horizon))
        text += f" The forecast gives another in the next {ahead} a chance of {chance(odds)}."
    is_crowd = isinstance(group[0], Change) and len(group) > _MOST_MARKS
    return [Statement(text, tuple(listed_of(group) if is_crowd else group))]


def _unexplained(facts: SeriesFacts, voice: Voice) -> str:
    if facts.model.given and not facts.findings:
        return "The model that was given shows no trend, cycle or change. Other models were not tried."
    return describe_wandering(Plot(facts, facts.history, voice)) if facts.history else ""
