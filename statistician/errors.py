"""The one error that users are meant to see."""

from importlib.util import find_spec


class InputError(ValueError):
    """A problem with the data or the options. The message names the cause and, where there is one, the cure."""


def installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def require(*modules: str, extra: str, purpose: str) -> None:
    if not installed(*modules):
        raise InputError(f"{purpose} needs the extra '{extra}'. Install it with: pip install 'statistician[{extra}]'")
