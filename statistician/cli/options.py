"""The options that commands share, so that each means the same everywhere."""

from pathlib import Path
from typing import Any

from click import Argument, Option
from click import Path as PathType

from statistician.errors import InputError

PATH = PathType(path_type=Path)


def option(names: str, metavar: str, text: str, kind: Any = str, **settings: Any) -> Option:
    return Option(names.split(), metavar=metavar, help=text, type=kind, **settings)


def question(names: str, metavar: str, text: str, kind: Any = str) -> Option:
    """A second one is refused, where click would drop the first in silence."""

    def only(_: Any, parameter: Any, values: tuple) -> Any:
        if len(values) > 1:
            raise InputError(f"--{parameter.name} can be given only once.")
        return values[0] if values else None

    return option(names, metavar, text, kind, multiple=True, callback=only)


def flag(name: str, text: str, default: bool = False) -> Option:
    return Option([name], help=text, is_flag=True, default=default)


FILE = Argument(["file"], type=PATH, help="The data file, or - for standard input.")
OUTPUT = option("-o --output", "DIR", "Output folder. Default: reports/<file stem>.", PATH)
FORMATS = option("--format formats", "LIST", "Any of pdf,html,tex, or none. Default: pdf,html.", default="pdf,html")
EFFORT = option("--effort", "LEVEL", "quick, normal (default) or thorough.")
SEED = option("--seed", "N", "Seed for random draws. Default: 0.", int)
JOBS = option("--jobs", "N", "Cores to use. Default: all.", int)
SCHEDULER = option("--scheduler", "ADDRESS", "Run on the Dask cluster at this address.")
WORDS = (
    option("--title", "TEXT", "The report's title."),
    option("--unit", "TEXT", "The unit of the values, such as kWh or $."),
)

TIME = option("--time", "COL", "The column of times.")
SEQUENCE = option("--sequence", "COL", "The column that names each recording.")
DATE_ORDER = flag("--dayfirst", "01/02/2024 is 1 February."), flag("--monthfirst", "01/02/2024 is 2 January.")
READING = (
    option("--decimal", "MARK", "The decimal mark: point or comma."),
    option("--missing", "LIST", "Numbers that mean missing, or none."),
    option("--sheet", "NAME", "The workbook's sheet, by name or number."),
    option("--encoding", "NAME", "The text encoding. Default: UTF-8."),
)

LABEL = option("--label", "COL", "A column that colours plots and is never fitted.")
HORIZON = option("--horizon", "N", "Steps to forecast.", int)
PREDICT = option("--predict", "FILE", "Other rows to apply the model to.", PATH)
IGNORE = option("--ignore", "COL", "A column to drop. Repeatable.", multiple=True)
