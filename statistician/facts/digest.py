"""A result in one row, for the index of a batch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Digest:
    finding: str
    periods: str = ""
    change: str = ""  # the latest, in words
    change_age: float | None = None  # the share of the series' span that has passed since
    backtest: str = ""
    error_ratio: float | None = None  # the backtest's error over the better naive forecast's
    sparkline: bytes = b""  # x, y, x, y, ... in a box 100 wide and 24 high, from its lower left
    surprise: float | None = None  # with --since, where new values left the earlier band: as in `Since`
