"""Local workers, and a Dask cluster on this machine."""

import subprocess
import sys
import time
from contextlib import contextmanager

import dask
import pytest
from distributed import LocalCluster
from places import ROOT

import statistician
from statistician.parallel.executors import as_finished, open_pool
from statistician.parallel.processes import WorkerLostError

DOCS = ROOT / "docs"


def test_shards_work_in_a_script_with_no_main_guard(tmp_path):
    call = f"statistician.density({str(DOCS / 'orders.csv')!r}, shards=2, jobs=2, effort='quick')"
    (tmp_path / "script.py").write_text(f"import statistician\nprint('once')\nprint({call}.model.shards)\n")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["once", "2"], "")


def test_a_workers_error_comes_back_and_its_printing_does_no_harm():
    with open_pool(1, None) as pool:
        assert dict(as_finished(pool, eval, [("loud", "print('x' * 100, flush=True) or 2")])) == {"loud": 2}
        with pytest.raises(ZeroDivisionError):
            dict(as_finished(pool, eval, [("wrong", "1 / 0")]))


@contextmanager
def cluster(workers, **options):
    with LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
    ) as local:
        yield local


def test_a_fatal_task_fails_no_other_on_a_cluster(tmp_path):
    # It waits for the worker to hold a second task.
    held = "__import__('distributed').get_worker().state.tasks"
    fatal = f"[__import__('time').sleep(0.01) for _ in range(300) if len({held}) < 2], __import__('os')._exit(9)"
    with (
        cluster(1, scheduler_kwargs={"allowed_failures": 0}, local_directory=tmp_path) as local,
        open_pool(None, local.scheduler_address) as pool,
    ):
        answers = dict(as_finished(pool, eval, {"fatal": fatal, "innocent": "1 + 1", "later": "2 + 2"}.items()))
    assert isinstance(answers.pop("fatal"), WorkerLostError)
    assert answers == {"innocent": 2, "later": 4}


def test_a_cluster_that_loses_every_worker_says_so_and_gives_up(monkeypatch, caplog, tmp_path):
    with (
        cluster(1, processes=False, protocol="tcp", local_directory=tmp_path) as local,
        open_pool(None, local.scheduler_address) as pool,
    ):

        def tasks():
            local.scale(0)
            while local.scheduler.workers:
                time.sleep(0.01)
            yield "stranded", "1"

        monkeypatch.setattr("statistician.parallel.cluster._QUIET", 0)
        monkeypatch.setattr("statistician.parallel.cluster._PATIENCE", 1)
        with pytest.raises(statistician.InputError, match="no workers"):
            dict(as_finished(pool, eval, tasks()))
    assert "Waiting" in caplog.text


@pytest.mark.parametrize(
    ("scheme", "settings", "cause"),
    [
        ("tls", {}, "needs TLS settings"),
        ("tls", {"tls.ca-file": "absent.pem", "tls.client.cert": "absent.pem"}, "cannot load the TLS files"),
        ("tcp", {"require-encryption": True}, "requires encryption"),
    ],
)
def test_faulty_encryption_settings_are_named(run, scheme, settings, cause):
    with cluster(0) as local, dask.config.set({f"distributed.comm.{key}": one for key, one in settings.items()}):
        status, _, err = run("batch", "nile.csv", "--scheduler", local.scheduler_address.replace("tcp", scheme))
    assert (status, cause in err) == (2, True)
