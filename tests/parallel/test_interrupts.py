"""Ctrl-C. Each test signals a process of its own, so that a crash fails only that test."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import statistician
from statistician.parallel.workers import workers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# Numba calls `_numba_unpickle` to box what a compiled function returns, and follows a null pointer if that raises.
AT_THE_WORST_MOMENT = """
import os, signal, sys, threading, time
from numba.core import serialize

unpickle, armed = serialize._numba_unpickle, threading.Semaphore()

def signalling(*arguments):
    found = unpickle(*arguments)
    if getattr(found, "__name__", "") in ("Evaluation", "Optimum") and armed.acquire(blocking=False):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
    return found

serialize._numba_unpickle = signalling
"""


@contextmanager
def python(*words, **options):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = [sys.executable, *map(str, words)]
    with subprocess.Popen(words, preexec_fn=heed_interrupts, start_new_session=True, **pipes, **options) as running:
        try:
            yield running
        finally:
            running.kill()


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_command_exits_with_130_from_within_compiled_code(examples, tmp_path, jobs):
    code = AT_THE_WORST_MOMENT + "from statistician.cli import main; main()"
    with python("-c", code, "report", examples / "airline.csv", "--jobs", jobs, cwd=tmp_path) as running:
        assert "Traceback" not in running.communicate()[1]
    assert running.returncode == 130 and not list(tmp_path.glob("reports/*/result.json"))


def test_python_lives_on_and_gives_the_same_answer(examples):
    code = """
import statistician
def analyse():
    return statistician.analyze(sys.argv[1], jobs=1, effort="quick", backtest=False)
try:
    analyse()
except KeyboardInterrupt:
    print(analyse().summary)
"""
    with python("-c", AT_THE_WORST_MOMENT + code, examples / "nile.csv") as running:
        out, err = running.communicate()
    wanted = statistician.analyze(examples / "nile.csv", effort="quick", backtest=False).summary
    assert (running.returncode, out, err) == (0, wanted + "\n", "")


def test_a_command_that_waits_on_its_input_stops_and_leaves_nothing(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with python("-m", "statistician", "density", "-", "--shards", 2, cwd=tmp_path, env=environment) as running:
        wait_for(lambda: list(tmp_path.glob("*/rows")))
        os.killpg(running.pid, signal.SIGINT)  # as a terminal does, so that the workers hear it while they start
        assert (running.wait(60), running.stderr.read()) == (130, "")
    assert not list(tmp_path.glob("*/rows")) and not list(tmp_path.glob("reports/*/result.json"))


def test_progress_is_called_in_the_callers_thread_and_can_stop_the_search(examples):
    before, callers = set(threading.enumerate()), []

    def progress(message):
        callers.append(threading.current_thread())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        statistician.analyze(examples / "airline.csv", progress=progress)
    wait_for(lambda: set(threading.enumerate()) <= before)
    assert callers == [threading.current_thread()]


def test_work_that_ends_late_does_not_lift_the_next_runs_blas_limit():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, stopped = threads(), workers(1)
        stopped.__enter__()
        with workers(1):
            stopped.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() == before
