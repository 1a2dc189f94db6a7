"""A file's bytes, which can travel to a machine that cannot see the file."""

import hashlib
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from statistician.data.options import check_size
from statistician.errors import InputError


@dataclass(frozen=True)
class FileContent:
    name: str
    content: bytes
    sha256: str


def shown_name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


def unpacked_name(path: Path) -> Path:
    """`sales.csv` for `sales.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip") else path


def read_file(path: Path, shown: str | None = None) -> FileContent:
    """`-` is standard input. `shown` stands for the path in a message."""
    try:
        if str(path) != "-":
            check_size(size=path.stat().st_size)
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            chunks = []
            while chunk := stream.read(1 << 24):  # a pipe has no size to ask for
                chunks.append(chunk)
                check_size(size=sum(map(len, chunks)))
    except OSError as error:
        raise InputError(f"Cannot open '{shown or path}': {error.strerror}.") from None
    content = b"".join(chunks)
    return FileContent(shown_name(path), content, hashlib.sha256(content).hexdigest())
