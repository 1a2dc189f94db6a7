"""Series too long for the dense solver: what is found in them, and what is written."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader
from scipy.signal import lfilter
from strategies import of_type, types

import statistician
from statistician.data import coarsening
from statistician.data.reader import read_series
from statistician.models.series.search.sampling import spread_rows

N = 12_000
T = np.arange(N)
HOURS = pd.date_range("2019-01-01", periods=N, freq="h", tz="America/New_York")


def shocks(seed=0, n=N):
    return np.random.default_rng(seed).standard_normal(n)


def wave(period, x=T):
    return np.sin(2 * np.pi * x / period)


def hourly(values, **options):
    times = pd.date_range("2019-01-01", periods=len(values), freq="h")
    return statistician.analyze(pd.Series(values, times), **{"backtest": False, **options})


@pytest.fixture(scope="module")
def load():
    """A peak at 08:00 on weekdays and 13:00 at weekends, in local time; a step, an outlier, an episode and gaps."""
    hour, weekend = HOURS.hour.to_numpy(), HOURS.day_of_week >= 5
    shape = np.where(weekend, 6 * np.exp(-((hour - 13) ** 2) / 20), 14 * np.exp(-((hour - 8) ** 2) / 4))
    events = 6 * (T >= 7_000) + 30 * (T == 2_000) + 12 * ((T >= 9_000) & (T < 9_300))
    series = pd.Series(100 + shape + events + lfilter([1], [1, -0.7], shocks()), HOURS, name="load")
    return statistician.analyze(series.drop(HOURS[3_000:3_200]).drop(HOURS[5_001:6_000:17]), horizon=2_000)


def test_shifts_and_outliers_are_dated_exactly_and_nothing_else_is_claimed(load):
    (change,), (outlier,), (episode,) = (of_type(load, name) for name in ("change", "outlier", "episode"))
    dates = map(pd.Timestamp, (outlier.time, change.time, episode.start, episode.end))
    assert list(dates) == list(HOURS[[2_000, 7_000, 9_000, 9_299]])
    assert (change.size, outlier.size, episode.size) == pytest.approx((6, 30, 12), rel=0.1)
    assert load.model.transform == "none"  # before its changes are known, a log fits it better
    assert {f.cycle for f in of_type(load, "period")} == {"day", "week"} and "trend" not in types(load)


def test_the_daily_shape_keeps_to_the_local_clock_and_differs_at_weekends(load):
    (day,) = (finding for finding in of_type(load, "period") if finding.cycle == "day")
    (week,) = (finding for finding in of_type(load, "period") if finding.cycle == "week")
    assert week.peak is None  # every day has the same average
    assert (day.weekday_peak, day.weekend_peak) == ("08:00", "13:00")
    assert (day.weekday_swing, day.weekend_swing) == pytest.approx((14, 6), rel=0.06)


def test_a_forecast_keeps_to_the_local_clock_across_a_change():
    times = pd.date_range(end="2021-03-10", periods=2_000, freq="h", tz="America/New_York")
    series = pd.Series(50 + 10 * (times.hour == 8) + shocks(n=2_000) / 2, times)
    median = statistician.analyze(series, horizon=240, backtest=False).forecast().set_index("time")["median"]
    assert set(median[median > 55].index.hour) == {8} and median.index.is_unique


def test_a_long_report_is_small_states_its_approximation_and_loads_whole(load, tmp_path):
    folder = load.save(tmp_path)
    text = " ".join(" ".join(page.extract_text().split()) for page in PdfReader(folder / "report.pdf").pages)
    assert "leading harmonics" in text and "Models were compared on 3," in text and "Every observation counts" in text
    assert (folder / "report.pdf").stat().st_size < 3e6 and (folder / "report.html").stat().st_size < 6e6
    parts = pd.read_csv(folder / "components.csv")
    np.testing.assert_allclose(parts.iloc[:, 2:-1].sum(axis=1), parts.observed)
    pd.testing.assert_frame_equal(statistician.load(folder).forecast(30), load.forecast(30))
    assert load.backtest.trials[-1].error < load.backtest.trials[-1].seasonal_error  # nothing sudden is near it


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("memory", [0, 0.95, 1], ids=["white noise", "AR(1)", "random walk"])
def test_noise_yields_nothing(memory, seed):
    assert not hourly(500 + lfilter([1], [1, -memory], shocks(seed))).findings


def test_a_faint_cycle_is_not_lost_among_the_cycles_that_share_its_harmonics():
    result = hourly(50 + 0.15 * wave(24) + shocks())
    assert [finding.cycle for finding in result.findings] == ["day"] and "Fixed(24.0)" in result.facts.model.kernel


def test_free_periods_at_irregular_times_are_told_from_near_harmonics():
    x = np.sort(np.random.default_rng(1).uniform(0, 40_000, 6_000))
    result = statistician.analyze(x, 2 * wave(37.3, x) + wave(411, x) + shocks(n=6_000), backtest=False)
    assert sorted(finding.period for finding in result.findings) == pytest.approx([37.3, 411], rel=1e-3)


def test_a_jolt_that_drowns_in_the_wandering_is_no_change():
    smooth = lfilter([1], np.poly([0.95, 0.95]), shocks())
    assert "change" not in types(hourly(1_000 + smooth + 15 * (T >= 6_000)))


def test_a_holiday_at_the_very_end_is_no_lasting_change():
    values = 100 + shocks(n=3_000) - 12 * np.isin(np.arange(3_000) % 300, [297, 298, 299])
    result = hourly(values, horizon=48)
    assert "change" not in types(result) and result.forecast()["median"].iloc[-1] == pytest.approx(100, abs=2)


@pytest.mark.parametrize("rows", [14, 30])
def test_a_short_episode_is_not_a_crowd_of_outliers(rows):
    assert types(hourly(100 + shocks(n=3_000) - 12 * (np.abs(np.arange(3_000) - 1_000.5) < rows / 2))) == ["episode"]


@pytest.mark.parametrize("rows", [8, 20])
def test_a_recent_shift_is_carried_into_the_forecast(rows):
    result = hourly(100 + shocks(n=3_000) - 12 * (np.arange(3_000) >= 3_000 - rows), horizon=48)
    assert types(result) == ["change"] and result.forecast()["median"].iloc[-1] == pytest.approx(88, abs=1)


def test_bands_hold_when_outliers_are_routine():
    values = 100 + wave(24) + shocks() + 12 * shocks(1) * (shocks(2) > 1.8)
    forecast, later = hourly(values[:-2_000], horizon=2_000).forecast(), values[-2_000:]
    assert 0.935 < np.mean((forecast.lo95 <= later) & (later <= forecast.hi95)) < 0.97


def test_a_given_kernel_is_fitted_to_every_row():
    result = hourly(20 + 3 * wave(24) + T / 1_000 + shocks(), kernel="LIN + PER")
    assert (result.facts.model.expression, sorted(types(result))) == ("LIN + PER + WN", ["period", "trend"])


def test_the_result_does_not_depend_on_the_cores():
    values = (10 * wave(24) + shocks().cumsum())[:3_000]
    pd.testing.assert_frame_equal(hourly(values, jobs=1).forecast(), hourly(values, jobs=2).forecast())


@given(st.sampled_from(["s", "min", "7min", "h", None]), st.integers(101, 900))
def test_too_many_rows_are_averaged_by_a_stated_rule(frequency, n):
    index = pd.date_range("2020-01-01", periods=n, freq=frequency) if frequency else pd.RangeIndex(n)
    series = read_series(pd.Series(shocks(n=n), index, name="flow"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coarsening, "MAX_POINTS", 100)
        coarse = coarsening.coarsened(series)
    bins = np.searchsorted(coarse.times, series.times, side="right")
    np.testing.assert_allclose(coarse.values, pd.Series(series.values).groupby(bins).mean())
    assert 10 < len(coarse.x) <= 100 and f"The {n} values were averaged over each" in coarse.notes[0]


@given(st.integers(3_001, 150_000))
def test_the_sample_holds_both_ends_and_no_long_gap(n):
    rows = spread_rows(n)
    assert len(rows) == len(set(rows)) == 3_000 and (rows[0], rows[-1]) == (0, n - 1) and np.diff(rows).max() <= n / 400


def test_a_gross_error_outside_the_sample_does_not_enter_a_held_cycle():
    row = np.setdiff1d(T, spread_rows(N))[4_000]
    forecast = hourly(50 + 5 * wave(24) + shocks() + 1e6 * (row == T), horizon=24).forecast()
    np.testing.assert_allclose(forecast["median"], 50 + 5 * wave(24, T[:24] + N), atol=0.4)


def test_neither_the_backtest_nor_the_horizon_changes_the_findings():
    values = (10 * wave(24) + shocks() + 4 * (T > 500))[:700]
    assert hourly(values, backtest=True, horizon=200).findings == hourly(values).findings


def test_a_backtest_never_sees_its_future():
    values = (10 * wave(24) + shocks())[:700]
    first, other = (hourly(own, backtest=True).backtest.trials[0] for own in (values, values + 9 * (T[:700] > 560)))
    assert first.rows[0] <= 560
    np.testing.assert_array_equal(first.table, other.table)
