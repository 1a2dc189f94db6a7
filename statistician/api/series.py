"""The analysis of one series."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from statistician.api.result import Result, entry_point, provenance
from statistician.api.series_result import SeriesResult
from statistician.api.storage import Folder
from statistician.data.coarsening import coarsened
from statistician.data.excluding import excluding
from statistician.data.occasions import with_occasions
from statistician.data.reader import read_series
from statistician.data.series import Series
from statistician.describe.series import with_words
from statistician.describe.trust import ask_for_future
from statistician.describe.voice import Voice
from statistician.errors import InputError
from statistician.kernels.expression import Kernel
from statistician.models.series.analysis import analyse
from statistician.models.series.kinds import infer_kind, modelled
from statistician.models.series.model import MIN_POINTS, without_lead_in
from statistician.models.series.options import GRAMMAR, Options
from statistician.models.series.questions.since import Earlier
from statistician.parallel.workers import workers


@entry_point
def analyze(
    data: Any,
    values: Any = None,
    *,
    horizon: int | None = None,
    kernel: str | Kernel | None = None,
    base: str | Sequence[str] = GRAMMAR,
    criterion: str = "evidence",
    transform: str = "auto",
    bounds: tuple[float | None, float | None] | None = None,
    backtest: bool = True,
    effort: str = "normal",
    seed: int = 0,
    holidays: str | None = None,
    likelihood: str = "auto",
    kind: str = "auto",
    exclude: str | Sequence[str] = (),
    event: str | Sequence[str] | Mapping[str, str] = (),
    events: Any = None,
    total: str | None = None,
    above: float | None = None,
    below: float | None = None,
    since: Any = None,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> SeriesResult:
    """Find the structure of one time series.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a pandas or polars object, an array of values, or an array of times when `values` is given.
        values: The values at those times.
        horizon: Observations to forecast. By default whole cycles, up to a third of the span.
        kernel: A structure to fit in place of the search, such as "LIN + SE*PER + WN".
        base: The kernels and changes that the search may use.
        criterion: "evidence" for the marginal likelihood, or "bic".
        transform: "auto", "none", "log", "boxcox" or "logit".
        bounds: The least and the greatest possible value, with None for an open side. By default they are inferred.
        backtest: Whether to repeat the analysis from three earlier dates and score its forecasts.
        effort: "quick", "normal" or "thorough".
        seed: For parameter draws and sample paths.
        holidays: A country or region whose holidays are tested, such as "US" or "DE-BY".
        likelihood: How values fall about the model: "auto", "gaussian", "student", "count" or "binary".
        kind: What the values measure: "auto", "flow", "level", "cumulative", "price" or "share".
        exclude: Stretches to show and not fit, each as "START..END".
        event: Things whose effect is wanted, each as "NAME=START" or "NAME=START..END", or a dict of those.
        events: A file or a frame of recurring occasions, past and future, with the columns name and date.
        total: A stretch, "START..END", whose total is wanted, or its average for a level.
        above: The chance is wanted that the total, or else any value in the horizon, lies above this.
        below: Or below this.
        since: An earlier result for the same series, or its folder, to compare with.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all. The result does not depend on it.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `time`, `value`, `series`, `regressor`, `per`, `aggregate`, `dayfirst`,
            `monthfirst`, `decimal`, `missing`, `sheet` and `encoding`.
    """
    options = Options(
        horizon=horizon,
        kernel=kernel.text(parameters=True) if isinstance(kernel, Kernel) else kernel,
        base=cast(Any, base),
        criterion=criterion,
        transform=transform,
        bounds=bounds,
        backtest=backtest,
        effort=effort,
        seed=seed,
        holidays=holidays,
        likelihood=likelihood,
        kind=kind,
        exclude=cast(Any, exclude),
        event=cast(Any, event),
        total=total,
        above=above,
        below=below,
    )
    series = data if isinstance(data, Series) else read_series(data if values is None else (data, values), **reading)
    series = without_lead_in(excluding(coarsened(series), options.exclusions, MIN_POINTS))
    series = replace(series, given_unit=unit.strip())
    series = series if events is None else with_occasions(series, events, reading)
    series = replace(series, kind=infer_kind(series) if options.kind == "auto" else options.kind)
    earlier = None if since is None else _earlier(since)
    with workers(jobs) as mapper:
        facts, ensemble, best = analyse(series, options, mapper, progress or (lambda message: None), earlier)
    if facts.blind_forecast:
        warnings.warn(ask_for_future(series), stacklevel=2)
    made = provenance("report", series.source, options, title, unit)
    return SeriesResult(series, with_words(facts, Voice(modelled(series)), Voice(series)), ensemble, best, made)


def _earlier(since: Any) -> Earlier:
    if not isinstance(since, Result | Folder):
        since = Folder(Path(since))
    if (analysis := since.analysis if isinstance(since, Result) else since.tree["analysis"]) != "report":
        raise InputError(f"--since holds a result of `{analysis}`, and needs one of `report`.")
    result = SeriesResult.opened(since) if isinstance(since, Folder) else since
    return Earlier(result.series, result.facts, result.ensemble)
