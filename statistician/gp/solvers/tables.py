"""Every term as diag(u) T diag(u), tabulated with its derivatives: u by row, and T by lag.

T is a table k(lag) for a stationary term, all ones for a rank-one term, and the identity for noise. A stationary
term's size is in k; any other's is in u.
"""

from typing import NamedTuple

import numpy as np

from statistician.gp.native import add_scaled, compiled, multiply, zeros
from statistician.gp.plan import AFTER, DAMP, EXP, HINGE, INSIDE, LINE, PER, RQ, SE, STATIONARY, Plan
from statistician.kernels.expression import DAMP_MEMORY

_DEEPEST = -80.0  # exponents stop here, short of the subnormal numbers on which processors crawl


class Table(NamedTuple):
    values: np.ndarray  # (T, m): k with m lags, or u with m rows
    slopes: np.ndarray  # (D, m): derivatives of one term's values by one free parameter
    owners: np.ndarray  # (D, 2): that term and that parameter


@compiled
def _periodic(period: float, lengthscale: float, lags: np.ndarray, out: np.ndarray) -> None:
    """k = 1 − g/ḡ, where g = exp(z(cos(2πτ/p) − 1)) − 1 and ḡ = e⁻ᶻI₀(z) − 1 is its mean over a cycle."""
    z = 1 / (lengthscale * lengthscale)
    nodes = 8 + int(5 / lengthscale)  # the midpoint rule's error is about exp(−2 nodes²/z)
    mean = mean_slope = 0.0
    for node in range(nodes):
        drop = z * (np.cos(np.pi * (node + 0.5) / nodes) - 1)
        mean += np.expm1(drop) / nodes
        mean_slope += drop * np.exp(drop) / nodes
    for i in range(len(lags)):
        phase = 2 * np.pi * lags[i] / period
        drop = z * (np.cos(phase) - 1)
        g = np.expm1(drop)
        out[0, i] = 1 - g / mean
        out[1, i] = -(g + 1) * z * np.sin(phase) * phase / mean
        out[2, i] = 2 * (drop * (g + 1) - g * mean_slope / mean) / mean


@compiled
def _stationary(code: int, first: float, second: float, lags: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (4, L) with a factor's values, then its derivatives by each log parameter."""
    if code == PER:
        _periodic(first, second, lags, out)
        return
    for i in range(len(lags)):
        r = lags[i] / first
        if code == SE:
            out[0, i] = np.exp(max(-r * r / 2, _DEEPEST))
            out[1, i] = out[0, i] * r * r
        elif code == RQ:
            q = r * r / (2 * second)
            out[0, i] = np.exp(max(-second * np.log1p(q), _DEEPEST))
            out[1, i] = out[0, i] * r * r / (1 + q)
            out[2, i] = out[0, i] * second * (q / (1 + q) - np.log1p(q))
        elif code == DAMP:
            slow, fast = np.exp(max(-r / DAMP_MEMORY, _DEEPEST)), np.exp(max(-r, _DEEPEST))
            out[0, i], out[1, i] = (
                (DAMP_MEMORY * slow - fast) / (DAMP_MEMORY - 1),
                r * (slow - fast) / (DAMP_MEMORY - 1),
            )
        elif code == EXP:
            out[0, i] = np.exp(max(-r, _DEEPEST))
            out[1, i] = out[0, i] * r
        else:
            out[0, i] = np.exp(max(-r, _DEEPEST)) * first / 2
            out[1, i] = out[0, i] * (r + 1)


@compiled
def _logistic(value: float) -> float:
    return 1 / (1 + np.exp(min(max(-value, _DEEPEST / 2), -_DEEPEST / 2)))


@compiled
def _weight(factor: np.ndarray, plan: Plan, theta: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (4, n) with a line's or a gate's values, then its derivatives by each parameter."""
    code, first = factor[1], theta[factor[2]]
    cosine, sine = np.cos(first), np.sin(first)
    width = np.exp(theta[factor[4] if code >= INSIDE else factor[3]])
    for i in range(len(x)):
        if code == LINE:
            z = (x[i] - plan.centre) / plan.spread
            out[0, i], out[1, i] = cosine + sine * z, cosine * z - sine
        elif code == HINGE:
            out[0, i], out[1, i] = (x[i] - first) / plan.spread, -1 / plan.spread
        else:
            rise = (x[i] - first) / width
            s = _logistic(rise)
            if code < INSIDE:
                out[1, i], out[2, i] = -s * (1 - s) / width, -s * (1 - s) * rise
            else:
                fall = (theta[factor[3]] - x[i]) / width
                closing = _logistic(fall)
                by_rise, by_fall = s * closing * (1 - s), s * closing * (1 - closing)
                out[1, i], out[2, i], out[3, i] = -by_rise / width, by_fall / width, -by_rise * rise - by_fall * fall
                s *= closing
            out[0, i] = s
            if code != AFTER and code != INSIDE:
                out[0, i], out[1, i], out[2, i], out[3, i] = 1 - s, -out[1, i], -out[2, i], -out[3, i]


@compiled
def _table(plan: Plan, theta: np.ndarray, points: np.ndarray, by_lag: bool) -> Table:
    values = zeros(len(plan.terms), len(points))
    slopes = zeros(len(plan.terms) + 3 * len(plan.factors), len(points))
    owners = np.empty((len(slopes), 2), np.int64)
    piece = zeros(4, len(points))
    count = 0
    for term in range(len(plan.terms)):
        first, size = count, plan.terms[term, 2]
        holds_size = (plan.terms[term, 0] == STATIONARY) == by_lag
        power = 2.0 if by_lag else 1.0
        start = np.exp(power * theta[size]) if holds_size else 1.0
        for i in range(len(points)):
            values[term, i] = start
        if holds_size and size < plan.n_free:
            add_scaled(slopes[count], power, values[term])
            owners[count, 0], owners[count, 1] = term, size
            count += 1
        for row in range(len(plan.factors)):
            factor = plan.factors[row]
            if factor[0] != term or (factor[1] < LINE) != by_lag:
                continue
            if by_lag:
                _stationary(factor[1], np.exp(theta[factor[2]]), np.exp(theta[factor[3]]), points, piece)
            else:
                _weight(factor, plan, theta, points, piece)
            # The product rule, one factor at a time. Nothing is divided, because a factor may be zero.
            for earlier in range(first, count):
                multiply(slopes[earlier], piece[0])
            for own in range(3):
                if 0 <= factor[2 + own] < plan.n_free:
                    add_scaled(slopes[count], 1.0, values[term])
                    multiply(slopes[count], piece[1 + own])
                    owners[count, 0], owners[count, 1] = term, factor[2 + own]
                    count += 1
            multiply(values[term], piece[0])
    return Table(values, slopes[:count], owners[:count])


@compiled
def tabulate(plan: Plan, theta: np.ndarray, lags: np.ndarray, x: np.ndarray) -> tuple[Table, Table]:
    """The tables k and u."""
    # np.bool_ keeps numba from compiling `_table` once for each literal.
    return _table(plan, theta, lags, np.bool_(True)), _table(plan, theta, x, np.bool_(False))  # type: ignore[arg-type]


@compiled
def weights(plan: Plan, theta: np.ndarray, x: np.ndarray) -> Table:
    """The table u alone."""
    return _table(plan, theta, x, np.bool_(False))  # type: ignore[arg-type]
