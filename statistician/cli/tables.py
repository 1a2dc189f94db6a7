"""The commands for a table."""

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
