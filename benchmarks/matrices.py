"""The ten synthetic models of Grosse et al. (2012), and the expressions that count as finding each."""

import numpy as np
from scipy.signal import lfilter

K = 10
TRUTHS = {
    "low rank": ["GG+G"],
    "clustering": ["MG+G"],
    "binary features": ["BG+G"],
    "co-clustering": ["M(GM'+G)+G", "(MG+G)M'+G"],
    "BMF": ["(BG+G)B'+G", "B(GB'+G)+G"],
    "BCTF": ["(MG+G)(GM'+G)+G"],
    "sparse coding": ["S(G)G+G"],
    "dependent GSM": ["S(GG+G)G+G"],
    "random walk": ["CG+G"],
    "LDS": ["(CG+G)G+G"],
}


def simulate(name: str, noise: float, seed: int, n: int = 200, d: int = 200) -> np.ndarray:
    """A signal of unit variance, plus noise of the given variance."""
    rng = np.random.default_rng([seed, list(TRUTHS).index(name)])

    def g(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape)

    def m(rows: int) -> np.ndarray:
        return np.eye(K)[rng.integers(K, size=rows)]

    def b(rows: int) -> np.ndarray:
        return 1.0 * (rng.random((rows, K)) < 0.2)

    def walks(columns: int) -> np.ndarray:
        return lfilter([0.19**0.5], [1, -0.9], g(n + 100, columns), axis=0)[100:]

    def clustered(rows: int) -> np.ndarray:
        means = m(rows) @ g(K, 200)
        return means / means.std() + g(rows, 200)

    signal = {
        "low rank": lambda: g(n, K) @ g(K, d),
        "clustering": lambda: m(n) @ g(K, d),
        "binary features": lambda: b(n) @ g(K, d),
        "co-clustering": lambda: m(n) @ g(K, K) @ m(d).T,
        "BMF": lambda: b(n) @ g(K, K) @ b(d).T,
        "BCTF": lambda: clustered(n) @ clustered(d).T,
        "sparse coding": lambda: (np.exp(g(n, K)) * g(n, K)) @ g(K, d),
        "dependent GSM": lambda: (np.exp(g(n, 1) * g(1, K) + g(n, K)) * g(n, K)) @ g(K, d),
        "random walk": lambda: walks(d),
        "LDS": lambda: walks(K) @ g(K, d),
    }[name]()
    return signal / signal.std() + noise**0.5 * g(n, d)
