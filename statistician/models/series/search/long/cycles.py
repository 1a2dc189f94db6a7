"""Exact cycles on a long series. Their harmonics are nearly independent, so their parameters need no refitting."""

import math
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from statistician.gp.long.blocks import spectrum, waves
from statistician.gp.long.posterior import LongPosterior
from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import Term
from statistician.models.series.model import Workspace
from statistician.models.series.search.scans import Peak

_FAST_LAPS = 40  # a cycle that repeats this often cannot be mistaken for slow wandering
_LENGTHSCALES = (0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.8, 1.2, 2.0, 4.0, 10.0)
_SIDEBAND = 0.015


def is_fast(term: Term, space: Workspace) -> bool:
    return bool(term.periods) and max(term.periods) * _FAST_LAPS <= space.span


def sharp_cycle(period: float, space: Workspace) -> Term:
    """A cycle with as many harmonics as can be afforded, to be tuned."""
    term = Term(0.3, (Base("PER", period=period, lengthscale=0.2),))
    sharpest = 0.2 if is_fast(term, space) else 0.1 if len(space.series.x) < 20_000 else 0.28
    return replace(term, factors=(replace(term.factors[0], lengthscale=sharpest),))


def calendar_cycles(space: Workspace) -> list[Term]:
    """Each of the calendar's cycles, and a daily shape that differs by day of the week."""
    terms = [sharp_cycle(Fixed(period), space) for period in space.cycles.values()]
    if {"day", "week"} <= set(space.cycles):
        day, week = (
            Base("PER", period=Fixed(space.cycles[name]), lengthscale=size)
            for name, size in (("day", 0.4), ("week", 0.8))
        )
        terms.append(Term(0.1, (day, week)))
    return terms


def retuned(posterior: LongPosterior, bars: dict[Term, float]) -> dict[Term, Term]:
    """Each cycle with its best size and lengthscales. One that gains fewer nats than its bar is left out.

    Cycles share harmonics, so each is judged beside the others as they then stand, the most intricate first. If prior
    deviations change by factors S, β's posterior has covariance (I + SΛS)⁻¹, where Λ = Σ⁻¹ − I is what the data say.
    """
    precision = np.linalg.inv(posterior.beta_covariance)
    score, factors, unit = precision @ posterior.beta, np.ones(len(precision)), np.eye(len(precision))
    kept = {term: term for term in sorted(bars, key=lambda t: (-len(t.periods), -max(t.periods)))}
    for term in [*kept] * 2:
        if term not in kept:
            continue
        place = posterior.place(term)
        factors[place] = 1.0
        covariance = np.linalg.inv(unit + (precision - unit) * np.outer(factors, factors))
        mean = covariance @ (factors * score)
        kept[term], gain, factors[place] = _best(term, mean[place], np.diag(covariance)[place], posterior.whole)
        if gain <= bars[term]:
            factors[place] = 0.0
            del kept[term]
    return kept


def _best(term: Term, mean: np.ndarray, left: np.ndarray, whole: bool) -> tuple[Term, float, np.ndarray]:
    """The best cycle no sharper than this, its gain in nats, and the factors on its coefficients' prior deviations.

    Dividing a coefficient's posterior by its prior leaves what the data say of it: an estimate b with variance v.
    Under a prior variance w, that gains ½[b²w/v(v + w) − log(1 + w/v)].
    """
    frequencies, shares = spectrum(term, whole)
    prior = np.tile(shares, 2) * (term.sd or 0.0) ** 2
    precision, score = np.maximum(1 / left - 1, 0) / prior, mean / left / np.sqrt(prior)
    sizes, best = np.geomspace(1e-4, 10, 70), (term, -np.inf, prior)
    factors: Any = term.factors
    for lengthscales in product(*([v for v in _LENGTHSCALES if v >= f.lengthscale] for f in factors)):
        other = replace(
            term, factors=tuple(replace(f, lengthscale=v) for f, v in zip(factors, lengthscales, strict=True))
        )
        found, parts = spectrum(other, whole)
        lookup = dict(zip(found.round(10).tolist(), parts.tolist(), strict=True))
        w = np.outer(sizes**2, np.tile([lookup.get(f, 0.0) for f in frequencies.round(10).tolist()], 2))
        gains = np.sum(score**2 * w / (1 + w * precision) - np.log1p(w * precision), axis=1) / 2
        if gains.max() > best[1] + 0.01:
            best = replace(other, sd=float(sizes[gains.argmax()])), float(gains.max()), w[gains.argmax()]
    return best[0], best[1], np.sqrt(best[2] / prior)


def new_period(peaks: list[Peak], known: list[float], error: float, space: Workspace) -> float | None:
    """The fundamental of the strongest line that is no harmonic of a known cycle, nor a sideband of one.

    `error` is the size of a one-step error.
    """

    def harmonic(period: float, of: float, slack: float = 0.0) -> bool:
        turns = of / period
        return 0.5 < turns < 60 and abs(turns - round(turns)) < max(slack * min(turns, 3), 1.5 * of / space.span)

    def is_echo(peak: Peak) -> bool:
        """Something like a Monday holiday leaves faint lines at sums of two calendar cycles' frequencies."""
        return peak.size < error / 2 and any(
            abs(math.remainder(1 / peak.period - k / shorter, 1 / longer)) < 1 / space.span
            for shorter, longer in combinations(space.cycles.values(), 2)
            for k in range(-3, 4)
        )

    clear = [peak.period for peak in peaks if peak.gain > math.log(space.span) + 6 and not is_echo(peak)]
    fresh = [period for period in clear if not any(harmonic(period, other, _SIDEBAND) for other in known)]
    if not fresh:
        return None
    # A lower frequency is the fundamental only if it explains further lines.
    multiples = [m * fresh[0] for m in range(1, 7) if m == 1 or m * fresh[0] <= space.longest_period]
    return max(multiples, key=lambda period: sum(harmonic(other, period) for other in fresh))


def refined(posterior: LongPosterior, term: Term) -> tuple[Term, float]:
    """One Gauss–Newton step on a free period, and the deviation of its log: stretching time moves f(x) by −x f′(x)."""
    (frequencies, shares), x, factor = spectrum(term, posterior.whole), posterior.x, term.factors[0]
    cosines, sines = posterior.beta[posterior.place(term)].reshape(2, -1) * np.sqrt(shares) * (term.sd or 0.0)
    slope = waves(x, frequencies) @ (2 * np.pi * np.tile(frequencies, 2) * np.append(sines, -cosines))
    step, variance = posterior.regress((-(x - x.mean()) * slope)[:, None])
    reach = 0.2 * term.periods[0] / np.ptp(x)
    period = term.periods[0] * math.exp(np.clip(step[0], -reach, reach))
    return replace(term, factors=(replace(factor, period=period),)), math.sqrt(variance[0, 0])
