"""The analysis of a table's groups or regimes, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import pandas as pd

from statistician.api import storage
from statistician.api.forecast_tables import forecast_table
from statistician.api.result import Result, entry_point, provenance
from statistician.data.tables.measures import Limits, Measures, as_measures
from statistician.data.tables.table import read_table
from statistician.describe.method import Provenance
from statistician.describe.segments import SegmentVoice, with_words
from statistician.errors import InputError, installed
from statistician.facts.segments import SegmentFacts
from statistician.models.segment.analysis import analyse
from statistician.models.segment.options import Options
from statistician.parallel.workers import workers
from statistician.report.analyses.segment_document import segment_document
from statistician.report.document import Document

_LIMITS = Limits(columns=1, timed_rows=200_000)


@dataclass(frozen=True, repr=False, eq=False)
class SegmentResult(Result):
    analysis = "segment"

    measures: Measures
    facts: SegmentFacts
    provenance: Provenance

    def states(self) -> pd.DataFrame:
        """The columns of states.csv."""
        state = pd.Series(self.facts.states, dtype="Int64")
        return pd.DataFrame({"state": state.mask(state == 0), "probability": self.facts.probabilities})

    def forecast(self) -> pd.DataFrame:
        """The columns of forecast.csv."""
        if self.facts.forecast is None:
            raise InputError(
                "There is no forecast: that needs --time or --sequence, and rows that follow from earlier ones."
            )
        return forecast_table(self.facts.forecast, self.measures)

    def document(self) -> Document:
        return segment_document(SegmentVoice(self.measures, self.facts), self.provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"states.csv": self.states().assign(state=[str(k or "") for k in self.facts.states])}
        if self.facts.forecast:
            tables["forecast.csv"] = forecast_table(self.facts.forecast, self.measures, as_text=True)
        return tables

    def content(self) -> dict[str, Any]:
        return {"data": self.measures, **msgspec.structs.asdict(self.facts), "provenance": self.provenance}

    @staticmethod
    def opened(saved: storage.Folder) -> "SegmentResult":
        return SegmentResult(
            saved.read(Measures, "data"), saved.read(SegmentFacts), saved.read(Provenance, "provenance")
        )


@entry_point
def segment(
    data: Any,
    *,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    sequence: str | None = None,
    horizon: int | None = None,
    effort: str = "normal",
    seed: int = 0,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> SegmentResult:
    """Find the groups among a table's rows or, with `time` or `sequence`, the regimes in a recording.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a DataFrame or a two-dimensional array.
        label: A column that colours the plots and is never fitted.
        ignore: Columns to drop.
        sequence: The column that names each row's recording.
        horizon: Steps to forecast, by default a tenth of a recording.
        effort: "quick", "normal" or "thorough".
        seed: For random draws.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `time`, `decimal`, `missing`, `sheet` and `encoding`.
    """
    options = Options(label, cast(Any, ignore), sequence, horizon, effort, seed)
    if horizon and reading.get("time") is None and sequence is None:
        raise InputError("--horizon needs --time or --sequence.")
    measures, values = as_measures(read_table(data, **reading), label, options.ignore, (), sequence, _LIMITS, **reading)
    with workers(jobs) as mapper:
        facts = analyse(measures, values, options, installed("jax"), mapper, progress or (lambda message: None))
    facts = with_words(storage.with_plain_numbers(facts), measures)
    return SegmentResult(measures, facts, provenance("segment", measures.source, options, title, unit))
