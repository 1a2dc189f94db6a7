"""The networks to race: mixtures of several sizes, and networks that split columns and rows in turn."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from msgspec import Struct
from scipy.sparse.csgraph import connected_components
from scipy.stats import chi2, rankdata

from statistician.models.density.nodes import Category, Gaussian, Node, Product, product, size
from statistician.models.density.warm import Fit, Sample, fit_mixture

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32)
_FALSE_LINKS = 0.005  # the chance of any in a table of independent columns
_LEAST_ROWS, _LEAST_SHARED = 200, 15


class Links(Struct, frozen=True):
    """How each pair of columns goes together, (D, D)."""

    tails: np.ndarray  # p-values for independence, corrected for the number of pairs
    strengths: np.ndarray  # the largest canonical correlation of their features
    rows: int

    @staticmethod
    def of(x: np.ndarray, levels: tuple[int, ...]) -> "Links":
        """A number's ranks give three polynomials, and a category gives its common levels.

        Between independent columns, n times the sum of squared correlations is χ². The first features are also tested
        alone, which finds weaker straight links.
        """
        # Two rare categories often coincide by chance, so they are tested against numbers only.
        loose, strict = (
            [_basis(*pair, least) for pair in zip(x.T, levels, strict=True)] for least in (3, max(len(x) ** 0.5, 10))
        )
        shared = (1.0 * ~np.isnan(x).T) @ ~np.isnan(x)
        whole, first, freedom, strengths = np.zeros((4, *shared.shape))
        for a, b in combinations(range(len(levels)), 2):
            bases, pair = strict if levels[a] and levels[b] else loose, ([a, b], [b, a])
            if (own := bases[a].T @ bases[b]).size and shared[a, b] >= _LEAST_SHARED:
                whole[pair], first[pair] = np.sum(own**2) / shared[a, b], own[0, 0] ** 2 / shared[a, b]
                freedom[pair], strengths[pair] = own.size, np.linalg.norm(own, 2) / shared[a, b]
        tails = np.minimum(chi2.sf(whole, np.maximum(freedom, 1)), chi2.sf(first, 1))
        return Links(np.minimum(tails * max(len(levels) * (len(levels) - 1), 1), 1), strengths, len(x))

    def blocks(self) -> list[tuple[int, ...]]:
        """Columns that are linked directly or through others."""
        count, owners = connected_components(self.tails < _FALSE_LINKS, directed=False)
        return [tuple(np.flatnonzero(owners == k).tolist()) for k in range(count)]


def _basis(values: np.ndarray, levels: int, least: float) -> np.ndarray:
    """Uncorrelated features of variance 1, and zero where the value is missing."""
    own = values[known := ~np.isnan(values)]
    if levels:
        features = 1.0 * (own[:, None] == np.flatnonzero(np.bincount(own.astype(int)) >= least))
    else:
        features = (rankdata(own)[:, None] / (len(own) + 1) - 0.5) ** np.arange(1, 4)
    directions, sizes = np.linalg.qr(np.c_[np.ones(len(own)), features])
    directions = directions[:, np.abs(np.diag(sizes)) > 1e-8][:, 1:]
    basis = np.zeros((len(values), directions.shape[1]))
    basis[known] = directions * np.sqrt(len(own))
    return basis


def sizes_for(sample: Sample) -> list[int]:
    return [count for count in SIZES if count == 1 or count * (2 * len(sample.numeric) + 6) <= len(sample.x)]


def chosen_fits(sample: Sample, restarts: int, rng: np.random.Generator) -> tuple[Fit, Fit]:
    """The mixture that BIC chooses, and the richer one that a lighter penalty does, in case many rows follow."""
    penalties, fits, scores = np.array([np.log(len(sample.x)) / 2, 1.2]), [], []
    for count in sizes_for(sample) if len(sample.columns) > 1 or sample.numeric else [1]:
        fits.append(fit := fit_mixture(sample, count, restarts, rng))
        scores.append(fit.log_likelihood - penalties * size(fit.root(sample)))
        if np.argmax(scores, axis=0).max() < len(fits) - 2:
            break
    plain, rich = np.argmax(scores, axis=0)
    return fits[plain], fits[rich]


def networks(sample: Sample, groups: list[tuple[int, ...]], restarts: int, rng: np.random.Generator) -> list[Node]:
    """A plain one and a rich one, unless they would be mere mixtures."""
    found = []
    for own in (replace(sample, columns=group) for group in groups):
        found.append([_grown(own, fit, restarts, rng) for fit in chosen_fits(own, restarts, rng)])
    roots = {size(root): root for root in map(product, map(list, zip(*found, strict=True)))}
    return [root for root in roots.values() if is_network(root)]


def _grown(sample: Sample, fit: Fit, restarts: int, rng: np.random.Generator) -> Node:
    """A component whose own rows have independent columns becomes a product of smaller mixtures."""
    children: list[Node] = []
    for weights in fit.r.T[:-1]:
        own, groups = replace(sample, x=sample.x[rng.random(len(weights)) < weights]), [sample.columns]
        if len(own.x) >= _LEAST_ROWS and len(sample.numeric) > 2 and fit.r.shape[1] > 2:
            groups = Links.of(own.x[:, [*own.columns]], tuple(own.levels[j] for j in own.columns)).blocks()
        if len(groups) == 1:
            children.append(product([*sample.component(weights)]))
            continue
        smaller = [replace(own, columns=tuple(own.columns[k] for k in group)) for group in groups]
        children.append(Product(tuple(_inner(one, restarts, rng) for one in smaller)))
    return fit.root(sample, children)


def _inner(sample: Sample, restarts: int, rng: np.random.Generator) -> Node:
    fit = chosen_fits(sample, restarts, rng)[0]
    return fit.root(sample) if fit.r.shape[1] > 2 else product([*sample.component(np.ones(len(sample.x)))])


def is_network(root: Node) -> bool:
    """Whether it does more than add up components that each have one Gaussian."""
    if isinstance(root, Product):
        others = [child for child in root.children if not isinstance(child, Category)]
        return len(others) > 1 or not all(isinstance(child, Gaussian) for child in others)
    return any(map(is_network, getattr(root, "children", ())))
