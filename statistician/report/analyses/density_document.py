"""The report on what is typical and what is unusual in a table."""

from collections.abc import Iterator

from statistician.data.series import Source
from statistician.describe.density import DensityVoice
from statistician.describe.method import Provenance
from statistician.describe.numbers import aligned, chance, count, share, short
from statistician.facts.density import Trial
from statistician.report.analyses.density_charts import DensityCharts
from statistician.report.analyses.parts import against_chosen, closing, in_rows, title_of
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

_KINDS_ON_PAGE_ONE, _MOST_SETS, _MOST_KINDS, _MOST_MARGINALS = 2, 4, 12, 12


def density_document(voice: DensityVoice, source: Source | None, provenance: Provenance) -> Document:
    facts, charts = voice.facts, DensityCharts(voice)
    sections = _kinds(voice, charts), _columns(voice, charts), _unusual(voice), _checks(voice, charts)
    subtitle = (
        f"Typical and unusual rows, from {count(facts.model.learnt_rows, 'row')} and "
        f"{count(len(facts.data.names), 'column')}"
    )
    title, method = title_of(source, "Typical and unusual rows"), _method(voice, source, provenance)
    return outlined(title, subtitle, _summary(voice, charts), (*sections, method), provenance)


def _summary(voice: DensityVoice, charts: DensityCharts) -> Summary:
    facts, sets, model = voice.facts, voice.kind_sets, voice.facts.model
    kinds = [kind.text for kind in sets[0][:_KINDS_ON_PAGE_ONE]] if len(sets) == 1 else []
    if facts.map:
        colour = ", coloured by their likeliest kind" * bool(sets)
        caption = f"A sample of {count(len(facts.map.kinds), 'row')} on two of the columns{colour}."
        figure = Figure((charts.map(),), caption, tall=True)
    else:
        caption = "The first column's share of the rows in per cent, and the model's in blue."
        figure = Figure((charts.marginal(0),), caption)
    ours, plain = aligned([model.log_density, model.gaussian_log_density], 0.1)
    bad = f"{facts.data.bad_rows:,} unreadable, and left out" if facts.data.bad_rows else "In one pass"
    return Summary(
        headline=voice.headline(),
        statements=[*kinds, voice.links(), voice.unusual(), voice.other_file(), voice.history()],
        figures=[figure],
        key_figures=[
            KeyFigure("Rows learnt", f"{model.learnt_rows:,}", bad),
            KeyFigure("Log density of a new row", ours, f"Higher is better; one Gaussian gives {plain}"),
        ],
        notes=facts.data.notes,
    )


def _kinds(voice: DensityVoice, charts: DensityCharts) -> Iterator[Block]:
    if not (sets := voice.kind_sets):
        return
    yield Heading("Kinds of row")
    yield Paragraph(
        "A kind is one bell-shaped part of the model. Kinds need not be separate groups, since a skewed or "
        "curved cloud "
        "takes several. Figures in brackets are averages in the kind and in all rows."
        + f" The first {_MOST_SETS} sets of columns are shown, and result.json has the others."
        * (len(sets) > _MOST_SETS)
    )
    for kinds in sets[:_MOST_SETS]:
        if len(sets) > 1:
            yield Heading(f"By {voice.names(kinds[0].columns, 6)}", 2)
        rows = [(str(kind.number), share(kind.size), _capital(voice.traits(kind))) for kind in kinds[:_MOST_KINDS]]
        if rest := kinds[_MOST_KINDS:]:
            rows.append(("Others", share(sum(kind.size for kind in rest)), count(len(rest), "smaller kind")))
        yield Table(("Kind", "Share", "What marks it out"), tuple(rows), "lrl")
    if profile := charts.profile(sets[0]):
        caption = (
            "Orange is above the column's average and blue is below; the deepest colour is two standard deviations."
        )
        yield Figure(
            (profile,),
            f"The averages of the {'first set of ' * (len(sets) > 1)}kinds. {caption}",
            tall=len(profile.y_ticks) > 9,
        )


def _capital(text: str) -> str:
    """Unless it begins with a column's name."""
    return text[0].upper() + text[1:] if text.startswith(("high ", "low ", "a wide ", "middling ", "values ")) else text


def _labels(voice: DensityVoice, charts: DensityCharts) -> Iterator[Block]:
    if not (sample := voice.facts.map) or not sample.labels:
        return
    yield Figure(
        (charts.map(of_labels=True),),
        f"The sample from the first page, coloured by {short(voice.facts.data.label_name)}, which was not fitted.",
        tall=True,
    )


def _columns(voice: DensityVoice, charts: DensityCharts) -> Iterator[Block]:
    yield from _labels(voice, charts)
    if len(voice.facts.data.names) < 2:
        return
    yield Heading("Columns that go together")
    yield Paragraph(
        "Each pair of columns was tested for a straight or curved link, and a block holds the columns that are linked "
        f"directly or through others. {voice.absent('link')}".strip()
    )
    rows = tuple(
        (str(k), voice.names(block.columns, 100), voice.names(block.pair), f"{block.size:.2f}")
        for k, block in enumerate(voice.blocks, 1)
    )
    if rows:
        yield Table(
            ("Block", "Columns", "Closest pair", "Strength"),
            rows,
            "lllr",
            "Strength runs from 0 for no link to 1 for a perfect one.",
        )
    chart, hidden = charts.network()
    caption = "The model as a network." + f" {count(hidden, 'further end')} not shown." * bool(hidden)
    yield Figure((chart,), caption, tall=len(chart.y_ticks) > 9)


def _unusual(voice: DensityVoice) -> Iterator[Block]:
    facts = voice.facts
    if not facts.least_likely:
        return
    yield Heading("The least likely rows")
    yield Paragraph(
        f"These are the least likely of the {count(facts.scoring.rows, 'row')} in scores.csv. Any table has some rows "
        "that come last, so the third column gives the probability that a row fits no kind and stands apart from any "
        "long tail. Rows are counted "
        "from the top of the file, header included. An unusual row need not be a wrong one."
    )
    scores = aligned([row.log_density for row in facts.least_likely], 1)
    rows = tuple(
        (f"{row.row:,}", score, chance(row.probability), voice.reason(row))
        for row, score in zip(facts.least_likely, scores, strict=True)
    )
    yield Table(("Row", "Log density", "Unusual", "Why"), rows, "rrrl", "Each range holds 95% of such rows.")


def _checks(voice: DensityVoice, charts: DensityCharts) -> Iterator[Block]:
    facts = voice.facts
    yield Heading("Checks")
    shown = min(len(facts.marginals), _MOST_MARGINALS)
    which = "Each column" if shown == len(facts.marginals) else f"The first {shown} columns"
    yield from in_rows(
        [charts.marginal(j) for j in range(shown)],
        f"{which}, in per cent of the rows: a sample in grey, and the model in blue.",
    )
    yield Figure(
        (charts.curve(),),
        "The learning curve: the running average of how well each row was predicted before it was learnt.",
    )
    best = [
        max(own, key=lambda t: t.gain)
        for family in ("mixture", "network")
        if (own := [t for t in facts.trials if t.family == family])
    ]
    trials = sorted({facts.trials[0], *best, *(t for t in facts.trials if t.chosen)}, key=lambda t: t.parameters)
    yield Table(
        ("Model", "Parameters", "Rows scored", "Gain per row"),
        tuple((_name(t), f"{t.parameters:,}", f"{t.rows:,}", against_chosen(t)) for t in trials),
        "lrrr",
        f"The main ones of the {count(len(facts.trials), 'model')} that were tried. The smallest within one standard "
        "error of the best is chosen.",
    )  # fmt: skip


def _name(trial: Trial) -> str:
    if trial.family == "network":
        return f"Network of {count(trial.leaves, 'Gaussian')}"
    return "One Gaussian" if trial.leaves == 1 else f"Mixture of {trial.leaves}"


def _method(voice: DensityVoice, source: Source | None, provenance: Provenance) -> Iterator[Block]:
    model = voice.facts.model
    yield Heading("Method")
    yield Paragraph(
        f"The table was analysed with statistician {provenance.version} (seed {provenance.seed}). Gaussian mixtures "
        f"and sum-product networks were started on {model.warm_rows:,} rows drawn from all over the file. They then "
        "learnt the other rows once each, in a shuffled order, by online Bayesian moment matching (Jaini and others, "
        f"2016){f', in {model.shards} shards that were merged' * (model.shards > 1)}. Each model also has a "
        "small, wide "
        "part for rows that fit nothing usual. Log densities are in the file's own units."
    )
    yield from closing(voice.facts.data.notes, source, provenance)
