"""The report's typefaces, their widths, and installed fonts for the scripts that they lack."""

import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import font_source_sans_pro
import matplotlib
from matplotlib.ft2font import FT2Font, LoadFlags

from statistician.report.style import FAMILY

_SOURCE_FOLDER = Path(font_source_sans_pro.font_directory)
_DEJAVU_FOLDER = Path(matplotlib.get_data_path(), "fonts", "ttf")


@dataclass(frozen=True)
class Face:
    family: str
    path: Path
    index: int = 0  # within a font collection
    licence: Path | None = None  # known only for the faces that pip installs


SANS = Face(FAMILY, _SOURCE_FOLDER / "SourceSansPro-Regular.ttf", licence=_SOURCE_FOLDER / "LICENSE.txt")
SEMIBOLD = Face(SANS.family, _SOURCE_FOLDER / "SourceSansPro-Semibold.ttf", licence=SANS.licence)
SYMBOLS = Face("DejaVu Sans", _DEJAVU_FOLDER / "DejaVuSans.ttf", licence=_DEJAVU_FOLDER / "LICENSE_DEJAVU")
SYMBOLS_BOLD = Face(SYMBOLS.family, _DEJAVU_FOLDER / "DejaVuSans-Bold.ttf", licence=SYMBOLS.licence)
MONO = Face("DejaVu Sans Mono", _DEJAVU_FOLDER / "DejaVuSansMono.ttf", licence=SYMBOLS.licence)
BUNDLED = (SANS, SEMIBOLD, SYMBOLS, SYMBOLS_BOLD, MONO)

MONO_ADVANCE = 0.603


def covers(face: Face, character: str) -> bool:
    return _open(face).get_char_index(ord(character)) != 0


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def text_width(text: str, size: float, bold: bool = False) -> float:
    """The width in points, without kerning. Characters from other fonts get a generous guess."""
    return size * sum(_advance(character, bold) for character in text)


def fallbacks_for(text: str) -> tuple[Face, ...]:
    """The faces to try after `SANS`. The system is searched only for characters that pip's fonts lack."""
    lacking = _uncovered(text, [SANS])
    if not lacking:
        return ()
    return (SYMBOLS, *_cover_from_system(frozenset(_uncovered(lacking, [SYMBOLS]))))


def warn_of_missing(text: str, fallbacks: Iterable[Face]) -> None:
    missing = sorted(_uncovered(text, [SANS, *fallbacks]))
    if missing:
        shown = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing[:12])
        more = f" and {len(missing) - 12} more" if len(missing) > 12 else ""
        warnings.warn(
            f"No installed font can draw {shown}{more}, so the PDF and the charts show boxes instead. "
            "Install a font that has these characters, such as one of the Noto fonts, and run again.",
            stacklevel=3,
        )


def _uncovered(characters: Iterable[str], faces: list[Face]) -> set[str]:
    return {c for c in set(characters) if not _is_invisible(c) and not any(covers(face, c) for face in faces)}


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f"


@cache
def _open(face: Face) -> FT2Font:
    return FT2Font(str(face.path), face_index=face.index)


@cache
def _advance(character: str, bold: bool) -> float:
    if _is_invisible(character) or unicodedata.category(character) == "Mn":
        return 0.0
    for face in (SEMIBOLD, SYMBOLS_BOLD) if bold else (SANS, SYMBOLS):
        if covers(face, character):
            font = _open(face)
            font.set_size(100, 72)
            return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100
    return 1.0 if is_wide(character) else 0.7


@cache
def _cover_from_system(characters: frozenset[str]) -> tuple[Face, ...]:
    """Take the face that draws most of what remains, so that a script stays in one font."""
    if not characters:
        return ()
    region = _han_region(characters)
    faces = sorted(_system_faces(), key=lambda face: (not face.family.endswith(region), len(face.family)))
    drawable = {face: _drawable(face, characters) for face in faces}
    remaining, chosen = set(characters), []
    while useful := [face for face in faces if drawable[face] & remaining]:
        best = max(useful, key=lambda face: (_is_sans(face), len(drawable[face] & remaining)))
        chosen.append(best)
        remaining -= drawable[best]
    return tuple(chosen)


def _han_region(characters: Iterable[str]) -> str:
    """Han characters take regional forms; kana or hangul beside them tell which."""
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in characters}
    if scripts & {"HIRAGANA", "KATAKANA"}:
        return " JP"
    return " KR" if "HANGUL" in scripts else " SC"


def _is_sans(face: Face) -> bool:
    return "Sans" in face.family and "Mono" not in face.family


def _drawable(face: Face, characters: Iterable[str]) -> set[str]:
    try:
        font = FT2Font(str(face.path), face_index=face.index)  # not cached: a system has hundreds
    except (OSError, RuntimeError):
        return set()
    return {character for character in characters if font.scalable and font.get_char_index(ord(character))}


@cache
def _system_faces() -> tuple[Face, ...]:
    """One upright face a family. Typst lists them afresh, whereas matplotlib's cache misses new fonts."""
    import typst

    fonts = typst.Fonts(include_embedded_fonts=False).fonts()
    faces: dict[str, Face] = {}
    for font in sorted(fonts, key=lambda f: (f.style != "normal", abs(f.weight - 400), f.family, f.path or "")):
        if font.path and "lastresort" not in font.family.lower().replace(" ", ""):
            faces.setdefault(font.family, Face(font.family, Path(font.path), font.index))
    return tuple(faces.values())
