"""Whether a result.json and an arrays.npz come from one run.

A result.json holds a hash of its arrays. The earliest do not, so they are held to the folder's manifest, and
to the figures that can be worked out again from the arrays. Those formulas describe old files, and must never change.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from statistician.report.folder import read_manifest

HASH = "arrays_sha256"  # the key in result.json; also an empty array, which no result.json without that key names


def is_pair(folder: Path, tree: dict[str, Any], packed: bytes, arrays: dict[str, np.ndarray]) -> bool:
    """`packed` is arrays.npz. A tree of the wrong form may raise an error instead."""
    if HASH in tree:
        return tree[HASH] == hashlib.sha256(packed).hexdigest()
    named: set[str] = set()

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [*map(filled, node)]
        if not isinstance(node, dict):
            return node
        if node.keys() == {"array"} and isinstance(node["array"], str):
            named.add(node["array"])
            return arrays.get(node["array"])
        return {key: filled(value) for key, value in node.items()}

    whole = filled(tree)
    if named != arrays.keys():
        return False
    if not arrays:
        return True
    with np.errstate(all="ignore"):
        return _fits_manifest(folder, tree, packed) and all(_TESTS[tree["analysis"]](whole))


def _fits_manifest(folder: Path, tree: dict[str, Any], packed: bytes) -> bool:
    """Both files are the ones last written there, or neither is. The JSON is laid out again as it was written."""
    manifest, text = read_manifest(folder), json.dumps(tree, indent=1, ensure_ascii=False).encode()
    is_last = [
        [hashlib.sha256(content).hexdigest()] == manifest.get(name, [])[-1:]
        for name, content in (("result.json", text), ("arrays.npz", packed))
    ]
    return is_last[0] == is_last[1]


def _close(saved: float, found: Any, scale: float = 0.0) -> bool:
    return bool(abs(saved - found) <= 1e-6 * (abs(saved) + scale))


def _series(tree: Any) -> Iterator[bool]:
    values, scale = tree["data"]["values"], tree["best"]["scale"]
    yield values.shape == (tree["data"]["n"],)
    yield tree["forecast"]["table"].shape == (6, tree["forecast"]["horizon"])
    for trial in (tree["backtest"] or {}).get("trials", ()):
        yield _close(trial["error"], np.abs(trial["table"][1] - values[trial["rows"]]).mean(), np.ptp(values))
    kept = np.delete(np.arange(len(values)), tree["best"]["dropped"])
    for component in tree["components"][:-1]:
        misses = (values - component["running"][0])[kept] / np.ptp(values)
        explained = 1 - np.mean(misses**2) / max(np.var(values[kept] / np.ptp(values)), 1e-300)
        yield component["r2"] == 0 or _close(component["r2"], explained, 1)
    if scale["name"] == "none":
        trim = max(1, len(values) // 40)
        means = values.mean(), np.clip(values, *np.sort(values)[[trim, -trim - 1]]).mean()
        yield any(_close(scale["centre"], mean, scale["spread"]) for mean in means)


def _matrix(tree: Any) -> Iterator[bool]:
    data, noise = tree["data"], tree["components"][-1]
    yield data["values"].shape == (len(data["row_names"]), len(data["column_names"]))
    for part in tree["components"]:
        own, other = (np.nanmean(one["values"] ** 2) for one in (part, noise))
        yield _close(part["share"] * other, noise["share"] * own)
    values = data["values"][np.ix_(data["fitted_rows"], data["fitted_columns"])]
    for group in tree["rows"]["groups"]:
        for trait in group["traits"]:
            cells = values[group["members"], trait["index"]]
            yield np.isnan(cells).any() or _close(trait["inside"], cells.mean(), np.abs(cells).max())


def _regression(tree: Any) -> Iterator[bool]:
    (predicted, observed), count = tree["held_out"], tree["model"]["held_out"]
    yield len(observed) == min(count, 600)
    effects = [finding for finding in tree["findings"] if finding["type"] == "effect"]
    for effect in effects:
        yield any(np.isclose(curve["x"], effect["start"], rtol=1e-9, atol=0).any() for curve in tree["curves"])
    for score in tree["scores"]:
        if score["chosen"] and len(observed) == count:
            yield _close(score["rmse"], np.sqrt(np.mean((predicted - observed) ** 2)), np.abs(observed).max())


def _embedding(tree: Any) -> Iterator[bool]:
    yield tree["embedding"].shape == (tree["data"]["n"], tree["model"]["dimensions"])
    for factor, curves in zip(tree["findings"], tree["curves"], strict=False):
        for response in factor["responses"]:
            curve = curves[:, response["column"]]
            yield bool(np.abs(curve[:, None] - curve - response["change"]).min() < 1e-9)


def _segments(tree: Any) -> Iterator[bool]:
    states = tree["states"]
    yield tree["values"].shape == (tree["data"]["n"], len(tree["data"]["names"]))
    for part in tree["components"]:
        yield _close(part["share"], 100 * np.sum(states == part["state"]) / np.sum(states > 0))
    for state in tree["findings"]:
        for mark in state.get("marks", ()):
            if mark["kind"] in ("high", "low"):
                yield _close(mark["here"], tree["medians"][state["state"] - 1, mark["column"]])


_TESTS: dict[str, Callable[[Any], Iterator[bool]]] = {
    "report": _series,
    "matrix": _matrix,
    "regress": _regression,
    "embed": _embedding,
    "segment": _segments,
}
