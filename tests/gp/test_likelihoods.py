"""The likelihoods against SciPy and their own draws, and expectation propagation against importance sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from statistician.gp import plain, propagation
from statistician.gp.design import arrange
from statistician.gp.inference import condition
from statistician.gp.likelihoods import Bernoulli, NegativeBinomial, Normal, Student, Tweedie
from statistician.gp.plan import Background
from statistician.kernels import EXP, normal_form

FAMILIES = [
    Bernoulli(),
    NegativeBinomial(1e-4),
    NegativeBinomial(0.5),
    Tweedie(1.0, shape=1.5),
    Tweedie(2.0, shape=1.1),
    Student(0.2, shape=4.0),
]


@given(st.integers(0, 500), st.floats(-3, 6), st.floats(1e-3, 5))
def test_the_densities_equal_scipys(count, f, dispersion):
    y, at, k = np.array([[float(count)]]), np.array([[f]]), 1 / dispersion
    assert NegativeBinomial(dispersion).log_density(y, at) == pytest.approx(
        stats.nbinom.logpmf(y, k, k / (k + np.exp(f))), abs=1e-6
    )
    assert Student(dispersion, shape=4.0).log_density(y, at) == pytest.approx(stats.t.logpdf(y, 4, f, dispersion**0.5))


@given(st.floats(-1, 3), st.floats(0.02, 3), st.sampled_from([1.1, 1.5]))
def test_a_tweedie_density_has_the_right_mass_mean_and_variance(f, dispersion, power):
    mean, likelihood = np.exp(f), Tweedie(dispersion, shape=power)
    variance = dispersion * mean**power
    y, step = np.linspace(0, mean + 25 * variance**0.5, 6_000, retstep=True)
    y = np.append(0, y + step / 2)
    mass = np.exp(likelihood.log_density(y[:, None], np.array([[f]]))[:, 0]) * np.where(y > 0, step, 1)
    assert (mass.sum(), mass @ y, mass @ (y - mean) ** 2) == pytest.approx((1, mean, variance), rel=5e-3)


@pytest.mark.parametrize("likelihood", FAMILIES, ids=str)
def test_draws_follow_the_density(likelihood):
    """The score by f averages zero only under the density itself."""
    draws = likelihood.sample(np.full((40_000, 1), 0.7), np.random.default_rng(0))
    scores = np.diff(likelihood.log_density(draws, np.array([[0.699, 0.701]]))) / 0.002
    bends = np.diff(likelihood.log_density(draws, np.array([[0.69, 0.7, 0.71]])), 2) / 1e-4
    assert abs(scores.mean()) < 5 * scores.std() / 200 and scores.var() == pytest.approx(-bends.mean(), rel=0.06)


@given(st.floats(-6, 6), st.floats(1e-3, 3), st.sampled_from([2.0, 4.0, 10.0]))
def test_students_mixture_equals_quadrature(value, variance, freedom):
    likelihood, cavity, y = Student(0.3, shape=freedom), Normal(np.zeros(1), np.array([variance])), np.array([value])
    f, step = np.linspace(-12, 12, 20_001, retstep=True)
    product = np.exp(cavity.log_density(f) + likelihood.log_density(y[:, None], f[None])[0]) * step
    log_mass, moments = likelihood.tilted(y, cavity, cavity)
    assert (log_mass[0], moments.mean[0]) == pytest.approx(
        (np.log(product.sum()), product @ f / product.sum()), abs=0.02
    )


@pytest.mark.parametrize("centre", [-1.0, 1.0])
@pytest.mark.parametrize("likelihood", FAMILIES, ids=str)
def test_the_evidence_and_the_mean_match_importance_sampling(likelihood, centre, monkeypatch):
    monkeypatch.setattr(propagation, "_LONGEST_STEP", 1e-12)  # holds the dispersion still
    rng, x, kernel = np.random.default_rng(1), np.arange(12.0), EXP(sd=0.6, lengthscale=5.0)
    root = np.linalg.cholesky(plain.covariance(kernel, x) + 0.25)
    y = likelihood.sample(centre + root @ rng.standard_normal(12), rng)
    sites = Normal(np.full(12, centre), np.ones(12))
    for _ in range(30):
        posterior = condition(
            normal_form(kernel), arrange(x), sites.mean - centre, Background(0.25, row_noise=sites.variance)
        )
        cavity = propagation.cavities(sites, posterior.alpha, posterior.spike_norms)
        _, sites, log_scales, change = propagation.update(likelihood, y, sites, cavity)
    f = centre + root @ rng.standard_normal((12, 200_000))
    logs = likelihood.log_density(y[:, None], f).sum(axis=0)
    assert change < 1e-4
    assert log_scales.sum() - posterior.nll == pytest.approx(logsumexp(logs) - np.log(len(logs)), abs=0.2)
    mean = centre + posterior.level + posterior.mean(posterior.form.terms)
    np.testing.assert_allclose(mean, f @ np.exp(logs - logsumexp(logs)), atol=0.1)
