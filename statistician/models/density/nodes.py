"""A sum-product network, with a posterior at every node. A mixture is a network with one sum.

Rows are standardised, with categories as codes and NaN where a cell is missing.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct


class Gaussian(Struct, frozen=True, tag="gaussian"):
    """A Normal-Wishart: Λ ~ Wishart(S⁻¹, ν), and μ | Λ ~ N(m, (κΛ)⁻¹)."""

    columns: tuple[int, ...]
    mean: np.ndarray
    kappa: float
    scale: np.ndarray
    nu: float
    fixed: bool = False


class Category(Struct, frozen=True, tag="category"):
    column: int
    alpha: np.ndarray
    fixed: bool = False


class Sum(Struct, frozen=True, tag="sum"):
    children: tuple["Node", ...]
    alpha: np.ndarray


class Product(Struct, frozen=True, tag="product"):
    children: tuple["Node", ...]


Node = Gaussian | Category | Sum | Product


def walk(node: Node) -> Iterator[Node]:
    """Parents before children."""
    yield node
    for child in getattr(node, "children", ()):
        yield from walk(child)


def scope(node: Node) -> tuple[int, ...]:
    """The columns that a node covers. Raises ValueError unless it is complete and decomposable."""
    if isinstance(node, Gaussian | Category):
        return node.columns if isinstance(node, Gaussian) else (node.column,)
    scopes = [tuple(sorted(scope(child))) for child in node.children]
    if isinstance(node, Sum):
        if len(set(scopes)) != 1:
            raise ValueError(f"A sum's children must cover the same columns, but cover {scopes}.")
        return scopes[0]
    if len(set(columns := sorted(column for own in scopes for column in own))) < len(columns):
        raise ValueError(f"A product's children must cover different columns, but cover {scopes}.")
    return tuple(columns)


def is_background(node: Node) -> bool:
    """A broad, fixed part that takes the rows which fit nothing else, so that they do not bend the others."""
    return is_background(node.children[0]) if isinstance(node, Product) else getattr(node, "fixed", False)


def product(children: list[Node]) -> Node:
    return children[0] if len(children) == 1 else Product(tuple(children))


def parts(node: Node) -> list[tuple[float, Node]]:
    """The alternatives that a node adds up, with their weights, through sums of sums."""
    if not isinstance(node, Sum):
        return [(1.0, node)]
    weights = node.alpha / node.alpha.sum()
    return [
        (float(w * inner), part)
        for w, child in zip(weights, node.children, strict=True)
        for inner, part in parts(child)
    ]


def size(node: Node) -> int:
    """The number of free parameters."""

    def own(one: Node) -> int:
        if isinstance(one, Product) or getattr(one, "fixed", False):
            return 0
        return len(one.columns) * (len(one.columns) + 3) // 2 if isinstance(one, Gaussian) else len(one.alpha) - 1

    return sum(map(own, walk(node)))


def usual_parts(node: Node) -> list[tuple[float, Node]]:
    """Without the background, and the largest first."""
    return sorted((pair for pair in parts(node) if not is_background(pair[1])), key=lambda pair: -pair[0])
