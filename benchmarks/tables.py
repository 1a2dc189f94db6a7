"""Invented tables with known structure, and the standard splits of real ones."""

import numpy as np
import pandas as pd


def standard_split(table: pd.DataFrame, number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Nine tenths to train on, and the rest (Hernández-Lobato and Adams, 2015)."""
    rng = np.random.RandomState(1)
    order = [rng.permutation(len(table)) for _ in range(number + 1)][-1]
    return table.iloc[order[: round(0.9 * len(table))]], table.iloc[order[round(0.9 * len(table)) :]]


def smooth_function(x: np.ndarray, outputs: int, rng: np.random.Generator, speed: float = 1.0) -> np.ndarray:
    """(n, outputs): nearly draws from a Gaussian process of variance 1."""
    angles = speed * x @ rng.normal(size=(x.shape[1], 30)) / x.shape[1] ** 0.5 + rng.uniform(0, 2 * np.pi, 30)
    return np.sin(angles) @ rng.normal(size=(30, outputs)) / 15**0.5


def step(n: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n)
    return pd.DataFrame({"x": x, "y": (x > 0) + 0.05 * rng.normal(size=n)})


def smooth(n: int, seed: int) -> pd.DataFrame:
    """`y` depends on a, b and c, and only a and b interact. Of the idle columns, `echo` follows a."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (n, 6)), columns=list("abcdef"))
    table["echo"], table["site"] = table.a + rng.normal(size=n), rng.choice(list("pqrs"), n)
    a, b, c = table.a, table.b, table.c
    return table.assign(y=np.sin(1.5 * a) + 0.4 * a * b + 0.3 * b**2 + 0.5 * c + 0.3 * rng.normal(size=n))


def independent(n: int, seed: int) -> pd.DataFrame:
    """Columns of many shapes that have nothing to do with one another."""
    rng = np.random.default_rng(seed)
    shapes = rng.normal(size=n), rng.uniform(size=n), rng.lognormal(size=n), rng.poisson(2, n), rng.random(n) < 0.3
    noise = (rng.normal(size=n), rng.standard_t(3, n), rng.exponential(size=n))[seed % 3]
    return pd.DataFrame(np.array([*shapes, noise], float).T, columns=list("abcdey"))


def two_views(n: int, shared: int, curved: bool, seed: int) -> pd.DataFrame:
    """Views a0 to a5 and b0 to b5, each with the shared factors and one of its own."""
    rng = np.random.default_rng(seed)
    common, views = rng.normal(size=(n, shared)), []
    for _ in range(2):
        x = np.c_[common, rng.normal(size=n)]
        views.append(smooth_function(x, 6, rng, 0.7) if curved else x @ rng.normal(size=(shared + 1, 6)))
    names = [f"{view}{k}" for view in "ab" for k in range(6)]
    return pd.DataFrame(np.hstack(views) + 0.1 * rng.normal(size=(n, 12)), columns=names)


def sheet(n: int, factors: int, seed: int) -> pd.DataFrame:
    """Ten columns that are smooth functions of a few factors."""
    rng = np.random.default_rng(seed)
    values = smooth_function(rng.normal(size=(n, factors)), 10, rng) + 0.1 * rng.normal(size=(n, 10))
    return pd.DataFrame(values).add_prefix("c")


def clusters(n: int, columns: int, count: int, model: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of a random Gaussian mixture, whose components overlap a little, and each row's component."""
    fixed, rng = np.random.default_rng(model), np.random.default_rng([model, seed, 1])
    centres, roots = 0.7 * fixed.normal(size=(count, columns)), fixed.normal(size=(count, columns, columns))
    z, roots = rng.integers(count, size=n), (roots + 2 * np.eye(columns)) / (2 * columns**0.5 + 2)
    return centres[z] + np.einsum("nij,nj->ni", roots[z], rng.normal(size=(n, columns))), z
