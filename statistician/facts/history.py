"""What happened to a series' level. These describe, and are not tested against chance."""

from typing import Literal

import numpy as np
from msgspec import Struct, field

from statistician.facts.findings import Time

Direction = Literal["up", "down", "flat"]


class Stretch(Struct, frozen=True, kw_only=True):
    """The level at its two ends is in the data's units, with cycles taken out."""

    start: Time
    end: Time
    from_: float = field(name="from")
    to: float
    direction: Direction

    @property
    def size(self) -> float:
        return self.to - self.from_


class Phase(Stretch, frozen=True, kw_only=True):
    """A flat or straight piece of the level. A jump is the gap between one's `to` and the next one's `from`."""

    text: str = ""


class Move(Stretch, frozen=True, kw_only=True):
    """A rise or a fall from one turning point to the next, or a pause. Each starts where the last one ends."""

    low: float  # the level's extremes within it
    high: float
    at: Time | None = None  # of a jump: the first time after it
    blurred: bool = False  # noise hides just when that jump came


class History(Struct, frozen=True, kw_only=True):
    level: np.ndarray  # (n,)
    moves: tuple[Move, ...]
    steadiness: float  # the t statistic of the level's mean step. A random walk's is seldom beyond ±2
    is_staircase: bool  # the values are set, and have no noise
    is_plain: bool  # the values keep so close to the level that they stand for it, outliers aside
    told: tuple[Move, ...] = ()  # the moves that page one names
    records: tuple[Time, ...] = ()  # and the times of the extreme values that it names
    text: str = ""  # what follows the headline
