"""Where the kernel search starts: the dull explanations, with and without a trend and the calendar's cycles."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import NormalForm, Term
from statistician.models.series.dynamics import Steps
from statistician.models.series.model import MANY_ROWS, Dataset, Model
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS
from statistician.models.series.search.given import starts_for
from statistician.models.series.search.likelihood_moves import recast, student, with_form
from statistician.models.series.search.moves import Parent, Parts
from statistician.models.series.search.step_moves import clusters, plain_jumps

_LOW = 5
_NOISE = Term(0.4, (Base("WN"),))


def starting_models(
    data: Dataset, seeds: Sequence[Model], is_long: bool, allows: Callable[[NormalForm], bool]
) -> list[Model]:
    parts, is_given = Parts(data), data.options.kernel is not None
    calendar = [parts.term(0.4, parts.cycle(Fixed(period))) for period in data.cycles.values()]
    line, walk = [parts.term(0.7, parts.line())], [parts.term(0.7, parts.wandering("RW"))]
    dull = [[], [parts.term(0.5, parts.wandering("EXP"))], walk]
    choices = [*itertools.product([[], line], dull, [[], calendar] if calendar else [[]])]
    if seeds and len(data.series.x) > EXHAUSTIVE_ROWS:  # their pilot has tried the rest
        first, choices = seeds[0], [([], own, []) for own in dull]
        seen = {period for term in (*first.form.terms, *data.held) for period in term.periods}
        unseen = [replace(term, sd=0.1) for term in calendar if term.periods[0] not in seen and not is_given]
        grown = (first.form.only([*first.form.terms, term]) for term in unseen)
        bases, seeds = [first], [*seeds, *(replace(first, form=form) for form in grown if allows(form))]
    else:
        bases = _bases(data, NormalForm.of([*dull[1], *calendar, _NOISE]))
        if is_long or len(data.series.x) > MANY_ROWS:  # cycles are costly, and plain from so many rows
            choices = [*(choice for choice in choices if not choice[2]), (line, dull[1], calendar)]
        if {"day", "week"} <= {*data.cycles}:
            day, week = parts.cycle(Fixed(data.cycles["day"]), 0.4), parts.cycle(Fixed(data.cycles["week"]), 0.8)
            choices.append((line, dull[1], [*calendar, parts.term(0.1, day, week)]))
    if is_given:
        forms = starts_for(Parent(Model(NormalForm.of([_NOISE]), bases[0].scale), data, parts))
    else:
        forms = [form for a, b, c in choices if allows(form := NormalForm.of([*a, *b, *c, _NOISE]))]
    models = [with_form(Model(form, base.scale, sites=base.sites), form) for base in bases for form in forms]
    calm = NormalForm.of([parts.term(0.3, parts.wandering("RW")), replace(_NOISE, sd=0.01)])
    models += [
        Model(calm, b.scale, steps=Steps(clusters=True)) for b in bases if not b.sites and clusters(data, b.scale)
    ]
    for base in bases if not is_given else ():
        if not base.sites and (steps := plain_jumps(data, base.scale)):
            still = NormalForm.of([parts.term(0.02, parts.wandering("RW")), replace(_NOISE, sd=0.03)])
            models.append(Model(still, base.scale, steps=steps))
    if lines := tuple(driver for driver in data.drivers if driver.kind == "linear"):
        models += [replace(model, drivers=lines) for model in models]
    return [*models, *seeds]


def _bases(data: Dataset, form: NormalForm) -> list[Model]:
    """A model on each scale and under each likelihood to start from. Its sites serve all the starts."""
    scales = [scale for scale in data.scales if scale.name != "boxcox"] or data.scales[:1]
    if data.options.likelihood == "student":
        pairs = [(scale, student(data, scale, 0.3)) for scale in scales]
        return [data.propagated(recast(Model(form, scale), data, scale, own), 4)[0] for scale, own in pairs]
    links = {type(link.likelihood): link for link in reversed(data.links)}.values()
    counted = [data.propagated(recast(Model(form, link.scale), data, *link), 4)[0] for link in links]
    # Near zero a normal curve is a poor start, though a later move may still choose it.
    is_low = counted and np.quantile(data.series.values, 0.1) <= _LOW
    return counted if is_low else [*(Model(form, scale) for scale in scales), *counted]
