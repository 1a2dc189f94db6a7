"""The parts of the gradient and of the average information that do not depend on the solver.

With α = K⁻¹y and W = K⁻¹ − ααᵀ, the negative log likelihood has

    gradient, for a parameter of k:  ½ Σ_lag k′(lag) S(lag),  S(lag) = Σ over ordered pairs at that lag of Wᵢⱼuᵢuⱼ
    gradient, for a parameter of u:  Σᵢ u′ᵢ rᵢ,               r = (W∘T) u
    average information:             H_ab = ½ v_aᵀ K⁻¹ v_b,   v_a = (∂K/∂θ_a) α
"""

import numpy as np

from statistician.gp.native import add_scaled, compiled, dot, multiply, zeros
from statistician.gp.plan import NOISE, RANK_ONE, Plan
from statistician.gp.solvers.tables import Table


@compiled
def row_places(index: np.ndarray, i: int) -> tuple[np.ndarray, int]:
    """From `Design.places`: the pair (i, j) lies at |placesⱼ − origin| among the lags."""
    return (index[0], index[0, i]) if len(index) == 1 else (index[i], index[i, i])


@compiled
def _add_product(
    out: np.ndarray, kind: int, left: np.ndarray, table: np.ndarray, right: np.ndarray, index: np.ndarray
) -> None:
    """out += diag(left) T right, for one term's T."""
    n = len(out)
    if kind == RANK_ONE:
        total = 0.0
        for i in range(n):
            total += right[i]
        add_scaled(out, total, left)
    elif kind == NOISE:
        for i in range(n):
            out[i] += left[i] * right[i]
    elif len(index):
        for i in range(n):
            (places, origin), total = row_places(index, i), 0.0
            for j in range(n):
                total += table[np.uint32(abs(places[j] - origin))] * right[j]
            out[i] += left[i] * total
    else:
        mirrored = zeros(1, 2 * n - 1)[0]
        for lag in range(n):
            mirrored[n - 1 - lag] = mirrored[n - 1 + lag] = table[lag]
        for i in range(n):
            out[i] += left[i] * dot(mirrored[n - 1 - i :], right)


@compiled
def _times(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = a.copy()
    multiply(product, b)
    return product


@compiled
def directions(plan: Plan, k: Table, u: Table, alpha: np.ndarray, index: np.ndarray) -> np.ndarray:
    """(P, n): the vectors v_a."""
    v = zeros(plan.n_free, len(alpha))
    for row in range(len(k.slopes)):
        term, parameter = k.owners[row, 0], k.owners[row, 1]
        weight = u.values[term]
        _add_product(v[parameter], plan.terms[term, 0], weight, k.slopes[row], _times(weight, alpha), index)
    for row in range(len(u.slopes)):
        term, parameter = u.owners[row, 0], u.owners[row, 1]
        kind, weight, slope = plan.terms[term, 0], u.values[term], u.slopes[row]
        _add_product(v[parameter], kind, slope, k.values[term], _times(weight, alpha), index)
        _add_product(v[parameter], kind, weight, k.values[term], _times(slope, alpha), index)
    return v


@compiled
def add_gradient(gradient: np.ndarray, scale: float, table: Table, sums: np.ndarray) -> None:
    """Add scale × Σ slope × sums for each row of a table, where `sums` (T, m) is S or r."""
    for row in range(len(table.slopes)):
        gradient[table.owners[row, 1]] += scale * dot(table.slopes[row], sums[table.owners[row, 0]])
