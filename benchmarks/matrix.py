"""The matrix search: planted structure, noise, speed and real data, with default options.

A miss is simpler when it has fewer productions than the truth. Run `speed` on an idle machine.
"""

import argparse
import statistics
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import in_parallel, measured, verdict
from matrices import TRUTHS, simulate

import statistician


def found(job: tuple[str, float, int, float]) -> str:
    name, noise, seed, gaps = job
    values = simulate(name, noise, seed)
    values[np.random.default_rng(seed).random(values.shape) < gaps] = np.nan
    return statistician.analyze_matrix(values, jobs=1).model.expression


def productions(expression: str) -> int:
    return expression.count("+") + expression.count("S")


def planted(seeds: range) -> None:
    right, simpler = {}, []
    for noise, gaps, target in ((1, 0, 8.5), (3, 0, 7), (10, 0, 3), (1, 0.2, None)):
        jobs = [(name, noise, seed, gaps) for name, seed in product(TRUTHS, seeds)]
        answers = zip(jobs, in_parallel(found, jobs), strict=True)
        misses = [(job[0], answer) for job, answer in answers if answer not in TRUTHS[job[0]]]
        right[noise, gaps] = (len(jobs) - len(misses)) / len(seeds)
        print("  missed:", "; ".join(f"{name} as {answer}" for name, answer in misses))
        label = f"noise variance {noise}{f', {gaps:.0%} missing' * bool(gaps)}: right of 10"
        verdict(label, right[noise, gaps], low=target or right[1, 0] - 1)
        simpler += [productions(answer) < productions(TRUTHS[name][0]) for name, answer in misses]
    verdict(f"share of the {len(simpler)} misses that are simpler", np.mean(simpler), low=0.9)


def null(job: tuple[str, int]) -> str:
    kind, seed = job
    rng = np.random.default_rng(seed)
    if kind == "noise":
        values = rng.standard_normal([(200, 200), (100, 10), (30, 60), (15, 5)][seed % 4])
    else:
        values = rng.permutation(simulate(("random walk", "LDS")[seed % 2], 1, seed))
    return statistician.analyze_matrix(values, jobs=1).model.expression


def nulls() -> None:
    plain = [answer == "G" for answer in in_parallel(null, [("noise", seed) for seed in range(200)])]
    verdict("pure noise of four shapes gives G", np.mean(plain), low=0.98)
    shuffled = in_parallel(null, [("shuffled", seed) for seed in range(6)])
    verdict("chains in 6 shuffled walks", sum("C" in answer for answer in shuffled), high=0)


def speed() -> None:
    def run(name: str, n: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(simulate(name, 1, 0, n)).add_prefix("v").to_csv(file := Path(folder, "m.csv"), index=False)
            return measured("-m", "statistician", "matrix", file, "--format", "none", "-o", folder)

    deep = ("BCTF", "sparse coding", "LDS")  # these reach the third level
    runs = [run(name, 200) for name in deep]
    verdict("200 x 200: median seconds", statistics.median(seconds for seconds, _ in runs), high=60)
    verdict("200 x 200: peak memory in GB", max(memory for _, memory in runs), high=2)
    for n, (seconds, memory) in {200: runs[-1], **{n: run(deep[-1], n) for n in (600, 2_000)}}.items():
        print(f"{deep[-1]}, {n:,} x 200: {seconds:.0f} s, {memory:.2f} GB")


def real(folder: Path) -> None:
    walk = statistician.analyze_matrix(folder / "mocap_walk.csv")
    print("walking:", walk.model.expression)
    verdict(
        "walking: correlated steps of a row chain",
        sum(f.within == "chain" for f in walk.findings if f.within_axis == "rows"),
        low=1,
    )
    senate = statistician.analyze_matrix(folder / "senate111.csv")
    print(
        "Senate:",
        senate.model.expression,
        [(r.expression, round(r.gain, 1)) for r in senate.facts.rivals if r.name == "co-clustering"],
    )
    rows = senate.rows()
    sides = rows.cluster if "cluster" in rows else rows.factor1 > 0
    counts = pd.crosstab(sides, rows.label.str.contains("(R-", regex=False))
    verdict("Senate: purity of the groups or of the first factor", counts.max(axis=1).sum() / len(rows), low=0.95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["planted", "nulls", "speed", "real"])
    parser.add_argument("folder", nargs="?", type=Path, help="for `real`: senate111.csv and mocap_walk.csv")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=10)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    {"planted": lambda: planted(seeds), "nulls": nulls, "speed": speed, "real": lambda: real(given.folder)}[
        given.part
    ]()


if __name__ == "__main__":
    main()
