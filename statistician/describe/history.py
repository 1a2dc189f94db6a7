"""What happened, in words: a headline, and a history of a few sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from statistician.describe.findings import period_name
from statistician.describe.numbers import count, join, number, sentence, with_unit
from statistician.describe.voice import Voice
from statistician.facts.findings import Change, Episode, Outlier, Period, Time, Trend
from statistician.facts.history import History, Move, Phase
from statistician.facts.series import SeriesFacts

_MOST_MOVES = 5  # told in order, two to a sentence. Of more, only the largest are told
_DOMINANT = 0.45  # of the largest sustained move: one leg that makes so much of it is the story
_SLIGHT = 0.12  # of a move: what follows it is no change
_RESTLESS = 4.5  # times its own range, that a level must travel to be told as swinging
_LOOSE = 0.25  # of the chart's height: a pause whose level ranges so widely is not "near" one value


class Story(NamedTuple):
    headline: str
    history: History  # with its words


def tell(facts: SeriesFacts, history: History, voice: Voice) -> Story:
    narrator = _Narrator(facts, history, voice)
    headline, sentences = narrator.headline(), narrator.sentences()
    text = " ".join([*sentences, *narrator.extremes()])
    return Story(headline, replace(history, text=text, told=tuple(narrator.told), records=tuple(narrator.records)))


def describe_phase(phase: Phase, voice: Voice) -> str:
    if phase.start == phase.end:
        return sentence(f"{voice.on(phase.start)} the level was {voice.level(phase.to)}")
    what = f"{_verb(phase)} from {voice.level(phase.from_)} to" if phase.direction != "flat" else "averaged"
    return f"From {voice.span(phase.start, phase.end)} the level {what} {voice.level(phase.to)}."


def main_move(moves: Sequence[Move], voice: Voice) -> tuple[int, int] | None:
    """The first and last legs of what the chart shows most plainly. None for a level that only pauses."""
    legs = [k for k, move in enumerate(moves) if move.direction != "flat"]
    if not legs:
        return None

    def size(first: int, last: int) -> float:
        return moves[last].to - moves[first].from_

    def steps(first: int, last: int) -> float:
        return voice.steps_between(moves[first].start, moves[last].end)

    runs = [(i, j) for i in legs for j in legs if i <= j and moves[i].direction == moves[j].direction]
    run = max(runs, key=lambda run: size(*run) * np.sign(moves[run[0]].size))
    largest = max(range(run[0], run[1] + 1), key=lambda k: moves[k].size / size(*run))
    if moves[largest].size / size(*run) > _DOMINANT and steps(largest, largest) < steps(*run) / 5:
        run = largest, largest
    # A recovery is told from the sharper move that it undid, unless that itself only undid another.
    earlier = [k for k in legs if k < run[0]]
    for cause in earlier[-1:]:
        undone = -moves[cause].size / size(*run)
        is_brief = steps(cause, run[0]) - voice.series.span / 10 < 3 * steps(*run) < 1.5 * voice.series.span
        is_sharper = undone / steps(cause, cause) > 1 / steps(*run)
        is_return = any(moves[k].size / moves[cause].size < -0.7 for k in earlier[-2:-1])
        if undone > (0.45 if moves[cause].size < 0 else 0.8) and is_sharper and is_brief and not is_return:
            return cause, cause
    # A long move is told from the start, unless something else happened first.
    is_long = steps(*run) > voice.series.span / 2
    if earlier and is_long and all(abs(size(0, k) / size(*run)) < 0.3 for k in range(run[0])):
        return 0, run[1]
    return run


def _in_turn(clauses: Sequence[str], word: str = "and then") -> str:
    return clauses[0] if len(clauses) == 1 else f"{', '.join(clauses[:-1])}, {word} {clauses[-1]}"


def _verb(stretch: Move | Phase) -> str:
    return "rose" if stretch.size > 0 else "fell"


class _Narrator:
    """Notes each move and each record that it names, so that the chart can mark them."""

    def __init__(self, facts: SeriesFacts, history: History, voice: Voice) -> None:
        self.facts, self.history, self.voice, self.series = facts, history, voice, voice.series
        self.moves, self.height = history.moves, float(np.ptp(voice.series.values))
        self.told, self.records = list[Move](), list[Time]()
        self.main = main_move(self.moves, voice)
        self.cycles = [f for f in facts.findings if isinstance(f, Period) and f.share > 0.4]
        self.is_hidden = bool(self.cycles) and history.level.std() < 0.65 * self.series.values.std()
        self.swings = self._swings()

    def _swings(self) -> bool:
        """Whether the largest move is only one of many like it, or is lost beneath a cycle."""
        sizes = [abs(move.size) for move in self.moves if move.direction != "flat"]
        is_tested = any(
            isinstance(f, Trend) or (isinstance(f, Change | Episode) and f.what == "level" and f.share > 0.2)
            for f in self.facts.findings
        )
        is_restless = sum(sizes) > _RESTLESS * np.ptp(self.history.level)
        return len(sizes) >= _MOST_MOVES and not is_tested and (is_restless or self.is_hidden)

    def _merged(self, first: int, last: int) -> Move:
        legs = self.moves[first : last + 1]
        if len(legs) == 1:
            return legs[0]
        low, high = min(leg.low for leg in legs), max(leg.high for leg in legs)
        begins = float(self.history.level[0]) if legs[0].direction == "flat" else legs[0].from_
        return replace(legs[-1], start=legs[0].start, from_=begins, low=low, high=high, at=None, blurred=False)

    def _levels(self, move: Move) -> np.ndarray:
        return self.history.level[self.voice.row(move.start) : self.voice.row(move.end) + 1]

    def _steps(self, move: Move | Phase) -> float:
        return self.voice.steps_between(move.start, move.end)

    def _at(self, move: Move, end: bool) -> str:
        """The level at one end of a move."""
        time, value = (move.end, move.to) if end else (move.start, move.from_)
        is_observed = any(other.observed and other.end == time and other.to == value for other in self.moves)
        return (
            self.voice.exact(value)
            if (is_observed and self.voice.is_whole) or self.history.is_staircase
            else self.voice.level(value)
        )

    def _arrival(self, move: Move) -> str:
        """Named as a peak or a low when the level never went further, and then turned."""
        ends, value = [other.to for other in self.moves] + [self.moves[0].from_], self._at(move, True)
        turns = move.size * (move.to - self.history.level[-1]) > _SLIGHT * move.size**2
        if turns and move.to in (min(ends), max(ends)):
            return f"a {'peak' if move.size > 0 else 'low'} of {value}"
        return value

    def _in_percent(self, move: Move) -> bool:
        """A small change in a reading, such as a temperature, is no percentage of anything."""
        is_reading = self.series.kind in (None, "level") and abs(move.size) < 0.15 * move.from_
        return self.voice.has_ratios and not is_reading

    def _changed(self, move: Move) -> str:
        """`rose 35%`, `doubled`, `fell by 12 points`. Nothing, where the two ends say it better."""
        voice, verb = self.voice, _verb(move)
        if min(abs(move.from_), abs(move.to)) < abs(move.size) / 50:
            return ""
        if not self._in_percent(move):
            return f"{verb} by {voice.difference(move.from_, move.to)}"
        ratio = move.to / move.from_
        for multiple, word in ((2, "doubled"), (3, "tripled")):
            if abs(ratio / multiple - 1) < 0.04:
                return word
        if 2 < ratio < 3:
            return "more than doubled"
        return (
            f"rose {number(ratio).removesuffix('.0')}-fold"
            if ratio > 2
            else f"{verb} {voice.percentage(abs(ratio - 1))}"
        )

    def _when(self, move: Move) -> str:
        if move.at is None:
            return f"between {self.voice.span(move.start, move.end, 'and')}"
        return f"around {self.voice.when(move.at)}" if move.blurred else self.voice.on(move.at)

    def headline(self) -> str:
        text = self._steady() if self.main is None else self._swinging() if self.swings else self._moving(*self.main)
        towering = [f for f in self.facts.findings if isinstance(f, Outlier) and f.share > 0.75]
        for spike in towering[:1]:
            text += f", apart from one extreme value of {self.voice.exact(spike.observed)} {self.voice.on(spike.time)}"
        return sentence(text)

    def _moving(self, first: int, last: int) -> str:
        main, rest = self._merged(first, last), self.moves[last + 1 :]
        self.told.append(main)
        ends = f"from {self._at(main, False)}{self.voice.each} to {self._arrival(main)}"
        manner = " in steps" if self.history.is_staircase and not main.at else ""
        manner = manner or " overall" * any(leg.size * main.size < 0 for leg in self.moves[first : last + 1])
        changed, when = self._changed(main), self._when(main)
        text = f"{changed}{manner} {when}, {ends}" if changed else f"{_verb(main)}{manner} {ends} {when}"
        return f"{self.voice.level_name} {text}{self._since(main, rest) if rest else self._slowing(main)}"

    def _swinging(self) -> str:
        voice, level = self.voice, self.history.level
        low, high = map(voice.level, np.quantile(level, [0.05, 0.95]))
        if self.is_hidden:
            return f"the values followed {self._cycle_names()}, about a level that wandered between {low} and {high}"
        now = f"{voice.is_} now near {voice.level(level[-1])}"
        return f"{voice.level_name} swung up and down, mostly between {low} and {high}{voice.each}, and {now}"

    def _cycle_names(self) -> str:
        return join([period_name(cycle, self.voice) for cycle in self.cycles[:2]])

    def _steady(self) -> str:
        voice, move = self.voice, self.moves[0]
        self.told.append(move)
        level = f"{voice.level(move.to)}{voice.each}"
        if voice.each.endswith(" day") and (week := self.series.axis.cycles.get("week")):
            level += f" ({with_unit(number(move.to * week, digits=3), self.series.unit)} a week)"
        if self._is_loose(move):
            low, high = map(voice.level, np.quantile(self.history.level, [0.05, 0.95]))
            return f"{voice.level_name} moved up and down around {level}, mostly between {low} and {high}"
        if self.cycles:
            return f"the values followed {self._cycle_names()}, about a steady level of {level}"
        return f"from {voice.span(move.start, move.end)} {voice.level_name} stayed near {level}"

    def _is_loose(self, move: Move) -> bool:
        return bool(np.ptp(np.quantile(self._levels(move), [0.05, 0.95])) > _LOOSE * self.height)

    def _since(self, main: Move, rest: Sequence[Move]) -> str:
        """Where the level went after the main move."""
        voice, has, last, now = self.voice, self.voice.has, rest[-1], float(self.history.level[-1])
        if last.direction == "flat" and self.series.kind != "price" and not self.history.is_staircase:
            now = float(self._levels(last)[-max(len(self.series.x) // 10, 1) :].mean())  # and not its last wiggle
        if max(move.high for move in rest) - min(move.low for move in rest) < abs(main.size) / 2:
            pause = float(self.history.level[voice.row(main.end) :].mean())
            if self.history.is_staircase and last.low == last.high == main.to:
                return f", and {has} not changed since"
            if max(abs(now - pause), abs(main.to - pause)) < _SLIGHT * abs(main.size):
                if any(move.direction != "flat" for move in rest):
                    ends = map(voice.level, (min(move.low for move in rest), max(move.high for move in rest)))
                    return f", and {has} since ranged from {' to '.join(ends)}"
                is_same = abs(pause - main.to) < self.height / 50
                return f", and {has} stayed {'there' if is_same else f'near {voice.level(pause)}'} since"
        since = replace(last, start=main.end, from_=main.to, to=now, at=None, observed=False)
        undone, moved, shown = -since.size / main.size, "risen" if since.size > 0 else "fallen", self._at(since, True)
        self.told.append(replace(since, direction="up" if since.size > 0 else "down"))
        if abs(undone) < _SLIGHT:
            return f", and after further ups and downs {voice.is_} now near {shown}"
        if undone < 0:
            return f", and {has} since {moved} further, to {shown}"
        if main.size > 0 and self._in_percent(main) and now > main.to / 50:
            return f", and {has} since fallen {voice.percentage(-since.size / main.to)}, to {shown}"
        if undone > 0.95:
            return f", and {has} since {moved} to {shown}"
        paused = [move.to for move in self.moves if move.end == main.start and move.direction == "flat"]
        gap = 1 - now / min([main.from_, *paused]) if main.size < 0 and self._in_percent(main) else 0.0
        short = f", still {voice.percentage(gap)} lower" if gap > 0.08 else ""
        return f", and {has} since {moved} {'part' if undone < 0.8 else 'most'} of the way back, to {shown}{short}"

    def _slope(self, start: float, end: float) -> float:
        """Of the level between two steps, by least squares."""
        x = self.series.x
        first, last = np.searchsorted(x, start, "right") - 1, np.searchsorted(x, end)
        rows = slice(max(first, 0), min(last, len(x) - 1) + 1)
        return float(np.polyfit(x[rows] - start, self.history.level[rows], 1)[0])

    def _is_smooth(self, move: Move) -> bool:
        level = self._levels(move)
        return len(level) > 9 and not self.history.is_staircase and np.abs(np.diff(level)).sum() < 1.3 * abs(move.size)

    def _slowing(self, move: Move) -> str:
        """For a move that is still going on."""
        if not self._is_smooth(move):
            return ""
        end, steps = self.series.span, self._steps(move)
        earlier, later, latest = (
            self._slope(end - a * steps, end - b * steps) * steps / move.size
            for a, b in ((2 / 3, 1 / 3), (1 / 3, 0), (1 / 7, 0))
        )
        nears_limit = self.series.kind == "share" and move.to > 0.85 * (self.facts.bounds.high or np.inf)
        is_slow = later < 0.75 * earlier and 0 <= latest < (0.8 if nears_limit else 0.4)
        return f", and {self.voice.is_} levelling off" * is_slow

    def sentences(self) -> list[str]:
        if self.main is None:
            return []
        (first, last), moves, it = self.main, self.moves, self.voice.it
        shown = [move for move in moves if self._is_worth_telling(move)]
        others = [move for move in shown if first != last or move is not moves[first]]
        legs = [move for move in others if move.direction != "flat"]
        if self.swings:
            return self._largest([move for move in shown if move.direction != "flat"], True)[1:]
        if len(shown) > _MOST_MOVES:
            return self._largest(legs, first != last)
        # The headline has told a lone move, a single one after it, and stages that all go one way.
        inside = [move for move in shown if move in moves[first : last + 1]]
        is_plain = all(move.direction == moves[last].direction and not move.at for move in inside) or first == last
        before, after = ([move for move in shown if move in part] for part in (moves[:first], moves[last + 1 :]))
        if is_plain and len(after) <= 1 and all(move.direction == "flat" for move in before):
            pause = [
                sentence(f"before that {it} {self._pause(move)}") for move in before if move.to != moves[first].from_
            ]
            return [*pause[-1:], *self._pace(self._merged(first, last))]
        self.told += shown
        clauses = [self._clause(move, before) for before, move in zip([None, *shown], shown, strict=False)]
        middle = len(clauses) // 2 if len(clauses) > 3 else len(clauses)
        told = [f"{it} {_in_turn(clauses[:middle])}"]
        told += [f"after that {it} {_in_turn(clauses[middle:])}"] if clauses[middle:] else []
        return [*map(sentence, told), *self._pace(moves[-1])]

    def _is_worth_telling(self, move: Move) -> bool:
        if move.direction == "flat":
            return self._steps(move) > self.series.span / 8 or move is self.moves[-1]
        return abs(move.size) > self.height / 25

    def _pause(self, move: Move) -> str:
        is_fixed = move.low == move.high and self.history.is_staircase
        how = "moved up and down around" if self._is_loose(move) else "stayed at" if is_fixed else "stayed near"
        return f"{how} {self._at(move, True) if is_fixed else self.voice.level(move.to)}"

    def _clause(self, move: Move, before: Move | None) -> str:
        if move.direction == "flat":
            is_same = before and self.voice.level(before.to) == self.voice.level(move.to) and not self._is_loose(move)
            return ("stayed there" if is_same else self._pause(move)) + f" until {self.voice.when(move.end)}" * (move is not self.moves[-1])
        follows = before is not None and before.end == move.start
        if follows and not move.at:
            return f"{_verb(move)} to {self._arrival(move)} by {self.voice.when(move.end)}"
        return f"{_verb(move)}{f' from {self._at(move, False)}' * (not follows)} to {self._arrival(move)} {self._when(move)}"

    def _largest(self, legs: list[Move], within: bool) -> list[str]:
        """Of a long history: its largest moves in order of time, and its last. `within`: they make up the headline's."""
        it, latest = self.voice.it, [move for move in legs[-1:] if self.voice.row(move.end) > 0.9 * len(self.series.x)]
        largest = sorted((move for move in legs if move not in latest), key=lambda move: -abs(move.size))[:3]
        chosen = [move for move in legs if move in largest]
        self.told += chosen + latest
        manner = "rose and fell several times" if len({move.direction for move in legs}) > 1 else "moved in stages"
        told = [f"starting near {self._at(self.moves[0], False)}, {it} {manner}"]
        opener = "in the largest moves" if within else "in other large moves"
        subject = self.voice.level_name if self.swings and self.is_hidden else it
        told += (
            [f"{opener} {subject} {_in_turn([self._clause(move, None) for move in chosen], 'and')}"] if chosen else []
        )
        told += [f"most recently {it} {self._clause(move, None)}" for move in latest]
        return [*map(sentence, told)]

    def _pace(self, move: Move) -> list[str]:
        """Of a long move: how its pace changed or else, where no trend gives it, what it was."""
        voice, trend = self.voice, next((f for f in self.facts.findings if isinstance(f, Trend)), None)
        steps, noun = self._steps(move), "rise" if move.size > 0 else "fall"
        if move.direction == "flat" or move.at or steps < self.series.span / 4 or self.history.is_staircase:
            return []
        rows = np.arange(voice.row(move.start), voice.row(move.end) + 1)
        x, level = self.series.x[rows], self.history.level[rows]
        bow = level - np.interp(x, x[[0, -1]], level[[0, -1]])
        bends = [int(k) for k in (bow.argmin(), bow.argmax()) if abs(bow[k]) >= 0.4 * np.abs(bow).max()]
        bend, is_told = max(bends), trend and (trend.recent_from or trend.unit.startswith("%"))
        rest = level - np.interp(x, x[[0, bend, -1]], level[[0, bend, -1]])
        is_plain = abs(bow[bend]) > max(
            2.2 * rest.std(), 2 * np.std(self.series.values[rows] - level), abs(move.size) / 10
        )
        if is_plain and 0.15 < (x[bend] - x[0]) / steps < 0.85 and not is_told:
            early, late = np.diff(level[[0, bend, -1]]) / np.diff(x[[0, bend, -1]]) * np.sign(move.size)
            if 0 < 1.6 * min(early, late) < max(early, late):
                turn = voice.stamp(int(rows[bend]))
                self.told.append(replace(move, end=turn, to=float(level[bend]), observed=False))
                paces = f"{voice.pace(early, not trend)} until {voice.when(turn)}, and {voice.pace(late, not trend)} after that"
                return [f"The {noun} averaged {paces}."]
        pace = voice.pace(abs(self._slope(x[0], x[-1])), True)
        return [f"The {noun} from {voice.span(move.start, move.end)} averaged {pace}."] * (not trend and len(rows) > 5)

    def extremes(self) -> list[str]:
        """The records that the level does not already show, and a floor of zeros."""
        values, voice = self.series.values, self.voice
        if self.facts.model.likelihood == "binary" or self.history.is_staircase:
            return []
        unusual = {voice.row(f.time) for f in self.facts.findings if isinstance(f, Outlier)}
        named = [value for move in self.told if move.direction != "flat" for value in (move.from_, move.to)]
        clauses, zeros = list[str](), self._zeros()
        for word, row in (("highest", int(values.argmax())), ("lowest", int(values.argmin()))):
            is_inside = 0.04 < self.series.x[row] / self.series.span < 0.96 and self._stands_out(row)
            is_news = all(abs(values[row] - value) > self.height / 25 for value in named) and row not in unusual
            if (is_inside or self.main is None) and is_news and np.sum(values == values[row]) == 1:
                self.records.append(time := voice.stamp(row))
                noun = " value was" * (not clauses)
                clauses.append(f"the {word}{noun} {voice.exact(values[row])}, {voice.on(time)}")
        parts = [", and ".join(clauses), zeros]
        return [sentence("; ".join(filter(None, parts)))] if any(parts) else []

    def _stands_out(self, row: int) -> bool:
        """A record is part of the story where the level turned, or where it lies far from the level."""
        turns = len({move.direction for move in self.moves} - {"flat"}) > 1
        return turns or abs(self.series.values[row] - self.history.level[row]) > _LOOSE * self.height

    def _zeros(self) -> str:
        values, voice = self.series.values, self.voice
        rows = np.flatnonzero(values == 0)
        if values.min() < 0 or len(rows) < 3:
            return ""
        run = max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)
        if len(run) < max(3, 0.75 * len(rows)):
            return f"{len(rows):,} of the {count(len(values), 'value')} are zero" * (len(rows) > len(values) / 20)
        self.records += [voice.stamp(run[0]), voice.stamp(run[-1])]
        steps = round(self.series.x[run[-1]] - self.series.x[run[0]]) + 1
        return f"the values were zero for {voice.steps(steps)} from {voice.when(voice.stamp(run[0]))}"
