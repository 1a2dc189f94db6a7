"""One run to a folder at a time. The system drops the lock of a process that is killed."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from statistician.report.folder import check_folder, plain_errors

LOCK = ".statistician-lock"


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """False if another run has the folder. The folders made for the lock go with it, if they are still empty."""
    made: list[Path] = []
    path, handle = folder / LOCK, None
    try:
        with plain_errors(folder):
            while handle is None:
                check_folder(folder, [])
                made += takewhile(lambda one: not one.exists(), (folder, *folder.parents))
                with suppress(FileNotFoundError):  # a run that failed has just removed its empty folder
                    folder.mkdir(parents=True, exist_ok=True)
                    handle = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
                if handle is not None and (is_ours := _take(handle)) and not _is_at(handle, path):
                    os.close(handle)  # the last holder removed this file after it was opened here
                    handle = None
        try:
            yield is_ours
        finally:
            if is_ours:
                if sys.platform == "win32":  # which removes no open file
                    os.close(handle)
                    handle = None
                with suppress(OSError):
                    path.unlink()
    finally:
        if handle is not None:
            os.close(handle)
        for one in made:
            with suppress(OSError):
                one.rmdir()


def _take(handle: int) -> bool:
    """On a file system that has no locks, every run takes it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


def _is_at(handle: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(handle), path.stat())
    except FileNotFoundError:
        return False
