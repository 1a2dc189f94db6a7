"""What depth changes: functions drawn from a shallow and a deep model, and their predictions where they differ most."""

import numpy as np
from scipy.signal import find_peaks

from statistician.facts.regression import Samples
from statistician.gp.tabular.posterior import Posterior
from statistician.models.regress.fitted import Units
from statistician.models.regress.layers import DeepModel
from statistician.models.regress.mixtures import Mixture

_DRAWS, _GRID, _HEIGHTS = 12, 160, 200


def samples(shallow: Posterior, deep: DeepModel, column: int, span: np.ndarray, units: Units, seed: int) -> Samples:
    x, rng = shallow.rows.x[:2000], np.random.default_rng(seed)
    others = np.delete(x, column, axis=1)
    typical = x[[np.abs(others - np.median(others, axis=0)).sum(1).argmin()]]
    grid = np.linspace(span[0], span[-1], _GRID)
    paths = np.array([model.averages(typical, [column], grid[:, None], _DRAWS, rng) for model in (shallow, deep)])

    along = np.repeat(typical, _GRID, axis=0)
    along[:, column] = grid
    pairs = (shallow.predictive(along, 1), deep.predictive(along, 200))
    mixtures = [Mixture(means, np.sqrt(variances)) for means, variances in pairs]
    at = int(np.argmax(mixtures[1].sd / mixtures[0].sd))
    there = [mixture.take(np.full(_HEIGHTS, at)) for mixture in mixtures]
    ends = [mixture.take(slice(1)).quantile(share)[0] for mixture in there for share in (0.001, 0.999)]
    y = np.linspace(min(ends), max(ends), _HEIGHTS)
    densities = np.exp([mixture.log_density(y) for mixture in there])
    heights, found = find_peaks(densities[1], prominence=0.15 * densities[1].max())
    return Samples(
        column=column, depth=deep.depth, x=units.original(grid, column), paths=units.original(paths),
        at=units.original(grid, column)[at], y=units.original(y), densities=densities / units.scales[-1],
        peaks=max(int(np.sum(found["prominences"] > 0.6 * densities[1, heights])), 1),
    )  # fmt: skip
