"""Plain text as LaTeX that prints it as typed, in whatever script."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from statistician.report.typography import fonts
from statistician.report.typography.plain_text import clusters

_ESCAPES = {
    **{character: "\\" + character for character in "{}$%&#_"},
    **{character: "{" + character + "}" for character in "[]*"},  # a command before them would take them as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "\n": "\\leavevmode\\newline\n\\null{}",
    "\u00a0": "~",
    "\ufffd": r"\unprintable{}",  # LuaTeX takes the character itself for an encoding error
    "\u200b": r"\allowbreak{}",
}
_LIGATURE_GAP = re.compile("(?<=-)(?=-)|(?<=–)(?=-)|(?<=,)(?=,)|(?<=[!?‘])(?=‘)|(?<=’)(?=’)")
_BREAK = "\u200b"
_RIGHT_TO_LEFT = re.compile("R(?:[RN ]*R)?(?: *N)*")  # over the letters that `_direction` gives
_NUMBER = re.compile(r"(\d+(?:[.,:/]\d+)*%?)")
_SHAPED_SCRIPTS = frozenset(
    [
        "Arabic",
        "Bengali",
        "Devanagari",
        "Gujarati",
        "Gurmukhi",
        "Hebrew",
        "Kannada",
        "Khmer",
        "Lao",
        "Malayalam",
        "Myanmar",
        "Oriya",
        "Sinhala",
        "Syriac",
        "Tamil",
        "Telugu",
        "Thaana",
        "Thai",
        "Tibetan",
    ]
)

# What pdfLaTeX lacks in text but has among its mathematical symbols.
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
MATH_SYMBOLS = {
    **{chr(ord("α") + index): "\\" + name for index, name in enumerate(_GREEK.split())},
    **dict(zip("ΔΣΩΦ", (r"\Delta", r"\Sigma", r"\Omega", r"\Phi"), strict=True)),
    **dict(
        zip("≤≥≈≠∞∘ℓ√", (r"\leq", r"\geq", r"\approx", r"\neq", r"\infty", r"\circ", r"\ell", r"\surd"), strict=True)
    ),
    **{character: f"^{{{plain}}}" for character, plain in zip("⁰⁴⁵⁶⁷⁸⁹⁻", "0456789-", strict=True)},
    **{chr(ord("₀") + digit): f"_{digit}" for digit in range(10)},
    "−": "-",
    "′": "'",
    "\u2009": r"\,",
    "\u202f": r"\,",
}


@dataclass(frozen=True)
class Fallback:
    """A font for the characters that the main one lacks, shaped for one script."""

    face: fonts.Face
    script: str


class Escaper:
    """Escapes the strings of one document. `fallbacks` lists the fonts that its preamble must declare."""

    def __init__(self, text: str, faces: Sequence[fonts.Face]) -> None:
        self._fallback_of: dict[str, Fallback] = {}
        for character in sorted(set(text)):
            face = next((face for face in (fonts.SANS, *faces) if fonts.covers(face, character)), fonts.SANS)
            if face != fonts.SANS and character != _BREAK:
                script = unicodedata.name(character, "").partition(" ")[0].partition("-")[0].title()
                self._fallback_of[character] = Fallback(face, script if script in _SHAPED_SCRIPTS else "")
        self.fallbacks = list(dict.fromkeys(self._fallback_of.values()))

    def escape(self, pieces: Sequence[str]) -> str:
        """A line may break between pieces."""
        text = _BREAK.join(pieces)
        parts, done = [], 0
        for match in _RIGHT_TO_LEFT.finditer("".join(map(_direction, text))):
            parts += [self._in_fonts(text[done : match.start()]), self._reversed(text[match.start() : match.end()])]
            done = match.end()
        return "".join(parts) + self._in_fonts(text[done:])

    def _reversed(self, text: str) -> str:
        """TeX has no bidirectional algorithm: it must be told where the direction changes."""
        parts = [self._in_fonts(part) for part in _NUMBER.split(text)]
        parts[1::2] = [rf"\lefttoright{{{number}}}" for number in parts[1::2]]
        return rf"\righttoleft{{{''.join(parts)}}}"

    def _in_fonts(self, text: str) -> str:
        parts = []
        for fallback, run in itertools.groupby(clusters(text), lambda cluster: self._fallback_of.get(cluster[0])):
            # Chinese and Japanese have no spaces, and may break between any two characters.
            escaped = _escaped("".join(_BREAK + c if fonts.is_wide(c[0]) and c[0].isalpha() else c for c in run))
            parts.append(rf"\infont{{{self.fallbacks.index(fallback)}}}{{{escaped}}}" if fallback else escaped)
        return "".join(parts)


def _direction(character: str) -> str:
    kind = unicodedata.bidirectional(character)
    if kind in ("R", "AL") or (kind == "NSM" and "\u0590" <= character <= "\u08ff"):
        return "R"
    return "N" if kind in ("EN", "AN") else "L" if kind in ("L", "B") else " "


def _escaped(text: str) -> str:
    parts = ["".join(_ESCAPES.get(character, character) for character in part) for part in _LIGATURE_GAP.split(text)]
    return re.sub("(?<= ) ", r"\\ ", "{}".join(parts))
