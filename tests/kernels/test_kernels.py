import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from strategies import KERNELS

from statistician import InputError
from statistician.gp.plain import covariance
from statistician.kernels import CP, LIN, PER, SE, WN, C, Fixed, normal_form, parse, simplify

X = np.linspace(0, 30, 25)


def test_operators_and_text_build_the_same_tree():
    assert parse("LIN + SE*PER + WN") == LIN + SE * PER + WN
    assert parse(" cp(se, c) × Lin ") == CP(SE, C) * LIN
    assert str((SE + C) * PER) == "(SE + C)*PER"


def test_fixed_values_survive_text():
    term = normal_form(parse(PER(period=Fixed(12), lengthscale=2).text(parameters=True))).terms[0]
    assert isinstance(term.factors[0].period, Fixed)
    assert not isinstance(term.factors[0].lengthscale, Fixed)


@pytest.mark.parametrize(
    ("text", "simplest"),
    [
        ("SE*SE", "SE"),
        ("WN*SE*PER*LIN", "WN*LIN"),
        ("C*PER + WN + WN", "PER + WN"),
        ("SE + SE", "SE + SE"),
        ("LIN*(SE + PER)", "SE*LIN + PER*LIN"),
        ("CP(SE, C)*LIN", "CP(SE*LIN, LIN)"),
        ("CW(0, 0) + WN", "WN"),
        ("WN + PER*SE + LIN", "LIN + SE*PER + WN"),
    ],
)
def test_simplification(text, simplest):
    assert str(simplify(parse(text))) == simplest


@given(KERNELS)
def test_text_round_trips(kernel):
    np.testing.assert_allclose(covariance(parse(kernel.text(parameters=True)), X), covariance(kernel, X), atol=1e-12)


@given(KERNELS)
def test_normal_form_keeps_the_covariance_and_its_terms_add_up(kernel):
    form, expected = normal_form(kernel), covariance(kernel, X)
    np.testing.assert_allclose(covariance(form.kernel(), X), expected, atol=1e-9)
    np.testing.assert_allclose(sum(covariance(form.only([t]).kernel(), X) for t in form.terms), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Join"),
        ("SE +", "Join"),
        ("FOO", "no kernel called 'FOO'"),
        ("SE - PER", "not a kernel"),
        ("CP(SE)", "two kernels"),
        ("SE(period=3)", "no parameter 'period'"),
        ("SE(lengthscale=-1)", "positive"),
        ("SE(sd=1e999)", "finite"),
        ("__import__('os').getcwd()", "not a kernel"),
        ("(" * 500 + "SE" + ")" * 500, "Join"),
        ("SE+" * 9000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


def test_a_product_that_explodes_is_refused_before_it_is_expanded():
    with pytest.raises(InputError, match="more than 40 terms"):
        normal_form(parse("*".join(["(SE + PER + LIN)"] * 30)))


def test_threads_parse_at_once_even_when_a_collection_interrupts():
    def give_way(*_):
        time.sleep(1e-5)

    texts, thresholds = ["LIN + SE*PER + WN", "CP(SE*(LIN + C), C)"] * 20, gc.get_threshold()
    gc.callbacks.append(give_way)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            kernels = list(pool.map(parse, texts))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(give_way)
    assert kernels == [parse(text) for text in texts]
