"""What calamine does not tell of a sheet: which cells are shown as percentages and, in ods, which are merged."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import product
from typing import Any
from xml.etree import ElementTree

from statistician.data.files.packing import ZIP

Cell = tuple[int, int]  # row and column, from 0
Merge = tuple[Cell, Cell]  # the first and the last

_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))


def is_ods(content: bytes) -> bool:
    return content.startswith(ZIP) and "content.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def read_styling(content: bytes, sheet: Any) -> tuple[set[Cell], list[Merge]]:
    """`sheet` is calamine's, and not empty. Raises ValueError for a damaged workbook."""
    try:
        if not content.startswith(ZIP):
            return _xls_percents(content, sheet), sheet.merged_cell_ranges
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if is_ods(content):
                return _ods_styling(archive.read("content.xml"), sheet)
            styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
        # openpyxl is slow, so it reads only a workbook that has such a format. 9 and 10 are the built-in ones.
        has_percents = re.search(rb'numFmtId="(9|10)"|%', styles)
        return _xlsx_percents(content, sheet) if has_percents else set(), sheet.merged_cell_ranges
    except Exception as error:  # these libraries have no common error for a bad file
        raise ValueError(error) from error


def _scales_by_100(number_format: str) -> bool:
    """A percent sign that is quoted or escaped is only text."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", number_format)


def _xlsx_percents(content: bytes, sheet: Any) -> set[Cell]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about features that it would not write back
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        rows = book[sheet.name].iter_rows(1, sheet.end[0] + 1, 1, sheet.end[1] + 1)
        return {
            (i, j)
            for i, row in enumerate(rows)
            for j, cell in enumerate(row)
            if cell.value is not None and _scales_by_100(cell.number_format)
        }


def _xls_percents(content: bytes, sheet: Any) -> set[Cell]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
    formats = {key for key, one in book.format_map.items() if _scales_by_100(one.format_str or "")}
    own = book.sheet_by_name(sheet.name)
    cells = product(range(min(own.nrows, sheet.end[0] + 1)), range(min(own.ncols, sheet.end[1] + 1)))
    return {cell for cell in cells if book.xf_list[own.cell_xf_index(*cell)].format_key in formats}


def _ods_styling(xml: bytes, sheet: Any) -> tuple[set[Cell], list[Merge]]:
    percents, merges = set[Cell](), list[Merge]()
    if not re.search(rb'"percentage"|-spanned=', xml):
        return percents, merges
    table = next(one for one in ElementTree.XML(xml).iter(f"{_TABLE}table") if one.get(f"{_TABLE}name") == sheet.name)
    for rows, row in _placed(table.iter(f"{_TABLE}table-row"), "rows", sheet.end[0]):
        for columns, cell in _placed(iter(row), "columns", sheet.end[1]):
            if cell.get(f"{_OFFICE}value-type") == "percentage":
                percents.update(product(rows, columns))
            high, wide = (int(cell.get(f"{_TABLE}number-{side}-spanned", 1)) for side in ("rows", "columns"))
            if high * wide > 1:
                merges.append(((rows[0], columns[0]), (rows[0] + high - 1, columns[0] + wide - 1)))
    return percents, merges


def _placed(elements: Iterator[Any], side: str, last: int) -> Iterator[tuple[range, Any]]:
    """One element may stand for several equal rows or columns."""
    place = 0
    for element in elements:
        end = min(place + int(element.get(f"{_TABLE}number-{side}-repeated", 1)), last + 1)
        if end > place:
            yield range(place, end), element
        place = end
