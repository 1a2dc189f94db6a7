"""The facts that a fitted stack holds."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from statistician.data.tables.measures import Measures
from statistician.facts.embedding import Absence, Component, EmbeddingFacts, Factor, Model
from statistician.facts.regression import Depth
from statistician.models.embed.cells import Cells
from statistician.models.embed.decoder import Decoder
from statistician.models.embed.factors import influence
from statistician.models.embed.pruning import relevances, view_weights
from statistician.models.embed.search import Search, Stack
from statistician.models.embed.state import State
from statistician.search.comparison import paired_gain


class Scaling(NamedTuple):
    """From the top level's dimensions to the embedding's: in order of relevance, signed and stretched."""

    order: np.ndarray
    stretch: np.ndarray

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        return latent[..., self.order] * self.stretch


def read(
    measures: Measures, cells: Cells, search: Search, stacks: list[Stack], state: State
) -> tuple[EmbeddingFacts, Scaling]:
    top, width = state.latents[-1].mean, len(measures.names)
    decoder, order = Decoder(state, search.observed(cells.standard)), np.argsort(-relevances(state))
    influences = list(search.mapper(lambda q: influence(decoder, top, q), order))
    signs = np.array([-1 if one.points_down else 1 for one in influences])
    influences = [one.flipped() if one.points_down else one for one in influences]
    scaling = Scaling(order, signs * np.sqrt(relevances(state)[order]))

    # Each column's explained variance is divided among the factors by how much they sway it.
    errors = np.nanmean((cells.standard - decoder.mean(top)) ** 2, axis=0)
    explained = np.clip(1 - np.maximum(errors, np.exp(np.hstack([view.log_noise for view in state.views]))), 0, 1)
    sways, shares = np.array([one.sways for one in influences]), np.zeros((len(order), width))
    shares[:, cells.columns] = explained * sways / np.maximum(sways.sum(0), 1e-12)
    weights = np.zeros((len(measures.views), len(order)))
    weights[np.unique(cells.views)] = view_weights(state)[:, order]
    curves = np.zeros((len(order), len(influences[0].grid), width))
    curves[:, :, cells.columns] = [one.curves for one in influences]

    def factor(k: int) -> Factor:
        size, margin = 100 * shares[k].mean(), np.exp(1.96 * influences[k].doubt * (1 - shares[k].mean()))
        return Factor(
            name=f"z{k + 1}", relevance=scaling.stretch[k] ** 2, views=tuple(np.flatnonzero(weights[:, k]).tolist()),
            view_shares=tuple(shares[k, list(view)].mean() for view in measures.views),
            responses=influences[k].responses(cells.columns), probability=expit(stacks[-1].costs[order[k]]),
            size=size, low=size / margin, high=min(size * margin, 100.0), unit="%",
        )  # fmt: skip

    findings: list[Factor | Depth] = [*map(factor, range(len(order)))]
    if state.depth > 1:
        findings.append(Depth.of(state.depth, *paired_gain(stacks[-1].log_densities, stacks[0].log_densities)))
    absences = [Absence(type="link", column=column) for column in range(width) if column not in cells.columns]
    absences += [Absence(type="shared")] * bool(len(measures.views) > 1 and (weights > 0).sum(0).max() == 1)
    absences += [Absence(type="depth")] * (state.depth == 1 and any(level.depth > 1 for level in search.levels))
    components = [Component(expression=f"z{k}", share=own.mean()) for k, own in enumerate(shares, 1)]
    sizes = [*(latent.mean.shape[1] for latent in reversed(state.latents)), len(cells.columns)]
    model = Model(
        expression=" -> ".join(map(str, sizes)), depth=state.depth, dimensions=len(order), fitted_rows=len(top),
        hidden_cells=len(search.hidden[0]), explained=shares.sum(0).mean(), diverged=search.diverged,
    )  # fmt: skip
    facts = EmbeddingFacts(
        model=model, findings=tuple(findings), absences=tuple(absences), levels=tuple(search.levels),
        components=(*components, Component(expression="WN", share=1 - model.explained)),
        embedding=np.where(cells.places[:, None] < 0, np.nan, scaling(top)[cells.places]), weights=weights,
        grids=np.array([one.grid for one in influences]) * np.abs(scaling.stretch)[:, None], curves=curves,
    )  # fmt: skip
    return facts, scaling


def nothing(cells: Cells) -> EmbeddingFacts:
    model = Model(expression="WN", depth=1, dimensions=0, fitted_rows=len(cells.standard))
    return EmbeddingFacts(
        model=model, findings=(), absences=(Absence(type="factor"),), levels=(),
        components=(Component(expression="WN", share=1.0),), embedding=np.zeros((len(cells.places), 0)),
        weights=np.zeros((0, 0)), grids=np.zeros((0, 0)), curves=np.zeros((0, 0, 0)),
    )  # fmt: skip


def agreement(embedding: np.ndarray, labels: tuple[str, ...]) -> tuple[float, float] | None:
    """The share of points whose nearest on the map has their label, and that share by chance. Copies count once."""
    texts = np.array(labels or [""] * len(embedding))
    known = np.flatnonzero((texts != "") & ~np.isnan(embedding[:, 0]))
    points, first = np.unique(embedding[known, :2], axis=0, return_index=True)
    texts = texts[known[first]]
    counts = np.unique(texts, return_counts=True)[1]
    if not 1 < len(counts) <= len(texts) / 2:
        return None
    found = np.mean(texts[KDTree(points).query(points, 2)[1][:, 1]] == texts)
    return float(found), float(counts @ (counts - 1) / len(texts) / (len(texts) - 1))
