"""The moves that add, share or take away a changepoint or a window, and those that set outliers aside."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from statistician.kernels.expression import Base, Fixed, Switch
from statistician.kernels.normal_form import Gate, NormalForm, Term
from statistician.models.series.model import Dataset, Model, Outlier
from statistician.models.series.priors import ABRUPT
from statistician.models.series.search import scans
from statistician.models.series.search.budget import CHEAP
from statistician.models.series.search.likelihood_moves import unlikely_rows, with_form
from statistician.models.series.search.moves import Move, Parent

_WN = Base("WN")
# The least gain, in nats, that a scan must promise before its switch is worth fitting.
_STEP_GAIN, _BEND_GAIN, _PULSE_GAIN, _SHOCK_GAIN = 3.0, 1.5, 6.0, 9.0
_SPREAD_GAIN, _SPREAD_WINDOW_GAIN = 5.0, 8.0


def shifts(parent: Parent) -> Iterator[Move]:
    """A step, a bend or a temporary shift, on top of what is there."""
    yield from _shifts_of(parent, eager=True)
    yield from _shocks(parent)


def known_shifts(parent: Parent) -> Iterator[Move]:
    """A shift on the dates of an event, which need not pay for being found. It may replace a switch near them."""
    switches = parent.model.form.switches
    for start, end in parent.data.events:
        if any(switch.is_dated and switch.start == start for switch in switches):
            continue
        known = Switch(end is not None, Fixed(start), end and Fixed(end), ABRUPT)
        near = [k for k, s in enumerate(switches) if abs((s.start or 0) - start) < 3 * parent.data.spacing]
        forms = [parent.model.form, parent.model.form.only(_without_wandering(parent) or parent.terms)]
        for form in dict.fromkeys([*forms, *(without(parent, number, False) for number in near)]):
            shift = Term(1.0, (), (Gate(len(form.switches), True),))
            yield "add an event's shift", NormalForm.of([*form.terms, shift], [*form.switches, known])


def shifts_for_wandering(parent: Parent) -> Iterator[Move]:
    """Wandering may be standing in for a shift, which hides both its date and how much it gains."""
    yield from _shifts_beside(parent, _without_wandering(parent))


def sloped_shifts_for_wandering(parent: Parent) -> Iterator[Move]:
    """Or for a shift and a trend."""
    if (steady := _without_wandering(parent)) and not any(term.is_line for term in steady):
        yield from _shifts_beside(parent, [*steady, parent.parts.term(0.7, parent.parts.line())])


def _shifts_beside(parent: Parent, terms: list[Term]) -> Iterator[Move]:
    if terms:
        plain = replace(parent, model=with_form(parent.model, parent.model.form.only(terms)))
        yield from ((f"{label} in place of wandering", form) for label, form in _shifts_of(plain, eager=False))


def _without_wandering(parent: Parent) -> list[Term]:
    """Empty when the model has no wandering to lose."""
    steady = [term for term in parent.terms if term.is_noise or term.periods or term.is_straight]
    if len(steady) == len(parent.terms):
        return []
    return [term for term in steady if term.names != ("WN",) or term.gates] + [Term(parent.error, (_WN,))]


def _shocks(parent: Parent) -> Iterator[Move]:
    """A sudden shift that dies away: a step, behind a second, gradual switch whose tail is the decay."""
    step, switches = parent.shifts[0], parent.model.form.switches
    if step and step.gain > _SHOCK_GAIN:
        on, off = Gate(len(switches), True), Gate(len(switches) + 1, False)
        pair = Switch(False, step.start, None, ABRUPT), _decay(parent, step.start)
        for terms in filter(None, (parent.terms, _without_wandering(parent))):
            yield "add a fading shock", NormalForm.of([*terms, Term(abs(step.size), (), (on, off))], [*switches, *pair])
    for number, switch in enumerate(switches):
        behind = [term for term in parent.terms if number in dict(term.gates)]
        added = [t for t in behind if t.gates == (Gate(number, True),) and "LIN" not in t.names and not t.periods]
        if switch.window or added != behind or all(term.factors for term in added):
            continue
        rest = [term for term in parent.terms if term not in added]
        fading = [replace(term, gates=(*term.gates, _next_gate(parent, False))) for term in added]
        plain = [term for term in fading if not term.factors]
        choices = [[*rest, *fading], [*rest, *plain]]
        if steady := [term for term in _without_wandering(parent) if term not in added]:
            choices.append([*steady, *plain])
        for terms in choices:
            yield "let a step fade", NormalForm.of(terms, [*switches, _decay(parent, switch.start or 0.0)])


def _decay(parent: Parent, start: float) -> Switch:
    width = max(min(parent.data.span / 25, (parent.data.span - start) / 4), parent.data.spacing)
    return Switch(False, min(start + width, parent.data.span), None, width)


def _shifts_of(parent: Parent, eager: bool) -> Iterator[Move]:
    step, bend, pulse = parent.shifts
    on = (_next_gate(parent, True),)
    # Without its wandering a model fits badly, and only a shift that mends most of the misfit is worth trying.
    misfit = 0.0 if eager else (np.sum(parent.posterior.innovations**2) - 1.5 * len(parent.posterior.y)) / 2
    for place, least, label in ((step, _STEP_GAIN, "add a step"), (pulse, _PULSE_GAIN, "add an episode")):
        if place and place.gain > max(least, misfit):
            for width in (ABRUPT, 1.0) if eager else (ABRUPT,):
                yield label, _switched(parent, place, width, [*parent.terms, Term(abs(place.size), (), on)])
    if bend and bend.gain > max(_BEND_GAIN, misfit):
        hinge = Term(abs(bend.size), (Base("LIN"),), on)
        yield "add a bend", _switched(parent, bend, Fixed(ABRUPT), [*parent.terms, hinge])
    if eager and step and step.gain > 3 * _STEP_GAIN:
        shift = Term(abs(step.size), (), on)
        yield "split the model at a step", split(parent, step._replace(size=1.0), parent.terms, shift)


def spreads(parent: Parent) -> Iterator[Move]:
    """A date or a window at which the one-step errors, or a cycle, change in size."""
    posterior = parent.posterior
    x = posterior.x
    moving = [term for term in parent.terms if not term.is_straight]
    for place in _worthwhile(scans.spreads(x, posterior.innovations)):
        on = (_next_gate(parent, True),)
        yield "split the model", split(parent, place, moving)
        for term in sorted(moving, key=lambda term: bool(term.periods))[:4] if len(moving) > 1 else ():
            yield "split a term", split(parent, place, [term])
        if place.size > 1:
            burst = Term(parent.error * place.size, (_WN,), on)
            yield "add a burst of noise", _switched(parent, place, 0.5, [*parent.terms, burst])
            swing = Term(2 * parent.error * place.size, (parent.parts.wandering("EXP", 3.0),), on)
            yield "add a disturbance", _switched(parent, place, 0.5, [*parent.terms, swing])
        else:
            rest = [_behind(term, _next_gate(parent, False)) if term in moving else term for term in parent.terms]
            calm = [Term(0.7, (), on), Term(parent.error * place.size, (_WN,), on)]
            yield "add a calm stretch", _switched(parent, place, _gentle(parent), rest + calm)
    for term in moving:
        if term.periods and not term.gates:
            for place in _worthwhile(scans.spreads(x, posterior.mean([term]))):
                gated = _behind(term, _next_gate(parent, place.size > 1))
                others = [other for other in parent.terms if other is not term]
                yield "switch a cycle off", _switched(parent, place, _gentle(parent), [*others, gated])


def sharing(parent: Parent) -> Iterator[Move]:
    """Put a switch that is already paid for to more use, or less."""
    parts = parent.parts
    for number in range(len(parent.model.form.switches)):
        off, on = Gate(number, False), Gate(number, True)
        behind = [term for term in parent.terms if off in term.gates or on in term.gates]
        for term in parent.terms:
            if not term.gates and term.factors:
                yield "split a term", parent.swap(term, _behind(term, off), _behind(term, on))
                if not term.is_noise:
                    yield "confine a term", parent.swap(term, _behind(term, off))
                    yield "confine a term", parent.swap(term, _behind(term, on))
            elif term in behind and len(term.gates) == 1 and term.factors:
                twins = [other for other in behind if other.names == term.names and len(other.gates) == 1]
                rest = [other for other in parent.terms if other not in twins]
                yield "share a term", parent.model.form.only([*rest, _freed(parent, term, ())])
        for gate in (off, on) if any(off in term.gates for term in behind) else (on,):
            present = [term.names for term in behind if term.gates == (gate,)]
            side = Term(gates=(gate,))
            if () not in present and gate.on:
                yield "add a step", parent.plus(replace(side, sd=0.5))
            if ("LIN",) not in present:
                yield "add a bend", parent.plus(parts.term(0.5, Base("LIN"), like=side))
            if not {("SE",), ("EXP",)} & set(present):
                yield "add EXP", parent.plus(parts.term(parent.error, parts.wandering("EXP"), like=side))


def removals(parent: Parent) -> Iterator[Move]:
    """Each switch taken away, or taken away with a random walk in its place."""
    for number in range(len(parent.model.form.switches)):
        form = without(parent, number, False)
        yield "remove a change", form
        if any(Gate(number, False) in term.gates for term in parent.terms):
            yield "remove a change", without(parent, number, True)
        elif not any("RW" in term.names for term in form.terms):
            walk = parent.parts.term(0.5, parent.parts.wandering("RW"))
            yield "replace a change with RW", form.only([*form.terms, walk])
        yield from _as_two_steps(parent, number)


def edited(parent: Parent, source: Parent, form: NormalForm) -> Model:
    """The parent with another form, which a move made from `source`: the parent itself, or it with no outliers.

    A new change may explain the outliers at its edges or, if a scan saw them, those behind it. The others stay aside.
    """
    model, known = parent.model, {(s.start, s.end) for s in parent.model.form.switches}
    new: Any = [s for s in form.switches if (s.start, s.end) not in known] if model.outliers else []
    if not new:
        return with_form(source.model, form)
    x, start, end = parent.data.series.x[list(model.dropped)], new[0].start, new[0].end or math.inf
    explained = np.minimum(np.abs(x - start), np.abs(x - end)) < 2 * parent.data.spacing
    explained |= (start < x) & (x < end) & (source is not parent)
    return with_form(replace(model, outliers=tuple(compress(model.outliers, ~explained))), form)


def as_outliers(misses: Sequence[tuple[int, float]], model: Model, data: Dataset) -> list[Outlier]:
    """Each miss is converted by the same slope as its row's likelihood would be, so that no scale gains by it."""
    slopes = np.exp(model.scale.log_slope(data.series.values[[row for row, _ in misses]])).tolist()
    return [
        Outlier(row, math.copysign(max(abs(miss), 1e-9), miss) / slope)
        for (row, miss), slope in zip(misses, slopes, strict=True)
    ]


def outlier_sets(parent: Parent, restored: Parent) -> Iterator[Model]:
    """The parent with other rows set aside. `restored` is the parent with none."""
    rows, now = parent.data.view.rows, len(parent.model.outliers)
    if parent.model.sites:
        found = unlikely_rows(restored)
    else:
        suspects = np.searchsorted(rows, parent.model.dropped).tolist()
        misses = scans.outliers(restored.posterior, max(1, len(rows) // 20), suspects)
        found = as_outliers([(int(rows[place]), miss) for place, miss in misses], parent.model, parent.data)
    counts = {len(found) // 2, len(found), *((0, 1, 2, now - 1, now + 1) if now < 6 else (now,))}
    counts |= {now - 1, now + 1} if parent.cost < 4 * CHEAP else set()
    for count in sorted(count for count in counts if 0 <= count <= len(found)):
        model = replace(parent.model, outliers=tuple(sorted(found[:count])))
        if model.dropped != parent.model.dropped:
            yield model


def _worthwhile(places: tuple[scans.Place | None, scans.Place | None]) -> list[scans.Place]:
    date, window = places
    chosen = [date] if date and date.gain > _SPREAD_GAIN else []
    beats_the_date = window and window.gain > max(_SPREAD_WINDOW_GAIN, date.gain + 3 if date else 0)
    return [*chosen, window] if window and beats_the_date else chosen


def _gentle(parent: Parent) -> float:
    return max(0.5, parent.data.span / 200)


def _next_gate(parent: Parent, on: bool) -> Gate:
    return Gate(len(parent.model.form.switches), on)


def _behind(term: Term, gate: Gate) -> Term:
    """The term behind one more gate: outermost, so that a bend stays tied to its own switch."""
    factors = term.factors if term.gates or term.names != ("LIN",) else (Base("LIN"),)
    return Term(term.sd, factors, (gate, *term.gates))


def _freed(parent: Parent, term: Term, gates: tuple[Gate, ...]) -> Term:
    line = parent.parts.line()
    return Term(term.sd, tuple(line if f == Base("LIN") and not gates else f for f in term.factors), gates)


def _switched(parent: Parent, place: scans.Place, width: float, terms: Sequence[Term]) -> NormalForm:
    switch = Switch(place.end is not None, place.start, place.end, width)
    return NormalForm.of(terms, [*parent.model.form.switches, switch])


def split(parent: Parent, place: scans.Place, chosen: Sequence[Term], *extra: Term) -> NormalForm:
    """Give the chosen terms a twin on the other side of a new switch, scaled by what the scan saw."""
    x = parent.data.view(parent.model).design.x
    share = float(np.mean((x > place.start) & (x < (place.end or math.inf))))
    outside = 1 / math.sqrt(1 - share + share * place.size**2)
    terms = [term for term in parent.terms if term not in chosen]
    for on, ratio in ((False, outside), (True, outside * place.size)):
        terms += [_behind(replace(term, sd=(term.sd or 1.0) * ratio), _next_gate(parent, on)) for term in chosen]
    return _switched(parent, place, ABRUPT if extra else _gentle(parent), [*terms, *extra])


def without(parent: Parent, number: int, side: bool) -> NormalForm:
    """The form in which one side of a switch holds everywhere."""
    kept = [term for term in parent.terms if Gate(number, not side) not in term.gates]
    freed = [_freed(parent, term, tuple(gate for gate in term.gates if gate.switch != number)) for term in kept]
    return parent.model.form.only(term for term in freed if term.factors or term.gates)


def _as_two_steps(parent: Parent, number: int) -> Iterator[Move]:
    """A shift that ends need not end where it began."""
    switches = list(parent.model.form.switches)
    window, behind = switches[number], [term for term in parent.terms if number in dict(term.gates)]
    if window.window and [(term.factors, term.gates) for term in behind] == [((), (Gate(number, True),))]:
        switches[number] = Switch(False, window.start, None, window.width)
        back = replace(behind[0], gates=(_next_gate(parent, True),))
        ending = Switch(False, window.end, None, window.width)
        yield "turn an episode into two steps", NormalForm.of([*parent.terms, back], [*switches, ending])


def nudges(parent: Parent) -> Iterator[Move]:
    """An abrupt switch has no gradient towards the next sample, so it is nudged, widened or sharpened by hand."""
    for number in range(len(parent.model.form.switches)):
        yield from _moved(parent, number)


def _moved(parent: Parent, number: int) -> Iterator[Move]:
    switches = list(parent.model.form.switches)
    switch: Any = switches[number]
    spacing = parent.data.spacing
    if isinstance(switch.width, Fixed):  # a bend, which slides smoothly
        return
    if switch.width < 0.4 * spacing:
        others = [replace(switch, width=spacing)]
        for name in () if switch.is_dated else switch.parameter_names[:-1]:
            others += [replace(switch, **{name: getattr(switch, name) + nudge}) for nudge in (-spacing, spacing)]
    else:
        others = [replace(switch, width=max(ABRUPT, switch.width / 4))]
    for other in others:
        yield "move a change", NormalForm.of(parent.terms, [*switches[:number], other, *switches[number + 1 :]])
