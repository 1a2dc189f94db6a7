"""The wording shared by the reader's notes and refusals."""

from collections.abc import Iterable, Sequence


def count_rows(count: int) -> str:
    """`1 row was` or `3 rows were`."""
    return "1 row was" if count == 1 else f"{count:,} rows were"


def quoted(text: object, most: int = 40) -> str:
    text = " ".join(str(text).split())
    return f"'{text if len(text) <= most else text[: most - 1] + '…'}'"


def listing(items: Iterable[object], most: int = 3) -> str:
    """`'a', 'b', 'c' and 4 more`, each item once."""
    distinct = list(dict.fromkeys(items))
    shown = [quoted(item, 80 if most > 3 else 40) for item in distinct[:most]]
    return _joined(shown, len(distinct) - most)


def row_numbers(rows: Sequence[int]) -> str:
    """`row 3`, or `rows 3, 8, 9 and 2 more`. Rows count from the top of the file."""
    distinct = list(dict.fromkeys(rows))
    return ("row " if len(distinct) == 1 else "rows ") + _joined([str(row) for row in distinct[:3]], len(distinct) - 3)


def _joined(shown: list[str], more: int) -> str:
    shown = [*shown, f"{more:,} more"] if more > 0 else shown
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
