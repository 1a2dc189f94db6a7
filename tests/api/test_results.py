"""The Python API and the files that it writes."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from strategies import analysed, noise

import statistician
from statistician import InputError
from statistician.gp.design import arrange
from statistician.gp.plan import Background
from statistician.gp.solvers.dense_posterior import predict
from statistician.kernels import normal_form, parse


@pytest.fixture(scope="module")
def saved(airline, tmp_path_factory):
    return airline.save(tmp_path_factory.mktemp("airline"), "pdf,html,tex")


def test_result_json_is_strict_and_has_the_documented_fields(saved):
    tree = json.loads((saved / "result.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert (tree["format"], tree["analysis"], tree["data"]["n"], tree["model"]["transform"]) == (
        2,
        "report",
        144,
        "log",
    )
    assert all(component["expression"] and component["text"] for component in tree["components"])
    assert all(f["low"] <= f["size"] <= f["high"] and f["unit"] and f["probability"] > 0.85 for f in tree["findings"])
    (cycle,) = (finding for finding in tree["findings"] if finding["type"] == "period")
    assert (cycle["period"], cycle["period_unit"]) == (365.25, "day")
    assert all(absence["type"] and absence["text"] for absence in tree["absences"])


def test_csv_files(saved):
    forecast, parts = pd.read_csv(saved / "forecast.csv"), pd.read_csv(saved / "components.csv")
    assert list(forecast) == ["time", "mean", "median", "lo80", "hi80", "lo95", "hi95"]
    assert (forecast.time[0], parts.time[0], parts.observed[0]) == ("1961-01-01", "1949-01-01", 112)
    np.testing.assert_allclose(parts.iloc[:, 2:-1].sum(axis=1), np.log(parts.observed))
    np.testing.assert_allclose(parts.observed_on_fitted_scale, np.log(parts.observed))


def test_page_one_stands_alone_and_speaks_no_jargon(saved, airline):
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(saved / "report.pdf").pages]
    for phrase in ("rising trend", "yearly cycle", "Total over the next year", "backtests", "About the data"):
        assert phrase in pages[0]
    assert not re.search(r"\b(SE|PER|LIN|WN|kernel)\b", pages[0])
    for heading in ("Components", "Forecast", "Backtest", "Checks", "Rival explanations", "Method"):
        assert heading in " ".join(pages[1:])
    assert airline.series.source.sha256 in (saved / "report.html").read_text(encoding="utf-8")


def test_a_loaded_result_is_whole(saved, airline):
    loaded = statistician.load(saved)
    assert loaded.findings == airline.findings
    ours, theirs = loaded.files(["html"]), airline.files(["html"])
    assert json.loads(ours.pop("result.json")) == json.loads(theirs.pop("result.json"))
    assert ours == theirs
    pd.testing.assert_frame_equal(loaded.forecast(36), airline.forecast(36))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("result.json", b'{"format": 3}', "newer"),
        ("result.json", b'{"format": 1}', "damaged"),
        ("result.json", b"[", "damaged"),
        ("arrays.npz", b"PK", "damaged"),
    ],
)
def test_a_bad_result_gets_a_plain_message(airline, tmp_path, name, content, cause):
    (airline.save(tmp_path, "none") / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        statistician.load(tmp_path)


@pytest.fixture(scope="module")
def undated(airline):
    """Without dates it has no trading days, so its model is a kernel alone."""
    return statistician.analyze(
        airline.series.values,
        kernel="LIN + RW + SE*PER(period=12) + WN",
        transform="log",
        criterion="bic",
        backtest=False,
    )


def test_to_gpy_predicts_as_the_best_model_does_on_the_fitted_scale(undated, gpy):
    best, series, model = undated.best, undated.series, undated.to_gpy()
    np.testing.assert_allclose(model.Y[:, 0], np.log(series.values))
    joint, background = arrange(np.append(series.x, series.future(12))), Background(best.level, best.jitter)
    mean, factor = predict(normal_form(parse(best.kernel)), joint, best.scale.standardise(series.values), background)
    their_mean, their_variance = model.predict(series.future(12)[:, None])
    np.testing.assert_allclose(np.exp(their_mean[:, 0]), best.scale.restore(mean), rtol=1e-6)
    np.testing.assert_allclose(their_variance[:, 0], np.sum(factor**2, axis=1) * best.scale.spread**2, rtol=1e-5)
    signal = sum(component.fitted for component in undated.components[:-1])
    np.testing.assert_allclose(model.predict(model.X)[0][:, 0], signal, atol=1e-6)


def test_cross_validated_error_equals_refitting_without_each_block(undated, gpy):
    model, errors = undated.to_gpy(), []
    x, y = np.array(model.X), np.array(model.Y)
    for block in np.array_split(np.arange(144), 10):
        model.set_XY(np.delete(x, block, axis=0), np.delete(y, block, axis=0))
        errors += np.abs(np.exp(model.predict(x[block])[0]) - np.exp(y[block]))[:, 0].tolist()
    assert undated.components[-2].cv_error == pytest.approx(np.mean(errors), rel=1e-5)


def test_plot_and_notebook_views(airline):
    assert airline.plot().axes[0].get_ylabel() == "Airline passengers (thousands)"
    assert airline.plot()._repr_png_().startswith(b"\x89PNG")
    assert "rising trend" in airline._repr_html_()
    assert repr(airline) == airline.summary


def test_a_columns_name_appears_as_typed():
    name = r"Coût \x{1} $5 & 9% #a_b <i>@*"
    files = analysed(np.arange(40) + noise(0, 40), name).files(["pdf", "html"])
    assert name in " ".join(PdfReader(io.BytesIO(files["report.pdf"])).pages[0].extract_text().split())
    assert b"<i>@" not in files["report.html"]
    assert b"&lt;i&gt;@*" in files["report.html"]
