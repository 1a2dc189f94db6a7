"""The charts of a regression report."""

from dataclasses import replace

import numpy as np

from statistician.describe.numbers import short
from statistician.describe.regression import RegressionVoice
from statistician.facts.charts import Band, Chart, Layer, Line, Points, Role
from statistician.facts.regression import Curve, Samples
from statistician.report.analyses.parts import bars, by_label, coloured_points

_HALF_BAR = 0.3  # the reach of a category's level to either side


class RegressionCharts:
    def __init__(self, voice: RegressionVoice) -> None:
        self.voice, self.facts = voice, voice.facts

    def effects(self) -> list[Chart]:
        charts = []
        for effect, curve in zip(self.facts.effects, self.facts.curves, strict=True):
            x, y = curve.rows if curve.rows is not None else np.empty((2, 0))
            if self.voice.design.levels[effect.column]:
                x = x + np.linspace(-_HALF_BAR, _HALF_BAR, len(x)) * 0.8
            charts.append(
                self._along(effect.column, (Points(x, y, "sample"), *self._curve(effect.column, curve, "fit")))
            )
        return charts

    def interactions(self) -> list[Chart]:
        charts, roles = [], ("fit", "highlight")
        for found, curves in zip(self.facts.interactions, self.facts.slices, strict=True):
            (first, second), layers = found.columns, list[Layer]()
            for curve, value, role in zip(curves, found.values[1], roles, strict=True):
                layers += self._curve(first, curve, role, self.voice.value(second, value))  # type: ignore[arg-type]
            charts.append(replace(self._along(first, tuple(layers)), title=f"By {self.voice.name(second)}"))
        return charts

    def importance(self) -> Chart:
        sizes = {effect.column: effect.importance for effect in self.facts.effects}
        columns = [*sizes, *(a.column for a in self.facts.absences if a.column is not None)][:20]
        heights = [sizes.get(column, 0.0) for column in columns]
        return bars([*map(self.voice.name, columns)], heights, f"Sway in {self.voice.target}")

    def held_out(self) -> Chart:
        predicted, observed = self.facts.held_out
        ends = np.array([observed.min(), observed.max()])
        labels = [*map(short, self.facts.held_out_labels)]
        points = (
            coloured_points(predicted, observed, by_label(labels), labels)
            if labels
            else [Points(predicted, observed, "fit")]
        )
        layers = Line(ends, ends, "reference"), *points
        return Chart(layers, f"Predicted {self.voice.target}", f"Observed {self.voice.target}")

    def samples(self, drawn: Samples) -> tuple[Chart, ...]:
        titles, reach = ("1 layer", f"{drawn.depth} layers"), np.array([drawn.paths.min(), drawn.paths.max()])
        charts = []
        for paths, title in zip(drawn.paths, titles, strict=True):
            rule = Line(np.full(2, drawn.at), reach, "reference")  # it also gives the two charts one scale
            lines = (Line(drawn.x, path, "sample") for path in paths)
            charts.append(replace(self._along(drawn.column, (rule, *lines)), title=title))
        layers = (
            Line(drawn.y, drawn.densities[0], "fit", titles[0]),
            Line(drawn.y, drawn.densities[1], "highlight", titles[1]),
        )
        return *charts, Chart(layers, self.voice.target, "Density", "At the dashed line")

    def _curve(self, column: int, curve: Curve, role: Role, label: str = "") -> tuple[Layer, ...]:
        x, heights = curve.x, [curve.mean, curve.low, curve.high]
        if self.voice.design.levels[column]:
            x = (x[:, None] + [-_HALF_BAR, _HALF_BAR, 0.5]).ravel()
            heights = [(own[:, None] * [1, 1, np.nan]).ravel() for own in heights]
        return Band(x, heights[1], heights[2], role), Line(x, heights[0], role, label)

    def _along(self, column: int, layers: tuple[Layer, ...]) -> Chart:
        ticks = tuple((float(k), short(name)) for k, name in enumerate(self.voice.design.predictors[column].categories))
        return Chart(layers, self.voice.name(column), self.voice.target, x_ticks=ticks)
