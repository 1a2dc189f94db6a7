"""Planted truth: how often a pattern is found in noise, and how often a real one is missed.

Monthly series of 150 points around a level of 50, with noise of unit standard deviation. Default options,
but no backtest, which does not affect the findings.
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import in_parallel, verdict
from scipy.signal import lfilter

import statistician
from statistician.facts.findings import AnyFinding

MONTHS = pd.date_range("2005-01-01", periods=1_500, freq="MS")
NULLS = ("white noise", "random walk", "AR(1) at 0.8", "Student-t(3)")
PLANTS = ("trend", "period 12", "period 7.3", "level shift", "outlier", "trend and growing season")


def simulate(kind: str, rng: np.random.Generator, strength: float, n: int) -> tuple[np.ndarray, dict[str, float]]:
    """The values, and each planted finding's direction, period or row."""
    t, noise = np.arange(n), rng.standard_normal(n)
    sign, row, phase = rng.choice([-1, 1]), int(rng.integers(25, n - 25)), rng.uniform(0, 2 * np.pi)

    def wave(period: float) -> np.ndarray:
        return np.sin(2 * np.pi * t / period + phase)

    nulls = (noise, noise.cumsum(), lfilter([1], [1, -0.8], rng.standard_normal(n + 50))[50:], rng.standard_t(3, n))
    if kind in NULLS:
        return nulls[NULLS.index(kind)], {}
    signal, truth = {
        "trend": (sign * 3 * t / n, {"trend": sign}),
        "period 12": (wave(12), {"period": 12}),
        "period 7.3": (wave(7.3), {"period": 7.3}),
        "level shift": (sign * 2.5 * (t >= row), {"change": row}),
        "outlier": (sign * 7 * (t == row), {"outlier": row}),
        "trend and growing season": (8 * t / n + (1 + 2 * t / n) * wave(12), {"trend": 1, "period": 12}),
    }[kind]
    return strength * signal + noise, truth


def is_right(finding: AnyFinding, truth: dict[str, float]) -> bool:
    if finding.type not in truth:
        return False
    planted = truth[finding.type]
    if finding.type == "trend":
        return finding.direction == ("up" if planted > 0 else "down")
    if finding.type == "period":
        return abs(finding.period / (365.25 / 12) / planted - 1) <= 0.03
    steps_off = abs(MONTHS.get_loc(finding.time) - planted)
    return steps_off == 0 if finding.type == "outlier" else steps_off <= 3 and finding.what == "level"


class Outcome(NamedTuple):
    found: bool  # everything that was planted
    false: set[str]  # the types of the false findings
    is_flat: bool  # one flat phase


def run(job: tuple[str, int, float, int]) -> Outcome:
    kind, seed, strength, n = job
    values, truth = simulate(kind, np.random.default_rng([seed, (*NULLS, *PLANTS).index(kind)]), strength, n)
    result = statistician.analyze(pd.Series(50 + values, MONTHS[:n]), backtest=False, jobs=1)
    right = [finding for finding in result.findings if is_right(finding, truth)]
    return Outcome(
        {finding.type for finding in right} == set(truth),
        {finding.type for finding in result.findings if finding not in right},
        [phase.direction for phase in result.phases] == ["flat"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--strength", type=float, default=1.0, help="multiplies every planted signal")
    parser.add_argument("--points", type=int, default=150, help="up to 1,500")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    overall: Counter[str] = Counter()
    for kind in (*NULLS, *PLANTS):
        results = in_parallel(run, [(kind, seed, arguments.strength, arguments.points) for seed in seeds])
        false = Counter(name for result in results for name in result.false)
        if kind in NULLS:
            overall += false
            worst = max(false[name] for name in ("period", "change", "trend"))
            verdict(f"{kind}: commonest false pattern {dict(false)}", worst / len(seeds), high=0.10)
        else:
            verdict(f"{kind}: found", np.mean([result.found for result in results]), low=0.90)
            verdict(f"{kind}: with extras {dict(false)}", np.mean([bool(r.false) for r in results]), high=0.10)
        if kind in ("white noise", "Student-t(3)"):
            verdict(f"{kind}: one flat phase", np.mean([result.is_flat for result in results]), low=0.95)
    for name in ("period", "change", "trend"):
        verdict(f"all nulls: false {name}", overall[name] / len(seeds) / len(NULLS), high=0.05)


if __name__ == "__main__":
    main()
