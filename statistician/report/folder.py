"""Writing a report's files without harming an earlier report or anything of the user's.

A hidden manifest holds the hash of each file written. A file is ours only while it still has that hash.
"""

import hashlib
import json
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from statistician.errors import InputError
from statistician.parallel.interrupts import check, finishing

MANIFEST = ".statistician-files.json"
OWNER = ".statistician-source"  # a hash of the command and the data that a folder was written for
_WRITTEN_LAST = "result.json"
ADVICE = "choose another output folder with -o"

Hashes = dict[str, list[str]]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Raise InputError unless files with these relative names can be written. Changes nothing."""
    with plain_errors(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if _is_present(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Move it, or {ADVICE}.")
        recorded = read_manifest(folder)
        for name in names:
            _check_replaceable(folder, name, recorded)
        tempfile.TemporaryFile(dir=nearest).close()  # the only test of permission that holds on every system


def write_folder(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    """Write all the files or none, and remove those of an earlier run that are now out of date."""
    check_folder(folder, files)
    with finishing(), plain_errors(folder):
        recorded = read_manifest(folder)
        ours = {name: hashes for name, hashes in recorded.items() if _is_unchanged(folder, name, hashes)}
        staging = folder / f".statistician-{uuid.uuid4().hex}"
        staging.mkdir(parents=True)
        try:
            _stage(folder, staging, files, ours)
            check()
            _swap_in(folder, staging, files, ours)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _remove_empty_folders(folder, [*ours, *files])


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}. Fix that, or {ADVICE}.") from error


def _check_replaceable(folder: Path, name: str, recorded: Hashes) -> None:
    if not _is_plain_name(name):
        raise ValueError(f"Expected a relative file name inside the folder, but got {name!r}.")
    path = folder / name
    if obstacle := _obstacle(folder, name):
        raise InputError(f"{obstacle} is in the way: it is a link or a file, not a folder. Move it, or {ADVICE}.")
    if not _is_present(path):
        return
    if name not in recorded:
        raise InputError(f"{path} already exists, and statistician did not write it. Move it, or {ADVICE}.")
    if not _is_unchanged(folder, name, recorded[name]):
        raise InputError(f"{path} has been changed since statistician wrote it. Move or delete it, or {ADVICE}.")


def _is_plain_name(name: str) -> bool:
    # Windows ignores trailing dots and spaces, and reads ":" and "\" as parts of a path.
    parts_are_plain = all(part and part == part.rstrip(". ") for part in name.split("/"))
    return parts_are_plain and name.isprintable() and not set(name) & set("\\:") and name != MANIFEST


def _is_present(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _subfolders(folder: Path, name: str) -> list[Path]:
    """The folders between `folder` and the file, innermost first."""
    return [folder / parent for parent in PurePosixPath(name).parents[:-1]]


def _obstacle(folder: Path, name: str) -> Path | None:
    """Whatever stands where the file needs a real subfolder. Resolving also detects Windows junctions."""
    for path in reversed(_subfolders(folder, name)):
        if _is_present(path) and not (path.is_dir() and path.resolve() == path.parent.resolve() / path.name):
            return path
    return None


def _is_unchanged(folder: Path, name: str, hashes: list[str]) -> bool:
    path = folder / name
    with suppress(OSError):
        return not (_obstacle(folder, name) or path.is_symlink()) and path.is_file() and _hash(path) in hashes
    return False


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Hashes:
    """A manifest that is missing, damaged or a link claims no files. A killed run leaves the old hash, then the new."""
    path = folder / MANIFEST
    if path.is_symlink() or not path.is_file():
        return {}
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return {}
    if not isinstance(entries, dict):
        return {}
    return {name: hashes for name, hashes in entries.items() if _is_plain_name(name) and isinstance(hashes, list)}


def _stage(folder: Path, staging: Path, files: Mapping[str, bytes | Path], ours: Hashes) -> None:
    """Do all the writing that could fail for lack of space, before anything is replaced."""
    for name, content in files.items():
        path = _with_parent(staging / "new" / name)
        shutil.copyfile(content, path) if isinstance(content, Path) else path.write_bytes(content)
    for name in ours:
        shutil.copy2(folder / name, _with_parent(staging / "old" / name))
    new = {name: [_hash(staging / "new" / name)] for name in files}
    both = {name: ours.get(name, []) + new.get(name, []) for name in ours | new}
    for stage, hashes in (("during", both), ("after", new)):
        (staging / stage).write_bytes(json.dumps(hashes, indent=1, sort_keys=True).encode() + b"\n")


def _swap_in(folder: Path, staging: Path, names: Collection[str], ours: Collection[str]) -> None:
    # Until the end the manifest claims both versions, so the next run can finish the work of one that was killed.
    (staging / "during").replace(folder / MANIFEST)
    touched = []
    try:
        for name in ours:
            if name not in names:
                touched.append(name)
                (folder / name).unlink()
        for name in sorted(names, key=lambda name: name == _WRITTEN_LAST):
            touched.append(name)
            (staging / "new" / name).replace(_with_parent(folder / name))
    except BaseException:
        for name in reversed(touched):
            with suppress(OSError):
                if name in ours:
                    (staging / "old" / name).replace(folder / name)
                else:
                    (folder / name).unlink()
        raise
    (staging / "after").replace(folder / MANIFEST)


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _remove_empty_folders(folder: Path, names: Iterable[str]) -> None:
    for path in sorted({path for name in names for path in _subfolders(folder, name)}, reverse=True):
        with suppress(OSError):
            path.rmdir()
