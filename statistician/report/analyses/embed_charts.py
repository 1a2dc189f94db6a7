"""The charts of a report on hidden factors."""

import numpy as np

from statistician.describe.embedding import EmbeddingVoice
from statistician.describe.numbers import short
from statistician.facts.charts import Chart, Heat
from statistician.facts.embedding import FactorForecast
from statistician.report.analyses.parts import bars, by_label, coloured_points, forecast_chart

_MOST_POINTS, _MOST_COLUMNS = 3000, 16


class EmbeddingCharts:
    def __init__(self, voice: EmbeddingVoice) -> None:
        self.voice, self.facts, self.measures = voice, voice.facts, voice.measures

    def map(self, first: int = 0, second: int = 1) -> Chart:
        """Two factors, or the only one against the file's order. Colour shows the label, or else the recording."""
        embedding, timing, labels = self.facts.embedding, self.measures.timing, self.measures.labels
        rows = np.flatnonzero(~np.isnan(embedding[:, 0]))
        rows = rows[:: -(-len(rows) // _MOST_POINTS)]
        if not labels and timing and len(timing.names) > 1:
            labels = tuple(timing.names[k] for k in timing.recordings)
        sets, names = by_label([short(labels[i]) for i in rows]) if labels else [], [f"Row {i + 1}" for i in rows]
        if embedding.shape[1] == 1:
            return Chart(coloured_points(rows + 1.0, embedding[rows, 0], sets, names), "Row", "z1")
        points = coloured_points(embedding[rows, first], embedding[rows, second], sets, names)
        return Chart(points, f"z{first + 1}", f"z{second + 1}")

    def relevance(self) -> list[Chart]:
        names, weights = [factor.name for factor in self.facts.factors], self.facts.weights
        return [
            bars(names, own, "Relevance weight", f"View {k}" * (len(weights) > 1)) for k, own in enumerate(weights, 1)
        ]

    def responses(self, factor: int) -> Chart:
        """Every column's curve as a strip of colour, in the order of how it changes."""
        curves, grid = self.facts.curves[factor], self.facts.grids[factor]
        curves = curves - curves.mean(0)
        columns = np.argsort(-np.ptp(curves, axis=0), kind="stable")[:_MOST_COLUMNS]
        columns = columns[np.argsort((curves[0] - curves[-1])[columns], kind="stable")]
        names, name = tuple(short(self.measures.names[column]) for column in columns), self.facts.factors[factor].name
        heat = Heat(curves[:, columns].T, 2.0, names, tuple(f"{name} = {value:.2g}" for value in grid))
        ends, heights = (
            ((1.0, "Low"), (len(grid) - 2.0, "High")),
            tuple((-float(k), own) for k, own in enumerate(names)),
        )
        return Chart((heat,), title=f"Factor {name}", x_ticks=ends, y_ticks=heights)

    def factor_ahead(self, forecast: FactorForecast, factor: int) -> Chart:
        return self._ahead(forecast, self.facts.embedding[:, factor], forecast.factors[:, :, factor], f"z{factor + 1}")

    def column_ahead(self, forecast: FactorForecast, column: int) -> Chart:
        return self._ahead(
            forecast, forecast.history[:, column], forecast.columns[:, :, column], short(self.measures.names[column])
        )

    def _ahead(self, forecast: FactorForecast, past: np.ndarray, future: np.ndarray, name: str) -> Chart:
        assert self.measures.timing is not None
        return forecast_chart(self.measures.timing, forecast, past, future, name)
