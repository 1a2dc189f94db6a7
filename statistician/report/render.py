"""From a document to the files of a report."""

import threading
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal

from statistician.errors import InputError
from statistician.parallel.interrupts import check, interruptible

if TYPE_CHECKING:
    from statistician.report.document import Document

FORMATS = ("pdf", "html", "tex")
SHARED_FOLDER = "_assets"  # beside the folders of a batch
# A web page holds its scripts and fonts, finds them in SHARED_FOLDER, or does without scripts.
Assets = Literal["inline", "shared", "static"]
Renderer = Callable[["Document", Collection[str], Assets], dict[str, bytes]]

_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings and open fonts belong to the whole process


def format_names(formats: str | Collection[str]) -> list[str]:
    names = [name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)]
    if names == ["none"]:
        return []
    if unknown := [name for name in names if name not in FORMATS]:
        raise InputError(f"--format takes any of {','.join(FORMATS)}, or none; not '{unknown[0]}'.")
    return [name for name in FORMATS if name in names]


@interruptible
def render(document: "Document", formats: Collection[str], assets: Assets = "inline") -> dict[str, bytes]:
    """Map relative file names to their contents: `report.<format>`, and for LaTeX also `figures/...`.

    Warns when no installed font can draw some of the text.
    """
    if not format_names(formats):
        return {}
    with _ONE_AT_A_TIME:
        check()
        return _render(document, format_names(formats), assets)


def _render(document: "Document", formats: Collection[str], assets: Assets) -> dict[str, bytes]:
    # These load matplotlib and Typst, which a run without a report should not wait for.
    from statistician.report.formats import templating
    from statistician.report.typography import fonts, plain_text

    document = plain_text.with_printable_text(document)
    text = plain_text.all_text(document)
    fallbacks = fonts.fallbacks_for(text)
    fonts.warn_of_missing(text, fallbacks)
    items = templating.prepare(document, fallbacks)

    files = {}
    if "pdf" in formats:
        from statistician.report.formats.pdf_format import render_pdf

        files["report.pdf"] = render_pdf(document, items, fallbacks)
    if "html" in formats:
        from statistician.report.formats.html_format import render_html

        files["report.html"] = render_html(document, items, assets)
    if "tex" in formats:
        from statistician.report.formats.latex_format import render_latex

        files |= render_latex(document, items, fallbacks)
    return files
