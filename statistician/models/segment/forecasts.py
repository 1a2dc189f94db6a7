"""Forecasts from a dynamical model, by simulation, in standard deviations."""

import numpy as np

from statistician.facts.forecasts import Backtest
from statistician.models.segment.model import Model
from statistician.models.segment.prediction import States, filtered, paths
from statistician.models.segment.rows import Rows

_PATHS, _AT_ONCE, _MOST_ORIGINS = 500, 20, 60


def ahead(model: Model, rows: Rows, origins: np.ndarray, leads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(3, N, H, D): the mean and 95% interval, `leads` (N, H) steps after each of the ascending `origins`."""
    states, found = filtered(model, rows, origins, model.trust)[1], np.empty((3, *leads.shape, rows.y.shape[1]))
    for own in np.array_split(np.arange(len(origins)), -(-len(origins) // _AT_ONCE)):
        some = States(states.shares[own], states.means[own], states.covariances[own])
        for step, drawn in enumerate(paths(model, some, leads[own].max(), _PATHS, rng), 1):
            which, when = np.nonzero(leads[own] == step)
            found[:, own[which], when] = drawn[:, which].mean(0), *np.quantile(drawn[:, which], [0.025, 0.975], axis=0)
    return found


def backtest(model: Model, rows: Rows, hidden: np.ndarray, rng: np.random.Generator) -> Backtest | None:
    """Each run of rows that was hidden from this fit, forecast from the rows before it."""
    origins = np.flatnonzero(~hidden[:-1] & hidden[1:] & ~rows.starts[1:])
    if not len(origins):
        return None
    origins = origins[:: -(-len(origins) // _MOST_ORIGINS)]
    leads = np.tile(np.arange(1, 13), (len(origins), 1))
    targets = np.minimum(origins[:, None] + leads, len(rows) - 1)
    valid = np.logical_and.accumulate(
        hidden[targets] & ~rows.starts[targets] & (origins[:, None] + leads < len(rows)), 1
    )
    truth = np.where(valid[..., None], rows.y[targets], np.nan)
    (mean, low, high), known = ahead(model, rows, origins, leads, rng), ~np.isnan(truth)
    if not known.any():
        return None
    guesses = mean, rows.filled[origins, None], rows.filled[~hidden].mean(0)
    error, *naive = (np.sqrt(np.mean((truth - guess)[known] ** 2)) for guess in guesses)
    coverage = np.mean(((low <= truth) & (truth <= high))[known])
    return Backtest(horizon=valid.sum(1).max(), rmse=error, naive_rmse=min(naive), coverage=coverage)
