"""Counts, amounts, yes/no values, heavy tails, jumps and volatility."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from places import TESTS
from scipy import stats
from scipy.signal import lfilter
from scipy.special import logsumexp
from strategies import analysed, noise, of_type, types

import statistician
from statistician import InputError
from statistician.data.reader import read_series
from statistician.kernels import WN, Fixed, normal_form
from statistician.models.series.dynamics import volatility
from statistician.models.series.model import Dataset, Model
from statistician.models.series.options import Options
from statistician.models.series.search.likelihood_moves import recast
from statistician.models.series.search.step_moves import clusters

T, RNG = np.arange(150), np.random.default_rng


@cache
def case(name):
    result = statistician.analyze(TESTS / "cases" / f"{name}.csv", backtest=False)
    assert_possible(result.forecast())
    return result


def assert_possible(forecast):
    """Of values that cannot be negative, the top half, tenth or fortieth alone gives the mean so much."""
    least = np.max([forecast["median"] / 2, forecast.hi80 / 10, forecast.hi95 / 40], axis=0)
    assert np.all((forecast["mean"] >= 0.8 * least) | (forecast.lo95 < 0))


def test_deliveries_on_two_days_of_the_week():
    result = case("deliveries_mon_thu")
    week = result.forecast()[:7]
    np.testing.assert_allclose(week["mean"], [100, 0, 0, 100, 0, 0, 0], atol=6)
    assert result.facts.forecast.total.median == pytest.approx(200, abs=12) and week.hi95[1] <= 1
    assert (result.model.likelihood, result.series.kind, types(result)) == ("count", "flow", ["period"])


def test_closed_at_weekends():
    result = case("binary_weekdays")
    week = result.forecast()[:7]
    assert result.model.likelihood == "binary" and week["median"].tolist() == [1, 1, 1, 1, 1, 0, 0]
    assert week["mean"][5:].max() < 0.15 and week["mean"][:5].min() > 0.85


def test_a_rate_that_has_fallen_to_almost_nothing():
    assert case("falling_to_zero").forecast()["mean"][0] == pytest.approx(0.7, abs=0.35)


def test_a_lopsided_total_is_explained():
    result = case("steady_growth")
    assert result.facts.forecast.total.median == pytest.approx(5_970, rel=0.02)
    assert "lopsided because" in " ".join(getattr(block, "text", "") for block in result.document().blocks)


def test_a_swing_is_compared_on_like_days():
    assert all(cycle.first_swing is None for cycle in of_type(case("weekend_shape"), "period"))


def test_a_dull_day_has_the_same_shape():
    (cycle,) = case("solar_short").findings
    assert (cycle.cycle, cycle.absent_from, cycle.first_swing) == ("day", None, None)


def test_solar_power_is_nothing_at_night():
    result = case("solar_long")
    day, forecast = of_type(result, "period")[0], result.forecast().set_index("time")
    assert (day.peak, day.size) == ("13:00", pytest.approx(931, rel=0.06)) and "change" not in types(result)
    assert forecast.between_time("22:00", "04:00").hi95.max() <= 1
    assert all(episode.high - episode.low > 0.1 * abs(episode.size) for episode in of_type(result, "episode"))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("dispersion", "family"), [(0, "Poisson"), (0.5, "negative binomial")])
def test_a_threefold_change_of_rate(dispersion, family, seed):
    rates = np.where(T < 80, 3, 9) * (RNG(seed).gamma(1 / dispersion, dispersion, 150) if dispersion else 1)
    result = analysed(RNG(seed).poisson(rates * 1.5), likelihood="count")
    assert result.model.family == family or not dispersion
    assert result.forecast()["mean"].mean() == pytest.approx(13.5, rel=0.3)
    assert dispersion or of_type(result, "change")[0].size == pytest.approx(9, abs=2)
    assert sum(check.p_value < 0.01 for check in result.facts.diagnostics.checks) == 0


def test_a_wild_count_is_an_outlier_and_does_not_widen_the_rest():
    result = analysed(RNG(0).poisson(3, 150) + 60 * (T == 70))
    assert [finding.observed > 60 for finding in result.findings] == [True] and result.forecast().hi95.max() <= 9


def test_amounts_that_are_often_zero():
    rng, rates = RNG(0), np.exp(np.sin(2 * np.pi * np.arange(240) / 12))
    result = analysed(rng.gamma(rng.poisson(rates), 2.5).round(2))
    assert (result.model.family, types(result)) == ("Tweedie", ["period"])
    np.testing.assert_allclose(result.forecast(12)["mean"], 2.5 * rates[:12], rtol=0.5)


def test_many_hourly_counts_are_searched_on_a_sample():
    rates = np.exp(1.5 * np.sin(2 * np.pi * np.arange(6_000) / 24)) * np.where(np.arange(6_000) < 4_000, 1, 2)
    counts = pd.Series(RNG(0).poisson(rates), pd.date_range("2020-01-01", periods=6_000, freq="h"))
    result = statistician.analyze(counts, horizon=24)
    assert (result.model.likelihood, types(result)) == ("count", ["change", "period"]) and result.model.sampled
    np.testing.assert_allclose(result.forecast()["mean"], rates[-24:], rtol=0.2)


@pytest.mark.parametrize("mean", [0.3, 20])
def test_the_score_of_counts_is_their_probability(mean):
    """As a normal model's is, for a unit of width 1."""
    counts = RNG(2).poisson(mean, 60).astype(float)
    data = Dataset.of(read_series(counts), Options())
    (scale, likelihood), *_ = data.links
    model = data.propagated(recast(Model(normal_form(WN(sd=Fixed(1))), scale), data, scale, likelihood), 40)[0]
    levels, step = np.linspace(-3, 3, 4_001, retstep=True)
    k, rates = 1 / model.sites.likelihood.dispersion, np.exp(scale.centre + scale.spread * levels)
    exact = logsumexp(
        stats.nbinom.logpmf(counts[:, None], k, k / (k + rates)).sum(axis=0) + stats.norm.logpdf(levels, 0, 5)
    )
    assert data.view(model).log_slope - data.posterior(model).nll == pytest.approx(exact + np.log(step), abs=0.1)


def test_heavy_tails_widen_the_outer_band_and_not_the_inner():
    result = analysed(50 + RNG(3).standard_t(2, 380))
    first = result.forecast().iloc[0]
    assert result.model.likelihood == "student" and set(types(result)) <= {"outlier"}
    assert (first.hi80 - first.lo80, first.hi95 - first.lo95) == pytest.approx((3.8, 8.6), rel=0.25)


def test_routine_outliers_enter_the_forecast_on_their_own_side():
    first = (
        analysed(100 + noise(0) - 20 * np.isin(T, [7, 30, 44, 71, 90, 118, 140]), likelihood="gaussian")
        .forecast()
        .iloc[0]
    )
    assert (first.lo95, first.hi95) == pytest.approx((80, 102), abs=2)


@pytest.mark.parametrize("sd", [0, 0.1])
def test_a_staircase_is_one_term_and_may_jump_again(sd):
    rows, sizes = [12, 25, 33, 51, 70, 84, 99, 110, 128], [1, 2, 1.5, 1, 3, 1, 2, 2.5, 1]
    result = analysed(10 + (T[:, None] >= rows) @ np.array(sizes) + sd * noise(0), horizon=4)
    changes = sorted(of_type(result, "change"), key=lambda change: change.time)
    assert [change.size for change in changes] == pytest.approx(sizes, abs=0.25) and "CP" not in result.model.expression
    last = result.forecast().iloc[-1]
    assert last["median"] == pytest.approx(25, abs=0.2) and last.hi95 > 26.5 and last.lo95 > 24.4
    assert "The level made nine" in result.summary and "21%" in result.summary


@pytest.mark.parametrize("seed", range(2))
def test_a_machine_that_runs_by_day_has_a_cycle_and_no_jumps(seed):
    hours, rng = np.arange(480), RNG(seed)
    starts, loads = rng.integers(7, 9, 20)[hours // 24], rng.uniform(300, 600, 20)[hours // 24]
    values = 300 + loads * ((starts <= hours % 24) & (hours % 24 < 19)) + noise(seed, 480)
    result = statistician.analyze(pd.Series(values, pd.date_range("2024-01-01", periods=480, freq="h")), backtest=False)
    assert not any(member.steps for member in result.ensemble.members)
    by_hour = result.forecast(24)["median"].to_numpy()
    assert by_hour[12] > 550 and by_hour[2] < 400


@pytest.mark.parametrize("seed", range(3))
def test_only_steps_that_last_are_a_walks_volatility(seed):
    def may_cluster(values):
        data = Dataset.of(read_series(pd.Series(values, name="x")), Options())
        return clusters(data, data.scales[0])

    returns = garch(seed, 3_000)
    assert may_cluster(np.cumsum(returns)) and not may_cluster(returns)


def garch(seed, n=1_000):
    variance, returns = 1.0, []
    for shock in noise(seed, n):
        returns.append(np.sqrt(variance) * shock)
        variance = 0.03 + 0.12 * returns[-1] ** 2 + 0.85 * variance
    return np.array(returns) / 100


def test_the_band_follows_the_latest_volatility():
    def next_width(scale):
        prices = 100 * np.exp(np.cumsum(np.append(garch(0), scale * np.tile([1, -1, -1, 1], 6) / 100)))
        result = statistician.analyze(pd.Series(prices, pd.bdate_range("2015-01-01", periods=1_024)), backtest=False)
        assert result.model.clusters
        return np.log(result.forecast().hi95[0] / result.forecast().lo95[0])

    assert next_width(2.5) > 2.5 * next_width(0.3)


@settings(max_examples=10)
@given(st.integers(0, 99))
def test_volatility_equals_its_plain_recursion_and_never_sees_a_later_step(seed):
    z = garch(seed, 200).cumsum()
    fit, squares = volatility(z), np.diff(z) ** 2
    squares = np.minimum(squares, 30 * squares.mean())
    recent, plain = squares.mean(), [0.0]
    for square in squares:
        plain.append(fit.share * recent)
        recent = fit.memory * recent + (1 - fit.memory) * square
    np.testing.assert_allclose(fit.variances(1), [*plain, fit.share * recent])


def test_a_series_that_has_collapsed_keeps_a_band_in_proportion():
    values = np.exp(np.linspace(np.log(500_000), np.log(80), 60) + noise(0, 60) / 10)
    assert analysed(values, "sales").forecast().hi95.max() < 400


def test_a_slope_that_changes_is_carried_on_at_its_latest_value():
    slopes = np.convolve(noise(4, 400), 0.9 ** np.arange(60))[60:360]
    result = analysed(1_000 + np.cumsum(np.append(slopes, [4.0] * 12)) + noise(5, 312) / 2, kernel="DAMP")
    assert result.forecast(2)["median"].diff()[1] == pytest.approx(3.3, abs=1.2)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (T % 3, {"likelihood": "binary"}, "0 and 1 alone, not 2"),
        (T - 5, {"likelihood": "count"}, "zero or more, not -5"),
        (T, {"likelihood": "count", "transform": "log"}, "leave out --transform"),
        (T, {"likelihood": "poisson"}, "must be one of"),
    ],
)
def test_a_likelihood_that_cannot_apply_is_refused(values, options, cause):
    with pytest.raises(InputError, match=cause):
        analysed(values, **options)


@pytest.mark.parametrize("extra", [{}, {"kernel": "LIN + PER"}, {"criterion": "bic"}], ids=str)
@pytest.mark.parametrize("likelihood", ["gaussian", "student", "count", "binary"])
def test_each_likelihood_can_be_asked_for_saved_and_exported(likelihood, extra, tmp_path):
    result = analysed(RNG(0).random(60) < 0.4, likelihood=likelihood, backtest=not extra, **extra)
    assert result.model.likelihood == likelihood
    loaded = statistician.load(result.save(tmp_path, formats="none"))
    pd.testing.assert_frame_equal(loaded.forecast(40), result.forecast(40))
    parts = loaded.decomposition()
    np.testing.assert_allclose(parts.iloc[:, 2:-1].sum(axis=1), parts.observed_on_fitted_scale, atol=1e-9)


def test_gpy_gets_the_sites_and_the_jumps(gpy):
    for values in (RNG(0).poisson(np.where(T < 80, 2, 9)), 10.0 + T // 20 * 2 + noise(0) / 10):
        result = analysed(values)
        signal = sum(component.fitted for component in result.components[:-1])
        model = result.to_gpy()
        np.testing.assert_allclose(model.predict_noiseless(model.X)[0][:, 0], signal, atol=0.01)


def test_rain_that_comes_in_bursts_is_expected_at_its_usual_rate():
    wetness = lfilter([1], [1, -0.8], noise(0, 900))
    rain = (np.maximum(wetness - 1.5, 0) ** 2).round(2)
    forecast = statistician.analyze(rain, horizon=60, backtest=False).forecast()[30:]
    assert rain.mean() / 3 < forecast["mean"].mean() < 3 * rain.mean() and forecast["median"].max() == 0


def test_a_price_that_jumps_and_stays_has_no_outlier():
    prices = 100 * np.exp(np.cumsum(garch(1) + 0.15 * (np.arange(1_000) == 600)))
    assert "outlier" not in types(statistician.analyze(prices, backtest=False))


@pytest.mark.parametrize("seed", range(3))
def test_a_short_regular_staircase_is_no_trend_or_cycle(seed):
    values = 5 + (T[:40, None] >= [6, 14, 23, 31]) @ np.array([1, 2, 1.5, 1]) + noise(seed, 40) / 30
    assert types(analysed(values)) == ["change"] * 4
