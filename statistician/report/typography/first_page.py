"""Making the summary fill its page and no more, by stretching the tall figure.

The heights here estimate what the templates set.
"""

from dataclasses import dataclass

from statistician.report import style
from statistician.report.charts.layout import lay_out
from statistician.report.document import Block, Bullets, Document, Figure, Headline, KeyFigures, PageBreak, Paragraph
from statistician.report.typography import fitting
from statistician.report.typography.plain_text import wrap

_ROOM = 712.0  # the page's text height, less an allowance for the estimate's error
_LEADING = 1.35
_LEAST_STRETCH = -64.0
_MOST_STRETCH = 90.0


@dataclass(frozen=True)
class FirstPage:
    prominent_size: float = style.PROMINENT_SIZE
    figure: Figure | None = None
    stretch: float = 0.0  # points added to the figure's height


def fit_first_page(document: Document) -> FirstPage:
    """Only a summary that ends in a page break and has one tall figure is adjusted."""
    end = next((index for index, block in enumerate(document.blocks) if isinstance(block, PageBreak)), 0)
    blocks = document.blocks[:end]
    tall = [block for block in blocks if isinstance(block, Figure) and block.tall]
    is_plain = all(isinstance(block, Headline | Paragraph | Bullets | KeyFigures | Figure) for block in blocks)
    if len(tall) != 1 or not is_plain:
        return FirstPage()
    title = _text_height(document.title, fitting.title_size(document.title), bold=True)
    room = _ROOM - title - _text_height(document.subtitle, style.SUBTITLE_SIZE) - 16
    for size in (style.PROMINENT_SIZE, style.BODY_SIZE):
        spare = room - sum(_height(block, size) for block in blocks)
        if spare >= _LEAST_STRETCH / 2:
            break
    return FirstPage(size, tall[0], round(min(max(spare, _LEAST_STRETCH), _MOST_STRETCH)))


def _height(block: Block, prominent_size: float) -> float:
    match block:
        case Headline():
            return 6 + _text_height(block.text, style.HEADLINE_SIZE, bold=True)
        case Paragraph():
            size = style.SMALL_SIZE if block.small else prominent_size if block.prominent else style.BODY_SIZE
            return 6 + _text_height(f"{block.lead} {block.text}", size)
        case Bullets():
            size = prominent_size if block.prominent else style.BODY_SIZE
            return sum(4 + _text_height(item, size, style.TEXT_WIDTH - style.BULLET_INDENT) for item in block.items)
        case KeyFigures():
            width, size = fitting.key_figure_width(block), fitting.key_value_size(block)
            heights = (
                _text_height(item.label, style.SMALL_SIZE, width)
                + _text_height(item.value, size, width, bold=True)
                + _text_height(item.detail, style.SMALL_SIZE, width)
                for item in block.items
            )
            return 6 + 2 * style.BOX_PADDING + max(heights, default=0)
        case Figure():
            return 18 + lay_out(block)[0].height + _text_height(f"Figure 1. {block.caption}", style.SMALL_SIZE)
    return 0.0


def _text_height(text: str, size: float, width: float = style.TEXT_WIDTH, bold: bool = False) -> float:
    return _LEADING * size * len(wrap(text, 0.99 * width, size, bold, max_lines=60))
