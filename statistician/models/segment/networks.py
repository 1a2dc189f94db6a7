"""Between a row and its latent value: the decoder, and the potentials that stand for it in message passing.

These functions take NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any
Layers = tuple[tuple[np.ndarray, np.ndarray], ...]  # weights (inputs, outputs) and offsets


class Potentials(NamedTuple):
    """exp(hᵀx − ½ xᵀJx) for each row. A missing row has h = J = 0."""

    j: Array  # (..., d, d)
    h: Array  # (..., d)

    def log(self, x: Array) -> Array:
        return (x * (self.h - (self.j @ x[..., None])[..., 0] / 2)).sum(-1)


class Encoder(NamedTuple):
    """Reads a row as noisy measurements of the d projections `basis`·x."""

    basis: np.ndarray  # (d, d)
    skip: np.ndarray  # (D + 1, d)
    layers: Layers  # from the row and its gaps to corrections (d) and log precisions (d)


class Decoder(NamedTuple):
    """y ~ N(x·loadings + offset + network(x), diag noise). The linear one has no network, and needs no encoder."""

    loadings: np.ndarray  # (d, D)
    offset: np.ndarray  # (D,)
    log_noise: np.ndarray  # (D,) log variances
    layers: Layers = ()
    encoder: Encoder | None = None

    def mean(self, x: Array) -> Array:
        return x @ self.loadings + self.offset + (_through(self.layers, x) if self.layers else 0)

    def log_density(self, y: Array, x: Array) -> Array:
        """Of the known cells."""
        xp = x.__array_namespace__()
        squares = (xp.nan_to_num(y) - self.mean(x)) ** 2 * xp.exp(-self.log_noise)
        return -(~xp.isnan(y) * (squares + self.log_noise + np.log(2 * np.pi))).sum(-1) / 2

    def potentials(self, y: Array, filled: Array) -> Potentials:
        """Exact for a linear decoder, and otherwise from the recognition network."""
        xp = y.__array_namespace__()
        known, d = ~xp.isnan(y), len(self.loadings)
        if self.encoder is None:
            basis, values, precisions = self.loadings.T, filled - self.offset, known * xp.exp(-self.log_noise)
        else:
            basis, skip, layers = self.encoder
            output = _through(layers, xp.concat([filled, 1.0 * ~known], axis=-1))
            values = filled @ skip[1:] + skip[0] + output[..., :d]
            precisions = known.any(-1, keepdims=True) * xp.exp(xp.minimum(output[..., d:], 14))
        products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        return Potentials((precisions @ products).reshape(*y.shape[:-1], d, d), (precisions * values) @ basis)


def _through(layers: Layers, x: Array) -> Array:
    for weights, offsets in layers[:-1]:
        x = x.__array_namespace__().tanh(x @ weights + offsets)
    return x @ layers[-1][0] + layers[-1][1]
