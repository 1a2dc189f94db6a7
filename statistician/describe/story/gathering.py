"""Like findings in one statement."""

import re
from collections.abc import Sequence

from statistician.describe.findings import occasion, period_word, split_rate, trading_day
from statistician.describe.numbers import join, spelled
from statistician.describe.voice import Voice
from statistician.facts.findings import AnyFinding, Change, Effect, Episode, Outlier, Time
from statistician.facts.series import SeriesFacts

_LISTED = 3


def listed_of(group: Sequence[AnyFinding]) -> Sequence[AnyFinding]:
    return group[: _LISTED + (len(group) == _LISTED + 1)]


def describe_together(group: Sequence[AnyFinding], facts: SeriesFacts, voice: Voice) -> str:
    """Two or more findings of one kind, the largest first, in one statement."""
    first, n, ups, shown = group[0], len(group), sum(finding.size > 0 for finding in group), listed_of(group)
    items = [_briefly(finding, voice) for finding in (shown if isinstance(first, Effect) else _by_date(shown, voice))]
    largest = "most extreme" if isinstance(first, Outlier) else "largest"
    listed = f": {join(items)}." if len(shown) == n else f". The {largest} are {join(items)}."
    if isinstance(first, Effect) and not first.is_occasion:
        days = sorted((f for f in group if isinstance(f, Effect)), key=lambda effect: effect.what != "weekdays")
        further = join([re.sub(" in a .* day,", "", trading_day(day, voice)) for day in days[1:]])
        return f"{days[0].text} On top of that, {further}."
    if isinstance(first, Effect):
        side = "above" if ups == n else "below" if not ups else "above or below"
        normal = f"{side} a normal {period_word(voice)}"
        if first.what != "annual":
            return f"There are {spelled(n)} dates in the calendar that run {normal}{listed}"
        text = f"The same {spelled(n)} dates run {normal} year after year, and the forecast expects them again{listed}"
        if country := facts.country:
            which = "They" if len(country.dates) == n else f"{spelled(len(country.dates)).capitalize()} of them"
            text += f" {which} match the holidays of one country, {country.name}: try --holidays {country.code}."
        return text
    if isinstance(first, Outlier):
        side = "above" if ups == n else "below" if not ups else "from"
        earlier = " earlier" * any(isinstance(other, Outlier) and other.is_latest for other in facts.findings)
        return f"There are {spelled(n)}{earlier} unusual values, far {side} what their neighbours suggest{listed}"
    if isinstance(first, Episode):
        if first.what != "level":
            return f"The series behaved unusually in {spelled(n)} stretches{listed}"
        return f"There were {spelled(n)} {'shocks that faded' if first.fading else 'episodes'}{listed}"
    if isinstance(first, Change) and first.what == "level":
        if ups in (0, n) and len(shown) < n:
            listed = f", all of them {'rises' if ups else 'falls'}{re.sub('a (rise|fall) of ', '', listed)}"
        latest, kind = _by_date(group, voice)[-1], "shifts that chance would not explain"
        last = f" The latest came {voice.on(_date(latest))}." * (latest not in shown)
        return f"The level made {spelled(n)} {'exact steps' if first.low == first.high else kind}{listed}{last}"
    subjects = {"slope": "The trend", "variance": "The size of the fluctuations", "shape": "The cycle's shape"}
    return f"{subjects[getattr(first, 'what', '')]} changed {'twice' if n == 2 else f'{spelled(n)} times'}{listed}"


def _date(finding: AnyFinding) -> Time:
    return finding.start if isinstance(finding, Episode) else getattr(finding, "time", "")


def _by_date(findings: Sequence[AnyFinding], voice: Voice) -> list[AnyFinding]:
    return sorted(findings, key=lambda finding: voice.row(_date(finding)))


def _briefly(finding: AnyFinding, voice: Voice) -> str:
    up, size = finding.size > 0, voice.amount(abs(finding.size), finding.unit)
    if isinstance(finding, Effect):
        name = "other holidays" if finding.what == "holidays" else occasion(finding, voice)
        return f"{name} ({'+' if up else '−'}{size})"
    if isinstance(finding, Outlier):
        return f"{voice.exact(finding.observed)} {voice.on(finding.time)}"
    if isinstance(finding, Episode) and finding.fading:
        return f"a {'jump' if up else 'drop'} of {size} {voice.on(finding.start)}"
    if isinstance(finding, Episode):
        what = {
            "level": f"{size} {'higher' if up else 'lower'}",
            "variance": "more erratic" if up else "calmer",
            "shape": "without its cycle" if finding.cycle_absent else "with another shape of cycle",
        }
        return f"{what[finding.what]} from {voice.span(finding.start, finding.end)}"
    assert isinstance(finding, Change)
    if finding.what == "slope":
        unit, per = split_rate(finding.unit)
        return f"to {voice.amount(finding.rate_after or 0, unit)} {per} around {voice.when(finding.time)}"
    what = {"level": f"a {'rise' if up else 'fall'} of {size}", "variance": "larger" if up else "smaller"}
    when = voice.on(finding.time) if finding.earliest == finding.latest else f"around {voice.when(finding.time)}"
    return f"{what.get(finding.what, '')} {when}".strip()
