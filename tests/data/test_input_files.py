"""Files laid out as people download and save them. Their values are invented."""

import html
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from places import TESTS

FOLDER = TESTS / "inputs"
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_file(run, name):
    case = CASES[name]
    status, out, err = run("read", FOLDER / name, *case["args"])
    if "error_names" in case:
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert all(word.lower() in err.lower() for word in case["error_names"])
        return
    assert status == 0, err
    series = pd.read_csv(io.StringIO(out))
    as_time = pd.Timestamp if isinstance(case["first_time"], str) else float
    assert list(map(as_time, series.time.iloc[[0, -1]])) == [as_time(case["first_time"]), as_time(case["last_time"])]
    found = (len(series), series.value.iloc[0], series.value.iloc[-1], series.value.sum())
    assert found == pytest.approx((case["n"], case["first_value"], case["last_value"], case["sum"]), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("accounting_total_row.csv", ["2 rows were skipped below", "brackets", "Two-digit years"]),
        ("noaa_comments_sentinel.csv", ["comments", "-99.99", "'year' and 'month'"]),
        ("us_month_starts.csv", ["month first", "evenly"]),
        ("us_dates_newest_first.csv", ["month first", "order of time"]),
        ("fred_blank_overlap.csv", ["downloads overlap", "missing"]),
        ("giss_year_by_month.csv", ["unfolded", "'J-D'", "'***'"]),
        ("ons_stacked_periods.csv", ["months were kept", "quarters"]),
        ("google_trends_weekly.csv", ["'<1'", "skipped above"]),
        ("german_excel_bom.csv", ["decimal mark"]),
        ("epoch_seconds.csv", ["Unix time"]),
        ("flagged_values.txt", ["Flags", "'139.2#'"]),
        ("fiscal_years.csv", ["first of its two years"]),
        ("interval_times.csv", ["its start"]),
        ("stacked_tables.csv", ["Of 4 tables"]),
        ("single_column.txt", ["numbered from 1"]),
    ],
)
def test_guesses_and_dropped_rows_are_stated(run, name, phrases):
    notes = run("read", FOLDER / name, *CASES[name]["args"])[2]
    assert [phrase for phrase in phrases if phrase not in notes] == []


def test_the_report_states_them_too(run):
    file = FOLDER / "accounting_total_row.csv"
    notes = run("read", file)[2].splitlines()[1:]
    assert run("report", file, "-o", "out", "--format", "html", "--no-backtest")[0] == 0
    page = html.unescape(Path("out/report.html").read_text(encoding="utf-8"))
    assert [note for note in notes if note not in page] == []


@pytest.mark.parametrize(
    ("name", "series"),
    [("long_unique_id.csv", "shop_10"), ("world_bank_wide.csv", "Region West"), ("yahoo_null_row.csv", "Adj Close")],
)
def test_several_series_are_listed(run, name, series):
    status, _, err = run("read", FOLDER / name)
    assert status == 2
    assert all(word in err for word in (series, "--value", "--series", "batch"))
