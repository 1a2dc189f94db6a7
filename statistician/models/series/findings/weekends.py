"""Whether a daily cycle has another shape at weekends."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from statistician.data.time.calendar import dates, seasons
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.averaging import BAND, FittedModel, average, once

_CLEAR = 5.0  # standard deviations, for the largest of many differences


class _Shapes(NamedTuple):
    names: tuple[str, ...]
    bands: np.ndarray  # (2, 3, hours): weekdays, then weekends, each from normal and with its 95% range
    contrast: tuple[np.ndarray, np.ndarray]  # weights (n,) of weekends less weekdays, where it is greatest and least


def weekend_shape(fitted: FittedModel, terms: Sequence[Term]) -> dict[str, Any]:
    if (shapes := _shapes(fitted, *terms)) is None:
        return {}
    effects = shapes.bands[:, 0]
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
    return tuple(shapes.bands)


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
    if fitted.scale.is_link:
        bands = fitted.average_rates(weights, BAND)
    else:
        bands = fitted.effect(fitted.level.mean(), mean + np.outer(BAND, np.sqrt(np.maximum(np.diag(covariance), 0))))
    return _Shapes(hours[1], np.array(np.hsplit(bands, 2)), contrast)
