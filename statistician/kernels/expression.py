"""Kernels as small immutable values that compose with `+` and `*`.

With τ = |t − t′|, each base kernel is sd² times:

    SE    exp(−τ²/2ℓ²)                                        smooth wandering
    RQ    (1 + τ²/2αℓ²)^−α                                    smooth wandering on several time scales
    EXP   exp(−τ/ℓ)                                           rough wandering that returns to its mean: AR(1)
    RW    (ℓ/2) exp(−τ/ℓ), with ℓ far longer than the data    a random walk whose unit step has deviation sd
    DAMP  (R exp(−τ/Rℓ) − exp(−τ/ℓ)) / (R − 1), with R = 100      a damped trend, whose slope fades over ℓ
    PER   (exp(z cos(2πτ/p)) − I₀(z)) / (eᶻ − I₀(z)), z = ℓ⁻²  a repeating shape with zero mean
    LIN   (t − zero)(t′ − zero)                               a straight line
    C     1                                                   a constant
    WN    1 for a row with itself, otherwise 0                independent noise

A parameter left as None is for the fit to choose.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from statistician.errors import InputError

SHAPE_PARAMETERS: dict[str, tuple[str, ...]] = {
    "LIN": ("zero",),
    "RW": ("lengthscale",),
    "DAMP": ("lengthscale",),
    "SE": ("lengthscale",),
    "RQ": ("lengthscale", "alpha"),
    "EXP": ("lengthscale",),
    "PER": ("period", "lengthscale"),
    "C": (),
    "WN": (),
}
WANDERING = (
    "SE",
    "RQ",
    "EXP",
    "RW",
    "DAMP",
)  # their draws forget the past, where the others' are fixed shapes or noise
SMOOTH = ("SE", "RQ", "DAMP")
DAMP_MEMORY = 100.0  # R: the level lasts this much longer than the slope
POSITIONS = ("zero", "start", "end")  # the parameters that may be zero or negative


class Fixed(float):
    """A parameter value that fitting leaves alone."""

    def __repr__(self) -> str:
        return f"Fixed({float(self)!r})"


@dataclass(frozen=True)
class Kernel:
    def __add__(self, other: Kernel) -> Kernel:
        return Sum((*_operands(self, Sum), *_operands(other, Sum)))

    def __mul__(self, other: Kernel) -> Kernel:
        return Product((*_operands(self, Product), *_operands(other, Product)))

    def text(self, parameters: bool = False) -> str:
        """The expression in the language that `parse` reads."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class Base(Kernel):
    name: str
    sd: float | None = None
    lengthscale: float | None = None
    period: float | None = None
    alpha: float | None = None
    zero: float | None = None

    @property
    def wanders(self) -> bool:
        return self.name in WANDERING

    @property
    def is_smooth(self) -> bool:
        return self.name in SMOOTH

    def __call__(self, **values: float) -> Base:
        """The same kernel with some parameters set: `PER(period=Fixed(12))`."""
        _check(self.name, values, ("sd", *SHAPE_PARAMETERS[self.name]))
        return replace(self, **values)  # type: ignore[arg-type]

    def text(self, parameters: bool = False) -> str:
        given = _assignments(self, ("sd", *SHAPE_PARAMETERS[self.name])) if parameters else []
        return f"{self.name}({', '.join(given)})" if given else self.name


@dataclass(frozen=True)
class Sum(Kernel):
    operands: tuple[Kernel, ...]

    def text(self, parameters: bool = False) -> str:
        return " + ".join(operand.text(parameters) for operand in self.operands) or "0"


@dataclass(frozen=True)
class Product(Kernel):
    operands: tuple[Kernel, ...]

    def text(self, parameters: bool = False) -> str:
        return "*".join(
            f"({operand.text(parameters)})" if isinstance(operand, Sum) else operand.text(parameters)
            for operand in self.operands
        )


@dataclass(frozen=True)
class Switch:
    """A weight s(t) that rises from 0 to 1 at `start` and, for a window, falls again at `end`.

    s(t) = σ((t − start)/width), times σ((end − t)/width) for a window, where σ is the logistic function.
    """

    window: bool
    start: float | None = None
    end: float | None = None
    width: float | None = None

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("start", "end", "width") if self.window else ("start", "width")

    @property
    def is_dated(self) -> bool:
        """Whether its date is known, and not fitted."""
        return isinstance(self.start, Fixed)


@dataclass(frozen=True)
class Change(Kernel):
    """(1 − s(t)) off(t, t′) (1 − s(t′)) + s(t) on(t, t′) s(t′). A LIN inside with no `zero` is zero at the start."""

    switch: Switch
    off: Kernel
    on: Kernel

    def text(self, parameters: bool = False) -> str:
        given = _assignments(self.switch, self.switch.parameter_names) if parameters else []
        arguments = ", ".join([self.off.text(parameters), self.on.text(parameters), *given])
        return f"{'CW' if self.switch.window else 'CP'}({arguments})"


def CP(before: Kernel, after: Kernel, **values: float) -> Change:
    """A changepoint, with parameters `start` and `width`."""
    _check("CP", values, ("start", "width"))
    return Change(Switch(False, **values), before, after)


def CW(outside: Kernel, inside: Kernel, **values: float) -> Change:
    """A change window, with parameters `start`, `end` and `width`."""
    _check("CW", values, ("start", "end", "width"))
    return Change(Switch(True, **values), outside, inside)


LIN, RW, DAMP, SE, RQ, EXP, PER, C, WN = (Base(name) for name in SHAPE_PARAMETERS)
ZERO = Sum(())


def _operands(kernel: Kernel, kind: type[Sum] | type[Product]) -> tuple[Kernel, ...]:
    return kernel.operands if isinstance(kernel, kind) else (kernel,)


def _assignments(holder: Base | Switch, names: tuple[str, ...]) -> list[str]:
    values = {name: getattr(holder, name) for name in names}
    return [f"{name}={(v if isinstance(v, Fixed) else float(v))!r}" for name, v in values.items() if v is not None]


def _check(kernel: str, values: dict[str, float], allowed: tuple[str, ...]) -> None:
    for name, value in values.items():
        if name not in allowed:
            raise InputError(f"{kernel} has no parameter '{name}'; it takes {', '.join(allowed)}.")
        if not math.isfinite(value) or (name not in POSITIONS and value <= 0):
            wanted = "finite" if name in POSITIONS else "positive and finite"
            raise InputError(f"The {name} of {kernel} must be {wanted}, not {value:g}.")
