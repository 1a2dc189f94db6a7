"""The analysis of a table's hidden factors, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import numpy as np
import pandas as pd

from statistician.api import storage
from statistician.api.forecast_tables import forecast_table
from statistician.api.other_rows import read_other_rows, with_predict_flag
from statistician.api.result import Result, entry_point, provenance
from statistician.data.tables.measures import Limits, Measures, as_measures
from statistician.data.tables.predictors import matching_columns, numbers_in
from statistician.data.tables.table import Table, read_table
from statistician.describe.embedding import EmbeddingVoice, with_words
from statistician.describe.method import Provenance
from statistician.errors import InputError, require
from statistician.facts.embedding import EmbeddingFacts
from statistician.models.embed.encoder import Encoder
from statistician.models.embed.options import Options
from statistician.parallel.interrupts import interruptible
from statistician.parallel.workers import workers
from statistician.report.analyses.embed_document import embedding_document
from statistician.report.document import Document


@dataclass(frozen=True, repr=False, eq=False)
class EmbeddingResult(Result):
    analysis = "embed"

    measures: Measures
    facts: EmbeddingFacts
    encoder: Encoder | None
    predictions: pd.DataFrame | None  # the factors of the rows given as `predict`
    provenance: Provenance

    def embedding(self) -> pd.DataFrame:
        """The columns of embedding.csv."""
        return _factors(self.facts.embedding)

    @interruptible
    def predict(self, data: Any, **reading: Any) -> pd.DataFrame:
        """The factors of other rows, without refitting."""
        if self.encoder is None and self.facts.factors:
            raise InputError("Only the autoencoder form places new rows. Fit with autoencoder=True, or --autoencoder.")
        return _placed(self.encoder, _values(read_other_rows(data, reading), self.measures))

    def forecast(self) -> pd.DataFrame:
        """The columns of forecast.csv."""
        if self.facts.forecast is None:
            raise InputError("There is no forecast: that needs --time or --sequence, and at least one factor.")
        return forecast_table(self.facts.forecast, self.measures)

    def document(self) -> Document:
        return embedding_document(EmbeddingVoice(self.measures, self.facts), self.provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"embedding.csv": self.embedding()}
        if self.facts.forecast:
            tables["forecast.csv"] = forecast_table(self.facts.forecast, self.measures, as_text=True)
        return tables if self.predictions is None else tables | {"predictions.csv": self.predictions}

    def content(self) -> dict[str, Any]:
        parts = {
            "encoder": self.encoder,
            "predictions": storage.as_arrays(self.predictions),
            "provenance": self.provenance,
        }
        return {"data": self.measures, **msgspec.structs.asdict(self.facts), **parts}

    @staticmethod
    def opened(saved: storage.Folder) -> "EmbeddingResult":
        return EmbeddingResult(
            saved.read(Measures, "data"), saved.read(EmbeddingFacts), saved.read(cast(Any, Encoder | None), "encoder"),
            saved.table("predictions"), saved.read(Provenance, "provenance"),
        )  # fmt: skip


@entry_point
def embed(
    data: Any,
    *,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    view: Sequence[str | Sequence[str]] = (),
    sequence: str | None = None,
    horizon: int | None = None,
    autoencoder: bool = False,
    predict: Any = None,
    effort: str = "normal",
    seed: int = 0,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> EmbeddingResult:
    """Find the few hidden factors behind a table's columns.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a DataFrame or a two-dimensional array.
        label: A column that colours the plots and is never fitted.
        ignore: Columns to drop.
        view: The columns of each view, as lists of names or with commas between them.
        sequence: The column that names each row's recording.
        horizon: Steps to forecast, by default a tenth of a recording.
        autoencoder: Whether to tie the factors to an encoder, which can place new rows.
        predict: Other rows to apply the model to, in any form that `data` takes.
        effort: "quick", "normal" or "thorough".
        seed: For random draws.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `time`, `decimal`, `missing`, `sheet` and `encoding`.
    """
    options = Options(
        label, cast(Any, ignore), cast(Any, view), sequence, horizon, autoencoder or predict is not None, effort, seed
    )
    is_timed = reading.get("time") is not None or sequence is not None
    if is_timed and options.autoencoder:
        raise InputError(
            "--autoencoder and --predict place rows one by one, so they cannot go with --time or --sequence."
        )
    if horizon and not is_timed:
        raise InputError("--horizon needs --time or --sequence.")
    require("jax", extra="deep", purpose="embed")
    from statistician.models.embed.analysis import analyse

    measures, values = as_measures(
        read_table(data, **reading), label, options.ignore, options.view, sequence, Limits(), **reading
    )
    source, wanted = measures.source, None
    if predict is not None:
        table = read_other_rows(predict, {**reading, "sheet": None})
        wanted, source = _values(table, measures), with_predict_flag(source, table)
    with workers(jobs) as mapper:
        facts, encoder = analyse(measures, values, options, mapper, progress or (lambda message: None))
    facts = with_words(storage.with_plain_numbers(facts), measures)
    predictions = None if wanted is None else _placed(encoder, wanted)
    return EmbeddingResult(measures, facts, encoder, predictions, provenance("embed", source, options, title, unit))


def _values(table: Table, measures: Measures) -> np.ndarray:
    return np.array([numbers_in(table.frame[name]) for name in matching_columns(table, measures.names)]).T


def _placed(encoder: Encoder | None, values: np.ndarray) -> pd.DataFrame:
    return _factors(encoder.encode(values) if encoder else values[:, :0])


def _factors(embedding: np.ndarray) -> pd.DataFrame:
    """With no factor, every row lies at zero."""
    columns = embedding.T if embedding.shape[1] else [np.zeros(len(embedding))]
    return pd.DataFrame({f"z{k}": column for k, column in enumerate(columns, 1)})
