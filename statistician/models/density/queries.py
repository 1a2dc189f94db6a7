"""Exact marginals and conditionals, in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from statistician.models.density.learning import log_density
from statistician.models.density.nodes import Category, Gaussian, Node, Product, Sum, is_background, scope


@dataclass(frozen=True)
class Students:
    """A mixture of Student's t distributions for one column."""

    weights: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    freedoms: np.ndarray

    def cdf(self, x: float | np.ndarray) -> np.ndarray:
        return stats.t.cdf(np.asarray(x)[..., None], self.freedoms, self.centres, self.widths) @ self.weights

    def quantile(self, level: float) -> float:
        each = stats.t.ppf(level, self.freedoms, self.centres, self.widths)
        low, high = each.min(), each.max()
        margin = 1e-6 * (1 + abs(low) + abs(high))
        return brentq(lambda x: self.cdf(x) - level, low - margin, high + margin, maxiter=500)


def _predictive(leaf: Gaussian) -> tuple[np.ndarray, float]:
    """The shape and the degrees of freedom of the next row's Student's t."""
    freedom = leaf.nu - len(leaf.columns) + 1
    return leaf.scale * (leaf.kappa + 1) / (leaf.kappa * freedom), freedom


def weighted_leaves(node: Node, row: np.ndarray, column: int) -> list[tuple[float, Gaussian | Category]]:
    """The leaves that hold a column, with their probabilities given the row's known cells."""
    if isinstance(node, Gaussian | Category):
        return [(1.0, node)]
    if isinstance(node, Product):
        return weighted_leaves(next(child for child in node.children if column in scope(child)), row, column)
    shares = softmax(np.log(node.alpha) + [log_density(child, row[None])[0] for child in node.children])
    pairs = zip(shares, node.children, strict=True)
    return [(share * inner, leaf) for share, child in pairs for inner, leaf in weighted_leaves(child, row, column)]


def conditional(root: Node, row: np.ndarray, column: int) -> Students | np.ndarray:
    """One column's distribution given the row's other known cells. For a category, each level's probability."""
    row = np.where(np.arange(len(row)) == column, np.nan, row)
    leaves, found = weighted_leaves(root, row, column), []
    for weight, leaf in leaves:
        if isinstance(leaf, Category):
            found.append(weight * leaf.alpha / leaf.alpha.sum())
            continue
        (shape, freedom), delta, k = _predictive(leaf), row[[*leaf.columns]] - leaf.mean, leaf.columns.index(column)
        known = ~np.isnan(delta)
        slopes, pulls = np.linalg.solve(shape[known][:, known], np.c_[shape[known, k], delta[known]]).T
        variance = (shape[k, k] - slopes @ shape[known, k]) * (freedom + pulls @ delta[known]) / (freedom + known.sum())
        found.append([weight, leaf.mean[k] + slopes @ delta[known], np.sqrt(variance), freedom + known.sum()])
    return np.sum(found, axis=0) if isinstance(leaves[0][1], Category) else Students(*np.array(found).T)


def without_background(node: Node) -> Node:
    if not isinstance(node, Sum | Product):
        return node
    kept = [k for k, child in enumerate(node.children) if isinstance(node, Product) or not is_background(child)]
    children = tuple(without_background(node.children[k]) for k in kept)
    return replace(node, children=children, **({"alpha": node.alpha[kept]} if isinstance(node, Sum) else {}))


def strangeness(root: Node, x: np.ndarray) -> np.ndarray:
    """The probability that some part of each row came from a background, and so fits none of the usual kinds."""

    def usual(node: Node) -> np.ndarray:
        if isinstance(node, Product):
            return np.sum([usual(child) for child in node.children], axis=0)
        if not isinstance(node, Sum):
            return log_density(node, x)
        pairs = zip(np.log(node.alpha / node.alpha.sum()), node.children, strict=True)
        return logsumexp([weight + usual(child) for weight, child in pairs if not is_background(child)], axis=0)

    return np.clip(-np.expm1(usual(root) - log_density(root, x)), 0, 1)
