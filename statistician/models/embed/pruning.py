"""Choosing the dimensions. ARD fades most of the idle ones, and each of the rest must earn its place in the bound."""

from collections.abc import Callable

import numpy as np

from statistician.models.embed.fitting import Fit
from statistician.models.embed.state import OFF, Latent, Mapping, State

Refit = Callable[[State, int], Fit]

_HOPELESS = 3.0  # nats a row, after a few steps


def pruned(fit: Fit, refit: Refit, steps: int) -> tuple[Fit, np.ndarray]:
    """The fit on the dimensions that stay, the most relevant first, and what dropping each would cost it."""
    toll = np.log(rows := len(fit.state.latents[-1].mean))  # what a dimension or a view's use of one must bring
    is_alive = alive(fit.state)
    fit, costs = refit(_using(fit.state, fit.state.uses & is_alive), steps), np.full(len(is_alive), np.inf)

    def cost_of(dropped: tuple) -> float:
        nonlocal fit
        (uses := fit.state.uses.copy())[dropped] = False
        if not uses.any() or np.array_equal(uses, fit.state.uses):
            return np.inf
        trial = refit(_using(fit.state, uses), steps // 4)
        if fit.bound - trial.bound < _HOPELESS * rows:
            trial = refit(trial.state, steps)
        if (cost := fit.bound - trial.bound) < toll:
            fit = trial
        return cost

    for _ in range(2):  # once a dimension has gone, another may follow
        before = fit.state.uses.sum()
        for dimension in np.argsort(relevances(fit.state)):
            costs[dimension] = cost_of((slice(None), dimension))
        weights = view_weights(fit.state)
        for view, dimension in zip(*np.unravel_index(np.argsort(weights, axis=None), weights.shape), strict=True):
            if fit.state.uses[:, dimension].sum() > 1:
                cost_of((view, dimension))
        if fit.state.uses.sum() == before:
            break
    kept = np.argsort(-relevances(fit.state))[: fit.state.uses.any(0).sum()]
    return Fit(reordered(fit.state, kept), fit.bound), costs[kept]


def alive(state: State) -> np.ndarray:
    """(Q,): the top dimensions that have not returned to their prior, or else the one that is farthest from it."""
    doubts = np.exp(state.latents[-1].log_variance).mean(0)
    return (doubts < 0.9) | (doubts == doubts.min())


def view_weights(state: State) -> np.ndarray:
    """(V, Q): the top level's ARD weights, over each mapping's largest."""
    weights = np.exp([mapping.log_weights for mapping in state.top_mappings])
    return state.uses * weights / weights.max(1, keepdims=True)


def relevances(state: State) -> np.ndarray:
    """(Q,), the largest 1."""
    total = np.array([len(mapping.log_noise) for mapping in state.top_mappings]) @ view_weights(state)
    return total / total.max()


def reordered(state: State, dimensions: np.ndarray) -> State:
    top = state.latents[-1]
    return _with_top(
        state,
        Latent(top.mean[:, dimensions], top.log_variance[:, dimensions]),
        [
            m._replace(inducing=m.inducing[:, dimensions], log_weights=m.log_weights[dimensions])
            for m in state.top_mappings
        ],
    )


def _using(state: State, uses: np.ndarray) -> State:
    """A dimension that nothing uses returns to its prior."""
    top, pairs = state.latents[-1], zip(state.top_mappings, uses, strict=True)
    mappings = [mapping._replace(log_weights=np.where(own, mapping.log_weights, OFF)) for mapping, own in pairs]
    return _with_top(state, Latent(top.mean * uses.any(0), top.log_variance * uses.any(0)), mappings)


def _with_top(state: State, top: Latent, mappings: list[Mapping]) -> State:
    latents = *state.latents[:-1], top
    return (
        State(latents, state.views, (*state.links[:-1], *mappings))
        if state.links
        else State(latents, tuple(mappings), ())
    )
