"""A deep Gaussian process with whitened inducing values (Salimbeni and Deisenroth, 2017).

A layer has M inducing inputs Z and the kernel k(a, b) = σ² exp(−½ Σ_q w_q (a_q − b_q)²). With a = chol(K)⁻¹ k(Z, h)
and q(v_d) = N(m_d, RRᵀ), output d at input h has

    mean = (hP)_d + aᵀm_d,    variance = σ² − aᵀa + |Rᵀa|² + noise.

The outputs share R, which makes a wide layer as cheap as a narrow one. The functions take NumPy or JAX arrays, so a
saved model predicts without JAX.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from statistician.gp.tabular.ard import ard_kernel, whitener
from statistician.gp.tabular.rows import all_coordinates


class Layer(NamedTuple):
    inducing: np.ndarray  # Z (M, Q)
    log_weights: np.ndarray  # (Q,)
    log_variance: np.ndarray  # ()
    log_noise: np.ndarray  # (W,) the variance added to each output
    skip: np.ndarray  # P (Q, W); zero in the last layer
    mean: np.ndarray  # m (M, W)
    root: np.ndarray  # R (M, M), of which the lower triangle counts


def projection(layer: Layer, h: Any) -> Any:
    """(n, M): the vectors a."""
    cross = ard_kernel(h, layer.inducing, layer.log_weights, layer.log_variance)
    return cross @ whitener(layer.inducing, layer.log_weights, layer.log_variance).T


def marginals(layer: Layer, h: Any, a: Any) -> tuple[Any, Any]:
    """The outputs' means (n, W) and their variance (n, 1), before noise."""
    xp = a.__array_namespace__()
    variance = xp.exp(layer.log_variance) - (a**2).sum(1) + ((a @ xp.tril(layer.root)) ** 2).sum(1)
    return h @ layer.skip + a @ layer.mean, variance[:, None]


def through_hidden(layers: tuple[Layer, ...], h: Any, shocks: Any) -> Any:
    """The last layer's input along one sampled path for each row. `shocks` has an (n, W) array for each layer."""
    for layer, shock in zip(layers[:-1], shocks, strict=True):
        mean, variance = marginals(layer, h, projection(layer, h))
        h = mean + (variance + variance.__array_namespace__().exp(layer.log_noise)) ** 0.5 * shock
    return h


def divergence(layer: Layer) -> Any:
    """Σ_d KL(q(v_d) ‖ N(0, I))."""
    xp, (size, width) = layer.root.__array_namespace__(), layer.mean.shape
    spread = (xp.tril(layer.root) ** 2).sum() - size - xp.log(xp.diag(layer.root) ** 2).sum()
    return (width * spread + (layer.mean**2).sum()) / 2


@dataclass(frozen=True)
class DeepModel:
    layers: tuple[Layer, ...]
    levels: tuple[int, ...]
    log_gap_noise: np.ndarray  # (G,) the variance that a guessed cell adds in training

    @property
    def depth(self) -> int:
        return len(self.layers)

    def predictive(self, x: np.ndarray, paths: int) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances (n, S) of an even mixture. All rows share their shocks, so order does not matter."""
        paths = paths if self.depth > 1 else 1
        shocks = [np.tile(own, (len(x), 1)) for own in self._shocks(paths)]
        h = through_hidden(self.layers, np.repeat(all_coordinates(x, self.levels), paths, axis=0), shocks)
        mean, variance = marginals(last := self.layers[-1], h, projection(last, h))
        return mean.reshape(-1, paths), (variance + np.exp(last.log_noise)).reshape(-1, paths)

    def averages(
        self, background: np.ndarray, columns: list[int], settings: np.ndarray, draws: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(draws, G): posterior draws of the function's average over some rows, with columns set in G ways."""
        x = np.tile(background, (len(settings), 1))
        x[:, columns] = np.repeat(settings, len(background), axis=0)
        start = all_coordinates(x, self.levels)
        first, found = projection(self.layers[0], start), []
        for _ in range(draws):
            h = start
            for layer in self.layers:
                a = first if h is start else projection(layer, h)
                h = h @ layer.skip + a @ (layer.mean + np.tril(layer.root) @ rng.standard_normal(layer.mean.shape))
                if layer is not self.layers[-1]:
                    unexplained = np.exp(layer.log_variance) - (a**2).sum(1, keepdims=True) + np.exp(layer.log_noise)
                    h += np.sqrt(unexplained) * np.tile(
                        rng.standard_normal((len(background), h.shape[1])), (len(settings), 1)
                    )
            found.append(h.reshape(len(settings), -1).mean(1))
        return np.array(found)

    def _shocks(self, paths: int) -> list[np.ndarray]:
        """For each hidden layer (S, W): evenly spaced normal quantiles, shuffled for each output."""
        rng, quantiles = np.random.default_rng(0), ndtri((np.arange(paths)[:, None] + 0.5) / paths)
        return [rng.permuted(np.tile(quantiles, len(layer.log_noise)), axis=0) for layer in self.layers[:-1]]
