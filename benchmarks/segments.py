"""segment: the pinwheel, motion capture, planted structure, a bouncing dot, and time against length."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import recordings
from common import in_parallel, measured, run_parts, verdict
from scipy.optimize import linear_sum_assignment
from scipy.special import comb

import statistician
from statistician.models.segment import forecasts, model, rows, spaces


def segmented(path: Path, *options: object) -> tuple[np.ndarray, float, float]:
    """The states, seconds and gigabytes of the whole command."""
    with tempfile.TemporaryDirectory() as out:
        cost = measured("-m", "statistician", "segment", path, *options, "-o", out)
        return pd.read_csv(Path(out) / "states.csv").state.to_numpy(), *cost


def adjusted_rand(a: np.ndarray, b: np.ndarray) -> float:
    table = pd.crosstab(a, b).to_numpy()
    both, first, second = (comb(counts, 2).sum() for counts in (table, table.sum(0), table.sum(1)))
    chance = first * second / comb(len(a), 2)
    return (both - chance) / ((first + second) / 2 - chance)


def pinwheel(folder: Path) -> None:
    found = []
    with tempfile.TemporaryDirectory() as own:
        for seed in range(10):
            (table := recordings.pinwheel(seed)).drop(columns="truth").to_csv(path := Path(own, "t.csv"), index=False)
            states, seconds, _ = segmented(path)
            found.append((states.max(), adjusted_rand(states, table.truth.to_numpy()), seconds))
    groups, indices, times = np.array(found).T
    print(f"Groups {groups.astype(int)}, adjusted Rand {indices.round(3)}")
    verdict("Pinwheel: 5 groups and adjusted Rand >= 0.95, of 10", np.sum((groups == 5) & (indices >= 0.95)), low=8)
    verdict("Pinwheel: longest run, in seconds", times.max(), high=90)


def mocap(folder: Path) -> None:
    table, options = pd.read_csv(path := folder / "mocap6.csv"), ("--time", "frame", "--sequence", "sequence")
    for seed in range(3):
        states, seconds, memory = segmented(path, *options, "--ignore", "action", "--seed", seed)
        counts = pd.crosstab(states, table.action).to_numpy()
        accuracy = counts[linear_sum_assignment(counts, maximize=True)].sum() / len(table)
        verdict(f"mocap6, seed {seed}, {states.max()} regimes: frame accuracy", accuracy, low=0.72)
        verdict("  segments", np.sum((np.diff(states, prepend=0) != 0) | (table.frame == 0)), high=80)
        verdict("  seconds", seconds, high=360)
        verdict("  gigabytes", memory, high=3)


def planted_run(case: tuple[str, int]) -> tuple[str, bool]:
    """The family that was chosen, and whether the number of states is right."""
    kind, seed = case
    table = {
        "gmm": partial(recordings.mixture, 600, 2 + seed % 3),
        "lds": partial(recordings.linear, 600),
        "slds": partial(recordings.switching, 600, 2 + seed % 2),
        "levels": partial(recordings.levels, 600, 2 + seed % 2),
        "blob": partial(recordings.mixture, 500, 1),
        "cloud": partial(recordings.one_cloud, 1000),
        "one regime": partial(recordings.no_regimes, 600),
    }[kind](seed)
    timed = {} if kind in ("blob", "cloud") else {"time": "t"}
    data = table.assign(t=np.arange(len(table))) if timed else table
    found = statistician.segment(data, ignore="truth", jobs=1, **timed).model
    return found.family, found.states == table.truth.nunique()


def planted(folder: Path) -> None:
    for kind in ("gmm", "lds", "slds"):
        families, right = zip(*in_parallel(planted_run, [(kind, seed) for seed in range(10)]), strict=True)
        verdict(f"Planted {kind} chosen, of 10 (states right in {sum(right)})", families.count(kind), low=9)
    verdict("One Gaussian blob gives one group, of 10", _right("blob", 10), low=10)


def harder(folder: Path) -> None:
    for kind, runs in (("cloud", 20), ("one regime", 12), ("levels", 10)):
        print(f"{kind}: the right number of states in {_right(kind, runs)} of {runs}", flush=True)


def _right(kind: str, runs: int) -> int:
    return sum(right for _, right in in_parallel(planted_run, [(kind, seed) for seed in range(runs)]))


def dot_run(seed: int, horizon: int = 60) -> tuple[float, float]:
    """The forecast's error, and that of the linear LDS whose latent size turns out best on these very frames."""
    frames = recordings.bouncing_dot(1000 + horizon, seed).drop(columns="truth")
    past, truth = frames[:-horizon], frames[-horizon:].to_numpy()
    result = statistician.segment(past.assign(t=np.arange(len(past))), time="t", horizon=horizon, jobs=1)
    guesses = [result.forecast()["mean"].to_numpy().reshape(truth.shape)]
    data, one = rows.in_time(((past - past.mean()) / past.std()).to_numpy(), past.index == 0), np.ones((len(past), 1))
    for size in (2, 4, 8, 12, 16, 24):
        start = model.started(data, spaces.predictive_states(data)[:, :size], one, np.arange(1))
        fitted, leads = model.refined(start, data, one, 100)[0], np.arange(1, horizon + 1)[None]
        mean = forecasts.ahead(fitted, data, np.array([len(past) - 1]), leads, np.random.default_rng(0))[0, 0]
        guesses.append(past.mean().to_numpy() + past.std().to_numpy() * mean)
    ours, *linear = (np.sqrt(np.mean((guess - truth) ** 2)) for guess in guesses)
    return ours, min(linear)


def dot(folder: Path) -> None:
    ours, linear = np.array(in_parallel(dot_run, range(4))).T
    print(f"Errors {ours.round(3)}, against {linear.round(3)}. The noise is 0.05")
    verdict("Bouncing dot: worst error over a linear LDS's", np.max(ours / linear), high=1)


def length(folder: Path) -> None:
    seconds = []
    for n in (sizes := (2000, 8000, 32_000, 128_000)):
        table, start = recordings.switching(n, 3, 0).assign(t=np.arange(n)), time.perf_counter()
        found = statistician.segment(table, time="t", label="truth")
        seconds.append(time.perf_counter() - start)
        print(
            f"{n:,} rows: {seconds[-1]:.0f} s, {found.model.expression}, accuracy {found.facts.agreement.accuracy:.2f}"
        )
    verdict(
        "Steepest growth of time, as a power of the length",
        np.max(np.diff(np.log(seconds)) / np.diff(np.log(sizes))),
        high=1.1,
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        "holds mocap6.csv, with the columns sequence, frame and action",
        (pinwheel, mocap, length, planted, harder, dot),
    )
