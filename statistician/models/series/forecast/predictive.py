"""Forecasts that average over structures, scales and parameter values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtr

from statistician.data.series import Series
from statistician.gp.design import Design, arrange
from statistician.gp.inference import predict
from statistician.gp.plan import Background
from statistician.kernels.normal_form import normal_form
from statistician.kernels.parser import parse
from statistician.models.series.drivers import Driver, columns
from statistician.models.series.transforms import Bounds, Scale
from statistician.parallel.workers import Mapper

COLUMNS = ("mean", "median", "lo80", "hi80", "lo95", "hi95")
_LEVELS = np.array([0.5, 0.1, 0.9, 0.025, 0.975])[:, None]
_FACTOR_BYTES = 2**26  # beyond this, each h × h factor is made again when paths need it
_TAIL = 5  # widths of the 95% band
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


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


@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    bounds: Bounds
    spike_quantiles: tuple[float, ...] = ()  # of an intermittent series' standardised values, in place of a normal
    whole: bool = False  # the values are small counts, so quantiles and paths are whole numbers too


class Predictive:
    """A mixture of normal distributions over some future times, each on its own scale."""

    def __init__(self, ensemble: Ensemble, series: Series, future: np.ndarray, mapper: Mapper = map) -> None:
        self.ensemble, self.series, self.future, members = ensemble, series, future, ensemble.members
        self._design = lru_cache(maxsize=2)(partial(_joint_design, np.append(series.x, future)))
        keep = 8 * len(members) * len(future) ** 2 <= _FACTOR_BYTES

        def one(member: Member) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
            mean, factor = self._predict(member, len(future))
            return mean, np.linalg.norm(factor, axis=1), factor if keep else None

        means, sds, self._factors = zip(*mapper(one, members), strict=True)
        self.means, self.sds = np.array(means), np.array(sds)  # (members, h)
        self.weights = np.array([member.weight for member in members])
        self.scales: Sequence[Scale] = [member.scale for member in members]
        self._distinct = [*dict.fromkeys(self.scales)]
        self._scale_numbers = np.array([*map(self._distinct.index, self.scales)])

    def _predict(self, member: Member, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """One member's mean (steps,) and covariance factor (steps, steps), over the first so many future times."""
        series, future = self.series, self.future[:steps]
        times = np.append(series.times, series.axis.at(future))
        y = member.scale.standardise(np.delete(series.values, member.dropped))
        known = np.delete(columns(member.drivers, series, times), member.dropped, axis=1)
        form, background = normal_form(parse(member.kernel)), Background(member.level, member.jitter, known)
        x, arranged = np.append(series.x, future), partial(self._design, len(times), member.dropped)
        mean, factor = predict(form, np.delete(x, member.dropped), y, background, arranged)
        variance = np.sum(factor**2, axis=1)
        if self.ensemble.spike_quantiles:
            return _as_spikes(mean, factor / np.sqrt(variance)[:, None], self.ensemble.spike_quantiles)
        built = np.maximum(1 - variance[0] / variance, 0)
        return mean, factor * np.sqrt(member.widening * (1 + (member.stretch - 1) * built))[:, None]

    def table(self) -> np.ndarray:
        """(6, h), in the order of COLUMNS. Quantiles come from bisection on the mixture, so they need no seed."""
        low, high = (
            np.tile(
                pick(
                    [s.restore(m + reach * sd) for s, m, sd in zip(self.scales, self.means, self.sds, strict=True)],
                    axis=0,
                ),
                (5, 1),
            )
            for pick, reach in ((np.min, self._errors(np.array(-2.5))), (np.max, self._errors(np.array(2.5))))
        )
        # Halving on an asinh scale, because one stray member on a log scale can put `high` at 1e50.
        centre, spread = np.median(self.series.values), np.ptp(self.series.values)
        low, high = (np.arcsinh((edge - centre) / spread) for edge in (low, high))
        for _ in range(56):
            middle = (low + high) / 2
            below = self._cdf(centre + spread * np.sinh(middle)) < _LEVELS
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        high = centre + spread * np.sinh(high)
        high[np.abs(high) < 1e-9 * np.minimum(np.abs(high).max(axis=0), spread)] = 0.0
        mean = self._mean(ceiling=high[4] + _TAIL * (high[4] - high[3]))
        return self.ensemble.bounds.clip(np.vstack([mean, high.round() if self.ensemble.whole else high])) + 0.0

    def sample(self, count: int, steps: int, rng: np.random.Generator) -> np.ndarray:
        """(count, steps): joint paths over the first so many future times."""
        paths = np.empty((count, steps))
        chosen = np.searchsorted(np.cumsum(self.weights)[:-1], (np.arange(count) + rng.random()) / count)
        for number in np.unique(chosen):
            sd, factor = self.sds[number, :steps], self._factors[number]
            if factor is None:
                factor = self._predict(self.ensemble.members[number], steps)[1]
            normal = rng.standard_normal((np.sum(chosen == number), steps)) @ factor[:steps, :steps].T / sd
            paths[chosen == number] = self.scales[number].restore(
                self.means[number, :steps] + sd * self._errors(normal)
            )
        return self.ensemble.bounds.clip(paths.round() if self.ensemble.whole else paths)

    def _mean(self, ceiling: np.ndarray) -> np.ndarray:
        """On a log scale, a sliver of the upper tail could otherwise put the mean far above the whole band."""
        spread = self.means[..., None] + self.sds[..., None] * _NODES
        means = [
            np.minimum(scale.restore(z), ceiling[:, None]) @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
            for scale, z in zip(self.scales, spread, strict=True)
        ]
        return means[0] + self.weights @ (np.array(means) - means[0])

    def _cdf(self, values: np.ndarray) -> np.ndarray:
        standardised = np.array([scale.standardise_any(values) for scale in self._distinct])[self._scale_numbers]
        errors = (standardised - self.means[:, None]) / self.sds[:, None]
        shape = self.ensemble.spike_quantiles
        chances = np.interp(errors, shape, np.linspace(0, 1, len(shape))) if shape else ndtr(errors)
        return np.einsum("m,m...", self.weights, chances)

    def _errors(self, normal: np.ndarray) -> np.ndarray:
        shape = self.ensemble.spike_quantiles
        return np.interp(ndtr(normal), np.linspace(0, 1, len(shape)), shape) if shape else normal


def _joint_design(x: np.ndarray, count: int, dropped: tuple[int, ...]) -> Design:
    return arrange(np.delete(x[:count], dropped), np.inf)


def _as_spikes(mean: np.ndarray, correlation: np.ndarray, shape: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The past values again, stretched about the usual one towards the model's mean. Zeros stay zeros.

    The stretch goes only half way, in ratio, because a normal likelihood makes too much of a few spikes.
    """
    usual = shape[len(shape) // 2]
    if usual not in (shape[0], shape[-1]):  # spikes go both ways, so the mean says nothing about their size
        return np.zeros(len(mean)), correlation
    stretch = np.sqrt(np.maximum(1 - mean / usual, 0.01))
    return usual * (1 - stretch), correlation * stretch[:, None]
