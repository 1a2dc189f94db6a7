"""Which children a model has, and which models are allowed."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from statistician.kernels.normal_form import Gate, NormalForm
from statistician.models.series.model import MANY_ROWS, Dataset, Model
from statistician.models.series.search import change_moves, moves
from statistician.models.series.search.budget import CHEAP, EXHAUSTIVE_ROWS, Budget
from statistician.models.series.search.driver_moves import driver_sets, regressor_removals
from statistician.models.series.search.fitting import Candidate, Fit, model_key
from statistician.models.series.search.likelihood_moves import other_likelihoods
from statistician.models.series.search.moves import Move, Parent, Parts
from statistician.models.series.search.scans import patience
from statistician.models.series.search.starts import starting_models
from statistician.models.series.search.step_moves import other_steps

_MAX_TERMS = 12
_MAX_GATES = 2
_RAW_HEDGE = 3.0
_NOISE_ROWS = 30  # that a large series must show of a new size of noise, before it is taken to last


class Rule(NamedTuple):
    propose: Callable[[Parent], Iterator[Move]]
    grows: bool = True
    is_scanned: bool = False  # a scan of the data suggests its children
    # What looked like outliers may be an episode, a late step, a spiky cycle or a noisy stretch.
    sees_outliers: bool = False
    conditions_anew: bool = False  # it scans a posterior of its own
    reshapes_noise: bool = False
    revisits: bool = False  # its children may look like models that were already fitted


RULES = (
    Rule(moves.removals, grows=False),
    Rule(moves.replacements, grows=False),
    Rule(change_moves.removals, grows=False, is_scanned=True),
    Rule(change_moves.nudges, grows=False, revisits=True),
    Rule(moves.additions),
    Rule(moves.cycles, is_scanned=True, sees_outliers=True),
    Rule(moves.multiplications),
    Rule(change_moves.known_shifts, is_scanned=True, sees_outliers=True),
    Rule(change_moves.shifts, is_scanned=True, sees_outliers=True),
    Rule(change_moves.shifts_for_wandering, is_scanned=True, sees_outliers=True, conditions_anew=True),
    Rule(change_moves.sloped_shifts_for_wandering, sees_outliers=True, conditions_anew=True),
    Rule(change_moves.spreads, sees_outliers=True, reshapes_noise=True),
    Rule(change_moves.sharing, reshapes_noise=True),
)


class Grammar:
    def __init__(self, data: Dataset, budget: Budget) -> None:
        self.data, self.parts, self.exact_cycles = data, Parts(data), budget.exact_cycles
        self.rules = [rule for rule in RULES if budget.explores or rule.is_scanned]
        self.given = data.options.kernel is not None
        self.settled: set[Hashable] = set()
        self.growing = True
        self.edited = 0  # models whose kernels have been offered for change

    def starts(self, seeds: Sequence[Model]) -> list[Candidate]:
        return [
            Candidate(model, "start", needs_sites=True)
            for model in starting_models(self.data, seeds, self.exact_cycles, self._allows)
        ]

    def expand(self, fit: Fit) -> Iterator[list[Candidate]]:
        """The children, in stages. A costly model's scale, outliers and drivers are settled before its kernel."""
        parent = Parent(fit.model, self.data, self.parts, fit.cost)
        restored = replace(parent, model=replace(fit.model, outliers=())) if fit.model.outliers else parent

        def fresh(children: Iterable[Candidate], revisits: bool = False) -> list[Candidate]:
            keyed = {child[:2]: (child, model_key(child.model, self.data.span)) for child in children}
            return [
                child._replace(edit=(child.move, key ^ fit.key), to_beat=fit.score, key=key)
                for child, key in keyed.values()
                if revisits or key not in self.settled
            ]

        stage = fresh(self._settlings(fit, parent, restored))
        if fit.cost > CHEAP:
            yield stage
            stage = []
        self.edited += 1
        for rule, source in self._looks(parent, restored):
            forms = (pair for pair in rule.propose(source) if self._allows(pair[1]))
            children = (
                Candidate(change_moves.edited(parent, source, form), move, parent=parent, grows=rule.grows)
                for move, form in forms
            )
            stage += fresh(children, rule.revisits)
        yield stage

    def hedges(self, best: Fit) -> list[Candidate]:
        """The best model with its slow part made as plain as can be: a random walk, with a raw drift or with none.

        Growth that has been exponential, curved or steady often stops being so, which past data cannot show.
        """
        model, parts = best.model, self.parts
        slow = [t for t in model.form.terms if not (t.gates or t.periods or t.is_noise or t.names == ("EXP",))]
        slow = [t for t in slow if all((f.lengthscale or math.inf) > self.data.span / 100 for f in t.factors)]
        rest = [term for term in model.form.terms if term not in slow]
        walk = next((term for term in slow if term.is_walk), parts.term(0.3, parts.wandering("RW")))
        # A wild spell may come again, so here its wandering applies throughout.
        windows = {number for number, switch in enumerate(model.form.switches) if switch.window}
        lasting = [
            replace(t, gates=()) if t.wanders and not t.periods and t.gates and {*dict(t.gates)} <= windows else t
            for t in rest
        ]
        drifting = replace(model, form=model.form.only([*lasting, walk, parts.term(0.7, parts.line())]))
        # Far below its usual level, a series would take its noise on the raw scale from values that it has left behind.
        slopes = model.scale.log_slope(self.data.series.values)
        if not model.sites and not model.steps and slopes[-1] < slopes.mean() + math.log(_RAW_HEDGE):
            drifting = replace(drifting, scale=self.data.scales[0])
        # What changed once may change again, so here the walk also takes over from lasting shifts and bends.
        switches = model.form.switches
        passing = {*model.form.fades, *(number for number, switch in enumerate(switches) if switch.window)}
        kept = [term for term in rest if not term.is_straight or passing & set(dict(term.gates))]
        level = replace(model, form=model.form.only([*kept, walk]))
        is_hedged = not self.given and (not model.steps.jumps or any(term.is_line for term in slow))
        hedges = [drifting] if len(self.data.series.x) > MANY_ROWS else [drifting, level]  # see `forecast_weights`
        if model.scale.is_link:  # a drift in a log rate is exponential growth, which is no hedge
            hedges = [level]
        return [Candidate(hedge, "hedge") for hedge in hedges if is_hedged and self._allows(hedge.form)]

    def admits(self, fit: Fit) -> bool:
        """Whether a fit stayed meaningful. Remembers converged ones, so that they are not fitted again."""
        if not math.isfinite(fit.score) or not (self.given or self._switches_hold_data(fit)):
            return False
        if fit.optimum.converged:
            self.settled.add(fit.key)
        return True

    def _settlings(self, fit: Fit, parent: Parent, restored: Parent) -> Iterator[Candidate]:
        """The same kernel, on another scale or with other outliers or drivers."""
        model, data = fit.model, self.data
        if not fit.optimum.converged:
            yield Candidate(model, "refit")
        for move, other in other_likelihoods(parent, restored):
            # Noise that changes in size also looks heavy-tailed, and only normal noise can be given that shape.
            waits = bool(other.sites) and not model.sites and not other.scale.is_link
            yield Candidate(other, move, waits=waits, needs_sites=bool(other.sites or model.sites))
        if data.by_evidence:
            for other in change_moves.outlier_sets(parent, restored):
                yield Candidate(other, "set outliers aside", needs_sites=bool(model.sites))
        yield from (Candidate(other, move) for move, other in other_steps(parent))
        yield from (Candidate(other, "choose the known drivers") for other in driver_sets(parent, restored))
        for other in regressor_removals(model):
            yield Candidate(other, "remove a regressor")
            # A trending regressor must beat a trend and a walk.
            for term in (self.parts.term(0.7, self.parts.line()), self.parts.term(0.5, self.parts.wandering("RW"))):
                if not self.given and self._allows(form := other.form.only([*other.form.terms, term])):
                    yield Candidate(replace(other, form=form), f"replace a regressor with {term.names[0]}")

    def _looks(self, parent: Parent, restored: Parent) -> Iterator[tuple[Rule, Parent]]:
        """The rules that apply now, each with the model that it edits."""
        for rule in () if self.given else self.rules:
            if (self.growing or not rule.grows) and not (rule.reshapes_noise and parent.model.sites):
                yield rule, parent
                if rule.sees_outliers and restored is not parent and not (rule.conditions_anew and parent.cost > CHEAP):
                    yield rule, restored

    def _allows(self, form: NormalForm) -> bool:
        used = {name for term in form.terms for name in term.names or ("C",)}
        used |= {"CW" if switch.window else "CP" for switch in form.switches}
        walks = [term.gates for term in form.terms if term.is_walk]
        lines = [term.gates for term in form.terms if term.is_line]
        return (
            used <= {*self.data.options.base, "WN"}
            and not (self.exact_cycles and any(0 < len(t.periods) < len(t.factors) for t in form.terms))
            and len(form.terms) <= _MAX_TERMS
            and all(len(term.gates) <= _MAX_GATES for term in form.terms)
            and len(set(walks)) == len(walks)
            and len(set(lines)) == len(lines)
            and _covers([set(term.gates) for term in form.terms if term.is_noise])
        )

    def _switches_hold_data(self, fit: Fit) -> bool:
        """Two times or more on each side of every switch: one alone is an outlier, not a change.

        A large series has shown how long its excursions last, and a change near its end must have outlived them.
        """
        if not fit.start.model.form.switches:
            return True
        x, model, form = self.data.distinct_x, fit.model, fit.model.form
        switches: Any = form.switches
        fades, waiting = form.fades, 2
        if len(x) > EXHAUSTIVE_ROWS:
            windows = [np.arange(*np.searchsorted(x, [s.start, s.end])) for s in switches if s.window]
            waiting = max(2, patience(np.unique(np.concatenate([model.dropped, *windows])), len(x)))
        steps = [s.start for number, s in enumerate(switches) if not s.window and number not in fades]
        for number, switch in enumerate(switches):
            if switch.is_dated:  # by the user, who may know that it is brief, recent or not yet over
                continue
            if number in fades:
                if switch.width < 0.25 * self.data.spacing:  # a window in disguise
                    return False
                continue
            # A step on the edge of a shifted window is two steps in disguise, and would be told as an episode.
            shifts = switch.window and Gate(number, True) in {
                t.gates[0] for t in form.terms if t.gates and not t.factors
            }
            edges = np.searchsorted(x, [switch.start, switch.end]) if shifts else ()
            if any(abs(np.searchsorted(x, step) - edge) < 2 for step in steps for edge in edges):
                return False
            before, through = np.searchsorted(x, [switch.start, switch.end if switch.window else np.inf])
            is_noise = all(t.is_noise or t.wanders for t in form.terms if number in dict(t.gates))
            needed = 2 if switch.window else max(waiting, _NOISE_ROWS * (is_noise and len(x) > EXHAUSTIVE_ROWS))
            if through - before < needed or (not 1 <= before < through < len(x) if switch.window else before < 2):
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
