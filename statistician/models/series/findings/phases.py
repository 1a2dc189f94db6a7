"""The phases of the level, and its moves from one turning point to the next."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.facts.findings import Time
from statistician.facts.history import Direction, History, Move, Phase
from statistician.models.series.findings.level import Level
from statistician.models.series.findings.segmentation import Piece, outline, segment

_DIRECTIONS: dict[int, Direction] = {1: "up", -1: "down", 0: "flat"}
_FLOOR, _NOISE_FLOOR = 0.08, 0.2  # the shares of the chart's variance, and of its noise's, that the eye overlooks
_VISIBLE, _CREEP = 0.15, 0.1  # of the level's range: the least move, and the least that is steady
_AT_ONCE = 0.95  # of a move: one step that makes so much of it is its date
_BEGUN = 0.11  # of a move
_SHARPER = 5.0  # times the pace of its neighbour, from which a move is told apart
_SLOPE_COST, _CUT_COST = 6.6, 2.0  # χ² at 1% for one slope, and what each cut adds for each log row
_BLOCKS = 24


class _Leg(NamedTuple):
    """From one of the curve's points to a later one."""

    first: int
    last: int
    sign: int


def trace(series: Series, level: Level) -> tuple[tuple[Phase, ...], History]:
    """Phases may leave a jump between them. Moves join up, so that each has its own dates and size."""
    whole, curve = _Curve(series, level, level.mean), _Curve(series, level, level.shown)
    smooth = whole if level.is_plain else curve
    pieces, legs = segment(whole.x, whole.level / whole.unit, whole.floor), [_Leg(0, len(curve.x) - 1, 0)]
    phases = tuple(map(whole.phase, pieces))
    if not _beats_noise(whole, pieces, level):
        mean = float(whole.level.mean())
        phases = (Phase(start=phases[0].start, end=phases[-1].end, from_=mean, to=mean, direction="flat"),)
    if len(phases) > 1 or phases[0].direction != "flat":
        knots = outline(curve.x, smooth.level / curve.unit, smooth.floor / 2)
        legs = curve.pruned(curve.joined([curve.leg(*ends) for ends in pairwise(knots)]))
        legs = curve.pruned([part for leg in curve.to_extremes(legs) for part in curve.trimmed(leg)])
    return phases, History(
        level=level.shown,
        moves=tuple(curve.move(*three) for three in zip([None, *legs], legs, [*legs[1:], None], strict=False)),
        steadiness=_steadiness(level.adjusted),
        is_staircase=level.is_staircase,
        is_plain=level.is_plain,
    )


class _Curve:
    """A level, `shown`, at each distinct time."""

    def __init__(self, series: Series, level: Level, shown: np.ndarray) -> None:
        self.series, (self.x, self.rows) = series, np.unique(series.x, return_index=True)
        self.level, self.reach, self.is_staircase = shown[self.rows], float(np.ptp(shown)), level.is_staircase
        smooth = level.mean if level.is_plain else shown
        # A few wild values stretch the chart, but do not hide what the rest do.
        misses, values = (
            np.clip(own, *np.quantile(own, [0.01, 0.99])) for own in (level.adjusted - smooth, series.values)
        )
        self.unit, self.noise = float(series.values.std()), float(misses.std())
        chart = max(self.level.std(), values.std() / 2, self.unit / 10)
        self.floor = (
            _FLOOR * (chart / self.unit) ** 2 + max(_NOISE_FLOOR, 5 / len(shown)) * (self.noise / self.unit) ** 2
        )

    def _line(self, first: int, last: int) -> np.ndarray:
        """The least-squares line through these points."""
        x, level = self.x[first : last + 1], self.level[first : last + 1]
        x = x - x.mean()
        return level.mean() + x * (x @ (level - level.mean())) / max(x @ x, 1e-300)

    def _creeps(self, first: int, last: int) -> bool:
        """Beside a steep rise a slow one is hard to see, and yet it is no pause."""
        level, line = self.level[first : last + 1], self._line(first, last)
        is_steady = line.std() > 0.8 * level.std() or abs(level[-1] - level[0]) > 0.8 * np.abs(np.diff(level)).sum()
        # Noise that grows with the level says nothing of a stretch far below the rest.
        is_low = 0 < 3 * level.min() < level.max() < self.level.max() / 3
        is_clear = last - first > 1 and is_steady and (np.ptp(level) > self.noise / 2 or is_low)
        return bool(is_clear and (np.ptp(line) > _CREEP * self.reach or 0 < 1.5 * level.min() < level.max()))

    def phase(self, piece: Piece) -> Phase:
        first, last = piece.first, piece.stop - 1
        line, own = self._line(first, last)[[0, -1]], self.level[[first, last]]
        if not piece.slopes and not self._creeps(first, last):
            line = np.full(2, self.level[first : last + 1].mean())
        elif np.diff(own)[0] * np.sign(np.diff(line)[0]) > np.ptp(line) / 3:  # a line may overshoot a bend
            line = own
        (start, end), direction = self._stamps(first, last), _DIRECTIONS[int(np.sign(line[1] - line[0]))]
        return Phase(start=start, end=end, from_=float(line[0]), to=float(line[1]), direction=direction)

    def leg(self, first: int, last: int) -> _Leg:
        size, line = self.level[last] - self.level[first], self._line(first, last)
        moves = min(abs(size), 1.5 * np.sign(size) * (line[-1] - line[0])) > _VISIBLE * self.reach
        moves = moves and abs(size) > min(self.noise / 2, self.reach / 3)
        return _Leg(first, last, int(np.sign(size)) * bool(moves or self._creeps(first, last)))

    def _size(self, leg: _Leg) -> float:
        return abs(float(self.level[leg.last] - self.level[leg.first]))

    def _length(self, leg: _Leg) -> float:
        return float(self.x[leg.last] - self.x[leg.first])

    def joined(self, legs: list[_Leg]) -> list[_Leg]:
        """Legs that go one way are one move, across a brief pause, unless one is a jump that stands out."""

        def stands_out(leg: _Leg, other: _Leg) -> bool:
            is_sharp = self._size(leg) / self._length(leg) > _SHARPER * self._size(other) / self._length(other)
            return is_sharp and self._size(leg) > 2 * _VISIBLE * self.reach and self._length(leg) < self.x[-1] / 15

        moves: list[_Leg] = []
        for leg in legs:
            pauses = len(moves) > 1 and not moves[-1].sign and self._length(moves[-1]) < self.x[-1] / 10
            back = 2 if pauses and leg.sign and moves[-2].sign == leg.sign else 1
            earlier = _Leg(moves[-back].first, leg.first, moves[-back].sign) if moves else None
            later = _Leg(moves[-back].last, leg.last, leg.sign) if moves else leg
            is_apart = earlier and leg.sign and (stands_out(leg, earlier) or stands_out(moves[-back], later))
            if earlier and earlier.sign == leg.sign and not is_apart:
                moves[-back:] = [_Leg(earlier.first, leg.last, leg.sign)]
            else:
                moves.append(leg)
        # Pauses that lead one way add up to a move.
        again = [leg if leg.sign else self.leg(leg.first, leg.last) for leg in moves]
        return moves if again == moves else self.joined(again)

    def pruned(self, legs: list[_Leg]) -> list[_Leg]:
        """A creep that leads into no larger move is a pause after all. A brief pause at a turn or an end is none."""

        def is_slight(k: int) -> bool:
            joins = any(other.sign == legs[k].sign for other in (*legs[max(k - 1, 0) : k], *legs[k + 1 : k + 2]))
            is_flutter = self._length(legs[k]) < self.x[-1] / 20 and self._size(legs[k]) < 2 * self.noise
            return (self._size(legs[k]) < _VISIBLE * self.reach and not joins) or (
                is_flutter and k in (0, len(legs) - 1)
            )

        kept = _with_pauses_joined([leg._replace(sign=0) if is_slight(k) else leg for k, leg in enumerate(legs)])
        for k in reversed(range(len(kept))):
            beside = [*kept[max(k - 1, 0) : k], *kept[k + 1 : k + 2]]
            room = min(map(self._length, beside), default=0) / (2 if len(beside) == 2 else 6)
            room = 0 if self.is_staircase else room if len(beside) == 2 else min(room, self.x[-1] / 15)
            if not kept[k].sign and self._length(kept[k]) < room and sum(leg.sign for leg in beside) ** 2 < 4:
                pause = kept.pop(k)
                if k < len(kept):
                    kept[k] = kept[k]._replace(first=pause.first)
                else:
                    kept[-1] = kept[-1]._replace(last=pause.last)
        return kept

    def trimmed(self, leg: _Leg) -> list[_Leg]:
        """A move dates from when it got going, and ends when it has arrived."""
        if leg.sign * (self.level[leg.last] - self.level[leg.first]) <= 0:  # a pause, or a move that its turns undid
            return [leg._replace(sign=0)]
        done = leg.sign * (self.level[leg.first : leg.last + 1] - self.level[leg.first]) / self._size(leg)
        first = leg.first + int(np.flatnonzero(done <= _BEGUN)[-1])
        last = max(leg.first + int(np.flatnonzero(done >= 1 - _BEGUN)[0]), first + 1)

        def idles(start: int, end: int) -> bool:
            is_long = self.x[end] - self.x[start] > self._length(leg) / 3
            return is_long and not self._creeps(start, end)

        first = first if idles(leg.first, first) else leg.first
        last = last if idles(last, leg.last) else leg.last
        if self.is_staircase:
            steps = leg.first + np.flatnonzero(np.diff(done))
            first, last = int(steps[0]), int(steps[-1]) + 1
        parts = _Leg(leg.first, first, 0), _Leg(first, last, leg.sign), _Leg(last, leg.last, 0)
        return [part for part in parts if part.last > part.first] if first < last else [leg]

    def to_extremes(self, legs: list[_Leg]) -> list[_Leg]:
        """A best-fitting line cuts corners, so each turn is moved to the peak or the trough that it stands for."""
        for k in range(len(legs) - 1):
            before, after = legs[k : k + 2]
            sign = int(np.sign(before.sign - after.sign))  # 1 at a peak, or where a pause lies above a move
            moves = [leg for leg in (before, after) if leg.sign]
            reach = min(leg.last - leg.first for leg in moves)
            near = np.arange(max(before.last - reach, before.first + 1), min(before.last + reach + 1, after.last))
            if len(moves) == 1:  # into the pause, only as far as the move carries on
                onward = near[near >= before.last] if before.sign else near[near <= before.last][::-1]
                gains = sign * np.diff(self.level[onward]) > self._size(moves[0]) / reach / 10
                near = onward[: 1 + int(np.argmin(np.append(gains, False)))]
            if sign:
                turn = int(near[np.argmax(sign * self.level[near])])
                legs[k : k + 2] = before._replace(last=turn), after._replace(first=turn)
        return legs

    def move(self, before: _Leg | None, leg: _Leg, after: _Leg | None) -> Move:
        first, last, level = leg.first, leg.last, self.level[leg.first : leg.last + 1]
        begins, ends = float(level[0]), float(level[-1])
        steps, at, is_blurred = leg.sign * np.diff(level), None, False
        if not leg.sign:
            begins = ends = self._typical(leg)
        elif np.diff(self.x[first : last + 1]).max() > 3 * np.median(np.diff(self.x)):
            pass  # it came at some time in a gap
        elif last - first == 1 or (steps.max() > _AT_ONCE * self._size(leg) and self._length(leg) < self.x[-1] / 15):
            at = first + 1 + int(steps.argmax())
        elif is_blurred := bool(before and after and self._is_blurred(before, leg, after)):
            at = first + max(int(np.argmax(leg.sign * (level - (begins + ends) / 2) >= 0)), 1)
        if at:  # a jump is told from one pause's level to the next's, where they are much the same as its own ends
            slack = np.inf if is_blurred else self._size(leg) / 12
            begins, ends = self._paused(before, begins, slack), self._paused(after, ends, slack)
        start, end = self._stamps(first, last)
        return Move(
            start=start,
            end=end,
            from_=begins,
            to=ends,
            direction=_DIRECTIONS[int(np.sign(ends - begins))],
            low=min(float(level.min()), begins, ends),
            high=max(float(level.max()), begins, ends),
            at=None if at is None else self._stamps(at)[0],
            blurred=is_blurred,
        )

    def _paused(self, leg: _Leg | None, value: float, slack: float) -> float:
        typical = self._typical(leg) if leg and not leg.sign else value
        return typical if abs(typical - value) < slack else value

    def _typical(self, leg: _Leg) -> float:
        return float(np.median(self.level[leg.first : leg.last + 1]))

    def _is_blurred(self, before: _Leg, leg: _Leg, after: _Leg) -> bool:
        """Noise hides whether a small shift between two level stretches came at once."""
        size = self._size(leg)
        are_level = all(not own.sign and np.ptp(self._line(own.first, own.last)) < size / 3 for own in (before, after))
        return are_level and self._length(leg) < self.x[-1] / 4 and size < 3 * self.noise

    def _stamps(self, *points: int) -> list[Time]:
        """The series' ends are stamped with them, so that all are written alike."""
        return self.series.axis.stamps(self.series.times[[0, -1, *self.rows[list(points)]]])[2:]


def _beats_noise(curve: _Curve, pieces: list[Piece], level: Level) -> bool:
    """Whether lines through the pieces fit the values better than one mean does, by more than noise often would.

    A short record's posterior follows its noise a little. For k pieces the statistic is (n − 2k) log(RSS₀/RSS₁),
    with far values pulled in.
    """
    misses = level.adjusted - level.mean
    values = (level.mean + np.clip(misses, *np.quantile(misses, [0.04, 0.96]))) / curve.unit
    x, n, left = curve.series.x, len(values), 0.0
    for rows in np.split(np.arange(n), curve.rows[[piece.first for piece in pieces[1:]]]):
        steps, own = x[rows] - x[rows].mean(), values[rows] - values[rows].mean()
        left += own @ own - (steps @ own) ** 2 / max(steps @ steps, 1e-300)
    gain = (n - 2 * len(pieces)) * np.log(max(n * values.var(), 1e-300) / max(left, 1e-300))
    return bool(gain > _SLOPE_COST + _CUT_COST * np.log(n) * (len(pieces) - 1))


def _with_pauses_joined(legs: list[_Leg]) -> list[_Leg]:
    joined = legs[:1]
    for leg in legs[1:]:
        if leg.sign or joined[-1].sign:
            joined.append(leg)
        else:
            joined[-1] = joined[-1]._replace(last=leg.last)
    return joined


def _steadiness(values: np.ndarray) -> float:
    """Means of blocks stand in for the level, so that noise does not hide a steady drift."""
    steps = np.diff([block.mean() for block in np.array_split(values, min(_BLOCKS, len(values)))])
    return float(steps.mean() / max(steps.std(ddof=1), 1e-9 * abs(steps.mean()), 1e-300) * np.sqrt(len(steps)))
