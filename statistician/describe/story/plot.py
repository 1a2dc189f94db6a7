"""Which of the level's moves make the story."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from statistician.describe.voice import Voice
from statistician.facts.findings import Change, Episode, Period, Trend
from statistician.facts.history import History, Move
from statistician.facts.series import SeriesFacts

MOST_MOVES = 5  # that are told in order. Of more, only the largest are told
LOOSE = 0.25  # of the chart's height: a level that ranges so widely is not "near" one value
_DOMINANT = 0.45  # of the largest sustained move: one brief leg that makes so much of it is the story
_RESTLESS = 4.5  # times its own range, that a level must travel to be told as swinging
_HIDDEN = 0.65  # of the values' deviation: a level with less is not what the chart shows first

Run = tuple[int, int]  # the first and last of some moves


class Plot:
    def __init__(self, facts: SeriesFacts, history: History, voice: Voice) -> None:
        self.facts, self.history, self.voice, self.series = facts, history, voice, voice.series
        self.moves, self.level, self.height = history.moves, history.level, voice.height
        self.legs = [k for k, move in enumerate(self.moves) if move.direction != "flat"]
        self.trend = next((f for f in facts.findings if isinstance(f, Trend)), None)
        self.main = self._main() if self.legs else None
        self.is_hidden = bool(self.level.std() < _HIDDEN * self.series.values.std())
        self.cycles = [f for f in facts.findings if isinstance(f, Period) and f.share > 0.4 and self.is_hidden]
        self.swings = self._swings()

    def size(self, first: int, last: int) -> float:
        return self.moves[last].to - self.moves[first].from_

    def steps(self, move: Move) -> float:
        return self.voice.steps_between(move.start, move.end)

    def levels(self, move: Move) -> np.ndarray:
        return self.level[self.voice.row(move.start) : self.voice.row(move.end) + 1]

    def merged(self, first: int, last: int) -> Move:
        legs = self.moves[first : last + 1]
        if len(legs) == 1:
            return legs[0]
        low, high = extent(legs)
        begins = float(self.level[0]) if legs[0].direction == "flat" else legs[0].from_
        return replace(legs[-1], start=legs[0].start, from_=begins, low=low, high=high, at=None, blurred=False)

    def slope(self, start: float, end: float) -> float:
        """Of the level between two steps, by least squares."""
        x = self.series.x
        rows = slice(max(int(np.searchsorted(x, start, "right")) - 1, 0), int(np.searchsorted(x, end)) + 1)
        return float(np.polyfit(x[rows] - start, self.level[rows], 1)[0])

    def is_loose(self, move: Move) -> bool:
        """Whether a pause ranges too widely, on the chart or for its own size, to be "near" one value."""
        if len(self.moves) == 1:
            return bool(self.level.std() > 0.4 * self.series.values.std())
        is_wide = self.voice.has_ratios and move.high > 1.7 * move.low and move.high - move.low > self.height / 25
        return move.high - move.low > LOOSE * self.height or is_wide

    def is_worth_telling(self, move: Move) -> bool:
        if move.direction == "flat":
            return self.steps(move) > self.series.span / 8 or move is self.moves[-1]
        return abs(move.size) > self.height / 25

    def _length(self, first: int, last: int) -> float:
        return self.voice.steps_between(self.moves[first].start, self.moves[last].end)

    def _main(self) -> Run:
        """The largest sustained move, or the part of it that the chart shows most plainly."""
        moves, size = self.moves, self.size
        runs = [(i, j) for i in self.legs for j in self.legs if i <= j and moves[i].direction == moves[j].direction]
        run = max(runs, key=lambda run: size(*run) * np.sign(moves[run[0]].size))
        leg = max(range(run[0], run[1] + 1), key=lambda k: moves[k].size / size(*run))
        goes_on = (moves[run[1]].to - moves[leg].to) / moves[leg].size > 0.25
        is_brief = self._length(leg, leg) < self._length(*run) / 5
        is_part = not moves[leg].at and leg > run[0] and moves[leg - 1].size / moves[leg].size > 0.5
        if is_brief and not is_part and moves[leg].size / size(*run) > (0.7 if goes_on else _DOMINANT):
            run = leg, leg
        if self.legs[0] == run[0]:
            return run
        # A long move is told from the start, unless something else happened first.
        is_long = self._length(*run) > self.series.span / 2
        from_start = is_long and all(abs(size(0, k) / size(*run)) < 0.3 for k in range(run[0]))
        return self._cause(run) or ((0, run[1]) if from_start else run)

    def _cause(self, run: Run) -> Run | None:
        """A recovery is told from the sharper move that it undid, unless that itself only undid another."""
        moves, span, length = self.moves, self.series.span, self._length(*run)
        onset = last = max(k for k in self.legs if k < run[0])
        while onset and moves[onset - 1].direction == moves[onset].direction == "up":
            onset -= 1
        size = self.size(onset, last)
        undone = -size / self.size(*run)
        is_brief = self._length(onset, run[0]) - span / 10 < 3 * length and (length < span / 2 or undone > 0.9)
        is_sharper = undone / self._length(onset, last) > 0.7 / length
        is_return = any(moves[k].size / size < -0.7 for k in [k for k in self.legs if k < onset][-1:])
        is_cause = undone > (0.45 if size < 0 else 0.8) and is_sharper and is_brief and not is_return
        return (onset, last) if is_cause else None

    def _swings(self) -> bool:
        """Whether the largest move is only one of many like it, or is lost beneath a cycle or noise."""
        if len(self.legs) < MOST_MOVES or self.trend:
            return False
        early, late = (part.mean() for part in np.array_split(self.level, 4)[::3])
        reach, travel = np.ptp(self.level), sum(abs(move.size) for move in self.moves)
        is_dated = any(
            isinstance(f, Change | Episode) and f.what == "level" and f.share > 0.2 for f in self.facts.findings
        )
        is_restless = travel > _RESTLESS * reach and abs(late - early) < 0.4 * reach
        return bool(is_restless or (self.is_hidden and not is_dated))


def extent(moves: Sequence[Move]) -> tuple[float, float]:
    return min(move.low for move in moves), max(move.high for move in moves)
