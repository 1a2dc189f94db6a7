from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from strategies import KERNELS, SAMPLES, analysed, noise, of_type, sample

import statistician
from statistician.gp import plain
from statistician.gp.design import arrange
from statistician.gp.plan import Background
from statistician.gp.solvers.dense_posterior import DensePosterior
from statistician.kernels import EXP, WN, normal_form, parse
from statistician.models.series.search import scans
from statistician.search.beam import Limits, beam_search

T = np.arange(150)
SEASONAL = 50 + 0.05 * T + 3 * np.sin(2 * np.pi * T / 12) + noise(1)


class Spot(NamedTuple):
    key: int
    score: float


def walk(heights, limits):
    def expand(spot):
        return [step for step in (spot.key - 1, spot.key + 1) if 0 <= step < len(heights)]

    return beam_search([0], expand, lambda keys: [Spot(key, heights[key]) for key in keys], limits)


def test_the_beam_stops_at_a_local_best_unless_it_is_patient():
    heights = [5, 4, 3, 6, 1, 7, 8, 9]
    assert [spot.key for spot in walk(heights, Limits()).leaders] == [0, 1, 2]
    assert walk(heights, Limits(patience=1)).models[0].key == 4
    assert walk(heights, Limits(rounds=1)).models[0].key == 1


def gain(posterior, regressor):
    return (regressor @ posterior.alpha) ** 2 / (regressor @ posterior.precision @ regressor) / 2


@given(KERNELS, SAMPLES)
def test_shift_scans_match_brute_force(kernel, data):
    x, y = data
    posterior = DensePosterior(normal_form(kernel), arrange(x), y, Background(1.0, 1e-3))
    step, bend, pulse = scans.shifts(posterior)
    edges = [(x[i - 1] + x[i]) / 2 for i in range(2, len(x) - 1) if x[i] > x[i - 1]]
    assert step.gain == pytest.approx(max(gain(posterior, 1.0 * (x > edge)) for edge in edges), rel=1e-6)
    assert bend.gain == pytest.approx(gain(posterior, np.maximum(x - bend.start, 0)), rel=1e-4)
    assert pulse.gain == pytest.approx(gain(posterior, 1.0 * ((x > pulse.start) & (x < pulse.end))), rel=1e-6)


@pytest.mark.parametrize("layout", ["full", "sparse", "irregular"])
def test_the_periodogram_finds_a_period_at_any_spacing(layout):
    x, errors = sample(layout, 0, n=150)
    posterior = DensePosterior(
        normal_form(WN(sd=1.0)), arrange(x), np.sin(2 * np.pi * x / 9.4) + errors / 2, Background()
    )
    assert scans.periods(posterior, 50, 1)[0].period == pytest.approx(9.4, rel=0.02)


def test_outlier_misses_are_predictions_from_the_other_rows():
    x, y = sample("full", 0, n=80)
    y[[20, 21, 50]] += [15, 14, -12]
    kernel = EXP(sd=1.0, lengthscale=3.0) + WN(sd=1.0)
    found = dict(scans.outliers(DensePosterior(normal_form(kernel), arrange(x), y, Background()), 5))
    assert sorted(list(found)[:3]) == [20, 21, 50]
    matrix, rest = plain.covariance(kernel, x), np.delete(np.arange(80), list(found))
    expected = matrix[np.ix_(list(found), rest)] @ np.linalg.solve(matrix[np.ix_(rest, rest)], y[rest])
    np.testing.assert_allclose(list(found.values()), y[list(found)] - expected)


def test_the_result_does_not_depend_on_the_number_of_jobs():
    one, three = (analysed(SEASONAL, jobs=jobs, backtest=True).files([]) for jobs in (1, 3))
    assert one == three


def test_the_day_on_which_months_are_stamped_changes_nothing():
    first, last = (
        statistician.analyze(pd.Series(SEASONAL, pd.date_range("2005-01-01", periods=150, freq=freq)), backtest=False)
        for freq in ("MS", "ME")
    )
    assert first.model == last.model
    assert first.summary == last.summary
    assert last.forecast(2).time.tolist() == [pd.Timestamp("2017-07-31"), pd.Timestamp("2017-08-31")]


@pytest.mark.parametrize("layout", ["sparse", "repeated", "irregular"])
def test_any_spacing_works(layout):
    x, errors = sample(layout, 2, n=140)
    result = statistician.analyze(x, 2 * np.sin(2 * np.pi * x / 11) + errors / 2, backtest=False)
    assert [finding.period for finding in of_type(result, "period")] == [pytest.approx(11, rel=0.02)]


def test_base_limits_the_grammar():
    result = analysed(SEASONAL, base="SE,LIN")
    used = {
        name
        for rival in result.facts.rivals
        for term in normal_form(parse(rival.expression)).terms
        for name in term.names
    }
    assert used <= {"SE", "LIN", "WN"}
    assert "period" not in [absence.type for absence in result.absences]


@pytest.mark.parametrize(
    "text", ["LIN + SE*PER + WN", "RQ + WN", "WN + CP(SE, LIN)", "WN + CW(PER, C)", "RW + PER*LIN + WN"]
)
def test_a_given_structure_is_kept(text):
    assert str(normal_form(parse(analysed(SEASONAL, kernel=text).model.expression))) == str(normal_form(parse(text)))


def test_bic_is_that_of_the_reported_model_on_the_raw_values(gpy):
    result = analysed(SEASONAL, criterion="bic", transform="none")
    nll = -result.to_gpy().log_likelihood()
    assert result.model.bic == pytest.approx(2 * nll + result.model.n_parameters * np.log(150), abs=1e-4)
    assert of_type(result, "period")
