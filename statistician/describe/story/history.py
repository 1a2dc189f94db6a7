"""What happened, in at most five sentences after the headline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from statistician.describe.numbers import count, sentence
from statistician.describe.story.headline import headline
from statistician.describe.story.narrator import Narrator, verb
from statistician.describe.story.plot import LOOSE, MOST_MOVES, Plot, Run
from statistician.describe.voice import Voice
from statistician.facts.findings import Change, Outlier
from statistician.facts.history import History, Move, Phase
from statistician.facts.series import SeriesFacts


class Story(NamedTuple):
    headline: str
    history: History  # with its words


def tell(facts: SeriesFacts, history: History, voice: Voice) -> Story:
    narrator = Narrator(plot := Plot(facts, history, voice))
    first, narrator.voice = headline(narrator), voice.terse()
    if facts.events or facts.answers or facts.since:  # an answer takes the headline's place, and leaves little room
        text = first
    else:
        text = " ".join(map(sentence, [*(_moves(narrator, plot.main) if plot.main else ()), *_records(narrator)]))
    return Story(first, replace(history, text=text, told=tuple(narrator.told), records=tuple(narrator.records)))


def describe_phase(phase: Phase, voice: Voice) -> str:
    if phase.start == phase.end:
        return sentence(f"{voice.on(phase.start)} the level was {voice.level(phase.to)}")
    what = f"{verb(phase)} from {voice.level(phase.from_)} to" if phase.direction != "flat" else "averaged"
    return f"From {voice.span(phase.start, phase.end)} the level {what} {voice.level(phase.to)}."


def _moves(narrator: Narrator, main: Run) -> list[str]:
    plot, it, (first, last), moves = narrator.plot, narrator.voice.it, main, narrator.plot.moves
    shown = [move for move in moves if plot.is_worth_telling(move)]
    legs = [move for move in shown if move.direction != "flat"]
    if plot.swings:
        subject = narrator.voice.level_name if plot.cycles else it
        if first == last:
            return _largest(narrator, legs, f"among the large moves, {subject}", 2 if plot.is_hidden else 3)
        narrator.told.append(widest := plot.merged(first, last))
        opening = f"in the widest swing {subject} {_clause(narrator, widest, None)}"
        others = [move for move in legs if move not in moves[first : last + 1]]
        return [opening, *_largest(narrator, others, f"among other large moves, {it}", 2)]
    if len(shown) > MOST_MOVES:
        manner = "rose and fell several times" if len({move.direction for move in legs}) > 1 else "moved in stages"
        opener = f"among {'other' if first == last else 'the'} large moves, {it}"
        others = [move for move in legs if move is not plot.merged(first, last)]
        return [f"starting near {narrator.origin(moves[0])}, {it} {manner}", *_largest(narrator, others, opener, 3)]
    # The headline has told a lone move, a single one after it, and stages that all go one way.
    before, inside, after = (
        [move for move in shown if move in part] for part in (moves[:first], moves[first : last + 1], moves[last + 1 :])
    )
    is_plain = first == last or all(move.direction == moves[last].direction and not move.at for move in inside)
    if is_plain and len(after) <= 1 and all(move.direction == "flat" for move in before):
        told = f"stayed near {narrator.origin(moves[first])}"
        pauses = [f"before that {it} {pause}" for pause in map(narrator.pause, before) if pause != told]
        return [*pauses[-1:], *_pace(narrator, plot.merged(first, last), False)]
    narrator.told += shown
    clauses = [_clause(narrator, move, earlier) for earlier, move in zip([None, *shown], shown, strict=False)]
    middle = len(clauses) // 2 if len(clauses) > 3 else len(clauses)
    later = [f"after that {it} {_in_turn(clauses[middle:])}"] if clauses[middle:] else []
    return [f"{it} {_in_turn(clauses[:middle])}", *later, *_pace(narrator, moves[-1], True)]


def _in_turn(clauses: Sequence[str], word: str = "and then") -> str:
    return clauses[0] if len(clauses) == 1 else f"{', '.join(clauses[:-1])}, {word} {clauses[-1]}"


def _clause(narrator: Narrator, move: Move, before: Move | None) -> str:
    plot, level = narrator.plot, narrator.voice.level
    if move.direction == "flat":
        pause = narrator.pause(move)
        until = f" {'by' if pause.startswith('drifted') else 'until'} {narrator.end(move)}" * (
            move is not plot.moves[-1]
        )
        return ("stayed there" if before and pause == f"stayed near {level(before.to)}" else pause) + until
    follows = before is not None and before.end == move.start
    moved = verb(move) + " again" * (before is not None and before.direction == move.direction and not follows)
    if follows and not move.at:
        return f"{moved} to {narrator.arrival(move)} by {narrator.end(move)}"
    origin = "" if follows else f" from {narrator.origin(move)}"
    return f"{moved}{origin} to {narrator.arrival(move)} {narrator.when(move)}"


def _largest(narrator: Narrator, legs: list[Move], opener: str, most: int) -> list[str]:
    """Of a long history: its largest moves in order of time, and its last if that is recent."""
    voice = narrator.voice
    latest = [move for move in legs[-1:] if voice.row(move.end) > 0.9 * len(narrator.plot.level)]
    if any(isinstance(finding, Outlier) and finding.is_latest for finding in narrator.plot.facts.findings):
        latest = []  # the level passes that value by
    largest = sorted((move for move in legs if move not in latest), key=lambda move: -abs(move.size))[:most]
    clauses = [_clause(narrator, move, None) for move in legs if move in largest]
    narrator.told += largest + latest
    told = [f"{opener} {_in_turn(clauses, 'and')}"] if clauses else []
    return told + [f"most recently {voice.it} {_clause(narrator, move, None)}" for move in latest]


def _pace(narrator: Narrator, move: Move, is_one_of_several: bool) -> list[str]:
    """Of a long move: how its pace changed or else, where no trend gives it, what it was."""
    plot, voice, trend = narrator.plot, narrator.voice, narrator.plot.trend
    if move.direction == "flat" or move.at or plot.steps(move) < plot.series.span / 4 or plot.history.is_staircase:
        return []
    rows, level = np.arange(voice.row(move.start), voice.row(move.end) + 1), plot.levels(move)
    x, name = (
        plot.series.x[rows],
        f"{'that last' if is_one_of_several else 'the'} {'rise' if move.size > 0 else 'fall'}",
    )
    bend = _bend(x, level, float(np.std(plot.series.values[rows] - level)))
    if any(isinstance(finding, Change) and finding.what == "slope" for finding in plot.facts.findings):
        return []
    if bend and not (trend and (trend.recent_from or trend.unit.startswith("%"))):
        paces = np.diff(level[[0, bend, -1]]) / np.diff(x[[0, bend, -1]]) * np.sign(move.size)
        if 0 < 1.6 * paces.min() < paces.max():
            narrator.told.append(early := replace(move, end=plot.series.stamp(int(rows[bend])), to=float(level[bend])))
            before, after = (voice.pace(pace, plot.steps(move), not trend) for pace in paces)
            return [f"{name} averaged {before} until {narrator.end(early)}, and {after} after that"]
    pace = voice.pace(abs(move.size) / plot.steps(move), plot.steps(move), True)
    return [f"{name} averaged {pace}"] * (not trend and len(rows) > 5)


def _bend(x: np.ndarray, level: np.ndarray, noise: float) -> int | None:
    """The point furthest from a move's chord, if the move plainly bends there. Of an S, it is the later bend."""
    bow = level - np.interp(x, x[[0, -1]], level[[0, -1]])
    bend = max(int(k) for k in (bow.argmin(), bow.argmax()) if abs(bow[k]) >= 0.4 * np.abs(bow).max())
    rest = level - np.interp(x, x[[0, bend, -1]], level[[0, bend, -1]])
    is_plain = abs(bow[bend]) > max(2.2 * rest.std(), 2 * noise, abs(level[-1] - level[0]) / 10)
    onward = level * np.sign(level[-1] - level[0])
    turns_back = np.max(np.maximum.accumulate(onward) - onward) > max(np.ptp(level) / 8, 2 * noise)
    return bend if is_plain and not turns_back and 0.15 < (x[bend] - x[0]) / np.ptp(x) < 0.85 else None


def _records(narrator: Narrator) -> list[str]:
    """The extremes that the level does not already show, and a floor of zeros."""
    plot, voice, values = narrator.plot, narrator.voice, narrator.plot.series.values
    if plot.facts.model.likelihood == "binary" or plot.history.is_staircase:
        return []
    unusual = {voice.row(f.time) for f in plot.facts.findings if isinstance(f, Outlier)}
    named = [value for move in narrator.told if move.direction != "flat" for value in (move.from_, move.to)]
    clauses, turns = list[str](), len({plot.moves[k].direction for k in plot.legs}) > 1
    for word, row in (("highest", int(values.argmax())), ("lowest", int(values.argmin()))):
        stands_out = abs(values[row] - plot.level[row]) > LOOSE * plot.height and not plot.facts.profiles
        matters = plot.main is None or stands_out or turns
        is_news = all(abs(values[row] - value) > plot.height / 25 for value in named) and row not in unusual
        if matters and is_news and np.sum(values == values[row]) == 1:
            narrator.records.append(time := plot.series.stamp(row))
            clauses.append(f"the {word}{' value was' * (not clauses)} {voice.exact(values[row])}, {voice.on(time)}")
    parts = list(filter(None, [", and ".join(clauses), _zeros(narrator) or _ties(plot), _gap(plot)]))
    return ["; ".join(parts)] if parts else []


def _ties(plot: Plot) -> str:
    """A long run of one value, in a series that otherwise moves, has often been filled in."""
    values, voice = plot.series.values, plot.voice
    edges = np.r_[0, np.flatnonzero(np.diff(values)) + 1, len(values)]
    longest = int(np.diff(edges).argmax())
    run = range(edges[longest], edges[longest + 1])
    if len(run) < max(8, len(values) / 6) or not values[run[0]]:
        return ""
    span = voice.span(plot.series.stamp(run[0]), plot.series.stamp(run[-1]))
    return f"the {len(run):,} values from {span} are identical"


def _gap(plot: Plot) -> str:
    """The chart draws the level across a long gap, where nothing is known of it."""
    gaps, voice = np.where(plot.series.skips, 0, np.diff(plot.series.x)), plot.voice
    row = int(gaps.argmax())
    if gaps[row] < max(plot.series.span / 12, 5.5 * np.median(gaps[gaps > 0])):
        return ""
    return f"there are no values between {voice.span(plot.series.stamp(row), plot.series.stamp(row + 1), 'and')}"


def _zeros(narrator: Narrator) -> str:
    series, voice = narrator.plot.series, narrator.voice
    rows, n = np.flatnonzero(series.values == 0), len(series.values)
    if series.values.min() < 0 or len(rows) < 3:
        return ""
    run = max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)
    if len(run) < max(3, 0.75 * len(rows)):
        is_news = len(rows) > n / 20 and (narrator.plot.main is not None or len(rows) <= 0.7 * n)
        return f"in all, {len(rows):,} of the {count(n, 'value')} are zero" * is_news
    narrator.records += [voice.series.stamp(run[0]), voice.series.stamp(run[-1])]
    steps = round(series.x[run[-1]] - series.x[run[0]]) + 1
    return f"the values were zero for {voice.steps(steps)} from {voice.when(voice.series.stamp(run[0]))}"
