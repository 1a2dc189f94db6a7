"""From latent values to the columns."""

from typing import NamedTuple

import numpy as np

from statistician.gp.tabular.ard import ard_kernel, whitener
from statistician.models.embed.bound import statistics
from statistician.models.embed.state import Mapping, Observed, State, hidden_output
from statistician.parallel.accelerator import compiled

_statistics = compiled(statistics)


class Conditioned(NamedTuple):
    mapping: Mapping
    mean: np.ndarray  # (M, D) of the whitened inducing values
    covariance: np.ndarray  # (D, M, M)

    def features(self, x: np.ndarray) -> np.ndarray:
        kernel = self.mapping.inducing, self.mapping.log_weights, self.mapping.log_variance
        return ard_kernel(x, *kernel) @ whitener(*kernel).T

    def moments(self, x: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """One output's mean and variance (n,), with the noise."""
        a = self.features(x)
        doubt = np.exp(self.mapping.log_variance) + ((a @ self.covariance[column] - a) * a).sum(1)
        return a @ self.mean[:, column], doubt + np.exp(self.mapping.log_noise[column])

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(n, D), with the noise."""
        a = self.features(x)
        doubt = np.array([((a @ covariance - a) * a).sum(1) for covariance in self.covariance]).T
        variance = doubt + np.exp(self.mapping.log_variance) + np.exp(self.mapping.log_noise)
        return a @ self.mean + np.sqrt(variance) * rng.standard_normal(variance.shape)


class Decoder:
    """The views' columns come side by side."""

    def __init__(self, state: State, data: tuple[Observed, ...]) -> None:
        def conditioned(mapping: Mapping, level: int, observed: Observed) -> Conditioned:
            second, first = _statistics(mapping, state.latents[level], observed)
            beta = np.exp(-mapping.log_noise)
            covariance = np.linalg.inv(np.eye(first.shape[1]) + beta[:, None, None] * second)
            return Conditioned(mapping, beta * np.einsum("dmk,dk->md", covariance, first), covariance)

        self.views = [conditioned(view, 0, observed) for view, observed in zip(state.views, data, strict=True)]
        self.links = [conditioned(link, k + 1, hidden_output(state.latents[k])) for k, link in enumerate(state.links)]

    def mean(self, top: np.ndarray) -> np.ndarray:
        """(n, D), through each layer's mean."""
        for link in reversed(self.links):
            top = link.features(top) @ link.mean
        return np.hstack([view.features(top) @ view.mean for view in self.views])

    def draw(self, top: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        for link in reversed(self.links):
            top = link.draw(top, rng)
        return np.hstack([view.draw(top, rng) for view in self.views])

    def columns(self) -> list[tuple[Conditioned, int]]:
        return [(view, column) for view in self.views for column in range(view.mean.shape[1])]
