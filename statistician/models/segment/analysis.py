"""From a table to the facts about its groups or regimes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from scipy.stats import beta, norm

from statistician.data.tables.measures import Measures, Timing
from statistician.errors import InputError
from statistician.facts import segments as facts
from statistician.facts.forecasts import Forecast
from statistician.models.segment.forecasts import ahead, backtest
from statistician.models.segment.model import Model
from statistician.models.segment.options import Options
from statistician.models.segment.prediction import memberships
from statistician.models.segment.profiles import Profiles, agreement, map_places, profiles
from statistician.models.segment.rows import (
    LONGEST_BRIDGE,
    Rows,
    held_out,
    in_time,
    places_in_time,
    thinned,
    unordered,
    without_ties,
)
from statistician.models.segment.search import EFFORTS, Candidate, Search
from statistician.models.segment.stays import lasting, motion_of, stays_of
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper
from statistician.search.comparison import paired_gain

_MOST_STEPS = 500_000


def analyse(
    measures: Measures, values: np.ndarray, options: Options, has_jax: bool, mapper: Mapper, progress: Progress
) -> facts.SegmentFacts:
    timing, rng = measures.timing, np.random.default_rng(options.seed)
    horizon = timing.horizon(options.horizon) if timing else 0
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    places, exact, blurred = _arranged((values - centres) / scales, timing, rng)
    effort = EFFORTS[options.effort] if has_jax else replace(EFFORTS[options.effort], rounds=0)
    rows = blurred.take(thinned(blurred, effort.timed_rows if timing else effort.grouped_rows, rng))
    search = Search(rows, held_out(rows, rng), effort, options.seed, mapper, progress)
    winner, tried = search.run()
    progress("Labelling the rows")
    model = search.on_all_rows(winner)
    reading = _Reading.of(model, exact, timing, rng)
    z = np.where(exact.seen | (model.family != "gmm"), reading.z, -1)[places]
    order = np.argsort(places)[z[np.argsort(places)] >= 0]
    runs = None if model.family == "gmm" else reading.runs[places[order]]
    marks, forecast = profiles(values[order], z[order], runs), None
    if timing and model.family != "gmm":
        forecast = _forecast(model, exact, places, timing, horizon, rng)
        tested = backtest(winner.model, rows, search.hidden, rng)
        forecast = msgspec.structs.replace(forecast, columns=centres + scales * forecast.columns, backtest=tested)
    on_map = np.full((len(z), 2), np.nan)
    on_map[order] = map_places(exact.filled[places[order]], z[order])
    sizes, scored = np.bincount(z[order]), search.hidden & rows.seen
    log_scale = np.log(scales) @ np.mean(~np.isnan(rows.y[scored]), axis=0)
    return facts.SegmentFacts(
        model=facts.Model(
            family=model.family, decoder=_decoder(model), dimensions=model.d, states=z.max() + 1,
            pieces=len(model.owners), fitted_rows=rows.seen.sum(), hidden_rows=scored.sum(),
            lacked_jax=not has_jax and options.effort != "quick", diverged=search.diverged,
        ),
        findings=tuple(reading.findings(search, winner, tried, marks, sizes)),
        absences=tuple(_absences(model.family, z.max() + 1, timing is not None)),
        components=tuple(facts.Component(state=k, share=100 * n / len(order)) for k, n in enumerate(sizes, 1)),
        trials=tuple(_trial(one, winner, log_scale) for one in tried),
        states=z + 1, probabilities=np.where(z >= 0, reading.r.max(1)[places], np.nan), values=values, map=on_map,
        medians=marks.medians, shifts=marks.shifts, ratios=marks.ratios, switches=reading.switches(),
        agreement=agreement(z, np.array(measures.labels)) if measures.labels else None, forecast=forecast,
    )  # fmt: skip


def _arranged(standard: np.ndarray, timing: Timing | None, rng: np.random.Generator) -> tuple[np.ndarray, Rows, Rows]:
    """Each row's place, the rows as they are, and the rows without ties."""
    if timing is None:
        exact, blurred = unordered(standard), without_ties(standard, rng)
        return (
            np.arange(len(standard)),
            exact,
            replace(
                exact,
                y=blurred,
                filled=np.where(np.isnan(blurred), exact.filled + 1e-3 * rng.standard_normal(blurred.shape), blurred),
            ),
        )
    places, firsts = places_in_time(timing)
    if (steps := places.max() + 1) > _MOST_STEPS:
        raise InputError(
            f"With its gaps the data span {steps:,} steps, and the limit is {_MOST_STEPS:,}. Thin the rows."
        )
    y, starts = np.full((steps, standard.shape[1]), np.nan), np.isin(np.arange(steps), firsts)
    y[places] = standard
    return places, in_time(y, starts), in_time(without_ties(y, rng), starts)


@dataclass(frozen=True)
class _Reading:
    model: Model
    rows: Rows
    timing: Timing | None
    r: np.ndarray  # (T, G), the largest state first
    sources: np.ndarray  # (G,) the model's number for each
    rng: np.random.Generator

    @staticmethod
    def of(model: Model, rows: Rows, timing: Timing | None, rng: np.random.Generator) -> "_Reading":
        r, sources = memberships(model, rows), np.unique(model.owners)
        r, sources = (
            (r @ (model.owners[:, None] == sources), sources) if model.family == "gmm" else lasting(r, rows.starts)
        )
        sizes = np.bincount(r[rows.seen].argmax(1), minlength=len(sources))
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        return _Reading(model, rows, timing, r[:, order], sources[order], rng)

    @property
    def z(self) -> np.ndarray:
        return self.r.argmax(1)

    @property
    def runs(self) -> np.ndarray:
        lengths = stays_of(self.z, self.rows.starts)[1]
        return np.repeat(np.arange(len(lengths)), lengths)

    def switches(self) -> np.ndarray:
        counts, z = np.zeros((len(self.sources),) * 2, int), self.z
        moved = np.flatnonzero((np.diff(z) != 0) & ~self.rows.starts[1:] & (self.model.family == "slds"))
        np.add.at(counts, (z[moved], z[moved + 1]), 1)
        return counts

    def findings(
        self, search: Search, winner: Candidate, tried: list[Candidate], marks: Profiles, sizes: np.ndarray
    ) -> Iterator[facts.Group | facts.Regime | facts.Dynamics]:
        if self.model.family != "gmm" and len(sizes) == 1:
            gain, error = paired_gain(winner.scores, search.without_order(winner))
            yield facts.Dynamics(
                probability=norm.cdf(gain / error), size=gain, low=gain - 2 * error, high=gain + 2 * error,
                unit="nats per row", motion=self._motion(0),
            )  # fmt: skip
        elif self.model.family == "slds":
            rivals = [search.without_stays(winner), *(one.scores for one in tried if one.model.family != "slds")]
            probability = min(norm.cdf(np.divide(*paired_gain(winner.scores, rival))) for rival in rivals)
            firsts, lengths = stays_of(z := self.z, self.rows.starts)
            for k, size in enumerate(sizes):
                own = lengths[z[firsts] == k]
                yield facts.Regime(
                    **_share(size / sizes.sum(), len(firsts)), probability=probability, state=k + 1,
                    marks=marks.marks[k], stays=len(own), stay=self._duration(own.mean()),
                    longest=self._duration(own.max()), motion=self._motion(k),
                )  # fmt: skip
        elif len(sizes) > 1:
            for k, (size, source) in enumerate(zip(sizes, self.sources, strict=True)):
                yield facts.Group(
                    **_share(size / sizes.sum(), sizes.sum()), probability=norm.cdf(winner.start.clarity[source]),
                    state=k + 1, marks=marks.marks[k], pieces=np.sum(self.model.owners == source),
                )  # fmt: skip

    def _motion(self, k: int) -> facts.Motion:
        z = self.z
        stays = [self.rows.y[a : a + n] for a, n in zip(*stays_of(z, self.rows.starts), strict=True) if z[a] == k]
        motion = motion_of(stays, self.model.components.take(self.sources[[k]]), self.rng)
        lengths = {name: getattr(motion, name) for name in ("period", "low", "high", "memory")}
        return msgspec.structs.replace(motion, **{name: self._duration(n) for name, n in lengths.items() if n})

    def _duration(self, steps: Any) -> float:
        assert self.timing is not None
        return self.timing.axis.duration(float(steps))


def _share(share: float, independent: int) -> dict[str, Any]:
    low, high = beta.interval(0.95, share * independent + 0.5, (1 - share) * independent + 0.5)
    return {"size": 100 * share, "low": 100 * min(low, share), "high": 100 * max(high, share), "unit": "%"}


def _decoder(model: Model) -> Any:
    return "neural" if model.is_neural else "linear"


def _trial(one: Candidate, winner: Candidate, log_scale: float) -> facts.Trial:
    gain, error = paired_gain(one.scores, winner.scores)
    return facts.Trial(
        family=one.model.family, decoder=_decoder(one.model), dimensions=one.model.d, pieces=len(one.model.owners),
        log_density=one.score - log_scale, gain=gain, error=error, chosen=one is winner,
    )  # fmt: skip


def _absences(family: str, states: int, is_timed: bool) -> Iterator[facts.Absence]:
    if states == 1:
        yield facts.Absence(type="group" if family == "gmm" else "regime")
    if is_timed and family == "gmm":
        yield facts.Absence(type="dynamics")


def _forecast(
    model: Model, rows: Rows, places: np.ndarray, timing: Timing, horizon: int, rng: np.random.Generator
) -> Forecast:
    recordings = range(len(timing.names))
    lasts = np.array([timing.rows(k)[-1] for k in recordings])
    times, steps = zip(*(timing.future(k, horizon) for k in recordings), strict=True)
    strides = np.round(np.diff(steps, prepend=timing.steps[lasts, None])).clip(1, LONGEST_BRIDGE)
    columns = ahead(model, rows, places[lasts], strides.cumsum(1).astype(int), rng)
    return Forecast(
        recordings=np.repeat(recordings, horizon),
        times=np.concatenate(times),
        columns=columns.reshape(3, -1, rows.y.shape[1]),
    )
