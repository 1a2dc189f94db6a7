"""Fitting the autoencoder form: the top level's means become a function of the row, and the prior stays N(0, I)."""

from dataclasses import replace
from typing import Any

import numpy as np

from statistician.models.embed.cells import Cells
from statistician.models.embed.encoder import Encoder
from statistician.models.embed.fitting import Fit, descend, loss, step_sizes
from statistician.models.embed.gaussian import Gaussian
from statistician.models.embed.state import Observed, State

_MOST_BUMPS = 400


def fit_encoder(state: State, data: tuple[Observed, ...], cells: Cells, steps: int) -> tuple[Fit, Encoder]:
    """The encoder first copies the free fit, and is then tuned on the bound together with the mappings."""
    top, standard, gaussian = state.latents[-1], cells.standard, Gaussian.of(cells.standard)
    bumps = _spread_out(gaussian.completed(standard)[0], min(_MOST_BUMPS, len(standard) // 2))
    options = []
    for sharpness in np.array([0.1, 0.3, 1, 3, 10]) / standard.shape[1]:
        encoder = Encoder(cells.columns, cells.centres, cells.scales, gaussian, bumps, float(sharpness), np.empty(0))
        left, values, right = np.linalg.svd(encoder.features(standard), full_matrices=False)
        for ridge in (1e-5, 1e-3, 0.1, 10.0):
            basis = left * np.sqrt(kept := values**2 / (values**2 + ridge))
            errors = (top.mean - basis @ (basis.T @ top.mean)) / (1 - (basis**2).sum(1, keepdims=True))
            options.append((np.mean(errors**2), encoder, basis, right.T * np.sqrt(kept) / np.maximum(values, 1e-300)))
    _, encoder, basis, to_weights = min(options, key=lambda option: option[0])  # by leave-one-out error
    strong = np.linalg.norm(basis, axis=0) > 0.3
    basis, to_weights = basis[:, strong], to_weights[:, strong]

    def decoded(own: State) -> State:
        return own.with_top(own.latents[-1]._replace(mean=basis @ own.latents[-1].mean))

    def encoded_loss(own: State) -> tuple[Any, State]:
        value, slopes = loss(decoded(own), data)
        return value, slopes.with_top(slopes.latents[-1]._replace(mean=basis.T @ slopes.latents[-1].mean))

    start, sizes = state.with_top(top._replace(mean=basis.T @ top.mean)), step_sizes(state)
    typical = np.tile(np.median(sizes.latents[-1].mean, axis=0), (basis.shape[1], 1))
    found, value = descend(encoded_loss, start, sizes.with_top(sizes.latents[-1]._replace(mean=typical)), steps)
    return Fit(decoded(found), -value), replace(encoder, weights=to_weights @ found.latents[-1].mean)


def _spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """Each is the point farthest from those before it."""
    chosen, distances = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, ((points - points[chosen[-1]]) ** 2).sum(1))
        chosen.append(int(distances.argmax()))
    return points[chosen]
