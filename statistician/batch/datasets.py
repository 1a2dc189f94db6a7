"""The data sets under a path."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from statistician.data.files.content import FileContent, read_file, unpacked_name
from statistician.data.options import ReadOptions
from statistician.errors import InputError
from statistician.report.folder import read_manifest

SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".rdb"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".ndjson"),
)
_NOT_DATA = ("readme", "license", "licence")


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str  # unique in the batch, and the same in the next run: a path within the folder, or the series' name
    read: Callable[[], tuple[Any, str]]  # what a worker needs, and a hash of it; raises InputError
    file_hash: str = ""  # of the file that it shares with others: while that is unchanged, so is the data set


def find_datasets(path: Path, output: Path, reading: ReadOptions, by_series: bool) -> list[Dataset]:
    if not path.is_dir():
        file = read_file(path)
        return (
            _series_in(file, reading)
            if by_series
            else [Dataset(unpacked_name(path).stem, path.name, lambda: (file, file.sha256))]
        )
    found = [
        Dataset(unpacked_name(file).stem, file.relative_to(path).as_posix(), partial(_file, file))
        for file in _files(path, output)
    ]
    if not found:
        raise InputError(f"There are no data files under '{path}'. Their names must end in {', '.join(SUFFIXES)}.")
    return found


def _file(path: Path) -> tuple[FileContent, str]:
    if path.exists() and not path.is_file():
        raise InputError(f"'{path.name}' is not a regular file.")
    file = read_file(path, shown=path.name)
    return file, file.sha256


def _files(top: Path, output: Path) -> Iterator[Path]:
    """Not hidden files, a spreadsheet's lock files, or anything that statistician wrote."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot open '{error.filename}': {error.strerror}.")

    for place, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(f for f in folders if f[0] != "." and Path(place, f).resolve() != output.resolve())
        ours = read_manifest(Path(place))
        for file in (
            Path(place, name) for name in sorted(names) if name not in ours and not name.startswith((".", "~$"))
        ):
            if unpacked_name(file).suffix.lower() in SUFFIXES and file.stem.lower() not in _NOT_DATA:
                yield file


def _series_in(file: FileContent, reading: ReadOptions) -> list[Dataset]:
    import pyarrow

    from statistician.data.reader import list_series

    def read(call: Callable[[], Any]) -> tuple[Any, str]:
        series = call()
        labels = repr((series.name, series.time_name, series.axis)).encode()
        return series, hashlib.sha256(labels + series.times.tobytes() + series.values.tobytes()).hexdigest()

    listed = list_series(file, **asdict(reading))
    pyarrow.default_memory_pool().release_unused()  # or the reader's scratch space is held for the whole batch
    return [Dataset(name, name, partial(read, call), file.sha256) for name, call in listed]
