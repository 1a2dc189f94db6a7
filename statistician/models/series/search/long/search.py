"""The stages of the search on a long series.

Fast cycles, holidays and outliers are plain from so many rows, and are settled in closed form. Slow structure is
searched on all that they leave. Drifting cycles are costly, and are fitted on the latest rows. Every row then counts
in the winner's posterior.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from statistician.gp.design import unarranged
from statistician.gp.long.blocks import is_fixed
from statistician.gp.long.posterior import LongPosterior
from statistician.kernels.expression import Base, Fixed
from statistician.kernels.normal_form import NormalForm, Term
from statistician.models.series.model import Model, Outlier, View, Workspace
from statistician.models.series.search import driver_moves
from statistician.models.series.search.fitting import Candidate
from statistician.models.series.search.greedy import Found, search
from statistician.models.series.search.long import cycles, scans
from statistician.models.series.search.long.fitting import LongFit, fit_long
from statistician.models.series.search.long.slow import SlowSearch
from statistician.models.series.search.moves import Parts
from statistician.parallel.progress import Progress, Step, within
from statistician.parallel.workers import Mapper

LATEST = 8_000  # rows on which drifting cycles are fitted
_SAMPLE = 6_000  # rows on which the scale is chosen
_CYCLE_GAIN = 8.0  # nats that a fast cycle must gain
_FREE_PERIODS = 4


def search_long(space: Workspace, mapper: Mapper, progress: Progress, seeds: Sequence[Model]) -> Found:
    """Given `seeds`, the first of them is kept."""
    stages = _Stages(space, mapper, progress)
    if seeds:
        only = LongFit(Candidate(model := stages.without_outliers(seeds[0])[0], "start"), model, math.nan, 0.0, None)
        return Found([only], [only], [], 0)
    return stages.given() if space.options.kernel else stages.searched()


class _Stages:
    def __init__(self, space: Workspace, mapper: Mapper, progress: Progress) -> None:
        self.space, self.mapper, self.progress, self.parts = space, mapper, progress, Parts(space)
        self.doubts: dict[float, float] = {}

    def searched(self) -> Found:
        self.progress("Choosing the scale")
        model = self.first_model()
        self.progress(Step("Looking for cycles", 0.1))
        model = self.settled(self.with_noise_refitted(model))
        model = self.settled(self.with_free_periods(self.with_noise_refitted(model)))
        model, drifting = self.with_drift(model)
        fast = [term for term in model.form.terms if cycles.is_fast(term, self.space)]
        calendar = tuple(driver for driver in model.drivers if not driver.is_regressor)

        slow = SlowSearch(self.space, self.left_by_fast(model), self.mapper, within(self.progress, 0.5, 0.9))
        outcome = slow.run(self.slow_part(model))

        def whole(fit: LongFit) -> Model:
            form = fit.model.form
            return replace(fit.model, form=form.only([*form.terms, *fast]), drivers=fit.model.drivers + calendar)

        self.progress(Step("Refitting", 0.9))
        best = outcome.models[0]
        final = self.with_fast_refitted(whole(best)) if drifting else whole(best)
        final, posterior = self.without_outliers(self.with_calendar(self.with_exact_dates(final)))
        nll = posterior.nll - self.space.view(final).log_slope
        shift = nll - best.nll + self.space.outlier_cost(final)

        def reported(fit: LongFit) -> LongFit:
            doubts = self.doubts | fit.period_doubts
            return replace(
                fit,
                model=final if fit is best else whole(fit),
                nll=fit.nll + nll - best.nll,
                score=fit.score + shift,
                period_doubts=doubts,
            )

        models = {fit: reported(fit) for fit in [*outcome.models, *outcome.leaders]}
        ranked = [models[fit] for fit in outcome.models]
        return Found(ranked, [models[fit] for fit in outcome.leaders], _hedges(ranked), len(slow.tried))

    def given(self) -> Found:
        """The user's structure, started from an exact fit to a sample of the rows."""
        space, rows = self.space, _sample(len(self.space.series.x), 600)
        series = replace(
            space.series,
            times=space.series.times[rows],
            values=space.series.values[rows],
            x=space.series.x[rows],
            regressors={},
        )
        start = (
            search(Workspace(series, replace(space.options, effort="quick", holidays=None)), self.mapper, self.progress)
            .models[0]
            .model
        )
        scale = next(s for s in space.scales if (s.name, s.power) == (start.scale.name, start.scale.power))
        model = self.without_outliers(self.with_calendar(Model(start.form, scale), regressors=True))[0]
        fit = fit_long(Candidate(model, "start"), space, space.view(model), steps=15)
        return Found([fit], [fit], [], 1)

    def first_model(self) -> Model:
        """A line, rough variation, noise and every calendar cycle, on the scale that suits a sample of the rows."""
        space, parts, rows = self.space, self.parts, _sample(len(self.space.series.x), _SAMPLE)
        dull = [parts.term(0.7, parts.line()), parts.term(0.3, parts.wandering("EXP", 10.0)), Term(0.2, (Base("WN"),))]
        terms = [
            t for t in dull + cycles.calendar_cycles(space) if t.is_noise or set(t.names) <= set(space.options.base)
        ]

        def scored(model: Model) -> float:
            view, values = space.view(model), space.series.values[rows]
            some = View(
                rows,
                unarranged(view.design.x[rows]),
                view.y[rows],
                view.background._replace(columns=np.empty((0, len(rows)))),
                float(model.scale.log_slope(values).sum()),
            )
            posterior = LongPosterior(model.form, some.design, some.y, some.background)
            left = some._replace(y=some.y - posterior.mean([t for t in model.form.terms if t.periods]))
            plain = model.form.only(
                [*(t for t in model.form.terms if not t.periods), parts.term(0.1, parts.wandering("RW"))]
            )
            return fit_long(Candidate(replace(model, form=plain), "start"), space, left).score

        models = [Model(NormalForm.of(terms), scale) for scale in space.scales]
        scores = list(self.mapper(scored, models)) if len(models) > 1 else [0.0]
        # Any transform fits a little better somewhere, and makes every size harder to read.
        return min(zip(scores, models, strict=True), key=lambda pair: pair[0] + 5 * pair[1].scale.cost)[1]

    def slow_part(self, model: Model) -> Model:
        form = model.form.only(term for term in model.form.terms if not cycles.is_fast(term, self.space))
        return replace(model, form=form, drivers=tuple(driver for driver in model.drivers if driver.is_regressor))

    def left_by_fast(self, model: Model) -> View:
        posterior, view = self.space.posterior(model), self.space.view(model)
        calendar = [not driver.is_regressor for driver in model.drivers for _ in range(driver.width)]
        fast = posterior.mean([term for term in model.form.terms if cycles.is_fast(term, self.space)])
        return view._replace(y=view.y - fast - (posterior.coefficients()[0] * calendar) @ view.background.columns)

    def left_by_shapes(self, model: Model) -> tuple[View, list[Term]]:
        """What the fixed shapes and the drivers leave, and the other terms."""
        posterior: Any = self.space.posterior(model)
        view = self.space.view(model)
        bare = view.background._replace(columns=np.empty((0, len(view.y))))
        return view._replace(y=posterior.residual, background=bare), [t for t in model.form.terms if not is_fixed(t)]

    def with_noise_refitted(self, model: Model) -> Model:
        left, moving = self.left_by_shapes(model)
        fitted = fit_long(Candidate(Model(model.form.only(moving), model.scale), "start"), self.space, left, steps=12)
        return replace(model, form=model.form.only([*filter(is_fixed, model.form.terms), *fitted.model.form.terms]))

    def settled(self, model: Model) -> Model:
        """With the drivers chosen, the outliers set aside, and the cycles tuned or dropped."""
        model, posterior = self.without_outliers(self.with_calendar(model, regressors=True))
        exact = [term for term in model.form.terms if term.periods and is_fixed(term)]
        tuned = cycles.retuned(posterior, {t: _CYCLE_GAIN if cycles.is_fast(t, self.space) else 2.0 for t in exact})
        return replace(model, form=model.form.only([*(t for t in model.form.terms if t not in exact), *tuned.values()]))

    def with_calendar(self, model: Model, regressors: bool = False) -> Model:
        among = [driver for driver in self.space.drivers if regressors or not driver.is_regressor]
        if not among:
            return model
        bare = replace(model, drivers=tuple(d for d in model.drivers if d not in among), outliers=())
        posterior = self.space.posterior(bare)
        dated = [d.kind in ("holiday", "before", "after", "day") for d in self.space.drivers for _ in range(d.width)]
        marked = np.abs(self.space.driver_columns[dated]).sum(axis=0) > 0
        if rest := tuple(outlier for outlier in model.outliers if not marked[outlier.row]):
            posterior = self.space.posterior(bare := replace(bare, outliers=rest))
        chosen = driver_moves.choose(self.space, posterior, self.space.view(bare).rows, among)
        return replace(bare, drivers=bare.drivers + chosen)

    def without_outliers(self, model: Model) -> tuple[Model, Any]:
        """Looks afresh, and again once the worst are out of the way. Also gives the resulting posterior."""
        space, model = self.space, replace(model, outliers=())
        posterior: Any = space.posterior(model)
        for _ in range(3 if space.by_evidence and not space.intermittent else 0):
            found = scans.outliers(posterior)
            if len(found) <= len(model.outliers) // 20:
                break
            rows = space.view(model).rows[found]
            misses = np.abs(posterior.residual[found]) / np.exp(model.scale.log_slope(space.series.values[rows]))
            outliers = [*model.outliers, *map(Outlier, rows.tolist(), np.maximum(misses, 1e-300).tolist())]
            brief = scans.passing(np.sort([outlier.row for outlier in outliers]), len(space.series.x))
            model = replace(model, outliers=tuple(compress(sorted(outliers), brief)))
            space.forget_views()
            posterior = space.posterior(model)
        return model, posterior

    def with_exact_dates(self, model: Model) -> Model:
        """The rows at the edge of a shift looked like outliers before the shift was known, and so hid its date."""
        x, switches = self.space.series.x, model.form.switches
        edges = np.searchsorted(x, [edge for s in switches for edge in (s.start, s.end) if edge is not None])
        far = tuple(o for o in model.outliers if np.all(np.abs(edges - o.row) > scans.EDGE_ROWS))
        if far == model.outliers:
            return model
        model = replace(model, outliers=far)
        posterior: Any = self.space.posterior(model)
        moved = [scans.redated(posterior, number) for number in range(len(switches))]
        return replace(model, form=NormalForm.of(model.form.terms, moved))

    def with_free_periods(self, model: Model) -> Model:
        space = self.space
        for _ in range(_FREE_PERIODS if "PER" in space.options.base else 0):
            known = [period for term in model.form.terms for period in term.periods]
            posterior: Any = space.posterior(model)
            peaks, error = scans.periods(posterior, space.longest_period, 8)[0], float(np.median(posterior.step_sd))
            if (period := cycles.new_period(peaks, known, error, space)) is None:
                break
            term, rest, doubt = cycles.sharp_cycle(period, space), model.form.terms, 0.0
            for _ in range(3):
                del posterior  # or two would be in memory at once
                posterior = space.posterior(replace(model, form=model.form.only([*rest, term])))
                smoother = cycles.retuned(posterior, {term: -math.inf})[term]
                term, doubt = cycles.refined(posterior, term)
            term = replace(smoother, factors=(replace(smoother.factors[0], period=term.periods[0]),))
            self.doubts[term.periods[0]] = doubt
            model = self.with_noise_refitted(replace(model, form=model.form.only([*rest, term])))
        return model

    def with_drift(self, model: Model) -> tuple[Model, bool]:
        """Adds what helps on the latest rows: quick smooth variation, and cycles whose shape drifts."""
        space, parts = self.space, self.parts
        left, moving = self.left_by_shapes(model)
        latest, error = _latest(left), float(np.diff(left.y).std())
        periods = sorted({t.periods[0] for t in model.form.terms if len(t.periods) == 1 and cycles.is_fast(t, space)})
        extras = [parts.term(error, parts.wandering("SE", 3.0)), parts.term(error, parts.wandering("EXP", 200.0))]
        for period in periods:
            cycle = parts.cycle(Fixed(period), 0.6)
            if 5 * period < np.ptp(latest.design.x):
                extras.append(parts.term(error / 2, parts.wandering("EXP", 10 * period), cycle))

        def fitted(terms: list[Term], to_beat: float) -> LongFit:
            return fit_long(Candidate(Model(NormalForm.of(terms), model.scale), "start"), space, latest, 12, to_beat)

        best = fitted(moving, math.inf)
        extras = [term for term in extras if set(term.names) <= set(space.options.base)]
        while extras:
            self.progress(Step("Fitting the latest rows", 0.4))
            bar, terms = best.score - 5, best.model.form.terms
            trials = list(self.mapper(partial(fitted, to_beat=bar), [[*terms, extra] for extra in extras]))
            useful = sorted(
                ((fit, extra) for fit, extra in zip(trials, extras, strict=True) if fit.score < bar),
                key=lambda pair: pair[0].score,
            )
            best, extras = (useful[0][0], [extra for _, extra in useful[1:]]) if useful else (best, [])
        found = best.model.form.terms
        drifting = any(term.periods for term in found)
        terms = (*filter(is_fixed, model.form.terms), *found) if len(found) > len(moving) else model.form.terms
        return replace(model, form=model.form.only(terms)), drifting

    def with_fast_refitted(self, model: Model) -> Model:
        """Taking a drifting cycle out also takes out some noise, so the quick terms are fitted again beside it."""
        left, moving = self.left_by_shapes(model)
        latest = _latest(left)
        span = float(np.ptp(latest.design.x))
        slow = [
            t
            for t in moving
            if t.gates
            or (not cycles.is_fast(t, self.space) and any((f.lengthscale or 0) > span / 10 for f in t.factors))
        ]
        frozen = NormalForm(tuple(slow), model.form.switches)
        frozen = frozen.with_values(p.value and Fixed(p.value) if p.term else p.value for p in frozen.parameters())
        form = NormalForm((*frozen.terms, *(term for term in moving if term not in slow)), model.form.switches)
        fitted = fit_long(Candidate(Model(form, model.scale), "start"), self.space, latest, 12).model.form
        quick = [term for term in fitted.terms if not isinstance(term.sd, Fixed)]
        return replace(model, form=model.form.only([*filter(is_fixed, model.form.terms), *slow, *quick]))


def _hedges(ranked: list[LongFit]) -> list[LongFit]:
    """The best model whose level does not return, when the winner's does."""
    walking = next((fit for fit in ranked if any(term.names == ("RW",) for term in fit.model.form.terms)), ranked[0])
    return [] if walking is ranked[0] else [walking]


def _latest(view: View) -> View:
    rows = slice(-LATEST, None)
    background = view.background._replace(columns=view.background.columns[:, rows])
    return View(view.rows[rows], unarranged(view.design.x[rows]), view.y[rows], background, 0.0)


def _sample(n: int, size: int) -> np.ndarray:
    """Forty short runs of rows, from the first row to the last, so that every time scale is seen."""
    if n <= size:
        return np.arange(n)
    starts = np.append([0, n - size // 40], np.random.default_rng(0).integers(0, n - size // 40, 38))
    return np.unique(starts[:, None] + np.arange(size // 40))
