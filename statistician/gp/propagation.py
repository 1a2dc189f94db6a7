"""Expectation propagation (Minka, 2001), which gives any likelihood to a solver of normal ones.

Each value's likelihood is replaced by a site c N(z | f, r). The cavity, what the other rows say of its f, is

    variance = 1/(K⁻¹)ᵢᵢ − r,  mean = z − αᵢ/(K⁻¹)ᵢᵢ,  where K holds each r as a noise variance.

Each likelihood says which z and r suit a row. c gives the site and the likelihood the same mass under the cavity. The
evidence is that of the z's, times every c. It hardly changes with the sites, so they also serve for a model nearby.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from statistician.gp.likelihoods import AnyLikelihood, Normal

_DAMPING = 0.85
_NUDGE, _LONGEST_STEP = 0.2, 1.5  # in the dispersion's log


class Update(NamedTuple):
    likelihood: AnyLikelihood
    sites: Normal  # z and r
    log_scales: np.ndarray  # log c
    change: float  # about how many nats the sites and the dispersion were from right, at most


def cavities(sites: Normal, alpha: np.ndarray, spike_norms: np.ndarray) -> Normal:
    return Normal(sites.mean - alpha / spike_norms, np.maximum(1 / spike_norms - sites.variance, 1e-9 * sites.variance))


def left_out(likelihood: AnyLikelihood, y: np.ndarray, sites: Normal, cavity: Normal) -> np.ndarray:
    """Each value's log density, as predicted from the others."""
    return likelihood.tilted(y, cavity, _product(sites, cavity))[0]


def update(likelihood: AnyLikelihood, y: np.ndarray, sites: Normal, cavity: Normal) -> Update:
    """One step for every site at once, after one Newton step for the dispersion."""
    before, gain = _product(sites, cavity), 0.0
    if likelihood.dispersion:
        tried = (replace(likelihood, dispersion=likelihood.dispersion * np.exp(step)) for step in (-_NUDGE, 0, _NUDGE))
        low, here, high = (float(other.tilted(y, cavity, before)[0].sum()) for other in tried)
        slope, bend = (high - low) / 2 / _NUDGE, (2 * here - high - low) / _NUDGE**2
        step = slope / max(bend, abs(slope) / _LONGEST_STEP, 1e-9)
        dispersion = max(float(likelihood.dispersion * np.exp(step)), likelihood.least)
        gain = slope * np.log(dispersion / likelihood.dispersion) / 2
        likelihood = replace(likelihood, dispersion=dispersion)
    log_mass, (precision, shift) = likelihood.tilted(y, cavity, before)[0], likelihood.site(y, cavity, before)
    # Rows that share a latent value add their pulls on it, so the pull is weighed against the site alone.
    pull = shift - precision * before.mean - (sites.mean - before.mean) / sites.variance
    # Rows that share one doubtful latent value all move it at once, and would overshoot.
    share = _DAMPING / (1 + before.variance / 4 * (likelihood.name != "student"))
    precision = share * precision + (1 - share) / sites.variance
    sites = Normal((share * shift + (1 - share) * sites.mean / sites.variance) / precision, 1 / precision)
    change = np.sum(pull**2 / np.maximum(precision, np.median(precision))) / 2
    log_scales = log_mass - Normal(cavity.mean, cavity.variance + sites.variance).log_density(sites.mean)
    return Update(likelihood, sites, log_scales, float(change + gain))


def _product(a: Normal, b: Normal) -> Normal:
    variance = 1 / (1 / a.variance + 1 / b.variance)
    return Normal((a.mean / a.variance + b.mean / b.variance) * variance, variance)
