"""The last dull explanation: noise whose tails are heavier than a normal curve's."""

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from statistician.models.series.findings.averaging import FittedModel, once

_HEAVY = 3.5  # degrees of freedom
_NORMAL = 1e4
_HEAVY_COST = 3.0  # nats of prior against heavy tails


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


def heavy_tail_chance(fitted: FittedModel) -> float:
    """The chance that the noise is heavy-tailed throughout, and not normal with a few outliers."""
    return _explanations(fitted)[0]


def beats_heavy_tails(fitted: FittedModel) -> np.ndarray:
    """For each row set aside, the chance that it is more than heavy-tailed noise."""
    heavy, even_so = _explanations(fitted)
    return 1 - heavy + heavy * even_so


@once
def _explanations(fitted: FittedModel) -> tuple[float, np.ndarray]:
    """Under either kind of noise, each row set aside is ordinary, or is an outlier with density 1/(4|z|)."""
    posterior, (expected, factor) = fitted.posterior, fitted.set_aside
    bulk = posterior.alpha / np.sqrt(posterior.spike_norms)
    values = fitted.scale.standardise(fitted.series.values[list(fitted.model.dropped)])
    wild = (values - expected) / np.sqrt(np.sum(factor**2, axis=1))
    errors, count = np.concatenate([wild, bulk]), len(wild)
    as_outlier = -np.log(4 * np.maximum(np.abs(wild), 1.0)) + np.log(max(count, 1) / len(errors) / 2)
    normal, scale = student_fit(bulk, _NORMAL)
    as_normal = -((wild / scale) ** 2) / 2 - np.log(2 * np.pi * scale**2) / 2
    heavy = student_fit(np.clip(errors, -1e4, 1e4), _HEAVY)[0]
    for_normal = normal.sum() + logsumexp([as_outlier, as_normal], axis=0).sum()
    for_heavy = heavy[count:].sum() + logsumexp([as_outlier, heavy[:count]], axis=0).sum()
    return float(expit(for_heavy - for_normal - _HEAVY_COST)), expit(as_outlier - heavy[:count])
