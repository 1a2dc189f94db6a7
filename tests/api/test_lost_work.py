"""No run loses its input, another run's result, or a model whose rows may be gone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from places import TESTS

import statistician
from statistician.report.locks import locked

SAVED = TESTS / "saved" / "format-1"
FAST = ("--format", "none", "--effort", "quick")
SERIES = (*FAST, "--no-backtest")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def table(seed, name=None):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 3)), columns=list("abc"))
    return frame.to_csv(name, index=False) if name else frame


@pytest.fixture
def refused(run):
    """The command is refused before its search, and changes nothing in `out`."""

    def command(cause, *words):
        before = contents("out")
        status, _, err = run(*words)
        assert (status, err.count("\n")) == (2, 1) and cause in err
        assert contents("out") == before

    return command


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("matrix", ["density", "out/completed.csv"]),
        ("matrix", ["matrix", "out/completed.csv"]),
        ("matrix", ["batch", "out/completed.csv"]),
        ("report", ["report", "out/forecast.csv", "--value", "mean"]),
        ("report", ["report", "out/../out/components.csv", "--value", "observed"]),
        ("regress", ["regress", "nile.csv", "--target", "flow", "--predict", "out/predictions.csv"]),
        ("density", ["density", "nile.csv", "--score", "out/scores.csv", "--update", "out"]),
    ],
)
def test_no_command_loses_its_input(refused, saved, words):
    statistician.load(SAVED / saved).save("out", "none")
    refused("this run's input", *words, "-o", "out")


@pytest.mark.skipif(os.name != "posix", reason="makes a link")
def test_an_input_is_known_through_a_link(refused):
    statistician.load(SAVED / "matrix").save("out", "none")
    Path("link.csv").symlink_to("out/completed.csv")
    refused("this run's input", "matrix", "link.csv", "-o", "out")


@pytest.mark.parametrize(
    ("saved", "analyse"),
    [
        ("matrix", lambda: statistician.analyze_matrix("out/completed.csv", depth=1, effort="quick")),
        ("report", lambda: statistician.analyze("out/components.csv", value="observed", kernel="WN", backtest=False)),
    ],
)
def test_save_does_not_lose_the_input(run, saved, analyse):
    statistician.load(SAVED / saved).save("out", "none")
    before, result = contents("out"), analyse()
    with pytest.raises(statistician.InputError, match="this run's input"):
        result.save("out", "none")
    assert contents("out") == before


@pytest.mark.parametrize("words", [["report", "nile.csv"], ["density", "nile.csv"], ["batch", "nile.csv"]])
def test_another_commands_result_is_kept(refused, words):
    statistician.load(SAVED / "matrix").save("out", "none")
    refused("a result of `matrix`", *words, "-o", "out")
    with pytest.raises(statistician.InputError, match="a result of `matrix`"):
        statistician.load(SAVED / "report").save("out", "none")
    Path("out/result.json").unlink()
    refused("another command's files", *words, "-o", "out")


def test_the_same_command_replaces_its_result_and_says_when_the_file_differs(run):
    shutil.copy("nile.csv", "other.csv")
    said = [run("report", file, "-o", "out", *SERIES) for file in ("nile.csv", "nile.csv", "other.csv")]
    assert [(status, "Replacing the result for 'nile.csv'" in err) for status, _, err in said] == [
        (0, False),
        (0, False),
        (0, True),
    ]


def test_a_batch_is_kept_from_others_and_resumes_after_a_move(run, refused, monkeypatch):
    for name in ("north", "south"):
        Path("here", name).mkdir(parents=True)
        shutil.copy("nile.csv", Path("here", name, f"{name}.csv"))
    monkeypatch.chdir("here")
    assert run("batch", "north", "-o", "out", *SERIES, "--value", "misspelt")[0] == 1
    assert run("batch", "north", "-o", "out", *SERIES)[0] == 0
    refused("another batch", "batch", "south", "-o", "out")
    refused("another batch", "batch", "north", "-o", "out", "--analysis", "density")
    refused("holds a batch", "report", "south/south.csv", "-o", "out")
    refused("a result of a batch", "report", "south/south.csv", "-o", "out/north")
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("here").rename("there"))
    assert "1 of 1 data sets are already done" in run("batch", "north", "-o", "out", *SERIES)[2]


def test_forgetting_update_never_loses_a_model(run, refused):
    def learn(seed, *words, name="today.csv"):
        table(seed, name)
        assert run("density", name, *FAST, *words)[0] == 0

    learn(0, "-o", "out")
    learn(0, "-o", "out", "--seed", 1)
    table(1, "next.csv")
    refused("--update out", "density", "next.csv", "-o", "out")
    learn(1, "--update", "out")
    refused("--update out", "density", "today.csv", "-o", "out")
    learn(2, "-o", "other")
    refused("--update out", "density", "next.csv", "--update", "other", "-o", "out")
    for _ in range(2):
        learn(3, "--update", "out", "-o", "branch")
    assert [statistician.load(name).model.learnt_rows for name in ("out", "branch")] == [120, 180]

    learn(4)
    learn(5, "--update", "reports/today")
    learn(6)
    assert [statistician.load(f"reports/{name}").model.learnt_rows for name in ("today", "today-2")] == [120, 60]


def test_save_keeps_an_accumulated_model(tmp_path):
    first = statistician.density(table(0), effort="quick")
    first.save(tmp_path, "none")
    statistician.density(table(1), update=tmp_path).save(tmp_path, "none")
    for other in (first, statistician.density(table(2), effort="quick"), statistician.density(table(2), update=first)):
        with pytest.raises(statistician.InputError, match="density model of 2 tables"):
            other.save(tmp_path, "none")
    assert statistician.load(statistician.load(tmp_path).save(tmp_path, "none")).model.learnt_rows == 120


def test_a_batch_keeps_a_model_that_was_updated_since(run):
    Path("data").mkdir()
    table(0, "data/a.csv"), table(1, "more.csv")
    words = ("batch", "data", "--analysis", "density", "-o", "out", *FAST)
    assert (run(*words)[0], run("density", "more.csv", "--update", "out/a", *FAST)[0], run(*words)[0]) == (0, 0, 1)
    assert statistician.load("out/a").model.learnt_rows == 120


def test_a_folder_in_use_is_passed_over_or_refused(run, refused):
    with locked(Path("reports/nile")), locked(Path("out")):
        assert run("report", "nile.csv", *SERIES)[0] == 0
        refused("Another run", "report", "nile.csv", "-o", "out")
    assert [path.name for path in Path("reports").iterdir()] == ["nile-2"] and not Path("out").exists()


def test_runs_started_together_get_their_own_folders(tmp_path):
    names = ["north", "south", "west"]
    for seed, name in enumerate(names):
        (tmp_path / name).mkdir()
        table(seed, tmp_path / name / "sales.csv")
    words = [[sys.executable, "-m", "statistician", "density", f"{name}/sales.csv", *FAST] for name in names]
    assert [one.wait() for one in [subprocess.Popen(own, cwd=tmp_path) for own in words]] == [0, 0, 0]
    assert len({statistician.load(folder).source.sha256 for folder in (tmp_path / "reports").iterdir()}) == 3


def test_load_refuses_arrays_of_the_same_shapes_from_another_run(tmp_path):
    for seed in (0, 1):
        statistician.analyze(table(seed).a.to_numpy(), kernel="WN", backtest=False).save(tmp_path / str(seed), "none")
    shutil.copy(tmp_path / "1" / "arrays.npz", tmp_path / "0")
    with pytest.raises(statistician.InputError, match="different runs"):
        statistician.load(tmp_path / "0")


@pytest.mark.parametrize("name", ["report", "matrix", "regress", "embed", "embed-time", "segment"])
def test_load_refuses_a_mixed_pair_from_before_there_was_a_hash(name, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / "old")
    with np.load(folder / "arrays.npz") as saved:
        rng = np.random.default_rng(0)
        other = {k: a * rng.uniform(0.9, 1.1, a.shape) if a.dtype == float else a for k, a in saved.items()}
    np.savez(tmp_path / "alike.npz", **other)
    newer = statistician.load(folder).save(tmp_path / "new", "none") / "arrays.npz"
    for arrays in (tmp_path / "alike.npz", newer, SAVED / "regress-deep" / "arrays.npz"):
        shutil.copy(arrays, folder / "arrays.npz")
        with pytest.raises(statistician.InputError, match="different runs"):
            statistician.load(folder)


def test_the_manifest_tells_an_old_pair_that_the_figures_cannot(tmp_path):
    from statistician.report.folder import write_folder

    tree = json.loads((SAVED / "report" / "result.json").read_bytes())
    text = json.dumps(tree, indent=1, ensure_ascii=False).encode()
    write_folder(tmp_path, {"result.json": text, "arrays.npz": SAVED / "report" / "arrays.npz"})
    (tmp_path / "result.json").write_bytes(text.replace(b"\n", b"\r\n"))
    with np.load(tmp_path / "arrays.npz") as saved:
        arrays, paths = dict(saved), tree["forecast"]["paths"]["array"]
    assert statistician.load(tmp_path).findings
    np.savez(tmp_path / "arrays.npz", **(arrays | {paths: arrays[paths] + 1}))  # as another seed would give
    with pytest.raises(statistician.InputError, match="different runs"):
        statistician.load(tmp_path)
