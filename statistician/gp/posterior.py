"""What a model with known parameters says about its parts and about new times."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from statistician.gp.design import Design
from statistician.gp.native import cholesky, fill_lower, invert
from statistician.gp.plain import switch_weight
from statistician.gp.plan import Background, pack
from statistician.gp.solvers import dense
from statistician.kernels.expression import Switch
from statistician.kernels.normal_form import NormalForm, Term


def covariance(form: NormalForm, design: Design, background: Background) -> np.ndarray:
    packed = pack(form, design.x, background)
    return dense.covariance(packed.plan, packed.theta, design)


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


def lower_solve(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    return solve_triangular(factor, right, lower=True, trans=int(transposed), check_finite=False)


def predict(form: NormalForm, joint: Design, y: np.ndarray, background: Background) -> tuple[np.ndarray, np.ndarray]:
    """The mean (h,) and covariance factor (h, h) of new observations, where `joint` is y's times and then theirs.

    With the joint factor in blocks L₁₁, L₂₁ and L₂₂, the mean is L₂₁L₁₁⁻¹y and the covariance L₂₂L₂₂ᵀ.
    """
    n = len(y)
    factor = factorise(covariance(form, joint, background))
    return factor[n:, :n] @ lower_solve(factor[:n, :n], y), factor[n:, n:].copy()


def exposure(term: Term, switches: Sequence[Switch], x: np.ndarray) -> np.ndarray:
    """(n,): how far the term's gates are open at each time."""
    weight = np.ones(len(x))
    for switch, on in term.gates:
        s = switch_weight(switches[switch], x)
        weight *= s if on else 1 - s
    return weight


class Posterior:
    _precision: np.ndarray | None = None

    def __init__(self, form: NormalForm, design: Design, y: np.ndarray, background: Background) -> None:
        self.form, self.design, self.y, self.background = form, design, y, background
        self.factor = factorise(covariance(form, design, background))
        self.innovations = lower_solve(self.factor, y)  # each row's one-step error, in standard deviations
        self.alpha = lower_solve(self.factor, self.innovations, transposed=True)

    @property
    def precision(self) -> np.ndarray:
        """K⁻¹."""
        if self._precision is None:  # before Python 3.12, cached_property makes every thread wait for every other
            invert(upper := self.factor.T.copy())
            fill_lower(upper, 1.0)
            self._precision = upper
        return self._precision

    @property
    def precision_diagonal(self) -> np.ndarray:
        return np.diag(self.precision)

    @property
    def step_sd(self) -> np.ndarray:
        """(n,): how far each row is expected to fall from its prediction by the earlier ones."""
        return np.diag(self.factor)

    def prior_covariance(self, terms: Sequence[Term], design: Design | None = None) -> np.ndarray:
        return covariance(NormalForm(tuple(terms), self.form.switches), design or self.design, Background())

    def exposure(self, term: Term) -> np.ndarray:
        return exposure(term, self.form.switches, self.design.x)

    def mean(self, terms: Sequence[Term]) -> np.ndarray:
        """(n,): the sum f of some terms, K_f α."""
        return self.prior_covariance(terms) @ self.alpha

    def summarise(self, terms: Sequence[Term], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (m,) and covariance (m, m) of Af, for `weights` A (m, n) and the sum f of some terms.

        mean = A K_f α,  covariance = A K_f Aᵀ − A K_f K⁻¹ K_f Aᵀ.
        """
        cross = weights @ self.prior_covariance(terms)
        explained = lower_solve(self.factor, cross.T)
        return cross @ self.alpha, cross @ weights.T - explained.T @ explained

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean Cα and covariance I − CK⁻¹Cᵀ of the coefficients of the background's columns C."""
        columns = self.background.columns.reshape(-1, len(self.y))
        return columns @ self.alpha, np.eye(len(columns)) - self.gram(columns.T)

    def gram(self, columns: np.ndarray) -> np.ndarray:
        """(m, m): XᵀK⁻¹X, for `columns` X (n, m)."""
        whitened = lower_solve(self.factor, columns)
        return whitened.T @ whitened

    def regress(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Generalised least squares of y on `columns` (n, m), with the model as the noise: estimate and covariance."""
        spread = np.linalg.pinv(self.gram(columns), hermitian=True)
        return spread @ (columns.T @ self.alpha), spread
