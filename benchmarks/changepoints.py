"""The boundaries of the phases, against the marks of the Turing Change Point Dataset's annotators."""

import argparse
import json
from pathlib import Path

import numpy as np
from common import in_parallel, verdict

import statistician

MARGIN = 5


def hits(marks: set[int], found: set[int]) -> int:
    """Each mark takes the nearest prediction that is still unused."""
    left = set(found)
    for mark in sorted(marks):
        nearest = min(left, key=lambda place: (abs(place - mark), place), default=None)
        if nearest is not None and abs(nearest - mark) <= MARGIN:
            left.remove(nearest)
    return len(found) - len(left)


def f1(annotations: list[list[int]], boundaries: list[int]) -> float:
    found, marked = {0, *boundaries}, [{0, *marks} for marks in annotations]
    precision = hits(set().union(*marked), found) / len(found)
    recall = np.mean([hits(marks, found) / len(marks) for marks in marked])
    return float(2 * precision * recall / (precision + recall))


def covering(annotations: list[list[int]], boundaries: list[int], n: int) -> float:
    found, scores = np.unique([0, *boundaries, n]), []
    for marks in annotations:
        edges = np.unique([0, *marks, n])[:, None]
        shared = np.minimum(edges[1:], found[1:]) - np.maximum(edges[:-1], found[:-1])
        either = np.maximum(edges[1:], found[1:]) - np.minimum(edges[:-1], found[:-1])
        scores.append(np.diff(edges[:, 0]) @ (np.maximum(shared, 0) / either).max(axis=1) / n)
    return float(np.mean(scores))


def boundaries_of(path: Path) -> tuple[list[int], int]:
    result = statistician.analyze(path, backtest=False, jobs=1)
    return [round(phase.start) for phase in result.phases[1:]], round(result.series.times[-1]) + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the series, and annotations.json")
    folder = parser.parse_args().folder
    annotations, paths = json.loads((folder / "annotations.json").read_text()), sorted(folder.glob("*.csv"))
    scores = []
    for path, (found, n) in zip(paths, in_parallel(boundaries_of, paths), strict=True):
        marks = annotations[path.stem]
        scores.append((covering(marks, found, n), f1(marks, found)))
        print(f"{path.stem:<20} covering {scores[-1][0]:.3f}  F1 {scores[-1][1]:.3f}  {found}")
    verdict("covering", np.mean(scores, axis=0)[0], low=0.71)
    verdict("F1", np.mean(scores, axis=0)[1], low=0.80)


if __name__ == "__main__":
    main()
