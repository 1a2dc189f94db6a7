"""The command line. Progress goes to stderr and findings to stdout."""

import hashlib
import io
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from statistician.errors import InputError

if TYPE_CHECKING:
    from statistician.data.series import Series

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_OWNER = ".statistician-source"


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


File = Annotated[
    Path, typer.Argument(help="The data file, or - for standard input.", metavar="FILE", show_default=False)
]
TimeColumn = Annotated[str | None, _option("The column of times.", "--time", metavar="COL")]
ValueColumn = Annotated[str | None, _option("The column of values.", "--value", metavar="COL")]
SeriesName = Annotated[
    str | None, _option("The series to take from a file that holds several.", "--series", metavar="NAME")
]
DayFirst = Annotated[bool, _option("01/02/2024 is 1 February.", "--dayfirst")]
MonthFirst = Annotated[bool, _option("01/02/2024 is 2 January.", "--monthfirst")]
Decimal = Annotated[str | None, _option("The decimal mark: point or comma.", "--decimal", metavar="MARK")]
Missing = Annotated[str | None, _option("Numbers that mean missing, or none.", "--missing", metavar="LIST")]
Sheet = Annotated[str | None, _option("The workbook's sheet, by name or number.", "--sheet", metavar="NAME")]
Encoding = Annotated[str | None, _option("The text encoding. Default: UTF-8.", "--encoding", metavar="NAME")]


@app.callback()
def commands() -> None:
    """Find the structure in a data file, and explain it in plain English."""


@app.command(epilog="Example: statistician report examples/airline.csv")
def report(
    context: typer.Context,
    file: File,
    output: Annotated[
        Path | None, _option("Output folder. Default: reports/<file stem>.", "-o", "--output", metavar="DIR")
    ] = None,
    formats: Annotated[
        str, _option("Any of pdf,html,tex, or none. Default: pdf,html.", "--format", metavar="LIST")
    ] = "pdf,html",
    horizon: Annotated[int | None, _option("Steps to forecast.", metavar="N")] = None,
    time: TimeColumn = None,
    value: ValueColumn = None,
    series: SeriesName = None,
    dayfirst: DayFirst = False,
    monthfirst: MonthFirst = False,
    decimal: Decimal = None,
    missing: Missing = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    effort: Annotated[str, _option("quick, normal (default) or thorough.", metavar="LEVEL")] = "normal",
    seed: Annotated[int, _option("Seed for sampling. Default: 0.", metavar="N")] = 0,
    jobs: Annotated[int | None, _option("Cores to use. Default: all.", metavar="N")] = None,
    kernel: Annotated[str | None, _option("Fit this structure, such as 'LIN + SE*PER + WN'.", metavar="EXPR")] = None,
    base: Annotated[str | None, _option("Search only these kernels, such as SE,PER,LIN.", metavar="LIST")] = None,
    criterion: Annotated[str, _option("evidence (default) or bic.", metavar="NAME")] = "evidence",
    transform: Annotated[str, _option("auto (default), none, log, boxcox or logit.", metavar="NAME")] = "auto",
    bounds: Annotated[
        str | None, _option("Limits of the values. Leave a side empty for none.", metavar="LOW,HIGH")
    ] = None,
    no_backtest: Annotated[bool, _option("Skip the backtest.", "--no-backtest")] = False,
) -> None:
    """What is going on in this series, and what comes next?"""
    from statistician.api.series import analyze
    from statistician.api.series_result import DATA_FILES, format_names
    from statistician.report.folder import check_folder, write_folder

    names, limits = format_names(formats), _parse_bounds(bounds)
    data = _read(file, context)
    owner = hashlib.sha256(repr(("report", file.resolve(), data.name)).encode()).hexdigest().encode()
    folder = output or _default_folder(file, owner)
    reports = [f"report.{name}" for name in names]
    check_folder(folder, [*reports, *DATA_FILES])
    with _progress() as progress:
        result = analyze(
            data,
            horizon=horizon,
            kernel=kernel,
            criterion=criterion,
            transform=transform,
            bounds=limits,
            backtest=not no_backtest,
            effort=effort,
            seed=seed,
            jobs=jobs,
            progress=progress,
            **({} if base is None else {"base": base}),
        )
        progress("Writing the report")
        write_folder(folder, {**result.files(names), _OWNER: owner})
    print(result.summary)
    print(f"\nWrote {', '.join(str(folder / name) for name in reports or ['result.json'])}", file=sys.stderr)


@app.command(epilog="Example: statistician read examples/airline.csv")
def read(
    context: typer.Context,
    file: File,
    time: TimeColumn = None,
    value: ValueColumn = None,
    series: SeriesName = None,
    dayfirst: DayFirst = False,
    monthfirst: MonthFirst = False,
    decimal: Decimal = None,
    missing: Missing = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """How was my file understood? Prints the series as CSV, and notes to stderr."""
    from statistician.describe.voice import Voice

    data = _read(file, context)
    print("\n".join([f"Read '{data.name}': {Voice(data).overview}.", *data.notes]), file=sys.stderr)
    rows = zip(data.axis.stamps(data.times), data.values.tolist(), strict=True)
    print("\n".join(["time,value", *(f"{str(t).removesuffix('.0')},{repr(v).removesuffix('.0')}" for t, v in rows)]))


def _read(file: Path, context: typer.Context) -> "Series":
    """Read with the command's own values for every reading option."""
    from statistician.data.options import ReadOptions
    from statistician.data.reader import read_series

    return read_series(file, **{field.name: context.params[field.name] for field in fields(ReadOptions)})


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow console must not cost the user a finished report
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    try:
        app(prog_name="statistician")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _parse_bounds(text: str | None) -> tuple[float | None, float | None] | None:
    if text is None:
        return None
    try:
        sides = ["", ""] if text.strip().lower() == "none" else text.split(",")
        low, high = (None if side.strip().lower() in ("", "none") else float(side) for side in sides)
    except ValueError:
        raise InputError(f"--bounds takes LOW,HIGH, such as 0,100 or 0, for a floor alone; not '{text}'.") from None
    return low, high


def _default_folder(file: Path, owner: bytes) -> Path:
    """reports/<stem>, or the first of <stem>-2, <stem>-3, ... that is free or already this file's."""
    stem = "stdin" if str(file) == "-" else file.stem.strip(". ") or "report"
    folders = (Path("reports", stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1))
    return next(
        folder
        for folder in folders
        if not (folder / "result.json").exists()
        or ((folder / _OWNER).is_file() and (folder / _OWNER).read_bytes() == owner)
    )


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a line for each step anywhere else."""
    if not sys.stderr.isatty():
        yield lambda message: print(message, file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda message: status.update(Text(message, no_wrap=True, overflow="ellipsis"))
