"""A model's posterior on a long series.

K = T + ΦΦᵀ. T holds the noise and the terms that wander, and is factorised by recursion. Φ (n, M) holds the fixed
shapes (the level, lines, steps, exact cycles and regressors), whose coefficients β are standard normal. Then

    β | y ~ N(Σ ΦᵀT⁻¹y, Σ),  Σ = (I + ΦᵀT⁻¹Φ)⁻¹,  α = K⁻¹y = T⁻¹(y − Φβ),  log|K| = log|T| − log|Σ|
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from statistician.gp.design import Design, unarranged
from statistician.gp.long.blocks import Block, block, is_fixed, weight
from statistician.gp.plan import Background
from statistician.gp.posterior import Posterior, factorise
from statistician.gp.solvers import recursions
from statistician.kernels.normal_form import NormalForm, Term

_CHUNK = 1024  # rows whitened at a time, which then stay in the processor's cache


class Projection(NamedTuple):
    """Of Af, for weights A (m, n) and a function f."""

    mean: np.ndarray  # (m,)
    prior: np.ndarray  # (m, m): the prior covariance of its wandering part
    whitened: np.ndarray | None  # (n, m): D^−½L⁻¹ times that part's covariance with the rows
    loading: np.ndarray  # (m, M): how its mean moves with β


class LongPosterior(Posterior):
    """One-step errors and `precision_diagonal` take β as known, which many rows make nearly so."""

    def __init__(
        self,
        form: NormalForm,
        design: Design,
        y: np.ndarray,
        background: Background,
        like: "LongPosterior | None" = None,
        whole: bool = True,
    ) -> None:
        """Blocks are borrowed from `like`, a model of the same rows and switches. See `block` for `whole`."""
        self.form, self.design, self.y, self.background = form, design, y, background
        x = self.x = design.x
        self.whole = whole and not np.any(x % 1)
        lent = dict(zip(like.terms, like.blocks, strict=True)) if like else {}
        self.terms: list[Term] = [term for term in form.terms if not term.is_noise]
        self.blocks: list[Block] = [lent.get(term) or block(term, form.switches, x, self.whole) for term in self.terms]
        self.noise = self._noise(form.terms, x) + background.jitter
        self.u, self.v, self.decay = _stacked(self.blocks, len(x))
        self.variance, self.w, self.explained = recursions.factor(x, self.decay, self.u, self.v, self.noise)

        self.shapes = self._shapes(self.blocks, background.columns.reshape(-1, len(x)))
        edges = np.cumsum([0, *(shape.shape[1] for shape in self.shapes)])
        self.places = [slice(*pair) for pair in pairwise(edges)]
        gram, self.last_state = self._whitened_gram()
        self.information = cho_factor(gram[:-1, :-1] + np.diag(1 + 1e-14 * np.diag(gram)[:-1]), check_finite=False)
        self.beta = cho_solve(self.information, gram[:-1, -1], check_finite=False)
        self.residual = y - self.times_shapes(self.beta)
        self.innovations = self.whiten(self.residual[:, None])[:, 0]
        log_determinant = np.log(self.variance).sum() + 2 * np.log(np.diag(self.information[0])).sum()
        squares = self.innovations @ self.innovations + self.beta @ self.beta
        self.nll = float(squares + log_determinant + len(y) * np.log(2 * np.pi)) / 2
        self._means: dict[Term, np.ndarray] = {}

    @cached_property
    def alpha(self) -> np.ndarray:  # type: ignore[override]
        return self.unwhiten(self.innovations[:, None])[:, 0]

    @cached_property
    def beta_covariance(self) -> np.ndarray:
        return cho_solve(self.information, np.eye(len(self.beta)))

    @cached_property
    def norms(self) -> tuple[np.ndarray, np.ndarray]:
        return recursions.norms(self.x, self.decay, self.u, self.w, self.variance)

    @property
    def precision_diagonal(self) -> np.ndarray:
        return self.norms[0]

    @property
    def step_sd(self) -> np.ndarray:
        return np.sqrt(self.variance)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """D^−½L⁻¹ times `columns` (n, m)."""
        out = np.array(columns, dtype=float, order="C")
        sweep(self.x, self.decay, self.u, self.w, out, out, -1.0)
        out /= self.step_sd[:, None]
        return out

    def unwhiten(self, whitened: np.ndarray) -> np.ndarray:
        """L⁻ᵀD^−½ times `whitened` (n, m), which completes T⁻¹."""
        out = np.ascontiguousarray(whitened / self.step_sd[:, None])
        sweep(self.x, self.decay, self.w, self.u, out, out, -1.0, backwards=True)
        return out

    def times_shapes(self, beta: np.ndarray) -> np.ndarray:
        """Φβ."""
        return np.sum([shape @ beta[place] for shape, place in zip(self.shapes, self.places, strict=True)], axis=0)

    def place(self, term: Term) -> slice:
        """Where a fixed term's coefficients lie in β. The level's and the regressors' are the last two places."""
        fixed = [other for other in self.terms if is_fixed(other)]
        # Two terms may be equal, and each then has its own coefficients.
        return self.places[next((i for i, other in enumerate(fixed) if other is term), fixed.index(term))]

    def mean(self, terms: Sequence[Term]) -> np.ndarray:
        for term in (term for term in terms if term not in self._means):
            if term.is_noise:
                self._means[term] = self._noise([term], self.x) * self.alpha
            elif (own := self.blocks[self.terms.index(term)]).is_fixed:
                self._means[term] = own.u @ self.beta[self.place(term)]
            else:
                self._means[term] = multiply(own, self.x, self.alpha[:, None])[:, 0]
        return sum((self._means[term] for term in terms), np.zeros(len(self.y)))

    def mean_at(self, x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The mean of everything but noise at times `x`, among which the fitted ones are `rows`."""
        alpha = np.zeros((len(x), 1))
        alpha[rows, 0] = self.alpha
        total = np.sqrt(self.background.level) * self.beta[self.places[-2]] + self.beta[self.places[-1]] @ columns
        for term in self.terms:
            own = block(term, self.form.switches, x, self.whole)
            total += own.u @ self.beta[self.place(term)] if own.is_fixed else multiply(own, x, alpha)[:, 0]
        return total

    def project(self, terms: Sequence[Term], weights: np.ndarray) -> Projection:
        loading, cross = np.zeros((len(weights), len(self.beta))), None
        for term in terms:
            if is_fixed(term):
                loading[:, self.place(term)] += weights @ self.blocks[self.terms.index(term)].u
                continue
            if term.is_noise:
                own = (weights * self._noise([term], self.x)).T
            else:
                own = multiply(self.blocks[self.terms.index(term)], self.x, weights.T)
            cross = own if cross is None else cross + own
        mean = weights @ self.mean(terms)
        if cross is None:
            return Projection(mean, np.zeros((len(mean), len(mean))), None, loading)
        whitened = self.whiten(cross)
        return Projection(mean, weights @ cross, whitened, loading - self._on_shapes(whitened))

    def summarise(self, terms: Sequence[Term], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, prior, whitened, loading = self.project(terms, weights)
        explained = 0.0 if whitened is None else whitened.T @ whitened
        return mean, prior - explained + loading @ self.beta_covariance @ loading.T

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        return self.beta[self.places[-1]], self.beta_covariance[self.places[-1], self.places[-1]]

    def gram(self, columns: np.ndarray) -> np.ndarray:
        whitened = self.whiten(columns)
        shared = self._on_shapes(whitened)
        return whitened.T @ whitened - shared @ self.beta_covariance @ shared.T

    def forecast(self, future: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (h,) and covariance factor (h, h) at later times, where the regressors are `columns`."""
        blocks = [block(term, self.form.switches, future, self.whole) for term in self.terms]
        u, v, decay = _stacked(blocks, len(future))
        reach = u * np.exp(-np.outer(future - self.x[-1], decay))
        carried = reach @ self.last_state  # the forecasts, by T alone, of each shape and of y
        loading = np.hstack(self._shapes(blocks, columns.reshape(-1, len(future)))) - carried[:, :-1]
        covariance = multiply(Block(u, v, decay), future, np.eye(len(future))) - reach @ self.explained @ reach.T
        covariance += loading @ self.beta_covariance @ loading.T
        covariance += np.diag(self._noise(self.form.terms, future) + self.background.jitter)
        return carried[:, -1] + loading @ self.beta, factorise(covariance)

    def alpha_without(self, rows: np.ndarray) -> np.ndarray:
        """α as if some rows had not been seen, with β as it is."""
        noise = self.noise.copy()
        noise[rows] = 1e12
        variance, w, _ = recursions.factor(self.x, self.decay, self.u, self.v, noise)
        out = self.residual[:, None].copy()
        sweep(self.x, self.decay, self.u, w, out, out, -1.0)
        out /= variance[:, None]
        sweep(self.x, self.decay, w, self.u, out, out, -1.0, backwards=True)
        return out[:, 0]

    def _on_shapes(self, whitened: np.ndarray) -> np.ndarray:
        """(m, M): XᵀT⁻¹Φ, from the whitened X."""
        solved = self.unwhiten(whitened)
        return np.hstack([solved.T @ shape for shape in self.shapes])

    def _noise(self, terms: Sequence[Term], x: np.ndarray) -> np.ndarray:
        return sum((weight(term, self.form.switches, x) ** 2 for term in terms if term.is_noise), np.zeros(len(x)))

    def _shapes(self, blocks: Sequence[Block], columns: np.ndarray) -> list[np.ndarray]:
        level = np.full((columns.shape[1], 1), np.sqrt(self.background.level))
        return [*(own.u for own in blocks if own.is_fixed), level, columns.T]

    def _whitened_gram(self) -> tuple[np.ndarray, np.ndarray]:
        """[Φ y]ᵀT⁻¹[Φ y], and the sweep's last state."""
        size, sd = self.places[-1].stop + 1, self.step_sd
        gram, state = np.zeros((size, size)), np.zeros((len(self.decay), size))
        length = _CHUNK * max(1, 128 // size)
        for start in range(0, len(self.y), length):
            rows = slice(start, start + length)
            part = np.ascontiguousarray(np.hstack([*(shape[rows] for shape in self.shapes), self.y[rows, None]]))
            origin = self.x[max(start - 1, 0)]
            recursions.sweep(
                self.x[rows], self.decay, self.u[rows], self.w[rows], part, part, -1.0, state, origin, False
            )
            part /= sd[rows, None]
            gram += part.T @ part
        return gram, state


def predict(form: NormalForm, x: np.ndarray, y: np.ndarray, background: Background) -> tuple[np.ndarray, np.ndarray]:
    """As the exact `predict`, where `x` and the background's columns cover y's times and then later ones."""
    n, columns = len(y), background.columns.reshape(-1, len(x))
    seen = background._replace(columns=columns[:, :n])
    return LongPosterior(form, unarranged(x[:n]), y, seen, whole=not np.any(x % 1)).forecast(x[n:], columns[:, n:])


def sweep(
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


def multiply(own: Block, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The block's covariance matrix times `columns` (n, m)."""
    u, v, columns = map(np.ascontiguousarray, (own.u, own.v, columns))
    out = np.einsum("ia,ia->i", u, v)[:, None] * columns
    sweep(x, own.decay, u, v, columns, out, 1.0)
    sweep(x, own.decay, v, u, columns, out, 1.0, backwards=True)
    return out


def _stacked(blocks: Sequence[Block], n: int) -> Block:
    moving = [own for own in blocks if not own.is_fixed]
    u, v = (np.hstack([np.empty((n, 0)), *(own[side] for own in moving)]) for side in (0, 1))
    return Block(np.ascontiguousarray(u), np.ascontiguousarray(v), np.concatenate([[], *(own.decay for own in moving)]))
