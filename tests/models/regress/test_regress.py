import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from places import ROOT
from scipy import stats

import statistician
from statistician import InputError, errors
from statistician.data.tables.predictors import as_cases, as_regression
from statistician.data.tables.table import read_table
from statistician.gp.tabular.shapes import read_shape
from statistician.models.regress import contest, training
from statistician.models.regress.mixtures import Mixture, Tails, fit_tails

HARVEST = ROOT / "docs" / "harvest.csv"


def houses(n, seed):
    rng = np.random.default_rng(seed)
    area, age, idle, town = rng.uniform(50, 150, n), rng.uniform(0, 80, n), rng.normal(size=n), rng.choice([*"ABC"], n)
    price = area * np.where(town == "B", 3, 2) + 40 * np.exp(-(((age - 40) / 15) ** 2)) + 5 * rng.normal(size=n)
    return pd.DataFrame({"area": area, "age": age, "idle": idle, "town": town, "price": price})


@pytest.fixture
def shallow(monkeypatch):
    """As without the extra, which is also quicker."""
    monkeypatch.setattr(contest, "installed", lambda *modules: False)


@pytest.fixture(scope="module")
def result():
    table = houses(200, 0)
    table.loc[::15, "age"] = np.nan
    return statistician.regress(table, "price", effort="quick")


def named(result, kind):
    return {finding.name: finding for finding in result.findings if finding.type == kind}


def test_it_finds_the_effects_their_shapes_and_their_sizes(result):
    effects = named(result, "effect")
    assert {name: own.shape for name, own in effects.items()} == {"area": "line", "town": "categories", "age": "peak"}
    assert effects["age"].end == pytest.approx(40, abs=4) and effects["age"].size == pytest.approx(40, rel=0.15)
    assert effects["area"].size / (effects["area"].end - effects["area"].start) == pytest.approx(7 / 3, rel=0.05)
    assert [set(own.names) for own in result.findings if own.type == "interaction"] == [{"area", "town"}]
    assert [(own.type, own.name) for own in result.absences] == [("effect", "idle"), ("depth", "")]
    assert result.model.depth == 1 and result.facts.chosen.rmse < result.facts.scores[0].rmse / 2


def test_intervals_hold_and_widen_for_a_missing_cell(result):
    fresh = houses(600, 1)
    whole, gappy = result.predict(fresh), result.predict(fresh.assign(age=np.nan))
    for found in (whole, gappy):
        assert 0.91 < fresh.price.between(found.lo95, found.hi95).mean() < 0.995
    assert gappy.sd.mean() > 2 * whole.sd.mean()
    assert whole.log_density.mean() == pytest.approx(-stats.norm(0, 5).entropy(), abs=0.15)


def test_rows_to_predict_may_differ_in_order_and_spelling(result):
    fresh = houses(5, 1)
    other = fresh[::-1].assign(town=" " + fresh.town.str.lower(), extra=1).drop(columns="price").iloc[:, ::-1]
    found = result.predict(other.rename(columns=str.upper)).sort_index()
    pd.testing.assert_frame_equal(found, result.predict(fresh).drop(columns="log_density"))


def test_an_unseen_category_is_stated_and_averaged_over(result):
    row = houses(1, 1)
    with pytest.warns(UserWarning, match="'town' has categories that the fit never saw: 'Total'"):
        found = result.predict(row.assign(town="Total")).iloc[0]
    known = result.predict(pd.concat([row.assign(town=town) for town in "AB"]))["mean"]
    assert found.lo95 < known.min() < found["mean"] < known.max() < found.hi95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns=["age", "town"]), "lack the columns 'age' and 'town'"),
        (lambda table: table.assign(age="old"), "'old' in row 1 of 'age' is not a number"),
        (lambda table: table[:0], "rows to predict"),
    ],
)
def test_bad_rows_to_predict(result, change, message):
    with pytest.raises(InputError, match=message):
        result.predict(change(houses(5, 1)))


def test_a_step_takes_depth_and_is_saved_whole(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 200)
    table = pd.DataFrame({"x": x, "y": (x > 0) + 0.05 * rng.normal(size=200)})
    result = statistician.regress(table, "y", effort="quick")
    step = named(result, "effect")["x"]
    assert result.model.depth == 2 and result.findings[-1].type == "depth"
    assert step.shape == "step" and step.size == pytest.approx(1, abs=0.1) and abs(result.facts.samples.at) < 0.05
    opened = statistician.load(result.save(tmp_path, "none"))
    pd.testing.assert_frame_equal(opened.predict(table[:9]), result.predict(table[:9]))
    assert opened.files(["html"]) == result.files(["html"])


@pytest.mark.parametrize("noise", ["normal", "lognormal"])
def test_noise_gives_no_finding(shallow, noise):
    table = houses(150, 2).assign(price=getattr(np.random.default_rng(3), noise)(size=150))
    result = statistician.regress(pd.concat([table, table]), "price")
    assert not result.findings and "No column was found to matter" in result.summary


def test_uneven_scatter_is_stated_and_followed(shallow):
    table = houses(300, 2)
    table["price"] = table.area + table.age / 10 * np.random.default_rng(3).normal(size=300)
    result = statistician.regress(table, "price", effort="quick")
    assert [*named(result, "effect")] == ["area"] and [*named(result, "scatter")] == ["age"]
    young, old = result.predict(table[:2].assign(age=[10, 70])).sd
    assert 3 < old / young < 10


def test_an_effect_too_faint_for_the_sample_is_found_in_all_rows(shallow):
    table = houses(4000, 2)
    table["price"] = table.area / 30 + 0.1 * table.idle + np.random.default_rng(3).normal(size=4000)
    effects = named(statistician.regress(table, "price", effort="quick"), "effect")
    assert [*effects] == ["area", "idle"] and effects["idle"].low < 0.47 < effects["idle"].high


def test_jobs_and_the_order_of_rows_do_not_matter(shallow):
    table = houses(60, 0)
    one, other = statistician.regress(table, "price", jobs=1), statistician.regress(table[::-1], "price", jobs=2)
    assert one.findings and one.findings == other.findings


def test_a_diverged_deep_model_is_reported_and_not_used(monkeypatch):
    monkeypatch.setattr(training, "train", lambda *arguments: None)
    result = statistician.regress(houses(40, 0), "price", effort="quick")
    assert result.model.family == "grammar" and b"diverged" in result.files(["html"])["report.html"]


def test_the_command_without_the_extra(run, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    Path("new.csv").write_text("soil,slope,fertiliser,rainfall\nloam,3,100,600\n")
    status, out, _ = run("regress", HARVEST, "--target", "yield", "--predict", "new.csv", "--format", "tex")
    assert status == 0 and "no effect was found for slope" in out
    assert "is not installed" in Path("reports/harvest/report.tex").read_text()
    found = pd.read_csv("reports/harvest/predictions.csv")
    assert [*found] == ["mean", "sd", "lo95", "hi95"] and found["mean"].item() == pytest.approx(9.2, abs=0.25)
    assert json.loads(Path("reports/harvest/result.json").read_bytes())["model"]["depth"] == 1
    pd.testing.assert_frame_equal(statistician.load("reports/harvest").predict("new.csv"), found)
    assert "statistician[deep]" in run("embed", HARVEST)[2]


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        (lambda table: table, "", "--target"),
        (lambda table: table, "cost", "--target names no column"),
        (lambda table: table, "town", "holds text"),
        (lambda table: table.assign(price=3.0), "price", "constant"),
        (lambda table: table.assign(price=np.nan), "price", "empty"),
        (lambda table: table.assign(price=(table.price > 250) * 1), "price", "only the values"),
        (lambda table: table[:19], "price", "19 usable rows"),
        (lambda table: table[["price"]].assign(same=1), "price", "No column is left"),
        (lambda table: table.join(pd.DataFrame(np.eye(30)).add_prefix("c")), "price", "34 columns .* only 30 rows"),
        (lambda table: table.sample(200_001, replace=True), "price", "limit is 200,000"),
    ],
)
def test_refusals(change, target, message):
    with pytest.raises(InputError, match=message):
        statistician.regress(change(houses(30, 0)), target)


def test_what_is_left_out_is_said():
    table = houses(60, 0).assign(id=range(60), when=pd.date_range("2020", periods=60), same=1)
    table.loc[3, "price"], table.loc[5, "area"], table.loc[7, "town"] = np.nan, 1e6, None
    design, cases = as_regression(read_table(table), "price", ["idle"])
    assert design.names == ["area", "age", "town"] and design.levels == (0, 0, 4) and np.isnan(cases.x).sum() == 1
    assert all(part in " ".join(design.notes) for part in ("no 'price'", "'1000000'", "'id' and 'when'", "'same'"))
    assert not as_cases(read_table(table), design).notes


def test_spellings_of_a_category_are_one():
    table = houses(24, 0).assign(town=["Évry", "Évry", "E\u0301vry", " évry.", "Ｌｙｏｎ", "Lyon", "Lyon", "LYON"] * 3)
    design, cases = as_regression(read_table(table), "price", ())
    assert design.predictors[-1].categories == ("Lyon", "Évry") and cases.x[:8, -1].tolist() == [1] * 4 + [0] * 4


def test_a_batch_predicts_for_every_file_and_again_when_those_rows_change(run):
    Path("tables").mkdir()
    houses(30, 0).to_csv("tables/good.csv", index=False)
    houses(30, 0).assign(price=1).to_csv("tables/flat.csv", index=False)
    words = (
        "--analysis",
        "regress",
        "--target",
        "price",
        "--predict",
        "new.csv",
        "--effort",
        "quick",
        "--format",
        "none",
    )
    for n in (2, 3):
        houses(n, 1).to_csv("new.csv", index=False)
        status, out, _ = run("batch", "tables", "--jobs", 1, *words)
        assert status == 1 and "good: Higher area" in out and "flat: Failed. The target 'price' is constant" in out
        assert len(pd.read_csv("reports/tables/good/predictions.csv")) == n


def test_repeats_that_chance_would_make_are_kept():
    table = pd.DataFrame(np.random.default_rng(0).integers(4, size=(200, 2)), columns=["x", "y"])
    assert as_regression(read_table(table), "y", ())[0].n == 200


@pytest.mark.parametrize(
    ("curve", "shape"),
    [
        (lambda x: -x, "line"),
        (lambda x: np.exp(3 * x), "curve"),
        (lambda x: np.tanh(50 * x), "step"),
        (lambda x: x**2, "dip"),
        (lambda x: np.cos(2 * x), "peak"),
        (lambda x: np.sin(6 * x), "waves"),
        (lambda x: 0.01 * np.sin(6 * x), "flat"),
    ],
)
def test_shapes(curve, shape):
    x, doubt = np.linspace(-1, 1, 61), 0.02 * np.random.default_rng(0).normal(size=(100, 61))
    assert read_shape(x, curve(x) + np.vstack([doubt, -doubt])).shape == shape


@given(st.integers(0, 1000), st.floats(0.01, 0.99))
def test_a_mixtures_density_quantiles_and_moments_agree(seed, share):
    rng = np.random.default_rng(seed)
    mixture = Mixture(3 * rng.normal(size=(1, 25)), rng.uniform(0.3, 2, (1, 25))).widened(Tails(1.1, 6.0, 4.0))
    y = np.linspace(-60, 60, 6001)
    mass = np.exp(mixture.take(np.zeros(len(y), int)).log_density(y)) * 0.02
    assert [mass.sum(), mass @ y, mass @ (y - mass @ y) ** 2] == pytest.approx([1, *mixture.mean, *mixture.sd**2], 1e-4)
    assert mass[y < mixture.quantile(share)].sum() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("truth", [stats.t(4, scale=1.5), stats.exponnorm(2, -0.9, 0.45)], ids=["heavy", "skewed"])
def test_tails_take_the_shape_of_the_errors(truth):
    y, gaussian = truth.rvs(1000, random_state=0), Mixture(np.zeros((1000, 200)), np.ones((1000, 200)))
    found = gaussian.take(slice(1)).widened(fit_tails(gaussian, y))
    assert truth.cdf([found.quantile(0.025)[0], found.quantile(0.975)[0]]) == pytest.approx([0.025, 0.975], abs=0.012)


def test_an_exact_formula_has_no_scatter_and_numbered_columns_are_named_so(shallow):
    x = np.random.default_rng(0).normal(size=(60, 2))
    result = statistician.regress(pd.DataFrame(x).assign(y=2 * x[:, 0]), "y")
    assert [finding.type for finding in result.findings] == ["effect"] and "Higher column 0" in result.summary


def test_intervals_hold_for_small_counts(shallow):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    table = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x - 1))})
    found = statistician.regress(table[:200], "y").predict(table[200:])
    assert table.y[200:].between(found.lo95, found.hi95).mean() > 0.93


def test_a_column_that_only_interacts_is_given_no_direction(shallow):
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 200))
    result = statistician.regress(pd.DataFrame({"a": a, "b": b, "y": a * b + 0.05 * rng.normal(size=200)}), "y")
    assert [getattr(finding, "shape", finding.type) for finding in result.findings] == ["flat", "flat", "interaction"]


def test_one_far_value_at_a_rare_setting_is_no_effect(shallow):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": [8, *rng.poisson(2, 99).clip(0, 5)], "y": [10, *rng.normal(size=99)]})
    assert not statistician.regress(table, "y").findings


def test_a_label_colours_the_held_out_rows_and_is_never_fitted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": (x := rng.normal(size=40)), "y": (y := x + rng.normal(size=40)), "sign": y > 0})
    result = statistician.regress(table, "y", label="sign", effort="quick")
    assert result.design.names == ["x"]
    assert result.facts.held_out_labels == tuple(str(int(value > 0)) for value in result.facts.held_out[1])
