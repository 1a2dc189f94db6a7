"""The commands for one time series."""

import sys
from typing import Any

import click

from statistician.cli import options as o
from statistician.cli.options import flag, option
from statistician.cli.running import keywords, run_analysis

_READING = (
    o.TIME,
    option("--value", "COL", "The column of values."),
    option("--series", "NAME", "The series to take from a file that holds several."),
    option("--per", "PERIOD", "Gather rows by hour, day, week, month, quarter or year."),
    option("--aggregate", "HOW", "How rows of one period combine: sum, mean, count, last or none."),
    *o.DATE_ORDER,
    *o.READING,
)


@click.command(
    params=[
        o.FILE,
        o.OUTPUT,
        o.FORMATS,
        *o.WORDS,
        o.HORIZON,
        *_READING,
        option("--holidays", "COUNTRY", "Test this country's holidays, such as US or DE-BY."),
        option("--regressor", "COL", "A column that may drive the series. Repeatable.", multiple=True),
        option("--events", "FILE", "Your own recurring occasions, as name,date rows.", o.PATH),
        option("--event", "NAME=START[..END]", "Measure what it did. Repeatable.", multiple=True),
        option("--exclude", "START..END", "Show this stretch, but do not fit it. Repeatable.", multiple=True),
        o.question("--total", "START..END", "Forecast this stretch's total, or a level's average."),
        o.question("--above", "X", "The chance that the total, or else any value, passes X.", float),
        o.question("--below", "X", "The chance that it falls short of X.", float),
        option("--since", "DIR", "Say what has changed since the result in DIR.", o.PATH),
        o.EFFORT,
        o.SEED,
        o.JOBS,
        option("--kernel", "EXPR", "Fit this structure, such as 'LIN + SE*PER + WN'."),
        option("--base", "LIST", "Search only these kernels, such as SE,PER,LIN."),
        option("--criterion", "NAME", "evidence (default) or bic."),
        option("--transform", "NAME", "auto (default), none, log, boxcox or logit."),
        option("--likelihood", "NAME", "auto (default), gaussian, student, count or binary."),
        option("--kind", "NAME", "auto (default), flow, level, cumulative, price or share."),
        option("--bounds", "LOW,HIGH", "Limits of the values. An empty side is open."),
        flag("--backtest/--no-backtest", "Test the forecast on the past. Default: yes.", default=True),
    ],
    epilog="Example: statistician report examples/airline.csv",
)
def report(**params: Any) -> None:
    """What is going on in this series, and what comes next?"""
    run_analysis("report", params)


@click.command(params=[o.FILE, *_READING], epilog="Example: statistician read examples/airline.csv")
def read(**params: Any) -> None:
    """How was my file understood? Prints the series as CSV, and notes to stderr."""
    from statistician.data.reader import read_series
    from statistician.describe.voice import Voice

    data = read_series(params["file"], **keywords(params))
    print("\n".join([f"Read '{data.name}': {Voice(data).overview}.", *data.notes]), file=sys.stderr)
    rows = zip(data.axis.stamps(data.times), data.values.tolist(), strict=True)
    print("\n".join(["time,value", *(f"{str(t).removesuffix('.0')},{repr(v).removesuffix('.0')}" for t, v in rows)]))
