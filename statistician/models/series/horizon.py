"""How far to forecast when the user does not say."""

import math
from collections.abc import Sequence

from statistician.models.series.workspace import Workspace


def default_horizon(space: Workspace, periods: Sequence[float]) -> int:
    """Whole cycles, the calendar's or those found, as far as the length of the series can support."""
    room = (space.span + 1) / 3
    steps = min(max(space.span / 10, 3), 100)
    steps = steps // 1 if steps < 10 else steps // 5 * 5
    for period in sorted(space.cycles.values()):
        if period <= min(room, 400):
            laps = 4 if period in (5, 7) else 2 if period <= 48 else 1
            steps = math.floor(period) * max(1, min(laps, int(room / 1.5 / period)))
    return max(1, space.series.count_within(max([steps, *(math.ceil(p) for p in periods if p <= min(room, 400))])))
