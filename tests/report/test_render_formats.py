import dataclasses
import io
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader
from sample_documents import FINDING, MARKUP, SCRIPTS, SHA256, document_of, require, typical_document

from statistician.errors import InputError
from statistician.report.document import Bullets, Code, Document, Heading, Paragraph, Table
from statistician.report.render import render
from statistician.report.style import PAGE_MARGIN, TEXT_WIDTH


class WebPage(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(content.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


@pytest.fixture(scope="module")
def typical():
    return render(typical_document(), ["pdf", "html"])


def test_no_formats_loads_no_renderer():
    script = (
        "import sys; from statistician.report.render import render; assert render(None, []) == {};"
        "assert not {'matplotlib', 'typst'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unknown_format_is_refused():
    with pytest.raises(InputError, match="docx"):
        render(document_of("x"), ["docx"])


def test_fullest_summary_fits_on_page_one(typical):
    first, second, *_ = pages_of(typical["report.pdf"])
    assert first.count(FINDING) == 6
    assert "airline.csv" in first
    assert "Passengers (thousands)" in first
    assert second.startswith("Components")


def test_summary_fits_under_a_very_long_title():
    document = typical_document()
    document = dataclasses.replace(document, title="Quarterly revenue " * 11, blocks=document.blocks[:7])
    assert len(pages_of(render(document, ["pdf"])["report.pdf"])) == 2


def test_pages_are_a4_with_title_and_number(typical):
    box = PdfReader(io.BytesIO(typical["report.pdf"])).pages[0].mediabox
    assert (round(box.width), round(box.height)) == (595, 842)
    pages = pages_of(typical["report.pdf"])
    for number, page in enumerate(pages, start=1):
        assert f"Airline passengers Page {number} of {len(pages)}" in page
    assert re.findall(r"Figure (\d+)\.", " ".join(pages)) == [str(n) for n in range(1, 11)]
    assert re.findall(r"Table (\d+)\.", " ".join(pages)) == [str(n) for n in range(1, 7)]
    assert SHA256 in pages[-1]


def test_long_table_repeats_its_header():
    table = Table(("Month", "Forecast"), tuple((f"Step {n}", "1") for n in range(100)), "lr")
    pages = pages_of(render(Document("T", "", (table,)), ["pdf"])["report.pdf"])
    assert len(pages) == 3
    assert all("Month Forecast" in page for page in pages)


def test_heading_stays_with_what_follows():
    table = Table(("Month",), (("May",),) * 20, "l", "Caption")
    for lines in range(28, 38):
        blocks = (*[Paragraph("Filler")] * lines, Heading("Stranded"), table)
        pages = pages_of(render(Document("T", "", blocks), ["pdf"])["report.pdf"])
        assert "May" in next(page for page in pages if "Stranded" in page)


def test_long_words_stay_within_the_margins():
    require("pdftotext")
    name = "revenueQ" * 25
    wide = Table((name,) * 5, ((SHA256,) * 5,), "llrrr")
    document = document_of(name)
    pdf = render(dataclasses.replace(document, blocks=(*document.blocks, wide)), ["pdf"])["report.pdf"]
    boxes = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    assert max(map(float, re.findall(rb'xMax="([\d.]+)"', boxes))) <= PAGE_MARGIN + TEXT_WIDTH + 0.5
    assert name in "".join(pages_of(pdf)).replace(" ", "")


def test_web_page_is_self_contained(typical):
    page = WebPage(typical["report.html"])
    assert page.tags.count("svg") == 20
    assert len(typical["report.html"]) < 2_500_000
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    targets = [value for name, value in page.attributes if name in ("href", "src")]
    targets += re.findall(r"url\((.*?)\)", typical["report.html"].decode().partition("<script")[0])
    assert all(target.startswith("data:") or target.removeprefix("#") in ids for target in targets)


def test_output_is_the_same_in_another_process(tmp_path):
    script = (
        "import sys, pathlib, sample_documents as s; from statistician.report.render import render;"
        "files = render(s.document_of('Sales'), ['pdf', 'html', 'tex']);"
        "pathlib.Path(sys.argv[1]).write_bytes(b''.join(files.values()))"
    )
    folder = Path(__file__).parent
    subprocess.run([sys.executable, "-c", script, tmp_path / "all"], cwd=folder, check=True)
    assert (tmp_path / "all").read_bytes() == b"".join(render(document_of("Sales"), ["pdf", "html", "tex"]).values())


@pytest.mark.parametrize("text", MARKUP)
def test_markup_appears_as_typed(text):
    files = render(document_of(text), ["pdf", "html"], "static")
    page = WebPage(files["report.html"])
    assert not {"script", "b"} & set(page.tags)
    assert "".join(page.texts).count(text) == 25
    assert "".join(pages_of(files["report.pdf"])).replace(" ", "").count(text) == 24


@pytest.mark.filterwarnings("error")
def test_other_scripts_find_a_font():
    require("Noto Sans CJK JP", "Noto Sans Thai", "pdftotext")
    files = render(document_of(*SCRIPTS), ["pdf", "html"])
    text = subprocess.run(["pdftotext", "-", "-"], input=files["report.pdf"], capture_output=True).stdout.decode()
    assert set("".join(SCRIPTS)) <= set(text)
    assert b"LastResort" not in files["report.pdf"] + files["report.html"]
    assert set(SCRIPTS) <= set(WebPage(files["report.html"]).texts)


def test_character_without_a_font_gives_one_warning():
    with pytest.warns(UserWarning, match=r"U\+10FFF0.*Install a font") as caught:
        render(document_of("a\U0010fff0"), ["pdf", "html"])
    assert len(caught) == 1


def test_control_characters_are_made_printable():
    texts = WebPage(render(document_of("a\r\nb\x00c\ud800\u202e"), ["pdf", "html"])["report.html"]).texts
    assert "a b\ufffdc\ufffd" in texts
    assert "a\nb\ufffdc\ufffd" in texts


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=20))
def test_any_ascii_survives_in_the_pdf(text):
    blocks = (Heading(text), Paragraph(text), Bullets((text,)), Code(text))
    (page,) = pages_of(render(Document("", "", blocks), ["pdf"])["report.pdf"])
    assert f"{text}{text}•{text}{text}" in page.replace(" ", "")
