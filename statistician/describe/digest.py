"""A series' result in a few words."""

import numpy as np

from statistician.describe.trust import brief_backtest, naive_error
from statistician.describe.voice import CYCLE_ADJECTIVES, Voice
from statistician.facts.digest import Digest
from statistician.facts.findings import Change, Episode, Outlier, Period, Time
from statistician.facts.series import SeriesFacts
from statistician.facts.thinning import extreme_rows

_CHANGES = {"level": "Level", "slope": "Slope", "variance": "Spread", "shape": "Swing"}


def series_digest(facts: SeriesFacts, voice: Voice, headline: str) -> Digest:
    series, test = voice.series, facts.backtest
    periods = [
        CYCLE_ADJECTIVES[f.cycle] if f.cycle else voice.length(f.period / voice.axis.duration(1.0))
        for f in facts.findings
        if isinstance(f, Period)
    ]

    def age(time: Time) -> float:
        return 1 - float(series.x[voice.row(time)]) / series.span

    events = []
    for f in facts.findings:
        if isinstance(f, Change):
            events.append((age(f.time), f"{_CHANGES[f.what]} {'up' if f.size > 0 else 'down'}, {voice.when(f.time)}"))
        elif isinstance(f, Episode):
            events.append((age(f.end), f"Episode, {voice.when(f.start)} to {voice.when(f.end)}"))
        elif isinstance(f, Outlier) and f.is_latest:
            events.append((0.0, f"Unusual latest value, {voice.when(f.time)}"))
    change_age, change = min(events, default=(None, ""))
    rows = extreme_rows(series.x, series.values, 50)
    heights = (series.values[rows] - series.values.min()) / np.ptp(series.values)
    return Digest(
        finding=headline,
        periods=", ".join(periods),
        change=change,
        change_age=change_age,
        backtest=brief_backtest(test, voice) if test else "",
        error_ratio=test.error / max(naive_error(test), 1e-300) if test else None,
        sparkline=np.c_[100 * series.x[rows] / series.span, 24 * heights].round().astype(np.uint8).tobytes(),
        surprise=facts.since.surprise if facts.since and facts.since.is_surprise else None,
    )
