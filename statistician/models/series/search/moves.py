"""The grammar's moves: add, multiply, replace and remove. Each child starts from its parent's parameters."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statistician.gp.plan import line_frame, line_gain
from statistician.gp.posterior import Posterior
from statistician.kernels.expression import WANDERING, Base, Fixed
from statistician.kernels.normal_form import NormalForm, Term
from statistician.lazy import lazy
from statistician.models.series.model import Dataset, Model
from statistician.models.series.priors import WALK_MEMORY
from statistician.models.series.search import scans
from statistician.models.series.search.budget import CHEAP

Move = tuple[str, NormalForm]
_MANY_LAPS = 40
_PEAK_GAIN = 4.0  # nats; the highest of a hundred peaks of noise reaches about 5


class Parts:
    """New terms and factors with sensible starting values for one series."""

    def __init__(self, data: Dataset) -> None:
        self.span = data.span
        self.centre, self.spread = line_frame(data.distinct_x)
        self.short = max(2.0, self.span / 100)

    def wandering(self, name: str, lengthscale: float | None = None) -> Base:
        if name == "RW":
            return Base(name, lengthscale=Fixed(WALK_MEMORY * self.span))
        return Base(name, lengthscale=lengthscale or 2 * self.short, alpha=1.0 if name == "RQ" else None)

    def line(self) -> Base:
        """A plain trend. Its zero would only trade off against the level, so it is not fitted."""
        return Base("LIN", zero=Fixed(self.centre))

    def growth(self) -> Base:
        """A LIN so far from its zero that it starts as nearly a constant."""
        return Base("LIN", zero=self.centre - 10 * self.spread)

    def cycle(self, period: float, lengthscale: float = 1.0) -> Base:
        return Base("PER", period=period, lengthscale=lengthscale)

    def drift(self, name: str, period: float) -> Base:
        return self.wandering(name, max(self.span / 2, 3 * period) * (4 if name == "EXP" else 1))

    def renewed(self, factor: Base) -> Base:
        """A factor of a shorter series' model, with what the span fixes brought up to date."""
        if factor.name == "RW":
            return self.wandering("RW")
        return self.line() if isinstance(factor.zero, Fixed) else factor

    def size(self, term: Term) -> float:
        """A term's typical deviation over the data."""
        return (term.sd or 0.0) * self._gain(term)

    def term(self, size: float, *factors: Base, like: Term | None = None) -> Term:
        """A term of that typical deviation, behind the same switches as `like`."""
        term = Term(1.0, factors, like.gates if like else ())
        return replace(term, sd=max(size, 1e-6) / self._gain(term))

    def _gain(self, term: Term) -> float:
        return line_gain(term, self.centre, self.spread) * (math.sqrt(self.span / 6) if "RW" in term.names else 1.0)


@dataclass(eq=False)
class Parent:
    """A fitted model, and what the moves read from it."""

    model: Model
    data: Dataset
    parts: Parts
    cost: float = 0.0  # of one evaluation, in seconds

    @lazy
    def posterior(self) -> Posterior:
        return self.data.posterior(self.model)

    @lazy
    def error(self) -> float:
        """The typical one-step error."""
        return min(float(np.median(self.posterior.step_sd)), 1.0 if self.model.sites else math.inf)

    @lazy
    def home(self) -> Term:
        """A term whose gates new terms should share: where the series falls silent, an ungated term cannot fit."""
        moving = [term for term in self.terms if not term.is_noise and not term.is_straight]
        if not moving or not all(term.gates for term in moving):
            return Term()
        widest = max(moving, key=lambda term: self.posterior.exposure(term).sum())
        return widest if self.posterior.exposure(widest).mean() > 0.5 else Term()

    @lazy
    def peaks(self) -> list[scans.Peak]:
        weight = self.posterior.exposure(self.home) if self.home.gates else None
        found = scans.periods(self.posterior, self.data.longest_period, 3, weight)
        return [peak for peak in found if peak.gain > _PEAK_GAIN and not self._is_echo(peak)]

    def _is_echo(self, peak: scans.Peak) -> bool:
        """Something like a Monday holiday leaves faint lines at sums of two calendar cycles' frequencies."""
        return peak.size < self.error / 2 and any(
            abs(math.remainder(1 / peak.period - k / shorter, 1 / longer)) < 1 / self.data.span < 1 / (4 * longer)
            for shorter, longer in itertools.combinations(self.data.cycles.values(), 2)
            for k in range(-3, 4)
        )

    @lazy
    def shifts(self) -> scans.Shifts:
        return scans.shifts(self.posterior)

    @lazy
    def cycle_means(self) -> dict[Term, np.ndarray]:
        """Each ungated cycle's posterior mean by row of the series, at the outliers too."""
        x, rows = self.data.series.x, self.data.view.rows
        means = {term: np.zeros(len(x)) for term in self.terms if term.periods and not term.gates}
        for term, mean in means.items():
            mean[rows] = self.posterior.mean_at([term], x[rows])
        return means

    def add(self, size: float, *factors: Base) -> NormalForm:
        return self.plus(self.parts.term(size, *factors, like=self.home))

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.model.form.terms

    def plus(self, *terms: Term) -> NormalForm:
        return self.model.form.only([*self.terms, *terms])

    def swap(self, old: Term, *new: Term) -> NormalForm:
        return self.model.form.only([*(term for term in self.terms if term is not old), *new])

    def refactored(self, term: Term, old: Base | None, *new: Base) -> NormalForm:
        """The form with one factor of a term exchanged, and the term's size kept."""
        factors = [factor for factor in term.factors if factor is not old]
        return self.swap(term, self.parts.term(self.parts.size(term), *factors, *new, like=term))

    def has_period(self, period: float) -> bool:
        periods = (p for term in (*self.terms, *self.data.held) for p in term.periods)
        return any(abs(math.log(p / period)) < 0.5 * period / self.data.span for p in periods)


def additions(parent: Parent) -> Iterator[Move]:
    parts, error = parent.parts, parent.error
    present = [term.names for term in parent.terms if term.gates in ((), parent.home.gates)]
    if ("LIN",) not in present:
        yield "add LIN", parent.plus(parts.term(0.7, parts.line()))
    if () not in present and not parent.data.by_evidence:
        yield "add C", parent.plus(parts.term(0.7))
    if ("RW",) not in present:
        yield "add RW", parent.add(0.1 * error * math.sqrt(parts.span), parts.wandering("RW"))
    if ("DAMP",) not in present and parent.model.form.walk:
        trend = parts.term(2.0, parts.wandering("DAMP", math.sqrt(parts.span)))
        yield "add DAMP", parent.model.form.only([*(t for t in parent.terms if t.gates or not t.is_line), trend])
    if ("EXP",) not in present:
        yield "add EXP", parent.add(error, parts.wandering("EXP", parts.short))
    if not any(set(names) & set(WANDERING) for names in present):
        yield "add RQ", parent.add(error, parts.wandering("RQ"))
    yield "add a slow SE", parent.plus(parts.term(0.7, parts.wandering("SE", parts.span / 5)))
    yield "add SE", parent.add(max(error, 0.1), parts.wandering("SE", parts.span / 25))
    yield "add a fast SE", parent.add(0.7 * error, parts.wandering("SE", 1.5))


def cycles(parent: Parent) -> Iterator[Move]:
    parts = parent.parts
    for known in parent.data.cycles.values():
        if not parent.has_period(known):
            yield "add PER", parent.add(parent.error, parts.cycle(Fixed(known)))
            yield "add SE*PER", parent.add(parent.error, parts.drift("SE", known), parts.cycle(Fixed(known)))
        drifts = any(term.wanders and term.periods == (known,) for term in parent.terms)
        if _MANY_LAPS * known < parts.span and not drifts:  # enough to show a smooth part that drifts on a sharp one
            yield (
                "add EXP*PER",
                parent.add(parent.error / 2, parts.wandering("EXP", 10 * known), parts.cycle(Fixed(known))),
            )
    fresh = [peak for peak in parent.peaks if not parent.has_period(peak.period)]
    for period, _, size in fresh:
        yield "add PER", parent.add(size, parts.cycle(period, 2.0))
    for period, _, size in fresh[:1]:
        name = "EXP" if _MANY_LAPS * period < parts.span and parent.cost > CHEAP / 10 else "SE"  # far fewer states
        yield f"add {name}*PER", parent.add(1.5 * size, parts.wandering(name, 3 * period), parts.cycle(period, 2.0))
    # A spiky cycle spreads its power over harmonics, so two peaks may be multiples of one lower frequency.
    for first, second in itertools.pairwise(fresh[:2]):
        shared = (multiple * first.period for multiple in range(2, 8))
        period = next((p for p in shared if abs(math.remainder(p / second.period, 1)) < p / parts.span / 2), math.inf)
        if period <= parent.data.longest_period and not parent.has_period(period):
            yield "add PER", parent.add(2 * first.size, parts.cycle(period, 0.5))


def multiplications(parent: Parent) -> Iterator[Move]:
    parts = parent.parts
    for term in parent.terms:
        wanders = set(term.names) & set(WANDERING)
        # RW and DAMP stand on a vast constant, which a LIN would turn into a hidden trend.
        if term.factors and not {"LIN", "RW", "DAMP"} & set(term.names):
            yield "multiply by LIN", parent.refactored(term, None, parts.growth())
        if term.is_line and not term.gates:
            yield "multiply by LIN", parent.swap(term, parts.term(parts.size(term), parts.line(), parts.growth()))
        if term.periods and not wanders:
            for name in ("SE", "EXP"):
                yield f"multiply by {name}", parent.refactored(term, None, parts.drift(name, max(term.periods)))
        if len(term.periods) == 1:
            for period in parent.data.cycles.values():
                if period > 1.5 * term.periods[0]:
                    product = parts.term(parts.size(term) / 2, *term.factors, parts.cycle(Fixed(period)), like=term)
                    yield "add a product of cycles", parent.plus(product)
        if wanders and not term.periods and not {"RW", "DAMP"} & wanders and parent.peaks:
            yield "multiply by PER", parent.refactored(term, None, parts.cycle(parent.peaks[0].period, 2.0))


def replacements(parent: Parent) -> Iterator[Move]:
    parts = parent.parts
    for term in parent.terms:
        size = parts.size(term)
        if term.is_line:
            yield (
                "replace LIN with SE",
                parent.swap(term, parts.term(2 * size, parts.wandering("SE", parts.span), like=term)),
            )
            yield "replace LIN with RW", parent.swap(term, parts.term(size, parts.wandering("RW"), like=term))
        for factor in term.factors:
            if factor.name == "PER":
                yield from _other_periods(parent, term, factor)
            elif factor.wanders and term.periods:
                other = "EXP" if factor.name == "SE" else "SE"
                yield (
                    f"replace {factor.name} with {other}",
                    parent.refactored(term, factor, parts.drift(other, max(term.periods))),
                )
            elif factor.wanders:
                yield from _other_wandering(parent, term, factor)


def _other_wandering(parent: Parent, term: Term, factor: Any) -> Iterator[Move]:
    parts = parent.parts
    for name in WANDERING:
        if name in (factor.name, "DAMP") or (name == "RW" and len(term.factors) > 1):
            continue
        # Going between rough and smooth keeps the feel, not the number: EXP's lengthscale is the longer.
        rough = min(factor.lengthscale, parts.span / 2) if factor.name in ("EXP", "RW") else 3 * factor.lengthscale
        lengthscale = rough if name == "EXP" else max(rough / 3, 1.0)
        yield f"replace {factor.name} with {name}", parent.refactored(term, factor, parts.wandering(name, lengthscale))
    if len(term.factors) == 1 and factor.lengthscale > parts.span / 8 and not term.gates:
        yield f"replace {factor.name} with LIN", parent.swap(term, parts.term(parts.size(term), parts.line()))


def _other_periods(parent: Parent, term: Term, factor: Any) -> Iterator[Move]:
    period, data = factor.period, parent.data
    if isinstance(period, Fixed):
        yield "free the period", parent.refactored(term, factor, replace(factor, period=float(period)))
        return
    for known in data.cycles.values():
        harmonic = round(known / period)
        if 1 <= harmonic <= 6 and abs(known / period / harmonic - 1) < 0.04:
            exact = parent.parts.cycle(Fixed(known), min(factor.lengthscale, 2.0) / harmonic)
            yield "use the calendar's period", parent.refactored(term, factor, exact)
    for ratio in (1 / 2, 2, 3):
        if 2 <= period * ratio <= data.longest_period:
            other = parent.parts.cycle(period * ratio, min(factor.lengthscale, 1.5) / ratio)
            yield "halve the period" if ratio < 1 else "lengthen the period", parent.refactored(term, factor, other)


def removals(parent: Parent) -> Iterator[Move]:
    for term in parent.terms:
        yield "remove a term", parent.swap(term)
        if len(term.factors) > 1:
            for factor in term.factors:
                if factor.name != "WN":
                    yield f"remove {factor.name}", parent.refactored(term, factor)
