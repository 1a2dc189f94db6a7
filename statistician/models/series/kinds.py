"""What the values measure, and a running total's additions."""

from dataclasses import replace

import numpy as np

from statistician.data import names
from statistician.data.options import TOTALS
from statistician.data.series import Series
from statistician.models.series.dynamics import volatility

_RESET = 0.5  # a running total that falls below this share of itself has started again from zero


def infer_kind(series: Series) -> str | None:
    """None where it is unclear. A name is a hint, which the values must bear out."""
    name, y, steps = series.name, series.values, np.diff(series.values)
    if series.aggregate in TOTALS:
        return "flow"
    if _is_running_total(series):
        return "cumulative"
    if y.min() >= 0 and y.max() <= 100 and names.hint(name) == "share":
        return "share"
    # A flow is counted afresh each time, so a high step is followed by a low one. A stock carries over.
    reversal = _correlation(steps) if len(y) > 3 else 0.0
    carries_over = steps.var() < 0.2 * y.var() and reversal > -0.15
    if carries_over and y.min() > 0 and not names.says_flow(name) and (names.says_price(name) or _is_traded(series)):
        return "price"
    if series.aggregate or names.says_level(name):
        return "level"
    if names.says_flow(name):
        return "flow"
    if np.any(y % 1) or y.min() < 0 or y.max() <= 1 or names.hint(name) == "signed":
        return None
    is_steady = y.min() > 0 and np.abs(steps / y[1:]).mean() < 0.03
    # Small whole numbers may be readings, such as wind speeds, unless they are often none.
    is_counted = np.sum(y == 0) > 2 or (reversal < -0.25 and np.median(y) >= 1_000)
    return "level" if carries_over and is_steady else "flow" if is_counted else None


def modelled(series: Series) -> Series:
    """The series itself or, of a running total, what each step added to it."""
    if series.kind != "cumulative":
        return series
    gaps = np.diff(series.x)
    added = additions(series) / np.where(gaps > 0, gaps, 1.0)
    digits = 11 - int(np.log10(max(np.abs(series.values).max(), 1e-100)))  # equal additions must stay equal
    # What was added just before a reset is lost, and so is what rows that are left out added to the next.
    # The first and last rows stay, because they set the span.
    lost = np.setdiff1d(np.append(resets(series) - 1, np.flatnonzero(series.skips)), [0, len(added) - 1])
    return replace(series.tail(1), values=added.round(digits)).take(np.delete(np.arange(len(added)), lost))


def additions(series: Series) -> np.ndarray:
    """(n − 1,): what each row added to a running total."""
    y = series.values
    return np.where(y[1:] < _RESET * y[:-1], y[1:], np.diff(y))


def resets(series: Series) -> np.ndarray:
    """The rows at which a running total had started again."""
    return np.flatnonzero(series.values[1:] < _RESET * series.values[:-1]) + 1


def _is_running_total(series: Series) -> bool:
    """Much else never falls, such as a population. A running total also has a name, resets, or a start from nothing."""
    y, n, restarts = series.values, len(series.values), resets(series) - 1
    steps, is_named = np.delete(np.diff(y), restarts), names.says_running(series.name)
    falls = np.sum(steps < 0) > (n // 50 if is_named else 0)
    if n < 10 or y.min() < 0 or falls or len(restarts) > n / 12 or np.any(np.diff(series.x) == 0):
        return False
    if np.mean(steps > 0) < (0.1 if is_named else 0.3) or np.ptp(steps) <= 1e-6 * steps.max():
        return False
    from_nothing = n >= 30 and y[0] <= y[-1] / 50 and not np.any(y % 1) and not names.says_level(series.name)
    return bool(is_named or (len(restarts) and n >= 20) or from_nothing)


def _is_traded(series: Series) -> bool:
    """Daily or finer returns that cannot be predicted, though their size can."""
    logs, days = np.log(series.values), series.axis.days_per_step
    returns = np.diff(logs)
    if len(logs) < 200 or (days or 0) > 1.5 or not np.any(series.values % 1) or np.abs(returns).mean() > 0.04:
        return False
    return max(abs(_correlation(returns, lag)) for lag in range(1, 25)) < 0.15 and volatility(logs).gain > 8


def _correlation(values: np.ndarray, lag: int = 1) -> float:
    centred = (values - values.mean()) / max(np.abs(values).max(), 1e-300)
    return float(centred[lag:] @ centred[:-lag] / max(centred @ centred, 1e-300))
