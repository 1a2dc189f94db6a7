"""`functools.cached_property` without its lock, on which every thread waits for every other before Python 3.12."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    def __init__(self, function: Callable[[Any], Value]) -> None:
        self.function = function

    def __get__(self, owner: Any, _: Any = None) -> Value:
        return owner.__dict__.setdefault(self.function.__name__, self.function(owner))
