"""Results saved by released versions. Never rewrite these folders: add a new one beside them."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from places import TESTS

import statistician
from statistician.api.analyses import ANALYSES
from statistician.api.storage import FORMAT
from statistician.models.series.forecast.predictive import Predictive
from statistician.models.series.kinds import modelled

SAVED = sorted((TESTS / "saved").glob("*/*"))


def test_every_analysis_and_every_format_has_one():
    assert {folder.name for folder in SAVED} >= set(ANALYSES)
    assert {folder.parent.name for folder in SAVED} == {f"format-{number + 1}" for number in range(FORMAT)}


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_it_opens_whole(folder):
    result, tree = statistician.load(folder), json.loads((folder / "result.json").read_bytes())
    files = result.files(["html"])
    assert tree["findings"] and [finding.text for finding in result.findings] == [f["text"] for f in tree["findings"]]
    for table in folder.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(files[table.name])), pd.read_csv(table))


@pytest.mark.parametrize("folder", [own for own in SAVED if own.name.startswith("report")], ids=lambda own: own.name)
def test_a_saved_model_still_forecasts_as_it_did(folder):
    result = statistician.load(folder)
    stored, series = result.facts.forecast.table, modelled(result.series)
    table = Predictive(result.ensemble, series, series.future(stored.shape[1])).table()
    np.testing.assert_allclose(table, stored, atol=0.04 * np.ptp(stored[4:], axis=0).max() + result.ensemble.whole)
    if series.planned is None:
        pd.testing.assert_frame_equal(result.forecast(stored.shape[1] + 2)[:-2], result.forecast())


@pytest.mark.parametrize("name", ["regress", "regress-deep", "embed"])
def test_a_saved_model_still_predicts_as_it_did(name):
    folder = TESTS / "saved" / "format-1" / name
    found = statistician.load(folder).predict(folder / "rows.txt")
    pd.testing.assert_frame_equal(found, pd.read_csv(folder / "predictions.csv"), rtol=1e-4)


def test_a_saved_density_still_scores_as_it_did_and_can_be_updated():
    folder = TESTS / "saved" / "format-1" / "density"
    result = statistician.load(folder)
    np.testing.assert_allclose(result.log_density(folder / "rows.txt"), result.scores().log_density, atol=1e-5)
    assert statistician.density(folder / "rows.txt", update=folder).model.learnt_rows == result.model.learnt_rows + 5


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_newer_or_damaged_one_gets_a_plain_message(folder, tmp_path):
    text = (folder / "result.json").read_text(encoding="utf-8")
    tree, copy = json.loads(text), shutil.copytree(folder, tmp_path / "copy")
    versions = [
        ("newer", json.dumps(tree | {"format": FORMAT + 1})),
        ("newer", json.dumps(tree | {"analysis": "unheard of"})),
        ("damaged", text[: len(text) // 2]),
        ("damaged", json.dumps(tree | {"findings": [{"type": 3}]})),
        ("damaged", json.dumps({key: value for key, value in tree.items() if key != "model"})),
        ("damaged", text.replace('"array": "a', '"array": "b').replace('"npy": "k', '"npy": "a')),
    ]
    for cause, version in versions:
        (copy / "result.json").write_text(version, encoding="utf-8")
        with pytest.raises(statistician.InputError, match=cause):
            statistician.load(copy)
