"""The options that commands share, so that each means the same everywhere."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


File = Annotated[
    Path, typer.Argument(help="The data file, or - for standard input.", metavar="FILE", show_default=False)
]
Output = Annotated[Path | None, option("Output folder. Default: reports/<file stem>.", "-o", "--output", metavar="DIR")]
Formats = Annotated[str, option("Any of pdf,html,tex, or none. Default: pdf,html.", "--format", metavar="LIST")]
Effort = Annotated[str | None, option("quick, normal (default) or thorough.", "--effort", metavar="LEVEL")]
Seed = Annotated[int | None, option("Seed for random draws. Default: 0.", "--seed", metavar="N")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "--jobs", metavar="N")]
Scheduler = Annotated[str | None, option("Run on the Dask cluster at this address.", "--scheduler", metavar="ADDRESS")]

TimeColumn = Annotated[str | None, option("The column of times.", "--time", metavar="COL")]
Sequence = Annotated[str | None, option("The column that names each recording.", "--sequence", metavar="COL")]
ValueColumn = Annotated[str | None, option("The column of values.", "--value", metavar="COL")]
SeriesName = Annotated[
    str | None, option("The series to take from a file that holds several.", "--series", metavar="NAME")
]
DayFirst = Annotated[bool, option("01/02/2024 is 1 February.", "--dayfirst")]
MonthFirst = Annotated[bool, option("01/02/2024 is 2 January.", "--monthfirst")]
Decimal = Annotated[str | None, option("The decimal mark: point or comma.", "--decimal", metavar="MARK")]
Missing = Annotated[str | None, option("Numbers that mean missing, or none.", "--missing", metavar="LIST")]
Sheet = Annotated[str | None, option("The workbook's sheet, by name or number.", "--sheet", metavar="NAME")]
Encoding = Annotated[str | None, option("The text encoding. Default: UTF-8.", "--encoding", metavar="NAME")]
Per = Annotated[
    str | None, option("Gather rows by hour, day, week, month, quarter or year.", "--per", metavar="PERIOD")
]
Aggregate = Annotated[
    str | None, option("How rows of one period combine: sum, mean, count, last or none.", "--aggregate", metavar="HOW")
]

Label = Annotated[str | None, option("A column that colours plots and is never fitted.", "--label", metavar="COL")]
Horizon = Annotated[int | None, option("Steps to forecast.", "--horizon", metavar="N")]
Predict = Annotated[Path | None, option("Other rows to apply the model to.", "--predict", metavar="FILE")]
Ignore = Annotated[list[str] | None, option("A column to drop. Repeatable.", "--ignore", metavar="COL")]
