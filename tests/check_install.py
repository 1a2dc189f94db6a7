"""Install as a user would, outside the checkout and without extras, and run every command.

It needs Linux and a package index. The wheel is built from the working tree, and the git install takes the last commit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
QUICK = "--effort", "quick"


def run(*words, status=0, **options):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, f"{words} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


def installed(folder, requirement):
    """The folder of its programs."""
    venv.create(folder, with_pip=True, symlinks=True)
    programs = folder / "bin"
    run(programs / "python", "-m", "pip", "install", "--constraint", ROOT / "requirements.lock", requirement)
    return programs


def user_of(programs, home):
    """Runs the command with a new home folder, and without leave to write to the install."""
    for name in ("examples", "docs"):
        shutil.copytree(ROOT / name, home / name)
    run("chmod", "-R", "a-w", programs.parent)
    humble = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    run(*humble, "touch", programs / "probe", status=1)
    place = {"cwd": home, "env": {"HOME": str(home), "PATH": os.environ["PATH"]}}
    return lambda *words, status=0: run(*humble, programs / "statistician", *words, status=status, **place)


def writes_the_airline_report(command, home):
    assert "yearly cycle" in command("report", "examples/airline.csv")
    assert (home / "reports" / "airline" / "report.pdf").read_bytes().startswith(b"%PDF")


def works_without_extras(command):
    assert command("read", "examples/nile.csv").startswith("time,value")
    assert "4 ok" in command("batch", "examples", "--no-backtest", "--format", "html,tex", *QUICK)
    assert "Wrote" in command("matrix", "docs/shoppers.csv", *QUICK)
    assert "three kinds" in command("density", "docs/orders.csv", "--shards", "2", *QUICK)
    assert "Wrote" in command("regress", "docs/harvest.csv", "--target", "yield", *QUICK)
    assert "three regimes" in command("segment", "docs/machine.csv", "--time", "time", *QUICK)
    assert "statistician[deep]" in command("embed", "docs/pumps.csv", status=2)
    assert "statistician[cluster]" in command("density", "docs/orders.csv", "--scheduler", "127.0.0.1:1", status=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", top, ROOT)
        for kind, requirement in (("wheel", next(top.glob("*.whl"))), ("git", f"git+{ROOT.as_uri()}")):
            command = user_of(installed(top / kind, requirement), home := top / f"{kind}-home")
            writes_the_airline_report(command, home)
            if kind == "wheel":
                works_without_extras(command)
            print(f"The {kind} install works.", flush=True)
