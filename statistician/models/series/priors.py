"""What is believed before seeing the data. Values are standardised, and time is in steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from statistician.gp.optimiser import Prior
from statistician.gp.plan import Packed, line_angle, line_frame
from statistician.kernels.expression import Fixed
from statistician.kernels.normal_form import NormalForm, Parameter, Term
from statistician.models.series.drivers.driver import drivers_cost
from statistician.models.series.model import MANY_ROWS, Dataset, Model

ABRUPT = 0.1  # the width of a switch that is complete from one step to the next
WALK_MEMORY = 10  # RW's lengthscale, in spans of the data

# Nats that each piece of structure must earn before it breaks even.
_TERM_COST = 1.0
_FACTOR_COST = 0.7
_ROWS_PER_CHANGE = 100  # a shorter series has had fewer chances to change
_ROWS_PER_SCALE = 300  # over many rows any transform fits a little better, and makes every size harder to read
_WINDOW_COST = 1.5
_SWITCH_COST = 1.5  # for each after the first
_GATE_COST = 1.0
_STEPS_COST = 5.0
_EXPONENTIAL_COST = 3.0  # a line in a log rate says that it grows exponentially, which few counts do for long
_LIKELIHOOD_COSTS = {"binary": 0.0, "count": 1.5, "student": 6.0}  # with the dispersion's share
_FREE_PERIOD_COST = 1.5


class Belief(NamedTuple):
    """Normal in the engine's coordinate or, when `sd` is infinite, uniform between the bounds."""

    mean: float
    sd: float
    lower: float
    upper: float
    reach: float = 1.5


def prior_for(packed: Packed, data: Dataset) -> Prior:
    beliefs = np.array([belief(parameter, data) for parameter in packed.free]).reshape(-1, 5)
    mean, sd, lower, upper, reach = beliefs.T.copy()
    return Prior(mean, sd**-2.0 * (1.0 if data.by_evidence else 1e-3), lower, upper, reach)


def belief(parameter: Parameter, data: Dataset) -> Belief:
    span, log = data.span, math.log
    term: Any = parameter.term
    switch: Any = parameter.switch
    match parameter.name:
        case "sd":
            return _size(term, span)
        case "lengthscale":
            return _lengthscale(parameter, data)
        case "alpha":
            return Belief(0.0, 1.0, log(0.05), log(50))
        case "period":  # a step may slip the phase by a quarter of a cycle over the span, and no more
            period = parameter.value or 2.0
            longest = max(data.longest_period, period, 2.5)
            return Belief(log(period), math.inf, log(min(2.0, period)), log(longest), min(0.3 * period / span, 0.1))
        case "zero":
            return _angle(term, data)
        case "width":
            return Belief(log(0.3 * data.spacing), 2.5, log(ABRUPT / 2), log(max(span / 12, ABRUPT)), 1.0)
    is_bend = isinstance(switch.width, Fixed)
    return Belief(span / 2, math.inf, 0.0, span, max(span / 30 if is_bend else 2 * switch.width, 0.75 * data.spacing))


def model_cost(model: Model, data: Dataset) -> float:
    """−log of the prior for everything but the kernel's parameters.

    That includes which rows are outliers, and a scale-free density 1/(4|miss|) for each one's value.
    """
    n, k = len(data.view.rows), len(model.outliers)
    outliers = (
        math.log(math.comb(n, k)) + 0.5 * math.log(1 + k) + sum(math.log(4 * abs(o.miss)) for o in model.outliers)
    )
    scale = model.scale.cost * max(n / _ROWS_PER_SCALE - 1, 1)
    jumps = len(model.steps.jumps)
    steps = math.log(math.comb(n, jumps)) + _STEPS_COST * (bool(jumps) + model.steps.clusters)
    likelihood = _LIKELIHOOD_COSTS[model.sites.likelihood.name] if model.sites else 0.0
    likelihood += _EXPONENTIAL_COST * model.scale.is_sparse * sum(term.is_line for term in model.form.terms)
    return _structure_cost(model.form, n) + steps + likelihood + scale + outliers + drivers_cost(model.drivers)


def _structure_cost(form: NormalForm, n: int) -> float:
    shortness = max(math.log(_ROWS_PER_CHANGE / n), 0)
    fades = form.fades  # a shock that fades costs as much as a window
    events = [switch for number, switch in enumerate(form.switches) if number not in fades]
    cost = sum(shortness + _WINDOW_COST * switch.window for switch in events) + _WINDOW_COST * len(fades)
    for term in form.terms:
        # A trend, or a shift in level somewhere, is about as likely as none.
        plain = term.names == (() if term.gates else ("LIN",))
        cost += 0.0 if plain else _TERM_COST + _GATE_COST * len(term.gates)
        cost += _FACTOR_COST * max(len(term.factors) - 1, 0)
        cost += _FREE_PERIOD_COST * sum(not isinstance(period, Fixed) for period in term.periods)
    return cost + _SWITCH_COST * max(len(events) - 1, 0)


def _size(term: Term, span: float) -> Belief:
    typical, sd = 0.3, 1.5
    if "RW" in term.names:
        typical = 1 / math.sqrt(span)
    elif "DAMP" in term.names:
        typical, sd = 3.0, 1.2
    elif term.gates and not term.factors:
        typical, sd = 1.0, 1.2
    elif term.is_line:
        typical, sd = 0.6, 1.0
    return Belief(math.log(typical), sd, math.log(1e-6), math.log(1e6 if term.is_noise else 1e3))


def _lengthscale(parameter: Parameter, data: Dataset) -> Belief:
    span, log = data.span, math.log
    term: Any = parameter.term
    factor: Any = parameter.factor
    if factor.name == "PER":
        # Each harmonic costs the solver a pair of columns or, in a product, several or a pair of states.
        sharpest = (
            0.05
            if len(data.series.x) <= MANY_ROWS
            else 0.1
            if term.names.count("PER") == 1 and not term.wanders
            else 0.3
        )
        return Belief(log(0.8), 1.0, log(sharpest), log(30), 1.0)
    if term.periods:  # a cycle that forgets its shape within one period is not a cycle
        period = max(term.periods)
        slower = 4 if factor.name == "EXP" else 1
        return Belief(log(slower * math.sqrt(10 * period * span)), 1.2, log(slower * period), log(1e3 * span), 1.0)
    if factor.name == "DAMP":
        return Belief(log(span**0.5), 1.0, log(1.0), log(2 * span), 1.0)
    if factor.name == "EXP":
        return Belief(log(0.4 * math.sqrt(span)), 1.3, log(0.4), log(WALK_MEMORY * span), 1.0)
    return Belief(log(span**0.65), 1.4, log(0.6), log(20 * span), 0.7)


def _angle(term: Term, data: Dataset) -> Belief:
    if set(term.names) == {"LIN"} or not data.by_evidence:
        return Belief(0.0, 2.0, -4.0, 4.0, 0.4)
    # Noise or a cycle may grow or shrink, but not vanish inside the data or just after it.
    centre, spread = line_frame(data.distinct_x)
    limits = line_angle(1.4 * data.span, centre, spread), line_angle(-0.02 * data.span, centre, spread)
    return Belief(0.0, 0.3, *limits, 0.15)
