"""The PDF, typeset by Typst. Text reaches it only inside string literals."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
import typst

from statistician.report import style
from statistician.report.document import Document
from statistician.report.formats.templating import Item, environment
from statistician.report.typography import fonts
from statistician.report.typography.plain_text import breakable_pieces, code_pieces


def render_pdf(document: Document, items: Sequence[Item], fallbacks: Sequence[fonts.Face]) -> bytes:
    families = list(dict.fromkeys(face.family for face in (fonts.SANS, fonts.SYMBOLS, *fallbacks)))
    template = _templates().get_template("report.typ.jinja")
    source = template.render(document=document, items=items, families=families, mono=fonts.MONO.family)
    return _compile(source, system_fonts=any(face not in fonts.BUNDLED for face in fallbacks))


def figure_pdf(svgs: Sequence[str]) -> bytes:
    """One figure's charts as a PDF that every TeX engine can include."""
    source = _templates().get_template("figure.typ.jinja").render(svgs=svgs)
    return _compile(source, system_fonts=False, pdf_standards="1.5", pdf_tags=False)


def _compile(source: str, system_fonts: bool, **options: Any) -> bytes:
    return typst.compile(source.encode(), font_paths=_font_book(system_fonts), format="pdf", **options)


@cache
def _font_book(system_fonts: bool) -> typst.Fonts:
    folders = sorted({face.path.parent for face in fonts.BUNDLED})
    return typst.Fonts(include_system_fonts=system_fonts, include_embedded_fonts=False, font_paths=folders)


@cache
def _templates() -> jinja2.Environment:
    templates = environment("typst")
    templates.filters.update(quoted=_quoted, text=_text, code=_code)
    return templates


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _text(text: str, size: float, width: float = style.TEXT_WIDTH, bold: bool = False) -> str:
    return _joined(breakable_pieces(text, width, size, bold))


def _code(text: str) -> str:
    return _joined(code_pieces(text))


def _joined(pieces: list[str]) -> str:
    return _quoted(pieces[0]) if len(pieces) == 1 else f"breakable({', '.join(map(_quoted, pieces))})"
