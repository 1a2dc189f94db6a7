"""The commands for one time series."""

import sys
from typing import Annotated

import typer

from statistician.cli import options as o
from statistician.cli.options import option
from statistician.cli.running import keywords, run_analysis


def report(
    context: typer.Context,
    file: o.File,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    horizon: o.Horizon = None,
    time: o.TimeColumn = None,
    value: o.ValueColumn = None,
    series: o.SeriesName = None,
    per: o.Per = None,
    aggregate: o.Aggregate = None,
    dayfirst: o.DayFirst = False,
    monthfirst: o.MonthFirst = False,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    holidays: Annotated[
        str | None, option("Test this country's holidays, such as US or DE-BY.", metavar="COUNTRY")
    ] = None,
    regressor: Annotated[
        list[str] | None, option("A column that may drive the series. Repeatable.", metavar="COL")
    ] = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    kernel: Annotated[str | None, option("Fit this structure, such as 'LIN + SE*PER + WN'.", metavar="EXPR")] = None,
    base: Annotated[str | None, option("Search only these kernels, such as SE,PER,LIN.", metavar="LIST")] = None,
    criterion: Annotated[str | None, option("evidence (default) or bic.", metavar="NAME")] = None,
    transform: Annotated[str | None, option("auto (default), none, log, boxcox or logit.", metavar="NAME")] = None,
    bounds: Annotated[str | None, option("Limits of the values. An empty side is open.", metavar="LOW,HIGH")] = None,
    backtest: Annotated[bool, option("Test the forecast on the past. Default: yes.")] = True,
) -> None:
    """What is going on in this series, and what comes next?"""
    run_analysis("report", context.params)


def read(
    context: typer.Context,
    file: o.File,
    time: o.TimeColumn = None,
    value: o.ValueColumn = None,
    series: o.SeriesName = None,
    per: o.Per = None,
    aggregate: o.Aggregate = None,
    dayfirst: o.DayFirst = False,
    monthfirst: o.MonthFirst = False,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """How was my file understood? Prints the series as CSV, and notes to stderr."""
    from statistician.data.reader import read_series
    from statistician.describe.voice import Voice

    data = read_series(file, **keywords(context.params))
    print("\n".join([f"Read '{data.name}': {Voice(data).overview}.", *data.notes]), file=sys.stderr)
    rows = zip(data.axis.stamps(data.times), data.values.tolist(), strict=True)
    print("\n".join(["time,value", *(f"{str(t).removesuffix('.0')},{repr(v).removesuffix('.0')}" for t, v in rows)]))
