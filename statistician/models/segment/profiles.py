"""What marks a group or regime out, in the table's own columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.optimize import linear_sum_assignment
from scipy.special import comb

from statistician.facts.segments import Agreement, Mark
from statistician.models.segment.spaces import principal

_CLEAR = 3.0  # standard errors
_LEAST_SHIFT, _LEAST_RATIO = 0.4, 1.6
_MOST_LABELS = 200


@dataclass(frozen=True)
class Profiles:
    """Each is (G, D), and NaN for a column that a group never has."""

    medians: np.ndarray
    shifts: np.ndarray  # of the mean from that of all rows, in standard deviations
    ratios: np.ndarray  # of the spread to that within the other groups
    marks: list[tuple[Mark, ...]]


def profiles(values: np.ndarray, z: np.ndarray, runs: np.ndarray | None) -> Profiles:
    """Rows are in order of time, if `runs` numbers their stays. Spread is then measured within each stay."""
    table = pd.DataFrame(values)
    standard = (table - table.mean()) / (scales := table.std().to_numpy())
    inner = standard - standard.groupby(z if runs is None else runs).transform("mean")
    counts, means, variances = (
        own.to_numpy()
        for own in (standard.groupby(z).count(), standard.groupby(z).mean(), (inner**2).groupby(z).mean())
    )
    medians, sums, others = (
        table.groupby(z).median().to_numpy(),
        np.nan_to_num(counts * variances),
        counts.sum(0) - counts,
    )
    elsewhere = (sums.sum(0) - sums) / np.maximum(others, 1)
    ratios = np.sqrt((variances + 1e-6) / (elsewhere + 1e-6))
    worth = np.maximum(counts, 1.0)  # independent rows
    if runs is not None:
        alike = np.nan_to_num((standard - means[z]).corrwith((standard - means[z]).shift()).to_numpy()).clip(0, 0.99)
        worth = np.maximum(worth * (1 - alike) / (1 + alike), 1)
    rest = np.maximum(worth.sum(0) - worth, 1)
    gaps = means * counts.sum(0) / np.maximum(others, 1)
    spreads = standard.groupby(z).var(ddof=0).to_numpy()
    shifted = np.abs(gaps) > np.maximum(_LEAST_SHIFT, _CLEAR * np.sqrt(spreads / worth + elsewhere / rest))
    stretched = np.abs(np.log(ratios)) > np.maximum(np.log(_LEAST_RATIO), _CLEAR * np.sqrt(0.5 / worth + 0.5 / rest))

    def marks(k: int) -> tuple[Mark, ...]:
        found, usual = [], table[z != k].median().to_numpy()
        for j in np.flatnonzero(shifted[k] & (np.sign(gaps[k]) * (medians[k] - usual) > _LEAST_SHIFT * scales)):
            found.append((abs(gaps[k, j]), Mark(int(j), "high" if gaps[k, j] > 0 else "low", medians[k, j], usual[j])))
        for j in np.flatnonzero(stretched[k] & (others[k] > 0)):
            kind = "varied" if ratios[k, j] > 1 else "even"
            strength = np.log(ratios[k, j]) if kind == "varied" else 1 - ratios[k, j]
            found.append((strength, Mark(int(j), kind, ratios[k, j], 1.0)))  # type: ignore[arg-type]
        return tuple(mark for _, mark in sorted(found, key=lambda pair: -pair[0]))

    return Profiles(medians, means, ratios, [marks(k) for k in range(len(means))])


def map_places(standard: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(N, 2): the plane that spreads the groups' centres most, completed by the direction that spreads the rows."""
    centred = standard - standard.mean(0)
    between = principal(pd.DataFrame(centred).groupby(z).transform("mean").to_numpy(), min(z.max(), 2))
    rest = centred @ null_space(between.T) if between.size else centred
    return np.c_[centred @ between, rest @ principal(rest, 2), np.zeros(len(z))][:, :2]


def agreement(z: np.ndarray, labels: np.ndarray) -> Agreement | None:
    """On the rows that have both. None for labels too many to be categories."""
    used = (z >= 0) & (labels != "")
    if not 0 < len(np.unique(labels[used])) <= _MOST_LABELS:
        return None
    table = pd.crosstab(z[used], labels[used]).to_numpy()
    both, ours, theirs = (comb(counts, 2).sum() for counts in (table, table.sum(1), table.sum(0)))
    chance = ours * theirs / max(comb(used.sum(), 2), 1)
    room = (ours + theirs) / 2 - chance
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return Agreement(accuracy=matched / used.sum(), adjusted_rand=(both - chance) / room if room else 1.0)
