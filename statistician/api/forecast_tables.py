"""The forecast of a table's columns, as a table."""

import numpy as np
import pandas as pd

from statistician.data.tables.measures import Measures
from statistician.facts.forecasts import Forecast


def forecast_table(forecast: Forecast, measures: Measures, as_text: bool = False) -> pd.DataFrame:
    """The columns of forecast.csv."""
    timing, names = measures.timing, measures.names
    assert timing is not None
    times = pd.Index(timing.axis.stamps(forecast.times)) if as_text else timing.axis.index(forecast.times)
    keys = {"time": times.repeat(len(names)), "column": np.tile(names, len(forecast.times))}
    table = pd.DataFrame({**keys, **dict(zip(("mean", "lo95", "hi95"), forecast.columns.reshape(3, -1), strict=True))})
    recordings = np.array(timing.names)[forecast.recordings].repeat(len(names))
    return table.assign(sequence=recordings) if any(timing.names) else table
