"""Events, exclusions, totals, chances, and what changed since an earlier result."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from places import TESTS
from pypdf import PdfReader
from strategies import of_type

import statistician
from statistician import InputError
from statistician.models.series.questions.course import plausible

MONTHS = pd.date_range("2010-01-01", periods=120, freq="MS")
PROFILES = {"sudden": np.ones(16), "gradual": np.arange(1, 17) / 8, "fading": 3 * np.exp(-np.arange(16) / 3)}


def sales(seed=0):
    values = 500 + 40 * np.sin(np.pi * MONTHS.month / 6) + np.random.default_rng(seed).normal(0, 8, 120)
    return pd.Series(values.to_numpy().round(), MONTHS, name="sales")


def analysed(data, **options):
    return statistician.analyze(data, **{"backtest": False, "effort": "quick", **options})


@pytest.mark.parametrize("shape", PROFILES)
def test_an_effect_is_sized_and_its_course_is_named(shape, tmp_path):
    series = sales()
    series.iloc[-16:] -= (effect := (80 * PROFILES[shape]).round())
    result = analysed(series, event="law=2018-09")
    (event,) = json.loads((result.save(tmp_path, "none") / "result.json").read_text())["events"]
    assert event["cumulative_low"] < -effect.sum() < event["cumulative_high"] < 0
    assert event["size"] == pytest.approx(-effect.mean() / 5, abs=2) and event["unit"] == "%"
    assert event["shape"] == shape and shape in event["text"] and "assumes" in event["text"]
    assert event["text"].startswith(result.headline) and statistician.load(tmp_path).summary == result.summary


def test_an_event_that_did_nothing_still_gets_its_estimate():
    events = [analysed(sales(seed), event={"x": "2018..2018-06"}).events[0] for seed in range(3)]
    quiet = [event for event in events if "is not established" in event.text]
    assert len(quiet) >= 2 and all(-4 < event.low < 0 < event.high < 4 for event in quiet)


def test_a_control_takes_away_what_it_shares():
    market = 30 * np.random.default_rng(1).normal(size=120) + 90 * (MONTHS >= "2019")
    frame = pd.DataFrame({"sales": sales() + market, "market": market})
    with pytest.warns(UserWarning, match="Future values"):
        (event,) = analysed(frame, value="sales", regressor="market", event="x=2019").events
    assert event.controls == ("market",) and abs(event.cumulative) < 200


def test_events_are_measured_apart_and_one_that_will_end_ends_in_the_forecast():
    series = sales() + 150 * (MONTHS.year == 2015) + 100 * (MONTHS >= "2019-09")
    result = analysed(series, event=["strike=2015..2015", "offer=2019-09..2020-02"], horizon=4)
    assert [event.cumulative for event in result.events] == pytest.approx([1800, 400], rel=0.15)
    usual = 500 + 40 * np.sin(np.pi * np.arange(1, 5) / 6)
    np.testing.assert_allclose(result.forecast()["median"] - usual, [100, 100, 0, 0], atol=20)


@pytest.mark.parametrize("likelihood", ["count", "binary", "student"])
def test_every_likelihood_answers(likelihood):
    rng, after = np.random.default_rng(0), np.arange(200) >= 150
    values = {
        "count": rng.poisson(2 + 4 * after),
        "binary": 1 * (rng.random(200) < 0.15 + 0.75 * after),
        "student": rng.standard_t(3, 200) + 4 * after,
    }[likelihood]
    days = pd.date_range("2024-01-01", periods=200)
    asked = {"event": "x=2024-05-30", "exclude": "2024-02-01..2024-02-05", "total": "..2024-07-28", "above": 0}
    result = analysed(pd.Series(values, days), likelihood=likelihood, **asked)
    (event,), (total, chance) = result.events, result.answers
    assert event.cumulative_low < (37.5 if likelihood == "binary" else 200) < event.cumulative_high
    assert event.cumulative > 0 and total.lo95 < 10 * values[150:].mean() < total.hi95 and chance.probability > 0.9


@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.integers(4, 30))
def test_weighing_paths_does_not_depend_on_the_unit(seed, unit, m):
    rng = np.random.default_rng(seed)
    paths, actual = rng.normal(size=(500, m)).cumsum(axis=1), rng.normal(3, 1, m)
    (plain, shape), (scaled, same) = plausible(paths, actual, False), plausible(unit * paths, unit * actual, False)
    assert shape == same and scaled.mean() / unit == pytest.approx(plain.mean(), abs=0.05)


def test_an_events_name_stays_text(tmp_path):
    name = "<b>50% $x_1 #a \\z=1"
    analysed(sales(), event=f"{name}=2018").save(tmp_path, "pdf,html,tex")
    assert name in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert (
        "<b>50%" not in (tmp_path / "report.html").read_text() and "50% $" not in (tmp_path / "report.tex").read_text()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"event": "2018-01"}, "needs a name and a start"),
        ({"event": "x=..2018"}, "needs a name and a start"),
        ({"event": "x=2010-04"}, r"too few values before it \(3\)"),
        ({"event": "x=2010-10"}, "at least one whole year"),
        ({"event": "x=2025"}, "holds none of the values"),
        ({"event": ["x=2015", "x=2016"]}, "--events FILE"),
        ({"exclude": "2010-05.."}, "leaves 4 of the 120"),
        ({"total": "2015"}, "no value that is still to come"),
        ({"total": "2020.."}, "needs an end"),
        ({"total": "2005..2020"}, "starts before the data"),
        ({"total": "2020..2090"}, "no later than 2049-12-01"),
        ({"above": float("nan")}, "takes a number"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        analysed(sales(), **options)


@pytest.mark.parametrize("stretch", ["2017-03..2018-06", "..2011", "2019-07.."])
def test_excluded_values_change_nothing_but_are_shown(stretch, tmp_path):
    start, _, end = stretch.partition("..")
    broken = sales()
    broken[start or None : end or None] = 0
    one, other = (analysed(series, exclude=stretch, backtest=True) for series in (sales(), broken))
    pd.testing.assert_frame_equal(one.forecast(), other.forecast())
    assert one.findings == other.findings and one.backtest.error == other.backtest.error
    assert str(one.forecast().time[0].date()) == "2020-01-01" and "left out of the findings" in one.summary
    for trial in one.backtest.trials:
        assert one.series.x[trial.rows[-1]] - one.series.x[one.series.row_at(trial.origin)] <= one.backtest.horizon
    legend = statistician.load(other.save(tmp_path)).plot().findobj(lambda part: hasattr(part, "get_text"))
    assert "Left out" in [text.get_text() for text in legend]


def test_a_total_is_that_of_the_forecast():
    result = analysed(TESTS / "cases" / "ten_day_total.csv", total="2024-05-20..2024-05-29", above=1060, below=1060)
    total, above, below = result.answers
    assert total.mean == pytest.approx(result.forecast(10)["mean"].sum()) == pytest.approx(1060, rel=0.03)
    assert total.lo95 < total.lo80 < total.median < total.hi80 < total.hi95
    assert above.probability + below.probability == pytest.approx(1, abs=0.03) and result.headline == above.text


def test_a_total_counts_what_is_known_and_a_level_is_averaged():
    year = sales()[:-4]
    total, average = (analysed(year, total="2019", kind=kind, horizon=2).answers[0] for kind in ("flow", "level"))
    assert (total.seen, total.ahead) == (8, 4) and total.median == pytest.approx(sales()["2019"].sum(), rel=0.01)
    assert average.median == pytest.approx(total.median / 12, rel=0.002) and "average" in average.text
    assert "lacks" in analysed(year.drop(MONTHS[-9]), total="2019").answers[0].text and "lacks" not in total.text


def test_a_running_total_is_asked_about_as_it_was_given():
    totals = sales().cumsum().rename("cumulative sales")
    result = analysed(totals, above=totals.iloc[-1] + 2_000, horizon=6, exclude="2015")
    assert result.answers[0].probability > 0.99 and not of_type(result, "outlier")
    assert analysed(totals[:-4], total="2019").answers[0].median == pytest.approx(sales()["2019"].sum(), rel=0.01)


def test_paths_quantiles_and_chances_agree():
    result = analysed(sales(), horizon=12, above=550)
    paths, quantiles, table = result.paths(4_000), result.quantiles([0.1, 0.3, 0.975]), result.forecast()
    np.testing.assert_allclose(quantiles[[0.1, 0.975]], table[["lo80", "hi95"]])
    np.testing.assert_allclose(paths.quantile(0.3, axis=1), quantiles[0.3], atol=1.5)
    assert (paths.max() > 550).mean() == pytest.approx(result.answers[0].probability, abs=0.04)
    assert result.paths(3, horizon=30).shape == (30, 3)
    with pytest.raises(InputError, match="between 0 and 1"):
        result.quantiles([5, 95])


def test_since_tells_of_new_and_revised_values_and_keeps_a_backtest_that_holds():
    earlier, series = analysed(sales()[:-2], backtest=True), sales()
    series.iloc[-2:] = earlier.forecast(2)["median"].round().to_numpy() + np.array([0, 200])
    result = analysed(series, since=earlier, backtest=True)
    assert (result.since.n, result.since.inside95, result.since.revised) == (2, 1, 0) and result.since.is_surprise
    assert result.findings == analysed(series).findings and "outlier" in [f.type for f in result.since.added]
    assert result.backtest.basis == earlier.backtest.basis and "outside" in result.headline
    series.iloc[5] += 9
    revised = analysed(series, since=earlier, backtest=True)
    assert revised.since.revised == 1 and "June 2010" in revised.since.text
    assert revised.backtest.trials[-1].rows[-1] == 119


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (sales().rename("visits"), "'sales', which is another series than 'visits'"),
        (sales(1), "values at the same times differ"),
        (sales().shift(200, "MS"), "its values run from 2010"),
        (sales()[:60], "a later result"),
    ],
)
def test_another_series_result_is_refused(series, cause):
    with pytest.raises(InputError, match=cause):
        analysed(series, since=analysed(sales()[:-1]))


def test_since_works_from_format_1_and_leaves_it_intact(run, tmp_path):
    folder = shutil.copytree(TESTS / "saved" / "format-1" / "report", tmp_path / "reports" / "new")
    earlier, before = statistician.load(folder), {file: file.read_bytes() for file in folder.iterdir()}
    old = earlier.series
    times, values = np.append(old.times, old.future_times(1)), np.append(old.values, earlier.forecast(1)["median"])
    pd.DataFrame({"time": times, old.name: values}).to_csv("new.csv", index=False)
    status, out, _ = run(
        "report", "new.csv", "--since", folder, "--no-backtest", "--effort", "quick", "--format", "html"
    )
    assert status == 0 and "The one new value" in out and "fell inside" in out
    assert before == {file: file.read_bytes() for file in folder.iterdir()}


def test_a_batch_puts_surprises_first_and_replaces_only_what_it_is_told_to(run, tmp_path):
    (tmp_path / "shops").mkdir()
    options = ("batch", "shops", "--format", "none", "--effort", "quick", "--no-backtest", "--jobs", "1")
    for seed, name in enumerate("ab"):
        sales(seed)[:-1].to_csv(f"shops/{name}.csv", index_label="date")
    assert run(*options)[0] == 0
    usual = statistician.load("reports/shops/a").forecast()["median"][0]
    for seed, (name, value) in enumerate({"a": usual, "b": 900, "c": 500}.items()):
        sales(seed).mask(MONTHS[-1] == MONTHS, value).to_csv(f"shops/{name}.csv", index_label="date")
    assert run(*options, "--since", "reports/shops")[0] == 0 and statistician.load("reports/shops/b").since is None
    for _ in range(2):  # the second resumes
        assert run(*options, "--since", "reports/shops", "-o", "reports/shops")[0] == 0
        page, summary = (tmp_path / "reports/shops/index.html").read_text(), pd.read_csv("reports/shops/summary.csv")
        assert page.index("b/result.json") < page.index("a/result.json")
        assert summary.surprise.notna().tolist() == [False, True, False] and "no earlier result" in summary.message[2]
    assert "holds no batch" in run(*options, "--since", "shops")[2]


def test_an_outlier_within_an_event_is_no_change_of_level():
    series = sales().mask(MONTHS == "2018-06", 570)
    (event,) = analysed(series, event="x=2017..2018").events
    assert not event.is_shift and "whole record" not in event.text


def test_many_questions_fit_on_page_one(tmp_path):
    events = [f"the event of the year {year}={year}-03..{year}-06" for year in range(2013, 2019)]
    asked = {"total": "2020", "above": 6_000, "below": 5_900, "exclude": "2019-02"}
    analysed(sales() + 60 * (MONTHS.year == 2013), event=events, **asked).save(tmp_path, "pdf")
    page = PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert "How far to trust it" in page and "year 2018" in " ".join(page.split())


def test_a_question_is_not_dropped_for_a_second(run):
    assert "--total can be given only once" in run("report", "nile.csv", "--total", "1971", "--total", "1972")[2]


def test_an_event_within_another_is_measured_against_it():
    series = sales() + 200 * (MONTHS >= "2016") + 60 * (MONTHS == "2018-06")
    inner = analysed(series, event=["outer=2016..2019", "inner=2018-06..2018-06"]).events[1]
    assert inner.cumulative == pytest.approx(60, abs=30)


def test_a_new_value_off_the_usual_beat_is_of_the_same_series():
    series = sales()[::3][:-1]
    later = pd.concat([series, pd.Series([500.0], [series.index[-1] + pd.DateOffset(months=1)], name="sales")])
    assert analysed(later, since=analysed(series)).since.n == 1
