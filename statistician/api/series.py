"""`analyze` and `load`."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from statistician.api.series_result import SeriesResult
from statistician.api.storage import Folder
from statistician.data.reader import read_series
from statistician.data.series import Series
from statistician.describe.method import Provenance
from statistician.describe.series import with_words
from statistician.describe.voice import Voice
from statistician.errors import InputError
from statistician.kernels.expression import Kernel
from statistician.models.series.analysis import analyse
from statistician.models.series.options import GRAMMAR, Options
from statistician.models.series.workspace import without_lead_in
from statistician.search.workers import workers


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
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> SeriesResult:
    """Find the structure of one time series.

    `data` is a path, a pandas Series or DataFrame, an array of values, or an array of times when `values` is given.
    The options are those of `statistician report`. `reading` takes the options that say how to read the data,
    such as `time` and `value`. Raises `InputError` for a problem with the data or the options.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    options = Options(
        horizon=horizon,
        kernel=kernel.text(parameters=True) if isinstance(kernel, Kernel) else kernel,
        base=tuple(name.strip().upper() for name in (base.split(",") if isinstance(base, str) else base)),
        criterion=criterion,
        transform=transform,
        bounds=None if bounds is None else (bounds[0], bounds[1]),
        backtest=backtest,
        effort=effort,
        seed=seed,
    )
    series = data if isinstance(data, Series) else read_series(data if values is None else (data, values), **reading)
    series = without_lead_in(series)
    with workers(jobs) as mapper:
        facts, ensemble, best = analyse(series, options, mapper, progress or (lambda message: None))
    provenance = Provenance(version("statistician"), seed, _command(series, options))
    return SeriesResult(series, with_words(facts, Voice(series)), ensemble, best, provenance)


def load(folder: str | os.PathLike[str]) -> SeriesResult:
    """Open a result that `save` or the command line wrote."""
    return SeriesResult.opened(Folder(Path(folder)))


def _command(series: Series, options: Options) -> str:
    """The command that repeats an analysis. It names the file alone, because its folder is nobody else's business."""
    if series.source is None:
        return ""
    words = ["statistician", "report", series.source.name, *series.source.flags]
    for field in fields(options):
        value = getattr(options, field.name)
        if isinstance(value, tuple) and value != field.default:
            words.append(f"--{field.name}={','.join('' if item is None else str(item) for item in value)}")
        elif value != field.default:
            words += [f"--no-{field.name}"] if value is False else [f"--{field.name}", str(value)]
    return shlex.join(words)
