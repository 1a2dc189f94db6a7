import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from places import ROOT, TESTS
from scipy.stats import multivariate_normal

import statistician
from statistician import InputError
from statistician.data.streams import stream

ORDERS = ROOT / "docs" / "orders.csv"


def quick(data, **options):
    return statistician.density(data, effort="quick", **options)


def of_type(result, kind):
    return [finding for finding in result.findings if finding.type == kind]


def groups(n=1500, seed=0):
    """Sorted by group."""
    centres = np.repeat([[0, 0, 0], [6, 6, 0], [0, 6, 6]], n // 3, axis=0)
    return pd.DataFrame(centres + np.random.default_rng(seed).normal(size=centres.shape), columns=[*"abc"]).round(4)


@pytest.fixture(scope="module")
def orders():
    return quick(ORDERS)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "_BLOCK", 400)
    monkeypatch.setattr(stream, "_BLOCKS_AT_ONCE", 24)


def test_kinds_blocks_and_unusual_rows_with_their_reasons(orders):
    assert orders.model.family == "network"
    assert [kind.size for kind in of_type(orders, "kind")] == pytest.approx([55, 30, 15], abs=3)
    blocks = [block.names for block in of_type(orders, "block")]
    assert blocks == [("items", "value", "weight", "channel"), ("distance", "hours")]
    assert {(row.row, row.name) for row in of_type(orders, "outlier")} >= {(213, "value"), (878, "weight")}
    assert [row.row for row in orders.facts.least_likely if row.probability > 0.5] == [213, 1306, 878]


def test_a_long_tail_is_not_a_finding_but_ten_strays_are():
    rng = np.random.default_rng(0)
    result = quick(rng.standard_t(2, (2000, 2)))
    assert not of_type(result, "outlier") and "there is a long tail" in result.summary
    x = rng.normal(size=(2000, 2))
    x[:10, 0] = rng.uniform(20, 60, 10)
    assert {row.row for row in of_type(quick(x), "outlier")} == {*range(1, 11)}


def test_scores_are_in_the_files_units_and_order():
    truth = multivariate_normal([5, -300], [[0.01, 4], [4, 2500]])
    table = pd.DataFrame(truth.rvs(3000, random_state=0), columns=["a", "b"])
    result = quick(table)
    assert np.abs(result.scores().log_density - truth.logpdf(table)).mean() < 0.05
    assert [finding.type for finding in result.findings] == ["block"]
    alone = multivariate_normal(-300, 2500).logpdf(table.b)
    assert np.abs(result.log_density(table[["b"]]) - alone).mean() < 0.03
    assert np.abs(result.log_density(table, given="b") - truth.logpdf(table) + alone).mean() < 0.03
    found = result.conditional("b", {"a": 5.1})
    assert [found["median"], found.hi95] == pytest.approx([-260, -260 + 1.96 * 30], abs=3)


def test_a_category_given_other_columns(orders):
    assert orders.conditional("channel", {"items": 4})["web"] == pytest.approx(0.85, abs=0.04)
    assert orders.conditional("channel").sum() == pytest.approx(1)
    with pytest.raises(InputError, match="no column 'size'"):
        orders.conditional("size")


@pytest.mark.parametrize("seed", range(3))
def test_independent_columns_show_nothing(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": rng.normal(size=800), "b": rng.random(800), "c": rng.poisson(3, 800), "d": rng.choice([*"pq"], 800)}
    )
    result = quick(table)
    assert not result.findings and {absence.type for absence in result.absences} == {"kind", "link", "outlier"}


def test_whole_numbers_constants_and_copies_make_no_spikes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"count": rng.poisson(4, 1000), "x": rng.normal(size=1000), "fixed": 7})
    result = quick(table.assign(copy=table.x, total=2 * table.x + table["count"]))
    assert result.facts.data.names == ("count", "x") and result.scores().log_density.max() < -2.2
    assert "'copy' and 'total'" in " ".join(result.facts.data.notes)


def test_a_sorted_file_scores_as_its_shuffled_copy_does(tmp_path, small_blocks):
    groups(6000).to_csv(tmp_path / "sorted.csv", index=False)
    results = quick(tmp_path / "sorted.csv"), quick(groups(6000).sample(frac=1, random_state=0))
    ours, shuffled = (result.log_density(groups(seed=1)).mean() for result in results)
    assert ours == pytest.approx(shuffled, abs=0.03) and results[0].facts.data.n == 6000
    np.testing.assert_allclose(results[0].scores().log_density, results[0].log_density(groups(6000)), atol=1e-6)


def test_shards_agree_with_one_pass_and_do_not_depend_on_jobs(small_blocks):
    whole, here, apart = (
        quick(groups(3000), **how) for how in ({}, {"shards": 3, "jobs": 1}, {"shards": 3, "jobs": 2})
    )
    pd.testing.assert_frame_equal(here.scores(), apart.scores())
    assert here.scores().log_density.mean() == pytest.approx(whole.scores().log_density.mean(), abs=0.02)


def test_shards_run_on_a_cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, processes=False, dashboard_address=None, protocol="tcp://", host="127.0.0.1") as own:
        found = quick(groups(300), shards=2, scheduler=own.scheduler_address)
    pd.testing.assert_frame_equal(found.scores(), quick(groups(300), shards=2, jobs=1).scores())


def test_bad_rows_are_counted_and_the_others_keep_their_places(tmp_path, small_blocks):
    lines = groups().to_csv(index=False).encode().splitlines()
    bad = {
        700: b"1,oops,2",
        900: b"1,2",
        1100: b"1,2,3,4",
        1200: b'1,"2,3',
        1300: b"1,\xff,2",
        1400: b"inf,1,2",
        1500: b"0.5,",
    }
    (tmp_path / "log.csv").write_bytes(b"\n".join(bad.get(k, line) for k, line in enumerate(lines)))
    result = quick(tmp_path / "log.csv")
    assert (result.facts.data.bad_rows, result.facts.data.n) == (7, 1493)
    assert np.flatnonzero(result.scores().log_density.isna()).tolist() == [k - 1 for k in bad]
    assert "7 rows were unreadable, and left out. Row 701 has 'oops' in 'b'." in " ".join(result.facts.data.notes)


SAVED_AS = {
    "german": lambda t, p: t.to_csv(p, index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "quoted": lambda t, p: t.to_csv(p, index=False, quoting=1),
    "old mac": lambda t, p: t.to_csv(p, index=False, lineterminator="\r"),
    "spaces": lambda t, p: t.to_csv(p, index=False, sep=" ", na_rep="NA"),
    "notes": lambda t, p: t.assign(note=[f'line {k},\n"two"' for k in range(len(t))]).to_csv(p, index=False),
    "framed": lambda t, p: p.write_text(
        f"Our orders\n\n{t[:200].to_csv(index=False)}{t[200:].to_csv(index=False)}Total,9,9,9,,9,9\n\nSource: our "
        "books, 2025\n```\n"
    ),
    "money": lambda t, p: t.assign(value=t.value.map("${:,.2f}".format)).to_csv(p, index=False),
    "parquet": lambda t, p: t.to_parquet(p),
    "workbook": lambda t, p: t.to_excel(p, index=False),
    "json": lambda t, p: t.to_json(p, orient="records"),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_scores(style, tmp_path):
    table = pd.read_csv(ORDERS)[:300]
    table.loc[[3, 250], "weight"], table.loc[140, "channel"] = np.nan, np.nan
    SAVED_AS[style](table, path := tmp_path / "t.xlsx")
    result = quick(path)
    pd.testing.assert_frame_equal(result.scores(), quick(table).scores())
    assert not result.facts.data.bad_rows


def test_quoted_line_breaks_survive_the_cuts_between_blocks(tmp_path, small_blocks):
    groups().assign(note=[f"{k}\n1,2,3,4\n" for k in range(1500)]).to_csv(tmp_path / "t.csv", index=False)
    result = quick(tmp_path / "t.csv")
    assert (result.facts.data.n, result.facts.data.bad_rows, len(result.scores())) == (1500, 0, 1500)


def test_standard_input_gives_the_files_result(run, monkeypatch, orders):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ORDERS.read_bytes())))
    assert run("density", "-", "--effort", "quick", "--format", "none")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("reports/stdin/scores.csv"), orders.scores())


def test_score_and_update_from_the_command_line(run):
    table = groups().sample(frac=1, random_state=0)
    table[:600].to_csv("log.csv", index=False)
    pd.DataFrame({"C": [0, np.nan, np.nan, 0], "a": [0, 0, np.nan, 50], "b": ["0", "0", "NA", "0"]}).to_csv(
        "new.csv", index=False
    )
    assert run("density", "log.csv", "--score", "new.csv", "--format", "pdf,html,tex", "-o", "m")[0] == 0
    scores = pd.read_csv("m/scores.csv").log_density
    assert scores[:2].tolist() == pytest.approx(np.log(1 / 3) - 0.919 * np.array([3, 2]), abs=0.4)
    assert np.isnan(scores[2]) and scores[3] < -20
    assert "already learnt every row" in run("density", "log.csv", "--update", "m")[2]
    table[:1000].to_csv("log.csv", index=False)
    table[1000:].to_csv("more.csv", index=False)
    for name, total in (("log.csv", 1000), ("more.csv", 1500)):
        status, out, _ = run("density", name, "--update", "m", "--format", "none")
        assert status == 0 and json.loads(Path("m/result.json").read_bytes())["model"]["learnt_rows"] == total
    assert "added 500 rows, for 1,500 in all" in out and statistician.load("m").summary + "\n" == out


def test_an_update_learns_a_new_kind_of_row():
    before, new = quick(groups()[:1000]), groups(seed=1)[1000:] + 10
    after = quick(new, update=before)
    assert after.model.added_kinds == 1 and after.log_density(new).mean() > -5.6 > before.log_density(new).mean() + 5
    assert after.log_density(groups()[:1000]).mean() > -5.6


@pytest.mark.parametrize("moves", range(1, 5))
def test_an_update_that_is_killed_leaves_a_whole_model(moves, tmp_path, monkeypatch):
    """A kill allows no undoing, so the folder is looked at as it stands after each move."""
    (before := quick(groups(300))).save(tmp_path / "m", "none")
    after, move, seen = quick(groups(300, 1), update=tmp_path / "m"), Path.replace, []

    def watched(self, target):
        seen.append(statistician.load(tmp_path / "m").log_density(groups(30)))
        if len(seen) == moves:
            raise KeyboardInterrupt
        return move(self, target)

    monkeypatch.setattr(Path, "replace", watched)
    with pytest.raises(KeyboardInterrupt):
        after.save(tmp_path / "m", "none")
    for found in (*seen[:moves], statistician.load(tmp_path / "m").log_density(groups(30))):
        np.testing.assert_array_equal(found, before.log_density(groups(30)))


def test_batch_forwards_the_file_to_score(run):
    Path("data").mkdir()
    groups(300).to_csv("data/one.csv", index=False)
    groups(30).to_csv("new.csv", index=False)
    assert run("batch", "data", "--analysis", "density", "--score", "new.csv", "--format", "none", "-o", "o")[0] == 0
    assert len(statistician.load(Path("o", pd.read_csv("o/summary.csv").folder[0])).scores()) == 30


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (groups(12), {}, "too small"),
        (pd.DataFrame({"a": [1] * 50}), {}, "No column holds"),
        (groups(), {"score": groups().rename(columns={"b": "z"})}, "to score lacks 'b', and has 'z'"),
        (groups(), {"shards": 0}, "--shards"),
        (np.random.default_rng(0).normal(size=(40, 101)), {}, "limit is 100"),
        ("absent.csv", {}, "Cannot open 'absent.csv'"),
    ],
)
def test_bad_input_gets_a_plain_message(data, options, message):
    with pytest.raises(InputError, match=message):
        quick(data, **options)


def test_an_update_with_other_columns_or_of_another_analysis_is_refused(orders):
    with pytest.raises(InputError, match=r"to learn lacks 'items'.* has 'a', 'b' and 'c'"):
        quick(groups(), update=orders)
    with pytest.raises(InputError, match="this one is of matrix"):
        quick(groups(), update=TESTS / "saved" / "format-1" / "matrix")


@pytest.mark.parametrize("kind", ["one", "words", "word", "zeros", "huge", "gaps", "wide", "label"])
def test_awkward_tables_give_a_report(kind):
    rng, table = np.random.default_rng(0), groups(300)
    words = pd.DataFrame({name: np.where(table.b + rng.normal(size=300) > 3, "hi", "lo") for name in "pqr"})
    data = {
        "one": table[["a"]],
        "words": words,
        "word": words[["p"]],
        "zeros": table.where(rng.random((300, 3)) < 0.1, 0),
        "huge": table.mask(table.index.to_series().eq(280), 1e18, axis=0),
        "gaps": table.mask(rng.random((300, 3)) < 0.5),
        "wide": pd.DataFrame(rng.normal(size=(35, 40))),
        "label": table.assign(kind=words.p),
    }[kind]
    result = quick(data, label="kind" if kind == "label" else None)
    assert np.isfinite(result.scores().log_density).tolist() == data.notna().any(axis=1).tolist()
    assert result.files(["html"]) and (kind != "huge" or result.scores().log_density.idxmin() == 280)


def test_a_column_of_many_small_categories_can_still_be_linked():
    rng, make = np.random.default_rng(0), np.arange(240) % 40
    table = pd.DataFrame({"make": [f"m{k}" for k in make], "size": make % 7 + rng.normal(size=240)})
    found = quick(table.assign(other=rng.permutation(table.make), idle=rng.normal(size=240)))
    assert [block.names for block in of_type(found, "block")] == [("make", "size")]


def test_a_recurring_word_among_numbers_is_missing_and_a_number_among_categories_is_a_category():
    table = groups(300).assign(drive=np.tile(["4", "front", "rear"], 100))
    result = quick(table.assign(a=table.a.astype(str).mask(table.index % 10 == 0, "unknown")), shards=200, jobs=1)
    assert (result.facts.data.n, result.facts.data.bad_rows) == (300, 0)
    assert np.exp(result.log_density(pd.DataFrame({"drive": ["4", "4", "rear"]}))) == pytest.approx(1 / 3, abs=0.03)
