"""Logs of events, --per and --aggregate, and which rows are duplicates."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statistician
from statistician import InputError
from statistician.data.reader import list_series, read_series
from statistician.data.tables.predictors import as_regression
from statistician.data.tables.table import read_table

RULES = {"hour": "h", "day": "D", "week": "W-MON", "month": "MS", "quarter": "QS", "year": "YS"}


def sales(days=84, rate=30, seed=0, start="2024-01-01"):
    """A shop that opens from nine to five."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range(start, periods=days).repeat(rng.poisson(rate, days))
    times = (dates + pd.to_timedelta(rng.integers(9 * 3600, 17 * 3600, len(dates)), "s")).sort_values()
    return pd.DataFrame({"time": times, "amount": rng.choice([4.5, 6.0, 12.25], len(times))})


def dated(log):
    return log.assign(time=log.time.dt.normalize())


def resampled(log, per="day", how="sum", column="amount"):
    return log.set_index("time")[column].resample(RULES[per], label="left", closed="left").agg(how)


def assert_equal(series, expected):
    np.testing.assert_array_equal(series.times, expected.index)
    np.testing.assert_allclose(series.values, expected)


def labelled(log):
    rng = np.random.default_rng(1)
    return log.assign(
        order_id=1000 + np.arange(len(log)),
        customer=[f"c{k}" for k in rng.integers(400, size=len(log))],
        product=rng.choice(["tea", "cake", "soup"], len(log)),
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda log: log,
        dated,
        labelled,
        lambda log: labelled(dated(log)),
        lambda log: labelled(dated(log)).drop(columns=["order_id", "product"]),
        lambda log: labelled(dated(log)).sort_values("product", kind="stable")[["time", "amount"]],
        lambda log: labelled(log).rename(columns={"amount": "price"}),
        lambda log: dated(log).iloc[::-1],
        lambda log: dated(log).sample(frac=1, random_state=0),
        lambda log: dated(log).assign(clock=log.time.dt.strftime("%H:%M")),
    ],
)
def test_a_log_is_totalled_by_day_with_every_row_and_zero_for_a_closed_day(tmp_path, form):
    log = sales().query("time.dt.day != 17")
    form(log).to_csv(tmp_path / "log.csv", index=False)
    series = read_series(tmp_path / "log.csv")
    assert_equal(series, resampled(log))
    assert "added up by day" in series.gathering and "3 days with no rows count as zero" in series.gathering


@pytest.mark.parametrize("columns", [["time"], ["time", "order_id"], ["order_id", "time", "customer", "product"]])
@pytest.mark.parametrize("form", [dated, lambda log: log])
def test_a_log_with_no_amount_is_counted(tmp_path, columns, form):
    labelled(form(sales()))[columns].to_csv(tmp_path / "log.csv", index=False)
    assert_equal(read_series(tmp_path / "log.csv"), resampled(sales(), how="count"))


@pytest.mark.parametrize(("days", "rate", "per"), [(5, 400, "hour"), (700, 0.4, "week"), (3000, 0.08, "month")])
def test_the_period_suits_the_pace_of_events(days, rate, per):
    assert f"by {per}" in read_series(sales(days, rate)).gathering


@given(st.sampled_from(["day", "week", "month", "quarter"]), st.sampled_from(["sum", "mean", "count", "last"]))
def test_gathering_agrees_with_pandas(per, how):
    log = sales(728, 12, start="2018-01-01") if per == "week" else sales(730, 12, start="2018-01-01")
    assert_equal(read_series(log, per=per, aggregate=how), resampled(log, per, how))


@pytest.mark.parametrize("form", [dated, lambda log: log])
@pytest.mark.parametrize("per", ["week", "month"])
def test_incomplete_ends_are_left_out(per, form):
    log = form(sales(300, start="2024-01-04"))  # a Thursday to a Tuesday
    series = read_series(log, per=per)
    assert_equal(series, resampled(log, per).iloc[1:-1])
    assert f"first and last {per}s were incomplete" in series.gathering


@pytest.mark.parametrize("form", [dated, lambda log: log])
def test_an_export_run_in_the_morning_loses_its_last_day(form):
    log = sales(rate=200)
    log = log[log.time < "2024-03-24 11:00"]
    assert_equal(read_series(form(log)), resampled(log).iloc[:-1])


@pytest.mark.parametrize(
    ("times", "per", "ends"),
    [
        (pd.bdate_range("2024-06-03", "2025-05-30"), "month", slice(None)),  # after a Saturday, and before one
        (pd.date_range("2024-01-02", "2024-12-30"), "month", slice(1, -1)),
        (pd.date_range("2015-01-01", "2020-12-01", freq="MS"), "quarter", slice(None)),
        (pd.date_range("2015-01-31", "2020-11-30", freq="ME"), "year", slice(None, -1)),
        (pd.date_range("2024-01-01 05:00", periods=24 * 20 - 5, freq="h"), "day", slice(1, None)),
    ],
)
def test_a_regular_series_is_gathered_into_whole_periods(times, per, ends):
    table = pd.DataFrame({"time": times, "amount": np.arange(len(times)) % 7 + 1.5})
    assert_equal(read_series(table, per=per), resampled(table, per).iloc[ends])
    assert_equal(read_series(table.rename(columns={"amount": "kWh"}), per=per), resampled(table, per).iloc[ends])
    series = read_series(table.rename(columns={"amount": "temperature"}), per=per)
    assert_equal(series, resampled(table, per, "mean").iloc[ends])
    assert series.name == "Average temperature"


def test_a_gap_in_a_meters_readings_is_no_zero():
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=480, freq="h"), "amount": 2.0})
    series = read_series(table.drop(range(60, 100)), per="day", aggregate="sum")
    assert len(series.values) == 18 and series.values.min() == 40


def test_days_follow_the_local_clock():
    log = sales(120, start="2024-02-01")
    local = log.assign(time=log.time.dt.tz_localize("Pacific/Auckland"))
    assert_equal(read_series(local), resampled(log))
    hours = read_series(local, per="hour")
    assert hours.values.sum() == pytest.approx(log.amount.sum(), rel=0.01) and np.all(
        np.diff(hours.times).astype(int) == 36e8
    )


def test_a_stray_date_adds_no_years_of_zeros():
    log = sales()
    series = read_series(pd.concat([pd.DataFrame({"time": [pd.Timestamp("1970")], "amount": 5.0}), log]))
    assert_equal(series, resampled(log))
    assert "1 row was left out" in series.gathering


def test_one_label_of_a_log_has_the_whole_logs_days():
    log = labelled(dated(sales()))
    log = log[(log["product"] != "soup") | (log.time < "2024-03-10")]
    expected = resampled(log.assign(amount=log.amount * (log["product"] == "soup")))
    assert_equal(read_series(log, series="soup"), expected)


@pytest.mark.parametrize("name", ["Total cholesterol", "follower_count", "Quantity on hand", "amount"])
def test_levels_that_are_read_at_odd_times_are_not_added_up(name):
    log = sales(rate=2)
    level = np.random.default_rng(0).uniform(1, 9, len(log))
    table = pd.DataFrame({"time": log.time, name: level.cumsum() if name == "amount" else level})
    assert_equal(read_series(table), table.set_index("time")[name])


def with_subtotals(log):
    totals = log.groupby("time", as_index=False).amount.sum().assign(item="Subtotal")
    opening = pd.DataFrame({"time": log.time[:1], "item": "Opening balance", "amount": 5000.0})
    return pd.concat([opening, log.assign(item=np.resize(["tea", "Total", "bus", "bun"], len(log))), totals])


def in_two_lines(log):
    return pd.concat([log.assign(order=range(len(log)), item=item) for item in "ab"]).sort_values("order")


@pytest.mark.parametrize(
    "form",
    [
        lambda log: with_subtotals(log).replace({"item": {"Subtotal": None}}).dropna(),
        lambda log: with_subtotals(log).query("item != 'Opening balance'").replace("Total", "tram"),
        in_two_lines,
        lambda log: log.assign(due=log.time + pd.Timedelta(days=30))[["due", "time", "amount"]],
        lambda log: pd.concat([log[log.time <= "2024-02-01"], log[log.time >= "2024-02-01"]]),
    ],
    ids=["balance", "subtotals", "order totals", "due dates", "a shared day"],
)
def test_each_sale_counts_once(form):
    log = dated(sales())
    log["amount"] = np.random.default_rng(0).choice([*range(1, 30), 999, -99.99], len(log))
    assert_equal(read_series(form(log)), resampled(log))


def test_two_equal_lines_of_an_order_both_count():
    log = labelled(sales())
    log = log.loc[log.index.repeat(1 + (np.arange(len(log)) % 7 == 0))]
    assert_equal(read_series(log), resampled(log))


def test_labels_that_change_what_an_amount_means():
    log = dated(sales())
    out = np.arange(len(log)) % 3 > 0
    sides = log.assign(**{"Debit/credit": np.where(out, "Debit", "Credit")})
    assert_equal(read_series(sides), resampled(log.assign(amount=np.where(out, -log.amount, log.amount))))
    assert "marked 'Failed'" in read_series(log.assign(status=np.where(out, "Paid", "Failed"))).gathering
    mixed = log.assign(currency=np.where(out, "usd", "jpy"))
    with pytest.raises(InputError, match="'JPY' and 'USD'"):
        read_series(mixed)
    assert read_series(mixed, series="usd").values.sum() == pytest.approx(log.amount[out].sum())


def test_a_web_log_is_counted(tmp_path):
    log = sales()
    stamps = log.time.dt.strftime("%d/%b/%Y:%H:%M:%S +0000")
    pd.DataFrame({"when": stamps, "ip": "10.0.0.1", "status": np.resize([200, 404], len(log))}).to_csv(tmp_path / "a")
    assert_equal(read_series(tmp_path / "a"), resampled(log, how="count"))


def test_a_table_of_series_is_no_log():
    table = labelled(dated(sales(rate=4))).groupby(["time", "product"], as_index=False).amount.sum()
    with pytest.raises(InputError, match="3 series"):
        read_series(table)
    assert sorted(name for name, _ in list_series(table)) == ["cake", "soup", "tea"]
    assert read_series(table, aggregate="sum").values.sum() == pytest.approx(table.amount.sum())


@pytest.mark.parametrize(
    "table",
    [
        dated(sales()).rename(columns={"amount": "value"}),
        dated(sales()).rename(columns={"amount": "average sale"}),
        labelled(sales()).rename(columns={"amount": "rating"})[["time", "order_id", "rating"]],
        dated(sales()).groupby("time").head(3),
    ],
)
def test_what_could_be_measurements_is_refused_until_it_is_said(table):
    with pytest.raises(InputError, match="--aggregate"):
        read_series(table)
    assert len(read_series(table, aggregate="none").values) == len(table)
    means = table.groupby("time")[table.columns[-1]].mean()
    assert_equal(read_series(table, aggregate="mean"), means)


def test_readings_at_odd_times_and_repeats_on_numeric_time_stay_as_they_are():
    table = sales(rate=2).rename(columns={"amount": "level"})
    assert_equal(read_series(table), table.set_index("time").level)
    doses = pd.DataFrame({"t": np.arange(20).repeat(5), "amount": np.random.default_rng(0).integers(3, size=100)})
    assert len(read_series(doses).values) == 100
    with pytest.raises(InputError, match="--per needs dates"):
        read_series(doses, per="day")


def test_an_hour_that_the_clocks_repeat_does_not_make_a_log():
    hours = pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert len(read_series(pd.DataFrame({"time": hours, "amount": np.arange(100.0)})).values) == 100


@given(st.integers(0, 99), st.sampled_from([dated, labelled, lambda log: log]), st.booleans(), st.booleans())
def test_overlapping_downloads_of_a_log_count_once(seed, form, newest_first, swapped):
    log = form(sales(seed=seed))
    rows = log.iloc[::-1] if newest_first else log
    parts = [rows.iloc[: 1500 + seed], rows.iloc[1200 - seed :]]
    series = read_series(pd.concat(parts[::-1] if swapped else parts))
    assert_equal(series, resampled(log))


def test_a_log_that_was_merged_and_sorted_counts_once_but_two_lines_of_an_order_twice():
    log = sales()
    log = pd.concat([log, log.iloc[::9]]).sort_values("time")
    merged = pd.concat([log, log[log.time.between("2024-02-01", "2024-02-08")]]).sort_values("time")
    assert_equal(read_series(merged), resampled(log))


@pytest.mark.parametrize("overlap", [1, 2, 12])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_overlapping_downloads_of_a_series_count_once(overlap, is_sorted):
    table = resampled(sales()).reset_index()
    both = pd.concat([table.iloc[: 40 + overlap], table.iloc[40:]])
    assert_equal(read_series(both.sort_values("time") if is_sorted else both), resampled(sales()))


def test_rows_that_differ_only_in_their_identifier_are_distinct():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    twice = pd.concat([table, table.iloc[:20]], ignore_index=True)
    assert as_regression(read_table(twice), "y", ())[0].n == 60
    assert as_regression(read_table(twice.assign(id=range(80))), "y", ())[0].n == 80
    assert len(read_series(twice.assign(x=[*range(60), *range(20)], id=range(80)), time="x").values) == 80


def test_regressors_are_averaged_and_give_the_future():
    log = dated(sales())
    log["promotion"] = (log.time.dt.day % 5 == 0).astype(float)
    future = pd.DataFrame({"time": pd.date_range("2024-03-25", periods=3), "promotion": [1.0, 0.0, 0.0]})
    series = read_series(pd.concat([log, future]), regressor="promotion")
    assert series.regressors["promotion"].tolist() == [*resampled(log, "day", "mean", "promotion"), 1, 0, 0]
    np.testing.assert_array_equal(series.planned, future.time)


def test_page_one_begins_by_saying_so_and_gives_a_total(run):
    dated(sales()).rename(columns={"amount": "Umsatz"}).to_csv("log.csv", index=False)
    status, out, _ = run("report", "log.csv", "-o", "out", "--format", "html", "--no-backtest", "--effort", "quick")
    result, page = statistician.load("out"), html.unescape(Path("out/report.html").read_text(encoding="utf-8"))
    assert status == 0 and "The file is a log of events" in out.split("\n- ")[0]
    assert page.index(result.series.gathering) < page.index("How far to trust it")
    total = result.facts.forecast.total
    assert total.adds_up and total.median / total.steps == pytest.approx(resampled(sales()).mean(), rel=0.1)


def test_a_table_command_refuses_to_gather():
    with pytest.raises(InputError, match="--per"):
        read_table(sales(), per="day")
