"""The kernel search: where it starts, which children a model has, and which models are allowed."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from statistician.errors import InputError
from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import Gate, NormalForm, Term
from statistician.models.series.model import Model, Workspace
from statistician.models.series.search import change_moves, moves
from statistician.models.series.search.driver_moves import driver_sets
from statistician.models.series.search.fitting import Candidate, Fit, Race, model_key
from statistician.models.series.search.given import starts_for
from statistician.models.series.search.moves import Parent, Parts
from statistician.parallel.workers import Mapper, Progress
from statistician.search.beam import Limits, beam_search

_MAX_TERMS = 12
_MAX_GATES = 2
_CLEAR_GAIN = 2.0


class Effort(NamedTuple):
    limits: Limits
    finalists: int  # candidates fitted to convergence in each heat
    growing_rounds: int
    budget: float  # in the units of `Race.work`


class Found(NamedTuple):
    models: list[Any]  # fits, best first
    leaders: list[Any]  # the path to the best
    hedges: list[Any]
    tried: int


_EFFORTS = {
    "quick": Effort(Limits(width=1, rounds=8, min_gain=1.0), 3, 5, 120),
    "normal": Effort(Limits(width=1, rounds=20, min_gain=0.3), 5, 14, 300),
    "thorough": Effort(Limits(width=3, rounds=30, patience=2, min_gain=0.1), 16, 24, 4_000),
}


def search(
    space: Workspace, mapper: Mapper = map, progress: Progress = lambda message: None, seeds: Sequence[Model] = ()
) -> Found:
    """`seeds` are models of an earlier part of the same series, to start from beside the usual ones."""
    effort = _EFFORTS[space.options.effort]
    grammar, race = Grammar(space), Race(space, mapper, effort.finalists)
    failed: set[Hashable] = set()

    def score(candidates: Sequence[Candidate]) -> list[Fit]:
        # An edit that did not help an earlier model seldom helps this one, so it waits until nothing else does.
        best, waiting = race.best, [candidate for candidate in candidates if candidate.edit in failed]
        fits = [fit for fit in race([c for c in candidates if c.edit not in failed]) if grammar.admits(fit)]
        enough = _CLEAR_GAIN if race.work < effort.budget / 10 else effort.limits.min_gain
        if all(fit.score > best - enough for fit in fits):
            fits += [fit for fit in race(waiting) if grammar.admits(fit)]
        failed.update(candidate.edit for candidate in candidates if candidate.edit)
        failed.difference_update(fit.start.edit for fit in fits if fit.hope < fit.start.to_beat)
        space.forget_views()
        if not fits and best == math.inf:
            raise InputError("No model could be fitted to these values. With --kernel, check its parameters.")
        return fits

    def on_round(number: int, leader: Fit) -> None:
        progress(f"Round {number + 1}: {leader.model.form}")
        race.best = leader.score
        # Out of rounds or of work, the model stops growing, but what it holds must still face the dull rivals.
        grammar.growing = number < effort.growing_rounds and (race.work < effort.budget or number < 2)

    outcome = beam_search(grammar.starts(seeds), grammar.expand, score, effort.limits, on_round)
    distinct: dict[Hashable, Fit] = {}
    for fit in sorted(race.finish(outcome.models, 3 * effort.finalists), key=lambda fit: fit.score):
        if grammar.admits(fit):
            distinct.setdefault(fit.key, fit)
    models = list(distinct.values()) or outcome.models
    leaders = [fit for fit in outcome.leaders if fit.score > models[0].score and fit.key != models[0].key]
    hedges = [fit for fit in race.in_full(grammar.hedges(models[0])) if grammar.admits(fit)]
    return Found(models, [*leaders, models[0]], hedges, race.tried)


class Grammar:
    def __init__(self, space: Workspace) -> None:
        self.space, self.parts = space, Parts(space)
        self.given = space.options.kernel is not None
        self.settled: set[Hashable] = set()
        self.growing = True

    def starts(self, seeds: Sequence[Model]) -> list[Candidate]:
        """The dull explanations, with and without a trend and the calendar's cycles."""
        parts, noise = self.parts, Term(0.4, (Base("WN"),))
        if self.given:
            plain = Parent(Model(NormalForm.of([noise]), self.space.scales[0]), self.space, parts)
            forms = starts_for(plain)
        else:
            trends = [[], [parts.term(0.7, parts.line())]]
            dull = [[], [parts.term(0.5, parts.wandering("EXP"))], [parts.term(0.7, parts.wandering("RW"))]]
            calendar = [parts.term(0.4, parts.cycle(Fixed(period))) for period in self.space.cycles.values()]
            choices = itertools.product(trends, dull, [[], calendar] if calendar else [[]])
            forms = [form for a, b, c in choices if self._allows(form := NormalForm.of([*a, *b, *c, noise]))]
        scales = [scale for scale in self.space.scales if scale.name != "boxcox"] or self.space.scales[:1]
        models = [Model(form, scale) for scale in scales for form in forms]
        if lines := tuple(driver for driver in self.space.drivers if driver.kind == "linear"):
            models += [replace(model, drivers=lines) for model in models]
        for seed in seeds:
            same = [s for s in self.space.scales if (s.name, s.power) == (seed.scale.name, seed.scale.power)]
            models += [replace(seed, scale=scale) for scale in same]
        return [Candidate(model, "start") for model in models]

    def expand(self, fit: Fit) -> list[Candidate]:
        fresh = []
        for model, move, *_ in dict.fromkeys(self._children(fit)):
            key = model_key(model, self.space.span)
            if key not in self.settled or move == "move a change":
                fresh.append(Candidate(model, move, (move, key ^ fit.key), fit.score))
        return fresh

    def hedges(self, best: Fit) -> list[Candidate]:
        """The best model with its slow part made as plain as can be: a random walk, with a raw drift or with none.

        Growth that has been exponential, curved or steady often stops being so, which past data cannot show.
        """
        model, parts = best.model, self.parts
        slow = [t for t in model.form.terms if not (t.gates or t.periods or t.is_noise or t.names == ("EXP",))]
        rest = [term for term in model.form.terms if term not in slow]
        walk = next((term for term in slow if term.names == ("RW",)), parts.term(0.3, parts.wandering("RW")))
        drifting = replace(model, form=model.form.only([*rest, walk, parts.term(0.7, parts.line())]))
        drifting = replace(drifting, scale=self.space.scales[0])
        # What changed once may change again, so here the walk also takes over from lasting shifts and bends.
        switches = model.form.switches
        passing = {*model.form.fades, *(number for number, switch in enumerate(switches) if switch.window)}
        kept = [term for term in rest if term.names not in ((), ("LIN",)) or passing & set(dict(term.gates))]
        level = replace(model, form=model.form.only([*kept, walk]))
        return [Candidate(hedge, "hedge") for hedge in (drifting, level) if not self.given and self._allows(hedge.form)]

    def admits(self, fit: Fit) -> bool:
        """Whether a fit stayed meaningful. Remembers converged ones, so that they are not fitted again."""
        if not math.isfinite(fit.score) or not (self.given or self._switches_hold_data(fit.model.form)):
            return False
        if fit.optimum.converged:
            self.settled.add(fit.key)
        return True

    def _children(self, fit: Fit) -> Iterator[Candidate]:
        model, space = fit.model, self.space
        parent = Parent(model, space, self.parts)
        restored = Parent(replace(model, outliers=()), space, self.parts) if model.outliers else parent
        if not fit.optimum.converged:
            yield Candidate(model, "refit")
        for scale in space.scales:
            if scale != model.scale:
                yield Candidate(replace(model, scale=scale), "change the scale")
        if space.by_evidence and not space.intermittent:
            for other in change_moves.outlier_sets(parent, restored):
                yield Candidate(other, "set outliers aside")
        for label, other in driver_sets(model, space):
            yield Candidate(other, label)
            if label == "remove a regressor" and not self.given:  # a trending regressor must beat a trend and a walk
                for term in (self.parts.term(0.7, self.parts.line()), self.parts.term(0.5, self.parts.wandering("RW"))):
                    if self._allows(form := other.form.only([*other.form.terms, term])):
                        yield Candidate(replace(other, form=form), f"replace a regressor with {term.names[0]}")
        if self.given:
            return
        families = [moves.removals, moves.replacements, change_moves.removals]
        if self.growing:
            families += [moves.additions, moves.cycles, moves.multiplications, change_moves.shifts]
            families += [] if space.intermittent else [change_moves.spreads, change_moves.sharing]
        # What looked like outliers may be an episode, a late step, a spiky cycle or a noisy stretch.
        second_looks = [moves.cycles, change_moves.shifts, change_moves.spreads] * (
            self.growing and restored is not parent
        )
        for source, family in [*((parent, f) for f in families), *((restored, f) for f in second_looks)]:
            for label, form in family(source):
                if self._allows(form):
                    yield Candidate(replace(source.model, form=form), label)

    def _allows(self, form: NormalForm) -> bool:
        walks = [term.gates for term in form.terms if term.names == ("RW",)]
        lines = [term.gates for term in form.terms if term.names == ("LIN",)]
        return (
            self.space.allows(form)
            and len(form.terms) <= _MAX_TERMS
            and all(len(term.gates) <= _MAX_GATES for term in form.terms)
            and not (self.space.intermittent and any(t.is_noise and t.names != ("WN",) for t in form.terms))
            and len(set(walks)) == len(walks)
            and len(set(lines)) == len(lines)
            and _covers([set(term.gates) for term in form.terms if term.is_noise])
        )

    def _switches_hold_data(self, form: NormalForm) -> bool:
        """Two times or more on each side of every switch: one alone is an outlier, not a change."""
        x = self.space.distinct_x
        least = max(2, len(x) // 6) if self.space.intermittent else 2  # a few spikes in a row are no change either
        switches: Any = form.switches
        fades = form.fades
        steps = [s.start for number, s in enumerate(switches) if not s.window and number not in fades]
        for number, switch in enumerate(switches):
            if number in fades:
                continue
            # A step on the edge of a shifted window is two steps in disguise, and would be told as an episode.
            shifts = switch.window and Gate(number, True) in {
                t.gates[0] for t in form.terms if t.gates and not t.factors
            }
            edges = np.searchsorted(x, [switch.start, switch.end]) if shifts else ()
            if any(abs(np.searchsorted(x, step) - edge) < 2 for step in steps for edge in edges):
                return False
            before, through = np.searchsorted(x, [switch.start, switch.end if switch.window else np.inf])
            if through - before < least or (not 1 <= before < through < len(x) if switch.window else before < least):
                return False
        return True


def _covers(gate_sets: list[set[Gate]]) -> bool:
    """Whether at every time at least one of the sets of gates is open."""
    if not gate_sets or not all(gate_sets):
        return bool(gate_sets)
    switch = min(gate_sets[0]).switch
    return all(
        _covers([gates - {Gate(switch, on)} for gates in gate_sets if Gate(switch, not on) not in gates])
        for on in (False, True)
    )
