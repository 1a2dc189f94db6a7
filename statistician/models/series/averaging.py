"""From the search's models to the ensemble that forecasts: weights, parameter draws and bounds."""

import math

import numpy as np

from statistician.gp.likelihood import evaluate, pose
from statistician.gp.optimiser import penalty
from statistician.models.series.fitting import Fit
from statistician.models.series.forecasting import Ensemble, Member
from statistician.models.series.scales import infer_bounds
from statistician.models.series.search import Found
from statistician.models.series.workspace import Workspace
from statistician.search.workers import Mapper

# Every model is somewhat wrong, so evidence overstates how much better the best one will forecast.
_TEMPERATURE = 4.0
# For a hedge with and without drift: its share of the forecast if it fits as well as the best, and the nats per
# observation over which that share decays.
_HEDGES = {True: (0.3, 2.0), False: (0.15, 0.5)}
_MODELS = 20
_CLEAR_SCALE = 3.0  # nats by which a transformed scale must win to show that the values have a limit


def forecast_weights(found: Found, space: Workspace) -> dict[Fit, float]:
    n, best = len(space.series.x), found.models[0].score
    chosen = found.models[: _MODELS if n <= 500 else _MODELS // 2]
    tempered = np.exp((best - np.array([fit.score for fit in chosen])) / _TEMPERATURE)
    # A hedge is judged by its fit per observation: a longer past makes the future no less likely to differ from it.
    terms = [_HEDGES[any(t.names == ("LIN",) and not t.gates for t in fit.model.form.terms)] for fit in found.hedges]
    gaps = [max(fit.score - best, 0) / n for fit in found.hedges]
    hedged = [share * math.exp(-gap / decay) for (share, decay), gap in zip(terms, gaps, strict=True)]
    shares = np.array([*(tempered / tempered.sum() * (1 - sum(hedged))), *hedged])
    shares[shares < 0.004] = 0
    return {fit: float(share) for fit, share in zip([*chosen, *found.hedges], shares / shares.sum(), strict=True) if share}


def build_ensemble(found: Found, space: Workspace, mapper: Mapper = map) -> Ensemble:
    series, fits, weights = space.series, found.models, forecast_weights(found, space)
    best = fits[0]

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
