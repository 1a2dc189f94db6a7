"""Averaging a series that is too long to analyse row by row."""

import math
from dataclasses import replace

import numpy as np

from statistician.data.series import GENERIC_NAMES, Series
from statistician.data.time.axis import place

MAX_POINTS = 150_000
_SECONDS = {
    **{f"{n} seconds": n for n in (0.001, 0.01, 0.1, 2, 5, 10, 15, 30)},
    **{f"{n} minutes": 60 * n for n in (2, 5, 10, 15, 30)},
    **{f"{n} hours": 3600 * n for n in (2, 3, 6, 12)},
    **{"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "4 weeks": 2_419_200},
}


def coarsened(series: Series) -> Series:
    """Averages over the shortest round interval that leaves at most MAX_POINTS, each stamped with its start."""
    n, axis = len(series.x), series.axis
    if n <= MAX_POINTS:
        return series
    times = series.times if series.planned is None else np.append(series.times, series.planned)
    if axis.is_calendar:
        offset = axis.local(times[:1])[0] - times[0]
        ticks = (times + offset).astype("datetime64[us]").astype(np.int64)
        widths = {name: round(1e6 * seconds) for name, seconds in sorted(_SECONDS.items(), key=lambda pair: pair[1])}
    else:
        ticks = np.append(series.x, axis.steps(times[n:]))
        multiples = (m * 10**power for power in range(1 + math.ceil(math.log10(series.span))) for m in (1, 2, 5))
        widths = {f"{axis.step * m:g} of {series.time_name}": m for m in multiples}
    name, width = next((k, w) for k, w in widths.items() if np.count_nonzero(np.diff(ticks[:n] // w)) < MAX_POINTS)
    bins, rows = np.unique(ticks // width, return_inverse=True)
    starts = (bins * width).astype("datetime64[us]") - offset if axis.is_calendar else axis.at(bins * width)
    past = rows[n - 1] + 1

    def averaged(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows[: len(values)], values) / np.bincount(rows[: len(values)])

    new_axis, x = place(starts[:past], axis.unit, axis.zone)
    note = f"The {n:,} values were averaged over each {name}, because at most {MAX_POINTS:,} are analysed one by one."
    return replace(
        series,
        name=series.name if series.name.lower() in GENERIC_NAMES else f"Average {series.name}",
        times=starts[:past],
        values=averaged(series.values),
        axis=new_axis,
        x=x,
        notes=(note, *series.notes),
        regressors={key: averaged(values) for key, values in series.regressors.items()},
        planned=starts[past:] if len(starts) > past else None,
    )
