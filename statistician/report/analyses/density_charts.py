"""The charts of a report on a density model."""

import numpy as np

from statistician.describe.density import DensityVoice
from statistician.describe.numbers import share, short
from statistician.facts.charts import Band, Chart, Heat, Line, Points
from statistician.facts.density import Kind
from statistician.report.analyses.parts import by_label, coloured_points

_MOST_COLUMNS, _MOST_KINDS, _MOST_LEVELS, _MOST_ENDS = 16, 16, 5, 20
_NODES = {"sum": "Sum: a row follows one branch", "product": "Product: independent branches", "leaf": "Leaf"}


class DensityCharts:
    def __init__(self, voice: DensityVoice) -> None:
        self.voice, self.facts, self.names = voice, voice.facts, [*map(short, voice.facts.data.names)]

    def map(self, of_labels: bool = False) -> Chart:
        sample = self.facts.map
        assert sample is not None
        sets = [(f"Kind {k}", np.flatnonzero(sample.kinds == k).tolist()) for k in np.unique(sample.kinds) if k]
        points = coloured_points(
            sample.values[:, 0], sample.values[:, 1], by_label([*map(short, sample.labels)]) if of_labels else sets,
            [f"Kind {k}" if k else "" for k in sample.kinds],
        )  # fmt: skip
        return Chart(points, self.names[sample.columns[0]], self.names[sample.columns[1]])

    def profile(self, kinds: list[Kind]) -> Chart | None:
        kinds = kinds[:_MOST_KINDS]
        shifts = np.array([kind.shifts for kind in kinds]).T
        used = sorted(k for k in np.argsort(-np.abs(shifts).max(1), kind="stable")[:_MOST_COLUMNS] if shifts[k].any())
        if not used:
            return None
        names, numbers = tuple(self.names[kinds[0].columns[k]] for k in used), [str(kind.number) for kind in kinds]
        return Chart(
            (Heat(shifts[used], 2.0, names, tuple(f"Kind {k}" for k in numbers)),), "Kind",
            x_ticks=tuple((float(k), own) for k, own in enumerate(numbers)),
            y_ticks=tuple((-float(k), own) for k, own in enumerate(names)),
        )  # fmt: skip

    def network(self) -> tuple[Chart, int]:
        """A tree with its root on the right, and how many of its ends there was no room for."""
        nodes = self.facts.components
        children = [[k for k, one in enumerate(nodes) if one.parent == parent] for parent in range(len(nodes))]
        ends = [k for k in range(len(nodes)) if not children[k]]
        places = {k: (0.0, -float(row)) for row, k in enumerate(ends[:_MOST_ENDS])}
        for k in reversed(range(len(nodes))):
            if below := [places[child] for child in children[k] if child in places]:
                places[k] = max(x for x, _ in below) + 1, float(np.mean([y for _, y in below]))
        edges = [
            point for k, (x, y) in places.items() if (parent := nodes[k].parent) is not None
            for point in ((x, y), (places[parent][0] - 0.25, y), places[parent], (np.nan, np.nan))
        ]  # fmt: skip
        lines = [Line(*np.array(edges).T, "sample")] if edges else []  # type: ignore[call-arg]
        points = [
            Points(
                np.array([places[k][0] for k in own]),
                np.array([places[k][1] for k in own]),
                "fit",
                label,
                group,
                tuple(nodes[k].text for k in own),
            )
            for group, (name, label) in enumerate(_NODES.items())
            if (own := [k for k in places if nodes[k].node == name])
        ]

        def name(k: int) -> str:
            text = (
                f"Kind {k}"
                if all(one.parent == 0 and one.share < 1 for one in nodes[1:]) and k
                else short(nodes[k].text)
            )
            return text + f" ({share(100 * nodes[k].share)})" * (nodes[k].share < 1)

        ticks = tuple((places[k][1], name(k)) for k in ends[:_MOST_ENDS])
        return Chart(
            (*lines, *points), x_ticks=((0.0, "Ends"), (places[0][0], "Root"))[: len(nodes)], y_ticks=ticks
        ), len(ends[_MOST_ENDS:])

    def marginal(self, column: int) -> Chart:
        own, name = self.facts.marginals[column], self.names[column]
        observed, expected = 100 * own.observed, 100 * own.expected
        if own.levels:
            x = np.arange(float(min(len(own.levels), _MOST_LEVELS)))
            bars = [
                Band(place + np.array([-0.4, 0.4]), np.zeros(2), np.full(2, height), "data")
                for place, height in zip(x, observed, strict=False)
            ]
            ticks = tuple(
                (place, level if len(level) < 9 else level[:7] + "…")
                for place, level in zip(x.tolist(), own.levels, strict=False)
            )
            return Chart(
                (*bars, Points(x, expected[: len(x)], "fit")),
                title=name,
                x_ticks=ticks,
            )
        x, heights = np.repeat(own.edges, 2)[1:-1], np.repeat(observed, 2)
        return Chart(
            (Band(x, 0 * heights, heights, "data"), Line((own.edges[1:] + own.edges[:-1]) / 2, expected, "fit")),
            title=name,
        )

    def curve(self) -> Chart:
        rows, ours, plain = self.facts.curve
        layers = (
            Line(rows, plain, "reference", "One Gaussian"),
            Line(rows, ours, "fit", "The model"),
            Points(rows, ours, "fit"),
        )
        return Chart(layers, "Rows learnt", "Log density", x_log=rows[-1] > 10 * rows[0])
