"""Readings that a schedule meant for round times, and that a logger stamped a moment early or late."""

import numpy as np

from statistician.data.time.zones import wall_clock

_SECONDS = (86_400, 43_200, 21_600, 14_400, 10_800, 7200, 3600, 1800, 1200, 900, 600, 360, 300, 240, 180, 120, 60)
_ROUND = np.array([*_SECONDS, 30, 20, 15, 10, 5, 4, 3, 2, 1, 0.5, 0.25, 0.2, 0.1, 0.05, 0.02, 0.01, 0.001]) * 1e6
_SPREAD = 0.1  # of a step; eight random times lie so close to a grid once in a million


def on_schedule(times: np.ndarray, zone: str | None) -> tuple[np.ndarray, list[str]]:
    """The times as they were meant, in the same order, and a note if any moved."""
    if times.dtype.kind != "M":
        return times, []
    gaps = np.diff(np.sort(times.astype("datetime64[us]").astype(np.int64)))
    if len(gaps := gaps[gaps > 0]) < 7:
        return times, []
    step = int(_ROUND[np.abs(np.log(_ROUND / np.median(gaps))).argmin()])
    if np.gcd.reduce(gaps) >= _SPREAD * min(step, gaps.min()) or gaps.min() < step / 2:
        return times, []
    ticks = wall_clock(times, zone).astype(np.int64)
    late = (ticks - ticks[0] + step // 2) % step - step // 2  # than the first reading
    if not 0 < (spread := np.ptp(late)) < _SPREAD * step:
        return times, []
    # The roundest time that is near all the readings, which may all be late or all early.
    middle = int(ticks[0] + np.median(late))
    meant = (round(middle / unit) * int(unit) for unit in (*_ROUND[step % _ROUND == 0], 1))
    shift = next(one for one in meant if abs(one - middle) <= spread) - ticks[0] - late
    most = np.abs(shift).max() / 1e6
    moved = f"{most / 60:.0f} minutes" if most > 120 else f"{most:.{3 if most > 10 else 2}g} s"
    return times + shift.astype("timedelta64[us]"), [f"Times were moved onto their schedule, by at most {moved}."]
