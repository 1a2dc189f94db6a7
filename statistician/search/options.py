"""The options that every search takes."""

from collections.abc import Iterable

from statistician.errors import InputError

EFFORTS = ("quick", "normal", "thorough")
MAX_HORIZON = 1000


def check_effort_and_seed(effort: str, seed: int) -> None:
    if effort not in EFFORTS:
        raise InputError(f"--effort must be one of {', '.join(EFFORTS)}, not '{effort}'.")
    if seed < 0:
        raise InputError(f"--seed must be zero or more, not {seed}.")


def check_horizon(horizon: int | None) -> None:
    """For a forecast of every column of a table."""
    if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"--horizon must be from 1 to {MAX_HORIZON:,}, not {horizon}.")


def several(names: str | Iterable[str]) -> tuple[str, ...]:
    """A repeatable option, which may be given as one name."""
    return (names,) if isinstance(names, str) else tuple(names)
