"""Calendar periods: which one a time falls in, which suits a log, and whether a record covers the first and last."""

import numpy as np

from statistician.data.options import PERIODS

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_HOURS = {"hour": 1, "day": 24, "week": 168}
_HOUR, _WEEK, _MONDAY = 3_600_000_000, 168 * 3_600_000_000, 96 * 3_600_000_000  # microseconds
_ENOUGH = 16  # periods for a report to go on


def period_numbers(wall: np.ndarray, per: str) -> np.ndarray:
    """Consecutive whole numbers for consecutive periods. Weeks begin on Monday."""
    if per in _MONTHS:
        return wall.astype("datetime64[M]").astype(np.int64) // _MONTHS[per]
    return (_ticks(wall) - _MONDAY) // (_HOURS[per] * _HOUR)


def period_starts(numbers: np.ndarray, per: str) -> np.ndarray:
    if per in _MONTHS:
        return (numbers * _MONTHS[per]).astype("datetime64[M]").astype("datetime64[us]")
    return (numbers * _HOURS[per] * _HOUR + _MONDAY).astype("datetime64[us]")


def natural_period(wall: np.ndarray) -> str:
    """The day, or the shortest longer period that seldom goes without an event. Under two weeks of times, the hour."""
    distinct = np.unique(wall)
    spans, filled = {}, {}
    for per in PERIODS:
        numbers = np.unique(period_numbers(distinct, per))
        spans[per], filled[per] = np.ptp(numbers) + 1, len(numbers)
    if spans["day"] < 14 and filled["hour"] > filled["day"]:
        return "hour"
    # A longer period must leave enough of them, unless it loses nothing because the dates are no finer.
    usable = [per for per in PERIODS[1:] if spans[per] >= _ENOUGH or filled[per] == filled["day"]]
    return next((per for per in usable if filled[per] >= 0.65 * spans[per]), usable[-1])


def cut_short(wall: np.ndarray, per: str, is_log: bool) -> tuple[bool, bool]:
    """Whether the record begins after its first period does, and whether it ends before its last one does.

    It does if the part not covered holds rows in other periods, so a shop that opens at nine has a whole first day.
    """
    wall = np.sort(wall)
    numbers = period_numbers(wall, per)
    edges = period_starts(np.arange(numbers[0], numbers[-1] + 2), per)
    by_month = per in _MONTHS and len(np.unique(wall)) == len(np.unique(period_numbers(wall, "month")))
    ticks, bounds = (period_numbers(one, "month") if by_month and not is_log else _ticks(one) for one in (wall, edges))
    weekly = not by_month and per != "hour"
    # The end of the record is the start of its mirror image.
    return _starts_late(ticks, bounds, weekly, is_log), _starts_late(-ticks[::-1], 1 - bounds[::-1], weekly, is_log)


def _starts_late(ticks: np.ndarray, bounds: np.ndarray, weekly: bool, is_log: bool) -> bool:
    """`ticks` ascend. Period k runs from bounds[k] to just before bounds[k + 1]."""

    def rows_in(starts: np.ndarray, length: int) -> np.ndarray:
        return np.searchsorted(ticks, starts + length) - np.searchsorted(ticks, starts)

    missed, length, whole = ticks[0] - bounds[0], bounds[1] - bounds[0], bounds[1:-2]
    if not len(whole):
        return False
    like = [whole]
    if weekly and len(weeks := np.arange(bounds[0] + _WEEK, ticks[-1] - length, _WEEK)) >= 3:
        like.append(weeks)  # a month that begins on a Saturday has no working day missing on the Monday
    expected = min(np.median(rows_in(starts, missed)) for starts in like)
    if not is_log:
        return bool(expected > 0.5)
    # Five expected events fail to come once in 150 times. Where dates have no hours, only a count far below that of
    # the quietest like days shows an export that was run at noon.
    usual, low = np.quantile(rows_in(like[-1], length), [0.5, 0.05])
    is_thin = rows_in(bounds[:1], length)[0] < min(low - 3 * np.sqrt(low), usual / 2)
    return bool(expected > usual / 3 or expected >= max(5, usual / 50) or is_thin)


def _ticks(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[us]").astype(np.int64)
