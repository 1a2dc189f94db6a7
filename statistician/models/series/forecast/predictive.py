"""Forecasts that average over structures, scales and parameter values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from statistician.data.series import Series
from statistician.facts.series import Forecast
from statistician.gp import plain
from statistician.gp.design import Design, arrange
from statistician.gp.inference import predict
from statistician.gp.likelihoods import AnyLikelihood
from statistician.gp.plan import Background
from statistician.kernels.normal_form import normal_form
from statistician.kernels.parser import parse
from statistician.models.series.drivers.columns import columns, scatter
from statistician.models.series.drivers.driver import Driver
from statistician.models.series.dynamics import Steps
from statistician.models.series.transforms import Bounds, Scale
from statistician.parallel.workers import Mapper

COLUMNS = ("mean", "median", "lo80", "hi80", "lo95", "hi95")
_LEVELS = np.array([0.5, 0.1, 0.9, 0.025, 0.975])
_FACTOR_BYTES = 2**26  # beyond this, each h × h factor is made again when paths need it
_UPSET = 3.0
_TAIL = 5  # widths of the 95% band
_DRAWS, _CELLS = 8_000, 2_000_000


@dataclass(frozen=True)
class Member:
    """One fully specified model. It needs nothing from the search, so it can be saved as it is."""

    kernel: str
    scale: Scale
    dropped: tuple[int, ...]
    level: float
    jitter: float
    weight: float
    stretch: float = 1.0  # multiplies the variance that builds up after the first step
    drivers: tuple[Driver, ...] = ()
    widening: float = 1.0  # multiplies all the variance
    likelihood: AnyLikelihood | None = None  # None for the normal, whose noise is in the kernel
    steps: Steps = field(default_factory=Steps)
    misses: tuple[float, ...] = ()  # of the outliers, on the standardised scale, where they are common enough to recur


@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    bounds: Bounds
    whole: bool = False  # the values are small counts, so paths are whole numbers under any likelihood
    sites: np.ndarray | None = None  # (2, n): the best model's means and variances, which serve all the members


class Predictive:
    """A mixture over some future times. Each member has a normal latent function, on a scale of its own."""

    def __init__(self, ensemble: Ensemble, series: Series, future: np.ndarray, mapper: Mapper = map) -> None:
        self.ensemble, self.series, self.future, members = ensemble, series, future, ensemble.members
        self._design = lru_cache(maxsize=2)(partial(_joint_design, np.append(series.x, future)))
        keep = 8 * len(members) * len(future) ** 2 <= _FACTOR_BYTES

        def one(member: Member) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
            mean, factor = self._predict(member, len(future))
            return mean, np.sqrt(np.sum(factor**2, axis=1) + _stretched(member, factor)), factor if keep else None

        means, sds, self._factors = zip(*mapper(one, members), strict=True)
        self.means, self.sds = np.array(means), np.array(sds)  # (members, h)

    def table(self, further: Sequence[float] = ()) -> np.ndarray:
        """(6, h), in the order of COLUMNS, and then any `further` quantiles, from draws that need no seed.

        Each member's are an even grid of normal quantiles, the same at every step, so the bands are smooth.
        """
        rng, steps, draws, rates = np.random.default_rng(0), len(self.future), [], []
        for number, count in self._shares(min(_DRAWS, _CELLS // steps) // (1 + (self.ensemble.sites is not None))):
            member, normal = self.ensemble.members[number], ndtri((np.arange(count) + 0.5) / count)
            latent = self.means[number] + normal[:, None] * self.sds[number]
            draws.append(self._observe(member, latent, rng, 1))
            rates.append(member.scale.restore(latent) if member.scale.is_link else draws[-1])
        table = quantile_table(np.vstack(draws), further)
        # On a log scale, a sliver of the upper tail could otherwise put the mean far above the whole band.
        ceiling = np.maximum(table[5] + _TAIL * (table[5] - table[4]), self.series.values.max())
        floor = np.minimum(table[4] - _TAIL * (table[5] - table[4]), self.series.values.min())
        table[0] = np.clip(self.ensemble.bounds.clip(np.vstack(rates)), floor, ceiling).mean(axis=0)
        return table + 0.0

    def sample(self, count: int, steps: int, rng: np.random.Generator, upsets: float = 0.0) -> np.ndarray:
        """(count, steps): joint paths over the first so many future times.

        `upsets` is the rate, for each step, of changes that no model foresees. After one, a path strays further.
        """
        paths = []
        for number, own in self._shares(count, rng.random()):
            member, factor = self.ensemble.members[number], self._factors[number]
            factor = self._predict(member, steps)[1] if factor is None else factor[:steps, :steps]
            strays = rng.standard_normal((own, steps)) @ factor.T
            if member.stretch > 1:  # what it adds builds up as a walk does, and makes no path rougher
                walk = rng.standard_normal((own, steps)).cumsum(axis=1) / np.sqrt(np.arange(1, steps + 1))
                strays += walk * np.sqrt(_stretched(member, factor))
            if upsets:
                strays[rng.exponential(1 / upsets, (own, 1)) < self.future[:steps] - self.series.span] *= _UPSET
            paths.append(self._observe(member, self.means[number, :steps] + strays, rng, steps))
        return np.vstack(paths)

    def _shares(self, count: int, offset: float = 0.5) -> list[tuple[int, int]]:
        """Each member's number and its share of so many draws, if it has any."""
        edges = np.cumsum([member.weight for member in self.ensemble.members])[:-1]
        shares = np.bincount(np.searchsorted(edges, (np.arange(count) + offset) / count))
        return [(number, share) for number, share in enumerate(shares.tolist()) if share]

    def _observe(self, member: Member, latent: np.ndarray, rng: np.random.Generator, width: int) -> np.ndarray:
        """Values from draws (count, steps) of the normal part. With a `width` of 1, all steps share their noise."""
        scale, likelihood, values, shape = member.scale, member.likelihood, self.series.values, (len(latent), width)
        if member.steps.jumps:
            sizes = np.diff(scale.standardise(values))[np.array(member.steps.jumps) - 1]
            chance = len(sizes) / self.series.span * np.diff(self.future[: latent.shape[1]], prepend=self.series.span)
            latent = latent + _seldom(sizes, chance, latent.shape, rng).cumsum(axis=1)
        if member.misses:
            latent = latent + _seldom(member.misses, len(member.dropped) / len(values), shape, rng)
        if likelihood and scale.is_link:
            if scale.name == "log":  # a normal tail in the log of a rate reaches far beyond anything plausible
                latent = np.minimum(
                    latent, np.maximum(scale.standardise(2 * values.max()), latent.mean(axis=0) + 3 / scale.spread)
                )
            return self.ensemble.bounds.clip(likelihood.sample(scale.centre + scale.spread * latent, rng))
        if likelihood:
            latent = latent + likelihood.sample(np.zeros(shape), rng) / scale.spread
        draws = scale.restore(latent)
        return self.ensemble.bounds.clip(draws.round() if self.ensemble.whole else draws)

    def _predict(self, member: Member, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """One member's mean (steps,) and covariance factor (steps, steps), over the first so many future times."""
        series, future, scale = self.series, self.future[:steps], member.scale
        x, y = np.append(series.x, future), scale.standardise(series.values)
        known = columns(member.drivers, series, np.append(series.times, series.axis.at(future)))
        noise, walked = scatter(member.drivers, known), member.steps.variances(y, member.dropped, steps)
        background = Background(member.level, member.jitter, known, noise, walked)
        if member.steps.jumps:  # a level that holds still between jumps will be rounded as it was
            rounding = np.append(np.full(len(y), member.jitter), np.zeros(steps))
            background = background._replace(jitter=1e-10, row_noise=rounding + (noise if len(noise) else 0))
        if (sites := self.ensemble.sites) is not None:
            y = (sites[0] - scale.centre) / scale.spread
            background = background._replace(row_noise=np.append(sites[1] / scale.spread**2, np.zeros(steps)))
        rows, arranged = np.delete(np.arange(len(x)), member.dropped), partial(self._design, len(x), member.dropped)
        form = normal_form(parse(member.kernel))
        mean, factor = predict(form, x[rows], y[rows[:-steps]], background.at(rows), arranged)
        variance = np.sum(factor**2, axis=1)
        if scale.is_link and scale.name == "log":
            # E eᶠ = e^(mean + variance/2). Quick ups and downs do raise the average rate, but doubt alone should not.
            quick = [
                t for t in form.terms if any(f.wanders and (f.lengthscale or 0) < series.span / 20 for f in t.factors)
            ]
            usual = plain.covariance(form.only(quick).kernel(), future[-1:])[0, 0]
            mean = mean - scale.spread * np.maximum(variance - usual, 0) / 2
        return mean, factor * np.sqrt(member.widening)


def _stretched(member: Member, factor: np.ndarray) -> np.ndarray:
    """(h,): the variance that a member has beyond its model's."""
    variance = np.sum(factor**2, axis=1)
    return (member.stretch - 1) * np.maximum(variance - variance[0], 0)


def path_count(steps: int) -> int:
    return min(_DRAWS, max(_CELLS // steps, _DRAWS // 4))


def given_paths(
    predictive: Predictive, given: Series, ceiling: float | None, count: int | None = None, seed: int = 0
) -> np.ndarray:
    """(count, h): joint paths of the values as they were given. Those of a running total foresee no reset."""
    steps = len(predictive.future)
    paths = predictive.sample(count or path_count(steps), steps, np.random.default_rng(seed))
    if given.kind != "cumulative":
        return paths
    added = paths * np.diff(predictive.future, prepend=predictive.series.end)
    return np.minimum(given.whole().values[-1] + added.cumsum(axis=1), np.inf if ceiling is None else ceiling)


def given_table(
    predictive: Predictive, given: Series, ceiling: float | None, further: Sequence[float] = ()
) -> np.ndarray:
    """As `Predictive.table`, of the values as they were given."""
    if given.kind != "cumulative":
        return predictive.table(further)
    return quantile_table(given_paths(predictive, given, ceiling), further)


def extended_table(stored: Forecast, predictive: Predictive, given: Series) -> np.ndarray:
    """A saved forecast's own table, and then a longer one's further steps."""
    table = np.hstack([stored.table, given_table(predictive, given, stored.ceiling)[:, stored.horizon :]])
    return np.maximum.accumulate(table, axis=1) if given.kind == "cumulative" else table


def quantile_table(draws: np.ndarray, further: Sequence[float] = ()) -> np.ndarray:
    """(6, h), in the order of COLUMNS, and then any `further` quantiles, of draws (count, h)."""
    ranked = np.sort(draws.T, axis=1)
    places = np.clip(np.append(_LEVELS, further) * len(draws) - 0.5, 0, len(draws) - 1)
    below, above = ranked[:, np.floor(places).astype(int)], ranked[:, np.ceil(places).astype(int)]
    quantiles = above if not np.any(ranked[:, :: len(draws) // 50 + 1] % 1) else below + places % 1 * (above - below)
    return np.vstack([ranked.mean(axis=1), quantiles.T])


def _seldom(
    sizes: ArrayLike, chance: float | np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Zero, or by that chance one of the sizes."""
    return rng.choice(np.asarray(sizes), shape) * (rng.random(shape) < chance)


def _joint_design(x: np.ndarray, count: int, dropped: tuple[int, ...]) -> Design:
    return arrange(np.delete(x[:count], dropped), np.inf)
