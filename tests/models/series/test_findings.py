"""Planted patterns are found, sized and told apart, and noise yields nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from strategies import analysed, noise, of_type, types

import statistician

T = np.arange(150)
SEASON = 4 * np.sin(2 * np.pi * T / 12)


def month(row):
    return str(pd.Period("2005-01") + row) + "-01"


@pytest.mark.parametrize(
    "draw",
    [
        noise,
        lambda seed: noise(seed).cumsum(),
        lambda seed: lfilter([1], [1, -0.8], noise(seed)),
        lambda seed: np.random.default_rng(seed).standard_t(3, 150),
    ],
    ids=["white noise", "random walk", "AR(1)", "Student t"],
)
def test_dull_series_seldom_yield_a_pattern(draw):
    found = [{"trend", "period", "change"} & set(types(analysed(draw(seed)))) for seed in range(8)]
    assert sum(map(bool, found)) <= 1


def test_noise_is_called_noise():
    result = analysed(50 + noise(0))
    assert "No pattern was found" in result.summary
    assert {absence.type for absence in result.absences} == {"trend", "period", "change", "outlier"}


@pytest.mark.parametrize(("slope", "direction"), [(0.05, "up"), (-0.05, "down")])
def test_a_trend_is_sized_per_year(slope, direction):
    (trend,) = analysed(slope * T + noise(1)).findings
    assert (trend.direction, trend.unit) == (direction, "value per year")
    assert trend.low < 12 * slope < trend.high


@pytest.mark.parametrize("period", [12, 7.3, 6, 4, 25])
def test_the_fundamental_period_is_found_in_days(period):
    (cycle,) = analysed(2 * np.sin(2 * np.pi * T / period + 0.5) + noise(2)).findings
    assert (cycle.period, cycle.period_unit) == (pytest.approx(period * 365.25 / 12, rel=0.02), "day")
    assert cycle.size == pytest.approx(4, rel=0.25)


def test_a_december_spike_is_one_yearly_cycle_and_no_outliers():
    (cycle,) = analysed(8.0 * (T % 12 == 11) + noise(3)).findings
    assert (cycle.cycle, cycle.peak) == ("year", "December")


def test_daily_and_weekly_cycles_are_found_together():
    hours = pd.date_range("2024-01-01", periods=24 * 28, freq="h")
    values = 3 * np.sin(2 * np.pi * (hours.hour - 9) / 24) - 2.0 * (hours.day_of_week >= 5) + noise(4, len(hours)) / 2
    result = statistician.analyze(pd.Series(values, hours), backtest=False, effort="quick")
    cycles = {finding.cycle: finding for finding in of_type(result, "period")}
    assert set(cycles) == {"day", "week"}
    assert cycles["day"].peak in ("14:00", "15:00", "16:00")
    assert cycles["week"].trough in ("Saturday", "Sunday")


def test_multiplicative_growth_is_described_in_percent():
    result = analysed(100 * np.exp(0.01 * T + SEASON / 20 + noise(5) / 40))
    (trend,), (cycle,) = of_type(result, "trend"), of_type(result, "period")
    assert (result.model.transform, trend.unit, cycle.unit) == ("log", "% per year", "%")
    assert trend.size == pytest.approx(100 * np.expm1(0.12), abs=0.25)
    assert cycle.last_swing > 3 * cycle.first_swing


@pytest.mark.parametrize("row", [70, 146])
def test_a_lasting_shift_is_a_change(row):
    (change,) = analysed(-8.0 * (row <= T) + noise(6)).findings
    assert (change.type, change.what, change.time) == ("change", "level", month(row))
    assert change.low < -8 < change.high


@pytest.mark.parametrize("row", [70, 142])
def test_a_passing_shock_is_an_episode(row):
    (episode,) = analysed(-9.0 * ((row <= T) & (row + 4 > T)) + noise(7)).findings
    assert (episode.type, episode.start, episode.end) == ("episode", month(row), month(row + 3))
    assert episode.size == pytest.approx(-9, abs=1.5)


@pytest.mark.parametrize("row", [0, 70, 148, 149])
def test_one_wild_value_is_an_outlier(row):
    (outlier,) = analysed(10.0 * (row == T) + noise(8)).findings
    assert (outlier.type, outlier.time, outlier.is_latest) == ("outlier", month(row), row == 149)


@pytest.mark.parametrize("seed", range(3))
def test_a_rise_and_a_larger_fall_are_two_changes(seed):
    result = analysed(np.select([T < 50, T < 100], [50, 65], 40) + 2 * noise(seed))
    changes = sorted((f.time, f.size) for f in result.findings if f.type != "trend")
    assert changes == [(month(50), pytest.approx(15, abs=2)), (month(100), pytest.approx(-25, abs=2))]


@pytest.mark.parametrize(("row", "over"), [(90, True), (138, False)])
def test_a_crash_that_heals_is_an_episode_and_leaves_the_forecast_alone(row, over):
    t = np.arange(174)
    values = 100 + 0.2 * t + 4 * np.sin(np.pi * t / 6) - 60 * (t >= row) * np.exp(-abs(t - row) / 8)
    result = analysed(values[:150] + noise(13))
    (episode,) = of_type(result, "episode")
    assert types(result) == ["episode", "period", "trend"]
    assert (episode.start, episode.fading, episode.remaining is None) == (month(row), True, over)
    forecast = result.forecast(24)
    assert ((forecast.lo95 < values[150:]) & (values[150:] < forecast.hi95)).all()
    assert (forecast.hi95 - forecast.lo95).max() < 30


def test_a_gradual_shift_is_sized_in_full():
    (change,) = analysed(30 / (1 + np.exp((75 - T) / 6)) + noise(14)).findings
    assert change.size == pytest.approx(30, abs=1)


def test_a_trend_that_has_slowed_says_so():
    (trend,) = of_type(analysed(100 - 100 * np.exp(-T / 40) + noise(15), transform="none"), "trend")
    assert trend.recent_rate < trend.size / 3
    assert "Since" in trend.text


def test_no_trend_is_not_claimed_beside_a_change_of_slope():
    result = analysed(200 - 2 * abs(T - 75) + noise(16))
    assert "trend" not in {absence.type for absence in result.absences}


def test_a_season_too_short_to_confirm_is_not_called_noise():
    summary = analysed(SEASON[:18] + noise(17, 18) / 10).summary
    assert "too short to tell a yearly cycle from a trend" in summary
    assert "chance" not in summary


def test_a_change_of_variance():
    (change,) = analysed(noise(9) * np.where(T < 80, 1, 5)).findings
    assert change.what == "variance"
    assert change.low < 400 < change.high
    assert change.earliest <= month(80) <= change.latest


def test_a_change_of_slope():
    (change,) = of_type(analysed(0.3 * np.minimum(T, 80) - 0.2 * np.maximum(T - 80, 0) + noise(10)), "change")
    assert (change.what, change.size) == ("slope", pytest.approx(-6, rel=0.1))
    assert (change.rate_before, change.rate_after) == pytest.approx((3.6, -2.4), rel=0.1)
    assert month(74) <= change.time <= month(86)


def test_a_cycle_that_pauses():
    t = np.arange(300.0)
    values = 3 * np.sin(2 * np.pi * t / 11) * ((t < 100) | (t > 170)) + noise(11, 300) / 2
    result = statistician.analyze(t, values, backtest=False)
    (cycle,), (episode,) = of_type(result, "period"), of_type(result, "episode")
    assert (cycle.absent_from, cycle.absent_to) == (pytest.approx(100, abs=8), pytest.approx(170, abs=8))
    assert episode.cycle_absent


@pytest.mark.parametrize("shock", [1e4 * (T == 100), -25.0 * (abs(T - 135) <= 2)], ids=["outlier", "shock"])
def test_a_shock_bends_neither_the_findings_nor_the_bands(shock):
    values = 100 + 0.1 * T + SEASON + noise(12)
    clean, shocked = analysed(values), analysed(values + shock)
    assert len(shocked.findings) == 3
    for kind in ("trend", "period"):
        (before,), (after,) = of_type(clean, kind), of_type(shocked, kind)
        assert (after.size, after.unit) == (pytest.approx(before.size, rel=0.08), before.unit)
    before, after = clean.forecast(12), shocked.forecast(12)
    np.testing.assert_allclose(after["median"], before["median"], atol=0.6)
    np.testing.assert_allclose(after.hi95 - after.lo95, before.hi95 - before.lo95, rtol=0.2)


def test_the_examples(examples, airline):
    assert types(airline) == ["effect", "period", "trend"] and of_type(airline, "effect")[0].what == "weekdays"
    assert "grown" in of_type(airline, "period")[0].text
    (dam,) = statistician.analyze(examples / "nile.csv", backtest=False).findings
    assert dam.earliest <= "1899-01-01" <= dam.latest
    (cycle,) = of_type(statistician.analyze(examples / "sunspots.csv", backtest=False), "period")
    assert 10 < cycle.period / 365.25 < 11.5
