"""Both posteriors against the plain twin."""

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from strategies import KERNELS, SAMPLES, sample

from statistician import InputError
from statistician.gp import inference, plain
from statistician.gp.design import arrange
from statistician.gp.marginal import evaluate, pose, solver_name
from statistician.gp.plan import Background, pack
from statistician.gp.solvers import dense, dense_posterior, state_space
from statistician.gp.solvers.dense_posterior import DensePosterior, covariance
from statistician.gp.solvers.state_space_posterior import StateSpacePosterior
from statistician.kernels import EXP, LIN, PER, RQ, RW, SE, WN, Fixed, normal_form

ROUGH = EXP(sd=1.0, lengthscale=4.0) + LIN(sd=0.02, zero=3.0) + WN(sd=0.3)


def with_columns(n):
    return Background(2.0, 1e-3, np.random.default_rng(0).standard_normal((2, n)))


def with_variances(n):
    noise, steps = np.random.default_rng(1).exponential(size=(2, n)) ** 3 / 10
    return with_columns(n)._replace(row_noise=noise, row_steps=steps)


def plain_matrix(kernel, x, background):
    after = np.tril(np.ones((len(x), len(x))))
    matrix = plain.covariance(kernel, x) + background.level + background.columns.T @ background.columns
    return matrix + np.diag(background.jitter + background.row_noise) + after * background.row_steps @ after.T


def in_state_space(form, x, y, background, rival=1e30):
    packed = pack(form, x, background)
    modes = state_space.arrange(packed.plan, packed.theta, x, rival, 300)
    if not modes.is_complete:
        reject()
    return StateSpacePosterior(packed, modes, arrange(x[: len(y)]), y, background)


def in_full(form, x, y, background):
    return DensePosterior(form, arrange(x), y, background)


def assert_close(*pairs):
    for got, expected in pairs:
        np.testing.assert_allclose(got, expected, rtol=0, atol=5e-3 * (1 + np.abs(expected).max()))


@given(KERNELS, SAMPLES, st.sampled_from([in_full, in_state_space]))
def test_a_posterior_matches_the_textbook(kernel, data, solver):
    (x, y), form, background = data, normal_form(kernel), with_variances(len(data[0]))
    ours, matrix = solver(form, x, y, background), plain_matrix(kernel, x, background)
    precision, weights = np.linalg.inv(matrix), np.random.default_rng(1).standard_normal((3, len(x))) / 6
    part, alpha = plain.covariance(form.only(form.terms[::2]).kernel(), x), precision @ y
    after, rows, known = np.tril(np.ones((len(x), len(x)))), np.array([3, 4, 20]), background.columns
    if any(term.is_walk and not term.gates for term in form.terms[::2]):
        part += after * background.row_steps @ after.T
    cross = weights @ part
    assert_close(
        (ours.nll, plain.negative_log_likelihood(matrix, y)),
        (ours.alpha, alpha),
        (ours.level, 2 * alpha.sum()),
        (ours.mean(form.terms[::2]), part @ alpha),
        (ours.summarise(form.terms[::2], weights)[1], cross @ weights.T - cross @ precision @ cross.T),
        (ours.coefficients()[0], known @ alpha),
        (ours.coefficients()[1], np.eye(2) - known @ precision @ known.T),
        (ours.spike_norms, np.diag(precision)),
        (ours.step_norms, np.diag(after.T @ precision @ after)),
        (ours.spike_gram(rows), precision[np.ix_(rows, rows)]),
        (ours.step_gram(rows), after[:, rows].T @ precision @ after[:, rows]),
    )


@given(KERNELS, SAMPLES, st.sampled_from([in_full, in_state_space]))
def test_means_between_the_rows_match_the_textbook(kernel, data, solver):
    (x, y), form, kept = data, normal_form(kernel), np.delete(np.arange(len(data[0])), [5, 6, 30])
    terms = [term for term in form.terms if not term.is_noise]
    ours = solver(form, x[kept], y[kept], Background(1.0))
    alpha = np.linalg.solve(plain.covariance(kernel, x[kept]) + 1, y[kept])
    assert_close((ours.mean_at(terms, x), plain.covariance(form.only(terms).kernel(), x)[:, kept] @ alpha))


@given(KERNELS, SAMPLES)
def test_forecasts_agree(kernel, data):
    (x, y), form = data, normal_form(kernel)
    joint = np.append(x, x[-1] + np.arange(1.0, 6))
    ahead = with_variances(len(joint))
    ours = in_state_space(form, joint, y, ahead).forecast(joint[len(x) :])
    assert_close(*zip(ours, dense_posterior.predict(form, arrange(joint), y, ahead), strict=True))


@pytest.mark.parametrize("solver", [in_full, in_state_space])
@pytest.mark.parametrize("layout", ["full", "repeated", "irregular"])
def test_held_out_rows_are_predicted_from_the_others(layout, solver):
    (x, y), wandering = sample(layout, 0), EXP(sd=1.0, lengthscale=4.0)
    form, folds = normal_form(wandering + WN(sd=0.3)), np.array_split(np.arange(36), 3)
    held = solver(form, x, y, Background()).held_out(form.terms[:1], folds)[1]
    for fold in folds:
        rest = np.delete(np.arange(36), fold)
        alpha = np.linalg.solve(plain.covariance(form.kernel(), x[rest]), y[rest])
        assert_close((held[fold], plain.covariance(wandering, x)[np.ix_(fold, rest)] @ alpha))


def test_simulated_wave_norms_are_near_the_exact_ones():
    (x, y), form = sample("few gaps", 0, n=900), normal_form(ROUGH)
    waves = (x.astype(int), 8192, np.ones(900))
    ours, exact = (solver(form, x, y, Background()).wave_norms(*waves) for solver in (in_state_space, in_full))
    assert np.mean(np.abs(np.log(ours / exact))[40:]) < 0.15


@pytest.mark.parametrize(("n", "solver"), [(60, "dense"), (600, "state-space")])
def test_a_variance_for_each_row_and_step_enters_the_likelihood_and_has_its_gradient(n, solver):
    (x, y), background = sample("full", 1, n), with_variances(n)

    def evaluated(**changes):
        packed = pack(normal_form(ROUGH), x, background._replace(**changes))
        problem = pose(packed, arrange(x), y)
        assert solver_name(problem, packed.theta) == solver
        return evaluate(problem, packed.theta, np.inf, True)

    nll, posterior = evaluated().nll, inference.condition(normal_form(ROUGH), arrange(x), y, background)
    assert nll == pytest.approx(plain.negative_log_likelihood(plain_matrix(ROUGH, x, background), y))
    nudge = 1e-6 * (np.arange(n) == 17)
    by_noise = (evaluated(row_noise=background.row_noise + nudge).nll - nll) / 1e-6
    by_step = (evaluated(row_steps=background.row_steps + nudge).nll - nll) / 1e-6
    assert by_noise == pytest.approx((posterior.spike_norms[17] - posterior.alpha[17] ** 2) / 2, abs=1e-3)
    assert by_step == pytest.approx((posterior.step_norms[17] - posterior.alpha[17:].sum() ** 2) / 2, abs=1e-3)


def test_a_kernel_with_no_short_form_is_refused_on_a_long_series():
    kernel = RQ(sd=1.0, lengthscale=5.0, alpha=0.5) * PER(period=100.3, lengthscale=0.1) + WN(sd=0.1)
    with pytest.raises(InputError, match="too intricate"):
        inference.condition(normal_form(kernel), arrange(np.arange(2e3)), np.zeros(2_000), Background())


def test_forecasts_of_an_hourly_model_with_gaps_are_within_the_promised_distance():
    rng = np.random.default_rng(0)
    x = np.append(np.sort(rng.choice(1300, 1150, replace=False)), 1300 + np.arange(72)).astype(float)
    day, week = PER(period=24.0, lengthscale=0.5), PER(period=168.0, lengthscale=1.0)
    kernel = LIN(sd=1e-3, zero=0.0) + RW(sd=0.01, lengthscale=Fixed(13e3)) + SE(sd=0.3, lengthscale=5.0) + WN(sd=0.05)
    form = normal_form(kernel + day(sd=1.0) + day(sd=0.3) * week + EXP(sd=0.3, lengthscale=300.0) * day)
    y = np.linalg.cholesky(covariance(form, arrange(x), Background()))[:1150] @ rng.standard_normal(len(x))
    (mean, factor), (exact_mean, exact) = (
        in_state_space(form, x, y, Background(25.0), np.inf).forecast(x[1150:]),
        dense_posterior.predict(form, arrange(x), y, Background(25.0)),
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


@pytest.mark.parametrize("solver", [in_full, in_state_space])
def test_the_backgrounds_steps_are_part_of_the_walk(solver):
    (x, y), walk, background = sample("sparse", 0), RW(sd=0.1, lengthscale=Fixed(400)), with_variances(36)
    ours, after = solver(normal_form(walk + WN(sd=0.3)), x, y, background), np.tril(np.ones((36, 36)))
    part = plain.covariance(walk, x) + after * background.row_steps @ after.T
    expected = part @ np.linalg.solve(plain_matrix(walk + WN(sd=0.3), x, background), y)
    terms = ours.form.terms[:1]
    assert_close((ours.mean(terms), expected), (ours.mean_at(terms, np.insert(x, 1, x[0] + 0.5))[2:], expected[1:]))
