"""How each kind of layer looks in each role. Roles differ in dash, weight or shape as well as in colour."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from statistician.facts.charts import Band, Heat, Layer, Line, Points, Role, Span, Stems
from statistician.report.charts.layout import Panel, as_numbers, horizontal_values
from statistician.report.style import GROUP_COLOURS, HEAT_COLOURS, MISSING_COLOUR, ROLE_COLOURS

_WIDTHS: dict[Role, float] = {
    "data": 0.8,
    "fit": 1.4,
    "forecast": 1.4,
    "sample": 0.5,
    "reference": 0.7,
    "highlight": 1.1,
    "landmark": 1.1,
}
_DASHES = ("solid", (0, (3.2, 1.1)), (0, (1, 1.6)), (0, (5, 1.5, 1, 1.5)))
_FIRST_DASH: dict[Role, int] = {"forecast": 1, "reference": 2, "highlight": 3}
_MARKERS = "osD^"
_EMPHASES: dict[Role, dict[str, Any]] = {
    "highlight": {"markersize": 6.5, "markerfacecolor": "none", "markeredgewidth": 1.2},
    "landmark": {"marker": "D", "markersize": 4.6, "markeredgecolor": "white", "markeredgewidth": 0.6},
}
_BAND_OPACITY = 0.17
_THINNEST = 3.0  # points, of a shade
_MANY_POINTS = 400


def draw_layers(axes: Axes, panel: Panel) -> dict[str, tuple[Artist, ...]]:
    """Draw the chart's layers in order, and return the legend's symbols for each label."""
    symbols: dict[str, dict[type, Artist]] = {}
    labels_in_style: dict[tuple[type, Role, bool], list[str]] = {}
    for order, layer in enumerate(panel.chart.layers):
        # Layers that would look alike, yet have different labels, get different variants of the look.
        is_rule = isinstance(layer, Span) and bool(layer.start == layer.end)
        labels = labels_in_style.setdefault((type(layer), layer.role, is_rule), [])
        if layer.label and layer.label not in labels:
            labels.append(layer.label)
        variant = labels.index(layer.label) if layer.label else 0

        artists, symbol = _artists(axes, panel, layer, variant)
        for artist in artists:
            artist.set_zorder(2 + order / len(panel.chart.layers))
            _add(axes, artist)
        if layer.label:
            symbols.setdefault(layer.label, {}).setdefault(type(layer), symbol)
    return {label: tuple(by_kind.values()) for label, by_kind in symbols.items()}


def _add(axes: Axes, artist: Artist) -> None:
    if isinstance(artist, Line2D):
        axes.add_line(artist)
    elif isinstance(artist, PolyCollection):
        axes.add_collection(artist, autolim=False)
    else:
        axes.add_artist(artist)


def _artists(axes: Axes, panel: Panel, layer: Layer, variant: int) -> tuple[list[Artist], Artist]:
    x = as_numbers(horizontal_values(layer))
    match layer:
        case Line():
            return _line(x, as_numbers(layer.y), layer.role, variant, panel)
        case Points():
            return _points(x, layer, variant, panel)
        case Heat():
            return _heat(axes, layer)
        case Stems():
            return _stems(x, as_numbers(layer.y), layer.role, panel)
        case Band():
            return _band(x, layer, panel)
        case Span():
            return _span(axes, x, layer.role, variant, panel)


def _stroke(role: Role, variant: int) -> dict[str, Any]:
    dash = _DASHES[(_FIRST_DASH.get(role, 0) + variant) % len(_DASHES)]
    return {"color": ROLE_COLOURS[role], "linewidth": _WIDTHS[role], "linestyle": dash, "solid_capstyle": "round"}


def _line(x: np.ndarray, y: np.ndarray, role: Role, variant: int, panel: Panel) -> tuple[list[Artist], Artist]:
    look = _stroke(role, variant)
    artists: list[Artist] = [Line2D(x, y, **{**look, "linewidth": look["linewidth"] * _thinning(y, panel)})]
    present = np.pad(~np.isnan(x + y), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    if alone.any():  # a value between two gaps has no line to show it
        artists.append(Line2D(x[alone], y[alone], color=look["color"], linestyle="", marker="o", ms=2.4, mew=0))
    return artists, Line2D([], [], **look)


def _thinning(y: np.ndarray, panel: Panel) -> float:
    """A line that zigzags across the plot many times would be a blot at full weight."""
    travel = np.nansum(np.abs(np.diff(y))) / (panel.y.high - panel.y.low)
    return float(np.clip(1.1 - 3 * travel / panel.x.length, 0.55, 1))


def _heat(axes: Axes, heat: Heat) -> tuple[list[Artist], Artist]:
    colours = LinearSegmentedColormap.from_list("heat", HEAT_COLOURS, 33).with_extremes(bad=MISSING_COLOUR)
    extent: Any = (*heat.x, *heat.y)
    image = AxesImage(
        axes, cmap=colours, norm=Normalize(-heat.limit, heat.limit), interpolation="nearest", extent=extent
    )
    image.set_data(heat.values)
    return [image], image


def _points(x: np.ndarray, points: Points, variant: int, panel: Panel) -> tuple[list[Artist], Artist]:
    y, role = as_numbers(points.y), points.role
    colour = ROLE_COLOURS[role] if points.group is None else GROUP_COLOURS[points.group % len(GROUP_COLOURS)]
    look: dict[str, Any] = {"color": colour, "linestyle": "", "marker": _MARKERS[variant % len(_MARKERS)]}
    if role in _EMPHASES:
        look |= _EMPHASES[role]
        return [Line2D(x, y, **look)], Line2D([], [], **look)
    size = float(np.clip(2.3 * (panel.x.length / max(len(x), 1) / 2) ** 0.3, 1.1, 3.8))
    symbol = Line2D([], [], markersize=max(size, 3), markeredgewidth=0, **look)
    if len(x) <= _MANY_POINTS or variant:
        return [Line2D(x, y, markersize=size, markeredgewidth=0, **look)], symbol
    # One path of very short, round-ended strokes is far lighter in SVG and PDF than a shape for each point.
    nudge = 0.05 / panel.x.length
    ends = x * (panel.x.high / panel.x.low) ** nudge if panel.x.log else x + nudge * (panel.x.high - panel.x.low)
    dots = Line2D(_strokes(x, ends), _strokes(y, y), color=look["color"], lw=size, solid_capstyle="round", snap=False)
    return [dots], symbol


def _strokes(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def _stems(x: np.ndarray, y: np.ndarray, role: Role, panel: Panel) -> tuple[list[Artist], Artist]:
    width = float(np.clip(0.45 * panel.x.length / max(len(x), 1), 0.4, 3))
    base = np.full(len(y), panel.y.low if panel.y.log else 0.0)
    stems = Line2D(_strokes(x, x), _strokes(base, y), color=ROLE_COLOURS[role], linewidth=width, solid_capstyle="butt")
    return [stems], Line2D(
        [], [], color=ROLE_COLOURS[role], linestyle="", marker="|", markersize=7, markeredgewidth=1.5
    )


def _band(x: np.ndarray, band: Band, panel: Panel) -> tuple[list[Artist], Artist]:
    low, high = as_numbers(band.low), as_numbers(band.high)
    if panel.y.log:
        low = np.maximum(low, panel.y.low)
    present = np.flatnonzero(~np.isnan(x + low + high))
    outlines = []
    for run in np.split(present, np.flatnonzero(np.diff(present) > 1) + 1):
        if run.size:
            along = x[run]
            if run.size == 1:  # a one-step forecast still needs a visible range
                along = along + np.array([-3, 3]) * (panel.x.high - panel.x.low) / panel.x.length
                run = np.repeat(run, 2)
            outlines.append(np.column_stack([np.append(along, along[::-1]), np.append(low[run], high[run][::-1])]))
    colour = ROLE_COLOURS[band.role]
    shape = PolyCollection(outlines, facecolors=colour, alpha=_BAND_OPACITY, linewidths=0)
    depth = max(1, sum(_encloses(other, band) for other in panel.chart.layers))
    return [shape], Rectangle((0, 0), 1, 1, facecolor=colour, alpha=1 - (1 - _BAND_OPACITY) ** depth, linewidth=0)


def _encloses(outer: Layer, band: Band) -> bool:
    """The legend shows a band as dark as it looks on top of the wider ones."""
    if not isinstance(outer, Band) or not np.array_equal(outer.x, band.x):
        return False
    return not (np.any(outer.low > band.low) or np.any(outer.high < band.high))


def _span(axes: Axes, ends: np.ndarray, role: Role, variant: int, panel: Panel) -> tuple[list[Artist], Artist]:
    start, end = np.maximum(ends, panel.x.low)
    full_height = axes.get_xaxis_transform()
    if start == end or (panel.x.log and abs(panel.x.offset(end) - panel.x.offset(start)) < 1.5):
        look = _stroke(role, variant)
        return [Line2D([(start + end) / 2] * 2, [0, 1], transform=full_height, **look)], Line2D([], [], **look)
    short = max(_THINNEST * (panel.x.high - panel.x.low) / panel.x.length - (end - start), 0) * (not panel.x.log)
    start, end = start - short / 2, end + short / 2
    shade: dict[str, Any] = {"facecolor": ROLE_COLOURS[role], "alpha": min(0.13 + 0.1 * variant, 0.5), "linewidth": 0}
    return [Rectangle((start, 0), end - start, 1, transform=full_height, **shade)], Rectangle((0, 0), 1, 1, **shade)
