"""Invented groups and recordings with known structure."""

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.signal import lfilter


def _table(values: np.ndarray, truth: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("c").assign(truth=truth)


def pinwheel(seed: int, each: int = 100) -> pd.DataFrame:
    """Five curved arms (Johnson et al., 2016)."""
    rng, arm = np.random.default_rng(seed), np.repeat(np.arange(5), each)
    u, v = rng.normal(1, 0.3, len(arm)), rng.normal(0, 0.05, len(arm))
    t = 2 * np.pi * arm / 5 + 0.25 * np.exp(u)
    return _table(10 * np.c_[u * np.cos(t) + v * np.sin(t), v * np.cos(t) - u * np.sin(t)], arm)


def _seen(x: np.ndarray, columns: int, rng: np.random.Generator) -> np.ndarray:
    y = x @ rng.normal(size=(x.shape[1], columns))
    return y + 0.1 * y.std(0) * rng.normal(size=y.shape)


def mixture(n: int, groups: int, seed: int, columns: int = 5) -> pd.DataFrame:
    """Gaussian groups around a circle, each 6 standard deviations from the next."""
    rng = np.random.default_rng(seed)
    z = rng.integers(groups, size=n)
    angles, radius = 2 * np.pi * z / groups, 3 / np.sin(np.pi / groups) if groups > 1 else 0
    return _table(_seen(radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(size=(n, 2)), columns, rng), z)


def _turn(period: float, decay: float) -> np.ndarray:
    angle = 2 * np.pi / period
    return decay * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def linear(n: int, seed: int, columns: int = 5, freedom: float = 1e6) -> pd.DataFrame:
    """A cycle of 20 steps and a slow wander. With few degrees of freedom, the shocks have heavy tails."""
    rng, step = np.random.default_rng(seed), block_diag(_turn(20, 0.97), 0.9)
    x = rng.standard_t(freedom, (n, 3))
    for t in range(1, n):
        x[t] += step @ x[t - 1]
    return _table(_seen(x, columns, rng), np.zeros(n, int))


def switching(n: int, regimes: int, seed: int, columns: int = 5) -> pd.DataFrame:
    """Stays of about 60 steps in: a cycle of 8 steps, a steady level elsewhere, and a cycle of 20 steps."""
    rng = np.random.default_rng(seed)
    z = np.cumsum((rng.random(n) < 1 / 60) * rng.integers(1, regimes, size=n)) % regimes
    steps, centres = (_turn(8, 0.97), 0.5 * np.eye(2), _turn(-20, 0.97)), np.array([[0, 0], [4, 0], [0, 0]])
    x = rng.normal(size=(n, 2))
    for t in range(1, n):
        x[t] += centres[z[t]] + steps[z[t]] @ (x[t - 1] - centres[z[t]])
    return _table(_seen(x, columns, rng), z)


def bouncing_dot(n: int, seed: int, pixels: int = 24) -> pd.DataFrame:
    """A line of pixels, across which a blurred dot goes to and fro at about 0.8 pixels a frame."""
    rng = np.random.default_rng(seed)
    travelled = rng.uniform(0, 2 * pixels) + rng.uniform(0.7, 0.9) * np.arange(n)
    place = np.abs(travelled % (2 * pixels - 2) - pixels + 1)
    frames = np.exp(-((np.arange(pixels) - place[:, None]) ** 2) / 2) + 0.05 * rng.normal(size=(n, pixels))
    return _table(frames, np.zeros(n, int))


def one_cloud(n: int, seed: int) -> pd.DataFrame:
    """One group that is not Gaussian: skewed, flat, heavy-tailed, whole numbers, or bent."""
    rng = np.random.default_rng(seed)
    shape = (n, 2 + seed // 5 % 4)
    x = rng.normal(size=shape)
    bent = x + x[:, :1] ** 2 * (np.arange(shape[1]) == 1)
    clouds = np.exp(x), rng.uniform(size=shape), rng.standard_t(3, shape), rng.poisson(2, shape), bent
    return _table(clouds[seed % 5], np.zeros(n, int))


def levels(n: int, regimes: int, seed: int, memory: float = 0.7) -> pd.DataFrame:
    """Three columns that jump between levels about every 60 steps, with noise that lingers."""
    rng = np.random.default_rng(seed)
    z = np.cumsum((rng.random(n) < 1 / 60) * rng.integers(1, regimes, size=n)) % regimes
    noise = lfilter([1], [1, -memory], rng.normal(size=(n, 3)), axis=0)
    return _table(10 * rng.normal(size=(regimes, 3))[z] + noise, z)


def no_regimes(n: int, seed: int) -> pd.DataFrame:
    """Heavy-tailed shocks, random walks, a noisy trend, or a cycle that is not a sine wave."""
    rng, t = np.random.default_rng(seed), np.arange(n)[:, None]
    noise = rng.normal(size=(n, 3))
    kinds = linear(n, seed, freedom=3).iloc[:, :-1], noise.cumsum(0), noise + t / 100, noise + np.exp(2 * np.sin(t / 4))
    return _table(np.array(kinds[seed % 4]), np.zeros(n, int))
