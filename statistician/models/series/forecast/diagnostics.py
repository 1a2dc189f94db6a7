"""Model checks. If the model is right, its standardised one-step errors are independent standard normals."""

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri

from statistician.facts.series import Check, Diagnostics
from statistician.models.series.findings.averaging import FittedModel

_SIMULATIONS = 999
_MOST_SIMULATED = 2_000


def one_step_errors(fitted: FittedModel, rng: np.random.Generator) -> np.ndarray:
    """Standard normal if the model is right. Under sites they are randomised quantile residuals (Dunn and Smyth, 1996).

    A value's rank among draws from its own prediction, with ties broken at random, is exactly uniform.
    """
    posterior, sites, scale = fitted.posterior, fitted.model.sites, fitted.scale
    if not sites:
        return posterior.innovations
    mean = posterior.y - posterior.innovations * posterior.step_sd
    sd = np.sqrt(np.maximum(posterior.step_sd**2 - posterior.background.row_noise, 0))
    count = max(9, min(199, 500_000 // len(mean)))
    draws = sites.likelihood.sample(scale.centre + scale.spread * rng.normal(mean, sd, (count, len(mean))), rng)
    values = scale.observed(np.delete(fitted.series.values, fitted.model.dropped))
    below, ties = np.sum(draws < values, axis=0), np.sum(draws == values, axis=0)
    return ndtri((below + (ties + 1) * rng.uniform(1e-9, 1 - 1e-9, len(mean))) / (count + 1))


def diagnose(innovations: np.ndarray, season: float, rng: np.random.Generator) -> Diagnostics:
    errors = innovations[1:]  # the first is predicted from nothing
    errors = (errors - errors.mean()) / max(errors.std(), 1e-300)
    n = len(errors)

    lags = np.arange(1, max(2, min(n // 4, max(24, 2 * round(min(season, 30))))) + 1)
    autocorrelation = np.array([errors[lag:] @ errors[:-lag] for lag in lags]) / n
    ljung_box = chdtrc(len(lags), n * (n + 2) * np.sum(autocorrelation**2 / (n - lags)))

    frequencies = np.arange(1, (n + 1) // 2)
    power = np.abs(np.fft.rfft(errors)[frequencies]) ** 2
    power, m = power / max(power.mean(), 1e-300), len(frequencies)
    fisher = m * max(1 - power.max() / m, 0) ** (m - 1)  # the first term of Fisher's series bounds it from above

    some = errors if n <= _MOST_SIMULATED else rng.choice(errors, _MOST_SIMULATED, replace=False)
    some = np.sort((some - some.mean()) / max(some.std(), 1e-300))
    expected = ndtri((np.arange(len(some)) + 0.625) / (len(some) + 0.25))
    simulated = np.sort(rng.standard_normal((_SIMULATIONS, len(some))), axis=1)
    simulated = (simulated - simulated.mean(axis=1, keepdims=True)) / simulated.std(axis=1, keepdims=True)
    shapiro_francia = (1 + np.sum(simulated @ expected <= some @ expected)) / (1 + _SIMULATIONS)

    corrected = holm(np.array([ljung_box, fisher, shapiro_francia, _levene(errors)])).tolist()
    names = ("autocorrelation", "periodogram", "normality", "spread")
    return Diagnostics(
        checks=tuple(Check(name=name, p_value=p) for name, p in zip(names, corrected, strict=True)),  # type: ignore[arg-type]
        autocorrelation=autocorrelation,
        autocorrelation_limit=float(ndtri(1 - 0.025 / len(lags)) / np.sqrt(n)),
        periodogram=np.array([n / frequencies, power]),
        periodogram_limit=float(m * (1 - (0.05 / m) ** (1 / max(m - 1, 1)))),
        quantiles=np.array([expected, some, *np.quantile(simulated, [0.005, 0.995], axis=0)]),
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    """p-values that hold for the whole family of tests."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1.0)


def _levene(errors: np.ndarray) -> float:
    """Whether the three thirds of the series differ in the size of their errors."""
    sizes = np.abs(errors - np.median(errors))
    thirds = np.array_split(sizes, 3)
    between = sum(len(third) * (third.mean() - sizes.mean()) ** 2 for third in thirds) / 2
    within = sum(len(third) * third.var() for third in thirds) / (len(sizes) - 3)
    return float(fdtrc(2, len(sizes) - 3, between / max(within, 1e-300)))
