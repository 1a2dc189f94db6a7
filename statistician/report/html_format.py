"""The web page: one file, with its charts and its font inside."""

import base64
from collections.abc import Sequence
from functools import cache

import jinja2

from statistician.report import fonts
from statistician.report.document import Document
from statistician.report.templating import Item, environment


def render_html(document: Document, items: Sequence[Item]) -> bytes:
    web_fonts = {400: _web_font(fonts.SANS), 600: _web_font(fonts.SEMIBOLD)}
    return _template().render(document=document, items=items, family=fonts.SANS.family, web_fonts=web_fonts).encode()


@cache
def _template() -> jinja2.Template:
    return environment("html", autoescape=True).get_template("report.html.jinja")


def _web_font(face: fonts.Face) -> str:
    """The whole face, in its smaller OpenType form: subsetting or compressing it would slow every report."""
    return base64.b64encode(face.path.with_suffix(".otf").read_bytes()).decode()
