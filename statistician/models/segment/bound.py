"""The part of the variational bound that depends on the networks, in JAX.

With q(x) ∝ prior · ψ and Z its normaliser, E log p(y|x) − KL(q(x) ‖ prior) = E log p(y|x) − E log ψ(x) + log Z.
"""

import jax
import jax.numpy as jnp
from jax import Array

from statistician.models.segment.messages import Tridiagonal, along_chain, per_component
from statistician.models.segment.networks import Decoder, Potentials


def cholesky(matrices: Array) -> tuple[Array, Array]:
    """L and L⁻¹ for a stack, by elimination. jaxlib 0.10's own batched routines can deadlock its threads."""
    identity = jnp.eye(matrices.shape[-1])

    def eliminate(carried: tuple[Array, Array], unit: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        column, row = ((own * unit[:, None]).sum(-2) for own in carried)
        scale = jax.lax.rsqrt((column * unit).sum(-1, keepdims=True))
        column, row = scale * column, scale * row
        rest = carried[0] - column[..., None] * column[..., None, :], carried[1] - column[..., None] * row[..., None, :]
        return rest, (column, row)

    start = matrices, jnp.broadcast_to(identity, matrices.shape)
    columns, rows = jax.lax.scan(eliminate, start, identity, unroll=len(identity) <= 3)[1]
    return jnp.moveaxis(columns, 0, -1), jnp.moveaxis(rows, 0, -2)


def smooth(chain: Tridiagonal) -> tuple[Array, Array, Array]:
    """The means and covariances, as in `recursions.smooth`, and log Z less a constant. Chains run along axis 0."""

    def forward(last: tuple[Array, Array], step: Tridiagonal) -> tuple[tuple[Array, Array], tuple[Array, ...]]:
        gain = -last[1] @ step.lower.mT
        whitener = cholesky(step.diagonal + step.lower @ gain)[1]
        half = whitener @ (step.linear[..., None] - step.lower @ last[0])
        now = whitener.mT @ half, whitener.mT @ whitener
        return now, (*now, gain, jnp.log(jnp.linalg.diagonal(whitener)).sum() + jnp.sum(half**2) / 2)

    def backward(
        later: tuple[Array, Array], step: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        mean, covariance, gain = step
        now = mean + gain @ later[0], covariance + gain @ later[1] @ gain.mT
        return now, now

    nothing = jnp.zeros_like(chain.linear[0, ..., None]), jnp.zeros_like(chain.diagonal[0])
    means, covariances, gains, logs = jax.lax.scan(forward, nothing, chain)[1]
    means, covariances = jax.lax.scan(backward, nothing, (means, covariances, jnp.roll(gains, -1, 0)), reverse=True)[1]
    return means[..., 0], covariances, logs.sum()


def _fit(decoder: Decoder, y: Array, potentials: Potentials, means: Array, roots: Array, normal: Array) -> Array:
    """E log p(y|x) from one draw, less E log ψ(x) exactly."""
    expected = potentials.log(means) - jnp.sum(potentials.j @ roots * roots, axis=(-1, -2)) / 2
    return decoder.log_density(y, means + (roots @ normal[..., None])[..., 0]) - expected


def of_mixture(decoder: Decoder, forms: Array, constants: Array, y: Array, filled: Array, normal: Array) -> Array:
    """Per row of y (N, D). `constants` (K,) holds c_k + E log π_k."""
    j, h = decoder.potentials(y, filled)
    means, roots, logs = per_component(forms, Potentials(j, h), cholesky)
    fits = _fit(decoder, y[:, None], Potentials(j[:, None], h[:, None]), means, roots, normal[:, None])
    return jnp.mean(jnp.sum(jax.nn.softmax(logs + constants) * fits, axis=1) + jax.nn.logsumexp(logs + constants, 1))


def of_chains(decoder: Decoder, forms: Array, blends: Array, y: Array, filled: Array, normal: Array) -> Array:
    """Per row of y (T, B, D), for B windows. Each step blends the forms by q(z), which is held fixed."""
    potentials = decoder.potentials(y, filled)
    means, covariances, log_normaliser = smooth(along_chain(jnp.tensordot(blends, forms, 1), potentials))
    fits = _fit(decoder, y, potentials, means, cholesky(covariances)[0], normal)
    return fits.mean() + log_normaliser / fits.size
