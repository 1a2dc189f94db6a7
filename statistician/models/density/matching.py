"""Online Bayesian moment matching, compiled.

One row turns a node's posterior into a mixture: unchanged with weight 1 − f, and updated with weight f, where f is the
flow that reaches the node. That mixture is projected back onto one member of the family by matching moments.
"""

import math

import numpy as np

from statistician.gp.native import compiled

GAUSSIAN, CATEGORY, SUM, PRODUCT = range(4)
KAPPA, NU, LOG_DETERMINANT, LOG_GAMMAS, HEADER = range(5)  # a Gaussian's entries, before its mean and W = S⁻¹
_NEGLIGIBLE = 1e-5


@compiled
def log_gammas(nu: float, d: int, known: int) -> float:
    return math.lgamma((nu + 1 - d + known) / 2) - math.lgamma((nu + 1 - d) / 2)


@compiled
def _distance(own: np.ndarray, d: int, delta: np.ndarray, v: np.ndarray) -> float:
    """δᵀWδ, leaving Wδ in v."""
    q = 0.0
    for i in range(d):
        total, line = 0.0, own[HEADER + d + i * d : HEADER + d + (i + 1) * d]
        for j in range(d):
            total += line[j] * delta[j]
        v[i] = total
        q += total * delta[i]
    return max(q, 0.0)


@compiled
def _marginal(
    own: np.ndarray, d: int, delta: np.ndarray, v: np.ndarray, gaps: np.ndarray, root: np.ndarray, noise: np.ndarray
) -> float:
    """log t of the known cells. It leaves in δ a draw of the missing ones given them, which the update then uses.

    With W_mm = LLᵀ: S_oo⁻¹ = W_oo − W_om W_mm⁻¹ W_mo, log|S_oo| = log|S| + log|W_mm|, and E δ_m = −W_mm⁻¹ W_mo δ_o.
    """
    c, q, log_determinant, known = (
        own[KAPPA] / (own[KAPPA] + 1),
        _distance(own, d, delta, v),
        own[LOG_DETERMINANT],
        d - len(gaps),
    )
    for a in range(len(gaps)):
        for b in range(a + 1):
            total = own[HEADER + d + gaps[a] * d + gaps[b]]
            for k in range(b):
                total -= root[a, k] * root[b, k]
            root[a, b] = math.sqrt(max(total, 1e-300)) if a == b else total / root[b, b]
        for k in range(a):
            v[gaps[a]] -= root[a, k] * v[gaps[k]]
        v[gaps[a]] /= root[a, a]
        q -= v[gaps[a]] ** 2
        log_determinant -= 2 * math.log(root[a, a])
    freedom, q = own[NU] + 1 - d + known, max(q, 0.0)
    for a in range(len(gaps) - 1, -1, -1):
        total = noise[a] * math.sqrt((1 / c + q) / freedom) - v[gaps[a]]
        for k in range(a + 1, len(gaps)):
            total -= root[k, a] * delta[gaps[k]]
        delta[gaps[a]] = total / root[a, a]
    return (
        log_gammas(own[NU], d, known)
        + (known * math.log(c / math.pi) + log_determinant - freedom * math.log1p(c * q)) / 2
    )


@compiled
def _match_gaussian(own: np.ndarray, d: int, delta: np.ndarray, v: np.ndarray, r: float) -> None:
    """Matches E Λ, E Λμ, and the spreads of μ and Λ about them, in O(d²).

    The updated branch has W₁ = W − g·vvᵀ, so the mixed precision is P = A·W − B·vvᵀ. Each P⁻¹P_j then has d − 1 equal
    eigenvalues and one other.
    """
    kappa, nu, q = own[KAPPA], own[NU], _distance(own, d, delta, v)
    left = 1 / (1 + q * kappa / (kappa + 1))  # 1 − gq
    a, b = nu + r, r * (nu + 1) * left * kappa / (kappa + 1)
    along = (1 - r) * nu + r * (nu + 1) * left  # A − Bq
    shift = r * (nu + 1) * left / (along * (kappa + 1))
    of_mean = (1 - r) * (d / kappa + shift**2 * nu * q)
    of_mean += r * (d / (kappa + 1) + (1 / (kappa + 1) - shift) ** 2 * (nu + 1) * q * left)
    of_precision = 0.0
    for weight, own_nu, other in ((1 - r, nu, nu / along), (r, nu + 1, (nu + 1) * left / along)):
        usual = own_nu / a
        squares, trace = (d - 1) * usual**2 + other**2, (d - 1) * usual + other
        of_precision += weight * ((squares + trace**2) / own_nu + (d - 1) * (usual - 1) ** 2 + (other - 1) ** 2)
    nu = max(d * (d + 1) / of_precision, d)
    for i in range(d):
        own[HEADER + i] += shift * delta[i]
        line, keep, pull = own[HEADER + d + i * d : HEADER + d + (i + 1) * d], a / nu, b * v[i] / nu
        for j in range(d):
            line[j] = keep * line[j] - pull * v[j]
    own[KAPPA], own[NU], own[LOG_GAMMAS] = d / of_mean, nu, log_gammas(nu, d, d)
    own[LOG_DETERMINANT] += (d - 1) * math.log(a / nu) + math.log(along / nu)


@compiled
def _match_dirichlet(alpha: np.ndarray, flows: np.ndarray) -> None:
    """Matches each mean, and the sum of the variances, which is built from parts that cannot cancel."""
    total, flow, spread, variance = alpha.sum(), flows.sum(), 0.0, 0.0
    for k in range(len(alpha)):
        same, lower, higher = alpha[k] / total, alpha[k] / (total + 1), (alpha[k] + 1) / (total + 1)
        alpha[k] = mean = (1 - flow) * same + (flow - flows[k]) * lower + flows[k] * higher
        variance += (1 - flow) * (same * (1 - same) / (total + 1) + (same - mean) ** 2)
        variance += (flow - flows[k]) * (lower * (1 - lower) / (total + 2) + (lower - mean) ** 2)
        variance += flows[k] * (higher * (1 - higher) / (total + 2) + (higher - mean) ** 2)
        spread += mean * (1 - mean)
    for k in range(len(alpha)):
        alpha[k] *= spread / variance - 1 if len(alpha) > 1 else total + flow


@compiled
def stream(
    x: np.ndarray, noise: np.ndarray, nodes: np.ndarray, links: np.ndarray, beliefs: np.ndarray, sums: np.ndarray,
    learn: bool,
) -> np.ndarray:  # fmt: skip
    """Each row's log density, before it is learnt. The arguments after `noise` are those of a `Packed`.

    `noise` holds standard normal draws for missing cells, and may have fewer rows than x. Unless `sums` is empty, it
    gathers each node's flow-weighted statistics about its first mean, laid out as `beliefs` is.
    """
    scores, values, flows = np.empty(len(x)), np.empty(len(nodes)), np.empty(len(nodes))
    deltas, edges, known = np.empty(len(links)), np.empty(len(beliefs)), np.empty(len(nodes), np.bool_)
    v, gaps, root, centres = (
        np.empty(x.shape[1]),
        np.empty(x.shape[1], np.int64),
        np.empty((x.shape[1], x.shape[1])),
        beliefs.copy(),
    )
    for row in range(len(x)):
        for n in range(len(nodes) - 1, -1, -1):
            kind, first, d, start, end = nodes[n, 0], nodes[n, 1], nodes[n, 2], nodes[n, 3], nodes[n, 4]
            own, value = beliefs[start:end], 0.0
            if kind == GAUSSIAN:
                delta, missing = deltas[first : first + d], 0
                for i in range(d):
                    delta[i] = x[row, links[first + i]] - own[HEADER + i]
                    if np.isnan(delta[i]):
                        delta[i], gaps[missing], missing = 0.0, i, missing + 1
                known[n], c = missing < d, own[KAPPA] / (own[KAPPA] + 1)
                if not missing:
                    misfit = (own[NU] + 1) * math.log1p(c * _distance(own, d, delta, v))
                    value = own[LOG_GAMMAS] + (d * math.log(c / math.pi) + own[LOG_DETERMINANT] - misfit) / 2
                elif known[n]:
                    value = _marginal(own, d, delta, v, gaps[:missing], root, noise[row % len(noise), links[first] :])
            elif kind == CATEGORY:
                known[n] = not np.isnan(x[row, links[first]])
                value = math.log(own[int(x[row, links[first]])] / own.sum()) if known[n] else 0.0
            elif kind == PRODUCT:
                for i in range(d):
                    value += values[links[first + i]]
            else:
                top, total, known[n] = -np.inf, 0.0, True
                for i in range(d):
                    top = max(top, values[links[first + i]])
                for i in range(d):
                    edges[start + i] = own[i] * math.exp(values[links[first + i]] - top)
                    total += edges[start + i]
                for i in range(d):
                    edges[start + i] /= total
                value = top + math.log(total / own.sum())
            values[n] = value
        scores[row], flows[0] = values[0], 1.0

        for n in range(len(nodes) if learn else 0):
            kind, first, d, start, end = nodes[n, 0], nodes[n, 1], nodes[n, 2], nodes[n, 3], nodes[n, 4]
            flow = min(flows[n], 1.0)
            for i in range(d if kind >= SUM else 0):
                flows[links[first + i]] = flow if kind == PRODUCT else flow * edges[start + i]
            if kind == PRODUCT or flow < _NEGLIGIBLE or nodes[n, 5] or not known[n]:
                continue
            if kind == GAUSSIAN:
                if len(sums):
                    sums[start + KAPPA] += flow
                    for i in range(d):
                        v[i] = deltas[first + i] + beliefs[start + HEADER + i] - centres[start + HEADER + i]
                    for i in range(d):
                        sums[start + HEADER + i] += flow * v[i]
                        for j in range(d):
                            sums[start + HEADER + d + i * d + j] += flow * v[i] * v[j]
                _match_gaussian(beliefs[start:end], d, deltas[first : first + d], v, flow)
                continue
            for i in range(end - start):
                edges[start + i] = flow * (edges[start + i] if kind == SUM else i == x[row, links[first]])
                if len(sums):
                    sums[start + i] += edges[start + i]
            _match_dirichlet(beliefs[start:end], edges[start:end])
    return scores
