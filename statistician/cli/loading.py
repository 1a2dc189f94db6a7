"""Quicker imports, by means that only a program, and not a library, may take."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec

_UNUSED = ("numpy.f2py", "numpy.testing")  # SciPy's `from numpy import *` would load them


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Imports leave next to no garbage, so the collector need not look at what they make, now or later."""
    gc.disable()
    try:
        for name in _UNUSED:
            _load_when_used(name)
        yield
    finally:
        gc.freeze()
        gc.enable()


def _load_when_used(name: str) -> None:
    """The recipe in importlib's manual, for a module within a package."""
    if name not in sys.modules and (spec := find_spec(name)) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        module = sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        package, _, own = name.rpartition(".")
        setattr(import_module(package), own, module)
