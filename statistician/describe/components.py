"""Any term of the kernel grammar in words.

A term's head noun is its PER if it has one, otherwise its wandering, its noise, its lines or its constant.
Every other factor, and every gate, adds a clause.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from statistician.describe.numbers import count, join, sentence
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.series import Component, Piece
from statistician.kernels.normal_form import normal_form
from statistician.kernels.parser import parse

_WANDERING = ("RW", "EXP", "DAMP", "RQ", "SE")  # the roughest factor sets a product's character
_CURVES = {2: "parabola", 3: "cubic curve"}


class Words(NamedTuple):
    title: str
    text: str
    outlook: str


def describe_component(component: Component, leading: bool, voice: Voice) -> Words:
    """The `leading` component carries the level, so its values are the series' own and not departures from it."""
    if component.driver is not None:
        size = voice.amount(float(np.abs(component.effect[0]).max()), component.unit)
        if not component.driver:
            return Words(
                "Special days", f"Dates in the calendar move {voice.subject} by up to {size}.", "Follows the calendar."
            )
        text = f"What goes with {component.driver} moves {voice.subject} by up to {size}."
        return Words(
            f"Effect of {component.driver}", text, f"Follows the future values of {component.driver}, where given."
        )
    if component.jumps:
        size = voice.amount(component.pieces[0].size, component.unit)
        text = f"A level that makes {count(component.jumps, 'sudden jump')} moves {voice.subject} by about {size}."
        return Words("Level with jumps", text, "Stays where it ended, and may jump as often and as far as it has.")
    parts = [_Term(piece, component.unit, leading, voice).words() for piece in component.pieces]
    if len(parts) == 1:
        return parts[0]
    text = " ".join(["The noise has several parts, which add where they overlap.", *(part.text for part in parts)])
    return Words("Noise", text, "Stays as large as it is at the end of the data, and cannot be predicted.")


class _Term:
    def __init__(self, piece: Piece, unit: str, leading: bool, voice: Voice) -> None:
        form = normal_form(parse(piece.kernel))
        self.piece, self.unit, self.leading, self.voice = piece, unit, leading, voice
        self.term, self.span = form.terms[0], voice.series.span
        fades = form.fades
        self.fade: Any = next((form.switches[number] for number in fades), None)
        self.gates: Any = [(form.switches[number], on) for number, on in self.term.gates if number not in fades]
        factors: Any = self.term.factors
        self.lines = [factor for factor in factors if factor.name == "LIN"]
        self.cycles = [factor for factor in factors if factor.name == "PER"]
        self.wanderings = sorted((f for f in factors if f.name in _WANDERING), key=lambda f: _WANDERING.index(f.name))
        self.size = voice.amount(piece.size, unit)

    def words(self) -> Words:
        if self.term.is_noise or self.cycles or self.wanderings:
            head = self._noise() if self.term.is_noise else self._cycle() if self.cycles else self._wandering()
            sentences = [head.text, *self._growth()]
            outlook = head.outlook + (" Its size goes on changing as it has." if self.lines else "")
        else:
            head = self._line() if self.lines else self._constant()
            sentences, outlook = [head.text], head.outlook
        if self.fade:
            outlook = "Goes on dying away."
        elif any(on == switch.window for switch, on in self.gates):
            outlook = "Has ended, and adds nothing."
        return Words(head.title + self._title_dates(), " ".join([*sentences, *self._when()]), outlook)

    def _noise(self) -> Words:
        text = f"Noise, unrelated from one observation to the next, moves {self.voice.subject} by about {self.size}."
        return Words("Noise", text, "Continues, and cannot be predicted.")

    def _constant(self) -> Words:
        piece, voice = self.piece, self.voice
        if self.leading:
            level = voice.value(piece.last, float(voice.series.values.std()))
            return Words("Level", f"The base level of {voice.subject} is constant, at {level}.", "Stays where it is.")
        verb = "raises" if piece.last > 0 else "lowers"
        if self.fade:
            size = voice.amount(abs(piece.first), self.unit)
            return Words("Fading shock", f"A shock at first {verb} {voice.subject} by {size}.", "")
        return Words("Shift", f"A fixed shift {verb} {voice.subject} by {self.size}.", "Stays in place.")

    def _line(self) -> Words:
        piece, degree = self.piece, len(self.lines)
        rising = piece.last > piece.first
        if degree == 1:
            text = f"A steady {'rise' if rising else 'fall'} {self._journey()}."
            return Words("Rising trend" if rising else "Falling trend", text, "Continues at the same rate.")
        curve = _CURVES.get(degree, f"polynomial of degree {degree}")
        return Words("Curved trend", f"A {curve} {self._journey()}.", "Continues along the same curve.")

    def _journey(self) -> str:
        piece, voice = self.piece, self.voice
        change = abs(piece.last - piece.first)
        if self.leading:
            first, last = (voice.value(end, change) for end in (piece.first, piece.last))
            return f"would on its own take {voice.subject} from {first} to {last}"
        first, last = (
            voice.amount(end if abs(end) > change / 100 else 0, self.unit) for end in (piece.first, piece.last)
        )
        return f"adds to {voice.subject} an amount that goes from {first} to {last}"

    def _wandering(self) -> Words:
        head, subject = self.wanderings[0], self.voice.subject
        reach = min(factor.lengthscale for factor in self.wanderings)
        over = "more than the length of the data" if reach > self.span else f"about {self.voice.roughly(reach)}"
        moves = f"moves {subject} by about {self.size}"
        fading = f"Fades towards its average over {over}, while the uncertainty about it grows."
        if head.name == "RW" and reach > self.span:
            text = f"A random walk, in which each change is new and lasts, {moves}."
            return Words("Random walk", text, "Stays where it ended, with uncertainty that keeps growing.")
        if head.name == "DAMP":
            text = f"A trend whose slope changes over {over} {self._journey()}."
            return Words("Changing trend", text, f"Carries on at its latest slope, which fades over {over}.")
        if head.name in ("RW", "EXP"):
            return Words("Rough variation", f"Rough variation {moves}. A departure dies away over {over}.", fading)
        if head.name == "RQ" and head.alpha < 5:
            return Words(
                "Variation on several time scales",
                f"Smooth variation on several time scales, from {over} upwards, {moves}.",
                fading,
            )
        if reach > self.span / 3:
            outlook = "Carries on in its present direction, then levels off."
            return Words("Slow curve", f"A slow, smooth curve {self._journey()}. It bends over {over}.", outlook)
        title = "Rapid variation" if reach < 2.5 else "Smooth variation"
        return Words(title, f"{title} {moves}, changing over {over}.", fading)

    def _cycle(self) -> Words:
        voice, (main, *slower) = self.voice, self.cycles
        known = next((name for name, steps in voice.axis.cycles.items() if abs(steps / main.period - 1) < 0.005), None)
        name = f"{CYCLE_ADJECTIVES[known]} cycle" if known else f"cycle of {voice.length(main.period)}"
        shape = "smooth, wave-like " if main.lengthscale > 2 else "sharply peaked " if main.lengthscale < 0.3 else ""
        article = "An" if (shape + name).startswith("hour") else "A"
        sentences = [f"{article} {shape}{name} typically moves {voice.subject} about {self.size} from normal."]
        if slower:
            periods = join([voice.length(factor.period) for factor in slower])
            sentences.append(f"Its strength follows a pattern that repeats every {periods.removeprefix('1 ')}.")
        reach = min((factor.lengthscale for factor in self.wanderings), default=math.inf)
        if reach == math.inf:
            sentences.append("It keeps the same shape throughout.")
        elif reach > 2 * self.span:
            sentences.append("Its shape changes only slightly over the length of the data.")
        else:
            manner = "unevenly" if self.wanderings[0].name in ("RW", "EXP") else "gradually"
            sentences.append(f"Its shape changes {manner}, over about {voice.roughly(reach)}.")
        outlook = (
            "Repeats with the same shape."
            if reach == math.inf
            else "Repeats its latest shape, with growing uncertainty."
        )
        return Words(sentence(name)[:-1] + (", modulated" if slower else ""), " ".join(sentences), outlook)

    def _growth(self) -> list[str]:
        if not self.lines:
            return []
        zeros = [self.gates[-1][0].start if line.zero is None else line.zero for line in self.lines]
        manner = "steadily" if len(zeros) == 1 else "along a curve"
        if inside := sorted(zero for zero in zeros if 0 < zero < self.span):
            return [f"Its size grows {manner} away from {join(list(dict.fromkeys(map(self.voice.at, inside))))}."]
        grows = math.prod(abs(self.span - zero) for zero in zeros) > math.prod(map(abs, zeros))
        return [f"Its size {'grows' if grows else 'shrinks'} {manner} over time."]

    def _dates(self) -> list[str]:
        def after(step: float) -> str:
            return self.voice.at(math.ceil(step))

        def before(step: float) -> str:
            return self.voice.at(math.floor(step))

        return [
            f"{'' if on else 'except '}from {after(switch.start)} to {before(switch.end)}"
            if switch.window
            else f"from {after(switch.start)} on"
            if on
            else f"until {before(switch.start)}"
            for switch, on in sorted(self.gates, key=lambda gate: (gate[0].window and not gate[1], gate[0].start))
        ]

    def _title_dates(self) -> str:
        return "".join(f", {dates}" for dates in self._dates())

    def _when(self) -> list[str]:
        if not self.gates:
            return []
        sentences = [f"It applies {', '.join(self._dates())}."]
        if self.fade:
            sentences.append(
                f"It dies away, in the end halving about every {self.voice.roughly(0.7 * self.fade.width)}."
            )
        if (width := max(switch.width for switch, _ in self.gates)) > 1:
            sentences.append(f"The transition takes about {self.voice.roughly(4 * width)}.")
        return sentences
