"""The kernel grammar over several columns, against textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statistician.gp import plain
from statistician.gp.tabular import posterior
from statistician.gp.tabular.covariance import covariance, variances
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Factor, Spread, Structure, Term
from statistician.kernels import EXP, LIN, PER, RQ, SE
from statistician.search.tabular.fitting import Solved
from statistician.search.tabular.search import search

LEVELS = (0, 0, 3)
sizes = st.floats(0.4, 2.5)
bases = st.one_of(
    st.just(LIN),
    *(st.builds(kernel.__call__, lengthscale=sizes) for kernel in (SE, EXP)),
    st.builds(RQ.__call__, lengthscale=sizes, alpha=sizes),
    st.builds(PER.__call__, lengthscale=sizes, period=sizes),
)
factors = st.builds(Factor, st.integers(0, 1), bases) | st.builds(
    Factor, st.just(2), st.builds(SE.__call__, lengthscale=sizes)
)
terms = st.builds(Term.of, sizes, st.lists(factors, min_size=1, max_size=3, unique_by=lambda factor: factor.key))
spreads = st.sampled_from([(), (Spread(0, (-1.0, 0.0, 1.0), (0.5, -0.5, 0.2)),)])
structures = st.builds(Structure, st.lists(terms, max_size=3).map(tuple), st.floats(0.2, 1), spreads, st.just((0.4,)))


def some_rows(n, seed=0):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.normal(size=(n, 2)), rng.integers(3, size=n)]
    return Rows(
        x, np.sin(2 * x[:, 0]) + x[:, 2] / 2 + 0.2 * rng.normal(size=n), rng.integers(2, size=(n, 1)) * 1.0, LEVELS
    )


def plain_covariance(structure, x):
    def one(factor):
        values = x[:, factor.column]
        if LEVELS[factor.column]:
            return np.exp(-(values[:, None] != values).astype(float) / (2 * factor.kernel.lengthscale**2))
        return plain.covariance(factor.kernel, values, anchor=0.0)

    return sum((t.sd**2 * np.prod([*map(one, t.factors)], axis=0) for t in structure.terms), np.ones((len(x), len(x))))


def plain_posterior(structure, rows, x):
    n, gram = len(rows), plain_covariance(structure, np.vstack([rows.x, x]))
    weights = np.linalg.solve(gram[:n, :n] + np.diag(structure.training_noise(rows)), gram[:n, n:])
    return rows.y @ weights, gram[n:, n:] - gram[n:, :n] @ weights


@given(structures)
def test_covariance_and_likelihood_match_the_series_kernels(structure):
    rows = some_rows(25)
    expected = plain_covariance(structure, rows.x)
    np.testing.assert_allclose(covariance(structure, rows.x, rows.x, LEVELS), expected, atol=1e-9)
    np.testing.assert_allclose(variances(structure, rows.x), expected.diagonal())
    noisy = expected + np.diag(structure.training_noise(rows))
    assert Solved(structure, rows).nll == pytest.approx(plain.negative_log_likelihood(noisy, rows.y))


@given(structures)
def test_gradient_and_information_match_finite_differences(structure):
    rows, theta = some_rows(25), np.array([value for _, value in structure.parameters()])

    def matrix(at):
        return plain_covariance(structure.at(at), rows.x) + np.diag(structure.at(at).training_noise(rows))

    slopes = [(matrix(theta + step) - matrix(theta - step)) / 2e-6 for step in 1e-6 * np.eye(len(theta))]
    inverse = np.linalg.inv(matrix(theta))
    alpha = inverse @ rows.y
    vectors = np.array([slope @ alpha for slope in slopes])
    gradient, information = Solved(structure, rows).slopes()
    np.testing.assert_allclose(gradient, [np.vdot(inverse - np.outer(alpha, alpha), s) / 2 for s in slopes], 1e-4, 1e-5)
    np.testing.assert_allclose(information, vectors @ inverse @ vectors.T / 2, 1e-4, 1e-5)


@given(structures)
def test_predictions_and_left_out_errors_are_exact(structure):
    rows, x = some_rows(25), some_rows(6, 1).x
    model, (mean, spread) = posterior.Posterior(structure, rows), plain_posterior(structure, rows, x)
    found = np.hstack(model.predictive(x))
    np.testing.assert_allclose(found, np.c_[mean, spread.diagonal() + structure.noise(x)], 5e-3, 5e-3)
    error = rows.y[0] - plain_posterior(structure, rows.take(slice(1, None)), rows.x[:1])[0]
    np.testing.assert_allclose(model.left_out_residuals()[0], error, atol=5e-3)


@given(structures)
def test_an_average_over_rows_has_the_exact_posterior(structure):
    rows, background, settings = some_rows(25), some_rows(5, 1).x, np.array([[-1.0], [0.5]])
    draws = posterior.Posterior(structure, rows).averages(background, [0], settings, 4000, np.random.default_rng(0))
    mean, spread = plain_posterior(structure, rows, np.c_[np.repeat(settings, 5), np.tile(background[:, 1:], (2, 1))])
    average = np.kron(np.eye(2), np.full(5, 0.2))
    np.testing.assert_allclose(draws.mean(0), average @ mean, atol=5e-3)
    np.testing.assert_allclose(draws.var(0), np.diag(average @ spread @ average.T), rtol=0.15, atol=1e-4)


def test_rows_beyond_the_anchors_still_count(monkeypatch):
    monkeypatch.setattr(posterior, "ANCHORS", 100)
    monkeypatch.setattr(posterior, "_CHUNK", 150)
    structure = Structure(
        (Term(1.0, (Factor(0, SE(lengthscale=1.0)), Factor(2, SE(lengthscale=1.0)))),), 0.2, (), (0.1,)
    )
    rows, x = some_rows(500), some_rows(10, 1).x
    found = posterior.Posterior(structure, rows).predictive(x)[0][:, 0]
    np.testing.assert_allclose(found, plain_posterior(structure, rows, x)[0], atol=0.01)


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (lambda a, b, c: 0 * a, []),
        (lambda a, b, c: a + np.sin(2 * b), [{0}, {1}]),
        (lambda a, b, c: a * b, [{0, 1}]),
        (lambda a, b, c: np.sin(9 * b) + (c == 1), [{1}, {2}]),
    ],
    ids=["noise", "a sum", "an interaction alone", "a cycle and a category"],
)
def test_the_search_finds_which_columns_go_together(truth, expected):
    rows = some_rows(150)
    y = truth(*rows.x.T) + 0.3 * np.random.default_rng(5).normal(size=150)
    found = search([replace(rows, y=y / y.std(), gaps=rows.gaps[:, :0])], 10, map).models[0].structure
    assert sorted((term.columns for term in found.terms), key=sorted) == expected and not found.spreads
