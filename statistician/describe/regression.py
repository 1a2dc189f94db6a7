"""What goes with a column, in English. It speaks of association, never of cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from statistician.data.tables.predictors import Design
from statistician.describe.numbers import column_name, count, join, number, percent, short, some
from statistician.facts.regression import (
    Absence,
    AnyFinding,
    Component,
    Effect,
    Interaction,
    RegressionFacts,
    Scatter,
    Score,
)

CAUTION = "These are associations, with the other columns held equal. They do not show what causes what."
_DEEP_SEARCH = {
    "unavailable": "Deep models were not tried, because the extra 'deep' is not installed.",
    "diverged": "A deep model diverged in training, twice, and was left out of the comparison.",
}


@dataclass(frozen=True)
class RegressionVoice:
    design: Design
    facts: RegressionFacts

    @property
    def target(self) -> str:
        return column_name(self.design.target)

    def name(self, column: int) -> str:
        return column_name(self.design.names[column])

    def names(self, columns: Sequence[int], most: int = 6) -> str:
        return some([self.name(column) for column in columns], most)

    def value(self, column: int, value: float) -> str:
        if categories := self.design.predictors[column].categories:
            return f"'{short(categories[round(value)])}'"
        grids = [
            curve.x
            for effect, curve in zip(self.facts.effects, self.facts.curves, strict=True)
            if effect.column == column
        ]
        if value == round(value) and abs(value) < 1e4 and not (grids and np.ptp(grids[0]) < 2 and np.any(grids[0] % 1)):
            return f"{round(value)}".replace("-", "−")  # a year takes no comma
        span = float(grids[0][-1] - grids[0][0]) if grids else abs(value) or 1.0
        return number(round(value / span, 3) * span if abs(value) < span / 100 else value, span / 20, 1)

    def finding(self, finding: AnyFinding) -> str:
        match finding:
            case Effect():
                return self._effect(finding)
            case Interaction():
                return self._interaction(finding)
            case Scatter():
                wide, narrow = (self.value(finding.column, v) for v in (finding.widest, finding.narrowest))
                near = "" if self.design.levels[finding.column] else "near "
                return (
                    f"The scatter in {self.target} depends on {self.name(finding.column)}: it is "
                    f"{number(finding.size)} times as wide where that is {near}{wide} as where it is {near}{narrow}."
                )
        return (
            f"Depth helps: a model of {finding.layers} layers predicts new rows better than the best "
            "one-layer formula, "
            f"making each {percent(math.expm1(finding.size))} more likely."
        )

    def absence(self, absence: Absence) -> str:
        if absence.column is None:
            return {
                "interaction": "No interaction was found: the effects simply add up, as far as the data show.",
                "depth": (
                    "Depth does not help: no deep model predicts clearly better than the best model of one layer."
                ),
            }[absence.type]
        text = f"No effect of {self.name(absence.column)} was found"
        if absence.stand_in is None:
            return f"{text}."
        return (
            f"{text} beyond that of {self.name(absence.stand_in)}, which it follows closely, so "
            "either could partly stand in for the other."
        )

    def idle(self) -> str:
        """The columns that do not matter, together."""
        idle = [(a.column, a.stand_in) for a in self.facts.absences if a.column is not None]
        if not self.facts.effects:
            return (
                f"No column was found to matter to the level of {self.target}: {self.names([c for c, _ in idle])} "
                f"predict{'s' * (len(idle) == 1)} it no better than its average does."
            )
        if not idle:
            return ""
        text = f"Once those are known, no effect was found for {self.names([column for column, _ in idle])}."
        twins = [
            f"{self.name(column)} closely follows {self.name(other)}" for column, other in idle if other is not None
        ]
        stand_in = "and could partly stand in for it" if len(twins) == 1 else "so they could partly stand in for those"
        return f"{text} But {some(twins, 2)}, {stand_in}." if twins else text

    def component(self, component: Component) -> str:
        if component is self.facts.components[-1]:
            return f"Noise that varies with {self.names(component.columns)}" if component.columns else "Noise"
        return f"The {'joint ' * (len(component.columns) > 1)}effect of {self.names(component.columns)}"

    def model(self, score: Score) -> str:
        if score.family == "deep":
            return f"Deep GP, {score.depth} layers" if score.depth > 1 else "Sparse GP, 1 layer"
        return "Linear model" if score.family == "linear" else "Kernel grammar"

    def trust(self) -> str:
        """What the held-out rows say against the model."""
        chosen, linear, rows = self.facts.chosen, self.facts.scores[0], self.facts.model.held_out
        if chosen.coverage < 0.95 - max(0.02, 2.5 * (0.0475 / rows) ** 0.5):
            return f"Take care: the 95% intervals held only {percent(chosen.coverage)} of the held-out rows."
        if linear.log_density - chosen.log_density > max(0.02, 2 * linear.gain_error):
            return (
                "Take care: a plain linear model predicted the held-out rows better, so weak effects may have "
                "been missed."
            )
        return ""

    def samples(self) -> str:
        drawn = self.facts.samples
        if drawn is None or self.facts.model.depth == 1:
            return ""
        where = f"where {self.name(drawn.column)} is {self.value(drawn.column, drawn.at)}"
        if drawn.peaks > 1:
            return (
                f"The deep model's prediction has {count(drawn.peaks, 'peak')} {where}: it expects one level or "
                "another there, and seldom a value between."
            )
        return f"The deep model's prediction is widest, relative to the single layer's, {where}."

    def _effect(self, effect: Effect) -> str:
        name, target = self.name(effect.column), self.target
        start, end, *marks = (self.value(effect.column, v) for v in (effect.start, effect.end, *effect.landmarks))
        change = _change(effect.size, effect.high - effect.low)
        rising, gap = (
            f"Higher {name} goes with {'higher' if effect.size > 0 else 'lower'} {target}",
            f"{change} at {end} than at {start}",
        )
        match effect.shape:
            case "flat":
                return (
                    f"Knowing {name} improves predictions, but its average effect is too small or uncertain "
                    "to describe."
                )
            case "categories":
                return f"On average, {target} is {change} where {name} is {end} than where it is {start}."
            case "line":
                return f"{rising}, along a nearly straight line: {gap}."
            case "step":
                at = self.value(effect.column, sum(effect.landmarks) / 2)
                return (
                    f"There is a step {'up' if effect.size > 0 else 'down'} in {target} where {name} is about {at}: "
                    f"it is {gap}."
                )
            case "peak" | "dip":
                return (
                    f"On average, {target} is {'highest' if effect.shape == 'peak' else 'lowest'} where {name} is "
                    f"about {end}: {change} than at {start}."
                )
            case "waves":
                turns = f"near {join(marks)}" if len(marks) < 5 else f"{len(marks)} times"
                return f"As {name} grows, {target} goes up and down, turning {turns}. It is {gap}."
            case "cycle":
                period = number(effect.landmarks[0], digits=3)
                return f"There is a cycle in {target} that repeats each time {name} grows by {period}. It is {gap}."
        return f"{rising}, along a curve: {gap}" + (
            f", with most of the change between {join(marks)}." if marks else "."
        )

    def _interaction(self, found: Interaction) -> str:
        first, second = map(self.name, found.columns)
        (start, end), settings = (
            [self.value(c, v) for v in own] for c, own in zip(found.columns, found.values, strict=True)
        )
        one, other = (_change(change, found.high - found.low) for change in found.changes)
        return (
            f"The effect of {first} depends on {second}. With {first} at {end} rather than {start}, {self.target} is "
            f"{one} where {second} is {settings[0]}, and {other} where it is {settings[1]}."
        )


def _change(size: float, doubt: float) -> str:
    return (
        "about the same"
        if abs(size) < doubt / 10
        else f"{number(abs(size), doubt)} {'higher' if size > 0 else 'lower'}"
    )


def data_notes(design: Design, facts: RegressionFacts) -> list[str]:
    return [*filter(None, [_DEEP_SEARCH.get(facts.model.deep_search)]), *design.notes]


def with_words(facts: RegressionFacts, design: Design) -> RegressionFacts:
    voice = RegressionVoice(design, facts)

    def worded(finding: AnyFinding) -> AnyFinding:
        finding = replace(finding, text=voice.finding(finding), unit=finding.unit or design.target)
        if isinstance(finding, Interaction):
            return replace(finding, names=tuple(design.names[column] for column in finding.columns))
        return replace(finding, name=design.names[finding.column]) if isinstance(finding, Effect | Scatter) else finding

    absences = (
        replace(a, text=voice.absence(a), name="" if a.column is None else design.names[a.column])
        for a in facts.absences
    )
    components = tuple(replace(component, text=voice.component(component)) for component in facts.components)
    return replace(facts, findings=tuple(map(worded, facts.findings)), absences=tuple(absences), components=components)
