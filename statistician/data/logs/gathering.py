"""Rows that share a period or a time, combined into one value: `--per` and `--aggregate`, given or inferred."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statistician.data.logs.events import is_amount, is_log, is_scheduled, lingers, numbers_events, rhythm
from statistician.data.logs.ledgers import entries
from statistician.data.names import says_flow
from statistician.data.notes import count_rows, quoted
from statistician.data.options import TOTALS, ReadOptions, check_size
from statistician.data.series import Readings
from statistician.data.time.periods import cut_short, natural_period, period_numbers, period_starts
from statistician.data.time.zones import wall_clock
from statistician.errors import InputError

_VERBS = {"sum": "added up", "mean": "averaged", "count": "counted", "last": "reduced to the last", "none": "grouped"}


@dataclass(frozen=True)
class Gathering:
    aggregate: str
    per: str | None  # None for rows that share a time
    is_log: bool = False  # a period with no row had no event, where a schedule's has no reading


def choose_gathering(
    rows: Readings, name: str | None, columns: Iterable[str], options: ReadOptions
) -> Gathering | None:
    """None when the rows are the series as they stand. `name` is that of the values, if there are any."""
    per, aggregate, times, zone = options.per, options.aggregate, rows.times, rows.zone
    if times.dtype.kind != "M" or not len(times):
        if per and len(times):
            raise InputError("--per needs dates, and the times are plain numbers.")
        return Gathering(aggregate, None) if aggregate and aggregate != "none" and len(times) else None
    beat = rhythm(times, zone)
    events = is_log(times, beat, columns)
    if aggregate is None:
        adds_up = name is None or (is_amount(name, columns) and not (events and lingers(times, rows.values)))
        is_plain = events and adds_up
        if not is_plain and (beat in ("repeated", "bunched") or (events and numbers_events(columns))):
            raise InputError(
                f"The {len(times):,} rows, at {len(np.unique(times)):,} different times, could be a log of events or "
                f"repeated measurements{f' of {quoted(name)}' if name else ''}. Say --aggregate sum to add them up, "
                "mean to average them, count to count them, or none to keep each one. --per chooses the period."
            )
        if not (is_plain or per or name is None):
            return None
        is_flow = name and beat == "regular" and says_flow(name)
        aggregate = "count" if name is None else "sum" if adds_up or is_flow else "mean"
    events = events or beat == "scattered"
    if events and aggregate in TOTALS and not per:
        # Rows that are stamped every quarter of an hour, say, keep those stamps.
        distinct, per = np.unique(times), natural_period(wall := wall_clock(_without_strays(times)[0], zone))
        is_finer = len(np.unique(wall)) > len(np.unique(period_numbers(wall, per)))
        per = None if options.aggregate and is_finer and is_scheduled(distinct, zone) else per
    return Gathering(aggregate, per, events) if per or aggregate != "none" else None


def gather(rows: Readings, how: Gathering, record: np.ndarray, labels: pd.DataFrame) -> Readings:
    """`record` holds the times of all the file's rows, which show what it covers. A rare product's own do not.

    `labels` holds the rows' other columns.
    """
    is_whole_log = how.is_log and how.aggregate in TOTALS and len(record) == len(rows.times)
    kept, amounts, caveats = entries(labels, rows.values, how.aggregate)
    rows = replace(rows, values=amounts).take(kept)
    lead = "The file is a log of events. Its" if is_whole_log else "The"
    told = f"{lead} {len(rows.values):,} rows were {_VERBS[how.aggregate]}"
    if how.per is None:
        return replace(
            by_stamp(rows, how), aggregate=how.aggregate, gathering=" ".join([f"{told} at each time.", *caveats])
        )
    told += f" by {how.per}{', from Monday' * (how.per == 'week')}."
    if how.aggregate == "none":
        return replace(
            _stamped(rows, how.per, rows.times[:1]), aggregate=how.aggregate, gathering=" ".join([told, *caveats])
        )
    found, remarks = _by_period(rows, how, how.per, record if how.is_log else rows.times)
    return replace(found, aggregate=how.aggregate, gathering=" ".join([told, *caveats, *remarks]))


def by_stamp(rows: Readings, how: Gathering) -> Readings:
    """One row for each period or time that has any."""
    stamped = _stamped(rows, how.per, rows.times[:1]) if how.per else rows
    stamps, groups = np.unique(stamped.times, return_inverse=True)
    aggregate = "mean" if how.aggregate == "none" else how.aggregate
    return replace(_combined(rows, groups, len(stamps), aggregate), times=stamps, zone=stamped.zone)


def _by_period(rows: Readings, how: Gathering, per: str, record: np.ndarray) -> tuple[Readings, list[str]]:
    record, strays = _without_strays(record) if how.is_log else (record, 0)
    covered = _clock(record, rows.zone, per, record[:1])
    first, last = period_numbers(np.array([covered.min(), covered.max()]), per)
    check_size(rows=last - first + 1)
    late, early = cut_short(covered, per, how.is_log)
    late &= how.aggregate != "last"
    numbers = np.arange(first + late, last + 1 - early)
    groups = period_numbers(_clock(rows.times, rows.zone, per, record[:1]), per) - first - late
    inside = (groups >= 0) & (groups < len(numbers))
    found = _combined(rows.take(inside), groups[inside], len(numbers), how.aggregate)
    counts = np.bincount(groups[inside], minlength=len(numbers))
    kept = _complete(counts, np.diff(period_starts(np.append(numbers, numbers[-1:] + 1), per)), how)
    kept &= np.all([~np.isnan(own) for own in found.regressors.values()], axis=0)

    remarks = []
    if empty := int(np.sum(kept & (counts == 0))):
        remarks.append(f"{empty:,} {per}{'s with no rows count' if empty > 1 else ' with no rows counts'} as zero.")
    if ends := [end for end, is_cut in (("first", late), ("last", early)) if is_cut]:
        remarks.append(f"The {' and '.join(ends)} {per}{'s were' if ends[1:] else ' was'} incomplete, and left out.")
    if lacking := int(np.sum(~kept & ((counts > 0) | how.is_log))):
        remarks.append(f"{lacking:,} {per}{'s were' if lacking > 1 else ' was'} left out for having too few rows.")
    if strays:
        remarks.append(f"{count_rows(strays)} left out for being dated far from all the others.")
    return _at_starts(found, numbers, per, record[:1]).take(kept), remarks


def _clock(times: np.ndarray, zone: str | None, per: str, first: np.ndarray) -> np.ndarray:
    """The times that periods are cut by. Hours keep the offset from UTC of `first`, so that none occurs twice."""
    return times + (wall_clock(first, zone) - first) if per == "hour" else wall_clock(times, zone)


def _stamped(rows: Readings, per: str, first: np.ndarray) -> Readings:
    return _at_starts(rows, period_numbers(_clock(rows.times, rows.zone, per, first), per), per, first)


def _at_starts(rows: Readings, numbers: np.ndarray, per: str, first: np.ndarray) -> Readings:
    """Days and longer periods are local dates, with no zone."""
    if per != "hour":
        return replace(rows, times=period_starts(numbers, per), zone=None)
    return replace(rows, times=period_starts(numbers, per) - (wall_clock(first, rows.zone) - first))


def _without_strays(times: np.ndarray) -> tuple[np.ndarray, int]:
    """A sale dated 1970 or 2204 would add years of empty periods."""
    ordered = np.sort(times)
    few = len(times) // 100 + 1
    if len(times) < 30 or not (core := ordered[-few - 1] - ordered[few]):
        return times, 0
    gaps = np.flatnonzero(np.diff(ordered) > core / 2)
    kept = ordered[max(gaps[gaps < few] + 1, default=0) : min(gaps[gaps >= len(times) - few - 1] + 1, default=None)]
    return kept, len(times) - len(kept)


def _combined(rows: Readings, groups: np.ndarray, size: int, aggregate: str) -> Readings:
    """The values and the regressors' means in each of `size` groups. The caller gives them their times."""
    order = np.argsort(rows.times, kind="stable")
    if np.any(rows.times[:1] > rows.times[-1:]):  # newest first, so the last of a day is its top row
        order = len(order) - 1 - np.argsort(rows.times[::-1], kind="stable")

    def over(values: np.ndarray, how: str) -> np.ndarray:
        found = pd.Series(values[order]).groupby(groups[order]).agg(how)
        return found.reindex(range(size), fill_value=0 if how in ("sum", "count") else np.nan).to_numpy(float)

    regressors = {name: over(values, "mean") for name, values in rows.regressors.items()}
    return replace(rows, values=over(rows.values, aggregate), regressors=regressors)


def _complete(counts: np.ndarray, lengths: np.ndarray, how: Gathering) -> np.ndarray:
    """The total of a schedule's readings is too low where many are missing."""
    if how.aggregate == "count" or (how.is_log and how.aggregate == "sum"):
        return np.ones(len(counts), bool)
    if how.aggregate != "sum" or not counts.any():
        return counts > 0
    rates = counts / lengths.astype(float)
    return rates >= 0.7 * np.median(rates[counts > 0])
