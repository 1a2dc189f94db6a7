"""embed: the oil-flow map against GPy's, and planted factors."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from common import in_parallel, measured, run_parts, verdict
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

import statistician


def neighbour_errors(points: np.ndarray, labels: np.ndarray) -> int:
    return int(np.sum(labels[KDTree(points).query(points, 2)[1][:, 1]] != labels))


def oil_flow(folder: Path) -> None:
    import GPy

    values = pd.read_csv(folder / "oil_flow.csv")
    labels = values.pop("regime").to_numpy()
    with tempfile.TemporaryDirectory() as out:
        seconds, memory = measured(
            "-m", "statistician", "embed", folder / "oil_flow.csv", "--label", "regime", "-o", out
        )
        ours = pd.read_csv(Path(out) / "embedding.csv")[["z1", "z2"]].to_numpy()
    np.random.seed(0)
    start, centred = time.perf_counter(), (values - values.mean()).to_numpy()
    peer = GPy.models.BayesianGPLVM(centred, 10, kernel=GPy.kern.RBF(10, ARD=True), num_inducing=50)
    peer.likelihood.variance = centred.var() / 100
    with threadpool_limits(1):  # more threads slow it down
        peer.optimize(max_iters=1000)
    theirs, weights = time.perf_counter() - start, 1 / peer.kern.lengthscale.values
    errors = neighbour_errors((peer.X.mean.values * weights)[:, np.argsort(-weights)[:2]], labels)
    print(f"GPy: {errors} errors in {theirs:.0f} s. Ours, the whole command: {seconds:.0f} s and {memory:.2f} GB")
    verdict("Oil flow: nearest-neighbour errors", neighbour_errors(ours, labels), high=3)
    verdict("Oil flow: time over GPy's", seconds / theirs, high=1)


def views_run(case: tuple[bool, int]) -> bool:
    curved, seed = case
    table, shared = tables.two_views(300, 1 + seed % 2, curved, seed), 1 + seed % 2
    result = statistician.embed(table, view=[table.columns[:6], table.columns[6:]], jobs=1)
    return sorted(factor.views for factor in result.findings) == [(0,), *[(0, 1)] * shared, (1,)]


def sheet_run(seed: int) -> tuple[bool, bool]:
    model = statistician.embed(tables.sheet(300, 1 + seed % 3, seed), jobs=1).model
    return model.dimensions == 1 + seed % 3, model.depth == 1


def noise_run(seed: int) -> bool:
    return bool(statistician.embed(tables.independent(200, seed), jobs=1).findings)


def planted(folder: Path) -> None:
    for curved in (False, True):
        right = sum(in_parallel(views_run, [(curved, seed) for seed in range(10)]))
        verdict(f"{'Curved' if curved else 'Straight'} views: shared and private right, of 10", right, low=9)
    print(
        "One view: right number of factors {} of 12, depth 1 in {}".format(
            *np.sum(in_parallel(sheet_run, range(12)), 0)
        )
    )
    print(f"Tables of noise with any factor: {sum(in_parallel(noise_run, range(300)))} of 300")


if __name__ == "__main__":
    run_parts(__doc__, "holds oil_flow.csv, with its labels in the column regime", (oil_flow, planted))
