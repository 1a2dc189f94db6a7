"""Install as a user would, outside the checkout, on the oldest and the newest of all that is supported.

It needs Linux and a package index. The wheel is built from the working tree, and the git install takes the last commit.
"""

import os
import shutil
import subprocess
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = [line.split()[-1] for line in PROJECT["classifiers"] if line.startswith("Programming Language :: Python :: ")]
UV, WHEELS_ONLY, QUICK = find_uv_bin(), ("--only-binary", ":all:"), ("--effort", "quick")
COMMANDS = "report", "read", "batch", "matrix", "regress", "embed", "segment", "density"

# Run as each process starts, workers included. What one library deprecates in another is not ours to mend.
STRICT = "".join(
    f"import warnings; warnings.filterwarnings('error', category={kind}Warning, module='statistician')\n"
    for kind in ("Deprecation", "PendingDeprecation", "Future")
)


def run(*words, status=0, **options):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, f"{words} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


def resolve(python, *options):
    words = UV, "pip", "compile", "--quiet", ROOT / "pyproject.toml", "--python-version", python, *WHEELS_ONLY
    return run(*words, *options, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"})


def wheels_exist(_):
    systems = "aarch64-apple-darwin", "x86_64-pc-windows-msvc", "x86_64-manylinux_2_28"
    cases = [(python, system, "--extra", "all") for python in PYTHONS for system in systems]
    cases += [(f"3.{minor}", "x86_64-apple-darwin") for minor in range(11, 15)]  # numba and JAX have left Intel Macs
    for python, *options in cases:
        words = f"{python}.9", "--python-platform", *options  # uv takes 3.11 as 3.11.0, which is too old for GPy
        try:
            resolve(*words, "--offline")  # the cases share most of the index's pages, and fetching them is slow
        except AssertionError:
            resolve(*words)
    return f"Wheels exist for macOS 14, Windows and Linux, on Python {PYTHONS[0]} to {PYTHONS[-1]}."


class Install:
    """An environment, and a user with a new home and a working folder that holds the examples."""

    def __init__(self, top, python):
        self.top, self.venv = top, top / "venv"
        for name in ("home", "temporary"):
            (top / name).mkdir()
        for name in ("examples", "docs"):
            shutil.copytree(ROOT / name, top / "work" / name)
        # uv downloads a Python that it cannot find, but not every network lets it.
        is_missing = subprocess.run([UV, "python", "find", "--no-project", python], capture_output=True).returncode
        if is_missing and shutil.which("micromamba"):
            channel = "--override-channels", "--channel", "conda-forge"
            run("micromamba", "create", "--yes", "--prefix", top / "python", *channel, f"python={python}")
            python = top / "python/bin/python"
        run(UV, "venv", "--no-project", "--python", python, self.venv)

    def add(self, *words):
        run(UV, "pip", "install", "--python", self.venv, *words)

    def seal(self, folder):
        run("find", folder, "-type", "d", "-exec", "chmod", "a-w", "{}", "+")  # its files are links into uv's cache
        self.run("touch", folder / "probe", status=1)

    def run(self, *words, status=0):
        humble = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
        folders = {"HOME": "home", "TMPDIR": "temporary", "PYTHONPYCACHEPREFIX": "bytecode"}
        environment = {name: str(self.top / own) for name, own in folders.items()}
        environment["PATH"] = f"{self.venv / 'bin'}:{os.environ['PATH']}"
        return run(*humble, *words, status=status, cwd=self.top / "work", env=environment)

    def __call__(self, *words, status=0):
        return self.run("statistician", *words, status=status)


def helps_and_writes_every_format(command):
    assert "report" in command("--help") and all("Example:" in command(name, "--help") for name in COMMANDS)
    assert "yearly cycle" in command("report", "examples/airline.csv", "--format", "pdf,html,tex", "--holidays", "US")
    folder = command.top / "work/reports/airline"
    assert (folder / "report.pdf").read_bytes().startswith(b"%PDF")
    assert all("yearly cycle" in next(folder.rglob(f"report.{kind}")).read_text() for kind in ("html", "tex"))


def oldest_works(top):
    command = Install(top, PYTHONS[0])
    # Resolving for x.y.0 leaves out GPy, which would lift NumPy and SciPy off their bounds.
    resolve(f"{PYTHONS[0]}.0", "--extra", "all", "--resolution", "lowest-direct", "--output-file", top / "lowest.txt")
    run(UV, "build", "--wheel", "--out-dir", top, ROOT)
    command.add("--no-deps", "--requirement", top / "lowest.txt", next(top.glob("*.whl")))
    command.seal(command.venv)
    helps_and_writes_every_format(command)
    assert "hidden factors account" in command("embed", "docs/pumps.csv", *QUICK)
    return f"The wheel works on Python {PYTHONS[0]} with the lowest version of each library."


def newest_works(top):
    command = Install(top, PYTHONS[-1])
    command.add(f"statistician @ git+{ROOT.as_uri()}")
    (next(command.venv.glob("lib/*/site-packages")) / "strict.pth").write_text(STRICT)
    warning = "import warnings; warnings.warn_explicit('old', DeprecationWarning, '', 1, 'statistician.data')"
    assert "DeprecationWarning: old" in command.run("python", "-c", warning, status=1)
    command.seal(command.venv)
    command.seal(top / "home")
    helps_and_writes_every_format(command)
    assert command("read", "examples/nile.csv").startswith("time,value")
    assert "4 ok" in command("batch", "examples", "--no-backtest", "--format", "html,tex", *QUICK)
    assert "Wrote" in command("matrix", "docs/shoppers.csv", *QUICK)
    assert "three kinds" in command("density", "docs/orders.csv", "--shards", "2", *QUICK)
    assert "Wrote" in command("regress", "docs/harvest.csv", "--target", "yield", *QUICK)
    assert "three regimes" in command("segment", "docs/machine.csv", "--time", "time", *QUICK)
    assert "statistician[deep]" in command("embed", "docs/pumps.csv", status=2)
    assert "statistician[cluster]" in command("density", "docs/orders.csv", "--scheduler", "127.0.0.1:1", status=2)
    return f"The last commit works on Python {PYTHONS[-1]} with the newest libraries, no extras and no writable home."


def check(function):
    with tempfile.TemporaryDirectory() as name:
        print(function(Path(name)), flush=True)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, (wheels_exist, oldest_works, newest_works)))
