"""Fewer points that draw the same picture."""

from dataclasses import replace
from typing import Any

import numpy as np

from statistician.facts.charts import Band, Chart, Heat, Points, Span


def extreme_rows(x: np.ndarray, y: np.ndarray, columns: int) -> np.ndarray:
    """Ascending rows: the ends, and the lowest, the highest and one gap (NaN) in each of so many slices of x."""
    if len(x) <= 2 * columns:
        return np.arange(len(x))
    slices = np.minimum(((x - x.min()) / max(np.ptp(x), 1e-300) * columns).astype(int), columns - 1)
    gaps, present = np.flatnonzero(np.isnan(y)), np.flatnonzero(~np.isnan(y))
    order = present[np.lexsort((y[present], slices[present]))]
    lowest = np.flatnonzero(np.diff(slices[order], prepend=-1))
    first_gaps = gaps[np.unique(slices[gaps], return_index=True)[1]]
    return np.unique([0, len(x) - 1, *order[lowest], *order[lowest - 1], *first_gaps])


def thinned(chart: Chart, columns: int, latest: int = 0) -> Chart:
    """The chart with a few points for each of so many columns, and the `latest` points all kept. No peak is lost."""
    drawn = [layer for layer in chart.layers if not isinstance(layer, Span | Heat)]
    heights: dict[int, list[np.ndarray]] = {}
    for layer in drawn:  # layers on the same positions keep the same rows. A band follows the line within it
        heights.setdefault(id(layer.x), []).extend([] if isinstance(layer, Band) else [layer.y])

    def rows_of(x: np.ndarray, ys: list[np.ndarray], fill: bool) -> np.ndarray:
        places = x.astype("datetime64[us]").astype(float) if x.dtype.kind == "M" else np.log(x) if chart.x_log else x
        even = np.linspace(0, len(x) - 1, columns * (3 if fill else not ys) + 2).astype(int)
        extremes = [extreme_rows(places, y, columns) for y in ys]
        return np.unique(np.concatenate([*extremes, even, np.arange(max(len(x) - latest, 0), len(x))]))

    dotted = {id(layer.x) for layer in drawn if isinstance(layer, Points)}
    long = {id(layer.x): layer.x for layer in drawn if len(layer.x) > 5 * columns + latest}
    kept = {key: rows_of(x, heights[key], key in dotted) for key, x in long.items()}

    def cut(layer: Any) -> Any:
        rows = kept.get(id(vars(layer).get("x")))
        arrays = {name: value for name, value in vars(layer).items() if isinstance(value, np.ndarray)}
        if rows is None:
            return layer
        names = {"names": tuple(layer.names[row] for row in rows)} if getattr(layer, "names", ()) else {}
        return replace(layer, **{name: value[rows] for name, value in arrays.items()}, **names)

    mix = chart.mix
    if mix and mix.parts and len(mix.x) > 2 * columns + latest:
        rows = rows_of(mix.x, [np.sum([values for _, values in mix.parts], axis=0)], False)
        mix = replace(mix, x=mix.x[rows], parts=tuple((name, values[rows]) for name, values in mix.parts))
    return replace(chart, layers=tuple(map(cut, chart.layers)), mix=mix)
