"""Which pieces of a Gaussian mixture are separate groups.

A skewed or curved cloud takes several pieces, so two count as separate only across a clear valley in the density.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal

from statistician.models.segment.labels import Points
from statistician.models.segment.priors import prior_for

_CLEAR = 3.0  # standard errors
_DEEP, _SHALLOW = 2.0, 0.1  # in log density
_ALONG = expit(np.linspace(-9, 9, 61))[:, None, None]


@dataclass(frozen=True)
class Groups:
    of_rows: np.ndarray  # (N,)
    clarity: np.ndarray  # (G,) each group's least clear valley, in standard errors


def find_groups(scores: np.ndarray, r: np.ndarray) -> Groups:
    """Pieces are joined from the highest pass down, unless the lower side's peak stands clearly above that pass.

    Pieces leave ripples where the rows have none, so a valley is judged by counting rows: in three equal slices across
    it or, since curved groups overlap in any slice, in two equal balls at the peak and at the pass.
    """
    points, count = Points(np.c_[np.ones(len(scores)), scores], scores.shape[1]), r.shape[1]
    statistics = points.statistics(r)
    posterior = prior_for(statistics) + statistics
    means, covariances, sizes = posterior.mean[:, :, 0], posterior.noise, r.sum(0)
    pieces, precisions = list(map(multivariate_normal, means, covariances)), np.linalg.inv(covariances)
    whitener = np.linalg.cholesky(np.linalg.inv(np.average(covariances, axis=0, weights=sizes)))
    tree = KDTree(scores @ whitener)

    def height(x: np.ndarray) -> np.ndarray:
        return logsumexp([piece.logpdf(x) for piece in pieces], axis=0, b=sizes[:, None])

    passes, peaks = [], np.full(count, -np.inf)
    for a, b in combinations(range(count), 2):
        # Every peak and pass of two Gaussians lies on this curve (Ray and Lindsay, 2005).
        ours, theirs = (1 - _ALONG) * precisions[a], _ALONG * precisions[b]
        ridge = np.linalg.solve(ours + theirs, (ours @ means[a] + theirs @ means[b])[..., None])[..., 0]
        heights = height(ridge)
        passes.append((heights.min(), a, b, ridge[heights.argmin()]))
        peaks[[a, b]] = heights[[0, -1]]

    owners, valleys = np.arange(count), list[tuple[int, int, float, float]]()
    for level, a, b, place in sorted(passes, key=lambda one: -one[0]):
        ours, theirs = owners == owners[a], owners == owners[b]
        if ours[b] or any({owners[c], owners[e]} == {owners[a], owners[b]} for c, e, *_ in valleys):
            continue
        summit = min((np.where(side, peaks, -np.inf).argmax() for side in (ours, theirs)), key=peaks.__getitem__)
        direction = np.linalg.solve(covariances[a] + covariances[b], means[b] - means[a])
        marks = np.array([means[a], place, means[b]]) @ direction
        near = np.abs((scores @ direction)[:, None] - marks) < (marks[2] - marks[0]) / 6
        first, between, second = r[:, ours | theirs].sum(1) @ near
        clarity, size = _contrast(min(first, second), between), min(sizes[ours].sum(), sizes[theirs].sum())
        if peaks[summit] - level > _DEEP:
            wanted = np.maximum(np.minimum(size * 0.7, [15, max(35, size / 16)]), 1).astype(int)
            radii = tree.query(means[summit] @ whitener, wanted)[0]
            small, large = (len(tree.query_ball_point(place @ whitener, radius)) for radius in radii)
            # Chance leaves thin spots along a long group, so the small ball counts only when it is empty.
            clarity = max(clarity, _contrast(wanted[0], 0) * (small == 0), _contrast(wanted[1], large))
        if peaks[summit] - level > _SHALLOW and clarity > _CLEAR:
            valleys.append((a, b, level, clarity))
        else:
            owners[theirs] = owners[a]

    owners = np.unique(owners, return_inverse=True)[1]
    clarities, shores = np.full(owners.max() + 1, np.inf), np.full(owners.max() + 1, -np.inf)
    for a, b, level, clarity in valleys:
        sides = owners[[a, b]]
        clarities[sides], shores[sides] = np.minimum(clarities[sides], clarity), np.maximum(shores[sides], level)
    z = owners[r.argmax(1)]
    if owners.any():
        z = _uphill(z, tree, height(scores), shores)
    kept, z = np.unique(z, return_inverse=True)
    return Groups(z, clarities[kept])


def _contrast(more: float, fewer: float) -> float:
    """The difference between two Poisson counts, in standard errors."""
    return float(np.sqrt(2 * more) - np.sqrt(2 * fewer))


def _uphill(z: np.ndarray, tree: KDTree, heights: np.ndarray, shores: np.ndarray) -> np.ndarray:
    """Rows below their group's highest pass follow their nearest higher neighbour.

    One broad piece often holds the stragglers of several groups.
    """
    z, low = z.copy(), np.flatnonzero(heights < shores[z] + 1)
    low = low[np.argsort(-heights[low])]
    for row, near in zip(low, tree.query(tree.data[low], min(30, len(z)))[1], strict=True):
        if len(higher := near[heights[near] > heights[row]]):
            z[row] = z[higher[0]]
    return z
