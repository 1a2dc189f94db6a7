"""Page one says what its chart shows, and denies none of it."""

import json
import re
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from places import TESTS
from strategies import analysed, noise, types

import statistician
from statistician.data.reader import read_series
from statistician.describe.story.history import tell
from statistician.describe.voice import Voice
from statistician.models.series.findings.level import Level
from statistician.models.series.findings.phases import trace
from statistician.report.document import Bullets, Figure, KeyFigures

T = np.arange(150)
SEASON = np.sin(2 * np.pi * T / 12)


def first(result, kind):
    return next(block for block in result.document().blocks if isinstance(block, kind))


def figures_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*", text)]


def mentions(text, value, within):
    return any(abs(number - value) <= within for number in figures_in(text))


@pytest.mark.parametrize("draw", [noise, lambda seed: np.random.default_rng(seed).standard_t(3, 150)])
@pytest.mark.parametrize("mean", [0, 50])
def test_steady_noise_is_one_flat_phase(draw, mean):
    results = [analysed(mean + draw(seed)) for seed in range(6)]
    flat = [r for r in results if [phase.direction for phase in r.phases] == ["flat"]]
    assert len(flat) >= 5
    assert all("stayed near" in r.headline and r.phases[0].to == pytest.approx(mean, abs=0.5) for r in flat)


def test_a_collapse_and_a_partial_recovery_are_told_with_the_season_taken_out():
    level = np.interp(T, [0, 89, 91, 105, 149], [1_000, 1_000, 300, 300, 750])
    result = analysed(level * (1 + 0.1 * SEASON + 0.02 * noise(1)))
    assert re.search(
        r"fell (6[7-9]|7[0-3])% between \w+ and \w+ 2012.*part of the way back.*still 2\d% lower", result.headline
    )
    assert not {"trend", "change"} & {absence.type for absence in result.absences}
    assert np.abs(result.facts.history.level / level - 1).mean() < 0.03


def test_a_gradual_drop_is_not_called_regained_short_of_its_earlier_level():
    result = analysed(np.interp(T[:48], [0, 23, 25, 47], [100, 100, 40, 80]) + 3 * noise(0, 48), effort="quick")
    assert "part of the way back" in result.headline and "back at its earlier level" not in result.summary


def test_a_walk_that_rose_is_said_to_have_risen_and_to_be_no_trend():
    steps = noise(3)
    result = analysed(100 + np.cumsum(steps - steps.mean() + 0.09))
    assert "rose" in result.headline + result.facts.history.text and "trend" not in types(result)
    assert "No pattern" not in result.summary and "no trend" not in result.summary
    assert re.search("no steadier than a random walk|No one trend|long wandering", result.summary)


def test_a_peak_is_given_by_its_own_value_and_date():
    values = np.round(20 + 900 * np.exp(-np.abs(T - 100) / 9) * (1 + 0.03 * noise(2)))
    result = analysed(values)
    peak = pd.Period("2005-01") + int(values.argmax())
    assert f"a peak of {values.max():,.0f}" in result.headline and peak.strftime("%B %Y") in result.headline


def test_a_turn_after_the_main_move_is_not_skipped():
    result = analysed(np.interp(T, [0, 40, 55, 90, 149], [50, 50, 150, 60, 120]) + noise(4))
    assert re.search(r"a peak of 1[45]\d.*then fell to (5[89]|6[0-2]).*now near 1[12]\d", result.headline)


def test_steps_of_a_tariff_are_exact_and_share_one_statement():
    result = analysed(1.6 + 0.25 * np.searchsorted([20, 35, 60, 75, 110], T, "right"))
    assert "from 1.60 to 2.85, and has not changed since" in result.headline
    assert all(f.low == f.high == pytest.approx(0.25) for f in result.findings) and not result.absences
    assert [item for item in first(result, Bullets).items if "five exact steps, all of them rises" in item]


def test_a_stoppage_is_counted_in_the_steps_of_the_series():
    values = np.where((T >= 70) & (T < 77), 0, np.round(2_000 + 100 * noise(5)))
    assert "zero for 7 months from November 2010" in analysed(values).summary


def test_a_share_changes_in_points_and_may_level_off():
    values = pd.Series(96 / (1 + np.exp(-(np.arange(36) - 14) / 5)) + 0.2 * noise(6, 36), np.arange(1984, 2020))
    result = statistician.analyze(values.rename("percent online").rename_axis("year"), backtest=False)
    assert re.search(r"rose by \d\d points.* to 9\d%, and (is levelling off|has stayed|is now near)", result.headline)


def test_one_year_holds_neither_a_trend_nor_a_season():
    result = statistician.analyze(TESTS / "cases" / "one_cycle.csv", backtest=False)
    assert not result.findings and "too short to tell a yearly cycle from a trend" in result.summary
    assert [absence.type for absence in result.absences if absence.too_short or absence.high] == ["period"]


def test_like_findings_share_a_statement_and_only_what_is_stated_is_marked():
    values = 50 + noise(7)
    values[[15, 40, 66, 90, 111, 130]] += [12, 14, 16, 18, 20, 22]
    result = analysed(values)
    assert types(result).count("outlier") == 6 and len({finding.identity for finding in result.findings}) == 6
    assert sum("unusual values" in item for item in first(result, Bullets).items) == 1
    marked = {layer.label: layer for layer in first(result, Figure).charts[0].layers}
    assert len(marked["Unusual value"].x) == 6 and "Level" in marked and "Change" not in marked


def test_a_trend_is_measured_apart_from_a_shift_and_a_cycle_from_the_plain_average():
    values = np.exp(0.002 * T + 0.9 * np.isin(T % 12, (5, 6, 7)) - 0.5 * (T >= 80) + 0.02 * noise(8)) * 100
    found = {finding.type: finding for finding in analysed(values).findings}
    assert found["trend"].size == pytest.approx(2.4, abs=0.5) and found["change"].size == pytest.approx(-39, abs=4)
    assert found["period"].peak_size == pytest.approx(100 * (np.exp(0.9) / (0.75 + np.exp(0.9) / 4) - 1), abs=6)


def test_the_figures_set_the_latest_and_the_next_year_against_the_last(airline):
    latest, following, year = first(airline, KeyFigures).items
    assert (latest.value, latest.detail) == ("432 thousand", "Up 6.7% from 405 thousand in December 1959")
    assert following.label == "Next value, January 1961" and mentions(year.detail, 5_714, 10)


def test_rare_counts_give_the_chance_of_any():
    values = np.random.default_rng(9).poisson(0.3, 150)
    chance = first(analysed(values), KeyFigures).items[1]
    assert chance.label.startswith("Chance of more than 0") and mentions(chance.value, 100 * np.mean(values > 0), 10)


def test_phases_are_saved_and_cover_the_span(airline, tmp_path):
    tree = json.loads(airline.files(())["result.json"])
    assert tree["headline"] == airline.digest().finding == airline.document().headline
    assert {*tree["phases"][0]} == {"start", "end", "from", "to", "direction", "text"}
    assert (tree["phases"][0]["start"], tree["phases"][-1]["end"]) == ("1949-01-01", "1960-12-01")
    assert statistician.load(airline.save(tmp_path, "none")).summary == airline.summary


def test_a_title_and_a_unit_are_the_words_used(run):
    options = "--title", "Nile <at> Aswan", "--unit", "hm³", "--format", "html", "--no-backtest"
    status, out, _ = run("report", "nile.csv", *options)
    assert status == 0 and out.startswith("Nile <at> Aswan: ") and re.search(r"to 8\d hm³", out)
    result = statistician.load("reports/nile")
    assert "'--title=Nile <at> Aswan'" in result.provenance.command and result.findings[0].unit == "hm³"
    assert b"<h1>Nile &lt;at&gt; Aswan</h1>" in result.files(["html"])["report.html"]


def test_a_table_takes_them_too_and_has_a_headline():
    rows = np.outer(noise(10, 40), noise(11, 8)) + 0.1 * noise(12, 320).reshape(40, 8)
    result = statistician.analyze_matrix(rows, depth=1, title="Scores", unit="marks")
    assert result.summary.startswith("Scores: 40 rows and 8 columns (unit: marks)")
    assert json.loads(result.files(())["result.json"])["headline"] == result.findings[0].text
    assert result.findings[0].identity.startswith("factors:")


@st.composite
def histories(draw):
    """A level with bends, jumps and wandering, on any axis and at any size, and values about it."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10_000))), draw(st.sampled_from([8, 13, 40, 150, 700]))
    knots = draw(st.integers(2, 9))
    level = np.interp(np.arange(n), np.sort(rng.uniform(0, n, knots)), rng.standard_normal(knots))
    level += draw(st.sampled_from([0, 0.1])) * rng.standard_t(2, n).cumsum() + (np.arange(n) > rng.uniform(0, 2 * n))
    values = level + draw(st.sampled_from([1e-3, 0.1, 2])) * rng.standard_normal(n)
    shape, size = draw(st.sampled_from([np.exp, np.positive])), draw(st.sampled_from([1e-7, 1, 3e9]))
    step = draw(st.sampled_from(["YS", "QS", "MS", "W", "D", "h", "s", None]))
    index = pd.date_range("1500" if step == "YS" else "2001", periods=n, freq=step, unit="s") if step else None
    series = read_series(pd.Series(size * shape(values.clip(-9, 9)), index))
    return series, (size * shape(level.clip(-9, 9))).clip(series.values.min(), series.values.max())


@settings(max_examples=150)
@given(histories(), st.booleans())
def test_any_history_is_covered_and_told_in_a_few_sound_sentences(airline, case, is_plain):
    series, level = case
    phases, history = trace(series, Level(level, series.values, series.values if is_plain else level, is_plain))
    voice = Voice(replace(series, kind="flow"))
    rows = [voice.row(time) for phase in phases for time in (phase.start, phase.end)]
    assert rows[0] == 0 and rows[-1] == len(level) - 1 and np.all(np.diff(rows)[1::2] == 1)
    assert all(before.end == after.start for before, after in zip(history.moves, history.moves[1:], strict=False))
    assert all(
        np.sign(own.size) == {"up": 1, "down": -1, "flat": 0}[own.direction] for own in (*phases, *history.moves)
    )

    story = tell(msgspec.structs.replace(airline.facts, findings=(), phases=phases), history, voice)
    words = f"{story.headline} {story.history.text}"
    assert len(re.findall(r"\.(?: |$)", story.history.text)) <= 5 and re.fullmatch(r"[A-Z].*[^.]\.", story.headline)
    assert not re.search(r"\b(nan|inf|None)\b|  | ,|,,|from (\S+) to \2[ ,]|(rose|fell|fallen) 0(\.0+)?%", words)
