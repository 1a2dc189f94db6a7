"""density: likelihood against batch and online EM, shards, speed, memory, planted blocks and sorted files."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tables
from common import in_parallel, measured, run_parts, verdict
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import statistician
from statistician.models.density import learning, warm
from statistician.models.density.nodes import Sum


def warmed(x: np.ndarray, count: int) -> Sum:
    sample = warm.Sample(x, tuple(range(x.shape[1])), (0,) * x.shape[1])
    return warm.fit_mixture(sample, count, 3, np.random.default_rng(0)).root(sample)


def online_em(train: np.ndarray, test: np.ndarray, count: int, power: float, batch: int) -> float:
    """Stepwise EM (Cappé and Moulines, 2009), started as ours is, on half of the rows."""
    u, half, d = np.c_[np.ones(len(train)), train], len(train) // 2, train.shape[1]
    r = GaussianMixture(count, n_init=3, reg_covar=1e-4, random_state=0).fit(train[:half]).predict_proba(train[:half])
    moments = np.einsum("nk,ni,nj->kij", r, u[:half], u[:half]) / half

    def logs(x: np.ndarray) -> np.ndarray:
        each = ((m[0, 0], m[1:] / m[0, 0]) for m in moments + 1e-10 * np.eye(d + 1))
        parts = ((w, m[:, 0], m[:, 1:] - np.outer(m[:, 0], m[:, 0]) + 1e-4 * np.eye(d)) for w, m in each)
        return np.array([np.log(w) + multivariate_normal(m, c, True).logpdf(x) for w, m, c in parts]).T

    for t, own in enumerate(np.array_split(u[half:], (len(u) - half) // batch), half // batch):
        step = (t + 2) ** -power
        moments += step * (np.einsum("nk,ni,nj->kij", softmax(logs(own[:, 1:]), 1), own, own) / len(own) - moments)
    return logsumexp(logs(test), axis=1).mean()


def fold_run(count: int, sizes: tuple[int, ...], case: tuple[np.ndarray, np.ndarray]) -> list[float]:
    train, test = case
    with threadpool_limits(1):
        ours = [statistician.density(train, shards=n, jobs=1).log_density(test).mean() for n in (1, 5)]
        shuffled, half = np.random.default_rng(0).permutation(train), len(train) // 2
        equal = learning.log_density(learning.learn(warmed(shuffled[:half], count), shuffled[half:]).root, test).mean()
        batch = {size: GaussianMixture(size, random_state=0).fit(train) for size in sizes}
        by_bic = min(batch.values(), key=lambda model: model.bic(train))
        online = [online_em(shuffled, test, count, *how) for how in product((0.6, 0.75, 0.9, 1), (20, 50, 100))]
    return [*ours, equal, batch[count].score(test), by_bic.score(test), *online]


def likelihood(folder: Path) -> None:
    banknote, abalone = (
        pd.read_csv(folder / "banknote.csv").iloc[:, :4],
        pd.read_csv(folder / "abalone.csv").iloc[:, 1:],
    )
    abalone["rings"] = abalone.rings + np.random.default_rng(0).uniform(-0.5, 0.5, len(abalone))
    sizes = 1, 2, 4, 6, 8, 12, 16, 20, 24, 32
    for name, table, count, floor in (("Banknote", banknote, 16, -2.45), ("Abalone", abalone, 8, -0.45)):
        x = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
        cases = [(x[train], x[test]) for train, test in KFold(10, shuffle=True, random_state=0).split(x)]
        ours, sharded, equal, batch, by_bic, *online = np.mean(in_parallel(partial(fold_run, count, sizes), cases), 0)
        print(
            f"{name}, K = {count}: ours {equal:.2f}, batch EM {batch:.2f}, online EM {max(online):.2f}. By BIC "
            f"{by_bic:.2f}"
        )
        verdict(f"{name}: ten-fold log-likelihood", ours, low=floor)
        verdict("  over batch EM, at equal K", equal - batch, low=-0.1)
        verdict("  over batch EM with K by BIC", ours - by_bic, low=-0.2)
        verdict("  over the best of 12 online EM schedules, at equal K", equal - max(online), low=0)
        verdict("  five shards over one", sharded - ours, low=-0.15)


def numpy_loop(root: Sum, x: np.ndarray) -> None:
    """The same update with whole matrices, one row at a time, and all components at once."""
    leaves, d, eye = root.children[:-1], x.shape[1], np.eye(x.shape[1])
    alpha = root.alpha[:-1]
    m, kappa, s, nu = (np.array([getattr(leaf, name) for leaf in leaves]) for name in ("mean", "kappa", "scale", "nu"))
    for row in x:
        delta, c, w = row - m, kappa / (kappa + 1), np.linalg.inv(s)
        logs = gammaln((nu + 1) / 2) - gammaln((nu + 1 - d) / 2) + d / 2 * np.log(c) - np.linalg.slogdet(s)[1] / 2
        r = softmax(np.log(alpha) + logs - (nu + 1) / 2 * np.log1p(c * np.einsum("ki,kij,kj->k", delta, w, delta)))
        p, means, nus = np.array([1 - r, r]), np.array([m, m + delta / (kappa + 1)[:, None]]), np.array([nu, nu + 1])
        later = np.linalg.inv(s + np.einsum("k,ki,kj->kij", c, delta, delta))
        precisions = nus[..., None, None] * np.array([w, later])
        inverse = np.linalg.inv(np.einsum("bk,bkij->kij", p, precisions))
        m = np.einsum("kij,kj->ki", inverse, np.einsum("bk,bkij,bkj->ki", p, precisions, means))
        g, apart = inverse @ precisions, np.einsum("bki,bkij,bkj->bk", means - m, precisions, means - m)
        spread = (np.einsum("bkij,bkji->bk", g, g) + np.einsum("bkii->bk", g) ** 2) / nus
        kappa = d / np.sum(p * (d / np.array([kappa, kappa + 1]) + apart), axis=0)
        nu = np.maximum(d * (d + 1) / np.sum(p * (spread + np.einsum("bkij,bkji->bk", g - eye, g - eye)), axis=0), d)
        s, total = nu[:, None, None] * inverse, alpha.sum()
        a, b = (alpha + r) / (total + 1), (alpha + 1) * (alpha + 2 * r) / ((total + 1) * (total + 2))
        alpha = a * np.sum(a - b) / np.sum(b - a**2)


def speed(folder: Path) -> None:
    x = tables.clusters(204_000, 8, 8, 0, 0)[0]
    root, rates = warmed(x[:4000], 8), []
    learning.learn(root, x[:10])
    for loop, n in ((numpy_loop, 5000), (learning.learn, 200_000)):
        start = time.perf_counter()
        with threadpool_limits(1):
            loop(root, x[-n:])
        rates.append(n / (time.perf_counter() - start))
    print(f"Rows a second: {rates[1]:,.0f} against {rates[0]:,.0f}")
    verdict("Speed over a NumPy row loop", rates[1] / rates[0], low=30)


def _written(path: Path, parts: Iterator[np.ndarray]) -> Path:
    with path.open("wb") as file:
        for k, part in enumerate(parts):
            table = pa.table([*part.round(5).T], [f"c{j}" for j in range(part.shape[1])])
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=k == 0))
    return path


def scale(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as own:
        command, costs = partial(measured, "-m", "statistician", "density", "-o", Path(own, "out")), []
        for parts in (5, 50):
            path = _written(Path(own, "t.csv"), (tables.clusters(100_000, 8, 8, 0, k)[0] for k in range(parts)))
            costs.append(command(path))
            print(f"{parts / 10} million rows: {costs[-1][0]:.0f} s and {costs[-1][1]:.3f} GB", flush=True)
        verdict("Growth of peak memory, in per cent", 100 * (costs[1][1] / costs[0][1] - 1), high=10)
        one, two = (command(path, "--shards", 2, "--jobs", jobs)[0] for jobs in (1, 2))
        verdict(f"Two processes over one, whole command ({one:.0f} s and {two:.0f} s)", one / two, low=1.6)


def blocks_run(seed: int) -> tuple[bool, float]:
    """Eight independent blocks of six columns, each a mixture of three, with the columns shuffled."""
    x = np.hstack([tables.clusters(10_000, 6, 3, 8 * seed + k, 0)[0] for k in range(8)])
    order = np.random.default_rng(seed).permutation(48)
    result = statistician.density(pd.DataFrame(x[:, order], columns=[f"b{j // 6}c{j % 6}" for j in order]), jobs=1)
    named = sorted(sorted(one.names) for one in result.findings if one.type == "block")
    gain = -max(trial.gain for trial in result.facts.trials if trial.family == "mixture")
    return named == [[f"b{k}c{j}" for j in range(6)] for k in range(8)], gain * (result.model.family == "network")


def noise_run(seed: int) -> list[bool]:
    found = {one.type for one in statistician.density(tables.independent(1000, seed), jobs=1).findings}
    gaussian = statistician.density(np.random.default_rng(seed).normal(size=(1000, 5)), jobs=1).findings
    return [bool(gaussian), *(kind in found for kind in ("kind", "block", "outlier"))]


def planted(folder: Path) -> None:
    right, gains = zip(*in_parallel(blocks_run, range(4)), strict=True)
    verdict("48 columns: the network's least gain over the best mixture", min(gains), low=1e-3)
    verdict("  runs that name exactly the planted blocks, of 4", sum(right), low=4)
    counts = np.sum(in_parallel(noise_run, range(40)), axis=0)
    print(
        "Of 40 tables of noise. Gaussian: any finding {}. Other shapes: kinds {}, blocks {}, unusual rows {}".format(
            *counts
        )
    )


def order(folder: Path) -> None:
    (x, z), test = tables.clusters(500_000, 8, 8, 1, 0), tables.clusters(20_000, 8, 8, 1, 1)[0]
    with tempfile.TemporaryDirectory() as own:
        paths = (_written(Path(own, "t.csv"), iter([rows])) for rows in (x[np.argsort(z, kind="stable")], x))
        ours, shuffled = (
            statistician.density(path).log_density(pd.DataFrame(test).add_prefix("c")).mean() for path in paths
        )
    verdict("500,000 rows sorted by group, over the shuffled copy", ours - shuffled, low=-0.2)


if __name__ == "__main__":
    run_parts(__doc__, "holds banknote.csv and abalone.csv", (likelihood, planted, order, speed, scale))
