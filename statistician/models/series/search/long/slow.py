"""The search for what moves slowly: trends, wandering, changes and regressors, with the fast cycles taken out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from statistician.gp.long.posterior import LongPosterior
from statistician.kernels.expression import Base, Fixed, Switch
from statistician.kernels.normal_form import Gate, NormalForm, Term
from statistician.models.series.model import Model, View, Workspace
from statistician.models.series.priors import ABRUPT
from statistician.models.series.search import change_moves, driver_moves
from statistician.models.series.search.fitting import Candidate, model_key
from statistician.models.series.search.long import scans
from statistician.models.series.search.long.fitting import LongFit, fit_long
from statistician.models.series.search.moves import Parent, Parts
from statistician.models.series.search.scans import Place, patience, run_length
from statistician.parallel.progress import Progress, search_round
from statistician.parallel.workers import Mapper
from statistician.search.beam import Limits, Outcome, beam_search

_ROUNDS = {"quick": 4, "normal": 8, "thorough": 16}
_MAX_SWITCHES = 10
_CONTENDING = 12.0
_RIPPLE = 0.1  # of the series' deviation


class SlowSearch:
    def __init__(self, space: Workspace, left: View, mapper: Mapper, progress: Progress) -> None:
        """`left` holds what the fast cycles and the calendar's drivers leave of the series."""
        self.space, self.left, self.mapper, self.progress = space, left, mapper, progress
        self.parts, self.best = Parts(space), math.inf
        self.tried: set[object] = set()
        self.failed: set[str] = set()

    def run(self, start: Model) -> Outcome[LongFit]:
        """Rounds of growth and pruning, then every piece of the winner is made to face its removal once more."""
        limits = Limits(rounds=_ROUNDS[self.space.options.effort], min_gain=1.0)
        grown = beam_search([Candidate(start, "start")], self.expand, self.score, limits, self._on_round)
        models, leaders = grown.models, grown.leaders
        while removals := self._fresh(self._removals(models[0].model)):
            models = sorted([*models, *self.score(removals)], key=lambda fit: fit.score)
        return Outcome(models, leaders if leaders[-1] is models[0] else [*leaders, models[0]])

    def score(self, candidates: Sequence[Candidate]) -> list[LongFit]:
        def one(candidate: Candidate) -> LongFit:
            return fit_long(candidate, self.space, self._view(candidate.model), to_beat=self.best + _CONTENDING)

        fits = [fit for fit in self.mapper(one, candidates) if math.isfinite(fit.score) and not _has_ripple(fit)]
        # On this many rows, a term that did not help once will not help later.
        self.failed.update(fit.start.move for fit in fits if fit.score > self.best and fit.start.edit)
        self.best = min([self.best, *(fit.score for fit in fits)])
        return fits

    def expand(self, fit: LongFit) -> list[Candidate]:
        model, view = fit.model, self._view(fit.model)
        posterior = LongPosterior(model.form, view.design, view.y, view.background)
        forms: list[tuple[str, NormalForm, Any]] = [
            (move, form, True) for move, form in self._terms(model, posterior) if move not in self.failed
        ]
        forms += [(move, form, None) for move, form in self._changes(model, posterior)]
        found = [Candidate(replace(model, form=form), move, once) for move, form, once in forms]
        if regressors := [driver for driver in self.space.drivers if driver.is_regressor]:
            bare = LongPosterior(model.form, view.design, view.y, self._view(replace(model, drivers=())).background)
            chosen = driver_moves.choose(self.space, bare, view.rows, regressors)
            found.append(Candidate(replace(model, drivers=chosen), "choose the known drivers"))
        self.tried.add(fit.key)
        return self._fresh(found) or self._fresh(self._removals(model))

    def _on_round(self, number: int, leader: LongFit) -> None:
        self.progress(search_round(number))

    def _view(self, model: Model) -> View:
        return self.left._replace(
            background=self.left.background._replace(columns=self.space.view(model).background.columns)
        )

    def _fresh(self, candidates: Iterator[Candidate] | list[Candidate]) -> list[Candidate]:
        fresh = []
        for candidate in candidates:
            key = model_key(candidate.model, 20.0)
            if (key not in self.tried or candidate.edit) and self.space.allows(candidate.model.form):
                self.tried.add(key)
                fresh.append(candidate)
        return fresh

    def _terms(self, model: Model, posterior: LongPosterior) -> Iterator[tuple[str, NormalForm]]:
        parts, form, span = self.parts, model.form, self.space.span
        names, error = [term.names for term in form.terms], float(posterior.step_sd[len(posterior.y) // 2 :].mean())

        def plus(size: float, *factors: Base) -> NormalForm:
            return form.only([*form.terms, parts.term(size, *factors)])

        if ("RW",) not in names:
            yield "add RW", plus(0.2 * error, parts.wandering("RW"))
        if names.count(("EXP",)) < 3:
            longest = max((f.lengthscale or 0 for t in form.terms if t.names == ("EXP",) for f in t.factors), default=1)
            yield "add EXP", plus(0.4 * error, parts.wandering("EXP", min(20 * longest, span / 10)))
        if ("SE",) not in names and (("RW",) in names or form.switches or ("LIN",) in names):
            yield "add a slow SE", plus(0.3 * error, parts.wandering("SE", span / 12))
        if "hump" not in self.failed:
            self.failed.add("hump")
            known = [p for term in form.terms for p in term.periods] + list(self.space.cycles.values())
            for peak in scans.periods(posterior, self.space.longest_period, 1)[1]:
                if peak.gain > 15 and peak.period > 3 and all(abs(math.log(peak.period / p)) > 0.15 for p in known):
                    cycle = parts.wandering("EXP", 3 * peak.period), parts.cycle(peak.period, 3.0)
                    yield "add EXP*PER", plus(error, *cycle)

    def _changes(self, model: Model, posterior: LongPosterior) -> Iterator[tuple[str, NormalForm]]:
        form, x = model.form, posterior.x
        least = math.log(len(x))
        waiting = patience(np.array(model.dropped, int), len(x))
        if len(form.switches) >= _MAX_SWITCHES:
            return

        def shifted(base: NormalForm, places: Sequence[Place], *factors: Base) -> NormalForm:
            count = len(base.switches)
            gates = [(Gate(count + i, True),) for i in range(len(places))]
            terms = [Term(2 * abs(p.size), factors, gate) for p, gate in zip(places, gates, strict=True)]
            switches = [Switch(p.end is not None, p.start, p.end, Fixed(ABRUPT) if factors else ABRUPT) for p in places]
            return NormalForm.of([*base.terms, *terms], [*base.switches, *switches])

        # Slow wandering may be standing in for a shift, which hides both its date and how much it gains.
        slow = [
            t
            for t in form.terms
            if not t.periods and any((f.lengthscale or 0) > self.space.span / 100 for f in t.factors)
        ]
        views = [(form, posterior, "")]
        if slow and (steady := form.only(t for t in form.terms if t not in slow)):
            views.append(
                (
                    steady,
                    LongPosterior(steady, posterior.design, posterior.y, posterior.background),
                    " in place of wandering",
                )
            )
        for base, seen, how in views:
            steps = [p for p in scans.steps(seen, 4, waiting) if p.gain > least and scans.stands_out(seen, p)]
            for count in {1, len(steps)} - {0} if steps and not how else [1] * bool(steps):
                yield f"add {'a step' if count == 1 else 'steps'}{how}", shifted(base, steps[:count])
            if (bend := scans.bend(seen)).gain > least / 2 and not (steps and steps[0].gain > 1.5 * bend.gain):
                yield f"add a bend{how}", shifted(base, [bend], Base("LIN"))
        for start, stop in scans.windows(posterior, run_length(len(x)), len(x) // 8):
            place = Place((x[start - 1] + x[start]) / 2, (x[stop - 1] + x[stop]) / 2, 0.0, 0.0)
            size, variance = posterior.regress(((x > place.start) & (x < place.end))[:, None] * 1.0)
            place = place._replace(size=float(size[0]))
            if size[0] ** 2 / variance[0, 0] / 2 > 2 * least and scans.stands_out(posterior, place):
                yield "add an episode", shifted(form, [place])
            break
        even = not self.space.intermittent and not any(t.gates for t in form.terms if t.is_noise)
        if even and (widening := scans.spread(posterior)):
            quick = [t for t in form.terms if t.is_noise or (t.names == ("EXP",) and t not in slow)]
            yield "split the model", change_moves.split(Parent(model, self.space, self.parts), widening, quick)

    def _walks(self, form: NormalForm) -> Iterator[NormalForm]:
        """With a random walk beside the other terms, and in place of the slowest rough one."""
        if ("RW",) in [term.names for term in form.terms]:
            return
        yield form.only([*form.terms, self.parts.term(0.1, self.parts.wandering("RW"))])
        rough: Any = [term for term in form.terms if term.names == ("EXP",) and not term.gates]
        slowest = max(rough, key=lambda term: term.factors[0].lengthscale, default=None)
        if slowest and (length := slowest.factors[0].lengthscale) > self.space.span / 300:
            walk = Term(slowest.sd * math.sqrt(2 / length), (self.parts.wandering("RW"),))  # with equal short steps
            yield form.only(walk if term is slowest else term for term in form.terms)

    def _removals(self, model: Model) -> Iterator[Candidate]:
        """Each piece gone; and, since a random walk can mimic any slow piece, gone with a walk in its place."""
        form, parent = model.form, Parent(model, self.space, self.parts)
        others = [
            ("remove a term", form.only(t for t in form.terms if t is not term), term)
            for term in form.terms
            if not term.gates and not term.is_noise
        ]
        forms = [(move, other, "EXP" not in term.names and "RW" not in term.names) for move, other, term in others]
        forms += [("remove a change", change_moves.without(parent, i, False), True) for i in range(len(form.switches))]
        models = [(move, replace(model, form=other), slow) for move, other, slow in forms]
        models += [(move, other, True) for move, other in driver_moves.regressor_removals(model)]
        for move, other, slow in models:
            if slow:
                yield from (Candidate(replace(other, form=f), f"{move} and add RW") for f in self._walks(other.form))
            yield Candidate(other, move)
        for number, (first, second) in enumerate(pairwise(form.switches)):
            behind = [t for t in form.terms if t.gates and t.gates[0].switch in (number, number + 1)]
            if not first.window and not second.window and [t.factors for t in behind] == [(), ()]:
                switches = [
                    *form.switches[:number],
                    Switch(True, first.start, second.start, ABRUPT),
                    *form.switches[number + 1 :],
                ]
                merged = NormalForm.of([t for t in form.terms if t.gates != (Gate(number + 1, True),)], switches)
                yield Candidate(replace(model, form=merged), "turn two steps into an episode")


def _has_ripple(fit: LongFit) -> bool:
    """A faint, loose cycle only patches the spectrum of the noise, and would be reported as a pattern."""
    return any(term.periods and "EXP" in term.names and (term.sd or 0) < _RIPPLE for term in fit.model.form.terms)
