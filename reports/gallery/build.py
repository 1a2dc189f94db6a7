"""Rebuild the gallery, and the README's picture of a first page."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
COMMANDS = {
    "report": "examples/airline.csv",
    "batch": "examples",
    "matrix": "docs/shoppers.csv --label household",
    "regress": "docs/harvest.csv --target yield",
    "embed": "docs/pumps.csv --label state",
    "segment": "docs/machine.csv --time time --label mode",
    "density": "docs/orders.csv",
}

for name in sys.argv[1:] or COMMANDS:
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "statistician", name, *COMMANDS[name].split(), "--format", "pdf", "-o", folder]
        subprocess.run(words, cwd=ROOT, check=True)
        shutil.copyfile(Path(folder, "nile" * (name == "batch"), "report.pdf"), HERE / f"{name}.pdf")
subprocess.run(["pdftoppm", "-png", "-singlefile", "-r", "90", HERE / "report.pdf", HERE / "first-page"], check=True)
