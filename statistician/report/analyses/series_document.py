"""The report on a series: a first page that stands alone, then the evidence."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from statistician.describe.absences import absence_line
from statistician.describe.findings import describe_doubts
from statistician.describe.kinds import describe_kind, describe_lopsided
from statistician.describe.method import Provenance, describe_method
from statistician.describe.numbers import aligned, chance, count, percent, sentence
from statistician.describe.outlook import readings
from statistician.describe.questions.replies import describe_exclusions, replies
from statistician.describe.story.statements import statements
from statistician.describe.trust import (
    SCALE_NAMES,
    ask_for_future,
    describe_assumptions,
    describe_bounds,
    describe_checks,
    describe_forecast,
    describe_p,
    describe_trust,
    seasonal_baseline,
)
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.findings import AnyFinding, Outlier, Period
from statistician.facts.series import Backtest, Rival, Trial
from statistician.report.analyses.series_charts import SeriesCharts
from statistician.report.analyses.series_questions import counterfactual, evidence
from statistician.report.document import (
    Block,
    Code,
    Document,
    Download,
    Figure,
    Heading,
    KeyFigure,
    Paragraph,
    Table,
)
from statistician.report.outline import Summary, outlined

_FORECAST_ROWS = 12
_OUTLIER_ROWS = 25


def series_document(charts: SeriesCharts, provenance: Provenance, forecast: Download) -> Document:
    report = _Report(charts)
    sections = (
        evidence(charts),
        report.findings(),
        report.components(),
        report.forecast(forecast),
        report.backtest(),
        report.checks(),
        report.rivals(),
        report.method(provenance),
    )
    return outlined(charts.voice.title, Voice(charts.given.whole()).overview, report.summary(), sections, provenance)


def _overview_figure(charts: SeriesCharts, stated: Sequence[AnyFinding]) -> Figure:
    facts, overview = charts.facts, charts.overview(stated)
    ahead = charts.voice.ahead(facts.forecast.horizon).removeprefix("1 ")
    cycles = any(isinstance(finding, Period) for finding in facts.findings)
    level = f" The level is the series without its {'cycles and ' * cycles}noise." * (charts.level() is not None)
    if facts.events:
        caption = f"The data, with the forecast for the next {ahead}; and the event, against what was expected.{level}"
        return Figure((overview, counterfactual(facts.events[0], charts)), caption, tall=True)
    if running := facts.running:
        caption = f"The running total and its additions, each with the forecast for the next {ahead}.{level}"
        return Figure((charts.running(running), overview), caption, tall=True)
    reach = charts.series.reach(facts.forecast.horizon) / charts.series.span
    shown = (overview, charts.recent(with_paths=False))[: 1 + (reach < 0.02)]  # or it would be a sliver
    return Figure(shown, f"The data, and the forecast for the next {ahead}.{level}", tall=True)


class _Report:
    def __init__(self, charts: SeriesCharts) -> None:
        self.charts, self.facts, self.voice, self.series = charts, charts.facts, charts.voice, charts.series
        holidays = self.facts.holidays.notes if self.facts.holidays else ()
        self.notes = [*describe_kind(self.facts, self.voice), *self.series.notes, *holidays]

    def summary(self) -> Summary:
        facts, voice, charts = self.facts, self.voice, self.charts
        given = Voice(charts.given)
        asked = [" ".join(own).removeprefix(facts.headline).strip() for own in replies(facts, voice, given)]
        premise = " ".join(filter(None, [self.series.gathering, describe_exclusions(given)]))
        lines = statements(
            facts, voice, charts.given.whole().values[-1], len(" ".join(asked)) + len(facts.headline) * bool(asked)
        )
        stated = [finding for line in lines for finding in line.findings]
        # A result of format 1 has no history, and opens with its largest finding.
        headline = facts.headline or (lines.pop(0).text if lines else "No pattern was found.")
        ranges = "Ranges in brackets are 95% intervals." * (
            bool(facts.events) or any(re.search(r"\([^ ]+ to ", line.text) for line in lines)
        )
        requests = [ask_for_future(self.series)] if facts.blind_forecast else []
        return Summary(
            headline=headline,
            answers=asked,
            history=facts.history.text if facts.history else "",
            premise=premise,
            statements=[line.text for line in lines],
            marks=[tuple(layer for f in line.findings for layer in charts.highlight(f)) for line in lines],
            absences=absence_line([a for a in facts.absences if a.type == "effect" or not asked], voice)
            if facts.history
            else "",
            figures=[_overview_figure(charts, stated)],
            key_figures=[KeyFigure(*reading) for reading in readings(facts, voice, given)],
            trust=" ".join(filter(None, [describe_trust(facts.backtest, voice), describe_lopsided(facts), ranges])),
            cautions=[Paragraph(text, lead="The forecast could be better.") for text in requests],
            notes=[note for note in self.notes if note != self.series.gathering],
        )

    def findings(self) -> Iterator[Block]:
        facts, voice = self.facts, self.voice
        outliers = [finding for finding in facts.findings if isinstance(finding, Outlier)]
        yield Heading("Findings")
        yield Paragraph(
            "A pattern is stated only when it beats the dull explanations: pure noise, noise that lingers, a random "
            "walk, and noise with occasional large errors. Its probability comes from the rival models that hold it "
            "and those that do not."
        )
        if patterns := [finding for finding in facts.findings if finding not in outliers]:
            yield Table(("Finding", "Probability"), tuple((f.text, chance(f.probability)) for f in patterns), "lr")
        if facts.absences:
            yield Paragraph(" ".join(absence.text for absence in facts.absences), lead="Not found.")
        if facts.unsettled:
            yield Paragraph(describe_doubts(facts.unsettled, voice), lead="Not established.")
        if len(facts.phases) > 1:
            caption = "The phases of the level. They describe what happened, and are not tested against chance."
            yield Table(("Phase",), tuple((phase.text,) for phase in facts.phases), "l", caption)
        for profile in facts.profiles:
            caption = f"The {CYCLE_ADJECTIVES[profile.cycle]} cycle, averaged over the data, with its 95% range."
            yield Figure((self.charts.profile(profile),), caption)
        for curve in facts.curves:
            caption = f"What goes with each value of {curve.name}, compared with its average, with the 95% range."
            yield Figure((self.charts.curve(curve),), caption)
        if outliers:
            yield Heading("Unusual values", 2)
            rows = tuple(
                (
                    voice.when(f.time),
                    *aligned([f.observed, f.expected], abs(f.observed - f.expected)),
                    chance(f.probability),
                )
                for f in outliers[:_OUTLIER_ROWS]
            )
            more = f" They are the largest of {len(outliers):,}, all in result.json." * (len(outliers) > len(rows))
            if len(outliers) > 4 and self.series.axis.days_per_step == 1 and not facts.holidays:
                more += " If they fall on holidays, the option --holidays names them and forecasts them."
            header = ("Time", "Observed", "Expected", "Probability")
            yield Table(header, rows, "lrrr", f"These did not shape the fit.{more}")

    def components(self) -> Iterator[Block]:
        components = self.facts.components
        yield Heading("Components")
        scale = self.facts.model.transform
        on_scale = "" if scale == "none" else f", on a {SCALE_NAMES[scale]} scale"
        yield Paragraph(
            f"The best single model is a sum of {count(len(components), 'component')}{on_scale}, the last of them "
            "noise. They show how it fits the data. A component is not a finding: rival models may do without it."
        )
        errors = [self.facts.baseline_error, *(c.cv_error for c in components if c.cv_error is not None)]
        shown = aligned(errors, min(errors) / 5)
        rows = [("A constant alone", "", "", shown[0], "")] * (components[0].expression != "C")
        for number, component in enumerate(components[:-1], 1):
            change = percent(errors[number] / errors[number - 1] - 1 + 0.0).replace("−0%", "0%")
            r2, residual = (f"{100 * max(share, 0):.1f}%" for share in (component.r2, component.residual_r2))
            cells = (r2, residual, shown[number], change) if rows else ("", "", shown[number], "")
            rows.append((f"{number}. {component.title}", *cells))
        yield Table(
            ("Component", "R² so far", "Residual R²", "Cross-validated error", "Change in error"),
            tuple(rows),
            "lrrrr",
            "Residual R² is the share explained of what the earlier components left. The error is the mean absolute "
            "error on ten blocks left out in turn. Parameters were fitted to all the data, so it flatters the model; "
            "the backtest does not.",
        )
        for number, component in enumerate(components, 1):
            yield Heading(f"{number}. {component.title}", 2)
            yield Paragraph(component.text)
            caption = (
                "What the other components leave."
                if component.cv_error is None
                else f"{component.title}. Bands are 95% ranges."
            )
            yield Figure(self.charts.component(component, number == 1), caption)

    def forecast(self, download: Download) -> Iterator[Block]:
        facts, forecast = self.facts, self.facts.running or self.facts.forecast
        yield Heading("Forecast")
        yield Paragraph(
            f"{describe_forecast(facts)} {describe_bounds(facts.bounds)} The option --bounds sets such limits."
        )
        charts = (self.charts.recent(with_paths=False), self.charts.recent(with_paths=True))
        yield Figure(charts, "The forecast is the middle of many possible futures, and is smoother than any of them.")
        early = np.arange(min(forecast.horizon, _FORECAST_ROWS))
        steps = np.unique([*early, *np.linspace(early[-1], forecast.horizon - 1, 5).round().astype(int)])
        times = self.voice.label(self.series.future_times(forecast.horizon)[steps])
        cells = [self.voice.estimate(*forecast.table[1:, step].tolist()) for step in steps]
        rows = tuple(
            (time, c[0], f"{c[1]} to {c[2]}", f"{c[3]} to {c[4]}") for time, c in zip(times, cells, strict=True)
        )
        caption = "The forecast is the median. The file forecast.csv has every step, and the mean."
        yield Table(("Time", "Forecast", "80% range", "95% range"), rows, "lrrr", caption, download)
        outlooks = tuple((component.title, component.outlook) for component in facts.components)
        yield Table(("Component", "In the future"), outlooks, "ll", "What the best single model assumes.")

    def backtest(self) -> Iterator[Block]:
        test = self.facts.backtest
        if test is None:
            return
        yield Heading("Backtest")
        quick = " These searches ran at quick effort." if test.effort == "quick" else ""
        quick += " The model chosen at the first date was kept." * (self.facts.model.solver == "semiseparable")
        quick += " The regressors' later values were taken as known." * (self.series.planned is not None)
        yield Paragraph(
            f"The analysis was repeated from {count(len(test.trials), 'earlier date')}, choosing the structure, the "
            f"scale and the parameters from the data up to then alone.{quick} {test.text} The 80% band held "
            f"{test.inside80}."
        )
        yield Figure((self.charts.backtest(test),), "Each forecast was made at the vertical line before it.")
        yield self._backtest_table(test)

    def _backtest_table(self, test: Backtest) -> Table:
        header = ["Data up to", "Model", "Repeating the last value"]
        header += [sentence(seasonal_baseline(test, self.voice))[:-1]] * (test.season is not None)
        lines: list[tuple[str, Trial | Backtest, int]] = [
            (self.voice.when(t.origin), t, len(t.rows)) for t in test.trials
        ]
        lines.append(("All", test, test.n))
        rows = []
        for label, line, size in lines:
            errors = [e for e in (line.error, line.naive_error, line.seasonal_error) if e is not None]
            rows.append((label, *aligned(errors, test.error / 5), f"{line.inside95} of {size}"))
        return Table((*header, "Inside 95% band"), tuple(rows), "l" + "r" * len(header), "Mean absolute errors.")

    def checks(self) -> Iterator[Block]:
        found = self.facts.diagnostics
        yield Heading("Checks")
        yield Paragraph(
            "If the model is right, its errors in predicting each value from the earlier ones are plain, normal "
            "noise. " + describe_checks(found.checks)
        )
        rows = tuple((check.name.capitalize(), check.text, describe_p(check.p_value)) for check in found.checks)
        yield Table(("Check", "Verdict", "p-value"), rows, "llr", "The p-values are corrected for making four checks.")
        yield Figure(self.charts.checks(found), "The standardised errors. Grey marks what chance alone would give.")

    def rivals(self) -> Iterator[Block]:
        facts = self.facts
        yield Heading("Rival explanations")
        yield Paragraph(
            f"The search fitted {count(facts.model.tried, 'model')}. In their formulas LIN is a line, PER a cycle, SE "
            "and RQ smooth variation, EXP rough variation, RW a random walk, DAMP a trend whose slope changes, C a "
            "constant and WN noise. CP(a, b) changes from a to b, and CW(a, b) is b for a while. “Behind” is the log "
            "of the odds against a model, compared with the best: 3 means about 20 to 1."
        )

        def model(rival: Rival) -> tuple[str, str, str]:
            aside = f", less {count(rival.outliers, 'value')}" if rival.outliers else ""
            aside += f", with {count(rival.drivers, 'known driver')}" * bool(rival.drivers)
            aside += (
                f", with {count(rival.jumps, 'jump')}" * bool(rival.jumps)
                + ", with clustered volatility" * rival.clusters
            )
            aside += f", {rival.family}" * (rival.family != "normal")
            aside += " (a hedge against the trend changing)" * (rival.move == "hedge")
            return rival.expression + aside, SCALE_NAMES[rival.transform], f"{rival.behind:.1f}"

        path = tuple((rival.move[0].upper() + rival.move[1:], *model(rival)) for rival in facts.path)
        yield Table(("Step", "Model", "Scale", "Behind"), path, "lllr", "The search path.")
        rows = tuple((*model(rival), percent(rival.weight)) for rival in facts.rivals)
        if (others := 1 - sum(rival.weight for rival in facts.rivals)) > 0.005:
            rows += (("All others", "", "", percent(others)),)
        yield Table(("Model", "Scale", "Behind", "Weight in forecast"), rows, "llrr", "The leading models.")

    def method(self, provenance: Provenance) -> Iterator[Block]:
        method = describe_method(self.facts, self.voice, provenance)
        yield Heading("Method")
        yield Paragraph(method.paragraph)
        if notes := [*self.notes, *describe_assumptions(self.facts)]:
            yield Paragraph(" ".join(notes), lead="What was read and assumed.")
        yield Paragraph(method.parameter_units, lead="Parameters.")
        yield Code(method.parameters)
        if provenance.command:
            yield Paragraph(method.source, lead="To repeat it.")
            yield Code(provenance.command)
