"""From a table's values to the facts about its hidden factors."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as changed
from scipy.spatial import KDTree
from scipy.special import expit

from statistician.data.measures import Measures
from statistician.errors import InputError
from statistician.facts.embedding import Absence, Component, EmbeddingFacts, Factor, Forecast, Model
from statistician.facts.regression import Depth
from statistician.models.deep_gp.comparison import paired_gain
from statistician.models.deep_gp.embed.autoencoding import fit_encoder
from statistician.models.deep_gp.embed.decoder import Decoder
from statistician.models.deep_gp.embed.dynamics import Clock
from statistician.models.deep_gp.embed.encoder import Encoder
from statistician.models.deep_gp.embed.factors import influence
from statistician.models.deep_gp.embed.forecasts import Dynamics, withheld_rows
from statistician.models.deep_gp.embed.gaussian import Gaussian
from statistician.models.deep_gp.embed.links import linked_columns
from statistician.models.deep_gp.embed.options import Options
from statistician.models.deep_gp.embed.pruning import relevances, view_weights
from statistician.models.deep_gp.embed.search import EFFORTS, Search, Stack
from statistician.models.deep_gp.embed.state import State
from statistician.search.workers import Mapper, Progress

_MOST_FORECAST_ROWS = 20_000


@dataclass(frozen=True)
class Prepared:
    """The cells that are fitted."""

    rows: np.ndarray
    columns: np.ndarray  # those with a link to another, view by view
    views: np.ndarray  # the number of each one's view
    centres: np.ndarray  # of every column
    scales: np.ndarray

    def standard(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.centres) / self.scales)[np.ix_(self.rows, self.columns)]


def analyse(
    measures: Measures, values: np.ndarray, options: Options, mapper: Mapper, progress: Progress
) -> tuple[EmbeddingFacts, Encoder | None]:
    effort, rng, clock = (
        EFFORTS[options.effort],
        np.random.default_rng(options.seed),
        Clock(measures.timing) if measures.timing else None,
    )
    horizon = _horizon(clock, options.horizon) if clock else 0
    prepared = _prepare(measures, values, clock, effort.rows, rng)
    if not len(prepared.columns):
        return _nothing(measures, len(prepared.rows)), None
    standard, widths = prepared.standard(values), np.unique(prepared.views, return_counts=True)[1].tolist()
    search = Search(standard, widths, np.array([*map(_rounding_variance, standard.T)]), effort, rng, mapper, progress)
    withheld = withheld_rows(clock, horizon) if clock else np.zeros(len(standard), bool)
    search.hide(withheld)
    stacks = search.run()
    state, dynamics, encoder = stacks[-1].fit.state, None, None

    if clock:
        progress("Following the factors through time")
        backtest = Dynamics.of(search, state, search.shown, clock).backtest(standard, withheld, rng)
        dynamics = Dynamics.of(search, search.settled(search.placed(state, withheld), standard).state, standard, clock)
        state = dynamics.state
    else:
        progress("Fitting every cell")
        state = search.settled(state, standard).state
        if options.autoencoder or len(prepared.rows) < np.sum(~np.isnan(values).all(1)):
            progress("Fitting the encoder")
            centres, scales, unset = prepared.centres[prepared.columns], prepared.scales[prepared.columns], np.empty(0)
            blank = Encoder(prepared.columns, centres, scales, Gaussian.of(standard), unset, 1.0, unset)
            (state, bound), encoder = fit_encoder(state, search.observed(standard), blank, standard, 2 * effort.steps)
            if not np.isfinite(bound):
                raise InputError("The encoder's fit diverged, so there is no result. Try another --seed.")

    progress("Reading the factors")
    facts, order, stretch = _facts(measures, prepared, search, stacks, state)
    if encoder:
        encoder = replace(encoder, weights=encoder.weights[:, order] * stretch)
        facts = changed(facts, embedding=encoder.encode(values), model=changed(facts.model, form="autoencoder"))
    if dynamics:
        factors = [changed(factor, **dynamics.rhythm(q)) for factor, q in zip(facts.factors, order, strict=True)]
        forecast = _forecast(dynamics, prepared, values, horizon, rng)
        scaled = forecast.factors[:, :, order] * stretch
        forecast = changed(
            forecast, factors=np.array([scaled[0], scaled[1:].min(0), scaled[1:].max(0)]), backtest=backtest
        )
        findings = *factors, *facts.findings[len(factors) :]
        facts = changed(facts, findings=findings, forecast=forecast, model=changed(facts.model, form="dynamics"))
    return changed(facts, agreement=_agreement(facts.embedding, measures.labels)), encoder


def _horizon(clock: Clock, wanted: int | None) -> int:
    horizon = wanted or int(np.clip(np.median([*map(len, clock.recordings)]) // 10, 2, 50))
    if horizon * len(clock.recordings) > _MOST_FORECAST_ROWS:
        raise InputError(f"The forecasts would have over {_MOST_FORECAST_ROWS:,} rows. Give a smaller --horizon.")
    return horizon


def _prepare(
    measures: Measures, values: np.ndarray, clock: Clock | None, most: int, rng: np.random.Generator
) -> Prepared:
    rows, follows = np.arange(len(values)), None
    if clock:
        follows = np.hstack([[own[:-1], own[1:]] for own in clock.recordings])
    else:
        # Exact repeats would look like columns that go together, and sorting makes the file's order irrelevant.
        filled = np.nan_to_num(values, nan=np.inf)
        rows = np.unique(filled, axis=0, return_index=True)[1]
        rows = rows if len(rows) > len(values) / 4 else np.lexsort(filled.T)
        rows = rng.permutation(rows[~np.isnan(values[rows]).all(1)])[:most]
    is_linked = linked_columns(values[rows], follows)
    pairs = [(column, view) for view, own in enumerate(measures.views) for column in own if is_linked[column]]
    columns, views = np.array(pairs, int).reshape(-1, 2).T
    return Prepared(rows, columns, views, np.nanmean(values, axis=0), np.nanstd(values, axis=0))


def _rounding_variance(column: np.ndarray) -> float:
    """Less noise than this would let a factor do no more than sort the rows by one coarse column."""
    steps = np.diff(np.unique(column[~np.isnan(column)]))
    return float(min(np.median(steps) ** 2 / 12, 0.5))


def _facts(
    measures: Measures, prepared: Prepared, search: Search, stacks: list[Stack], state: State
) -> tuple[EmbeddingFacts, np.ndarray, np.ndarray]:
    """Also the state's dimensions in the factors' order, and what scales each into the embedding."""
    top, width = state.latents[-1].mean, len(measures.names)
    decoder, order = Decoder(state, search.observed(search.values)), np.argsort(-relevances(state))
    influences = list(search.mapper(lambda q: influence(decoder, top, q), order))
    signs = np.array([-1 if one.points_down else 1 for one in influences])
    influences = [one.flipped() if one.points_down else one for one in influences]
    stretch = signs * np.sqrt(relevances(state)[order])

    # Each column's explained variance is divided among the factors by how much they sway it.
    errors = np.nanmean((search.values - decoder.mean(top)) ** 2, axis=0)
    explained = np.clip(1 - np.maximum(errors, np.exp(np.hstack([view.log_noise for view in state.views]))), 0, 1)
    sways, shares = np.array([one.sways for one in influences]), np.zeros((len(order), width))
    shares[:, prepared.columns] = explained * sways / np.maximum(sways.sum(0), 1e-12)
    weights, curves = (
        np.zeros((len(measures.views), len(order))),
        np.zeros((len(order), len(influences[0].grid), width)),
    )
    weights[np.unique(prepared.views)] = view_weights(state)[:, order]
    curves[:, :, prepared.columns] = [one.curves for one in influences]

    findings: list[Factor | Depth] = []
    for k, (dimension, one) in enumerate(zip(order, influences, strict=True)):
        size, margin = 100 * shares[k].mean(), np.exp(1.96 * one.doubt * (1 - shares[k].mean()))
        findings.append(
            Factor(
                name=f"z{k + 1}", relevance=stretch[k] ** 2, views=tuple(np.flatnonzero(weights[:, k]).tolist()),
                view_shares=tuple(shares[k, list(view)].mean() for view in measures.views),
                responses=one.responses(prepared.columns), probability=expit(stacks[-1].costs[dimension]),
                size=size, low=size / margin, high=min(size * margin, 100), unit="%",
            )
        )  # fmt: skip
    absences = [Absence(type="link", column=column) for column in range(width) if column not in prepared.columns]
    absences += [Absence(type="shared")] * bool(len(measures.views) > 1 and (weights > 0).sum(0).max() == 1)
    absences += [Absence(type="depth")] * (state.depth == 1 and any(level.depth > 1 for level in search.levels))
    if state.depth > 1:
        gain, error = paired_gain(stacks[-1].log_densities, stacks[0].log_densities)
        findings.append(Depth.of(state.depth, gain, error))
    components = [Component(expression=f"z{k}", share=own.mean()) for k, own in enumerate(shares, 1)]
    embedding = np.full((measures.n, len(order)), np.nan)
    embedding[prepared.rows] = top[:, order] * stretch
    sizes = [len(latent.mean.T) for latent in reversed(state.latents)]
    model = Model(
        expression=" -> ".join(map(str, [*sizes, len(prepared.columns)])), depth=state.depth, dimensions=len(order),
        form="plain", fitted_rows=len(top), hidden_cells=len(search.hidden[0]), explained=shares.sum(0).mean(),
        diverged=search.diverged,
    )  # fmt: skip
    facts = EmbeddingFacts(
        model=model, findings=tuple(findings), absences=tuple(absences), levels=tuple(search.levels),
        components=(*components, Component(expression="WN", share=1 - model.explained)), embedding=embedding,
        weights=weights, grids=np.array([one.grid for one in influences]) * np.abs(stretch)[:, None], curves=curves,
    )  # fmt: skip
    return facts, order, stretch


def _nothing(measures: Measures, rows: int) -> EmbeddingFacts:
    model = Model(
        expression="WN",
        depth=0,
        dimensions=0,
        form="plain",
        fitted_rows=rows,
        hidden_cells=0,
        explained=0.0,
        diverged=False,
    )
    return EmbeddingFacts(
        model=model, findings=(), absences=(Absence(type="factor"),), components=(Component(expression="WN", share=1.0),),
        levels=(), embedding=np.zeros((measures.n, 0)), weights=np.zeros((0, 0)), grids=np.zeros((0, 0)), curves=np.zeros((0, 0, 0)),
    )  # fmt: skip


def _forecast(
    dynamics: Dynamics, prepared: Prepared, values: np.ndarray, horizon: int, rng: np.random.Generator
) -> Forecast:
    """A column with no link to the factors keeps its own mean and range."""
    clock = dynamics.clock
    times, steps = zip(*(clock.timing.future(k, horizon) for k in range(len(clock.recordings))), strict=True)
    found = [dynamics.ahead(rows, own, rng) for rows, own in zip(clock.recordings, steps, strict=True)]
    fitted, factors = (np.hstack(own) for own in zip(*found, strict=True))
    usual = np.array([prepared.centres, *np.nanquantile(values, [0.025, 0.975], axis=0)])
    columns = np.repeat(usual[:, None], fitted.shape[1], axis=1)
    columns[:, :, prepared.columns] = prepared.centres[prepared.columns] + prepared.scales[prepared.columns] * fitted
    recordings = np.repeat(np.arange(len(times)), [*map(len, times)])
    return Forecast(
        recordings=recordings,
        times=np.concatenate(times),
        columns=columns,
        factors=factors,
        history=values,
        backtest=None,
    )


def _agreement(embedding: np.ndarray, labels: tuple[str, ...]) -> tuple[float, float] | None:
    texts = np.array(labels or [""] * len(embedding))
    known = np.flatnonzero((texts != "") & ~np.isnan(embedding[:, 0]))
    counts = np.unique(texts[known], return_counts=True)[1]
    if not 1 < len(counts) <= len(known) / 2:
        return None
    nearest = KDTree(embedding[known, :2]).query(embedding[known, :2], 2)[1]
    other = np.where(nearest[:, 0] == np.arange(len(known)), nearest[:, 1], nearest[:, 0])
    return float(np.mean(texts[known][other] == texts[known])), float(
        counts @ (counts - 1) / len(known) / (len(known) - 1)
    )
