"""From a stream to a learnt model and its facts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from msgspec import Struct
from scipy.stats import norm

from statistician.data.options import ReadOptions
from statistician.data.streams.coding import coder_for, coder_to_score
from statistician.data.streams.schema import Schema
from statistician.data.streams.stream import Print, Stream
from statistician.errors import InputError
from statistician.facts import density as facts
from statistician.models.density.nodes import Node, scope
from statistician.models.density.passes import Passes, levels_of
from statistician.models.density.race import Race
from statistician.models.density.reading import Reading, cell_scores
from statistician.models.density.structure import Links
from statistician.models.density.tasks import Scorer, learnable

MIN_ROWS, _MOST_TESTED, _MOST_TYPICAL = 30, 20_000, 2000


class Learner(Struct, frozen=True):
    """All that is needed to score rows, and to go on learning."""

    schema: Schema
    race: Race
    links: Links
    typical: np.ndarray  # as in `Scorer`
    low: float  # the rank that `LOW_SHARE` of the learnt rows are under
    warm_rows: int
    files: tuple[Print, ...]

    @property
    def root(self) -> Node:
        return self.race.roots[self.race.leader]

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.root, self.schema, self.typical)


@dataclass(frozen=True)
class Input:
    stream: Stream
    options: ReadOptions
    label: str | None = None
    ignore: tuple[str, ...] = ()


def analyse(
    data: Input, other: Input | None, earlier: Learner | None, passes: Passes, scores: IO[bytes]
) -> tuple[Learner, facts.DensityFacts]:
    """Learn from `data`, and write the scores of `other`, or else its own."""
    parts = data.stream.spread(passes.rng)
    if (part := next(parts, None)) is None:
        raise InputError("The model has already learnt every row of this file. To score them, give it as --score.")
    first = part.lines()
    coder = coder_for(
        data.stream, first, data.options, data.label, data.ignore, earlier.schema if earlier else None, "to learn"
    )
    schema, coded = coder.schema, coder.code(first)
    # A file to score that does not suit is refused before the long pass.
    scored = coder_to_score(other.stream, other.options, schema) if other else coder
    x, order = learnable(coded.x, schema, passes.rng)
    if len(x) < (1 if earlier else MIN_ROWS):
        found = f"The table is too small: it has {len(x):,} usable rows, and needs {1 if earlier else MIN_ROWS}."
        raise InputError(" ".join([found, *coded.faults.notes()]))
    sample, is_larger = coded.x[order[:_MOST_TESTED]], not earlier or min(len(x), _MOST_TESTED) > earlier.links.rows
    links = earlier.links if earlier and not is_larger else Links.of(sample, levels_of(schema))
    if earlier:
        (race, x, added), warm_rows = passes.widened(earlier.race, x, schema), earlier.warm_rows
    else:
        race, added = passes.start(x, schema, links.blocks()), 0
        x, warm_rows = x[race.learnt :], race.learnt
    race, faults = passes.learn(race, x, parts, coder)
    scope(root := race.roots[race.leader])
    typical, low = (earlier.typical, earlier.low) if earlier and not is_larger else _standards(root, schema, sample)
    learner = Learner(
        schema, race, links, typical, low, warm_rows, (*(earlier.files if earlier else ()), data.stream.fingerprint)
    )
    totals = passes.score(learner.scorer, low, (other or data).stream.in_order(), scored, scores)

    reading, faults = Reading(root, schema), coded.faults + faults
    least, blocks = (
        tuple(reading.unlikely(learner.scorer, totals.least[: max(totals.rows // 4, 10)])),
        [*_blocks(links, schema)],
    )
    gain, error = race.gain(race.leader, 0)
    kinds = [*reading.kinds(race.learnt, norm.cdf(gain / max(error, 1e-12)))]
    outliers = [one for one in least if one.probability > facts.SURE]
    labels = (
        tuple("" if np.isnan(k) else coder.label.level(k) for k in coded.labels[order[:_MOST_TESTED]])
        if coder.label
        else ()
    )
    notes = [
        *coder.notes,
        *schema.notes,
        *faults.notes(),
        *(totals.faults.notes(" in the file to score") if other else ()),
    ]
    notes += ["The file begins with rows that were learnt before. Only those after them were learnt now."] * bool(
        data.stream.known_blocks
    )
    if gaps := np.isnan(sample).mean():
        notes.append(
            f"About {100 * gaps:.2g}% of the cells are missing. Such rows are scored on the cells that they have."
        )
    chosen, log_scale = race.trial(race.leader), np.mean(~np.isnan(sample) @ schema.log_scales)
    return learner, facts.DensityFacts(
        data=facts.Data(
            n=race.learnt - (earlier.race.learnt if earlier else 0), bad_rows=faults.bad, names=tuple(schema.names),
            label_name=coder.label.name if coder.label else "", notes=tuple(notes),
        ),
        model=facts.Model(
            family=chosen.family, leaves=chosen.leaves, parameters=chosen.parameters, learnt_rows=race.learnt,
            warm_rows=warm_rows, updates=len(learner.files) - 1, added_kinds=added, shards=passes.shards,
            log_density=race.means[race.leader] - log_scale, gaussian_log_density=race.means[0] - log_scale,
        ),
        findings=(*kinds, *blocks, *outliers),
        absences=tuple(_absences(links, kinds, outliers)),
        components=tuple(reading.outline()),
        least_likely=least,
        trials=(*map(race.trial, range(len(race.roots))), *race.retired),
        marginals=tuple(reading.marginal(j, values) for j, values in enumerate(sample.T)),
        curve=race.curve() - log_scale * np.array([[0], [1], [1]]),
        map=reading.map(sample, labels, kinds, blocks[0].pair if blocks else ()),
        scoring=facts.Scoring(
            rows=totals.rows, mean=totals.total / totals.rows if totals.rows else None,
            low_share=totals.low_rows / max(totals.rows, 1), is_other_file=other is not None,
        ),
    )  # fmt: skip


def _standards(root: Node, schema: Schema, sample: np.ndarray) -> tuple[np.ndarray, float]:
    """A `Learner`'s `typical` and `low`."""
    typical = np.ma.median(np.ma.masked_invalid(cell_scores(root, sample[:_MOST_TYPICAL])), axis=0).filled(0)
    return typical, float(np.quantile(Scorer(root, schema, typical).scores(sample)[1], facts.LOW_SHARE))


def _blocks(links: Links, schema: Schema) -> Iterator[facts.Block]:
    for columns in sorted((own for own in links.blocks() if len(own) > 1), key=len, reverse=True):
        a, b = (columns[k] for k in divmod(int(links.strengths[np.ix_(columns, columns)].argmax()), len(columns)))
        strength = min(links.strengths[a, b], 1 - 1e-9)
        low, high = np.tanh(np.arctanh(strength) + np.array([-1.96, 1.96]) / np.sqrt(links.rows - 3))
        yield facts.Block(
            probability=1 - links.tails[a, b], size=strength, low=low, high=high, columns=columns,
            names=tuple(schema.names[j] for j in columns), pair=(a, b),
        )  # fmt: skip


def _absences(links: Links, kinds: list[facts.Kind], outliers: list[facts.Outlier]) -> Iterator[facts.Absence]:
    if not kinds:
        yield facts.Absence(type="kind")
    if len(links.tails) > 1 and (alone := tuple(own[0] for own in links.blocks() if len(own) == 1)):
        yield facts.Absence(type="link", columns=alone)
    if not outliers:
        yield facts.Absence(type="outlier")
