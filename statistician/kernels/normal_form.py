"""The sum-of-products form, in which each term can be fitted, drawn and described alone."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from statistician.errors import InputError
from statistician.kernels.expression import SHAPE_PARAMETERS, Base, C, Change, Fixed, Kernel, Product, Sum, Switch
from statistician.lazy import lazy

MAX_TERMS = 40
_FACTOR_ORDER = {name: rank for rank, name in enumerate(("WN", "RW", "DAMP", "SE", "RQ", "EXP", "PER", "LIN"))}

_SIMPLE = {(), *((name,) for name in _FACTOR_ORDER), ("SE", "PER"), ("EXP", "PER")}
_READING_ORDER = attrgetter("reading_order")


class Gate(NamedTuple):
    """A term's weight: s(t) of the numbered switch when `on`, otherwise 1 − s(t)."""

    switch: int
    on: bool


@dataclass(frozen=True)
class Term:
    """sd² × factors × gates. Factors carry no sd of their own; none at all means a constant."""

    sd: float | None = None
    factors: tuple[Base, ...] = ()
    gates: tuple[Gate, ...] = ()  # outermost first

    @lazy
    def names(self) -> tuple[str, ...]:
        return tuple(factor.name for factor in self.factors)

    @property
    def is_noise(self) -> bool:
        return "WN" in self.names

    @property
    def is_line(self) -> bool:
        return self.names == ("LIN",)

    @property
    def is_straight(self) -> bool:
        """A constant or a line."""
        return self.names in ((), ("LIN",))

    @property
    def is_walk(self) -> bool:
        return self.names == ("RW",)

    @property
    def wanders(self) -> bool:
        return any(factor.wanders for factor in self.factors)

    @property
    def is_fixed_shape(self) -> bool:
        """Lines, steps and exact cycles, which a few coefficients describe."""
        return not (self.wanders or self.is_noise)

    @lazy
    def periods(self) -> tuple[float, ...]:
        return tuple(factor.period for factor in self.factors if factor.period is not None)

    @lazy
    def reading_order(self) -> tuple:
        """Lines, then slow to fast wandering, cycles and noise: `LIN + SE + SE*PER + WN`."""
        length = min((factor.lengthscale or math.inf for factor in self.factors), default=math.inf)
        return bool(self.gates), self.is_noise, self.periods, "PER" in self.names, -length, self.names, self.gates


class Parameter(NamedTuple):
    """One number of a normal form, and what it belongs to."""

    name: str
    value: float | None
    term: Term | None = None
    factor: Base | None = None
    switch: Switch | None = None


@dataclass(frozen=True)
class NormalForm:
    terms: tuple[Term, ...]
    switches: tuple[Switch, ...] = ()

    @staticmethod
    def of(terms: Iterable[Term], switches: Sequence[Switch] = ()) -> NormalForm:
        """Simplify each term, merge those that differ only in size, sort them, and drop unused switches."""
        merged: list[Term] = []
        twins: dict[tuple, int] = {}  # constants and plain noise only: two SEs will each find their own lengthscale
        for term in map(_simplified, terms):
            plain = term.names in ((), ("WN",))
            if plain and (twin := twins.setdefault((term.names, term.gates), len(merged))) < len(merged):
                merged[twin] = replace(term, sd=_combined([term.sd, merged[twin].sd], 2))
            else:
                merged.append(term)
        if not switches:
            return NormalForm(tuple(sorted(merged, key=_READING_ORDER)))
        uses = Counter(gate.switch for term in merged for gate in term.gates)
        merged = [_widest_gate_first(term, uses) if len(term.gates) > 1 else term for term in merged]
        used = sorted(uses, key=lambda i: switches[i].start or 0)
        if used != list(range(len(switches))):
            merged = [replace(t, gates=tuple(Gate(used.index(i), on) for i, on in t.gates)) for t in merged]
        return NormalForm(tuple(sorted(merged, key=_READING_ORDER)), tuple(switches[i] for i in used))

    def only(self, terms: Iterable[Term]) -> NormalForm:
        return NormalForm.of(terms, self.switches)

    @property
    def walk(self) -> Term | None:
        """The random walk that no switch gates."""
        return next((term for term in self.terms if term.is_walk and not term.gates), None)

    @property
    def fades(self) -> dict[int, int]:
        """Each switch that only fades out what another brought in, as in CP(0, CP(shock, 0)), with that other."""
        found = {}
        for number, switch in enumerate(self.switches):
            gates = {frozenset(term.gates) for term in self.terms if number in dict(term.gates)}
            shared = gates.pop() if len(gates) == 1 else frozenset()
            sides = {on: other for other, on in shared}
            paired = len(shared) == 2 and sides.get(False) == number and True in sides
            if paired and not switch.window and not self.switches[sides[True]].window:
                found[number] = sides[True]
        return found

    def parameters(self) -> list[Parameter]:
        """The switches' parameters, then each term's sd and the parameters of its factors."""
        found = [Parameter(name, getattr(s, name), switch=s) for s in self.switches for name in s.parameter_names]
        for term in self.terms:
            found.append(Parameter("sd", term.sd, term))
            for factor in term.factors:
                found += [
                    Parameter(name, getattr(factor, name), term, factor) for name in SHAPE_PARAMETERS[factor.name]
                ]
        return found

    def with_values(self, values: Iterable[float | None]) -> NormalForm:
        """The same structure with new values, given in the order of `parameters`."""
        take = iter(values).__next__
        switches = tuple(Switch(s.window, **{name: take() for name in s.parameter_names}) for s in self.switches)

        def refilled(factor: Base) -> Base:
            return Base(factor.name, **{name: take() for name in SHAPE_PARAMETERS[factor.name]})

        return NormalForm(tuple(Term(take(), tuple(map(refilled, t.factors)), t.gates) for t in self.terms), switches)

    def kernel(self) -> Kernel:
        """Back to a tree, with the terms that share a switch gathered under it."""
        parts: list[Kernel] = []
        gathered: set[int] = set()
        for term in self.terms:
            if not term.gates:
                first, *rest = term.factors or (C,)
                first = replace(first, sd=term.sd)
                parts.append(Product((first, *rest)) if rest else first)
            elif (switch := term.gates[0].switch) not in gathered:
                gathered.add(switch)
                parts.append(Change(self.switches[switch], self._side(switch, False), self._side(switch, True)))
        return parts[0] if len(parts) == 1 else Sum(tuple(parts))

    def _side(self, switch: int, on: bool) -> Kernel:
        inner = [replace(term, gates=term.gates[1:]) for term in self.terms if term.gates[:1] == ((switch, on),)]
        return NormalForm(tuple(inner), self.switches).kernel()

    def __str__(self) -> str:
        return str(self.kernel())


def normal_form(kernel: Kernel) -> NormalForm:
    """Distribute products and changes over sums. The covariance is unchanged."""
    switches: list[Switch] = []

    def expand(node: Kernel) -> list[Term]:
        match node:
            case Base():
                return [Term(node.sd, (replace(node, sd=None),))]
            case Sum(operands):
                return _within_limit([term for operand in operands for term in expand(operand)])
            case Product(operands):
                terms = [Term()]
                for factor_terms in map(expand, operands):
                    terms = _within_limit([_times(a, b) for a in terms for b in factor_terms])
                return terms
            case Change(switch, off, on):
                number = len(switches)
                switches.append(switch)
                sides = [(False, expand(off)), (True, expand(on))]
                gated = [replace(t, gates=(Gate(number, side), *t.gates)) for side, terms in sides for t in terms]
                return _within_limit(gated)
        raise TypeError(f"Expected a kernel, got {node!r}.")

    return NormalForm.of(expand(kernel), switches)


def simplify(kernel: Kernel) -> Kernel:
    """The same covariance as a sum of simplified products."""
    return normal_form(kernel).kernel()


def _within_limit(terms: list[Term]) -> list[Term]:
    if len(terms) > MAX_TERMS:
        raise InputError(f"The kernel multiplies out to more than {MAX_TERMS} terms; give a smaller one.")
    return terms


def _times(a: Term, b: Term) -> Term:
    sizes = [sd for sd in (a.sd, b.sd) if sd is not None]
    return Term(_keep_fixed(math.prod(sizes), sizes) if sizes else None, a.factors + b.factors, a.gates + b.gates)


def _simplified(term: Term) -> Term:
    """C vanishes, WN absorbs stationary factors, SE×SE is one SE, and EXP×EXP one EXP."""
    if term.names in _SIMPLE:
        return term
    factors, sd = [factor for factor in term.factors if factor.name != "C"], term.sd
    if len(factors) < 2:
        return Term(sd, tuple(factors), term.gates)
    if term.is_noise:
        for walk in factors:
            if walk.name == "RW" and sd is not None and walk.lengthscale is not None:
                sd = _keep_fixed(sd * math.sqrt(walk.lengthscale / 2), [sd])  # RW alone is not 1 at lag zero
        factors = [Base("WN"), *(factor for factor in factors if factor.name == "LIN")]
    for name, power in (("SE", -2), ("EXP", -1)):
        alike = [factor for factor in factors if factor.name == name]
        if len(alike) > 1:
            lengthscale = _combined([factor.lengthscale for factor in alike], power)
            factors = [factor for factor in factors if factor.name != name] + [Base(name, lengthscale=lengthscale)]
    factors.sort(key=lambda factor: (_FACTOR_ORDER[factor.name], factor.period or 0))
    return Term(sd, tuple(factors), term.gates)


def _widest_gate_first(term: Term, uses: Counter[int]) -> Term:
    """So that a shared switch is written once. A LIN with no zero stays tied to its innermost switch."""
    movable = len(term.gates) - any(factor.name == "LIN" and factor.zero is None for factor in term.factors)
    outer = sorted(term.gates[:movable], key=lambda gate: -uses[gate.switch])
    return replace(term, gates=(*outer, *term.gates[movable:]))


def _combined(values: list[float | None], power: int) -> float | None:
    """(Σ vᵖ)^(1/p) over the values that are set."""
    known = [value for value in values if value is not None]
    return _keep_fixed(sum(value**power for value in known) ** (1 / power), known) if known else None


def _keep_fixed(value: float, sources: list[float]) -> float:
    return Fixed(value) if all(isinstance(source, Fixed) for source in sources) else value
