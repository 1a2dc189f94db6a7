"""The report on what goes with one column."""

from collections.abc import Iterator

from statistician.describe.method import Provenance
from statistician.describe.numbers import aligned, chance, count, number, percent
from statistician.describe.regression import CAUTION, RegressionVoice, data_notes
from statistician.facts.regression import AnyFinding, Depth, Scatter
from statistician.report.analyses.parts import closing, in_rows, title_of
from statistician.report.analyses.regress_charts import RegressionCharts
from statistician.report.document import (
    Block,
    Code,
    Document,
    Figure,
    Heading,
    KeyFigure,
    Paragraph,
    Table,
)
from statistician.report.outline import Summary, outlined

_EFFECTS_ON_PAGE_ONE, _MOST_INTERACTIONS = 4, 6
_SLIGHT = 0.05  # of the strongest effect
_EFFECTS = (
    "The line is the average prediction with that column set to each value, and the band is its 95% range. Each dot is "
    "a row, adjusted for the other columns."
)
_ONLY_EFFECT = "The line is the prediction, and the band is its 95% range. Each dot is a row."


def regression_document(voice: RegressionVoice, provenance: Provenance) -> Document:
    design, charts = voice.design, RegressionCharts(voice)
    sections = (
        _effects(voice, charts),
        _interactions(voice, charts),
        _accuracy(voice, charts),
        _depth(voice, charts),
        _method(voice, provenance),
    )
    subtitle = (
        f"What goes with {voice.target}, in {count(design.n, 'row')} and {count(len(design.names), 'other column')}"
    )
    return outlined(title_of(design.source, voice.target), subtitle, _summary(voice, charts), sections, provenance)


def _summary(voice: RegressionVoice, charts: RegressionCharts) -> Summary:
    facts, effects = voice.facts, voice.facts.effects
    shown = _EFFECTS_ON_PAGE_ONE + (len(effects) == _EFFECTS_ON_PAGE_ONE + 1)
    shown = min(shown, sum(effect.importance >= _SLIGHT * effects[0].importance for effect in effects))
    items = [effect.text for effect in effects[:shown]]
    if rest := [effect.column for effect in effects[shown:]]:
        items.append(f"There are smaller effects of {voice.names(rest)}.")
    items.append(voice.idle())
    if facts.interactions:
        more = len(facts.interactions) - 1
        items.append(facts.interactions[0].text + f" The report gives {count(more, 'more interaction')}." * (more > 0))
    items += [f.text for f in facts.findings if isinstance(f, Scatter)][:1]
    items += [f.text for f in facts.findings if isinstance(f, Depth)]
    headline, *items = filter(None, [*items, voice.trust()])
    if effects:
        lead = "The strongest effects. " * (len(effects) > 3)
        caption = lead + (_EFFECTS if len(voice.design.names) > 1 else _ONLY_EFFECT)
        figure = Figure(tuple(charts.effects()[:3]), caption, tall=len(effects) < 2)
    else:
        figure = Figure(
            (charts.held_out(),), "Rows that were held out of the fit, against their predictions.", tall=True
        )
    chosen, linear = facts.chosen, facts.scores[0]
    errors = [number(score.rmse, digits=2 + (abs(linear.rmse / chosen.rmse - 1) < 0.1)) for score in (chosen, linear)]
    return Summary(
        headline=headline,
        statements=items,
        absences=" ".join(a.text for a in facts.absences if a.type == "interaction"),
        figures=[figure, *(_importance(voice, charts) if _has_room(voice) else ())],
        key_figures=[
            KeyFigure("Columns that matter", f"{len(effects)} of {len(voice.design.names)}", "Given the others"),
            KeyFigure("Typical error on new rows", errors[0], f"A linear model's is {errors[1]}"),
            KeyFigure("Held by 95% intervals", percent(chosen.coverage), f"Of {facts.model.held_out:,} held-out rows"),
        ],
        cautions=[Paragraph(CAUTION, small=True)] * bool(facts.findings),
        notes=data_notes(voice.design, facts),
    )


def _has_room(voice: RegressionVoice) -> bool:
    """For a second figure on the first page."""
    return 1 < len(voice.facts.effects) <= 3 and len(voice.facts.findings) <= 4 and not voice.trust()


def _importance(voice: RegressionVoice, charts: RegressionCharts) -> Iterator[Block]:
    if voice.facts.effects and len(voice.design.names) > 1:
        caption = "How much each column matters: the prediction's standard deviation when that column alone varies."
        yield Figure((charts.importance(),), caption)


def _table(findings: list[AnyFinding], size: str, caption: str) -> Table:
    def cells(finding: AnyFinding) -> tuple[str, ...]:
        ends = sorted(end if finding.size > 0 else -end for end in (finding.low, finding.high))
        low, high = (number(end, finding.high - finding.low) for end in ends)
        return (
            finding.text,
            "–" if getattr(finding, "shape", "") == "flat" else f"{low} to {high}",
            chance(finding.probability),
        )

    return Table(("Finding", size, "Probability"), tuple(map(cells, findings)), "lrr", caption)


def _effects(voice: RegressionVoice, charts: RegressionCharts) -> Iterator[Block]:
    facts = voice.facts
    yield Heading("Effects")
    if facts.effects:
        yield _table(
            [*facts.effects],
            "95% range",
            "The strongest first. The range is that of the difference stated, and the probability is that the "
            "column matters.",
        )
    if idle := [absence.text for absence in facts.absences if absence.stand_in is not None]:
        yield Paragraph(" ".join(idle), lead="Stand-ins.")
    if idle := [voice.name(a.column) for a in facts.absences if a.column is not None and a.stand_in is None]:
        yield Paragraph(
            f"{', '.join(idle)}. An effect too weak for {voice.design.n:,} rows to show is still possible.",
            lead="No effect was found for",
        )
    yield from in_rows(charts.effects()[3:], f"The effects that the first page does not draw. {_EFFECTS}")
    if not _has_room(voice):
        yield from _importance(voice, charts)
    if scatters := [finding for finding in facts.findings if isinstance(finding, Scatter)]:
        yield Heading("Scatter", 2)
        yield _table([*scatters], "95% range", "Predictions are less sure where the scatter is wider.")


def _interactions(voice: RegressionVoice, charts: RegressionCharts) -> Iterator[Block]:
    if found := voice.facts.interactions:
        yield Heading("Interactions")
        yield Paragraph(
            "Two columns interact when the effect of one depends on the value of the other. Each is shown where it "
            "is clearest, among values that occur together in the data."
        )
        yield _table([*found], "95% range", "The range is that of the gap between the two differences.")
        lead = f"The {_MOST_INTERACTIONS} strongest. " * (len(found) > _MOST_INTERACTIONS)
        yield from in_rows(
            charts.interactions()[:_MOST_INTERACTIONS],
            f"{lead}One column's effect at two values of another. Without an interaction, the two lines would "
            "be parallel.",
        )


def _accuracy(voice: RegressionVoice, charts: RegressionCharts) -> Iterator[Block]:
    facts, model = voice.facts, voice.facts.model
    yield Heading("Accuracy")
    turns = ", a fifth of the table at a time" * (model.folds > 1)
    yield Paragraph(
        f"Each model is scored on {model.held_out:,} rows that were held out of its search and its fit{turns}. "
        "The typical error is the root mean square. Log density judges the whole prediction, with its uncertainty: "
        "higher is better, and a gain of 0.1 makes a new row about 10% more likely."
    )
    errors = aligned([score.rmse for score in facts.scores], facts.chosen.rmse / 10)
    densities = aligned([score.log_density for score in facts.scores], 0.1)
    rows = tuple(
        (
            voice.model(score),
            error,
            percent(score.coverage),
            density,
            "Chosen" if score.chosen else f"±{2 * score.gain_error:.2f}",
        )
        for score, error, density in zip(facts.scores, errors, densities, strict=True)
    )
    header = "Model", "Typical error", "In 95% interval", "Log density", "Margin"
    yield Table(
        header,
        rows,
        "lrrrr",
        "A difference from the chosen model's log density that lies within the margin could be chance.",
    )
    if facts.effects:
        yield Figure(
            (charts.held_out(),), "Held-out rows against their predictions. A perfect model would put all on the line."
        )


def _depth(voice: RegressionVoice, charts: RegressionCharts) -> Iterator[Block]:
    facts = voice.facts
    if not (verdicts := [one.text for one in (*facts.findings, *facts.absences) if one.type == "depth"]):
        return
    yield Heading("Depth")
    yield Paragraph(
        "A deep Gaussian process passes the columns through several smooth functions in turn, which lets it follow "
        f"steps and uneven behaviour. {verdicts[0]} {voice.samples()}".strip()
    )
    if facts.samples:
        others = ", with the other columns at a typical row" * (len(voice.design.names) > 1)
        yield Figure(
            charts.samples(facts.samples),
            f"Curves that each model finds plausible{others}, and what each predicts for a new row at the dashed line.",
        )


def _method(voice: RegressionVoice, provenance: Provenance) -> Iterator[Block]:
    facts, model = voice.facts, voice.facts.model
    sample = f" on a sample of {model.searched_rows:,} rows" * (model.searched_rows < voice.design.n)
    deep = (
        "Deep Gaussian processes were grown a layer at a time by doubly stochastic variational inference "
        "(Salimbeni and "
        "Deisenroth, 2017). A layer was kept, and a deep model preferred, only for a gain on held-out rows of two "
        "standard errors. "
    ) * (model.deep_search != "unavailable")
    yield Heading("Method")
    yield Paragraph(
        f"The table was analysed with statistician {provenance.version} (seed {provenance.seed}). A greedy search over "
        f"sums and products of Gaussian-process kernels scored {count(model.tried, 'structure')}{sample} by BIC, with "
        f"a further cost for each column. {deep}The chosen model was then fitted to every row, and the width and tails "
        f"of its intervals were set by the held-out rows. Effects are partial dependences. {CAUTION}"
    )
    rows = tuple((part.text, part.expression.replace("]*", "] * "), percent(part.share)) for part in facts.components)
    caption = (
        "The chosen model. LIN is a straight line, SE and RQ smooth curves, EXP a rough one, PER a cycle, CAT a level "
        "for each category, and WN noise. Parts overlap, so shares need not add up to 100%."
    )
    yield Table(("Part", "Formula", "Share of variation"), rows, "llr", caption)
    if model.family == "deep":
        yield Paragraph("The kernel grammar's best formula was:")
        yield Code(model.grammar)
    yield from closing(data_notes(voice.design, facts), voice.design.source, provenance)
