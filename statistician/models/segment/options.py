"""What a user may ask of the search for groups and regimes."""

from dataclasses import dataclass, field

from statistician.search.options import check_effort_and_seed, check_horizon, several


@dataclass(frozen=True)
class Options:
    label: str | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    sequence: str | None = None
    horizon: int | None = None
    effort: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ignore", several(self.ignore))
        check_horizon(self.horizon)
        check_effort_and_seed(self.effort, self.seed)
