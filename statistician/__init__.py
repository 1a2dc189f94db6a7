"""An automatic statistician: from a data file to a plain-English report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from statistician.errors import InputError

if TYPE_CHECKING:
    from statistician.api.analyses import load
    from statistician.api.densities import density
    from statistician.api.embedding import embed
    from statistician.api.matrix import analyze_matrix
    from statistician.api.regression import regress
    from statistician.api.segments import segment
    from statistician.api.series import analyze

__all__ = ["InputError", "analyze", "analyze_matrix", "density", "embed", "load", "regress", "segment"]
_HOMES = {
    "analyze": "statistician.api.series",
    "analyze_matrix": "statistician.api.matrix",
    "density": "statistician.api.densities",
    "embed": "statistician.api.embedding",
    "load": "statistician.api.analyses",
    "regress": "statistician.api.regression",
    "segment": "statistician.api.segments",
}


def __getattr__(name: str) -> Any:
    # The numerical libraries take a second to import, which `statistician --help` should not wait for.
    if name not in _HOMES:
        raise AttributeError(f"module 'statistician' has no attribute '{name}'")
    from statistician.parallel.interrupts import interruptible

    return getattr(interruptible(import_module)(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
