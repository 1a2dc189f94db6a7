"""Hidden factors in English."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from statistician.data.tables.measures import Measures
from statistician.describe.in_time import backtest_verdict, length
from statistician.describe.numbers import column_name, count, join, percent, share, short, some, spelled
from statistician.facts.embedding import FAINT, MAX_FACTORS, Absence, EmbeddingFacts, Factor, Response
from statistician.facts.regression import Depth

_VERBS = {  # for several columns, and for one
    "up": ("rise", "rises"),
    "down": ("fall", "falls"),
    "peak": ("rise and then fall", "rises and then falls"),
    "dip": ("fall and then rise", "falls and then rises"),
    "waves": ("go up and down", "goes up and down"),
}


@dataclass(frozen=True)
class EmbeddingVoice:
    measures: Measures
    facts: EmbeddingFacts

    @property
    def clear(self) -> list[Factor]:
        """The factors that are large enough to describe."""
        return [factor for factor in self.facts.factors if factor.size >= FAINT] or self.facts.factors

    def names(self, columns: Sequence[int], most: int = 4) -> str:
        return some([column_name(self.measures.names[column]) for column in columns], most)

    def views(self, views: Sequence[int]) -> str:
        return f"view{'s' * (len(views) > 1)} {join([str(view + 1) for view in views])}"

    def headline(self) -> str:
        model, faint = self.facts.model, len(self.facts.factors) - len(self.clear)
        if not model.dimensions:
            return self.absence(self.facts.absences[0])
        subject = (
            "One hidden factor accounts"
            if model.dimensions == 1
            else f"{spelled(model.dimensions).capitalize()} hidden factors account"
        )
        text = (
            f"{subject} for {share(100 * model.explained)} of the variation in the {len(self.measures.names)} columns."
        )
        text += (
            f" Of these, {faint} {'is' if faint == 1 else 'are'} faint, at under {FAINT:g}%{' each' * (faint > 1)}."
            * (faint > 0)
        )
        return text + " No more are looked for, so there may be others." * (model.dimensions == MAX_FACTORS)

    def sharing(self) -> str:
        """Which factors the views share, and which each keeps to itself."""
        if len(self.measures.views) < 2 or not self.facts.factors:
            return ""
        parts = []
        for views in sorted({factor.views for factor in self.facts.factors}, key=lambda own: (-len(own), own)):
            names = [factor.name for factor in self.facts.factors if factor.views == views]
            if len(views) > 1:
                parts.append(f"{self.views(views).capitalize()} share {join(names)}.")
            else:
                parts.append(
                    f"{self.views(views).capitalize()} ({self.names(self.measures.views[views[0]], 2)}) has "
                    f"{join(names)} to itself."
                )
        return " ".join([*(absence.text for absence in self.facts.absences if absence.type == "shared"), *parts])

    def finding(self, finding: Factor | Depth) -> str:
        if isinstance(finding, Depth):
            return (
                f"Depth helps: {finding.layers} layers of factors predict hidden cells clearly better than "
                "one layer does."
            )
        groups: dict[str, list[int]] = {}
        for response in finding.responses:
            groups.setdefault(_movement(response), []).append(response.column)
        moves = [f"{self.names(own)} {_VERBS[kind][len(own) == 1]}" for kind, own in list(groups.items())[:3]]
        rest = len(finding.responses) - sum(map(len, list(groups.values())[:3]))
        moves += [f"{count(rest, 'other column')} also change{'s' * (rest == 1)}"] * (rest > 0)
        effect = f"As it grows, {'; '.join(moves)}." if moves else "It moves no column far in one direction."
        lead = f"Factor {finding.name} holds {share(finding.size)} of the variation."
        return f"{lead} {effect} {self.rhythm(finding)}".strip()

    def rhythm(self, factor: Factor) -> str:
        if factor.period:
            return f"It repeats about every {self._length(factor.period)}."
        if factor.memory is None:
            return "It drifts over the whole record." * bool(factor.kernel)
        return (
            f"It wanders, and is half forgotten after {self._length(factor.memory, 2)}."
            if factor.memory
            else "It changes mostly at random from one time to the next."
        )

    def absence(self, absence: Absence) -> str:
        if absence.column is not None:
            return self.unlinked([absence.column])
        return {
            "factor": "No hidden factor was found: any links between the columns are too weak to reveal one.",
            "shared": "The views share no factor.",
            "depth": "Depth does not help: a second layer of factors is not clearly better than one.",
        }[absence.type]

    def unlinked(self, columns: Sequence[int]) -> str:
        if not columns:
            return ""
        them = "it" if len(columns) == 1 else "them"
        return f"No link to any other column was found for {self.names(columns)}, so no factor covers {them}."

    def agreement(self) -> str:
        if not self.facts.agreement:
            return ""
        found, by_chance = self.facts.agreement
        return (
            f"On the map, {share(100 * found)} of rows have the same {short(self.measures.label_name)} as "
            "their nearest "
            f"neighbour, against {percent(by_chance)} by chance. That column was not fitted."
        )

    def backtest(self) -> str:
        if not self.facts.forecast:
            return ""
        if (test := self.facts.forecast.backtest) is None:
            return "The forecast could not be tested."
        each = "each recording" if self.facts.forecast.recordings.any() else "the data"
        return backtest_verdict(test, f"the last {count(test.horizon, 'row')} of {each}, held out")

    def _length(self, duration: float, digits: int = 3) -> str:
        assert self.measures.timing is not None
        return length(self.measures.timing.axis, duration, digits)


def _movement(response: Response) -> str:
    return response.shape if response.shape in _VERBS else "up" if response.change > 0 else "down"


def data_notes(measures: Measures, facts: EmbeddingFacts) -> list[str]:
    model, notes = facts.model, list(measures.notes)
    if model.form == "autoencoder" and model.fitted_rows < measures.n:
        notes.append(f"The model was fitted to {model.fitted_rows:,} of the rows, and its encoder placed the others.")
    return notes + ["A fit from one of the starts diverged, and was left out."] * model.diverged


def with_words(facts: EmbeddingFacts, measures: Measures) -> EmbeddingFacts:
    voice = EmbeddingVoice(measures, facts)
    findings = tuple(replace(finding, text=voice.finding(finding)) for finding in facts.findings)
    absences = tuple(
        replace(a, text=voice.absence(a), name="" if a.column is None else measures.names[a.column])
        for a in facts.absences
    )
    texts = [*(finding.text for finding in findings if isinstance(finding, Factor)), "Each column's own noise."]
    components = tuple(replace(part, text=text) for part, text in zip(facts.components, texts, strict=True))
    return replace(facts, findings=findings, absences=absences, components=components)
