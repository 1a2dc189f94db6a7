"""Growing the stack of layers, checked on cells that are hidden from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from statistician.errors import InputError
from statistician.facts.embedding import Level
from statistician.models.embed import starts
from statistician.models.embed.decoder import Decoder
from statistician.models.embed.fitting import Fit, fit
from statistician.models.embed.gaussian import Gaussian
from statistician.models.embed.pruning import alive, pruned
from statistician.models.embed.state import Latent, Observed, State
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper
from statistician.search.comparison import paired_gain


class Effort(NamedTuple):
    rows: int  # that are fitted, unless they are in time
    steps: int  # evaluations of the bound in one stage of a fit
    layers: int


EFFORTS = {"quick": Effort(500, 50, 1), "normal": Effort(2000, 100, 3), "thorough": Effort(4000, 300, 4)}
_MOST_LEAK, _MOVING_COST = 0.03, 10.0  # a share of the variance; nats
_GENTLE = -2.0  # a log weight: a lengthscale of 2.7 deviations
_SCORERS = starts.principal, starts.geodesic
_DIVERGED = "Every fit diverged, so there is no result. Try another --seed, or look for wild values."
_STRAY = 0.02  # the chance that a hidden cell is nowhere near its prediction
_HIDDEN_SHARE, _MOST_HIDDEN, _DRAWS = 0.08, 2000, 50


class Stack(NamedTuple):
    fit: Fit
    costs: np.ndarray  # (Q,) what the bound loses without each top dimension
    log_densities: np.ndarray  # of the hidden cells


@dataclass
class Search:
    values: np.ndarray  # (N, D) standardised, the views side by side
    widths: Sequence[int]  # of the views
    floors: np.ndarray  # (D,) the least noise variances
    effort: Effort
    rng: np.random.Generator
    mapper: Mapper
    progress: Progress
    levels: list[Level] = field(default_factory=list)
    diverged: bool = False
    most_log_weight: float = 10.0

    def observed(self, values: np.ndarray) -> tuple[Observed, ...]:
        parts = (
            np.split(own, np.cumsum(self.widths)[:-1], axis=-1)
            for own in (np.nan_to_num(values), ~np.isnan(values) * 1.0, self.floors)
        )
        return tuple(Observed(a, b, c, self.most_log_weight) for a, b, c in zip(*parts, strict=True))

    def _hide(self, withheld: np.ndarray) -> None:
        """Some whole rows, and a few cells from rows that keep most of theirs."""
        self.shown = np.where(withheld[:, None], np.nan, self.values)
        known = ~np.isnan(self.shown)
        ranks = np.where(known, self.rng.random(known.shape), np.inf).argsort(1).argsort(1)
        allowed = np.flatnonzero((ranks < (known.sum(1, keepdims=True) + 2) // 4) & (known.sum(0) > 10))
        count = min(max(int(_HIDDEN_SHARE * known.sum()), 10), _MOST_HIDDEN)
        self.hidden = np.unravel_index(self.rng.permutation(allowed)[:count], known.shape)
        self.shown[self.hidden] = np.nan

    def run(self, withheld: np.ndarray) -> list[Stack]:
        """Each depth that paid, the chosen one last. The `withheld` rows take no part."""
        self._hide(withheld)
        filled, variances = Gaussian.of(self.shown).completed(self.shown)
        self._check(0, 0, None, filled[self.hidden][:, None], variances[self.hidden][:, None])
        self.progress("Fitting one layer")
        first = self._checked(self._best(self._first_layers(filled), self.shown))
        if first and self._bends_in_vain(first.fit.state):
            self.most_log_weight, self.levels = _GENTLE, self.levels[:1]
            first = self._checked(self._best(self._first_layers(filled), self.shown))
        if first is None:
            raise InputError(_DIVERGED)
        stacks, can_deepen = [first], len(self.widths) == 1 and len(self.hidden[0]) > 9
        while can_deepen and len(stacks) < self.effort.layers and len(stacks[-1].costs) > 1:
            self.progress(f"Trying {len(stacks) + 1} layers")
            last = stacks[-1]
            states = [starts.deepened(last.fit.state, scorer, self.rng) for scorer in _SCORERS]
            deeper = self._checked(self._best(states, self.shown, last.fit))
            if deeper is None or not len(deeper.costs) or not self._improves(deeper.fit, last.fit):
                break
            gain, error = paired_gain(deeper.log_densities, last.log_densities)
            if gain < 2 * error:
                break
            stacks.append(deeper)
        return stacks

    def settled(self, state: State, values: np.ndarray, stages: int = 1) -> Fit:
        """Each stage frees stranded rows, and rescales the problem afresh."""
        found, data = Fit(state, -np.inf), self.observed(values)
        for _ in range(stages):
            found = fit(_relocated(found.state, data, values), data, self.effort.steps)
        return found

    def completed(self, chosen: Stack) -> Stack:
        """On every cell. A hidden cell can have led its row astray, so one layer also starts afresh."""
        self.progress("Fitting every cell")
        best = chosen._replace(fit=self.settled(chosen.fit.state, self.values))
        if best.fit.state.depth == 1:
            states = self._first_layers(Gaussian.of(self.values).completed(self.values)[0])
            if (fresh := self._best(states, self.values)) and fresh[0].bound > best.fit.bound:
                best = Stack(*fresh, chosen.log_densities)
        if not np.isfinite(best.fit.bound):
            raise InputError(_DIVERGED)
        return best

    def _first_layers(self, filled: np.ndarray) -> list[State]:
        views = np.split(filled, np.cumsum(self.widths)[:-1], axis=1)
        return [state for scorer in _SCORERS for state in starts.first_layers(views, scorer, self.rng)]

    def _best(self, states: list[State], values: np.ndarray, rival: Fit | None = None) -> tuple[Fit, np.ndarray] | None:
        """With its dimensions' costs. One that cannot improve on its rival is left unpruned, with none."""
        data, steps = self.observed(values), self.effort.steps

        def first_fit(state: State) -> Fit:
            held = fit(_above_floors(state, data), data, steps, hold_noise=True)
            return self.settled(held.state, values, 2) if np.isfinite(held.bound) else held

        fits = list(self.mapper(first_fit, states))
        self.diverged |= not all(np.isfinite(one.bound) for one in fits)
        if not np.isfinite((best := max(fits, key=lambda one: one.bound)).bound):
            return None
        best, costs = self.settled(best.state, values), np.empty(0)
        if rival is None or self._improves(best, rival):
            best, costs = pruned(best, lambda state, count: fit(state, data, count), steps // 2)
            best = self.settled(best.state, values)
        self.diverged |= not np.isfinite(best.bound)
        return (best, costs) if np.isfinite(best.bound) else None

    def _checked(self, found: tuple[Fit, np.ndarray] | None) -> Stack | None:
        if found is None:
            return None
        (state, bound), costs = found
        factors = len(costs) or int(alive(state).sum())
        return Stack(*found, self._check(state.depth, factors, bound, *self._predictions(state)))

    def _bends_in_vain(self, state: State) -> bool:
        """Sharp curves that predict no better than straight lines only memorise the rows, as with yes-or-no columns."""
        is_sharp = max(view.log_weights.max() for view in state.views) > _GENTLE
        return bool(is_sharp and self.levels and self.levels[1].rmse > self.levels[0].rmse)

    def _improves(self, deeper: Fit, rival: Fit) -> bool:
        """Its top level must rebuild the data nearly as well: noise between layers is a factor that no map shows."""

        def error(state: State) -> float:
            rebuilt = Decoder(state, self.observed(self.shown)).mean(state.latents[-1].mean)
            return float(np.nanmean((rebuilt - self.shown) ** 2))

        return deeper.bound > rival.bound and error(deeper.state) < error(rival.state) + _MOST_LEAK

    def _predictions(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances (cells, draws) of the hidden cells, over draws of their rows' latent values."""
        (rows, columns), latent = self.hidden, state.latents[0]
        shocks = np.random.default_rng(0).standard_normal((_DRAWS, latent.mean.shape[1]))
        found = np.empty((2, len(rows), _DRAWS))
        for number, (view, column) in enumerate(Decoder(state, self.observed(self.shown)).columns()):
            own = rows[columns == number]
            x = latent.mean[own, None] + np.exp(latent.log_variance[own, None] / 2) * shocks
            found[:, columns == number] = np.reshape(view.moments(x.reshape(-1, x.shape[2]), column), (2, -1, _DRAWS))
        return found[0], found[1]

    def _check(
        self, depth: int, factors: int, bound: float | None, means: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        errors = self.values[self.hidden][:, None] - means
        found = logsumexp(-(errors**2 / variances + np.log(2 * np.pi * variances)) / 2, axis=1) - np.log(means.shape[1])
        anywhere = -(self.values[self.hidden] ** 2 + np.log(2 * np.pi)) / 2
        found = np.logaddexp(np.log(1 - _STRAY) + found, np.log(_STRAY) + anywhere)
        if len(found):
            rmse = np.sqrt(np.mean(errors.mean(1) ** 2))
            self.levels.append(Level(depth=depth, factors=factors, bound=bound, log_density=found.mean(), rmse=rmse))
        return found


def _relocated(state: State, data: tuple[Observed, ...], values: np.ndarray) -> State:
    """A row whose cells another row's place explains far better moves there. No gradient would take it that far."""
    bottom = state._replace(latents=state.latents[:1], links=())
    rebuilt, noise = Decoder(bottom, data).mean(bottom.latents[0].mean), np.hstack([v.log_noise for v in state.views])
    weights = ~np.isnan(values) * np.exp(-noise)
    misfits = weights @ (rebuilt**2).T / 2 - (weights * np.nan_to_num(values)) @ rebuilt.T
    misfits[:, np.exp(state.latents[0].log_variance).min(1) > 0.9] += _MOVING_COST  # such a row has no place yet
    is_stranded = misfits.diagonal() > misfits.min(1) + _MOVING_COST
    source = np.where(is_stranded, misfits.argmin(1), np.arange(len(values)))
    return state._replace(latents=tuple(Latent(own.mean[source], own.log_variance[source]) for own in state.latents))


def _above_floors(state: State, data: tuple[Observed, ...]) -> State:
    pairs = zip(state.views, data, strict=True)
    views = (
        view._replace(log_noise=np.log(np.maximum(np.exp(view.log_noise), own.least_noise))) for view, own in pairs
    )
    return state._replace(views=tuple(views))
