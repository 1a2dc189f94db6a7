"""Awkward but ordinary data gets a sensible report or a plain refusal."""

import numpy as np
import pytest
from strategies import analysed, noise, of_type, types

import statistician
from statistician import InputError

T = np.arange(120)
RNG = np.random.default_rng


def reported(values, name="value", **options):
    """Analyse, backtest and lay out the report, and check what must hold for any data."""
    result = analysed(values, name, backtest=True, **options)
    forecast = result.forecast()
    assert np.isfinite(forecast.drop(columns="time")).all(axis=None)
    assert (np.diff(forecast[["lo95", "lo80", "median", "hi80", "hi95"]]) >= 0).all()
    words = " ".join(str(getattr(block, name, "")) for block in result.document().blocks for name in ("text", "rows"))
    assert not {"nan", "inf", "None"} & set(words.replace("'", " ").replace("%", " ").split())
    assert result.files([])
    return result


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.full(50, 7.0), "constant"), (noise(0, 5), "too few points"), (1e200 * noise(0), "rescale")],
)
def test_refusals(values, cause):
    with pytest.raises(InputError, match=cause):
        statistician.analyze(values)


@pytest.mark.parametrize("n", [8, 9, 13])
def test_the_shortest_series(n):
    assert not of_type(reported(noise(n, n)), "period")


def test_a_noiseless_line():
    result = reported(3.0 + 2 * T)
    assert types(result) == ["trend"]
    np.testing.assert_allclose(result.forecast(6)["median"], 3 + 2 * np.arange(120, 126), rtol=1e-3)


@pytest.mark.parametrize("period", [12, 17.3])
def test_a_noiseless_sine(period):
    result = reported(np.sin(2 * np.pi * T / period))
    assert types(result) == ["period"]
    np.testing.assert_allclose(
        result.forecast(12)["median"], np.sin(2 * np.pi * np.arange(120, 132) / period), atol=0.03
    )


def test_a_noiseless_step():
    assert types(reported(np.where(T < 70, 10.0, 20.0))) == ["change"]


@pytest.mark.parametrize("seed", range(3))
def test_mostly_zeros_with_spikes(seed):
    values = (RNG(seed).random(120) < 0.12) * RNG(seed).gamma(3, 5, 120)
    result = reported(values)
    forecast = result.forecast()
    assert not result.findings
    assert forecast.lo95.min() == 0
    assert forecast["median"].max() < values.mean() / 2
    assert values.mean() / 2 < forecast["mean"].mean() < max(1.5 * values.mean(), values[-20:].mean())
    assert forecast.hi95.min() > np.quantile(values, 0.93)


@pytest.mark.parametrize("rate", [0.8, 3])
def test_small_counts(rate):
    result = reported(RNG(1).poisson(rate, 120))
    assert not result.findings
    assert result.forecast().lo95.min() >= 0
    assert result.forecast()["mean"].mean() == pytest.approx(rate, rel=0.3)


def test_counts_are_forecast_as_whole_numbers():
    bands = reported(RNG(2).poisson(2, 120)).forecast()[["median", "lo95", "hi95"]]
    assert (bands % 1 == 0).all(axis=None)


def test_zeros_before_a_launch_are_left_out_and_stated():
    result = reported(np.where(T < 50, 0, 200 + 3 * (T - 50) + 5 * noise(7, 120)), transform="none")
    (trend,) = result.findings
    assert trend.low < 36 < trend.high
    assert "first 50 values are all zero" in " ".join(result.series.notes)


def test_the_mean_of_a_skewed_series_stays_inside_its_band():
    forecast = reported(np.exp(3 * noise(8, 12)), horizon=24).forecast()
    assert (forecast["mean"] < forecast.hi95).all()


def test_half_the_span_missing():
    values = 50 + 0.1 * T + 3 * np.sin(2 * np.pi * T / 12) + noise(2, 120) / 2
    values[30:90] = np.nan
    assert types(reported(values)) == ["period", "trend"]


def test_repeated_times():
    x = np.repeat(np.arange(40.0), 3)
    result = statistician.analyze(x, 0.2 * x + noise(3, 120))
    assert types(result) == ["trend"]
    assert "repeated measurements" in " ".join(result.series.notes)


def test_exponential_growth():
    result = reported(np.exp(0.08 * T + noise(4, 120) / 30))
    (trend,) = result.findings
    assert trend.size == pytest.approx(100 * np.expm1(0.96), rel=0.02)
    np.testing.assert_allclose(result.forecast(12)["median"], np.exp(0.08 * np.arange(120, 132)), rtol=0.1)
    np.testing.assert_allclose(result.forecast(12)["mean"], np.exp(0.08 * np.arange(120, 132)), rtol=0.1)


@pytest.mark.parametrize("name", ["value", "Uptime (%)"])
def test_percentages_near_100(name):
    result = reported(100 / (1 + np.exp(-2.5 - 0.02 * T - noise(5, 120) / 2)), name)
    assert result.forecast(60).hi95.max() <= 100
    assert [finding.direction for finding in of_type(result, "trend")] == ["up"]


def outline(result):
    return [(f.type, getattr(f, "time", None), getattr(f, "period", None), f.unit) for f in result.findings]


PATTERNED = 50 + 0.1 * T + 3 * np.sin(2 * np.pi * T / 12) - 8 * (T > 80) + 12 * (T == 30) + noise(6, 120)


@pytest.mark.parametrize("factor", [1e12, 1e-12])
def test_the_unit_of_the_values_changes_no_finding(factor):
    plain, scaled = analysed(PATTERNED), reported(PATTERNED * factor)
    assert outline(scaled) == outline(plain)
    assert types(plain) == ["change", "outlier", "period", "trend"]
    sizes = [f.size if f.unit.startswith("%") else f.size / factor for f in scaled.findings]
    assert sizes == pytest.approx([f.size for f in plain.findings], rel=1e-3)


def test_an_offset_changes_no_finding_on_the_raw_scale():
    plain, moved = analysed(PATTERNED, transform="none"), reported(PATTERNED + 1e12, transform="none")
    assert outline(moved) == outline(plain)
    assert [f.size for f in moved.findings] == pytest.approx([f.size for f in plain.findings], rel=0.01)
    np.testing.assert_allclose(moved.forecast()["mean"] - 1e12, plain.forecast()["mean"], atol=0.1)
