"""numba's cache on disk, kept from going stale and from needing a writable install or home."""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

_TOP = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *from (statistician[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit`, cached where numba can write, or else in a temporary folder, or else not at all."""
    # Compiled code holds its callees and constants, but numba watches only the function's own file. It names the
    # cache's files after the function, so a name that carries the fingerprint is safe in whichever folder it picks.
    config: Any = numba.config
    name, chosen = function.__qualname__, config.CACHE_DIR
    function.__qualname__ = f"{name}-{_fingerprint(function.__module__)}"
    try:
        with suppress(RuntimeError):  # numba found no folder
            return numba.njit(cache=True, **options)(function)
        with suppress(RuntimeError, OSError):
            config.CACHE_DIR = str(private_temporary_folder())
            return numba.njit(cache=True, **options)(function)
    finally:
        function.__qualname__, config.CACHE_DIR = name, chosen
    return numba.njit(**options)(function)


def private_temporary_folder() -> Path:
    """The cache is code, so a folder that another user could have filled is refused. On Windows, each has their own."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"statistician-cache-{user or 0}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if user is not None and (found.st_uid != user or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o022):
        raise PermissionError(f"{folder} is open to other users.")
    return folder


def upstream(module: str) -> set[str]:
    """The module, and those of this package that it imports, directly or not."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found and (source := _source(name)):
            found.add(name)
            for origin, names in _IMPORT.findall(source):
                waiting += [origin, *(f"{origin}.{own}" for own in re.findall(r"\w+", names))]
    return found


@cache
def _fingerprint(module: str) -> str:
    sources = [np.__version__, *map(_source, sorted(upstream(module)))]
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:12]


@cache
def _source(module: str) -> str:
    """Empty for a name that is no module."""
    path = _TOP.joinpath(*module.split("."))
    return next(
        (own.read_text("utf-8") for own in (path / "__init__.py", path.with_suffix(".py")) if own.is_file()), ""
    )


class _OnStart(event.Listener):
    def __init__(self, call: Callable[[], None]) -> None:
        self.call = call

    def on_start(self, _: Any) -> None:
        self.call()

    def on_end(self, _: Any) -> None:
        pass


def whenever_compiling(call: Callable[[], None]) -> AbstractContextManager[Any]:
    """Loading from the cache does not count."""
    return event.install_listener("numba:compile", _OnStart(call))
