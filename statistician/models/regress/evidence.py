"""Which columns matter to the target's level, and which to its scatter."""

from functools import partial

import numpy as np
from scipy.special import expit, ndtr
from scipy.stats import rankdata

from statistician.facts.regression import Scatter
from statistician.gp.tabular.posterior import Posterior
from statistician.models.regress.contest import Contest, Entry
from statistician.models.regress.fitted import Units
from statistician.search.comparison import paired_gain
from statistician.search.tabular.fitting import fit
from statistician.search.tabular.moves import chance_of_fit

_ODDS_PAID = np.log(9)  # which a structure's score charges for each column
_NEGLIGIBLE = 0.003  # an error, in the target's deviations, that the noise's lower bound could explain
_LEAST_GAIN, _LEVEL = 0.005, 0.01


def columns_of_grammar(contest: Contest, posterior: Posterior) -> dict[int, float]:
    """Each column's probability, from the score of the structure when it is refitted without that column."""
    structure, columns = posterior.structure, sorted(posterior.structure.columns - set(contest.faint))
    for column in contest.faint:
        structure = structure.without(column)
    refit = partial(fit, blocks=[contest.sample(contest.rows)], steps=6)
    whole, *others = contest.mapper(refit, [structure, *map(structure.without, columns)])
    odds = {column: other.score - whole.score + _ODDS_PAID for column, other in zip(columns, others, strict=True)}
    return {column: float(expit(own)) for column, own in odds.items()} | contest.faint


def columns_of_deep(contest: Contest, entry: Entry) -> dict[int, float]:
    """Those whose shuffling clearly harms the held-out predictions, with one less the corrected p-value."""
    held_out, width = contest.held_out, contest.x.shape[1]

    def log_densities(column: int | None) -> np.ndarray:
        x = contest.x[: len(held_out)].copy()
        if column is not None:
            x[:, column] = np.roll(x[:, column], 1)
        return contest.predictions(entry.models, x, 25).widened(entry.check.tails).log_density(contest.rows.y[held_out])

    intact, *shuffled = contest.mapper(log_densities, [None, *range(width)])
    gains = [paired_gain(intact, own) for own in shuffled]
    doubts = [width * ndtr(-gain / error) if gain > _LEAST_GAIN else 1.0 for gain, error in gains]
    return {column: float(1 - doubt) for column, doubt in enumerate(doubts) if doubt < _LEVEL}


def scatters(posterior: Posterior, units: Units) -> list[Scatter]:
    """The structure's spreads that the errors bear out when each column is looked at alone."""
    rows, found = posterior.rows, []
    errors = posterior.left_out_residuals() if posterior.structure.spreads else rows.y
    complete = ~rows.gaps.any(1)  # a guessed cell adds errors of its own
    for spread in posterior.structure.spreads if complete.sum() > 20 else ():
        basis, sizes = spread.basis(rows.x[complete]), np.abs(errors[complete])
        doubt, counts = len(rows.levels) * chance_of_fit(basis, rankdata(sizes)), basis.sum(0)
        typical = np.where(counts >= 5, sizes @ basis / np.maximum(counts, 1), np.nan)
        if doubt > _LEVEL or not np.nanmin(typical, initial=np.inf) > 0 or np.all(np.isnan(typical)):
            continue
        widest, narrowest = int(np.nanargmax(typical)), int(np.nanargmin(typical))
        # The size of a Gaussian error has a deviation of 0.76 times its mean.
        ratio, margin = (
            typical[widest] / typical[narrowest],
            np.exp(1.96 * 0.76 * np.sqrt(np.sum(1 / counts[[widest, narrowest]]))),
        )
        if ratio > max(1.3, margin) and typical[widest] > _NEGLIGIBLE:
            at = units.original(np.array(spread.knots), spread.column)
            found.append(
                Scatter(column=spread.column, widest=at[widest], narrowest=at[narrowest], probability=1 - doubt,
                        size=ratio, low=ratio / margin, high=ratio * margin, unit="times")
            )  # fmt: skip
    return sorted(found, key=lambda scatter: -scatter.low)
