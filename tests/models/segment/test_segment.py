import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from places import ROOT
from scipy.signal import lfilter

import statistician
from statistician import InputError
from statistician.api import segments
from statistician.models.segment import search, training

MACHINE = ROOT / "docs" / "machine.csv"


def quick(data, **options):
    return statistician.segment(data, effort="quick", **options)


def blobs(n=240, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    values = np.array([[0, 0, 0], [8, 0, 0], [0, -8, 0]])[kind] + rng.normal(size=(n, 3))
    return pd.DataFrame(values, columns=["a", "b", "idle"]).assign(kind=kind)


def timed(values):
    return pd.DataFrame(values).add_prefix("c").assign(t=np.arange(len(values)))


@pytest.fixture(scope="module")
def machine():
    return quick(MACHINE, time="time", label="mode")


def test_groups_are_found_and_marked_in_the_files_units():
    result = quick(blobs(), label="kind")
    assert (result.model.family, result.model.states) == ("gmm", 3)
    assert result.facts.agreement.adjusted_rand == 1
    assert (result.states().state == blobs().kind + 1).all()
    second, third = result.findings[1:]
    assert (second.marks[0].column, second.marks[0].kind, third.marks[0].kind) == (0, "high", "low")
    assert second.marks[0].here == pytest.approx(8, abs=0.4) and second.low < 30 < second.high
    assert not any(mark.column == 2 for group in result.findings for mark in group.marks)


def test_two_rings_are_two_groups():
    rng, ring = np.random.default_rng(0), np.arange(1200) % 2
    points = (1 + 2 * ring + 0.12 * rng.normal(size=1200)) * np.exp(2j * np.pi * rng.random(1200))
    result = quick(pd.DataFrame({"x": points.real, "y": points.imag, "ring": ring}), label="ring")
    assert result.model.states == 2 and result.facts.agreement.accuracy > 0.99


def test_one_column_of_two_lumps_is_found_among_many_of_noise():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 25))
    values[:150, 17] += 7
    assert [group.marks[0].column for group in quick(values).findings] == [17, 17]


@pytest.mark.parametrize("draw", ["normal", "lognormal", "uniform", "poisson"])
def test_one_cloud_of_any_shape_is_one_group(draw):
    result = quick(getattr(np.random.default_rng(1), draw)(size=(400, 2)))
    assert not result.findings and [absence.type for absence in result.absences] == ["group"]
    assert set(result.states().state) == {1}


def test_regimes_with_their_stays_and_motions(machine):
    assert (machine.model.family, machine.model.states) == ("slds", 3)
    assert machine.facts.agreement.accuracy > 0.97
    assert [regime.motion.kind for regime in machine.findings] == ["steady", "steady", "oscillating"]
    assert machine.findings[2].motion.period * 1440 == pytest.approx(12, abs=1)
    modes = pd.read_csv(MACHINE)["mode"]
    stays = modes.groupby((modes != modes.shift()).cumsum()).agg(["first", "size"]).groupby("first")["size"]
    assert machine.findings[0].stay * 1440 == pytest.approx(stays.mean()["idle"], rel=0.1)
    assert machine.facts.switches.sum() == stays.count().sum() - 1
    assert machine.states().state.iloc[-1] == 3  # a stay that has only just begun


def test_a_forecast_follows_on_in_time_and_holds(machine):
    forecast = machine.forecast()
    assert forecast.time[0] == pd.Timestamp("2025-03-03 21:00") and len(forecast) == 3 * 50
    assert (forecast.lo95 < forecast["mean"]).all() and (forecast["mean"] < forecast.hi95).all()
    assert 0.88 < machine.facts.forecast.backtest.coverage < 0.995


def test_shuffled_rows_keep_their_states_in_the_files_order(machine):
    table = pd.read_csv(MACHINE).sample(frac=1, random_state=0)
    result = quick(table, time="time", label="mode", jobs=1)
    pd.testing.assert_frame_equal(result.states(), machine.states().iloc[table.index].reset_index(drop=True))
    assert "put in order of time" in str(result.document())


def test_gaps_blank_rows_and_one_row_recordings_are_labelled():
    table = pd.read_csv(MACHINE).assign(run="long")
    table.loc[table.index[20::41], "power"] = np.nan
    table.loc[200:203, ["power", "temperature", "pressure"]] = np.nan
    table = pd.concat([table.drop(range(300, 305)), table.iloc[[10]].assign(run="one")])
    result = quick(table, time="time", sequence="run", label="mode")
    assert result.model.states == 3 and result.facts.agreement.accuracy > 0.96
    assert result.states().state.iloc[-1] == result.states().state.iloc[10]
    assert "1 recording of one row was labelled" in str(result.document())


def test_a_cycle_is_one_regime_and_its_period_is_in_the_time_columns_unit():
    rng = np.random.default_rng(0)
    cycle = lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi / 15), 0.98**2], rng.normal(size=500))
    result = quick(timed(cycle + rng.normal(size=500)).eval("t = t / 2"), time="t")
    (finding,) = result.findings
    assert (result.model.family, finding.type) == ("lds", "dynamics")
    assert finding.motion.low < 7.5 < finding.motion.high < 8


def test_a_random_walk_with_heavy_tails_drifts_without_regimes():
    result = quick(timed(np.random.default_rng(0).standard_t(2.5, (500, 2)).cumsum(0)), time="t")
    assert (result.model.family, result.findings[0].motion.kind) == ("lds", "drifting")


def test_noise_in_time_has_no_dynamics_and_no_forecast():
    result = quick(timed(np.random.default_rng(0).normal(size=(300, 4))), time="t")
    assert not result.findings and [absence.type for absence in result.absences] == ["group", "dynamics"]
    with pytest.raises(InputError, match="no forecast"):
        result.forecast()


def test_a_neural_decoder_forecasts_a_bouncing_dot(monkeypatch):
    monkeypatch.setitem(search.EFFORTS, "quick", replace(search.EFFORTS["quick"], rounds=20))
    monkeypatch.setattr(
        search.Search, "_for_networks", lambda *given, each=search.Search._for_networks: each(*given)[-2:-1]
    )
    place = np.abs(0.6 * np.arange(430) % 22 - 11)[:, None]
    frames = np.exp(-2 * (np.arange(12) - place) ** 2) + 0.03 * np.random.default_rng(0).normal(size=(430, 12))
    result = quick(timed(frames[:400]), time="t", horizon=30)
    assert (result.model.family, result.model.decoder) == ("lds", "neural")
    assert np.std(result.forecast()["mean"] - frames[400:].ravel()) < 0.3 * frames.std()


def test_the_linear_model_wins_when_it_is_as_good_and_the_report_says_so():
    result = statistician.segment(blobs()[["a", "b"]])
    assert [trial.decoder for trial in result.facts.trials] == ["linear", "neural"]
    assert result.model.decoder == "linear" and "A plain linear model is enough" in result.summary


def test_a_diverged_fit_is_left_out_or_refused(monkeypatch):
    monkeypatch.setattr(training, "_RATE", np.nan)
    result = statistician.segment(blobs()[["a", "b"]])
    assert result.model.diverged and [trial.decoder for trial in result.facts.trials] == ["linear"]
    monkeypatch.setattr(search, "log_densities", lambda *_: np.array([np.nan]))
    with pytest.raises(InputError, match="diverged"):
        quick(blobs())


def test_without_jax_the_linear_models_run(monkeypatch):
    monkeypatch.setattr(segments, "installed", lambda name: False)
    result = statistician.segment(blobs(), ignore="kind")
    assert result.model.states == 3 and "install statistician[deep]" in str(result.document())


def test_the_command_writes_its_files_and_they_load(run):
    table = blobs().assign(name="x", fixed=1)
    table.loc[5, ["a", "b", "idle"]], table.loc[6:30, "idle"] = np.nan, np.nan
    table.to_csv("kinds.csv", index=False)
    status, out, _ = run("segment", "kinds.csv", "--label", "kind", "--effort", "quick", "--format", "pdf,html,tex")
    states = pd.read_csv("reports/kinds/states.csv")
    assert status == 0 and "three groups" in out and list(states) == ["state", "probability"]
    assert states.iloc[5].isna().all() and (states.state == table.kind + 1).sum() == len(table) - 1
    saved = json.loads(Path("reports/kinds/result.json").read_bytes())
    assert saved["model"]["family"] == "gmm" and "'name'" in " ".join(saved["data"]["notes"])
    assert statistician.load("reports/kinds").summary + "\n" == out


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (blobs(12), {}, "too small"),
        (pd.DataFrame({"a": ["x", "y"] * 20, "b": 1}), {}, "0 columns of numbers"),
        (blobs().assign(t=np.arange(240) // 2), {"time": "t"}, "repeats an earlier one"),
        (blobs().assign(run=np.arange(240)), {"sequence": "run"}, "No recording has the 10 rows"),
        (blobs(), {"horizon": 3}, "needs --time"),
    ],
)
def test_bad_input_gets_a_plain_message(data, options, message):
    with pytest.raises(InputError, match=message):
        quick(data, **options)


@pytest.mark.parametrize("options", [{}, {"time": "t"}, {"sequence": "run"}])
@pytest.mark.parametrize("kind", ["tiny", "copies", "switch", "sparse", "wide"])
def test_awkward_tables_give_a_report(kind, options):
    rng = np.random.default_rng(0)
    values = {
        "tiny": rng.normal(size=(20, 1)),
        "copies": np.tile(np.arange(60.0)[:, None], 3),
        "switch": np.c_[np.arange(80) > 40, np.arange(80) % 2],
        "sparse": np.where(rng.random((120, 4)) < 0.5, np.nan, rng.normal(size=(120, 1)).cumsum(0)),
        "wide": rng.normal(size=(25, 60)),
    }[kind]
    table = timed(values).assign(run=np.arange(len(values)) // 10)
    result = quick(table, ignore=[name for name in ("t", "run") if name not in options.values()], **options)
    assert len(result.states()) == len(values) and result.files(["html"]) and not result.model.diverged
    assert result.model.states == 1 or kind not in ("tiny", "wide")


def test_jumps_between_levels_are_regimes_even_when_the_noise_lingers():
    rng, z = np.random.default_rng(0), np.repeat([0, 1, 2, 0, 2, 1, 0, 1, 2, 0], 60)
    values = 10 * np.eye(3)[z] + lfilter([1], [1, -0.75], rng.normal(size=(600, 3)), axis=0)
    result = quick(timed(values).assign(z=z), time="t", label="z")
    assert (result.model.family, result.model.states) == ("slds", 3) and result.facts.agreement.accuracy > 0.98
