"""One series in, its facts and its forecasting ensemble out."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.facts.findings import Period
from statistician.facts.series import Forecast, Limits, ModelFacts, Rival, SeriesFacts, Total
from statistician.gp.likelihoods import NegativeBinomial
from statistician.gp.marginal import pose, solver_name
from statistician.gp.plan import pack
from statistician.models.series.findings.averaging import FittedModel, ModelAverage
from statistician.models.series.findings.components import decompose
from statistician.models.series.findings.conclusions import conclude
from statistician.models.series.findings.effects import holiday_coverage
from statistician.models.series.forecast.backtest import backtest, piloted_search, still_holds
from statistician.models.series.forecast.diagnostics import diagnose, one_step_errors
from statistician.models.series.forecast.ensemble import build_ensemble, forecast_weights, member
from statistician.models.series.forecast.horizon import check_future, default_horizon, longest_horizon
from statistician.models.series.forecast.predictive import (
    Ensemble,
    Member,
    Predictive,
    given_paths,
    path_count,
    quantile_table,
)
from statistician.models.series.kinds import modelled, resets
from statistician.models.series.model import Dataset, Model, check_series
from statistician.models.series.options import Options
from statistician.models.series.questions.asked import Asked
from statistician.models.series.questions.since import Earlier
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS
from statistician.models.series.search.fitting import Fit
from statistician.models.series.search.greedy import Found
from statistician.parallel.progress import Progress, Step, within
from statistician.parallel.workers import Mapper

_RIVALS_SHOWN = 8


class Analysis(NamedTuple):
    facts: SeriesFacts
    ensemble: Ensemble
    best: Member


def analyse(
    given: Series, options: Options, mapper: Mapper, progress: Progress, earlier: Earlier | None = None
) -> Analysis:
    """Of a running total, everything but `facts.running` is about its additions."""
    check_series(given)
    series, ceiling = modelled(given), None
    if given.kind == "cumulative":
        check_series(replace(series, name=f"additions to {series.name}"))
        options, ceiling = replace(options, bounds=None), (options.bounds or (None, None))[1]
    if given.kind != "share":  # a name alone sets no ceiling
        options = replace(options, kind=given.kind or "auto")
    check_future(series, options.horizon or 0)
    asked, data = Asked.of(given, series, options, earlier), Dataset.of(series, options)
    own = 1 / (1 + 0.25 * len(asked.events))  # the share of the time that is not the events' own searches
    progress, answering = within(progress, 0, own), within(progress, 0.9 * own, 0.9)
    # The usual shares of the time. A small series' backtests search afresh, and a large one's hardly at all.
    searched = 0.75 if not options.backtest else 0.6 if len(series.x) > EXHAUSTIVE_ROWS else 0.25
    pilot, outcome = piloted_search(data, mapper, within(progress, 0, searched))
    progress(Step("Weighing the findings", searched))
    models = ModelAverage(outcome.models, data)
    best, readers = models.best, (partial(conclude, models), partial(decompose, models.best))
    _ = best.posterior  # before two threads want it
    conclusions, (components, baseline_error) = mapper(call, readers)
    rng = np.random.default_rng(options.seed)
    errors, model, winner = one_step_errors(best, rng), _model_facts(best, outcome), member(best.model, data)
    del models, best, readers, _  # posteriors are large

    progress(Step("Forecasting", searched + 0.05))
    with_controls, forecasters, blind = data, outcome, bool(series.regressors) and series.planned is None
    if blind:  # without their future, the regressors can only count as part of the noise
        data = Dataset.of(series := replace(series, regressors={}), options)
        again = within(progress, searched + 0.05, searched + 0.1, "Forecasting")
        pilot, forecasters = piloted_search(data, mapper, again)
    ensemble, weights = build_ensemble(forecasters, data, mapper), forecast_weights(forecasters, data)
    found = [
        f.period / series.axis.duration(1.0) for f in conclusions.findings if isinstance(f, Period) and not f.cycle
    ]
    usual = default_horizon(data, found) if series.planned is None else longest_horizon(series, len(series.planned))
    horizon = options.horizon or max(usual, asked.reach)
    predictive = Predictive(ensemble, series, series.future(horizon), mapper)
    forecast = _forecast(predictive, rng)
    reach = max(1, round(series.reach(horizon)))
    seasons = [*data.cycles.values(), *found]
    testing = within(progress, searched + 0.1, 0.9)
    tested = earlier.facts.backtest if earlier and options.backtest else None
    if options.backtest and not (tested and still_holds(tested, data)):
        tested = backtest(data, pilot, reach, seasons, mapper, testing)
    facts = SeriesFacts(
        model=model,
        **conclusions._asdict(),
        components=components,
        baseline_error=baseline_error,
        bounds=Limits(**asdict(ensemble.bounds)),
        forecast=forecast,
        backtest=tested,
        diagnostics=diagnose(errors, min(seasons, default=0.0), rng),
        path=_rivals(outcome.leaders, outcome.models[0], weights),
        rivals=_rivals(
            [*_distinct(forecasters.models)[:_RIVALS_SHOWN], *forecasters.hedges], forecasters.models[0], weights
        ),
        holidays=holiday_coverage(data, winner.drivers, horizon),
        blind_forecast=blind,
        heavy_tails=model.likelihood == "student" or bool(winner.misses),
        running=_running_forecast(predictive, given, forecast.total, ceiling) if given.kind == "cumulative" else None,
        resets=tuple(given.axis.stamps(given.times[resets(given)])) if given.kind == "cumulative" else (),
    )
    return Analysis(asked.answered(facts, with_controls, predictive, mapper, answering), ensemble, winner)


def _running_forecast(predictive: Predictive, given: Series, total: Total, ceiling: float | None) -> Forecast:
    paths = given_paths(predictive, given, ceiling)
    return Forecast(
        horizon=len(predictive.future),
        table=quantile_table(paths),
        paths=paths[:: len(paths) // 3][:3].copy(),
        total=total,
        ceiling=ceiling,
    )


def _forecast(predictive: Predictive, rng: np.random.Generator) -> Forecast:
    series, horizon = predictive.series, len(predictive.future)
    reach = series.reach(horizon) + 1
    laps = [(series.count_within(period), cycle) for cycle, period in series.axis.cycles.items() if period < 2 * reach]
    whole = [(steps, cycle) for steps, cycle in laps if 0 < steps <= horizon]
    steps, cycle = whole[-1] if whole else (horizon, None)
    paths = predictive.sample(path_count(steps), steps, rng)
    median, low, high = np.quantile(paths.sum(axis=1), [0.5, 0.025, 0.975], method="inverted_cdf").tolist()
    summable = series.kind in ("flow", "cumulative")
    any_next = float(np.mean(paths[:, 0] > 0)) if series.values.min() == 0 else None
    total = Total(steps=steps, cycle=cycle, adds_up=summable, median=median, lo95=low, hi95=high, any_next=any_next)
    return Forecast(horizon=horizon, table=predictive.table(), paths=predictive.sample(3, horizon, rng), total=total)


def _model_facts(best: FittedModel, found: Found) -> ModelFacts:
    fit, view = best.fit, best.data.view(best.model)
    sites = best.model.sites
    packed = pack(best.form, view.design.x, view.background)
    return ModelFacts(
        expression=str(best.form),
        transform=best.scale.name,
        kernel=best.form.kernel().text(parameters=True),
        likelihood=sites.likelihood.name if sites else "gaussian",
        family=_family(best.model),
        jumps=len(best.model.steps.jumps),
        clusters=best.model.steps.clusters,
        given=best.data.options.kernel is not None,
        criterion=best.data.options.criterion,
        nll=fit.nll,
        bic=2 * fit.nll + fit.n_parameters * math.log(len(view.y)),
        log_evidence=-fit.score if best.data.by_evidence else None,
        n_parameters=fit.n_parameters,
        solver=solver_name(pose(packed, view.design, view.y), packed.theta),
        tried=found.tried,
        sampled=found.rows if found.rows < len(best.series.x) else None,
        set_aside=tuple(map(best.series.stamp, best.model.dropped)),
    )


def _family(model: Model) -> str:
    if not model.sites:
        return "normal"
    likelihood = model.sites.likelihood
    is_poisson = (
        isinstance(likelihood, NegativeBinomial) and likelihood.dispersion * math.exp(model.scale.centre) < 0.05
    )
    return "Poisson" if is_poisson else str(likelihood.__struct_config__.tag)


def _distinct(fits: Sequence[Fit]) -> list[Fit]:
    """The best of the models that would look alike in a table."""
    looks: dict[tuple, Fit] = {}
    for fit in fits[: 4 * _RIVALS_SHOWN]:
        model = fit.model
        look = str(model.form), model.scale.name, len(model.outliers), model.drivers, _family(model), model.steps
        looks.setdefault(look, fit)
    return list(looks.values())


def _rivals(fits: Sequence[Fit], best: Fit, weights: dict[Fit, float]) -> tuple[Rival, ...]:
    return tuple(
        Rival(
            expression=str(fit.model.form),
            transform=fit.model.scale.name,
            outliers=len(fit.model.outliers),
            drivers=len({driver.name for driver in fit.model.drivers}),
            family=_family(fit.model),
            jumps=len(fit.model.steps.jumps),
            clusters=fit.model.steps.clusters,
            behind=fit.score - best.score,
            weight=weights.get(fit, 0.0),
            move=fit.start.move,
        )
        for fit in fits
    )
