"""A density model in English."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from statistician.describe.numbers import (
    aligned,
    column_name,
    count,
    join,
    number,
    percent,
    share,
    short,
    some,
    spelled,
)
from statistician.facts.density import LOW_SHARE, SURE, Absence, Block, Component, DensityFacts, Kind, Outlier, Trait

_MOST_TRAITS, _MANY = 3, 10


@dataclass(frozen=True)
class DensityVoice:
    facts: DensityFacts

    @property
    def kind_sets(self) -> list[list[Kind]]:
        kinds = (finding for finding in self.facts.findings if isinstance(finding, Kind))
        return [list(own) for _, own in groupby(kinds, lambda kind: kind.columns)]

    @property
    def blocks(self) -> list[Block]:
        return [finding for finding in self.facts.findings if isinstance(finding, Block)]

    @property
    def outliers(self) -> list[Outlier]:
        return [finding for finding in self.facts.findings if isinstance(finding, Outlier)]

    def absent(self, kind: str) -> str:
        return " ".join(absence.text for absence in self.facts.absences if absence.type == kind)

    def names(self, columns: Sequence[int], most: int = 4) -> str:
        return some([column_name(self.facts.data.names[column]) for column in columns], most)

    def headline(self) -> str:
        if not (sets := self.kind_sets):
            return self.absent("kind")
        if len(sets) > 1:
            return (
                f"Each of {spelled(len(sets))} sets of columns has its own kinds of row: "
                f"{some([spelled(len(own)) for own in sets], 8)} of them."
            )
        caution = "Kinds may overlap." if len(sets[0]) < _MANY else "So many mostly trace a skewed or curved shape."
        where = f", by their {self.names(sets[0][0].columns)}" * (len(sets[0][0].columns) < len(self.facts.data.names))
        return f"The rows are best described as {spelled(len(sets[0]))} kinds{where}. {caution}"

    def links(self) -> str:
        blocks, total = self.blocks, len(self.facts.data.names)
        if len(blocks) == 1 and len(blocks[0].columns) == total:
            a, b = (self.names([column]) for column in blocks[0].pair)
            return (
                "The two columns go together."
                if total == 2
                else f"All {spelled(total)} columns go together, {a} and {b} most closely."
            )
        if len(blocks) > 1:
            listed = "; ".join(self.names(block.columns, 3) for block in blocks[:3]) + "; and others" * (
                len(blocks) > 3
            )
            text = f"The columns form {spelled(len(blocks))} blocks, with no link found between them: {listed}."
            return f"{text} {self.absent('link')}".strip()
        return " ".join(
            filter(
                None,
                [
                    *(f"The columns {self.names(block.columns, 6)} go together." for block in blocks),
                    self.absent("link"),
                ],
            )
        )

    def unusual(self) -> str:
        if not (found := self.outliers):
            return f"{self.absent('outlier')} {self.facts.least_likely[0].text if self._has_tail else ''}".strip()
        least = "At least " * (len(found) == len(self.facts.least_likely) < self.facts.scoring.rows)
        lead = (
            f"{least}{spelled(len(found))} {'row fits' if len(found) == 1 else 'rows fit'} nothing "
            f"usual{self._where()}."
        )
        return f"{lead[0].upper()}{lead[1:]} {found[0].text}"

    def other_file(self) -> str:
        if not (scoring := self.facts.scoring).is_other_file:
            return ""
        return (
            f"Of the {count(scoring.rows, 'row')} to score, "
            f"{share(100 * scoring.low_share) if scoring.low_share else 'none'} "
            f"are as unlikely as the least likely {percent(LOW_SHARE)} of the learnt rows."
        )

    def history(self) -> str:
        model = self.facts.model
        added = (
            f" Some fitted nothing usual, so {count(model.added_kinds, 'new kind')} "
            f"{'was' if model.added_kinds == 1 else 'were'} added."
        )
        return (
            f"This update added {count(self.facts.data.n, 'row')}, for {model.learnt_rows:,} in all."
            + added * bool(model.added_kinds)
        ) * bool(model.updates)

    def finding(self, finding: Kind | Block | Outlier) -> str:
        if isinstance(finding, Block):
            return f"The columns {self.names(finding.columns, 100)} go together."
        if isinstance(finding, Outlier):
            return f"In row {finding.row:,}, {self.reason(finding)}."
        within = f" of {self.names(finding.columns, 2)}" * (len(self.kind_sets) > 1)
        return f"Kind {finding.number}{within} holds {share(finding.size)} of the rows. It has {self.traits(finding)}."

    def traits(self, kind: Kind) -> str:
        return join([*map(self._trait, kind.traits[:_MOST_TRAITS])] or ["values near the overall averages"])

    def _trait(self, trait: Trait) -> str:
        name = self.names([trait.column])
        if trait.kind == "level":
            return f"{name} {short(trait.level)} in {percent(trait.here)} of rows (against {percent(trait.overall)})"
        if trait.kind == "wide":
            return f"a wide spread of {name}"
        if trait.kind == "narrow":
            return f"middling {name}"
        here, overall = aligned([trait.here, trait.overall], abs(trait.here - trait.overall))
        return f"{trait.kind} {name} ({here} against {overall})"

    def reason(self, row: Outlier) -> str:
        name, alone = self.names([row.column]), len(self.facts.data.names) == 1
        if row.level:
            what = "a rare or new category" if row.level == "(other)" else short(row.level)
            return (
                f"{name} is {what}, which has a chance of "
                f"{share(100 * row.size)}{' given the other columns' * (not alone)}"
            )
        low, high = aligned([row.low, row.high], (row.high - row.low) / 2)
        value = (
            number(row.size, row.high - row.low, 3)
            if abs(row.size) >= 1e15
            else np.format_float_positional(row.size, 6, fractional=False, trim="-").replace("-", "−")
        )
        if row.low <= row.size <= row.high:
            return "no one cell stands out, but together they are rare"
        return f"{name} is {value}, where {'most rows have' if alone else 'the other columns suggest'} {low} to {high}"

    def absence(self, absence: Absence) -> str:
        if absence.type == "link":
            everything = len(absence.columns) == len(self.facts.data.names)
            return (
                "No link was found between any two columns."
                if everything
                else f"No link to another column was found for {self.names(absence.columns)}."
            )
        if absence.type == "kind":
            return "No distinct kinds of row were found."
        if self._has_tail:
            return f"Some rows{self._where()} lie far out, but none stands apart: there is a long tail, or many strays."
        return f"No row{self._where()} stands out from what the model expects."

    @property
    def _has_tail(self) -> bool:
        return any(row.far > SURE for row in self.facts.least_likely)

    def node(self, node: Component) -> str:
        names = self.names(node.columns, 2)
        return {"sum": f"{node.parts} parts: {names}", "product": f"Independent parts of {names}", "leaf": names}[
            node.node
        ]

    def _where(self) -> str:
        return " in the file to score" * self.facts.scoring.is_other_file


def with_words(facts: DensityFacts) -> DensityFacts:
    voice, model = DensityVoice(facts), facts.model
    return replace(
        facts,
        model=replace(model, expression=f"{model.family}({model.leaves})"),
        findings=tuple(replace(one, text=voice.finding(one)) for one in facts.findings),
        least_likely=tuple(replace(one, text=voice.finding(one)) for one in facts.least_likely),
        absences=tuple(replace(one, text=voice.absence(one)) for one in facts.absences),
        components=tuple(replace(one, expression=one.node, text=voice.node(one)) for one in facts.components),
    )
