"""One time series, sorted and placed on its axis."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from statistician.data.names import hint, says_percent
from statistician.data.notes import count_rows
from statistician.data.time.axis import Axis, place
from statistician.data.time.schedule import next_steps, next_times
from statistician.errors import InputError

GENERIC_NAMES = {"y", "x", "v", "value", "values", "data", "series", "obs_value", "column 1", "column 2"}
_BRACKETED = re.compile(r"(?<=\S)\s*[(\[]([^()\[\]]{1,24})[)\]]$")


@dataclass(frozen=True)
class Source:
    name: str
    sha256: str
    flags: tuple[str, ...] = ()  # the options that it was read with


@dataclass(frozen=True)
class LeftOut:
    """Rows that are shown and not fitted, as in --exclude."""

    times: np.ndarray  # (k,)
    values: np.ndarray  # (k,)
    stretches: np.ndarray  # (runs, 2): the first and the last time of each


@dataclass(frozen=True)
class Series:
    name: str
    time_name: str
    times: np.ndarray  # (n,) ascending, as the data gave them: floats or datetime64[us]
    values: np.ndarray  # (n,)
    axis: Axis
    x: np.ndarray  # (n,) the times in steps from the first
    notes: tuple[str, ...] = ()  # what was read, dropped or assumed
    source: Source | None = None
    regressors: dict[str, np.ndarray] = field(default_factory=dict)  # at `times`, and then at each later time known
    planned: np.ndarray | None = None  # those later times
    aggregate: str = ""  # how rows were combined into values, as in --aggregate, if they were
    gathering: str = ""  # the note that says so
    kind: str | None = None  # what the values measure, as in --kind; None where that is unclear
    given_unit: str = ""  # as in --unit
    occasions: dict[str, np.ndarray] = field(default_factory=dict)  # as in --events: ascending datetime64[D]
    left_out: LeftOut | None = None  # rows that none of the other fields hold

    @property
    def span(self) -> float:
        return float(self.x[-1])

    @property
    def end(self) -> float:
        """The step of the last row, even if that is left out. The forecast starts there."""
        return float(self._record[1][-1])

    @property
    def _record(self) -> tuple[np.ndarray, np.ndarray]:
        """The times and steps, with those that are left out after the first."""
        if self.left_out is None:
            return self.times, self.x
        times = np.sort(np.append(self.times, self.left_out.times[self.left_out.times > self.times[0]]))
        return times, self.axis.steps(times)

    @property
    def skips(self) -> np.ndarray:
        """(n − 1,): whether rows are left out between each row and the next."""
        return np.diff(np.searchsorted(self._record[0], self.times) - np.searchsorted(self.times, self.times)) > 0

    @property
    def adds_up(self) -> bool:
        """Whether a sum of the values may mean something."""
        return self.kind not in ("level", "price", "share")

    @property
    def has_ratios(self) -> bool:
        """A percentage of a share, or of a value whose zero is arbitrary, would mislead."""
        is_relative = self.kind == "share" or self.unit == "%" or hint(self.name) == "signed"
        return bool(self.values.min() >= 0) and not is_relative

    @property
    def difference_unit(self) -> str:
        """Of a difference between two values. The column's name stands in for a missing unit."""
        is_percent = self.unit == "%" or (self.kind == "share" and self.values.max() > 1)
        return "percentage points" if is_percent else self.unit or self.name

    @property
    def unit(self) -> str:
        """The one that was given, or that ends the name in brackets as in `CO2 (ppm)`, or nothing."""
        found = _BRACKETED.search(self.name)
        is_percent = self.kind == "share" and says_percent(self.name) and self.values.max() > 1
        return self.given_unit or (found.group(1).strip() if found else "%" * bool(is_percent))

    @property
    def bare_name(self) -> str:
        return _BRACKETED.sub("", self.name)

    def row_at(self, time: str | float) -> int:
        """The first row at or after a time."""
        return int(np.searchsorted(self.times, self.axis.parse(time)[0]))

    def stamp(self, row: int) -> str | float:
        """A row's time as results hold it. The two ends go along, so that all rows get one format."""
        return self.axis.stamps(self.times[[0, row, -1]])[1]

    def head(self, count: int) -> "Series":
        """The first rows. The regressors' later values stay, as their future."""
        first = {name: getattr(self, name)[:count] for name in ("times", "values", "x")}
        return replace(self, **first, planned=None, left_out=None)

    def take(self, rows: np.ndarray) -> "Series":
        """Some ascending rows, the first among them, on the same axis."""
        n = len(self.x)
        regressors = {name: np.append(values[rows], values[n:]) for name, values in self.regressors.items()}
        return replace(self, times=self.times[rows], values=self.values[rows], x=self.x[rows], regressors=regressors)

    def whole(self) -> "Series":
        """With the rows that were left out, and without regressors."""
        if self.left_out is None:
            return self
        times, values = np.append(self.times, self.left_out.times), np.append(self.values, self.left_out.values)
        order = np.argsort(times, kind="stable")
        axis, x = place(times[order], self.axis.unit, self.axis.zone)
        return replace(self, times=times[order], values=values[order], axis=axis, x=x, regressors={}, left_out=None)

    def tail(self, first: int) -> "Series":
        axis, x = place(self.times[first:], self.axis.unit, self.axis.zone)
        regressors = {name: values[first:] for name, values in self.regressors.items()}
        return replace(
            self, times=self.times[first:], values=self.values[first:], axis=axis, x=x, regressors=regressors
        )

    def future_times(self, horizon: int) -> np.ndarray:
        """The times of the next so many observations."""
        times, x = self._record
        if self.planned is None:
            return next_times(self.axis, times, x, horizon)
        times, x = np.append(times, self.planned), np.append(x, self.axis.steps(self.planned))
        return np.append(self.planned, next_times(self.axis, times, x, horizon))[:horizon]

    def future(self, horizon: int) -> np.ndarray:
        """The steps of the next so many observations."""
        if self.planned is None and not self.axis.wall:
            return next_steps(self.axis, *self._record, horizon)
        return np.maximum(self.axis.steps(self.future_times(horizon)), self.end)

    def reach(self, horizon: int) -> float:
        """The steps that the next so many observations take."""
        return float(self.future(horizon)[-1] - self.end)

    def count_within(self, steps: float) -> int:
        """How many of the next observations fall within so many steps of the last."""
        return int(np.sum(self.future(int(1.2 * steps) + 1) <= self.end + steps + 1e-6))


@dataclass(frozen=True)
class Readings:
    """Rows on their way to a series, in any order."""

    times: np.ndarray
    values: np.ndarray
    regressors: dict[str, np.ndarray] = field(default_factory=dict)
    zone: str | None = None
    aggregate: str = ""
    gathering: str = ""

    def take(self, rows: np.ndarray) -> "Readings":
        regressors = {name: values[rows] for name, values in self.regressors.items()}
        return replace(self, times=self.times[rows], values=self.values[rows], regressors=regressors)


def assemble(name: str, time_name: str, rows: Readings, notes: list[str], source: Source | None, unit: str) -> Series:
    """Sort observations by time, and say what was done."""
    notes = [*filter(None, [rows.gathering]), *notes]
    if np.any(rows.times[1:] < rows.times[:-1]):
        notes.append("The rows were put in order of time.")
        rows = rows.take(np.argsort(rows.times, kind="stable"))
    if shared := int(np.sum(rows.times[1:] == rows.times[:-1])):
        notes.append(f"{count_rows(shared)} kept as repeated measurements, sharing another's time.")
        rows = rows.take(np.lexsort((rows.values, rows.times)))
    if len(rows.times) == 0 or rows.times[0] == rows.times[-1]:
        fault = f"'{name}' has too few points: a series needs values at two or more different times."
        raise InputError(f"{fault} {rows.gathering}".strip())
    axis, x = place(rows.times, unit, rows.zone)
    return Series(
        name, time_name, rows.times, rows.values, axis, x, tuple(notes), source, rows.regressors,
        aggregate=rows.aggregate, gathering=rows.gathering,
    )  # fmt: skip
