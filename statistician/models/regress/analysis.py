"""From a table's rows to the facts and the fitted model."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from statistician.data.tables.columns import usual_step
from statistician.data.tables.predictors import Cases, Design
from statistician.facts.regression import Absence, AnyFinding, Component, Depth, Model, RegressionFacts, Score
from statistician.gp.tabular.posterior import Posterior
from statistician.models.regress.contest import EFFORTS, Contest, Entry, winner
from statistician.models.regress.effects import Explainer
from statistician.models.regress.evidence import columns_of_deep, columns_of_grammar, scatters
from statistician.models.regress.fitted import Fitted, Units
from statistician.models.regress.gaps import donor_pool, training_rows
from statistician.models.regress.layers import DeepModel
from statistician.models.regress.options import Options
from statistician.models.regress.samples import samples
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_PAIRED = 8  # the most important columns, among which interactions are sought
_SHOWN_ROWS = 600
_COARSE = 0.1  # the step between the target's values, in its deviations


def analyse(
    design: Design, cases: Cases, options: Options, mapper: Mapper, progress: Progress
) -> tuple[RegressionFacts, Fitted]:
    table = np.c_[cases.x, cases.y]
    rng = np.random.default_rng(options.seed)
    table = table[order := rng.permutation(np.lexsort(table.T))]  # whatever the file's order
    units = Units.of(table, design.levels)
    x, y = units.standard(table)[:, :-1], units.standard(table)[:, -1]
    rows = training_rows(x, _dithered(y, rng), pool := donor_pool(x), design.levels)
    contest = Contest(rows, x, pool, EFFORTS[options.effort], options.seed, mapper, progress)
    entries = contest.entries()
    chosen = winner(entries)
    probabilities = columns_of_deep(contest, chosen) if chosen.family == "deep" else {}
    chosen = chosen if probabilities else entries[1]  # a deep model that uses no column has only reshaped the noise

    progress("Fitting every row")
    grammar = contest.grammar(rows, [posterior.structure for posterior in entries[1].models])
    deep = contest.refitted(chosen.models[0]) if chosen.family == "deep" else None

    progress("Reading the effects")
    explainer = Explainer(deep or grammar, rows, x, units, options.seed)
    probabilities = probabilities or columns_of_grammar(contest, grammar)
    effects = sorted(
        mapper(lambda pair: explainer.effect(*pair), probabilities.items()), key=lambda e: -e[0].importance
    )
    columns = [effect.column for effect, _ in effects]
    pairs = [
        (b, a) if design.levels[a] and not design.levels[b] else (a, b)
        for a, b in combinations(columns[:_PAIRED], 2)
        if deep or any({a, b} <= term.columns for term in grammar.structure.terms)
    ]
    interactions = sorted(filter(None, mapper(explainer.interaction, pairs)), key=lambda found: -abs(found[0].size))
    findings: list[AnyFinding] = [finding for finding, _ in (*effects, *interactions)]
    findings += scatters(grammar, units)
    if chosen.depth > 1:
        shallow = max(entries[1:3], key=lambda entry: entry.check.log_densities.mean())
        findings.append(Depth.of(chosen.depth, *chosen.check.gain(shallow.check)))

    absences = list(_idle_columns(x, design.levels, columns))
    # A column with no average effect must act through others, even when no single pair shows it.
    if 1 < len(columns) <= _PAIRED and not interactions and all(effect.shape != "flat" for effect, _ in effects):
        absences.append(Absence(type="interaction"))
    absences += [Absence(type="depth")] * (chosen.depth == 1 and entries[-1].depth > 1)
    stacked = deep if chosen.depth > 1 else next((entry.models[0] for entry in entries if entry.depth > 1), None)
    along = next((column for column in columns if not design.levels[column] and len(explainer.grid(column)) > 4), None)
    drawn = (
        None
        if stacked is None or along is None
        else samples(grammar, stacked, along, explainer.grid(along), units, options.seed)
    )

    components = _components(deep or grammar, explainer, design, columns)
    model = Model(
        expression=" + ".join(part.expression for part in components), family="deep" if deep else "grammar",
        depth=chosen.depth, grammar=" + ".join(grammar.structure.expressions(design.names, design.levels)),
        tried=len(contest.tried), searched_rows=min(len(rows), contest.effort.rows), held_out=len(contest.held_out),
        folds=len(contest.folds), deep_search=contest.deep_search,
    )  # fmt: skip
    observed = y[contest.held_out]
    facts = RegressionFacts(
        model=model, findings=tuple(findings), absences=tuple(absences), components=components,
        scores=tuple(_score(entry, chosen, observed, units.scales[-1]) for entry in entries),
        curves=tuple(curve for _, curve in effects), slices=tuple(own for _, own in interactions), samples=drawn,
        held_out=units.original(np.array([chosen.check.mean, observed])[:, :_SHOWN_ROWS]),
        held_out_labels=tuple(cases.labels[k] for k in order[contest.held_out][:_SHOWN_ROWS]) if cases.labels else (),
    )  # fmt: skip
    return facts, Fitted(units, pool, chosen.check.tails, None if deep else (grammar.structure, rows), deep)


def _dithered(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A coarse target is spread over its rounding. A model could otherwise gain by sitting on its values."""
    step = usual_step(y)
    return y + step * rng.uniform(-0.5, 0.5, len(y)) if step > _COARSE and len(np.unique(y)) < len(y) / 2 else y


def _idle_columns(x: np.ndarray, levels: tuple[int, ...], used: list[int]) -> Iterator[Absence]:
    """A column that adds nothing may still follow one that matters, and so stand in for it."""
    ranked = pd.DataFrame(np.where(np.array(levels) <= 2, x[:5000], np.nan)).rank()
    likeness = ranked.corr(min_periods=15).abs().fillna(0).to_numpy()[:, used]
    for column in (column for column in range(len(levels)) if column not in used):
        stand_in = used[likeness[column].argmax()] if np.any(likeness[column] > 0.7) else None
        yield Absence(type="effect", column=column, stand_in=stand_in)


def _components(
    model: Posterior | DeepModel, explainer: Explainer, design: Design, used: list[int]
) -> tuple[Component, ...]:
    x = explainer.rows.x[:2000]
    if isinstance(model, DeepModel):
        inner = ", ".join(design.names[column] for column in sorted(used))
        text, share = f"{'SE(' * (model.depth - 1)}SE[{inner}]{')' * (model.depth - 1)}", min(explainer.fit.var(), 1.0)
        whole = Component(expression=text, columns=tuple(sorted(used)), share=share)
        return whole, Component(expression="WN", columns=(), share=np.var(explainer.sample.y - explainer.fit))
    structure = model.structure
    shares = [*(part.var() for part in model.term_means(x)), structure.noise(x).mean()]
    columns = [*(sorted(term.columns) for term in structure.terms), [spread.column for spread in structure.spreads]]
    parts = zip(structure.expressions(design.names, design.levels), columns, shares, strict=True)
    *terms, noise = (Component(expression=text, columns=tuple(own), share=share) for text, own, share in parts)
    return *sorted(terms, key=lambda term: -term.share), noise


def _score(entry: Entry, chosen: Entry, observed: np.ndarray, scale: float) -> Score:
    check = entry.check
    return Score(
        family=entry.family, depth=entry.depth, log_density=check.log_densities.mean() - np.log(scale),
        gain_error=check.gain(chosen.check)[1], rmse=scale * np.sqrt(np.mean((check.mean - observed) ** 2)),
        coverage=check.covered.mean(), chosen=entry is chosen,
    )  # fmt: skip
