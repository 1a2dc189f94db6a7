"""From a document to the files of a report."""

from collections.abc import Collection

from statistician.errors import InputError
from statistician.report.document import Document

FORMATS = ("pdf", "html", "tex")


def render(document: Document, formats: Collection[str]) -> dict[str, bytes]:
    """Map relative file names to their contents: `report.<format>`, and for LaTeX also `figures/...`.

    Warns when no installed font can draw some of the text.
    """
    if unknown := sorted(set(formats) - set(FORMATS)):
        raise InputError(f"There is no format called {unknown[0]!r}. Choose from {', '.join(FORMATS)}.")
    if not formats:
        return {}

    # These load matplotlib and Typst, which a run without a report should not wait for.
    from statistician.report import fonts, plain_text, templating

    document = plain_text.with_printable_text(document)
    text = plain_text.all_text(document)
    fallbacks = fonts.fallbacks_for(text)
    fonts.warn_of_missing(text, fallbacks)
    items = templating.prepare(document, fallbacks)

    files = {}
    if "pdf" in formats:
        from statistician.report.pdf_format import render_pdf

        files["report.pdf"] = render_pdf(document, items, fallbacks)
    if "html" in formats:
        from statistician.report.html_format import render_html

        files["report.html"] = render_html(document, items)
    if "tex" in formats:
        from statistician.report.latex_format import render_latex

        files |= render_latex(document, items, fallbacks)
    return files
