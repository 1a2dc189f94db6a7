"""The rows of a stream as standardised numbers. A bad row is counted and left blank, and never stops the reading."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statistician.data.files.layout import Body
from statistician.data.notes import count_rows, listing, quoted, row_numbers
from statistician.data.options import ReadOptions
from statistician.data.parsing.cells import MISSING, ONLY_TOTAL, arrow, is_text, matches
from statistician.data.parsing.labels import marks_among_numbers
from statistician.data.parsing.missing import mark_note, missing_marks
from statistician.data.parsing.numbers import Convention, is_numeric, looks_numeric, parse_numbers
from statistician.data.parsing.times import holds_dates
from statistician.data.streams.records import Layout, Lines, Records, split_records
from statistician.data.streams.schema import Column, Schema, category_column, infer_schema, text_column
from statistician.data.streams.stream import Stream
from statistician.errors import InputError

_FARTHEST = 1e50  # standard deviations; the square of more could overflow
_LAST_LINES = 20


@dataclass(frozen=True)
class Faults:
    bad: int = 0
    first: tuple[tuple[int, str], ...] = ()  # the earliest few, each with its line and what is wrong
    skipped: int = 0  # headers, notes and totals

    def __add__(self, other: "Faults") -> "Faults":
        return Faults(self.bad + other.bad, tuple(sorted(self.first + other.first)[:3]), self.skipped + other.skipped)

    def notes(self, what: str = "") -> list[str]:
        notes = [f"{count_rows(self.skipped)} skipped{what} as headers, notes or totals."] * bool(self.skipped)
        if self.bad:
            more = f" The next are in {row_numbers([line for line, _ in self.first[1:]])}." if self.bad > 2 else ""
            other = f" The other is row {self.first[-1][0]}." * (self.bad == 2)
            notes.append(
                f"{count_rows(self.bad)} unreadable{what}, and left out. Row {self.first[0][0]} "
                f"{self.first[0][1]}.{more}{other}"
            )
        return notes


@dataclass(frozen=True)
class Coded:
    x: np.ndarray  # (n, D), with NaN where missing, and all through a bad row
    lines: np.ndarray
    labels: np.ndarray
    faults: Faults


@dataclass(frozen=True)
class NumberStyle:
    mark: str
    missing: tuple[float, ...] = ()
    words: tuple[str, ...] = ()  # that also mean missing

    def read(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which cells are neither a number nor a mark for none."""
        values, faulty = _plain(cells) if self.mark == "point" else None, np.zeros(len(cells), bool)
        if values is None:
            values = self._dressed(text := text_column(cells))
            faulty = np.isnan(values) & ~matches(text, MISSING) & ~text.isin(self.words).to_numpy(bool)
        return np.where(np.isin(values, self.missing) | np.isinf(values), np.nan, values), faulty | np.isinf(values)

    def _dressed(self, text: pd.Series) -> np.ndarray:
        with suppress(InputError):
            return parse_numbers(text, Convention(self.mark)).values
        units = text.str.replace(r"[\d\s.,+\-−()]", "", regex=True)  # they are mixed, so only the commonest counts
        with suppress(InputError):
            return parse_numbers(text.where(units == units[text != ""].mode()[0], ""), Convention(self.mark)).values
        return np.full(len(text), np.nan)


def _plain(cells: pa.Array) -> np.ndarray | None:
    """The fast way, for cells that are all bare numbers or empty."""
    with suppress(pa.ArrowInvalid):
        return pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64()).to_numpy(False)
    return None


@dataclass(frozen=True)
class Coder:
    """From the lines of one file to the columns of a schema."""

    layout: Layout
    schema: Schema
    names: Sequence[str]  # the file's own, for each column of the schema
    styles: dict[str, NumberStyle]
    label: Column | None = None
    notes: list[str] = field(default_factory=list)

    def code(self, part: Lines) -> Coded:
        records = split_records(part, self.layout)
        x, faulty = np.full((2, len(records.lines), len(self.names)), np.nan)
        for j, (name, column) in enumerate(zip(self.names, self.schema.columns, strict=True)):
            x[:, j], faulty[:, j] = self._column(column, records.cells.get(name), self.styles.get(name), len(x))
        bad, skipped = records.broken | faulty.any(1), _not_rows(records, part.last_line)
        x[bad], first = np.nan, []
        for k in np.flatnonzero(bad & ~skipped)[:3]:
            name = self.names[faulty[k].argmax()]
            fault = (
                "is cut short, has too many cells, or is not UTF-8 text"
                if records.broken[k]
                else f"has {quoted(records.cells[name][k].as_py())} in {quoted(name)}"
            )
            first.append((int(records.lines[k]), fault))
        labels = _codes(self.label, records.cells[self.label.name]) if self.label else np.full(len(x), np.nan)
        faults = Faults(int(np.sum(bad & ~skipped)), tuple(first), int(skipped.sum()))
        return Coded(x[~skipped], records.lines[~skipped], labels[~skipped], faults)

    @staticmethod
    def _column(
        column: Column, cells: pa.Array | None, style: NumberStyle | None, n: int
    ) -> tuple[np.ndarray, np.ndarray]:
        if cells is None or style is None:
            return np.full(n, np.nan) if cells is None else _codes(column, cells), np.zeros(n, bool)
        values, faulty = style.read(cells)
        if column.levels:
            return _codes(column, pa.array(values).cast(pa.string())), faulty
        return np.clip((values - column.centre) / column.scale, -_FARTHEST, _FARTHEST), faulty


def _codes(column: Column, cells: pa.Array) -> np.ndarray:
    coded = cells.dictionary_encode()
    texts = text_column(coded.dictionary)
    codes = np.array([*map(column.code, texts)], float)
    return np.where(matches(texts, MISSING) & (codes == len(column.levels)), np.nan, codes)[coded.indices.to_numpy()]


def _not_rows(records: Records, last_line: int) -> np.ndarray:
    """Repeats of the header, and the totals and footnotes at the end. A total's word found higher up is a category."""
    headers = np.all([pc.equal(cells, name).to_numpy(False) for name, cells in records.cells.items()], axis=0)
    if not len(headers) or records.lines[-1] < last_line - _LAST_LINES:
        return headers
    totals = np.any([matches(cells, ONLY_TOTAL) for cells in records.cells.values()], axis=0)
    closing = np.logical_and.accumulate((totals | records.prose)[::-1])[::-1]
    return headers | (closing & ~(totals & totals[~closing].any()))


def coder_for(
    stream: Stream, sample: Lines, options: ReadOptions, label: str | None, ignore: Sequence[str],
    schema: Schema | None = None, what: str = "", partial: bool = False,
) -> Coder:  # fmt: skip
    """With the schema that the sample suggests, or with a given one, which the file must then suit."""
    head, records = stream.head, split_records(sample, stream.layout)
    label = label and head.column(label, "--label")
    taken = [*filter(None, [label]), *(head.column(name, "--ignore") for name in ignore)]
    names = (
        schema.matched(stream.layout.names, taken, what, partial)
        if schema
        else [n for n in records.cells if n not in taken]
    )
    sound = ~records.broken & ~_not_rows(records, sample.last_line)
    cells = {name: own.filter(sound) for name, own in records.cells.items()}
    styles, numbers, notes = {}, {}, []
    for k, name in enumerate(names):
        if not name:
            continue
        text = text_column(cells[name]).rename(name).set_axis(records.lines[sound])
        if _is_number(text, schema.columns[k] if schema else None):
            styles[name], numbers[name], remarks = _style(text, head, options)
            notes += [f"In {quoted(name)}, {remark}" for remark in remarks]
    marks = marks_among_numbers(text_column(cells[name].filter(np.isnan(own))) for name, own in numbers.items())
    if schema is None:
        schema = infer_schema(cells, numbers, taken, marks)
        names = schema.names
    labels = category_column(label, cells[label], marks) if label else None
    return Coder(stream.layout, schema, names, styles, labels, [*head.notes, *notes])


def coder_to_score(stream: Stream, options: ReadOptions, schema: Schema, partial: bool = False) -> Coder:
    sample = next(stream.spread(np.random.default_rng(0))).lines()
    return coder_for(stream, sample, options, None, (), schema, "to score", partial)


def _is_number(text: pd.Series, known: Column | None) -> bool:
    if known is None:
        return is_numeric(text) and not holds_dates(text)
    return bool(looks_numeric(pa.array(known.levels, pa.string())).all())


def _style(text: pd.Series, head: Body, options: ReadOptions) -> tuple[NumberStyle, np.ndarray, list[str]]:
    """Also the sample's values, and notes. The first rows settle the decimal mark, so that a later slip cannot."""
    mark = options.decimal or head.evident_mark if is_text(head.frame[text.name]) else "point"
    values, faulty = NumberStyle(mark := mark or parse_numbers(text, head.convention(None)).mark).read(arrow(text))
    marks = tuple(missing_marks(values, head.remarks, options.missing))
    counts = text[faulty & ~matches(text, r"\pN|(?i)^[-+]?inf")].value_counts()
    words = tuple(counts.index[counts >= max(3, len(text) / 200)])
    notes = [mark_note(one) for one in marks if one in values]
    notes += [f"{listing(words)} recurs, and was read as missing."] * bool(words)
    return NumberStyle(mark, marks, words), np.where(np.isin(values, marks), np.nan, values), notes
