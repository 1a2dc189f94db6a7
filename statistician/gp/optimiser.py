"""Levenberg–Marquardt on the average information, with Gaussian priors and box bounds; and the evidence."""

from typing import NamedTuple

import numpy as np

from statistician.gp.marginal import Evaluation, Problem, evaluate
from statistician.gp.native import backward_solve, cholesky, compiled, dot, forward_solve, zeros


class Prior(NamedTuple):
    """Each field is (P,), over the free entries of θ."""

    mean: np.ndarray
    precision: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    reach: np.ndarray  # the longest step that a quadratic model can be trusted for


class Optimum(NamedTuple):
    theta: np.ndarray
    at: Evaluation  # of the likelihood alone
    damping: float
    predicted_gain: float  # the gain that one more step is predicted to bring
    tolerance: float
    evaluations: int

    @property
    def converged(self) -> bool:
        return not self.predicted_gain > self.tolerance


@compiled
def penalty(prior: Prior, theta: np.ndarray) -> float:
    """½ Σ precision (θ − mean)²."""
    total = 0.0
    for a in range(len(prior.mean)):
        total += prior.precision[a] * (theta[a] - prior.mean[a]) * (theta[a] - prior.mean[a]) / 2
    return total


@compiled
def propose(prior: Prior, theta: np.ndarray, at: Evaluation, damping: float) -> tuple[np.ndarray, float]:
    """The next θ, from (H + precision + damping) δ = −g, and the gain −gᵀδ/2 that it promises."""
    size = len(prior.mean)
    slope, extra, step = zeros(1, size)[0], zeros(1, size)[0], zeros(1, size)
    for a in range(size):
        slope[a] = at.gradient[a] + prior.precision[a] * (theta[a] - prior.mean[a])
        extra[a] = prior.precision[a] + damping * abs(at.information[a, a]) + 1e-3 / (prior.reach[a] * prior.reach[a])
        if (theta[a] <= prior.lower[a] and slope[a] > 0) or (theta[a] >= prior.upper[a] and slope[a] < 0):
            slope[a], extra[a] = 0.0, 1e12
    for _ in range(12):  # stiffen only the parameters that overreach, so the others still take a full step
        system = at.information.copy()
        for a in range(size):
            system[a, a] += extra[a]
            step[0, a] = -slope[a]
        failed = np.isnan(cholesky(system))
        forward_solve(system, step)
        backward_solve(system, step)
        settled = True
        for a in range(size):
            if failed or abs(step[0, a]) > prior.reach[a]:
                extra[a] = max(3 * extra[a], abs(slope[a]) / prior.reach[a] / 2)
                settled = False
        if settled:
            break
    proposal = theta.copy()
    for a in range(size):
        move = min(max(step[0, a], -prior.reach[a]), prior.reach[a])
        proposal[a] = min(max(theta[a] + move, prior.lower[a]), prior.upper[a])
    return proposal, -dot(slope, step[0]) / 2


def begin(problem: Problem, prior: Prior, theta: np.ndarray, tolerance: float = 0.02) -> Optimum:
    """The state from which `improve` starts. It stops when a step is predicted to gain under `tolerance` nats."""
    theta, size = theta.copy(), len(prior.mean)
    theta[:size] = np.minimum(np.maximum(theta[:size], prior.lower), prior.upper)
    at = evaluate(problem, theta, np.inf, True)
    return Optimum(theta, at, 1e-3, np.inf if size and np.isfinite(at.nll) else 0.0, tolerance, 1)


@compiled
def improve(problem: Problem, prior: Prior, state: Optimum, steps: int) -> Optimum:
    """Lower the negative log posterior by at most so many steps, each of one likelihood evaluation."""
    theta, at, damping, predicted_gain, tolerance, evaluations = state
    for taken in range(steps + 1):
        if not predicted_gain > tolerance:
            break
        proposal, predicted_gain = propose(prior, theta, at, damping)
        if taken == steps or not predicted_gain > tolerance:
            break
        ceiling = at.nll + penalty(prior, theta) - penalty(prior, proposal)
        trial = evaluate(problem, proposal, ceiling, np.bool_(True))  # type: ignore[arg-type]
        evaluations += 1
        if trial.nll < ceiling:
            damping = damping / 5 if ceiling - trial.nll > predicted_gain / 4 else max(2 * damping, 0.1)
            theta, at = proposal, trial
        else:
            damping = max(5 * damping, 0.3)
    return Optimum(theta, at, damping, predicted_gain, tolerance, evaluations)


@compiled
def laplace(prior: Prior, theta: np.ndarray, information: np.ndarray, is_flat: np.ndarray) -> tuple[np.ndarray, float]:
    """The posterior's curvature, and −log evidence less −log likelihood: −log prior + ½ log|curvature/2π|.

    A uniform prior adds no curvature, nor does the likelihood where it `is_flat`. Either way the posterior is no wider
    than the stretch over which the quadratic model holds.
    """
    size, total = len(prior.mean), penalty(prior, theta)
    curvature = information.copy()
    for a in range(size):
        for b in range(size):
            curvature[a, b] *= not (is_flat[a] or is_flat[b])
        width, precision = prior.upper[a] - prior.lower[a], prior.precision[a]
        curvature[a, a] += precision if precision else np.pi / 2 / (prior.reach[a] * prior.reach[a])
        total -= np.log(precision if precision else 2 * np.pi / (width * width)) / 2
    return curvature, total + (cholesky(curvature.copy()) / 2 if size else 0.0)
