"""Each term's stationary part as a sum of damped waves, with their derivatives:

    k(τ) = Re Σⱼ sⱼ exp(−λⱼτ) for τ ≥ 0,  λ = decay + i × angular frequency

A table of modes is complex, (M, 2, 1 + P): log s and λ, each followed by its derivatives by the P free parameters.
The modes of a product are then sums of its factors' rows. EXP and RW are exact. PER keeps the harmonics that the noise
does not hide. SE is a Fourier series or, where that is long, a rational approximation to its spectrum.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial

from statistician.gp.native import compiled
from statistician.gp.plan import EXP, LINE, PER, RQ, RW, STATIONARY, Plan

MOST_MODES = 300
_UNSEEN = 1e-5  # nats; a mode that moves the log likelihood by less is left out
_PADE_ERROR = 1.3e-5  # the largest in the spectrum, over the spectrum's peak
_FEW_WAVES = 20  # these cost as much as the approximation's ten states


def _se_exponentials() -> tuple[np.ndarray, np.ndarray]:
    """Complex r and s with exp(−τ²/2) ≈ Re Σ s exp(−r|τ|), from the [2/10] Padé approximant of its spectrum.

    That approximant is positive, so the result is a true covariance.
    """

    def half(own: int, other: int, sign: int) -> Polynomial:
        terms = [math.comb(own, k) / math.perm(own + other, k) * (sign / 2) ** k for k in range(own + 1)]
        return Polynomial(terms)(Polynomial([0, 0, 1]))  # in ω²

    top, bottom = half(2, 10, -1), half(10, 2, 1)
    roots = np.asarray(bottom.roots(), complex)
    poles = roots[(roots.imag > 0) & (roots.real > 0)]
    return -1j * poles, 2j * math.sqrt(2 * math.pi) * top(poles) / bottom.deriv()(poles)


SE_RATES, SE_SIZES = _se_exponentials()
_LOG_SIZES = np.log(SE_SIZES)


@compiled
def _blank(count: int, plan: Plan) -> np.ndarray:
    """Its last column takes the derivatives by fixed parameters, and is never read."""
    return np.zeros((count, 2, plan.n_free + 2), np.complex128)


@compiled
def _harmonics(
    plan: Plan, period: float, lengthscale: float, by_period: int, by_length: int, whole: bool
) -> np.ndarray:
    """sₖ ∝ Iₖ(z) for z = ℓ⁻², from the ratios rₖ = Iₖ/Iₖ₋₁ = 1/(2k/z + rₖ₊₁). Also d log Iₖ/dz = k/z + rₖ₊₁."""
    z, count = 1 / (lengthscale * lengthscale), 12 + int(9 / lengthscale)
    ratios = np.zeros(count + 2)
    for k in range(count, 0, -1):
        ratios[k] = 1 / (2 * k / z + ratios[k + 1])
    # At whole times, the harmonics of a fixed whole period coincide with the lowest ones.
    lap = int(period) if whole and by_period > plan.n_free and period == int(period) else 2 * count + 1
    sizes, slopes = np.zeros(min(count, lap // 2) + 1), np.zeros(count + 1)
    size, total, total_slope = 1.0, 0.0, 0.0
    for k in range(1, count + 1):
        size *= ratios[k]
        place, slope = min(k % lap, lap - k % lap), size * (k / z + ratios[k + 1])
        sizes[place] += size
        slopes[place] += slope
        total, total_slope = total + size, total_slope + slope
    modes = _blank(len(sizes), plan)
    for k in range(len(sizes)):
        modes[k, 0, 0] = np.log(sizes[k] / total + 1e-300)
        modes[k, 0, by_length] = -2 * z * (slopes[k] / (sizes[k] + 1e-300) - total_slope / total)
        modes[k, 1, 0] = 2j * np.pi * k / period
        modes[k, 1, by_period] = -modes[k, 1, 0]
    return modes


@compiled
def _smooth(plan: Plan, length: float, by_length: int, span: float, visibility: float) -> np.ndarray:
    """SE. Made periodic in L, it has sₖ = 2ℓ√(2π)/L exp(−ωₖ²ℓ²/2) at ωₖ = 2πk/L, and half that at k = 0."""
    reach = np.sqrt(2 * np.log(max(visibility, 1e4)))  # in lengthscales, and for the spectrum in their inverses
    lap = span + reach * length
    count = int(min(reach * lap / length / (2 * np.pi), MOST_MODES)) + 2
    # Each of about span/ℓ frequencies moves the log likelihood by its error over the noise, with a random sign.
    peak = visibility * _UNSEEN * np.sqrt(2 * np.pi) * length / span
    if count > _FEW_WAVES and _PADE_ERROR * peak * np.sqrt(span / length) < 0.05:
        modes = _blank(len(SE_RATES), plan)
        for k in range(len(modes)):
            modes[k, 0, 0], modes[k, 1, 0] = _LOG_SIZES[k], SE_RATES[k] / length
            modes[k, 1, by_length] = -modes[k, 1, 0]
        return modes
    modes = _blank(count, plan)
    for k in range(count):
        turn = 2 * np.pi * k / lap
        square = turn * length * turn * length
        modes[k, 0, 0] = np.log((2 if k else 1) * length * np.sqrt(2 * np.pi) / lap) - square / 2
        modes[k, 0, by_length], modes[k, 1, 0] = 1 - square, 1j * turn
    return modes


@compiled
def _is_real(mode: np.ndarray) -> bool:
    """With its derivatives: two equal periods cancel, but stop doing so when either moves."""
    total = 0.0
    for k in range(mode.shape[1]):
        total += abs(mode[0, k].imag) + abs(mode[1, k].imag)
    return total == 0


@compiled
def _product(a: np.ndarray, b: np.ndarray, least: float, plan: Plan) -> np.ndarray:
    """Re a Re b = ½ Re ab + ½ Re a b̄, without the modes whose log size is under `least`."""
    modes, count = _blank(min(2 * len(a) * len(b), MOST_MODES + 1), plan), 0
    for i in range(len(a)):
        for j in range(len(b)):
            both_turn = not (_is_real(a[i]) or _is_real(b[j]))
            for mirrored in range(1 + both_turn):
                if count < len(modes) and (a[i, 0, 0] + b[j, 0, 0]).real > least:
                    for row in range(2):
                        for k in range(a.shape[2]):
                            other = b[j, row, k]
                            modes[count, row, k] = a[i, row, k] + (other.conjugate() if mirrored else other)
                    modes[count, 0, 0] -= np.log(2) * both_turn
                    count += 1
    return modes[:count]


@compiled
def term_modes(plan: Plan, theta: np.ndarray, term: int, span: float, whole: bool, exposure: float) -> np.ndarray:
    """More than MOST_MODES, for a term with no short form. `exposure` is Σ u²/noise over the rows."""
    modes, spare = _blank(1, plan), plan.n_free + 1
    if plan.terms[term, 0] != STATIONARY:
        return modes
    size = plan.terms[term, 2]
    modes[0, 0, 0], modes[0, 0, min(size + 1, spare)] = 2 * theta[size], 2.0
    for factor in plan.factors:
        if factor[0] == term and factor[1] == RW:
            modes[0, 0, 0] += theta[factor[2]] - np.log(2)
            modes[0, 0, min(factor[2] + 1, spare)] = 1.0
    # A mode of size s moves the log likelihood by about s × exposure.
    visibility = min(np.exp(modes[0, 0, 0].real) * exposure / _UNSEEN, 1e15)
    least = modes[0, 0, 0].real - np.log(max(visibility, 1e4))
    for factor in plan.factors:
        if factor[0] != term or factor[1] >= LINE:
            continue
        first, by_first = np.exp(theta[factor[2]]), min(factor[2] + 1, spare)
        if factor[1] == PER:
            own = _harmonics(plan, first, np.exp(theta[factor[3]]), by_first, min(factor[3] + 1, spare), whole)
        elif factor[1] == EXP or factor[1] == RW:
            own = _blank(1, plan)
            own[0, 1, 0], own[0, 1, by_first] = 1 / first, -1 / first
        elif factor[1] == RQ:
            own = _blank(MOST_MODES + 1, plan)
        else:
            own = _smooth(plan, first, by_first, span, visibility)
        if len(own) > MOST_MODES:
            return own
        modes = _product(modes, own, least, plan)
        if len(modes) > MOST_MODES:
            break
    return modes
