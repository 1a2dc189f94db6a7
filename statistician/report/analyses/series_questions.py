"""The charts and tables behind the answers to what was asked of a series."""

from collections.abc import Iterator

import numpy as np

from statistician.describe.numbers import chance, quoted, sentence, with_unit
from statistician.describe.questions.chances import total_name
from statistician.describe.voice import Voice
from statistician.facts.charts import Band, Chart, Layer, Line, Points
from statistician.facts.questions import Impact, Since, TotalAnswer
from statistician.report.analyses.series_charts import SeriesCharts
from statistician.report.document import Block, Figure, Heading, Paragraph, Table

_NEW_ROWS = 12


def evidence(charts: SeriesCharts) -> Iterator[Block]:
    facts = charts.facts
    for impact in facts.events:
        yield from _impact(impact, charts)
    if facts.answers:
        yield from _answers(charts)
    if facts.since:
        yield from _since(facts.since, charts)


def counterfactual(impact: Impact, charts: SeriesCharts) -> Chart:
    """The event's stretch, with as much on either side as keeps it legible."""
    first, last, m = impact.rows[0], impact.rows[-1], len(impact.rows)
    around = slice(max(first - max(3 * m // 2, 24), 0), last + 1 + (not impact.lasting) * max(m // 2, 6))
    table = impact.table[[0, 0, 2, 3, 4, 5]] if charts.facts.model.likelihood in ("count", "binary") else impact.table
    expected = charts.bands(charts.x[impact.rows], table, "Expected without it")  # a count's median would be ragged
    layers = [*charts.event_marks([impact]), expected[0], expected[2], charts.observed(around)]
    return charts.chart(layers, charts.label, f"Around {quoted(impact.name)}")


def _impact(impact: Impact, charts: SeriesCharts) -> Iterator[Block]:
    voice, x = charts.voice, charts.x[impact.rows]
    yield Heading(f"The effect of {quoted(impact.name)}")
    yield Paragraph(impact.text)
    shown = [counterfactual(impact, charts)]
    if len(x) > 1:
        divisor = 1 if voice.series.adds_up else np.arange(1, len(x) + 1)
        mean, low, high = impact.running / divisor
        layers: list[Layer] = [Line(x[[0, -1]], np.zeros(2), "reference"), Band(x, low, high, "fit")]
        layers.append(Line(x, mean, "fit"))
        title = f"The {'summed' if voice.series.adds_up else 'average'} difference so far"
        shown.append(charts.chart(layers, voice.series.unit or "Difference", title))
    caption = "The structure, the scale and the parameters were chosen from the earlier values alone. Bands are 95%."
    yield Figure(tuple(shown), caption)


def _answers(charts: SeriesCharts) -> Iterator[Block]:
    yield Heading("Totals and chances")
    texts = " ".join(answer.text for answer in charts.facts.answers)
    yield Paragraph(f"{texts} This comes from whole possible futures, so it allows for errors that persist.")
    for total in (answer for answer in charts.facts.answers if isinstance(answer, TotalAnswer)):
        cells = charts.voice.estimate(total.median, total.lo80, total.hi80, total.lo95, total.hi95)
        name, median = sentence(total_name(total, charts.voice))[:-1], with_unit(cells[0], charts.series.unit)
        row = (name, median, " to ".join(cells[1:3]), " to ".join(cells[3:]))
        yield Table(("Question", "Forecast", "80% range", "95% range"), (row,), "lrrr")


def _since(since: Since, charts: SeriesCharts) -> Iterator[Block]:
    given = Voice(charts.given)
    yield Heading("Since the earlier report")
    yield Paragraph(f"It held the data up to {given.when(since.last)}. {since.text}")
    if len(since.times):
        rows, outside = [], since.outside
        for k in np.sort(np.argsort(-outside, kind="stable")[:_NEW_ROWS]):
            median, low, high = given.estimate(*since.table[[1, 4, 5], k].tolist())
            verdict = "Inside" if outside[k] <= 0 else "Above" if since.values[k] > since.table[1, k] else "Below"
            value = given.exact(since.values[k], in_words=False)
            rows.append((given.label(since.times[[k]])[0], value, median, f"{low} to {high}", verdict))
        caption = "The new values" + (" that lay furthest out." if len(rows) < len(since.times) else ".")
        yield Table(("Time", "Observed", "Earlier forecast", "95% range", "Verdict"), tuple(rows), "lrrrl", caption)
        yield Figure((_against_forecast(since, charts),), "The new values, against what the earlier report forecast.")
    changes = [(word, f) for word, group in (("New", since.added), ("Gone", since.gone)) for f in group]
    if changes:
        lines = tuple((word, finding.text, chance(finding.probability)) for word, finding in changes)
        yield Table(("Change", "Finding", "Probability"), lines, "llr", "One that has gone is given as it stood then.")


def _against_forecast(since: Since, charts: SeriesCharts) -> Chart:
    whole, x = charts.given.whole(), charts.shown(since.times)
    recent = slice(-since.n - max(2 * since.n, 24), None)
    layers = [*charts.bands(x, since.table, "Earlier forecast")]
    layers += [Line(charts.shown(whole.times[recent]), whole.values[recent], "data", "Observed")]
    return charts.chart(
        [*layers, Points(x, since.values, "landmark", "New")][: len(layers) + (len(x) < 40)], charts.name
    )
