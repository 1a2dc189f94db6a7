"""What was ruled out, and what the record is too short to tell, in words."""

from collections.abc import Sequence

from statistician.describe.findings import cycle_name, split_rate
from statistician.describe.numbers import join, quoted
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.findings import Absence

_SUBJECTS = {"period": "repeating cycle", "change": "sudden shift in level", "outlier": "lone unusual value"}


def describe_absence(absence: Absence, voice: Voice) -> str:
    if absence.too_short and absence.name:
        return f"The record holds no {quoted(absence.name)} to learn from, so the forecast does not allow for it."
    if absence.too_short:
        name = cycle_name(absence.cycle or "")
        return f"The record is too short to tell {name} from a trend or a one-off: that takes two {absence.cycle}s."
    return f"No {_subject(absence, voice)} was found."


def absence_line(absences: Sequence[Absence], voice: Voice) -> str:
    """For page one: what the user asked about, and the others only where they have a bound."""
    bounded = sorted((a for a in absences if a.high is not None), key=lambda absence: absence.type != "effect")
    asked = sum(absence.type == "effect" for absence in bounded)
    subjects = [f"no {_subject(absence, voice)}" for absence in bounded[: max(asked, 2)]]
    others = [a.text for a in absences if a.too_short or (a.type == "effect" and a.high is None)]
    return " ".join([*([f"There is {join(subjects)}."] if subjects else []), *others])


def _subject(absence: Absence, voice: Voice) -> str:
    bound = max(-(absence.low or 0.0), absence.high or 0.0)
    if absence.type == "trend":
        unit, per = split_rate(absence.unit)
        return f"trend steeper than {voice.amount(bound, unit)} {per}" + " between the shifts" * absence.between_changes
    if absence.type == "effect":
        size, per = voice.amount(bound, absence.unit), f" for each rise of {absence.per:,g}" if absence.per else ""
        return f"effect of {quoted(absence.name or '')} larger than {size}{per}"
    if absence.cycle:
        return f"{CYCLE_ADJECTIVES[absence.cycle]} pattern larger than ±{voice.amount(bound, absence.unit)}"
    return _SUBJECTS[absence.type]
