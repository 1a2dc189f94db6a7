"""Compressed files, known by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from statistician.data.notes import listing
from statistician.data.options import check_size
from statistician.errors import InputError

ZIP = b"PK\x03\x04"
ARCHIVE_FAULTS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_CHUNK = 1 << 24


def unpacked(content: bytes) -> bytes:
    """What a compressed file holds, or any other file as it is."""
    if not is_packed(file := io.BytesIO(content)):
        return content
    whole = io.BytesIO()
    for chunk in unpacked_chunks(file):
        check_size(size=whole.tell() + len(chunk))
        whole.write(chunk)
    return whole.getvalue()


def is_packed(file: IO[bytes]) -> bool:
    """A workbook is a zip archive too, but is not meant."""
    try:
        return _opened(file) is not None
    except InputError:
        raise
    except ARCHIVE_FAULTS:
        return False
    finally:
        file.seek(0)


def unpacked_chunks(file: IO[bytes]) -> Iterator[bytes]:
    try:
        inner = _opened(file)
        while chunk := inner.read(_CHUNK):
            yield chunk
    except ARCHIVE_FAULTS:
        raise InputError("The compressed file is damaged, or was cut short.") from None


def _opened(file: IO[bytes]) -> Any:
    start = file.read(10)
    file.seek(0)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.open(file)
    if start.startswith(b"\xfd7zXZ\0"):
        return lzma.open(file)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.CompressedInputStream(pa.py_buffer(file.read()), "zstd")
    return _only_member(zipfile.ZipFile(file)) if start.startswith(ZIP) else None


def _only_member(archive: zipfile.ZipFile) -> IO[bytes] | None:
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if {"[Content_Types].xml", "mimetype", "content.xml"} & set(names):
        return None
    if len(names) != 1:
        raise InputError(f"The zip archive holds {listing(names, 20) or 'no file'}. Unpack it and give one file.")
    return archive.open(names[0])
