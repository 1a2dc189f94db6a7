"""What a user may ask of the matrix search."""

from dataclasses import dataclass, field

from statistician.errors import InputError
from statistician.search.options import check_effort_and_seed, several

_CHOICES = {"scale": ("auto", "columns", "none"), "depth": (1, 2, 3)}


@dataclass(frozen=True)
class Options:
    label: str | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    scale: str = "auto"
    depth: int = 3
    min_gain: float | None = None
    effort: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ignore", several(self.ignore))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"--{name} must be one of {', '.join(map(str, choices))}, not '{value}'.")
        if self.min_gain is not None and not self.min_gain >= 0:
            raise InputError(f"--min-gain must be zero or more, not {self.min_gain}.")
        check_effort_and_seed(self.effort, self.seed)
