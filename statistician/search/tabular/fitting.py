"""Exact likelihoods of a structure, and its fit. Data come as blocks of rows, which are taken to be independent.

With α = K⁻¹y, the gradient of the negative log likelihood is ½ Σ (K⁻¹ − ααᵀ)∘∂K, and the average information is
½ (∂K α)ᵀ K⁻¹ (∂K α).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from statistician.gp import native
from statistician.gp.marginal import Evaluation
from statistician.gp.optimiser import Prior, penalty, propose
from statistician.gp.tabular.covariance import derivatives, term_covariance
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Structure, Term

Blocks = Sequence[Rows]

_TOLERANCE = 0.1  # nats
_COLUMN_COST = 2.2  # odds of 9 to 1, so that a column in the model is at least 90% likely to belong there
_PRIORS = {  # the mean, deviation, bounds and longest step of each kind of parameter
    "sd": (-0.5, 2.0, -9.0, 4.0, 1.5),
    "lengthscale": (0.7, 2.5, -6.0, 8.0, 1.2),
    "period": (0.0, 10.0, -9.0, 3.0, 0.05),
    "alpha": (0.0, 1.5, -3.0, 4.0, 1.5),
    "noise": (-1.5, 3.0, -7.0, 2.0, 1.0),
    "height": (0.0, 1.5, -9.0, 9.0, 2.0),
}


@dataclass(frozen=True)
class Fit:
    structure: Structure
    nll: float
    score: float  # in nats; lower is better

    @property
    def key(self) -> tuple:
        return self.structure.key


class Solved:
    """One block under one structure. `known` holds matrices of terms that were already built."""

    def __init__(self, structure: Structure, rows: Rows, known: Mapping[Term, np.ndarray] | None = None) -> None:
        self.structure, self.rows, known = structure, rows, known or {}
        self.matrices = {
            term: known[term] if term in known else term_covariance(term, rows.x, rows.x, rows.levels)
            for term in structure.terms
        }
        self._factor = np.ones((len(rows), len(rows)))
        for term in structure.terms:
            self._factor += self.matrices[term]
        self._factor[np.diag_indices(len(rows))] += structure.training_noise(rows)
        log_determinant, whitened = native.cholesky(self._factor), rows.y[None].copy()
        native.forward_solve(self._factor, whitened)
        nll = (log_determinant + whitened[0] @ whitened[0] + len(rows) * np.log(2 * np.pi)) / 2
        self.nll = float(nll) if np.isfinite(nll) else np.inf

    def invert(self) -> "Solved":
        """Sets K⁻¹, α and W = K⁻¹ − ααᵀ."""
        native.invert(self._factor)
        self.inverse = np.where(np.tri(len(self.rows), dtype=bool), self._factor.T, self._factor)
        self.alpha = self.inverse @ self.rows.y
        self.weights = self.inverse - np.outer(self.alpha, self.alpha)
        return self

    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (P,) and the average information (P, P)."""
        structure, rows = self.structure, self.invert().rows
        found = [
            pair
            for term in structure.terms
            for pair in derivatives(term, rows.x, rows.levels, self.matrices[term], self.weights, self.alpha)
        ]
        noise = structure.noise(rows.x)
        diagonals = [2 * noise, *(2 * rows.gaps * np.square(structure.gap_sds)).T]
        diagonals += [noise * one for spread in structure.spreads for one in spread.basis(rows.x).T]
        found += [(self.weights.diagonal() @ diagonal, diagonal * self.alpha) for diagonal in diagonals]
        vectors = np.array([vector for _, vector in found])
        return np.array([total for total, _ in found]) / 2, vectors @ self.inverse @ vectors.T / 2


def complexity(structure: Structure, blocks: Blocks) -> float:
    """BIC's ½ log n for each parameter, twice for a period, and the cost of naming each column that is used."""
    names = [name for name, _ in structure.parameters()]
    count = len(names) + names.count("period") - len(structure.spreads)
    columns = len(structure.columns) + len(structure.spreads)
    return count * np.log(sum(map(len, blocks))) / 2 + columns * (_COLUMN_COST + np.log(len(blocks[0].levels)))


def fit(structure: Structure, blocks: Blocks, steps: int = 25, to_beat: float = np.inf) -> Fit:
    """Levenberg–Marquardt under weak priors. It gives up when the score plainly cannot reach `to_beat`."""
    names, values = zip(*structure.parameters(), strict=True)
    mean, sd, lower, upper, reach = np.array([_PRIORS[name] for name in names]).T.copy()
    prior, theta, cost = (
        Prior(mean, sd**-2, lower, upper, reach),
        np.clip(values, lower, upper),
        complexity(structure, blocks),
    )

    def evaluate(theta: np.ndarray, ceiling: float) -> Evaluation | None:
        solved = [Solved(structure.at(theta), rows) for rows in blocks]
        if not (nll := sum(block.nll for block in solved)) < ceiling:
            return None
        gradients, informations = zip(*(block.slopes() for block in solved), strict=True)
        return Evaluation(nll, np.sum(gradients, axis=0), np.sum(informations, axis=0))

    if (at := evaluate(theta, np.inf)) is None:
        return Fit(structure, np.inf, np.inf)
    damping = 1e-2
    for step in range(steps):
        proposal, predicted_gain = propose(prior, theta, at, damping)
        if not predicted_gain > _TOLERANCE or (step > 1 and at.nll + cost - 6 * predicted_gain > to_beat):
            break
        ceiling = at.nll + penalty(prior, theta) - penalty(prior, proposal)
        if trial := evaluate(proposal, ceiling):
            damping = damping / 5 if ceiling - trial.nll > predicted_gain / 4 else max(2 * damping, 0.1)
            theta, at = proposal, trial
        else:
            damping = max(5 * damping, 0.3)
    return Fit(structure.at(theta), at.nll, at.nll + cost)
