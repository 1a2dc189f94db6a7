"""The dense solver: any kernel and any times, in O(n³), with no derivative matrix ever built."""

import numpy as np

from statistician.gp.design import Design
from statistician.gp.native import (
    add_gram,
    add_scaled,
    backward_solve,
    cholesky,
    compiled,
    dot,
    fill_lower,
    forward_solve,
    invert,
    zeros,
)
from statistician.gp.plan import NOISE, RANK_ONE, STATIONARY, Plan
from statistician.gp.solvers.derivatives import add_gradient, directions, row_places
from statistician.gp.solvers.tables import Table, tabulate


@compiled
def cost(plan: Plan, design: Design) -> float:
    """Of one evaluation with derivatives, in nanoseconds on a typical core."""
    n = len(design.x)
    if len(design.lags) == 0:
        return np.inf
    return 20_000 + n * n * (6 + 0.2 * plan.n_free + 0.021 * n) + 20 * len(design.lags) * len(plan.factors)


@compiled
def _along_row(table: np.ndarray, index: np.ndarray, i: int, scratch: np.ndarray) -> np.ndarray:
    """The table's entries for the pairs (i, i), (i, i + 1), ..."""
    if len(index) == 0:
        return table
    places, origin = row_places(index, i)
    for j in range(len(places) - i):
        scratch[j] = table[np.uint32(places[i + j] - origin)]
    return scratch


@compiled
def unweighted_sum(plan: Plan, k: Table) -> np.ndarray:
    """(L,): the stationary terms that have no weight, as one table."""
    total = zeros(1, k.values.shape[1])[0]
    for term in range(len(plan.terms)):
        if plan.terms[term, 0] == STATIONARY and not plan.terms[term, 1]:
            add_scaled(total, 1.0, k.values[term])
    return total


@compiled
def _assemble(plan: Plan, k: Table, u: Table, index: np.ndarray) -> np.ndarray:
    """The upper triangle of K."""
    n = u.values.shape[1]
    matrix, scratch = np.empty((n, n)), zeros(1, n)[0]
    shared = unweighted_sum(plan, k)
    for i in range(n):
        row, entries = matrix[i, i:], _along_row(shared, index, i, scratch)
        level = plan.level + (plan.walk[i] if len(plan.walk) else 0.0)
        for j in range(len(row)):
            row[j] = entries[j] + level
        row[0] += plan.jitter + (plan.row_noise[i] if len(plan.row_noise) else 0.0)
        for known in range(len(plan.columns)):
            if plan.columns[known, i]:
                add_scaled(row, plan.columns[known, i], plan.columns[known, i:])
        for term in range(len(plan.terms)):
            kind, own = plan.terms[term, 0], u.values[term, i]
            if kind == NOISE:
                row[0] += own * own
            elif kind == RANK_ONE:
                add_scaled(row, own, u.values[term, i:])
            elif plan.terms[term, 1]:
                weights, entries = u.values[term, i:], _along_row(k.values[term], index, i, scratch)
                for j in range(len(row)):
                    row[j] += own * weights[j] * entries[j]
    return matrix


@compiled
def covariance(plan: Plan, theta: np.ndarray, design: Design) -> np.ndarray:
    """(n, n): K in full."""
    k, u = tabulate(plan, theta, design.lags, design.x)
    matrix = _assemble(plan, k, u, design.places)
    fill_lower(matrix, 1.0)
    return matrix


@compiled
def _add_by_lag(sums: np.ndarray, row: np.ndarray, index: np.ndarray, i: int) -> None:
    if len(index) == 0:
        add_scaled(sums[: len(row)], 1.0, row)
        return
    places, origin = row_places(index, i)
    for j in range(len(row)):
        sums[np.uint32(places[i + j] - origin)] += row[j]


@compiled
def _contract(
    plan: Plan, k: Table, u: Table, inverse: np.ndarray, alpha: np.ndarray, index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """S/2 (T, L) and r (T, n), in one pass over the upper triangle of W."""
    n, count = len(alpha), len(plan.terms)
    by_lag, by_row = zeros(count + 1, k.values.shape[1]), zeros(count, n)
    scratch, weighted = zeros(1, n)[0], zeros(1, n)[0]
    for i in range(n):
        row = inverse[i, i:]
        add_scaled(row, -alpha[i], alpha[i:])
        row[0] /= 2  # each entry now stands for itself and its mirror image
        _add_by_lag(by_lag[count], row, index, i)
        for term in range(count):
            kind, own, weights, sums = plan.terms[term, 0], u.values[term, i], u.values[term, i:], by_row[term, i:]
            if kind == NOISE:
                sums[0] = 2 * row[0] * own
            elif kind == RANK_ONE:
                add_scaled(sums, own, row)
                sums[0] += dot(weights, row)
            elif plan.terms[term, 1]:
                entries, total = _along_row(k.values[term], index, i, scratch), 0.0
                for j in range(len(row)):
                    sums[j] += row[j] * entries[j] * own
                    total += row[j] * entries[j] * weights[j]
                    weighted[j] = row[j] * own * weights[j]
                sums[0] += total
                _add_by_lag(by_lag[term], weighted[: len(row)], index, i)
    for term in range(count):
        if not plan.terms[term, 1]:
            add_scaled(by_lag[term], 1.0, by_lag[count])
    return by_lag, by_row


@compiled
def evaluate(
    plan: Plan, theta: np.ndarray, design: Design, y: np.ndarray, ceiling: float, gradient: np.ndarray, info: np.ndarray
) -> float:
    """The negative log likelihood ½(yᵀK⁻¹y + log|K| + n log 2π), or NaN when K is not positive definite.

    Only when it is below `ceiling` are the gradient (P,) and the average information (P, P) added to their
    arrays, so a rejected step costs one factorisation. An empty `info` asks for the gradient alone.
    """
    k, u = tabulate(plan, theta, design.lags, design.x)
    factor = _assemble(plan, k, u, design.places)
    log_determinant = cholesky(factor)
    solved = zeros(1, len(y))
    add_scaled(solved[0], 1.0, y)
    forward_solve(factor, solved)
    value = (dot(solved[0], solved[0]) + log_determinant + len(y) * np.log(2 * np.pi)) / 2
    if not value < ceiling:
        return value
    backward_solve(factor, solved)
    if len(info):
        v = directions(plan, k, u, solved[0], design.places)
        forward_solve(factor, v)
        add_gram(info, 0.5, v)
    invert(factor)
    by_lag, by_row = _contract(plan, k, u, factor, solved[0], design.places)
    add_gradient(gradient, 1.0, k, by_lag)
    add_gradient(gradient, 1.0, u, by_row)
    return value
