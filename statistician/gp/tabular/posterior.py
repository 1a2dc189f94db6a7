"""A structure conditioned on rows: exact up to `ANCHORS` rows, and in flat memory beyond.

A pivoted Cholesky factor L of the first rows' covariance gives features φ(x) = L⁻¹ k(Z, x). Then f = φᵀw + r, with
w ~ N(0, I) and a remainder r of variance k(x, x) − |φ|² that is taken to be independent between rows (FITC).
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dpstrf

from statistician.gp.tabular.covariance import covariance, term_covariance, variances
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Structure, Term

ANCHORS = 2500
_CHUNK = 2000


class Posterior:
    def __init__(self, structure: Structure, rows: Rows) -> None:
        """The rows must be in random order."""
        self.structure, self.rows, self.levels, first = structure, rows, rows.levels, rows.x[:ANCHORS]
        gram = covariance(structure, first, first, rows.levels)
        negligible = max(1e-6 * structure.noise(first).min(), 1e-13 * gram.max())
        factor, pivots, rank, _ = dpstrf(gram, lower=True, tol=negligible)
        self.anchors, self.root = first[pivots[:rank] - 1], np.tril(factor[:rank, :rank])
        precision, shift = np.eye(rank), np.zeros(rank)
        for chunk, features, noise in self._chunks():
            features /= np.sqrt(noise)
            precision += features @ features.T
            shift += features @ (chunk.y / np.sqrt(noise))
        self.precision_root = cholesky(precision, lower=True)
        self.weights = cho_solve((self.precision_root, True), shift)

    def predictive(self, x: np.ndarray, paths: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances (n, 1), with the noise."""
        features, remainder = self._features(x)
        variance = remainder + (self._doubt(features) ** 2).sum(0) + self.structure.noise(x)
        return (self.weights @ features)[:, None], variance[:, None]

    def left_out_residuals(self) -> np.ndarray:
        """(n,): each row's error when it is predicted from the others."""
        return np.concatenate(
            [
                (chunk.y - self.weights @ features) / np.maximum(1 - (self._doubt(features) ** 2).sum(0) / noise, 1e-9)
                for chunk, features, noise in self._chunks()
            ]
        )

    def term_means(self, x: np.ndarray) -> list[np.ndarray]:
        """(n,) for each term."""
        alpha = solve_triangular(self.root, self.weights, lower=True, trans="T")
        return [term_covariance(term, x, self.anchors, self.levels) @ alpha for term in self.structure.terms]

    def averages(
        self, background: np.ndarray, columns: list[int], settings: np.ndarray, draws: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(draws, G): posterior draws of the function's average over some rows, with columns set to each of G values.

        A term is a product over columns, so its average splits into the factors that are set and those that are not.
        """
        x, levels = np.zeros((len(settings), len(self.levels))), self.levels
        x[:, columns] = settings
        cross, prior = np.ones((len(self.anchors), len(x))), np.ones((len(x), len(x)))
        for term in self.structure.terms:
            fixed = Term(term.sd, tuple(f for f in term.factors if f.column in columns))
            free = Term(1.0, tuple(f for f in term.factors if f.column not in columns))
            average = term_covariance(free, self.anchors, background, levels).mean(1, keepdims=True)
            cross += term_covariance(fixed, self.anchors, x, levels) * average
            prior += term_covariance(fixed, x, x, levels) * term_covariance(free, background, background, levels).mean()
        features = solve_triangular(self.root, cross, lower=True)
        doubt = self._doubt(features)
        spread = prior - features.T @ features + doubt.T @ doubt
        shocks = rng.multivariate_normal(np.zeros(len(x)), spread, draws // 2, check_valid="ignore", method="eigh")
        return self.weights @ features + np.vstack([shocks, -shocks])  # in pairs, so that their mean is exact

    def _features(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """φ (M, n), and the remainder's variance (n,)."""
        cross = covariance(self.structure, x, self.anchors, self.levels).T
        features = solve_triangular(self.root, cross, lower=True, check_finite=False)
        return features, np.maximum(variances(self.structure, x) - (features**2).sum(0), 0)

    def _doubt(self, features: np.ndarray) -> np.ndarray:
        return solve_triangular(self.precision_root, features, lower=True, check_finite=False)

    def _chunks(self) -> Iterator[tuple[Rows, np.ndarray, np.ndarray]]:
        for start in range(0, len(self.rows), _CHUNK):
            features, remainder = self._features((chunk := self.rows.take(slice(start, start + _CHUNK))).x)
            yield chunk, features, remainder + self.structure.training_noise(chunk)
