"""The web page. Its charts are static, for paper and for browsers without scripts, until the scripts replace them."""

import base64
from collections.abc import Sequence
from functools import cache

import jinja2

from statistician.report.charts.interactive import chart_data
from statistician.report.document import Document
from statistician.report.formats.templating import Item, environment
from statistician.report.formats.web_assets import SCRIPTS, web_assets
from statistician.report.render import SHARED_FOLDER, Assets


def render_html(document: Document, items: Sequence[Item], assets: Assets) -> bytes:
    page = _template().render(
        document=document,
        items=items,
        charts=chart_data(items),
        shared=SHARED_FOLDER if assets == "shared" else None,
        assets={} if assets == "shared" else web_assets(),
        scripts=() if assets == "static" else SCRIPTS,
    )
    return page.encode()


@cache
def _template() -> jinja2.Template:
    templates = environment("html", autoescape=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return templates.get_template("report.html.jinja")
