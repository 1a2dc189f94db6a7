"""Moment matching, against its plain twin, a worked case, and exact results."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_t

from statistician.models.density.learning import Shard, learn, log_density, merged
from statistician.models.density.nodes import Category, Gaussian, Product, Sum, scope, walk
from statistician.models.density.queries import conditional

seeds = st.integers(0, 10_000)


def gaussian(rng, columns):
    d = len(columns)
    root = rng.normal(size=(d, d + 2))
    return Gaussian(columns, rng.normal(size=d), rng.uniform(0.5, 5), root @ root.T, d + rng.uniform(2, 8))


def network(rng):
    """Columns 0 to 2 are numbers, and column 3 has three categories."""

    def weights(count):
        return rng.uniform(0.5, 5, count)

    inner = Sum((gaussian(rng, (0, 2)), gaussian(rng, (0, 2))), weights(2))
    whole = Product((gaussian(rng, (0, 1, 2)), Category(3, weights(3))))
    return Sum((Product((inner, gaussian(rng, (1,)), Category(3, weights(3)))), whole), weights(2))


def rows(rng, n):
    return np.c_[2 * rng.normal(size=(n, 3)), rng.integers(3, size=n)]


def plain_density(node, x):
    if isinstance(node, Product):
        return sum(plain_density(child, x) for child in node.children)
    if isinstance(node, Sum):
        return logsumexp([plain_density(child, x) for child in node.children], b=node.alpha / node.alpha.sum())
    if isinstance(node, Category):
        return 0 if np.isnan(x[node.column]) else np.log(node.alpha[int(x[node.column])] / node.alpha.sum())
    own, freedom = x[[*node.columns]], node.nu - len(node.columns) + 1
    known, shape = ~np.isnan(own), node.scale * (1 + 1 / node.kappa) / freedom
    return multivariate_t(node.mean[known], shape[known][:, known], freedom).logpdf(own[known]) if known.any() else 0


def plain_dirichlet(alpha, flows):
    options, weights = np.vstack([alpha, alpha + np.eye(len(alpha))]), np.append(1 - flows.sum(), flows)
    totals = options.sum(1, keepdims=True)
    a, b = weights @ (options / totals), weights @ (options * (options + 1) / (totals * (totals + 1)))
    return a * np.sum(a - b) / np.sum(b - a**2)


def plain_update(node, x, flow=1.0):
    """With whole matrices, as the equations are usually written."""
    if isinstance(node, Product):
        return Product(tuple(plain_update(child, x, flow) for child in node.children))
    if isinstance(node, Sum):
        flows = flow * softmax(np.log(node.alpha) + [plain_density(child, x) for child in node.children])
        return Sum(tuple(map(plain_update, node.children, [x] * len(flows), flows)), plain_dirichlet(node.alpha, flows))
    if isinstance(node, Category):
        return Category(node.column, plain_dirichlet(node.alpha, flow * np.eye(3)[int(x[node.column])]))
    d, delta, k = len(node.columns), x[[*node.columns]] - node.mean, node.kappa
    later = node.scale + k / (k + 1) * np.outer(delta, delta)
    branches = [
        (1 - flow, node.mean, k, node.nu, node.nu * np.linalg.inv(node.scale)),
        (flow, node.mean + delta / (k + 1), k + 1, node.nu + 1, (node.nu + 1) * np.linalg.inv(later)),
    ]
    inverse = np.linalg.inv(sum(p * precision for p, *_, precision in branches))
    mean, of_mean, of_precision = inverse @ sum(p * precision @ m for p, m, *_, precision in branches), 0, 0
    for p, m, kappa, nu, precision in branches:
        g = inverse @ precision
        of_mean += p * (d / kappa + (m - mean) @ precision @ (m - mean))
        of_precision += p * ((np.trace(g @ g) + np.trace(g) ** 2) / nu + np.trace((g - np.eye(d)) @ (g - np.eye(d))))
    nu = max(d * (d + 1) / of_precision, d)
    return Gaussian(node.columns, mean, d / of_mean, nu * inverse, nu)


def flat(root):
    names = ("alpha", "mean", "kappa", "scale", "nu")
    return np.concatenate([np.ravel(getattr(node, name, ())) for node in walk(root) for name in names])


def test_a_worked_case():
    first = Gaussian((0, 1), np.zeros(2), 2, 4 * np.eye(2), 5)
    second = Gaussian((0, 1), np.array([2.0, 1]), 3, np.array([[6.0, 1], [1, 3]]), 6)
    found = learn(Sum((first, second), np.array([2.0, 3])), np.ones((1, 2)))
    assert found.scores[0] == pytest.approx(-2.6021, abs=1e-4)
    expected = [1.9397, 3.2523, 0.0743, 0.0743, 2.0695, 4.0981, 0.1467, 0.1467, 4.0981, 5.1778, 1.809, 1, 3.6201]
    np.testing.assert_allclose(flat(found.root)[:13], expected, atol=1e-4)


@given(seeds)
def test_the_compiled_loop_equals_its_plain_twin(seed):
    plain = root = network(rng := np.random.default_rng(seed))
    scores = []
    for row in (x := rows(rng, 6)):
        scores.append(plain_density(plain, row))
        plain = plain_update(plain, row)
    found = learn(root, x)
    np.testing.assert_allclose(found.scores, scores, atol=2e-3)  # it skips flows under 1e-5
    np.testing.assert_allclose(flat(found.root), flat(plain), rtol=2e-3, atol=2e-3)


@given(seeds)
def test_missing_cells_are_summed_out_exactly(seed):
    root, x = network(rng := np.random.default_rng(seed)), rows(rng, 8)
    x[rng.random(x.shape) < 0.4] = np.nan
    np.testing.assert_allclose(log_density(root, x), [plain_density(root, row) for row in x], atol=1e-9)


@given(seeds, st.integers(0, 3))
def test_a_conditional_is_the_joint_over_the_marginal(seed, column):
    root, (row,) = network(rng := np.random.default_rng(seed)), rows(rng, 1)
    row[(column + 1) % 4] = np.nan
    ratio = np.exp(plain_density(root, row) - plain_density(root, np.where(np.arange(4) == column, np.nan, row)))
    found, x = conditional(root, row, column), row[column]
    assert ratio == pytest.approx(
        found[int(x)] if column == 3 else (found.cdf(x + 1e-5) - found.cdf(x - 1e-5)) / 2e-5, rel=1e-4
    )


def test_missing_cells_do_not_bias_what_is_learnt():
    rng, truth = np.random.default_rng(0), np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
    x = rng.multivariate_normal(np.ones(3), truth, 20_000)
    x[rng.random(x.shape) < 0.35] = np.nan
    found = learn(Gaussian((0, 1, 2), np.ones(3), 20.0, 20 * truth, 20.0), x, seed=1).root
    np.testing.assert_allclose(found.scale / found.nu, truth, atol=0.06)


@given(seeds, st.integers(2, 5))
def test_one_component_is_exact_in_any_order_and_over_shards(seed, count):
    rng = np.random.default_rng(seed)
    root, x = Product((gaussian(rng, (0, 1, 2)), Category(3, np.ones(3)))), rows(rng, 30)
    shards = [learn(root, part, to_merge=True) for part in np.array_split(x[::-1], count)]
    np.testing.assert_allclose(flat(merged(root, shards)), flat(learn(root, x).root), rtol=1e-8)


@given(seeds)
def test_a_merge_is_always_a_posterior(seed):
    root = network(rng := np.random.default_rng(seed))
    shards = [learn(root, rows(rng, 3) * [5, 5, 5, 1], to_merge=True) for _ in range(30)]
    for node in walk(merged(root, shards)):
        assert np.all(getattr(node, "alpha", 1) > 0)
        if isinstance(node, Gaussian):
            assert node.kappa > 0 and node.nu > len(node.columns) - 1 and np.linalg.eigvalsh(node.scale)[0] > 0


def test_shards_that_lost_counts_fall_back_on_their_rows():
    root, x = gaussian(rng := np.random.default_rng(0), (0, 1, 2)), rows(rng, 10)
    shrunk = Gaussian(root.columns, root.mean, root.kappa / 10, root.scale, root.nu)
    shards = [Shard(shrunk, x, learn(root, part, to_merge=True).sums) for part in np.split(x, 2)]
    np.testing.assert_allclose(flat(merged(root, shards)), flat(learn(root, x).root), rtol=1e-8)


def test_networks_must_be_complete_and_decomposable():
    a, b = gaussian(rng := np.random.default_rng(0), (0,)), gaussian(rng, (0, 1))
    assert scope(network(rng)) == (0, 1, 2, 3)
    with pytest.raises(ValueError, match="same columns"):
        scope(Sum((a, b), np.ones(2)))
    with pytest.raises(ValueError, match="different columns"):
        scope(Product((a, b)))
