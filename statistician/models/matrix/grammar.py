"""The structures, how they are written, and the productions that grow them.

A product's two sides are both held with their outer axis first, so X = UVᵀ + G. So are a chain's steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Holder = Literal["root", "pair", "discrete", "chain", "scales"]


@dataclass(frozen=True)
class Structure:
    kind: Literal["G", "M", "B", "product", "chain", "scales"]
    parts: tuple["Structure", ...] = ()
    axis: int = 0  # of a chain

    def __str__(self) -> str:
        return self._text(False)

    def with_part(self, path: tuple[int, ...], new: "Structure") -> "Structure":
        if not path:
            return new
        parts = (part.with_part(path[1:], new) if i == path[0] else part for i, part in enumerate(self.parts))
        return replace(self, parts=tuple(parts))

    def leading(self, transposed: bool) -> str:
        """Its text without the closing noise."""
        return self._text(transposed).removesuffix("+G")

    def _text(self, transposed: bool) -> str:
        if self.kind == "product":
            left, right = self.parts[::-1] if transposed else self.parts
            return f"{left._factor(False)}{right._factor(True)}+G"
        if self.kind == "chain":
            steps = self.parts[0]
            return f"{steps._factor(True)}C'+G" if self.axis != transposed else f"C{steps._factor(False)}+G"
        if self.kind == "scales":
            return f"S({self.parts[0]._text(transposed)})"
        return self.kind + "'" * (transposed and self.kind != "G")

    def _factor(self, transposed: bool) -> str:
        return f"({self._text(transposed)})" if self.kind in ("product", "chain") else self._text(transposed)


G, M, B = Structure("G"), Structure("M"), Structure("B")
LOW_RANK, SCALES = Structure("product", (G, G)), Structure("scales", (G,))
GROUPS, FEATURES = ([Structure("product", parts) for parts in ((side, G), (G, side))] for side in (M, B))
CHAINS = [Structure("chain", (G,), axis) for axis in (0, 1)]
PRODUCTIONS = (LOW_RANK, *GROUPS, *FEATURES, *CHAINS, SCALES)


class Axis(NamedTuple):
    name: Literal["rows", "columns", "latent"]
    may_chain: bool = False
    may_cluster: bool = True  # false where only the covariance along it reaches the score


class Place(NamedTuple):
    """A G that may be rewritten."""

    path: tuple[int, ...]
    axes: tuple[Axis, Axis]
    holder: Holder


class Step(NamedTuple):
    place: Place
    production: Structure

    @property
    def axis(self) -> Axis:
        """The axis that the production acts on."""
        second = self.production in (GROUPS[1], FEATURES[1], CHAINS[1])
        return self.place.axes[second]


ROOT = Place((), (Axis("rows", True), Axis("columns", True)), "root")
_LATENT = Axis("latent")


def next_steps(structure: Structure) -> list[Step]:
    return [Step(place, p) for place in _places(structure, ROOT) for p in PRODUCTIONS if _is_useful(p, place)]


def _places(structure: Structure, at: Place) -> Iterator[Place]:
    if structure == G:
        yield at
    for i, part in enumerate(structure.parts):
        holder: Holder
        if structure.kind == "product":
            axes, holder = (at.axes[i], _LATENT), "discrete" if structure.parts[1 - i] in (M, B) else "pair"
        else:
            along, across = at.axes[structure.axis], at.axes[1 - structure.axis]
            axes = Axis(along.name, may_cluster=False), across._replace(may_chain=False)
            holder = "chain" if structure.kind == "chain" else "scales"
        if axes[0] != _LATENT:  # a matrix between two latent axes is fixed when rows and columns are predicted
            yield from _places(part, Place((*at.path, i), axes, holder))


def _is_useful(production: Structure, place: Place) -> bool:
    """Whether it could change how well a new row or column is predicted."""
    axis = Step(place, production).axis
    if production == SCALES:
        return place.holder in ("pair", "discrete") and axis.may_cluster
    if production.kind == "chain":
        return axis.may_chain
    if production == LOW_RANK:
        return place.holder != "pair"  # its rows would stay Gaussian, which the other side already allows for
    return axis.may_cluster and (place.holder != "pair" or axis != _LATENT)
