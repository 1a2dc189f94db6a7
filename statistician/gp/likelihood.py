"""The likelihood and its derivatives, by whichever solver suits the model and the times."""

from typing import NamedTuple

import numpy as np

from statistician.gp.design import Design
from statistician.gp.native import compiled, zeros
from statistician.gp.plan import Packed, Plan
from statistician.gp.solvers import dense, toeplitz


class Problem(NamedTuple):
    plan: Plan
    design: Design
    y: np.ndarray
    use_toeplitz: bool


class Evaluation(NamedTuple):
    nll: float
    gradient: np.ndarray  # (P,)
    information: np.ndarray  # (P, P)


def pose(packed: Packed, design: Design, y: np.ndarray) -> Problem:
    return Problem(packed.plan, design, np.array(y, dtype=float), bool(toeplitz.applies(packed.plan, design)))


@compiled
def evaluate(problem: Problem, theta: np.ndarray, ceiling: float, with_information: bool) -> Evaluation:
    """The derivatives are left at zero unless the negative log likelihood is below `ceiling`."""
    plan, design, y, use_toeplitz = problem
    size = plan.n_free if with_information else 0
    gradient, information = zeros(1, plan.n_free)[0], zeros(size, size)
    value = toeplitz.evaluate(plan, theta, design, y, ceiling, gradient, information) if use_toeplitz else np.nan
    if np.isnan(value):
        value = dense.evaluate(plan, theta, design, y, ceiling, gradient, information)
    return Evaluation(np.inf if np.isnan(value) else value, gradient, information)
