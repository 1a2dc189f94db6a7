"""Where the kernel search starts, which children a model has, and which models are allowed."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import call
from typing import Any

import numpy as np

from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import Gate, NormalForm, Term
from statistician.models.series.model import Model, Workspace
from statistician.models.series.search import change_moves, moves
from statistician.models.series.search.driver_moves import driver_sets
from statistician.models.series.search.fitting import CHEAP, Candidate, Fit, model_key
from statistician.models.series.search.given import starts_for
from statistician.models.series.search.moves import Move, Parent, Parts
from statistician.models.series.search.scans import patience
from statistician.parallel.workers import Mapper

Family = Callable[[Parent], Iterator[Move]]
_MAX_TERMS = 12
_MAX_GATES = 2


class Grammar:
    def __init__(self, space: Workspace, mapper: Mapper = map) -> None:
        self.space, self.mapper, self.parts = space, mapper, Parts(space)
        self.given = space.options.kernel is not None
        self.settled: set[Hashable] = set()
        self.growing = True
        self.edited = 0  # models whose kernels have been offered for change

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

    def expand(self, fit: Fit) -> Iterator[list[Candidate]]:
        """The children, in stages. On a large series the scale, outliers and drivers are settled before the kernel."""
        model = fit.model
        parent = Parent(model, self.space, self.parts)
        restored = Parent(replace(model, outliers=()), self.space, self.parts) if model.outliers else parent

        def fresh(children: Iterable[Candidate], screened_by: Parent | None = None) -> list[Candidate]:
            keys = {child[:2]: model_key(child.model, self.space.span) for child in children}
            return [
                Candidate(other, move, (move, key ^ fit.key), fit.score, screened_by)
                for (other, move), key in keys.items()
                if key not in self.settled or move == "move a change"
            ]

        if self.space.is_large and fit.cost > CHEAP:
            # These depend on the whole model, so one that failed before is always worth another try.
            yield [child._replace(edit=None) for child in fresh(self._settlings(fit, parent, restored))]
            yield fresh(self._edits(parent, restored), parent)
        else:
            yield fresh(self._settlings(fit, parent, restored)) + fresh(self._edits(parent, restored), parent)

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
        if not math.isfinite(fit.score) or not (self.given or self._switches_hold_data(fit.model)):
            return False
        if fit.optimum.converged:
            self.settled.add(fit.key)
        return True

    def _settlings(self, fit: Fit, parent: Parent, restored: Parent) -> Iterator[Candidate]:
        """The same kernel, on another scale or with other outliers or drivers."""
        model, space = fit.model, self.space
        tasks = (lambda: restored.posterior.precision, lambda: [*driver_sets(model, space)])
        _, drivers = self.mapper(call, tasks) if space.is_large else (None, driver_sets(model, space))
        if not fit.optimum.converged:
            yield Candidate(model, "refit")
        for scale in space.scales:
            if scale != model.scale:
                yield Candidate(replace(model, scale=scale), "change the scale")
        if space.by_evidence and not space.intermittent:
            for other in change_moves.outlier_sets(parent, restored):
                yield Candidate(other, "set outliers aside")
        for label, other in drivers:
            yield Candidate(other, label)
            if label == "remove a regressor" and not self.given:  # a trending regressor must beat a trend and a walk
                for term in (self.parts.term(0.7, self.parts.line()), self.parts.term(0.5, self.parts.wandering("RW"))):
                    if self._allows(form := other.form.only([*other.form.terms, term])):
                        yield Candidate(replace(other, form=form), f"replace a regressor with {term.names[0]}")

    def _edits(self, parent: Parent, restored: Parent) -> Iterator[Candidate]:
        """Other kernels."""
        self.edited += 1
        if self.given:
            return
        families = [moves.removals, moves.replacements, change_moves.removals]
        second_looks: list[Family] = []
        in_place = [change_moves.shifts_for_wandering, change_moves.sloped_shifts_for_wandering]
        if self.growing:
            families += [moves.additions, moves.cycles, moves.multiplications, change_moves.shifts, *in_place]
            families += [] if self.space.intermittent else [change_moves.spreads, change_moves.sharing]
        if self.growing and restored is not parent:
            # What looked like outliers may be an episode, a late step, a spiky cycle or a noisy stretch.
            second_looks = [moves.cycles, change_moves.shifts, *([] if self.space.is_large else in_place)]
            second_looks.append(change_moves.spreads)

        def children(look: tuple[Parent, Sequence[Family]]) -> list[Candidate]:
            source, own = look
            forms = (pair for family in own for pair in family(source))
            return [Candidate(replace(source.model, form=form), label) for label, form in forms if self._allows(form)]

        looks: list[tuple[Parent, Sequence[Family]]] = [(parent, families), (restored, second_looks)]
        if self.space.is_large and self.growing:  # each of these inverts a matrix of its own
            _ = parent.posterior
            looks[:1] = [(parent, [f for f in families if f not in in_place]), *((parent, [f]) for f in in_place)]
        for found in (self.mapper if self.space.is_large else map)(children, looks):
            yield from found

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

    def _switches_hold_data(self, model: Model) -> bool:
        """Two times or more on each side of every switch: one alone is an outlier, not a change.

        A large series has shown how long its excursions last, and a change near its end must have outlived them.
        """
        x, form = self.space.distinct_x, model.form
        least = max(2, len(x) // 6) if self.space.intermittent else 2  # a few spikes in a row are no change either
        switches: Any = form.switches
        fades, waiting = form.fades, least
        if self.space.is_large:
            windows = [np.arange(*np.searchsorted(x, [s.start, s.end])) for s in switches if s.window]
            waiting = max(least, patience(np.unique(np.concatenate([model.dropped, *windows])), len(x)))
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
            needed = least if switch.window else waiting
            if through - before < needed or (not 1 <= before < through < len(x) if switch.window else before < least):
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
