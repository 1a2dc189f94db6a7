"""What the three formats' templates have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from statistician.report.charts.static import draw_svgs
from statistician.report.document import Block, Document, Figure, Heading, PageBreak, Paragraph, Table
from statistician.report.formats.template_folder import template_folder
from statistician.report.typography import fitting
from statistician.report.typography.first_page import fit_first_page
from statistician.report.typography.fonts import Face

_CLOSING = 6  # blocks


@dataclass(frozen=True)
class Item:
    """A block, with what a template needs to set it."""

    kind: str
    block: Block
    number: int  # among the figures, or among the captioned tables
    svgs: Sequence[str]
    prominent_size: float
    sticks: bool  # it must stay on a page with the block that follows


def prepare(document: Document, fallbacks: Sequence[Face]) -> list[Item]:
    """Number the blocks and draw the charts, once for all formats."""
    counts: Counter[str] = Counter()
    first_page = fit_first_page(document)
    items = []
    for place, block in enumerate(document.blocks):
        kind = type(block).__name__
        counts[kind] += not isinstance(block, Table) or bool(block.caption)
        stretch = first_page.stretch if block is first_page.figure and not counts["PageBreak"] else 0.0
        svgs = draw_svgs(block, f"figure-{counts[kind]}", fallbacks, stretch) if isinstance(block, Figure) else []
        sticks = [type(near) for near in document.blocks[max(place - 1, 0) : place + 2]] == [Heading, Paragraph, Figure]
        # The closing paragraphs move together, rather than leave a last line alone on a page.
        sticks |= (
            not any(isinstance(later, Heading | Figure | PageBreak) for later in document.blocks[place:])
            and len(document.blocks) - place <= _CLOSING
        )
        items.append(Item(kind, block, counts[kind], svgs, first_page.prominent_size, sticks))
    return items


def environment(folder: str, **options: Any) -> jinja2.Environment:
    templates = template_folder(folder, **options)
    templates.globals.update(fitting=fitting)
    return templates
