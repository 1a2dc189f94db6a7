"""The scripts and fonts of a web page. They are the same for every report, so a batch keeps one copy."""

import base64
import io
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

import font_source_sans_pro
from fontTools.ttLib import TTFont

from statistician.report.style import FAMILY

_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")
_OURS = ("panel.js", "dashboard.js")
SCRIPTS = (*_BOKEH, *_OURS)


@cache
def web_assets() -> dict[str, str]:
    # Importing bokeh would take half a second, and only its files are needed.
    bokeh = Path(str(distribution("bokeh").locate_file("bokeh/server/static/js")))
    theirs = {name: (bokeh / name).read_text("utf-8") for name in _BOKEH}
    ours = {name: (files("statistician") / "templates/html" / name).read_text("utf-8") for name in _OURS}
    return {**theirs, **ours, "fonts.css": _font_face("Regular", 400) + _font_face("Semibold", 600)}


def _font_face(name: str, weight: int) -> str:
    """The whole face: subsetting it would slow every report. It is inline because browsers share no file: fonts."""
    path = f"{font_source_sans_pro.font_directory}/SourceSansPro-{name}.ttf"
    with TTFont(path, recalcTimestamp=False, recalcBBoxes=False) as font:
        font.flavor = "woff"
        font.save(packed := io.BytesIO())
    source = f"url(data:font/woff;base64,{base64.b64encode(packed.getvalue()).decode()})"
    return f'@font-face {{ font-family: "{FAMILY}"; font-weight: {weight}; src: {source}; }}\n'
