"""How often a holiday, a day of the month or a regressor is said to matter when none does.

Each series has calendar cycles and one kind of noise. It is given US holidays and three unrelated regressors: white
noise, a random walk and a switch. False findings of other types are counted too.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from common import in_parallel, verdict
from scipy.signal import lfilter

import statistician

LAYOUTS = {"150 months": (150, "MS"), "400 days": (400, "D"), "2,500 days": (2_500, "D"), "20,000 hours": (20_000, "h")}
_AHEAD = 12


def run(job: tuple[str, int]) -> set[str]:
    """The types of the false findings."""
    layout, seed = job
    (n, frequency), rng = LAYOUTS[layout], np.random.default_rng([seed, len(layout), LAYOUTS[layout][0]])
    times, shocks = (
        pd.date_range("2005-01-01", periods=n + _AHEAD, freq=frequency),
        rng.standard_normal((4, n + _AHEAD)),
    )
    noise = (shocks[0], lfilter([1], [1, -0.8], shocks[0]), shocks[0].cumsum(), rng.standard_t(3, len(times)))[seed % 4]
    cycle, period = {"MS": ("year", 12), "D": ("week", 7), "h": ("day", 24)}[frequency]
    values = 1_000 + 3 * np.sin(2 * np.pi * np.arange(len(times)) / period) + noise
    values[n:] = np.nan
    known = {"white": shocks[1], "walk": shocks[2].cumsum(), "switch": 1 * (shocks[3] > 1.3)}
    frame = pd.DataFrame({"time": times, "y": values, **known})
    result = statistician.analyze(frame, value="y", regressor=list(known), holidays="US", backtest=False, jobs=1)
    return {finding.type for finding in result.findings if getattr(finding, "cycle", None) != cycle}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    seeds = range(parser.parse_args().seeds)
    for layout in LAYOUTS:
        false = Counter(name for names in in_parallel(run, [(layout, seed) for seed in seeds]) for name in names)
        verdict(f"{layout}: runs with a false effect; all {dict(false)}", false["effect"] / len(seeds), high=0.05)


if __name__ == "__main__":
    main()
