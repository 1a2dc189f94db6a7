"""The variational bounds, against GPy and dense formulas."""

import jax
import numpy as np
import pytest
from jax.test_util import check_grads

from statistician.gp.tabular.ard import JITTER, ard_kernel
from statistician.gp.tabular.rows import Rows
from statistician.models.embed import bound, dynamics
from statistician.models.embed.decoder import Decoder
from statistician.models.embed.fitting import descend
from statistician.models.embed.state import Latent, Mapping, Observed, State
from statistician.models.regress import training
from statistician.models.regress.layers import DeepModel, Layer, marginals, projection
from statistician.parallel.accelerator import compiled

N, M, Q, D = 20, 6, 2, 3
stack_fit, layer_fit = compiled(bound.fit_of_stack), compiled(bound.fit_of)


def drawn(seed, outputs=D):
    rng = np.random.default_rng(seed)
    latent = Latent(rng.normal(size=(N, Q)), rng.normal(-1.5, 0.5, (N, Q)))
    mapping = Mapping(1.5 * rng.normal(size=(M, Q)), rng.normal(0, 0.5, Q), np.array(0.3), np.full(outputs, -1.2))
    return latent, mapping, Observed(rng.normal(size=(N, outputs)), np.ones((N, outputs)), np.zeros(outputs))


def gpy_kernel(gpy, own):
    return gpy.kern.RBF(Q, np.exp(own.log_variance), np.exp(-own.log_weights / 2), ARD=True)


def gpy_model(gpy, latent, mapping, values):
    model = gpy.models.BayesianGPLVM(
        values, Q, latent.mean.copy(), np.exp(latent.log_variance), Z=mapping.inducing, num_inducing=M,
        kernel=gpy_kernel(gpy, mapping),
    )  # fmt: skip
    model.inference_method.const_jitter = JITTER * np.exp(mapping.log_variance)
    model.likelihood.variance = np.exp(mapping.log_noise[0])
    return model


@pytest.mark.parametrize("seed", range(3))
def test_the_one_layer_bound_and_predictions_equal_gpys(gpy, seed):
    latent, mapping, observed = drawn(seed)
    state, peer = State((latent,), (mapping,), ()), gpy_model(gpy, latent, mapping, observed.values)
    ours = stack_fit(state, (observed,)) - compiled(bound.divergence)(latent)
    assert ours == pytest.approx(peer.log_likelihood().item(), rel=1e-8)
    decoder, (mean, variance) = Decoder(state, (observed,)), peer.predict(latent.mean)
    np.testing.assert_allclose(decoder.mean(latent.mean), mean, atol=1e-6)
    np.testing.assert_allclose(decoder.views[0].moments(latent.mean, 0)[1], variance[:, 0], atol=1e-6)


def test_with_gaps_and_uneven_noise_each_column_is_its_own_model(gpy):
    latent, mapping, observed = drawn(0)
    seen, noises, expected = np.random.default_rng(1).random((N, D)) < 0.7, np.array([-1.0, -2.0, 0.0]), 0.0
    for d, rows in enumerate(seen.T):
        own = Latent(latent.mean[rows], latent.log_variance[rows])
        peer = gpy_model(gpy, own, mapping._replace(log_noise=noises[[d]]), observed.values[rows, d, None])
        expected += peer.log_likelihood().item() + peer.variational_prior.KL_divergence(peer.X)
    gappy = observed._replace(values=observed.values * seen, seen=seen * 1.0)
    assert layer_fit(mapping._replace(log_noise=noises), latent, gappy) == pytest.approx(expected, rel=1e-8)


def test_rows_in_padded_chunks_give_the_same_bound(monkeypatch):
    latent, mapping, observed = drawn(0)
    whole = layer_fit(mapping, latent, observed)
    monkeypatch.setattr(bound, "_CHUNK", 7)
    assert compiled(lambda *own: bound.fit_of(*own))(mapping, latent, observed) == pytest.approx(whole, rel=1e-10)


def test_a_hidden_level_adds_its_entropy_and_its_variance():
    (below, view, observed), (above, link, _) = drawn(0), drawn(1, Q)
    variance, as_data = np.exp(below.log_variance), Observed(below.mean, np.ones((N, Q)), np.zeros(Q))
    extra = np.sum(np.log(2 * np.pi * np.e * variance) - variance / np.exp(link.log_noise)) / 2
    expected = layer_fit(view, below, observed) + layer_fit(link, above, as_data) + extra
    assert stack_fit(State((below, above), (view,), (link,)), (observed,)) == pytest.approx(expected)


def test_the_hand_written_gradient():
    latent, mapping, observed = drawn(0)
    with jax.enable_x64():
        check_grads(jax.jit(lambda a, b: bound.fit_of(a, b, observed)), (mapping, latent), 1, modes=["rev"], eps=1e-6)


def test_smoothing_in_time_matches_the_dense_posterior():
    rng, order = np.random.default_rng(0), np.random.default_rng(1).permutation(7)
    sites, blocks = Latent(rng.normal(size=(7, 1)), rng.normal(size=(7, 1))), np.append(order, -1).reshape(2, 4)
    grams = np.exp(-np.abs(blocks[:, :, None] - blocks[:, None]) / 3)
    grams[1, 3, :3] = grams[1, :3, 3] = 0
    found, divergence = compiled(dynamics.smoothed)(sites, (grams[None], blocks, np.argsort(order)))
    is_first = np.isin(np.arange(7), blocks[0])
    prior = np.exp(-np.abs(np.arange(7)[:, None] - np.arange(7)) / 3) * (is_first[:, None] == is_first)
    precisions = np.exp(-sites.log_variance[:, 0])
    spread = np.linalg.inv(np.linalg.inv(prior) + np.diag(precisions))
    mean, ratio = spread @ (precisions * sites.mean[:, 0]), np.linalg.solve(prior, spread)
    np.testing.assert_allclose(np.c_[found.mean, np.exp(found.log_variance)], np.c_[mean, spread.diagonal()])
    expected = (np.trace(ratio) + mean @ np.linalg.solve(prior, mean) - 7 - np.linalg.slogdet(ratio)[1]) / 2
    assert divergence == pytest.approx(expected)


def test_a_whole_natural_step_reaches_gpys_sparse_regression(gpy):
    latent, mapping, observed = drawn(0, 1)
    x, y = latent.mean, observed.values
    layer = Layer(*mapping, np.zeros((Q, 1)), np.zeros((M, 1)), np.eye(M))
    batch, bound_on = (x, y[:, 0], np.zeros((N, 0)), np.ones(N), []), compiled(training.bound_on)
    precision, shift = bound_on(((layer,), np.zeros(0)), batch)[1]
    layer = layer._replace(mean=np.linalg.solve(precision, shift), root=np.linalg.cholesky(np.linalg.inv(precision)))
    peer = gpy.models.SparseGPRegression(x, y, gpy_kernel(gpy, mapping), mapping.inducing)
    peer.likelihood.variance = np.exp(mapping.log_noise[0])
    assert bound_on(((layer,), np.zeros(0)), batch)[0] == pytest.approx(peer.log_likelihood().item(), rel=1e-4)
    np.testing.assert_allclose(DeepModel((layer,), (0, 0), np.zeros(0)).predictive(x, 1), peer.predict(x), atol=1e-3)


def test_a_layer_matches_the_unwhitened_formulas():
    latent, mapping, _ = drawn(0, 2)
    rng, x = np.random.default_rng(2), latent.mean
    layer = Layer(*mapping, rng.normal(size=(Q, 2)), rng.normal(size=(M, 2)), np.tril(rng.normal(size=(M, M))))
    scaled = np.vstack([mapping.inducing, x]) * np.exp(mapping.log_weights / 2)
    gram = np.exp(mapping.log_variance - ((scaled[:, None] - scaled) ** 2).sum(2) / 2)
    np.testing.assert_allclose(ard_kernel(x, mapping.inducing, *mapping[1:3]), gram[M:, :M])
    inner = gram[:M, :M] + JITTER * gram[0, 0] * np.eye(M)
    root, weights = np.linalg.cholesky(inner), np.linalg.solve(inner, gram[:M, M:]).T
    spread = gram[M:, M:] + weights @ (root @ layer.root @ layer.root.T @ root.T - inner) @ weights.T
    expected = np.c_[x @ layer.skip + weights @ root @ layer.mean, spread.diagonal()]
    np.testing.assert_allclose(np.hstack(marginals(layer, x, projection(layer, x))), expected, atol=1e-8)


def test_training_that_diverges_is_retried_and_then_given_up(monkeypatch):
    rng, rates = np.random.default_rng(0), []
    rows = Rows(rng.normal(size=(40, 1)), rng.normal(size=40), np.zeros((40, 0)), (0,))
    start = training.first_layer(rows, rng)
    monkeypatch.setattr(training, "_advance", lambda state, _, rate: (rates.append(rate) or state, np.nan))
    assert training.train(start, rows, 300, rng) is None and rates[1] < rates[0] and len(rates) == 2
    monkeypatch.setattr(training, "_advance", lambda state, _, rate: (state, np.nan if rate > rates[1] else 0.0))
    assert training.train(start, rows, 300, rng).depth == 1


def test_descent_never_returns_a_point_where_the_loss_is_not_finite():
    def walled(x):
        return (np.nan if x[0] > 1 else (x[0] - 3) ** 2), 2 * (x - 3)

    point, value = descend(walled, np.array([-2.0]), np.ones(1), 50)
    assert 0 < point[0] <= 1 and value == (point[0] - 3) ** 2
    assert descend(walled, np.array([2.0]), np.ones(1), 50)[1] == np.inf


def test_the_callers_precision_is_left_alone():
    assert compiled(lambda x: x / 3)(np.ones(1)).dtype == np.float64
    assert jax.numpy.ones(1).dtype == np.float32
