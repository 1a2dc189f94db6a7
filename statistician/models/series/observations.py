"""Which likelihoods a series may have, and the normal sites that stand in for one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statistician.errors import InputError
from statistician.gp.likelihoods import AnyLikelihood, Bernoulli, NegativeBinomial, Normal, Tweedie
from statistician.models.series.options import Options
from statistician.models.series.transforms import SMALL_COUNT, Scale

_OFTEN = 0.1  # the share of zeros from which they are a value of their own
_POWERS = (1.5, 1.1)  # Tweedie's: amounts of any size, and amounts of about one size


class Link(NamedTuple):
    """A likelihood whose latent function is not on a scale of the values themselves."""

    scale: Scale
    likelihood: AnyLikelihood


@dataclass(frozen=True, eq=False)
class Sites:
    """One for each row of the series, as in `gp.propagation`, on the scale before it is standardised."""

    likelihood: AnyLikelihood
    mean: np.ndarray
    variance: np.ndarray
    log_scale: np.ndarray  # NaN where the site is only a guess

    @staticmethod
    def guessed(likelihood: AnyLikelihood, scale: Scale, values: np.ndarray, earlier: "Sites | None" = None) -> "Sites":
        """`earlier` are those of the first rows."""
        mean, variance = (np.array(part) for part in likelihood.guess(scale.observed(values)))
        if earlier:
            mean[: len(earlier.mean)], variance[: len(earlier.mean)] = earlier.mean, earlier.variance
        return Sites(likelihood, mean, variance, np.full(len(values), np.nan))

    @property
    def family(self) -> tuple[type, float]:
        return type(self.likelihood), self.likelihood.shape

    def at(self, rows: np.ndarray) -> Normal:
        return Normal(self.mean[rows], self.variance[rows])


def candidate_links(y: np.ndarray, options: Options) -> list[Link]:
    """Unasked, they are left out where an option speaks of a normal likelihood's scale, kernel or score."""
    asked, is_binary = options.likelihood, bool(np.isin(y, (0, 1)).all())
    if asked == "binary" and not is_binary:
        raise InputError(f"--likelihood binary needs values of 0 and 1 alone, not {y[~np.isin(y, (0, 1))][0]:g}.")
    if asked == "count" and y.min() < 0:
        raise InputError(f"--likelihood count needs values of zero or more, not {y.min():g}.")
    is_free = asked == "auto" and (options.transform, options.kernel, options.criterion) == ("auto", None, "evidence")
    mean, variance = float(y.mean()), float(y.var())
    if is_binary and (is_free or asked == "binary"):
        scale = Scale("logit", 0.0, 0.0, 1.0, float(np.log(mean / (1 - mean))), 3.0, margin=0.05)
        return [Link(scale, Bernoulli())]
    if y.min() < 0 or not (is_free or asked == "count"):
        return []
    positive, is_whole, likelihoods = y[y > 0], not np.any(y % 1), list[AnyLikelihood]()
    has_zeros = np.sum(y == 0) >= max(3, _OFTEN * len(y))
    if is_whole and (np.median(y) <= SMALL_COUNT or has_zeros or asked == "count"):
        likelihoods.append(NegativeBinomial(max(variance - mean, 0.1 * mean) / mean**2 / 2, 1e-3 / float(y.max())))
    # A density stands in for a probability only where the amounts are large beside their last digit.
    if (has_zeros and not (is_whole and np.median(positive) < 10)) or (asked == "count" and not is_whole):
        digit = float(np.diff(np.unique(y)).min())
        for power in _POWERS:
            least = digit**2 / 12 / float(np.median(positive)) ** power
            likelihoods.append(Tweedie(max(variance / mean**power / 2, least), least, power, digit))
    spread = float(np.sqrt(np.log1p(variance / mean**2)))
    scale = Scale("log", 0.0, centre=float(np.log(mean)), spread=spread, margin=float(positive.min()) / 2)
    return [Link(scale, likelihood) for likelihood in likelihoods]
