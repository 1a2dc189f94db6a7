"""regress: test log-likelihood on real tables, gains over a stationary GP, planted effects, and time and memory."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from common import in_parallel, measured, run_parts, verdict

import statistician

TARGETS = {"concrete": -3.05, "energy": -0.65, "power_plant": -2.79, "kin8nm": 1.29}


def run(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """One whole command, with its report."""
    with tempfile.TemporaryDirectory() as name:
        folder, target = Path(name), train.columns[-1]
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        words = folder / "train.csv", "--target", target, "--predict", folder / "test.csv", "-o", folder / "out"
        seconds, memory = measured("-m", "statistician", "regress", *words)
        found = pd.read_csv(folder / "out" / "predictions.csv").set_axis(test.index)
        depth = json.loads((folder / "out" / "result.json").read_bytes())["model"]["depth"]
    coverage = test[target].between(found.lo95, found.hi95).mean()
    return {"fit": found.log_density.mean(), "coverage": coverage, "depth": depth, "seconds": seconds, "GB": memory}


def real(folder: Path) -> None:
    for name, target in TARGETS.items():
        table = pd.read_csv(folder / f"{name}.csv")
        runs = pd.DataFrame([run(*tables.standard_split(table, number)) for number in range(3)])
        print(runs.round(3).to_string())
        verdict(f"{name}: test log-likelihood", runs.fit.mean(), low=target)
        if name == "kin8nm":
            verdict(f"{name}: least depth", runs.depth.min(), low=2)


def gain_over_stationary(split: tuple[pd.DataFrame, pd.DataFrame]) -> tuple[float, float]:
    import GPy

    train, test = split
    result = statistician.regress(train, train.columns[-1], predict=test, jobs=1)
    (x, y), (new_x, new_y) = (np.hsplit(((own - train.mean()) / train.std()).to_numpy(), 2) for own in split)
    peers = [
        GPy.models.GPRegression(x, y, GPy.kern.RBF(1, lengthscale=start), noise_var=0.1) for start in (0.1, 0.3, 1)
    ]
    for peer in peers:
        peer.optimize()
    best = max(peers, key=lambda peer: peer.log_likelihood())
    theirs = best.log_predictive_density(new_x, new_y).mean() - np.log(train.iloc[:, -1].std())
    return result.predictions.log_density.mean() - theirs, result.model.depth


def uneven(folder: Path) -> None:
    motorcycle = pd.read_csv(folder / "motorcycle.csv")
    cases = {
        "motorcycle": [tables.standard_split(motorcycle, number) for number in range(20)],
        "step": [(tables.step(200, seed), tables.step(1000, 100 + seed)) for seed in range(6)],
    }
    for name, splits in cases.items():
        gains, depths = np.array(in_parallel(gain_over_stationary, splits)).T
        print(f"{name}: gains {gains.round(2).tolist()}, depths {depths.tolist()}")
        verdict(f"{name}: nats over a stationary GP", gains.mean(), low=0.2)


def planted_run(seed: int) -> list[bool]:
    result = statistician.regress(tables.smooth(400, seed), "y", jobs=1)
    effects = {finding.name for finding in result.findings if finding.type == "effect"}
    pairs = [set(finding.names) for finding in result.findings if finding.type == "interaction"]
    return [effects == set("abc"), result.model.depth == 1, pairs == [set("ab")]]


def noise_run(seed: int) -> list[str]:
    return [finding.text for finding in statistician.regress(tables.independent(200, seed), "y", jobs=1).findings]


def planted(folder: Path) -> None:
    columns, depth, interactions = np.sum(in_parallel(planted_run, range(10)), axis=0)
    verdict("Exactly the right columns matter, of 10", columns, low=9)
    verdict("A smooth function gets depth 1, of 10", depth, low=9)
    print(f"Exactly the right interaction: {interactions} of 10")
    false = [texts for texts in in_parallel(noise_run, range(30)) if texts]
    print(f"Tables of noise with any finding: {len(false)} of 30", *false)


def speed(folder: Path) -> None:
    for n, limit in ((1000, 120), (10_000, 480)):
        found = run(tables.smooth(n, 0), tables.smooth(1000, 1))
        verdict(f"{n:,} rows: seconds", found["seconds"], high=limit)
        verdict(f"{n:,} rows: GB", found["GB"], high=3)


if __name__ == "__main__":
    folder = f"holds motorcycle.csv and {', '.join(TARGETS)} as CSV, target last"
    run_parts(__doc__, folder, (real, uneven, planted, speed))
