"""The commands for a table."""

from typing import Any

import click

from statistician.cli import options as o
from statistician.cli.options import flag, option
from statistician.cli.running import run_analysis

_FIRST = o.OUTPUT, o.FORMATS, *o.WORDS, o.LABEL, o.IGNORE
_LAST = *o.READING, o.EFFORT, o.SEED, o.JOBS
_IN_TIME = o.TIME, o.SEQUENCE, o.HORIZON


@click.command(
    params=[
        o.FILE,
        *_FIRST,
        option("--scale", "NAME", "auto (default), columns or none."),
        option("--depth", "N", "Levels to search: 1, 2 or 3 (default).", int),
        option("--min-gain", "NATS", "Accept a level by its gain, not by a test.", float),
        *_LAST,
    ],
    epilog="Example: statistician matrix docs/shoppers.csv",
)
def matrix(**params: Any) -> None:
    """Do rows or columns cluster, share factors, or drift?"""
    run_analysis("matrix", params)


@click.command(
    params=[o.FILE, option("--target", "COL", "The column to explain. Required."), o.PREDICT, *_FIRST, *_LAST],
    epilog="Example: statistician regress docs/harvest.csv --target yield",
)
def regress(**params: Any) -> None:
    """Which columns go with this one, and how?"""
    run_analysis("regress", params)


@click.command(
    params=[
        o.FILE,
        *_FIRST,
        option("--view", "A,B", "The columns of one view. Give it twice or more.", multiple=True),
        *_IN_TIME,
        flag("--autoencoder", "Learn an encoder, which places new rows."),
        o.PREDICT,
        *o.DATE_ORDER,
        *_LAST,
    ],
    epilog="Example: statistician embed docs/pumps.csv --label state",
)
def embed(**params: Any) -> None:
    """Which few hidden factors lie behind these columns?"""
    run_analysis("embed", params)


@click.command(
    params=[o.FILE, *_FIRST, *_IN_TIME, *o.DATE_ORDER, *_LAST],
    epilog="Example: statistician segment docs/machine.csv --time time",
)
def segment(**params: Any) -> None:
    """Which groups are there, or which regimes over time?"""
    run_analysis("segment", params)


@click.command(
    params=[
        o.FILE,
        option("--score", "FILE", "Other rows to score, in place of the file's own.", o.PATH),
        option("--update", "DIR", "Continue the model in this folder.", o.PATH),
        *_FIRST,
        option("--shards", "N", "Parts to learn separately and merge. Default: 1.", int),
        o.SCHEDULER,
        *_LAST,
    ],
    epilog="Example: statistician density docs/orders.csv",
)
def density(**params: Any) -> None:
    """What is typical and what is unusual, in one pass?"""
    run_analysis("density", params)
