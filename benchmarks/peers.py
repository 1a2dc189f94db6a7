"""Forecast accuracy and CPU time on nine collections, against release f7bbcea and against Chronos-2.

Each series is forecast on its own, on one thread, and scored as in competitions.py. Chronos-2 is downloaded from
Hugging Face on first use.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import in_parallel, verdict
from competitions import Job, ours, sample, scores

RELEASE = {  # MASE and MSIS at f7bbcea
    "M3-monthly": (0.788, 5.73),
    "M3-quarterly": (1.065, 9.06),
    "M3-yearly": (2.698, 21.97),
    "M1-monthly": (1.009, 7.76),
    "Tourism-monthly": (1.386, 10.28),
    "Tourism-quarterly": (1.534, 11.51),
    "hospital": (0.748, 4.91),
    "M4-hourly": (0.891, 7.07),
    "M4-weekly": (1.633, 12.12),
}
FILES = {  # file, the series taken, horizon, pandas frequency, season
    "hospital": ("hospital.csv.gz", slice(None), 12, "MS", 12),
    "M4-hourly": ("m4_hourly.csv.gz", slice(5, None, 35), 48, "h", 24),
    "M4-weekly": ("m4_weekly.csv.gz", slice(3, None, 24), 13, "W", 1),  # M4 scales weekly errors by single steps
}
SAMPLED = ("M4-hourly", "M4-weekly")  # too few series for a verdict of their own against the release
MEASURES = ("MASE", "MSIS")
Method = Callable[[Job], tuple[float, float, float]]


def collection(name: str, folder: Path, every: int) -> list[Job]:
    if name not in FILES:
        return sample(name, 0, every)
    file, taken, horizon, frequency, season = FILES[name]
    series = [rows.to_numpy(float) for _, rows in pd.read_csv(folder / file).groupby("series", sort=False).value]
    return [(values[:-horizon], values[-horizon:], frequency, season) for values in series[taken][::every]]


@cache
def _pipeline() -> Any:
    import torch
    import transformers
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos(job: Job) -> tuple[float, float, float]:
    quantiles, _ = _pipeline().predict_quantiles([job[0]], len(job[1]), quantile_levels=[0.5, 0.025, 0.975])
    return scores(job, *quantiles[0][0].numpy().T)


METHODS: dict[str, Method] = {"ours": ours, "chronos": chronos}


@cache
def _warm_up(method: Method) -> None:
    """Loading a model or compiled code is no series' cost."""
    method(sample("M3-monthly", 0, 1000)[0])


def timed(method: Method, job: Job) -> tuple[float, float, float, float]:
    _warm_up(method)
    start = time.process_time()
    return *method(job), time.process_time() - start


def measure(name: str, method: str, jobs: list[Job], processes: int | None) -> np.ndarray:
    """The mean MASE and MSIS."""
    mase, msis, coverage, seconds = np.mean(in_parallel(partial(timed, METHODS[method]), jobs, processes), axis=0)
    figures = f"MASE {mase:.3f}, MSIS {msis:.2f}, coverage {coverage:.3f}, {seconds:.3f} CPU s a series"
    print(f"{name}, {len(jobs)} series, {method}: {figures}", flush=True)
    return np.array([mase, msis])


def verdicts(name: str, other: str, ratios: np.ndarray, high: float) -> None:
    for label, ratio in zip(MEASURES, ratios, strict=True):
        verdict(f"{name}: {label} over {other}'s", ratio, high=high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=", ".join(file for file, *_ in FILES.values()))
    parser.add_argument("--only", choices=RELEASE, action="append")
    parser.add_argument("--every", type=int, default=1, help="above 1, nothing is compared with the release")
    parser.add_argument("--method", choices=METHODS)
    parser.add_argument("--processes", type=int, help="by default one a core")
    arguments = parser.parse_args()
    methods = [arguments.method] if arguments.method else METHODS
    over_release = {}
    for name in arguments.only or RELEASE:
        jobs = collection(name, arguments.folder, arguments.every)
        found = {method: measure(name, method, jobs, arguments.processes) for method in methods}
        if "ours" in found and arguments.every == 1:
            over_release[name] = found["ours"] / RELEASE[name]
            if name not in SAMPLED:
                verdicts(name, "the release", over_release[name], high=1.03)
        if found.keys() == METHODS.keys():
            verdicts(name, "Chronos-2", found["ours"] / found["chronos"], high=1)
    if over_release.keys() == RELEASE.keys():
        verdicts("Mean of the nine", "the release", np.mean(list(over_release.values()), axis=0), high=1.01)


if __name__ == "__main__":
    main()
