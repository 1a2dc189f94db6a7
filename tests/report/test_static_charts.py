import io
import itertools

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sample_documents import SCRIPTS, forecast_chart, require

from statistician.facts.charts import Band, Chart, Heat, Line, Points, Span, Stems
from statistician.facts.thinning import extreme_rows
from statistician.report.charts.layout import lay_out
from statistician.report.charts.static import draw_figure, draw_svgs
from statistician.report.document import Figure

STEPS = np.arange(50.0)
RAMP = np.linspace(0, 1, 50)


def chart_of(x, y, **options):
    return Chart((Line(x, y, "data"),), **options)


def labels_of(chart, axis, count=1):
    return [label for _, label in getattr(lay_out(Figure((chart,) * count, ""))[0], f"{axis}_ticks")]


def dates(start, step, unit, count=50):
    return (np.datetime64(start, unit) + step * np.arange(count)).astype("datetime64[s]")


def assert_nothing_clipped_or_overlapping(charts):
    figure = draw_figure(Figure(charts, ""))
    FigureCanvasAgg(figure).draw()
    boxes = []
    for axes in figure.axes:
        texts = [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.get_xticklabels(), *axes.get_yticklabels()]
        boxes += [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]
        boxes.append(("plot", axes.bbox))
        if axes.get_legend():
            boxes.append(("legend", axes.get_legend().get_window_extent()))
    page = figure.bbox.padded(1)
    for name, box in boxes:
        assert page.contains(*box.p0) and page.contains(*box.p1), name
    for (name, box), (other_name, other) in itertools.combinations(boxes, 2):
        assert not box.padded(-1).overlaps(other), (name, other_name)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (1360 + RAMP, "1,360.4"),
        (RAMP * 4e-12, "2×10⁻¹²"),
        (RAMP * 4e12, "2T"),
        (RAMP * 2.5e6, "1.5M"),
        (1e12 + 4 * RAMP, "1,000,000,000,002"),
        (-RAMP, "−0.4"),
        (np.full(50, 7.0), "7.0"),
        (np.zeros(50), "0"),
    ],
)
def test_value_labels(y, expected):
    assert expected in labels_of(chart_of(STEPS, y), "y")


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (1949 + STEPS / 4, "1950"),
        (dates("1000", 20, "Y"), "1500"),
        (dates("2020-01", 1, "M", 14), "Jan\n2021"),
        (dates("2020-02-27", 1, "D", 5), "29 Feb"),
        (dates("2020-02-27", 1, "h"), "00:00\n28 Feb 2020"),
        (dates("1000-01-01", 1, "s", 5), "00:00:03"),
        (dates("2020-02-27", 1, "D", 5).astype("datetime64[us]"), "1 Mar"),
    ],
)
def test_time_labels(x, expected):
    assert expected in labels_of(chart_of(x, RAMP[: len(x)]), "x")


def test_ticks_are_no_finer_than_the_data():
    years = ["2001", "2002", "2003", "2004", "2005"]
    assert labels_of(chart_of(dates("2001", 1, "Y", 5), RAMP[:5]), "x") == years
    assert labels_of(chart_of(2001 + STEPS[:5], RAMP[:5]), "x") == years


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(1000, 2200), st.floats(0, 7.5), st.integers(5, 5000), st.integers(1, 3))
def test_any_time_axis_has_a_scale(year, log_seconds, length, count):
    x = dates(f"{year}-03-07T05:11:13", int(10**log_seconds), "s", length)
    assert len(labels_of(chart_of(x, np.zeros(length)), "x", count)) >= 2


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.floats(-12, 12), st.floats(-12, 2), st.sampled_from([-1, 1]), st.integers(1, 3))
def test_any_value_axis_has_distinct_labels(size, relative_spread, sign, count):
    labels = labels_of(chart_of(STEPS, sign * 10**size * (1 + RAMP * 10**relative_spread)), "y", count)
    assert len(set(labels)) == len(labels) >= 2


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    "chart",
    [
        forecast_chart(),
        chart_of(1e12 + STEPS, 1e12 + RAMP, y_label="Value"),
        chart_of(dates("2020-02-27T23:59:40", 1, "s"), RAMP * 1e-12, x_label="Time"),
        chart_of(10 ** (9 * RAMP), 10 ** (-20 * RAMP), x_log=True, y_log=True),
        chart_of(STEPS, RAMP, x_ticks=tuple((n, f"Wednesday number {n}") for n in range(50))),
        Chart(tuple(Line(STEPS, RAMP, "fit", "W" * 40 * n) for n in (1, 2)), "x " * 99, "Ågy" * 70, "Title " * 50),
    ],
)
def test_layout(chart, count):
    assert_nothing_clipped_or_overlapping((chart,) * count)


def test_layout_in_other_scripts():
    require("Noto Sans CJK JP", "Noto Sans Thai")
    for text in (script * 20 for script in SCRIPTS):
        assert_nothing_clipped_or_overlapping((Chart((Line(STEPS, RAMP, "fit", text),), text, text, text),) * 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("y", [[], [1.0], [np.nan, np.nan], [np.inf, 1, np.nan, 0, -1]])
def test_degenerate_data_still_draws(y, log):
    y = np.array(y, dtype=float)
    x = np.arange(len(y), dtype=float)
    layers = (Line(x, y, "data"), Points(x, y, "data"), Stems(x, y, "fit"), Band(x, y, y, "fit"), Span(0, 1, "fit"))
    assert len(draw_svgs(Figure((Chart(layers, x_log=log, y_log=log), Chart(())), ""), "figure", [])) == 2


def test_legend_names_each_label_once_and_shows_nested_bands_darker():
    wide, narrow = Band(STEPS, RAMP - 2, RAMP + 2, "fit", "_95%"), Band(STEPS, RAMP - 1, RAMP + 1, "fit", "$80$")
    legend = draw_figure(Figure((Chart((wide, narrow, Line(STEPS, RAMP, "fit", "$80$"))),), "")).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_95%", "$80$"]
    assert legend.legend_handles[0].get_alpha() < legend.legend_handles[1].get_alpha()


def test_many_points_stay_small():
    x = np.arange(5000.0)
    (svg,) = draw_svgs(Figure((Chart((Points(x, np.sin(x), "data"),)),), ""), "figure", [])
    assert svg.count("M ") >= 1000
    assert len(svg) < 100_000


def test_figure_neither_changes_nor_follows_global_settings():
    def png(figure):
        image = io.BytesIO()
        figure.savefig(image, format="png")
        return image.getvalue()

    figure = Figure((forecast_chart(), chart_of(STEPS, RAMP, y_label="$a_^$")), "")
    expected = png(draw_figure(figure))
    with matplotlib.rc_context({"font.size": 30, "font.family": "serif", "xtick.color": "red", "lines.marker": "x"}):
        before = repr(matplotlib.rcParams)
        drawn = draw_figure(figure)
        assert repr(matplotlib.rcParams) == before
    assert png(drawn) == expected


def test_narrow_time_axis_keeps_two_ticks():
    assert len(labels_of(chart_of(dates("2020-02-27T20:00", 1, "m"), 1e12 + RAMP * 9), "x", count=3)) == 2


@given(st.integers(0, 99), st.integers(10, 5_000))
def test_thinning_keeps_the_extremes_of_every_column(seed, n):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.random(n)), rng.standard_t(2, n)
    kept = extreme_rows(x, y, 40)
    columns = np.minimum((x - x[0]) / np.ptp(x) * 40, 39).astype(int)
    for column in np.unique(columns):
        seen, every = y[kept][columns[kept] == column], y[columns == column]
        assert (seen.min(), seen.max()) == (every.min(), every.max())
    assert len(kept) <= 82


@pytest.mark.filterwarnings("error")
def test_a_chart_keeps_no_trace_of_the_one_drawn_before():
    charts = [
        forecast_chart(),
        Chart(()),
        Chart((Heat(np.eye(2), 1.0, ("a", "b"), ("c", "d")),)),
        chart_of(10 ** (9 * RAMP), 10 ** (-20 * RAMP), x_log=True, y_log=True),
        Chart((Line(-STEPS, -RAMP, "fit", "Fit ∰"), Span(-9, -2, "highlight")), "x", "y", "Title"),
        Chart((Points(-STEPS, -RAMP, "data", "Seen"), Span(-9, -2, "highlight")), "x", "y", "Title"),
    ]
    looks = {number: set() for number in range(len(charts))}
    for number in itertools.chain(*itertools.permutations(looks, 2)):
        looks[number].update(draw_svgs(Figure((charts[number],), ""), "figure", []))
    assert [len(svgs) for svgs in looks.values()] == [1] * len(charts)
