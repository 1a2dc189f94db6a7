"""The greedy kernel search's rounds."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from statistician.errors import InputError
from statistician.gp.inference import TOO_INTRICATE
from statistician.models.series.model import Dataset, Model
from statistician.models.series.search.budget import CHEAP, EXHAUSTIVE_ROWS, Budget
from statistician.models.series.search.fitting import Candidate, Fit
from statistician.models.series.search.grammar import Grammar
from statistician.models.series.search.race import Race
from statistician.parallel.progress import Progress, search_round
from statistician.parallel.workers import Mapper
from statistician.search.beam import beam_search

Stages = Iterable[list[Candidate]]  # of one parent's children
_IRRELEVANT = 40.0  # nats behind the leader
_CLEAR_GAIN = 2.0
_STAGE_GAIN = 8.0  # nats; a stage that gains this much ends the round


class Found(NamedTuple):
    models: list[Fit]  # best first
    leaders: list[Fit]  # the path to the best
    hedges: list[Fit]
    tried: int
    rows: int  # that they were compared on


def greedy_search(data: Dataset, seeds: Sequence[Model], budget: Budget, mapper: Mapper, progress: Progress) -> Found:
    rounds, limits = _Rounds(data, budget, mapper, progress), budget.limits
    grammar, race = rounds.grammar, rounds.race
    if len(data.view.rows) > EXHAUSTIVE_ROWS:
        limits = replace(limits, min_gain=3 * limits.min_gain)
    starts: list[Stages] = [[grammar.starts(seeds)]]
    outcome = beam_search(starts, rounds.expand, rounds.score, limits, rounds.on_round)
    distinct: dict[Hashable, Fit] = {}
    for fit in sorted(race.finish(outcome.models), key=lambda fit: fit.score):
        if grammar.admits(fit):
            distinct.setdefault(fit.key, fit)
    models = list(distinct.values()) or outcome.models
    leaders = [fit for fit in outcome.leaders if fit.score > models[0].score and fit.key != models[0].key]
    hedges = [fit for fit in race.in_full(grammar.hedges(models[0])) if grammar.admits(fit)]
    return Found(models, [*leaders, models[0]], hedges, race.tried, len(data.view.rows))


class _Rounds:
    def __init__(self, data: Dataset, budget: Budget, mapper: Mapper, progress: Progress) -> None:
        self.grammar, self.race = Grammar(data, budget), Race(data, mapper, budget)
        self.budget, self.progress = budget, progress
        self.failed: set[Hashable] = set()  # edits that did not help an earlier model
        self.leader: Fit | None = None
        self.grown_to = 0  # the kernels that had been edited when growth stopped

    def expand(self, fit: Fit) -> list[Stages]:
        """Out of work, what the model holds must still have faced the dull rivals once."""
        is_tested = self.grammar.edited > self.grown_to or not self.budget.explores
        return [] if self.race.work > self.budget.work and is_tested else [self.grammar.expand(fit)]

    def score(self, stages: Sequence[Stages]) -> list[Fit]:
        race, failed = self.race, self.failed
        best, fits, offered, race.reserve = race.best, list[Fit](), list[Candidate](), []
        # An edit that failed before seldom helps now, so it waits until nothing else does.
        for stage in _side_by_side(stages):
            fits += self._run([one for one in stage if not (one.waits or one.edit in failed)])
            offered += stage
            if race.best < best - _STAGE_GAIN:
                break
        if race.best > best - _CLEAR_GAIN:
            # With little work to spare, only the simpler rivals, which could cast doubt on a finding.
            again = [one for one in offered if one.waits or one.edit in failed]
            fits += self._run([one for one in again if not one.grows or race.work < self.budget.work / 2])
        failed.update(candidate.edit for candidate in offered if candidate.edit)
        failed.difference_update(fit.start.edit for fit in fits if fit.predicted_score < fit.start.to_beat)
        failed.difference_update(one.candidate.edit for one in race.reserve if one.score < one.candidate.to_beat)
        if not fits and self.leader is None:
            if all(race.fitter.pose(candidate).cost == math.inf for candidate in offered):
                raise InputError(TOO_INTRICATE)
            raise InputError("No model could be fitted to these values. With --kernel, check its parameters.")
        return fits

    def on_round(self, number: int, leader: Fit) -> None:
        self.progress(search_round(number))
        self.leader, self.race.best, self.race.is_thrifty = leader, leader.score, leader.cost > CHEAP
        if self.grammar.growing:
            self.grown_to = grown = min(number, self.grammar.edited)
            has_work = self.race.work < self.budget.work
            self.grammar.growing = grown < self.budget.growing_rounds and (has_work or grown < 1)

    def _run(self, candidates: list[Candidate]) -> list[Fit]:
        best = self.race.best
        fits = [fit for fit in self.race(candidates) if self._is_worth_keeping(fit) and self.grammar.admits(fit)]
        self.race.best = min([best, *(fit.score for fit in fits)])
        return fits

    def _is_worth_keeping(self, fit: Fit) -> bool:
        """One that would make every later fit far costlier must gain a good deal."""
        if (leader := self.leader) is None:
            return True
        return fit.score < leader.score + (_IRRELEVANT if fit.cost < 2 * leader.cost + 6 * CHEAP else -_STAGE_GAIN)


def _side_by_side(stages: Sequence[Stages]) -> Iterator[list[Candidate]]:
    """Every parent's first stage, and then, if asked, every parent's second."""
    for lists in zip_longest(*stages, fillvalue=[]):
        yield [candidate for candidates in lists for candidate in candidates]
