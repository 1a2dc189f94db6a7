"""The state-space solver: O(n) time and memory, for any times, gates and lines.

A mode that decays is one or two states, and one that does not is one or two columns X of a linear regression:

    K = T + XXᵀ,  Tᵢⱼ = Σₐ Uᵢₐ Vⱼₐ exp(−cₐ(xᵢ − xⱼ)) below the diagonal,  K⁻¹ = T⁻¹ − ZZᵀ,  Z = T⁻¹X(I + XᵀT⁻¹X)^(−½)

With eᵢ = exp(−iωxᵢ) and the term's weight u, a mode has U = u s e, V = u e or X = u √s e, split into real and
imaginary parts. The background's steps are one more state, with U = 1 and V = their running sum, that never decays.
The likelihood is differentiated in reverse by U, V, X and the diagonal, then by θ through the modes.
"""

from typing import NamedTuple

import numpy as np

from statistician.gp.native import add_cross, add_scaled, backward_solve, cholesky, compiled, dot, forward_solve, zeros
from statistician.gp.plan import NOISE, Plan
from statistician.gp.solvers.modes import term_modes
from statistician.gp.solvers.recursions import factor, factor_adjoint, pair_sums, sweep
from statistician.gp.solvers.tables import Table, weights

LEAST_COST = 200_000.0  # under this, another solver is not worth comparing with
_MAX_LEVERAGE = 1e9  # past this, Woodbury's identity loses more digits than another solver would
_MODE_COST = 34  # nanoseconds a row


class Form(NamedTuple):
    u: Table  # each term's weight by row
    noise: np.ndarray  # (n,) variances
    modes: np.ndarray  # as in `modes`
    places: np.ndarray  # (M, 3): the mode's term, its first state or column, and how many it has
    states: int  # with the background's walk, which comes last
    columns: int  # with the level's and the background's, which come last
    is_complete: bool
    is_coarse: bool  # no other solver can take over, so this one approximates more and does not decline


@compiled
def arrange(plan: Plan, theta: np.ndarray, x: np.ndarray, rival: float, most: int) -> Form:
    """Incomplete when it would need over `most` modes, or surely cost more than the `rival` solver."""
    u, n = weights(plan, theta, x), len(x)
    most, coarse = int(min(rival / n / _MODE_COST, most)), rival == np.inf
    noise, whole, ascends = np.empty(n), True, True
    for i in range(n):
        noise[i], whole, ascends = plan.jitter, whole and x[i] == np.floor(x[i]), ascends and x[i] >= x[max(i - 1, 0)]
        noise[i] += plan.row_noise[i] if len(plan.row_noise) else 0.0
        for term in range(len(plan.terms)):
            noise[i] += u.values[term, i] * u.values[term, i] * (plan.terms[term, 0] == NOISE)
    modes, places = np.empty((most, 2, plan.n_free + 1), np.complex128), np.empty((most, 3), np.int64)
    count = states = columns = 0
    for term in range(len(plan.terms)):
        if plan.terms[term, 0] == NOISE:
            continue
        exposure = 0.0
        for i in range(n):
            exposure += u.values[term, i] * u.values[term, i] / noise[i]
        own = term_modes(plan, theta, term, max(x[-1] - x[0], 1.0), whole, exposure, coarse, most - count)
        if count + len(own) > most or not (ascends and exposure < np.inf):
            return Form(u, noise, modes[:0], places[:0], 0, 0, False, coarse)
        for mode in own:
            for k in range(modes.shape[2]):
                modes[count, 0, k], modes[count, 1, k] = mode[0, k], mode[1, k]
            width, decays = 1 + (mode[1, 0].imag != 0), mode[1, 0].real > 0
            places[count, 0], places[count, 1], places[count, 2] = term, states if decays else columns, width
            states, columns, count = states + width * decays, columns + width * (not decays), count + 1
    states, columns = states + (len(plan.walk) > 0), columns + 1 + len(plan.columns)
    return Form(u, noise, modes[:count], places[:count], states, columns, ascends, coarse)


@compiled
def cost(form: Form) -> float:
    """Of one evaluation with derivatives, in nanoseconds on a typical core."""
    d, m = form.states, form.columns
    per_row = 55 + _MODE_COST * len(form.modes) + d * (55 + 0.7 * d) + 0.09 * m * m
    return 25_000 + len(form.noise) * per_row if form.is_complete else np.inf


@compiled
def _steps(rate: complex, x: np.ndarray, out: np.ndarray) -> None:
    """exp(−λ(xᵢ − xᵢ₋₁)), worked out again only when the gap changes."""
    gap, step = 0.0, 1.0 + 0j
    for i in range(len(x)):
        if i and x[i] - x[i - 1] != gap:
            gap = x[i] - x[i - 1]
            step = np.exp(max(-rate.real * gap, -40.0)) * complex(np.cos(rate.imag * gap), -np.sin(rate.imag * gap))
        out[i] = step


@compiled
def waves_from(form: Form, x: np.ndarray, origin: float) -> np.ndarray:
    """(M, n): e, with time counted from `origin`."""
    waves = np.empty((len(form.modes), len(x)), np.complex128)
    for j in range(len(waves)):
        _steps(1j * form.modes[j, 1, 0].imag, x, waves[j])
        waves[j, 0] = np.exp(-1j * form.modes[j, 1, 0].imag * (x[0] - origin))
    for i in range(1, len(x)):  # the modes are inside, so that their products overlap in the processor
        for j in range(len(waves)):
            waves[j, i] *= waves[j, i - 1]
    return waves


@compiled
def _put(target: np.ndarray, place: np.ndarray, size: complex, weight: np.ndarray, wave: np.ndarray) -> None:
    for i in range(len(wave)):
        value = size * wave[i] * weight[i]
        target[i, place[1] + place[2] - 1] = value.imag
        target[i, place[1]] = value.real


@compiled
def expand(form: Form, weight: np.ndarray, waves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """U and V (n, d), the decays (d,), and X with a spare column (n, m + 1). The background's places are left at 0."""
    n, d = weight.shape[1], form.states
    u, v, decay, z = zeros(n, d), zeros(n, d), zeros(1, d)[0], zeros(n, form.columns + 1)
    for j in range(len(waves)):
        place, size, own = form.places[j], form.modes[j, 0, 0], weight[form.places[j, 0]]
        if form.modes[j, 1, 0].real > 0:
            decay[place[1]] = decay[place[1] + place[2] - 1] = form.modes[j, 1, 0].real
            _put(u, place, np.exp(size), own, waves[j])
            _put(v, place, 1.0 + 0j, own, waves[j])
        else:
            _put(z, place, np.exp(size / 2), own, waves[j])
    return u, v, decay, z


@compiled
def _solve(
    x: np.ndarray, decay: np.ndarray, u: np.ndarray, w: np.ndarray, variance: np.ndarray, rows: np.ndarray, back: bool
) -> None:
    """Overwrite `rows` (n, m) with D^(−½)L⁻¹ rows or, `back`, with L⁻ᵀD^(−½) rows, where T = LDLᵀ."""
    state = zeros(len(decay), rows.shape[1])
    if len(decay) and not back:
        sweep(x, decay, u, w, rows, rows, -1.0, state, x[0], back)
    for i in range(len(rows)):
        scale = 1 / np.sqrt(variance[i])
        for k in range(rows.shape[1]):
            rows[i, k] *= scale
    if len(decay) and back:
        sweep(x, decay, w, u, rows, rows, -1.0, state, x[-1], back)


@compiled
def evaluate(
    plan: Plan, form: Form, x: np.ndarray, y: np.ndarray, ceiling: float, gradient: np.ndarray, info: np.ndarray
) -> float:
    """As `dense.evaluate`, and NaN to decline."""
    n, m, waves = len(x), form.columns, waves_from(form, x, x[0])
    u, v, decay, z = expand(form, form.u.values, waves)
    if len(plan.walk):
        for i in range(n):
            u[i, -1], v[i, -1] = 1.0, plan.walk[i]
    for i in range(n):
        z[i, m - 1], z[i, m] = np.sqrt(plan.level), y[i]
        for known in range(len(plan.columns)):
            z[i, m - 2 - known] = plan.columns[known, i]

    # The last pivot of [I + XᵀT⁻¹X, XᵀT⁻¹y; ·, yᵀT⁻¹y] is √(yᵀK⁻¹y).
    variance, w, _ = factor(x, decay, u, v, form.noise)
    _solve(x, decay, u, w, variance, z, np.bool_(False))  # type: ignore[arg-type]
    gram, largest = zeros(m + 1, m + 1), 0.0
    add_cross(gram, 1.0, z, z)
    for k in range(m + 1):
        gram[k, k] += k < m
        largest = max(largest, gram[k, k])
    value = cholesky(gram) + n * np.log(2 * np.pi)
    pivot = gram[m, m]
    for i in range(n):
        value += np.log(variance[i])
    value = (value - 2 * np.log(pivot) + pivot * pivot) / 2
    if not (largest < _MAX_LEVERAGE or form.is_coarse):
        return np.nan
    if not value < ceiling:
        return value

    forward_solve(gram, z)
    _solve(x, decay, u, w, variance, z, np.bool_(True))  # type: ignore[arg-type]
    alpha, by_x = np.empty(n), z.copy()
    for i in range(n):
        alpha[i] = z[i, m] = z[i, m] * pivot
        by_x[i, m] = alpha[i] * pivot
    backward_solve(gram, by_x)  # K⁻¹X − ααᵀX
    by_u, by_v, by_diagonal = factor_adjoint(x, decay, u, v, w, variance)
    pair_sums(x, decay, v, z, by_u, np.bool_(False))  # type: ignore[arg-type]
    pair_sums(x, decay, u, z, by_v, np.bool_(True))  # type: ignore[arg-type]
    for i in range(n):
        by_diagonal[i] -= dot(z[i], z[i]) / 2
    _add_gradient(gradient, plan, form, x, waves, by_u, by_v, by_x, by_diagonal)

    if len(info):
        directions, overlap = _directions(plan, form, x, waves, alpha), zeros(m + 1, plan.n_free)
        add_cross(overlap, 1.0, z, directions)
        add_cross(info, -0.5, overlap[:m], overlap[:m])
        _solve(x, decay, u, w, variance, directions, np.bool_(False))  # type: ignore[arg-type]
        add_cross(info, 0.5, directions, directions)
    return value


@compiled
def _add_gradient(
    gradient: np.ndarray,
    plan: Plan,
    form: Form,
    x: np.ndarray,
    waves: np.ndarray,
    by_u: np.ndarray,
    by_v: np.ndarray,
    by_x: np.ndarray,
    by_diagonal: np.ndarray,
) -> None:
    """A mode adds Re(G₀ d log s − G₁ dλ). With W = K⁻¹ − ααᵀ and Cᵢⱼ = Wᵢⱼ uᵢuⱼ s exp(−λ(xᵢ − xⱼ)) over i ≥ j,

    G₀ = Σ Cᵢⱼ, with half the diagonal, and G₁ = Σ (xᵢ − xⱼ) Cᵢⱼ, which needs only C's sums by row and by column.
    """
    by_row = zeros(len(plan.terms), len(x))
    for term in range(len(plan.terms)):
        if plan.terms[term, 0] == NOISE:
            for i in range(len(x)):
                by_row[term, i] = 2 * by_diagonal[i] * form.u.values[term, i]
    for j in range(len(waves)):
        term, a, width = form.places[j]
        weight, sums, wave, size = form.u.values[term], by_row[term], waves[j], np.exp(form.modes[j, 0, 0])
        b, turns, root = a + width - 1, width - 1.0, np.sqrt(size.real)
        g0 = g1 = 0j
        for i in range(len(x)):
            if form.modes[j, 1, 0].real > 0:
                row = size * wave[i] * complex(by_u[i, a], -turns * by_u[i, b])
                column = (wave[i] * complex(by_v[i, a], -turns * by_v[i, b])).conjugate()
                diagonal = size * (by_diagonal[i] * weight[i])
                g0 += (row + diagonal) * weight[i]
                g1 += (row - column) * (weight[i] * (x[i] - x[0]))
                sums[i] += (row + column + 2 * diagonal).real
            else:
                row = wave[i] * complex(by_x[i, a] * root, -turns * by_x[i, b] * root)
                g0 += row.real * weight[i] / 2
                g1 += complex(0.0, row.imag * weight[i] * (x[i] - x[0]))
                sums[i] += row.real
        for k in range(len(gradient)):
            gradient[k] += (g0 * form.modes[j, 0, k + 1] - g1 * form.modes[j, 1, k + 1]).real
    for k in range(len(form.u.slopes)):
        gradient[form.u.owners[k, 1]] += dot(form.u.slopes[k], by_row[form.u.owners[k, 0]])


@compiled
def _convolve(rate: complex, x: np.ndarray, wave: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (3, n): Aᵢ = Σⱼ exp(−λ|xᵢ − xⱼ|) sourceⱼ, then the same with a factor |xᵢ − xⱼ|, then scratch.

    Of a mode that does not decay, only Re A and Im B are needed, and they are sums over all rows at once.
    """
    n, plain, lagged = len(x), 0j, 0j
    if rate.real == 0:
        for i in range(n):
            plain += wave[i].conjugate() * source[i]
            lagged += wave[i].conjugate() * (source[i] * (x[i] - x[0]))
        for i in range(n):
            out[0, i], out[1, i] = wave[i] * plain, wave[i] * (plain * (x[i] - x[0]) - lagged)
        return
    _steps(rate, x, out[2])
    for i in range(n):
        lagged = out[2, i] * (lagged + plain * (x[i] - x[max(i - 1, 0)]))
        plain = out[2, i] * plain + source[i]
        out[0, i], out[1, i] = plain, lagged
    plain = lagged = 0j
    for i in range(n - 1, 0, -1):
        plain += source[i]
        lagged = out[2, i] * (lagged + plain * (x[i] - x[i - 1]))
        plain *= out[2, i]
        out[0, i - 1] += plain
        out[1, i - 1] += lagged


@compiled
def _add_real(out: np.ndarray, weight: np.ndarray, first: complex, second: complex, sums: np.ndarray) -> None:
    """out += weight × Re(first A + second B)."""
    for i in range(len(out)):
        out[i] += weight[i] * (first * sums[0, i] + second * sums[1, i]).real


@compiled
def _directions(plan: Plan, form: Form, x: np.ndarray, waves: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """(n, P): the vectors (∂K/∂θ)α of the average information."""
    n, u = len(x), form.u
    v, source, sums = zeros(plan.n_free, n), np.empty(n), np.empty((3, n), np.complex128)
    for j in range(len(waves)):
        term, size, rate = form.places[j, 0], np.exp(form.modes[j, 0, 0]), form.modes[j, 1, 0]
        for row in range(-1, len(u.slopes)):
            if row >= 0 and u.owners[row, 0] != term:
                continue
            weight = u.values[term] if row < 0 else u.slopes[row]
            for i in range(n):
                source[i] = weight[i] * alpha[i]
            _convolve(rate, x, waves[j], source, sums)
            if row >= 0:
                _add_real(v[u.owners[row, 1]], u.values[term], size, 0j, sums)
                continue
            for k in range(plan.n_free):
                if form.modes[j, 0, k + 1] != 0 or form.modes[j, 1, k + 1] != 0:
                    _add_real(v[k], weight, size * form.modes[j, 0, k + 1], -size * form.modes[j, 1, k + 1], sums)
            for other in range(len(u.slopes)):
                if u.owners[other, 0] == term:
                    _add_real(v[u.owners[other, 1]], u.slopes[other], size, 0j, sums)
    for row in range(len(u.slopes)):
        if plan.terms[u.owners[row, 0], 0] == NOISE:
            for i in range(n):
                source[i] = u.slopes[row, i] * u.values[u.owners[row, 0], i] * alpha[i]
            add_scaled(v[u.owners[row, 1]], 2.0, source)
    by_row = np.empty((n, plan.n_free))
    for i in range(n):
        for k in range(plan.n_free):
            by_row[i, k] = v[k, i]
    return by_row
