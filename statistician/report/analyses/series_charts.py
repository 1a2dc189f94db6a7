"""The charts of a series report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from statistician.data.series import Series
from statistician.data.time.calendar import dates
from statistician.describe.numbers import short
from statistician.describe.voice import Voice
from statistician.facts.charts import Band, Chart, Layer, Line, Mix, Points, Span, Stems
from statistician.facts.findings import AnyFinding, Change, Effect, Episode, Outlier, Period, Time
from statistician.facts.questions import Chance, Impact, TotalAnswer
from statistician.facts.series import Backtest, Component, Curve, Diagnostics, Forecast, Profile, SeriesFacts
from statistician.kernels import normal_form, parse

Restore = Callable[[np.ndarray], np.ndarray]  # from the fitted scale to the data's units


class SeriesCharts:
    def __init__(self, facts: SeriesFacts, voice: Voice, restore: Restore, given: Series, title: str) -> None:
        """`given` is the voice's series or, when that holds a running total's additions, the total."""
        unit = given.given_unit
        self.name = (unit or title) if title else f"{given.bare_name} ({unit})" if unit else given.name
        self.given, self.label = given, f"Added to {self.name}" if facts.running else self.name
        self.facts, self.voice, self.series, self.restore = facts, voice, voice.series, restore
        self.x = self.shown(self.series.times)
        self.future = self.shown(self.series.future_times(facts.forecast.horizon))
        self.x_label = self.series.time_name if self.series.axis.days_per_step is None else ""

    def overview(self, stated: Sequence[AnyFinding]) -> Chart:
        """It marks what page one names, and nothing else."""
        layers = [*self._left_out(not self.facts.running), *self.event_marks(self.facts.events), *self._marks(stated)]
        layers += [self.observed(slice(None)), *filter(None, [self.level()])]
        layers += [*self._dates(), *self._outliers(stated), *self._forecast()]
        layers += [] if self.facts.running else self._asked()
        return replace(self.chart(layers, self.label), link="time", mix=self._mix())

    def level(self) -> Line | None:
        """None where it would only hide the values."""
        history, values = self.facts.history, self.series.values
        if history is None or history.is_plain or np.abs(values - history.level).max() < np.ptp(values) / 30:
            return None
        return Line(*_broken(self.x, history.level, np.flatnonzero(self.series.skips) + 1), "fit", "Level")

    def event_marks(self, events: Sequence[Impact]) -> list[Layer]:
        ends = [(event.start, event.start if event.lasting else event.end, short(event.name)) for event in events]
        return [Span(self._at(start), self._at(end), "highlight", name) for start, end, name in ends]

    def _left_out(self, with_values: bool = True) -> list[Layer]:
        if (left_out := self.given.left_out) is None:
            return []
        layers: list[Layer] = []
        for first, last in left_out.stretches:
            own = (first <= left_out.times) & (left_out.times <= last)
            x, y = self.shown(left_out.times[own]), left_out.values[own]
            layers.append(Span(x[0] - self._step / 2, x[-1] + self._step / 2, "reference", "Left out"))
            layers += [(Line if len(x) > 1 else Points)(x, y, "sample")] * with_values
        return layers

    def _asked(self) -> list[Layer]:
        """The thresholds of single values, and the earlier report's last time."""
        answers, since = self.facts.answers, self.facts.since
        across = np.array([self.x[0], self.future[-1]])
        levels = (
            [] if any(isinstance(a, TotalAnswer) for a in answers) else [a for a in answers if isinstance(a, Chance)]
        )
        height, middle = np.ptp(self.given.values), np.median(self.given.values)
        near = [answer.threshold for answer in levels if abs(answer.threshold - middle) < 3 * height]
        layers: list[Layer] = [Line(across, np.full(2, level), "reference", "Threshold") for level in near]
        if since and since.n:
            layers.append(Span(self._at(since.last), self._at(since.last), "reference", "Earlier report"))
        return layers

    @property
    def _step(self) -> Any:
        return (self.x[-1] - self.x[0]) / self.series.span

    def _dates(self) -> list[Layer]:
        history = self.facts.history
        if history is None:
            return []
        moves = [move for move in history.told if move.direction != "flat"]
        points = {time: value for move in moves for time, value in ((move.start, move.from_), (move.end, move.to))}
        points |= {time: self.series.values[self.voice.row(time)] for time in history.records}
        x, y = np.array([self._at(time) for time in points]), np.array(list(points.values()))
        return [Points(x, y, "landmark", "Named above")] if points else []

    def running(self, forecast: Forecast) -> Chart:
        whole = self.given.whole()
        observed = Line(self.shown(whole.times), whole.values, "data", "Observed")
        layers = [*self._left_out(with_values=False), observed, *self.bands(self.future, forecast.table)]
        return self.chart([*layers, *self._asked()], self.name)

    def highlight(self, finding: AnyFinding) -> tuple[Layer, ...]:
        """What picks a finding out on the overview."""
        match finding:
            case Change():
                at = self._at(finding.time)
                return Span(self._at(finding.earliest), self._at(finding.latest), "highlight"), Span(
                    at, at, "highlight"
                )
            case Episode():
                return (Span(self._at(finding.start), self._at(finding.end), "highlight"),)
            case Outlier():
                return (Points(np.array([self._at(finding.time)]), np.array([finding.observed]), "highlight"),)
        steps = finding.period / self.series.axis.duration(1.0) if isinstance(finding, Period) else np.inf
        shown = []
        for number, component in enumerate(self.facts.components[:-1]):
            if component.driver is not None:
                shown += [component.fitted] * (isinstance(finding, Effect) and component.driver in ("", finding.name))
                continue
            term = normal_form(parse(component.pieces[0].kernel)).terms[0]
            laps = [period / steps for period in term.periods]
            repeats = any(lap > 0.9 and abs(lap / round(lap) - 1) < 0.05 for lap in laps)
            if number == 0 or repeats or (not laps and (term.gates or "EXP" not in term.names)):
                shown.append(component.fitted)
        return (Line(self.x, self.restore(np.sum(shown, axis=0)), "highlight"),)

    def recent(self, with_paths: bool) -> Chart:
        """The forecast, with only as much history as keeps it legible."""
        rows = self._last(2 * self.series.reach(self.facts.forecast.horizon))
        if not with_paths:
            return self.chart([self.observed(rows), *self._forecast()], self.label, "Forecast")
        paths = [Line(self.future, path, "sample", "Possible future") for path in self.facts.forecast.paths]
        return self.chart([self.observed(rows), *paths], self.label, "Three possible futures")

    def component(self, component: Component, leading: bool) -> tuple[Chart, ...]:
        charts = [replace(chart, link="time") for chart in self._component(component, leading)]
        periods = normal_form(parse(component.pieces[0].kernel)).terms[0].periods
        if periods and self.series.span > 80 * max(periods):  # so many cycles would be a solid bar
            rows, title = self._last(3 * max(periods)), "This component, lately"
            x, (mean, low, high) = self.x[rows], component.effect[:, rows]
            charts[0] = self.chart([Band(x, low, high, "fit"), Line(x, mean, "fit")], charts[0].y_label, title)
        return tuple(charts)

    def curve(self, curve: Curve) -> Chart:
        mean, low, high = curve.effect
        zero = Line(curve.values[[0, -1]], np.zeros(2), "reference")
        layers = (zero, Band(curve.values, low, high, "fit"), Line(curve.values, mean, "fit"))
        return Chart(layers, curve.name, self._effect_label(curve.unit))

    def _mix(self) -> Mix:
        """The components add up on the fitted scale. Without the first, the fit keeps that one's average."""
        components = self.facts.components[:-1]
        parts, base = np.array([component.fitted for component in components]), float(components[0].fitted.mean())
        parts[0] -= base
        low, high = np.minimum(parts, 0).sum(axis=0).min(), np.maximum(parts, 0).sum(axis=0).max()
        sums = base + np.linspace(low, high, 2 if self.facts.model.transform == "none" else 1024)
        named = [(c.title, part) for c, part in zip(components, parts, strict=True) if c.expression != "C"]
        return Mix(self.x, base, tuple(named), sums, self.restore(sums), "Fit")

    def _component(self, component: Component, leading: bool) -> tuple[Chart, ...]:
        name, unit = self.label, self._effect_label(component.unit)
        if component.cv_error is None:
            return (self.chart([self._zero(), Points(self.x, component.effect[0], "data")], unit),)
        observed = Points(self.x, self.series.values, "data")
        running = self.chart([observed, *self._band(component.running)], name, "The sum so far, over the data")
        left = Points(self.x, self.series.values - component.running[0], "data")
        residuals = self.chart([self._zero(), left], self.series.unit or name, "What is left")
        if leading:
            return self.chart(
                [observed, *self._band(component.effect)], name, "This component, over the data"
            ), residuals
        return self.chart(self._band(component.effect), unit, "This component"), running, residuals

    def profile(self, profile: Profile) -> Chart:
        places = np.arange(len(profile.labels), dtype=float)
        short = [label[:3] if label.isalpha() else label for label in profile.labels]
        ticks = tuple(zip(places.tolist(), short, strict=True))[:: 1 + (len(short) - 1) // 12]
        mean, low, high = profile.effect
        label = "" if profile.weekend is None else "Weekdays"
        layers: list[Layer] = [Line(places[[0, -1]], np.zeros(2), "reference"), Band(places, low, high, "fit")]
        layers += [Line(places, mean, "fit", label), Points(places, mean, "fit")]
        if profile.weekend is not None:
            mean, low, high = profile.weekend
            layers += [Band(places, low, high, "highlight"), Line(places, mean, "highlight", "Weekends")]
        return Chart(tuple(layers), y_label=self._effect_label(profile.unit), x_ticks=ticks)

    def backtest(self, backtest: Backtest) -> Chart:
        layers: list[Layer] = [self.observed(self._last(backtest.horizon * (len(backtest.trials) + 2)))]
        for trial in backtest.trials:
            origin = self._at(trial.origin)
            layers += [Span(origin, origin, "reference"), *self.bands(self.x[trial.rows], trial.table)]
        return self.chart(layers, self.label)

    def checks(self, found: Diagnostics) -> tuple[Chart, ...]:
        lags = np.arange(1.0, len(found.autocorrelation) + 1)
        limit = np.full(2, found.autocorrelation_limit)
        chance = Band(np.array([0.5, lags[-1] + 0.5]), -limit, limit, "reference")
        periods, power = found.periodogram
        ceiling = Line(periods[[0, -1]], np.full(2, found.periodogram_limit), "reference")
        expected, observed, low, high = found.quantiles
        return (
            Chart(
                (chance, Stems(lags, found.autocorrelation, "fit")),
                "Lag, in observations",
                "Correlation",
                "Autocorrelation",
            ),
            Chart(
                (ceiling, Line(periods, power, "fit")), "Period, in observations", "Power", "Periodogram", x_log=True
            ),
            Chart(
                (Band(expected, low, high, "reference"), Points(expected, observed, "fit")),
                "Normal quantile",
                "Error",
                "QQ plot",
            ),
        )

    def shown(self, times: np.ndarray) -> np.ndarray:
        axis = self.series.axis
        short_decimal_years = axis.unit == "year" and self.series.span * axis.step < 5
        return dates(axis, times).to_numpy() if axis.is_calendar or short_decimal_years else times

    def _at(self, time: Time) -> float | np.datetime64:
        return self.shown(self.series.axis.parse(time))[0]

    def _last(self, steps: float) -> slice:
        return slice(min(int(np.searchsorted(self.series.x, self.series.span - steps)), max(len(self.x) - 20, 0)), None)

    def chart(self, layers: list[Layer], y_label: str, title: str = "") -> Chart:
        return Chart(tuple(layers), self.x_label, y_label, title)

    def _effect_label(self, unit: str) -> str:
        return f"Effect ({unit})" if self.voice.unit(unit) else "Effect"

    def _zero(self) -> Line:
        return Line(self.x[[0, -1]], np.zeros(2), "reference")

    def _band(self, band: np.ndarray) -> list[Layer]:
        return [Band(self.x, band[1], band[2], "fit"), Line(self.x, band[0], "fit")]

    def observed(self, rows: slice) -> Layer:
        """A line, broken at long gaps; or points, where a line would invent an order or a path."""
        x, y, gaps = self.x[rows], self.series.values[rows], np.diff(self.series.x[rows])
        skips = np.append(self.series.skips, False)[rows][:-1]
        breaks = np.flatnonzero((gaps > 3.5 * np.median(gaps)) | skips) + 1
        if np.sum(gaps == 0) > len(x) / 2000 or len(breaks) - skips.sum() > len(x) / 50 + 1:
            return Points(x, y, "data", "Observed")
        return Line(*_broken(x, y, breaks), "data", "Observed")

    def _forecast(self) -> list[Layer]:
        return self.bands(self.future, self.facts.forecast.table)

    def bands(self, x: np.ndarray, table: np.ndarray, label: str = "Forecast") -> list[Layer]:
        if len(x) == 1:  # a band of no width would not show
            half = self._step / 4
            x, table = np.array([x[0] - half, x[0] + half]), np.repeat(table, 2, axis=1)
        return [
            Band(x, table[4], table[5], "forecast", "95% band"),
            Band(x, table[2], table[3], "forecast", "80% band"),
            Line(x, table[1], "forecast", label),
        ]

    def _marks(self, findings: Sequence[AnyFinding]) -> list[Layer]:
        changes = [
            Span(self._at(f.time), self._at(f.time), "highlight", "Change") for f in findings if isinstance(f, Change)
        ]
        episodes = [
            Span(self._at(f.start), self._at(f.end), "highlight", "Episode") for f in findings if isinstance(f, Episode)
        ]
        return [*episodes, *changes]

    def _outliers(self, findings: Sequence[AnyFinding]) -> list[Layer]:
        found = [finding for finding in findings if isinstance(finding, Outlier)]
        x, y = np.array([self._at(f.time) for f in found]), np.array([f.observed for f in found])
        return [Points(x, y, "highlight", "Unusual value")] if found else []


def _broken(x: np.ndarray, y: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line's points, with a gap before each of those rows."""
    return np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan)
