"""JAX, set up so that results repeat. It uses a GPU when it finds one."""

import os
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
import numpy as np

from statistician.parallel.interrupts import check

# Sums are split among XLA's threads, so rounding would otherwise depend on the machine's number of cores.
_SETTINGS = {"PJRT_NPROC": "2", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
_STARTING = threading.Lock()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` in double precision, returning NumPy arrays. The caller's own JAX settings are left alone."""
    jitted = jax.jit(function)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        check()
        with _STARTING:
            _start()
        with jax.enable_x64():
            return jax.tree.map(np.asarray, jitted(*arguments))

    return run


@cache
def _start() -> None:
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        jax.devices()
    finally:
        for name in added:
            del os.environ[name]
