"""Maximising the collapsed bound by L-BFGS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from statistician.models.deep_gp.embed.bound import divergence, fit_of_stack
from statistician.models.deep_gp.embed.state import OFF, Observed, State
from statistician.search.accelerator import compiled

_LEAST_NOISE, _MOST_VARIANCE = 1e-4, np.log(20.0)


class Fit(NamedTuple):
    state: State
    bound: float  # −∞ when the fit diverged


def restraint(state: State, data: tuple[Observed, ...]) -> Any:
    """Keeps noise above a column's rounding, and the signal within the ratio to it that the bound can resolve."""
    floors = [jnp.log(observed.least_noise + _LEAST_NOISE) for observed in data] + [np.log(_LEAST_NOISE)] * len(
        state.links
    )
    bends = sum(
        (jax.nn.relu(v.log_weights - own.most_log_weight) ** 2).sum() for v, own in zip(state.views, data, strict=True)
    )
    return len(state.latents[0].mean) * (
        bends
        + sum(
            jax.nn.relu(mapping.log_variance - _MOST_VARIANCE) ** 2
            + (jax.nn.relu(floor - mapping.log_noise) ** 2).sum()
            for mapping, floor in zip((*state.views, *state.links), floors, strict=True)
        )
    )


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
    n = len(state.latents[0].mean)

    def of_mapping(mapping: Any) -> Any:
        free = (not hold_noise) * n**-0.5
        return type(mapping)(
            np.full(mapping.inducing.shape, 0.1) * (mapping.log_weights > OFF), (mapping.log_weights > OFF) * 0.07,
            np.array(free and 0.07), np.full(len(mapping.log_noise), 1.5 * free),
        )  # fmt: skip

    latents = tuple(type(own)(np.exp(own.log_variance / 2), np.full(own.mean.shape, 1.5)) for own in state.latents)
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
