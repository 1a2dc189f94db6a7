"""A normal form as a GPy model. Importing GPy takes a second, so import this module only when it is needed."""

import functools
import operator
from typing import Any

import GPy
import numpy as np
from GPy.core.parameterization import Param
from paramz.transformations import Logexp
from scipy.special import expit, i0e, i1e

from statistician.gp.plan import Background
from statistician.kernels.expression import DAMP_MEMORY
from statistician.kernels.normal_form import NormalForm, Term


class ZeroMeanPeriodic(GPy.kern.Kern):
    """PER: GPy's StdPeriodic less its mean over a cycle, scaled back to 1 at lag zero."""

    def __init__(self, period: float, lengthscale: float) -> None:
        super().__init__(1, None, "periodic")
        self.period = Param("period", period, Logexp())
        self.lengthscale = Param("lengthscale", lengthscale, Logexp())
        self.link_parameters(self.period, self.lengthscale)

    def _pieces(self, X: np.ndarray, X2: np.ndarray | None) -> tuple[float, np.ndarray, np.ndarray]:
        z = float(self.lengthscale[0]) ** -2
        phase = 2 * np.pi * (X - (X if X2 is None else X2).T) / float(self.period[0])
        return z, phase, np.exp(z * (np.cos(phase) - 1))

    def K(self, X: np.ndarray, X2: np.ndarray | None = None) -> np.ndarray:
        z, _, bump = self._pieces(X, X2)
        return (bump - i0e(z)) / (1 - i0e(z))

    def Kdiag(self, X: np.ndarray) -> np.ndarray:
        return np.ones(len(X))

    def update_gradients_full(self, dL_dK: np.ndarray, X: np.ndarray, X2: np.ndarray | None = None) -> None:
        z, phase, bump = self._pieces(X, X2)
        rest = 1 - i0e(z)
        by_z = bump * (np.cos(phase) - 1) / rest + (bump - 1) * (i1e(z) - i0e(z)) / rest**2
        self.period.gradient = np.sum(dL_dK * bump * z * np.sin(phase) * phase) / rest / self.period[0]
        self.lengthscale.gradient = np.sum(dL_dK * by_z) * -2 * z / self.lengthscale[0]


class DampedTrend(GPy.kern.Kern):
    def __init__(self, lengthscale: float) -> None:
        super().__init__(1, None, "damped_trend")
        self.lengthscale = Param("lengthscale", lengthscale, Logexp())
        self.link_parameters(self.lengthscale)

    def K(self, X: np.ndarray, X2: np.ndarray | None = None) -> np.ndarray:
        r = self._distance(X, X2)
        return (DAMP_MEMORY * np.exp(-r / DAMP_MEMORY) - np.exp(-r)) / (DAMP_MEMORY - 1)

    def Kdiag(self, X: np.ndarray) -> np.ndarray:
        return np.ones(len(X))

    def update_gradients_full(self, dL_dK: np.ndarray, X: np.ndarray, X2: np.ndarray | None = None) -> None:
        r = self._distance(X, X2)
        slope = r * (np.exp(-r / DAMP_MEMORY) - np.exp(-r)) / (DAMP_MEMORY - 1)
        self.lengthscale.gradient = np.sum(dL_dK * slope) / self.lengthscale[0]

    def _distance(self, X: np.ndarray, X2: np.ndarray | None) -> np.ndarray:
        return np.abs(X - (X if X2 is None else X2).T) / float(self.lengthscale[0])


class Steps(GPy.kern.Kern):
    """A walk whose step before each of the times `x` has a known variance."""

    def __init__(self, x: np.ndarray, variances: np.ndarray) -> None:
        super().__init__(1, None, "steps")
        self.times, self.built = x, np.append(0.0, variances.cumsum())

    def K(self, X: np.ndarray, X2: np.ndarray | None = None) -> np.ndarray:
        return np.minimum.outer(self.Kdiag(X), self.Kdiag(X if X2 is None else X2))

    def Kdiag(self, X: np.ndarray) -> np.ndarray:
        return self.built[np.searchsorted(self.times, X[:, 0], "right")]

    def update_gradients_full(self, dL_dK: np.ndarray, X: np.ndarray, X2: np.ndarray | None = None) -> None:
        """It has no parameters."""


class _Weight(GPy.kern.Kern):
    """u(t)u(t′), for a subclass that gives u and its derivative by each parameter."""

    def weight(self, t: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        raise NotImplementedError

    def K(self, X: np.ndarray, X2: np.ndarray | None = None) -> np.ndarray:
        return np.outer(self.weight(X[:, 0])[0], self.weight((X if X2 is None else X2)[:, 0])[0])

    def Kdiag(self, X: np.ndarray) -> np.ndarray:
        return self.weight(X[:, 0])[0] ** 2

    def update_gradients_full(self, dL_dK: np.ndarray, X: np.ndarray, X2: np.ndarray | None = None) -> None:
        (u, slopes), (u2, slopes2) = self.weight(X[:, 0]), self.weight((X if X2 is None else X2)[:, 0])
        for parameter, slope, slope2 in zip(self.parameters, slopes, slopes2, strict=True):
            parameter.gradient = slope @ dL_dK @ u2 + u @ dL_dK @ slope2


class Line(_Weight):
    """LIN: GPy's Linear with a movable zero."""

    def __init__(self, zero: float) -> None:
        super().__init__(1, None, "line")
        self.zero = Param("zero", zero)
        self.link_parameters(self.zero)

    def weight(self, t: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        return t - self.zero[0], [-np.ones_like(t)]


class Gate(_Weight):
    """One side of a changepoint or a window."""

    def __init__(self, on: bool, start: float, width: float, end: float | None) -> None:
        super().__init__(1, None, "gate")
        self.on = on
        self.start, self.width = Param("start", start), Param("width", width, Logexp())
        self.end = None if end is None else Param("end", end)
        self.link_parameters(self.start, self.width, *([] if self.end is None else [self.end]))

    def weight(self, t: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        width = self.width[0]
        rise = (t - self.start[0]) / width
        s = expit(rise)
        slopes = [-s * (1 - s) / width, -s * (1 - s) * rise / width]
        if self.end is not None:
            fall = (self.end[0] - t) / width
            closing = expit(fall)
            by_end = s * closing * (1 - closing) / width
            s, slopes = s * closing, [slopes[0] * closing, slopes[1] * closing - by_end * fall, by_end]
        return (s, slopes) if self.on else (1 - s, [-slope for slope in slopes])


@np.errstate(over="ignore")  # paramz computes, and then discards, exp(v) of a large parameter v
def to_gpy(form: NormalForm, x: np.ndarray, y: np.ndarray, background: Background, mean: float = 0.0) -> Any:
    """A `GPy.core.GP` with the same likelihood and predictions. Plain white noise becomes the likelihood's variance."""
    plain_noise = [term for term in form.terms if term.names == ("WN",) and not term.gates]
    parts = [_term(term, form) for term in form.terms if term not in plain_noise]
    # GPy needs at least one part, and a positive variance for it.
    parts.append(GPy.kern.Bias(1, background.level or 1e-300, name="level"))
    if len(background.row_noise):
        parts.append(GPy.kern.WhiteHeteroscedastic(1, len(x), background.row_noise, name="sites"))
    if len(background.row_steps):
        parts.append(Steps(x, background.row_steps))
    noise = background.jitter + sum((term.sd or 0.0) ** 2 for term in plain_noise)
    return GPy.core.GP(
        x[:, None],
        y[:, None],
        functools.reduce(operator.add, parts),
        GPy.likelihoods.Gaussian(variance=noise or 1e-300),
        mean_function=GPy.mappings.Constant(1, 1, mean),
        inference_method=GPy.inference.latent_function_inference.ExactGaussianInference(jitter=0),
        name="statistician",
    )


def _term(term: Term, form: NormalForm) -> Any:
    parts = [GPy.kern.Bias(1, (term.sd or 1.0) ** 2, name="scale")]
    switches: list[Any] = [form.switches[gate.switch] for gate in term.gates]
    parts += [_factor(factor, switches[-1].start if switches else 0.0) for factor in term.factors]
    parts += [Gate(gate.on, s.start, s.width, s.end) for gate, s in zip(term.gates, switches, strict=True)]
    return functools.reduce(operator.mul, parts)


def _factor(base: Any, anchor: float) -> Any:
    match base.name:
        case "PER":
            return ZeroMeanPeriodic(base.period, base.lengthscale)
        case "LIN":
            return Line(anchor if base.zero is None else base.zero)
        case "DAMP":
            return DampedTrend(base.lengthscale)
        case "SE":
            kernel = GPy.kern.RBF(1, 1.0, base.lengthscale)
        case "RQ":  # GPy's RatQuad has no α in its denominator
            kernel = GPy.kern.RatQuad(1, 1.0, base.lengthscale * np.sqrt(base.alpha), base.alpha)
        case "EXP":
            kernel = GPy.kern.Exponential(1, 1.0, base.lengthscale)
        case "RW":
            kernel = GPy.kern.Exponential(1, base.lengthscale / 2, base.lengthscale)
        case _:
            kernel = GPy.kern.White(1, 1.0)
    kernel.variance.fix(warning=False)  # the term's size is the one free variance
    return kernel
