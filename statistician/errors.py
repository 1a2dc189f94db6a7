"""The one error that users are meant to see."""


class InputError(ValueError):
    """A problem with the data or the options. The message names the cause and, where there is one, the cure."""
