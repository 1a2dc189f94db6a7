"""The marginal likelihood and its derivatives, by whichever solver costs least for the model and the times."""

from typing import Any, NamedTuple

import numpy as np

from statistician.gp.design import Design
from statistician.gp.native import compiled, zeros
from statistician.gp.plan import Packed, Plan
from statistician.gp.solvers import dense, state_space, toeplitz

SOLVERS = ("state-space", "toeplitz", "dense")  # in the order in which they take over from one another
_MOST_MODES: Any = np.int64(300)  # not a literal, for which numba would compile the solver again


class Problem(NamedTuple):
    plan: Plan
    design: Design
    y: np.ndarray


class Evaluation(NamedTuple):
    nll: float
    gradient: np.ndarray  # (P,)
    information: np.ndarray  # (P, P)
    solver: int = 0  # its place in SOLVERS


def pose(packed: Packed, design: Design, y: np.ndarray) -> Problem:
    return Problem(packed.plan, design, np.array(y, dtype=float))


@compiled
def evaluate(problem: Problem, theta: np.ndarray, ceiling: float, with_information: bool) -> Evaluation:
    """The derivatives are left at zero unless the negative log likelihood is below `ceiling`.

    A solver that would lose too many digits declines with NaN.
    """
    plan, design, y = problem
    size = plan.n_free if with_information else 0
    gradient, information, value, solver = zeros(1, plan.n_free)[0], zeros(size, size), np.nan, 0
    by_lags, in_full = toeplitz.cost(plan, design), dense.cost(plan, design)
    if min(by_lags, in_full) > state_space.LEAST_COST:
        form = state_space.arrange(plan, theta, design.x, min(by_lags, in_full), _MOST_MODES)
        if state_space.cost(form) < min(by_lags, in_full):
            value = state_space.evaluate(plan, form, design.x, y, ceiling, gradient, information)
    if np.isnan(value) and by_lags < in_full:
        value, solver = toeplitz.evaluate(plan, theta, design, y, ceiling, gradient, information), 1
    if np.isnan(value) and in_full < np.inf:
        value, solver = dense.evaluate(plan, theta, design, y, ceiling, gradient, information), 2
    return Evaluation(np.inf if np.isnan(value) else value, gradient, information, solver)


@compiled
def cost(problem: Problem, theta: np.ndarray) -> float:
    """Of `evaluate`, in seconds on a typical core. It is a count of operations, and the same on every machine."""
    plan, design, _ = problem
    least = min(toeplitz.cost(plan, design), dense.cost(plan, design))
    if least > state_space.LEAST_COST:
        least = min(least, state_space.cost(state_space.arrange(plan, theta, design.x, least, _MOST_MODES)))
    return 1e-9 * least


def solver_name(problem: Problem, theta: np.ndarray) -> str:
    """The one that `evaluate` uses, for the report's method section."""
    return SOLVERS[evaluate(problem, theta, -np.inf, False).solver]
