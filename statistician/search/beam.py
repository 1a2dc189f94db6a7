"""Beam search over any grammar: the caller says how to expand a model and how to score candidates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class Scored(Protocol):
    @property
    def key(self) -> Hashable:
        """Equal for two fits of the same model."""

    @property
    def score(self) -> float:
        """Lower is better."""


Candidate = TypeVar("Candidate")
Model = TypeVar("Model", bound=Scored)


@dataclass(frozen=True)
class Limits:
    width: int = 1  # models expanded in each round
    rounds: int = 10
    patience: int = 0  # further rounds after one that gained nothing
    min_gain: float = 0.0


@dataclass(frozen=True)
class Outcome(Generic[Model]):
    models: list[Model]  # the best fit of every model tried, best first
    leaders: list[Model]  # the best so far, each time that it changed


def beam_search(
    starts: Sequence[Candidate],
    expand: Callable[[Model], Sequence[Candidate]],
    score: Callable[[Sequence[Candidate]], Sequence[Model]],
    limits: Limits,
    on_round: Callable[[int, Model], None] = lambda number, leader: None,
) -> Outcome[Model]:
    """Expand the best models not yet expanded, round after round, until the best score stops falling.

    `score` takes a whole round at once, so it may race the candidates, run them in parallel or drop some. It must
    keep at least one of the starts. Ties go to the model met first, so the outcome is as deterministic as `score`.
    """
    best: dict[Hashable, Model] = {}
    expanded: set[Hashable] = set()
    leaders: list[Model] = []
    candidates, idle = starts, 0
    for number in range(limits.rounds + 1):
        for model in score(candidates):
            if model.key not in best or model.score < best[model.key].score:
                best[model.key] = model
        ranked = sorted(best.values(), key=lambda model: model.score)
        gained = not leaders or ranked[0].score < leaders[-1].score - limits.min_gain
        if leaders and leaders[-1].key == ranked[0].key:
            leaders.pop()
        leaders.append(ranked[0])
        on_round(number, ranked[0])
        idle = 0 if gained else idle + 1
        beam = [model for model in ranked if model.key not in expanded][: limits.width]
        if idle > limits.patience or not beam or number == limits.rounds:
            break
        expanded.update(model.key for model in beam)
        candidates = [candidate for model in beam for candidate in expand(model)]
    return Outcome(ranked, leaders)
