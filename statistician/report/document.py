"""The document that every renderer takes. All strings are plain text, never markup."""

from dataclasses import dataclass
from typing import Literal

from statistician.facts.charts import Chart, Layer, Span


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Headline:
    """The first sentence of a report."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # bold words that run into the text
    small: bool = False
    prominent: bool = False  # set as the main findings are


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]
    prominent: bool = False  # the report's main findings
    marks: tuple[tuple[Layer, ...], ...] = ()  # for each item, what shows it on the chart that follows


@dataclass(frozen=True)
class KeyFigure:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class KeyFigures:
    """Up to three numbers in a row, set large."""

    items: tuple[KeyFigure, ...]


@dataclass(frozen=True)
class Download:
    name: str
    csv: bytes


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    align: str  # a letter a column: "l" for text, which may wrap, and "r" for numbers
    caption: str = ""
    download: Download | None = None  # the whole table, where the format can offer a file


@dataclass(frozen=True)
class Figure:
    """One to three charts side by side, across the width of the text."""

    charts: tuple[Chart, ...]
    caption: str
    tall: bool = False


@dataclass(frozen=True)
class Code:
    """A command or a formula, in a fixed-width font. Long lines wrap."""

    text: str


@dataclass(frozen=True)
class PageBreak:
    pass


Block = Heading | Headline | Paragraph | Bullets | KeyFigures | Table | Figure | Code | PageBreak


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: tuple[Block, ...]

    @property
    def headline(self) -> str:
        return next((block.text for block in self.blocks if isinstance(block, Headline)), "")

    @property
    def points(self) -> int:
        """In all its charts, before any thinning."""
        charts = [chart for block in self.blocks if isinstance(block, Figure) for chart in block.charts]
        return sum(len(layer.x) for chart in charts for layer in chart.layers if not isinstance(layer, Span))
