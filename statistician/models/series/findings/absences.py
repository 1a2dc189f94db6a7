"""What is not there. An absence needs a bound that means something, and both the leading models and the plain values
must bear it out. A test that merely failed is no absence.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from statistician.data.series import Series
from statistician.facts.findings import Absence, AnyFinding, Change, Effect, Period
from statistician.facts.history import History
from statistician.models.series.findings.averaging import STATED, FittedModel, ModelAverage
from statistician.models.series.findings.cycles import carriers, rule_out_cycle
from statistician.models.series.findings.effects import rule_out_effects
from statistician.models.series.findings.events import events
from statistician.models.series.findings.level import Level
from statistician.models.series.findings.trends import rule_out_trend

_STANDS_OUT = 4.0  # robust deviations
_HALF_A_LAP = 0.5  # a shorter record raises no question of the cycle


def rule_out(models: ModelAverage, claims: Sequence[AnyFinding], level: Level, history: History) -> list[Absence]:
    """`claims` include those that are only likelier than not. Only what the search was free to find can be absent."""
    data, best, types = models.data, models.best, {claim.type for claim in claims}
    searched, absences = set() if data.options.kernel or level.is_staircase else set(data.options.base), list[Absence]()
    dated = {event.type for fitted in models.leaders for event in events(fitted)} | types
    is_level = all(move.direction == "flat" for move in history.moves)
    if "PER" in searched:
        absences += _cycles(models, claims, level)
        is_restless = np.ptp(level.mean) > level.adjusted.std() and len({m.direction for m in history.moves}) != 1
        if not data.series.axis.cycles and not _any_cycle(models) and not is_restless and not _has_wave(level):
            absences.append(Absence(type="period"))
    # A trend's bound allows for the model's shifts, so it means nothing to a reader who is not told of them.
    shifts = [claim.probability >= STATED for claim in claims if isinstance(claim, Change) and claim.what == "level"]
    only_jumps = bool(shifts) and all(move.direction == "flat" or move.at for move in history.moves)
    if "LIN" in searched and "trend" not in types and all(shifts) and (is_level or only_jumps):
        absences += _trend(best, level, only_jumps)
    plain = [level.adjusted, *_lap_to_lap(models.data.series, claims)]
    is_smooth = not any(move.at for move in history.moves) and len(history.moves) == 1
    if "CP" in searched and not dated & {"change", "episode"} and is_smooth and not _is_far(*map(np.diff, plain)):
        absences.append(Absence(type="change"))
    if (
        data.by_evidence
        and not dated & {"outlier", "episode"}
        and not best.model.sites
        and not _has_spike(plain, level)
    ):
        absences.append(Absence(type="outlier"))
    return absences + rule_out_effects(best, [claim for claim in claims if isinstance(claim, Effect)])


def _in_units(size: float, absence: Absence, level: Level) -> float:
    return size * float(np.abs(level.mean).mean()) / 100 if absence.unit.startswith("%") else size


def _trend(best: FittedModel, level: Level, between_changes: bool) -> Iterator[Absence]:
    """Only if, over the whole record, the largest drift left open would be lost in the values' scatter."""
    absence = rule_out_trend(best, between_changes)
    if absence and absence.low is not None and absence.high is not None and absence.low < 0 < absence.high:
        units, x = best.series.span / best.steps_per_rate_unit, best.series.x
        drift = _in_units(max(-absence.low, absence.high), absence, level) * units
        plain = 0.0 if between_changes else abs(np.polyfit(x / x[-1], level.adjusted, 1)[0])
        is_empty = absence.unit.startswith("%") and drift > np.abs(level.mean).mean()
        if plain <= drift < 1.5 * level.adjusted.std() and not is_empty:
            yield absence


def _cycles(models: ModelAverage, claims: Sequence[AnyFinding], level: Level) -> Iterator[Absence]:
    series = models.data.series
    found = [claim.period / series.axis.duration(1.0) for claim in claims if isinstance(claim, Period)]
    for cycle, period in series.axis.cycles.items():
        if cycle not in models.data.cycles:
            if series.span > _HALF_A_LAP * period and series.kind != "price":
                yield Absence(type="period", cycle=cycle, too_short=True)
            continue
        # A cycle of six months repeats every year too.
        if any(abs(period / other - round(period / other)) < 0.05 and 0.9 < period / other < 6.5 for other in found):
            continue
        if any(carriers(fitted, period) for fitted in models.leaders):
            continue
        absence = rule_out_cycle(models.best, cycle)
        bound = _in_units(absence.high or 0.0, absence, level)
        is_telling = bound < 0.75 * series.values.std() and not (absence.unit == "%" and (absence.high or 0) > 25)
        in_logs = absence.unit == "%" and level.adjusted.min() > 0
        values, bound = (100 * np.log(level.adjusted), absence.high or 0.0) if in_logs else (level.adjusted, bound)
        if is_telling and _plain_reach(series.x, values, period) <= bound:
            yield absence


def _any_cycle(models: ModelAverage) -> bool:
    return any(term.periods for fitted in models.leaders for term in fitted.form.terms)


def _plain_reach(x: np.ndarray, values: np.ndarray, period: float) -> float:
    """The least that plain averages of each part of a cycle show it to reach, about a moving mean of one lap."""
    lap = max(2, round(period * len(x) / (x[-1] + 1)))
    left = pd.Series(values) - pd.Series(values).rolling(lap, center=True).mean()
    parts = left.groupby(np.floor((x + 1e-6) % period * min(round(period), 12) / period)).agg(["mean", "sem"])
    return float(np.nan_to_num((parts["mean"].abs() - 1.5 * parts["sem"]).max()))


def _lap_to_lap(series: Series, claims: Sequence[AnyFinding]) -> Iterator[np.ndarray]:
    """The values less those a lap before. A model's cycle may bend to take in what these show."""
    for claim in claims:
        if (
            isinstance(claim, Period)
            and 1 < (lap := round(claim.period / series.axis.duration(1.0))) < len(series.x) - 4
        ):
            yield series.values[lap:] - series.values[:-lap]


def _is_far(*samples: np.ndarray) -> bool:
    distances = [np.abs(values - np.median(values)) for values in samples]
    return any(own.max() > _STANDS_OUT * 1.4826 * np.median(own) for own in distances)


def _has_spike(plain: Sequence[np.ndarray], level: Level) -> bool:
    means = [pd.Series(values).rolling(5, 1, center=True).mean().to_numpy() for values in plain]
    return _is_far(level.adjusted - level.mean, *(values - mean for values, mean in zip(plain, means, strict=True)))


def _has_wave(level: Level) -> bool:
    """Fisher's test at 1%, on the values about their line."""
    rows = np.linspace(0, 1, len(level.adjusted))
    power = np.abs(np.fft.rfft(level.adjusted - np.polyval(np.polyfit(rows, level.adjusted, 1), rows))[1:]) ** 2
    return bool(len(power) * (1 - power.max() / max(power.sum(), 1e-300)) ** (len(power) - 1) < 0.01)
