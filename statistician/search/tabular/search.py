"""The beam search over structures."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from statistician.gp.tabular.structure import Structure
from statistician.parallel.workers import Mapper
from statistician.search.beam import Limits, Outcome, beam_search
from statistician.search.tabular.fitting import Blocks, Fit, fit
from statistician.search.tabular.moves import Moves, starts

_FITTED = (3, 2, 2, 1)  # of the additions, removals, rewrites and spreads of one structure
_MOST_TRIES = 2  # for a structure, since it may be reached from a better start


def search(
    blocks: Blocks, rounds: int, mapper: Mapper, first: Sequence[Structure] = (), even_noise: bool = False
) -> Outcome[Fit]:
    tries: Counter[tuple] = Counter()
    best = np.inf

    def expand(model: Fit) -> list[Structure]:
        chosen: dict[tuple, Structure] = {}
        for kind, most in zip(
            Moves(model.structure, blocks, mapper).ranked(), _FITTED[: 3 if even_noise else 4], strict=False
        ):
            fresh = (one for one in kind if tries[one.key] < _MOST_TRIES and one.key not in (*chosen, model.key))
            for _, candidate in zip(range(most), fresh, strict=False):
                chosen[candidate.key] = candidate
        return list(chosen.values())

    def score(candidates: Sequence[Structure]) -> list[Fit]:
        nonlocal best
        tries.update(candidate.key for candidate in candidates)
        fits = list(mapper(partial(fit, blocks=blocks, to_beat=best), candidates))
        best = min([best, *(one.score for one in fits)])
        return [one for one in fits if np.isfinite(one.score)]

    limits = Limits(width=1, rounds=rounds, patience=1, min_gain=0.1)
    if first:
        return beam_search(first, expand, score, limits)
    # The starts are ranked only once their idle parts are gone.
    pruned = [Moves(one.structure, blocks, mapper).pruned() for one in score(starts(blocks))]
    return beam_search(pruned, expand, score, limits)
