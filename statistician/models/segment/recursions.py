"""Compiled passes along a chain of latent values."""

import numpy as np

from statistician.gp.native import compiled


@compiled
def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Also the log determinant, which is NaN unless the matrix is positive definite. By Gauss–Jordan sweeps."""
    result, log_determinant = (matrix + matrix.T) / 2, 0.0
    for k in range(len(result)):
        pivot, result[k, k] = result[k, k], 1.0
        log_determinant += np.log(pivot)
        for j in range(len(result)):
            result[k, j] /= pivot
        for i in range(len(result)):
            if i != k:
                share, result[i, k] = result[i, k], 0.0
                for j in range(len(result)):
                    result[i, j] -= share * result[k, j]
    return result, log_determinant


@compiled
def smooth(diagonal: np.ndarray, lower: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means, Cov x_t and Cov(x_{t−1}, x_t) of a `Tridiagonal`.

    Forward: D_t = Λ_tt − Λ_t,t−1 D_{t−1}⁻¹ Λ_t−1,t. Backward: x_t | x_{t+1} ~ N(m_t + G_t x_{t+1}, D_t⁻¹), where
    G_t = −D_t⁻¹ Λ_t,t+1.
    """
    means, covariances, crosses = np.zeros_like(linear), np.zeros_like(diagonal), np.zeros_like(diagonal)
    for t in range(len(linear)):
        crosses[t] = -covariances[t - 1] @ lower[t].T  # G_{t−1}, until the backward pass
        covariances[t] = _inverse(diagonal[t] + lower[t] @ crosses[t])[0]
        means[t] = covariances[t] @ (linear[t] - lower[t] @ means[t - 1])
    for t in range(len(linear) - 1, 0, -1):
        cross = crosses[t] @ covariances[t]
        means[t - 1] += crosses[t] @ means[t]
        covariances[t - 1] += cross @ crosses[t].T
        crosses[t] = cross
    return means, covariances, crosses


@compiled
def follow(
    weights: np.ndarray, noise: np.ndarray, doubt: np.ndarray, transitions: np.ndarray, trust: float,
    j: np.ndarray, h: np.ndarray, starts: np.ndarray, shares: np.ndarray, means: np.ndarray, covariances: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """A Kalman filter for each regime, pooled into one Gaussian after each step. With one regime it is exact.

    The last three arguments have T + 2 rows. Row 0 holds the state at a start, row 1 the state before the first step,
    and row t + 2 is filled in with the state after step t. Gives log ∫ prediction_k · potential_t, (T, K).
    """
    (n, d), regimes = h.shape, len(weights)
    logs, own_means, own_covariances = np.empty((n, regimes)), np.empty((regimes, d)), np.empty((regimes, d, d))
    u, slopes = np.ones(d + 1), weights[:, :, 1:].copy()
    for t in range(n):
        u[1:] = means[t + 1]
        for k in range(regimes):
            mean, covariance = means[0], covariances[0]
            if not starts[t]:
                mean = weights[k] @ u
                covariance = slopes[k] @ covariances[t + 1] @ slopes[k].T + noise[k] * (1 + u @ doubt[k] @ u)
            precision, before = _inverse(covariance)
            own_covariances[k], after = _inverse(precision + j[t])
            pull = h[t] - j[t] @ mean
            shift = own_covariances[k] @ pull
            own_means[k] = mean + shift
            logs[t, k] = (mean @ (h[t] + pull) + pull @ shift - before - after) / 2
        odds = (shares[0] if starts[t] else shares[t + 1] @ transitions) * np.exp(trust * (logs[t] - logs[t].max()))
        shares[t + 2] = odds / odds.sum()
        means[t + 2], covariances[t + 2] = shares[t + 2] @ own_means, 0.0
        for k in range(regimes):
            apart = own_means[k] - means[t + 2]
            covariances[t + 2] += shares[t + 2, k] * (own_covariances[k] + np.outer(apart, apart))
    return logs
