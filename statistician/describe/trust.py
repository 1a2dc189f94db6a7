"""How far to trust a result: the backtest, the checks, the scale and the bounds, in words."""

from statistician.data.series import Series
from statistician.describe.numbers import count, join, number, percent
from statistician.describe.voice import Voice
from statistician.facts.series import Backtest, Check, Limits, SeriesFacts

SCALE_NAMES = {"none": "raw", "log": "log", "boxcox": "Box–Cox", "logit": "logit"}
_TIE = 0.03
_CHECKS = {
    "autocorrelation": (
        "No error helps to predict a later one.",
        "The errors are related over time, so some structure is missing.",
    ),
    "periodogram": ("No cycle is left in the errors.", "A cycle is left in the errors."),
    "normality": (
        "The errors follow a normal curve.",
        "The errors do not follow a normal curve, so the bands are only approximate.",
    ),
    "spread": ("The errors keep the same size.", "The errors are larger in some stretches than the model allows for."),
}
_FLOOR_REASONS = {
    "name": "the column's name suggests an amount",  # only in saved results
    "amount": "the name suggests an amount, and the values range widely without crossing zero",
    "counts": "the values are whole numbers, none negative",
    "zeros": "the values often come close to zero and never cross it",
    "scale": "the values are positive, and their swings grow with their level",
    "share": "the values look like shares",
    "binary": "every value is 0 or 1",
}


def seasonal_baseline(backtest: Backtest, voice: Voice) -> str:
    cycle = next((name for name, steps in voice.axis.cycles.items() if steps == backtest.season), None)
    return f"repeating the previous {cycle or 'cycle'}"


def naive_error(backtest: Backtest) -> float:
    """The error of the better naive forecast."""
    return min(error for error in (backtest.naive_error, backtest.seasonal_error) if error is not None)


def _is_tie(backtest: Backtest, voice: Voice) -> bool:
    baseline = naive_error(backtest)
    return abs(backtest.error - baseline) <= _TIE * baseline + 1e-4 * float(voice.series.values.std())


def _is_exact(backtest: Backtest, voice: Voice) -> bool:
    """Beside both the whole chart and the values that were forecast."""
    tested = voice.series.values[[row for trial in backtest.trials for row in trial.rows]]
    return max(backtest.error, naive_error(backtest)) <= min(voice.resolution, abs(tested).mean() / 50)


def _is_too_narrow(backtest: Backtest) -> bool:
    misses = backtest.n - backtest.inside95
    return misses > max(0.15 * backtest.n, 1)


def brief_backtest(backtest: Backtest, voice: Voice) -> str:
    baseline = naive_error(backtest)
    if _is_tie(backtest, voice) or _is_exact(backtest, voice):
        return "No better than naive"
    return f"Error {percent(1 - backtest.error / baseline)} below naive" if backtest.error < baseline else "Naive won"


def describe_backtest(backtest: Backtest, voice: Voice) -> str:
    baseline = naive_error(backtest)
    name = "repeating the last value" if baseline == backtest.naive_error else seasonal_baseline(backtest, voice)
    ahead = f"{voice.steps(backtest.horizon)} ahead"
    trials = f"In {count(len(backtest.trials), 'backtest')}, {'up to ' * (backtest.horizon > 1)}{ahead},"
    if _is_exact(backtest, voice):
        verdict = f"{trials} the forecast was almost exact, as was simply {name}"
    elif _is_tie(backtest, voice):
        verdict = f"{trials} the forecast did no better than simply {name}"
    elif backtest.error < baseline:
        gain = 1 - backtest.error / baseline
        verdict = f"{trials} the error was {'over 99%' if gain > 0.99 else percent(gain)} below that of {name}"
    else:
        loss = f"{percent(backtest.error / baseline - 1)} larger" if backtest.error < 10 * baseline else "far larger"
        verdict = f"{trials} the naive forecast won: the model's error was {loss} than that of simply {name}"
    text = f"{verdict}, and {backtest.inside95:,} of {count(backtest.n, 'value')} fell inside the 95% band."
    if _is_too_narrow(backtest):
        missed = [trial for trial in backtest.trials if trial.inside95 < 0.8 * len(trial.rows)]
        if len(missed) == 1 < len(backtest.trials):
            return f"{text} Most misses came after {voice.when(missed[0].origin)}."
        text += " That is too few, so take the band as too narrow."
    return text


def describe_trust(backtest: Backtest | None, voice: Voice) -> str:
    """One verdict, and the backtest that it comes from."""
    if backtest is None:
        return describe_no_backtest(voice)
    held, baseline = backtest.inside95 / backtest.n, naive_error(backtest)
    if _is_too_narrow(backtest):
        verdict = "Only as a rough guide."
    elif backtest.error > (1 - _TIE) * baseline and not _is_exact(backtest, voice):
        verdict = "Rely on the range, not on its middle."
    else:
        is_clear = backtest.error <= 0.9 * baseline or _is_exact(backtest, voice)
        verdict = "It tested well." if is_clear and held >= 0.88 and backtest.n >= 12 else "It tested fairly well."
    return f"{verdict} {backtest.text}"


def describe_forecast(facts: SeriesFacts) -> str:
    if facts.model.solver == "semiseparable":
        return "The forecast comes from the best model. It does not allow for a new change or a sudden shock."
    return (
        "The forecast averages the rival models. It allows a little for a trend slowing or stopping, which can make "
        "the bands lopsided, but not for a sudden shock."
    )


def ask_for_future(series: Series) -> str:
    return (
        f"Future values of {join(list(series.regressors))} are missing, so the forecast does without them. "
        "To use them, add rows to the end of the file with a time and the regressors, and no value."
    )


def describe_no_backtest(voice: Voice) -> str:
    reason = "The series is too short for a backtest" if len(voice.series.x) < 12 else "No backtest was made"
    return f"{reason}, so the forecast is untested."


def describe_check(check: Check) -> str:
    return _CHECKS[check.name][not check.passed]


def describe_checks(checks: tuple[Check, ...]) -> str:
    failed = sum(not check.passed for check in checks)
    return f"The model {f'fails {failed} of' if failed else 'passes all'} {len(checks)} checks of its errors."


def describe_bounds(bounds: Limits) -> str:
    sides = [
        f"{side} {limit:,.10g}" for side, limit in (("below", bounds.low), ("above", bounds.high)) if limit is not None
    ]
    if bounds.reason == "running":
        return "The forecast never falls, as a running total does not."
    if not sides:
        return "Forecasts have no floor or ceiling" + (", as asked." if bounds.reason == "given" else ".")
    reason = "as asked" if bounds.reason == "given" else f"because {_FLOOR_REASONS[bounds.reason]}"
    return f"Forecasts never go {join(sides, 'or')}, {reason}."


def describe_assumptions(facts: SeriesFacts) -> list[str]:
    """What the analysis decided about the data, beyond what the reader did."""
    notes, is_linked = [], facts.model.likelihood in ("count", "binary")
    if facts.model.transform != "none" and not is_linked:
        notes.append(f"The values were modelled on a {SCALE_NAMES[facts.model.transform]} scale.")
    if facts.bounds.reason != "none" and not (is_linked and facts.bounds.reason != "given"):
        notes.append(describe_bounds(facts.bounds))
    if facts.intermittent:
        notes.append(
            "Most values are the same, so the others are treated as ordinary spikes and not as unusual values."
        )
    if aside := len(facts.model.set_aside):
        notes.append(f"{count(aside, 'extreme value')} did not shape the fit.")
    if facts.heavy_tails:
        notes.append("Large one-off errors are more common here than a normal curve allows, and widen the forecast.")
    return notes


def describe_p(p_value: float) -> str:
    return "below 0.001" if p_value < 0.001 else number(p_value)
