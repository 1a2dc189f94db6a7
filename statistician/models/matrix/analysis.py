"""One matrix in, its facts out."""

from collections.abc import Iterator

import numpy as np

from statistician.facts.matrix import Absence, Kind, MatrixFacts, Model, Pattern, Rival, Side
from statistician.models.matrix import grammar, reading
from statistician.models.matrix.folds import split, whole
from statistician.models.matrix.grammar import Step
from statistician.models.matrix.nodes import Slot
from statistician.models.matrix.options import Options
from statistician.models.matrix.search import CO_CLUSTERING, LEAST_GAIN, Scored, Search, fitted, gain, search
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_RIVALS = 8
_Z95 = 1.959964
_UNLIKE = 5.0  # the ratio of two columns' deviations at which they are unlikely to share a unit


def analyse(values: np.ndarray, options: Options, mapper: Mapper, progress: Progress) -> MatrixFacts:
    by_column = options.scale == "columns" or (options.scale == "auto" and _units_differ(values))
    found = search(split(values, by_column, options.seed), options, mapper, progress)
    progress("Fitting the whole matrix")
    fold = whole(values, by_column, options.seed)
    # A production may find nothing in the whole matrix, though it did in most folds.
    winner, root = next((model, root) for model in found.winners[::-1] if (root := fitted(fold, model.steps)))
    *scores, shares = reading.factors(root.node, fold.z)
    rows, columns = (reading.side(root.node, axis, fold.z, values, scores[axis]) for axis in (0, 1))
    components = reading.components(root.node, winner.structure, fold.z)
    sides = {"rows": rows, "columns": columns}
    return MatrixFacts(
        model=Model(
            expression=str(winner.structure),
            depth=len(winner.steps),
            tried=len(found.models),
            by_column=by_column,
            explained=1 - components[-1].share,
            min_gain=options.min_gain,
        ),
        findings=tuple(_patterns(winner, root, found, sides)),
        absences=tuple(_absences(winner, found, sides, options.depth)),
        components=components,
        rows=rows,
        columns=columns,
        factor_shares=shares,
        levels=tuple(
            _rival(new, old, len(new.steps) <= len(winner.steps))
            for old, new in zip(found.winners, [*found.winners[1:], found.refused], strict=True)
            if new
        ),
        rivals=tuple(
            _rival(model, winner, model is winner)
            for rank, model in enumerate(found.models)
            if rank < _RIVALS or model in found.winners or model.structure in (CO_CLUSTERING, grammar.LOW_RANK)
        ),
        centre=fold.centre,
        scale=fold.scale,
    )


def _units_differ(values: np.ndarray) -> bool:
    """Columns that all hold the same few values, as votes and ratings do, share a unit however much they vary."""
    sds = np.nanstd(values, axis=0)
    return bool(sds.max() > _UNLIKE * sds.min() and len(np.unique(values[~np.isnan(values)])) > 11)


def _rival(model: Scored, other: Scored, accepted: bool) -> Rival:
    size, sd, _ = gain(model, other)
    reach = _Z95 * sd * (model is not other)
    depth = len(model.steps)
    return Rival(
        expression=str(model.structure), depth=depth, gain=size, low=size - reach, high=size + reach, accepted=accepted
    )


def _kind(step: Step) -> Kind:
    production = step.production
    if production.kind == "product":
        return "groups" if production in grammar.GROUPS else "features" if production in grammar.FEATURES else "factors"
    return "chain" if production.kind == "chain" else "scales"


def _patterns(model: Scored, root: Slot, found: Search, sides: dict[str, Side]) -> Iterator[Pattern]:
    """The probability is one less the chance of so clear a gain from any structure of that level, were there none."""
    if model.parent is None:
        return
    yield from _patterns(model.parent, root, found, sides)
    step, (size, sd, p_value) = model.steps[-1], gain(model, model.parent)
    kind, axis, slot = _kind(step), step.axis.name, root.at(step.place.path)
    outer = next((other for other in model.steps[:-1] if other.place.path == step.place.path[:-1]), None)
    count, strength = slot.y.shape[1], None
    if kind == "chain":
        z = np.where(np.isinf(root.noise), np.nan, root.y)
        z = z if axis == "rows" else z.T
        strength = float(np.clip(np.nanmean(z[1:] * z[:-1]) / np.nanmean(z**2), -1, 1))
    elif kind == "scales":
        squares = np.sort((slot.value @ np.linalg.inv(slot.mixing)) ** 2, axis=0)[::-1]
        strength = float(squares[: max(len(squares) // 10, 1)].sum() / squares.sum())
    elif kind == "factors":
        count = reading.live_factors(slot.node)
    else:
        count = slot.node.parts[0].value.shape[1] if axis == "latent" else len(getattr(sides[axis], kind))
    tried = sum(len(other.steps) == len(model.steps) for other in found.models)
    yield Pattern(
        type=kind,
        axis=axis,
        count=count,
        within=outer and _kind(outer),
        within_axis=outer and outer.axis.name,
        strength=strength,
        probability=round(min((1 - p_value) ** tried, 0.999), 3),
        size=size,
        low=size - _Z95 * sd,
        high=size + _Z95 * sd,
    )


def _absences(winner: Scored, found: Search, sides: dict[str, Side], depth: int) -> Iterator[Absence]:
    """Only what was tried on top of the winner, and showed no sign of helping at any level, can be called absent."""
    if not winner.steps:
        yield Absence(type="factors", axis="rows")
    hinted: set[tuple[str, str]] = {(_kind(step), step.axis.name) for step in winner.steps}
    for model in found.models:
        if model.parent and model.parent.steps and gain(model, model.parent).size > LEAST_GAIN:
            hinted.add((_kind(model.steps[-1]), model.steps[-1].axis.name))
    hinted |= {("groups", axis) for axis, side in sides.items() if any(side.camps)}
    tried = [
        (_kind(step), step.axis.name) for step in grammar.next_steps(winner.structure) if len(winner.steps) < depth
    ]
    for kind, axis in dict.fromkeys(tried):
        if kind in ("groups", "chain") and axis != "latent" and (kind, axis) not in hinted:
            yield Absence(type=kind, axis=axis)
