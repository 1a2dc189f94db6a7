"""Choosing the drivers, all at once, with a fitted model as the noise.

For columns X with prior deviation s, score b = XᵀK⁻¹y and G = XᵀK⁻¹X, the evidence gains
½ bᵀ(G + I/s²)⁻¹b − ½ log|I + s²G|.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from statistician.data.time.calendar import stamp_costs
from statistician.data.time.holiday_calendar import OBSERVED
from statistician.gp.posterior import Posterior
from statistician.models.series.drivers.columns import scatter
from statistician.models.series.drivers.driver import ANNUAL_COST, SPECIAL, Driver, places
from statistician.models.series.model import Dataset, Model
from statistician.models.series.search.moves import Parent

_SIZES = 2.0 ** np.arange(-9, 7)
_LONGER = 1.5  # times its share of the month, that an extra day may add
_MENDED = 3.0  # deviations from what the other rows predict


def choose(data: Dataset, model: Model, bare: Posterior | None = None) -> tuple[Driver, ...]:
    """Greedily, while any pays its cost. `bare` is the model's posterior without its drivers."""
    bare, rows = bare or data.undriven(model), data.view(model).rows
    columns = data.drivers.columns[:, rows].T
    score, gram = columns.T @ bare.alpha, bare.gram(columns)
    spots, trials = {d: np.arange(p.start, p.stop) for d, p in data.drivers.places.items()}, []
    for driver in [driver for driver in spots if driver.kind == "length"]:
        (own,) = spots[driver]
        if not 0 < score[own] < _LONGER * _one_day(data, model) * gram[own, own]:  # it would be a season in disguise
            del spots[driver]
    for ending, cost in stamp_costs(data.series).items():
        offered = {d: s for d, s in spots.items() if d.kind != "holidays" and (not d.has_dates or d.ending == ending)}
        gain, chosen = _greedy(score, gram, offered, data.drivers.daily)
        if any(driver.rule for driver in chosen):
            trials.append((gain - cost - ANNUAL_COST, ending, chosen))
            gain, chosen = _greedy(score, gram, {d: s for d, s in offered.items() if not d.rule}, data.drivers.daily)
        trials.append((gain - cost, ending, chosen))
    _, ending, chosen = max(trials, key=lambda trial: trial[0])
    for rest in (driver for driver in spots if driver.kind == "holidays" and driver.ending == ending):
        chosen = _with_other_holidays(chosen, rest, data, bare, rows)
    return _spilling(sorted(chosen, key=[*spots].index), any(driver.spills for driver in model.drivers))


def _spilling(drivers: Sequence[Driver], spills: bool) -> tuple[Driver, ...]:
    return tuple(replace(driver, spills=spills and driver.kind in SPECIAL) for driver in drivers)


def _one_day(data: Dataset, model: Model) -> float:
    """What one more day adds to a flow, on the standardised scale."""
    usual = np.median(data.series.values) * np.array([1, 1 + 1 / (data.series.axis.days_per_step or 1)])
    return abs(float(np.diff(model.scale.standardise(usual))[0]))


def _with_other_holidays(
    chosen: list[Driver], rest: Driver, data: Dataset, bare: Posterior, rows: np.ndarray
) -> list[Driver]:
    """Holidays that are too faint to show one by one may show together."""
    columns = data.drivers.of_model([*chosen, rest], rows).T
    score, gram = _given(columns.T @ bare.alpha, bare.gram(columns), np.arange(columns.shape[1] - 1), 1.0)
    gain, size = _best_size(score[-1:], gram[-1:, -1:])
    return [*chosen, replace(rest, size=size)] if gain > rest.cost else chosen


def _greedy(
    score: np.ndarray, gram: np.ndarray, spots: dict[Driver, np.ndarray], daily: bool
) -> tuple[float, list[Driver]]:
    """The drivers that pay, and their gain. `spots` holds each driver's places in the score."""
    chosen: list[Driver] = []
    earned = 0.0
    # A curve comes with its line. Offered together, a holiday and its days in lieu can beat one size for both.
    groups = [[replace(d, kind="linear"), d] if d.kind == "smooth" else [d] for d in spots]
    groups += [[d, own] for d in spots if d.is_holiday and (own := replace(d, name=d.name + OBSERVED)) in spots]

    def trial(group: Sequence[Driver]) -> tuple[float, list[Driver]]:
        own = np.concatenate([spots[driver] for driver in group])
        b, g, total = score[own], gram[np.ix_(own, own)], 0.0
        sized: list[Driver] = []
        for driver, place in zip(group, places(group), strict=True):
            gain, size = _best_size(b[place], g[place, place])
            b, g = _given(b, g, np.arange(len(own))[place], size)
            total, sized = total + gain - driver.cost, [*sized, replace(driver, size=size)]
        return total, sized

    def offers() -> list[list[Driver]]:
        """The days around a holiday come only after the holiday. Of single columns, only the best needs a trial."""
        names = {driver.name for driver in chosen}
        ready = [g for g in groups if not (daily and g[0].kind in ("before", "after")) or g[0].name in names]
        singles = [group for group in ready if len(group) == group[0].width == 1]
        own = np.array([spots[driver][0] for (driver,) in singles], int)
        gains = _sized(_gains(score[own] ** 2, gram[own, own]))[0] - [driver.cost for (driver,) in singles]
        best = [singles[gains.argmax()]] if singles else []
        return [*best, *(group for group in ready if len(group) > 1 or group[0].width > 1)]

    while trials := [*map(trial, offers())]:
        gain, group = max(trials, key=lambda pair: pair[0])
        if gain <= 0:
            break
        for driver in group:
            score, gram = _given(score, gram, spots[driver], driver.size)
        chosen += group
        groups = [[d for d in own if d.kind != "linear" or d not in group] for own in groups]
        groups = [own for own in groups if own and not any(d.overlaps(new) for d in own for new in group)]
        earned += gain
    return earned, chosen


def driver_sets(parent: Parent, restored: Parent) -> Iterator[Model]:
    """The parent with the drivers that suit it best. `restored` is the parent with no outliers."""
    model, data = parent.model, parent.data
    if not data.drivers.places:
        return
    dropped = np.array(model.dropped, int)
    marked: Any = data.drivers.of_model([d for d in data.drivers if d.is_rare], dropped).any(axis=0)
    seen = replace(model, outliers=tuple(compress(model.outliers, ~marked)))
    posterior = next((own.posterior for own in (parent, restored) if own.model == seen and not seen.drivers), None)
    chosen = choose(data, seen, posterior)
    if data.series.axis.days_per_step == 1 and not model.sites and any(d.kind in SPECIAL for d in model.drivers):
        other = replace(model, drivers=_spilling(model.drivers, not any(driver.spills for driver in model.drivers)))
        beside = scatter(other.drivers, data.drivers.of_model(other.drivers))[dropped] > 0
        yield from dict.fromkeys([other, replace(other, outliers=tuple(compress(model.outliers, ~beside)))])
    if chosen != model.drivers:
        covered = marked & data.drivers.of_model(chosen, dropped).any(axis=0)
        yield (mended := replace(model, drivers=chosen, outliers=tuple(compress(model.outliers, ~covered))))
        if covered.any():
            yield _chosen_again(mended, model, data)


def _chosen_again(mended: Model, model: Model, data: Dataset) -> Model:
    """Without those of the model's outliers that the new drivers did not mend: one of them can pay for a driver."""
    posterior, rows = data.posterior(mended), data.view(mended).rows
    fitting = {*rows[np.abs(posterior.alpha) < _MENDED * np.sqrt(posterior.spike_norms)].tolist()}
    seen = replace(mended, outliers=tuple(o for o in model.outliers if o.row not in fitting))
    return replace(seen, drivers=choose(data, seen))


def regressor_removals(model: Model) -> Iterator[Model]:
    for driver in (driver for driver in model.drivers if driver.is_regressor):
        gone = (driver, replace(driver, kind="smooth"))
        yield replace(model, drivers=tuple(d for d in model.drivers if d not in gone))


def _best_size(score: np.ndarray, gram: np.ndarray) -> tuple[float, float]:
    """The gain and the prior deviation of columns that share one."""
    values, vectors = np.linalg.eigh(gram)
    gain, size = _sized(_gains((vectors.T @ score) ** 2, values).sum(axis=1, keepdims=True))
    return float(gain[0]), float(size[0])


def _gains(squares: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """(sizes, m): of m columns, each taken alone, from their b² and G."""
    prior, norms = _SIZES[:, None] ** 2, np.maximum(norms, 0)
    return (squares * prior / (1 + prior * norms) - np.log1p(prior * norms)) / 2


def _sized(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gain and prior deviation: twice the best one, so that the prior hardly shrinks the estimate."""
    best = np.minimum(gains.argmax(axis=0) + 1, len(_SIZES) - 1)
    return gains[best, np.arange(len(best))], _SIZES[best]


def _given(score: np.ndarray, gram: np.ndarray, own: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """b and G once some columns have joined K."""
    weights = np.linalg.solve(gram[np.ix_(own, own)] + np.eye(len(own)) / size**2, gram[own])
    return score - weights.T @ score[own], gram - gram[:, own] @ weights
