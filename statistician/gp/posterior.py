"""What a model with known parameters says about its parts, whichever solver stands behind it.

K is the covariance of the rows, and α = K⁻¹y. Adding a regressor u gains about ½(uᵀα)²/(uᵀK⁻¹u) nats, so the norms
uᵀK⁻¹u of spikes, steps and waves are what a search scans.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from statistician.gp.design import Design
from statistician.gp.native import cholesky, fill_lower
from statistician.gp.plain import switch_weight
from statistician.gp.plan import Background
from statistician.kernels.expression import Switch
from statistician.kernels.normal_form import NormalForm, Term


def factorise(matrix: np.ndarray) -> np.ndarray:
    """The lower-triangular L with LLᵀ = `matrix`."""
    # A noiseless series sits at the edge of positive definiteness, where rounding alone can tip it over.
    for nudge in (0.0, 1e-14, 1e-12, 1e-10):
        factor = matrix.copy()
        factor.flat[:: len(factor) + 1] *= 1 + nudge
        if np.isfinite(cholesky(factor)):
            fill_lower(factor, 0.0)
            return factor.T
    raise np.linalg.LinAlgError("The covariance is not positive definite.")


def exposure(term: Term, switches: Sequence[Switch], x: np.ndarray) -> np.ndarray:
    """(n,): how far the term's gates are open at each time."""
    weight = np.ones(len(x))
    for switch, on in term.gates:
        s = switch_weight(switches[switch], x)
        weight *= s if on else 1 - s
    return weight


def from_end(values: np.ndarray) -> np.ndarray:
    """The sum of each row and all the later ones."""
    return np.cumsum(values[::-1], axis=0)[::-1]


class Posterior(ABC):
    nll: float
    alpha: np.ndarray
    innovations: np.ndarray  # each row's one-step error, in standard deviations
    step_sd: np.ndarray  # those deviations

    def __init__(self, form: NormalForm, design: Design, y: np.ndarray, background: Background) -> None:
        self.form, self.design, self.x, self.y, self.background = form, design, design.x, y, background
        self.columns = background.columns.reshape(-1, len(y))
        self._means: dict[Term, np.ndarray] = {}

    @abstractmethod
    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """A linear map W of `columns` X (n, m), with WᵀW = XᵀK⁻¹X."""

    @abstractmethod
    def _multiply(self, terms: Sequence[Term], columns: np.ndarray) -> np.ndarray:
        """As `multiply`, without the background's steps."""

    @abstractmethod
    def _mean_at(self, terms: Sequence[Term], x: np.ndarray) -> np.ndarray:
        """As `mean_at`, where there are other times, without the background's steps."""

    @abstractmethod
    def held_out(self, terms: Sequence[Term], folds: Sequence[np.ndarray]) -> np.ndarray:
        """(1 + T + m, n): the level, each term and each column's effect, at each row from outside its fold."""

    @abstractmethod
    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the coefficients of the background's columns."""

    @property
    @abstractmethod
    def level(self) -> float:
        """The mean of the background's constant."""

    @property
    @abstractmethod
    def spike_norms(self) -> np.ndarray:
        """(n,): the diagonal of K⁻¹. By a row's noise variance, `nll` has the derivative ½(norm − α²)."""

    @property
    @abstractmethod
    def step_norms(self) -> np.ndarray:
        """(n,), for u = 1 from each row on. By a step's variance, `nll` has the derivative ½(norm − (uᵀα)²)."""

    @abstractmethod
    def wave_norms(self, slots: np.ndarray, length: int, weight: np.ndarray) -> np.ndarray:
        """For u = `weight` × each wave of a real Fourier transform of that length, with the rows at `slots`."""

    def multiply(self, terms: Sequence[Term], columns: np.ndarray) -> np.ndarray:
        """K_f X, for the sum f of some terms."""
        return self._multiply(terms, columns) + self._stepped(terms, columns)

    def mean_at(self, terms: Sequence[Term], x: np.ndarray) -> np.ndarray:
        """Of the sum of some terms other than noise, at ascending times that include the rows' own."""
        if len(x) == len(self.x):
            return self.mean(terms)
        stepped = np.broadcast_to(self._stepped(terms, self.alpha[:, None]), (len(self.x), 1))[:, 0]
        return self._mean_at(terms, x) + stepped[np.maximum(np.searchsorted(self.x, x, "right") - 1, 0)]

    def spike_gram(self, rows: np.ndarray) -> np.ndarray:
        """Those rows and columns of K⁻¹."""
        return self.gram(1.0 * (np.arange(len(self.y))[:, None] == rows))

    def step_gram(self, rows: np.ndarray) -> np.ndarray:
        return self.gram(1.0 * (np.arange(len(self.y))[:, None] >= rows))

    def gram(self, columns: np.ndarray) -> np.ndarray:
        """(m, m): XᵀK⁻¹X, for `columns` X (n, m)."""
        whitened = self.whiten(columns)
        return whitened.T @ whitened

    def regress(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Generalised least squares of y on `columns` (n, m), with the model as the noise: estimate and covariance."""
        spread = np.linalg.pinv(self.gram(columns), hermitian=True)
        return spread @ (columns.T @ self.alpha), spread

    def exposure(self, term: Term) -> np.ndarray:
        return exposure(term, self.form.switches, self.x)

    def mean(self, terms: Sequence[Term]) -> np.ndarray:
        """(n,): of the sum of some terms."""
        for term in terms:
            if term not in self._means:
                self._means[term] = self._term_mean(term)
        return sum((self._means[term] for term in terms), np.zeros(len(self.y)))

    def summarise(self, terms: Sequence[Term], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (m,) and covariance (m, m) of Af, for `weights` A (m, n) and the sum f of some terms.

        mean = A K_f α,  covariance = A K_f Aᵀ − A K_f K⁻¹ K_f Aᵀ.
        """
        cross = self.multiply(terms, weights.T)
        return weights @ self.mean(terms), weights @ cross - self.gram(cross)

    def _stepped(self, terms: Sequence[Term], columns: np.ndarray) -> np.ndarray | float:
        """The background's steps count as part of the ungated random walk."""
        steps = self.background.row_steps[: len(self.y), None]
        if not len(steps) or self.form.walk not in terms:
            return 0.0
        return np.cumsum(steps * from_end(columns), axis=0)

    def _term_mean(self, term: Term) -> np.ndarray:
        return self.multiply([term], self.alpha[:, None])[:, 0]
