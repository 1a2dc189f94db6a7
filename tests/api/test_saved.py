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

SAVED = sorted((TESTS / "saved").glob("*/*"))


def test_every_analysis_has_one_in_the_present_format():
    assert {folder.name for folder in SAVED if folder.parent.name == f"format-{FORMAT}"} >= set(ANALYSES)


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_it_opens_whole(folder):
    result, tree = statistician.load(folder), json.loads((folder / "result.json").read_bytes())
    files = result.files(["html"])
    assert tree["findings"] and [finding.text for finding in result.findings] == [f["text"] for f in tree["findings"]]
    for table in folder.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(files[table.name])), pd.read_csv(table))


def test_a_saved_model_still_forecasts_as_it_did():
    result = statistician.load(TESTS / "saved" / "format-1" / "report")
    table = Predictive(result.ensemble, result.series, result.series.future(4)).table()
    np.testing.assert_allclose(table, result.facts.forecast.table, rtol=1e-6)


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
