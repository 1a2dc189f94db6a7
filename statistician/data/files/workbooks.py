"""The visible sheets of a workbook, as grids of the text that a person sees in them."""

import io
import re
import zipfile
from datetime import date, datetime, time
from typing import Any

import pandas as pd

from statistician.data.files.layout import Grid
from statistician.data.files.packing import ARCHIVE_FAULTS, ZIP
from statistician.data.files.styling import Merge, is_ods, read_styling
from statistician.data.notes import listing, quoted
from statistician.data.options import check_size
from statistician.data.parsing.numbers import WORKBOOK
from statistician.errors import InputError

OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_FILLED_CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)'  # one that is only formatted holds nothing


def read_sheets(content: bytes, wanted: str | None) -> tuple[dict[str, Grid], int]:
    """Also how many sheets are visible. A hidden one is read only when it is asked for by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(ZIP):
            _check_unpacked_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        tables = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in tables if sheet.visible == SheetVisibleEnum.Visible]
        grids = {}
        for name in visible if wanted is None else [_named(wanted, [sheet.name for sheet in tables], visible)]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods(content))
            check_size(*(last + 1 for last in sheet.end or ()))
            rows = sheet.to_python(skip_empty_area=False)
            percents, merges = read_styling(content, sheet) if rows else (set(), [])
            texts = [[cell_text(cell, (i, j) in percents) for j, cell in enumerate(row)] for i, row in enumerate(rows)]
            for merge in merges:
                _spread(texts, rows, merge)
            grids[name] = Grid(pd.DataFrame(texts, index=range(1, len(rows) + 1)), [], WORKBOOK)
    except InputError:
        raise
    except (CalamineError, *ARCHIVE_FAULTS):
        # calamine gives one error for all of these, its own limit on an ods sheet's cells included.
        raise InputError(
            "The file is not a workbook that can be opened: it is damaged, locked, too large or of another kind."
        ) from None
    return grids, len(visible)


def cell_text(cell: Any, as_percent: bool = False) -> str:
    if as_percent and type(cell) in (int, float):
        return cell_text(float(f"{100 * cell:.15g}")) + "%"
    if isinstance(cell, float):
        # The exponent keeps a true number such as 1.234 from being taken for 1,234.
        text = repr(float(cell))
        return str(int(cell)) if cell.is_integer() else f"{text}e0" if re.search(r"\.\d{3}$", text) else text
    if isinstance(cell, datetime):  # workbooks store times as fractions of a day, a hair off the second
        return pd.Timestamp(cell).round("10ms").isoformat()
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _named(wanted: str, names: list[str], visible: list[str]) -> str:
    found = [name for name in names if name.casefold() == str(wanted).casefold()]
    found += [name for number, name in enumerate(visible, 1) if str(number) == str(wanted)]
    if not found:
        raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {listing(visible, 20)}.")
    return found[0]


def _spread(texts: list[list[str]], rows: list[list[Any]], merge: Merge) -> None:
    """A merged label holds for all its cells. A merged amount counts once, and a title stays one cell."""
    (top, left), (bottom, right) = merge
    if top >= len(texts) or left >= len(texts[top]):
        return
    is_amount = type(rows[top][left]) in (int, float)
    if is_amount and any(texts[top][:left]):
        return
    if right > left and (is_amount or not any([*texts[top][:left], *texts[top][right + 1 :]])):
        return
    for row in texts[top : bottom + 1]:
        row[left : right + 1] = [texts[top][left]] * len(row[left : right + 1])


def _check_unpacked_size(content: bytes) -> None:
    """A small workbook can unpack to a huge one, or hold one far cell that makes its sheet huge."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(size=sum(entry.file_size for entry in archive.infolist()))
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            rows, letters = 0, set()
            for cell in re.finditer(_FILLED_CELL, archive.read(name)):
                rows = max(rows, int(cell[2]))
                letters.add(cell[1])
            last = max(letters, key=lambda found: (len(found), found), default=b"")
            check_size(rows, sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1])))
