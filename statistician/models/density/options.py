"""What a user may ask of a density model."""

from dataclasses import dataclass, field

from statistician.errors import InputError
from statistician.search.options import check_effort_and_seed, several

MAX_SHARDS = 256


@dataclass(frozen=True)
class Options:
    label: str | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    shards: int = 1
    effort: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ignore", several(self.ignore))
        if not 1 <= self.shards <= MAX_SHARDS:
            raise InputError(f"--shards must be from 1 to {MAX_SHARDS}, not {self.shards}.")
        check_effort_and_seed(self.effort, self.seed)
