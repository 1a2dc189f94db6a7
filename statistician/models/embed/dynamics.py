"""A Gaussian process in time on each latent dimension (Damianou, Titsias and Lawrence, 2011).

q(x) is the prior N(0, K) times a Gaussian site N(t_n | x_n, v_n) for each row. With A = K + diag v and α = A⁻¹t,

    μ = t − vα,    s = v − v² diag A⁻¹,    KL = ½ [log|A| − Σ log v + tᵀα − Σ vα² + Σ v diag A⁻¹ − N].

K is zero between recordings and, while fitting, between blocks of rows, which makes the cost linear in their number.
"""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import cho_factor, cho_solve

from statistician.data.tables.measures import Timing
from statistician.gp.tabular.covariance import covariance
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Structure
from statistician.models.embed.bound import fit_of_stack, inverted
from statistician.models.embed.fitting import Fit, descend, restraint, step_sizes
from statistician.models.embed.state import Latent, Observed, State
from statistician.parallel.accelerator import compiled
from statistician.search.tabular.search import search

_BLOCK, _SEARCH_BLOCK, _SEARCHED_ROWS, _REMEMBERED_ROWS = 128, 600, 1200, 1000
_VAGUE = 1e4  # the variance of a site that says nothing


@dataclass(frozen=True)
class Clock:
    """Times as the kernel grammar takes them: in the deviations of the longest recording."""

    timing: Timing

    @property
    def scale(self) -> float:
        return float(self.timing.steps[self.timing.recordings == np.bincount(self.timing.recordings).argmax()].std())

    @property
    def recordings(self) -> list[np.ndarray]:
        return [self.timing.rows(k) for k in range(len(self.timing.names))]

    def x(self, steps: np.ndarray) -> np.ndarray:
        return steps[:, None] / self.scale - np.sqrt(3)

    def gram(self, kernel: Structure, steps: np.ndarray) -> np.ndarray:
        return covariance(kernel, self.x(steps), self.x(steps), (0,)) + kernel.noise_sd**2 * np.eye(len(steps))


def sites_of(latent: Latent) -> Latent:
    """The sites that turn the prior N(0, 1) into this posterior."""
    variance = np.exp(latent.log_variance)
    v = 1 / np.maximum(1 / variance - 1, 1 / _VAGUE)
    return Latent(np.where(v < 10, latent.mean * v / variance, 0), np.log(v))


def kernel_in_time(clock: Clock, latent: Latent, dimension: int) -> Structure:
    """The grammar's choice for one dimension's path, less the noise that the latent values' own doubt explains."""
    path, doubt = latent.mean[:, dimension], np.exp(latent.log_variance[:, dimension])
    informed = [rows[doubt[rows] < max(0.95, np.median(doubt) * 1.001)] for rows in clock.recordings]
    pieces = [
        rows[max(end - _SEARCH_BLOCK, 0) : end] for rows in informed for end in range(len(rows), 0, -_SEARCH_BLOCK)
    ]
    pieces.sort(key=len, reverse=True)
    pieces = pieces[: np.searchsorted(np.cumsum([len(rows) for rows in pieces]), _SEARCHED_ROWS) + 1]
    blocks = [Rows(clock.x(clock.timing.steps[rows]), path[rows], np.zeros((len(rows), 0)), (0,)) for rows in pieces]
    found = search(blocks, 5, map, even_noise=True).models[0].structure
    return replace(found, noise_sd=float(np.sqrt(max(found.noise_sd**2 - np.median(doubt), found.noise_sd**2 / 10))))


def fit_in_time(
    state: State, sites: Latent, data: tuple[Observed, ...], clock: Clock, kernels: list[Structure], steps: int
) -> tuple[Fit, Latent]:
    """Also the fitted sites. The kernels are held, since the mapping can absorb their scale."""
    order, timing = np.concatenate(clock.recordings), clock.timing
    count = -(-len(order) // _BLOCK)
    size = -(-len(order) // count)
    blocks = np.append(order, np.full(count * size - len(order), -1)).reshape(count, size)
    owners = np.where(blocks < 0, -1 - np.arange(size), timing.recordings[blocks])  # padding stands alone
    together = owners[:, :, None] == owners[:, None, :]
    grams = np.array([[clock.gram(kernel, timing.steps[rows]) for rows in blocks] for kernel in kernels]) * together
    layout = grams, blocks, np.argsort(order)

    start, sizes = state.with_top(sites), step_sizes(state)
    sizes = sizes.with_top(sizes.latents[-1]._replace(mean=np.minimum(np.exp(sites.log_variance / 2), 1)))
    found, loss = descend(lambda own: _loss(own, data, layout), start, sizes, steps)
    return Fit(found.with_top(_smoothed(found.latents[-1], layout)[0]), -loss), found.latents[-1]


def draws_ahead(
    clock: Clock,
    kernels: list[Structure],
    sites: Latent,
    rows: np.ndarray,
    steps: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(count, H, Q): the latent values at each of some steps of a recording, given the sites of some of its rows."""
    rows, found = rows[-_REMEMBERED_ROWS:], []
    for dimension, kernel in enumerate(kernels):
        gram, n = clock.gram(kernel, np.append(clock.timing.steps[rows], steps)), len(rows)
        weights = cho_solve(
            cho_factor(gram[:n, :n] + np.diag(np.exp(sites.log_variance[rows, dimension]))), gram[:n, n:]
        )
        variance = np.maximum(gram.diagonal()[n:] - (weights * gram[:n, n:]).sum(0), 0)
        # The same shocks serve every step, so that the bands are smooth.
        shocks = rng.standard_normal((count // 2, 1))
        found.append(sites.mean[rows, dimension] @ weights + np.sqrt(variance) * np.vstack([shocks, -shocks]))
    return np.stack(found, axis=-1)


def smoothed(sites: Latent, layout: Any) -> tuple[Latent, Any]:
    """The marginals of q(X), and its divergence from the prior."""
    grams, blocks, places = layout
    width, size = len(grams), blocks.shape[1]

    def one(block: Any) -> Any:
        gram, t, v = block
        inverse, log_determinant = inverted(gram + jnp.diag(v))
        alpha, shrunk = inverse @ t, v * jnp.diag(inverse)
        divergence = (log_determinant - jnp.log(v).sum() + t @ alpha - v @ alpha**2 + shrunk.sum() - size) / 2
        return t - v * alpha, jnp.log(v * (1 - shrunk)), divergence

    t = jnp.where(blocks < 0, 0, sites.mean.T[:, blocks]).reshape(-1, size)
    v = jnp.where(blocks < 0, 1e9, jnp.exp(sites.log_variance.T[:, blocks])).reshape(-1, size)
    mean, log_variance, divergences = jax.lax.map(one, (grams.reshape(-1, size, size), t, v))
    return Latent(*(own.reshape(width, -1)[:, places].T for own in (mean, log_variance))), divergences.sum()


_smoothed = compiled(smoothed)


@compiled
@jax.value_and_grad
def _loss(state: State, data: tuple[Observed, ...], layout: Any) -> Any:
    latent, divergence = smoothed(state.latents[-1], layout)
    return divergence - fit_of_stack(state.with_top(latent), data) + restraint(state, data)
