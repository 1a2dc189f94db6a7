"""The cache of compiled code, in a copy of the package that is run as a user would run it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import grimp
import pytest

from statistician.gp import caching

PACKAGE = Path(caching.__file__).parents[1]
SOURCES = {
    "rate.py": "RATE = 2",
    "callee.py": "from statistician.rate import RATE\n@compiled\ndef inner(x): return RATE * x",
    "caller.py": "from statistician.callee import inner\n@compiled\ndef outer(x): return inner(x) + 1",
}


@pytest.fixture
def installed(tmp_path):
    """Gives outer(10), and whether it came from the cache."""
    package = shutil.copytree(PACKAGE, tmp_path / "statistician", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in SOURCES.items():
        (package / name).write_text(f"from statistician.gp.native import compiled\n{text}\n")
    (tmp_path / "temporary").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    environment |= {"TMPDIR": str(tmp_path / "temporary"), "PYTHONPATH": str(tmp_path)}

    def call():
        code = "from statistician.caller import outer; print(outer(10), len(outer.stats.cache_hits))"
        said = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, env=environment)
        return tuple(map(int, said.split()))

    return call


# A file in a folder's place stops even root from writing there.
@pytest.mark.skipif(sys.platform == "win32", reason="The environment does not move Windows' cache folder")
@pytest.mark.parametrize(
    ("blocked", "used"),
    [
        ((), "statistician"),
        (("statistician/__pycache__",), "home"),
        (("statistician/__pycache__", "home"), "temporary"),
    ],
)
def test_every_cache_is_reused_until_an_upgrade_changes_another_file(installed, tmp_path, blocked, used):
    for name in blocked:
        (tmp_path / name).touch()
    assert installed() == (21, 0) and installed() == (21, 1)
    assert {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.nbi")} == {used}
    (tmp_path / "statistician/rate.py").write_text("RATE = 3\n")
    assert installed() == (31, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no shared temporary folder")
def test_with_no_safe_folder_the_code_runs_uncached(installed, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    caching.private_temporary_folder().chmod(0o777)
    for name in ("statistician/__pycache__", "home"):
        (tmp_path / name).touch()
    assert installed() == (21, 0) and not any(tmp_path.rglob("*.nbi"))


def test_the_fingerprint_covers_all_that_compiled_code_imports():
    graph = grimp.build_graph("statistician", cache_dir=None)
    users = graph.find_modules_that_directly_import("statistician.gp.native")
    assert "statistician.gp.solvers.recursions" in users
    for module in users:
        assert caching.upstream(module) >= {module, *graph.find_upstream_modules(module)}
    assert "statistician.describe.numbers" not in caching.upstream("statistician.gp.marginal")
