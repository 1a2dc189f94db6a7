"""Each term in semiseparable form: k(xᵢ, xⱼ) = Σₐ Uᵢₐ Vⱼₐ exp(−cₐ(xᵢ − xⱼ)) for xᵢ ≥ xⱼ.

EXP, RW, LIN, C and the gates are exact. PER keeps its leading harmonics. SE takes a rational approximation to its
spectrum, and RQ is a mixture of SEs. A product's columns are the products of its factors' columns.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ive

from statistician.errors import InputError
from statistician.gp.posterior import exposure
from statistician.gp.solvers.modes import SE_RATES, SE_SIZES
from statistician.kernels.expression import Base, Switch
from statistician.kernels.normal_form import Term

_TAIL = 1e-6  # the share of a cycle's variance that its dropped harmonics may hold
_DRIFTING_TAIL = 1e-4  # there each harmonic costs far more
_MAX_COLUMNS = 600


class Block(NamedTuple):
    u: np.ndarray  # (n, d)
    v: np.ndarray  # (n, d)
    decay: np.ndarray  # (d,); all zero for a fixed shape, whose covariance is then UUᵀ

    @property
    def is_fixed(self) -> bool:
        return not self.decay.any()


def is_fixed(term: Term) -> bool:
    return set(term.names) <= {"PER", "LIN"}


def weight(term: Term, switches: Sequence[Switch], x: np.ndarray) -> np.ndarray:
    """(n,): the term's size, lines and gates."""
    total = (term.sd or 1.0) * exposure(term, switches, x)
    for factor in term.factors:
        if factor.name == "LIN":
            total *= x - (switches[term.gates[-1].switch].start if factor.zero is None else factor.zero)
    return total


def block(term: Term, switches: Sequence[Switch], x: np.ndarray, whole: bool) -> Block:
    """`whole` says that all times are whole numbers, where high harmonics coincide with low ones."""
    scale = weight(term, switches, x)[:, None]
    parts = [_wandering(factor, x) for factor in term.factors if factor.name in ("EXP", "RW", "SE", "RQ")]
    if term.periods:
        frequencies, shares = spectrum(term, whole)
        _check(2 * len(frequencies) * math.prod(len(part.decay) for part in parts))
        columns = waves(x, frequencies)
        columns *= np.sqrt(np.tile(shares, 2))
        columns *= scale
        scale = columns
    return reduce(_product, parts, Block(scale, scale, np.zeros(scale.shape[1])))


def waves(x: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """(n, 2F): the cosines, then the sines."""
    phase = np.outer(x, 2 * np.pi * frequencies)
    out = np.empty((len(x), 2 * len(frequencies)))
    np.cos(phase, out=out[:, : len(frequencies)])
    np.sin(phase, out=out[:, len(frequencies) :])
    return out


def spectrum(term: Term, whole: bool, tail: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies of a term's PERs, and each one's share of the variance: Iₖ(ℓ⁻²) for a PER's kth harmonic."""
    frequencies: np.ndarray = np.zeros(1)
    shares: np.ndarray = np.ones(1)
    factors: Any = term.factors
    for factor in (factor for factor in factors if factor.name == "PER"):
        harmonics = np.arange(1, 8 + int(6 / factor.lengthscale))
        own = ive(harmonics, factor.lengthscale**-2)
        frequencies = np.abs(np.add.outer(frequencies, np.append(harmonics, -harmonics) / factor.period)).ravel()
        shares = np.outer(shares, np.tile(own / own.sum() / 2, 2)).ravel()
    frequencies = np.abs(frequencies - frequencies.round()) if whole else frequencies
    _, first, places = np.unique(frequencies.round(12), return_index=True, return_inverse=True)
    shares = np.bincount(places, shares)
    order = np.argsort(shares)
    tail = (_TAIL if is_fixed(term) else _DRIFTING_TAIL) if tail is None else tail
    kept = np.sort(order[np.cumsum(shares[order]) >= tail])
    return frequencies[first][kept], shares[kept]


def _wandering(factor: Any, x: np.ndarray) -> Block:
    length = factor.lengthscale
    if factor.name in ("EXP", "RW"):
        size = np.full((len(x), 1), math.sqrt(length / 2) if factor.name == "RW" else 1.0)
        return Block(size, size, np.array([1 / length]))
    if factor.name == "RQ":
        parts = [
            (_wandering(Base("SE", lengthscale=length / math.sqrt(g)), x), w) for g, w in _rq_mixture(factor.alpha)
        ]
        u, v = np.hstack([w * part.u for part, w in parts]), np.hstack([part.v for part, _ in parts])
        return Block(u, v, np.concatenate([part.decay for part, _ in parts]))
    rates, sizes = SE_RATES, SE_SIZES
    turning = np.exp(-1j * np.outer(x, rates.imag / length))
    u = sizes * turning
    return Block(np.hstack([u.real, u.imag]), np.hstack([turning.real, turning.imag]), np.tile(rates.real / length, 2))


def _rq_mixture(alpha: float) -> list[tuple[float, float]]:
    """RQ is the mean of exp(−gτ²/2ℓ²) over g ~ Gamma(α, rate α). Nodes and weights, evenly spaced in log g."""
    step = min(1.1, 1.1 / math.sqrt(alpha))
    logs = np.arange(-24, 8) * step
    weights = np.exp(alpha * (logs - np.exp(logs) + 1))
    weights[0] /= 1 - math.exp(-alpha * step)  # the rest of the geometric tail
    kept = weights > 1e-4 * weights.sum()
    return list(zip(np.exp(logs[kept]).tolist(), (weights[kept] / weights[kept].sum()).tolist(), strict=True))


def _product(a: Block, b: Block) -> Block:
    _check(len(a.decay) * len(b.decay))
    u, v = ((p[:, :, None] * q[:, None, :]).reshape(len(p), -1) for p, q in ((a.u, b.u), (a.v, b.v)))
    return Block(u, v, np.add.outer(a.decay, b.decay).ravel())


def _check(columns: int) -> None:
    if columns > _MAX_COLUMNS:
        raise InputError(
            "This kernel is too intricate for a series this long. Use EXP*PER in place of SE*PER or RQ*PER, "
            "or give PER a longer lengthscale."
        )
