"""Choosing the drivers, all at once, with a fitted model as the noise.

For columns X with prior deviation s, score b = XᵀK⁻¹y and G = XᵀK⁻¹X, the evidence gains
½ bᵀ(G + I/s²)⁻¹b − ½ log|I + s²G|.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from statistician.data.time.calendar import days_covered, stamp_costs
from statistician.data.time.holiday_calendar import OBSERVED
from statistician.gp.posterior import Posterior
from statistician.models.series.drivers import Driver, places
from statistician.models.series.model import Model, Workspace

_SIZES = 2.0 ** np.arange(-9, 7)


def choose(space: Workspace, bare: Posterior, rows: np.ndarray, among: Collection[Driver]) -> tuple[Driver, ...]:
    """Greedily, while any pays its cost. `bare` is a posterior without them, on those rows of the series."""
    columns = space.driver_columns[:, rows].T
    score, gram = columns.T @ bare.alpha, bare.gram(columns)
    spots = {d: np.arange(p.start, p.stop) for d, p in zip(space.drivers, places(space.drivers), strict=True)}
    daily, trials = days_covered(space.series.axis) == 1, []
    for ending, cost in stamp_costs(space.series).items():
        offered = {d: spots[d] for d in among if not d.is_holiday or d.ending == ending}
        gain, chosen = _greedy(score, gram, offered, daily)
        trials.append((gain - cost, chosen))
    return tuple(sorted(max(trials, key=lambda pair: pair[0])[1], key=space.drivers.index))


def _greedy(
    score: np.ndarray, gram: np.ndarray, spots: dict[Driver, np.ndarray], daily: bool
) -> tuple[float, list[Driver]]:
    """The drivers that pay, and their gain. `spots` holds each driver's places in the score."""
    chosen: list[Driver] = []
    earned = 0.0

    def bundles(driver: Driver) -> Iterator[list[Driver]]:
        """A curve comes with its line, and the days around a holiday only after the holiday."""
        if driver.kind == "smooth":
            yield [d for d in (replace(driver, kind="linear"), driver) if d not in chosen]
        elif not (daily and driver.kind in ("before", "after")) or any(d.name == driver.name for d in chosen):
            yield [driver]
        # Offered together, a holiday and its days in lieu can beat one size for both.
        in_lieu = replace(driver, name=driver.name + OBSERVED)
        if driver.is_holiday and in_lieu in spots and in_lieu not in chosen:
            yield [driver, in_lieu]

    def trial(group: Sequence[Driver]) -> tuple[float, list[Driver]]:
        own = np.concatenate([spots[driver] for driver in group])
        b, g, total = score[own], gram[np.ix_(own, own)], 0.0
        sized: list[Driver] = []
        for driver, place in zip(group, places(group), strict=True):
            gain, size = _best_size(b[place], g[place, place])
            b, g = _given(b, g, np.arange(len(own))[place], size)
            total, sized = total + gain - driver.cost, [*sized, replace(driver, size=size)]
        return total, sized

    def could_pay(group: Sequence[Driver]) -> bool:
        """One column gains at most b²/2G."""
        if len(group) != 1 or group[0].width > 1:
            return True
        first = spots[group[0]][0]
        return bool(score[first] ** 2 > 2 * group[0].cost * gram[first, first])

    def offers() -> Iterator[list[Driver]]:
        return (group for d in spots for group in bundles(d) if could_pay(group) and not any(map(d.overlaps, chosen)))

    while trials := [*map(trial, offers())]:
        gain, group = max(trials, key=lambda pair: pair[0])
        if gain <= 0:
            break
        for driver in group:
            score, gram = _given(score, gram, spots[driver], driver.size)
        chosen += group
        earned += gain
    return earned, chosen


def driver_sets(model: Model, space: Workspace) -> Iterator[tuple[str, Model]]:
    """The model with the drivers that suit it best, and with each regressor left out."""
    if not space.drivers:
        return
    marked = (space.driver_columns[[not d.is_regressor for d in space.drivers for _ in range(d.width)]] != 0).any(
        axis=0
    )
    bare = replace(model, drivers=(), outliers=tuple(o for o in model.outliers if not marked[o.row]))
    chosen = choose(space, space.posterior(bare), space.view(bare).rows, space.drivers)
    if chosen != model.drivers:
        covered = np.any(space.view(replace(bare, outliers=(), drivers=chosen)).background.columns != 0, axis=0)
        outliers = tuple(o for o in model.outliers if not (marked[o.row] and covered[o.row]))
        for kept in dict.fromkeys([outliers, model.outliers]):
            yield "choose the known drivers", replace(model, drivers=chosen, outliers=kept)
    yield from regressor_removals(model)


def regressor_removals(model: Model) -> Iterator[tuple[str, Model]]:
    for driver in (driver for driver in model.drivers if driver.is_regressor):
        gone = (driver, replace(driver, kind="smooth"))
        yield "remove a regressor", replace(model, drivers=tuple(d for d in model.drivers if d not in gone))


def _best_size(score: np.ndarray, gram: np.ndarray) -> tuple[float, float]:
    """The gain and the prior deviation: twice the best one, so that the prior hardly shrinks the estimate."""
    values, vectors = np.linalg.eigh(gram)
    values, squares = np.maximum(values, 0), (vectors.T @ score) ** 2
    prior = _SIZES[:, None] ** 2
    gains = np.sum(squares * prior / (1 + prior * values) - np.log1p(prior * values), axis=1) / 2
    best = min(int(gains.argmax()) + 1, len(gains) - 1)
    return float(gains[best]), float(_SIZES[best])


def _given(score: np.ndarray, gram: np.ndarray, own: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """b and G once some columns have joined K."""
    weights = np.linalg.solve(gram[np.ix_(own, own)] + np.eye(len(own)) / size**2, gram[own])
    return score - weights.T @ score[own], gram - gram[:, own] @ weights
