"""What a user may ask of the regression searches."""

from dataclasses import dataclass, field

from statistician.errors import InputError
from statistician.search.options import check_effort_and_seed, several


@dataclass(frozen=True)
class Options:
    target: str = ""
    label: str | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    effort: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ignore", several(self.ignore))
        if self.target in ("", None):
            raise InputError("Name the column to explain with --target.")
        check_effort_and_seed(self.effort, self.seed)
