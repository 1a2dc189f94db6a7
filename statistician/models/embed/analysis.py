"""From a table's values to the facts about its hidden factors."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from statistician.data.tables.measures import Measures
from statistician.errors import InputError
from statistician.facts.embedding import EmbeddingFacts
from statistician.models.embed.autoencoding import fit_encoder
from statistician.models.embed.cells import Cells
from statistician.models.embed.dynamics import Clock
from statistician.models.embed.encoder import Encoder
from statistician.models.embed.forecasts import Dynamics, withheld_rows
from statistician.models.embed.options import Options
from statistician.models.embed.reading import agreement, nothing, read
from statistician.models.embed.search import EFFORTS, Search
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_LEAST_EXPLAINED = 0.02  # by all the factors together, in units of one column's variance


def analyse(
    measures: Measures, values: np.ndarray, options: Options, mapper: Mapper, progress: Progress
) -> tuple[EmbeddingFacts, Encoder | None]:
    effort, rng = EFFORTS[options.effort], np.random.default_rng(options.seed)
    cells = Cells.of(measures, values, effort.rows, rng)
    if not len(cells.columns):
        return nothing(cells), None
    search = Search(cells.standard, cells.widths, cells.rounding_variances, effort, rng, mapper, progress)
    if measures.timing:
        facts, encoder = _in_time(measures, values, cells, search, Clock(measures.timing), options.horizon), None
    else:
        facts, encoder = _row_by_row(measures, values, cells, search, options.autoencoder)
    if facts.model.explained * len(measures.names) < _LEAST_EXPLAINED:
        return nothing(cells), None  # the links do not pay for a factor, so the fit has collapsed to its prior
    return replace(facts, agreement=agreement(facts.embedding, measures.labels)), encoder


def _row_by_row(
    measures: Measures, values: np.ndarray, cells: Cells, search: Search, autoencoder: bool
) -> tuple[EmbeddingFacts, Encoder | None]:
    """A table with more rows than are fitted takes the autoencoder form."""
    stacks = search.run(np.zeros(len(cells.standard), bool))
    stacks[-1] = search.completed(stacks[-1])
    state = stacks[-1].fit.state
    if not autoencoder and np.isnan(values[cells.places < 0]).all():
        return read(measures, cells, search, stacks, state)[0], None
    search.progress("Fitting the encoder")
    found, encoder = fit_encoder(state, search.observed(cells.standard), cells, 2 * search.effort.steps)
    if not np.isfinite(found.bound):
        raise InputError("The encoder's fit diverged, so there is no result. Try another --seed.")
    facts, scaling = read(measures, cells, search, stacks, found.state)
    encoder = dataclasses.replace(encoder, weights=scaling(encoder.weights))
    return replace(facts, embedding=encoder.encode(values), model=replace(facts.model, form="autoencoder")), encoder


def _in_time(
    measures: Measures, values: np.ndarray, cells: Cells, search: Search, clock: Clock, horizon: int | None
) -> EmbeddingFacts:
    """The search never sees the end of each recording, so the forecast can be tested there."""
    withheld = withheld_rows(clock, horizon := clock.timing.horizon(horizon))
    stacks = search.run(withheld)
    search.progress("Following the factors through time")
    state = stacks[-1].fit.state
    backtest = Dynamics.of(search, state, search.shown, clock).backtest(cells.standard, withheld, search.rng)
    state = search.settled(state, cells.standard).state
    dynamics = Dynamics.of(search, state, cells.standard, clock)
    facts, scaling = read(measures, cells, search, stacks, dynamics.state)
    factors = [replace(factor, **dynamics.rhythm(q)) for factor, q in zip(facts.factors, scaling.order, strict=True)]
    return replace(
        facts,
        findings=(*factors, *facts.findings[len(factors) :]),
        forecast=replace(dynamics.forecast(values, cells, scaling, horizon, search.rng), backtest=backtest),
        model=replace(facts.model, form="dynamics"),
    )
