"""A quick look at the days, with no model: each weekday's habit, and the recurring dates that are worth a test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from statistician.data.series import Series
from statistician.data.time.calendar import dates, days_covered
from statistician.data.time.recurrence import ANY, SHIFTS, Recurrence, daily_rules, occurrences, weekly_rules

_MOST = 60
_ODD = 2.0  # robust deviations, by which a date must miss in at least two years
_CAP = 5.0  # so that one wild year counts for little
_CLEAR = 3.3
_IN_LIEU = 0.5  # few dates move off a weekend, and one that is moved can borrow its neighbour's miss
_QUIETEST = 0.25  # of a holiday's effect on a busy day, what is left on the week's quietest


class Days(NamedTuple):
    """Both are in robust deviations."""

    misses: pd.Series  # each day's or week's mean, less a running median and its weekday's habit
    habits: pd.Series  # by weekday

    @staticmethod
    def of(series: Series) -> "Days | None":
        """None unless the values are dated, and weekly, daily or finer."""
        length = days_covered(series.axis)
        if not series.axis.is_calendar or length not in (1, 7):
            return None
        values = np.log(series.values) if series.values.min() > 0 else series.values
        means = pd.Series(values).groupby(dates(series.axis, series.times).normalize()).mean()
        weekdays, window = means.index.day_of_week, "21D" if length == 1 else "49D"
        habits = (means - means.rolling(window, center=True).median()).groupby(weekdays).median()
        means = means - habits[weekdays].to_numpy()
        left = means - means.rolling(window, center=True).median()
        spread = max(1e-300, 1e-6 * means.std(), 1.25 * left.abs().clip(upper=left.abs().quantile(0.9)).mean())
        return Days(left / spread, habits / spread)

    @property
    def room(self) -> tuple[float, ...]:
        """How far each weekday has to fall to the week's quietest, where a busy one has 1. Empty if they are alike."""
        above = (self.habits - self.habits.min()).reindex(range(7), fill_value=0.0)
        if above.median() < _ODD:
            return ()
        return tuple((_QUIETEST + (1 - _QUIETEST) * above / above.median()).round(2).tolist())

    def recurring(self, explained: pd.DatetimeIndex, weekly: bool) -> list[Recurrence]:
        """Rules whose dates miss the same way in most years, on days that are not `explained` or a stronger rule's.

        A few years cannot tell the fourth Friday from the day after the fourth Thursday, so a tie goes to the
        neighbour of a stronger rule, and otherwise to the plainest.
        """
        misses, found = self.misses.mask(self.misses.index.isin(explained)), list[Recurrence]()
        ends = misses.index.to_numpy("datetime64[D]")[[0, -1]]
        if np.ptp(ends) < np.timedelta64(365, "D"):
            return []
        rules = weekly_rules(misses.index[-1].day_of_week) if weekly else daily_rules()
        while len(found) < _MOST and (passed := _passing(misses, rules, occurrences(rules, *ends))):
            best = max(passed, key=lambda rule: passed[rule] * (1 if rule.lieu == "own" else _IN_LIEU))
            found += [rule for rule in passed if rule.name == best.name]
            misses = misses.mask(misses.index.isin(occurrences([best, best._replace(lieu="own")], *ends).ravel()))
            is_nth = best.weekday != ANY and not best.shift and not weekly
            rules = [*(best._replace(shift=shift) for shift in SHIFTS if is_nth), *passed]
        return found


def _passing(misses: pd.Series, rules: Sequence[Recurrence], when: np.ndarray) -> dict[Recurrence, float]:
    """In the order given, each with its summed miss in all years but its worst. `when` is (years, rules)."""
    z = misses.reindex(when.ravel()).to_numpy().reshape(when.shape)
    years, total = np.sum(~np.isnan(z), axis=0), np.nansum(z.clip(-_CAP, _CAP), axis=0)
    along = np.nan_to_num(z) * np.sign(total)
    recurs = (np.sum(along > _ODD, axis=0) >= 2) & (np.sum(along > _ODD / 2, axis=0) > 0.6 * years)
    sizes = along.sum(axis=0) - along.max(axis=0)
    passed = np.flatnonzero(recurs & (np.abs(total) > _CLEAR * np.sqrt(years))).tolist()
    return {rules[k]: float(sizes[k]) for k in passed}
