"""Words for tables that run through time."""

from statistician.data.time.axis import DAYS_PER_YEAR, Axis
from statistician.describe.numbers import count, percent
from statistician.facts.forecasts import Backtest

_CALENDAR = (("year", DAYS_PER_YEAR), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440), ("second", 1 / 86400))


def length(axis: Axis, duration: float, digits: int = 3) -> str:
    """A duration in the axis's unit."""
    if not axis.is_calendar:
        return count(float(f"{duration:.{digits}g}"), axis.unit)
    units = (_CALENDAR[0], ("month", DAYS_PER_YEAR / 12)) if axis.kind == "month" else _CALENDAR
    unit, days = next((own for own in units if duration >= 0.98 * own[1]), units[-1])
    return count(float(f"{duration / days:.{digits}g}"), unit)


def backtest_verdict(test: Backtest, rows: str) -> str:
    ratio = test.rmse / max(test.naive_rmse, 1e-12)
    verdict = f"{percent(abs(ratio - 1))} {'smaller' if ratio < 1 else 'larger'} than"
    return (
        f"On {rows}, the forecast's error was {'about the same as' if abs(ratio - 1) < 0.05 else verdict} a naive "
        f"one's, and its 95% intervals held {percent(test.coverage)} of the values."
        + " Treat them as too narrow."
        * (test.coverage < 0.85)
    )
