"""The first sentence of page one."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from statistician.describe.findings import period_name
from statistician.describe.numbers import join, number, percent, sentence, with_unit
from statistician.describe.story.narrator import SLIGHT, Narrator, verb
from statistician.describe.story.plot import Plot, extent
from statistician.facts.findings import Outlier, Period, Time
from statistician.facts.history import Direction, Move

_DETOUR = 0.2  # of the main move
_TOWERING = 0.75  # a share of the chart


def headline(narrator: Narrator) -> str:
    plot, voice = narrator.plot, narrator.voice
    text = _moving(narrator, *plot.main) if plot.main and not plot.swings else _level(narrator)
    unusual = [f for f in plot.facts.findings if isinstance(f, Outlier)]
    latest, has_cycle = float(plot.series.values[-1]), any(isinstance(f, Period) for f in plot.facts.findings)
    expected = next((f.expected for f in unusual if f.is_latest), latest if has_cycle else plot.level[-1])
    if abs(latest - expected) > max(plot.height / 4, 2.5 * np.std(plot.series.values - plot.level)):
        text += f", though the latest value, {voice.exact(latest)}, is far {'higher' if latest > expected else 'lower'}"
    elif unusual and (spike := unusual[0]).share > _TOWERING:
        text += f", apart from one extreme value of {voice.exact(spike.observed)} {voice.on(spike.time)}"
    return sentence(text)


def _cycles(plot: Plot) -> str:
    return join([period_name(cycle, plot.voice) for cycle in plot.cycles[:2]])


def _level(narrator: Narrator) -> str:
    """Of a level that got nowhere."""
    plot, voice, whole = narrator.plot, narrator.voice, narrator.plot.moves[0]
    low, high = map(voice.level, np.quantile(plot.level, [0.05, 0.95]))
    if plot.swings and plot.cycles:
        return f"the values followed {_cycles(plot)}, about a level that wandered mostly between {low} and {high}"
    if plot.swings:
        now = f"{voice.is_} now near {voice.level(_now(plot)[0])}"
        return f"{voice.level_name} swung up and down, mostly between {low} and {high}{voice.each}, and {now}"
    narrator.told.append(whole)
    level = f"{voice.level(whole.to)}{voice.each}"
    mean, zeros = float(plot.series.values.mean()), float(np.mean(plot.series.values == 0))
    if zeros > 0.7 and voice.has_ratios and plot.facts.model.likelihood != "binary":
        return f"the values were zero {percent(zeros)} of the time, and averaged {voice.rough(mean)}{voice.each}"
    if voice.has_ratios and mean > 1.3 * whole.to:
        return (
            f"{voice.level_name} mostly stayed near {level}, with spikes that bring the average to {voice.level(mean)}"
        )
    if voice.each.endswith(" day") and (week := plot.series.axis.cycles.get("week")):
        level += f" ({with_unit(number(whole.to * week, digits=2 + (whole.to > 100)), plot.series.unit)} a week)"
    if plot.is_loose(whole):
        return f"{voice.level_name} moved up and down around {level}, mostly between {low} and {high}"
    if plot.cycles:
        return f"the values followed {_cycles(plot)}, about a steady level of {level}"
    during = voice.span(whole.start, whole.end, "to", narrator.is_long(whole))
    return f"from {during} {voice.level_name} stayed near {level}"


def _moving(narrator: Narrator, first: int, last: int) -> str:
    plot, voice = narrator.plot, narrator.voice
    main, rest = plot.merged(first, last), plot.moves[last + 1 :]
    narrator.told.append(main)
    ends = f"from {narrator.origin(main)}{voice.each} to {narrator.arrival(main)}"
    manner = " in steps" if plot.history.is_staircase and not main.at else ""
    manner = manner or " overall" * any(leg.size * main.size < 0 for leg in plot.moves[first : last + 1])
    changed, when = narrator.changed(main), narrator.when(main)
    text = f"{changed}{manner} {when}, {ends}" if changed else f"{verb(main)}{manner} {ends} {when}"
    # A share or a price would be taken for the value itself.
    is_smoothed = plot.series.kind in ("share", "price") and not plot.history.is_plain
    subject = voice.level_name.replace("the ", "the underlying ") if is_smoothed else voice.level_name
    beneath = f"beneath {_cycles(plot)}, " if plot.cycles else ""
    after = _since(narrator, main, rest) if rest else f", and {voice.is_} levelling off" * _is_slowing(plot, main)
    return f"{beneath}{subject} {text}{after}"


def _since(narrator: Narrator, main: Move, rest: Sequence[Move]) -> str:
    """Where the level went after the main move, with any large turn on the way."""
    plot, voice, has, last = narrator.plot, narrator.voice, narrator.voice.has, rest[-1]
    now, end = _now(plot)
    direction: Direction = "up" if now > main.to else "down"
    since, shown = (
        replace(last, start=main.end, end=end, from_=main.to, to=now, at=None, direction=direction),
        narrator.value(now),
    )
    undone, moved = -since.size / main.size, "risen" if since.size > 0 else "fallen"
    gap = 1 - narrator.ratio(main.from_, now) if main.size < 0 and narrator.in_percent(main) else 0.0
    short = f", still {voice.percentage(gap)} lower" if gap > 0.08 and undone > SLIGHT else ""
    if turn := _detour(plot, since, rest, _DETOUR * abs(main.size)):
        narrator.told.append(turn)
        then = f"then {verb(turn)} to {narrator.arrival(turn)} by {narrator.end(turn)}"
        return f", {then}, and {voice.is_} now near {shown}{short and f'{short} than before the fall'}"
    if abs(undone) < SLIGHT:
        low, high = extent(rest)
        is_near = abs(since.size) < plot.height / 40 and not (voice.has_ratios and abs(since.size) > main.to / 15)
        if low == high and plot.history.is_staircase:
            return f", and {has} not changed since"
        if is_near and high - low < abs(main.size) / 3:
            return f", and {has} stayed near that since"
        return f", and {voice.is_} now near {shown}"
    narrator.told.append(since)
    if undone < 0:
        return f", and {has} since {moved} further, to {shown}"
    if main.size > 0 and narrator.in_percent(main) and now > main.to / 50:
        return f", and {has} since fallen {voice.percentage(1 - narrator.ratio(main.to, now))}, to {shown}"
    if undone > 0.95:
        return f", and {has} since {moved} to {shown}"
    return f", and {has} since {moved} {'part' if undone < 0.8 else 'most'} of the way back, to {shown}{short}"


def _now(plot: Plot) -> tuple[float, Time]:
    """The level at the end. That of dense, noisy values is their level's median over the last sliver of the chart."""
    is_dense = (plot.voice.axis.days_per_step or np.inf) < 1.5 and not plot.history.is_plain
    last = plot.level[::-1][: len(plot.level) // 40 + 1 if is_dense else 1]
    back = int(np.argsort(last, kind="stable")[len(last) // 2])
    return float(last[back]), plot.series.stamp(len(plot.level) - 1 - back)


def _detour(plot: Plot, since: Move, rest: Sequence[Move], least: float) -> Move | None:
    """The move to the turning point that lies furthest outside the two ends of `since`, if that is far."""
    low, high = sorted((since.from_, since.to))
    ends = [end for move in rest if move.direction != "flat" for end in ((move.start, move.from_), (move.end, move.to))]
    time, value = max(ends, key=lambda end: max(end[1] - high, low - end[1]), default=(since.end, since.to))
    if max(value - high, low - value) < max(least, plot.height / 25) or time == since.start:
        return None
    return replace(since, end=time, to=value, direction="up" if value > since.from_ else "down")


def _is_slowing(plot: Plot, move: Move) -> bool:
    """For a smooth move that is still going on."""
    level, end, steps = plot.levels(move), plot.series.span, plot.steps(move)
    if (
        len(level) < max(10, len(plot.level) / 2)
        or plot.history.is_staircase
        or np.abs(np.diff(level)).sum() > 1.3 * abs(move.size)
    ):
        return False
    if plot.trend and plot.trend.unit.startswith("%") and not plot.trend.recent_from:  # its pace in percent holds
        return False
    earlier, later, latest = (
        plot.slope(end - a * steps, end - b * steps) * steps / move.size
        for a, b in ((2 / 3, 1 / 3), (1 / 3, 0), (1 / 7, 0))
    )
    nears_limit = plot.series.kind == "share" and move.to > 0.85 * (plot.facts.bounds.high or np.inf)
    return later < 0.75 * earlier and 0 <= latest < (0.8 if nears_limit else 0.4)
