"""Whether a run may write to a folder: never over its own input, another command's work, or an accumulated model."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from statistician.api.analyses import ANALYSES
from statistician.errors import InputError
from statistician.report.folder import ADVICE, OWNER, read_manifest
from statistician.report.locks import locked

BATCH = "batch"
BATCH_RECORD = ".statistician-batch.json"  # in the folder of each data set


class _File(msgspec.Struct, frozen=True):
    name: str | None = None
    sha256: str = ""


class _Data(msgspec.Struct, frozen=True):
    source: _File | None = None


class _Learner(msgspec.Struct, frozen=True):
    files: tuple[_File, ...] = ()


class Held(msgspec.Struct, frozen=True):
    """The little of a result.json that says whose it is."""

    analysis: str
    data: _Data = _Data()
    source: _File | None = None
    learner: _Learner = _Learner()

    @property
    def file(self) -> _File:
        return self.source or self.data.source or _File()

    @property
    def learnt(self) -> tuple[str, ...]:
        """A hash of each table that a density model has learnt, in order."""
        return tuple(file.sha256 for file in self.learner.files)

    @staticmethod
    def of(text: bytes) -> "Held":
        return msgspec.json.decode(text, type=Held)

    @staticmethod
    def within(folder: Path) -> "Held | None":
        with suppress(OSError, msgspec.DecodeError):
            return Held.of((folder / "result.json").read_bytes()) if (folder / "result.json").is_file() else None
        return None


@dataclass(frozen=True)
class Claim:
    """What a run will write, as far as is known."""

    command: str  # an analysis, or BATCH for an index
    inputs: tuple[Path, ...]
    name: str | None = None  # of the data file
    learnt: tuple[str, ...] = ()  # as in `Held`
    to_learn: Path | None = None  # a file that is not yet among those
    owner: bytes = b""  # for OWNER: hashes, a line each, of which any one identifies the run
    in_batch: bool = False

    @staticmethod
    def of(result: bytes, inputs: tuple[Path, ...], in_batch: bool = False) -> "Claim":
        """For a finished run, from its result.json."""
        held = Held.of(result)
        return Claim(held.analysis, inputs, held.file.name, held.learnt, in_batch=in_batch)

    def owns(self, folder: Path) -> bool:
        with suppress(OSError):
            return (folder / OWNER).is_file() and bool({*(folder / OWNER).read_bytes().split()} & {*self.owner.split()})
        return False

    def check(self, folder: Path) -> None:
        if objection := self.objection(folder):
            raise InputError(objection)

    def objection(self, folder: Path) -> str | None:
        """Only files that statistician wrote are at stake: `write_folder` replaces no others."""
        names = [name for name in read_manifest(folder) if (folder / name).exists()]
        for name in names:
            if any(_is_same_file(folder / name, path) for path in self.inputs):
                return f"{folder / name} is this run's input, and writing to {folder} would lose it. Please {ADVICE}."
        held = Held.within(folder) if "result.json" in names else None
        if other := self._other_work(folder, names, held):
            return f"{folder} holds {other}, which this run would replace. Delete the folder, or {ADVICE}."
        if held and held.learnt and not self._keeps_model(held):
            tables = f"{len(held.learnt):,} tables" if held.learnt[1:] else f"'{held.file.name or 'other data'}'"
            return (
                f"{folder} holds a density model of {tables}, which this run would lose. Add to it with "
                f"--update {folder}. To start afresh, delete the folder, or {ADVICE}."
            )
        return None

    def _other_work(self, folder: Path, names: list[str], held: Held | None) -> str | None:
        if held and held.analysis != self.command:
            return f"a result of `{held.analysis}`"
        if held:
            is_foreign = not self.in_batch and not held.learnt and held.file.name != self.name
            return "a result of a batch" if is_foreign and (folder / BATCH_RECORD).exists() else None
        if {*names} <= {OWNER, "index.html", "summary.csv"}:  # nothing, or a batch's
            if self.command != BATCH:
                return "a batch" if names else None
            # One in which every data set failed may be run again with its options put right.
            is_foreign = bool(names) and not self.owns(folder)
            return "another batch" if is_foreign and any(folder.glob(f"*/{BATCH_RECORD}")) else None
        tables = {name for name in names if name.endswith(".csv")}  # result.json has been deleted or damaged
        is_foreign = self.command == BATCH or not tables <= {*ANALYSES[self.command].tables}
        return "another command's files" if is_foreign else None

    def _keeps_model(self, held: Held) -> bool:
        """The rows behind a model may be gone, so it gives way only to its continuation, or to the same run again."""
        if self.learnt[: len(held.learnt)] == held.learnt:
            return True
        if len(held.learnt) == 1:
            return len(self.learnt) + bool(self.to_learn) == 1 and self.name == held.file.name
        if self.to_learn is None or self.learnt != held.learnt[:-1]:
            return False
        if not self.to_learn.is_file():
            return True  # a pipe can be read only once, so it is judged when it has been
        with self.to_learn.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == held.file.sha256


@contextmanager
def claimed(folder: Path, claim: Claim) -> Iterator[Path]:
    """Keep other runs out of a folder that this one may write to."""
    with locked(folder) as is_ours:
        if not is_ours:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or {ADVICE}.")
        claim.check(folder)
        yield folder


def input_paths(data: Iterable[Any]) -> tuple[Path, ...]:
    """The files among some data. Standard input may have been redirected from one."""
    paths = (Path(one) for one in data if isinstance(one, str | os.PathLike))
    return tuple(Path("/dev/stdin") if str(path) == "-" else path.absolute() for path in paths)


def _is_same_file(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
