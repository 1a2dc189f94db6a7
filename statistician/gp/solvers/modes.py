"""Each term's stationary part as a sum of damped waves, with their derivatives:

    k(τ) = Re Σⱼ sⱼ exp(−λⱼτ) for τ ≥ 0,  λ = decay + i × angular frequency

A table of modes is complex, (M, 2, 1 + P): log s and λ, each followed by its derivatives by the P free parameters.
The modes of a product are then sums of its factors' rows. EXP, RW and DAMP are exact. PER keeps the harmonics that the
noise does not hide. SE is a Fourier series or, where that is long, a rational approximation to its spectrum. RQ is a
mixture of SEs.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial

from statistician.gp.native import compiled
from statistician.gp.plan import DAMP, EXP, LINE, PER, RQ, RW, STATIONARY, Plan
from statistician.kernels.expression import DAMP_MEMORY

_MOST_WAVES = 2_000
_UNSEEN = 1e-4  # nats; a mode that moves the log likelihood by less is left out
_PADE_ERROR = 1.3e-5  # the largest in the spectrum, over the spectrum's peak
_COARSE_VISIBILITY = 1e6  # with no other solver to turn to, modes under this share of their term are left out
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


_SE_RATES, _SE_SIZES = _se_exponentials()
_LOG_SIZES = np.log(_SE_SIZES)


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
def _smooth(plan: Plan, length: float, by_length: int, span: float, visibility: float, coarse: bool) -> np.ndarray:
    """SE. Made periodic in L, it has sₖ = 2ℓ√(2π)/L exp(−ωₖ²ℓ²/2) at ωₖ = 2πk/L, and half that at k = 0."""
    reach = np.sqrt(2 * np.log(max(visibility, 1e4)))  # in lengthscales, and for the spectrum in their inverses
    lap = span + reach * length
    count = int(min(reach * lap / length / (2 * np.pi), _MOST_WAVES)) + 2
    # Each of about span/ℓ frequencies moves the log likelihood by its error over the noise, with a random sign.
    peak = visibility * _UNSEEN * np.sqrt(2 * np.pi) * length / span
    if count > _FEW_WAVES and (coarse or _PADE_ERROR * peak * np.sqrt(span / length) < 0.05):
        modes = _blank(len(_SE_RATES), plan)
        for k in range(len(modes)):
            modes[k, 0, 0], modes[k, 1, 0] = _LOG_SIZES[k], _SE_RATES[k] / length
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
def _scale_mixture(
    plan: Plan, theta: np.ndarray, factor: np.ndarray, span: float, visibility: float, coarse: bool, most: int
) -> np.ndarray:
    """RQ, the mean of exp(−gτ²/2ℓ²) over g ~ Gamma(α, rate α), by the trapezium rule in log g."""
    length, alpha, spare = np.exp(theta[factor[2]]), np.exp(theta[factor[3]]), plan.n_free + 1
    step = 0.8 / np.sqrt(1 + alpha / 2)
    logs = np.empty(int((14 / alpha + 6) / step) + 9)
    total = total_slope = 0.0
    for k in range(len(logs)):
        logs[k] = (8 - k) * step
        exponent = alpha * (logs[k] - np.exp(logs[k]) + 1)  # the log weight, and its derivative by log α
        total, total_slope = total + np.exp(exponent), total_slope + np.exp(exponent) * exponent
    modes, count = _blank(most + 1, plan), 0
    for log in logs:
        exponent, own_length = alpha * (log - np.exp(log) + 1), length * np.exp(min(-log / 2, 100.0))
        seen = visibility * np.exp(exponent) / total
        if seen > 1 and count <= most:
            own = _blank(1, plan)
            if own_length < 30 * span:  # a slower one is a constant
                own = _smooth(plan, own_length, min(factor[2] + 1, spare), span, seen, coarse)
            for mode in own:
                mode[0, 0] += exponent - np.log(total)
                mode[0, min(factor[3] + 1, spare)] += exponent - total_slope / total
                count = _gather(modes, count, mode)
    return modes[:count]


@compiled
def _is_real(mode: np.ndarray) -> bool:
    """With its derivatives: two equal periods cancel, but stop doing so when either moves."""
    total = 0.0
    for k in range(mode.shape[1]):
        total += abs(mode[0, k].imag) + abs(mode[1, k].imag)
    return total == 0


@compiled
def _is_near(a: complex, b: complex) -> bool:
    return abs(a.real - b.real) + abs(a.imag - b.imag) < 1e-13


@compiled
def _gather(modes: np.ndarray, count: int, mode: np.ndarray) -> int:
    """Add a mode to the first `count`, as part of one with the same λ if there is one. Returns the new count."""
    for other in modes[: count if mode[0, 0].imag == 0 else 0]:
        k = 0
        while k < mode.shape[1] - 1 and _is_near(other[1, k], mode[1, k]):
            k += 1
        if k == mode.shape[1] - 1 and other[0, 0].imag == 0:
            ratio = np.exp((mode[0, 0] - other[0, 0]).real)
            other[0, 0] += np.log1p(ratio)
            for k in range(1, mode.shape[1]):
                other[0, k] = (other[0, k] + ratio * mode[0, k]) / (1 + ratio)
            return count
    for row in range(2 if count < len(modes) else 0):
        for k in range(mode.shape[1]):
            modes[count, row, k] = mode[row, k]
    return min(count + 1, len(modes))


@compiled
def _product(a: np.ndarray, b: np.ndarray, least: float, whole: bool, most: int, plan: Plan) -> np.ndarray:
    """Re a Re b = ½ Re ab + ½ Re a b̄, without the modes whose log size is under `least`.

    Frequencies are made positive and, at whole times, at most π, so that those which coincide can be gathered.
    """
    modes, mode, count = _blank(min(2 * len(a) * len(b), most + 1), plan), _blank(1, plan)[0], 0
    for i in range(len(a)):
        for j in range(len(b)):
            both_turn = not (_is_real(a[i]) or _is_real(b[j]))
            for mirrored in range(1 + both_turn if count <= most and (a[i, 0, 0] + b[j, 0, 0]).real > least else 0):
                turn = a[i, 1, 0].imag + (1 - 2 * mirrored) * b[j, 1, 0].imag
                turn -= 2 * np.pi * np.floor(turn / (2 * np.pi) + 0.5 - 1e-9) * whole
                for row in range(2):
                    for k in range(a.shape[2]):
                        entry = a[i, row, k] + (b[j, row, k].conjugate() if mirrored else b[j, row, k])
                        mode[row, k] = entry.conjugate() if turn < 0 else entry
                mode[0, 0] -= np.log(2) * both_turn
                mode[1, 0] = complex(mode[1, 0].real, abs(turn))
                count = _gather(modes, count, mode)
    return modes[:count]


@compiled
def term_modes(
    plan: Plan, theta: np.ndarray, term: int, span: float, whole: bool, exposure: float, coarse: bool, most: int
) -> np.ndarray:
    """More than `most`, for a term with no short form. `exposure` is Σ u²/noise over the rows."""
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
    visibility = min(np.exp(modes[0, 0, 0].real) * exposure / _UNSEEN, _COARSE_VISIBILITY if coarse else 1e15)
    visibility = max(visibility, 1e4)
    least = modes[0, 0, 0].real - np.log(visibility)
    for factor in plan.factors:
        if factor[0] != term or factor[1] >= LINE:
            continue
        first, by_first = np.exp(theta[factor[2]]), min(factor[2] + 1, spare)
        if factor[1] == PER:
            own = _harmonics(plan, first, np.exp(theta[factor[3]]), by_first, min(factor[3] + 1, spare), whole)
        elif factor[1] == EXP or factor[1] == RW:
            own = _blank(1, plan)
            own[0, 1, 0], own[0, 1, by_first] = 1 / first, -1 / first
        elif factor[1] == DAMP:
            own = _blank(2, plan)
            own[0, 0, 0], own[1, 0, 0] = -np.log1p(-1 / DAMP_MEMORY), complex(-np.log(DAMP_MEMORY - 1), np.pi)
            own[0, 1, 0], own[0, 1, by_first] = 1 / first / DAMP_MEMORY, -1 / first / DAMP_MEMORY
            own[1, 1, 0], own[1, 1, by_first] = 1 / first, -1 / first
        elif factor[1] == RQ:
            own = _scale_mixture(plan, theta, factor, span, visibility, coarse, most)
        else:
            own = _smooth(plan, first, by_first, span, visibility, coarse)
        if factor[1] != PER and len(own) > most:
            return own
        modes = _product(modes, own, least, whole, most, plan)
        if len(modes) > most:
            break
    return modes
