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
    grammar, race = Grammar(data, budget), Race(data, mapper, budget)
    failed: set[Hashable] = set()
    leader: Fit | None = None
    kept: list[Fit] = []  # this round

    def run(candidates: list[Candidate]) -> list[Fit]:
        fits = [fit for fit in race(candidates) if is_worth_keeping(fit) and grammar.admits(fit)]
        race.best = min(fit.score for fit in [*fits, *kept]) if fits or kept else math.inf
        kept.extend(fits)
        return fits

    def is_worth_keeping(fit: Fit) -> bool:
        """One that would make every later fit far costlier must gain a good deal."""
        if leader is None:
            return True
        return fit.score < leader.score + (_IRRELEVANT if fit.cost < 2 * leader.cost + 6 * CHEAP else -_STAGE_GAIN)

    def score(stages: Sequence[Iterable[list[Candidate]]]) -> list[Fit]:
        # An edit that did not help an earlier model seldom helps this one, so it waits until nothing else does.
        best, fits, offered, race.reserve = race.best, list[Fit](), list[Candidate](), []
        for stage in _side_by_side(stages):
            fits += run([candidate for candidate in stage if not (candidate.waits or candidate.edit in failed)])
            offered += stage
            if any(fit.score < best - _STAGE_GAIN for fit in fits):
                break
        if all(fit.score > best - _CLEAR_GAIN for fit in fits):
            again = [candidate for candidate in offered if candidate.waits or candidate.edit in failed]
            # With little work to spare, only the simpler rivals, which could cast doubt on a finding.
            fits += run([one for one in again if not one.grows or race.work < budget.work / 2])
        failed.update(candidate.edit for candidate in offered if candidate.edit)
        failed.difference_update(fit.start.edit for fit in fits if fit.predicted_score < fit.start.to_beat)
        failed.difference_update(one.candidate.edit for one in race.reserve if one.score < one.candidate.to_beat)
        if not fits and best == math.inf:
            if all(race.fitter.pose(candidate).cost == math.inf for candidate in offered):
                raise InputError(TOO_INTRICATE)
            raise InputError("No model could be fitted to these values. With --kernel, check its parameters.")
        return fits

    def on_round(number: int, best: Fit) -> None:
        nonlocal leader
        progress(search_round(number))
        leader, kept[:], race.best, race.is_thrifty = best, [best], best.score, best.cost > CHEAP
        # Out of rounds or of work, the model stops growing, but what it holds must still face the dull rivals.
        grown = min(number, grammar.edited)
        grammar.growing = grown < budget.growing_rounds and (race.work < budget.work or grown < 2)

    starts: list[Iterable[list[Candidate]]] = [[grammar.starts(seeds)]]
    limits = budget.limits
    if len(data.view.rows) > EXHAUSTIVE_ROWS:
        limits = replace(limits, min_gain=3 * limits.min_gain)
    outcome = beam_search(
        starts,
        lambda fit: [grammar.expand(fit)] if race.work < 1.25 * budget.work or grammar.edited < budget.explores else [],
        score,
        limits,
        on_round,
    )
    distinct: dict[Hashable, Fit] = {}
    for fit in sorted(race.finish(outcome.models), key=lambda fit: fit.score):
        if grammar.admits(fit):
            distinct.setdefault(fit.key, fit)
    models = list(distinct.values()) or outcome.models
    leaders = [fit for fit in outcome.leaders if fit.score > models[0].score and fit.key != models[0].key]
    hedges = [fit for fit in race.in_full(grammar.hedges(models[0])) if grammar.admits(fit)]
    return Found(models, [*leaders, models[0]], hedges, race.tried, len(data.view.rows))


def _side_by_side(stages: Sequence[Iterable[list[Candidate]]]) -> Iterator[list[Candidate]]:
    """Every parent's first stage, and then, if asked, every parent's second."""
    for lists in zip_longest(*stages, fillvalue=[]):
        yield [candidate for candidates in lists for candidate in candidates]
