"""Rolling-origin trials of the whole method: at each origin, everything is chosen from earlier rows alone."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from typing import NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.errors import InputError
from statistician.facts.series import Backtest, Trial
from statistician.models.series.forecast.ensemble import build_ensemble
from statistician.models.series.forecast.horizon import default_horizon
from statistician.models.series.forecast.predictive import Predictive
from statistician.models.series.model import MIN_POINTS, Dataset, Model
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS, UPDATE
from statistician.models.series.search.greedy import Found
from statistician.models.series.search.sampling import pilot, search
from statistician.parallel.progress import Progress, Step, within
from statistician.parallel.workers import Mapper

_ORIGINS = 3


class Pilot(NamedTuple):
    """A quick search of the rows before the usual first origin. Later searches of a large series start from it."""

    rows: int = 0
    seeds: Sequence[Model] = ()


def piloted_search(data: Dataset, mapper: Mapper, progress: Progress) -> tuple[Pilot, Found]:
    first = _run_pilot(data, mapper, within(progress, 0, 0.3, "Searching the earlier values"))
    return first, search(data, mapper, within(progress, 0.3 * bool(first.seeds), 1), first.seeds)


def _run_pilot(data: Dataset, mapper: Mapper, progress: Progress) -> Pilot:
    """Neither the horizon nor whether there is a backtest changes it, so they do not change the findings either."""
    if len((series := data.series).x) <= EXHAUSTIVE_ROWS:
        return Pilot()
    reach = round(series.reach(default_horizon(data, [])))
    rows = _rows_through(series, series.span - _ORIGINS * _stride(series, reach, data.cycles.values()))
    if not _can_be_searched(past := series.head(rows)):
        return Pilot()
    try:
        return Pilot(rows, pilot(Dataset.of(past, data.options), len(series.x), mapper, progress))
    except InputError:  # a given kernel may suit only the whole series
        return Pilot()


def backtest(
    data: Dataset, first: Pilot, horizon: int, seasons: list[float], mapper: Mapper, progress: Progress
) -> Backtest | None:
    """None when the series is too short to hold anything back. `seasons` are the seasonal-naive periods to try."""
    series, is_large = data.series, len(data.series.x) > EXHAUSTIVE_ROWS
    steps, options = (
        _stride(series, horizon, seasons),
        replace(data.options, effort="quick") if is_large else data.options,
    )
    runs: list[tuple[Series, np.ndarray, np.ndarray, str]] = []
    seeds: Sequence[Model] = ()
    for number, origin in enumerate(_origins(series, steps)):
        seen = _rows_through(series, origin)
        past, rows = series.head(seen), np.arange(seen, _rows_through(series, origin + steps))
        if not len(rows) or not _can_be_searched(past):
            continue
        progress(Step(f"Backtest {number + 1} of {_ORIGINS}", number / _ORIGINS))
        seeds, known = seeds or (first.seeds if first.rows <= seen else ()), Dataset.of(past, options)
        found = search(known, mapper, seeds=seeds, budget=UPDATE if runs and is_large else None)
        seeds = [fit.model for fit in found.models[:3]]
        table = Predictive(build_ensemble(found, known, mapper), past, series.x[rows], mapper).table()
        runs.append((past, rows, table, str(seeds[0].form)))
    if not runs:
        return None

    def seasonal_error(season: float, chosen: list) -> float:
        return _error(series, chosen, [_repeat(past, series.x[rows], season) for past, rows, _, _ in chosen])

    # The baseline gets the best of the seasons in hindsight, which can only make it harder to beat.
    season = min((s for s in seasons if s <= runs[0][0].span), key=lambda s: seasonal_error(s, runs), default=None)

    def errors(chosen: list) -> dict:
        return {
            "error": _error(series, chosen, [table[1] for _, _, table, _ in chosen]),
            "naive_error": _error(series, chosen, [np.full(len(rows), past.values[-1]) for past, rows, _, _ in chosen]),
            "seasonal_error": season and seasonal_error(season, chosen),
            "inside95": _inside(series, chosen, 4),
        }

    trials = tuple(
        Trial(
            origin=series.axis.stamps(run[0].times[[0, -2, -1]])[-1],
            rows=run[1],
            table=run[2],
            expression=run[3],
            **errors([run]),
        )
        for run in runs
    )
    count = sum(len(trial.rows) for trial in trials)
    inside80 = _inside(series, runs, 2)
    summary = {"horizon": steps, "season": season, "n": count, "inside80": inside80, **errors(runs)}
    return Backtest(**summary, effort=options.effort, trials=trials, basis=_basis(data, trials[-1].rows[-1] + 1))


def still_holds(earlier: Backtest, data: Dataset) -> bool:
    """Whether an earlier backtest's rows and options are unchanged, and too few have come since for another trial."""
    x, seen = data.series.x, earlier.trials[-1].rows[-1] + 1
    return seen <= len(x) and x[-1] - x[seen - 1] < earlier.horizon and earlier.basis == _basis(data, seen)


def _basis(data: Dataset, rows: int) -> str:
    series, options = data.series, replace(data.options, total=None, above=None, below=None)
    digest = hashlib.sha256(repr((version("statistician"), options, [*series.regressors, *series.occasions])).encode())
    for column in (series.times, series.values, *series.regressors.values()):
        digest.update(column[:rows].tobytes())
    for days in series.occasions.values():
        digest.update(days.tobytes())
    return digest.hexdigest()


def _origins(series: Series, steps: int) -> list[float]:
    """The latest, ascending. None lies among rows that are left out, or just before them."""
    origins, skips = series.span - steps * np.arange(1, series.span // steps + 1), series.skips
    usable = (origin for origin in origins.tolist() if not skips[_rows_through(series, origin) - 1])
    return [*islice(usable, _ORIGINS)][::-1]


def _stride(series: Series, horizon: int, seasons: Iterable[float]) -> int:
    """The steps between origins: whole seasons, and at most an eighth of the span."""
    steps = max(1, min(horizon, int(series.span / 8)))
    return int(max((season * (steps // season) for season in seasons if season <= steps), default=steps))


def _rows_through(series: Series, x: float) -> int:
    return int(np.searchsorted(series.x, x + 1e-9))


def _can_be_searched(past: Series) -> bool:
    return len(np.unique(past.x)) >= MIN_POINTS and np.ptp(past.values) > 0


def _repeat(past: Series, future: np.ndarray, season: float) -> np.ndarray:
    """The latest value seen at the same point of the cycle, or failing that the nearest to it."""
    recent = past.x[past.x > past.span - 10 * season][-20_000:]
    offsets = np.abs((future[:, None] - recent + season / 2) % season - season / 2)
    close = offsets <= np.maximum(offsets.min(axis=1, keepdims=True), 0.5)
    return past.values[len(past.x) - 1 - np.argmax(close[:, ::-1], axis=1)]


def _error(series: Series, runs: list, forecasts: list[np.ndarray]) -> float:
    actual = series.values[np.concatenate([run[1] for run in runs])]
    return float(np.abs(np.concatenate(forecasts) - actual).mean())


def _inside(series: Series, runs: list, row: int) -> int:
    """How many values fell between the table's given row and the next."""
    return sum(
        int(np.sum((table[row] <= series.values[rows]) & (series.values[rows] <= table[row + 1])))
        for _, rows, table, _ in runs
    )
