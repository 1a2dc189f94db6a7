"""The solvers against the plain twin, and against GPy as an independent oracle."""

import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import BENDS, KERNELS, LINES, SAMPLES, STATIONARY, sample

from statistician.gp import native, plain
from statistician.gp.design import arrange
from statistician.gp.marginal import evaluate, pose, solver_name
from statistician.gp.optimiser import Prior, begin, improve
from statistician.gp.plan import Background, pack
from statistician.gp.solvers import dense, state_space, toeplitz
from statistician.gp.solvers.dense_posterior import predict
from statistician.kernels import CP, EXP, LIN, PER, RQ, SE, WN, ZERO, Fixed, normal_form

BACKGROUND = Background(level=2.0, jitter=1e-3)


def posed(kernel, x, y, background=BACKGROUND):
    packed = pack(normal_form(kernel), x, background)
    return packed, pose(packed, arrange(x), y)


def plain_matrix(kernel, x):
    return plain.covariance(kernel, x) + BACKGROUND.level + BACKGROUND.jitter * np.eye(len(x))


def differentiate(function, packed, directions=None):
    """Central differences by each free entry of θ, or along the given directions."""
    nudges = 1e-6 * np.eye(len(packed.theta))[: packed.plan.n_free]
    nudges = nudges if directions is None else directions @ nudges
    forms = [(packed.unpack(packed.theta + nudge), packed.unpack(packed.theta - nudge)) for nudge in nudges]
    return np.array([(function(up) - function(down)) / 2e-6 for up, down in forms])


@given(KERNELS, SAMPLES)
def test_likelihood_gradient_and_information_match_the_plain_twin(kernel, data):
    x, y = data
    packed, problem = posed(kernel, x, y)
    got, matrix = evaluate(problem, packed.theta, np.inf, True), plain_matrix(kernel, x)
    slopes = differentiate(lambda form: plain_matrix(form.kernel(), x), packed)
    inverse = np.linalg.inv(matrix)
    alpha = inverse @ y
    assert got.nll == pytest.approx(plain.negative_log_likelihood(matrix, y), rel=1e-9)
    gradient = np.sum(slopes * (inverse - np.outer(alpha, alpha)), axis=(1, 2)) / 2
    np.testing.assert_allclose(got.gradient, gradient, rtol=1e-4, atol=1e-3)
    information = (slopes @ alpha) @ inverse @ (slopes @ alpha).T / 2
    np.testing.assert_allclose(got.information, information, rtol=1e-4, atol=1e-3)


@given(KERNELS, SAMPLES)
def test_likelihood_gradient_and_predictions_match_gpy(to_gpy, kernel, data):
    x, y = data
    packed, problem = posed(kernel, x, y)
    got, oracle = evaluate(problem, packed.theta, np.inf, False), to_gpy(packed.form, x, y, BACKGROUND)
    assert got.nll == pytest.approx(-oracle.log_likelihood(), rel=1e-7)
    direction = np.random.default_rng(0).standard_normal((1, packed.plan.n_free))  # GPy is slow to build a model
    chain = differentiate(lambda form: to_gpy(form, x[:2], y[:2], BACKGROUND).param_array.copy(), packed, direction)
    np.testing.assert_allclose(direction @ got.gradient, -chain @ oracle.gradient, rtol=1e-4, atol=1e-3)

    future = x[-1] + np.arange(1.0, 6)
    mean, factor = predict(packed.form, arrange(np.append(x, future)), y, BACKGROUND)
    expected_mean, expected_covariance = oracle.predict(future[:, None], full_cov=True)
    np.testing.assert_allclose(mean, expected_mean[:, 0], atol=1e-6)
    np.testing.assert_allclose(factor @ factor.T, expected_covariance, atol=1e-6)


def test_a_model_of_gpys_stock_kernels_has_the_same_likelihood(gpy):
    x, y = sample("irregular", 0)
    ours = LIN(sd=0.1, zero=0.0) + SE(sd=1.0, lengthscale=9.0) * PER(period=7.0, lengthscale=0.2) + WN(sd=0.5)
    ours += RQ(sd=0.7, lengthscale=3.0, alpha=4.0) + EXP(sd=0.6, lengthscale=2.0)
    offset = np.exp(-25) * np.i0(25)  # StdPeriodic's mean over a cycle
    kern = gpy.kern
    periodic = kern.RBF(1, 1 / (1 - offset), 9.0) * kern.StdPeriodic(1, 1.0, 7.0, 0.1)
    theirs = kern.Linear(1, 0.01) + periodic + kern.RatQuad(1, 0.49, 6.0, 4.0) + kern.Exponential(1, 0.36, 2.0)
    ours += SE(sd=np.sqrt(offset / (1 - offset)), lengthscale=9.0)
    packed, problem = posed(ours, x, y, Background())
    oracle = gpy.models.GPRegression(x[:, None], y[:, None], theirs, noise_var=0.25)
    assert evaluate(problem, packed.theta, np.inf, False).nll == pytest.approx(-oracle.log_likelihood(), rel=1e-6)


def solved_by(solve, plan, *arguments):
    gradient, information = np.zeros(plan.n_free), np.zeros((plan.n_free, plan.n_free))
    return solve(plan, *arguments, np.inf, gradient, information), gradient, information


def in_state_space(packed, x, y):
    form = state_space.arrange(packed.plan, packed.theta, x, 1e30, 300)
    assume(form.is_complete)
    return solved_by(state_space.evaluate, packed.plan, form, x, y)


def assert_agree(found, expected, tolerance):
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, rtol=0, atol=tolerance * (1 + np.abs(other).max()))


@given(STATIONARY, STATIONARY, STATIONARY, st.just(ZERO) | LINES, st.just(ZERO) | BENDS, st.booleans())
def test_toeplitz_equals_dense(a, b, c, line, bend, gaps):
    x, y = sample("few gaps" if gaps else "full", 1)
    packed, (plan, design, _) = posed(a + b * c + line + bend + WN(sd=0.3), x, y)
    assert np.isfinite(toeplitz.cost(plan, design))
    assert_agree(*(solved_by(one.evaluate, plan, packed.theta, design, y) for one in (toeplitz, dense)), 1e-7)


@settings(max_examples=150)
@given(KERNELS, SAMPLES, st.integers(0, 2))
def test_the_state_space_solver_equals_the_plain_twin_and_the_dense_solver(kernel, data, regressors):
    x, y = data
    columns = np.random.default_rng(0).standard_normal((regressors, len(x)))
    noise, steps = np.random.default_rng(1).exponential(0.1, (2, len(x))) * (regressors == 1)
    packed, problem = posed(kernel, x, y, BACKGROUND._replace(columns=columns, row_noise=noise, row_steps=steps))
    found, tolerance = in_state_space(packed, x, y), 3e-3 if re.search("SE|RQ", kernel.text()) else 2e-4
    extra = columns.T @ columns + np.diag(noise) + np.minimum.outer(steps.cumsum(), steps.cumsum())
    exact = plain.negative_log_likelihood(plain_matrix(kernel, x) + extra, y)
    assert found[0] == pytest.approx(exact, abs=10 * tolerance)
    assert_agree(found, solved_by(dense.evaluate, packed.plan, packed.theta, problem.design, y), tolerance)


@given(KERNELS, SAMPLES)
def test_the_state_space_solver_equals_gpy(to_gpy, kernel, data):
    packed = posed(kernel, *data)[0]
    nll = in_state_space(packed, *data)[0]
    assert nll == pytest.approx(-to_gpy(packed.form, *data, BACKGROUND).log_likelihood(), abs=0.03)


WEEKLY = PER(sd=0.5, period=Fixed(7), lengthscale=0.8)


@pytest.mark.parametrize(
    ("kernel", "layout", "solver"),
    [
        (RQ(sd=1.0, lengthscale=9.0, alpha=1.0) + WEEKLY, "full", "toeplitz"),
        (RQ(sd=1.0, lengthscale=9.0, alpha=1.0), "irregular", "state-space"),
        (RQ(sd=1.0, lengthscale=9.0, alpha=1.0) * PER(period=30.5, lengthscale=0.3), "irregular", "dense"),
        (CP(WEEKLY * PER(period=Fixed(21), lengthscale=0.5), ZERO, start=200.0, width=2.0), "full", "state-space"),
        (SE(sd=1.0, lengthscale=3.0) + WEEKLY, "sparse", "state-space"),
        (SE(sd=1.0, lengthscale=900.0) * WEEKLY, "repeated", "state-space"),
        (CP(WEEKLY, EXP(sd=1.0, lengthscale=99.0) * WEEKLY, start=200.0, width=2.0), "irregular", "state-space"),
    ],
)
def test_the_cheapest_solver_is_chosen_and_agrees_with_the_dense_one(kernel, layout, solver):
    packed, problem = posed(kernel + WN(sd=0.8), *sample(layout, 0, n=600))
    assert solver_name(problem, packed.theta) == solver
    found, exact = (
        evaluate(problem, packed.theta, np.inf, True),
        solved_by(dense.evaluate, packed.plan, packed.theta, *problem[1:]),
    )
    assert found.nll == pytest.approx(exact[0], abs=0.03)
    assert_agree(found[:3], exact, 3e-3)


@pytest.mark.parametrize("n", [100, 600])
def test_a_nearly_noiseless_model_falls_back_to_the_dense_solver(n):
    x = np.arange(float(n))
    packed, problem = posed(SE(sd=3.0, lengthscale=30.0) + WN(sd=1e-4), x, np.sin(x / 30), Background())
    assert solver_name(problem, packed.theta) == "dense"


def test_the_optimiser_reaches_gpys_optimum_in_a_few_steps(to_gpy):
    x, errors = sample("full", 3, n=120)
    y = np.sin(x / 5) + 0.02 * x + 0.2 * errors
    start = LIN(sd=0.05, zero=-5.0) + SE(sd=0.5, lengthscale=4.0) + WN(sd=0.6)
    packed, problem = posed(start, x, y, Background())
    size = packed.plan.n_free
    flat = Prior(np.zeros(size), np.zeros(size), np.full(size, -20.0), np.full(size, 20.0), np.ones(size))
    optimum = improve(problem, flat, begin(problem, flat, packed.theta), 20)
    oracle = to_gpy(packed.form, x, y, Background())
    oracle.mean_function.fix(warning=False)
    oracle.kern.level.fix(warning=False)
    oracle.optimize()
    assert optimum.converged
    assert optimum.at.nll < -oracle.log_likelihood() + 0.1

    boxed = flat._replace(upper=packed.theta[:size] + 0.1)
    assert np.all(improve(problem, boxed, begin(problem, boxed, packed.theta), 20).theta <= boxed.upper)


@given(st.integers(1, 300))
def test_the_blocked_inverse_equals_the_plain_one(n):
    root = np.random.default_rng(n).standard_normal((n, n))
    matrix = root @ root.T + np.eye(n)
    native.cholesky(inverse := matrix.copy())
    native.invert(inverse)
    np.testing.assert_allclose(np.triu(inverse), np.triu(np.linalg.inv(matrix)), atol=1e-11)
