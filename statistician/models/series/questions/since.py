"""A series beside the result for an earlier copy of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from statistician.data.notes import quoted
from statistician.data.series import GENERIC_NAMES, Series
from statistician.data.time.stretches import running
from statistician.errors import InputError
from statistician.facts.findings import AnyFinding, Change, Episode, Period
from statistician.facts.questions import Since
from statistician.facts.series import SeriesFacts
from statistician.models.series.forecast.horizon import longest_horizon
from statistician.models.series.forecast.predictive import Ensemble, Predictive, extended_table
from statistician.models.series.kinds import modelled
from statistician.models.series.options import MAX_HORIZON
from statistician.parallel.workers import Mapper

# It is the same series if any of these holds.
_UNCHANGED = 0.5  # so many of the shared values are as they were
_SLIGHT = 0.25  # the revisions are so small beside its steps
_RESCALED = 0.999  # the steps correlate so well, as after a change of base or of unit


class Earlier(NamedTuple):
    series: Series  # as it was given
    facts: SeriesFacts
    ensemble: Ensemble


def check_same_series(given: Series, earlier: Series) -> None:
    old, new = earlier.whole(), given.whole()
    file = f" in {quoted(old.source.name)}" if old.source else ""
    refusal = f"--since holds the result for {quoted(old.name)}{file}, which is another series"
    names = {old.name.casefold(), new.name.casefold()}
    if len(names - GENERIC_NAMES) > 1:
        raise InputError(f"{refusal} than {quoted(new.name)}.")
    if old.axis.is_calendar != new.axis.is_calendar or not 0.5 < _spacing(old) / _spacing(new) < 2:
        raise InputError(f"{refusal}: its times are spaced in another way.")
    pairs = _side_by_side(old, new).dropna()
    if len(pairs) < 3:
        raise InputError(f"{refusal}: its values run {running(old)}, and these {running(new)}.")
    steps = pairs.diff().dropna()
    is_rescaled = len(steps) > 5 and steps.std().min() > 0 and steps["old"].corr(steps["new"]) > _RESCALED
    is_alike = is_rescaled or (pairs["new"] - pairs["old"]).abs().mean() < _SLIGHT * steps["old"].abs().mean()
    telling = pairs[pairs.ne(pairs["old"].mode()[0]).any(axis=1)]  # two sparse series share most of their zeros
    if not is_alike and len(telling) and np.mean(~_differs(telling)) < _UNCHANGED:
        raise InputError(f"{refusal}: {_differs(pairs).sum():,} of the {len(pairs):,} values at the same times differ.")
    if new.times[-1] < old.times[-1]:
        raise InputError(f"--since holds a later result than these data: its values run {running(old)}.")


def compare(given: Series, facts: SeriesFacts, earlier: Earlier, mapper: Mapper) -> Since:
    old, new = earlier.series.whole(), given.whole()
    fresh, pairs = new.times > old.times[-1], _side_by_side(old, new)
    pairs = pairs[(pairs.index >= max(old.times[0], new.times[0])) & (pairs.index <= old.times[-1])]
    changed = pairs[_differs(pairs)]
    gaps, revision = (changed["new"] - changed["old"]).abs().dropna(), None
    if len(gaps):
        was, now = changed.loc[gaps.idxmax()].tolist()
        revision = new.stamp(int(np.searchsorted(new.times, gaps.index.to_numpy()[gaps.argmax()]))), was, now
    forecast = facts.running or facts.forecast
    n, wanted = int(fresh.sum()), np.append(new.times[fresh], given.future_times(forecast.horizon))
    table, later = np.hsplit(_forecast_at(earlier, wanted, n + 1, mapper), [n])
    times, values = (column[fresh][: table.shape[1]] for column in (new.times, new.values))
    misses = values - table[1]
    reaches = np.maximum(np.where(misses > 0, table[5] - table[1], table[1] - table[4]), 1e-6 * np.ptp(new.values))
    shared = later.shape[1]
    return Since(
        last=old.stamp(-1),
        n=n,
        inside95=int(np.sum(np.abs(misses) <= reaches)),
        times=times,
        values=values,
        table=table,
        surprise=float(np.max(np.abs(misses) / reaches, initial=0.0)),
        revised=len(changed),
        largest_revision=revision,
        added=_lacking(facts.findings, earlier.facts.findings, new),
        gone=_lacking(earlier.facts.findings, facts.findings, new),
        shared=shared,
        was=float(later[1].mean()) if shared else None,
        now=float(forecast.table[1, :shared].mean()) if shared else None,
        same_method=earlier.facts.history is not None,
    )


def _is_same_finding(one: AnyFinding, other: AnyFinding, series: Series) -> bool:
    """New values may move a date or a period a little."""
    if isinstance(one, Period) and isinstance(other, Period):
        return abs(one.period / other.period - 1) < 0.05
    if isinstance(one, Change | Episode) and isinstance(other, Change | Episode):
        (first, last), (start, end) = _rows(one, series), _rows(other, series)
        is_near = max(first, start) - min(last, end) <= max(2, len(series.x) / 50)
        return is_near and (one.type, one.what, one.size > 0) == (other.type, other.what, other.size > 0)
    return one.identity == other.identity


def _rows(finding: Change | Episode, series: Series) -> list[int]:
    ends = (finding.earliest, finding.latest) if isinstance(finding, Change) else (finding.start, finding.end)
    return [series.row_at(time) for time in ends]


def _lacking(findings: Sequence[AnyFinding], others: Sequence[AnyFinding], series: Series) -> tuple[AnyFinding, ...]:
    return tuple(one for one in findings if not any(_is_same_finding(one, other, series) for other in others))


def _spacing(series: Series) -> float:
    """One odd time can change the axis's own step."""
    return series.axis.duration(float(np.median(np.diff(np.unique(series.x)))))


def _side_by_side(old: Series, new: Series) -> pd.DataFrame:
    """Indexed by time, with repeated measurements averaged."""
    return pd.DataFrame({k: pd.Series(s.values).groupby(s.times).mean() for k, s in (("old", old), ("new", new))})


def _differs(pairs: pd.DataFrame) -> np.ndarray:
    return ~np.isclose(pairs["old"], pairs["new"], rtol=1e-9, atol=0)


def _forecast_at(earlier: Earlier, times: np.ndarray, needed: int, mapper: Mapper) -> np.ndarray:
    """(6, m), for the ascending times within its saved horizon, which is extended to hold the first `needed`."""
    series, stored = modelled(earlier.series), earlier.facts.running or earlier.facts.forecast
    x, most = series.axis.steps(times), MAX_HORIZON if series.planned is None else len(series.planned)
    future = series.future(longest_horizon(series, most))
    future, table = future[: max(np.searchsorted(future, x[needed - 1]) + 1, stored.horizon)], stored.table
    if len(future) > stored.horizon:
        table = extended_table(stored, Predictive(earlier.ensemble, series, future, mapper), earlier.series)
    return np.array([np.interp(x[x <= future[-1] + 0.5], future, row[: len(future)]) for row in table])
