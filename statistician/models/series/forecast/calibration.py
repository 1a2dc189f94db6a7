"""Widening a long series' bands until they hold 95% of its own past errors.

The likelihood judges a model one step ahead, and a forecast must reach further.
"""

import numpy as np

from statistician.gp.inference import predict
from statistician.gp.plan import Background
from statistician.models.series.findings.averaging import Z95
from statistician.models.series.forecast.horizon import default_horizon
from statistician.models.series.model import MANY_ROWS, Dataset, Model

_HELD = 0.95
_ORIGINS = 24
_MOST = 4.0  # of either factor


def widening(model: Model, data: Dataset) -> tuple[float, float]:
    """Factors of at least 1: on all the variance, and on the part that builds up after the first step."""
    posterior = data.posterior(model)
    shapes = posterior.mean([term for term in model.form.terms if term.is_fixed_shape])
    y = posterior.y - posterior.level - shapes - posterior.coefficients()[0] @ posterior.columns
    x, n = posterior.x, len(y)
    overall = float(np.clip((np.quantile(np.abs(posterior.innovations), _HELD) / Z95) ** 2, 1, _MOST))
    form = model.form.only(term for term in model.form.terms if not term.is_fixed_shape)
    horizon, background = min(default_horizon(data, []), n // 8), Background(1e-12, posterior.background.jitter)
    needed = []
    for origin in np.linspace(n // 2, n - horizon, _ORIGINS).astype(int):
        first = max(origin - MANY_ROWS - 1, 0)
        mean, factor = predict(form, x[first : origin + horizon], y[first:origin], background)
        variance, squares = np.sum(factor**2, axis=1), ((y[origin : origin + horizon] - mean) / Z95) ** 2 / overall
        built = np.maximum(variance - variance[0], 0)
        if np.median(built / variance) > 0.1:
            needed.append(1 + (squares - variance) / np.maximum(built, 1e-9 * variance))
    return overall, float(np.clip(np.quantile(needed, _HELD), 1, _MOST)) if needed else 1.0
