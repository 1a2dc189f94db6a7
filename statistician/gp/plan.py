"""A normal form as the flat arrays that compiled code reads, and its parameters as one vector θ.

θ holds logs of sizes, lengthscales, periods and widths, and switch times as they are. A LIN becomes an angle φ:
its weight is cos φ + z sin φ, for standardised time z. That weight always has a mean square of 1, so a term's
size is the same number wherever the line's zero lies, and φ = 0 is the term without the line.
"""

import math
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from statistician.kernels.expression import SHAPE_PARAMETERS, Fixed
from statistician.kernels.normal_form import NormalForm, Parameter, Term
from statistician.lazy import lazy

SE, RQ, EXP, RW, DAMP, PER, LINE, HINGE, AFTER, BEFORE, INSIDE, OUTSIDE = range(12)
STATIONARY, RANK_ONE, NOISE = range(3)
_STATIONARY_CODES = {"SE": SE, "RQ": RQ, "EXP": EXP, "RW": RW, "DAMP": DAMP, "PER": PER}
_GATE_CODES = {(False, True): AFTER, (False, False): BEFORE, (True, True): INSIDE, (True, False): OUTSIDE}


class Background(NamedTuple):
    """What a model has beside its kernel."""

    level: float = 0.0  # the variance of a constant shared by all rows
    jitter: float = 0.0  # the variance of independent noise
    columns: np.ndarray = np.empty((0, 0))  # (m, n) known regressors, each with a standard normal coefficient
    row_noise: np.ndarray = np.empty(0)  # (n,) a further noise variance for each row
    row_steps: np.ndarray = np.empty(0)  # (n,) the variance of a lasting step in the level, just before each row

    def at(self, rows: np.ndarray) -> "Background":
        """At some ascending rows. The steps before those that are left out pass to the next."""
        noise, steps = (values[rows] if len(values) else values for values in (self.row_noise, self.row_steps.cumsum()))
        return self._replace(columns=self.columns[:, rows], row_noise=noise, row_steps=np.diff(steps, prepend=0.0))


class Plan(NamedTuple):
    terms: np.ndarray  # (T, 3): kind, whether it has a weight u(t), the place of its size in θ
    factors: np.ndarray  # (F, 5): term, code, the places of up to three parameters in θ (−1 for none)
    n_free: int  # the free parameters come first in θ
    centre: float
    spread: float
    level: float
    jitter: float
    columns: np.ndarray
    row_noise: np.ndarray
    walk: np.ndarray  # (n,) or empty: the variance that the steps have built up by each row


@dataclass(frozen=True)
class Packed:
    form: NormalForm
    plan: Plan
    theta: np.ndarray
    parameters: list[Parameter]  # in the form's own order
    places: list[int]  # of those parameters in θ

    @lazy
    def free(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if _is_free(parameter)]

    def unpack(self, theta: np.ndarray) -> NormalForm:
        """The form whose free parameters are the first entries of `theta`."""
        centre, spread = self.plan.centre, self.plan.spread
        coordinates = theta.tolist()
        values: list[float | None] = []
        size = 0
        for parameter, place in zip(self.parameters, self.places, strict=True):
            value = parameter.value
            if _is_free(parameter):
                value = coordinates[place]
                if parameter.name == "zero":
                    value = centre - spread / math.tan(value if abs(value) > 1e-6 else 1e-6)
                elif parameter.name not in ("start", "end"):
                    value = math.exp(value)
            if parameter.name == "sd":
                size = len(values)
            elif parameter.name == "zero" and _is_free(self.parameters[size]):
                values[size] = (values[size] or 0.0) / _line_size(value, centre, spread)
            values.append(value)
        return self.form.with_values(values)


def line_frame(x: np.ndarray) -> tuple[float, float]:
    """The centre and spread that standardise ascending times."""
    first, last = float(x[0]), float(x[-1])
    return (first + last) / 2, max(last - first, 1.0) / math.sqrt(12)


def line_angle(zero: float, centre: float, spread: float) -> float:
    return math.atan(spread / (centre - zero)) if zero != centre else math.pi / 2


def line_gain(term: Term, centre: float, spread: float) -> float:
    """The root mean square of the term's LIN factors: its size in θ is its sd times this."""
    return math.prod(_line_size(factor.zero, centre, spread) for factor in term.factors if factor.name == "LIN")


def pack(form: NormalForm, x: np.ndarray, background: Background) -> Packed:
    centre, spread = line_frame(x)
    parameters = form.parameters()
    is_free = [*map(_is_free, parameters)]
    counters = count(n_free := sum(is_free)), count()
    places = [next(counters[free]) for free in is_free]
    theta = np.empty(len(parameters))
    theta[places] = [_coordinate(parameter, centre, spread) for parameter in parameters]

    take = iter(places).__next__
    switch_places = [[take() for _ in switch.parameter_names] for switch in form.switches]
    terms, factors = [], []
    for number, term in enumerate(form.terms):
        size, rows = take(), []
        for factor in term.factors:
            own = [take() for _ in SHAPE_PARAMETERS[factor.name]]
            if factor.name in _STATIONARY_CODES:
                rows.append([_STATIONARY_CODES[factor.name], *own])
            elif factor.name == "LIN" and factor.zero is None:
                rows.append([HINGE, switch_places[term.gates[-1].switch][0]])
            elif factor.name == "LIN":
                rows.append([LINE, *own])
        rows += [[_GATE_CODES[form.switches[i].window, on], *switch_places[i]] for i, on in term.gates]
        kind = NOISE if term.is_noise else STATIONARY if any(row[0] < LINE for row in rows) else RANK_ONE
        terms.append([kind, any(row[0] >= LINE for row in rows), size])
        factors += [[number, *row, -1, -1][:5] for row in rows]
    plan = Plan(
        np.array(terms, np.int64).reshape(-1, 3),
        np.array(factors, np.int64).reshape(-1, 5),
        n_free, centre, spread, float(background.level), float(background.jitter),
        np.ascontiguousarray(background.columns), np.ascontiguousarray(background.row_noise),
        background.row_steps.cumsum() if len(background.row_steps) else background.row_steps,
    )  # fmt: skip
    return Packed(form, plan, theta, parameters, places)


def _is_free(parameter: Parameter) -> bool:
    return parameter.value is not None and not isinstance(parameter.value, Fixed)


def _line_size(zero: float | None, centre: float, spread: float) -> float:
    return spread if zero is None else math.hypot(centre - zero, spread)


def _coordinate(parameter: Parameter, centre: float, spread: float) -> float:
    name, value, term = parameter.name, parameter.value, parameter.term
    if value is None:
        if name == "zero" and term is not None and term.gates:
            return 0.0  # never read: the line is zero at its switch
        raise ValueError(f"The engine needs a value for every parameter, and a {name} has none.")
    if name == "zero":
        return line_angle(value, centre, spread)
    if name == "sd" and term is not None:
        return math.log(value * line_gain(term, centre, spread))
    return value if name in ("start", "end") else math.log(value)
