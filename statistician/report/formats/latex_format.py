"""The LaTeX source, with the figures and fonts that it loads."""

from collections.abc import Sequence

from statistician.report import style
from statistician.report.document import Document
from statistician.report.formats.latex_text import MATH_SYMBOLS, Escaper
from statistician.report.formats.pdf_format import figure_pdf
from statistician.report.formats.templating import Item, environment
from statistician.report.typography import fonts
from statistician.report.typography.plain_text import all_text, breakable_pieces, code_pieces

_FONT_FOLDER = "figures/fonts"


def render_latex(document: Document, items: Sequence[Item], fallbacks: Sequence[fonts.Face]) -> dict[str, bytes]:
    text = all_text(document)
    escaper = Escaper(text, fallbacks)

    def escape_text(text: str, size: float, width: float = style.TEXT_WIDTH, bold: bool = False) -> str:
        return escaper.escape(breakable_pieces(text, width, size, bold))

    # Jinja's usual delimiters are everyday LaTeX.
    templates = environment(
        "latex",
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<!--",
        comment_end_string="-->",
    )
    templates.filters.update(text=escape_text, code=lambda code: escaper.escape(code_pieces(code)))
    source = templates.get_template("report.tex.jinja").render(
        document=document,
        items=items,
        fonts=fonts,
        font_folder=_FONT_FOLDER,
        fallbacks=escaper.fallbacks,
        math_symbols={f"{ord(symbol):04X}": math for symbol, math in MATH_SYMBOLS.items() if symbol in text},
    )

    files = {"report.tex": source.encode()}
    files |= {f"figures/figure-{item.number}.pdf": figure_pdf(item.svgs) for item in items if item.svgs}
    for face in (fonts.SANS, fonts.SEMIBOLD, *(fallback.face for fallback in escaper.fallbacks)):
        if face.licence:  # system fonts are named, not copied: their terms are unknown
            files |= {f"{_FONT_FOLDER}/{path.name}": path.read_bytes() for path in (face.path, face.licence)}
    return files
