"""The ground that compiled code stands on: the `compiled` decorator, and LAPACK without the interpreter's lock.

Matrices are row-major and only their upper triangle counts, which LAPACK sees as a column-major lower one.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import llvmlite.binding
import numba
import numpy as np
from numba.extending import get_cython_function_address

from statistician.gp.caching import cached_jit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the lock so that threads use every core."""
    # Reordered sums let loops use vector instructions; NaN and infinity keep their meaning.
    return cached_jit(
        function, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy", no_cfunc_wrapper=True
    )


def _routine(library: str, name: str, arguments: int) -> Any:
    # Calling by symbol name, not by address, keeps the compiled code valid in the next process.
    llvmlite.binding.add_symbol(f"statistician_{name}", get_cython_function_address(f"scipy.linalg.{library}", name))
    return numba.types.ExternalFunction(f"statistician_{name}", numba.void(*[numba.types.voidptr] * arguments))


_potrf = _routine("cython_lapack", "dpotrf", 5)
_trtri = _routine("cython_lapack", "dtrtri", 6)
_lauum = _routine("cython_lapack", "dlauum", 5)
_trmm = _routine("cython_blas", "dtrmm", 11)
_trsm = _routine("cython_blas", "dtrsm", 11)
_gemm = _routine("cython_blas", "dgemm", 13)
_LOWER = _LEFT = np.array([ord("L")], np.uint8)
_RIGHT = np.array([ord("R")], np.uint8)
_NO = np.array([ord("N")], np.uint8)
_TRANSPOSE = np.array([ord("T")], np.uint8)
_ONE, _MINUS_ONE = np.ones(1), -np.ones(1)
_BLOCK = 32


@compiled
def zeros(rows: int, columns: int) -> np.ndarray:
    return np.zeros((rows, columns))


@compiled
def _integer(value: int) -> np.ndarray:
    cell = np.empty(1, np.int32)
    cell[0] = value
    return cell


@compiled
def cholesky(matrix: np.ndarray) -> float:
    """Overwrite K with its factor L, where K = LLᵀ. Returns log|K|, or NaN unless K is positive definite."""
    size, info = _integer(len(matrix)), _integer(len(matrix))
    _potrf(_LOWER.ctypes, size.ctypes, matrix.ctypes, size.ctypes, info.ctypes)
    total = 0.0
    for i in range(size[0]):
        total += 2 * np.log(matrix[i, i])
    return total if info[0] == 0 else np.nan


@compiled
def invert(factor: np.ndarray) -> None:
    """Overwrite L with K⁻¹ = L⁻ᵀL⁻¹.

    L is inverted in blocks that double in size, by [A 0; B C]⁻¹ = [A⁻¹ 0; −C⁻¹BA⁻¹ C⁻¹], which beats LAPACK's dpotri.
    """
    n = len(factor)
    size, info, width = _integer(n), _integer(n), _BLOCK
    for start in range(0, n, width):
        count, block = _integer(min(width, n - start)), factor[start, start:]
        _trtri(_LOWER.ctypes, _NO.ctypes, count.ctypes, block.ctypes, size.ctypes, info.ctypes)
    while width < n:
        for middle in range(width, n, 2 * width):
            start, rows, columns = middle - width, _integer(min(width, n - middle)), _integer(width)
            for side, sign, corner in ((_RIGHT, _MINUS_ONE, start), (_LEFT, _ONE, middle)):
                _trmm(
                    side.ctypes, _LOWER.ctypes, _NO.ctypes, _NO.ctypes, rows.ctypes, columns.ctypes, sign.ctypes,
                    factor[corner, corner:].ctypes, size.ctypes, factor[start, middle:].ctypes, size.ctypes,
                )  # fmt: skip
        width *= 2
    _lauum(_LOWER.ctypes, size.ctypes, factor.ctypes, size.ctypes, info.ctypes)


@compiled
def _triangular_solve(factor: np.ndarray, rows: np.ndarray, mode: np.ndarray) -> None:
    size, count = _integer(len(factor)), _integer(len(rows))
    _trsm(
        _LEFT.ctypes, _LOWER.ctypes, mode.ctypes, _NO.ctypes, size.ctypes, count.ctypes,
        _ONE.ctypes, factor.ctypes, size.ctypes, rows.ctypes, size.ctypes,
    )  # fmt: skip


@compiled
def forward_solve(factor: np.ndarray, rows: np.ndarray) -> None:
    """Overwrite each row v with L⁻¹v."""
    _triangular_solve(factor, rows, _NO)


@compiled
def backward_solve(factor: np.ndarray, rows: np.ndarray) -> None:
    """Overwrite each row v with L⁻ᵀv."""
    _triangular_solve(factor, rows, _TRANSPOSE)


@compiled
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Σ aᵢbᵢ over the length of `b`."""
    total = 0.0
    for i in range(len(b)):
        total += a[i] * b[i]
    return total


@compiled
def add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    """target += scale × source, over the length of `target`."""
    for i in range(len(target)):
        target[i] += scale * source[i]


@compiled
def multiply(target: np.ndarray, source: np.ndarray) -> None:
    """target *= source."""
    for i in range(len(target)):
        target[i] *= source[i]


@compiled
def add_gram(target: np.ndarray, scale: float, rows: np.ndarray) -> None:
    """target += scale × rows rowsᵀ."""
    for a in range(len(rows)):
        for b in range(a + 1):
            target[a, b] += scale * dot(rows[a], rows[b])
            target[b, a] = target[a, b]


@compiled
def add_cross(target: np.ndarray, scale: float, a: np.ndarray, b: np.ndarray) -> None:
    """target (p, q) += scale × aᵀb, for a (n, p) and b (n, q)."""
    p, q, n, factor = _integer(a.shape[1]), _integer(b.shape[1]), _integer(len(a)), zeros(1, 1)
    factor[0, 0] = scale
    if target.size:
        _gemm(
            _NO.ctypes, _TRANSPOSE.ctypes, q.ctypes, p.ctypes, n.ctypes, factor.ctypes, b.ctypes, q.ctypes,
            a.ctypes, p.ctypes, _ONE.ctypes, target.ctypes, q.ctypes,
        )  # fmt: skip


@compiled
def fill_lower(matrix: np.ndarray, scale: float) -> None:
    """Overwrite the lower triangle with a multiple of the upper one, in blocks that stay in the processor's cache."""
    n = len(matrix)
    for top in range(0, n, _BLOCK):
        for left in range(0, top + 1, _BLOCK):
            for i in range(top, min(top + _BLOCK, n)):
                for j in range(left, min(left + _BLOCK, i)):
                    matrix[i, j] = scale * matrix[j, i]
