"""Training the networks: Adam steps on minibatches, in turn with natural-gradient steps on all rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np
import optax

from statistician.models.segment import bound
from statistician.models.segment.model import LEAST_NOISE, Local, Model
from statistician.models.segment.networks import Decoder, Encoder, Layers
from statistician.models.segment.rows import Rows
from statistician.parallel.accelerator import compiled

_WIDTH, _STEPS_IN_ROUND = 48, 50
_BATCH, _WINDOW, _WINDOWS = 128, 32, 6
_RATE, _NATURAL_RATE = 1e-2, 0.7
_WARMING = 0.25  # of the rounds, in which the prior holds still; untrained networks would blur it
_ADAM = optax.chain(optax.clip_by_global_norm(10.0), optax.scale_by_adam())


def with_networks(model: Model, rng: np.random.Generator) -> Model:
    """Networks that start out equal to the linear model and its exact potentials."""
    (d, width), linear = model.decoder.loadings.shape, model.decoder
    log_noise = np.maximum(linear.log_noise, np.log(1e-3))
    weighted = linear.loadings * np.exp(-log_noise)
    precisions, basis = np.linalg.eigh(weighted @ linear.loadings.T + 1e-2 * np.eye(d))
    skip = weighted.T @ basis / precisions
    *hidden, (weights, _) = _layers(2 * width, 2 * d, rng)
    layers = (*hidden, (weights, np.r_[np.zeros(d), np.log(precisions)]))
    encoder = Encoder(basis.T, np.vstack([-linear.offset @ skip, skip]), layers)
    return replace(model, decoder=linear._replace(log_noise=log_noise, layers=_layers(d, width, rng), encoder=encoder))


def _layers(inputs: int, outputs: int, rng: np.random.Generator) -> Layers:
    sizes = pairwise((inputs, _WIDTH, _WIDTH))
    hidden = [(1.5 * rng.normal(size=(a, b)) / np.sqrt(a), 0.5 * rng.normal(size=b)) for a, b in sizes]
    return (*hidden, (np.zeros((_WIDTH, outputs)), np.zeros(outputs)))


def _round(objective: Callable[..., Any], decoder: Decoder, state: Any, rate: float, forms: Any, batches: Any) -> Any:
    def step(carried: tuple[Decoder, Any], batch: Any) -> tuple[tuple[Decoder, Any], Any]:
        value, slopes = jax.value_and_grad(objective)(carried[0], forms, *batch)
        moves, state = _ADAM.update(slopes, carried[1])
        decoder = jax.tree.map(lambda old, move: old + rate * move, carried[0], moves)
        return (decoder._replace(log_noise=jax.numpy.maximum(decoder.log_noise, np.log(LEAST_NOISE))), state), value

    return jax.lax.scan(step, (decoder, state), batches)


_mixture_round = compiled(partial(_round, bound.of_mixture))
_chain_round = compiled(partial(_round, bound.of_chains))
_first_state = compiled(_ADAM.init)


def trained(
    model: Model, rows: Rows, r: np.ndarray, rounds: int, rng: np.random.Generator, boldness: float = 1.0
) -> tuple[Model, Local]:
    """Raises FloatingPointError or LinAlgError if the fit diverges."""
    state = _first_state(model.decoder)
    for number in range(rounds):
        rate = boldness * _RATE * min((number + 1) / 4, np.cos(np.pi / 2 * number / rounds) ** 2 + 0.01)
        run, forms, batches = (
            _mixture_batches(model, rows, rng) if model.family == "gmm" else _windows(model, rows, r, rng)
        )
        normal = rng.standard_normal((*batches[1].shape[:-1], model.d))
        (decoder, state), values = run(model.decoder, state, float(rate), forms, (*batches, normal))
        if not np.isfinite(values).all():
            raise FloatingPointError
        model = replace(model, decoder=decoder)
        if number >= rounds * _WARMING:
            local = model.infer(rows, r)
            model, r = model.stepped(local, _NATURAL_RATE), local.r
    return model, local


def _mixture_batches(model: Model, rows: Rows, rng: np.random.Generator) -> tuple[Any, np.ndarray, list[np.ndarray]]:
    (forms, constants), chosen = model.components.expected, rng.integers(len(rows), size=(_STEPS_IN_ROUND, _BATCH))
    repeated = np.tile(constants + model.log_labels, (_STEPS_IN_ROUND, 1))
    return _mixture_round, forms, [repeated, rows.y[chosen], rows.filled[chosen]]


def _windows(
    model: Model, rows: Rows, r: np.ndarray, rng: np.random.Generator
) -> tuple[Any, np.ndarray, list[np.ndarray]]:
    """A window that passes the last row goes on at the first, which is a start."""
    chosen = (rng.integers(len(rows), size=(_STEPS_IN_ROUND, 1, _WINDOWS)) + np.arange(_WINDOW)[:, None]) % len(rows)
    starts = (rows.starts[chosen] | (np.arange(_WINDOW) == 0)[:, None])[..., None]
    blends = np.concatenate([r[chosen] * ~starts, starts], axis=-1)
    return _chain_round, model.step_forms(), [blends, rows.y[chosen], rows.filled[chosen]]
