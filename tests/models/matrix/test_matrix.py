"""`statistician matrix`, from planted structure and awkward tables to its files."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from scipy.signal import lfilter

import statistician
from statistician import InputError, analyze_matrix
from statistician.models.matrix import analysis

N, D = 80, 30


def planted(kind, seed=0):
    rng = np.random.default_rng(seed)

    def g(*shape):
        return rng.standard_normal(shape)

    def m(n):
        return np.eye(4)[rng.permutation(n) % 4]

    signal = {
        "G": lambda: np.zeros((N, D)),
        "GG+G": lambda: g(N, 3) @ g(3, D),
        "MG+G": lambda: m(N) @ g(4, D),
        "GM'+G": lambda: g(N, 4) @ m(D).T,
        "BG+G": lambda: (rng.random((N, 5)) < 0.3) @ g(5, D),
        "CG+G": lambda: g(N, D).cumsum(axis=0) / 2,
        "GC'+G": lambda: g(N, D).cumsum(axis=1),
        "M(GM'+G)+G": lambda: m(N) @ (3 * np.eye(4) + g(4, 4)) @ m(D).T,
        "S(G)G+G": lambda: (np.exp(g(3 * N, 4)) * g(3 * N, 4)) @ g(4, D),
        "(CG+G)G+G": lambda: lfilter([0.3], [1, -0.97], g(2 * N, 3), axis=0) @ g(3, D),
    }[kind]()
    return signal + 0.6 * g(*signal.shape) + 5 * g(D)


def quick(data, **options):
    return analyze_matrix(data, **{"depth": 1, "jobs": 1, **options})


@pytest.fixture(scope="module")
def shoppers(examples):
    return analyze_matrix(examples.parent / "docs" / "shoppers.csv", label="household")


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("truth", ["GG+G", "MG+G", "GM'+G", "BG+G", "CG+G", "M(GM'+G)+G", "S(G)G+G", "(CG+G)G+G"])
def test_planted_structure_is_found_and_fills_the_gaps(truth, gaps):
    values = planted(truth)
    hidden = np.random.default_rng(1).random(values.shape) < gaps
    result = analyze_matrix(np.where(hidden, np.nan, values), depth=2, effort="quick", scale="none", jobs=1)
    assert result.model.expression.replace("(MG+G)M'+G", "M(GM'+G)+G") == truth
    assert len(result.findings) == result.model.depth and all(f.probability > 0.95 for f in result.findings)
    errors = result.completed().to_numpy() - values
    assert not errors[~hidden].any() and np.sum(errors**2) <= 0.9**2 * hidden.sum()
    total = sum(component.values for component in result.components) * result.facts.scale + result.facts.centre
    np.testing.assert_allclose(total[~hidden], values[~hidden])
    assert result.document().blocks


def test_a_chain_along_the_columns():
    assert quick(planted("GC'+G"), scale="none").model.expression == "GC'+G"


@pytest.mark.parametrize("seed", range(4))
def test_noise_with_column_means_is_called_noise(seed):
    result = analyze_matrix(planted("G", seed))
    assert (result.model.expression, result.findings) == ("G", []) and "No structure was found" in result.summary


def test_shuffled_rows_get_no_chain():
    assert "C" not in quick(np.random.default_rng(0).permutation(planted("CG+G")), depth=2).model.expression


def test_two_camps_inside_the_factors_are_told_and_never_denied():
    rng = np.random.default_rng(0)
    scores = np.column_stack([np.repeat([-6.0, 6.0], [30, 50]), np.zeros((N, 2))]) + rng.standard_normal((N, 3))
    result = quick(scores @ rng.standard_normal((3, D)) + rng.standard_normal((N, D)), min_gain=1, scale="none")
    assert result.facts.rows.camps[0] in (30, 50) and "splits the rows into two camps" in result.summary
    assert ("groups", "rows") not in {(absence.type, absence.axis) for absence in result.absences}


def test_small_factors_beside_a_huge_one_are_counted_and_listed():
    rng = np.random.default_rng(0)
    signal = (rng.standard_normal((N, 3)) * [100, 2, 1]) @ rng.standard_normal((3, D))
    result = quick(signal + rng.standard_normal((N, D)), scale="none")
    assert result.findings[0].count == 3 and list(result.rows()) == ["label", "factor1", "factor2", "factor3"]


def test_a_factor_shrunk_to_nothing_is_neither_counted_nor_listed(monkeypatch):
    fitted = analysis.fitted

    def with_a_dead_factor(fold, steps):
        root = fitted(fold, steps)
        left, right = (part.value for part in root.node.parts)
        root.node.mean = left[:, :-1] @ right[:, :-1].T
        return root

    monkeypatch.setattr(analysis, "fitted", with_a_dead_factor)
    result = quick(planted("GG+G"), scale="none")
    assert result.findings[0].count == len(result.facts.factor_shares) == 2


def test_the_report_uses_the_files_labels_and_loads_whole(shoppers, tmp_path):
    folder = shoppers.save(tmp_path, "pdf,html,tex")
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(folder / "report.pdf").pages]
    assert "The rows fall into 3 groups" in pages[0] and "nappies" in pages[0] and "100% of cases" in pages[0]
    assert all(word in " ".join(pages) for word in ("Components", "Factors", "Rival structures", "co-clustering"))
    rows, completed = pd.read_csv(folder / "rows.csv"), pd.read_csv(folder / "completed.csv")
    assert list(rows)[:3] == ["label", "cluster", "factor1"] and rows.label[0] == completed.shopper[0] == "S01"
    assert pd.crosstab(rows.cluster, np.array(shoppers.matrix.labels)).astype(bool).sum().tolist() == [1, 1, 1]
    assert completed.shape == (60, 21) and completed.notna().all(axis=None)
    tree = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    assert tree["analysis"] == "matrix" and all(
        f["low"] < f["size"] < f["high"] and f["text"] for f in tree["findings"]
    )
    ours, theirs = statistician.load(folder).files(["html"]), shoppers.files(["html"])
    assert json.loads(ours.pop("result.json")) == json.loads(theirs.pop("result.json")) and ours == theirs


def test_cores_and_units_change_nothing():
    values = planted("MG+G")
    first = quick(values, scale="columns").rows()
    pd.testing.assert_frame_equal(quick(values, scale="columns", jobs=2).rows(), first)
    mixed = quick(values * np.geomspace(1e-9, 1e9, D))
    assert mixed.model.by_column and "scaled by its own deviation" in str(mixed.document().blocks)
    pd.testing.assert_frame_equal(mixed.rows(), first, atol=1e-4)


def test_what_cannot_be_fitted_is_noted_and_keeps_its_place(tmp_path):
    frame = pd.DataFrame(planted("MG+G")).add_prefix("v")
    frame = frame.assign(town="Leeds", flat=7.0, blank=np.nan, order_id=np.arange(N) * 3 % 241, secret=1.0)
    frame.iloc[5, :D] = np.nan
    frame.insert(0, "name", [f"=<b>{i}" for i in range(N)])
    frame.to_csv(tmp_path / "table.csv", index=False)
    result = quick(tmp_path / "table.csv", ignore="secret")
    notes = " ".join(result.matrix.notes)
    assert all(name in notes for name in ("'town'", "'order_id'", "'flat'", "'=<b>5'")) and "secret" not in notes
    rows = pd.read_csv(result.save(tmp_path / "out", "html") / "rows.csv")
    assert len(rows) == N and rows.cluster.isna().tolist() == [i == 5 for i in range(N)] and rows.label[0] == "'=<b>0"
    assert result.completed().iloc[5][["v0", "flat"]].tolist() == pytest.approx([frame.v0.mean(), 7])
    assert (
        "<b>"
        not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8").split("<body")[1].split("<script")[0]
    )


def test_yes_and_no_give_what_ones_and_zeros_do():
    values = planted("MG+G")
    ones = pd.DataFrame(values > values.mean(axis=0)).add_prefix("q")
    numeric, typed = quick(ones * 1), quick(ones.map({True: "Yes", False: "no"}.get))
    assert numeric.model.expression == "MG+G" and numeric.completed().min(axis=None) >= 0
    pd.testing.assert_frame_equal(typed.rows(), numeric.rows())


@pytest.mark.parametrize("shape", [(10, 3), (11, 40), (60, 3)])
@pytest.mark.parametrize("kind", ["noise", "noiseless", "two rows", "sparse", "one cell"])
def test_degenerate_matrices_get_a_report(kind, shape):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(shape)
    values = {
        "noise": noise,
        "noiseless": np.outer(np.arange(shape[0]) ** 0.5, noise[0]),
        "two rows": noise[np.arange(shape[0]) % 2],
        "sparse": np.where(
            np.abs(np.subtract.outer(*map(np.arange, shape))) % 3 == 0, np.nan, noise + 3 * noise[:, :1]
        ),
        "one cell": np.eye(*shape) + np.eye(*shape, k=-5),
    }[kind]
    result = analyze_matrix(values, effort="quick", jobs=1)
    assert "nan" not in result.summary.lower().split() and result.files([]) and result.document().blocks
    assert result.completed().notna().all(axis=None) and (kind != "noise" or not result.findings)


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (np.eye(5), {}, "too small"),
        (np.ones((20, 5)), {}, "too small"),
        (pd.DataFrame({"a": list("abcdefghijkl"), "b": "x"}), {}, "too small"),
        (np.zeros((5_001, 3)), {}, "limits are 5,000"),
        (np.eye(12) * 1e200, {}, "rescale"),
        (np.eye(12), {"label": "kind"}, "--label names no column"),
        (np.eye(12), {"depth": 4}, "--depth"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        analyze_matrix(data, **options)


def test_the_command_and_a_batch(run, tmp_path, examples):
    (tmp_path / "tables").mkdir()
    shutil.copy(examples.parent / "docs" / "shoppers.csv", tmp_path / "tables")
    status, out, _ = run("matrix", "tables/shoppers.csv", "--depth", 1, "--ignore", "beer", "--format", "none")
    assert status == 0 and "60 rows and 19 columns" in out
    status, out, _ = run("batch", "tables", "--analysis", "matrix", "--depth", 1, "--format", "html", "--jobs", 1)
    assert status == 0 and statistician.load("reports/tables/shoppers").model.depth == 1
