import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from places import TESTS
from strategies import analysed, monthly, noise

import statistician
from statistician import InputError
from statistician.data.names import hint
from statistician.models.series.forecast import predictive as forecasting
from statistician.models.series.forecast.diagnostics import diagnose, holm
from statistician.models.series.forecast.predictive import Ensemble, Predictive
from statistician.models.series.transforms import Bounds, Scale

CASES = TESTS / "cases"
T = np.arange(100)
FALLING = 62 - 0.6 * T + noise(0, 100)  # reaches zero just after the data end


def test_exact_quantiles_agree_with_joint_samples(airline):
    predictive = Predictive(airline.ensemble, airline.series, airline.series.future(12))
    paths, table = predictive.sample(400_000, 12, np.random.default_rng(0)), predictive.table()
    sampled = [paths.mean(axis=0), *np.quantile(paths, [0.5, 0.1, 0.9, 0.025, 0.975], axis=0)]
    np.testing.assert_allclose(table, sampled, rtol=0.004)


def test_a_longer_forecast_extends_a_shorter_one(airline):
    short, long = (airline.forecast(steps).drop(columns="time") for steps in (24, 40))
    np.testing.assert_allclose(long[:24], short, rtol=1e-7)


def test_a_totals_interval_reflects_how_errors_move_together():
    def width_over_sum_of_widths(values):
        result = analysed(values, horizon=12)
        total, steps = result.facts.forecast.total, result.forecast()
        return (total.hi95 - total.lo95) / (steps.hi95 - steps.lo95).sum()

    assert width_over_sum_of_widths(noise(1)) < 0.45
    assert width_over_sum_of_widths(noise(1).cumsum()) > 0.7


HOURS, DAYS = pd.date_range("2024-01-01", periods=24 * 42, freq="h"), pd.date_range("2024-01-01", periods=120)


@pytest.mark.parametrize(
    "times",
    [
        HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17) & (HOURS.day_of_week < 5)],
        HOURS[:200][HOURS.hour[:200] > 6],
        DAYS[DAYS.day_of_week < 6],
        pd.date_range("2020-01-01", periods=70, freq="SMS"),
        pd.date_range("2020-01-15", periods=70, freq="SME"),
    ],
    ids=["office hours", "no nights", "no Sundays", "1st and 15th", "15th and last"],
)
def test_times_that_never_occur_are_not_forecast(times):
    past = pd.Series(noise(0, len(times) - 30), times[:-30])
    result = statistician.analyze(past, horizon=30, kernel="WN", backtest=False)
    assert result.forecast().time.dt.round("s").tolist() == times[-30:].tolist()


def test_chance_gaps_are_not_taken_for_a_schedule():
    past = pd.Series(noise(0, 120), DAYS).sample(70, random_state=0).sort_index()
    forecast = statistician.analyze(past, horizon=14, kernel="WN", backtest=False).forecast()
    assert (forecast.time.diff().dropna() == pd.Timedelta(days=1)).all()


@pytest.mark.parametrize(("name", "word"), [("Sales", "Total"), ("Weight (kg)", "Average"), ("CPI", "Average")])
def test_only_flows_are_totalled(name, word):
    assert f"{word} over the next year" in analysed(80 + noise(0), name).summary


def test_intervals_hold_on_new_data():
    inside = []
    for seed in range(12):
        values = (0.3 * noise(seed, 112)).cumsum() + 2 * np.sin(np.arange(112) * np.pi / 6) + noise(seed + 50, 112)
        forecast = analysed(values[:100], horizon=12).forecast()
        inside.append((forecast.lo95 <= values[100:]) & (values[100:] <= forecast.hi95))
    assert 0.9 <= np.mean(inside) < 1


@pytest.mark.parametrize(
    ("name", "values", "options", "floored"),
    [
        ("Sales", FALLING, {}, True),
        ("Net sales", FALLING, {}, True),
        ("Returns", np.maximum(FALLING - 10, 0), {}, True),
        ("value", FALLING.round(), {}, True),
        ("value", FALLING, {"bounds": (0, None)}, True),
        ("value", FALLING, {}, False),
        ("Net profit", FALLING, {}, False),
        ("Temperature", FALLING.round(), {}, False),
        ("Sales", FALLING, {"bounds": (None, None)}, False),
    ],
)
def test_a_floor_needs_evidence_and_is_stated(name, values, options, floored):
    result = analysed(values, name, horizon=24, **options)
    assert (result.forecast().drop(columns="time").min(axis=None) >= 0) == floored
    assert ("never go below 0" in str(result.document())) == floored


def case(file):
    return pd.read_csv(CASES / f"{file}.csv").iloc[:, 1].to_numpy()


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("name", ["Share price", "Percent of target", "Occupancy cost", "Capacity (%)", "Sales"])
def test_a_name_alone_sets_no_limit(name, top):
    result = analysed(case("share_price") * top / 100, name, horizon=12)
    assert (result.facts.bounds.low, result.facts.bounds.high) == (None, None)
    assert result.forecast()["median"].iloc[-1] == pytest.approx(1.08 * top, rel=0.02)


def test_net_sales_are_sales():
    net, plain = (analysed(case("falling_net_sales"), name, horizon=12).forecast() for name in ("Net sales", "Sales"))
    pd.testing.assert_frame_equal(net, plain)
    assert net.lo95.min() == 0


@pytest.mark.parametrize("name", ["Net sales", "Net income", "Wheat yield", "Account balance", "Temp staff"])
def test_the_data_can_win_a_log_scale_under_any_name(name):
    result = analysed(500 * np.exp(-0.04 * T + noise(0, 100) / 12), name, horizon=24)
    assert result.model.transform == "log" and result.forecast().lo95.min() >= 0


@pytest.mark.parametrize("name, top", [("Gross margin", 100), ("Yield (%)", 100), ("Units", 100), ("Uptime (%)", 1)])
def test_the_data_can_win_a_ceiling_under_any_name(name, top):
    assert analysed(top / (1 + np.exp(-0.05 * T + noise(0, 100) / 10)), name).facts.bounds.high == top


def test_skewed_temperatures_are_not_told_in_percent():
    highs = np.exp(3 + 0.3 * noise(0, 400))
    assert analysed(highs, "Temperature").model.transform == "none" != analysed(highs, "value").model.transform


def test_a_share_that_keeps_turning_back_from_100_has_that_ceiling():
    humid = np.minimum(83 + 12 * np.sin(T * np.pi / 6) + 3 * noise(0, 100), 99.5)
    assert analysed(humid, "Humidity", transform="none").facts.bounds.high == 100
    assert analysed(humid, "value", transform="none").facts.bounds.high is None


@pytest.mark.parametrize(
    "kind, names",
    [
        ("amount", ["Share price", "net_sales", "SalesNet", "Return visits", "Price per share", "Sales in Temp store"]),
        ("share", ["Market share", "Share of sales", "Sales (%)", "Percent of visits"]),
        ("signed", ["Sales growth", "Change in price", "Growth (%)", "Net migration", "Temperature (°C)"]),
        ("none", ["value", "Shares outstanding", "Network"]),
    ],
)
def test_a_name_is_read_by_its_head(kind, names):
    assert {hint(name) for name in names} == {kind}


def test_a_horizon_that_the_record_cannot_support_is_refused_everywhere(run):
    refusal, steps = "Give a horizon of 24 or less", []
    status, _, err = run("report", CASES / "eight.csv", "--horizon", 2_000)
    assert status == 2 and refusal in " ".join(err.split())
    with pytest.raises(InputError, match=refusal):
        statistician.analyze(CASES / "eight.csv", horizon=25, progress=steps.append)
    assert not steps
    result = statistician.analyze(CASES / "eight.csv")
    with pytest.raises(InputError, match=refusal):
        result.forecast(2_000)
    last = result.forecast(24).iloc[-1]
    assert -20 < last.lo95 < last["median"] < last.hi95 < 100


def test_future_regressors_set_no_horizon_past_the_record_s_reach():
    frame = pd.DataFrame({"day": DAYS[:60], "price": noise(0, 60)}).assign(y=lambda f: f.price[:10] + noise(1, 10))
    assert len(statistician.analyze(frame, value="y", regressor="price", backtest=False).forecast()) == 30


def test_a_stray_member_does_not_swamp_the_quantiles(airline):
    def table(*members):
        return Predictive(Ensemble(members, Bounds()), airline.series, airline.series.future(3)).table()[1:]

    stray = replace(airline.best, kernel="WN(sd=1)", scale=Scale("log", 0.0, spread=40.0), weight=1e-6)
    np.testing.assert_allclose(table(airline.best, stray), table(airline.best), rtol=1e-4)


def test_a_long_forecast_keeps_no_factor_for_each_member(airline, monkeypatch):
    def paths():
        predictive = Predictive(airline.ensemble, airline.series, airline.series.future(400))
        return predictive.sample(20, 300, np.random.default_rng(0))

    kept = paths()
    monkeypatch.setattr(forecasting, "_FACTOR_BYTES", 0)
    tracemalloc.start()
    remade, peak = paths(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(remade, kept, rtol=1e-4)
    assert peak < len(airline.ensemble.members) * 8 * 400**2 / 2


def test_bounds_that_the_data_break_are_refused():
    with pytest.raises(InputError, match="outside --bounds"):
        analysed(FALLING, bounds=(10, 100))


@pytest.mark.parametrize("transform", ["none", "log", "boxcox", "logit"])
def test_a_chosen_transform_is_used(transform):
    assert analysed(FALLING, transform=transform).model.transform == transform


def test_a_backtest_forecast_cannot_see_past_its_origin():
    values = 50 + 0.2 * T + 3 * np.sin(T * np.pi / 6) + noise(2, 100)
    honest = analysed(values, backtest=True, horizon=12).backtest
    for number, trial in enumerate(honest.trials):
        altered = np.where(trial.rows[0] > T, values, values[::-1] * 3 + 40)
        np.testing.assert_array_equal(
            analysed(altered, backtest=True, horizon=12).backtest.trials[number].table, trial.table
        )


def test_backtest_errors_are_those_of_the_baselines(airline):
    values, trial = airline.series.values, airline.backtest.trials[-1]
    assert trial.seasonal_error == pytest.approx(np.abs(values[-12:] - values[-24:-12]).mean())
    assert trial.naive_error == pytest.approx(np.abs(values[-12:] - values[-13]).mean())
    assert trial.error == pytest.approx(np.abs(values[-12:] - trial.table[1]).mean())


def test_the_verdict_admits_when_naive_won():
    values = np.minimum(T, 64) + noise(3, 100) / 100  # the rise stops at the first origin
    backtest = statistician.analyze(monthly(values), kernel="LIN + WN", horizon=12).backtest
    assert backtest.error > backtest.naive_error
    assert "the naive forecast won" in backtest.text


def failed_checks(errors):
    return {check.name for check in diagnose(errors, 12, np.random.default_rng(0)).checks if not check.passed}


def test_checks_pass_noise_and_catch_each_fault():
    assert sum(bool(failed_checks(noise(seed))) for seed in range(60)) <= 7
    t = np.arange(150)
    assert "autocorrelation" in failed_checks(np.convolve(noise(0), [1, 1], "same"))
    assert "periodogram" in failed_checks(noise(0) + np.sin(t))
    assert "normality" in failed_checks(np.exp(noise(0)))
    assert "spread" in failed_checks(noise(0) * (1 + t / 30))


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.5, 0.03])), [0.09, 0.04, 0.5, 0.09])
