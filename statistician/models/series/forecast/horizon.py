"""How far a record can be forecast, and how far to go when the user does not say."""

import math
from collections.abc import Sequence

import numpy as np

from statistician.data.notes import listing
from statistician.data.series import Series
from statistician.errors import InputError
from statistician.models.series.model import Dataset
from statistician.models.series.options import MAX_HORIZON

REACH = 3  # lengths of the record. Further out, a forecast shows the priors and not the data


def longest_horizon(series: Series, wanted: int) -> int:
    """How many of the next `wanted` observations the record can support."""
    ahead = series.future(min(wanted, MAX_HORIZON)) - series.span
    return max(1, int(np.sum(ahead <= REACH * (series.span + 1))))


def check_future(series: Series, horizon: int) -> None:
    if series.planned is not None and horizon > len(series.planned):
        raise InputError(
            f"Future values of {listing(series.regressors)} are given for {len(series.planned):,} steps, "
            f"not {horizon:,}. Add rows with their values to the end of the file, or shorten the horizon."
        )
    if horizon > 1 and horizon > (most := longest_horizon(series, horizon)):
        raise InputError(
            f"A horizon of {horizon:,} is more than {len(series.x):,} values can support: a forecast reaches at most "
            f"{REACH} times the length of the record. Give a horizon of {most:,} or less."
        )


def default_horizon(data: Dataset, periods: Sequence[float]) -> int:
    """Whole cycles, the calendar's or those found, as far as the length of the series can support."""
    room = (data.span + 1) / 3
    steps = min(max(data.span / 10, 3), 100)
    steps = steps // 1 if steps < 10 else steps // 5 * 5
    for period in sorted(data.cycles.values()):
        if period <= min(room, 400):
            laps = 4 if period in (5, 7) else 2 if period <= 48 else 1
            steps = math.floor(period) * max(1, min(laps, int(room / 1.5 / period)))
    return max(1, data.series.count_within(max([steps, *(math.ceil(p) for p in periods if p <= min(room, 400))])))
