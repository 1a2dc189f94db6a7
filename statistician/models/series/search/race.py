"""Successive halving of a round's candidates: all get a few steps, and only the promising get more."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from statistician.models.series.model import Dataset
from statistician.models.series.search.budget import CHEAP, Budget
from statistician.models.series.search.fitting import Candidate, Fit, Fitter, Posed
from statistician.models.series.search.screening import Estimate, screen
from statistician.parallel.workers import Mapper

_FEWEST_EVALUATIONS = 200  # that the budget must allow of a model, unless its parent was as costly
_SITES_GAIN = 0.5  # nats a row, that sites of its own might gain a model
_CONTENDING = 8.0  # nats behind the best, beyond which a model's exact score no longer matters


class Race:
    def __init__(self, data: Dataset, mapper: Mapper, budget: Budget) -> None:
        self.fitter, self.mapper, self.finalists = Fitter(data), mapper, budget.finalists
        self.most = budget.work / _FEWEST_EVALUATIONS
        self.best = math.inf
        self.is_thrifty = False  # the leader is costly to fit
        self.tried = 0
        self.work = 0.0  # in the seconds of `Fit.cost`
        self.reserve: list[Estimate] = []  # candidates of this round that were screened and not fitted

    def __call__(self, candidates: Sequence[Candidate]) -> list[Fit]:
        self.tried, before = self.tried + len(candidates), self.best
        direct, estimates, work = screen([*map(self.fitter.pose, candidates)], self.fitter, self.mapper, self.most)
        self.reserve, self.work = sorted([*self.reserve, *estimates], key=lambda one: one.score), self.work + work
        hopeful = [one for one in self.reserve if one.score < self.best]
        finalists = self.finalists // 2 + 1 if self.is_thrifty else self.finalists
        fits = self._opened([*direct, *self._called_up(hopeful[:finalists])])
        if self.is_thrifty:
            fits = self._advanced(fits, max(finalists, len(fits) // 4), steps=2, margin=_CONTENDING / 2)
            fits = self._advanced(fits, finalists, steps=15, margin=1)
        else:
            fits = self._advanced(fits, max(3 * finalists, len(fits) // 3), steps=4, margin=5 * _CONTENDING)
            fits = self._advanced(fits, finalists, steps=30, margin=2 * _CONTENDING)
        return self._propagated(self._with_new_likelihoods(fits), places=1, best=before)

    def in_full(self, candidates: Sequence[Candidate]) -> list[Fit]:
        """Fit every candidate to convergence, however it scores."""
        steps = 6 if self.is_thrifty else 27
        return list(self.mapper(lambda candidate: self.fitter.open(self.fitter.pose(candidate), steps), candidates))

    def finish(self, fits: Sequence[Fit]) -> list[Fit]:
        """Converge the runners-up, whose weights depend on it.

        Screening overstates what a simpler model loses, so those that could cast doubt on a finding are fitted too.
        """
        near = [one for one in self.reserve if one.score < self.best + 5 * _CONTENDING]
        rivals = [one for place, one in enumerate(near) if one.is_simpler or place < self.finalists]
        fits = [*fits, *self._opened(self._called_up(rivals))]
        fits = self._advanced(fits, 3 * self.finalists, steps=6 if self.is_thrifty else 20, margin=_CONTENDING)
        return self._propagated(fits, places=self.finalists, best=math.inf)

    def _with_new_likelihoods(self, fits: list[Fit]) -> list[Fit]:
        """Another likelihood or other outliers need another dispersion, so the best with each gets its own sites."""
        leaders: dict[tuple, Fit] = {}
        for fit in sorted(fits, key=lambda fit: fit.score):
            if (sites := fit.start.model.sites) and fit.start.needs_sites:
                leaders.setdefault((fit.start.model.scale, sites.family, fit.start.model.dropped), fit)
        hopeful = [
            fit
            for fit in leaders.values()
            if fit.score < self.best + _SITES_GAIN * len(self.fitter.data.view.rows) + _CONTENDING
        ]
        return self._with_sites(fits, hopeful[:3])

    def _propagated(self, fits: list[Fit], places: int, best: float) -> list[Fit]:
        """A score from another model's sites is only an estimate, so it may not lead."""
        while True:
            ranked = sorted(fits, key=lambda fit: fit.score)[:places]
            near = [fit for fit in ranked if fit.score < min(best + 1, ranked[0].score + _CONTENDING / 2)]
            if not (stale := [fit for fit in near if fit.start.model.sites and not fit.is_propagated]):
                return fits
            fits = self._with_sites(fits, stale)

    def _with_sites(self, fits: list[Fit], chosen: list[Fit]) -> list[Fit]:
        done = dict(zip(chosen, self._map(self.fitter.propagate, chosen), strict=True))
        self.work += sum(after.work - before.work for before, after in done.items())
        return [own for fit in fits if math.isfinite((own := done.get(fit, fit)).score)]

    def _called_up(self, estimates: list[Estimate]) -> list[Posed]:
        self.reserve = [one for one in self.reserve if not any(one is other for other in estimates)]
        return [self.fitter.pose(one.candidate) for one in estimates]

    def _opened(self, candidates: Sequence[Posed]) -> list[Fit]:
        """A child starts near enough to its optimum for one evaluation to predict its score. A start does not."""

        def opened(posed: Posed) -> Fit:
            return self.fitter.open(
                posed, 2 if posed.candidate.to_beat == math.inf or posed.candidate.needs_sites else 0
            )

        affordable = [posed for posed in candidates if posed.cost < math.inf]
        fits = [fit for fit in self._map(opened, affordable) if math.isfinite(fit.score)]
        self.work += sum(fit.work for fit in fits)
        return fits

    def _advanced(self, fits: list[Fit], places: int, steps: int, margin: float) -> list[Fit]:
        self.best = min([self.best, *(fit.score for fit in fits)])
        running = [fit for fit in fits if not fit.optimum.converged and fit.predicted_score < self.best + margin]
        chosen = sorted(running, key=lambda fit: fit.predicted_score)[:places]
        advanced = dict(zip(chosen, self._map(lambda fit: self.fitter.advance(fit, steps), chosen), strict=True))
        self.work += sum(after.work - before.work for before, after in advanced.items())
        return [advanced.get(fit, fit) for fit in fits]

    def _map(self, function: Callable[[Any], Fit], items: Sequence[Posed | Fit]) -> Iterable[Fit]:
        """Threads pay only when the solver, which releases the interpreter's lock, is most of the work."""
        return (self.mapper if any(item.cost > CHEAP / 5 for item in items) else map)(function, items)
