import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

QUICK = ("--format", "none", "--no-backtest", "--effort", "quick")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_readme_command_writes_a_report(examples, tmp_path):
    words = [sys.executable, "-m", "statistician", "report", examples / "airline.csv"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "yearly cycle" in done.stdout
    assert "round 1" in done.stderr and "WN" not in done.stderr
    assert "Warning" not in done.stderr
    wanted = {"report.pdf", "report.html", "result.json", "forecast.csv", "components.csv"}
    assert wanted <= set(contents(tmp_path / "reports" / "airline"))


def test_help_does_not_load_the_numerical_libraries():
    code = "import sys, statistician.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "data.csv"),
        ("", [], "empty"),
        ("a,b\nx,y\nz,w\n", [], "numeric"),
        ("t,y\n1,2\n2,3\n3,5\n", [], "too few"),
        ("t,y\n" + "".join(f"{i},{'inf' if i == 9 else i}\n" for i in range(30)), [], "infinite"),
        (..., ["--kernel", "SE +* PER"], "kernel"),
        (..., ["--base", "SE,XYZ"], "XYZ"),
        (..., ["--format", "docx"], "docx"),
        (..., ["--horizon", "0"], "horizon"),
        (..., ["--horizon", "10000000"], "horizon"),
        (..., ["--bounds", "5"], "LOW,HIGH"),
        (..., ["--bounds", "9,1"], "below"),
        (..., ["--effort", "heroic"], "--effort"),
        (..., ["--jobs", "0"], "--jobs"),
        (..., ["--value", "nope"], "nope"),
        (..., ["-o", "nile.csv"], "nile.csv"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_bad_input_gets_one_message_and_leaves_an_earlier_report(run, content, options, cause):
    Path("out").mkdir()
    Path("out/report.pdf.bak").write_text("mine")
    if isinstance(content, str):
        Path("data.csv").write_text(content)
    status, out, err = run("report", "nile.csv" if content is ... else "data.csv", "-o", "out", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert contents("out") == {"report.pdf.bak": b"mine"}


def test_a_run_that_fails_late_leaves_the_earlier_report(run, monkeypatch):
    run("report", "nile.csv", "-o", "out", *QUICK)
    before = contents("out")
    monkeypatch.setattr("statistician.api.series_result.series_document", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("report", "nile.csv", "-o", "out", "--no-backtest", "--horizon", 3)
    assert contents("out") == before


def test_another_file_of_the_same_name_gets_its_own_folder(run):
    Path("other").mkdir()
    shutil.copy("nile.csv", "other")
    for file in ("nile.csv", "other/nile.csv", "nile.csv", "other/nile.csv"):
        assert run("report", file, *QUICK)[0] == 0
    assert sorted(path.name for path in Path("reports").iterdir()) == ["nile", "nile-2"]


def test_the_command_in_the_report_repeats_the_result(run):
    run(
        "report",
        Path("nile.csv").resolve(),
        "-o",
        "first",
        *QUICK,
        "--bounds",
        "0,",
        "--kernel",
        "RW + WN",
        "--seed",
        3,
    )
    text = Path("first/result.json").read_text(encoding="utf-8")
    assert str(Path.cwd()) not in text
    run(*shlex.split(json.loads(text)["provenance"]["command"])[1:], "-o", "second", "--format", "none")
    assert contents("second") == contents("first")
