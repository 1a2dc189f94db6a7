"""Growing the stack of layers, checked on cells that are hidden from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import vq
from scipy.special import logsumexp

from statistician.errors import InputError
from statistician.facts.embedding import Level
from statistician.models.deep_gp.comparison import paired_gain
from statistician.models.deep_gp.embed import starts
from statistician.models.deep_gp.embed.decoder import Decoder
from statistician.models.deep_gp.embed.fitting import Fit, fit
from statistician.models.deep_gp.embed.gaussian import Gaussian
from statistician.models.deep_gp.embed.pruning import pruned
from statistician.models.deep_gp.embed.state import Latent, Observed, State
from statistician.search.workers import Mapper, Progress


class Effort(NamedTuple):
    rows: int  # that are fitted, unless they are in time
    steps: int  # evaluations of the bound in one stage of a fit
    layers: int


EFFORTS = {"quick": Effort(500, 50, 1), "normal": Effort(2000, 100, 3), "thorough": Effort(4000, 300, 4)}
_MOST_LEAK = 0.1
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

    def observed(self, values: np.ndarray) -> tuple[Observed, ...]:
        parts = (
            np.split(own, np.cumsum(self.widths)[:-1], axis=-1)
            for own in (np.nan_to_num(values), ~np.isnan(values) * 1.0, self.floors)
        )
        return tuple(Observed(*own) for own in zip(*parts, strict=True))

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
        views, scorers = np.split(filled, np.cumsum(self.widths)[:-1], axis=1), (starts.principal, starts.geodesic)
        self.progress("Fitting one layer")
        if (
            first := self._best([s for scorer in scorers for s in starts.first_layers(views, scorer, self.rng)])
        ) is None:
            raise InputError("Every fit diverged, so there is no result. Try another --seed, or look for wild values.")
        stacks = [first]
        while (
            len(stacks) < self.effort.layers
            and len(views) == 1
            and len(stacks[-1].costs) > 1
            and len(self.hidden[0]) > 9
        ):
            self.progress(f"Trying {len(stacks) + 1} layers")
            last = stacks[-1]
            deeper = self._best(
                [starts.deepened(last.fit.state, scorer, self.rng) for scorer in scorers], last.fit.bound
            )
            if deeper is None or deeper.fit.bound <= last.fit.bound or _leak(deeper.fit.state) > _MOST_LEAK:
                break
            gain, error = paired_gain(deeper.log_densities, last.log_densities)
            if gain < 2 * error:
                break
            stacks.append(deeper)
        return stacks

    def settled(self, state: State, values: np.ndarray, stages: int = 1) -> Fit:
        """Each stage rescales the problem afresh."""
        found = Fit(state, -np.inf)
        for _ in range(stages):
            found = fit(found.state, self.observed(values), self.effort.steps)
        return found

    def placed(self, state: State, rows: np.ndarray) -> State:
        """With rows that were withheld put where the most similar of the other rows lie."""
        filled = Gaussian.of(self.values).completed(self.values)[0]
        source = np.arange(len(filled))
        source[rows] = np.flatnonzero(~rows)[vq(filled[rows], filled[~rows])[0]]
        return state._replace(
            latents=tuple(Latent(own.mean[source], own.log_variance[source]) for own in state.latents)
        )

    def _best(self, states: list[State], to_beat: float = -np.inf) -> Stack | None:
        data, steps = self.observed(self.shown), self.effort.steps

        def first_fit(state: State) -> Fit:
            return self.settled(fit(_above_floors(state, data), data, steps, hold_noise=True).state, self.shown, 2)

        fits = list(self.mapper(first_fit, states))
        self.diverged |= not all(np.isfinite(one.bound) for one in fits)
        if not np.isfinite((best := max(fits, key=lambda one: one.bound)).bound):
            return None
        best, costs = self.settled(best.state, self.shown), np.empty(0)
        if best.bound > to_beat - len(self.values) / 10:  # pruning gains little, so a clear loser is spared it
            best, costs = pruned(best, partial(fit, data=data, steps=steps // 2))
            best = self.settled(best.state, self.shown)
        factors = (
            int(np.sum(np.exp(best.state.latents[-1].log_variance).mean(0) < 0.9)) if not len(costs) else len(costs)
        )
        return Stack(best, costs, self._check(best.state.depth, factors, best.bound, *self._predictions(best.state)))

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
        if len(found):
            rmse = np.sqrt(np.mean(errors.mean(1) ** 2))
            self.levels.append(Level(depth=depth, factors=factors, bound=bound, log_density=found.mean(), rmse=rmse))
        return found


def _leak(state: State) -> float:
    """The share of the level below that the top leaves to noise. Such noise would be a factor that no map shows."""
    weights = np.exp((*state.views, *state.links)[-2].log_weights)
    return float(weights @ np.exp(state.links[-1].log_noise) / (weights @ state.latents[-2].mean.var(0)))


def _above_floors(state: State, data: tuple[Observed, ...]) -> State:
    pairs = zip(state.views, data, strict=True)
    views = (
        view._replace(log_noise=np.log(np.maximum(np.exp(view.log_noise), own.least_noise))) for view, own in pairs
    )
    return state._replace(views=tuple(views))
