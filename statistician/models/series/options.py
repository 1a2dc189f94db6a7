"""What a user may ask of the kernel search."""

from dataclasses import dataclass

from statistician.errors import InputError
from statistician.kernels.expression import SHAPE_PARAMETERS

GRAMMAR = (*SHAPE_PARAMETERS, "CP", "CW")
MAX_HORIZON = 2_000
_CHOICES = {
    "effort": ("quick", "normal", "thorough"),
    "criterion": ("evidence", "bic"),
    "transform": ("auto", "none", "log", "boxcox", "logit"),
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

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"--{name} must be one of {', '.join(choices)}, not '{getattr(self, name)}'.")
        if unknown := [name for name in self.base if name not in GRAMMAR]:
            raise InputError(f"--base takes names from {','.join(GRAMMAR)}, not '{unknown[0]}'.")
        if self.horizon is not None:
            check_horizon(self.horizon)
        if self.seed < 0:
            raise InputError(f"--seed must be zero or more, not {self.seed}.")
        low, high = self.bounds or (None, None)
        if low is not None and high is not None and not low < high:
            raise InputError(f"--bounds needs LOW below HIGH, not {low:g},{high:g}.")


def check_horizon(horizon: int) -> None:
    if horizon != int(horizon) or not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon must be a whole number of steps from 1 to {MAX_HORIZON:,}, not {horizon}.")
