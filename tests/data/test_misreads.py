"""Files that could be read wrongly without a word: marks, stacked tables, spans, workbooks and odd types."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P
from places import TESTS

from statistician import InputError
from statistician.batch.datasets import find_datasets
from statistician.data import options
from statistician.data.files.content import FileContent
from statistician.data.options import ReadOptions
from statistician.data.reader import list_series, read_series
from statistician.data.streams.coding import coder_for
from statistician.data.streams.stream import open_stream
from statistician.data.tables.predictors import as_cases, as_regression
from statistician.data.tables.table import read_table

CASES = TESTS / "cases"
MONTHS = pd.date_range("2021-01-01", periods=20, freq="MS")
VALUES = [float(50 + 7 * k % 23) for k in range(20)]
FRAME = pd.DataFrame({"date": MONTHS, "visits": VALUES})
ROWS = [f"{month:%Y-%m-%d},{value:g}" for month, value in zip(MONTHS, VALUES, strict=True)]


def file(*lines):
    return FileContent("a.csv", "\n".join(lines).encode(), "")


def assert_is_frame(series):
    np.testing.assert_array_equal(series.times, MONTHS)
    np.testing.assert_allclose(series.values, VALUES)


def streamed(data):
    """The schema's columns, and every row as `density` codes it."""
    with open_stream(data, ReadOptions()) as stream:
        coder = coder_for(stream, next(stream.in_order()).lines(), ReadOptions(), None, ())
        return coder.schema.columns, np.vstack([coder.code(part.lines()).x for part in stream.in_order()])


def zipped(content, *names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("a.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zipped, lambda text: pa.compress(text, "zstd", asbytes=True)]
)
def test_a_compressed_file(pack, monkeypatch):
    packed = pack(file("date,visits", *ROWS).content + b"\n" * 2000)
    assert_is_frame(read_series(FileContent("a", packed, "")))
    assert len(streamed(FileContent("a", packed, ""))[1]) == 20
    with pytest.raises(InputError, match="damaged"):
        read_series(FileContent("a", packed[:-30], ""))
    monkeypatch.setattr(options, "MAX_BYTES", 1500)
    with pytest.raises(InputError, match="too large"):
        read_series(FileContent("a", packed, ""))


def test_an_archive_of_several_files_names_them():
    with pytest.raises(InputError, match=r"'a\.csv' and 'b\.csv'"):
        read_series(FileContent("a", zipped(b"1", "a.csv", "b.csv"), ""))


@pytest.mark.parametrize("label", ["#{}", "#A-{}", "# {}", "#{} Main St", "% {}", "#ff{}"])
@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_mark_that_starts_a_full_row_is_data(label, every, delimiter):
    rows = [f"{label.format(1000 + k) if k % every == 0 else f'A{k}'},{row}" for k, row in enumerate(ROWS)]
    lines = ["# exported,2024,05", "invoice,date,visits", *rows[:9], "# checked, and, found right", *rows[9:]]
    data = file(*(line.replace(",", delimiter) for line in lines))
    assert_is_frame(read_series(data))
    assert len(streamed(data)[1]) == 20


def test_marked_numbers_among_plain_ones_and_rows_cut_short():
    rows = [f"{'#' * (k % 2)}{2000 + k},{row}" + ",gift" * (k % 3 == 0) for k, row in enumerate(ROWS)]
    assert_is_frame(read_series(file("inv,date,visits,note", *rows)))
    assert len(streamed(file("inv,size", *(f"{'#' * (k % 2)}{k},{k % 7}.5" for k in range(40))))[1]) == 40
    assert list(read_table(file("# of items,size", *(f"{k},{k % 7}" for k in range(9)))).frame) == [
        "# of items",
        "size",
    ]


def test_a_marked_row_far_down_a_stream_is_data():
    rows = [f"{'#' * (k > 150 and k % 2)}B{k},{k % 17}.5" for k in range(400)]
    assert len(streamed(file("name,size", *rows))[1]) == 400


def test_a_mark_before_a_time_switches_its_row_off():
    data = file("date,visits", *ROWS[:5], "#2021-05-15,7", "# 2021-05-16,8", '# a 5" pipe', *ROWS[5:])
    assert_is_frame(read_series(data))
    assert len(streamed(data)[1]) == 20


OTHER = [f"{month:%Y-%m-%d},{k}" for k, month in enumerate(MONTHS)]


@pytest.mark.parametrize("between", [[""], [], ["", "Orders by month", ""], ["Total,99", "", "# next"]])
def test_stacked_tables_are_separate(between):
    data = file("date,orders", *OTHER, *between, "date,visits", *ROWS)
    assert_is_frame(read_series(data, value="visits"))
    assert read_series(data, value="orders").values.tolist() == [*range(20)]
    assert [name for name, _ in list_series(data)] == ["orders", "visits"]
    for read in (read_series, read_table, streamed):
        with pytest.raises(InputError, match="2 tables"):
            read(data)
    with pytest.raises(InputError, match="'orders' and 'visits'"):
        read_series(data, value="views")


def test_tables_under_one_header_are_series_by_their_titles_or_else_one():
    data = file("North", "date,visits", *OTHER, "", "South", "date,visits", *ROWS)
    assert_is_frame(read_series(data, series="South"))
    assert_is_frame(read_series(file("date,visits", *ROWS[:12], "", "date,visits", *ROWS[8:])))


def test_stacked_wide_tables():
    years = ",".join(map(str, range(2010, 2020)))
    rows = [f"{name},{','.join(str(k + first) for k in range(10))}" for first, name in enumerate(["a", "b", "c", "d"])]
    data = file(f"Imports,{years}", *rows[:2], "", f"Exports,{years}", *rows[2:])
    assert {name: read().values[0] for name, read in list_series(data)} == {"a": 0, "b": 1, "c": 2, "d": 3}


@pytest.mark.parametrize("header", ["date,kWh", "Interval,Usage"])
@pytest.mark.parametrize("gap", [[], [""]])
@pytest.mark.parametrize(
    "preamble",
    [
        ["Name,Jane Roe", "Address,Roe Lane"],
        ["Customer,Jane Roe"],
        ["Jane Roe", "Account,12345"],
        ["Name,Jane Roe", "Account,12345", "Meter,777"],
    ],
)
def test_nothing_around_the_table_is_quoted(preamble, gap, header):
    series = read_series(file(*preamble, *gap, header, *ROWS[:9], "Jane Roe moved,", *ROWS[9:], "Sent to Jane Roe"))
    assert_is_frame(series)
    assert series.name == header.split(",")[1] and "Roe" not in " ".join(series.notes)


@pytest.mark.parametrize("top", [["# Customer, Jane Roe"], ["Customer,Jane Roe"], ["date,kWh", "Name,Jane Roe"]])
def test_a_customer_never_names_a_column(top):
    assert_is_frame(series := read_series(file(*top, *ROWS)))
    assert "Roe" not in series.name


def test_months_under_a_fiscal_year_run_on():
    months = pd.date_range("2015-04-01", periods=36, freq="MS")
    years = [f"{year}/{year - 1999}" for year in months.shift(-3).year]
    down = pd.DataFrame({"Financial year": years, "Month": months.strftime("%b"), "Spend": np.arange(36.0) % 7})
    across = down.pivot(index="Financial year", columns="Month", values="Spend")[down.Month[:12]].reset_index()
    for table in (down, across):
        series = read_series(table)
        assert (series.times.tolist(), series.values.tolist()) == (months.tolist(), down.Spend.tolist())
        with pytest.raises(InputError, match="fiscal years"):
            read_series(table.assign(**{"Financial year": table["Financial year"].str[:4]}))


def test_a_bar_inside_a_label_is_no_separator():
    assert_is_frame(read_series(file("date,area,visits", *(row.replace(",", " 00:00,BZN|DE-LU,") for row in ROWS))))


@pytest.mark.parametrize(
    ("form", "first"),
    [
        (lambda y: f"{y}/{(y + 1) % 100:02}", 1995),
        (lambda y: f"{y}–{(y + 1) % 100:02}", 2009),
        (lambda y: f"{y}-{y + 1}", 2001),
        (lambda y: f"FY{y % 100:02}/{(y + 1) % 100:02}", 2001),
        (lambda y: f"FY {y}/{(y + 1) % 100:02}", 2001),
        (lambda y: f"{y % 100:02}/{(y + 1) % 100:02}", 1995),
    ],
)
def test_a_fiscal_year_is_its_first_year(form, first):
    years = range(first, first + 11)
    down = file("Year,Admissions", *(f"{form(year)},{year % 7}" for year in years))
    across = file(",".join(["Area", *map(form, years)]), ",".join(["West", *(str(year % 7) for year in years)]))
    for data in (down, across):
        np.testing.assert_array_equal(read_series(data).times, pd.to_datetime([*map(str, years)]))


@pytest.mark.parametrize(
    ("step", "start", "end"),
    [
        ("h", "%d.%m.%Y %H:%M", " - %d.%m.%Y %H:%M (CET/CEST)"),
        ("h", "%Y-%m-%d %H:%M", " to %H:%M"),
        ("h", "%m/%d/%Y %I:%M %p", " - %I:%M %p"),
        ("h", "%Y-%m-%d,%H:%M", "-%H:%M"),
        ("7D", "%Y-%m-%d", "/%Y-%m-%d"),
        ("7D", "%b %d", " - %b %d, %Y"),
        ("7D", "%d %b %Y", " – %d %b %Y"),
        ("7D", "%d.%m.%Y", "-%d.%m.%Y"),
        ("7D", "%Y%m%d", "-%Y%m%d"),
        ("7D", "w/c %d/%m/%Y", ""),
    ],
)
def test_a_span_is_its_start(step, start, end):
    times = pd.date_range("2020-11-16", periods=31, freq=step)
    ends = times[1:] - pd.Timedelta(days=int(step == "7D"))
    cells = [f"{a.strftime(start)}{b.strftime(end)}" for a, b in zip(times, ends, strict=False)]
    rows = [f"{cell.replace(',', ';') if ',' in start else cell};{k}" for k, cell in enumerate(cells)]
    series = read_series(file("day;slot;load" if "," in start else "when;load", *rows))
    np.testing.assert_array_equal(series.times, times[:-1])


def test_an_offset_in_a_column_of_clock_times_is_no_span():
    series = read_series(file("day,clock,load", *(f"2024-01-08,{hour:02}:00-05:00,{hour % 5}" for hour in range(12))))
    assert series.axis.stamps(series.times)[3] == "2024-01-08T03:00:00-05:00"


def test_a_start_outranks_an_end_and_a_date_a_code():
    table = FRAME.assign(end=MONTHS + pd.offsets.MonthEnd(), code=MONTHS.strftime("%Y-M%m"))
    assert_is_frame(read_series(table[["code", "end", "date", "visits"]]))


@pytest.mark.parametrize(
    ("names", "minutes", "first"),
    [
        ([f"{h:02}:00" for h in range(24)], 60, 0),
        ([f"{h % 24:02}:00" for h in range(6, 30)], 60, 360),
        ([f"{k // 2 % 24}:{k % 2 * 30:02}" for k in range(1, 49)], 30, 30),
        ([f"H{h}" for h in range(1, 25)], 60, 0),
        ([str(h) for h in range(24)], 60, 0),
    ],
)
def test_a_day_to_a_row(names, minutes, first):
    values = np.arange(5 * len(names)).reshape(5, -1) + 0.5
    rows = [",".join([f"2024-03-0{k + 1}", *map(str, own), str(own.sum())]) for k, own in enumerate(values)]
    series = read_series(file(",".join(["Date", *names, "Total"]), *rows))
    start = pd.Timestamp("2024-03-01") + pd.Timedelta(minutes=first)
    np.testing.assert_array_equal(series.times, pd.date_range(start, periods=values.size, freq=f"{minutes}min"))
    np.testing.assert_array_equal(series.values, values.ravel())


@pytest.mark.parametrize(
    ("name", "form"),
    [("Month", "%B"), ("Date", "####"), ("Дата", "месяц %m года %Y"), ("Period", "P%m of FY%y"), ("when", "%j of %Y")],
)
@pytest.mark.parametrize("numbered", [False, True])
def test_times_that_cannot_be_read_are_named(name, form, numbered):
    table = pd.DataFrame({"n": range(20), name: MONTHS.strftime(form), "visits": VALUES}).iloc[:, 1 - numbered :]
    with pytest.raises(InputError, match=f"Cannot read the times in '{name}'"):
        read_series(table, value="visits")


@pytest.mark.parametrize("others", [["5257", "1304"], ["2022-06-01", "2023-07-09"]])
def test_a_first_row_of_dates_and_four_digit_numbers_is_no_header(others):
    data = file(
        "date,a,b,visits", *(row.replace(",", f",{','.join(others)},{1000 + k}.") for k, row in enumerate(ROWS))
    )
    assert len(read_series(data, value="visits").values) == 20
    assert len(read_table(file("date,a,b", *(f"{row[:10]},{','.join(others)}" for row in ROWS))).frame) == 20


def test_rows_are_not_lost_to_a_first_column_that_only_later_looks_like_dates():
    rows = [f"{'March' if k < 15 else 'March 3'},{k}.5,{k % 5}" for k in range(40)]
    assert read_table(file("poll,approve,unsure", *rows)).frame.approve.tolist() == [k + 0.5 for k in range(40)]


def test_counted_weeks_are_times():
    series = read_series(file("week,visits", *(f"Week {k},{k % 3}" for k in (1, 2, 3, 5, 6, 9))))
    assert (series.times.tolist(), series.axis.unit) == ([1, 2, 3, 5, 6, 9], "week")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.filterwarnings("ignore:.*epoch")
def test_json_as_pandas_writes_it(orient, indexed):
    frame = FRAME.set_index("date") if indexed and orient != "records" else FRAME
    assert_is_frame(read_series(file(frame.assign(other=1.5).to_json(orient=orient)), value="visits"))


ARROW = pa.table({"date": pa.array(MONTHS.date, pa.date32()), "visits": VALUES})


@pytest.mark.parametrize(
    "data",
    [
        ARROW,
        ARROW.to_pandas(types_mapper=pd.ArrowDtype),
        ARROW.to_pandas(types_mapper=pd.ArrowDtype).set_index("date").visits,
        ARROW.cast(pa.schema({"date": pa.date64(), "visits": pa.decimal128(9, 2)})).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype({"date": "category"}),
        pl.from_arrow(ARROW).lazy(),
        ARROW.to_reader(),
    ],
    ids=range(8),
)
def test_arrow_types_and_lazy_frames(data):
    assert_is_frame(read_series(data))


def test_old_dates_in_int96_parquet(tmp_path):
    years = [datetime(year, 1, 1) for year in range(1600, 1700, 5)]
    table = pa.table({"date": pa.array(years, pa.timestamp("us")), "visits": VALUES})
    pyarrow.parquet.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_series(tmp_path / "a").times.tolist() == years


@pytest.mark.parametrize("zone", ["UTC", "Etc/UTC", "GMT", "Africa/Abidjan", "Europe/London", "dateutil/UTC"])
def test_quarters_stay_quarters_in_any_zone(zone):
    series = read_series(pd.Series(VALUES, pd.date_range("2015-01-01", periods=20, freq="QS", tz=zone)))
    np.testing.assert_array_equal(series.future_times(3), pd.date_range("2020-01-01", periods=3, freq="QS"))


def test_jitter_gives_whole_hours():
    series = read_series(CASES / "jitter.csv")
    hours = pd.date_range("2024-03-01", periods=len(series.times) + 3, freq="h")
    np.testing.assert_array_equal(np.append(series.times, series.future_times(3)), hours)


@given(st.sampled_from(["10s", "5min", "h", "D"]), st.sampled_from([-0.02, 0]), st.sampled_from([None, "Europe/Paris"]))
def test_late_readings_go_back_to_their_schedule(step, earliest, zone):
    meant = pd.date_range("2024-03-10 08:00", periods=60, freq=step, tz=zone).delete([7, 8, 30])
    late = np.random.default_rng(0).uniform(earliest, 0.02, len(meant)) * (meant[1] - meant[0])
    series = read_series(pd.Series(np.arange(57.0), meant + pd.to_timedelta(late)))
    assert series.axis.index(series.times).equals(meant.as_unit("us"))


def test_an_odd_but_exact_step_is_left_alone():
    times = pd.date_range("2024-03-10 08:17:03", periods=30, freq="3601s")
    np.testing.assert_array_equal(read_series(pd.Series(np.arange(30.0), times)).times, times)


def test_labels_that_look_like_gaps():
    table = read_table(CASES / "region_NA.csv").frame
    assert set(table.region) == {"EU", "NA"} and set(table.axis) == {"x", "y", "z"}
    columns, x = streamed(CASES / "region_NA.csv")
    assert [set(column.levels) for column in columns[2:]] == [{"EU", "NA"}, {"x", "y", "z"}] and not np.isnan(x).any()


@pytest.mark.parametrize(
    ("labels", "gap", "kept"),
    [
        (["male", "female", "NA"], "NA", 2),
        (["EU", "US", "NA"], "NA", 3),
        (["Europe", "Asia", "NA"], "", 3),
        (["Attached", "Detached", "None"], "NA", 3),
        (["+", "-", ""], "", 2),
        (["red", "blue", "?", "#N/A", "N/A"], "", 2),
    ],
)
def test_a_mark_among_labels_is_a_gap_only_where_the_file_says_so(labels, gap, kept):
    data = file("size,kind", *(f"{gap if k == 4 else k % 11 + 0.5},{labels[k % len(labels)]}" for k in range(60)))
    assert read_table(data).frame.kind.nunique() == len(streamed(data)[0][1].levels) == kept


def test_rows_to_predict_read_a_label_as_the_fit_did():
    design = as_regression(read_table(CASES / "region_NA.csv"), "value", ())[0]
    cases = as_cases(read_table(file("value,weight,region,axis", *["NA,5,NA,x"] * 3), to_predict=True), design)
    assert [one.categories[int(code)] for one, code in zip(design.predictors[1:], cases.x[0, 1:], strict=True)] == [
        "NA",
        "x",
    ]


def write_xlsx(path, rows, merges):
    sheet = (book := openpyxl.Workbook()).active
    for row in rows:
        sheet.append(row)
        sheet.cell(sheet.max_row, 3).number_format = "0.0%"
    for top, bottom in merges:
        sheet.merge_cells(start_row=top + 1, end_row=bottom + 1, start_column=1, end_column=1)
    book.save(path)


def write_xls(path, rows, merges):
    sheet = (book := xlwt.Workbook()).add_sheet("Data", cell_overwrite_ok=True)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell, xlwt.easyxf(num_format_str="0.0%" if j == 2 else "General"))
    for top, bottom in merges:
        sheet.write_merge(top, bottom, 0, 0, rows[top][0])
    book.save(path)


def write_ods(path, rows, merges):
    (book := OpenDocumentSpreadsheet()).spreadsheet.addElement(table := Table(name="Data"))
    spans = {top: bottom - top + 1 for top, bottom in merges}
    for i, row in enumerate(rows):
        table.addElement(line := TableRow())
        for j, cell in enumerate(row):
            if isinstance(cell, str):
                element = TableCell(valuetype="string", numberrowsspanned=spans.get(i, 1) if j == 0 else 1)
                element.addElement(P(text=cell))
            else:
                element = CoveredTableCell() if cell is None else TableCell(valuetype="percentage", value=cell)
            line.addElement(element)
    book.save(str(path))


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods])
def test_merged_labels_and_percent_formats(tmp_path, write):
    rows = [["region", "date", "uptime"]]
    for name, factor in (("North", 0.001), ("South", 0.01)):
        rows += [[None if k else name, f"{MONTHS[k]:%Y-%m-%d}", VALUES[k] * factor] for k in range(20)]
    write(tmp_path / "book", rows, [(1, 20), (21, 40)])
    assert read_table(tmp_path / "book").frame.region.tolist() == ["North"] * 20 + ["South"] * 20
    assert_is_frame(series := read_series(tmp_path / "book", series="South"))
    assert series.unit == "%"


def test_a_cell_that_lost_its_percent_format_and_a_sign_that_is_only_text(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["date", "share", "rate"])
    for k, (month, value) in enumerate(zip(MONTHS, VALUES, strict=True), 2):
        sheet.append([month, value / 100, value])
        sheet.cell(k, 2).number_format, sheet.cell(k, 3).number_format = "General" if k > 18 else "0%", '0"%"'
    book.save(tmp_path / "a.xlsx")
    assert_is_frame(read_series(tmp_path / "a.xlsx", value="share"))
    assert_is_frame(read_series(tmp_path / "a.xlsx", value="rate"))


def test_merged_labels_saved_as_text():
    rows = [
        f"{name * (k == 0)},{row}" for name, own in (("North", OTHER), ("South", ROWS)) for k, row in enumerate(own)
    ]
    assert_is_frame(read_series(file("region,date,visits", *rows), series="South"))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx", engine="openpyxl") as writer:
        FRAME.assign(visits=np.arange(20) ** 2).to_excel(writer, sheet_name="Workings", index=False)
        FRAME.to_excel(writer, sheet_name="Data", index=False)
        writer.book.active, writer.book["Workings"].sheet_state = 1, state
    assert_is_frame(read_series(path))
    assert_is_frame(read_series(path, sheet="1"))
    assert read_series(path, sheet="Workings").values[-1] == 361


def test_a_far_cell_that_is_only_formatted_is_empty():
    assert len(read_series(CASES / "formatted_empty_cell.xlsx").values) == 20


def test_a_batch_finds_a_compressed_file(tmp_path):
    (tmp_path / "visits.csv.gz").write_bytes(gzip.compress(file("date,visits", *ROWS).content))
    (tmp_path / "backup.tar.gz").write_bytes(gzip.compress(b""))
    (found,) = find_datasets(tmp_path, tmp_path / "out", ReadOptions(), by_series=True)
    assert found.name == "visits"
    assert_is_frame(read_series(found.read()[0]))
