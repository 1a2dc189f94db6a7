"""The result of analysing one series."""

import html
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd

from statistician.api import storage
from statistician.data.series import Series
from statistician.describe.method import Provenance
from statistician.describe.series import headlines
from statistician.describe.voice import Voice
from statistician.errors import InputError
from statistician.facts.findings import Absence, AnyFinding
from statistician.facts.series import Backtest, Component, ModelFacts, SeriesFacts
from statistician.gp.plan import Background
from statistician.kernels.normal_form import normal_form
from statistician.kernels.parser import parse
from statistician.models.series.forecasting import COLUMNS, Ensemble, Member, Predictive
from statistician.models.series.options import check_horizon
from statistician.report.document import Document
from statistician.report.folder import write_folder
from statistician.report.render import FORMATS, render
from statistician.report.series_document import key_figures, overview_figure, series_document
from statistician.search.workers import workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_FORMATS = ("pdf", "html")
DATA_FILES = ("forecast.csv", "components.csv", storage.ARRAYS, storage.RESULT)


@dataclass(frozen=True, repr=False, eq=False)
class SeriesResult:
    series: Series
    facts: SeriesFacts
    ensemble: Ensemble
    best: Member
    provenance: Provenance

    @property
    def findings(self) -> list[AnyFinding]:
        return list(self.facts.findings)

    @property
    def absences(self) -> list[Absence]:
        return list(self.facts.absences)

    @property
    def components(self) -> list[Component]:
        return list(self.facts.components)

    @property
    def model(self) -> ModelFacts:
        return self.facts.model

    @property
    def backtest(self) -> Backtest | None:
        return self.facts.backtest

    @property
    def summary(self) -> str:
        """The first page, as plain text."""
        voice = Voice(self.series)
        lines = [f"{voice.title}: {voice.overview}", "", *(f"- {line}" for line in headlines(self.facts, voice)), ""]
        lines += [f"{figure.label}: {figure.value} ({figure.detail})" for figure in key_figures(self.facts, voice)]
        return "\n".join(lines + ([self.backtest.text] if self.backtest else []))

    def forecast(self, horizon: int | None = None) -> pd.DataFrame:
        """The columns of forecast.csv, for so many steps past the data."""
        horizon = self.facts.forecast.horizon if horizon is None else horizon
        check_horizon(horizon)
        future, table = self.series.future(horizon), self.facts.forecast.table
        if horizon > self.facts.forecast.horizon:
            with workers() as mapper:
                table = Predictive(self.ensemble, self.series, future, mapper).table()
        times = self.series.axis.index(self.series.axis.at(future))
        return pd.DataFrame({"time": times, **dict(zip(COLUMNS, table[:, :horizon], strict=True))})

    def decomposition(self) -> pd.DataFrame:
        """The columns of components.csv."""
        series = self.series
        columns = {"time": series.axis.index(series.times), "observed": series.values}
        for number, component in enumerate(self.components, 1):
            columns[f"c{number}_{re.sub('[^a-z0-9]+', '_', component.title.split(',')[0].lower())}"] = component.fitted
        return pd.DataFrame({**columns, "observed_on_fitted_scale": self.best.scale.transform(series.values)})

    def plot(self) -> "Figure":
        """The first page's chart."""
        from statistician.report.static_charts import draw_figure

        return draw_figure(overview_figure(self.facts, Voice(self.series)))

    def to_gpy(self) -> Any:
        """The best single model as a GPy model, without its outliers.

        X counts steps from the first observation, as `series.x` does, and Y is on the fitted scale.
        """
        if find_spec("GPy") is None:
            raise InputError("to_gpy needs the GPy package, which installs on Python 3.11.5 or later.")
        from statistician.gp.gpy_bridge import to_gpy

        best, scale = self.best, self.best.scale
        form = normal_form(parse(best.kernel))
        sized = form.with_values(
            p.value and p.value * (scale.spread if p.name == "sd" else 1) for p in form.parameters()
        )
        x, y = (np.delete(column, best.dropped) for column in (self.series.x, scale.transform(self.series.values)))
        return to_gpy(
            sized, x, y, Background(best.level * scale.spread**2, best.jitter * scale.spread**2), scale.centre
        )

    def document(self) -> Document:
        return series_document(self.facts, Voice(self.series), self.provenance)

    def files(self, formats: Collection[str] = DEFAULT_FORMATS) -> dict[str, bytes]:
        """What `save` writes, by file name."""
        series, axis = self.series, self.series.axis
        forecast = self.forecast().assign(time=axis.stamps(axis.at(series.future(self.facts.forecast.horizon))))
        tables = {
            "forecast.csv": forecast,
            "components.csv": self.decomposition().assign(time=axis.stamps(series.times)),
        }
        content = {
            "data": {"n": len(series.x), **vars(series)},
            **msgspec.structs.asdict(self.facts),
            "provenance": self.provenance,
            "best": self.best,
            "ensemble": self.ensemble,
        }
        return {
            **(render(self.document(), formats) if formats else {}),
            **{name: table.to_csv(index=False, lineterminator="\n").encode() for name, table in tables.items()},
            **storage.encode(content, "report"),
        }

    def save(self, folder: str | os.PathLike[str], formats: str | Collection[str] = DEFAULT_FORMATS) -> Path:
        """Write the report, result.json and the CSV files. `formats` takes pdf, html and tex, or none."""
        write_folder(Path(folder), self.files(format_names(formats)))
        return Path(folder)

    @staticmethod
    def opened(saved: storage.Folder) -> "SeriesResult":
        return SeriesResult(
            saved.read(Series, "data"),
            saved.read(SeriesFacts),
            saved.read(Ensemble, "ensemble"),
            saved.read(Member, "best"),
            saved.read(Provenance, "provenance"),
        )

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        page = html.escape(render(self.document(), ["html"])["report.html"].decode())
        return f'<iframe sandbox srcdoc="{page}" title="Report" style="width:100%;height:46em;border:0"></iframe>'


def format_names(formats: str | Collection[str]) -> list[str]:
    names = [name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)]
    if names == ["none"]:
        return []
    if unknown := [name for name in names if name not in FORMATS]:
        raise InputError(f"--format takes any of {','.join(FORMATS)}, or none; not '{unknown[0]}'.")
    return names
