import subprocess

import pytest
from sample_documents import FINDING, MARKUP, SCRIPTS, SHA256, document_of, require, typical_document

from statistician.report.document import Code, Document, Heading, PageBreak, Paragraph, Table
from statistician.report.folder import write_folder
from statistician.report.formats.latex_text import Escaper
from statistician.report.render import render

ENGINES = ("pdflatex", "xelatex", "lualatex")


def compiled_pages(files, engine, folder):
    require(engine, "pdftotext")
    write_folder(folder, files)
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "report.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "report.log").read_text(errors="replace")
    assert run.returncode == 0, log[-2000:]
    assert "Missing character" not in log
    assert "Overfull" not in log
    text = subprocess.run(["pdftotext", "-raw", "report.pdf", "-"], cwd=folder, capture_output=True).stdout.decode()
    return ["".join(page.split()) for page in text.split("\f")[:-1]]


@pytest.fixture(scope="module")
def typical():
    return render(typical_document(), ["tex"])


@pytest.mark.parametrize("engine", ENGINES)
def test_typical_report(typical, engine, tmp_path):
    pages = compiled_pages(typical, engine, tmp_path)
    assert pages[0].count(FINDING.replace(" ", "")[:60]) == 6
    assert pages[1].startswith("Components")
    assert all("Airlinepassengers" in page for page in pages)
    assert all("MonthForecast80%range" in page for page in pages if "Step" in page)
    assert SHA256 in pages[-1]
    assert "--seed0" in pages[-1]


@pytest.mark.parametrize("engine", ENGINES)
def test_markup_appears_as_typed(engine, tmp_path):
    name = "long_name" * 22
    files = render(document_of(*MARKUP, name, "*a\n\n[b\x00]", "", r"\end{document}"), ["tex"])
    text = "".join(compiled_pages(files, engine, tmp_path))
    for typed in MARKUP:
        assert text.count(typed) >= 21
    assert name in text


@pytest.mark.parametrize("engine", ENGINES[1:])
def test_other_scripts(engine, tmp_path):
    require("Noto Sans CJK JP", "Noto Sans Thai")
    files = render(document_of(" ".join(SCRIPTS), "売上高" * 30), ["tex"])
    text = "".join(compiled_pages(files, engine, tmp_path))
    assert all(word in text for word in ("Ångström", "Πωλήσεις", "Продажи", "売上高データ"))


def test_heading_stays_with_a_long_table(tmp_path):
    table = Table(("Month",), (("May",),) * 20, "l", "Caption")
    sections = [(*[Paragraph("Filler")] * n, Heading("Stranded"), table, PageBreak()) for n in range(26, 38)]
    document = Document("T", "", (*(block for section in sections for block in section), Code("")))
    pages = compiled_pages(render(document, ["tex"]), "pdflatex", tmp_path)
    assert all("May" in page for page in pages if "Stranded" in page)


def test_numbers_inside_right_to_left_text_keep_their_order():
    source = Escaper("", []).escape(["Sales שנת 2020 טובה rose"])
    assert source == r"Sales \righttoleft{שנת \lefttoright{2020} טובה} rose"
