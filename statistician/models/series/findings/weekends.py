"""Whether a daily cycle has another shape at weekends."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from statistician.data.time.calendar import dates, seasons
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.averaging import Z95, FittedModel, average, once

_CLEAR = 5.0  # standard deviations, for the largest of many differences


class _Shapes(NamedTuple):
    names: tuple[str, ...]
    mean: np.ndarray  # (2, hours): weekdays, then weekends
    sd: np.ndarray
    contrast: tuple[np.ndarray, np.ndarray]  # weights (n,) of weekends less weekdays, where it is greatest and least


def weekend_shape(fitted: FittedModel, terms: Sequence[Term]) -> dict[str, Any]:
    if (shapes := _shapes(fitted, *terms)) is None:
        return {}
    effects = fitted.effect(fitted.level.mean(), shapes.mean)
    found = {
        f"{part}_peak": shapes.names[int(effect.argmax())]
        for part, effect in zip(("weekday", "weekend"), effects, strict=True)
    }
    return {**found, "weekday_swing": float(np.ptp(effects[0])), "weekend_swing": float(np.ptp(effects[1]))}


def weekend_contrast(fitted: FittedModel, terms: Sequence[Term]) -> tuple[np.ndarray, np.ndarray] | None:
    shapes = _shapes(fitted, *terms)
    return shapes and shapes.contrast


def weekday_and_weekend(fitted: FittedModel, terms: Sequence[Term]) -> tuple[np.ndarray, ...] | None:
    """The two profiles, each (3, hours)."""
    if (shapes := _shapes(fitted, *terms)) is None:
        return None
    bands = shapes.mean[:, None] + Z95 * shapes.sd[:, None] * np.array([[0], [-1], [1]])
    return tuple(fitted.effect(fitted.level.mean(), bands))


@once
def _shapes(fitted: FittedModel, *terms: Term) -> _Shapes | None:
    """None unless the two shapes differ by more than a shift, both surely and by a tenth of the swing."""
    axis, cycles = fitted.series.axis, fitted.data.cycles
    weekly = any(abs(period / cycles.get("week", np.inf) - 1) < 0.005 for term in terms for period in term.periods)
    if "day" not in cycles or not weekly or not (hours := seasons(axis, fitted.times, "day")):
        return None
    weekend, count = np.asarray(dates(axis, fitted.times).day_of_week >= 5), len(hours[1])
    weights = np.array(
        [average((weekend == part) & (hours[0] == hour)) for part in (False, True) for hour in range(count)]
    )
    if not weights.any(axis=1).all():
        return None
    mean, covariance = fitted.posterior.summarise(terms, weights)
    difference = mean[count:] - mean[:count]
    most, least = int(difference.argmax()), int(difference.argmin())
    rows, signs = [count + most, most, count + least, least], np.array([1, -1, -1, 1])
    doubt = np.sqrt(max(signs @ covariance[np.ix_(rows, rows)] @ signs, 1e-18))
    if np.ptp(difference) < max(_CLEAR * doubt, np.ptp(mean[:count]) / 10):
        return None
    contrast = weights[count + most] - weights[most], weights[count + least] - weights[least]
    return _Shapes(hours[1], mean.reshape(2, -1), np.sqrt(np.maximum(np.diag(covariance), 0)).reshape(2, -1), contrast)
