"""Maximising the collapsed bound by L-BFGS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from statistician.models.embed.bound import divergence, fit_of_stack
from statistician.models.embed.state import OFF, Latent, Mapping, Observed, State
from statistician.parallel.accelerator import compiled

_LEAST_NOISE, _MOST_VARIANCE = 1e-4, np.log(20.0)
_MOST_LINK_NOISE = 0.1  # a share of the variance of the level below


class Fit(NamedTuple):
    state: State
    bound: float  # −∞ when the fit diverged


def restraint(state: State, data: tuple[Observed, ...]) -> Any:
    """Soft limits: each view's own, and a ratio of signal to noise that the bound can still resolve.

    A link's noise is capped too. A link of pure noise is just a Gaussian prior on the level below, so a stack that
    does not need its top level would reach its best bound by emptying it.
    """
    excesses = [np.log(_LEAST_NOISE) - link.log_noise for link in state.links]
    for link, below in zip(state.links, state.latents, strict=False):
        excesses.append(link.log_noise - jnp.log(_MOST_LINK_NOISE * below.mean.var(0) + _LEAST_NOISE))
    excesses += [mapping.log_variance - _MOST_VARIANCE for mapping in (*state.views, *state.links)]
    for view, observed in zip(state.views, data, strict=True):
        excesses.append(jnp.log(observed.least_noise + _LEAST_NOISE) - view.log_noise)
        excesses.append(view.log_weights - observed.most_log_weight)
    return len(state.latents[0].mean) * (jax.nn.relu(jnp.hstack(excesses)) ** 2).sum()


@compiled
@jax.value_and_grad
def loss(state: State, data: tuple[Observed, ...]) -> Any:
    return divergence(state.latents[-1]) - fit_of_stack(state, data) + restraint(state, data)


def fit(state: State, data: tuple[Observed, ...], steps: int, hold_noise: bool = False) -> Fit:
    """`hold_noise` also holds the kernels' variances, so that noise cannot absorb the signal before a map forms."""
    found, value = descend(lambda own: loss(own, data), state, step_sizes(state, hold_noise), steps)
    return Fit(found, -value)


def step_sizes(state: State, hold_noise: bool = False) -> State:
    """Roughly each parameter's posterior deviation, which makes the problem round. Zero holds a parameter."""
    n, is_free = len(state.latents[0].mean), not hold_noise

    def of_mapping(mapping: Mapping) -> Mapping:
        is_used = mapping.log_weights > OFF
        return Mapping(
            inducing=np.full(mapping.inducing.shape, 0.1) * is_used,
            log_weights=0.07 * is_used,
            log_variance=np.array(0.07 * is_free),
            log_noise=np.full(len(mapping.log_noise), 1.5 / n**0.5 * is_free),
        )

    latents = tuple(Latent(np.exp(own.log_variance / 2), np.full(own.mean.shape, 1.5)) for own in state.latents)
    return State(latents, tuple(map(of_mapping, state.views)), tuple(map(of_mapping, state.links)))


def descend(objective: Callable[[Any], tuple[Any, Any]], start: Any, sizes: Any, steps: int) -> tuple[Any, float]:
    """The best point that was met, and its loss. `objective` gives a value and a gradient for a tree of arrays."""
    leaves, tree = jax.tree.flatten(start)
    origin, scale, ends = _flat(start), _flat(sizes), np.cumsum([np.size(leaf) for leaf in leaves])
    best = start, np.inf

    def evaluate(move: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        parts = np.split(origin + scale * move, ends[:-1])
        point = jax.tree.unflatten(
            tree, [part.reshape(np.shape(leaf)) for part, leaf in zip(parts, leaves, strict=True)]
        )
        value, gradient = objective(point)
        if not (np.isfinite(value) and np.isfinite(slope := scale * _flat(gradient)).all()):
            return min(best[1], 1e100) + 1e4, np.zeros_like(move)  # the line search then steps back
        if value < best[1]:
            best = point, float(value)
        return float(value), slope

    minimize(evaluate, np.zeros_like(origin), jac=True, method="L-BFGS-B", options={"maxfun": steps, "ftol": 1e-8})
    return best


def _flat(tree: Any) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])
