"""The structured VAE's arithmetic, against dense algebra, a Kalman smoother and automatic differentiation."""

from dataclasses import replace
from itertools import pairwise, product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t

from statistician.models.segment import bound, messages, recursions
from statistician.models.segment.conjugate import Regressions, natural_step
from statistician.models.segment.markov import label_chain
from statistician.models.segment.model import started
from statistician.models.segment.prediction import log_densities
from statistician.models.segment.rows import in_time, unordered
from statistician.parallel.accelerator import compiled

seeds = st.integers(0, 10_000)


def random_chain(rng, n, d):
    """The blocks, and the dense precision that they stand for."""
    root = np.eye(n * d) + 0.4 * rng.normal(size=(n * d, n * d)) * np.kron(np.eye(n) + np.eye(n, k=-1), np.ones((d, d)))
    dense = root.T @ root + 0.1 * np.eye(n * d)
    blocks = dense.reshape(n, d, n, d).swapaxes(1, 2)
    lower = np.array([blocks[t, t - 1] * (t > 0) for t in range(n)])
    return messages.Tridiagonal(blocks[range(n), range(n)], lower, rng.normal(size=(n, d))), dense


def fitted(rng, n=30, regimes=1, ordered=True, gaps=True):
    x = rng.normal(size=(n, 2)).cumsum(0) / 3
    y = x @ rng.normal(size=(2, 3)) + 0.3 * rng.normal(size=(n, 3))
    if gaps:
        y[7], y[12, 1] = np.nan, np.nan
    rows = in_time(y, np.arange(n) == 0) if ordered else unordered(y)
    r = np.eye(regimes)[np.arange(n) * regimes // n]
    return started(rows, x, r, np.arange(regimes)), rows, r


def certain(model):
    """With no doubt left about the dynamics."""
    return replace(model, components=model.components * 1e9)


def kalman(model, y):
    """The textbook filter and Rauch–Tung–Striebel smoother: log p(y_t | earlier), means and covariances."""
    (b, a), q, decoder = np.split(model.components.mean[0], [1], axis=1), model.components.noise[0], model.decoder
    (mean, covariance), logs, before, after = model.spread(), [], [], []
    for row in y:
        before.append((mean, covariance))
        if (known := ~np.isnan(row)).any():
            c = decoder.loadings.T[known]
            spread = c @ covariance @ c.T + np.diag(np.exp(decoder.log_noise[known]))
            error, gain = row[known] - decoder.offset[known] - c @ mean, covariance @ c.T @ np.linalg.inv(spread)
            logs.append(multivariate_normal(cov=spread).logpdf(error))
            mean, covariance = mean + gain @ error, covariance - gain @ c @ covariance
        after.append((mean, covariance))
        mean, covariance = a @ mean + b[:, 0], a @ covariance @ a.T + q
    for t in reversed(range(len(y) - 1)):
        gain = after[t][1] @ a.T @ np.linalg.inv(before[t + 1][1])
        mean, covariance = (after[t + 1][k] - before[t + 1][k] for k in (0, 1))
        after[t] = after[t][0] + gain @ mean, after[t][1] + gain @ covariance @ gain.T
    return np.array(logs), *map(np.array, zip(*after, strict=True))


@given(seeds, st.integers(1, 7), st.integers(1, 4))
def test_the_chain_pass_equals_a_dense_inverse(seed, n, d):
    chain, dense = random_chain(np.random.default_rng(seed), n, d)
    means, covariances, crosses = recursions.smooth(*map(np.ascontiguousarray, chain))
    blocks = np.linalg.inv(dense).reshape(n, d, n, d).swapaxes(1, 2)
    np.testing.assert_allclose(means.ravel(), np.linalg.solve(dense, chain.linear.ravel()), atol=1e-9)
    np.testing.assert_allclose(covariances, blocks[range(n), range(n)], atol=1e-9)
    np.testing.assert_allclose(crosses[1:], blocks[range(n - 1), range(1, n)], atol=1e-9)


@pytest.mark.parametrize("d", [2, 5])
def test_so_does_the_pass_in_jax(d):
    chain, dense = random_chain(np.random.default_rng(d), 6, d)
    means, covariances, log_normaliser = compiled(bound.smooth)(chain)
    exact, blocks = np.linalg.solve(dense, chain.linear.ravel()), np.linalg.inv(dense).reshape(6, d, 6, d)
    np.testing.assert_allclose(means.ravel(), exact, atol=1e-9)
    np.testing.assert_allclose(covariances, blocks[range(6), :, range(6)], atol=1e-9)
    assert log_normaliser == pytest.approx((exact @ chain.linear.ravel() - np.linalg.slogdet(dense)[1]) / 2)


@given(seeds, st.integers(1, 3))
def test_the_label_pass_equals_a_sum_over_all_paths(seed, labels):
    rng, starts = np.random.default_rng(seed), np.array([True, False, False, True, False])
    emissions, transitions = 3 * rng.normal(size=(5, labels)), rng.uniform(0.1, 1, (labels, labels))
    routes = np.array([*product(range(labels), repeat=5)])
    logs = emissions[range(5), routes].sum(1) + np.log(transitions[routes[:, :-1], routes[:, 1:]])[:, ~starts[1:]].sum(
        1
    )
    weights, visits = np.exp(logs - logsumexp(logs)), np.eye(labels)[routes]
    r, counts, total = label_chain(emissions, transitions, starts)
    np.testing.assert_allclose(r, np.tensordot(weights, visits, 1), atol=1e-12)
    pairs = np.einsum("n,t,nti,ntj->ij", weights, ~starts[1:], visits[:, :-1], visits[:, 1:])
    np.testing.assert_allclose(counts, pairs, atol=1e-12)
    assert total == pytest.approx(logsumexp(logs) - 2 * np.log(labels))


@given(seeds)
def test_the_linear_case_is_a_kalman_smoother(seed):
    model, rows, r = fitted(rng := np.random.default_rng(seed))
    logs, means, covariances = kalman(model := certain(model), rows.y)
    local = model.infer(rows, r)
    np.testing.assert_allclose(local.means, means, atol=1e-6)
    np.testing.assert_allclose(local.covariances, covariances, atol=1e-6)
    np.testing.assert_allclose(log_densities(model, rows, np.flatnonzero(rows.seen)[1:], rng), logs[1:], atol=1e-6)


def test_the_filter_carries_its_state_through_a_long_recording():
    model, rows, _ = fitted(rng := np.random.default_rng(0), n=1100)
    found = log_densities(model := certain(model), rows, np.flatnonzero(rows.seen)[1:], rng)
    np.testing.assert_allclose(found, kalman(model, rows.y)[0][1:], atol=1e-5)


@given(seeds)
def test_a_linear_mixture_scores_as_gaussians_do(seed):
    model, rows, _ = fitted(rng := np.random.default_rng(seed), regimes=2, ordered=False, gaps=False)
    parts, c, noise = certain(model).components, model.decoder.loadings, np.diag(np.exp(model.decoder.log_noise))
    logs = [
        multivariate_normal(model.decoder.mean(mean[:, 0]), c.T @ spread @ c + noise).logpdf(rows.y)
        for mean, spread in zip(parts.mean, parts.noise, strict=True)
    ]
    found = log_densities(certain(model), rows, np.arange(30), rng)
    np.testing.assert_allclose(found, logsumexp(logs, axis=0, b=certain(model).shares[:, None]), atol=1e-6)


@given(seeds)
def test_evidence_is_the_product_of_student_predictions(seed):
    w = np.c_[np.ones(5), np.random.default_rng(seed).normal(size=(5, 3))]
    prior = Regressions.of(np.ones((2, 2)), 0.5 * np.eye(2), np.eye(2), 4)
    beliefs, total = [prior + Regressions((w[:n].T @ w[:n])[None], np.array([1.0 * n]), 2) for n in range(6)], 0
    for (belief, _), (*u, a, b) in zip(pairwise(beliefs), w, strict=True):
        freedom, widening = belief.count[0] - 1, 1 + u @ belief.doubt[0] @ u
        shape = belief.noise[0] * belief.count[0] * widening / freedom
        total += multivariate_t(belief.mean[0] @ u, shape, df=freedom).logpdf([a, b])
    assert (beliefs[-1] + prior * -1).evidence(prior)[0] == pytest.approx(total)


@pytest.mark.parametrize("ordered", [False, True])
def test_the_natural_gradient_is_the_bounds_gradient_over_the_fisher_information(ordered):
    """The bound is written out afresh, with q(x) dense, and everything in it comes from log Z by differentiation."""
    model, rows, r = fitted(np.random.default_rng(1), n=14, ordered=ordered)
    now, prior, (n, d), p = model.components, model.prior, (14, 2), model.components.p
    (j, h), (start_mean, start_spread) = model.decoder.potentials(rows.y, rows.filled), model.spread()
    upper = np.triu_indices(p + d)

    def packed(own):
        return np.append(own.gram[0][upper], own.count)

    def symmetric(values):
        half = jnp.zeros((p + d, p + d)).at[upper].set(values)
        return half + half.T - jnp.diag(jnp.diag(half))

    def log_z(eta):
        gram = symmetric(eta[:-1])
        of_v = jnp.linalg.slogdet(gram[:p, :p])[1]
        of_s = jnp.linalg.slogdet(gram)[1] - of_v
        return jax.scipy.special.multigammaln(eta[-1] / 2, d) - eta[-1] / 2 * (of_s - d * np.log(2)) - d / 2 * of_v

    def whole_bound(eta):
        expected = jax.grad(log_z)(eta)
        form = -symmetric(expected[:-1] * np.where(upper[0] == upper[1], 2, 1))
        steps = range(ordered, n)
        picks = np.array([np.eye(1 + n * d)[[0, *range(1 + (t - ordered) * d, 1 + (t + 1) * d)]] for t in steps])
        total = jnp.einsum("tia,ij,tjb->ab", picks, form, picks)
        precision, linear = total[1:, 1:] + jax.scipy.linalg.block_diag(*j), h.ravel() - total[0, 1:]
        if ordered:
            precision = precision.at[:d, :d].add(np.linalg.inv(start_spread))
            linear = linear.at[:d].add(np.linalg.solve(start_spread, start_mean))
        local = linear @ jnp.linalg.solve(precision, linear) - jnp.linalg.slogdet(precision)[1] - total[0, 0]
        return local / 2 + len(steps) * expected[-1] - ((eta - packed(prior)) @ expected - log_z(eta))

    gradient, fisher = compiled(lambda eta: (jax.grad(whole_bound)(eta), jax.hessian(log_z)(eta)))(packed(now))
    step = packed(natural_step(now, prior, model.infer(rows, r).statistics, 1.0)) - packed(now)
    np.testing.assert_allclose(step, np.linalg.solve(fisher, gradient), atol=1e-6)
    assert np.abs(step).max() > 0.01
