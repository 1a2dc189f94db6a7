"""Which folder each data set has, and whether the work in it is finished.

A folder's record is cleared before its files are written and filled in after, so no crash leaves it claiming too much.
"""

import hashlib
import itertools
import re
import shutil
import unicodedata
from contextlib import suppress
from pathlib import Path

import msgspec

from statistician.api.claims import BATCH_RECORD, Claim, claimed
from statistician.batch.datasets import Dataset
from statistician.batch.work import Done
from statistician.errors import InputError
from statistician.facts.digest import Digest
from statistician.report.folder import MANIFEST, plain_errors, write_folder

_RESERVED = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\w")  # by Windows


class Record(msgspec.Struct):
    source: str  # hashed, because the folder may be forwarded
    settings: str = ""
    hashes: tuple[str, ...] = ()  # of the data, and of the file that they came from
    manifest: str = ""
    sizes: dict[str, int] = {}
    digest: Digest | None = None
    warning: str = ""


class Ledger:
    def __init__(self, output: Path, datasets: list[Dataset], settings: str) -> None:
        self.output, self.settings = output, settings
        with plain_errors(output):
            present = [path for path in output.glob("*") if not path.is_dir() or any(path.iterdir())]
        known = _folders_by_source(present)
        taken = {path.name.casefold() for path in present}
        self.folders: dict[str, str] = {}
        counters: dict[str, itertools.count] = {}
        for dataset in datasets:
            stem = _folder_name(dataset.name)
            numbers = counters.setdefault(stem.casefold(), itertools.count(1))
            names = (stem if number == 1 else f"{stem}-{number}" for number in numbers)
            folder = known.get(_hash(dataset.source)) or next(name for name in names if name.casefold() not in taken)
            self.folders[dataset.source] = folder
            taken.add(folder.casefold())

    def folder(self, dataset: Dataset) -> Path:
        return self.output / self.folders[dataset.source]

    def finished(self, dataset: Dataset) -> Record | None:
        """The record of earlier work on the same data with the same settings, if its files are all still there."""
        folder = self.folder(dataset)
        record = _read(folder)
        with suppress(OSError, ValueError):  # a file has gone, or the data can no longer be read
            if (
                record
                and record.settings == self.settings
                and record.manifest == _hash((folder / MANIFEST).read_text("utf-8"))
                and all((folder / name).stat().st_size == size for name, size in record.sizes.items())
                and ((dataset.file_hash and dataset.file_hash in record.hashes) or dataset.read()[1] in record.hashes)
            ):
                return record
        return None

    def write(self, dataset: Dataset, data_hash: str, done: Done, inputs: tuple[Path, ...]) -> None:
        folder, source = self.folder(dataset), _hash(dataset.source)
        with claimed(folder, Claim.of(done.files["result.json"], inputs, in_batch=True)), plain_errors(folder):
            (folder / BATCH_RECORD).write_bytes(msgspec.json.encode(Record(source)))
            for staging in folder.glob(".statistician-" + "[0-9a-f]" * 32):  # left by a killed run
                shutil.rmtree(staging)
            write_folder(folder, done.files)
            manifest, sizes = _hash((folder / MANIFEST).read_text("utf-8")), {k: len(v) for k, v in done.files.items()}
            hashes = data_hash, dataset.file_hash
            record = Record(source, self.settings, hashes, manifest, sizes, done.digest, done.warning)
            (folder / BATCH_RECORD).write_bytes(msgspec.json.encode(record))


def earlier_results(batch: Path, datasets: list[Dataset]) -> dict[str, Path]:
    """By source, the folder that each data set has in an earlier batch, if it has one."""
    with plain_errors(batch):
        known = _folders_by_source(list(batch.glob("*")))
    found = {one.source: batch / name for one in datasets if (name := known.get(_hash(one.source)))}
    if not found:
        holds = "a batch of other data sets" if known else "no batch"
        raise InputError(f"--since needs the output of an earlier batch of these data, and '{batch}' holds {holds}.")
    return found


def _folders_by_source(paths: list[Path]) -> dict[str, str]:
    return {record.source: path.name for path in sorted(paths) if (record := _read(path))}


def _read(folder: Path) -> Record | None:
    with suppress(OSError, msgspec.DecodeError):
        return None if folder.is_symlink() else msgspec.json.decode((folder / BATCH_RECORD).read_bytes(), type=Record)
    return None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _folder_name(name: str) -> str:
    """Letters, digits and dashes, which every file system takes, and never a name of the batch's own files."""
    kept = "".join(
        c if unicodedata.category(c)[0] in "LMN" or c == "_" else " " for c in unicodedata.normalize("NFC", name)
    )
    stem = "-".join(kept.split())[:60].strip("-_") or "series"
    return f"{stem}-data" if _RESERVED.fullmatch(stem) else stem
