"""One series in, its facts and its forecasting ensemble out."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.facts.findings import Period
from statistician.facts.series import Forecast, Limits, ModelFacts, Rival, SeriesFacts, Total
from statistician.gp.likelihood import pose
from statistician.models.series import tails
from statistician.models.series.averaging import build_ensemble, forecast_weights
from statistician.models.series.backtest import backtest
from statistician.models.series.checks import diagnose
from statistician.models.series.components import decompose
from statistician.models.series.findings import conclude
from statistician.models.series.fitting import Fit
from statistician.models.series.forecasting import Ensemble, Member, Predictive
from statistician.models.series.options import Options
from statistician.models.series.reading import Jury, Reading
from statistician.models.series.scales import adds_up
from statistician.models.series.search import search
from statistician.models.series.workspace import Workspace, check_series
from statistician.search.workers import Mapper, Progress

_RIVALS_SHOWN = 8
_PATHS = 8_000


class Analysis(NamedTuple):
    facts: SeriesFacts
    ensemble: Ensemble
    best: Member


def analyse(series: Series, options: Options, mapper: Mapper, progress: Progress) -> Analysis:
    check_series(series)
    space = Workspace(series, options)
    outcome = search(space, mapper, progress)
    progress("Weighing the findings")
    jury = Jury(outcome.models, space)
    best, conclusions = jury.best, conclude(jury)
    components, baseline_error = decompose(best)
    heavy_tails = tails.heavy_tail_chance(best) > 0.9 and bool(best.model.outliers)
    errors, model = best.posterior.innovations, _model_facts(best, outcome.tried)
    member = Member(model.kernel, best.scale, best.model.dropped, *best.posterior.background, weight=1.0)
    del jury, best  # each reading holds n × n matrices

    progress("Forecasting")
    ensemble, weights = build_ensemble(outcome, space, mapper), forecast_weights(outcome, space)
    found = [
        f.period / series.axis.duration(1.0) for f in conclusions.findings if isinstance(f, Period) and not f.cycle
    ]
    horizon, rng = options.horizon or default_horizon(space, found), np.random.default_rng(options.seed)
    forecast = _forecast(ensemble, series, horizon, rng, mapper)
    reach = max(1, round(series.future(horizon)[-1] - series.span))
    seasons = [*space.cycles.values(), *found]
    facts = SeriesFacts(
        model=model,
        **conclusions._asdict(),
        components=components,
        baseline_error=baseline_error,
        bounds=Limits(**asdict(ensemble.bounds)),
        forecast=forecast,
        backtest=backtest(series, options, reach, seasons, mapper, progress) if options.backtest else None,
        diagnostics=diagnose(errors, min(seasons, default=0.0), rng),
        path=_rivals(outcome.leaders, outcome.models[0], weights),
        rivals=_rivals([*_distinct(outcome.models)[:_RIVALS_SHOWN], *outcome.hedges], outcome.models[0], weights),
        heavy_tails=heavy_tails,
        intermittent=space.intermittent,
    )
    return Analysis(facts, ensemble, member)


def default_horizon(space: Workspace, periods: Sequence[float]) -> int:
    """Whole cycles, the calendar's or those found, as far as the length of the series can support."""
    room = (space.span + 1) / 3
    steps = min(max(space.span / 10, 3), 100)
    steps = steps // 1 if steps < 10 else steps // 5 * 5
    for period in sorted(space.cycles.values()):
        if period <= min(room, 400):
            laps = 4 if period in (5, 7) else 2 if period <= 48 else 1
            steps = math.floor(period) * max(1, min(laps, int(room / 1.5 / period)))
    return max(1, space.series.count_within(max([steps, *(math.ceil(p) for p in periods if p <= min(room, 400))])))


def _forecast(ensemble: Ensemble, series: Series, horizon: int, rng: np.random.Generator, mapper: Mapper) -> Forecast:
    predictive = Predictive(ensemble, series, series.future(horizon), mapper)
    reach = series.future(horizon)[-1] - series.span + 1
    laps = [(series.count_within(period), cycle) for cycle, period in series.axis.cycles.items() if period < 2 * reach]
    whole = [(steps, cycle) for steps, cycle in laps if 0 < steps <= horizon]
    steps, cycle = whole[-1] if whole else (horizon, None)
    totals = predictive.sample(min(_PATHS, 2_000_000 // steps), steps, rng).sum(axis=1)
    median, low, high = np.quantile(totals, [0.5, 0.025, 0.975]).tolist()
    summable = adds_up(series.name, series.values)
    total = Total(steps=steps, cycle=cycle, adds_up=summable, median=median, lo95=low, hi95=high)
    return Forecast(horizon=horizon, table=predictive.table(), paths=predictive.sample(3, horizon, rng), total=total)


def _model_facts(best: Reading, tried: int) -> ModelFacts:
    fit, view = best.fit, best.space.view(best.model)
    return ModelFacts(
        expression=str(best.form),
        transform=best.scale.name,
        kernel=best.form.kernel().text(parameters=True),
        given=best.space.options.kernel is not None,
        criterion=best.space.options.criterion,
        nll=fit.nll,
        bic=2 * fit.nll + fit.n_parameters * math.log(len(view.y)),
        log_evidence=-fit.score if best.space.by_evidence else None,
        n_parameters=fit.n_parameters,
        solver="toeplitz" if pose(fit.packed, view.design, view.y).use_toeplitz else "dense",
        tried=tried,
        set_aside=tuple(map(best.stamp, best.model.dropped)),
    )


def _distinct(fits: Sequence[Fit]) -> list[Fit]:
    """The best of the models that would look alike in a table."""
    looks: dict[tuple[str, str, int], Fit] = {}
    for fit in fits[: 4 * _RIVALS_SHOWN]:
        looks.setdefault((str(fit.model.form), fit.model.scale.name, len(fit.model.outliers)), fit)
    return list(looks.values())


def _rivals(fits: Sequence[Fit], best: Fit, weights: dict[Fit, float]) -> tuple[Rival, ...]:
    return tuple(
        Rival(
            expression=str(fit.model.form),
            transform=fit.model.scale.name,
            outliers=len(fit.model.outliers),
            behind=fit.score - best.score,
            weight=weights.get(fit, 0.0),
            move=fit.start.move,
        )
        for fit in fits
    )
