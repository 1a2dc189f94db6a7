"""A network as flat arrays for the compiled loop, and the merging of shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from msgspec.structs import replace

from statistician.models.density import matching
from statistician.models.density.matching import HEADER, KAPPA, NU
from statistician.models.density.nodes import Category, Gaussian, Node, Product, Sum, walk

_KINDS = {Gaussian: matching.GAUSSIAN, Category: matching.CATEGORY, Sum: matching.SUM, Product: matching.PRODUCT}


@dataclass(frozen=True)
class Packed:
    nodes: np.ndarray  # (N, 6) as `walk` orders them: kind, first link, links, first belief, end of beliefs, fixed
    links: np.ndarray  # a leaf's columns, or a node's children
    beliefs: np.ndarray

    @staticmethod
    def of(root: Node) -> "Packed":
        order, rows, links, beliefs, used = [*walk(root)], [], list[int](), [], 0
        places = {id(node): k for k, node in enumerate(order)}
        for node in order:
            if isinstance(node, Gaussian):
                d, own = len(node.columns), [*node.columns]
                header = node.kappa, node.nu, -np.linalg.slogdet(node.scale)[1], matching.log_gammas(node.nu, d, d)
                beliefs.append(np.concatenate([header, node.mean, _inverse(node.scale).ravel()]))
            else:
                own = [node.column] if isinstance(node, Category) else [places[id(child)] for child in node.children]
                beliefs.append(getattr(node, "alpha", np.zeros(0)))
            start, used = used, used + len(beliefs[-1])
            rows.append((_KINDS[type(node)], len(links), len(own), start, used, getattr(node, "fixed", False)))
            links += own
        return Packed(np.array(rows, np.int64), np.array(links, np.int64), np.concatenate(beliefs))

    def pieces(self, values: np.ndarray) -> Iterator[np.ndarray]:
        return (values[start:end] for start, end in self.nodes[:, 3:5])


@dataclass(frozen=True)
class Shard:
    """What some rows made of a network."""

    root: Node
    scores: np.ndarray  # each row's log density before it was learnt
    sums: list[np.ndarray]  # for each node, the rows' weighted statistics, when it is to be merged


def log_density(root: Node, x: np.ndarray) -> np.ndarray:
    packed, noise = Packed.of(root), np.zeros((1, x.shape[1]))
    return matching.stream(
        np.ascontiguousarray(x), noise, packed.nodes, packed.links, packed.beliefs, np.zeros(0), False
    )


def learn(root: Node, x: np.ndarray, seed: int = 0, to_merge: bool = False) -> Shard:
    packed, noise = (
        Packed.of(root),
        np.random.default_rng(seed).standard_normal(x.shape if np.isnan(x).any() else (1, x.shape[1])),
    )
    sums = np.zeros(len(packed.beliefs) * to_merge)
    scores = matching.stream(np.ascontiguousarray(x), noise, packed.nodes, packed.links, packed.beliefs, sums, True)
    return Shard(_rebuilt(root, map(_read, walk(root), packed.pieces(packed.beliefs))), scores, [*packed.pieces(sums)])


def merged(start: Node, shards: Sequence[Shard]) -> Node:
    """Of shards that all began at `start`. In natural parameters, η = η₀ + Σ (η_s − η₀).

    Matching can lower a count, so that sum may be no posterior at all. Such a node gets η₀ plus the rows' statistics.
    """
    if len(shards) == 1:
        return shards[0].root
    sums = (np.sum([shard.sums[k] for shard in shards], axis=0) for k in count())
    ends = zip(*(walk(shard.root) for shard in shards), strict=True)
    return _rebuilt(start, map(_merged_node, walk(start), ends, sums))


def _merged_node(start: Node, ends: Sequence, sums: np.ndarray) -> Node:
    if isinstance(start, Product) or getattr(start, "fixed", False):
        return start
    if not isinstance(start, Gaussian):
        alpha = start.alpha + np.sum([end.alpha - start.alpha for end in ends], axis=0)
        return replace(start, alpha=alpha if np.all(alpha > start.alpha / 2) else start.alpha + sums)

    def natural(node: Gaussian) -> np.ndarray:
        """[[κ, κmᵀ], [κm, S + κmmᵀ]], with m measured from the first mean."""
        u = np.append(1, node.mean - start.mean)
        return node.kappa * np.outer(u, u) + np.pad(node.scale, (1, 0))

    d, first = len(start.columns), natural(start)
    gram, nu = first + sum(natural(end) - first for end in ends), start.nu + sum(end.nu - start.nu for end in ends)
    if nu - d + 1 < (start.nu - d + 1) / 2 or np.linalg.eigvalsh(gram - first / 2)[0] <= 0:
        weight, total, squares = sums[KAPPA], sums[HEADER : HEADER + d], sums[HEADER + d :].reshape(d, d)
        gram, nu = first + np.block([[weight, total], [total[:, None], squares]]), start.nu + weight
    shift = gram[0, 1:] / gram[0, 0]
    return Gaussian(
        start.columns, start.mean + shift, float(gram[0, 0]), gram[1:, 1:] - np.outer(shift, gram[0, 1:]), float(nu)
    )


def _read(node: Node, own: np.ndarray) -> Node:
    if isinstance(node, Product) or getattr(node, "fixed", False):
        return node
    if not isinstance(node, Gaussian):
        return replace(node, alpha=own.copy())
    d = len(node.columns)
    scale = _inverse(own[HEADER + d :].reshape(d, d))
    return Gaussian(node.columns, own[HEADER : HEADER + d].copy(), float(own[KAPPA]), scale, float(own[NU]))


def _rebuilt(root: Node, nodes: Iterator[Node]) -> Node:
    """The same tree, from new nodes in the order of `walk`."""
    node = next(nodes)
    if isinstance(root, Sum | Product):
        return replace(node, children=tuple(_rebuilt(child, nodes) for child in root.children))
    return node


def _inverse(matrix: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(matrix)
    return (inverse + inverse.T) / 2
