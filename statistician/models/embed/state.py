"""The parameters of a Bayesian GP-LVM (Titsias and Lawrence, 2010) and of its stacked form.

Each level of latent values has q(x_n) = N(μ_n, diag s_n). Level 0 maps to the views of the data, and each further level
maps to the one below it.
"""

from typing import NamedTuple

import numpy as np

OFF = -60.0


class Latent(NamedTuple):
    mean: np.ndarray  # μ (N, Q)
    log_variance: np.ndarray  # log s (N, Q)


class Mapping(NamedTuple):
    """Independent Gaussian processes from one level to D outputs, with one ARD kernel."""

    inducing: np.ndarray  # Z (M, Q)
    log_weights: np.ndarray  # (Q,), which is `OFF` for a dimension that is not used
    log_variance: np.ndarray  # ()
    log_noise: np.ndarray  # (D,)


class State(NamedTuple):
    latents: tuple[Latent, ...]
    views: tuple[Mapping, ...]
    links: tuple[Mapping, ...]  # from level k + 1 to level k

    @property
    def depth(self) -> int:
        return len(self.latents)

    def with_top(self, top: Latent) -> "State":
        return self._replace(latents=(*self.latents[:-1], top))

    @property
    def top_mappings(self) -> tuple[Mapping, ...]:
        return self.links[-1:] or self.views

    @property
    def uses(self) -> np.ndarray:
        """(V, Q): which of the top level's dimensions each of its mappings uses."""
        return np.array([mapping.log_weights > OFF for mapping in self.top_mappings])


class Observed(NamedTuple):
    """One view's standardised cells."""

    values: np.ndarray  # (N, D), zero where not seen
    seen: np.ndarray  # (N, D), 1 or 0
    least_noise: np.ndarray  # (D,) variances
    most_log_weight: float = 10.0  # which limits how sharply the mapping may bend


def hidden_output(latent: Latent) -> Observed:
    """A level, as the one above it sees it."""
    return Observed(latent.mean, np.ones(latent.mean.shape), np.zeros(latent.mean.shape[1]))
