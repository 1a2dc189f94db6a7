import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from strategies import monthly, noise

import statistician
from statistician.parallel.executors import as_finished, open_pool
from statistician.parallel.processes import WorkerLostError

QUICK = ("--format", "none", "--no-backtest", "--effort", "quick")
COMMAND = (sys.executable, "-m", "statistician", "batch")


def write_long(path, names, n=40):
    frames = [monthly(np.arange(n) + noise(i, n), "y").to_frame().assign(unique_id=k) for i, k in enumerate(names)]
    pd.concat(frames).rename_axis("ds").to_csv(path)


def summary(folder):
    with Path(folder, "summary.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def written(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in Path(folder).glob("*/result.json")}


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def process(*words, **options):
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, **options) as running:
        try:
            yield running
        finally:
            running.kill()


def test_a_folder_with_bad_and_awkward_files_and_the_output_inside(run):
    for name in ("in/a/Flow.csv", "in/b/flow.CSV", "in/index.html.csv", "in/.hidden.csv", "in/notes.doc"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(Path("nile.csv").read_bytes())
    Path("in/bad.csv").write_text("a,b\nx,y\n")
    for done in ("", "3 of 4 data sets are already done"):
        status, out, err = run("batch", *QUICK, "in", "-o", "in/out", "--horizon", 4, "--jobs", 1)
        assert (status, done in err, "left" in err, out.count("The level fell")) == (1, True, True, 3)
    rows = summary("in/out")
    assert [(row["name"], row["status"], row["folder"]) for row in rows] == [
        ("bad", "failed", ""),
        ("index.html", "ok", "index-html"),
        ("Flow", "ok", "Flow"),
        ("flow", "ok", "flow-2"),
    ]
    assert "numeric" in rows[0]["message"]
    assert "numeric" in Path("in/out/index.html").read_text(encoding="utf-8")
    alone = statistician.analyze("nile.csv", horizon=4, backtest=False, effort="quick")
    pd.testing.assert_frame_equal(statistician.load("in/out/Flow").forecast(), alone.forecast())


def test_names_stay_inside_the_folder_and_only_what_changed_is_redone(run):
    names = ["../../up", "a/b", "A/B", "=1+1", "NUL1", "con", "_assets", "..", "売上"]
    write_long("long.csv", names)
    assert run("batch", "long.csv", *QUICK)[0] == 0
    rows, before = summary("reports/long"), written("reports/long")
    assert [row["name"] for row in rows] == ["'" * name.startswith("=") + name for name in names]
    assert sorted(before) == sorted(["up", "a-b", "A-B-2", "1-1", "NUL1", "con-data", "assets", "series", "売上"])

    frame = pd.read_csv("long.csv", dtype=str)
    frame.loc[(frame.unique_id == "a/b").idxmax(), "y"] = "1.5"
    frame.iloc[::-1].to_csv("long.csv", index=False)
    Path("reports/long/up/forecast.csv").unlink()
    assert run("batch", "long.csv", *QUICK)[0] == 0
    assert {name for name, time in written("reports/long").items() if time != before[name]} == {"a-b", "up"}
    assert sorted(summary("reports/long"), key=str)[0]["folder"] == sorted(rows, key=str)[0]["folder"]


def test_other_options_redo_the_work_and_an_edited_file_is_not_overwritten(run):
    run("batch", "nile.csv", "-o", "out", *QUICK)
    forecast = Path("out", summary("out")[0]["folder"], "forecast.csv")
    assert run("batch", "nile.csv", "-o", "out", *QUICK, "--horizon", 2)[0] == 0
    assert len(pd.read_csv(forecast)) == 2
    forecast.write_text("mine")
    assert run("batch", "nile.csv", "-o", "out", *QUICK, "--horizon", 2)[0] == 1
    assert (forecast.read_text(), "has been changed" in summary("out")[0]["message"]) == ("mine", True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nothing"], "nothing"),
        (["empty"], "no data files"),
        (["nile.csv", "--effort", "heroic"], "--effort"),
        (["nile.csv", "--analysis", "magic"], "--analysis"),
        (["nile.csv", "--magic"], "--magic"),
        (["nile.csv", "--jobs", "0"], "--jobs"),
        (["nile.csv", "--scheduler", "nonsense://"], "scheduler"),
    ],
)
def test_a_bad_path_or_option_is_refused_before_any_work(run, words, cause):
    Path("empty").mkdir()
    status, _, err = run("batch", *words)
    assert (status, cause in err, Path("reports").exists()) == (2, True, False)


def test_a_killed_worker_loses_only_its_own_task():
    tasks = {"before": "1 + 1", "fatal": "__import__('os')._exit(9)", "beside": "2 + 2", "after": "3 + 3"}
    before = set(psutil.Process().children())
    with open_pool(2, None) as pool:
        answers = dict(as_finished(pool, eval, tasks.items()))
    assert isinstance(answers.pop("fatal"), WorkerLostError)
    assert answers == {"before": 2, "beside": 4, "after": 6}
    assert set(psutil.Process().children()) <= before


def test_an_error_in_the_analysis_becomes_that_data_sets_reason(monkeypatch):
    from importlib.metadata import version

    from statistician.batch.work import Settings, work

    monkeypatch.setattr("statistician.api.series.analyse", lambda *_: 1 / 0)
    settings = Settings("report", {}, (), "shared", version("statistician"))
    assert "ZeroDivisionError" in work((settings, monthly(noise(0))))


@pytest.fixture(scope="module")
def twelve(tmp_path_factory):
    """A long file, and its results from an undisturbed local run."""
    folder = tmp_path_factory.mktemp("twelve")
    write_long(folder / "long.csv", [f"s{i}" for i in range(12)], n=120)
    subprocess.run([*COMMAND, folder / "long.csv", "-o", folder / "out", *QUICK], check=True, capture_output=True)
    return folder / "long.csv", results(folder / "out")


def results(folder):
    paths = [folder / "summary.csv", *folder.glob("*/*.csv"), *folder.glob("*/result.json")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes_and_leaves_no_worker_behind(twelve, tmp_path, name):
    words = (*COMMAND, twelve[0], "-o", tmp_path, *QUICK, "--jobs", "1")

    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with process(*words, stderr=subprocess.PIPE, preexec_fn=heed_interrupts) as running:
        wait_for(lambda: len(written(tmp_path)) >= 2)
        running.send_signal(getattr(signal, name))
        assert b"Traceback" not in running.communicate(timeout=30)[1]  # the pipe closes when the workers end too
    before = written(tmp_path)
    assert len(before) < 12
    subprocess.run(words, check=True, capture_output=True)
    assert results(tmp_path) == twelve[1]
    assert sum(written(tmp_path)[name] == time for name, time in before.items()) >= len(before) - 1


def test_a_cluster_that_loses_a_worker_gives_the_local_results(twelve, tmp_path):
    from distributed import Client

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask, far = f"tcp://127.0.0.1:{port}", (sys.executable, "-m", "dask"), tmp_path / "far"
    far.mkdir()
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = (*dask, "worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", far, *local)
    with (
        process(*dask, "scheduler", "--port", port, *local),
        process(*worker, cwd=far) as doomed,
        process(*worker, cwd=far),
        Client(address, timeout=60) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        words = (*COMMAND, twelve[0].name, "-o", tmp_path / "out", *QUICK, "--scheduler", address)
        with process(*words, cwd=twelve[0].parent) as batch:
            wait_for(lambda: written(tmp_path / "out") or batch.poll() is not None)
            assert sum(map(len, client.processing().values())) <= 4
            doomed.kill()
            assert batch.wait(240) == 0
    assert results(tmp_path / "out") == twelve[1]
    assert json.loads((tmp_path / "out/s11/result.json").read_bytes())["findings"][0]["type"] == "trend"
