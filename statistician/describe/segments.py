"""Groups and regimes in English."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from statistician.data.tables.measures import Measures
from statistician.describe.in_time import backtest_verdict, length
from statistician.describe.numbers import aligned, column_name, count, join, number, share, short, some, spelled
from statistician.facts.segments import MAX_STATES, Absence, Dynamics, Group, Mark, Motion, Regime, SegmentFacts

FAMILIES = {"gmm": "Gaussian mixture", "lds": "linear dynamical system", "slds": "switching linear dynamical system"}
_ABSENCES = {
    "group": "The rows form one group: no clear gap divides them.",
    "regime": "No regimes were found: one way of moving describes the whole record.",
    "dynamics": "Order in time does not help: no model of motion or regimes predicts the rows clearly better.",
}
_MOST_MARKS = 3


@dataclass(frozen=True)
class SegmentVoice:
    measures: Measures
    facts: SegmentFacts

    @property
    def noun(self) -> str:
        return "group" if self.facts.model.family == "gmm" else "regime"

    @property
    def states(self) -> list[Group | Regime]:
        return [finding for finding in self.facts.findings if not isinstance(finding, Dynamics)]

    def headline(self) -> str:
        model = self.facts.model
        if model.states == 1:
            blend = " It is not one bell shape, so it may be skewed, curved, or a blend of kinds that overlap."
            return self.facts.absences[0].text + blend * (
                model.family == "gmm" and (model.pieces > 1 or model.decoder == "neural")
            )
        limit = " The search is near its limit, so there may be more." * (model.pieces >= MAX_STATES - 2)
        if model.family == "gmm":
            return f"The rows fall into {spelled(model.states)} groups, with clear gaps between them.{limit}"
        subject = (
            "The recordings switch"
            if self.measures.timing and len(self.measures.timing.names) > 1
            else "The recording switches"
        )
        switches = int(self.facts.switches.sum())
        if not switches:
            return f"There are {spelled(model.states)} regimes. No switch between them was recorded."
        return (
            f"{subject} between {spelled(model.states)} regimes, "
            f"{'once' if switches == 1 else f'{switches:,} times in all'}.{limit}"
        )

    def shapes(self) -> str:
        """Which groups might hide smaller ones."""
        if not (uneven := [str(one.state) for one in self.states if isinstance(one, Group) and one.pieces > 1]):
            return ""
        subject = (
            f"Group {uneven[0]} is not bell-shaped. It"
            if len(uneven) == 1
            else f"Groups {some(uneven, 6)} are not bell-shaped. Each"
        )
        return f"{subject} may be skewed, curved, or a blend of kinds that overlap."

    def finding(self, finding: Group | Regime | Dynamics) -> str:
        if isinstance(finding, Dynamics):
            return f"Each row follows from those before it. The system {self.motion(finding.motion)}."
        lead = f"{self.noun.capitalize()} {finding.state} holds {share(finding.size)} of the rows"
        if isinstance(finding, Group):
            return f"{lead}. {self.marks(finding) or 'No one column marks it out.'}"
        stay = self.length(finding.stay)
        stays = f"one stay of {stay}" if finding.stays == 1 else f"{finding.stays:,} stays of {stay} on average"
        return f"{lead}, in {stays}. It {self.motion(finding.motion)}. {self.marks(finding)}".strip()

    def marks(self, state: Group | Regime) -> str:
        levels = [mark for mark in state.marks if mark.kind in ("high", "low")]
        shown = (
            state.marks[:_MOST_MARKS]
            if isinstance(state, Regime)
            else [*levels, *state.marks[: not levels]][:_MOST_MARKS]
        )
        parts = [self._level(mark) for mark in shown if mark in levels]
        text = f"It has {join(parts)}." if parts else ""
        for kind, verb in (("varied", "more"), ("even", "less")):
            if names := [column_name(self.measures.names[mark.column]) for mark in shown if mark.kind == kind]:
                text += f" It varies {verb} than the others in {join(names)}."
        return text.strip()

    def _level(self, mark: Mark) -> str:
        here, elsewhere = aligned([mark.here, mark.elsewhere], abs(mark.here - mark.elsewhere))
        return f"{mark.kind} {column_name(self.measures.names[mark.column])} ({here} against {elsewhere})"

    def motion(self, motion: Motion) -> str:
        if motion.period:
            return f"oscillates, with a period of about {self.length(motion.period)}"
        if motion.kind == "drifting":
            return "drifts"
        return (
            f"is steady, and a departure halves in about {self.length(motion.memory)}" if motion.memory else "is steady"
        )

    def length(self, duration: float) -> str:
        assert self.measures.timing is not None
        return length(self.measures.timing.axis, duration, 2 + (duration >= 100))

    def successors(self, regime: Regime) -> str:
        counts = self.facts.switches[regime.state - 1]
        likeliest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 3)]
        return ", ".join(f"{k + 1} ({counts[k]:,} of {counts.sum():,})" for k in likeliest) or "None"

    def decoder(self) -> str:
        model = self.facts.model
        if model.decoder == "neural":
            return "A neural network predicts held-out rows clearly better than a linear model, so it was used."
        if not any(trial.decoder == "neural" and trial.family == model.family for trial in self.facts.trials):
            return ""
        return "A plain linear model is enough: a neural network did not predict held-out rows clearly better."

    def agreement(self) -> str:
        if not (found := self.facts.agreement) or self.facts.model.states == 1:
            return ""
        return (
            f"Matched one to one, the {self.noun}s agree with {short(self.measures.label_name)} on "
            f"{share(100 * found.accuracy)} of the rows (adjusted Rand index {number(round(found.adjusted_rand, 2))}). "
            "That column was not fitted."
        )

    def backtest(self) -> str:
        if not self.facts.forecast:
            return ""
        if (test := self.facts.forecast.backtest) is None:
            return "The forecast could not be tested."
        return backtest_verdict(test, f"held-out runs of {count(test.horizon, 'row')}")

    def notes(self) -> list[str]:
        model, timing, notes = self.facts.model, self.measures.timing, list(self.measures.notes)
        if timing:
            order = np.lexsort((timing.steps, timing.recordings))
            within = np.diff(timing.recordings[order]) == 0
            strides = np.diff(timing.steps[order])[within]
            notes += ["The rows were put in order of time."] * bool(np.any(np.diff(order)[within] < 0))
            notes += [
                "The times are uneven. Each interval was rounded to a whole number of usual steps, and at least one."
            ] * bool(np.any(np.abs(strides - np.maximum(strides.round(), 1)) > 0.1))
            notes += [f"The times have {count(gaps, 'gap')}."] if (gaps := int(np.sum(strides > 1.5))) else []
            if alone := int(np.sum(np.bincount(timing.recordings) == 1)):
                notes.append(
                    f"{count(alone, 'recording')} of one row {'was' if alone == 1 else 'were'} labelled by that row's "
                    "values alone."
                )
        if model.fitted_rows < np.sum(~np.isnan(self.facts.values).all(1)):
            how = "in evenly spaced runs" if timing else "at random"
            notes.append(f"The model was fitted to {model.fitted_rows:,} rows taken {how}, and then labelled them all.")
        notes += ["Only linear models were tried. For neural ones, install statistician[deep]."] * model.lacked_jax
        return notes + ["A fit diverged, and was left out."] * model.diverged


def with_words(facts: SegmentFacts, measures: Measures) -> SegmentFacts:
    voice, model = SegmentVoice(measures, facts), facts.model
    findings = tuple(replace(finding, text=voice.finding(finding)) for finding in facts.findings)
    absences: tuple[Absence, ...] = tuple(replace(one, text=_ABSENCES[one.type]) for one in facts.absences)
    components = tuple(
        replace(part, expression=f"{voice.noun} {part.state}", text=one.text)
        for part, one in zip(facts.components, findings or absences, strict=False)
    )
    expression = f"{model.family}(states={model.states}, d={model.dimensions}, {model.decoder})"
    return replace(
        facts, model=replace(model, expression=expression), findings=findings, absences=absences, components=components
    )
