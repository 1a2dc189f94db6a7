"""Following the factors through time, and on past the end of each recording."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from statistician.errors import InputError
from statistician.facts.embedding import FactorForecast
from statistician.facts.forecasts import Backtest
from statistician.gp.tabular.covariance import covariance
from statistician.gp.tabular.structure import Structure, Term
from statistician.models.embed.cells import Cells
from statistician.models.embed.decoder import Decoder
from statistician.models.embed.dynamics import Clock, draws_ahead, fit_in_time, kernel_in_time, sites_of
from statistician.models.embed.reading import Scaling
from statistician.models.embed.search import Search
from statistician.models.embed.state import Latent, State

_DRAWS = 400


@dataclass(frozen=True)
class Dynamics:
    clock: Clock
    state: State
    sites: Latent
    kernels: list[Structure]
    decoder: Decoder

    @staticmethod
    def of(search: Search, state: State, values: np.ndarray, clock: Clock) -> "Dynamics":
        """From a fit to the same values that knew nothing of time."""
        top, data = state.latents[-1], search.observed(values)
        kernels, sites = (
            list(search.mapper(partial(kernel_in_time, clock, top), range(top.mean.shape[1]))),
            sites_of(top),
        )
        found, sites = fit_in_time(state, sites, data, clock, kernels, search.effort.steps)
        if not np.isfinite(found.bound):
            raise InputError(
                "The fit in time diverged, so there is no result. Try another --seed, or leave out --time."
            )
        return Dynamics(clock, found.state, sites, kernels, Decoder(found.state, data))

    def ahead(self, rows: np.ndarray, steps: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The mean and 95% interval of the columns (3, H, D), and of the factors (3, H, Q)."""
        top = draws_ahead(self.clock, self.kernels, self.sites, rows, steps, _DRAWS, rng)
        seed = rng.integers(1 << 32)
        columns = [_summary(self.decoder.draw(own, np.random.default_rng(seed))) for own in top.swapaxes(0, 1)]
        return np.stack(columns, axis=1), _summary(top)

    def forecast(
        self, values: np.ndarray, cells: Cells, scaling: Scaling, horizon: int, rng: np.random.Generator
    ) -> FactorForecast:
        """In the file's units. A column with no link to the factors keeps its own mean and range."""
        recordings = self.clock.recordings
        times, steps = zip(*(self.clock.timing.future(k, horizon) for k in range(len(recordings))), strict=True)
        found = [self.ahead(rows, own, rng) for rows, own in zip(recordings, steps, strict=True)]
        fitted, top = (np.hstack(own) for own in zip(*found, strict=True))
        usual = np.array([np.nanmean(values, axis=0), *np.nanquantile(values, [0.025, 0.975], axis=0)])
        columns = np.repeat(usual[:, None], fitted.shape[1], axis=1)
        columns[:, :, cells.columns] = cells.centres + cells.scales * fitted
        return FactorForecast(
            recordings=np.repeat(np.arange(len(times)), [*map(len, times)]), times=np.concatenate(times),
            columns=columns, factors=np.vstack([scaling(top[:1]), np.sort(scaling(top[1:]), axis=0)]), history=values,
        )  # fmt: skip

    def backtest(self, values: np.ndarray, withheld: np.ndarray, rng: np.random.Generator) -> Backtest | None:
        """The rows that were withheld from this fit, forecast from the ones before them."""
        found, horizon = [], 0
        for rows in (rows for rows in self.clock.recordings if withheld[rows].any()):
            past, future = rows[~withheld[rows]], rows[withheld[rows]]
            (mean, low, high), truth = self.ahead(past, self.clock.timing.steps[future], rng)[0], values[future]
            seen = ~np.isnan(values[past])
            last = np.nan_to_num(values[past][len(past) - 1 - seen[::-1].argmax(0), np.arange(truth.shape[1])])
            average = np.nansum(values[past], axis=0) / np.maximum(seen.sum(0), 1)
            measures = [*((truth - guess) ** 2 for guess in (mean, last, average)), (low <= truth) & (truth <= high)]
            found.append(np.array(measures)[:, ~np.isnan(truth)])
            horizon = max(horizon, len(future))
        if not sum(own.shape[1] for own in found):
            return None
        error, *naive, coverage = np.hstack(found).mean(1)
        return Backtest(horizon=horizon, rmse=np.sqrt(error), naive_rmse=np.sqrt(min(naive)), coverage=coverage)

    def rhythm(self, dimension: int) -> dict[str, Any]:
        """A dimension's kernel, its period if a cycle carries a tenth of its variance, and otherwise its memory."""
        kernel, axis, scale = self.kernels[dimension], self.clock.timing.axis, self.clock.scale
        text = " + ".join(kernel.expressions(["t"], [0])).replace("[t]", "")
        lags = np.append(0, np.geomspace(0.5 / scale, 3.5, 300))[:, None]
        # A line counts as a drift. A line times something else only makes that larger or smaller.
        parts = [Term(t.sd, tuple(f for f in t.factors if f.kernel.name != "LIN")) for t in kernel.terms]
        stationary, drift = [t for t in parts if t.factors], sum(t.sd**2 for t in parts if not t.factors)
        cycles = [
            (term.sd, factor.kernel.period) for term in stationary for factor in term.factors if factor.kernel.period
        ]
        if cycles and max(cycles)[0] ** 2 > 0.1 * self.state.latents[-1].mean[:, dimension].var():
            return {"kernel": text, "period": axis.duration(max(cycles)[1] * scale)}
        likeness = covariance(kernel.with_terms(stationary), lags, lags[:1], (0,))[:, 0] - 1 + drift
        if (likeness > (half := (likeness[0] + kernel.noise_sd**2) / 2)).all():
            return {"kernel": text}
        lag = lags[np.argmax(likeness <= half), 0] * scale
        return {"kernel": text, "memory": axis.duration(lag) if lag >= 1 else 0.0}


def withheld_rows(clock: Clock, horizon: int) -> np.ndarray:
    """(N,) of bool: the end of each recording, up to a fifth of it."""
    withheld = np.zeros(len(clock.timing.steps), bool)
    for rows in clock.recordings:
        withheld[rows[len(rows) - min(horizon, len(rows) // 5) :]] = True
    return withheld


def _summary(draws: np.ndarray) -> np.ndarray:
    return np.array([draws.mean(0), *np.quantile(draws, [0.025, 0.975], axis=0)])
