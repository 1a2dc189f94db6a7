"""The moves that change how values fall about the model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from statistician.gp import propagation
from statistician.gp.likelihoods import AnyLikelihood, Student
from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import NormalForm, Term
from statistician.models.series.dynamics import Steps
from statistician.models.series.model import Dataset, Model, Outlier, rounding_variance
from statistician.models.series.observations import Sites
from statistician.models.series.search.moves import Parent
from statistician.models.series.transforms import Scale

NO_NOISE = Term(Fixed(1e-4), (Base("WN"),))  # stands for the likelihood's own
_FREEDOMS = (4.0, 2.0, 10.0)
_FAR = 3.6  # deviations
_HEAVY = 12.0  # the kurtosis' excess times √n, which is 5 by chance


def recast(model: Model, data: Dataset, scale: Scale, likelihood: AnyLikelihood | None) -> Model:
    """The same signal under another likelihood, or the normal one. Its sites are only guessed."""
    signal = [term for term in model.form.terms if not term.is_noise]
    if likelihood is None:
        own = model.sites.likelihood if model.sites else None
        noise = math.sqrt(own.dispersion) / model.scale.spread if isinstance(own, Student) else 0.4
        return Model(model.form.only([*signal, Term(noise, NO_NOISE.factors)]), scale, (), model.drivers)
    sites = Sites.guessed(likelihood, scale, data.series.values)
    return Model(model.form.only([*signal, NO_NOISE]), scale, (), model.drivers, sites)


def with_form(model: Model, form: NormalForm) -> Model:
    """Without what the new form cannot carry."""
    if model.sites and [term for term in form.terms if term.is_noise] != [NO_NOISE]:
        form = form.only([*(term for term in form.terms if not term.is_noise), NO_NOISE])
    steps = model.steps if model.steps and form.walk else Steps()
    return Model(form, model.scale, model.outliers, model.drivers, model.sites, steps)


def student(data: Dataset, scale: Scale, sd: float, freedom: float = _FREEDOMS[0]) -> Student:
    """`sd` is on the standardised scale."""
    least = rounding_variance(data.series.values, scale)
    return Student(max(sd**2, least) * scale.spread**2, least * scale.spread**2, freedom)


def other_likelihoods(parent: Parent, restored: Parent) -> Iterator[tuple[str, Model]]:
    """And other scales. `restored` is the parent with no outliers."""
    model, data, asked = parent.model, parent.data, parent.data.options.likelihood
    own: Any = model.sites and model.sites.likelihood
    if isinstance(own, Student):
        sd = math.sqrt(own.dispersion) / model.scale.spread
        for scale, freedom in [*((s, own.shape) for s in data.scales), *((model.scale, f) for f in _FREEDOMS)]:
            if (scale, freedom) != (model.scale, own.shape):
                label = "change the scale" if scale != model.scale else "change the weight of the tails"
                other = recast(model, data, scale, student(data, scale, sd, freedom))
                yield label, replace(other, outliers=model.outliers)
    if own and asked == "auto":
        # What heavy tails excused must then be outliers.
        far = tuple(sorted(unlikely_rows(restored, -math.inf))) if isinstance(own, Student) else model.outliers
        for scale in dict.fromkeys([*data.scales[:2], *([] if model.scale.is_link else [model.scale])]):
            yield "use normal noise", replace(recast(model, data, scale, None), outliers=far)
    if not own:
        yield from (("change the scale", replace(model, scale=scale)) for scale in data.scales if scale != model.scale)
        posterior = restored.posterior
        errors = posterior.alpha / np.sqrt(posterior.spike_norms)
        kurtosis = np.mean(errors**4) / max(np.mean(errors**2) ** 2, 1e-300) - 3
        is_free = asked == "auto" and data.by_evidence and not data.options.kernel and not model.steps
        if is_free and kurtosis * math.sqrt(len(errors)) > _HEAVY:
            sd = float(np.median(np.abs(posterior.alpha / posterior.spike_norms)))
            yield "use heavy-tailed noise", recast(model, data, model.scale, student(data, model.scale, sd))
    for scale, likelihood in data.links:
        if not own or (type(own), own.shape) != (type(likelihood), likelihood.shape):
            yield "model counts or amounts", recast(model, data, scale, likelihood)


def unlikely_rows(parent: Parent, least_gain: float = -2.0) -> list[Outlier]:
    """As `scans.outliers`, under sites: far rows that a scale-free density may explain better than the others do."""
    data, model, scale = parent.data, parent.model, parent.model.scale
    sites: Any = model.sites
    rows, cavity = data.view(model).rows, data.cavities(model, parent.posterior)
    values, slopes = data.series.values[rows], np.exp(scale.log_slope(data.series.values[rows])) * scale.spread
    if scale.is_link:
        # An amount of an unusual size is no outlier if it lies near the expected one.
        misses = values - (rates := np.exp(np.minimum(cavity.mean, 300)))
        near = np.maximum(rates * np.minimum(np.sqrt(sites.variance[rows]), 0.9), 3 * scale.margin)
    else:
        misses = (scale.transform(values) - cavity.mean) / slopes
        near = _FAR * np.sqrt(cavity.variance + sites.likelihood.dispersion) / slopes
    logs = propagation.left_out(sites.likelihood, scale.observed(values), sites.at(rows), cavity)
    gains = -logs - np.log(4 * np.maximum(np.abs(misses), near) * slopes * len(rows) + 1e-300)
    far = np.flatnonzero((np.abs(misses) > near) & (gains > least_gain) & (sites.likelihood.name != "binary"))
    return [Outlier(int(rows[i]), float(misses[i])) for i in far[np.argsort(-gains[far])][: max(1, len(rows) // 20)]]
