"""The result of analysing one series."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statistician.api import storage
from statistician.api.result import Result, table_csv
from statistician.data.series import Series
from statistician.describe.digest import series_digest
from statistician.describe.method import Provenance
from statistician.describe.voice import Voice
from statistician.errors import InputError, require
from statistician.facts.digest import Digest
from statistician.facts.history import Phase
from statistician.facts.questions import Answer, Impact, Since
from statistician.facts.series import Backtest, SeriesFacts
from statistician.gp.plan import Background
from statistician.kernels.normal_form import normal_form
from statistician.kernels.parser import parse
from statistician.models.series.drivers.columns import columns, scatter
from statistician.models.series.forecast.horizon import check_future
from statistician.models.series.forecast.predictive import (
    COLUMNS,
    Ensemble,
    Member,
    Predictive,
    extended_table,
    given_paths,
    given_table,
)
from statistician.models.series.kinds import modelled
from statistician.models.series.options import check_horizon
from statistician.parallel.interrupts import interruptible
from statistician.parallel.workers import workers
from statistician.report.analyses.series_charts import SeriesCharts
from statistician.report.analyses.series_document import series_document
from statistician.report.document import Document, Download

_GPY_POINTS = 10_000
_PATH_CELLS = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class SeriesResult(Result):
    analysis = "report"

    series: Series
    facts: SeriesFacts
    ensemble: Ensemble
    best: Member
    provenance: Provenance

    @property
    def headline(self) -> str:
        return self.facts.headline or super().headline

    @property
    def phases(self) -> list[Phase]:
        return list(self.facts.phases)

    @property
    def events(self) -> list[Impact]:
        return list(self.facts.events)

    @property
    def answers(self) -> list[Answer]:
        return list(self.facts.answers)

    @property
    def since(self) -> Since | None:
        return self.facts.since

    @property
    def backtest(self) -> Backtest | None:
        return self.facts.backtest

    @property
    def summary(self) -> str:
        return super().summary + (f"\n{self.backtest.text}" if self.backtest else "")

    @interruptible
    def forecast(self, horizon: int | None = None) -> pd.DataFrame:
        """The columns of forecast.csv, for so many steps past the data."""
        stored = self.facts.running or self.facts.forecast
        horizon = stored.horizon if horizon is None else horizon
        check_horizon(horizon)
        table = stored.table if horizon <= stored.horizon else extended_table(stored, self._ahead(horizon), self.series)
        return self._timed(pd.DataFrame(table[:, :horizon].T, columns=COLUMNS)).reset_index()

    @interruptible
    def quantiles(self, levels: ArrayLike, horizon: int | None = None) -> pd.DataFrame:
        """A row for each future time, and a column for each level, such as 0.05."""
        levels = np.atleast_1d(np.asarray(levels, float))
        if not np.all((levels > 0) & (levels < 1)):
            raise InputError(f"Quantiles lie between 0 and 1, such as 0.05, and these are {levels.tolist()}.")
        ceiling = (self.facts.running or self.facts.forecast).ceiling
        table = given_table(self._ahead(horizon), self.series, ceiling, levels.tolist())
        return self._timed(pd.DataFrame(table[len(COLUMNS) :].T, columns=levels))

    @interruptible
    def paths(self, count: int = 1_000, horizon: int | None = None, seed: int = 0) -> pd.DataFrame:
        """A row for each future time, and a column for each of so many equally likely futures."""
        ahead, ceiling = self._ahead(horizon), (self.facts.running or self.facts.forecast).ceiling
        most = _PATH_CELLS // len(ahead.future)
        if not 1 <= count <= most or count % 1:
            raise InputError(f"Over this horizon the number of paths must be a whole number from 1 to {most:,}.")
        paths = given_paths(ahead, self.series, ceiling, int(count), seed)
        return self._timed(pd.DataFrame(np.random.default_rng(seed).permutation(paths).T))  # they come model by model

    def _ahead(self, horizon: int | None) -> Predictive:
        horizon, series = self.facts.forecast.horizon if horizon is None else horizon, modelled(self.series)
        check_horizon(horizon)
        check_future(series, horizon)
        with workers() as mapper:
            return Predictive(self.ensemble, series, series.future(horizon), mapper)

    def _timed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_index(self.series.axis.index(self.series.future_times(len(table))))

    def decomposition(self) -> pd.DataFrame:
        """The columns of components.csv."""
        series = modelled(self.series)
        parts = {"time": series.axis.index(series.times), "observed": series.values}
        for number, component in enumerate(self.components, 1):
            parts[f"c{number}_{re.sub('[^a-z0-9]+', '_', component.title.split(',')[0].lower())}"] = component.fitted
        return pd.DataFrame({**parts, "observed_on_fitted_scale": self.best.scale.transform(series.values)})

    @interruptible
    def to_gpy(self) -> Any:
        """The best single model as a GPy model, without its outliers.

        X counts steps from the first observation, as `series.x` does. Y is on the fitted scale, less any known drivers.
        Under a likelihood other than the normal, Y and its noise are the normal sites that stand in for the values.
        """
        if len(self.series.x) > _GPY_POINTS:
            raise InputError(f"to_gpy takes at most {_GPY_POINTS:,} points, because GPy builds n × n matrices.")
        require("GPy", extra="gpy", purpose="to_gpy")
        from statistician.gp.gpy_bridge import to_gpy

        best, scale = self.best, self.best.scale
        form = normal_form(parse(best.kernel))
        sized = form.with_values(
            p.value and p.value * (scale.spread if p.name == "sd" else 1) for p in form.parameters()
        )
        series, sites, variance = modelled(self.series), self.ensemble.sites, scale.spread**2
        special = variance * scatter(best.drivers, columns(best.drivers, series, series.times))
        values, noise = (scale.transform(series.values), special) if sites is None else sites
        left = values - sum(c.fitted for c in self.components if c.driver is not None)
        steps = variance * best.steps.variances(scale.standardise(series.values), best.dropped)
        background = Background(best.level * variance, best.jitter * variance, np.empty((0, len(left))), noise, steps)
        rows = np.delete(np.arange(len(left)), best.dropped)
        return to_gpy(sized, series.x[rows], left[rows], background.at(rows), scale.centre)

    def document(self) -> Document:
        scale = self.best.scale
        charts = SeriesCharts(
            self.facts,
            Voice(modelled(self.series)),
            lambda g: scale.restore((g - scale.centre) / scale.spread),
            self.series,
            self.provenance.title,
        )
        return series_document(charts, self.provenance, Download("forecast.csv", table_csv(self._stamped_forecast())))

    def digest(self) -> Digest:
        return series_digest(self.facts, Voice(modelled(self.series)), self.headline)

    def tables(self) -> dict[str, pd.DataFrame]:
        components = self.decomposition().assign(time=self.series.axis.stamps(modelled(self.series).times))
        return {"forecast.csv": self._stamped_forecast(), "components.csv": components}

    def content(self) -> dict[str, Any]:
        return {
            "data": {"n": len(self.series.x), **vars(self.series)},
            **msgspec.structs.asdict(self.facts),
            "provenance": self.provenance,
            "best": self.best,
            "ensemble": self.ensemble,
        }

    def _stamped_forecast(self) -> pd.DataFrame:
        axis = self.series.axis
        return self.forecast().assign(time=axis.stamps(self.series.future_times(self.facts.forecast.horizon)))

    @staticmethod
    def opened(saved: storage.Folder) -> "SeriesResult":
        return SeriesResult(
            saved.read(Series, "data"),
            saved.read(SeriesFacts),
            saved.read(Ensemble, "ensemble"),
            saved.read(Member, "best"),
            saved.read(Provenance, "provenance"),
        )
