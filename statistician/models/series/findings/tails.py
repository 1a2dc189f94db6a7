"""Whether two sets of errors differ in size, when either may have heavy tails."""

import numpy as np
from scipy.special import gammaln

_HEAVY = 3.5  # degrees of freedom
_NORMAL = 1e4


def student_fit(errors: np.ndarray, freedom: float) -> tuple[np.ndarray, float]:
    """Each error's log density under a zero-mean Student t, and that t's maximum-likelihood scale, by EM."""
    squares = errors**2 + 1e-8 * np.mean(errors**2) + 1e-300
    variance = np.median(squares)
    for _ in range(25):
        variance = np.mean(squares * (freedom + 1) / (freedom + squares / variance))
    constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom * variance) / 2
    return constant - (freedom + 1) / 2 * np.log1p(squares / variance / freedom), float(np.sqrt(variance))


def compare_spreads(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The nats that two scales gain over one, each with the tails that suit it; the log of their ratio; its sd."""
    together = max(student_fit(np.concatenate([first, second]), f)[0].sum() for f in (_HEAVY, 8, _NORMAL))
    options = []
    for freedom in (_HEAVY, 8, _NORMAL):
        (a, scale_a), (b, scale_b) = student_fit(first, freedom), student_fit(second, freedom)
        variance = (freedom + 3) / (2 * freedom) * (1 / len(first) + 1 / len(second))
        options.append(
            (float(a.sum() + b.sum() - together), float(np.log(scale_a / scale_b)), float(np.sqrt(variance)))
        )
    return max(options)
