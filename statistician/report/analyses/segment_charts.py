"""The charts of a report on groups or regimes."""

from collections.abc import Sequence

import numpy as np

from statistician.describe.numbers import short
from statistician.describe.segments import SegmentVoice
from statistician.facts.charts import Chart, Heat, Layer, Line, Points, Span
from statistician.report.analyses.parts import by_label, coloured_points, forecast_chart
from statistician.report.style import GROUP_COLOURS

_MOST_POINTS, _MOST_COLUMNS, _MOST_NAMED, _SLOTS = 3000, 16, 8, 1500


class SegmentCharts:
    def __init__(self, voice: SegmentVoice) -> None:
        self.voice, self.facts, self.measures = voice, voice.facts, voice.measures
        self.names = [short(name) for name in self.measures.names]

    def leading(self, most: int) -> list[int]:
        """The columns that tell the states apart best."""
        strength = np.nan_to_num(np.abs(self.facts.shifts)).max(0) + np.nan_to_num(
            np.abs(np.log(self.facts.ratios))
        ).mean(0)
        return np.argsort(-strength * (self.facts.model.states > 1), kind="stable")[:most].tolist()

    def map(self, of_labels: bool = False) -> Chart:
        rows = np.flatnonzero(self.facts.states)
        rows = rows[:: -(-len(rows) // _MOST_POINTS)]
        values = self.facts.values[rows]
        sets = by_label([short(self.measures.labels[i]) for i in rows]) if of_labels else self._by_state(rows)
        (x, y), axes = self.facts.map[rows].T, ["First direction", "Second direction"]
        if len(self.names) <= 2:
            (x, y), axes = np.c_[rows + 1.0, values].T[-2:], ["Row", *self.names][-2:]
        return Chart(
            coloured_points(x, y, sets if len(sets) > 1 else [], [f"Row {i + 1}" for i in rows]), axes[0], axes[1]
        )

    def profile(self, of_spread: bool = False) -> Chart:
        columns, states = sorted(self.leading(_MOST_COLUMNS)), [str(k + 1) for k in range(self.facts.model.states)]
        values, names = np.log2(self.facts.ratios) if of_spread else self.facts.shifts, [self.names[j] for j in columns]
        heat = Heat(values[:, columns].T, 2.0, tuple(names), tuple(f"{self.voice.noun} {k}" for k in states))
        return Chart(
            (heat,), self.voice.noun.capitalize(), title="Spread" if of_spread else "Level",
            x_ticks=tuple((float(k), own) for k, own in enumerate(states)),
            y_ticks=tuple((-float(k), own) for k, own in enumerate(names)),
        )  # fmt: skip

    def timeline(self) -> Chart:
        """A bar for each stay. A very long record shows the state at evenly spaced rows."""
        rows, x, rules, axis = self._clock()
        states, numbers = self.facts.states[rows], range(1, self.facts.model.states + 1)
        bars = [
            Points(x[states == k], np.full(np.sum(states == k), -1.0 * k), "fit", group=(k - 1) % len(GROUP_COLOURS))
            for k in numbers
        ]
        ticks = tuple((-float(k), str(k)) for k in numbers)
        return Chart((*bars, *rules), y_label="Regime", y_ticks=ticks, link="time", **axis)

    def column(self, column: int) -> Chart:
        rows, x, rules, axis = self._clock()
        y, count = self.facts.values[rows, column], self.facts.model.states
        layers: tuple[Layer, ...] = (Line(x, y, "data"),)
        if 1 < count <= len(GROUP_COLOURS):
            layers = coloured_points(x, y, self._by_state(rows), [f"Row {i + 1}" for i in rows])
        return Chart((*layers, *rules), y_label=self.names[column], link="time", **axis)

    def ahead(self, column: int) -> Chart:
        forecast, timing = self.facts.forecast, self.measures.timing
        assert forecast is not None and timing is not None
        return forecast_chart(
            timing, forecast, self.facts.values[:, column], forecast.columns[:, :, column], self.names[column]
        )

    def _by_state(self, rows: np.ndarray) -> list[tuple[str, Sequence[int]]]:
        states, noun = self.facts.states[rows], self.voice.noun.capitalize()
        return [(f"{noun} {k}", np.flatnonzero(states == k).tolist()) for k in range(1, self.facts.model.states + 1)]

    def _clock(self) -> tuple[np.ndarray, np.ndarray, list[Span], dict]:
        """The rows to draw and their places. Several recordings lie end to end, with a rule between them."""
        timing = self.measures.timing
        assert timing is not None
        order = np.lexsort((timing.steps, timing.recordings))
        shown = np.arange(0, len(order), -(-len(order) // (2 * _SLOTS)))
        if len(timing.names) == 1:
            label = "" if timing.axis.is_calendar else short(timing.name)
            return order[shown], timing.axis.local(timing.times[order[shown]]), [], {"x_label": label}
        edges = np.append(0.0, np.bincount(timing.recordings).cumsum())
        if len(timing.names) > _MOST_NAMED:
            return order[shown], 1.0 * shown, [], {"x_label": "Rows, recording after recording"}
        ticks = tuple(zip(((edges[1:] + edges[:-1]) / 2).tolist(), map(short, timing.names), strict=True))
        return order[shown], 1.0 * shown, [Span(edge, edge, "reference") for edge in edges[1:-1]], {"x_ticks": ticks}
