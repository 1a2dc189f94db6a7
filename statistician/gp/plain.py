"""The engine's plain twin: textbook formulas over the expression tree, one matrix entry per pair of times."""

from typing import Any

import numpy as np
from scipy.special import expit, i0e

from statistician.kernels.expression import DAMP_MEMORY, Base, Change, Kernel, Product, Sum, Switch


def switch_weight(switch: Switch, x: np.ndarray) -> np.ndarray:
    """(n,): s(t)."""
    s: Any = switch
    return expit((x - s.start) / s.width) * (expit((s.end - x) / s.width) if s.window else 1.0)


def covariance(kernel: Kernel, x: np.ndarray, anchor: float = np.nan) -> np.ndarray:
    """(n, n). `anchor` is the start of the innermost change, where a LIN with no zero of its own is zero."""
    match kernel:
        case Sum(operands):
            return sum((covariance(operand, x, anchor) for operand in operands), np.zeros((len(x), len(x))))
        case Product(operands):
            return np.prod([covariance(operand, x, anchor) for operand in operands], axis=0)
        case Change(switch, off, on):
            s, anchor = switch_weight(switch, x), switch.start or 0.0
            return np.outer(1 - s, 1 - s) * covariance(off, x, anchor) + np.outer(s, s) * covariance(on, x, anchor)
        case Base():
            return (kernel.sd or 1.0) ** 2 * _shape(kernel, x, anchor)
    raise TypeError(f"Expected a kernel, got {kernel!r}.")


def negative_log_likelihood(matrix: np.ndarray, y: np.ndarray) -> float:
    return float(y @ np.linalg.solve(matrix, y) + np.linalg.slogdet(matrix)[1] + len(y) * np.log(2 * np.pi)) / 2


def _shape(base: Any, x: np.ndarray, anchor: float) -> np.ndarray:
    lag = np.abs(x[:, None] - x)
    match base.name:
        case "SE":
            return np.exp(-((lag / base.lengthscale) ** 2) / 2)
        case "RQ":
            return (1 + (lag / base.lengthscale) ** 2 / (2 * base.alpha)) ** -base.alpha
        case "EXP":
            return np.exp(-lag / base.lengthscale)
        case "RW":
            return np.exp(-lag / base.lengthscale) * base.lengthscale / 2
        case "DAMP":
            slow = DAMP_MEMORY * np.exp(-lag / base.lengthscale / DAMP_MEMORY)
            return (slow - np.exp(-lag / base.lengthscale)) / (DAMP_MEMORY - 1)
        case "PER":
            z = base.lengthscale**-2
            return (np.exp(z * (np.cos(2 * np.pi * lag / base.period) - 1)) - i0e(z)) / (1 - i0e(z))
        case "LIN":
            line = x - (anchor if base.zero is None else base.zero)
            return np.outer(line, line)
        case "WN":
            return np.eye(len(x))
    return np.ones_like(lag)
