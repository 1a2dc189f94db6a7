"""The report on a table's groups or regimes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from statistician.describe.method import Provenance
from statistician.describe.numbers import aligned, count, percent, share, short
from statistician.describe.segments import FAMILIES, SegmentVoice
from statistician.facts.segments import LEAST_ROWS, LEAST_STAY, Dynamics, Regime
from statistician.report.analyses.parts import against_chosen, closing, in_rows, title_of
from statistician.report.analyses.segment_charts import SegmentCharts
from statistician.report.document import (
    Block,
    Bullets,
    Document,
    Figure,
    Heading,
    KeyFigure,
    Paragraph,
    Table,
)
from statistician.report.outline import Summary, outlined

_ROOM_ON_PAGE_ONE = {"group": 560, "regime": 950}  # characters about single states
_SURE = 0.9


def segment_document(voice: SegmentVoice, provenance: Provenance) -> Document:
    measures, charts = voice.measures, SegmentCharts(voice)
    sections = _states(voice, charts), _labels(voice, charts), _forecast(voice, charts), _checks(voice)
    subject = "Regimes" if measures.timing else "Groups"
    subtitle = f"{subject} in {count(measures.n, 'row')} and {count(len(measures.names), 'column')}"
    title, method = title_of(measures.source, subject), _method(voice, provenance)
    return outlined(title, subtitle, _summary(voice, charts), (*sections, method), provenance)


def _summary(voice: SegmentVoice, charts: SegmentCharts) -> Summary:
    facts, model, figures = voice.facts, voice.facts.model, []
    texts = [finding.text for finding in facts.findings]
    shown = [
        text for k, text in enumerate(texts) if not k or len("".join(texts[: k + 1])) < _ROOM_ON_PAGE_ONE[voice.noun]
    ]
    tested = voice.backtest() * any(isinstance(f, Dynamics) for f in facts.findings)
    if model.family == "gmm":
        view = " The view is a flat projection, in which separate groups can overlap." * (len(voice.measures.names) > 2)
        figure = Figure((charts.map(),), f"Each point is a row.{view}", tall=True)
    elif model.states > 1:
        figure = Figure((charts.timeline(),), "The timeline: each bar is a stay in one regime.")
    else:
        figure = Figure((charts.column(0),), "The first column over time.")
    if model.states > 1:
        sure = share(100 * float(np.mean(facts.probabilities[facts.states > 0] >= _SURE)))
        figures = [
            KeyFigure(f"{voice.noun.capitalize()}s", str(model.states), "Numbered from the largest"),
            KeyFigure("Rows placed firmly", sure, f"With a probability of {percent(_SURE)} or more"),
        ]
    return Summary(
        headline=voice.headline(),
        statements=[*shown, voice.shapes(), voice.agreement(), voice.decoder(), tested],
        absences=" ".join(absence.text for absence in facts.absences if absence.type == "dynamics"),
        figures=[figure],
        key_figures=figures,
        notes=voice.notes(),
    )


def _states(voice: SegmentVoice, charts: SegmentCharts) -> Iterator[Block]:
    facts, noun, states = voice.facts, voice.noun, voice.states
    if not states:
        return
    regimes = [state for state in states if isinstance(state, Regime)]
    yield Heading(f"{noun.capitalize()}s")
    yield Paragraph(
        f"The {noun}s are numbered from the largest, and states.csv gives each row's. Figures in brackets are the "
        f"medians in the {noun} and in all other rows."
        + " A stay is an unbroken run in one regime; those at the ends of a recording are cut short."
        * bool(regimes)
    )
    yield Bullets(tuple(state.text for state in states))
    yield Figure(
        (charts.profile(), charts.profile(of_spread=True)),
        f"What marks each {noun} out. On the left, orange is above the column's average and blue is below; the deepest "
        f"colour is two standard deviations. On the right, orange varies more than in the other {noun}s and blue "
        "less; the deepest colour is a factor of four.",
        tall=len(voice.measures.names) > 8,
    )
    leading = charts.leading(4)
    medians = [_column(facts.medians[:, j]) for j in leading]
    rows = tuple(
        (str(s.state), share(s.size), f"{s.low:.0f} to {s.high:.0f}%", *(own[k] for own in medians))
        for k, s in enumerate(states)
    )
    header = (noun.capitalize(), "Share", "95% range", *(charts.names[j] for j in leading))
    yield Table(
        header, rows, "l" + "r" * (len(header) - 1), "Shares of the rows, and medians of the most telling columns."
    )
    if regimes:
        yield Heading("Stays and switches", 2)
        cells = tuple(
            (
                str(r.state),
                f"{r.stays:,}",
                voice.length(r.stay),
                voice.length(r.longest),
                r.motion.kind.capitalize(),
                voice.successors(r),
            )
            for r in regimes
        )
        yield Table(
            ("Regime", "Stays", "Average", "Longest", "Motion", "Followed by"),
            cells,
            "lrrrll",
            "The last column gives the commonest next regimes, and how many of the switches went to each.",
        )
        for k, column in enumerate(leading[:2]):
            yield Figure((charts.column(column),), f"The {'next ' * k}most telling column over time.")


def _column(values: np.ndarray) -> list[str]:
    known = np.nan_to_num(values)
    return [
        "–" if np.isnan(value) else text
        for value, text in zip(values, aligned(known.tolist(), np.ptp(known) / 4), strict=True)
    ]


def _labels(voice: SegmentVoice, charts: SegmentCharts) -> Iterator[Block]:
    facts, labels = voice.facts, np.array(voice.measures.labels)
    if not facts.agreement:
        return
    yield Heading(f"Comparison with {short(voice.measures.label_name)}")
    if voice.states:
        yield Paragraph(f"{voice.agreement()} The index is 0 for chance and 1 for the same division.")
        tallies = [Counter(labels[(facts.states == state.state) & (labels != "")].tolist()) for state in voice.states]
        rows = tuple(
            (
                str(k),
                ", ".join(
                    f"{short(name)} ({percent(n / own.total())})"
                    for name, n in own.most_common(3)
                    if n >= 0.02 * own.total()
                )
                or "None",
            )
            for k, own in enumerate(tallies, 1)
        )
        yield Table((voice.noun.capitalize(), "Commonest labels of its rows"), rows, "ll")
    if facts.model.family == "gmm" or not voice.states:
        yield Figure((charts.map(of_labels=True),), "The rows, coloured by their label.", tall=True)


def _forecast(voice: SegmentVoice, charts: SegmentCharts) -> Iterator[Block]:
    forecast, timing = voice.facts.forecast, voice.measures.timing
    if not forecast or not timing:
        return
    yield Heading("Forecast")
    yield Paragraph(
        f"The model was run on for {count(int(np.sum(forecast.recordings == 0)), 'step')}"
        f"{', with switches at their past rates' * bool(voice.states)}. The file forecast.csv has every column. "
        f"{voice.backtest()} The naive forecast is the last row or the average row, whichever did better."
    )
    longest = f" in the longest recording, {short(timing.names[timing.longest])}," * (len(timing.names) > 1)
    yield from in_rows(
        [charts.ahead(column) for column in charts.leading(6)],
        f"The latest values{longest} and their forecasts, with 95% intervals.",
    )


def _checks(voice: SegmentVoice) -> Iterator[Block]:
    facts = voice.facts
    yield Heading("Checks")
    yield Paragraph(
        f"During the search, {count(facts.model.hidden_rows, 'row')} were held out, and each model predicted them"
        f"{' from the rows before them' * bool(voice.measures.timing)}. Log density is per row, and is better when "
        "higher. The plainest model wins unless another beats it by two standard errors."
    )
    densities = aligned([trial.log_density for trial in facts.trials], 0.1)
    rows = tuple(
        (
            FAMILIES[t.family].capitalize(), t.decoder.capitalize(), str(t.dimensions), str(t.pieces), density,
            against_chosen(t),
        )
        for t, density in zip(facts.trials, densities, strict=True)
    )  # fmt: skip
    caption = "The best model of each kind. A group that is not bell-shaped takes several parts, or a neural decoder."
    if voice.measures.timing:
        caption += " A model of motion must also owe its gain to the order of the rows, and regimes to their lasting."
    yield Table(("Structure", "Decoder", "Latent size", "Parts", "Log density", "Gain"), rows, "llrrrr", caption)


def _method(voice: SegmentVoice, provenance: Provenance) -> Iterator[Block]:
    model = voice.facts.model
    kind = (
        "a structured variational autoencoder"
        if model.decoder == "neural"
        else "the linear case of a structured variational autoencoder"
    )
    rule = (
        "Parts of the mixture count as separate groups only when a clear valley in the density lies between them."
        if model.family == "gmm"
        else f"A regime needs {LEAST_ROWS} rows, in stays of about {LEAST_STAY} steps or more. A cycle must show "
        "both in the autocorrelation of the rows and in the fitted dynamics."
    )
    yield Heading("Method")
    yield Paragraph(
        f"The table was analysed with statistician {provenance.version} (seed {provenance.seed}). The columns were "
        f"standardised, and modelled by {kind} (Johnson et al., 2016), with a {FAMILIES[model.family]} behind them. "
        f"{rule} The probabilities of single rows assume that this model is right."
    )
    yield from closing(voice.notes(), voice.measures.source, provenance)
