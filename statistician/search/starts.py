"""First guesses for a mixture."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

_DONORS, _CHUNK = 2000, 2000


def k_means(features: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(T, at most `count`): k-means, from centres that are drawn far apart (k-means++)."""
    centres = features[rng.integers(len(features), size=1)]
    distances = np.full(len(features), np.inf)
    for _ in range(count - 1):
        distances = np.minimum(distances, np.sum((features - centres[-1]) ** 2, axis=1) + 1e-12)
        centres = np.vstack([centres, rng.choice(features, p=distances / distances.sum())])
    z = vq(features, kmeans(features, centres, thresh=1e-3)[0])[0] if count > 1 else np.zeros(len(features))
    return 1.0 * (z[:, None] == np.unique(z))


def filled_from_neighbours(y: np.ndarray) -> np.ndarray:
    """A gap is guessed from the nearest row that has that cell. An average would put rows between the groups."""
    known, filled = ~np.isnan(y), np.nan_to_num(y)
    donors = np.arange(0, len(y), -(-len(y) // _DONORS))
    theirs, has, needy = filled[donors], 1.0 * known[donors], np.flatnonzero(~known.all(1))
    for rows in np.array_split(needy, len(needy) // _CHUNK + 1):
        ours, mask = filled[rows], 1.0 * known[rows]
        distances = (ours**2 @ has.T - 2 * ours @ theirs.T + mask @ theirs.T**2 + 1) / (mask @ has.T + 0.1)
        for column in np.flatnonzero(~mask.all(0) & has.any(0)):
            gaps, able = mask[:, column] == 0, has[:, column] > 0
            filled[rows[gaps], column] = theirs[able, column][distances[gaps][:, able].argmin(1)]
    return filled
