"""What every analysing command does: choose a folder, run with progress, write the files and print the findings."""

import hashlib
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from statistician.api.analyses import ANALYSES, FILE_OPTIONS
from statistician.api.claims import BATCH, Claim, Held, claimed, input_paths
from statistician.api.progress_bar import terminal_bar
from statistician.cli.loading import loading_libraries
from statistician.data.files.content import shown_name, unpacked_name
from statistician.parallel.interrupts import check, interruptible
from statistician.parallel.progress import Step
from statistician.report.ahead import renderer_ahead
from statistician.report.folder import MANIFEST, OWNER, check_folder, write_folder
from statistician.report.locks import locked
from statistician.report.render import format_names

_SUBJECT = ("value", "series", "sheet", "target")  # the options that choose what in a file is analysed


def run_analysis(name: str, params: dict[str, Any]) -> None:
    """A command's parameters are named as its function's keywords."""
    analysis, formats, file = ANALYSES[name], format_names(params["formats"]), Path(params["file"])
    with renderer_ahead(formats, params["jobs"]) as renderer:
        with loading_libraries():
            analysis.check(keywords(params))
            run = analysis.run  # its libraries load before a folder is made
        with output_folder(name, file, params["output"] or params.get("update"), params) as (folder, claim):
            check_folder(folder, analysis.files(formats))
            if (held := Held.within(folder)) and not held.learnt and not claim.owns(folder):
                print(f"Replacing the result for '{held.file.name or 'other data'}' in {folder}", file=sys.stderr)
            with terminal_bar() as progress:
                result = run(file, jobs=params["jobs"], progress=progress, **keywords(params))
                progress(Step("Writing the report", 0.92))
                files = interruptible(result.outputs)(formats, renderer=renderer)
                Claim.of(cast(bytes, files["result.json"]), claim.inputs).check(folder)
                write_folder(folder, {**files, OWNER: claim.owner})
    reports = [f"report.{format}" for format in formats]
    print(result.summary)
    print(f"\nWrote {', '.join(str(folder / name) for name in reports or ['result.json'])}", file=sys.stderr)


def keywords(params: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, and that bear on the result."""
    others = ("file", "output", "formats", "jobs")
    return {name: value for name, value in params.items() if name not in others and value not in (None, (), [])}


@contextmanager
def output_folder(
    command: str, path: Path, given: str | Path | None, params: dict[str, Any]
) -> Iterator[tuple[Path, Claim]]:
    """By default reports/<stem>, or the first of <stem>-2, ... that holds no other result and that no run is using."""
    inputs = input_paths([path, *map(params.get, FILE_OPTIONS)])
    earlier = Held.within(_model_folder(params["update"])) if params.get("update") else None
    name = shown_name(path)

    def claim_on(folder: Path) -> Claim:
        owner = _owner(command, path, folder, params)
        if command.startswith(BATCH):
            return Claim(BATCH, inputs, owner=owner)
        return Claim(command, inputs, name, earlier.learnt if earlier else (), path, owner)

    def is_free(folder: Path) -> bool:
        is_new = not any((folder / name).exists() for name in (OWNER, MANIFEST, "result.json"))
        if params.get("since") and folder.resolve() == _model_folder(params["since"]).resolve():
            return False  # only -o may replace the result that a run is compared with
        return is_new or (claim_on(folder).owns(folder) and not claim_on(folder).objection(folder))

    check()
    if given:
        with claimed(Path(given), claim := claim_on(Path(given))) as folder:
            yield folder, claim
        return
    stem = path.resolve().name if path.is_dir() else unpacked_name(path).stem
    stem = "stdin" if str(path) == "-" else stem.strip(". ") or "report"
    folders = (Path("reports", stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1))
    for folder in filter(is_free, folders):
        with locked(folder) as is_ours:
            if is_ours and is_free(folder):  # still, now that no other run can finish in it
                yield folder, claim_on(folder)
                return


def _model_folder(update: str | Path) -> Path:
    return Path(update).parent if Path(update).name == "result.json" else Path(update)


def _owner(command: str, path: Path, folder: Path, params: dict[str, Any]) -> bytes:
    """The data's place is given both outright and from the folder, so that the two can be moved together."""
    places: list[Path | str] = [path.resolve()]
    with suppress(ValueError):  # on another drive
        places.append(os.path.relpath(path.resolve(), folder.resolve()))
    identities = (repr((command, place, *map(params.get, _SUBJECT))) for place in places)
    return "\n".join(hashlib.sha256(identity.encode()).hexdigest() for identity in identities).encode()
