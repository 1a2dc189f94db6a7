"""The report on a matrix."""

from collections.abc import Iterator

import numpy as np

from statistician.describe.matrix import NOUNS, MatrixVoice, data_notes
from statistician.describe.method import Provenance
from statistician.describe.numbers import chance, count, number, percent
from statistician.facts.matrix import Rival
from statistician.report.analyses.matrix_charts import MatrixCharts
from statistician.report.analyses.parts import closing, title_of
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

_COLOURS = "Orange is above the column's average, blue is below, and grey is missing."
_NOTHING = (
    "No structure was found: no groups, factors or drift predict new rows and columns clearly better than the "
    "columns' averages."
)


def matrix_document(voice: MatrixVoice, provenance: Provenance) -> Document:
    matrix, charts = voice.matrix, MatrixCharts(voice)
    sections = (
        _findings(voice),
        _factors(voice, charts),
        _components(voice, charts),
        _search(voice, charts),
        _method(voice, provenance),
    )
    title = title_of(matrix.source, "Matrix")
    subtitle = "{:,} rows and {:,} columns".format(*matrix.values.shape)
    return outlined(title, subtitle, _summary(voice, charts), sections, provenance)


def _summary(voice: MatrixVoice, charts: MatrixCharts) -> Summary:
    facts, figures = voice.facts, []
    headline, *items = [finding.text for finding in facts.findings] or [_NOTHING]
    if facts.findings and facts.findings[0].type != "factors" and not facts.rows.groups:
        items.append(f"The main contrast {voice.factor(0)}.")
    ordered = ", with like rows and like columns put together" * bool(facts.findings)
    if facts.findings:
        surest = min(finding.probability for finding in facts.findings)
        figures = [
            KeyFigure("Variation explained", chance(facts.model.explained), "In the cells that were fitted"),
            KeyFigure("Levels of structure", str(facts.model.depth), f"Best of {facts.model.tried} structures"),
            KeyFigure("Least certain finding", chance(surest), "By its gain on held-out data"),
        ]
    return Summary(
        headline=headline,
        statements=[*items, voice.agreement()],
        absences=voice.absences() if facts.findings else "",
        figures=[Figure((charts.heat(charts.data, ""),), f"The data{ordered}. {_COLOURS}", tall=True)],
        key_figures=figures,
        notes=data_notes(voice.matrix, facts),
    )


def _findings(voice: MatrixVoice) -> Iterator[Block]:
    facts = voice.facts
    yield Heading("Findings")
    yield Paragraph(
        "A pattern is stated only when it predicts rows and columns that were held out of the fit. Its gain is in "
        "nats for each row or column: a gain of 1 makes new data 2.7 times as likely. The number of groups, features "
        "or factors is the one that fits best, and is less certain than the pattern itself."
    )
    if facts.findings:
        rows = tuple((f.text, number(f.size, f.high - f.low), chance(f.probability)) for f in facts.findings)
        yield Table(("Finding", "Gain", "Probability"), rows, "lrr")
    if facts.absences:
        yield Paragraph(" ".join(absence.text for absence in facts.absences), lead="Not found.")
    for axis, (side, noun) in enumerate(zip(facts.sides, NOUNS, strict=True)):
        for name, subsets in (("Group", side.groups), ("Feature", side.features)):
            if subsets:
                yield Heading(f"{name}s of {noun}s", 2)
                table = tuple(
                    (str(k), f"{len(own.members):,}", voice.names(axis, own.members), voice.traits(axis, own))
                    for k, own in enumerate(subsets, 1)
                )
                against = (
                    f"Brackets compare its average with that of the other {noun}s. The file {noun}s.csv lists all."
                )
                yield Table((name, f"{noun.title()}s", "Typical members", "Differs most on"), table, "rrll", against)


def _factors(voice: MatrixVoice, charts: MatrixCharts) -> Iterator[Block]:
    if not (shares := voice.facts.factor_shares):
        return
    yield Heading("Factors")
    yield Paragraph(
        "A factor is a direction along which the fitted rows differ. Each row has a score on it, and each column a "
        "weight. Which end is called high is arbitrary."
    )
    rows = tuple(
        (str(k + 1), percent(share), *(text or "–" for axis in (0, 1) for text in voice.poles(axis, k)))
        for k, share in enumerate(shares[:5])
    )
    header = "Factor", "Share", "High rows", "Low rows", "High columns", "Low columns"
    yield Table(header, rows, "rrllll", f"The strongest of {len(shares)}, by share of variation." * (len(shares) > 5))
    yield Figure((charts.factor_map(0), charts.factor_map(1)), "Rows or columns that lie close together are alike.")
    for k in range(min(len(shares), 2)):
        yield Figure((charts.factor(0, k), charts.factor(1, k)), f"Factor {k + 1}, in the file's order.")


def _components(voice: MatrixVoice, charts: MatrixCharts) -> Iterator[Block]:
    if len(components := voice.facts.components) == 1:
        return
    yield Heading("Components")
    yield Paragraph("The data, less each column's average, are the sum of these parts.")
    rows = tuple((f"{k}. {c.text}", c.expression, percent(c.share)) for k, c in enumerate(components, 1))
    yield Table(
        ("Component", "Formula", "Share of variation"), rows, "llr", "Parts overlap, so shares need not add up to 100%."
    )
    maps = [
        charts.heat(c.values, f"{k}. {c.expression}" if k < len(components) else "Noise", False)
        for k, c in enumerate(components, 1)
    ]
    for row in np.array_split(np.arange(len(maps)), 1 + (len(maps) > 3)):
        yield Figure(tuple(maps[i] for i in row), "In the order and the colours of the first figure.")


def _search(voice: MatrixVoice, charts: MatrixCharts) -> Iterator[Block]:
    facts = voice.facts

    def cells(rival: Rival) -> tuple[str, ...]:
        doubt = max(rival.high - rival.low, 0.3)
        gain, low, high = (number(round(value, 2), doubt) for value in (rival.gain, rival.low, rival.high))
        return rival.expression, rival.name, gain, f"{low} to {high}" if rival.high > rival.low else ""

    yield Heading("The search")
    yield Paragraph(
        f"The search scored {count(facts.model.tried, 'structure')}. In their formulas G is a matrix of independent "
        "values, M puts each row in one group, B gives it yes-or-no features, C adds up steps, and S makes values "
        "sparse. A prime swaps rows for columns. Each level rewrites one G."
    )
    header = "Structure", "Known as", "Gain", "95% range"
    if facts.levels:
        rows = tuple((str(own.depth), *cells(own), "Yes" if own.accepted else "No") for own in facts.levels)
        yield Table(("Level", *header, "Accepted"), rows, "rllrrl", "The best of each level, against the level before.")
        yield Figure((charts.gains(),), "How much better each level predicts held-out rows and columns.")
    if len(facts.rivals) > 1:
        yield Heading("Rival structures", 2)
        caption = f"Gains over the chosen {facts.model.expression}. A longer formula must win clearly to be chosen."
        yield Table(header, tuple(map(cells, sorted(facts.rivals, key=lambda rival: -rival.gain))), "llrr", caption)


def _method(voice: MatrixVoice, provenance: Provenance) -> Iterator[Block]:
    least = voice.facts.model.min_gain
    rule = (
        f"it gained over {least:g} nats"
        if least is not None
        else "its gain passed a paired test at 1%, corrected for the structures tried"
    )
    yield Heading("Method")
    yield Paragraph(
        f"The matrix was analysed with statistician {provenance.version} (seed {provenance.seed}), by a beam search "
        "over the decompositions of Grosse et al. (2012). Each structure was fitted five times by variational EM, "
        "with a fifth of the rows and of the columns held out, and was scored by their likelihood. A level was "
        f"accepted when {rule}. The winner, {voice.facts.model.expression}, was then fitted to the whole matrix. The "
        "findings describe patterns, not their causes."
    )
    yield from closing(data_notes(voice.matrix, voice.facts), voice.matrix.source, provenance)
