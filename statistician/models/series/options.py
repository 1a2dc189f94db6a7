"""What a user may ask of the kernel search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from statistician.data.notes import quoted
from statistician.data.time.stretches import Stretch
from statistician.errors import InputError
from statistician.kernels.expression import SHAPE_PARAMETERS, WN, Fixed
from statistician.kernels.normal_form import NormalForm, normal_form
from statistician.kernels.parser import parse
from statistician.search.options import check_effort_and_seed

GRAMMAR = (*SHAPE_PARAMETERS, "CP", "CW")
MAX_HORIZON = 2_000
MAX_EVENTS = 10  # each takes a search of its own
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
    exclude: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    event: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    total: str | None = None
    above: float | None = None
    below: float | None = None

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
        self._check_questions()

    def _check_questions(self) -> None:
        events: Any = self.event
        events = [f"{name}={when}" for name, when in events.items()] if isinstance(events, Mapping) else events
        for name, given in (("exclude", self.exclude), ("event", events)):
            texts = given if isinstance(given, list | tuple) else () if given is None else [given]
            object.__setattr__(self, name, tuple(map(str, texts)))
        names = [name for name, _ in self.named_events]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two of --event are named {quoted(repeated[0])}. For one that recurs, use --events FILE.")
        if len(names) > MAX_EVENTS:
            raise InputError(f"There are {len(names)} of --event, and the limit is {MAX_EVENTS}.")
        for name in ("above", "below"):
            if (threshold := getattr(self, name)) is not None:
                if not isinstance(threshold, Real) or not math.isfinite(threshold):
                    raise InputError(f"--{name} takes a number, not {quoted(threshold)}.")
                object.__setattr__(self, name, float(threshold))
        _ = self.exclusions, self.totalled

    @property
    def exclusions(self) -> list[Stretch]:
        return [Stretch.of(text, f"--exclude {quoted(text)}") for text in self.exclude]

    @property
    def totalled(self) -> Stretch | None:
        return None if self.total is None else Stretch.of(str(self.total), f"--total {quoted(self.total)}")

    @property
    def named_events(self) -> list[tuple[str, Stretch]]:
        return [_parse_event(text) for text in self.event]


def _parse_event(text: str) -> tuple[str, Stretch]:
    (name, _, when), said = text.rpartition("="), f"--event {quoted(text, 80)}"
    if not name.strip() or when.strip().startswith(".."):
        raise InputError(f"{said} needs a name and a start: NAME=START, or NAME=START..END if it ended.")
    return " ".join(name.split()), Stretch.of(when, said, lasting=True)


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
