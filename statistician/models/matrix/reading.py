"""A fitted structure read as groups, features, factors and additive components."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from statistician.facts.matrix import MAX_RANK, Component, Side, Subset, Trait
from statistician.models.matrix.chains import Chain
from statistician.models.matrix.grammar import Structure
from statistician.models.matrix.nodes import Node
from statistician.models.matrix.products import Factor, Features, Groups, Product
from statistician.models.matrix.scales import Scales

_TRAITS = 3
_FACTORS = 10


def along(node: Node, axis: int) -> Any:
    """What the rows (0) or the columns (1) follow in the end: Groups, Features, a Chain, Scales or None."""
    if isinstance(node, Product):
        side = node.parts[axis]
        return along(side.node, 0) if isinstance(side, Factor) else side
    if isinstance(node, Chain):
        return node if axis == node.axis else along(node.parts[0].node, 1)
    return node if isinstance(node, Scales) else None


def live_factors(node: Node) -> int:
    """The rank of a low-rank fit, without the factors that fitting has shrunk to nothing."""
    sizes = np.linalg.svd(node.mean, compute_uv=False)
    return max(int(np.sum(sizes > 1e-5 * sizes[0])), 1)


def factors(node: Node, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[float, ...]]:
    """Row scores of unit size, column loadings, and shares of variance. Sparse factors keep their own basis
    unless they overlap so much that their shares would mislead.
    """
    if not node.parts:
        return np.empty((len(z), 0)), np.empty((z.shape[1], 0)), ()
    # The fit gives the directions. The data give the scores, or all the rows of a group would share one.
    left, sizes, right = np.linalg.svd(node.mean, full_matrices=False)
    filled, kept = np.where(np.isnan(z), node.mean, z), slice(MAX_RANK)
    rows, columns, energy = filled @ right[kept].T, filled.T @ left[:, kept], sizes[kept] ** 2
    for sparse in (s for s in node.parts if isinstance(node, Product) and isinstance(getattr(s, "node", None), Scales)):
        own = [s.value @ (np.linalg.inv(sparse.mixing) if s is sparse else sparse.mixing.T) for s in node.parts]
        parts = np.sum(own[0] ** 2, axis=0) * np.sum(own[1] ** 2, axis=0)
        if abs(parts.sum() / np.sum(sizes**2) - 1) < 0.15:
            (rows, columns), energy = own, parts
    rows, columns = (side / np.sqrt(np.mean(side**2, axis=0) + 1e-300) for side in (rows, columns))
    columns = columns * np.sqrt(energy / z.size)
    shares = energy / z.size / max(np.nanmean(z**2), np.mean(node.mean**2))
    most = node.parts[0].value.shape[1] if isinstance(node, Product) else _FACTORS
    is_low_rank = all(isinstance(part, Factor) for part in node.parts)
    order = np.argsort(-shares)[: live_factors(node) if is_low_rank else np.clip(np.sum(shares > 1e-3), 1, most)]
    signs = np.sign(columns[np.abs(columns).argmax(axis=0), np.arange(len(shares))])
    return (rows * signs)[:, order], (columns * signs)[:, order], tuple(shares[order].tolist())


def side(node: Node, axis: int, z: np.ndarray, values: np.ndarray, scores: np.ndarray) -> Side:
    """`z` is centred and scaled, and `values` are the file's own."""
    z, own = np.where(np.isnan(z), node.mean, z), along(node, axis)
    z, values = (z.T, z.T) if axis else (z, values)
    order, sets = np.arange(len(z)), []
    if isinstance(own, Groups):
        sets = [own.chances.argmax(axis=1) == k for k in range(own.chances.shape[1])]
    elif isinstance(own, Features):
        sets = [chances for chances in own.chances.T > 0.5 if not chances.all()]
    subsets = tuple(_subset(members, z, values) for members in sorted(sets, key=lambda m: -m.sum()) if members.any())
    if isinstance(own, Groups):
        order = np.concatenate([sorted(subset.members, key=lambda i: -scores[i, 0]) for subset in subsets])
    elif scores.shape[1] and not isinstance(own, Chain):
        weighted = scores * np.sqrt(np.mean((z.T @ scores) ** 2, axis=0) if axis == 0 else 1.0)
        order = leaves_list(linkage(weighted, "ward")) if scores.shape[1] > 1 else np.argsort(-scores[:, 0])
    groups, features = (subsets, ()) if isinstance(own, Groups) else ((), subsets)
    return Side(order=order, factors=scores, camps=tuple(map(_high_camp, scores.T)), groups=groups, features=features)


def components(node: Node, structure: Structure, z: np.ndarray) -> tuple[Component, ...]:
    """The structure multiplied out one level, the largest part first. The noise is NaN where a cell is missing."""
    total = float(np.nanmean(z**2))
    parts = sorted(_terms(node, structure), key=lambda term: -np.mean(term[1] ** 2))
    parts.append(("G", z - node.mean, ("noise", "noise")))
    return tuple(
        Component(expression=text, share=float(np.nanmean(values**2)) / total, values=values, roles=roles)
        for text, values, roles in parts
    )


def _terms(node: Node, structure: Structure) -> Iterator[tuple[str, np.ndarray, tuple[str, str]]]:
    if isinstance(node, Product):
        sides = [
            _halves(own, part, axis) for axis, (own, part) in enumerate(zip(node.parts, structure.parts, strict=True))
        ]
        for (left, u, down), (right, v, across) in product(*sides):
            yield left + right, u @ v.T, (down, across)
    elif isinstance(node, Chain):
        steps, part, flip = node.parts[0].node, structure.parts[0], bool(node.axis)
        shared = node.walked(steps.mean) if steps.parts else np.zeros((1, 1))
        shared = shared.T if flip else shared
        terms = [(part.leading(flip), shared, _role(along(steps, 1)))] if steps.parts else []
        for text, values, role in [*terms, ("G", node.mean - shared, "own")]:
            yield (f"{text}C'", values, (role, "chain")) if flip else (f"C{text}", values, ("chain", role))


def _halves(own: Any, structure: Structure, axis: int) -> Sequence[tuple[str, np.ndarray, str]]:
    """A side as its structured part and the rest."""
    if not isinstance(own, Factor):
        return [(structure.leading(bool(axis)), own.value, _role(own))]
    if not isinstance(own.node, Product | Chain):
        return [(structure.leading(bool(axis)), own.value, "scales" if own.node.parts else "own")]
    mean = own.node.mean @ own.mixing
    return [(structure.leading(bool(axis)), mean, _role(along(own.node, 0))), ("G", own.value - mean, "own")]


def _high_camp(scores: np.ndarray) -> int:
    """How many scores lie above a cut that leaves two tight camps, or zero. A cut explains 64% of a normal spread."""
    n, counts = len(scores), np.arange(1, len(scores))
    sums = np.cumsum(np.sort(scores.mean() - scores))[:-1]
    explained = sums**2 / (counts * (n - counts)) / max(scores.var(), 1e-300)
    high = int(counts[explained.argmax()])
    return high if explained.max() > 0.9 and min(high, n - high) >= max(8, n / 10) else 0


def _role(own: Any) -> str:
    return {Groups: "groups", Features: "features", Chain: "chain", Scales: "scales"}.get(type(own), "factors")


def _subset(members: np.ndarray, z: np.ndarray, values: np.ndarray) -> Subset:
    def means(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.nansum(matrix[rows], axis=0) / np.maximum(np.sum(~np.isnan(matrix[rows]), axis=0), 1)

    centre, seen = means(z, members), ~np.isnan(values)
    gaps = np.abs(centre - means(z, ~members)) * (seen[members].any(axis=0) & seen[~members].any(axis=0))
    typical = np.flatnonzero(members)[np.argsort(np.sum((z[members] - centre) ** 2, axis=1), kind="stable")]
    inside, outside = means(values, members), means(values, ~members)
    traits = (
        Trait(int(j), float(inside[j]), float(outside[j]))
        for j in np.argsort(-gaps, kind="stable")[:_TRAITS]
        if gaps[j]
    )
    return Subset(tuple(typical.tolist()), tuple(traits))
