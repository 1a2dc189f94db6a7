"""The 13 ABCD series, trained on the first 90% of their span, against the published ABCD-accuracy errors.

Default options, but no backtest. Test times are scored at the forecast step nearest to them.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from common import abcd_parser, in_parallel, published, verdict

import statistician


def run(entry: dict[str, Any]) -> tuple[float, float, str]:
    frame = pd.read_csv(entry["path"])
    train, test = frame.iloc[: entry["n_train"]], frame.iloc[entry["n_train"] :]
    result = statistician.analyze(train, backtest=False, jobs=1)
    axis = result.series.axis
    step = axis.step / 12 if axis.is_calendar else axis.step  # whole years are read as dates, whose step is in months
    forecast = result.forecast(math.ceil((test.t.max() - train.t.max()) / step))
    if axis.is_calendar:
        forecast["time"] = forecast.time.dt.year.astype(int)
    scored = pd.merge_asof(test, forecast, left_on="t", right_on="time", direction="nearest")
    rmse = float(np.sqrt(np.mean((scored.y - scored["mean"]) ** 2)))
    ratio = rmse / entry["published"]["extrapolation"]["rmse"]["ABCD-accuracy"]
    return ratio, float(scored.y.between(scored.lo95, scored.hi95).mean()), result.model.expression


def main() -> None:
    series = published(abcd_parser(__doc__).parse_args().folder)
    ratios, coverages, expressions = zip(*in_parallel(run, series.values()), strict=True)
    for name, ratio, coverage, expression in zip(series, ratios, coverages, expressions, strict=True):
        print(f"{name:<18} RMSE ratio {ratio:5.2f}  coverage {coverage:4.2f}  {expression}")
    verdict("geometric-mean RMSE over ABCD-accuracy's", float(np.exp(np.mean(np.log(ratios)))), high=0.90)
    verdict("95% coverage, mean over series", float(np.mean(coverages)), low=0.90)


if __name__ == "__main__":
    main()
