"""The solver for long series against the exact one."""

import numpy as np
import pytest
from hypothesis import assume, given
from strategies import KERNELS, SAMPLES, sample

from statistician import InputError
from statistician.gp import plain
from statistician.gp.design import arrange
from statistician.gp.likelihood import evaluate, pose, solver_name
from statistician.gp.long import posterior as long
from statistician.gp.plan import Background, pack
from statistician.gp.posterior import Posterior, covariance, predict
from statistician.gp.solvers import dense
from statistician.kernels import EXP, LIN, PER, RW, SE, WN, Fixed, normal_form


def with_columns(n):
    return Background(2.0, 1e-3, np.random.default_rng(0).standard_normal((2, n)))


@given(KERNELS, SAMPLES)
def test_any_kernel_matches_the_exact_solver(kernel, data):
    (x, y), form = data, normal_form(kernel)
    joint = np.append(x, x[-1] + np.arange(1.0, 6))
    ahead = with_columns(len(joint))
    seen = ahead._replace(columns=ahead.columns[:, : len(x)])
    try:
        ours = long.LongPosterior(form, arrange(x), y, seen)
    except InputError:
        assume(False)
    exact, close = Posterior(form, arrange(x), y, seen), {"atol": 0.02, "rtol": 0.02}
    weights, terms = np.random.default_rng(1).standard_normal((3, len(x))) / 6, form.terms[::2]
    assert ours.nll == pytest.approx(plain.negative_log_likelihood(exact.factor @ exact.factor.T, y), abs=0.15)
    np.testing.assert_allclose(ours.mean(terms), exact.mean(terms), **close)
    np.testing.assert_allclose(ours.gram(weights.T), exact.gram(weights.T), **close)
    for got, expected in (
        (ours.summarise(terms, weights), exact.summarise(terms, weights)),
        (ours.coefficients(), exact.coefficients()),
        (long.predict(form, joint, y, ahead), predict(form, arrange(joint), y, ahead)),
    ):
        np.testing.assert_allclose(got[0], expected[0], **close)
        np.testing.assert_allclose(got[1], expected[1], **close)


@pytest.mark.parametrize("layout", ["full", "repeated", "irregular"])
def test_norms_and_rows_left_out_match_a_dense_inverse(layout):
    x, y = sample(layout, 0)
    form = normal_form(EXP(sd=1.0, lengthscale=4.0) + SE(sd=0.5, lengthscale=6.0) + WN(sd=0.3))
    ours, matrix = long.LongPosterior(form, arrange(x), y, Background()), covariance(form, arrange(x), Background())
    precision, steps = np.linalg.inv(matrix), np.tril(np.ones((len(x), len(x))))
    np.testing.assert_allclose(ours.norms, [np.diag(precision), np.diag(steps.T @ precision @ steps)], rtol=1e-3)
    rest = ours.alpha_without(np.arange(10))
    np.testing.assert_allclose(rest, [*[0] * 10, *np.linalg.solve(matrix[10:, 10:], y[10:])], atol=2e-3)


def test_forecasts_of_an_hourly_model_with_gaps_are_within_the_promised_distance():
    rng = np.random.default_rng(0)
    x = np.append(np.sort(rng.choice(1300, 1150, replace=False)), 1300 + np.arange(72)).astype(float)
    day, week = PER(period=24.0, lengthscale=0.5), PER(period=168.0, lengthscale=1.0)
    kernel = LIN(sd=1e-3, zero=0.0) + RW(sd=0.01, lengthscale=Fixed(13e3)) + SE(sd=0.3, lengthscale=5.0) + WN(sd=0.05)
    form = normal_form(kernel + day(sd=1.0) + day(sd=0.3) * week + EXP(sd=0.3, lengthscale=300.0) * day)
    y = np.linalg.cholesky(covariance(form, arrange(x), Background()))[:1150] @ rng.standard_normal(len(x))
    (mean, factor), (exact_mean, exact) = (
        long.predict(form, x, y, Background(25.0)),
        predict(form, arrange(x), y, Background(25.0)),
    )
    sd = np.linalg.norm(exact, axis=1)
    assert np.max(np.abs(mean - exact_mean) / sd) < 0.05
    np.testing.assert_allclose(np.linalg.norm(factor, axis=1), sd, rtol=0.05)


@pytest.mark.parametrize("layout", ["full", "few gaps", "irregular"])
def test_regressors_enter_both_exact_solvers(layout):
    x, y = sample(layout, 1, n=60)
    kernel, background = EXP(sd=1.0, lengthscale=4.0) + LIN(sd=0.02, zero=3.0) + WN(sd=0.3), with_columns(60)
    packed = pack(normal_form(kernel), x, background)
    problem = pose(packed, arrange(x), y)
    matrix = plain.covariance(kernel, x) + 2.0 + 1e-3 * np.eye(60) + background.columns.T @ background.columns
    got, gradient = evaluate(problem, packed.theta, np.inf, True), np.zeros(packed.plan.n_free)
    dense.evaluate(packed.plan, packed.theta, problem.design, y, np.inf, gradient, np.zeros((0, 0)))
    assert solver_name(problem, packed.theta) == ("dense" if layout == "irregular" else "toeplitz")
    assert got.nll == pytest.approx(plain.negative_log_likelihood(matrix, y))
    np.testing.assert_allclose(got.gradient, gradient, atol=1e-6)
