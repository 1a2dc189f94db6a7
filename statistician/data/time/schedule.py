"""When the next observations will be made. An office that never counts at night has no night to forecast."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from statistician.data.time.axis import LAST_DAY, MICROSECONDS_PER_DAY, Axis

_LAPS = 3  # a time must have been skipped this often to count as skipped by design
_FILLED = 0.8  # of the scheduled times, the share that must have been observed

Slots = Callable[[pd.DatetimeIndex], np.ndarray]


def next_times(axis: Axis, times: np.ndarray, x: np.ndarray, horizon: int) -> np.ndarray:
    """(horizon,): as `next_steps`, with the hours that a clock change adds and without those that it removes."""
    hours = (axis.days_per_step or 0) * 24
    if not axis.wall or hours > 1:
        return axis.at(next_steps(axis, times, x, horizon))
    spare = int(min(2 / hours, 10_000)) + 1
    steps = np.append(x[-1] - np.arange(spare), next_steps(axis, times, x, horizon + spare))
    wall = replace(axis, wall=False).at(steps)
    both = np.union1d(axis.instants(wall, first=True), axis.instants(wall, first=False))
    return both[both > times[-1] + np.timedelta64(int(axis.step / 2), "us")][:horizon]


def next_steps(axis: Axis, times: np.ndarray, x: np.ndarray, horizon: int) -> np.ndarray:
    """(horizon,): the steps after the last observation, less those that the record has always skipped."""
    plain = x[-1] + np.arange(1, horizon + 1)
    days = axis.days_per_step
    if axis.kind != "clock" or days is None or len(np.unique(x)) == x[-1] + 1:
        return plain
    seen = pd.DatetimeIndex(axis.local(np.unique(times)))
    tick = 1.0 if days < 1.01 else 1 / days  # semi-monthly dates lie on a grid of days, not of steps
    for slots, length in ((_day_of_month, 31),) if days > 1.01 else ((_time_of_week, 7), (_time_of_day, 1)):
        lap = round(length / days / tick)
        if x[-1] * days < (_LAPS - 0.5) * length or lap > 20_000:
            continue
        past, future = (_kept(axis, x[-1] + tick * k, seen, slots) for k in _ticks(x[-1] / tick, lap, horizon))
        if len(future) >= horizon and _FILLED * len(past) <= len(seen) <= len(past):
            return future[:horizon]
    return plain


def _ticks(behind: float, lap: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(-min(round(behind), 5_000_000), 1), np.arange(1, min(lap * (horizon + 1), 500_000))


def _kept(axis: Axis, steps: np.ndarray, seen: pd.DatetimeIndex, slots: Slots) -> np.ndarray:
    when = pd.DatetimeIndex(axis.local(axis.at(steps))).round("ms")
    return steps[np.isin(slots(when), slots(seen))]


def _time_of_day(when: pd.DatetimeIndex) -> np.ndarray:
    return when.as_unit("us").asi8 % int(MICROSECONDS_PER_DAY)


def _time_of_week(when: pd.DatetimeIndex) -> np.ndarray:
    return when.as_unit("us").asi8 % int(7 * MICROSECONDS_PER_DAY)


def _day_of_month(when: pd.DatetimeIndex) -> np.ndarray:
    return np.where(when.is_month_end, LAST_DAY, when.day) + 100 * _time_of_day(when)
