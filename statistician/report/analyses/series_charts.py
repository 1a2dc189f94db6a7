"""The charts of a series report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statistician.data.series import Series
from statistician.data.time.calendar import dates
from statistician.describe.voice import Voice
from statistician.facts.charts import Band, Chart, Layer, Line, Mix, Points, Span, Stems
from statistician.facts.findings import AnyFinding, Change, Effect, Episode, Outlier, Period, Time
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
        self.x = self._shown(self.series.times)
        self.future = self._shown(self.series.future_times(facts.forecast.horizon))
        self.x_label = self.series.time_name if self.series.axis.days_per_step is None else ""

    def overview(self, stated: Sequence[AnyFinding]) -> Chart:
        """It marks what page one names, and nothing else."""
        layers = [*self._marks(stated), self._data(slice(None)), *filter(None, [self.level()])]
        layers += [*self._dates(), *self._outliers(stated), *self._forecast()]
        return replace(self._chart(layers, self.label), link="time", mix=self._mix())

    def level(self) -> Line | None:
        """None where it would only hide the values."""
        history, values = self.facts.history, self.series.values
        if history is None or history.is_plain or np.abs(values - history.level).max() < np.ptp(values) / 30:
            return None
        return Line(self.x, history.level, "fit", "Level")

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
        observed = Line(self._shown(self.given.times), self.given.values, "data", "Observed")
        return self._chart([observed, *self._bands(self.future, forecast.table)], self.name)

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
        rows = self._last(2 * (self.series.future(self.facts.forecast.horizon)[-1] - self.series.span))
        if not with_paths:
            return self._chart([self._data(rows), *self._forecast()], self.label, "Forecast")
        paths = [Line(self.future, path, "sample", "Possible future") for path in self.facts.forecast.paths]
        return self._chart([self._data(rows), *paths], self.label, "Three possible futures")

    def component(self, component: Component, leading: bool) -> tuple[Chart, ...]:
        charts = [replace(chart, link="time") for chart in self._component(component, leading)]
        periods = normal_form(parse(component.pieces[0].kernel)).terms[0].periods
        if periods and self.series.span > 80 * max(periods):  # so many cycles would be a solid bar
            rows, title = self._last(3 * max(periods)), "This component, lately"
            x, (mean, low, high) = self.x[rows], component.effect[:, rows]
            charts[0] = self._chart([Band(x, low, high, "fit"), Line(x, mean, "fit")], charts[0].y_label, title)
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
            return (self._chart([self._zero(), Points(self.x, component.effect[0], "data")], unit),)
        observed = Points(self.x, self.series.values, "data")
        running = self._chart([observed, *self._band(component.running)], name, "The sum so far, over the data")
        left = Points(self.x, self.series.values - component.running[0], "data")
        residuals = self._chart([self._zero(), left], self.series.unit or name, "What is left")
        if leading:
            return self._chart(
                [observed, *self._band(component.effect)], name, "This component, over the data"
            ), residuals
        return self._chart(self._band(component.effect), unit, "This component"), running, residuals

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
        layers: list[Layer] = [self._data(self._last(backtest.horizon * (len(backtest.trials) + 2)))]
        for trial in backtest.trials:
            origin = self._at(trial.origin)
            layers += [Span(origin, origin, "reference"), *self._bands(self.x[trial.rows], trial.table)]
        return self._chart(layers, self.label)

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

    def _shown(self, times: np.ndarray) -> np.ndarray:
        axis = self.series.axis
        short_decimal_years = axis.unit == "year" and self.series.span * axis.step < 5
        return dates(axis, times).to_numpy() if axis.is_calendar or short_decimal_years else times

    def _at(self, time: Time) -> float | np.datetime64:
        return self._shown(self.series.axis.parse(time))[0]

    def _last(self, steps: float) -> slice:
        return slice(min(int(np.searchsorted(self.series.x, self.series.span - steps)), max(len(self.x) - 20, 0)), None)

    def _chart(self, layers: list[Layer], y_label: str, title: str = "") -> Chart:
        return Chart(tuple(layers), self.x_label, y_label, title)

    def _effect_label(self, unit: str) -> str:
        return f"Effect ({unit})" if self.voice.unit(unit) else "Effect"

    def _zero(self) -> Line:
        return Line(self.x[[0, -1]], np.zeros(2), "reference")

    def _band(self, band: np.ndarray) -> list[Layer]:
        return [Band(self.x, band[1], band[2], "fit"), Line(self.x, band[0], "fit")]

    def _data(self, rows: slice) -> Layer:
        """A line, broken at long gaps; or points, where a line would invent an order or a path."""
        x, y, gaps = self.x[rows], self.series.values[rows], np.diff(self.series.x[rows])
        breaks = np.flatnonzero(gaps > 3.5 * np.median(gaps)) + 1
        if np.sum(gaps == 0) > len(x) / 2000 or len(breaks) > len(x) / 50 + 1:
            return Points(x, y, "data", "Observed")
        return Line(np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan), "data", "Observed")

    def _forecast(self) -> list[Layer]:
        return self._bands(self.future, self.facts.forecast.table)

    def _bands(self, x: np.ndarray, table: np.ndarray) -> list[Layer]:
        if len(x) == 1:  # a band of no width would not show
            half = (self.x[-1] - self.x[0]) / self.series.span / 4
            x, table = np.array([x[0] - half, x[0] + half]), np.repeat(table, 2, axis=1)
        return [
            Band(x, table[4], table[5], "forecast", "95% band"),
            Band(x, table[2], table[3], "forecast", "80% band"),
            Line(x, table[1], "forecast", "Forecast"),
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
