"""Growing structures level by level, and the rule that says when to stop."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from statistician.models.matrix import grammar
from statistician.models.matrix.folds import Fold
from statistician.models.matrix.grammar import Step, Structure
from statistician.models.matrix.nodes import Slot
from statistician.models.matrix.options import Options
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper
from statistician.search.beam import Limits, beam_search

_WIDTHS = {"quick": 1, "normal": 3, "thorough": 6}
_PARENT_SHARE = 0.01  # of each density, so that one odd row cannot sink a structure
_FALSE_ALARM = 0.01
LEAST_GAIN = 0.15  # nats; a wrong structure can gain this much by imitating a little of the right one
_TIE = 0.03  # nats; smaller differences come from how two structures happen to be fitted
CO_CLUSTERING = Structure("product", (grammar.GROUPS[0], grammar.M))


@dataclass(frozen=True, eq=False)
class Scored:
    structure: Structure
    steps: tuple[Step, ...]
    parent: "Scored | None"
    densities: tuple[np.ndarray, np.ndarray]  # the held-out log density of each row, and of each column

    @property
    def key(self) -> Structure:
        return self.structure

    @property
    def score(self) -> float:
        return -float(sum(side.sum() for side in self.densities))


class Gain(NamedTuple):
    """In nats: the average of the mean gain per row and the mean gain per column."""

    size: float
    sd: float
    p_value: float  # of no gain


class Search(NamedTuple):
    models: list[Scored]  # best first
    winners: list[Scored]  # G, and the accepted structure of each level
    refused: Scored | None  # the best of the next level


def gain(new: Scored, old: Scored) -> Gain:
    """Paired t tests on the rows, on the columns and on both. Many productions can help on one side only."""
    sides = [a - b for a, b in zip(new.densities, old.densities, strict=True)]
    sums, variances = np.array([(side.sum(), len(side) * side.var(ddof=1) + 1e-12) for side in sides]).T
    counts = np.array([len(side) for side in sides])
    # Rows and columns hold the same cells, so their errors are added as if they moved together.
    ratios = np.append(sums / np.sqrt(variances), sums.sum() / np.sqrt(variances).sum())
    p_value = 2 * stdtr(np.append(counts, counts.min()) - 1, -ratios).min() if sums.sum() > 0 else 1.0
    return Gain(float(np.mean(sums / counts)), float(np.mean(np.sqrt(variances) / counts)), min(float(p_value), 1.0))


def search(folds: Sequence[Fold], options: Options, mapper: Mapper, progress: Progress) -> Search:
    plain = Scored(grammar.G, (), None, _gathered(folds, [fold.scores(fold.start()) for fold in folds]))
    models = [plain]

    def expand(parent: Scored) -> list[tuple[Scored, Step]]:
        if len(parent.steps) >= options.depth or _stopped(models, options).refused:
            return []
        return [(parent, step) for step in grammar.next_steps(parent.structure)]

    def score(candidates: Sequence[tuple[Scored, Step]]) -> list[Scored]:
        fresh = {_grown(*pair): pair for pair in reversed([*candidates, *_landmarks(models)] if candidates else [])}
        pairs = [pair for structure, pair in reversed(fresh.items()) if structure not in {m.structure for m in models}]
        if pairs:
            progress(f"Level {max(len(parent.steps) for parent, _ in pairs) + 1}: {len(pairs)} structures")
        models.extend(found := _score(pairs, folds, mapper))
        return found

    # G stands in for a level that yields nothing, because the beam must keep a model.
    beam_search(
        expand(plain), expand, lambda some: score(some) or [plain], Limits(_WIDTHS[options.effort], options.depth - 1)
    )
    return _stopped(models, options)


def fitted(fold: Fold, steps: Sequence[Step]) -> Slot | None:
    root = fold.start()
    return root if all(fold.grown(root, step) for step in steps) else None


def _grown(parent: Scored, step: Step) -> Structure:
    return parent.structure.with_part(step.place.path, step.production)


def _landmarks(models: Sequence[Scored]) -> list[tuple[Scored, Step]]:
    """Co-clustering is what many readers expect, so it is scored even when its parent is not in the beam."""
    return [(m, step) for m in models for step in grammar.next_steps(m.structure) if _grown(m, step) == CO_CLUSTERING]


def _score(pairs: Sequence[tuple[Scored, Step]], folds: Sequence[Fold], mapper: Mapper) -> list[Scored]:
    """Parents are fitted again, once a fold, so that no more than a few fits are ever in memory."""
    families = [(parent, [step for _, step in own]) for parent, own in groupby(pairs, lambda pair: pair[0])]

    def children(job: tuple[tuple[Scored, list[Step]], Fold]) -> list[tuple[np.ndarray, np.ndarray] | None]:
        (parent, steps), fold = job
        if (root := fitted(fold, parent.steps)) is None:
            return [None] * len(steps)
        copies = (copy.deepcopy(root) for _ in steps)
        return [fold.scores(own) if fold.grown(own, step) else None for own, step in zip(copies, steps, strict=True)]

    results, scored = iter(mapper(children, product(families, folds))), []
    for parent, steps in families:
        for step, *by_fold in zip(steps, *(next(results) for _ in folds), strict=True):
            if 2 * sum(scores is not None for scores in by_fold) > len(folds):
                rows, columns = (
                    np.logaddexp(
                        np.log1p(-_PARENT_SHARE) + np.where(np.isfinite(own), own, old), np.log(_PARENT_SHARE) + old
                    )
                    for own, old in zip(_gathered(folds, by_fold), parent.densities, strict=True)
                )
                scored.append(Scored(_grown(parent, step), (*parent.steps, step), parent, (rows, columns)))
    return scored


def _gathered(
    folds: Sequence[Fold], by_fold: Sequence[tuple[np.ndarray, np.ndarray] | None]
) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = (np.full(n, np.nan) for n in folds[0].z.shape)
    for fold, scores in zip(folds, by_fold, strict=True):
        if scores is not None:
            rows[fold.held[0]], columns[fold.held[1]] = scores
    return rows, columns


def _stopped(models: Sequence[Scored], options: Options) -> Search:
    """A level is accepted while its best structure beats the last by more than chance would allow any of them."""
    ranked = sorted(models, key=lambda model: model.score)
    winners = [next(model for model in models if not model.steps)]
    while level := [model for model in ranked if len(model.steps) == len(winners)]:
        best = _plainest(level, winners[-1])
        found = gain(best, winners[-1])
        if options.min_gain is not None:
            accepted = found.size > options.min_gain
        else:
            accepted = found.size > LEAST_GAIN and found.p_value * len(level) < _FALSE_ALARM
        if not accepted:
            return Search(ranked, winners, best)
        winners.append(best)
    return Search(ranked, winners, None)


def _plainest(level: Sequence[Scored], last: Scored) -> Scored:
    """Of the structures that tie with the best: groups before the features that imitate them, then the last's heirs."""

    def oddness(model: Scored) -> tuple[bool, bool]:
        twin = str(model.structure).replace("B", "M")
        return any(str(other.structure) == twin for other in tied if other is not model), model.parent is not last

    tied = [model for model in level if (behind := gain(level[0], model)).size <= max(behind.sd, _TIE)]
    return min(tied, key=oddness)
