"""The moves that change how values fall about the model, or how its walk steps."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from statistician.gp import propagation
from statistician.gp.likelihoods import AnyLikelihood, Student
from statistician.gp.posterior import from_end
from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import NormalForm, Term
from statistician.models.series.dynamics import Steps, volatility
from statistician.models.series.model import Dataset, Model, Outlier, rounding_variance
from statistician.models.series.observations import Sites
from statistician.models.series.search import scans
from statistician.models.series.search.moves import Parent
from statistician.models.series.transforms import Scale

NO_NOISE = Term(Fixed(1e-4), (Base("WN"),))  # stands for the likelihood's own
_FREEDOMS = (4.0, 2.0, 10.0)
_FAR = 3.6  # deviations
_HEAVY = 12.0  # the kurtosis' excess times √n, which is 5 by chance
_CLUSTERING = 8.0  # nats that the steps alone must promise
_CLUSTERED_ROWS = 250  # in fewer, one wild stretch passes for volatility
_FEWEST_JUMPS = 3  # fewer are changepoints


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
    steps = model.steps if model.steps and _walk(form) else Steps()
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
        misses, near = (
            values - np.exp(cavity.mean),
            np.exp(cavity.mean) * np.minimum(np.sqrt(sites.variance[rows]), 0.9),
        )
        near = np.maximum(near, 3 * scale.margin)
    else:
        misses = (scale.transform(values) - cavity.mean) / slopes
        near = _FAR * np.sqrt(cavity.variance + sites.likelihood.dispersion) / slopes
    logs = propagation.left_out(sites.likelihood, scale.observed(values), sites.at(rows), cavity)
    gains = -logs - np.log(4 * np.maximum(np.abs(misses), near) * slopes * len(rows) + 1e-300)
    far = np.flatnonzero((np.abs(misses) > near) & (gains > least_gain) & (sites.likelihood.name != "binary"))
    return [Outlier(int(rows[i]), float(misses[i])) for i in far[np.argsort(-gains[far])][: max(1, len(rows) // 20)]]


def clusters(data: Dataset, scale: Scale) -> bool:
    """Whether the steps on this scale are worth trying as volatility that clusters."""
    return (
        _may_step(data)
        and len(data.series.x) >= _CLUSTERED_ROWS
        and volatility(scale.standardise(data.series.values)).gain > _CLUSTERING
    )


def plain_jumps(data: Dataset, scale: Scale) -> Steps:
    """Those that the values show at a glance, if they make up most of its movement."""
    if not _may_step(data) or "CP" not in data.options.base:
        return Steps()
    steps = np.diff(scale.standardise(data.series.values))
    far = np.abs(steps) > 8 * np.median(np.abs(steps))
    undone = far[1:] & far[:-1] & (steps[1:] * steps[:-1] < 0)
    rows = np.flatnonzero(far & ~np.append(undone, False) & ~np.append(False, undone)) + 1
    squares = steps[rows - 1] ** 2
    if not _FEWEST_JUMPS <= len(rows) <= len(steps) / 4 or squares.sum() < 0.6 * (steps @ steps):
        return Steps()
    return Steps(tuple(rows.tolist()), float(squares.mean()))


def other_steps(parent: Parent) -> Iterator[tuple[str, Model]]:
    model, data, steps = parent.model, parent.data, parent.model.steps
    if model.sites or not _may_step(data):
        return
    may_jump = "CP" in data.options.base
    yield from _as_staircase(parent)
    if not (walk := _walk(model.form)):
        return

    def changed(new: Steps, shrink: float, noise: bool = False) -> Model:
        terms = (
            replace(term, sd=(term.sd or 0.0) * shrink) if term is walk or (noise and term.is_noise) else term
            for term in model.form.terms
        )
        # A jump just after an outlier may have come with it.
        moves = np.abs(np.diff(data.series.values, prepend=0))
        early = {
            row - 1 for row in new.jumps if row - 1 in model.dropped and row > 1 and moves[row - 1] > 2 * moves[row]
        }
        new = replace(new, jumps=tuple(sorted({row - (row - 1 in early) for row in new.jumps})))
        outliers = tuple(outlier for outlier in model.outliers if outlier.row not in early)
        return replace(model, form=model.form.only(terms), outliers=outliers, steps=new)

    if steps.clusters:
        yield "make the volatility constant", changed(replace(steps, clusters=False), 2.0)
    elif clusters(data, model.scale):
        yield "let the volatility cluster", changed(replace(steps, clusters=True), 0.5)
    if not may_jump:
        return
    rows, posterior = data.view(model).rows, parent.posterior
    sizes = from_end(posterior.alpha) / posterior.step_norms
    now = np.unique(np.minimum(np.searchsorted(rows, steps.jumps), len(rows) - 1))
    found, yardstick = scans.jumps(posterior, now, len(rows) // 5 - len(now))
    undone = [p for p in found for q in found if abs(p - q) == 1 and sizes[p] * sizes[q] < 0]  # an outlier's two sides
    found = [place for place in found if place not in undone]
    kept = [
        place
        for place in now.tolist()
        if jump_gain(posterior, place, steps.jump_variance) > math.log(len(rows) / len(now))
    ]
    choices = [[*now, *found], [*now, *found[: len(found) // 2]], [*now, *found[:1]], kept, []]
    for places in dict.fromkeys(tuple(sorted(choice)) for choice in choices):
        if places != tuple(now) and (len(places) >= _FEWEST_JUMPS or not places):
            variance = float(np.mean(sizes[list(places)] ** 2)) if places else 0.0
            new = replace(steps, jumps=tuple(rows[list(places)].tolist()), jump_variance=variance)
            shrink = min(max(yardstick, 0.02), 1) if len(places) > len(now) else 1.0
            yield "let the level jump", changed(new, shrink, noise=shrink < 0.5)


def jump_gain(posterior: Any, place: int, variance: float) -> float:
    """What a jump of that prior variance, which the model holds before a fitted row, has gained."""
    norm, score = posterior.step_norms[place], posterior.alpha[place:].sum()
    left = max(1 - variance * norm, 1e-12)
    return float(variance * score**2 / left + math.log(left)) / 2


def _as_staircase(parent: Parent) -> Iterator[tuple[str, Model]]:
    """Several plain changes in level, as the jumps of one term."""
    model, form = parent.model, parent.model.form
    plain = [
        t for t in form.terms if not t.factors and len(t.gates) == 1 and not form.switches[t.gates[0].switch].window
    ]
    if len(plain) >= _FEWEST_JUMPS and not model.steps.jumps:
        starts: Any = [form.switches[term.gates[0].switch].start for term in plain]
        rows = np.unique(np.clip(np.searchsorted(parent.data.series.x, starts), 1, len(parent.data.series.x) - 1))
        steps = replace(
            model.steps, jumps=tuple(rows.tolist()), jump_variance=float(np.mean([(t.sd or 0) ** 2 for t in plain]))
        )
        walk = [] if _walk(form) else [parent.parts.term(0.02, parent.parts.wandering("RW"))]
        terms = [*(term for term in form.terms if term not in plain), *walk]
        yield "turn the changes into jumps", replace(model, form=form.only(terms), steps=steps)


def _may_step(data: Dataset) -> bool:
    options = data.options
    is_searched = data.by_evidence and not options.kernel and "RW" in options.base
    return is_searched and len(data.distinct_x) == len(data.series.x) >= 20


def _walk(form: NormalForm) -> Term | None:
    return next((term for term in form.terms if term.is_walk and not term.gates), None)
