"""The greedy kernel search: its rounds, and how much work it may do."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from statistician.errors import InputError
from statistician.models.series.model import Model, Workspace
from statistician.models.series.search.fitting import CHEAP, Candidate, Fit
from statistician.models.series.search.grammar import Grammar
from statistician.models.series.search.race import Race
from statistician.parallel.progress import Progress, search_round
from statistician.parallel.workers import Mapper
from statistician.search.beam import Limits, beam_search

_CLEAR_GAIN = 2.0
_STAGE_GAIN = 8.0  # nats; a stage that gains this much ends the round


class Effort(NamedTuple):
    limits: Limits
    finalists: int  # candidates fitted to convergence in each heat
    growing_rounds: int
    budget: float  # as `Race.work`


class Found(NamedTuple):
    models: list[Any]  # fits, best first
    leaders: list[Any]  # the path to the best
    hedges: list[Any]
    tried: int


_EFFORTS = {
    "quick": Effort(Limits(width=1, rounds=8, min_gain=1.0), 3, 5, 1.5),
    "normal": Effort(Limits(width=1, rounds=20, min_gain=0.3), 5, 14, 5.0),
    "thorough": Effort(Limits(width=3, rounds=30, patience=2, min_gain=0.1), 16, 24, 100.0),
}
# For a large series that has only grown a little since its seeds were found.
_UPDATE = Effort(Limits(width=1, rounds=1, min_gain=1.0), 3, 1, 0.5)


def search(
    space: Workspace, mapper: Mapper = map, progress: Progress = lambda message: None, seeds: Sequence[Model] = ()
) -> Found:
    """`seeds` are models of an earlier part of the same series, to start from."""
    effort = _UPDATE if seeds and space.is_large else _EFFORTS[space.options.effort]
    grammar, race = Grammar(space, mapper), Race(space, mapper, effort.finalists)
    failed: set[Hashable] = set()

    def run(candidates: list[Candidate]) -> list[Fit]:
        return [fit for fit in race(candidates) if grammar.admits(fit)]

    def score(stages: Sequence[Iterable[list[Candidate]]]) -> list[Fit]:
        # An edit that did not help an earlier model seldom helps this one, so it waits until nothing else does.
        best, fits, offered, race.reserve = race.best, list[Fit](), list[Candidate](), []
        for stage in _side_by_side(stages):
            fits += run([candidate for candidate in stage if candidate.edit not in failed])
            offered += stage
            if any(fit.score < best - _STAGE_GAIN for fit in fits):
                break
        enough = effort.limits.min_gain if space.is_large and race.work > effort.budget / 10 else _CLEAR_GAIN
        if all(fit.score > best - enough for fit in fits):
            fits += run([candidate for candidate in offered if candidate.edit in failed])
        failed.update(candidate.edit for candidate in offered if candidate.edit)
        failed.difference_update(fit.start.edit for fit in fits if fit.hope < fit.start.to_beat)
        failed.difference_update(one.candidate.edit for one in race.reserve if one.score < one.candidate.to_beat)
        space.forget_views()
        if not fits and best == math.inf:
            raise InputError("No model could be fitted to these values. With --kernel, check its parameters.")
        return fits

    def on_round(number: int, leader: Fit) -> None:
        progress(search_round(number))
        race.best, race.is_thrifty = leader.score, leader.cost > CHEAP
        # Out of rounds or of work, the model stops growing, but what it holds must still face the dull rivals.
        grown = min(number, grammar.edited)
        grammar.growing = grown < effort.growing_rounds and (race.work < effort.budget or grown < 2)

    starts: list[Iterable[list[Candidate]]] = [[grammar.starts(seeds)]]
    limits = effort.limits
    if space.is_large:  # about every other round ends after its first stage
        limits = replace(limits, rounds=2 * limits.rounds)
    outcome = beam_search(starts, lambda fit: [grammar.expand(fit)], score, limits, on_round)
    distinct: dict[Hashable, Fit] = {}
    for fit in sorted(race.finish(outcome.models), key=lambda fit: fit.score):
        if grammar.admits(fit):
            distinct.setdefault(fit.key, fit)
    models = list(distinct.values()) or outcome.models
    leaders = [fit for fit in outcome.leaders if fit.score > models[0].score and fit.key != models[0].key]
    hedges = [fit for fit in race.in_full(grammar.hedges(models[0])) if grammar.admits(fit)]
    return Found(models, [*leaders, models[0]], hedges, race.tried)


def _side_by_side(stages: Sequence[Iterable[list[Candidate]]]) -> Iterator[list[Candidate]]:
    """Every parent's first stage, and then, if asked, every parent's second."""
    for lists in zip_longest(*stages, fillvalue=[]):
        yield [candidate for candidates in lists for candidate in candidates]
