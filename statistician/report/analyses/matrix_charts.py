"""The charts of a matrix report."""

import math
from collections.abc import Sequence

import numpy as np

from statistician.describe.matrix import NOUNS, MatrixVoice
from statistician.facts.charts import Chart, Heat, Line, Points, Span, Stems
from statistician.report.analyses.parts import by_label, coloured_points

_CELLS = 160  # drawn along each side, at most


class MatrixCharts:
    def __init__(self, voice: MatrixVoice) -> None:
        self.matrix, self.facts = voice.matrix, voice.facts
        self.data = self.facts.fit + self.facts.components[-1].values
        self.limit = float(np.nanquantile(np.abs(self.data), 0.98)) or float(np.nanmax(np.abs(self.data)))

    def heat(self, values: np.ndarray, title: str, named: bool = True) -> Chart:
        """In the fitted order and on the data's colour scale. Neighbours are averaged where there are too many."""
        values, names, ticks, borders = values[np.ix_(self.facts.rows.order, self.facts.columns.order)], [], [], []
        for axis, side in enumerate(self.facts.sides):
            every = self.matrix.names(axis)
            own, stride = [every[i] for i in side.order], math.ceil(len(every) / _CELLS)
            starts = np.arange(0, len(own), stride)
            counts = np.add.reduceat(~np.isnan(values) * 1, starts, axis)
            values = np.add.reduceat(np.nan_to_num(values), starts, axis) / np.where(counts, counts, np.nan)
            names.append(tuple(own[i] + " and its neighbours" * (stride > 1) for i in starts))
            edges = np.cumsum([0, *(len(group.members) for group in side.groups)]) / stride - 0.5
            groups = [((edges[k] + edges[k + 1]) / 2, f"Group {k + 1}") for k in range(len(side.groups))]
            ticks.append((groups or [(float(i), own[start]) for i, start in enumerate(starts)]) if named else [])
            borders.append(edges[1:-1] if len(side.groups) <= 12 else edges[:0])
        heat = Heat(values, self.limit, names[0], names[1])
        rules = [Line(heat.x, np.full(2, -y), "data") for y in borders[0]] + [
            Line(np.full(2, x), heat.y, "data") for x in borders[1]
        ]
        heights = tuple((-place, name) for place, name in ticks[0])
        return Chart((heat, *rules), title=title, x_ticks=tuple(ticks[1]), y_ticks=heights)

    def factor_map(self, axis: int) -> Chart:
        """The first two factors, or the only one against the file's order. Colour shows the label or the group."""
        side, names = self.facts.sides[axis], self.matrix.names(axis)
        flat = side.factors.shape[1] == 1
        x, y = (np.arange(1.0, len(names) + 1), side.factors[:, 0]) if flat else side.factors[:, :2].T
        sets: list[tuple[str, Sequence[int]]] = [(f"Group {k}", g.members) for k, g in enumerate(side.groups, 1)]
        if axis == 0 and self.matrix.labels:
            sets = by_label([self.matrix.labels[i] for i in self.matrix.fitted_rows])
        layers = coloured_points(x, y, sets, names)
        labels = (f"{NOUNS[axis].title()} number", "Factor 1") if flat else ("Factor 1", "Factor 2")
        return Chart(layers, *labels, title=f"The {NOUNS[axis]}s")

    def factor(self, axis: int, index: int) -> Chart:
        """One factor in the file's order."""
        scores, names = self.facts.sides[axis].factors[:, index], self.matrix.names(axis)
        x = np.arange(float(len(names)))
        ordered = any(f.type == "chain" and f.axis == f"{NOUNS[axis]}s" for f in self.facts.findings)
        layer = (Line if ordered else Stems)(x, scores, "fit")
        return Chart(
            (layer,), title=f"Factor {index + 1}, by {NOUNS[axis]}", x_ticks=tuple(zip(x.tolist(), names, strict=True))
        )

    def gains(self) -> Chart:
        levels = self.facts.levels
        x, totals = np.arange(len(levels) + 1.0), np.cumsum([0.0, *(level.gain for level in levels)])
        ticks = tuple(zip(x.tolist(), ["G", *(level.expression for level in levels)], strict=True))
        chosen = float(self.facts.model.depth)
        layers = Line(x, totals, "fit"), Points(x, totals, "fit"), Span(chosen, chosen, "highlight", "Chosen")
        return Chart(layers, y_label="Gain over G, in nats", x_ticks=ticks)
