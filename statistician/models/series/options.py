"""What a user may ask of the kernel search."""

import math
from dataclasses import dataclass

from statistician.errors import InputError
from statistician.kernels.expression import SHAPE_PARAMETERS, WN, Fixed
from statistician.kernels.normal_form import NormalForm, normal_form
from statistician.kernels.parser import parse
from statistician.search.options import check_effort_and_seed

GRAMMAR = (*SHAPE_PARAMETERS, "CP", "CW")
MAX_HORIZON = 2_000
_CHOICES = {
    "criterion": ("evidence", "bic"),
    "transform": ("auto", "none", "log", "boxcox", "logit"),
    "likelihood": ("auto", "gaussian", "student", "count", "binary"),
    "kind": ("auto", "flow", "level", "cumulative", "price", "share"),
}


@dataclass(frozen=True)
class Options:
    horizon: int | None = None
    kernel: str | None = None
    base: tuple[str, ...] = GRAMMAR
    criterion: str = "evidence"
    transform: str = "auto"
    bounds: tuple[float | None, float | None] | None = None
    backtest: bool = True
    effort: str = "normal"
    seed: int = 0
    holidays: str | None = None
    likelihood: str = "auto"
    kind: str = "auto"

    def __post_init__(self) -> None:
        """Also takes `base` and `bounds` as they are typed on the command line."""
        base = self.base.split(",") if isinstance(self.base, str) else self.base
        object.__setattr__(self, "base", tuple(name.strip().upper() for name in base))
        if isinstance(self.bounds, str):
            object.__setattr__(self, "bounds", _parse_bounds(self.bounds))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"--{name} must be one of {', '.join(choices)}, not '{getattr(self, name)}'.")
        if unknown := [name for name in self.base if name not in GRAMMAR]:
            raise InputError(f"--base takes names from {','.join(GRAMMAR)}, not '{unknown[0]}'.")
        if self.likelihood in ("count", "binary") and self.transform != "auto":
            raise InputError(f"--likelihood {self.likelihood} has a scale of its own, so leave out --transform.")
        if self.horizon is not None:
            check_horizon(self.horizon)
        check_effort_and_seed(self.effort, self.seed)
        if self.kernel is not None:
            given_form(self.kernel)
        if self.bounds is not None:
            if any(side is not None and math.isnan(side) for side in self.bounds):
                raise InputError("--bounds takes numbers, not NaN.")
            sides = tuple(None if side is None or math.isinf(side) else float(side) for side in self.bounds)
            object.__setattr__(self, "bounds", sides)
        low, high = self.bounds or (None, None)
        if low is not None and high is not None and not low < high:
            raise InputError(f"--bounds needs LOW below HIGH, not {low:g},{high:g}.")


def _parse_bounds(text: str) -> tuple[float | None, float | None]:
    try:
        sides = ["", ""] if text.strip().lower() == "none" else text.split(",")
        low, high = (None if side.strip().lower() in ("", "none") else float(side) for side in sides)
    except ValueError:
        raise InputError(f"--bounds takes LOW,HIGH, such as 0,100 or 0, for a floor alone; not '{text}'.") from None
    return low, high


def check_horizon(horizon: int) -> None:
    if horizon != int(horizon) or not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon must be a whole number of steps from 1 to {MAX_HORIZON:,}, not {horizon}.")


def given_form(text: str) -> NormalForm:
    """The structure to fit. Data always have some noise, so a structure without any gains a WN."""
    kernel = parse(text)
    form = normal_form(kernel)
    for term in form.terms:
        loose_zero = any(factor.name == "LIN" and not isinstance(factor.zero, Fixed) for factor in term.factors)
        if isinstance(term.sd, Fixed) and loose_zero:
            raise InputError("A term with a LIN can have a Fixed sd only when the LIN's zero is Fixed too.")
    return form if any(term.is_noise for term in form.terms) else normal_form(kernel + WN)
