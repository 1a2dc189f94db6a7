"""What a user may say about a file, and how large a file may be."""

from dataclasses import dataclass, fields

from statistician.errors import InputError

MAX_BYTES = 1_000_000_000  # on disk, and again when unpacked
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000

PERIODS = ("hour", "day", "week", "month", "quarter", "year")
AGGREGATES = ("sum", "mean", "count", "last", "none")
TOTALS = ("sum", "count")


@dataclass(frozen=True)
class ReadOptions:
    """Each is needed only when the data are ambiguous. A column is given by name, or by position from 1."""

    time: str | None = None
    value: str | None = None
    series: str | None = None
    dayfirst: bool = False
    monthfirst: bool = False
    decimal: str | None = None
    missing: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    regressor: tuple[str, ...] = ()
    per: str | None = None
    aggregate: str | None = None

    def __post_init__(self) -> None:
        names = [self.regressor] if isinstance(self.regressor, str) else self.regressor or ()
        object.__setattr__(self, "regressor", tuple(names))
        if self.dayfirst and self.monthfirst:
            raise InputError("Give --dayfirst or --monthfirst, not both.")
        try:
            "x".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"There is no text encoding called '{self.encoding}'.") from None
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"--decimal must be point or comma, not '{self.decimal}'.")
        for flag, given, known in (("--per", self.per, PERIODS), ("--aggregate", self.aggregate, AGGREGATES)):
            if given not in (None, *known):
                raise InputError(f"{flag} must be one of {', '.join(known)}, not '{given}'.")

    def for_tables(self) -> "ReadOptions":
        if self.per or self.aggregate:
            raise InputError("--per and --aggregate gather the rows of a series. A table's rows are used as they are.")
        return self

    def flags(self) -> tuple[str, ...]:
        """The same options, as on the command line."""
        given = [(f.name, getattr(self, f.name)) for f in fields(self) if f.name != "regressor"]
        given += [("regressor", name) for name in self.regressor]
        return tuple(f"--{k}" if v is True else f"--{k}={v}" for k, v in given if v is not None and v is not False)


def check_size(rows: int = 0, columns: int = 0, size: int = 0) -> None:
    measures = {"bytes": (size, MAX_BYTES), "rows": (rows, MAX_ROWS), "columns": (columns, MAX_COLUMNS)}
    for name, (amount, limit) in {**measures, "cells": (rows * columns, MAX_CELLS)}.items():
        if amount > limit:
            advice = "Keep only the part that you need, or first average or total the rows by hour or by day."
            raise InputError(f"The data are too large: the limit is {limit:,} {name}. {advice}")
