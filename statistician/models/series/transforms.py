"""The scales on which a series may be modelled, and the limits that its values cannot pass."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from statistician.data.names import hint, says_degrees, says_percent
from statistician.errors import InputError
from statistician.models.series.options import Options

SMALL_COUNT = 50  # larger counts are as well described by a normal curve on some scale
_AGAINST_NAME = 3.0  # nats of prior against a scale whose limit the column's name speaks against
_AGAINST_DEGREES = 0.25  # and for each temperature: their zero is arbitrary, yet skew wins a log a little on each
_HELD_BACK = 1.0  # nats of evidence that a share's ceiling needs from the values


@dataclass(frozen=True)
class Scale:
    """z = (g(y) − centre)/spread, where g is the named transform of y − low, and of high − y for the logit."""

    name: Literal["none", "log", "boxcox", "logit"]
    power: float = 1.0
    low: float = 0.0
    high: float = 0.0
    centre: float = 0.0
    spread: float = 1.0
    cost: float = 0.0  # nats of prior against this scale
    margin: float = (
        0.0  # above zero for a link, which maps a rate or a chance: a value on its limit is shown this far in
    )

    @property
    def is_link(self) -> bool:
        return self.margin > 0

    @property
    def is_sparse(self) -> bool:
        """Whether it links few events, from which growth is hard to tell and unwise to extend."""
        return self.is_link and self.centre < np.log(SMALL_COUNT)

    def observed(self, y: np.ndarray) -> np.ndarray:
        """The values as a likelihood takes them."""
        return y if self.is_link else self.transform(y)

    def transform(self, y: np.ndarray) -> np.ndarray:
        """g(y)."""
        if self.name == "none":
            return y
        if self.is_link:
            y = np.clip(y, self.margin, self.high - self.margin if self.name == "logit" else None)
        if self.name == "boxcox":
            return ((y - self.low) ** self.power - 1) / self.power
        return np.log(y - self.low) - (np.log(self.high - y) if self.name == "logit" else 0.0)

    def standardise(self, y: np.ndarray) -> np.ndarray:
        return (self.transform(y) - self.centre) / self.spread

    def restore(self, z: np.ndarray) -> np.ndarray:
        g = self.centre + self.spread * np.asarray(z)
        if self.name == "none":
            return g
        if self.name == "boxcox":
            return self.low + np.maximum(self.power * g + 1, 0) ** (1 / self.power)
        if self.name == "log":
            return self.low + np.exp(np.minimum(g, 600))
        return self.low + (self.high - self.low) * expit(g)

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """log dz/dy: what makes likelihoods on different scales comparable."""
        if self.name == "none" or self.is_link:
            return np.full(len(y), -np.log(self.spread))
        slope = (self.power - 1) * np.log(y - self.low) - np.log(self.spread)
        return slope + np.log((self.high - self.low) / (self.high - y)) if self.name == "logit" else slope

    @property
    def is_proportional(self) -> bool:
        """Whether effects grow with the level, so that percentages describe them best."""
        return self.name in ("log", "boxcox") and self.low == 0


@dataclass(frozen=True)
class Bounds:
    low: float | None = None
    high: float | None = None
    reason: Literal["none", "given", "name", "amount", "counts", "zeros", "scale", "share", "binary", "running"] = (
        "none"
    )

    def clip(self, y: np.ndarray) -> np.ndarray:
        return np.clip(y, -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high)


def candidate_scales(name: str, y: np.ndarray, options: Options, has_link: bool) -> list[Scale]:
    """The scales to search over, the plainest first. With a link to model zeros, no scale is bent around them."""
    _check_bounds(y, options)
    # A value on its limit has no logarithm, so the limit moves out by the smallest distance seen.
    low = 0.0 if y.min() != 0 else -float(y[y > 0].min())
    named: dict[str, list[Scale]] = {"none": [Scale("none")], "log": [], "boxcox": [], "logit": []}
    if y.min() >= 0:
        doubt = _doubt(name, y) if hint(name) == "signed" and not options.bounds else 0.0
        named["log"] = [Scale("log", 0.0, low, cost=1.0 + doubt)]
        powers = (0.25, 0.5, 0.75) if options.transform == "boxcox" else (0.5,)
        named["boxcox"] = [Scale("boxcox", power, low * 3 / 8, cost=2.0 + doubt) for power in powers]
    if limits := _share_limits(name, y, options):
        bottom, top, cost = limits
        margin = min(y[y > bottom].min() - bottom, top - y[y < top].max()) / 2 * (y.min() == bottom or y.max() == top)
        named["logit"] = [Scale("logit", 0.0, bottom - margin, top + margin, cost=cost)]
    if options.transform != "auto":
        if not named[options.transform]:
            needs = "--bounds LOW,HIGH" if options.transform == "logit" else f"values of zero or more, not {y.min():g}"
            raise InputError(f"--transform {options.transform} needs {needs}.")
        return [_standardised(scale, y) for scale in named[options.transform]]
    floor = options.bounds[0] if options.bounds else 0.0
    if floor is None or floor < 0:
        named["log"] = named["boxcox"] = []
    if has_link and y.min() == 0:
        named = {"none": named["none"]}
    if options.kind == "price" and y.min() > 0 and named["log"]:
        named = {"log": named["log"]}
    return [_standardised(scale, y) for scales in named.values() for scale in scales]


def infer_bounds(name: str, y: np.ndarray, options: Options, favoured: Scale | None) -> Bounds:
    """The limits for forecasts. `favoured` is the scale that clearly beat the raw one, if any did."""
    if options.bounds:
        return Bounds(*options.bounds, "given")
    if options.kind == "cumulative":
        return Bounds(0.0, None, "running")
    if np.isin(y, (0, 1)).all():
        return Bounds(0.0, 1.0, "binary")
    suggested = hint(name)
    if limits := _share_limits(name, y, options):
        bottom, top, _ = limits
        on_top = np.sum(y == top) > (4 if suggested in ("amount", "signed") else 1)
        # Far below its top, the logit is only a log.
        fits = favoured and favoured.name == "logit" and (y.max() > top / 2 or options.transform == "logit")
        if (
            on_top
            or fits
            or options.kind == "share"
            or (_named_share(name, top) and _crossings_expected(top - y) > _HELD_BACK)
        ):
            return Bounds(bottom, top, "share")
    if favoured:
        return Bounds(0.0, None, "scale" if y.min() > 0 else "zeros" if np.any(y % 1) else "counts")
    if y.min() < 0:
        return Bounds()
    # A quantity free to cross zero would have done so, if it came this close this often.
    near = np.sum(y < 0.25 * y.std())
    if suggested == "signed":
        return Bounds(0.0, None, "zeros") if near >= max(6, len(y) / 8) or np.sum(y == 0) > 2 else Bounds()
    if np.all(y % 1 == 0):
        return Bounds(0.0, None, "counts")
    if near >= max(3, len(y) / 20) or _crossings_expected(y) > _HELD_BACK:
        return Bounds(0.0, None, "zeros")
    return Bounds(0.0, None, "amount") if suggested != "none" and 2 * y.min() <= y.max() else Bounds()


def is_small_count(y: np.ndarray) -> bool:
    return bool(np.all(y % 1 == 0) and y.min() >= 0 and np.median(y) <= 10)


def _share_limits(name: str, y: np.ndarray, options: Options) -> tuple[float, float, float] | None:
    """The range of a share, and the prior cost of believing it."""
    if options.bounds:
        low, high = options.bounds
        return None if low is None or high is None else (low, high, 0.0)
    top = 1.0 if y.max() <= 1 and (_crowds(1 - y) or not says_percent(name)) else 100.0
    if y.min() < 0 or y.max() > top:
        return None
    if options.transform == "logit" or options.kind == "share" or _named_share(name, top):
        return 0.0, top, 0.0
    return (0.0, top, 2.0 + _doubt(name, y) * (hint(name) in ("amount", "signed"))) if _crowds(top - y) else None


def _doubt(name: str, y: np.ndarray) -> float:
    return _AGAINST_NAME + _AGAINST_DEGREES * min(len(y), 1_000) * says_degrees(name)


def _named_share(name: str, top: float) -> bool:
    """A percentage may be written as a fraction, but its name is then no reason to stop at 1."""
    return hint(name) == "share" and not (top == 1 and says_percent(name))


def _crowds(gaps: np.ndarray) -> bool:
    """`gaps` (n,) are the values' distances from a limit."""
    return bool(np.sum(gaps < 0.5 * gaps.std()) >= 3)


def _crossings_expected(gaps: np.ndarray) -> float:
    """Σₜ P(step > gapₜ), for a step of either sign and of a size drawn from the series' own.

    If nothing held the values back, the chance that none crossed is about exp(−this), so it is the evidence in nats.
    """
    steps = np.sort(np.abs(np.diff(gaps)))
    return float(np.sum(1 - np.searchsorted(steps, gaps[:-1], "right") / len(steps)) / 2)


def _check_bounds(y: np.ndarray, options: Options) -> None:
    outside = y != Bounds(*(options.bounds or (None, None))).clip(y)
    if outside.any():
        raise InputError(f"The values run from {y.min():g} to {y.max():g}, so some lie outside --bounds.")


def _standardised(scale: Scale, y: np.ndarray) -> Scale:
    """Centre and spread come from winsorised values, so that a gross outlier does not set the priors."""
    g = scale.transform(y)
    trim = max(1, len(g) // 40)
    bulk = np.clip(g, *np.sort(g)[[trim, -trim - 1]])
    bulk = bulk if np.ptp(bulk) > 0 else g
    reach = np.ptp(bulk)  # dividing first keeps squares of huge or tiny values in range
    return replace(scale, centre=float(bulk.mean()), spread=float(((bulk - bulk.mean()) / reach).std() * reach))
