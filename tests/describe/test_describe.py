import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import KERNELS, analysed, noise

from statistician.data.reader import read_series
from statistician.describe.components import describe_component
from statistician.describe.numbers import aligned, count, number
from statistician.describe.voice import Voice
from statistician.facts.series import Component, Piece
from statistician.kernels import normal_form


def voice(index, name="Sales"):
    return Voice(read_series(pd.Series(noise(0, len(index)), index, name=name)))


def dated(freq):
    return voice(pd.date_range("2020-01-06", periods=40, freq=freq))


VOICES = [*map(dated, ["YS", "QS", "MS", "W", "B", "D", "h", "5min"]), voice(np.arange(40) / 4)]


def words(kernel, speaker, leading=False):
    piece, nothing = Piece(kernel=kernel, size=2.0, first=-1.0, last=3.0), np.empty(0)
    component = Component(
        expression="",
        pieces=(piece,),
        unit="%",
        r2=0,
        residual_r2=0,
        cv_error=0,
        fitted=nothing,
        effect=nothing,
        running=nothing,
    )
    return describe_component(component, leading, speaker)


@given(KERNELS, st.sampled_from(VOICES), st.booleans())
def test_every_term_of_any_expression_becomes_plain_sentences(kernel, speaker, leading):
    form = normal_form(kernel)
    for term in form.terms:
        title, text, outlook = words(form.only([term]).kernel().text(parameters=True), speaker, leading)
        assert "Sales" in text
        assert re.fullmatch(r"[A-Z].*[^.]\.", text)
        assert not re.search(
            r"\b(SE|PER|LIN|RQ|EXP|RW|WN|None|nan|inf)\b|(?<![\d.])1 [a-z]+s\b|  |\d\.\d{4}",
            title + " " + text + outlook,
        )
        assert ("It applies" in text) == bool(term.gates)


@pytest.mark.parametrize(
    ("kernel", "phrases"),
    [
        ("PER(sd=1, period=12.01, lengthscale=1)", ["A yearly cycle", "same shape"]),
        ("SE(sd=1, lengthscale=36)*PER(period=7.3, lengthscale=3)*LIN(zero=-9)", ["7.3 months", "3 years", "grows"]),
        ("RQ(sd=1, lengthscale=6, alpha=0.5)", ["several time scales", "6 months"]),
        ("WN(sd=1)*LIN(zero=90)", ["Noise", "shrinks"]),
        ("CW(0, C(sd=1), start=11.5, end=14.5, width=0.1)", ["from February 2021 to April 2021"]),
    ],
)
def test_parameters_are_in_the_datas_units(kernel, phrases):
    text = words(kernel, dated("MS")).text
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_numbers():
    assert [number(1234.5), number(0.012345), number(-2.04), number(0)] == ["1,200", "0.012", "−2.0", "0"]
    assert number(1361.234, doubt=0.5) == "1,361.2"
    assert number(1e12 + 51.2, doubt=4) == "1,000,000,000,051"
    assert number(3.21e-12) == "3.2e−12"
    assert aligned([5.123, 120.4, -0.01], doubt=2) == ["5.1", "120.4", "0.0"]
    assert [count(1, "year"), count(0.9987, "year"), count(10.81, "year")] == ["1 year", "1 year", "10.8 years"]


def test_prose_carries_the_findings_own_numbers():
    t = np.arange(150)
    result = analysed(0.1 * t + 3 * np.sin(t * np.pi / 6) - 9 * (t > 90) + noise(1))
    assert len(result.findings) == 3
    for finding in result.findings:
        numbers = np.array([float(text) for text in re.findall(r"\d+\.?\d*", finding.text)])
        for value in (finding.size, finding.low, finding.high):
            assert np.abs(numbers / abs(value) - 1).min() < 0.05
        assert finding.text in result.summary
