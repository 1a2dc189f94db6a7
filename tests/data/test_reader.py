"""The reader on every kind of source, on random layouts, and at its limits."""

import io
import json
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from places import TESTS

from statistician import InputError
from statistician.data import options
from statistician.data.parsing.cells import TEXT
from statistician.data.parsing.dates import parse_any_dates, parse_dates
from statistician.data.reader import list_series, read_series
from statistician.data.tables.table import read_table

INPUTS = TESTS / "inputs"
MONTHS = pd.date_range("2021-01-01", periods=14, freq="MS")
SALES = pd.DataFrame({"Month": MONTHS, "Sales": 1.234 + np.arange(14)})


def assert_is_sales(series):
    np.testing.assert_array_equal(series.times, MONTHS)
    np.testing.assert_allclose(series.values, SALES.Sales)


def write_xls(path):
    book = xlwt.Workbook()
    sheet, date = book.add_sheet("Data"), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    for column, name in enumerate(SALES):
        sheet.write(0, column, name)
    for row, (month, value) in enumerate(SALES.itertuples(index=False), 1):
        sheet.write(row, 0, month.to_pydatetime(), date)
        sheet.write(row, 1, value)
    book.save(path)


WRITERS = {
    "a.xlsx": lambda path: SALES.to_excel(path, index=False, startrow=2, startcol=1),
    "a.ods": lambda path: SALES.to_excel(path, index=False, engine="odf"),
    "a.xls": write_xls,
    "a.parquet": SALES.to_parquet,
    "indexed.parquet": SALES.set_index("Month").to_parquet,
    "a.tsv": lambda path: SALES.to_csv(path, sep="\t"),
    "a.txt": lambda path: path.write_text(SALES.to_string(index=False)),
    "records.json": lambda path: SALES.to_json(path, orient="records", date_format="iso"),
    "lines.jsonl": lambda path: SALES.to_json(path, orient="records", date_format="iso", lines=True),
    "columns.json": lambda path: SALES.to_json(path, date_format="iso"),
    "wrapped.json": lambda path: path.write_text(
        json.dumps({"unit": "t", "data": SALES.astype({"Month": str}).to_dict("records")})
    ),
    "workbook_named.csv": lambda path: SALES.to_excel(path.open("wb"), index=False, engine="openpyxl"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_file(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_is_sales(read_series(tmp_path / name))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(SALES.to_csv(index=False).encode())))
    assert_is_sales(read_series("-"))


@pytest.mark.parametrize(
    "data",
    [
        SALES,
        SALES.set_index("Month").Sales,
        SALES.set_index("Month").to_period("M"),
        SALES.set_index("Month").tz_localize("Europe/Berlin"),
        SALES.iloc[::-1],
        pl.from_pandas(SALES),
        pl.from_pandas(SALES).with_columns(pl.col("Month").cast(pl.Date)),
        (MONTHS.to_numpy(), SALES.Sales.to_numpy()),
        (list(MONTHS.date), SALES.Sales.tolist()),
    ],
    ids=lambda data: type(data).__name__,
)
def test_python_objects(data):
    assert_is_sales(read_series(data))


def test_a_zone_is_kept_and_no_hour_is_lost_when_the_clocks_go_back():
    hours = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin")
    series = read_series(pd.Series(np.arange(60.0), hours))
    assert len(series.values) == 60
    assert series.axis.index(series.times).equals(hours.as_unit("us"))


DATES = {
    "D": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%a %d-%b-%y"],
    "MS": ["%Y-%m", "%b %Y", "%m/%Y", "%YM%m", "%b-%y", "%Y %B", "%m/%d/%Y"],
    "h": ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"],
    "YS": ["%Y"],
}
NUMBERS = [
    lambda v: f"{v:.2f}",
    lambda v: f"{v:,.2f}",
    lambda v: f"{v:.2f}".replace(".", ","),
    lambda v: f"{v:,.2f}".translate(str.maketrans(",.", ".,")) + " €",
    lambda v: f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})",
    lambda v: f"{v:,.2f}".replace(",", "\u202f").replace("-", "−"),
]


@settings(max_examples=120)
@given(
    st.sampled_from([(step, form) for step, forms in DATES.items() for form in forms]),
    st.sampled_from(NUMBERS),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "NA", "n/a", "-", "#N/A"]),
    st.sets(st.sampled_from(["title", "comment", "total", "footnote", "reversed", "bom", "blank", "headless"])),
    st.integers(0, 999),
)
def test_a_random_layout_reads_back(tmp_path_factory, dates, number, delimiter, line_end, mark, traits, seed):
    rng = np.random.default_rng(seed)
    times = pd.date_range("1996-03-10", periods=rng.integers(100, 130) if dates[0] == "h" else 30, freq=dates[0])
    values, missing = rng.normal(1500, 2000, len(times)).round(2), rng.integers(1, len(times) - 1)
    rows = [[time.strftime(dates[1]), number(value)] for time, value in zip(times, values, strict=True)]
    rows[missing][1] = mark
    rows = rows[::-1] if "reversed" in traits else rows
    rows = [["Date", "Umsätze"]] * ("headless" not in traits) + rows + [["Total", number(9e5)]] * ("total" in traits)
    lines = [delimiter.join(f'"{cell}"' if delimiter in cell else cell for cell in row) for row in rows]
    lines[7:7] = [""] * ("blank" in traits)
    above = ["Sales by date", ""] * ("title" in traits) + ["# exported 2024-05-01"] * ("comment" in traits)
    text = line_end.join([*above, *lines, *["", "Source: own records"] * ("footnote" in traits)])
    path = tmp_path_factory.mktemp("layout") / "data.csv"
    path.write_bytes(text.encode("utf-8-sig" if "bom" in traits else "utf-8"))
    series = read_series(path)
    np.testing.assert_array_equal(series.times, times.delete(missing))
    np.testing.assert_allclose(series.values, np.delete(values, missing))


@given(st.lists(st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2190")), min_size=1), st.sampled_from("T "))
def test_the_fast_iso_path_equals_the_general_one(moments, separator):
    column = pd.Series([moment.isoformat(separator) for moment in moments], dtype=TEXT)
    fast, plain = (parse(column, options.ReadOptions()).wall for parse in (parse_dates, parse_any_dates))
    np.testing.assert_array_equal(fast, plain)


def test_a_series_counts_repeats_once_and_a_table_keeps_every_row(tmp_path):
    (path := tmp_path / "a.csv").write_text("t;y\n1;2,5\n1;2,5\n2;3\n2;4\n3;5\n4;6\n5;7\n6;8\n7;9\nTotal;47\n")
    series = read_series(path)
    assert series.values.tolist() == [2.5, *range(3, 10)]
    assert all(phrase in " ".join(series.notes) for phrase in ("repeating another", "repeated measurements"))
    assert read_table(path).frame.y.tolist() == [2.5, 2.5, *range(3, 10)]


@pytest.mark.parametrize(
    "name", ["long_unique_id.csv", "world_bank_wide.csv", "yahoo_null_row.csv", "giss_year_by_month.csv"]
)
def test_each_listed_series_equals_the_one_that_its_options_choose(name):
    for _, read in list_series(INPUTS / name):
        series = read()
        alone = read_series(INPUTS / name, **dict(flag[2:].split("=", 1) for flag in series.source.flags))
        assert (series.name, series.notes, series.source) == (alone.name, alone.notes, alone.source)
        np.testing.assert_array_equal(series.values, alone.values)


def test_a_bad_series_does_not_spoil_the_others(tmp_path):
    rows = [f"{shop},2020-{month:02}-01,{month},{2 * month}" for shop in "ab" for month in range(1, 13)]
    (path := tmp_path / "a.csv").write_text("\n".join(["shop,month,sales,visits", *rows, "b,2021-01-01,1x7,5"]))
    found = dict(list_series(path))
    assert list(found) == ["a / sales", "a / visits", "b / sales", "b / visits"]
    assert found["b / visits"]().values[-1] == 5
    with pytest.raises(InputError, match="row 26"):
        found["b / sales"]()


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 100), ("MAX_ROWS", 10), ("MAX_COLUMNS", 1), ("MAX_CELLS", 20)]
)
@pytest.mark.parametrize("name", ["a.tsv", "a.xlsx", "a.ods", "a.parquet", "records.json"])
def test_limits(tmp_path, monkeypatch, name, limit, value):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(options, limit, value)
    with pytest.raises(InputError, match=f"the limit is {value} "):
        read_series(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "member", "old", "new"),
    [
        (
            "a.xlsx",
            "xl/worksheets/sheet1.xml",
            b"</sheetData>",
            b'<row r="1000000"><c r="XFD1000000"><v>1</v></c></row></sheetData>',
        ),
        (
            "a.ods",
            "content.xml",
            b"</table:table>",
            b'<table:table-row table:number-rows-repeated="1000000">'
            b'<table:table-cell table:number-columns-repeated="16000"'
            b' office:value-type="float" office:value="1"/></table:table-row></table:table>',
        ),
    ],
    ids=["xlsx", "ods"],
)
def test_a_small_workbook_with_a_vast_sheet_is_refused_before_it_is_built(tmp_path, name, member, old, new):
    WRITERS[name](tmp_path / name)
    with zipfile.ZipFile(tmp_path / name) as source, zipfile.ZipFile(tmp_path / "vast", "w") as target:
        for entry in source.namelist():
            target.writestr(entry, source.read(entry).replace(old, new) if entry == member else source.read(entry))
    with pytest.raises(InputError, match="too large"):
        read_series(tmp_path / "vast")


def test_full_width_digits_are_digits_and_other_digits_are_refused():
    frame = SALES.assign(Sales=["１，２３４．５", *map(str, range(13))])
    assert read_series(frame).values[0] == 1234.5
    with pytest.raises(InputError, match="row 1 of 'Sales' is not a number"):
        read_series(frame.replace("１，２３４．５", "١٢٣"))


def test_times_without_values_are_not_a_series():
    with pytest.raises(InputError, match="'Year' holds the times"):
        read_series(pd.DataFrame({"Year": range(1990, 2020), "Flow": np.nan}))


def test_a_workbooks_text_numbers_and_day_numbers(tmp_path):
    weeks = pd.DataFrame({"Week starting": 44564 + 7 * np.arange(9), "Orders": [f"2.{n}38" for n in range(9)]})
    weeks.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match="--decimal"):
        read_series(tmp_path / "a.xlsx")
    series = read_series(tmp_path / "a.xlsx", decimal="comma")
    assert (series.times[0], series.values[0]) == (np.datetime64("2022-01-03"), 2038)


def test_a_file_of_many_chunks_with_ragged_lines(tmp_path):
    hours = pd.date_range("2020-01-01", periods=20_000, freq="h")
    lines = [f"{hour:%d/%m/%Y %H:%M};{i},5" + ";checked" * (i == 9_000) for i, hour in enumerate(hours)]
    (tmp_path / "long.csv").write_text("\n".join(["time;flow;note", *lines[:7_990], *[""] * 20, *lines[7_990:]]))
    series = read_series(tmp_path / "long.csv")
    assert np.array_equal(series.times, hours) and np.array_equal(series.values, np.arange(20_000) + 0.5)


@pytest.mark.parametrize("row", [0, 7, 14])
def test_a_bad_cell_is_named_in_the_first_and_last_rows_of_a_table_too(tmp_path, row):
    lines = [f"S{i},{'about ' * (i == row)}{i}.5,{i % 4}.25,{i % 3}" for i in range(15)]
    (path := tmp_path / "table.csv").write_text("\n".join(["shopper,juice,fish,milk", *lines]))
    with pytest.raises(InputError, match=f"'about {row}.5' in row {row + 2} of 'juice'"):
        read_table(path)
