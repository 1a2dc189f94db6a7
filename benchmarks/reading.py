"""Reading a million-row CSV, against `pandas.read_csv` with date parsing. Only pandas is told the format."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import verdict

from statistician.data.reader import read_series

LAYOUTS = {
    "ISO 8601": ("%Y-%m-%d %H:%M:%S", {}),
    "month first": ("%m/%d/%Y %H:%M", {}),
    "day first, decimal commas": ("%d.%m.%Y %H:%M", {"sep": ";", "decimal": ","}),
}


def main() -> None:
    times = pd.date_range("2000-01-01", periods=1_000_000, freq="10min")
    frame = pd.DataFrame({"time": times, "load": np.random.default_rng(0).normal(500, 50, len(times)).round(2)})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "load.csv")
        for name, (dates, dialect) in LAYOUTS.items():
            frame.to_csv(path, index=False, date_format=dates, **dialect)
            calls = (
                partial(read_series, path),
                partial(pd.read_csv, path, parse_dates=[0], date_format=dates, **dialect),
            )
            np.testing.assert_array_equal(calls[0]().times, times)
            ours, theirs = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
            verdict(f"{name}: our {ours:.2f} s over pandas' {theirs:.2f} s", ours / theirs, high=5)


if __name__ == "__main__":
    main()
