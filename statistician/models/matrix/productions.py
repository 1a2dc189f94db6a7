"""One fitting routine for each production. Each starts from what the parent's fit says of the G that it replaces."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh

from statistician.facts.matrix import MAX_RANK
from statistician.models.matrix import grammar
from statistician.models.matrix.births import grown_features
from statistician.models.matrix.chains import Chain
from statistician.models.matrix.grammar import Step
from statistician.models.matrix.nodes import TINY, Node, Slot
from statistician.models.matrix.products import Factor, Features, Groups, Product
from statistician.models.matrix.scales import Scales
from statistician.models.matrix.spectrum import Spectrum, independent_directions, spectrum_of

_COUNTS = (*range(2, 13), 14, 16, 19, 22, 26, MAX_RANK)
_PATIENCE = 5
_CHAIN_GAIN = 8.0  # nats. Without steps a chain would still pass for a mean
_START_SWEEPS = 6


def rewrite(root: Slot, step: Step, rng: np.random.Generator) -> bool:
    """Applies the step in place. False when the production finds nothing to fit."""
    slot = root.at(step.place.path)
    node = _rotated(slot, step, rng) if step.place.holder == "pair" else _started(slot, step, rng)
    if node is None:
        return False
    slot.node = node
    for _ in range(_START_SWEEPS):
        slot.fit(slot.y, slot.noise)
    settle(root)
    return True


def settle(root: Slot, sweeps: int = 30) -> None:
    """Sweeps the whole model until its mean moves by far less than the noise."""
    for sweep in range(sweeps):
        before = root.node.mean
        root.fit(root.y, root.noise)
        if sweep > 2 and np.mean((root.node.mean - before) ** 2) < 3e-6 * (root.node.variance + root.noise.min()):
            break


def _started(slot: Slot, step: Step, rng: np.random.Generator) -> Node | None:
    production = step.production
    if production == grammar.SCALES:
        return Scales(slot.node.variance)
    if production.kind == "chain":
        chain = Chain(slot.y, slot.noise, slot.node.variance, production.axis)
        for _ in range(3 * _START_SWEEPS):
            chain.fit(slot.y, slot.noise)
        return chain if chain.gain() > _CHAIN_GAIN + chain.variance.size else None
    spectrum = spectrum_of(slot)
    if not spectrum.rank and not spectrum.is_narrow:
        return None
    if production == grammar.LOW_RANK:
        return _low_rank(slot, spectrum)
    axis = int(production.parts[0] == grammar.G)
    if len(spectrum.sides[axis]) < 3:
        return None
    scores = spectrum.sides[axis][:, : None if spectrum.is_narrow else spectrum.rank]
    if production in grammar.GROUPS:
        if spectrum.is_narrow:
            return _best(slot, spectrum, axis, _groupings(scores, 2))
        # In heavy noise the bound gives up on groups too soon. Each clear direction needs one, and more may be hidden.
        wider = spectrum.sides[axis][:, : 2 * spectrum.rank]
        return _best(slot, spectrum, axis, _groupings(wider, spectrum.rank + 1))
    centred = step.axis.name == "rows"
    if (first := _best(slot, spectrum, axis, _feature_sets(scores, spectrum, centred, rng))) is None:
        return None
    chances = first.parts[axis].chances
    grown = (Features(own, centred) for own in (chances, *grown_features(scores, chances, rng)))
    return _best(slot, spectrum, axis, grown)


def _rotated(factor: Factor, step: Step, rng: np.random.Generator) -> Node | None:
    """Between two continuous sides the basis is arbitrary. Each production takes the one in which it is diagonal."""

    def turn(directions: np.ndarray) -> None:
        factor.mixing = np.linalg.solve(directions, factor.mixing)
        factor.y, factor.noise = factor.estimate()
        factor.node.variance = np.ones((1, len(directions)))
        for _ in range(3):
            factor.fit(factor.y, factor.noise)

    def covariance(rows: np.ndarray) -> np.ndarray:
        matrix = rows.T @ rows / len(rows)
        return matrix + 1e-6 * np.diag(np.diag(matrix)) + TINY * np.eye(len(matrix))

    def reliable() -> np.ndarray:
        """The estimates, or the posterior mean where a row is nearly empty."""
        vague = factor.noise > 30 * np.median(factor.noise, axis=0)
        return np.where(vague, factor.value @ np.linalg.inv(factor.mixing), factor.y)

    if step.production == grammar.SCALES:
        turn(independent_directions(reliable(), False, rng))
    elif step.production.kind == "chain":
        turn(eigh(covariance(np.diff(reliable(), axis=0)), covariance(reliable()))[1])
    else:
        turn(np.diag(np.median(factor.noise, axis=0) ** -0.5))
        if (first := _started(factor, step, rng)) is None:
            return None
        precision = factor.mixing @ factor.evidence[1].mean(axis=0) @ factor.mixing.T
        turn(eigh(np.linalg.inv(precision), covariance(reliable() - first.mean) + np.linalg.inv(precision) / 10)[1])
    return _started(factor, step, rng)


def _low_rank(slot: Slot, spectrum: Spectrum) -> Product | None:
    rank, (rows, columns) = spectrum.rank, spectrum.sides
    left, right = rows[:, :rank] / np.sqrt(spectrum.sizes[:rank]), columns[:, :rank] / np.sqrt(spectrum.sizes[:rank])
    while left.size:
        product = Product(Factor(left), Factor(right), slot.node.variance * min(spectrum.left, 1))
        for _ in range(2 * _START_SWEEPS):
            product.fit(slot.y, slot.noise)
        left, right = (side.value for side in product.parts)
        alive = np.sum(left**2, axis=0) * np.sum(right**2, axis=0) > (spectrum.noise + product.variance).min()
        if alive.all():
            return product
        left, right = left[:, alive], right[:, alive]
    return None


def _groupings(scores: np.ndarray, least: int) -> Iterable[Groups]:
    """Ward's tree, cut ever finer and polished by k-means."""
    tree = linkage(scores, "ward")
    for count in dict.fromkeys(np.clip(np.maximum(_COUNTS, least), 2, min(max(len(scores) // 3, 2), MAX_RANK))):
        labels = fcluster(tree, count, "maxclust")
        for _ in range(5):
            members = 1.0 * (labels[:, None] == np.unique(labels))
            centres = members.T @ scores / members.sum(axis=0)[:, None]
            labels = np.argmax(scores @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
        if members.shape[1] > 1:
            yield Groups(members)


def _feature_sets(
    scores: np.ndarray, spectrum: Spectrum, centred: bool, rng: np.random.Generator
) -> Iterable[Features]:
    """Independent directions, each cut in two. Rare features are skewed, and even ones are flat."""
    most = min(scores.shape[1], len(scores) // 3)
    shares = (1, 0.75, 0.5, 0.3, 0.15, 0) if spectrum.is_narrow else (1,)
    for count in dict.fromkeys(max(round(share * most), 1) for share in shares):
        for skewed in (True, False):
            sources = scores[:, :count] @ independent_directions(scores[:, :count], skewed, rng)
            sources -= sources.mean(axis=0)
            sources *= np.where(np.mean(sources**3, axis=0) < 0, -1, 1)
            on = sources > 0.5 * skewed
            for _ in range(4):
                high, low = (np.sum(sources * side, axis=0) / np.maximum(side.sum(axis=0), 1) for side in (on, ~on))
                on = sources > (high + low) / 2
            yield Features(1.0 * on, centred)


def _unexplained(y: np.ndarray, design: np.ndarray) -> float:
    """The share of y that regression leaves. From any more noise than that, close groups would merge at once."""
    explained = np.sum((design.T @ y) * np.linalg.lstsq(design.T @ design, design.T @ y)[0])
    return float(np.clip(1 - explained / max(np.sum(y**2), 1e-300), 1e-6, 1))


def _best(slot: Slot, spectrum: Spectrum, axis: int, starts: Iterable[Any]) -> Product | None:
    """The start with the highest bound after a few sweeps. They share one family, so their bounds are comparable."""
    y, noise = spectrum.filled, spectrum.noise

    def fitted(side: Any) -> tuple[float, Product]:
        other = Factor(np.full((y.shape[1 - axis], side.value.shape[1]), np.sqrt(slot.node.variance.mean())))
        left, right = (other, side) if axis else (side, other)
        product = Product(left, right, slot.node.variance * _unexplained(y.T if axis else y, side.value))
        for _ in range(_START_SWEEPS):
            product.fit(y, noise)
        return product.bound(y, noise), product

    best, idle = None, 0
    for side in starts:
        trial = fitted(side)
        best, idle = (trial, 0) if best is None or trial[0] > best[0] else (best, idle + 1)
        if idle > _PATIENCE:
            break
    while best is not None:
        side, other = best[1].parts[axis], best[1].parts[1 - axis]
        alive = side.chances.sum(axis=0) > 0.5
        if isinstance(side, Features):
            alive &= other.node.variance.ravel() > 10 * TINY
        if alive.sum() < 1 + isinstance(side, Groups):
            return None
        if alive.all():
            return best[1]
        chances = side.chances[:, alive]
        best = fitted(Features(chances, side.centred) if isinstance(side, Features) else Groups(chances))
    return None
