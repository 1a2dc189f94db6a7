"""A table of any size, read a few megabytes at a time, in order or from all over the file."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.csv

from statistician.data.files.comments import holds_labels
from statistician.data.files.content import FileContent, shown_name
from statistician.data.files.delimited import split_text
from statistician.data.files.frames import from_frame
from statistician.data.files.layout import Body, find_body
from statistician.data.files.packing import is_packed, unpacked_chunks
from statistician.data.files.sources import PARQUET, decode, is_delimited, not_text, open_data, parquet_file
from statistician.data.files.stacking import find_tables
from statistician.data.options import ReadOptions, check_size
from statistician.data.series import Source
from statistician.data.streams.records import LONGEST_RECORD, Layout, Lines
from statistician.errors import InputError

_BLOCK, _BLOCKS_AT_ONCE = 1 << 15, 128
_HEAD_BYTES, _HEAD_LINES = 1 << 20, 100


@dataclass(frozen=True)
class Print:
    """What tells a text from any other, or shows that a longer one begins with it."""

    size: int
    sha256: str


@dataclass(frozen=True)
class Part:
    """Some blocks of a file, which any process on this machine can read for itself."""

    path: Path  # of UTF-8, with \n in each line break
    blocks: np.ndarray  # (B, 4): offset, bytes, first line number, lines
    last_line: int
    text: bytes | None = None

    def loaded(self) -> "Part":
        """With its text, for another machine."""
        texts = []
        with suppress(OSError), self.path.open("rb") as file:
            for offset, size, _, _ in self.blocks:
                file.seek(offset)
                texts.append(file.read(size).removesuffix(b"\n") + b"\n")
        if (text := b"".join(texts)).count(b"\n") != self.blocks[:, 3].sum():
            raise InputError("The file changed while it was being read. Run the command on a copy of it.")
        return replace(self, text=text)

    def lines(self) -> Lines:
        return Lines(self.text or self.loaded().text or b"", self.blocks[:, 2], self.blocks[:, 3], self.last_line)


@dataclass(frozen=True)
class Stream:
    path: Path
    head: Body  # the first rows
    layout: Layout
    blocks: np.ndarray  # as in `Part`
    known_blocks: int  # those that an earlier, shorter version of the file held
    fingerprint: Print
    source: Source | None

    def in_order(self) -> Iterator[Part]:
        return (self._part(self.blocks[k : k + _BLOCKS_AT_ONCE]) for k in range(0, len(self.blocks), _BLOCKS_AT_ONCE))

    def spread(self, rng: np.random.Generator) -> Iterator[Part]:
        """The blocks that are not known, once each. Every part has some from all over the file, which may be sorted."""
        blocks = self.blocks[self.known_blocks :]
        parts = -(-len(blocks) // _BLOCKS_AT_ONCE)
        return (self._part(blocks[k::parts]) for k in rng.permutation(parts))

    def _part(self, blocks: np.ndarray) -> Part:
        return Part(self.path, blocks, int(self.blocks[-1, 2:].sum()) - 1)


@contextmanager
def open_stream(data: Any, options: ReadOptions, known: Sequence[Print] = ()) -> Iterator[Stream]:
    """`data` is as for `open_data`. Anything but a text file in UTF-8 is first copied to a temporary one."""
    options = options.for_tables()
    with ExitStack() as stack:
        try:
            raw, name = _raw(data, stack)
            plain = raw and _unpacked(raw, stack)
            start = plain.read(_HEAD_BYTES) if plain else b""
            if plain and is_delimited(start, options.encoding) and not _is_stacked(start, options):
                file, head, layout, first = _as_it_is(plain, start, options, stack)
            else:
                file, head, layout, first = _rewritten(_bodies(data, plain, start, options), stack)
            blocks, known_blocks, fingerprint = _index(file, first, known)
            digest = fingerprint.sha256 if raw in (file, None) else _hash(raw)
            source = Source(name, digest, options.flags()) if raw else None
            stream = Stream(Path(file.name).resolve(), head, layout, blocks, known_blocks, fingerprint, source)
        except OSError as error:
            raise InputError(
                f"Cannot open '{error.filename or getattr(data, 'name', data)}': {error.strerror}."
            ) from None
        yield stream


def _scratch(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(Path(stack.enter_context(tempfile.TemporaryDirectory()), "rows").open("w+b"))


def _hash(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _raw(data: Any, stack: ExitStack) -> tuple[IO[bytes] | None, str]:
    """A regular file with the data's bytes, and the data's name. Neither, for a Python object."""
    if isinstance(data, FileContent):
        given, name = cast(IO[bytes], io.BytesIO(data.content)), data.name
    elif isinstance(data, str | os.PathLike):
        given = sys.stdin.buffer if str(data) == "-" else stack.enter_context(Path(data).open("rb"))  # noqa: SIM115
        if (name := shown_name(Path(data))) != "-" and Path(data).resolve().is_file():
            return given, name
    else:
        return None, ""
    shutil.copyfileobj(given, file := _scratch(stack))
    file.seek(0)
    return file, name


def _unpacked(raw: IO[bytes], stack: ExitStack) -> IO[bytes]:
    if not is_packed(raw):
        return raw
    (file := _scratch(stack)).writelines(unpacked_chunks(raw))
    file.seek(0)
    return file


def _is_stacked(start: bytes, options: ReadOptions) -> bool:
    """Whether tables with different headers begin in the file's first part, so that it must be read whole."""
    with suppress(InputError):
        return len(find_tables(split_text(start.decode(options.encoding or "utf-8", "ignore").lstrip("\ufeff")))) > 1
    return False


def _as_it_is(
    file: IO[bytes], start: bytes, options: ReadOptions, stack: ExitStack
) -> tuple[IO[bytes], Body, Layout, tuple[int, int]]:
    """Also the offset and the line number of the first row."""
    if options.encoding or b"\n" not in start:
        file.seek(0)
        text, file = io.TextIOWrapper(file, options.encoding or "utf-8"), _scratch(stack)
        try:
            while chunk := text.read(_HEAD_BYTES):
                file.write(chunk.encode())
        except UnicodeError:
            raise not_text(options.encoding) from None
        finally:
            text.detach()
    file.seek(0)
    lines = list(iter(io.BytesIO(file.read(_HEAD_BYTES)).readline, b""))
    comments = sum(line.lstrip().startswith((b"#", b"%", b"//")) for line in lines)
    opening = b"".join(lines[: comments + _HEAD_LINES])
    whole = len(lines) <= comments + _HEAD_LINES and len(opening) < _HEAD_BYTES
    head = find_body(split_text(decode(opening if whole else opening[: _record_end(opening)], None)))
    first = int(head.frame.index[0])
    offset = sum(map(len, lines[: first - 1])) or 3 * opening.startswith(b"\xef\xbb\xbf")
    head.notes = [note for note in head.notes if "skipped below" not in note]
    label_first = holds_labels(head.frame.columns[0], head.frame.iloc[:, 0].tolist())
    return file, head, Layout(str(head.delimiter), tuple(head.frame), tuple(head.places), label_first), (offset, first)


def _bodies(data: Any, file: IO[bytes] | None, start: bytes, options: ReadOptions) -> Iterator[Body]:
    if file and start.startswith(PARQUET):
        with parquet_file(file) as parquet:
            yield from (from_frame(batch.to_pandas(date_as_object=False)) for batch in parquet.iter_batches())
    elif file:
        check_size(size=file.seek(0, os.SEEK_END))
        file.seek(0)
        yield open_data(FileContent("", file.read(), ""), options)[0]
    else:
        yield open_data(data, options)[0]


def _rewritten(bodies: Iterator[Body], stack: ExitStack) -> tuple[IO[bytes], Body, Layout, tuple[int, int]]:
    """Each line ends in a filler, so that a row with no values still counts."""
    file, head = _scratch(stack), None
    for body in bodies:
        head = head or replace(body, frame=body.frame.iloc[:_HEAD_LINES])
        columns = [pa.array(c.astype(str) if c.dtype.kind in "mMc" else c) for _, c in body.frame.items()]
        table = pa.table([pa.repeat(0, len(body.frame)), *columns], ["", *body.frame])
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
    if head is None:
        raise InputError("There are no data rows.")
    return (
        file,
        head,
        Layout(",", tuple(head.frame), tuple(range(1, head.frame.shape[1] + 1))),
        (0, head.frame.index[0]),
    )


def _record_end(text: bytes) -> int:
    """Just past the last line break that is not inside quotation marks, if one is near. Otherwise past the last."""
    ends = [end := text.rfind(b"\n")]
    quotes = text.count(b'"', 0, end)
    while quotes % 2 and len(ends) < LONGEST_RECORD and ends[-1] > 0:
        ends.append(text.rfind(b"\n", 0, ends[-1]))
        quotes -= text.count(b'"', max(ends[-1], 0), ends[-2])
    return 1 + (end if quotes % 2 or ends[-1] < 0 else ends[-1])


def _index(file: IO[bytes], first: tuple[int, int], known: Sequence[Print]) -> tuple[np.ndarray, int, Print]:
    (offset, line), size, blocks, known_blocks = first, file.seek(0, os.SEEK_END), [], 0
    file.seek(0)
    digest = hashlib.sha256(file.read(offset))
    for stop in sorted({size, *(one.size for one in known if offset < one.size < size)}):
        while offset < stop:
            text = file.read(min(_BLOCK, stop - offset))
            text += file.readline(_HEAD_BYTES) if not text.endswith(b"\n") else b""
            if offset + len(text) < stop:
                text = text[: _record_end(text) or None]
                file.seek(offset + len(text))
            # An earlier version may have lacked its last line break.
            (earlier := digest.copy()).update(text[: stop - offset])
            digest.update(text)
            blocks.append((offset, len(text), line, text.count(b"\n") + (not text.endswith(b"\n"))))
            offset, line = offset + len(text), line + blocks[-1][3]
            if offset >= stop and Print(stop, earlier.hexdigest()) in known:
                known_blocks = len(blocks)
    return np.array(blocks), known_blocks, Print(offset, digest.hexdigest())
