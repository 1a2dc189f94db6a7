"""A holiday keeps its identity from the record into the forecast, in every calendar."""

from datetime import date

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import EASTER_ORTHODOX, easter
from places import TESTS
from strategies import noise, of_type

import statistician
from statistician import InputError
from statistician.data.reader import read_series
from statistician.data.time.calendar import period_edges
from statistician.data.time.holiday_calendar import holiday_calendar
from statistician.models.series.drivers.candidates import Drivers
from statistician.models.series.drivers.columns import columns
from statistician.models.series.drivers.driver import Driver

CASES = TESTS / "cases"


def analysed(data, place, **options):
    return statistician.analyze(data, holidays=place, backtest=False, effort="quick", **options)


def steady(times, dips=0.0):
    return pd.Series(100 + noise(0, len(times)) - dips, times)


def effects(result):
    return {(finding.name, finding.what): finding.size for finding in of_type(result, "effect")}


def medians(result):
    return result.forecast().set_index("time")["median"]


def days_named(country, years, word):
    calendar = holidays.country_holidays(country, years=years, language="en_US")
    return pd.DatetimeIndex(sorted(day for day, name in calendar.items() if word in name))


def test_eid_is_forecast_though_its_future_dates_are_estimates(tmp_path):
    result = analysed(CASES / "eid.csv", "AE", horizon=30)
    forecast = statistician.load(result.save(tmp_path, "none")).forecast(90).set_index("time")["median"]
    eid = forecast.index.isin(days_named("AE", 2027, "Eid al-Fitr"))
    assert eid.sum() >= 3
    np.testing.assert_allclose(forecast, np.where(eid, 50, 100), atol=3)


def test_a_bracket_does_not_hide_the_lunar_new_year():
    result = analysed(CASES / "lunar_new_year.csv", "CN")
    (finding,) = result.findings
    assert finding.name.startswith("Chinese New Year")
    np.testing.assert_allclose(medians(result)["2026-01":"2026-03"], [100, 70, 100], atol=2)


def test_a_break_that_straddles_two_months_is_shared_between_them():
    days = pd.date_range("2008", "2025-12-31")
    shut = pd.Series(days.isin(days_named("SG", range(2008, 2026), "Chinese New Year")), days)
    share = (shut / shut.groupby(days.year).transform("sum")).resample("ME").sum()
    result = analysed(steady(share.index, 30 * share), "SG", transform="none")
    assert effects(result) == {("Chinese New Year", "moving"): pytest.approx(-30, abs=2)}
    assert len(result.findings) == 1


@pytest.mark.filterwarnings("ignore:Requested Holidays")
def test_in_every_country_the_future_s_holidays_are_the_record_s():
    past, future = read_series(steady(pd.date_range("2019", "2026-12-31"))), pd.date_range("2027", "2028-12-31")
    times, listed, lost = np.append(past.times, future.to_numpy("datetime64[us]")), 0, []
    for country in holidays.list_supported_countries(include_aliases=False):
        drivers = [d for d in Drivers.of(past, country) if d.kind == "holiday"]
        marked = set(future[columns(drivers, past, times)[:, len(past.x) :].any(axis=0)].date)
        days = holidays.country_holidays(country, years=[2027, 2028], language="en_US")
        seen = holidays.country_holidays(country, years=range(2019, 2027), language="en_US")
        assert marked <= set(days), country
        listed += len(days)
        lost += [(country, days[day]) for day in set(days) - marked]
        # A day may be lost only if its holiday is new.
        assert not [name for own, name in lost if own == country and name.split(" (")[0] in seen.values()]
    assert len(lost) < listed / 200


def test_the_locale_changes_no_name(monkeypatch):
    def names():
        return [sorted(holiday_calendar.__wrapped__(place).by_name) for place in ("DE-BY", "CA-QC", "TH", "GB", "AX")]

    english = names()
    monkeypatch.setenv("LANGUAGE", "th:de:fr:fi")
    assert names() == english and "Christmas Day" in english[0]


def test_a_day_in_lieu_follows_its_holiday_though_the_record_has_none():
    days = pd.date_range("2017", "2020-06-20")
    result = analysed(steady(days, 40 * days.isin(days_named("US", range(2017, 2020), "Independence"))), "US")
    np.testing.assert_allclose(medians(result)["2020-07-02":"2020-07-05"], [100, 60, 60, 100], atol=3)


@pytest.mark.parametrize("in_lieu", [0, 15])
def test_days_in_lieu_have_their_own_size_when_the_record_shows_one(in_lieu):
    days = pd.date_range("2015", "2021-06-20")
    observed = days.isin(days_named("US", range(2015, 2021), "Independence Day (observed)"))
    dips = 40 * ((days.month == 7) & (days.day == 4)) + in_lieu * observed
    forecast = medians(analysed(steady(days, dips), "US", horizon=20))
    np.testing.assert_allclose(forecast["2021-07-03":"2021-07-06"], [100, 60, 100 - in_lieu, 100], atol=3)


@pytest.mark.parametrize(
    "place, name, day",
    [
        ("CN", "Labor Day", "2024-05-03"),
        ("KR", "Independence Movement Day", "2025-03-03"),
        ("JP", "Children's Day", "2024-05-06"),
        ("TH", "Constitution Day", "2023-12-11"),
    ],
    ids=["substituted", "alternative", "unlabelled", "in lieu"],
)
def test_a_day_off_belongs_to_the_holiday_that_it_is_given_for(place, name, day):
    assert np.datetime64(day) in holiday_calendar(place).by_name[name].observed


def test_a_renamed_holiday_is_the_same_holiday():
    calendar = holiday_calendar("NZ").by_name
    assert calendar["Queen's Birthday"] is calendar["King's Birthday"] is not calendar["Matariki"]


def test_two_holidays_on_one_day_count_once():
    series = read_series(steady(pd.date_range("2024", "2025-12-31")))
    drivers = [Driver("Children's Day", "holiday", "KR", size=2.0), Driver("Buddha's Birthday", "holiday", "KR")]
    total = pd.Series(columns(drivers, series, series.times).sum(axis=0), series.times)
    assert total[total > 0].to_dict() == {
        pd.Timestamp(day): size for day, size in [("2024-05-05", 2), ("2024-05-15", 1), ("2025-05-05", 2)]
    }


@pytest.mark.parametrize(
    "rule, label, name",
    [
        ("W-SUN", "right", "date"),
        ("W-SAT", "right", "date"),
        ("W-FRI", "right", "date"),
        ("W-MON", "left", "date"),
        ("W-SUN", "left", "date"),
        ("W-MON", "right", "Week ending"),
    ],
)
def test_thanksgiving_falls_in_its_own_week_however_weeks_are_stamped(rule, label, name):
    days = pd.date_range("2016", "2024-12-31")
    daily = steady(days, -60 * days.isin(days_named("US", range(2016, 2025), "Thanksgiving")))
    weeks = daily.resample(rule, label=label, closed=label).sum()[1:-1].rename_axis(name)
    result = analysed(weeks[:-20], "US", horizon=20, transform="none")
    assert effects(result) == {("Thanksgiving Day", "holiday"): pytest.approx(60, abs=4)}
    assert medians(result).idxmax() == weeks[-20:].idxmax()
    assert f"taken to {'end' if label == 'right' else 'start'} on its date" in str(result.document())


@pytest.mark.parametrize(
    "rule, start, end",
    [
        ("ME", "2020-01-01", "2020-02-01"),
        ("QE", "2020-01-01", "2020-04-01"),
        ("QE-JAN", "2019-11-01", "2020-02-01"),
        ("QS-FEB", "2020-02-01", "2020-05-01"),
        ("QS-MAR", "2020-01-01", "2020-04-01"),
    ],
)
def test_months_and_quarters_cover_the_days_that_their_stamps_imply(rule, start, end):
    series = read_series(steady(pd.date_range("2020", periods=12, freq=rule)))
    edges = period_edges(series.axis, series.times[:1].astype("datetime64[D]"))
    assert [str(edge[0]) for edge in edges] == [start, end]


def test_easter_is_the_country_s_own():
    months = pd.date_range("1995", periods=240, freq="MS")
    holy = np.array([easter(m.year, EASTER_ORTHODOX) for m in months], "datetime64[D]")[:, None] + np.arange(-6, 2)
    share = (holy.astype("datetime64[M]") == months.to_numpy("datetime64[M]")[:, None]).mean(axis=1)
    assert effects(analysed(steady(months, 25 * share), "GR", transform="none")) == {
        ("Easter", "easter"): pytest.approx(-25, abs=2)
    }


@pytest.mark.parametrize(
    "place, start, text",
    [
        ("DE", "1980-01-01", "Holidays could not be tested: the calendar for DE covers 1991 to"),
        ("DE", "1990-11-20", "No holiday effect was found in 1991."),
        ("US", "2024-03-01", "Holidays could not be tested: none in the calendar for US falls on these dates."),
    ],
)
def test_only_holidays_that_were_tested_are_said_to_do_nothing(place, start, text):
    result = analysed(steady(pd.date_range(start, periods=60)), place)
    (absence,) = [absence for absence in result.facts.absences if absence.type == "effect"]
    assert absence.text.startswith(text)


def test_a_forecast_past_the_calendar_s_end_says_so():
    end = date(holiday_calendar("IN").last, 12, 28)
    assert end.year < 2100
    result = analysed(steady(pd.date_range(end=end, periods=60)), "IN")
    assert "the forecast lacks holidays in other years" in str(result.document())


@pytest.mark.parametrize(
    "place, code",
    [
        ("GB-England", "GB-ENG"),
        ("united kingdom-northern ireland", "GB-NIR"),
        ("DE-Augsburg", "DE-Augsburg"),
        ("germany-baden-wurttemberg", "DE-BW"),
        ("Guinea-Bissau", "GW"),
        ("Bosnia and Herzegovina", "BA"),
        ("usa-ca", "US-CA"),
    ],
)
def test_places_go_by_any_name(place, code):
    assert holiday_calendar(place).code == code


def test_an_unknown_region_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no region 'Wessex' in GB.*'ENG'"):
        holiday_calendar("GB-Wessex")


@pytest.mark.parametrize("place, hinted", [("GB", True), ("GB-England", False)])
def test_a_country_alone_is_told_of_its_regions_holidays(place, hinted):
    text = str(analysed(steady(pd.date_range("2024-03-01", periods=60)), place).document())
    assert ("such as Easter Monday" in text) == ("--holidays GB-ENG" in text) == hinted
