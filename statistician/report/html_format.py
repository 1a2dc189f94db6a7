"""The web page: one file, with its charts and its font inside."""

import base64
import io
from collections.abc import Sequence
from functools import cache

import jinja2
from fontTools.ttLib import TTFont

from statistician.report import fonts
from statistician.report.document import Document
from statistician.report.templating import Item, environment


def render_html(document: Document, items: Sequence[Item]) -> bytes:
    web_fonts = {400: _web_font(fonts.SANS), 600: _web_font(fonts.SEMIBOLD)}
    return _template().render(document=document, items=items, family=fonts.SANS.family, web_fonts=web_fonts).encode()


@cache
def _template() -> jinja2.Template:
    return environment("html", autoescape=True).get_template("report.html.jinja")


@cache
def _web_font(face: fonts.Face) -> str:
    """The whole face as base64 WOFF: subsetting it would take longer than the rest of the page."""
    packed = io.BytesIO()
    with TTFont(face.path, recalcBBoxes=False, recalcTimestamp=False) as font:
        font.flavor = "woff"
        font.save(packed, reorderTables=None)
    return base64.b64encode(packed.getvalue()).decode()
