"""The matrix grammar, and each scorer against brute force."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from statistician.models.matrix import grammar
from statistician.models.matrix.chains import Chain
from statistician.models.matrix.outlook import Outlook
from statistician.models.matrix.priors import Binary, Mixture, Sparse, patterns
from statistician.models.matrix.products import Factor, Features, Groups, Product
from statistician.models.matrix.scoring import chain_log_densities, log_densities

SEEDS, GAPS, WALKS = st.integers(0, 999), st.sampled_from([0.0, 0.3]), st.sampled_from([0.0, 0.4])


def example(seed, gaps, walk, size=3, d=9):
    """An outlook with no prior yet, its Gaussian covariance in full, and some vectors."""
    rng, places = np.random.default_rng(seed), np.arange(1, d + 1)
    outlook = Outlook(rng.uniform(0.5, 2, d), rng.normal(size=(seed % 3, d)), rng.normal(size=(size, d)), walk=walk)
    vectors = np.where((rng.random((4, d)) < gaps) & (places > 1), np.nan, rng.normal(0, 2, (4, d)))
    return outlook, outlook.covariance() + walk * np.minimum.outer(places, places), vectors, rng


def plain_density(vector, means, covariance):
    seen = ~np.isnan(vector)
    return multivariate_normal(cov=covariance[np.ix_(seen, seen)]).logpdf(vector[seen] - means[..., seen])


def test_the_named_models_arise_from_the_grammar():
    level, found = [grammar.G], set()
    for _ in range(3):
        level = [s.with_part(step.place.path, step.production) for s in level for step in grammar.next_steps(s)]
        found |= set(map(str, level))
    named = "GG+G MG+G GM'+G BG+G GB'+G CG+G GC'+G M(GM'+G)+G (MG+G)M'+G (BG+G)B'+G (MG+G)(GM'+G)+G S(G)G+G S(GG+G)G+G"
    assert {*named.split(), "(CG+G)G+G", "C(GG+G)+G", "(GG+G)C'+G"} <= found
    assert not {"S(G)", "(GG+G)G+G", "M(CG+G)+G"} & found


@given(SEEDS, GAPS, WALKS)
def test_gaussian_rows(seed, gaps, walk):
    outlook, covariance, vectors, rng = example(seed, gaps, walk, size=0)
    expected = [plain_density(vector, np.zeros(9), covariance) for vector in vectors]
    np.testing.assert_allclose(log_densities(outlook, vectors, rng), expected)


@given(SEEDS, GAPS, WALKS)
def test_mixtures(seed, gaps, walk):
    (outlook, covariance, vectors, rng), shares = example(seed, gaps, walk), np.array([0.2, 0.3, 0.5])
    expected = [logsumexp(plain_density(vector, outlook.loadings, covariance), b=shares) for vector in vectors]
    np.testing.assert_allclose(log_densities(replace(outlook, prior=Mixture(shares)), vectors, rng), expected)


@pytest.mark.parametrize("gaps", [0.0, 0.3])
@pytest.mark.parametrize("size, tolerance", [(1, 1e-9), (5, 1e-9), (14, 0.3)], ids=["one", "exact", "sampled"])
def test_binary_features_against_enumeration(size, tolerance, gaps):
    outlook, covariance, vectors, rng = example(size, gaps, 0.0, size, d=30)
    shares, b = rng.uniform(0.1, 0.6, size), np.array([*itertools.product([0, 1], repeat=size)])
    chances, means = np.prod(np.where(b, shares, 1 - shares), axis=1), (b - shares) @ outlook.loadings
    vectors = vectors / 2 + means[rng.integers(len(b), size=4)]
    expected = [logsumexp(plain_density(vector, means, covariance), b=chances) for vector in vectors]
    got = log_densities(replace(outlook, prior=Binary(shares, shares)), vectors, rng)
    assert np.mean(np.abs(got - expected)) < tolerance and np.all(got < np.add(expected, tolerance))
    assert len(np.unique(patterns(size), axis=0)) == 2**size


@pytest.mark.parametrize("gaps", [0.0, 0.3])
@pytest.mark.parametrize("link", [0.0, 1.5])
def test_scale_mixtures_against_quadrature(link, gaps):
    outlook, covariance, vectors, rng = example(4, gaps, 0.0, size=2)
    prior = Sparse(np.array([-1.0, 0.5]), np.array([[3.0, link], [link, 2.0]]))
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    logs = prior.bias + np.array([*itertools.product(nodes, repeat=2)]) @ np.linalg.cholesky(prior.covariance).T
    covariances = [covariance + outlook.loadings.T * np.exp(a) @ outlook.loadings for a in logs]
    chances = np.outer(weights, weights).ravel() / weights.sum() ** 2
    expected = [logsumexp([plain_density(v, np.zeros(9), own) for own in covariances], b=chances) for v in vectors]
    np.testing.assert_allclose(log_densities(replace(outlook, prior=prior), vectors, rng), expected, atol=0.08)


@given(SEEDS, GAPS, st.sampled_from([0.0, 0.3]))
def test_chains_against_one_joint_gaussian(seed, gaps, step):
    outlook, _, vectors, rng = example(seed, gaps, 0.0, size=0, d=5)
    outlook = replace(outlook, noise=np.full(5, 0.7))
    steps = replace(Outlook.white(np.full(5, step)), factors=rng.normal(size=(seed % 2, 5)))
    at, places, past = np.array([0, 4, 5, 11]), np.array([1, 2, 3, 6, 7, 8, 9, 10]), rng.normal(size=(8, 5))
    expected = []
    for position, vector in zip(at, vectors, strict=True):
        times = np.append(places, position)
        joint = np.kron(np.minimum.outer(times, times), steps.covariance()) + np.kron(np.eye(9), outlook.covariance())
        joint += np.kron(np.full((9, 9), 1e6), np.eye(5))  # a free start
        weights = np.linalg.solve(joint[:40, :40], joint[:40, 40:])
        expected.append(plain_density(vector, past.ravel() @ weights, joint[40:, 40:] - joint[40:, :40] @ weights))
    np.testing.assert_allclose(chain_log_densities(outlook, steps, past, places, vectors, at), expected, atol=1e-3)


@given(SEEDS, st.integers(0, 1))
def test_the_cosine_basis_smooths_as_a_dense_walk_does(seed, axis):
    y, noise = np.random.default_rng(seed).normal(size=(12, 12)), np.full((1, 1), 0.01)
    y = y + y[::-1, ::-1].cumsum(axis)
    chain = Chain(y, noise, np.ones((1, 1)), axis)
    total = (chain.variance + noise).item()
    chain.fit(y, noise)
    differences = np.diff(np.eye(12), axis=0)
    smoother = np.linalg.inv(np.eye(12) + differences.T @ differences * total / chain.parts[0].node.variance.item())
    np.testing.assert_allclose(chain.mean, y @ smoother if axis else smoother @ y, atol=1e-9)


@given(SEEDS, st.sampled_from(["factor", "groups", "features"]), st.sampled_from([(1, 1), (12, 1), (1, 7)]))
def test_shared_weights_fit_as_a_weight_for_every_cell_does(seed, kind, shape):
    def fitted(spread_out):
        rng = np.random.default_rng(seed)
        y, noise, chances = rng.normal(size=(12, 7)), rng.uniform(0.1, 1, shape), rng.dirichlet([1, 1], 12)
        left = {"factor": Factor(chances), "groups": Groups(chances), "features": Features(chances, True)}[kind]
        product = Product(left, Factor(rng.normal(size=(7, 2))), np.full((1, 1), 0.1))
        for _ in range(2):
            product.fit(
                y + 3 * np.outer(chances[:, 0], np.arange(7)), noise * np.ones(y.shape) if spread_out else noise
            )
        return product.mean, product.spread * np.ones(y.shape)

    np.testing.assert_allclose(fitted(False), fitted(True), atol=1e-6)
