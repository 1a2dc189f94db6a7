"""Where fits begin. The bound has many local maxima, so the starts decide much."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from statistician.facts.embedding import MAX_FACTORS
from statistician.models.embed.state import OFF, Latent, Mapping, State

Scorer = Callable[[np.ndarray, int], np.ndarray]

_INDUCING, _NEIGHBOURS, _LANDMARKS = 50, 10, 500
_LEAST_SHARED = 1.6  # the sum over views of a direction's squared correlation with each


def principal(values: np.ndarray, count: int) -> np.ndarray:
    """(N, count): principal component scores."""
    left, sizes, _ = np.linalg.svd(values - values.mean(0), full_matrices=False)
    return left[:, :count] * sizes[:count]


def geodesic(values: np.ndarray, count: int) -> np.ndarray:
    """(N, count): landmark Isomap, which unrolls a curved sheet."""
    n, distances = len(values), cdist(values, values) + 1e-9
    reach = np.partition(distances, k := min(_NEIGHBOURS, n // 6), axis=1)[:, [k]]
    graph = minimum_spanning_tree(distances).maximum(distances * (distances <= reach))
    landmarks = np.unique(np.linspace(0, n - 1, _LANDMARKS).astype(int))
    squares = shortest_path(graph, directed=False, indices=landmarks).T ** 2
    squares = squares - squares[landmarks].mean(0)
    products = (squares.mean(1, keepdims=True) - squares) / 2
    sizes, directions = eigh(products[landmarks])
    return principal(products @ directions[:, -count:] / np.sqrt(np.maximum(sizes[-count:], 1e-6 * sizes[-1])), count)


def first_layers(views: Sequence[np.ndarray], scorer: Scorer, rng: np.random.Generator) -> list[State]:
    """For each view's filled cells (N, D_v). Several views start once open to every factor, and once to their own."""
    n, width = views[0].shape
    if len(views) == 1:
        scores = scorer(views[0], max(min(MAX_FACTORS, width - (width > 2), n // 4), 1))
        return [State((latent := _latent(scores),), (_mapping(latent, scores.var(0), width, rng),), ())]
    scores, owners = _shared_then_private(views, scorer)
    latent = _latent(scores)
    mappings = [_mapping(latent, ((view.T @ latent.mean) ** 2).sum(0), view.shape[1], rng) for view in views]
    closed = [
        mapping._replace(log_weights=np.where(np.isin(owners, (-1, k)), mapping.log_weights, OFF))
        for k, mapping in enumerate(mappings)
    ]
    return [State((latent,), tuple(own), ()) for own in (mappings, closed)]


def deepened(state: State, scorer: Scorer, rng: np.random.Generator) -> State:
    """With one more level, laid out from the top one as its mapping sees it."""
    below = state.latents[-1].mean
    scores = scorer(below * np.exp(state.top_mappings[0].log_weights / 4), below.shape[1])
    latent = _latent(scores)
    return State(
        (*state.latents, latent), state.views, (*state.links, _mapping(latent, scores.var(0), below.shape[1], rng))
    )


def _shared_then_private(views: Sequence[np.ndarray], scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """Directions that several views hold, by generalised canonical correlation, and then what is left of each.

    Also the view that each came from, or −1.
    """
    each = [scorer(view, min(view.shape[1], 6, len(view) // 8)) for view in views]
    directions, sizes, _ = np.linalg.svd(_unit(np.hstack(each)), full_matrices=False)
    shared = directions[:, sizes**2 > _LEAST_SHARED * len(directions)]
    rests = [
        principal(scores - shared @ (shared.T @ scores), max(scores.shape[1] - shared.shape[1], 1)) for scores in each
    ]
    private = np.hstack([rest / np.linalg.norm(scores) for rest, scores in zip(rests, each, strict=True)])
    owners = np.repeat(np.arange(-1, len(views)), [own.shape[1] for own in (shared, *rests)])
    kept = np.argsort(-np.append(np.full(shared.shape[1], np.inf), private.var(0)), kind="stable")[:MAX_FACTORS]
    return np.hstack([shared, private])[:, kept], owners[kept]


def _unit(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.std(0), 1e-12)


def _latent(scores: np.ndarray) -> Latent:
    return Latent(_unit(scores), np.full(scores.shape, np.log(0.1)))


def _mapping(latent: Latent, weights: np.ndarray, outputs: int, rng: np.random.Generator) -> Mapping:
    """Signal of variance 1, and noise of a hundredth of that."""
    inducing = rng.permutation(latent.mean)[: min(_INDUCING, len(latent.mean) // 2)]
    inducing = inducing + 0.01 * rng.standard_normal(inducing.shape)
    return Mapping(inducing, np.log(weights / weights.max() + 1e-4), np.zeros(()), np.full(outputs, np.log(0.01)))
