"""The savings that the search makes on a large series."""

import numpy as np
import pandas as pd
import pytest
from strategies import noise, of_type, types

import statistician
from statistician.data.reader import read_series
from statistician.gp.design import arrange
from statistician.gp.inference import predict
from statistician.gp.plan import Background
from statistician.gp.solvers import dense_posterior
from statistician.kernels import CP, EXP, PER, RW, WN, ZERO, C, Fixed, normal_form
from statistician.models.series.model import Dataset, Model
from statistician.models.series.options import Options
from statistician.models.series.search import scans
from statistician.models.series.search.fitting import Candidate, Fitter
from statistician.models.series.search.moves import Parent, Parts
from statistician.models.series.search.screening import screen

N = 1_000
T = np.arange(float(N))
CYCLES = 3 * (T % 7 > 4) + 2 * np.sin(2 * np.pi * T / 365.25)
WEEK, YEAR = PER(sd=0.7, period=Fixed(7), lengthscale=0.5), PER(sd=0.7, period=Fixed(365.25), lengthscale=Fixed(0.1))
NOISE = WN(sd=0.3)


def daily(values):
    return pd.Series(50 + values, pd.date_range("2020-01-06", periods=len(values)))


def test_screening_estimates_the_scores_of_full_fits():
    data = Dataset.of(read_series(daily(CYCLES + noise(0, N) * np.where(T < 600, 0.4, 0.8))), Options())
    fitter, scale = Fitter(data), data.scales[0]
    fit = fitter.open(fitter.pose(Candidate(Model(normal_form(WEEK + YEAR + NOISE), scale), "start")), 30)
    parent, children = Parent(fit.model, data, Parts(data), fit.cost), []
    for start in (600.0, 200.0):
        form = normal_form(CP(NOISE, NOISE, start=start, width=1.0))
        form = form.only([*form.terms, *(term for term in parent.terms if term.periods)])
        children.append(fitter.pose(Candidate(Model(form, scale), "", 1, fit.score, parent)))
    direct, estimates, work = screen(children, fitter, map, 0.1)
    fits = [fitter.open(fitter.pose(one.candidate), 30) for one in estimates]
    gains = [fit.score - child.score for child in fits]
    assert not direct and gains[0] > gains[1] + 30 and work < sum(child.work for child in fits)
    assert [fit.score - one.score for one in estimates] == pytest.approx(gains, rel=0.25, abs=5)


def test_a_large_series_has_its_cycles_and_step_found_whatever_the_cores():
    series = daily(CYCLES + 3 * (T >= 640) + noise(1, N))
    one, two = (statistician.analyze(series, backtest=False, effort="quick", jobs=jobs) for jobs in (1, 2))
    assert types(one) == ["change", "period", "period"] and of_type(one, "change")[0].time.startswith("2021-10-0")
    pd.testing.assert_frame_equal(one.forecast(), two.forecast(), check_exact=True)


def test_the_scans_agree_with_sums_over_the_whole_precision_matrix():
    x = np.sort(np.random.default_rng(0).choice(90, 60, replace=False)).astype(float)
    y, form = noise(2, 60) + 3 * ((x > 30) & (x < 50)), normal_form(EXP(sd=0.5, lengthscale=4.0) + NOISE)
    fitted = dense_posterior.DensePosterior(form, arrange(x), y, Background(25.0))

    def gain(u):
        return (u @ fitted.alpha) ** 2 / (u @ fitted.precision @ u) / 2

    edges = (x[1:] + x[:-1]) / 2
    step, bend, pulse = scans.shifts(fitted)
    assert step.gain == pytest.approx(max(gain(1.0 * (x > edge)) for edge in edges[1:-1]))
    assert bend.gain == pytest.approx(max(gain(np.maximum(x - edge, 0)) for edge in edges[5:-5]), rel=0.05)
    stretches = [1.0 * ((x > a) & (x < b)) for a in edges for b in edges]
    assert pulse.gain == pytest.approx(max(gain(u) for u in stretches if 2 <= u.sum() <= 30))
    (peak,) = scans.periods(fitted, 30, 1)
    wave = np.exp(2j * np.pi * x / peak.period)
    assert peak.gain == pytest.approx(abs(wave @ fitted.alpha) ** 2 / (wave @ fitted.precision @ wave.conj()).real)


def test_a_forecast_in_linear_time_agrees_with_the_dense_one():
    kernel = RW(sd=0.02, lengthscale=Fixed(9e3)) + EXP(sd=1.0, lengthscale=900.0) * WEEK + NOISE
    form, y = normal_form(kernel + CP(ZERO, C(sd=1.0), start=300.0, width=1.0)), CYCLES[:950] + noise(3, 950) / 3
    mean, factor = predict(form, T, y, Background(25.0), lambda: pytest.fail("The dense solver was used."))
    exact_mean, exact_factor = dense_posterior.predict(form, arrange(T), y, Background(25.0))
    np.testing.assert_allclose(mean, exact_mean, atol=0.01)
    np.testing.assert_allclose(factor, exact_factor, atol=0.01)
