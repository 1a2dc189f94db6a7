"""Stretches of time as users type them, and rules for dates that recur."""

import numpy as np
import pandas as pd
import pytest
from dateutil.rrule import YEARLY, rrule, weekday
from hypothesis import given
from hypothesis import strategies as st

from statistician import InputError
from statistician.data.excluding import excluding
from statistician.data.reader import read_series
from statistician.data.time.holiday_calendar import likeliest_country
from statistician.data.time.recurrence import ANY, Recurrence, occurrences
from statistician.data.time.stretches import Stretch


def series(times, name="date"):
    return read_series(pd.DataFrame({name: times, "y": np.arange(len(times)) % 7 + 1.5}))


def dated(frequency, n=60, start="2020-01-01", **options):
    return series(pd.date_range(start, periods=n, freq=frequency, **options))


@pytest.mark.parametrize(
    ("own", "text", "first", "last"),
    [
        (dated("MS"), "2020-03..2021-12", "2020-03-01", "2021-12-01"),
        (dated("ME"), "2020-03-10..2020-04-02", "2020-03-31", "2020-04-30"),
        (dated("MS"), "2021", "2021-01-01", "2021-12-01"),
        (dated("QS"), "2021-Q2..2021-08", "2021-04-01", "2021-07-01"),
        (dated("YS"), "..2022-06", "2020-01-01", "2022-01-01"),
        (dated("D"), " 2020-02 .. ", "2020-02-01", "2020-02-29"),
        (dated("W-MON"), "2020-01-15..2020-01-27", "2020-01-13", "2020-01-27"),
        (dated("W-FRI"), "2020-01-15..2020-01-27", "2020-01-17", "2020-01-31"),
        (dated("h", tz="Asia/Tokyo"), "2020-01-02", "2020-01-02T00:00:00+09:00", "2020-01-02T23:00:00+09:00"),
        (dated("h", tz="Asia/Tokyo"), "2020-01-02T05:00Z", *["2020-01-02T14:00:00+09:00"] * 2),
        (dated("h"), "2020-01-02T05:00..2020-01-02 07", "2020-01-02T05:00:00", "2020-01-02T07:00:00"),
        (series(np.arange(1, 3000), "step"), "12..2020", 12, 2020),
        (series(1990 + np.arange(60) / 12, "year"), "1991-04..1992", 1991.25, pytest.approx(1992 + 11 / 12)),
    ],
)
def test_both_ends_count(own, text, first, last):
    rows = Stretch.of(text, "--x").rows(own)
    assert (own.stamp(rows[0]), own.stamp(rows[-1])) == (first, last)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2020-13", "not a date"),
        ("2021-02-30..", "not a date"),
        ("03/04/2020", "not a date"),
        ("nan", "not a date"),
        ("..", "names no date"),
        ("2021..2020-06", "ends before it starts"),
        ("2030..2031", "holds none of the values, which run from 2020-01-01 to 2024-12-01"),
        ("5..9", "own times, which are dates"),
    ],
)
def test_a_bad_stretch_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Stretch.of(text, "--x").rows(dated("MS"))


@given(st.lists(st.tuples(st.integers(0, 59), st.integers(0, 12)), min_size=1, max_size=3), st.sampled_from("DB"))
def test_excluding_loses_no_row_and_does_not_move_the_future(runs, frequency):
    whole = dated(frequency)
    stretches = [Stretch.of(f"{whole.stamp(first)}..{whole.stamp(min(first + n, 59))}", "") for first, n in runs]
    kept, gone = excluding(whole, stretches, 8), {row for first, n in runs for row in range(first, first + n + 1)}
    np.testing.assert_array_equal(kept.times, whole.times[[row not in gone for row in range(60)]])
    np.testing.assert_array_equal(kept.whole().values, whole.values)
    np.testing.assert_array_equal(kept.future_times(9), whole.future_times(9))
    np.testing.assert_array_equal(kept.skips, np.diff(kept.x) > 1)


@given(st.integers(1, 12), st.sampled_from([1, 2, 3, 4, -1]), st.integers(0, 6))
def test_nth_weekdays_are_dateutils(month, nth, day):
    nth = 4 if (month, nth) == (2, -1) else nth
    start = 7 * nth - 6 if nth > 0 else pd.Timestamp(2001, month, 1).days_in_month - 6
    found = occurrences([Recurrence(month, start, day)], *np.array(["2001-06-01", "2030-06-01"], "datetime64[D]"))
    plain = rrule(YEARLY, pd.Timestamp("2000-01-01"), count=32, bymonth=month, byweekday=weekday(day, nth))
    assert found[:, 0].tolist() == [time.date() for time in plain]


def test_a_date_moves_off_the_weekend_as_its_rule_says():
    rules, day = [Recurrence(12, 25, ANY, lieu) for lieu in ("own", "nearest", "monday")], np.datetime64("2022-01-01")
    days = [[time.day for time in year] for year in occurrences(rules, day, day).tolist()]
    assert days == [[25, 24, 27], [25, 26, 26], [25, 25, 25]]


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ([(1, 1), (12, 25), (7, 4), (11, 22, 3), (10, 31)], "US"),
        ([(1, 1), (12, 25), (12, 26), (0, -2), (0, 1), (5, 1), (10, 3)], "DE"),
        ([(1, 1), (12, 25), (12, 26), (0, -2), (0, 1)], None),
        ([(2, 9), (6, 13), (9, 27)], None),
    ],
)
def test_a_country_is_named_only_by_dates_of_its_own(rules, code):
    day = np.datetime64("2016-01-01")
    found = likeliest_country(occurrences([Recurrence(*rule) for rule in rules], day, day).T.tolist())
    assert (found and found[0]) == code
