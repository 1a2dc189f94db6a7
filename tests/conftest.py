import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import statistician
from statistician.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def gpy():
    return import_module("GPy") if os.environ.get("CI") else pytest.importorskip("GPy")


@pytest.fixture(scope="session")
def to_gpy(gpy):
    return import_module("statistician.gp.gpy_bridge").to_gpy


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def airline(examples):
    return statistician.analyze(examples / "airline.csv")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, examples):
    """Run the command in an empty folder that holds nile.csv. Gives the exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples / "nile.csv", tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["statistician", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command
