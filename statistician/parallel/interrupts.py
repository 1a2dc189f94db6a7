"""Ctrl-C, kept away from code that cannot survive it.

Python raises KeyboardInterrupt in the main thread, at whatever line comes next. That may be one that numba runs to
box a result, which then follows a null pointer; or one in an import, a compiler or a finaliser, which swallows it or
is left half done. So work runs in another thread while the caller waits, and ends itself at its next `check`.
"""

import contextvars
import gc
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Any, NoReturn, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

POLL = 0.05  # seconds between checks, while waiting
_GRACE = 0.5  # seconds for stopped work to tidy up, before it is left to do so in the background
_stop: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("stop")
_finishing = threading.RLock()


def check() -> None:
    """Raise KeyboardInterrupt if this thread's work is no longer wanted."""
    if (stop := _stop.get(None)) and stop.is_set():
        raise KeyboardInterrupt


def checked(function: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """For any thread to call, until the present thread's work is stopped."""
    if (stop := _stop.get(None)) is None:
        return function

    def run(item: Any) -> Value:
        _stop.set(stop)
        check()
        return function(item)

    return run


def interruptible(function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Ctrl-C ends the call at once, and the work soon after. A `progress` keyword is called in the caller's thread."""

    @wraps(function)
    def run(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Value:
        inbox: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        stop, ended = threading.Event(), threading.Event()
        values: list[Value] = []
        errors: list[BaseException] = []
        progress: Any = keywords.get("progress")

        def relay(message: str) -> None:
            check()
            inbox.put(partial(progress, message))

        def work() -> None:
            _stop.set(stop)
            try:
                values.append(function(*arguments, **keywords))
            except BaseException as error:
                errors.append(error)
            ended.set()
            inbox.put(None)

        if progress:
            keywords["progress"] = relay
        check()
        try:
            threading.Thread(target=contextvars.copy_context().run, args=(work,), name="statistician").start()
            while call := _next(inbox):
                call()
        except BaseException:
            stop.set()
            # Work that itself waits on other work needs longer than that does.
            ended.wait(_GRACE / 2 if _stop.get(None) else _GRACE)
            raise
        if errors:
            raise errors.pop()
        return values.pop()

    return run


def _next(inbox: "queue.SimpleQueue[Value]") -> Value:
    while True:
        check()
        with suppress(queue.Empty):
            return inbox.get(timeout=POLL)


@contextmanager
def finishing() -> Iterator[None]:
    """For steps that `leave` must wait for."""
    with _finishing:
        check()
        yield


def leave(status: int) -> NoReturn:
    """End the process now. A usual exit would wait for threads, which may be compiling for a minute yet."""
    from tempfile import TemporaryDirectory

    try:
        _finishing.acquire()
        gc.unfreeze()  # frozen objects are not listed
        for folder in gc.get_objects():
            if type(folder) is TemporaryDirectory:
                with suppress(OSError):
                    folder.cleanup()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
