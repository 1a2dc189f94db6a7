"""What every analysing command does: choose a folder, run with progress, write the files and print the findings."""

import hashlib
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from statistician.api.analyses import ANALYSES
from statistician.report.folder import MANIFEST, OWNER, check_folder, write_folder
from statistician.report.render import format_names

_SUBJECT = ("value", "series", "sheet", "target")  # the options that choose what in a file is analysed


def run_analysis(name: str, params: dict[str, Any]) -> None:
    """A command's parameters are named as its function's keywords."""
    analysis, formats, file = ANALYSES[name], format_names(params["formats"]), Path(params["file"])
    analysis.check(keywords(params))
    folder, owner = choose_folder(name, file, params["output"] or params.get("update"), params)
    reports = [f"report.{format}" for format in formats]
    check_folder(folder, [*reports, *analysis.tables, "arrays.npz", "result.json"])
    with _progress() as progress:
        result = analysis.run(file, jobs=params["jobs"], progress=progress, **keywords(params))
        progress("Writing the report")
        write_folder(folder, {**result.outputs(formats), OWNER: owner})
    print(result.summary)
    print(f"\nWrote {', '.join(str(folder / name) for name in reports or ['result.json'])}", file=sys.stderr)


def keywords(params: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, and that bear on the result."""
    others = ("file", "output", "formats", "jobs")
    return {name: value for name, value in params.items() if name not in others and value not in (None, (), [])}


def choose_folder(command: str, path: Path, given: str | Path | None, params: dict[str, Any]) -> tuple[Path, bytes]:
    """By default reports/<stem>, or the first of <stem>-2, ... that holds no other result. Also the owner's mark."""
    identity = repr((command, path.resolve(), *map(params.get, _SUBJECT)))
    owner = hashlib.sha256(identity.encode()).hexdigest().encode()
    stem = (
        "stdin" if str(path) == "-" else (path.resolve().name if path.is_dir() else path.stem).strip(". ") or "report"
    )

    def is_free(folder: Path) -> bool:
        if (folder / OWNER).is_file():
            return (folder / OWNER).read_bytes() == owner
        return not any((folder / name).exists() for name in (MANIFEST, "result.json"))

    folders = (Path("reports", stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1))
    return Path(given) if given else next(filter(is_free, folders)), owner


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
