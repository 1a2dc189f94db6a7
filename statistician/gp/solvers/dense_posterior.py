"""The posterior from a Cholesky factor of the whole covariance."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from statistician.gp.design import Design, arrange
from statistician.gp.native import compiled, fill_lower, invert
from statistician.gp.plan import Background, pack
from statistician.gp.posterior import Posterior, factorise, from_end
from statistician.gp.solvers import dense
from statistician.kernels.normal_form import NormalForm, Term
from statistician.lazy import lazy


def covariance(form: NormalForm, design: Design, background: Background) -> np.ndarray:
    packed = pack(form, design.x, background)
    return dense.covariance(packed.plan, packed.theta, design)


def predict(form: NormalForm, joint: Design, y: np.ndarray, background: Background) -> tuple[np.ndarray, np.ndarray]:
    """With the joint factor in blocks L₁₁, L₂₁ and L₂₂, the mean is L₂₁L₁₁⁻¹y and the covariance L₂₂L₂₂ᵀ."""
    n, factor = len(y), factorise(covariance(form, joint, background))
    return factor[n:, :n] @ _solve(factor[:n, :n], y), factor[n:, n:].copy()


class DensePosterior(Posterior):
    def __init__(self, form: NormalForm, design: Design, y: np.ndarray, background: Background) -> None:
        super().__init__(form, design, y, background)
        self.factor = factorise(covariance(form, design, background))
        self.innovations, self.step_sd = self.whiten(y), np.diag(self.factor)
        self.alpha = _solve(self.factor, self.innovations, transposed=True)
        self.nll = float(self.innovations @ self.innovations + np.log(2 * np.pi * self.step_sd**2).sum()) / 2

    @lazy
    def precision(self) -> np.ndarray:
        """K⁻¹."""
        invert(upper := self.factor.T.copy())
        fill_lower(upper, 1.0)
        return upper

    @lazy
    def _step_gram(self) -> np.ndarray:
        return from_end(from_end(self.precision).T)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        return _solve(self.factor, columns)

    def _multiply(self, terms: Sequence[Term], columns: np.ndarray) -> np.ndarray:
        return self._prior(terms, self.design) @ columns

    def _mean_at(self, terms: Sequence[Term], x: np.ndarray) -> np.ndarray:
        return self._prior(terms, arrange(x, np.inf)) @ np.bincount(np.searchsorted(x, self.x), self.alpha, len(x))

    def held_out(self, terms: Sequence[Term], folds: Sequence[np.ndarray]) -> np.ndarray:
        """Without the rows B, α is α − P_{·B} P_{BB}⁻¹ α_B, where P = K⁻¹."""
        corrections = [self.precision[:, b] @ np.linalg.solve(self.spike_gram(b), self.alpha[b]) for b in folds]
        alphas, fold = self.alpha[:, None] - np.array(corrections).T, np.repeat(range(len(folds)), [*map(len, folds)])
        parts = [self.multiply([term], alphas)[np.arange(len(fold)), fold] for term in terms]
        level = self.background.level * alphas.sum(axis=0)[fold]
        return np.vstack([level, *parts, self.columns * (self.columns @ alphas)[:, fold]])

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        return self.columns @ self.alpha, np.eye(len(self.columns)) - self.gram(self.columns.T)

    @property
    def level(self) -> float:
        return self.background.level * float(self.alpha.sum())

    @property
    def spike_norms(self) -> np.ndarray:
        return np.diag(self.precision)

    @property
    def step_norms(self) -> np.ndarray:
        return np.diag(self._step_gram)

    def wave_norms(self, slots: np.ndarray, length: int, weight: np.ndarray) -> np.ndarray:
        return np.fft.rfft(_by_lag(self.precision, weight, slots), length).real

    def spike_gram(self, rows: np.ndarray) -> np.ndarray:
        return self.precision[rows][:, rows]

    def step_gram(self, rows: np.ndarray) -> np.ndarray:
        return self._step_gram[rows][:, rows]

    def _prior(self, terms: Sequence[Term], design: Design) -> np.ndarray:
        return covariance(NormalForm(tuple(terms), self.form.switches), design, Background())


def _solve(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    return solve_triangular(factor, right, lower=True, trans=int(transposed), check_finite=False)


@compiled
def _by_lag(precision: np.ndarray, weight: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Σ wᵢwⱼ(K⁻¹)ᵢⱼ over the ordered pairs at each distance between ascending slots."""
    sums = np.zeros(slots[-1] + 1)
    for i in range(len(slots)):
        sums[0] += precision[i, i] * weight[i] * weight[i]
        for j in range(i + 1, len(slots)):
            sums[slots[j] - slots[i]] += 2 * precision[i, j] * weight[i] * weight[j]
    return sums
