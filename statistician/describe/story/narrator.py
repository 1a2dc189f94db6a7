"""The words for one move, which the headline and the history share."""

import numpy as np

from statistician.describe.numbers import number
from statistician.describe.story.plot import Plot, extent
from statistician.facts.findings import Time
from statistician.facts.history import Move, Stretch

SLIGHT = 0.12  # of a move: what follows it is no change


def verb(stretch: Stretch) -> str:
    return "rose" if stretch.size > 0 else "fell"


class Narrator:
    """Notes each move and each record that is named, so that the chart can mark them."""

    def __init__(self, plot: Plot) -> None:
        self.plot, self.voice = plot, plot.voice
        self.told, self.records = list[Move](), list[Time]()

    def value(self, level: float) -> str:
        return self.voice.exact(level) if self._is_exact(level) else self.voice.level(level)

    def _is_exact(self, level: float) -> bool:
        """A setting is, and so is a count that stands for the level."""
        history = self.plot.history
        return history.is_staircase or (history.is_plain and self.voice.is_whole and abs(level) < 1e5 and not level % 1)

    def origin(self, move: Move) -> str:
        is_opening = move is self.plot.moves[0] and move.direction == "flat"
        return self.value(float(self.plot.level[0]) if is_opening else move.from_)

    def _ends_at_extreme(self, move: Move) -> bool:
        """Whether the level never went further, and then turned."""
        furthest = extent(self.plot.moves)[move.size > 0]
        turns = (move.to - self.plot.level[-1]) * np.sign(move.size) > SLIGHT * abs(move.size)
        return bool(turns and abs(move.to - furthest) < self.plot.height / 200)

    def arrival(self, move: Move) -> str:
        value = self.value(move.to)
        return f"a {'peak' if move.size > 0 else 'low'} of {value}" if self._ends_at_extreme(move) else value

    def in_percent(self, move: Move) -> bool:
        """A small change in a reading, such as a temperature, is no percentage of anything."""
        is_reading = self.plot.series.kind in (None, "level") and abs(move.size) < 0.15 * move.from_
        return self.voice.has_ratios and not is_reading

    def ratio(self, start: float, end: float) -> float:
        """Of two levels as they are printed, so that a reader's own division agrees."""
        start, end = (value if self._is_exact(value) else self.voice.rounded(value) for value in (start, end))
        return end / start if start else np.inf

    def changed(self, move: Move) -> str:
        """`rose 35%`, `doubled`, `fell by 12 points`. Nothing, where the two ends say it better."""
        if min(abs(self.voice.rounded(end)) for end in (move.from_, move.to)) < abs(move.size) / 50:
            return ""
        if not self.in_percent(move):
            return f"{verb(move)} by {self.voice.difference(move.from_, move.to)}"
        ratio = self.ratio(move.from_, move.to)
        if ratio < 1.95:
            return f"{verb(move)} {self.voice.percentage(abs(ratio - 1))}"
        if ratio < 3.1:
            return "doubled" if ratio < 2.08 else "more than doubled" if ratio < 2.9 else "tripled"
        return f"rose {number(ratio).removesuffix('.0')}-fold"

    def when(self, move: Move) -> str:
        if move.at is None:
            return f"between {self.voice.span(move.start, move.end, 'and', self.is_long(move))}"
        return f"around {self.voice.when(move.at)}" if move.blurred else self.voice.on(move.at)

    def end(self, move: Move) -> str:
        return self.voice.when(move.end, self.is_long(move))

    def is_long(self, move: Move) -> bool:
        """Whether its dates are better given to the month, or to the day. A peak or a low keeps its own."""
        days = self.plot.steps(move) * (self.voice.axis.days_per_step or 0)
        return days > (150 if (self.voice.axis.days_per_step or 0) > 0.99 else 2) and not self._ends_at_extreme(move)

    def pause(self, move: Move) -> str:
        if move.low == move.high and self.plot.history.is_staircase:
            return f"stayed at {self.voice.exact(move.to)}"
        ranged = f"ranged from {self.voice.level(move.low)} to {self.voice.level(move.high)}"
        if self.plot.is_loose(move):
            return ranged
        level = self.plot.levels(move)
        begins, ends = level[[0, -1]]
        if abs(ends - begins) > max(self.plot.height / 20, np.abs(np.diff(level)).sum() / 2):
            return f"drifted {'up' if ends > begins else 'down'} to {self.value(ends)}"
        if abs(ends - begins) > self.plot.height / 12:
            return ranged
        return f"stayed near {self.voice.level(move.to)}"
