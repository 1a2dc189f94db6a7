"""The whole level of a series: all that is left when its cycles, its special days and its noise are taken out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from statistician.models.series.drivers.driver import places
from statistician.models.series.findings.averaging import FittedModel, ModelAverage
from statistician.models.series.findings.cycles import carriers

_VISIBLE = 200  # a move that is undone within this fraction of the rows is a spike on the chart, and not its level
_SLIVERS = ((40, 0.55), (100, 0.25))  # a fraction of the rows, and the share of its variance that a level loses in it
_QUANTILES = (np.arange(12) + 0.5) / 12


class Level(NamedTuple):
    """The arrays are (n,), in the data's units."""

    mean: np.ndarray
    adjusted: np.ndarray  # the values without the cycles and special days, but with their noise
    shown: np.ndarray  # what the chart draws, and the words quote
    is_plain: bool = False  # the values keep so close to the level that they are shown for it, outliers aside
    is_staircase: bool = False


def whole_level(models: ModelAverage, stated: Sequence[float]) -> Level:
    """Averaged over the leading models. `stated` are the periods that were found, in steps."""
    series, values, leaders = models.data.series, models.data.series.values, models.leaders
    if models.best.is_staircase:
        return Level(values, values, values, is_plain=True, is_staircase=True)
    weights = [models.weight(fitted) for fitted in leaders]
    mean, adjusted = np.average([_level(fitted, stated) for fitted in leaders], axis=0, weights=weights)
    mean = mean.clip(values.min(), values.max())
    smooth, has_cycles = _without_fuzz(mean), np.std(adjusted - values) > 0.03 * values.std()
    mean = _without_spikes(mean)
    if smooth is not None:
        return Level(mean, adjusted, smooth)
    if has_cycles or np.quantile(np.abs(values - mean), 0.85) > np.ptp(mean) / 20 or not np.diff(series.x).all():
        return Level(mean, adjusted, mean)
    shown = np.where(np.isin(np.arange(len(values)), models.best.model.dropped), mean, values)
    return Level(mean, adjusted, shown, is_plain=True)


def _without_spikes(level: np.ndarray) -> np.ndarray:
    """A running median keeps the edges of a jump, and an odd reflection keeps the two ends."""
    half = len(level) // _VISIBLE
    padded = pd.Series(np.pad(level, half, "reflect", reflect_type="odd"))
    return padded.rolling(2 * half + 1).median().to_numpy()[2 * half :]


def _without_fuzz(level: np.ndarray) -> np.ndarray | None:
    """A level that forgets itself within a sliver of the chart reads as a band, and the eye follows its middle."""
    for parts, forgotten in _SLIVERS:
        lag = len(level) // parts
        if lag > 1 and np.var(level[lag:] - level[:-lag]) > 2 * forgotten * level.var():
            middle = pd.Series(level).rolling(2 * lag + 1, 1, center=True).median()
            return middle.rolling(2 * lag + 1, 1, center=True).mean().to_numpy()
    return None


def _level(fitted: FittedModel, stated: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """A regressor's effect stays in, as the chart shows it, and so does a slow cycle that was not established."""
    posterior, scale, series, terms = fitted.posterior, fitted.scale, fitted.series, fitted.form.terms
    known = {term for period in stated for term in carriers(fitted, period)}
    cycles = [term for term in terms if term in known or (term.periods and max(term.periods) < series.span / 20)]
    slow = [term for term in terms if term not in cycles and not term.is_noise]
    level, passing = posterior.level + posterior.mean_at(slow, series.x), posterior.mean_at(cycles, series.x)
    for term in cycles:
        if term.wanders:  # a cycle whose shape drifts may carry some of the level with it
            carried = _moving_mean(series.x, posterior.mean_at([term], series.x), max(term.periods))
            level, passing = level + carried, passing - carried
    for driver, place in zip(fitted.model.drivers, places(fitted.model.drivers), strict=True):
        effect = fitted.coefficients[0][place] @ fitted.driver_columns[place]
        level, passing = (level + effect, passing) if driver.is_regressor else (level, passing + effect)
    # On a curved scale, a cycle's peaks add more than its troughs take away.
    mean = np.mean([scale.restore(level + shift) for shift in _spread_of(passing)], axis=0)
    expected = scale.restore(level + passing)
    adjusted = mean + series.values - expected
    if scale.is_proportional and not scale.is_link:
        adjusted = series.values * mean / np.maximum(expected, 1e-300)
    free = [period for period in stated if not any(abs(period / own - 1) < 0.01 for own in fitted.data.cycles.values())]
    if free and np.abs(expected / np.maximum(mean, 1e-300) - 1).max() > 1 and scale.is_proportional:
        mean = _moving_mean(series.x, expected, max(free))  # such booms cannot be told from a level within one lap
    dropped = np.array(fitted.model.dropped, int)
    for run in np.split(dropped, np.flatnonzero(np.diff(dropped) > 1) + 1):
        if len(run) > 2 and abs(np.sign(adjusted[run] - mean[run]).mean()) == 1:  # so long a run is no accident
            mean[run] = adjusted[run]
    return mean, adjusted


def _moving_mean(x: np.ndarray, values: np.ndarray, window: float) -> np.ndarray:
    """Over a window about each time, which is moved in at the ends so that it stays whole."""
    area, window = np.append(0.0, np.cumsum(np.diff(x) * (values[1:] + values[:-1]) / 2)), min(window, x[-1])
    start = np.clip(x - window / 2, 0, x[-1] - window)
    return (np.interp(start + window, x, area) - np.interp(start, x, area)) / window


def _spread_of(values: np.ndarray) -> np.ndarray:
    """A few values that stand for them all, with the same mean."""
    chosen = np.quantile(values, _QUANTILES)
    return chosen - chosen.mean() + values.mean()
