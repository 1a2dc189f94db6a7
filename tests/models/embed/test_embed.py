import numpy as np
import pandas as pd
import pytest
from places import ROOT

import statistician
from statistician import InputError
from statistician.data.tables.measures import Limits, as_measures
from statistician.data.tables.table import read_table
from statistician.models.embed import cells, search, starts
from statistician.models.embed.cells import Cells
from statistician.models.embed.fitting import Fit
from statistician.models.embed.gaussian import Gaussian
from statistician.models.embed.links import linked_columns

PUMPS = ROOT / "docs" / "pumps.csv"


def arc(n, seed):
    """Four columns that follow one factor along a curve, and one that follows nothing."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(-1.5, 1.5, n)
    values = np.c_[t, np.tanh(-t), t**2, np.exp(t)] + 0.05 * rng.normal(size=(n, 4))
    return pd.DataFrame(values, columns=["up", "down", "dip", "steep"]).assign(idle=rng.exponential(size=n)), t


@pytest.fixture(scope="module")
def encoded():
    table, t = arc(100, 0)
    table.loc[::9, "up"], table.loc[4] = np.nan, np.nan
    return statistician.embed(table.assign(side=t > 0), label="side", autoencoder=True, effort="quick"), table, t


def test_a_curve_is_one_factor_and_its_words_are_right(encoded):
    result, _, t = encoded
    (factor,), z = result.findings, result.embedding().z1
    assert abs(z.corr(pd.Series(t))) > 0.98 and z.isna().tolist() == [row == 4 for row in range(100)]
    assert "dip falls and then rises" in factor.text and "down falls" in factor.text and 75 < factor.size < 80
    assert [absence.name for absence in result.absences] == ["idle"] and result.facts.agreement[0] > 0.9


def test_the_encoder_places_new_rows_after_loading(encoded, tmp_path):
    (result, table, _), (fresh, t) = encoded, arc(50, 1)
    opened = statistician.load(result.save(tmp_path, "none"))
    pd.testing.assert_frame_equal(opened.predict(table), result.embedding())
    for rows in (fresh, fresh.assign(steep=np.nan)):
        assert abs(opened.predict(rows).z1.corr(pd.Series(t))) > 0.97
    with pytest.raises(InputError, match="lack the column 'dip'"):
        opened.predict(fresh.drop(columns="dip"))
    with pytest.raises(InputError, match="no forecast"):
        opened.forecast()


def test_views_share_one_factor_and_keep_one_each(run):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(100, 3))
    values = np.c_[z[:, :2] @ rng.normal(size=(2, 4)), z[:, ::2] @ rng.normal(size=(2, 4))]
    pd.DataFrame(values + 0.05 * rng.normal(size=(100, 8)), columns=[*"abcdefgh"]).to_csv("two.csv", index=False)
    status, out, _ = run("embed", "two.csv", "--view", "a,b,c,d", "--view", "e, f,g,h", "--effort", "quick")
    result = statistician.load("reports/two")
    assert status == 0 and sorted(factor.views for factor in result.findings) == [(0,), (0, 1), (1,)]
    shared = next(factor.name for factor in result.findings if len(factor.views) == 2)
    embedding = pd.read_csv("reports/two/embedding.csv")
    assert f"Views 1 and 2 share {shared}." in out and abs(np.corrcoef(embedding[shared], z[:, 0])[0, 1]) > 0.95
    assert [*embedding] == ["z1", "z2", "z3"] and embedding.std().is_monotonic_decreasing
    assert "--view=a,b,c,d --view=e,f,g,h" in result.provenance.command
    with pytest.raises(InputError, match="autoencoder"):
        result.predict("two.csv")


def test_recordings_are_forecast_each_from_its_own_phase(tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=66)

    def recording(name, phase):
        z = np.sin(2 * np.pi * np.arange(66) / 11 + phase)
        values = np.c_[z, 10 - 2 * z, z**2, np.exp(z)] + 0.05 * rng.normal(size=(66, 4))
        return pd.DataFrame(values, columns=[*"abcd"]).assign(day=days.strftime("%d/%m/%Y"), run=name)

    truth = recording("=x", 0), recording("y", 2)
    pd.concat([own[:60] for own in truth]).sample(frac=1, random_state=0).to_csv(tmp_path / "runs.csv", index=False)
    result = statistician.embed(tmp_path / "runs.csv", time="day", sequence="run", effort="quick")
    assert result.findings[0].period == pytest.approx(11, rel=0.03) and "every 11 days" in result.summary
    forecast = statistician.load(result.save(tmp_path / "out", "html")).forecast()
    for own in truth:
        found = forecast[(forecast.sequence == own.run[0]) & (forecast.column == "b")]
        assert found.time.tolist() == days[60:].tolist() and (found.hi95 - found.lo95).max() < 1.5
        np.testing.assert_allclose(found["mean"], own.b[60:], atol=0.4)
    assert result.facts.forecast.backtest.coverage > 0.85
    assert set(pd.read_csv(tmp_path / "out" / "forecast.csv").sequence) == {"'=x", "y"}


def test_independent_columns_of_any_shape_have_no_factor():
    rng = np.random.default_rng(0)

    def table():
        return np.c_[rng.lognormal(size=80), rng.random(80) < 0.1, rng.poisson(1, 80), rng.uniform(size=(80, 2))]

    assert sum(linked_columns(table()).any() for _ in range(200)) <= 2
    result = statistician.embed(np.tile(table(), (3, 1)))
    assert not result.findings and "No hidden factor" in result.summary and not result.embedding().z1.any()
    assert len(result.embedding()) == 240 and result.files(["pdf"])


def test_a_fit_that_collapses_to_its_prior_is_no_factor(monkeypatch):
    """Links near the edge of what can be seen do this by chance. Here noise is passed off as linked."""
    monkeypatch.setattr(cells, "linked_columns", lambda values: np.ones(values.shape[1], bool))
    monkeypatch.setattr(search.Search, "_bends_in_vain", lambda *_: True)
    values = np.linalg.qr(np.c_[np.ones(100), np.random.default_rng(0).normal(size=(100, 2))])[0][:, 1:]
    result = statistician.embed(values, effort="quick")
    assert not result.findings and "No hidden factor" in result.summary and not result.embedding().z1.any()


def test_a_ring_is_a_link_although_its_columns_are_uncorrelated():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 100)
    assert linked_columns(np.c_[np.cos(angle), np.sin(angle)]).all()


def test_copies_share_a_place_and_rows_past_the_limit_have_none():
    table = arc(50, 0)[0]
    measures, values = as_measures(read_table(pd.concat([table, table])), None, (), (), None, Limits())
    places = Cells.of(measures, values, 40, np.random.default_rng(0)).places
    assert places[:50].tolist() == places[50:].tolist() and sorted(places[:50]) == [-1] * 10 + [*range(40)]


def test_rows_that_differ_in_their_identifier_each_have_a_place():
    table = pd.concat([arc(50, 0)[0]] * 2).assign(id=range(100))
    measures, values = as_measures(read_table(table), None, (), (), None, Limits())
    assert sorted(Cells.of(measures, values, 200, np.random.default_rng(0)).places) == [*range(100)]


def test_the_gaussian_fills_a_gap_by_regression():
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 3000)
    values[::4, 1] = np.nan
    filled, variances = Gaussian.of(values).completed(np.array([[1.0, np.nan]]))
    np.testing.assert_allclose([filled[0], variances[0]], [[1, 0.8], [0, 0.36]], atol=0.04)


def test_the_geodesic_start_unrolls_a_spiral():
    t = np.sqrt(np.linspace(9, 150, 300))
    spiral = np.c_[t * np.cos(t), t * np.sin(t)]
    straight, curved = (abs(np.corrcoef(f(spiral, 1)[:, 0], t**2)[0, 1]) for f in (starts.principal, starts.geodesic))
    assert straight < 0.5 and curved > 0.99


def test_a_diverged_fit_is_never_a_result(monkeypatch):
    monkeypatch.setattr(search, "fit", lambda state, *_, **__: Fit(state, -np.inf))
    with pytest.raises(InputError, match="Every fit diverged"):
        statistician.embed(PUMPS)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table[:19], {}, "too small"),
        (lambda table: table[["flow", "state"]], {}, "too small"),
        (lambda table: pd.DataFrame(np.eye(301)), {}, "limit is 300"),
        (lambda table: table.sample(5001, replace=True, random_state=0), {"sequence": "state"}, "limit is 5,000"),
        (lambda table: table, {"view": ["flow,power"]}, "at least twice"),
        (lambda table: table, {"view": ["flow,power", "power"]}, "only one role"),
        (lambda table: table, {"view": ["flow,power", "state"]}, "no column of numbers"),
        (lambda table: table, {"view": ["flow", "speed"]}, "--view names no column"),
        (lambda table: table, {"horizon": 3}, "needs --time"),
        (lambda table: table, {"sequence": "state", "autoencoder": True}, "cannot go with"),
        (lambda table: table.assign(t=np.arange(200) % 100), {"time": "t"}, "repeats .* --sequence"),
        (lambda table: table.assign(t=[np.nan, *range(199)]), {"time": "t"}, "Cannot read the time"),
        (lambda table: table.assign(run=range(200)), {"sequence": "run"}, "No recording has"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        statistician.embed(change(pd.read_csv(PUMPS)), **options)


def test_answers_to_one_trait_are_not_described_as_waves():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(150, 1))
    result = statistician.embed((1.5 * trait + rng.normal(size=(150, 7)) > 0) * 1, effort="quick")
    assert abs(np.corrcoef(result.embedding().z1, trait[:, 0])[0, 1]) > 0.85
    assert {response.shape for response in result.findings[0].responses} <= {"line", "curve"}


@pytest.mark.parametrize("seed", range(3))
def test_a_second_layer_that_pays_is_kept_and_read_from_its_top(monkeypatch, seed):
    """The pumps need no second layer, so an unrestrained fit would leave its top level empty."""
    monkeypatch.setitem(search.EFFORTS, "quick", search.Effort(500, 50, 2))
    monkeypatch.setattr(search.Search, "_improves", lambda *_: True)
    monkeypatch.setattr(search, "paired_gain", lambda *_: (1.0, 0.1))
    result = statistician.embed(pd.read_csv(PUMPS)[:100], label="state", effort="quick", seed=seed)
    assert result.model.depth == 2 and result.model.expression.endswith("-> 2 -> 6")
    assert [level.depth for level in result.facts.levels] == [0, 1, 2] and result.findings[-1].type == "depth"
    assert result.embedding().z1.std() > 0.5 and result.model.explained > 0.7 and result.files(["html"])


def test_a_second_layer_that_adds_nothing_is_refused(monkeypatch):
    monkeypatch.setitem(search.EFFORTS, "quick", search.Effort(500, 50, 2))
    result = statistician.embed(pd.read_csv(PUMPS)[:100], label="state", effort="quick")
    assert result.model.expression == "2 -> 6" and "depth" in [absence.type for absence in result.absences]
