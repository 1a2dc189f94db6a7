"""From the search's models to the ensemble that forecasts: weights, parameter draws and bounds."""

from collections.abc import Sequence

import numpy as np

from statistician.gp.likelihood import evaluate, pose
from statistician.gp.optimiser import penalty
from statistician.models.series.fitting import Fit
from statistician.models.series.forecasting import Ensemble, Member
from statistician.models.series.scales import infer_bounds
from statistician.models.series.workspace import Workspace
from statistician.search.workers import Mapper

# Every model is somewhat wrong, so evidence overstates how much better the best one will forecast.
_TEMPERATURE = 3.0
_MODELS = 20
_CLEAR_SCALE = 3.0  # nats by which a transformed scale must win to show that the values have a limit


def forecast_weights(fits: Sequence[Fit], space: Workspace) -> dict[Fit, float]:
    chosen = fits[: _MODELS if len(space.series.x) <= 500 else _MODELS // 2]
    weights = np.exp((fits[0].score - np.array([fit.score for fit in chosen])) / _TEMPERATURE)
    weights[weights < 0.01] = 0
    return {fit: float(weight) for fit, weight in zip(chosen, weights / weights.sum(), strict=True) if weight}


def build_ensemble(fits: Sequence[Fit], space: Workspace, mapper: Mapper = map) -> Ensemble:
    series, best, weights = space.series, fits[0], forecast_weights(fits, space)

    def members(numbered: tuple[int, Fit]) -> list[Member]:
        number, fit = numbered
        rng = np.random.default_rng([space.options.seed, number])
        draws = [theta for _ in range(1 + int(8 * weights[fit])) for theta in _draw_pair(fit, space, rng)]
        level, jitter = space.view(fit.model).background
        kernels = [fit.packed.unpack(theta).kernel().text(parameters=True) for theta in draws]
        return [
            Member(k, fit.model.scale, fit.model.dropped, level, jitter, weights[fit] / len(draws)) for k in kernels
        ]

    raw = min((fit.score for fit in fits if fit.model.scale.name == "none"), default=np.inf)
    favoured = best.model.scale if raw > best.score + _CLEAR_SCALE else None
    errors = space.posterior(best.model).innovations[1:] if space.intermittent else None
    return Ensemble(
        tuple(member for group in mapper(members, enumerate(weights)) for member in group),
        infer_bounds(series.name, series.values, space.options, favoured),
        () if errors is None else tuple(np.quantile(errors, np.linspace(0, 1, 201)).tolist()),
    )


def _draw_pair(fit: Fit, space: Workspace, rng: np.random.Generator) -> list[np.ndarray]:
    """Two opposite draws from the Laplace approximation, each pulled in if the true posterior falls off faster."""
    view, prior, mode = space.view(fit.model), fit.prior, fit.optimum.theta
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
        allowed = normal @ normal / 2 + 1
        draws.append(mode + (theta - mode) * np.sqrt(allowed / max(rise, allowed)))
    return draws
