"""The columns named with --regressor, and the rows that give their future."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statistician.data.files.layout import Body
from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.numbers import is_numeric
from statistician.data.series import Readings, Series
from statistician.data.tables.table import read_values, yes_or_no
from statistician.errors import InputError

MAX_REGRESSORS = 20


@dataclass(frozen=True)
class Known:
    """Each array has an entry for every row."""

    values: dict[str, np.ndarray]
    complete: np.ndarray  # the row has every regressor
    ahead: np.ndarray  # it comes after the last value, and has them
    notes: list[str]


def read_regressors(
    frame: pd.DataFrame, times: np.ndarray, valued: np.ndarray, body: Body, options: ReadOptions
) -> Known:
    if frame.shape[1] > MAX_REGRESSORS:
        raise InputError(f"There are {frame.shape[1]} regressors, and the limit is {MAX_REGRESSORS}.")
    values, notes = {}, []
    for name, column in frame.items():
        values[str(name)], remarks = _numbers(column, body, options)
        notes += [f"In {quoted(name)}: {note[0].lower()}{note[1:]}" for note in remarks]
        if len(np.unique(values[str(name)][valued & ~np.isnan(values[str(name)])])) < 2:
            raise InputError(f"The regressor {quoted(name)} never varies beside the values, so it can show no effect.")
    present = ~np.isnan(np.array([*values.values()]).reshape(len(values), len(times)))
    complete = present.all(axis=0)
    ahead = present.any(axis=0) & (times > times[valued].max() if valued.any() else False)
    if (lacking := ahead & ~complete).any():
        names = [name for name, has in zip(values, present, strict=True) if not has[lacking].all()]
        raise InputError(
            f"Future values of {listing(names)} are missing in {row_numbers(frame.index[lacking].tolist())}. "
            "Fill them in, or delete those rows."
        )
    if (lost := valued & ~complete).any():
        where = row_numbers(frame.index[lost].tolist())
        notes.append(f"{count_rows(lost.sum())} left out for lacking a regressor ({where}).")
    return Known(values, complete, ahead, notes)


def with_future(series: Series, ahead: Readings) -> Series:
    ahead = ahead.take(ahead.times > series.times[-1])
    if not len(ahead.times):
        return series
    planned, first = np.unique(ahead.times, return_index=True)
    regressors = {name: np.append(past, ahead.regressors[name][first]) for name, past in series.regressors.items()}
    note = f"{count_rows(len(planned))} taken as the future to forecast, having regressors but no value."
    return replace(series, regressors=regressors, planned=planned, notes=(*series.notes, note))


def _numbers(column: pd.Series, body: Body, options: ReadOptions) -> tuple[np.ndarray, list[str]]:
    if is_numeric(column):
        numbers = read_values(column, body, options)
        return numbers.values, numbers.notes
    if (answers := yes_or_no(column)) is None:
        raise InputError(f"The regressor {quoted(column.name)} must hold numbers, or yes and no.")
    return answers, []
