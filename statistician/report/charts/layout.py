"""Where everything in a figure goes. Working from font widths avoids matplotlib's trial drawings."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.dates import date2num

from statistician.facts.charts import Band, Chart, Layer, Span, Stems
from statistician.facts.thinning import thinned
from statistician.report.charts.ticks import Scale, Ticks, date_ticks, label_width, named_ticks, number_ticks
from statistician.report.document import Figure
from statistician.report.style import CHART_SIZE, CHART_TITLE_SIZE, TEXT_WIDTH
from statistician.report.typography.fonts import text_width
from statistician.report.typography.plain_text import shorten, wrap

LINE_HEIGHT = 11.0
TITLE_LINE_HEIGHT = 12.5
TICK_LENGTH = 3.0
TICK_PAD = 3.0
EDGE = 2.0
# In units of the font size, as matplotlib's legend takes them.
LEGEND_HANDLE = 1.8
LEGEND_HANDLE_PAD = 0.5
LEGEND_COLUMN_GAP = 1.2

_LEGEND_ROW_HEIGHT = 12.5
_PLOT_HEIGHTS = {1: 112.0, 2: 100.0, 3: 88.0}
_TALL_PLOT_HEIGHT = 168.0
_LEAST_LEFT = {1: 42.0, 2: 26.0, 3: 22.0}  # lines up the plots of successive figures


@dataclass(frozen=True)
class Legend:
    labels: dict[str, str]  # from a layer's label to its shortened form
    columns: int
    left: float

    @property
    def height(self) -> float:
        return _LEGEND_ROW_HEIGHT * math.ceil(len(self.labels) / self.columns)


@dataclass(frozen=True)
class Panel:
    """One chart's share of a figure. Lengths are in points, from the panel's lower left corner."""

    chart: Chart
    width: float
    height: float
    left: float
    bottom: float
    x: Scale
    y: Scale
    x_ticks: Ticks
    y_ticks: Ticks
    title: list[str]
    x_label: list[str]
    y_label: list[str]
    legend: Legend
    title_left: float


@dataclass(frozen=True)
class _Draft:
    """What a chart settles alone, before its neighbours agree on the top and bottom margins."""

    left: float
    title_left: float
    x: Scale
    y: Scale
    x_ticks: Ticks
    y_ticks: Ticks
    title: list[str]
    x_label: list[str]
    y_label: list[str]
    legend: Legend

    @property
    def top(self) -> float:
        return 7 + TITLE_LINE_HEIGHT * len(self.title) + self.legend.height

    @property
    def bottom(self) -> float:
        tick_lines = max((label.count("\n") + 1 for _, label in self.x_ticks), default=0)
        return TICK_LENGTH + TICK_PAD + LINE_HEIGHT * (tick_lines + len(self.x_label)) + 2 * EDGE


def lay_out(figure: Figure, stretch: float = 0.0) -> list[Panel]:
    """`stretch` is added to the usual height."""
    count = len(figure.charts)
    width = TEXT_WIDTH / count
    plot_height = stretch + (_TALL_PLOT_HEIGHT if figure.tall else _PLOT_HEIGHTS[min(count, 3)])
    charts = [thinned(chart, round(0.8 * width)) for chart in figure.charts]
    drafts = [_draft(chart, width, plot_height, _LEAST_LEFT[min(count, 3)]) for chart in charts]
    bottom = max(draft.bottom for draft in drafts)
    height = bottom + plot_height + max(draft.top for draft in drafts)
    return [
        Panel(chart=chart, width=width, height=height, bottom=bottom, **vars(draft))
        for chart, draft in zip(charts, drafts, strict=True)
    ]


def as_numbers(values: np.ndarray) -> np.ndarray:
    """Dates become matplotlib's day numbers, and infinities become gaps."""
    values = np.asarray(values)
    numbers = np.asarray(date2num(values) if values.dtype.kind == "M" else values, dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def horizontal_values(layer: Layer) -> np.ndarray:
    return np.array([layer.start, layer.end]) if isinstance(layer, Span) else np.asarray(layer.x)


def vertical_values(layer: Layer) -> np.ndarray:
    if isinstance(layer, Span):
        return np.empty(0)
    if isinstance(layer, Band):
        return np.concatenate([layer.low, layer.high])
    return np.append(layer.y, 0.0) if isinstance(layer, Stems) else layer.y


def _draft(chart: Chart, width: float, plot_height: float, least_left: float) -> _Draft:
    heights = _joined([as_numbers(vertical_values(layer)) for layer in chart.layers])
    y = Scale(*_limits(heights, 0 if chart.is_heat else 0.06, chart.y_log), plot_height, chart.y_log, vertical=True)
    y_ticks = _named_heights(chart, y, width / 4) if chart.y_ticks or chart.is_heat else number_ticks(y)
    y_label = wrap(chart.y_label, plot_height + 10, CHART_SIZE)
    widest_tick = max((label_width(label) for _, label in y_ticks), default=0)
    left = max(least_left, EDGE + LINE_HEIGHT * len(y_label) + 3 + widest_tick + TICK_PAD)

    gutter = 10.0 if width < TEXT_WIDTH else EDGE
    x, x_ticks = _horizontal_axis(chart, width - left - gutter)
    overhang = max((x.offset(position) + label_width(label) / 2 - x.length for position, label in x_ticks), default=0)
    if overhang + 1 > gutter:
        x, x_ticks = _horizontal_axis(chart, width - left - overhang - 4)
    x_ticks = [
        tick for tick in x_ticks if abs(left + x.offset(tick[0]) - width / 2) <= (width - label_width(tick[1])) / 2
    ]

    title_left = min(left, width / 4)
    title = wrap(chart.title, width - title_left - 2 * EDGE, CHART_TITLE_SIZE, bold=True)
    x_label = wrap(chart.x_label, x.length, CHART_SIZE)
    # The legend lines up with the plot unless starting at the panel's edge saves a row.
    legend = min((_legend(chart, start, width) for start in (title_left, EDGE)), key=lambda legend: legend.height)
    return _Draft(left, title_left, x, y, x_ticks, y_ticks, title, x_label, y_label, legend)


def _named_heights(chart: Chart, scale: Scale, room: float) -> Ticks:
    """From the top down, each name that clears the last."""
    ticks: Ticks = []
    for position, name in sorted(chart.y_ticks, reverse=True):
        if not ticks or scale.offset(ticks[-1][0]) - scale.offset(position) >= CHART_SIZE:
            ticks.append((position, shorten(name, room, CHART_SIZE)))
    return ticks[::-1]


def _horizontal_axis(chart: Chart, length: float) -> tuple[Scale, Ticks]:
    values = [horizontal_values(layer) for layer in chart.layers]
    numbers = _joined([as_numbers(some) for some in values])
    dates = [some[~np.isnat(some)].astype("datetime64[us]") for some in values if some.dtype.kind == "M"]
    if dates and numbers.size:
        low, high = (numbers[0] - 1, numbers[0] + 1) if np.ptp(numbers) == 0 else _limits(numbers, 4 / length, False)
        scale = Scale(low, high, length)
    else:
        scale = Scale(*_limits(numbers, 0 if chart.is_heat else 4 / length, chart.x_log), length, chart.x_log)
    if chart.x_ticks or chart.is_heat:
        return scale, named_ticks(scale, chart.x_ticks)
    if dates and numbers.size:
        return scale, date_ticks(scale, np.concatenate(dates))
    return scale, number_ticks(scale, whole=bool(np.all(numbers == np.round(numbers))))


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    values = np.concatenate([np.empty(0), *arrays])
    return values[~np.isnan(values)]


def _limits(values: np.ndarray, margin: float, log: bool) -> tuple[float, float]:
    if log:
        low, high = _limits(np.log10(values[values > 0]), margin, False)
        return 10 ** max(low, -150), 10 ** min(high, 150)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    size = max(abs(low), abs(high))
    constant = high - low <= 1e-14 * size or size < 1e-250  # any difference is rounding error
    padding = (0.1 * size if size >= 1e-250 else 1.0) if constant else margin * (high - low)
    return low - padding, high + padding


def _legend(chart: Chart, left: float, panel_width: float) -> Legend:
    """The legend sits above the plot, in as few rows as fit."""
    room = panel_width - left - 2 * EDGE
    handle = CHART_SIZE * (LEGEND_HANDLE + LEGEND_HANDLE_PAD)
    labels = {layer.label: shorten(layer.label, room - handle, CHART_SIZE) for layer in chart.layers if layer.label}
    widths = np.array([handle + text_width(label, CHART_SIZE) for label in labels.values()])
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        needed = sum(column.max() for column in np.array_split(widths, columns))
        if needed + CHART_SIZE * LEGEND_COLUMN_GAP * (columns - 1) <= room:
            return Legend(labels, columns, left)
    return Legend(labels, 1, left)
