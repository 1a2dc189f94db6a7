"""Forecasts of all the columns of a table."""

import numpy as np
from msgspec import Struct


class Backtest(Struct, frozen=True, kw_only=True):
    horizon: int
    rmse: float  # in the columns' deviations
    naive_rmse: float  # of the better of the last row and the average row
    coverage: float


class Forecast(Struct, frozen=True, kw_only=True):
    recordings: np.ndarray  # (H,)
    times: np.ndarray  # (H,)
    columns: np.ndarray  # (3, H, D): mean, and the ends of the 95% interval
    backtest: Backtest | None = None
