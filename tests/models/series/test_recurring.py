"""Dates that recur, the user's own occasions, holidays that share strength, and trading days."""

import holidays
import numpy as np
import pandas as pd
import pytest
from strategies import of_type

import statistician
from statistician import InputError


def daily(start, end, effect, seed=0):
    days = pd.date_range(start, end)
    noise = np.random.default_rng(seed).normal(0, 0.02, len(days))
    return pd.Series(200 * np.exp(noise - 0.2 * (days.day_of_week > 4)) * (1 + effect(days)), days, name="sales")


def analysed(series, **options):
    return statistician.analyze(series, **{"backtest": False, "effort": "quick", **options})


def effects(result):
    return {finding.name: finding for finding in of_type(result, "effect")}


def medians(result):
    return result.forecast().set_index("time")["median"]


def test_recurring_dates_are_found_forecast_and_matched_to_a_country(tmp_path):
    def shut(days):
        thanksgiving = (days.month == 11) & (days.day_of_week == 3) & (days.day > 21) & (days.day < 29)
        return -0.4 * (thanksgiving | days.strftime("%m-%d").isin(["01-01", "07-04", "12-25"]))

    result = statistician.load(analysed(daily("2017-01-01", "2020-06-30", shut), horizon=200).save(tmp_path, "none"))
    assert set(effects(result)) == {"1 January", "4 July", "25 December", "the fourth Thursday of November"}
    assert not of_type(result, "outlier") and "United States: try --holidays US" in result.summary
    assert medians(result)[["2020-11-19", "2020-11-26"]].tolist() == pytest.approx([200, 120], rel=0.08)


def test_one_odd_day_does_not_recur():
    result = analysed(daily("2017-01-01", "2019-06-30", lambda days: 0.5 * (days == "2018-03-14")))
    assert not effects(result) and "2018-03-14" in result.model.set_aside


def test_the_same_week_each_year_is_expected_again():
    weeks = pd.date_range("2015-01-04", "2018-10-28", freq="W")
    values = 100 + np.random.default_rng(0).normal(0, 3, len(weeks)) + 50 * ((weeks.month == 2) & (weeks.day < 8))
    result = analysed(pd.Series(values, weeks), horizon=20)
    assert effects(result)["the first Sunday of February"].next == "2019-02-03"
    assert medians(result)[["2019-01-27", "2019-02-03"]].tolist() == pytest.approx([100, 150], rel=0.06)


def test_trading_days_are_not_told_as_a_cycle():
    months = pd.date_range("2005-01-01", periods=133, freq="MS").to_numpy("datetime64[D]")
    values = 50 * np.busday_count(months[:-1], months[1:]) * np.exp(np.random.default_rng(0).normal(0, 0.01, 132))
    result = analysed(pd.Series(values[:120], months[:120], name="sales"), horizon=12)
    weekdays = effects(result)["Trading days"]
    assert weekdays.size == pytest.approx(4.6 if weekdays.unit == "%" else 50, rel=0.15)
    assert not [cycle for cycle in of_type(result, "period") if not cycle.cycle]
    np.testing.assert_allclose(medians(result), values[120:], rtol=0.04)


@pytest.mark.parametrize(("size", "slack"), [(0.3, 0.05), (0.04, 0.025)], ids=["clear", "faint"])
def test_a_holiday_that_the_past_lacks_is_like_the_others(size, slack):
    calendar = holidays.DE(subdiv="BY", years=2019)
    series = daily("2019-01-01", "2019-12-15", lambda days: -size * np.isin(days.date, [*calendar]))
    result = analysed(series, holidays="DE-BY", horizon=14)
    assert medians(result)["2019-12-25"] / medians(result)["2019-12-18"] == pytest.approx(1 - size, abs=slack)
    assert "Christmas Day" in result.facts.holidays.unseen


def test_the_users_own_occasions_are_sized_forecast_or_bounded(tmp_path):
    sales = pd.to_datetime(["2023-02-07", "2023-04-19", "2023-05-30", "2023-08-10", "2023-10-04"])
    rows = [*(f"Sale <b>,{day:%d/%m/%Y}" for day in sales), "Fair,14/03/2023", "Fair,20/06/2023", "Launch,06/10/2023"]
    (file := tmp_path / "events.csv").write_text("\n".join(["Name,Date", *rows]), encoding="utf-8-sig")
    series = daily("2023-01-01", "2023-09-30", lambda days: 0.5 * days.isin(sales))
    result = statistician.load(analysed(series, events=file, horizon=5).save(tmp_path / "out", "html"))
    assert (
        effects(result)["Sale <b>"].what == "occasion" and "Sale <b>" not in (tmp_path / "out/report.html").read_text()
    )
    assert result.forecast(9).set_index("time")["median"]["2023-10-04"] == pytest.approx(300, rel=0.1)
    assert "no effect of “Fair” larger than" in result.summary and "holds no “Launch”" in result.summary


@pytest.mark.parametrize(
    ("text", "cause"), [("name\nSale\n", "a name and a date"), ("name,date\n,2023-01-05\nA,2023-02-01\n", "row 2")]
)
def test_a_bad_list_of_occasions_is_refused(text, cause, tmp_path):
    (file := tmp_path / "events.csv").write_text(text)
    with pytest.raises(InputError, match=f"--events.*{cause}"):
        analysed(daily("2023-01-01", "2023-03-01", lambda days: 0), events=file)


def test_a_second_column_of_dates_ends_an_occasion_and_case_makes_no_other():
    listed = pd.DataFrame({"Event": ["Sale", "sale"], "Start": ["2023-02-01", "2023-03-01"], "End": ["2023-02-03", ""]})
    (days,) = analysed(daily("2023-01-01", "2023-03-20", lambda days: 0), events=listed).series.occasions.values()
    assert days.astype(str).tolist() == ["2023-02-01", "2023-02-02", "2023-02-03", "2023-03-01"]


def test_a_day_off_seen_only_on_weekdays_takes_little_from_a_weekend():
    days = pd.date_range("2013-10-01", "2016-11-30")
    values = np.where((days.day_of_week > 4) | (days.strftime("%m-%d") == "12-25"), 5.0, 20.0)
    series = pd.Series(values + np.random.default_rng(0).normal(0, 0.4, len(days)), days)
    assert 0.5 < medians(analysed(series, transform="none", horizon=30))["2016-12-25"] < 6  # a Sunday
