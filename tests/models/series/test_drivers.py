"""Holidays, the calendar and regressors."""

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from pypdf import PdfReader
from strategies import of_type

import statistician
from statistician import InputError


def sales(n, ahead=14):
    days, rng = pd.date_range("2012-01-01", periods=n + ahead), np.random.default_rng(0)
    temp, promo = 14 + 7 * rng.standard_normal(len(days)), 1 * (rng.random(len(days)) < 0.1)
    known = 0.001 * (temp - 14) ** 2 + np.log(1.15) * promo + np.log(0.7) * ((days.month == 12) & (days.day == 25))
    values = np.exp(
        5 + np.arange(len(days)) / n + 0.2 * (days.day_of_week >= 5) + known + rng.normal(0, 0.03, len(days))
    )
    frame = pd.DataFrame({"date": days, "sales": values, "temp": temp, "promo": promo, "junk": rng.random(len(days))})
    return frame.assign(sales=frame.sales.where(frame.index < n)), frame.sales[n:]


def analysed(frame, **options):
    return statistician.analyze(frame, **{"value": "sales", "backtest": False, "effort": "quick", **options})


def effects(result):
    return {finding.name: finding for finding in of_type(result, "effect")}


@pytest.mark.parametrize("n", [400, 2_200], ids=["exact", "long"])
def test_effects_are_found_sized_and_carried_into_the_forecast(n, tmp_path):
    frame, future = sales(n)
    result = analysed(frame, holidays="US", regressor=["temp", "promo", "junk"])
    found = effects(result)
    assert set(found) == {"Christmas Day", "temp", "promo"}
    assert (found["Christmas Day"].size, found["promo"].size) == pytest.approx((-30, 15), rel=0.15)
    assert found["Christmas Day"].text.startswith("Christmas Day runs") and "% below a normal day (" in result.summary
    assert (found["temp"].shape, found["temp"].lowest_at) == ("valley", pytest.approx(14, abs=2))
    assert any(absence.name == "junk" for absence in result.facts.absences)
    forecast = statistician.load(result.save(tmp_path)).forecast()
    np.testing.assert_allclose(forecast["median"], future, rtol=0.1)
    with pytest.raises(InputError, match="given for 14 steps, not 15"):
        result.forecast(15)


def test_a_linear_effect_is_given_per_unit():
    rng = np.random.default_rng(0)
    price = 10 + rng.standard_normal(126)
    frame = pd.DataFrame({"month": pd.date_range("2010", periods=126, freq="MS"), "price": price})
    frame["sales"] = (100 - 4 * price + rng.standard_normal(126).cumsum())[frame.index < 120].tolist() + [np.nan] * 6
    found = effects(analysed(frame, regressor="price", transform="none"))["price"]
    assert (found.what, found.per) == ("linear", 1) and found.low < -4 < found.high < -3.5


def test_missing_future_values_are_asked_for(tmp_path):
    with pytest.warns(UserWarning, match="promo"):
        result = analysed(sales(120, ahead=0)[0], regressor="promo")
    first_page = " ".join(PdfReader(result.save(tmp_path, "pdf") / "report.pdf").pages[0].extract_text().split())
    assert "promo" in effects(result) and "future values of promo" in first_page.lower()


def test_month_length_and_easter_are_found_in_monthly_data():
    months = pd.date_range("1995", periods=240, freq="MS")
    holy = np.array([easter(m.year) for m in months], "datetime64[D]")[:, None] + np.arange(-6, 2)
    share = (holy.astype("datetime64[M]") == months.to_numpy("datetime64[M]")[:, None]).mean(axis=1)
    values = 500 + 9 * months.days_in_month + 25 * share + np.random.default_rng(0).normal(0, 1.5, 240)
    found = effects(statistician.analyze(pd.Series(values, months), holidays="GB", backtest=False, transform="none"))
    assert {name: f.size for name, f in found.items()} == pytest.approx({"Easter": 25, "Month length": 9}, rel=0.15)


def test_holidays_that_do_nothing_are_said_to_do_nothing():
    series = pd.Series(np.random.default_rng(0).normal(100, 1, 2_000), pd.date_range("2015", periods=2_000))
    result = statistician.analyze(series, holidays="DE-BY", backtest=False)
    assert not result.findings and "effect" in {absence.type for absence in result.facts.absences}


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda f: f, {"holidays": "Atlantis"}, "knows no 'Atlantis'"),
        (lambda f: f.assign(date=f.index), {"holidays": "US", "time": "date"}, "needs dates"),
        (lambda f: f, {"regressor": "rain"}, "rain"),
        (lambda f: f, {"regressor": "sales"}, "cannot also be"),
        (lambda f: f.assign(promo=1), {"regressor": "promo"}, "never varies"),
        (lambda f: f.assign(promo="big"), {"regressor": "promo"}, "must hold numbers"),
        (
            lambda f: f.assign(temp=f.temp[:-2]),
            {"regressor": ["temp", "promo"]},
            "Future values of .*temp.* are missing",
        ),
        (lambda f: f, {"regressor": "promo", "horizon": 30}, "given for 14 steps"),
    ],
)
def test_refusals_name_the_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        analysed(change(sales(60)[0]), **options)


def test_the_command_takes_both_options(run):
    frame = sales(200)[0]
    frame.assign(promo=frame.promo.map({0: "no", 1: "Yes"})).to_csv("shop.csv", index=False)
    options = (
        "--value sales --regressor promo --regressor temp --holidays us --effort quick --format none --no-backtest"
    )
    status, out, _ = run("report", "shop.csv", *options.split())
    assert status == 0 and "When “promo” is 1" in out
