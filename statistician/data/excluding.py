"""Taking the stretches named by --exclude out of a series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statistician.data.series import LeftOut, Series
from statistician.data.time.stretches import Stretch
from statistician.errors import InputError


def excluding(series: Series, stretches: Sequence[Stretch], fewest: int) -> Series:
    """At least `fewest` different times must be left."""
    if not stretches:
        return series
    gone = np.isin(np.arange(len(series.x)), np.concatenate([stretch.rows(series) for stretch in stretches]))
    if (left := len(np.unique(series.x[~gone]))) < fewest:
        raise InputError(f"--exclude leaves {left} of the {len(gone):,} values, and at least {fewest} are needed.")
    edges = np.flatnonzero(np.diff(gone, prepend=False, append=False)).reshape(-1, 2) - np.array([0, 1])
    left_out = LeftOut(series.times[gone], series.values[gone], series.times[edges])
    first = int(np.argmin(gone))
    return replace((series.tail(first) if first else series).take(np.flatnonzero(~gone[first:])), left_out=left_out)
