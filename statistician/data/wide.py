"""Tables whose header runs through time, unfolded to one row for each observation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from statistician.data.cells import TEXT, as_text, is_text
from statistician.data.dates import looks_like_date, tokens
from statistician.data.layout import Body
from statistician.data.notes import listing, quoted
from statistician.data.numbers import is_numeric
from statistician.data.times import holds_dates, holds_period_names, holds_years

TIME, VALUE = "Date", "value"


def unfold(body: Body) -> Body | None:
    """The labels, a TIME and a VALUE column; or None if the table is not wide."""
    frame, names = body.frame, list(body.frame.columns)
    dated = [name for name in names if looks_like_date(name) or (name.isdecimal() and 1000 <= int(name) <= 2200)]
    periods = [name for name in names if tokens(name)[0] in ("m", "q")]
    months = [name for name in periods if tokens(name)[0] == "m"]
    if not months and sum(name == str(number) for number in range(1, 13) for name in names) == 12 and "13" not in names:
        months = [str(number) for number in range(1, 13)]
    # The other half of each date, where the header holds only one half.
    if len(dated) >= 3:
        across, rest = dated, [name for name in names if name not in dated]
        side = next((name for name in rest if holds_period_names(frame[name])), None)
        if side is None and any(holds_dates(frame[name]) and frame[name].is_unique and len(frame) > 3 for name in rest):
            return None  # rows have dates of their own, so the columns are separate series
    elif len(months or periods) >= 3:
        across = months or periods
        rest = [name for name in names if name not in across]
        if (side := next((name for name in rest if holds_years(frame[name])), None)) is None:
            return None
    else:
        return None

    labels = [
        name
        for name in rest
        if name != side and (not is_numeric(frame[name]) or names.index(name) < names.index(across[0]))
    ]
    rows = np.repeat(np.arange(len(frame)), len(across))
    long = frame[labels].iloc[rows].rename(columns={TIME: f"{TIME} (label)", VALUE: f"{VALUE} (label)"})
    times = pd.Series(np.tile(across, len(frame)), long.index, TEXT)
    if side is not None:
        times = as_text(frame[side]).str.replace(r"\.0+$", "", regex=True).iloc[rows].array + (" " + times)
    cells = frame[across] if not any(is_text(frame[name]) for name in across) else frame[across].apply(as_text)
    values = pd.Series(cells.to_numpy().ravel(), long.index, TEXT if is_text(cells.iloc[:, 0]) else float)
    notes = [f"The columns {quoted(across[0])} to {quoted(across[-1])} were unfolded into one run of time."]
    if summaries := [name for name in rest if name not in (side, *labels)]:
        notes.append(f"Summary columns were left out: {listing(summaries, 8)}.")
    return replace(body, frame=long.assign(**{TIME: times.array, VALUE: values.array}), notes=[*body.notes, *notes])
