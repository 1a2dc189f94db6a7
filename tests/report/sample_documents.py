"""Documents for the renderers' tests: a typical report, and one full of awkward text."""

import os
import shutil

import numpy as np
import pytest
import typst

from statistician.facts.charts import Band, Chart, Line, Points, Span, Stems
from statistician.report.document import (
    Bullets,
    Code,
    Document,
    Figure,
    Heading,
    KeyFigure,
    KeyFigures,
    PageBreak,
    Paragraph,
    Table,
)

SHA256 = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
FINDING = (
    "There is a yearly pattern: July runs 24% above normal (21% to 27%) and November 19% below (17% to 22%). "
    "It has grown stronger over the twelve years, and it’s the largest pattern after the “trend”, with R² ≤ 0.98 "
    "and λ = −0.5 ± 0.1 over 1949–1960, or 2 × the rest."
)
SENTENCE = "In backtests the error was 31% below repeating last year, and 23 of 24 values fell inside the 95% band. "


def require(*names):
    """Skip unless these programs and fonts are installed. In CI their absence is a failure."""
    for name in names:
        if not shutil.which(name) and name not in typst.Fonts().families():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def forecast_chart(count=144):
    rng = np.random.default_rng(0)
    step = np.arange(count + 24)
    time = (np.datetime64("1949-01") + step).astype("datetime64[s]")
    mean = 120 * np.exp(1.4 * step / count + 0.2 * np.sin(step * np.pi / 6))
    seen = mean[:count] * np.exp(0.04 * rng.normal(size=count))
    ahead, future, spread = time[count:], mean[count:], mean[count:] * np.linspace(0.04, 0.12, 24)
    layers = (
        Span(time[50], time[62], "highlight", "Episode"),
        Band(ahead, future - 2 * spread, future + 2 * spread, "forecast", "95% range"),
        Band(ahead, future - 1.3 * spread, future + 1.3 * spread, "forecast", "80% range"),
        Line(time[:count], seen, "data", "Observed"),
        Line(ahead, future, "forecast", "Forecast"),
        Span(time[100], time[100], "highlight", "Change"),
        Points(time[[30]], seen[[30]], "highlight", "Unusual value"),
    )
    return Chart(layers, "Month", "Passengers (thousands)")


def typical_document(count=144):
    """Ten figures holding twenty charts, six tables, and as full a first page as is allowed."""
    rng = np.random.default_rng(1)
    time = (np.datetime64("1949-01") + np.arange(count)).astype("datetime64[s]")
    wave, noise = 20 * np.sin(np.arange(count) * np.pi / 6), rng.normal(size=count)
    fit = (Band(time, wave - 4, wave + 4, "fit"), Line(time, wave, "fit"))
    component = Chart(fit, "Month", "Effect (%)", "This component")
    total = Chart((Points(time, wave + 3 * noise, "data"), *fit), "Month", "Passengers", "Sum so far")
    left_over = Chart((Line(time, noise, "data"),), "Month", "Residual (%)", "What is left")
    months = tuple(enumerate(["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]))
    profile = Chart((Line(np.arange(12.0), wave[:12], "fit"),), "", "Effect (%)", "Through the year", months)
    lags, limit = np.arange(1.0, 25), np.full(24, 0.16)
    checks = (
        Chart((Band(lags, -limit, limit, "reference"), Stems(lags, noise[:24] / 9, "data")), "Lag", "", "Correlation"),
        Chart(
            (Line(lags * 2, np.exp(noise[:24] * 2), "data"),), "Period", "Power", "Periodogram", x_log=True, y_log=True
        ),
        Chart(
            (Line(np.array([-3.0, 3]), np.array([-3.0, 3]), "reference"), Points(noise, noise**3 / 9 + noise, "data")),
            "Expected",
            "Observed",
            "Quantiles",
        ),
    )
    models = Table(
        ("Component", "Description", "Cumulative R²", "Residual R²", "Cross-validated error"),
        tuple((f"Part {n}", SENTENCE[: 20 + 25 * n], "85.4%", "−3.2%", "1,234.5") for n in range(4)),
        "llrrr",
        "How much each component explains.",
    )
    forecasts = Table(
        ("Month", "Forecast", "80% range", "95% range"),
        tuple((f"Step {n}", str(450 + n), "430 to 470", "420 to 480") for n in range(48)),
        "lrrr",
        "The forecast, month by month.",
    )
    blocks = [
        Bullets((FINDING,) * 6, prominent=True),
        Figure((forecast_chart(count),), "Passengers, with the forecast for the next 24 months.", tall=True),
        KeyFigures(
            (
                KeyFigure("January 1961", "447", "95% range 418 to 478"),
                KeyFigure("Total for 1961", "6,310", "95% range 5,900 to 6,750, which is 10% more than in 1960"),
                KeyFigure("Typical error", "3.1%", "in backtests"),
            )
        ),
        Paragraph(SENTENCE * 2, lead="How far to trust it."),
        Paragraph("Read 144 monthly values from airline.csv. " * 4, lead="Data.", small=True),
        PageBreak(),
        Heading("Components"),
        Paragraph(SENTENCE * 3),
        models,
    ]
    for name in ("A steady rise", "A yearly pattern", "A slow wander"):
        blocks += [Heading(name, 2), Paragraph(SENTENCE * 2), Figure((component, total, left_over), f"{name}.")]
    blocks += [Figure((profile, total), "The season."), Figure((profile, component), "The season again.")]
    blocks += [Heading("Forecast"), Figure((forecast_chart(count),), "The forecast."), forecasts]
    blocks += [Bullets((SENTENCE, SENTENCE * 2)), Heading("Unusual values"), models, Figure((left_over,), "Residuals.")]
    blocks += [Heading("Checks"), Figure(checks, "Checks on the residuals."), models]
    blocks += [Heading("Rival explanations"), models, Figure((profile,), "The search."), models]
    blocks += [Heading("Method"), Paragraph(f"{SENTENCE}The file’s SHA-256 is {SHA256}.")]
    blocks += [Code("statistician report airline.csv --seed 0\nLIN + SE*PER + WN")]
    return Document("Airline passengers", "144 monthly values, January 1949 to December 1960", tuple(blocks))


def document_of(*texts):
    """Each text in every place that can hold one."""
    x = np.arange(5.0)
    blocks = []
    for text in texts:
        chart = Chart((Line(x, x, "data", text),), text, text, text, ((2, text),))
        blocks += [
            Heading(text),
            Paragraph(text, lead=text),
            Bullets((text,)),
            KeyFigures((KeyFigure(text, text, text),) * 2),
            Table((text, "Value"), ((text, "1"), (text, "2")), "lr", text),
            Figure((chart,), text),
            Code(text),
        ]
    return Document(texts[0], texts[0], tuple(blocks))


MARKUP = (
    r"_a\b{c}$d$%e&f#g<h>@i*j~k^l",
    "[\"a\"]'b'--c---d//e`f`,,g<<h>>",
    "</script><b>&amp;{{7*7}}#panic()",
)
SCRIPTS = (
    "Café Ångström",
    "Πωλήσεις Продажи",
    "売上高 データ",
    "المبيعات الشهرية",
    "מכירות חודשיות",
    "मासिक बिक्री",
    "ยอดขาย",
)
