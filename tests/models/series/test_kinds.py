"""What the values measure, and what follows from it."""

import json

import numpy as np
import pandas as pd
import pytest
from places import TESTS
from pypdf import PdfReader
from strategies import analysed, monthly, noise, of_type

import statistician
from statistician.data.reader import read_series
from statistician.models.series.kinds import infer_kind

T = np.arange(150)
ADDED = np.random.default_rng(0).poisson(40, 150)
WALK = 5_000 * np.exp(noise(0).cumsum() / 50)


@pytest.mark.parametrize(
    ("values", "name", "kind"),
    [
        (100 * ADDED, "value", "flow"),
        (ADDED % 5, "value", "flow"),
        (ADDED, "wind", None),
        (ADDED + 0.5, "Net sales", "flow"),
        (ADDED + 0.5, "value", None),
        (ADDED, "Total orders", "flow"),
        (WALK.round(), "value", "level"),
        (WALK, "Closing price", "price"),
        (ADDED + 0.5, "Average price", "level"),
        (20 + noise(0), "Temperature", "level"),
        (50 + noise(0), "Occupancy", "share"),
        (ADDED.cumsum(), "value", "cumulative"),
        (48_000.5 + ADDED.cumsum(), "Meter reading", "cumulative"),
        (ADDED.cumsum() % 2_000, "value", "cumulative"),
        (48_000 + ADDED.cumsum(), "Population", "level"),
        (1.6 + T // 12 * 0.5, "wage", None),
        (T % 12 * 1.5, "value", None),
    ],
)
def test_the_kind_is_inferred_from_the_values_with_the_name_as_a_hint(values, name, kind):
    assert infer_kind(read_series(monthly(values, name))) == kind


def test_returns_whose_size_alone_can_be_predicted_are_a_price():
    values = 100 * np.exp(np.cumsum(noise(0, 900) * np.repeat([0.5, 2, 1, 0.4, 2, 1], 150) / 100))
    assert infer_kind(read_series(pd.Series(values, pd.bdate_range("2020-01-01", periods=900)))) == "price"


def test_counts_with_a_weekly_cycle_are_no_price():
    values = 9_000 * np.exp(noise(0, 700).cumsum() / 80 + 0.05 * (np.arange(700) % 7 > 4))
    assert infer_kind(read_series(pd.Series(values, pd.date_range("2020-01-01", periods=700)))) != "price"


@pytest.mark.parametrize(("kind", "word"), [("flow", "Total"), ("level", "Average")])
def test_a_given_kind_decides_whether_values_add_up(kind, word):
    assert f"{word} over the next year" in analysed(ADDED, kind=kind).summary


def test_a_running_total_is_forecast_by_its_additions_and_never_falls(tmp_path):
    result = statistician.analyze(TESTS / "cases" / "running_total.csv")
    assert "stands at 43,568" in result.summary and result.facts.forecast.total.median == pytest.approx(24_000, rel=0.1)
    folder = result.save(tmp_path)
    forecast = statistician.load(folder).forecast(20).drop(columns="time")
    assert forecast.min(axis=None) >= 43_568 and forecast.diff().min(axis=None) >= 0
    assert json.loads((folder / "result.json").read_bytes())["data"]["kind"] == "cumulative"
    assert "taken as a running total" in " ".join(PdfReader(folder / "report.pdf").pages[0].extract_text().split())


def test_a_counter_survives_its_resets():
    result = statistician.analyze(TESTS / "cases" / "counter_resets.csv")
    assert not result.findings and len(result.facts.resets) == 2
    assert result.forecast()["mean"].diff().mean() == pytest.approx(100, abs=4)


def test_a_running_total_with_gaps_adds_at_its_rate():
    totals = monthly(ADDED.cumsum(), "Cumulative visits")
    result = statistician.analyze(totals.drop(totals.index[[20, 21, 22, 70, 100]]), backtest=False)
    assert not result.findings and result.forecast()["mean"].diff().mean() == pytest.approx(40, abs=2)


def test_a_share_changes_in_points():
    (trend,) = of_type(analysed(5 * np.exp(T / 70 + noise(0) / 30), "Market share"), "trend")
    assert trend.unit == "percentage points per year"


def test_a_price_is_described_by_its_returns():
    summary = analysed(WALK, kind="price").summary
    assert (
        f"by {abs(WALK[-1] / WALK[0] - 1):.0%}" in summary
        and f"{np.abs(WALK[1:] / WALK[:-1] - 1).mean():.1%} in an average month" in summary
    )


def test_a_running_total_may_have_a_time_zone():
    hours = pd.date_range("2021-03-10", periods=45, freq="h", tz="Europe/London")
    total = pd.Series(np.random.default_rng(0).poisson(9, 45).cumsum(), hours, name="running total")
    result = statistician.analyze(total, backtest=False, effort="quick")
    assert result.series.kind == "cumulative" and result.facts.resets == ()
