"""What a user may ask of the search for hidden factors."""

from dataclasses import dataclass, field

from statistician.errors import InputError
from statistician.search.options import check_effort_and_seed, check_horizon, several


@dataclass(frozen=True)
class Options:
    label: str | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"repeated": True})
    view: tuple[tuple[str, ...], ...] = field(default=(), metadata={"repeated": True})
    sequence: str | None = None
    horizon: int | None = None
    autoencoder: bool = False
    effort: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        views = (map(str.strip, view.split(",")) if isinstance(view, str) else view for view in several(self.view))  # type: ignore[arg-type]
        object.__setattr__(self, "view", tuple(map(tuple, views)))
        object.__setattr__(self, "ignore", several(self.ignore))
        if len(self.view) == 1:
            raise InputError("Give --view at least twice, as in --view a,b --view c,d.")
        check_horizon(self.horizon)
        check_effort_and_seed(self.effort, self.seed)
