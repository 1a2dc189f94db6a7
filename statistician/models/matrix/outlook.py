"""The distribution of one new row or column, with everything on the other side held fixed."""

from dataclasses import dataclass, replace

import numpy as np

from statistician.models.matrix.priors import Prior


@dataclass(frozen=True)
class Outlook:
    """x = z·loadings + (standard normals)·factors + noise, where z follows `prior`.

    Noise is never rewritten, so a structure has at most one such z on each side, or else one chain.
    """

    noise: np.ndarray  # (d,) variances
    factors: np.ndarray  # (r, d)
    loadings: np.ndarray  # (K, d)
    prior: Prior | None = None
    steps: "Outlook | None" = None  # of a walk that carries on from one such vector to the next
    walk: float = 0.0  # the step variance of a walk within the vector, which starts at zero

    @staticmethod
    def white(noise: np.ndarray) -> "Outlook":
        return Outlook(noise, np.empty((0, len(noise))), np.empty((0, len(noise))))

    @staticmethod
    def of(prior: Prior, size: int) -> "Outlook":
        return replace(Outlook.white(np.zeros(size)), loadings=np.eye(size), prior=prior)

    def through(self, matrix: np.ndarray) -> "Outlook":
        """The outlook of x·matrix."""
        factors = np.vstack([self.factors @ matrix, (np.sqrt(self.noise)[:, None] * matrix)[self.noise > 0]])
        steps = self.steps and self.steps.through(matrix)
        return Outlook(np.zeros(matrix.shape[1]), factors, self.loadings @ matrix, self.prior, steps)

    def plus(self, noise: np.ndarray | float) -> "Outlook":
        return replace(self, noise=self.noise + noise)

    def covariance(self) -> np.ndarray:
        """Of the Gaussian part."""
        return self.factors.T @ self.factors + np.diag(self.noise)
