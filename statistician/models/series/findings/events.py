"""The dated things in a model, and when two models mean the same one."""

from typing import Any, Literal, NamedTuple

import numpy as np

from statistician.models.series.findings.averaging import FittedModel


class Event(NamedTuple):
    type: Literal["change", "episode", "outlier"]
    start: float
    end: float
    slack: float  # how far off another model may date it
    switch: int | None = None  # None for a jump of the walk, and for rows that were set aside
    rows: tuple[int, ...] = ()
    may_fade: bool = False  # of a change whose shift need not last

    def matches(self, other: "Event") -> bool:
        if self.type != other.type or self.type == "outlier":
            return self.type == other.type and self.rows == other.rows
        if self.type == "change":
            return abs(self.start - other.start) <= max(self.slack, other.slack)
        overlap = min(self.end, other.end) - max(self.start, other.start)
        return overlap > 0.4 * (max(self.end, other.end) - min(self.start, other.start))


def events(fitted: FittedModel) -> list[Event]:
    """One for each switch, jump and lone outlier, and each run of outliers, which is an episode by another name."""
    found, x, spacing, span = [], fitted.series.x, fitted.data.spacing, fitted.series.span
    switches: Any = fitted.form.switches
    fades = fitted.form.fades
    for number, switch in enumerate(switches):
        if number in fades:
            continue
        abrupt = all(not term.factors for term in fitted.form.terms if number in dict(term.gates))
        slack = max(4 * spacing, 2 * switch.width, min(span / 30, 50 * spacing) if abrupt else span / 10)
        kind: Any = "episode" if switch.window else "change"
        found.append(Event(kind, switch.start, switch.end or span, slack, number, may_fade=number in fades.values()))
    found += [Event("change", (x[r - 1] + x[r]) / 2, span, 1.5 * spacing, rows=(r,)) for r in fitted.model.steps.jumps]
    dropped = np.array([row for row in fitted.model.dropped if not _blames_clock(fitted, row)], int)
    for run in np.split(dropped, np.flatnonzero(np.diff(dropped) > 1) + 1) if len(dropped) else ():
        rows, start, end = tuple(run.tolist()), x[run[0]] - spacing / 2, x[run[-1]] + spacing / 2
        # A run that reaches the last row has not ended, so it cannot yet be called an episode.
        # Nor can a few values that miss on both sides.
        is_mixed = len(rows) < 4 and len({o.miss > 0 for o in fitted.model.outliers if o.row in rows}) > 1
        if len(rows) > 1 and x[run[0]] < x[run[-1]] < x[-1] and not is_mixed:
            found.append(Event("episode", start, end, 0.0, rows=rows))
        else:
            found += [Event("outlier", x[row], x[row], 0.0, rows=(row,)) for row in rows]
    return found


def _blames_clock(fitted: FittedModel, row: int) -> bool:
    """When clocks go back, two models share one step, and the model mistakes an ordinary gap between them."""
    series, around = fitted.series, slice(max(row - 1, 0), row + 2)
    if not series.axis.wall or not np.any(
        (series.x[around] == series.x[row]) & (series.times[around] != series.times[row])
    ):
        return False
    return bool(np.ptp(series.values[around]) < 2 * np.quantile(np.abs(np.diff(series.values)), 0.99))


def retold(claim: Event, beside: list[Event], rival: list[Event]) -> bool:
    """Whether a rival model tells the same story in other terms: an episode as two steps, or as a step that fades.

    `beside` holds the events of the model that made the claim.
    """

    def steps_for(episode: Event, others: list[Event]) -> list[Event]:
        changes = [other for other in others if other.type == "change"]
        first, last = ([c for c in changes if abs(c.start - edge) <= c.slack] for edge in (episode.start, episode.end))
        return first + last if first and last and first != last else [change for change in first if change.may_fade]

    if claim.type == "episode":
        return bool(steps_for(claim, rival))
    return any(claim in steps_for(other, beside) for other in rival if other.type == "episode")


def quiet_stretch(switch: Any) -> tuple[float, float]:
    """The part of a window in which whatever it switches off is 85% gone."""
    fade = min(1.75 * switch.width, (switch.end - switch.start) / 4)
    return switch.start + fade, switch.end - fade
