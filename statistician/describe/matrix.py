"""A matrix's structure in English, in the file's own labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from statistician.data.tables.matrix import Matrix
from statistician.describe.numbers import count, join, number, percent, sentence, short, some
from statistician.facts.matrix import MAX_RANK, Absence, Component, MatrixFacts, Pattern, Subset

_NAMES = {
    "G": "no structure",
    "GG+G": "shared factors",
    "MG+G": "groups of rows",
    "GM'+G": "groups of columns",
    "BG+G": "features of rows",
    "GB'+G": "features of columns",
    "CG+G": "drift down the rows",
    "GC'+G": "drift across the columns",
    "(MG+G)M'+G": "co-clustering",
    "M(GM'+G)+G": "co-clustering",
    "(BG+G)B'+G": "binary matrix factorisation",
    "B(GB'+G)+G": "binary matrix factorisation",
    "(MG+G)(GM'+G)+G": "clustered tensor factorisation",
    "(MG+G)G+G": "groups of rows in the factors",
    "G(GM'+G)+G": "groups of columns in the factors",
    "M(GG+G)+G": "groups of rows with related profiles",
    "S(G)G+G": "sparse coding",
    "GS(G)+G": "sparse coding of the columns",
    "S(GG+G)G+G": "dependent scale mixture",
    "(CG+G)G+G": "linear dynamical system",
    "C(GG+G)+G": "drift with correlated steps",
}
_ROLES = {
    "groups": "the groups of {}s",
    "features": "the features of the {}s",
    "factors": "factors that the {}s share",
    "chain": "a drift from {0} to {0}",
    "scales": "factors that are large in a few {}s",
    "own": "each {}'s own values",
}
NOUNS = ("row", "column")


@dataclass(frozen=True)
class MatrixVoice:
    matrix: Matrix
    facts: MatrixFacts

    def names(self, axis: int, chosen: Sequence[int], most: int = 3) -> str:
        """`a, b, c and 4 more`."""
        every = self.matrix.names(axis)
        return some([self._short(every[i], axis) for i in chosen], most)

    def traits(self, axis: int, subset: Subset, most: int = 3) -> str:
        """For rows, averages in the file's units. A set of columns has no common unit, so it gets directions."""
        if axis == 0:
            pairs = [(t, abs(t.inside - t.outside)) for t in subset.traits[:most]]
            parts = [
                f"{self.names(1, [t.index])} ({number(t.inside, d)} against {number(t.outside, d)})" for t, d in pairs
            ]
        else:
            parts = [
                f"{self.names(0, [t.index])} ({'high' if t.inside > t.outside else 'low'})"
                for t in subset.traits[:most]
            ]
        return join(parts) if parts else "nothing"

    def poles(self, axis: int, factor: int, most: int = 2) -> tuple[str, str]:
        """The names at a factor's high end and at its low end. Either is empty when nothing lies well out that way."""
        scores = self.facts.sides[axis].factors[:, factor]
        reach = np.abs(scores).max() / 5
        ends = ([i for i in np.argsort(-sign * scores)[:most] if sign * scores[i] > reach] for sign in (1, -1))
        high, low = (self.names(axis, end) if end else "" for end in ends)
        return high, low

    def factor(self, index: int) -> str:
        (top, bottom), (raised, lowered) = self.poles(0, index), self.poles(1, index)
        rows = f"sets {top} against {bottom}" if top and bottom else f"marks out {top or bottom}"
        if high := self.facts.rows.camps[index]:
            low = len(self.matrix.fitted_rows) - high
            rows = f"splits the rows into two camps, {high:,} led by {top} and {low:,} led by {bottom}"
        columns = f"runs high on {raised}" + (f", and low on {lowered}" if lowered else "")
        return f"holds {percent(self.facts.factor_shares[index])} of the variation. It {rows}, and {columns}"

    def agreement(self) -> str:
        """How well the groups match the label, when there are both."""
        if not self.matrix.labels or not self.facts.rows.groups:
            return ""
        labels = np.array(self.matrix.labels)[self.matrix.fitted_rows]
        right = sum(np.unique(labels[list(g.members)], return_counts=True)[1].max() for g in self.facts.rows.groups)
        chance = percent(np.unique(labels, return_counts=True)[1].max() / len(labels))
        return (
            f"A row's group tells its {self.matrix.label_name} in {percent(right / len(labels))} of cases, against "
            f"{chance} for the best guess without it. That column was not fitted."
        )

    def absences(self) -> str:
        """All of them in one sentence."""
        parts = [
            f"{phrase} {join(axes, 'or')}"
            for kind, phrase in (("groups", "distinct groups of"), ("chain", "drift along the"))
            if (axes := [str(absence.axis) for absence in self.facts.absences if absence.type == kind])
        ]
        return f"The search found no {', and no '.join(parts)}." if parts else ""

    def pattern(self, found: Pattern) -> str:
        axis = int(found.axis == "columns")
        noun, side, things = NOUNS[axis], self.facts.sides[axis], _things(found)
        if found.axis == "latent":
            verb = (
                "fall into {} broader sets" if found.type == "groups" else "are themselves built from {} shared parts"
            )
            return f"{things} {verb.format(found.count)}"
        if found.type == "groups":
            members, traits = self.names(axis, side.groups[0].members), self.traits(axis, side.groups[0], 2)
            groups = _counted(found, "group") + " that move together" * (found.within == "chain")
            return f"the {noun}s fall into {groups}. The largest holds {members}, and differs most on {traits}"
        if found.type == "features":
            text = f"each {noun} has its own mix of {_counted(found, 'yes-or-no feature')}"
            for own in side.features[:1]:
                members, traits = self.names(axis, own.members), self.traits(axis, own, 2)
                text += f". The commonest is on for {members}, and shows most in {traits}"
            return text
        if found.type == "chain":
            subject = {"factors": "the factors", None: "the values"}.get(found.within, "the profiles")
            alike = f"neighbours correlate at {number(found.strength or 0.0, 0.03)}"
            return f"the order of the {noun}s matters: {subject} drift from one {noun} to the next, and {alike}"
        if found.type == "scales":
            subject = "the factors are" if found.within == "factors" else f"the effects of {things} are"
            return (
                f"{subject} sparse: each is small in most {noun}s and large in a few. A tenth of the {noun}s hold "
                f"{percent(found.strength or 0.0)} of its variation, where 44% would be usual"
            )
        directions = _counted(found, "direction")
        if found.within == "chain":
            return f"the steps are correlated: they move together along {directions}"
        if found.within == "scales":
            return f"the factors tend to be large together: their sizes share {count(found.count, 'pattern')}"
        if found.within:
            return f"{things} are related: they differ mainly along {directions}"
        return f"the rows and columns share {_counted(found, 'hidden factor')}. The strongest {self.factor(0)}"

    def _short(self, name: str, axis: int) -> str:
        name = short(name)
        return f"{NOUNS[axis]} {name}" if name.isdecimal() else name or f"an unnamed {NOUNS[axis]}"


def with_words(facts: MatrixFacts, matrix: Matrix) -> MatrixFacts:
    voice = MatrixVoice(matrix, facts)
    return replace(
        facts,
        findings=tuple(replace(found, text=sentence(voice.pattern(found))) for found in facts.findings),
        absences=tuple(replace(absence, text=_absence(absence)) for absence in facts.absences),
        components=tuple(replace(component, text=_component(component)) for component in facts.components),
        levels=tuple(replace(rival, name=_NAMES.get(rival.expression, "")) for rival in facts.levels),
        rivals=tuple(replace(rival, name=_NAMES.get(rival.expression, "")) for rival in facts.rivals),
    )


def data_notes(matrix: Matrix, facts: MatrixFacts) -> list[str]:
    values = matrix.fitted
    gaps, levels = int(np.isnan(values).sum()), len(np.unique(values[~np.isnan(values)]))
    scaled = " and scaled by its own deviation" if facts.model.by_column else ", and all were kept on one scale"
    notes = [f"Each column was measured from its own average{scaled}.", *matrix.notes]
    if levels <= 11:
        notes.append(f"The cells take only {levels} values, and were treated as measurements.")
    if gaps:
        notes.append(f"The file completed.csv holds estimates for {count(gaps, 'missing cell')}.")
    return notes


def _counted(found: Pattern, noun: str) -> str:
    return "at least " * (found.count >= MAX_RANK) + count(found.count, noun)


def _things(found: Pattern) -> str:
    if found.within in ("groups", "features") and found.within_axis != "latent":
        return f"the {found.within} of {found.within_axis}"
    return "the factors"


def _absence(absence: Absence) -> str:
    if absence.type == "factors":
        return "No shared factor was found."
    if absence.type == "groups":
        return f"No distinct groups of {absence.axis} were found."
    return f"No drift along the order of the {absence.axis} was found."


def _component(component: Component) -> str:
    if component.roles[0] == "noise":
        return "Noise, unrelated from cell to cell"
    if component.roles == ("own", "own"):
        return "Factors that vary freely over rows and columns"
    down, across = (_ROLES[role].format(noun) for role, noun in zip(component.roles, NOUNS, strict=True))
    return sentence(f"{down}, by {across}")[:-1]
