"""Charts as matplotlib figures."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import matplotlib.figure
import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.scale import LogScale
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator

from statistician.report import document, style
from statistician.report.charts import layout
from statistician.report.charts.layout import Panel
from statistician.report.charts.marks import draw_layers
from statistician.report.charts.svg import tidy_svg
from statistician.report.charts.ticks import Ticks
from statistician.report.typography import fonts
from statistician.report.typography.plain_text import all_text, with_printable_text

_STYLE: dict[str, Any] = {
    "font.size": style.CHART_SIZE,
    "text.color": style.INK,
    "text.parse_math": False,
    "axes.edgecolor": style.MUTED,
    "axes.labelcolor": style.MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": style.GRID,
    "grid.linewidth": 0.6,
    "xtick.color": style.MUTED,
    "xtick.major.size": layout.TICK_LENGTH,
    "xtick.major.pad": layout.TICK_PAD,
    "xtick.major.width": 0.6,
    "ytick.color": style.MUTED,
    "ytick.left": False,
    "ytick.major.size": 0,
    "ytick.major.pad": layout.TICK_PAD,
    "svg.hashsalt": "statistician",
}


class _Figure(matplotlib.figure.Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn one."""
        self.savefig(image := io.BytesIO(), format="png", dpi=120)
        return image.getvalue()


def draw_figure(figure: document.Figure) -> matplotlib.figure.Figure:
    """The figure's charts side by side, without the caption. It keeps its look wherever it is saved."""
    figure = with_printable_text(figure)
    panels = layout.lay_out(figure)
    fallbacks = fonts.fallbacks_for(_text_of(panels))
    fonts.warn_of_missing(_text_of(panels), fallbacks)
    with _report_style(fallbacks):
        _draw_panels(drawn := _blank(len(panels)), panels)
    return drawn


def draw_svgs(figure: document.Figure, name: str, fallbacks: Sequence[fonts.Face], stretch: float = 0.0) -> list[str]:
    """An SVG for each chart, so that a narrow screen can stack them. `name` keeps their ids unique."""
    panels = layout.lay_out(figure, stretch)
    return [_draw_svg(panel, f"{name}-{number}", fallbacks) for number, panel in enumerate(panels, start=1)]


def _draw_svg(panel: Panel, name: str, fallbacks: Sequence[fonts.Face]) -> str:
    # Text in the report's own font stays selectable. Other scripts become outlines, which need no font to view.
    outlines = not all(fonts.covers(fonts.SANS, character) for character in set(_text_of([panel])) - {"\n"})
    svg = io.StringIO()
    settings = {"svg.fonttype": "path" if outlines else "none"}
    with _report_style([fonts.SYMBOLS, *fallbacks] if outlines else [], settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `render` warns once, for the whole document
        canvas = _shared_canvas(tuple(matplotlib.rcParams["font.family"]))
        _wipe(canvas.figure.axes[0])
        _draw_panels(canvas.figure, [panel])
        canvas.print_svg(svg, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return tidy_svg(svg.getvalue(), name)


@cache
def _shared_canvas(families: tuple[str, ...]) -> FigureCanvasSVG:
    """Axes and their ticks take longer to make than to draw, so all the SVGs in the same fonts share them."""
    return FigureCanvasSVG(_blank(1))


def _wipe(axes: Axes) -> None:
    """Remove what the next chart would not overwrite. `Axes.clear` would discard the ticks too."""
    for artist in filter(None, [*axes.lines, *axes.collections, *axes.patches, *axes.images, axes.get_legend()]):
        artist.remove()
    axes.set(xlim=(1, 10), ylim=(1, 10))  # which suit a log scale too


def _text_of(panels: Sequence[Panel]) -> str:
    labels = [label for panel in panels for _, label in panel.x_ticks + panel.y_ticks]
    return all_text((*labels, *(panel.chart for panel in panels)))


@contextmanager
def _report_style(fallbacks: Sequence[fonts.Face], extra: dict[str, Any] | None = None) -> Iterator[None]:
    """Start from matplotlib's defaults, so that the user's own settings never reach a report."""
    _register(fonts.SEMIBOLD)
    families = list(dict.fromkeys(_register(face) for face in (fonts.SANS, *fallbacks)))
    with matplotlib.style.context(["default", _STYLE | {"font.family": families} | (extra or {})]):
        yield


@cache
def _register(face: fonts.Face) -> str:
    """Tell matplotlib of the face, and return its name there."""
    font_manager.fontManager.addfont(face.path)
    return font_manager.get_font(font_manager.FontPath(str(face.path), face.index)).family_name


def _blank(panels: int) -> matplotlib.figure.Figure:
    figure = _Figure()
    for _ in range(panels):
        figure.add_axes((0, 0, 1, 1))
    return figure


def _draw_panels(figure: matplotlib.figure.Figure, panels: Sequence[Panel]) -> None:
    width, height = sum(panel.width for panel in panels), panels[0].height
    figure.set(size_inches=(width / 72, height / 72), dpi=144)  # printing an SVG changes the resolution
    for index, (axes, panel) in enumerate(zip(figure.axes, panels, strict=True)):
        left = index * panel.width + panel.left
        axes.set_position((left / width, panel.bottom / height, panel.x.length / width, panel.y.length / height))
        _draw_axes(axes, panel)
        symbols = draw_layers(axes, panel)
        _draw_title(axes, panel)
        if symbols:
            _draw_legend(axes, panel, symbols)


def _draw_axes(axes: Axes, panel: Panel) -> None:
    axes.set_xscale("log" if panel.x.log else "linear")
    axes.set_yscale(LogScale(nonpositive="mask") if panel.y.log else "linear")
    axes.set_xlim(panel.x.low, panel.x.high)
    axes.set_ylim(panel.y.low, panel.y.high)
    _set_ticks(axes.xaxis, panel.x_ticks)
    _set_ticks(axes.yaxis, panel.y_ticks)
    axes.set_xlabel("\n".join(panel.x_label), verticalalignment="bottom")
    axes.xaxis.set_label_coords(0.5, (layout.EDGE - panel.bottom) / panel.y.length)
    axes.set_ylabel("\n".join(panel.y_label), verticalalignment="top")
    axes.yaxis.set_label_coords((layout.EDGE - panel.left) / panel.x.length, 0.5)


def _set_ticks(axis: Axis, ticks: Ticks) -> None:
    axis.set_major_locator(FixedLocator([position for position, _ in ticks]))
    axis.set_major_formatter(FixedFormatter([label for _, label in ticks]))
    axis.set_minor_locator(NullLocator())
    axis.get_major_ticks(len(ticks))  # made now, they take our style and not the one in force when saved


def _draw_title(axes: Axes, panel: Panel) -> None:
    axes.set_title(
        "\n".join(panel.title),
        x=(panel.title_left - panel.left) / panel.x.length,
        y=(panel.height - layout.EDGE - panel.bottom) / panel.y.length,
        pad=0,
        horizontalalignment="left",
        verticalalignment="top",
        fontsize=style.CHART_TITLE_SIZE,
        # A fallback font may have no semibold, and matplotlib would complain on every save.
        fontweight=600 if len(matplotlib.rcParams["font.family"]) == 1 else 400,
    )


def _draw_legend(axes: Axes, panel: Panel, symbols: dict[str, tuple[Any, ...]]) -> None:
    axes.legend(
        list(symbols.values()),
        [panel.legend.labels[label] for label in symbols],
        loc="lower left",
        bbox_to_anchor=((panel.legend.left - panel.left) / panel.x.length, 1 + 3 / panel.y.length),
        ncols=panel.legend.columns,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.25,
        handlelength=layout.LEGEND_HANDLE,
        handletextpad=layout.LEGEND_HANDLE_PAD,
        columnspacing=layout.LEGEND_COLUMN_GAP,
    )
