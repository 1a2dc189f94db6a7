"""The Toeplitz solver: O(N²) time and O(N) memory for times on a grid of N steps.

K = T + UᵀU, where T holds the unweighted stationary terms and noise, and each row of U is a rank-one term.
Durbin's recursion gives log|T| and the prediction filter a, and the Gohberg–Semencul formula the inverse:

    T⁻¹ = AAᵀ − BBᵀ,  A and B lower triangular Toeplitz, with first columns a/σ and (0, a_{N−1}, ..., a₁)/σ

Woodbury's identity adds U. A missing step is one more row of U, an indicator with infinite variance:

    K⁻¹ = T⁻¹ − YᵀY,  Y = G⁻¹UT⁻¹,  GGᵀ = D + UT⁻¹Uᵀ,  D = 1 for a term and 0 for a missing step
"""

import numpy as np

from statistician.gp.design import Design
from statistician.gp.native import add_gram, add_scaled, cholesky, compiled, dot, zeros
from statistician.gp.plan import NOISE, RANK_ONE, Plan
from statistician.gp.solvers.dense import unweighted_sum
from statistician.gp.solvers.derivatives import add_gradient, directions
from statistician.gp.solvers.tables import Table, tabulate

# Both formulas subtract nearly equal numbers. Past these ratios they lose too many digits, and the solver declines.
_MAX_PREDICTABILITY = 1e7
_MAX_LEVERAGE = 1e9


@compiled
def cost(plan: Plan, design: Design) -> float:
    """Of one evaluation with derivatives, in nanoseconds on a typical core. Infinite unless K has this form."""
    steps, rows = len(design.lags), len(design.lags) - len(design.x) + len(plan.columns)
    for term in plan.terms:
        if term[1] and term[0] != RANK_ONE:
            return np.inf
        rows += term[0] == RANK_ONE
    return (
        20_000 + steps * steps * (1 + 0.2 * plan.n_free + 0.07 * rows) + 0.3 * steps * rows * rows
        if len(design.slots) and not len(plan.row_noise) + len(plan.walk)
        else np.inf
    )


@compiled
def _durbin(column: np.ndarray, filters: np.ndarray) -> float:
    """Fill `filters` (2, N) with the first columns of A and B. Returns log|T|, or NaN to decline."""
    n = len(column)
    forward, backward = filters[0], zeros(1, n)[0]  # `backward` is `forward` reversed, so both loops run upwards
    forward[0] = backward[n - 1] = 1.0
    variance = column[0]
    log_determinant = np.log(variance)
    for order in range(1, n):
        tail = backward[n - 1 - order :]
        reflection = -dot(column, tail) / variance
        if abs(reflection) > 1e-30:  # smaller ones only breed subnormal numbers
            for j in range(len(tail)):
                forward[j], tail[j] = forward[j] + reflection * tail[j], tail[j] + reflection * forward[j]
            variance *= 1 - reflection * reflection
        log_determinant += np.log(variance)
    for j in range(n):
        filters[0, j] /= np.sqrt(variance)
        filters[1, j] = backward[j - 1] / np.sqrt(variance) if j else 0.0
    return log_determinant if variance * _MAX_PREDICTABILITY > column[0] else np.nan


@compiled
def _add_correlation(out: np.ndarray, scale: float, a: np.ndarray, v: np.ndarray) -> None:
    """outᵢ += scale × Σⱼ aⱼ v_{i+j}, which is Aᵀv for the triangular Toeplitz A of `a`."""
    for i in range(len(v)):
        out[i] += scale * dot(a, v[i:])


@compiled
def _solve(filters: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """T⁻¹v for each row v. T⁻¹ is built a column at a time, by (T⁻¹)ᵢⱼ = (T⁻¹)ᵢ₋₁,ⱼ₋₁ + aᵢaⱼ − bᵢbⱼ.

    A missing step or a holiday is nearly all zeros, and so costs almost nothing.
    """
    n = rows.shape[1]
    solved, diagonals = zeros(len(rows), n), zeros(1, 2 * n)[0]
    for j in range(n):
        column, first, second = diagonals[n - j : 2 * n - j], filters[0, j], filters[1, j]
        for i in range(n):
            column[i] += first * filters[0, i] - second * filters[1, i]
        for a in range(len(rows)):
            if rows[a, j]:
                add_scaled(solved[a], rows[a, j], column)
    return solved


@compiled
def _low_rank(plan: Plan, u: Table, slots: np.ndarray) -> tuple[np.ndarray, int]:
    """U, as the rank-one terms, the level, the regressors and the missing steps; and how many are not the last.

    A spare row follows them.
    """
    n = u.values.shape[1]
    rows = zeros(len(plan.terms) + 2 + len(plan.columns) + n - len(slots), n)
    count = 0
    for term in range(len(plan.terms)):
        if plan.terms[term, 0] == RANK_ONE:
            add_scaled(rows[count], 1.0, u.values[term])
            count += 1
    for i in range(n):
        rows[count, i] = np.sqrt(plan.level)
    for known in range(len(plan.columns)):
        count += 1
        for i in range(len(slots)):
            rows[count, slots[i]] = plan.columns[known, i]
    finite = count = count + 1
    for i in range(1, len(slots)):
        for missing in range(slots[i - 1] + 1, slots[i]):
            rows[count, missing] = 1.0
            count += 1
    return rows[: count + 1], finite


@compiled
def _woodbury(rows: np.ndarray, solved: np.ndarray, finite: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Y in place of `solved` = UT⁻¹, Gᵀ and log|GGᵀ|, which is NaN to decline."""
    factor = zeros(len(rows), len(rows))
    for a in range(len(rows)):
        for b in range(a + 1):
            factor[b, a] = dot(rows[b], solved[a])
        if a < finite:
            factor[a, a] += 1.0 if factor[a, a] < _MAX_LEVERAGE else np.nan
    log_determinant = cholesky(factor)
    for a in range(len(rows)):
        for b in range(a):
            add_scaled(solved[a], -factor[b, a], solved[b])
        for i in range(rows.shape[1]):
            solved[a, i] /= factor[a, a]
    return solved, factor, log_determinant


@compiled
def _add_information(info: np.ndarray, filters: np.ndarray, corrections: np.ndarray, v: np.ndarray) -> None:
    """info += ½ vK⁻¹vᵀ."""
    for side in range(2):
        filtered = zeros(len(v), v.shape[1])
        for a in range(len(v)):
            _add_correlation(filtered[a], 1.0, filters[side], v[a])
        add_gram(info, 0.5 - side, filtered)
    projected = zeros(len(v), len(corrections))
    for a in range(len(v)):
        for b in range(len(corrections)):
            projected[a, b] = dot(v[a], corrections[b])
    add_gram(info, -0.5, projected)


@compiled
def _contract(
    plan: Plan, u: Table, filters: np.ndarray, corrections: np.ndarray, factor: np.ndarray, alpha: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """S/2 (T, N) and r (T, N). Overwrites `corrections`."""
    n = len(alpha)
    diagonals, ramp = zeros(1, n)[0], zeros(1, n)[0]
    for side in range(2):
        for i in range(n):
            ramp[i] = (n - i) * filters[side, i]
        _add_correlation(diagonals, 1.0 - 2 * side, filters[side], ramp)  # the diagonal sums of AAᵀ
    for a in range(len(corrections)):
        _add_correlation(diagonals, -1.0, corrections[a], corrections[a])
    _add_correlation(diagonals, -1.0, alpha, alpha)
    trace = diagonals[0]
    diagonals[0] /= 2

    for a in range(len(corrections) - 1, -1, -1):  # G⁻ᵀY = UK⁻¹, with no subtraction from T⁻¹
        for b in range(a + 1, len(corrections)):
            add_scaled(corrections[a], -factor[a, b], corrections[b])
        for i in range(n):
            corrections[a, i] /= factor[a, a]
    by_lag, by_row = zeros(len(plan.terms), n), zeros(len(plan.terms), n)
    count = 0
    for term in range(len(plan.terms)):
        add_scaled(by_lag[term], 1.0, diagonals)
        if plan.terms[term, 0] == NOISE:
            add_scaled(by_row[term], trace / n, u.values[term])  # u′ is constant, so only the sum of r matters
        elif plan.terms[term, 0] == RANK_ONE:
            add_scaled(by_row[term], 1.0, corrections[count])
            add_scaled(by_row[term], -dot(alpha, u.values[term]), alpha)
            count += 1
    return by_lag, by_row


@compiled
def evaluate(
    plan: Plan, theta: np.ndarray, design: Design, y: np.ndarray, ceiling: float, gradient: np.ndarray, info: np.ndarray
) -> float:
    """As `dense.evaluate`, but NaN means that the dense solver should be asked."""
    n = len(design.lags)
    grid, filters = zeros(1, n)[0], zeros(2, n)
    for i in range(n):
        grid[i] = design.x[0] + i
    k, u = tabulate(plan, theta, design.lags, grid)
    column = unweighted_sum(plan, k)
    column[0] += plan.jitter
    for term in range(len(plan.terms)):
        if plan.terms[term, 0] == NOISE:
            column[0] += u.values[term, 0] * u.values[term, 0]

    log_determinant = _durbin(column, filters)
    rows, finite = _low_rank(plan, u, design.slots)
    filled = rows[-1]
    for i in range(len(y)):
        filled[design.slots[i]] = y[i]
    solved = _solve(filters, rows)
    corrections, factor, low_rank_determinant = _woodbury(rows[:-1], solved[:-1], finite)
    alpha = solved[-1]
    for a in range(len(corrections)):
        add_scaled(alpha, -dot(corrections[a], filled), corrections[a])
    value = (dot(filled, alpha) + log_determinant + low_rank_determinant + len(y) * np.log(2 * np.pi)) / 2
    if not value < ceiling:
        return value
    if len(info):
        _add_information(info, filters, corrections, directions(plan, k, u, alpha, design.places[:0]))
    by_lag, by_row = _contract(plan, u, filters, corrections, factor, alpha)
    add_gradient(gradient, 1.0, k, by_lag)
    add_gradient(gradient, 1.0, u, by_row)
    return value
