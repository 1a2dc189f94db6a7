"""The parts that the reports on tables share."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from statistician.data.series import Source
from statistician.data.tables.measures import Timing
from statistician.describe.method import Provenance
from statistician.describe.numbers import short
from statistician.facts.charts import Band, Chart, Line, Points, Stems
from statistician.facts.forecasts import Forecast
from statistician.report.document import Block, Code, Figure, Paragraph
from statistician.report.style import GROUP_COLOURS

_SHOWN_PAST = 400


def title_of(source: Source | None, otherwise: str) -> str:
    return PurePath(source.name).stem if source else otherwise


def closing(notes: Sequence[str], source: Source | None, provenance: Provenance) -> Iterator[Block]:
    if notes:
        yield Paragraph(" ".join(notes), lead="What was read and assumed.")
    if source:
        yield Paragraph(f"The file {source.name} has the SHA-256 hash {source.sha256}.", lead="To repeat it.")
        yield Code(provenance.command)


def in_rows(charts: Sequence[Chart], caption: str, across: int = 3, tall: bool = False) -> Iterator[Figure]:
    """Only the first figure has the whole caption."""
    for k, row in enumerate(np.array_split(np.arange(len(charts)), -(-len(charts) // across)) if charts else ()):
        yield Figure(tuple(charts[i] for i in row), "As in the figure above." if k else caption, tall)


def against_chosen(trial: Any) -> str:
    return "Chosen" if trial.chosen else f"{trial.gain:+.2f} ± {trial.error:.2f}".replace("-", "−")


def bars(names: Sequence[str], heights: Sequence[float] | np.ndarray, label: str, title: str = "") -> Chart:
    x, y = np.arange(float(len(names))), np.array(heights)
    floor = Line(np.array([-0.5, len(names) - 0.5]), np.zeros(2), "reference")
    ticks = tuple(zip(x.tolist(), names, strict=True))
    return Chart((floor, Stems(x, y, "fit"), Points(x, y, "fit")), "", label, title, ticks)


def by_label(labels: Sequence[str]) -> list[tuple[str, Sequence[int]]]:
    """The rows of each label, the commonest first."""
    texts = np.array(labels)
    sets = [(str(label) or "None", np.flatnonzero(texts == label).tolist()) for label in np.unique(texts)]
    return sorted(sets, key=lambda pair: -len(pair[1]))


def coloured_points(
    x: np.ndarray, y: np.ndarray, sets: Sequence[tuple[str, Sequence[int]]], names: Sequence[str]
) -> tuple[Points, ...]:
    """A colour for each named set of rows. Past the last colour, the smaller sets share one."""
    if len(sets) > (most := len(GROUP_COLOURS)):
        sets = [*sets[: most - 2], ("Others", [i for _, members in sets[most - 2 :] for i in members])]
    return tuple(
        Points(x[list(own)], y[list(own)], "fit", label, k, tuple(names[i] for i in own))
        for k, (label, own) in enumerate(sets or [("", range(len(names)))])
    )


def forecast_chart(timing: Timing, forecast: Forecast, past: np.ndarray, future: np.ndarray, name: str) -> Chart:
    """The end of the longest recording, from `past` (n,) and the mean and interval in `future` (3, H)."""
    own = forecast.recordings == timing.longest
    rows = timing.rows(timing.longest)[-min(_SHOWN_PAST, 8 * own.sum()) :]
    before, after = timing.axis.local(timing.times[rows]), timing.axis.local(forecast.times[own])
    mean, low, high = future[:, own]
    layers = Band(after, low, high, "forecast"), Line(before, past[rows], "data"), Line(after, mean, "forecast")
    return Chart(layers, "" if timing.axis.is_calendar else short(timing.name), title=name)
