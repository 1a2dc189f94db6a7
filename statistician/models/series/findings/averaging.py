"""A fitted model read in the data's own units, and the weighing of rival models for and against a claim."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy.special import erf, ndtri

from statistician.data.time.calendar import rate_unit
from statistician.facts.findings import Time
from statistician.gp.posterior import Posterior, factorise
from statistician.kernels.normal_form import Term
from statistician.lazy import lazy
from statistician.models.series.model import Dataset
from statistician.models.series.search.budget import SAMPLE_ROWS
from statistician.models.series.search.fitting import Fit
from statistician.models.series.search.likelihood_moves import with_form

STATED = 0.85  # the probability at which a claim becomes a finding
Z95 = 1.959964
BAND = Z95 * np.array([0, -1, 1])
NORMAL = ndtri((np.arange(399) + 0.5) / 399)  # evenly spaced quantiles stand in for random draws
SHUFFLED = NORMAL[np.arange(len(NORMAL)) * 247 % len(NORMAL)]  # as if independent of those
_SIDE = 3
_MOST_CELLS = 500_000
_REACH = 12.0  # nats behind the best, past which a model's weight is negligible
_MOST_CERTAIN = 0.999  # no set of models is complete enough to claim more

Detail = TypeVar("Detail")


class Estimate(NamedTuple):
    """A normal posterior on the standardised scale."""

    mean: float
    sd: float

    @property
    def z(self) -> float:
        return abs(self.mean) / self.sd

    @property
    def confidence(self) -> float:
        """The chance that the sign is right, less the chance that it is wrong."""
        return float(erf(self.z / np.sqrt(2)))

    @property
    def draws(self) -> np.ndarray:
        return self.mean + self.sd * NORMAL


@dataclass
class FittedModel:
    fit: Fit
    data: Dataset

    def __post_init__(self) -> None:
        self.model, self.series = self.fit.model, self.data.series
        self.form, self.scale = self.model.form, self.model.scale
        self.memo: dict[Hashable, Any] = {}

    @lazy
    def posterior(self) -> Posterior:
        return self.data.posterior(self.model)

    @property
    def x(self) -> np.ndarray:
        return self.posterior.x

    @lazy
    def times(self) -> np.ndarray:
        return np.delete(self.series.times, self.model.dropped)

    @lazy
    def slow_terms(self) -> list[Term]:
        return [term for term in self.form.terms if not (term.periods or term.is_noise)]

    @lazy
    def is_staircase(self) -> bool:
        """Whether the values are set, as a tariff is, and so have no noise."""
        values = self.series.values
        held = values[np.flatnonzero(np.diff(values, prepend=np.nan))]  # the value of each run
        returns = np.unique(held, return_counts=True)[1].max() - 1  # as spikes do to their floor
        return not self.model.sites and len(held) < 0.3 * len(values) and bool(returns <= len(held) / 4)

    @lazy
    def level(self) -> np.ndarray:
        """(n,): the series without its cycles, its drivers and its noise."""
        return self.posterior.level + self.posterior.mean(self.slow_terms)

    @lazy
    def signal(self) -> np.ndarray:
        """(n,): the series without its noise."""
        cycles = self.posterior.mean([term for term in self.form.terms if term.periods])
        return self.level + cycles + self.coefficients[0] @ self.posterior.columns

    @lazy
    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        return self.posterior.coefficients()

    @lazy
    def driver_columns(self) -> np.ndarray:
        """At every row of the series, outliers included."""
        return self.data.drivers.of_model(self.model.drivers)

    @lazy
    def set_aside(self) -> tuple[np.ndarray, np.ndarray]:
        """The prediction for the outliers' rows: its mean (k,) and covariance factor (k, k)."""
        posterior, dropped, x = self.posterior, np.array(self.model.dropped, int), self.series.x
        if not len(dropped):
            return np.empty(0), np.empty((0, 0))
        mean = posterior.mean_at([term for term in self.form.terms if not term.is_noise], x)[dropped]
        mean += posterior.level + self.coefficients[0] @ self.driver_columns[:, dropped]
        if self.model.sites:
            cavity = self.data.cavities(self.model, posterior)
            return mean, np.diag(np.sqrt(np.interp(x[dropped], posterior.x, cavity.variance)) / self.scale.spread)
        if len(dropped) * len(x) > _MOST_CELLS:  # an outlier is about as predictable as the row beside it
            beside = np.minimum(np.searchsorted(posterior.x, x[dropped]), len(posterior.x) - 1)
            return mean, np.diag(posterior.spike_norms[beside] ** -0.5)
        precision = self.data.posterior(replace(self.model, outliers=())).spike_gram(dropped)
        return mean, np.linalg.inv(factorise(precision)).T

    def without(self, terms: Sequence[Term]) -> Posterior:
        rest = self.form.only(term for term in self.form.terms if term not in terms)
        return self.data.posterior(with_form(self.model, rest)) if terms else self.posterior

    @property
    def steps_per_rate_unit(self) -> float:
        return rate_unit(self.series.axis, self.series.span)[1]

    @property
    def in_percent(self) -> bool:
        return self.scale.is_proportional and self.series.kind != "share"

    @property
    def size_unit(self) -> str:
        """A rate may fall to nothing, and then has no level to take a percentage of."""
        return self.series.difference_unit if self.scale.is_link else self.unit

    @property
    def unit(self) -> str:
        return "%" if self.in_percent else self.series.difference_unit

    @property
    def rate_unit(self) -> str:
        return f"{self.unit} per {rate_unit(self.series.axis, self.series.span)[0]}"

    def estimate(self, terms: Sequence[Term], weights: np.ndarray) -> Estimate:
        """Σ weightsᵢ f(xᵢ), for the sum f of some terms."""
        mean, covariance = self.posterior.summarise(terms, weights[None])
        return Estimate(float(mean[0]), float(np.sqrt(max(covariance[0, 0], 1e-18))))

    def average_rates(self, weights: np.ndarray, deviates: np.ndarray) -> np.ndarray:
        """(len(deviates), m): under a link, the fitted rate or chance averaged by each row of `weights` (m, n).

        It is taken from its overall average, and moved by so many deviations of what those rows' sites say.
        """
        rates, scale = self.scale.restore(self.signal), self.scale
        latent = replace(scale, margin=1e-12).standardise(weights @ rates)
        sd = np.minimum(((weights > 0) @ (1 / self.posterior.background.row_noise)) ** -0.5, 1 / scale.spread)
        return scale.restore(latent + deviates[:, None] * sd) - rates.mean()

    def effect(self, level: Any, shift: Any, as_size: bool = False) -> np.ndarray:
        """What a shift on the standardised scale does at a level, in `unit` or `size_unit`."""
        if self.scale.name == "none":
            return np.asarray(shift * self.scale.spread + 0 * level)
        before, after = self.scale.restore(level), self.scale.restore(level + shift)
        in_percent = self.in_percent and not (as_size and self.scale.is_link)
        return 100 * (after / np.maximum(before, 1e-300) - 1) if in_percent else after - before

    def shift(self, level: float, size: Estimate, higher: np.ndarray, lowered: np.ndarray | None = None) -> np.ndarray:
        """Draws of what a dated shift from a level does, in `size_unit`.

        Under a link the lower side may be a run of zeros, whose rate is only known to be small. So the shift is
        measured down from the rates at some `higher` rows, or from those that some `lowered` rows would have had.
        """
        if not self.scale.is_link:
            return self.effect(level, size.draws)
        sign, doubt = np.sign(size.mean), np.sum(1 / self.posterior.background.row_noise[higher]) ** -0.5
        high = self.signal[higher] if lowered is None else self.signal[lowered] - size.mean
        high = high[:: 1 + len(high) // 200] + min(doubt, 1 / self.scale.spread) * SHUFFLED[:, None]
        low = high - np.maximum(sign * size.draws, abs(size.mean) / 10)[:, None]
        return sign * (self.scale.restore(high) - self.scale.restore(low)).mean(axis=1)

    def miss(self, expected: np.ndarray, value: float) -> np.ndarray:
        """How far a value lies from each expected one on the standardised scale, in `size_unit`."""
        usual = self.scale.restore(expected)
        return (
            100 * (value / np.maximum(usual, 1e-300) - 1)
            if self.in_percent and not self.scale.is_link
            else value - usual
        )

    def rate(self, level: float, slope: Any, steps: float) -> np.ndarray:
        """The average rate, in `rate_unit`, of a line of that slope over so many steps centred on a level."""
        units = steps / self.steps_per_rate_unit
        start = level - slope * steps / 2
        if not self.in_percent:
            return self.effect(start, slope * steps) / units
        # A line through curved data may pass below zero, where a percentage has no meaning.
        lowest = self.posterior.y.min() if self.scale.name == "boxcox" else -np.inf
        start, end = np.maximum(start, lowest), np.maximum(start + slope * steps, lowest)
        return 100 * ((self.scale.restore(end) / self.scale.restore(start)) ** (1 / units) - 1)

    def time_after(self, x: float) -> Time:
        """The first observed time past a position."""
        return self.series.stamp(min(int(np.searchsorted(self.series.x, x)), len(self.series.x) - 1))

    def time_before(self, x: float) -> Time:
        return self.series.stamp(max(int(np.searchsorted(self.series.x, x, side="right")) - 1, 0))


def once(function: Callable[..., Detail]) -> Callable[..., Detail]:
    """For a function of a `FittedModel` and hashable arguments. The result is kept with the model."""

    def remembered(fitted: FittedModel, *arguments: Hashable) -> Detail:
        if (function, arguments) not in fitted.memo:
            fitted.memo[function, arguments] = function(fitted, *arguments)
        return fitted.memo[function, arguments]

    return remembered


class Measure(NamedTuple, Generic[Detail]):
    """One model's view of a claim."""

    confidence: float
    draws: np.ndarray  # of the size, in the reader's units
    detail: Detail
    kind: str = ""  # sizes of different kinds are not pooled


class Averaged(NamedTuple, Generic[Detail]):
    probability: float
    size: float
    low: float
    high: float
    fitted: FittedModel  # the best model that holds the claim
    detail: Detail

    def common(self, unit: str) -> dict[str, Any]:
        """The fields that every finding has."""
        return {"probability": self.probability, "size": self.size, "low": self.low, "high": self.high, "unit": unit}


class ModelAverage:
    """The models that came close to the best, weighted by their evidence."""

    def __init__(self, fits: Sequence[Fit], data: Dataset) -> None:
        self.members = [FittedModel(fit, data) for fit in fits if fit.score < fits[0].score + _REACH]
        self.best, self.data = self.members[0], data
        self.side = 1 if len(data.series.x) > SAMPLE_ROWS else _SIDE  # there each model's posterior is large

    @property
    def leaders(self) -> list[FittedModel]:
        """The models whose claims are worth putting to the others."""
        return [fitted for fitted in self.members[: self.side] if fitted.fit.score < self.best.fit.score + 2]

    def weigh(
        self,
        holds: Callable[[FittedModel], bool | None],
        measure: Callable[[FittedModel], Measure[Detail] | None],
        prior_odds: float = 1.0,
    ) -> Averaged[Detail] | None:
        """The probability of a claim, and its size pooled over the models that hold it.

        The search tries many variants of its leader and few of anything else, so summing every weight would favour
        whatever the leader holds. Each side is therefore represented by its three best models. A model for which
        `holds` gives None takes neither side.
        """
        sides: dict[bool | None, list[FittedModel]] = {True: [], False: [], None: []}
        for fitted in self.members:
            sides[holds(fitted)].append(fitted)
        holders, doubters = sides[True][: self.side], sides[False][: self.side]
        holders = [fitted for fitted in holders if fitted.fit.score < holders[0].fit.score + 5]
        measured = [(fitted, found) for fitted in holders if (found := measure(fitted)) and found.confidence > 0]
        if not measured:
            return None
        support = [self.weight(fitted) * found.confidence for fitted, found in measured]
        probability = sum(support) / sum(map(self.weight, holders + doubters))
        probability = prior_odds * probability / (prior_odds * probability + max(1 - probability, 0))
        speaker, first = measured[int(np.argmax(np.array(support) > max(support) / 2))]
        alike = [(r.unit, found.kind) == (speaker.unit, first.kind) for r, found in measured]
        draws = np.concatenate([found.draws for _, found in measured])
        weights = np.concatenate(
            [
                np.full(len(f.draws), w / len(f.draws))
                for (_, f), w in zip(measured, np.multiply(support, alike), strict=True)
            ]
        )
        low, size, high = np.quantile(draws, [0.025, 0.5, 0.975], weights=weights, method="inverted_cdf").tolist()
        return Averaged(round(min(probability, _MOST_CERTAIN), 3), size, low, high, speaker, first.detail)

    def weight(self, fitted: FittedModel) -> float:
        return float(np.exp(self.best.fit.score - fitted.fit.score))


def average(mask: np.ndarray) -> np.ndarray:
    """Weights that take the mean of the chosen rows."""
    return mask / max(mask.sum(), 1)


def slope_weights(x: np.ndarray, mask: np.ndarray | bool = True) -> np.ndarray:
    """Weights that take the least-squares slope over the chosen rows."""
    chosen = np.broadcast_to(mask, x.shape)
    centred = (x - average(chosen) @ x) * chosen
    return centred / max(centred @ centred, 1e-300)
