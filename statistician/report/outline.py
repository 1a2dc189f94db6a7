"""The outline that every report follows: a first page that stands alone, and then the evidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from statistician.describe.method import Provenance
from statistician.facts.charts import Layer
from statistician.report.document import (
    Block,
    Bullets,
    Document,
    Figure,
    Headline,
    KeyFigure,
    KeyFigures,
    PageBreak,
    Paragraph,
)

_NOTES = 420  # characters


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Page one, in the order in which it is set. Empty parts are left out."""

    headline: str
    answers: Sequence[str] = ()  # to what was asked, less the headline
    premise: str = ""  # a choice that changes the answer, and so is not small print
    history: str = ""
    statements: Sequence[str] = ()
    marks: Sequence[tuple[Layer, ...]] = ()  # for each statement, what shows it on the chart
    absences: str = ""
    figures: Sequence[Figure] = ()
    key_figures: Sequence[KeyFigure] = ()
    trust: str = ""
    cautions: Sequence[Paragraph] = ()
    notes: Sequence[str] = ()  # on what was read, dropped or assumed, the weightiest first


def outlined(
    title: str, subtitle: str, summary: Summary, sections: Iterable[Iterable[Block]], provenance: Provenance
) -> Document:
    """The user's own title and unit come with the provenance."""
    subtitle += f" (unit: {provenance.unit})" * bool(provenance.unit)
    return Document(provenance.title or title, subtitle, (*_first_page(summary), *chain.from_iterable(sections)))


def _first_page(summary: Summary) -> Iterator[Block]:
    yield Headline(summary.headline)
    yield from (
        Paragraph(text, prominent=True) for text in (*summary.answers, summary.history, summary.premise) if text
    )
    if items := tuple(filter(None, [*summary.statements, summary.absences])):
        marks = (*summary.marks, *[()] * (len(items) - len(summary.marks))) if summary.marks else ()
        yield Bullets(items, prominent=True, marks=marks)
    yield from summary.figures
    if summary.key_figures:
        yield KeyFigures(tuple(summary.key_figures))
    if summary.trust:
        yield Paragraph(summary.trust, lead="How far to trust it.")
    yield from summary.cautions
    notes = summary.notes
    if notes:
        shown = [note for i, note in enumerate(notes) if len(" ".join(notes[: i + 1])) < _NOTES]
        more = ["The last page has more." if shown else "See the last page."] * (len(shown) < len(notes))
        yield Paragraph(" ".join([*shown, *more]), lead="About the data.", small=True)
    if summary.figures:  # a page of a few lines runs on
        yield PageBreak()
