"""Conditioning and prediction, by whichever solver costs least."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from statistician.errors import InputError
from statistician.gp.design import MOST_DENSE_ROWS, Design, arrange
from statistician.gp.plan import Background, pack
from statistician.gp.posterior import Posterior
from statistician.gp.solvers import dense_posterior, state_space
from statistician.gp.solvers.state_space_posterior import StateSpacePosterior
from statistician.kernels.normal_form import NormalForm

TOO_INTRICATE = (
    "This kernel is too intricate for a series this long. Use EXP*PER in place of SE*PER or RQ*PER, "
    "or give PER a longer lengthscale."
)
_MOST_MODES = 1_200  # a model that could be fitted on some rows needs more on all of them, and on their future
_FEWEST_LINEAR_ROWS = 400  # under this, a dense posterior takes about as long as the other's calls from Python


def condition(form: NormalForm, design: Design, y: np.ndarray, background: Background) -> Posterior:
    linear = _in_state_space(form, design.x, y, background, 0.05 * len(y) ** 3)
    return linear or dense_posterior.DensePosterior(form, design, y, background)


def predict(
    form: NormalForm, x: np.ndarray, y: np.ndarray, background: Background, arranged: Callable[[], Design] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (h,) and covariance factor (h, h), where `x` and the background cover y's times and h later ones.

    `arranged` gives the design of `x`, for a caller who shares one between models.
    """
    if linear := _in_state_space(form, x, y, background, len(x) ** 2 * (20 + 0.04 * len(x))):
        return linear.forecast(x[len(y) :])
    return dense_posterior.predict(form, arranged() if arranged else arrange(x, np.inf), y, background)


def _in_state_space(
    form: NormalForm, x: np.ndarray, y: np.ndarray, background: Background, dense_cost: float
) -> StateSpacePosterior | None:
    """None when the dense solver is cheaper. Its cost is on the scale of `state_space.cost`."""
    if len(y) <= _FEWEST_LINEAR_ROWS:
        return None
    packed, rival = pack(form, x, background), dense_cost if len(y) <= MOST_DENSE_ROWS else np.inf
    packed = replace(packed, plan=packed.plan._replace(n_free=0))  # no derivatives are wanted
    modes = state_space.arrange(packed.plan, packed.theta, x, rival, _MOST_MODES)
    if state_space.cost(modes) < rival:
        return StateSpacePosterior(packed, modes, arrange(x[: len(y)], 0), y, background)
    if rival == np.inf:
        raise InputError(TOO_INTRICATE)
    return None
