"""The recursions of a semiseparable matrix T = LDLᵀ, as in celerite (Foreman-Mackey et al., 2017).

Below the diagonal, Tᵢⱼ = Σₐ Uᵢₐ Vⱼₐ exp(−cₐ(xᵢ − xⱼ)), and L has the same form with W in place of V.
"""

import numpy as np

from statistician.gp.native import compiled


@compiled
def _fade(out: np.ndarray, decay: np.ndarray, gap: float) -> None:
    for a in range(len(decay)):
        out[a] = out[a - 1] if a and decay[a] == decay[a - 1] else np.exp(max(-decay[a] * gap, -40.0))


@compiled
def factor(
    x: np.ndarray, decay: np.ndarray, u: np.ndarray, v: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """D (n,), W (n, d), and S (d, d): what the rows explain of the state at the last of them. O(nd²).

    S ← PᵀSP for the decay P over the gap,  Dᵢ = Uᵢ·Vᵢ + noiseᵢ − UᵢᵀSUᵢ,  Wᵢ = (Vᵢ − SUᵢ)/Dᵢ,  S += DᵢWᵢWᵢᵀ.
    """
    n, d = u.shape
    variance, w, s, fade, last = np.empty(n), np.zeros((n, d)), np.zeros((d, d)), np.ones(d), np.zeros(d)
    gap, weight = 0.0, 0.0
    for i in range(n):
        if i and x[i] - x[i - 1] != gap:
            gap = x[i] - x[i - 1]
            _fade(fade, decay, gap)
        left = 0.0
        for a in range(d):
            total, own, fading = 0.0, weight * last[a], fade[a]
            for b in range(d):
                entry = (s[a, b] + own * last[b]) * fading * fade[b]
                s[a, b] = entry
                total += entry * u[i, b]
            w[i, a] = v[i, a] - total
            left += u[i, a] * w[i, a]
        weight = variance[i] = noise[i] + max(left, 0.0)
        for a in range(d):
            last[a] = w[i, a] = w[i, a] / weight
    for a in range(d):
        for b in range(d):
            s[a, b] += weight * last[a] * last[b]
    return variance, w, s


@compiled
def sweep(
    x: np.ndarray,
    decay: np.ndarray,
    read: np.ndarray,
    carry: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    sign: float,
    state: np.ndarray,
    origin: float,
    backwards: bool,
) -> None:
    """targetᵢ += sign × Σ over earlier j of (readᵢ · decayed carryⱼ) sourceⱼ, for (n, m) arrays. O(ndm).

    With `source` the same array as `target`, this solves a triangular system. `state` (d, m) holds the sum at time
    `origin`, and is left at the last row, so that rows can come in parts.
    """
    n, m = source.shape
    fade, row, gap = np.ones(len(decay)), np.zeros(m), 0.0
    for count in range(n):
        i = n - 1 - count if backwards else count
        if abs(x[i] - origin) != gap:
            gap = abs(x[i] - origin)
            _fade(fade, decay, gap)
        origin = x[i]
        if m == 1:
            total = 0.0
            for a in range(len(decay)):
                total += read[i, a] * fade[a] * state[a, 0]
            target[i, 0] += sign * total
            own = source[i, 0]
            for a in range(len(decay)):
                state[a, 0] = fade[a] * state[a, 0] + carry[i, a] * own
            continue
        for k in range(m):
            row[k] = target[i, k]
        for a in range(len(decay)):
            own = sign * read[i, a] * fade[a]
            for k in range(m):
                row[k] += own * state[a, k]
        for k in range(m):
            target[i, k] = row[k]
        for k in range(m):
            row[k] = source[i, k]
        for a in range(len(decay)):
            own, fading = carry[i, a], fade[a]
            for k in range(m):
                state[a, k] = fading * state[a, k] + own * row[k]


@compiled
def norms(
    x: np.ndarray, decay: np.ndarray, u: np.ndarray, w: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """eᵀT⁻¹e for each row i, where e is 1 at i alone, and where e is 1 from i on. O(nd²).

    The whitened e's later squares are FᵀNF + 2gᵀF + h in the sweep's state F, which is built up from the last row.
    """
    n, d = u.shape
    spike, step = np.empty(n), np.empty(n)
    quadratic, linear, fade, t = np.zeros((d, d)), np.zeros(d), np.ones(d), np.zeros(d)
    gap, constant = 0.0, 0.0
    for i in range(n - 1, -1, -1):
        if i < n - 1 and x[i + 1] - x[i] != gap:
            gap = x[i + 1] - x[i]
            _fade(fade, decay, gap)
        q, r = 1 / variance[i], 0.0
        for a in range(d):
            total = 0.0
            for b in range(d):
                quadratic[a, b] *= fade[a] * fade[b]
                total += quadratic[a, b] * w[i, b]
            t[a], linear[a] = total, linear[a] * fade[a]
            q += total * w[i, a]
            r += linear[a] * w[i, a]
        constant += q + 2 * r
        spike[i], step[i] = q, constant
        for a in range(d):
            linear[a] += t[a] - (q + r) * u[i, a]
            own, other = u[i, a], q * u[i, a] - t[a]
            for b in range(d):
                quadratic[a, b] += other * u[i, b] - own * t[b]
    return spike, step


@compiled
def factor_adjoint(
    x: np.ndarray, decay: np.ndarray, u: np.ndarray, v: np.ndarray, w: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derivatives of ½ log|T| by U and V (n, d) below the diagonal, and by the diagonal (n,). O(nd²).

    `factor` in reverse, where M is the derivative by S and t = SU:  V̄ = 2MW,  D̄ = 1/2D − WᵀMW,  t̄ = −V̄ − D̄U,
    M += ½(t̄Uᵀ + Ut̄ᵀ),  Ū = −2D̄t − SV̄. A second pass forwards rebuilds S, which would take nd² numbers to keep.
    """
    n, d = u.shape
    by_u, by_v, by_diagonal = np.zeros((n, d)), np.zeros((n, d)), np.empty(n)
    m, s, fade, by_t = np.zeros((d, d)), np.zeros((d, d)), np.ones(d), np.zeros(d)
    gap = 0.0
    for i in range(n - 1, -1, -1):
        later = min(i + 1, n - 1)
        if x[later] - x[i] != gap:
            gap = x[later] - x[i]
            _fade(fade, decay, gap)
        by_variance = 0.5 / variance[i]
        for a in range(d):
            total, own, other, fading = 0.0, by_t[a] / 2, u[later, a] / 2, fade[a]
            for b in range(d):
                entry = (m[a, b] + own * u[later, b] + other * by_t[b]) * fading * fade[b]
                m[a, b] = entry
                total += entry * w[i, b]
            by_v[i, a] = 2 * total
            by_variance -= total * w[i, a]
        by_diagonal[i] = by_variance
        for a in range(d):
            by_t[a] = -by_v[i, a] - by_variance * u[i, a]
    for i in range(1, n):
        if x[i] - x[i - 1] != gap:
            gap = x[i] - x[i - 1]
            _fade(fade, decay, gap)
        for a in range(d):
            total, own, fading = 0.0, variance[i - 1] * w[i - 1, a], fade[a]
            for b in range(d):
                entry = (s[a, b] + own * w[i - 1, b]) * fading * fade[b]
                s[a, b] = entry
                total += entry * by_v[i, b]
            by_u[i, a] = -2 * by_diagonal[i] * (v[i, a] - variance[i] * w[i, a]) - total
    return by_u, by_v, by_diagonal


@compiled
def pair_sums(
    x: np.ndarray, decay: np.ndarray, carry: np.ndarray, z: np.ndarray, target: np.ndarray, backwards: bool
) -> None:
    """targetᵢₐ −= Σ over earlier j of (zᵢ · zⱼ) × decayed carryⱼₐ, for z (n, m). O(ndm)."""
    n, m = z.shape
    state, fade, gap = np.zeros((len(decay), m)), np.ones(len(decay)), 0.0
    for count in range(n):
        i = n - 1 - count if backwards else count
        if count and abs(x[i] - x[i + 1 if backwards else i - 1]) != gap:
            gap = abs(x[i] - x[i + 1 if backwards else i - 1])
            _fade(fade, decay, gap)
        for a in range(len(decay)):
            total, own, fading = 0.0, carry[i, a], fade[a]
            for k in range(m):
                entry = fading * state[a, k]
                total += entry * z[i, k]
                state[a, k] = entry + own * z[i, k]
            target[i, a] -= total
