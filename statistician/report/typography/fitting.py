"""Widths and sizes that depend on the text, shared by the two paged formats."""

from statistician.report import style
from statistician.report.document import KeyFigures, Table
from statistician.report.typography.fonts import text_width
from statistician.report.typography.plain_text import shorten

_SLACK = 1.04  # for kerning, and for pdfLaTeX's different font
_LONGEST_WHOLE_WORD = 110.0


def column_widths(table: Table) -> list[float]:
    """The width for each column's text. Headers wrap first, then prose; words break only as a last resort."""
    room = style.TEXT_WIDTH - 2 * style.CELL_PADDING * len(table.header)
    stages = list(zip(*(_column_needs(table, index) for index in range(len(table.header))), strict=True))
    widths = [0.0] * len(table.header)
    for wanted in stages:
        if sum(wanted) > room:
            return _share(widths, wanted, room)
        widths = list(wanted)
    spare = (room - sum(widths)) / len(widths)
    return [width + spare for width in widths]


def _column_needs(table: Table, index: int) -> tuple[float, float, float]:
    """Widths that keep whole its words and numbers, then its cells, then its header too."""
    header, cells = table.header[index], [row[index] for row in table.rows]
    unbroken = cells if table.align[index] == "r" else [word for cell in cells for word in cell.split()]
    words = min(max(_widest(unbroken), _widest(header.split(), bold=True)), _LONGEST_WHOLE_WORD)
    whole_cells = max(words, _widest(cells))
    return words, whole_cells, max(whole_cells, _widest([header], bold=True))


def _widest(texts: list[str], bold: bool = False) -> float:
    return 1 + _SLACK * max((text_width(text, style.TABLE_SIZE, bold) for text in texts), default=0)


def _share(least: list[float], wanted: tuple[float, ...], room: float) -> list[float]:
    """Meet the small wishes in full, and split what is left equally among the large."""
    widths = list(least)
    order = sorted(range(len(widths)), key=lambda index: wanted[index] - least[index])
    for served, index in enumerate(order):
        widths[index] += min(wanted[index] - least[index], (room - sum(widths)) / (len(order) - served))
    return widths


def key_figure_width(block: KeyFigures) -> float:
    """The width for the text of each box."""
    count = max(len(block.items), 1)
    return (style.TEXT_WIDTH - style.KEY_GAP * (count - 1)) / count - 2 * style.BOX_PADDING


def key_value_size(block: KeyFigures) -> float:
    widest = _SLACK * max((text_width(item.value, 1, bold=True) for item in block.items), default=0)
    return round(max(style.BODY_SIZE, min(style.KEY_VALUE_SIZE, key_figure_width(block) / max(widest, 1))), 1)


def title_size(title: str) -> float:
    """A long title is set smaller, so that the first page still holds the summary."""
    lines = text_width(title, style.TITLE_SIZE, bold=True) / style.TEXT_WIDTH
    return style.TITLE_SIZE if lines <= 1 else 18.0 if lines <= 2.2 else 13.0


def footer_title(title: str) -> str:
    return shorten(title, 0.8 * style.TEXT_WIDTH, style.FOOTER_SIZE)
