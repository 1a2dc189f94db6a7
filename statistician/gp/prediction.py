"""The distribution of new observations, by whichever solver costs least."""

from collections.abc import Callable

import numpy as np

from statistician.gp import posterior
from statistician.gp.design import Design
from statistician.gp.long import posterior as linear
from statistician.gp.plan import Background, pack
from statistician.gp.solvers import state_space
from statistician.kernels.normal_form import NormalForm

MOST_DENSE_ROWS = 1_500  # beyond this, no n × n matrix is built
_FEWEST_LINEAR_ROWS = 600


def predict(
    form: NormalForm, x: np.ndarray, y: np.ndarray, background: Background, arranged: Callable[[], Design]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (h,) and covariance factor (h, h), where `x` is y's times and then h later ones.

    `arranged` gives the design of `x`, which only the dense solver needs, and which the caller may share.
    """
    if len(y) > MOST_DENSE_ROWS or _is_cheaper_in_linear_time(form, x, len(y), background):
        return linear.predict(form, x, y, background)
    return posterior.predict(form, arranged(), y, background)


def _is_cheaper_in_linear_time(form: NormalForm, x: np.ndarray, seen: int, background: Background) -> bool:
    """SE is left to the dense solver, because its rational spectrum is too coarse for a series with little noise."""
    if seen < _FEWEST_LINEAR_ROWS or any("SE" in term.names for term in form.terms):
        return False
    packed = pack(form, x, background)
    return bool(state_space.cost(state_space.arrange(packed.plan, packed.theta, x)) < 0.004 * len(x) ** 3)
