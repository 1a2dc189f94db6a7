"""Starting values for a structure that the user names with --kernel."""

from dataclasses import replace
from typing import Any

import numpy as np

from statistician.kernels.expression import Base, Fixed, Switch
from statistician.kernels.normal_form import NormalForm, Term
from statistician.models.series.model import Model
from statistician.models.series.options import given_form
from statistician.models.series.search import scans
from statistician.models.series.search.moves import Parent

_STARTS = 16


def starts_for(plain: Parent) -> list[NormalForm]:
    """The given form with its unset values drawn several ways. `plain` is the model of noise alone."""
    data, parts = plain.data, plain.parts
    form = given_form(data.options.kernel or "")
    walk = plain.plus(parts.term(0.7, parts.wandering("RW")))
    detrended = data.posterior(Model(walk, plain.model.scale))
    periods: list[float] = [Fixed(period) for period in data.cycles.values()]
    periods += [peak.period for peak in scans.periods(detrended, data.longest_period, 3)] or [max(2.0, parts.span / 3)]
    places = [*scans.shifts(detrended), *scans.spreads(detrended.x, detrended.innovations)]
    rng = np.random.default_rng(data.options.seed)

    def fill_switch(switch: Any, attempt: int) -> Switch:
        guesses = [(p.start, p.end) for p in places if p and (p.end is not None) == switch.window]
        start, end = (
            guesses[attempt % len(guesses)] if attempt < 8 and guesses else np.sort(rng.uniform(0, parts.span, 2))
        )
        guess = Switch(
            switch.window, float(start), float(end or 0) if switch.window else None, max(0.3, parts.span / 200)
        )
        return _keeping(switch, guess)

    def fill_factor(factor: Base, term: Term, choices: list[float]) -> Base:
        if factor.name == "LIN":
            return _keeping(factor, parts.growth() if len(term.factors) > 1 or term.gates else parts.line())
        if factor.name == "PER":
            return _keeping(factor, parts.cycle(choices.pop() if choices else periods[0]))
        if factor.name == "WN":
            return factor
        shortest = parts.span / 4 if "PER" in term.names else 1.0
        return _keeping(
            factor, parts.wandering(factor.name, float(np.exp(rng.uniform(*np.log([shortest, parts.span])))))
        )

    def fill_term(term: Term, choices: list[float]) -> Term:
        filled = parts.term(0.4, *(fill_factor(factor, term, choices) for factor in term.factors), like=term)
        return filled if term.sd is None else replace(filled, sd=term.sd)

    starts = []
    for attempt in range(_STARTS):
        turn = attempt % len(periods)
        choices = (periods[turn:] + periods[:turn])[::-1]
        switches = [fill_switch(switch, attempt + 8 * number) for number, switch in enumerate(form.switches)]
        starts.append(NormalForm.of([fill_term(term, choices) for term in form.terms], switches))
    return starts


def _keeping(given: Any, guess: Any) -> Any:
    """The guess, except where a value was given."""
    return replace(guess, **{name: value for name, value in vars(given).items() if value is not None})
