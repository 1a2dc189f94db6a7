"""What the benchmarks share: a process pool, timed commands, the published series, and verdict lines."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# A process's peak memory starts at its parent's, so the parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def in_parallel(function: Callable[[Any], Any], items: Iterable[Any], processes: int | None = None) -> list[Any]:
    with ProcessPoolExecutor(processes) as pool:
        return list(pool.map(function, items))


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes, as on Linux, of Python run with these arguments."""
    words = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    seconds, kilobytes = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), float(kilobytes) / 1e6


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of one `statistician report`."""
    with tempfile.TemporaryDirectory() as folder:
        return measured("-m", "statistician", "report", *arguments, "-o", folder)


def abcd_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="the 13 ABCD series and their reference.json")
    return parser


def published(folder: Path) -> dict[str, dict[str, Any]]:
    series = json.loads((folder / "reference.json").read_text())["series"]
    return {name: {**entry, "path": folder / entry["file"]} for name, entry in series.items()}


def verdict(label: str, value: float, low: float = float("-inf"), high: float = float("inf")) -> None:
    limits = " and ".join(f"{sign} {limit:g}" for sign, limit in ((">=", low), ("<=", high)) if abs(limit) < 1e300)
    print(f"{label:<58} {value:9.3f}   target {limits:<20} {'met' if low <= value <= high else 'MISSED'}", flush=True)


def run_parts(description: str | None, folder: str, parts: Iterable[Callable[[Path], None]]) -> None:
    """A command that runs each part on a folder of data, or only those named by --only."""
    named, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help=folder)
    parser.add_argument("--only", choices=named, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or named:
        named[name](arguments.folder)
