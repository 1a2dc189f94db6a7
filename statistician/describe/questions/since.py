"""What changed since an earlier result, in words."""

from collections.abc import Iterator, Sequence

from statistician.describe.findings import claim_name
from statistician.describe.numbers import aligned, count, sentence, some, spelled, with_unit
from statistician.describe.voice import Voice
from statistician.facts.findings import AnyFinding, Outlier
from statistician.facts.questions import Since

_UNMOVED = 0.005
_BAND = "the earlier forecast's 95% band"


def describe_since(since: Since, voice: Voice, given: Voice) -> list[str]:
    """`given` speaks of the values as they came."""
    parts = [_arrivals(since, given), _revisions(since, given), *_findings(since, voice), _moved(since, given)]
    return [sentence(part) for part in parts if part]


def _arrivals(since: Since, voice: Voice) -> str:
    m, n = len(since.times), since.n
    if not m:
        new = f"{count(n, 'new value')} came, too late for" if n else "there are no new values since"
        return f"{new} the earlier report" + "'s forecast" * bool(n)
    misses, outside = since.values - since.table[1], since.outside
    worst = int(outside.argmax())
    ends = since.table[[1, 4, 5], worst].tolist()
    low, high = (
        aligned(ends[1:], outside[worst]) if 0 < outside[worst] < ends[2] - ends[1] else voice.estimate(*ends)[1:]
    )
    value = f"{voice.exact(since.values[worst])} {voice.on(voice.axis.stamps(since.times)[worst])}"
    side = "inside" if since.inside95 == m else "above" if misses[worst] > 0 else "below"
    if n == 1:
        return f"the one new value, {value}, fell {side} {_BAND} of {low} to {high}"
    new, missed = f"{spelled(m)} new values" + f" that could be forecast, of {n:,}," * (m < n), m - since.inside95
    every = "both new values" if n == m == 2 else f"all {new}"
    if not missed:
        return f"{every} fell inside {_BAND}"
    which = every if missed == m else f"{spelled(missed)} of the {new}"
    by_chance = ", no more than chance would give" * (not since.is_surprise)
    return (
        f"{which} fell outside {_BAND}{by_chance}: {'the furthest was ' * (missed > 1)}{value}, {side} {low} to {high}"
    )


def _revisions(since: Since, voice: Voice) -> str:
    if not since.revised:
        return "no past value was revised"
    text = f"{spelled(since.revised)} past {'value was' if since.revised == 1 else 'values were'} revised"
    if since.largest_revision is None:
        return f"{text}, by being added or removed"
    time, old, new = since.largest_revision
    largest = f"{voice.when(time)}, from {voice.exact(old)} to {voice.exact(new)}"
    return f"{text}{', most of all' if since.revised > 1 else ':'} {largest}"


def _findings(since: Since, voice: Voice) -> Iterator[str]:
    def named(findings: Sequence[AnyFinding]) -> str:
        ranked = sorted(findings, key=lambda finding: isinstance(finding, Outlier) and not finding.is_latest)
        return some([claim_name(finding, voice) for finding in ranked], 2)

    if not since.added and not since.gone:
        yield "the findings are the same"
        return
    if since.added:
        yield f"newly found: {named(since.added)}"
    if since.gone:
        yield f"no longer established: {named(since.gone)}"
    if not since.same_method and (since.gone or not all(isinstance(finding, Outlier) for finding in since.added)):
        yield "the earlier report used an older method, which may account for that"


def _moved(since: Since, voice: Voice) -> str:
    if since.was is None or since.now is None:
        return ""
    subject = f"the forecast for the next {voice.ahead(since.shared).removeprefix('1 ')}"
    change, is_ratio = since.now - since.was, voice.has_ratios and 0 < since.now < 2 * since.was
    doubt = max(abs(change), voice.resolution)
    was, now = (with_unit(text, voice.series.unit) for text in aligned([since.was, since.now], doubt))
    if was == now or abs(change) < _UNMOVED * min(abs(since.was), voice.height):
        return f"{subject} has hardly moved"
    by = f" {voice.percentage(abs(change) / since.was)}" if is_ratio else ""
    average = "an average of " * (since.shared > 1)
    return f"{subject} has {'risen' if change > 0 else 'fallen'}{by}, from {average}{was} to {now}"
