"""The total of a stretch, and the chance of passing a threshold, from joint sample paths."""

from typing import Any, NamedTuple

import numpy as np

from statistician.data.series import Series
from statistician.data.time.stretches import Stretch, running
from statistician.errors import InputError
from statistician.facts.questions import Above, Answer, Below, TotalAnswer
from statistician.models.series.forecast.horizon import longest_horizon
from statistician.models.series.forecast.predictive import COLUMNS, Predictive, given_paths, path_count, quantile_table
from statistician.models.series.kinds import additions
from statistician.models.series.options import MAX_HORIZON, Options


class Window(NamedTuple):
    """A stretch to be totalled."""

    has_gaps: bool  # among the values that are already known
    times: np.ndarray  # of all its values
    seen: np.ndarray  # those that are already known
    first: int  # the rest, as a slice of the future
    reach: int


def window(given: Series, series: Series, stretch: Stretch) -> Window:
    """`series` is the given one as it is modelled. An open start is the next value, and an open end is refused."""
    whole = given.whole()
    most = longest_horizon(series, MAX_HORIZON if series.planned is None else len(series.planned))
    future = series.future_times(most + 1)
    behind, ahead = (stretch.sides(series, times, touching=False) for times in (whole.times, future))
    last = series.axis.stamps(future[[0, -2]])[1]
    if stretch.end is None:
        raise InputError(f"{stretch.said} needs an end, no later than {last}.")
    if ahead[-1] <= 0:
        limit = "the record can support" if series.planned is None else "the regressors' future values go"
        raise InputError(f"{stretch.said} reaches further than {limit}. End it no later than {last}.")
    if not len(steps := np.flatnonzero(ahead == 0)):
        raise InputError(f"{stretch.said} holds no value that is still to come. The data run {running(whole)}.")
    known = (behind == 0) & (stretch.start is not None)
    opens_early = known.any() and not stretch.sides(whole, whole.axis.at(whole.x[known][:1] - 1), touching=False)[0]
    if known[0] and opens_early:
        raise InputError(f"{stretch.said} starts before the data, which run {running(whole)}.")
    values = np.append(0.0, additions(whole)) if given.kind == "cumulative" else whole.values
    has_gaps = bool(opens_early or np.any(np.diff(whole.x[known]) > 1.5)) and given.kind != "cumulative"
    return Window(
        has_gaps, np.append(whole.times[known], future[steps]), values[known], int(steps[0]), int(steps[-1]) + 1
    )


def answer(
    options: Options, total: Window | None, predictive: Predictive, given: Series, ceiling: float | None
) -> tuple[Answer, ...]:
    """`predictive` covers the total's stretch or, without one, the horizon."""
    series, steps, answers = predictive.series, len(predictive.future), list[Answer]()
    if total:
        paths = predictive.sample(path_count(steps), steps, np.random.default_rng(options.seed))
        adds_up, own = series.adds_up, slice(total.first, total.reach)
        divisor, known = 1 if adds_up else len(total.times), float(total.seen.sum())
        paths = (known + paths[:, own].sum(axis=1, keepdims=True)) / divisor
        figures = dict(zip(COLUMNS, quantile_table(paths)[:, 0].tolist(), strict=True))
        figures["mean"] = (known + float(predictive.table()[0, own].sum())) / divisor  # as forecast.csv has them
        start, end = series.axis.stamps(total.times[[0, -1]])
        counts: dict[str, Any] = {
            "seen": len(total.seen),
            "ahead": total.reach - total.first,
            "has_gaps": total.has_gaps,
        }
        answers.append(TotalAnswer(start=start, end=end, adds_up=adds_up, seen_sum=known, **counts, **figures))
    else:
        paths = given_paths(predictive, given, ceiling, seed=options.seed)
    for kind, sign, threshold in ((Above, 1, options.above), (Below, -1, options.below)):
        if threshold is not None:
            passes = sign * (paths - threshold) > 0
            when = series.axis.stamps(series.future_times(steps))[int(passes.sum(axis=0).argmax())]
            probability, likeliest = float(passes.any(axis=1).mean()), when if passes.any() and not total else None
            answers.append(kind(threshold=threshold, probability=probability, likeliest=likeliest))
    return tuple(answers)
