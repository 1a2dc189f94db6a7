"""What page one says is systematic: the findings gathered by kind, and what the rest of the movement amounts to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from statistician.describe.findings import describe_together
from statistician.describe.history import main_move
from statistician.describe.kinds import describe_quantity
from statistician.describe.numbers import chance, percent
from statistician.describe.voice import Voice
from statistician.facts.findings import AnyFinding, Change, Effect, Episode, Outlier, Period, Trend
from statistician.facts.series import SeriesFacts

_MOST = 4  # statements of findings, beyond those that the user asked about
_WANDERS, _DRIFTS = 2.0, 3.5  # t statistics of the mean step


class Statement(NamedTuple):
    text: str
    findings: tuple[AnyFinding, ...] = ()  # that it stands for


def statements(facts: SeriesFacts, voice: Voice, latest: float) -> list[Statement]:
    """In order of how much of the chart they explain. `latest` is the last value as it was given."""
    groups: dict[str, list[AnyFinding]] = {}
    for finding in facts.findings:
        groups.setdefault(_kind(finding), []).append(finding)
    ranked = sorted(groups.values(), key=lambda group: -math.hypot(*(finding.share for finding in group)))
    lines = [line for group in ranked for line in _gathered(group, facts, voice)]
    others = [line for line in lines if not _is_urgent(line.findings[0]) and _is_seen(line.findings)]
    kept = [line for line in lines if _is_urgent(line.findings[0]) or line in others[:_MOST]]
    quantity, wandering = describe_quantity(facts, voice, latest), _wandering(facts, voice)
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
            return "occasion"
    return finding.identity


def _is_seen(findings: Sequence[AnyFinding]) -> bool:
    """A cycle or a trend shapes the forecast even where the chart hardly shows it."""
    return any(finding.is_visible or isinstance(finding, Period | Trend) for finding in findings)


def _is_urgent(finding: AnyFinding) -> bool:
    """The user asked about it, or the forecast hangs on it."""
    return finding.is_latest if isinstance(finding, Outlier) else isinstance(finding, Effect) and finding.what != "day"


def _gathered(group: Sequence[AnyFinding], facts: SeriesFacts, voice: Voice) -> list[Statement]:
    if len(group) == 1:
        return [Statement(group[0].text, tuple(group))]
    text = describe_together(group, voice)
    if (jumps := facts.model.jumps) and _kind(group[0]) == "change level":
        series, ahead = voice.series, voice.ahead(facts.forecast.horizon).removeprefix("1 ")
        odds = -math.expm1(-jumps / series.span * float(series.future(facts.forecast.horizon)[-1] - series.span))
        text += f" The forecast gives another in the next {ahead} a chance of {chance(odds)}."
    return [Statement(text, tuple(group))]


def _wandering(facts: SeriesFacts, voice: Voice) -> list[str]:
    """For a movement that no finding accounts for: it is real, and yet it need not go on."""
    if facts.model.given and not facts.findings:
        return ["The model that was given shows no trend, cycle or change. Other models were not tried."]
    history = facts.history
    if not history or history.is_staircase or any(isinstance(finding, Trend) for finding in facts.findings):
        return []
    if (main := main_move(history.moves, voice)) is None:
        is_bare = all(isinstance(finding, Outlier) for finding in facts.findings) and not facts.unsettled
        lingers = history.level.var() > voice.series.values.var() / 4
        why = (
            "high and low spells linger, but come and go by chance" if lingers else "the ups and downs look like chance"
        )
        return [f"No pattern was found: {why}."] * is_bare
    legs = [move for move in history.moves if move.direction != "flat"]
    dated = [
        f for f in facts.findings if isinstance(f, Change | Episode) and f.what in ("level", "slope") and f.share > 0.1
    ]
    if len(legs) <= sum(1 + (isinstance(f, Episode) or f.what == "slope") for f in dated):
        return []
    net, size = history.level[-1] - history.level[0], history.moves[main[1]].to - history.moves[main[0]].from_
    length = voice.steps_between(history.moves[main[0]].start, history.moves[main[1]].end)
    has_ended = voice.row(history.moves[main[1]].end) < 0.75 * len(history.level)
    is_brief = len(legs) > 1 and (length < voice.series.span / 3 or has_ended)
    if abs(net / size) < 0.3 if voice.series.kind == "price" else net / size < 0.6 or len(dated) > 2 or is_brief:
        return ["No steady trend could be established in these moves, so the forecast allows for a turn either way."]
    noun = ("overall " if len(legs) > 1 else "") + ("rise" if net > 0 else "fall")
    if len(legs) == 1 and legs[0].blurred:
        return [f"The {noun} may have been one shift or a gradual drift. The forecast starts from the new level."]
    if has_ended and voice.series.kind != "price":
        return [f"The {noun} has not lasted to the end, so the forecast does not count on it resuming."]
    hint = next((f for f in facts.unsettled if isinstance(f, Trend)), None)
    if abs(history.steadiness) > _DRIFTS:
        return [f"The {noun} has been persistent but its pace has varied, so the forecast allows for a change of pace."]
    if hint or abs(history.steadiness) > _WANDERS:
        odds = f" (the chance of a trend is {percent(hint.probability)})" if hint else ""
        return [
            f"The {noun} is real, but this record alone cannot tell a steady trend from long wandering{odds}, so the "
            "forecast does not count on it continuing."
        ]
    return [
        f"The {noun} is real, but no steadier than a random walk's, so the forecast does not count on it continuing."
    ]
