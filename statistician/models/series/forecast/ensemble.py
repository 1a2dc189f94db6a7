"""From the search's models to the ensemble that forecasts: weights, parameter draws and bounds."""

import math
from dataclasses import replace

import numpy as np

from statistician.gp.marginal import evaluate, pose
from statistician.gp.optimiser import penalty
from statistician.models.series.forecast.calibration import widening
from statistician.models.series.forecast.predictive import Ensemble, Member
from statistician.models.series.model import MANY_ROWS, Dataset, Model
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS
from statistician.models.series.search.fitting import Fit
from statistician.models.series.search.greedy import Found
from statistician.models.series.transforms import infer_bounds, is_small_count
from statistician.parallel.workers import Mapper

# Every model is somewhat wrong, so evidence overstates how much better the best one will forecast.
_TEMPERATURE = 4.0
_MODELS, _MODEL_ROWS = 20, 6_000  # at most so many models, and so many rows between them
# A hedge's share of the forecast, when it fits as well as the best model. The share decays with its misfit per
# observation, not in total: a longer past does not make the future more likely to resemble it.
_DRIFT_SHARE, _STANDSTILL_SHARE, _HEDGE_DECAY = 0.35, 0.25, 2.0
_SLIGHT = 0.03
_ROUTINE = 3  # outliers, from which more are expected
_RATE_SHARE = 0.5  # for few events, where standing still is the only hedge
_YOUNG = 30  # rows; a trend that has lasted longer is that much less likely to stop now
_HEDGE_STRETCH = 2.0  # hedges also allow for a future that wanders more than the past did
_CLEAR_SCALE = 3.0  # nats by which a transformed scale must win to show that the values have a limit


def forecast_weights(found: Found, data: Dataset) -> dict[Fit, float]:
    n, best = len(data.series.x), found.models[0].score

    def hedge_share(fit: Fit) -> float:
        drifts = any(term.is_line and not term.gates for term in fit.model.form.terms)
        share = _DRIFT_SHARE if drifts else _STANDSTILL_SHARE * min(1, _YOUNG / n)
        share = _RATE_SHARE if fit.model.scale.is_sparse else share
        return share * math.exp(min(best - fit.score, 0) / n / _HEDGE_DECAY)

    alike = [fit for fit in found.models if _shares_sites(fit.start.model, found.models[0].start.model)]
    chosen = alike[: max(1, min(_MODELS, _MODEL_ROWS // n))]
    tempered = np.exp((best - np.array([fit.score for fit in chosen])) / _TEMPERATURE)
    hedged = [hedge_share(fit) for fit in found.hedges]
    shares = np.array([*(tempered / tempered.sum() * (1 - sum(hedged))), *hedged])
    kept = {fit: float(share) for fit, share in zip([*chosen, *found.hedges], shares, strict=True) if share > 0.004}
    return {fit: share / sum(kept.values()) for fit, share in kept.items()}


def build_ensemble(found: Found, data: Dataset, mapper: Mapper = map) -> Ensemble:
    series, fits, weights = data.series, found.models, forecast_weights(found, data)
    best, sites = fits[0], fits[0].model.sites
    is_long = len(series.x) > MANY_ROWS
    overall, later = widening(best.model, data) if is_long and not sites and not best.model.steps else (1.0, 1.0)

    def members(numbered: tuple[int, Fit]) -> list[Member]:
        number, fit = numbered
        forms, stretch = (
            [fit.model.form],
            _HEDGE_STRETCH if fit in found.hedges and not is_long and not best.model.scale.is_link else later,
        )
        # More rows leave little doubt about the parameters, and a slight member's doubt hardly shows.
        if len(series.x) <= EXHAUSTIVE_ROWS and weights[fit] > _SLIGHT:
            rng = np.random.default_rng([data.options.seed, number])
            draws = [theta for _ in range(1 + int(8 * weights[fit])) for theta in _draw_pair(fit, data, rng)]
            forms = [fit.packed.unpack(theta) for theta in draws]
        models = (replace(fit.model, form=form) for form in forms)
        return [member(model, data, weights[fit] / len(forms), stretch, overall) for model in models]

    raw = min((fit.score for fit in fits if fit.model.scale.name == "none"), default=np.inf)
    favoured = best.model.scale if raw > best.score + _CLEAR_SCALE or best.model.scale.is_link else None
    return Ensemble(
        tuple(one for group in mapper(members, enumerate(weights)) for one in group),
        infer_bounds(series.name, series.values, data.options, favoured),
        is_small_count(series.values),
        np.array([sites.mean, sites.variance]) if sites else None,
    )


def member(model: Model, data: Dataset, weight: float = 1.0, stretch: float = 1.0, widened: float = 1.0) -> Member:
    level, jitter, *_ = data.view(model).background
    kernel = model.form.kernel().text(parameters=True)
    return Member(
        kernel, model.scale, model.dropped, level, jitter, weight, stretch, model.drivers, widened,
        model.sites.likelihood if model.sites else None, model.steps, _recurring_misses(model, data),
    )  # fmt: skip


def _recurring_misses(model: Model, data: Dataset) -> tuple[float, ...]:
    """Typical ones, on the standardised scale. One or two are more likely errors in the record."""
    if len(model.outliers) < _ROUTINE:
        return ()
    values, misses = data.series.values[list(model.dropped)], np.array([outlier.miss for outlier in model.outliers])
    scale = model.scale
    if scale.is_link:
        misses = scale.standardise(values) - scale.standardise(values - misses)
    else:
        misses = misses * np.exp(scale.log_slope(values))
    return tuple(np.quantile(misses, np.linspace(0.1, 0.9, 9), method="nearest").tolist())


def _shares_sites(model: Model, best: Model) -> bool:
    if model.sites and best.sites:
        return (model.scale, model.sites.family) == (best.scale, best.sites.family)
    return not model.sites and not best.sites


def _draw_pair(fit: Fit, data: Dataset, rng: np.random.Generator) -> list[np.ndarray]:
    """Two opposite draws from the Laplace approximation, each pulled in if the true posterior falls off faster."""
    view, prior, mode = data.view(fit.model), fit.prior, fit.optimum.theta
    problem, size = pose(fit.packed, view.design, view.y), len(prior.mean)
    normal = rng.standard_normal(size)
    values, vectors = np.linalg.eigh(fit.curvature)
    step = vectors @ (vectors.T @ normal / np.sqrt(np.maximum(values, 0.25)))
    at_mode = fit.optimum.at.nll + penalty(prior, mode)
    draws = []
    for sign in (1, -1):
        theta = mode.copy()
        theta[:size] = np.clip(mode[:size] + sign * step, prior.lower, prior.upper)
        rise = evaluate(problem, theta, -np.inf, False).nll + penalty(prior, theta) - at_mode
        allowed = float(normal @ normal) / 2 + 1
        draws.append(mode + (theta - mode) * np.sqrt(allowed / max(rise, allowed)))
    return draws
