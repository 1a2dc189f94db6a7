"""The commands for a table."""

from pathlib import Path
from typing import Annotated

import typer

from statistician.cli import options as o
from statistician.cli.options import option
from statistician.cli.running import run_analysis


def matrix(
    context: typer.Context,
    file: o.File,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    label: o.Label = None,
    ignore: o.Ignore = None,
    scale: Annotated[str | None, option("auto (default), columns or none.", metavar="NAME")] = None,
    depth: Annotated[int | None, option("Levels to search: 1, 2 or 3 (default).", metavar="N")] = None,
    min_gain: Annotated[float | None, option("Accept a level by its gain, not by a test.", metavar="NATS")] = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """Do rows or columns cluster, share factors, or drift?"""
    run_analysis("matrix", context.params)


def regress(
    context: typer.Context,
    file: o.File,
    target: Annotated[str | None, option("The column to explain. Required.", metavar="COL")] = None,
    predict: o.Predict = None,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    label: o.Label = None,
    ignore: o.Ignore = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """Which columns go with this one, and how?"""
    run_analysis("regress", context.params)


def embed(
    context: typer.Context,
    file: o.File,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    label: o.Label = None,
    ignore: o.Ignore = None,
    view: Annotated[list[str] | None, option("The columns of one view. Give it twice or more.", metavar="A,B")] = None,
    time: o.TimeColumn = None,
    sequence: o.Sequence = None,
    horizon: o.Horizon = None,
    autoencoder: Annotated[bool, option("Learn an encoder, which places new rows.", "--autoencoder")] = False,
    predict: o.Predict = None,
    dayfirst: o.DayFirst = False,
    monthfirst: o.MonthFirst = False,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """Which few hidden factors lie behind these columns?"""
    run_analysis("embed", context.params)


def segment(
    context: typer.Context,
    file: o.File,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    label: o.Label = None,
    ignore: o.Ignore = None,
    time: o.TimeColumn = None,
    sequence: o.Sequence = None,
    horizon: o.Horizon = None,
    dayfirst: o.DayFirst = False,
    monthfirst: o.MonthFirst = False,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """Which groups are there, or which regimes over time?"""
    run_analysis("segment", context.params)


def density(
    context: typer.Context,
    file: o.File,
    score: Annotated[Path | None, option("Other rows to score, in place of the file's own.", metavar="FILE")] = None,
    update: Annotated[Path | None, option("Continue the model in this folder.", metavar="DIR")] = None,
    output: o.Output = None,
    formats: o.Formats = "pdf,html",
    label: o.Label = None,
    ignore: o.Ignore = None,
    shards: Annotated[int | None, option("Parts to learn separately and merge. Default: 1.", metavar="N")] = None,
    scheduler: o.Scheduler = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    effort: o.Effort = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """What is typical and what is unusual, in one pass?"""
    run_analysis("density", context.params)
