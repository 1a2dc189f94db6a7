"""The report on a table's hidden factors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from statistician.describe.embedding import EmbeddingVoice, data_notes
from statistician.describe.method import Provenance
from statistician.describe.numbers import aligned, chance, count, number, percent, share, short
from statistician.facts.embedding import Level
from statistician.report.analyses.embed_charts import EmbeddingCharts
from statistician.report.analyses.parts import closing, in_rows, title_of
from statistician.report.document import (
    Block,
    Document,
    Figure,
    Heading,
    KeyFigure,
    Paragraph,
    Table,
)
from statistician.report.outline import Summary, outlined

_FACTORS_ON_PAGE_ONE, _MOST_AHEAD = 3, 6
_FORMS = {
    "plain": "",
    "dynamics": (
        "Each factor was then given a Gaussian-process prior in time (Damianou, Titsias and Lawrence, 2011), with a "
        "kernel from the grammar. "
    ),
    "autoencoder": "The factors were then tied to an encoder, which places a row without refitting. ",
}


def embedding_document(voice: EmbeddingVoice, provenance: Provenance) -> Document:
    measures, charts = voice.measures, EmbeddingCharts(voice)
    sections = [_factors(voice, charts), _forecast(voice, charts), _checks(voice)] if voice.facts.factors else []
    subtitle = f"Hidden factors in {count(measures.n, 'row')} and {count(len(measures.names), 'column')}"
    title, method = title_of(measures.source, "Hidden factors"), _method(voice, provenance)
    return outlined(title, subtitle, _summary(voice, charts), (*sections, method), provenance)


def _summary(voice: EmbeddingVoice, charts: EmbeddingCharts) -> Summary:
    facts = voice.facts
    items = [voice.sharing(), *(factor.text for factor in voice.clear[:_FACTORS_ON_PAGE_ONE])]
    items += [finding.text for finding in facts.findings if finding.type == "depth"]
    words = Summary(
        headline=voice.headline(),
        statements=[*items, voice.agreement(), voice.backtest()],
        absences=voice.unlinked([a.column for a in facts.absences if a.column is not None]),
    )
    if not facts.factors:
        return words
    caption = "The map: each point is a row, and rows that lie close together are alike."
    caption = caption if facts.model.dimensions > 1 else "Each row's value of the factor."
    figures = [
        KeyFigure("Hidden factors", str(facts.model.dimensions), f"In {count(facts.model.depth, 'layer')}"),
        KeyFigure("Variation explained", share(100 * facts.model.explained), "With every column counting equally"),
    ]
    if errors := {level.depth: number(level.rmse) for level in facts.levels}:
        detail = f"Standard deviations; a linear model's is {errors[0]}"
        figures.append(KeyFigure("Error on hidden cells", errors[facts.model.depth], detail))
    chart, notes = Figure((charts.map(),), caption, tall=True), data_notes(voice.measures, facts)
    return replace(words, figures=[chart], key_figures=figures, notes=notes)


def _factors(voice: EmbeddingVoice, charts: EmbeddingCharts) -> Iterator[Block]:
    facts, views = voice.facts, voice.measures.views
    yield Heading("Factors")
    yield Paragraph(
        "A factor is a number for each row, from which its columns can be rebuilt through smooth functions. Which end "
        "is called high is arbitrary, and other factors that blend these could serve as well. A factor summarises how "
        "the columns go together, and need not be a cause."
    )
    rows = tuple(
        (f.text, number(f.relevance) if f.relevance >= 1e-3 else "under 0.001", chance(f.probability))
        for f in facts.factors
    )
    caption = (
        "Relevance is how quickly the columns respond to a factor, so it can rank them differently from their shares."
    )
    yield Table(("Factor", "Relevance", "Probability"), rows, "lrr", caption)
    yield from in_rows(
        [charts.responses(facts.factors.index(factor)) for factor in voice.clear],
        "What each factor does to the columns, on average. Orange is above the column's usual value and blue is "
        "below; the deepest colour is two standard deviations.",
        across=2,
        tall=len(voice.measures.names) > 8,
    )
    if facts.model.dimensions > 1:
        unused = " A view does not use a factor whose weight is zero." * (len(views) > 1)
        yield from in_rows(charts.relevance(), f"The relevance weights, over the largest.{unused}")
    if len(views) > 1:
        rows = tuple(
            (
                str(k + 1),
                voice.names(view, 12),
                "; ".join(f"{f.name} {percent(f.view_shares[k])}" for f in facts.factors if k in f.views) or "None",
            )
            for k, view in enumerate(views)
        )
        yield Table(("View", "Columns", "Factors, with their shares"), rows, "rll")
    if len(voice.clear) > 2:
        yield Figure((charts.map(0, 2), charts.map(1, 2)), "The map from two other sides.")


def _forecast(voice: EmbeddingVoice, charts: EmbeddingCharts) -> Iterator[Block]:
    facts, timing = voice.facts, voice.measures.timing
    if not (forecast := facts.forecast) or not timing:
        return
    yield Heading("Forecast")
    yield Paragraph(
        f"Each factor was followed through time and carried {count(int(np.sum(forecast.recordings == 0)), 'step')} "
        "ahead, and the "
        f"columns were rebuilt from the factors. The file forecast.csv has every column. {voice.backtest()} The naive "
        "forecast is the last row or the average row, whichever did better."
    )
    longest = f" for the longest recording, {short(timing.names[timing.longest])}," * (len(timing.names) > 1)
    factors = [charts.factor_ahead(forecast, facts.factors.index(factor)) for factor in voice.clear[:_MOST_AHEAD]]
    yield from in_rows(factors, f"The factors' latest values and their forecasts{longest or ','} with 95% intervals.")
    leading = dict.fromkeys(
        response.column for rank in range(_MOST_AHEAD) for f in voice.clear for response in f.responses[rank : rank + 1]
    )
    columns = [charts.column_ahead(forecast, column) for column in list(leading)[:_MOST_AHEAD]]
    yield from in_rows(columns, "The columns that the factors move most, and their forecasts.")


def _checks(voice: EmbeddingVoice) -> Iterator[Block]:
    facts = voice.facts
    if not facts.levels:
        return
    verdict = " ".join(one.text for one in (*facts.findings, *facts.absences) if one.type == "depth")
    yield Heading("Checks")
    yield Paragraph(
        f"During the search, {facts.model.hidden_cells:,} cells were hidden, and each model predicted them from "
        "the rest of "
        "their rows. The error is in the columns' standard deviations. Log density and the bound, which measures the "
        f"fit to the other cells, are better when higher. {verdict}".strip()
    )
    densities = aligned([level.log_density for level in facts.levels], 0.1)

    def cells(level: Level, density: str) -> tuple[str, ...]:
        if level.bound is None:
            return "Linear model", "–", number(level.rmse), density, "–"
        name = count(level.depth, "layer") + " (chosen)" * (level.depth == facts.model.depth)
        return name, str(level.factors), number(level.rmse), density, number(level.bound, 3)

    rows = tuple(map(cells, facts.levels, densities))
    caption = "A further layer must be clearly better, and its factors alone must still rebuild the columns."
    if any(level.depth == facts.model.depth and level.factors != facts.model.dimensions for level in facts.levels):
        caption += f" The final fit, to every cell, kept {count(facts.model.dimensions, 'factor')}."
    yield Table(("Model", "Factors", "Error", "Log density", "Bound"), rows, "lrrrr", caption)


def _method(voice: EmbeddingVoice, provenance: Provenance) -> Iterator[Block]:
    facts = voice.facts
    fitted = (
        " Those with a link were standardised and fitted by a Bayesian Gaussian-process latent variable model (Titsias "
        "and Lawrence, 2010), started from principal components and from Isomap. A factor was kept only when the "
        "variational bound fell without it, and a further layer only when both the bound and the hidden cells "
        "favoured it. "
    )
    kernels = "; ".join(f"{factor.name}: {factor.kernel}" for factor in facts.factors if factor.kernel)
    yield Heading("Method")
    yield Paragraph(
        f"The table was analysed with statistician {provenance.version} (seed {provenance.seed}). Each column's ranks "
        "were tested for a straight or curved link with the "
        f"others.{fitted * bool(facts.factors)}{_FORMS[facts.model.form]}"
        + f"The kernels were {kernels}."
        * bool(kernels)
    )
    yield from closing(data_notes(voice.measures, facts), voice.measures.source, provenance)
