"""The collapsed bound. With K = k(Z, Z) = LLᵀ, z̄ = (z_m + z_m′)/2, and sums over the rows where column d is seen:

    Ψ1[n, m]   = σ² Π_q (1 + w_q s_nq)^−½ exp(−w_q (μ_nq − z_mq)² / 2(1 + w_q s_nq))
    Ψ2[m, m′]  = σ⁴ Σ_n Π_q (1 + 2w_q s_nq)^−½ exp(−w_q (z_mq − z_m′q)²/4 − w_q (μ_nq − z̄_q)² / (1 + 2w_q s_nq))
    C = L⁻¹Ψ2L⁻ᵀ,    B = I + βC,    b = L⁻¹Ψ1ᵀy
    F_d = ½ [N log(β/2π) − log|B| − βNσ² + β tr C − β yᵀy + β² bᵀB⁻¹b]

Each column has its own precision β. The inducing values' posterior is N(βB⁻¹b, B⁻¹), whitened.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from statistician.gp.tabular.ard import whitener
from statistician.models.embed.state import Latent, Mapping, Observed, State, hidden_output

_CHUNK = 500


def statistics(mapping: Mapping, latent: Latent, observed: Observed) -> tuple[Any, Any]:
    """C (D, M, M) and b (D, M). Squares are expanded, so each Ψ is the exponential of one matrix product."""
    z, w, mean, variance = mapping.inducing, jnp.exp(mapping.log_weights), latent.mean, jnp.exp(latent.log_variance)

    def expected(sharpness: Any, centres: Any, offsets: Any, weights: Any) -> Any:
        """(D, centres): Σ_n weight_nd E exp(offset − ½ Σ_q sharpness_q (x_nq − centre_q)²)."""
        blunted = sharpness / (1 + sharpness * variance)
        own = -(jnp.log1p(sharpness * variance) + blunted * mean**2).sum(1) / 2
        rows = jnp.column_stack([blunted * mean, -blunted / 2, own, jnp.ones(len(mean))])
        columns = jnp.column_stack([centres, centres**2, jnp.ones(len(centres)), offsets]).T

        @jax.checkpoint
        def add(total: Any, chunk: Any) -> Any:
            return total + chunk[0].T @ jnp.exp(chunk[1] @ columns), None

        return jax.lax.scan(add, jnp.zeros((weights.shape[1], len(centres))), (_chunked(weights), _chunked(rows)))[0]

    first, second = np.triu_indices(len(z))
    pair = np.zeros((len(z), len(z)), int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    psi1_y = expected(w, z, jnp.full(len(z), mapping.log_variance), observed.values)
    offsets = 2 * mapping.log_variance - (z[first] - z[second]) ** 2 @ w / 4
    psi2 = expected(2 * w, (z[first] + z[second]) / 2, offsets, observed.seen)[:, pair]
    inverse = whitener(z, mapping.log_weights, mapping.log_variance)
    return inverse @ psi2 @ inverse.T, psi1_y @ inverse.T


def _chunked(rows: Any) -> Any:
    """(chunks, rows, columns), padded with zeros. Fresh memory for all of Ψ2's terms costs more than they do."""
    count = -(-len(rows) // _CHUNK)
    return jnp.pad(rows, ((0, -len(rows) % count), (0, 0))).reshape(count, -1, rows.shape[1])


def fit_of(mapping: Mapping, latent: Latent, observed: Observed) -> Any:
    """Σ_d F_d."""
    second, first = statistics(mapping, latent, observed)
    beta, counts = jnp.exp(-mapping.log_noise), observed.seen.sum(0)
    systems = jnp.eye(first.shape[1]) + beta[:, None, None] * second
    collapsed = jax.lax.map(lambda pair: _collapse(*pair), (systems, beta[:, None] * first))
    missed = counts * jnp.exp(mapping.log_variance) - jnp.trace(second, axis1=1, axis2=2)
    return (counts * jnp.log(beta / (2 * np.pi)) - beta * (missed + (observed.values**2).sum(0)) + collapsed).sum() / 2


@jax.custom_vjp
def _collapse(system: Any, vector: Any) -> Any:
    """vᵀB⁻¹v − log|B|."""
    return _collapse_with_slopes(system, vector)[0]


def _collapse_with_slopes(system: Any, vector: Any) -> tuple[Any, Any]:
    inverse, log_determinant = inverted(system)
    solved = inverse @ vector
    return vector @ solved - log_determinant, (-inverse - jnp.outer(solved, solved), 2 * solved)


_collapse.defvjp(_collapse_with_slopes, lambda slopes, weight: (weight * slopes[0], weight * slopes[1]))


def inverted(matrix: Any) -> tuple[Any, Any]:
    """The inverse and log determinant of one positive definite matrix.

    Stacks go through `lax.map`: jaxlib 0.10's batched LAPACK calls can deadlock a small pool of threads.
    """
    root = jnp.linalg.cholesky(matrix)
    half = solve_triangular(root, jnp.eye(len(root)), lower=True)
    return half.T @ half, 2 * jnp.log(jnp.diag(root)).sum()


def fit_of_stack(state: State, data: tuple[Observed, ...]) -> Any:
    """The bound before the top level's divergence. A hidden output adds its entropy, and its variance to the errors."""
    total = sum(fit_of(view, state.latents[0], observed) for view, observed in zip(state.views, data, strict=True))
    for link, below, above in zip(state.links, state.latents, state.latents[1:], strict=False):
        total += fit_of(link, above, hidden_output(below))
        total += (
            np.log(2 * np.pi * np.exp(1)) + below.log_variance - jnp.exp(below.log_variance - link.log_noise)
        ).sum() / 2
    return total


def divergence(latent: Latent) -> Any:
    """KL(q(X) ‖ N(0, I))."""
    return (latent.mean**2 + jnp.exp(latent.log_variance) - latent.log_variance - 1).sum() / 2
