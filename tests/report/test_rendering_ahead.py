"""A second process gives what `render` gives, and its loss costs only time."""

import subprocess
import sys

import pytest
from sample_documents import document_of, typical_document

from statistician.report import ahead
from statistician.report.render import render

FORMATS = ["pdf", "html", "tex"]


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(ahead, "available_cores", lambda: 2)


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1])
    return processes


def test_the_files_and_the_warnings_are_the_same(monkeypatch, started):
    wanted = render(typical_document(), FORMATS)
    monkeypatch.setattr(ahead, "render", None)
    with ahead.renderer_ahead(FORMATS, None) as renderer:
        assert renderer(typical_document(), FORMATS, "inline") == wanted
        with pytest.warns(UserWarning, match="No installed font"):
            renderer(document_of("\U0010fff0"), ["html"], "inline")
    assert started and all(process.returncode is not None for process in started)


@pytest.mark.parametrize(("formats", "jobs"), [([], None), (["pdf"], 1)])
def test_no_process_starts_without_a_report_or_a_spare_core(formats, jobs):
    with ahead.renderer_ahead(formats, jobs) as renderer:
        assert renderer is render


@pytest.mark.parametrize("fault", ["dies", "cannot start", "no temporary folder", "too many points"])
def test_this_process_renders_when_the_other_cannot(fault, monkeypatch, tmp_path):
    match fault:
        case "dies":
            monkeypatch.setattr("statistician.parallel.processes._START", "pass")
        case "cannot start":
            monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
        case "no temporary folder":
            monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
        case "too many points":
            monkeypatch.setattr(ahead, "_MOST_POINTS", 100)
    monkeypatch.setattr(ahead, "render", lambda *_: "here")
    with ahead.renderer_ahead(["html"], None) as renderer:
        assert renderer(typical_document(), ["html"], "inline") == "here"


def test_no_temporary_cache_is_left_by_a_matplotlib_without_a_home(monkeypatch, tmp_path):
    monkeypatch.setenv("MPLCONFIGDIR", f"{__file__}/absent")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with ahead.renderer_ahead(["html"], None) as renderer:
        renderer(document_of("x"), ["html"], "inline")
        assert list(tmp_path.rglob("matplotlib-*"))
    assert not list(tmp_path.iterdir())
