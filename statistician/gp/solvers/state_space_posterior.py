"""The posterior in the state-space solver's form K = T + XXᵀ, in time and memory that grow in step with the rows.

    β | y ~ N(Σ XᵀT⁻¹y, Σ),  Σ = (I + XᵀT⁻¹X)⁻¹,  α = T⁻¹(y − Xβ),  log|K| = log|T| − log|Σ|,  T = LDLᵀ

One-step errors and held-out rows take β as known, which many rows make nearly so.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from statistician.gp.design import Design
from statistician.gp.plan import Background, Packed
from statistician.gp.posterior import Posterior, factorise, from_end
from statistician.gp.solvers import recursions, state_space
from statistician.gp.solvers.tables import weights
from statistician.kernels.normal_form import Term
from statistician.lazy import lazy

_CHUNK = 1 << 17  # numbers handled at a time, which then stay in the processor's cache
_DRAWS = 6


class StateSpacePosterior(Posterior):
    def __init__(
        self, packed: Packed, modes: state_space.Form, design: Design, y: np.ndarray, background: Background
    ) -> None:
        """`modes` and the background may run on past y's rows, to the times that will be forecast."""
        n = len(y)
        self.packed, self.modes, self.known = packed, modes, background.columns.reshape(-1, len(modes.noise))
        super().__init__(packed.form, design, y, background._replace(columns=self.known[:, :n]))
        self.u, self.v, self.decay, self.shapes = self._expanded(self.x, slice(n))
        self.variance, self.w, self.explained = recursions.factor(self.x, self.decay, self.u, self.v, modes.noise[:n])
        self.step_sd = np.sqrt(self.variance)
        gram, self.last_state = self._whitened_gram()
        factor = factorise(gram[:-1, :-1] + np.eye(len(gram) - 1))
        self.root = solve_triangular(factor, np.eye(len(factor)), lower=True, check_finite=False).T  # of Σ
        self.beta = self.root @ (gram[:-1, -1] @ self.root)
        self.residual = y - self.shapes @ self.beta
        self.innovations = self._forward(self.residual[:, None])[:, 0]
        self.alpha = self._backward(self.innovations[:, None])[:, 0]
        log_determinant = np.log(2 * np.pi * self.variance).sum() + 2 * np.log(np.diag(factor)).sum()
        self.nll = float(self.innovations @ self.innovations + self.beta @ self.beta + log_determinant) / 2

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """(n + m, ·): what a ridge regression on X leaves, and its coefficients."""
        fitted = self.root @ (self.root.T @ (self.shapes.T @ self._backward(self._forward(columns))))
        return np.vstack([self._forward(columns - self.shapes @ fitted), fitted])

    def _multiply(self, terms: Sequence[Term], columns: np.ndarray) -> np.ndarray:
        out = np.zeros(columns.shape)
        for term in terms:
            number, states, fixed = self._places(term)
            if term.is_noise:
                out += self.modes.u.values[number, : len(out), None] ** 2 * columns
            if fixed.stop:
                out += self.shapes[:, fixed] @ (self.shapes[:, fixed].T @ columns)
            if states.stop:
                out += _times(self.x, self.decay[states], self.u[:, states], self.v[:, states], columns)
        return out

    def summarise(self, terms: Sequence[Term], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = [self._places(term) for term in terms]
        if any(states.stop or not fixed.stop for _, states, fixed in places):
            return super().summarise(terms, weights)
        loading = sum((weights @ self.shapes[:, p] @ self.root[p] for *_, p in places), np.zeros((len(weights), 1)))
        return weights @ self.mean(terms), loading @ loading.T

    def _mean_at(self, terms: Sequence[Term], x: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(x, self.x)
        out = np.full(len(x), np.nan)
        out[rows] = self.mean(terms) - np.ravel(self._stepped(terms, self.alpha[:, None]))
        if len(others := np.flatnonzero(np.isnan(out))):
            u, v, _, shapes = self._expanded(x[others])
            out[others], alpha = 0.0, np.bincount(rows, self.alpha, len(x))[:, None]
            for _, states, fixed in map(self._places, terms):
                out[others] += shapes[:, fixed] @ self.beta[fixed]
                if states.stop:
                    every = np.empty((2, len(x), states.stop - states.start))
                    every[:, rows], every[:, others] = (
                        (self.u[:, states], self.v[:, states]),
                        (u[:, states], v[:, states]),
                    )
                    out[others] += _times(x, self.decay[states], every[0], every[1], alpha)[others, 0]
        return out

    def held_out(self, terms: Sequence[Term], folds: Sequence[np.ndarray]) -> np.ndarray:
        alphas, n = np.empty((len(self.y), len(folds))), len(self.y)
        for number, fold in enumerate(folds):
            noise, out = self.modes.noise[:n].copy(), self.residual[:, None].copy()
            noise[fold] = 1e12
            variance, w, _ = recursions.factor(self.x, self.decay, self.u, self.v, noise)
            _sweep(self.x, self.decay, self.u, w, out, out, -1.0)
            out /= variance[:, None]
            _sweep(self.x, self.decay, w, self.u, out, out, -1.0, backwards=True)
            alphas[:, number] = out[:, 0]
        fold = np.repeat(range(len(folds)), [*map(len, folds)])
        parts = [self._term_mean(term, alphas, fold) for term in terms]
        return np.vstack([np.full(n, self.level), *parts, self.columns * self.coefficients()[0][:, None]])

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        own = slice(len(self.beta) - len(self.columns), None)
        return self.beta[own], self.root[own] @ self.root[own].T

    @property
    def level(self) -> float:
        return float(np.sqrt(self.background.level) * self.beta[-1 - len(self.columns)])

    @property
    def spike_norms(self) -> np.ndarray:
        return self._norms[0]

    @property
    def step_norms(self) -> np.ndarray:
        return self._norms[1]

    def wave_norms(self, slots: np.ndarray, length: int, weight: np.ndarray) -> np.ndarray:
        """An estimate: the power of noise with covariance T⁻¹, in a window that widens with the frequency."""
        noise = self._backward(np.random.default_rng(0).standard_normal((len(self.y), _DRAWS)))
        coarse = length // 4  # the window is far wider than the padding's detail
        power = sum(np.abs(np.fft.rfft(np.bincount(slots, draw * weight), coarse)) ** 2 for draw in noise.T) / _DRAWS
        index, sums = np.arange(coarse // 2 + 1), np.append(0.0, np.cumsum(power))
        reach = np.clip(index // 12, 2, 200)
        low, high = np.maximum(index - reach, 0), np.minimum(index + reach + 1, len(index))
        return np.interp(np.arange(length // 2 + 1) / length, index / coarse, (sums[high] - sums[low]) / (high - low))

    def forecast(self, future: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (h,) and covariance factor (h, h) at the later times that `modes` was arranged for."""
        later = slice(len(self.y), None)
        u, v, decay, shapes = self._expanded(future, later)
        reach = u * np.exp(-np.outer(future - self.x[-1], decay))
        carried = reach @ self.last_state  # the forecasts, by T alone, of each shape and of y
        loading = shapes - carried[:, :-1]
        covariance = _times(future, decay, u, v, np.eye(len(future))) - reach @ self.explained @ reach.T
        covariance += (spread := loading @ self.root) @ spread.T + np.diag(self.modes.noise[later])
        return carried[:, -1] + loading @ self.beta, factorise(covariance)

    @lazy
    def _norms(self) -> tuple[np.ndarray, np.ndarray]:
        """K⁻¹ = T⁻¹ − ZZᵀ, with Z = T⁻¹XΣ^½ made a few columns at a time."""
        spikes, steps = recursions.norms(self.x, self.decay, self.u, self.w, self.variance)
        least = 1e-9 * spikes, 1e-9 * steps
        for first in range(0, len(self.root), 32):
            z = self._backward(
                self._forward(self.shapes[:, : first + 32] @ self.root[: first + 32, first : first + 32])
            )
            spikes -= np.einsum("ij,ij->i", z, z)
            steps -= np.einsum("ij,ij->i", z := from_end(z), z)
        return np.maximum(spikes, least[0]), np.maximum(steps, least[1])

    def _term_mean(self, term: Term, alphas: np.ndarray | None = None, chosen: np.ndarray | int = 0) -> np.ndarray:
        if term.is_noise:
            return super()._term_mean(term)
        _, states, fixed = self._places(term)
        out, alphas = self.shapes[:, fixed] @ self.beta[fixed], self.alpha[:, None] if alphas is None else alphas
        if states.stop:
            moving = _times(self.x, self.decay[states], self.u[:, states], self.v[:, states], alphas)
            moving += self._stepped([term], alphas)
            out += moving[np.arange(len(out)), chosen]
        return out

    def _places(self, term: Term) -> tuple[int, slice, slice]:
        """The term's number, its states and its columns."""
        number, (owner, first, width) = self.form.terms.index(term), self.modes.places.T
        decays = self.modes.modes[:, 1, 0].real > 0
        states, fixed = (
            slice(first[own][0], first[own][-1] + width[own][-1]) if own.any() else slice(0, 0)
            for own in ((owner == number) & decays, (owner == number) & ~decays)
        )
        return number, states, fixed

    def _expanded(self, x: np.ndarray, rows: slice | None = None) -> tuple[np.ndarray, ...]:
        """U, V, the decays and X. The background is filled in when the times are those `rows` of it."""
        modes, plan = self.modes, self.packed.plan
        (u, v), shapes = np.empty((2, len(x), modes.states)), np.empty((len(x), modes.columns))
        for part in _chunks(len(x), modes.columns + modes.states):
            weight = weights(plan, self.packed.theta, x[part]).values
            u[part], v[part], decay, z = state_space.expand(
                modes, weight, state_space.waves_from(modes, x[part], self.x[0])
            )
            shapes[part] = z[:, :-1]
        if rows is not None:
            shapes[:, -1 - len(self.known)] = np.sqrt(plan.level)
            shapes[:, modes.columns - len(self.known) :] = self.known[:, rows].T
            if len(plan.walk):
                u[:, -1], v[:, -1] = 1.0, plan.walk[rows]
        return u, v, decay, shapes

    def _forward(self, columns: np.ndarray) -> np.ndarray:
        """D^−½L⁻¹ times `columns` (n, m)."""
        out = np.array(columns, dtype=float, order="C")
        _sweep(self.x, self.decay, self.u, self.w, out, out, -1.0)
        out /= self.step_sd[:, None]
        return out

    def _backward(self, whitened: np.ndarray) -> np.ndarray:
        """L⁻ᵀD^−½ times `whitened` (n, m), which completes T⁻¹."""
        out = np.ascontiguousarray(whitened / self.step_sd[:, None])
        _sweep(self.x, self.decay, self.w, self.u, out, out, -1.0, backwards=True)
        return out

    def _whitened_gram(self) -> tuple[np.ndarray, np.ndarray]:
        """[X y]ᵀT⁻¹[X y], and the sweep's last state."""
        size = self.modes.columns + 1
        gram, state = np.zeros((size, size)), np.zeros((len(self.decay), size))
        for rows in _chunks(len(self.y), size):
            part, origin = np.column_stack([self.shapes[rows], self.y[rows]]), self.x[max(rows.start - 1, 0)]
            recursions.sweep(
                self.x[rows], self.decay, self.u[rows], self.w[rows], part, part, -1.0, state, origin, False
            )
            part /= self.step_sd[rows, None]
            gram += part.T @ part
        return gram, state


def _chunks(n: int, width: int) -> list[slice]:
    length = max(_CHUNK // width, 512)
    return [slice(start, start + length) for start in range(0, n, length)]


def _sweep(
    x: np.ndarray,
    decay: np.ndarray,
    read: np.ndarray,
    carry: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    sign: float,
    backwards: bool = False,
) -> None:
    state = np.zeros((len(decay), source.shape[1]))
    recursions.sweep(x, decay, read, carry, source, target, sign, state, x[-1] if backwards else x[0], backwards)


def _times(x: np.ndarray, decay: np.ndarray, u: np.ndarray, v: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The semiseparable matrix of those states, times `columns` (n, m)."""
    x, decay, u, v, columns = map(np.ascontiguousarray, (x, decay, u, v, columns))
    out = np.einsum("ia,ia->i", u, v)[:, None] * columns
    _sweep(x, decay, u, v, columns, out, 1.0)
    _sweep(x, decay, v, u, columns, out, 1.0, backwards=True)
    return out
