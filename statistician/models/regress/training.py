"""Training a deep Gaussian process on minibatches of the doubly stochastic bound.

    bound = (N/B) Σ_batch [log N(y | mean, noise) − variance / 2 noise] − Σ_layers KL

Adam moves everything but the last layer's q(v), which takes natural-gradient steps: with Λ = (RRᵀ)⁻¹,

    Λ ← (1 − γ) Λ + γ (I + (N/B) Σ aaᵀ / noise),    Λm ← (1 − γ) Λm + γ (N/B) Σ a y / noise.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from statistician.gp.tabular.ard import centres
from statistician.gp.tabular.rows import Rows, all_coordinates
from statistician.models.regress.layers import DeepModel, Layer, divergence, marginals, projection, through_hidden
from statistician.parallel.accelerator import compiled

_INDUCING = 100
_BATCH = 256
_WIDEST = 10  # hidden layer
_STEPS_PER_CALL = 100
_RATE, _NATURAL_RATE = 0.02, 0.05
_LEAST_NOISE = np.log(1e-6)
_ADAM = optax.scale_by_adam(b2=0.99)


def first_layer(rows: Rows, rng: np.random.Generator) -> DeepModel:
    """An untrained sparse Gaussian process."""
    x, size = all_coordinates(rows.x[:5000], rows.levels), min(_INDUCING, max(len(rows) // 30, 1) * 10)
    width = x.shape[1]
    layer = Layer(
        centres(x, size, rng), np.full(width, -np.log(len(rows.levels))), np.zeros(()), np.log([0.05]),
        np.zeros((width, 1)), np.zeros((size, 1)), np.eye(size),
    )  # fmt: skip
    return DeepModel((layer,), rows.levels, np.full(rows.gaps.shape[1], -3.0))


def deepened(model: DeepModel) -> DeepModel:
    """Nearly the same function, with a layer before the last that passes on the most relevant of its inputs."""
    last = model.layers[-1]
    size, inputs = last.inducing.shape
    kept = np.argsort(-last.log_weights)[:_WIDEST]
    hidden = Layer(
        last.inducing, last.log_weights, np.log(0.2), np.full(len(kept), np.log(3e-3)),
        np.eye(inputs)[:, kept], np.zeros((size, len(kept))), 0.01 * np.eye(size),
    )  # fmt: skip
    last = last._replace(inducing=last.inducing[:, kept], log_weights=last.log_weights[kept], skip=last.skip[kept])
    return replace(model, layers=(*model.layers[:-1], hidden, last))


def train(model: DeepModel, rows: Rows, steps: int, rng: np.random.Generator, pace: float = 1.0) -> DeepModel | None:
    """A fit that diverges is tried again with smaller steps. None when that diverges too."""
    size, calls = _BATCH if len(rows) > _BATCH / 2 else _BATCH // 2, -(-steps // _STEPS_PER_CALL)
    for rate in (pace * _RATE, pace * _RATE / 5):
        state = _begin((model.layers, model.log_gap_noise))
        for call in range(calls):
            chosen, weights = _batches(len(rows), size, rng)
            shocks = [rng.standard_normal((*chosen.shape, len(layer.log_noise))) for layer in model.layers[:-1]]
            x = all_coordinates(rows.x[chosen.ravel()], rows.levels).reshape(*chosen.shape, -1)
            easing = min(1.0, 2.5 * (1 - call / calls))
            state, bound = _advance(state, (x, rows.y[chosen], rows.gaps[chosen], weights, shocks), rate * easing)
            if not np.isfinite(bound):
                break
        layers, log_gap_noise = state[0]
        if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((bound, state[0]))):
            return DeepModel(layers, model.levels, log_gap_noise)
    return None


def _batches(n: int, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows (steps, B), and weights that add up to n in each batch. A small table is used whole, and padded."""
    if n <= size:
        return np.tile(np.arange(size) % n, (_STEPS_PER_CALL, 1)), np.tile(
            np.arange(size) < n, (_STEPS_PER_CALL, 1)
        ) * 1.0
    laps = np.concatenate([rng.permutation(n) for _ in range(_STEPS_PER_CALL * size // n + 1)])
    return laps[: _STEPS_PER_CALL * size].reshape(-1, size), np.full((_STEPS_PER_CALL, size), n / size)


def bound_on(parameters: Any, batch: Any) -> tuple[Any, Any]:
    """The bound's estimate from one batch, and the last layer's targets for Λ and Λm."""
    (layers, log_gap_noise), (x, y, gaps, weights, shocks) = parameters, batch
    last, h = layers[-1], through_hidden(layers, x, shocks)
    mean, variance = marginals(last, h, a := projection(last, h))
    noise = jnp.exp(last.log_noise) + gaps @ jnp.exp(log_gap_noise)
    fit = -weights @ (jnp.log(2 * np.pi * noise) + ((y - mean[:, 0]) ** 2 + variance[:, 0]) / noise) / 2
    weighted = a.T * (weights / noise)
    return fit - sum(map(divergence, layers)), (jnp.eye(len(last.root)) + weighted @ a, weighted @ y[:, None])


@compiled
def _begin(parameters: Any) -> Any:
    last = parameters[0][-1]
    precision = jnp.linalg.inv(last.root @ last.root.T)
    return parameters, _ADAM.init(parameters), (precision, precision @ last.mean)


@compiled
def _advance(state: Any, batches: Any, rate: float) -> Any:
    def objective(parameters: Any, batch: Any) -> Any:
        *hidden, last = parameters[0]
        held = jax.lax.stop_gradient(last)
        last = last._replace(skip=held.skip, mean=held.mean, root=held.root)
        return bound_on(((*hidden, last), parameters[1]), batch)

    def step(state: Any, batch: Any) -> Any:
        parameters, moments, natural = state
        (bound, targets), gradient = jax.value_and_grad(objective, has_aux=True)(parameters, batch)
        direction, moments = _ADAM.update(gradient, moments)
        (*hidden, last), log_gap_noise = jax.tree.map(lambda old, move: old + rate * move, parameters, direction)
        precision, shift = natural = optax.incremental_update(targets, natural, _NATURAL_RATE)
        # Λ = UUᵀ with U upper triangular, so that R = U⁻ᵀ is lower triangular.
        upper = jnp.linalg.cholesky(precision[::-1, ::-1])[::-1, ::-1]
        root = jax.scipy.linalg.solve_triangular(upper.T, jnp.eye(len(upper)), lower=True)
        last = last._replace(
            mean=root @ (root.T @ shift), root=root, log_noise=jnp.maximum(last.log_noise, _LEAST_NOISE)
        )
        return (((*hidden, last), log_gap_noise), moments, natural), bound

    state, bounds = jax.lax.scan(step, state, batches)
    return state, bounds.mean()
