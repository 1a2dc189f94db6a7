"""The analysis of what goes with one column, and its result."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import msgspec
import pandas as pd

from statistician.api import storage
from statistician.api.other_rows import read_other_rows, with_predict_flag
from statistician.api.result import Result, entry_point, provenance
from statistician.data.tables.predictors import Design, as_cases, as_regression
from statistician.data.tables.table import read_table
from statistician.describe.method import Provenance
from statistician.describe.regression import RegressionVoice, with_words
from statistician.facts.regression import RegressionFacts
from statistician.models.regress.analysis import analyse
from statistician.models.regress.fitted import Fitted
from statistician.models.regress.options import Options
from statistician.parallel.interrupts import interruptible
from statistician.parallel.workers import workers
from statistician.report.analyses.regress_document import regression_document
from statistician.report.document import Document


@dataclass(frozen=True, repr=False, eq=False)
class RegressionResult(Result):
    analysis = "regress"

    design: Design
    facts: RegressionFacts
    fitted: Fitted
    predictions: pd.DataFrame | None  # of the rows given as `predict`
    provenance: Provenance

    def predict(self, data: Any, **reading: Any) -> pd.DataFrame:
        """The columns of predictions.csv, for a path, a DataFrame or an array with the fitted columns."""
        cases = as_cases(read_other_rows(data, reading), self.design)
        for note in cases.notes:
            warnings.warn(note, stacklevel=2)
        table = self._table(cases.x, cases.y)
        return table.set_axis(data.index) if isinstance(data, pd.DataFrame) and len(data) == len(table) else table

    @interruptible
    def _table(self, x: Any, y: Any) -> pd.DataFrame:
        with workers(1):
            return self.fitted.table(self._regressor, x, y)

    @cached_property
    def _regressor(self) -> Any:
        return self.fitted.regressor()

    def document(self) -> Document:
        return regression_document(RegressionVoice(self.design, self.facts), self.provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {} if self.predictions is None else {"predictions.csv": self.predictions}

    def content(self) -> dict[str, Any]:
        parts = {
            "fitted": self.fitted,
            "predictions": storage.as_arrays(self.predictions),
            "provenance": self.provenance,
        }
        return {"data": self.design, **msgspec.structs.asdict(self.facts), **parts}

    @staticmethod
    def opened(saved: storage.Folder) -> "RegressionResult":
        return RegressionResult(
            saved.read(Design, "data"), saved.read(RegressionFacts), saved.read(Fitted, "fitted"),
            saved.table("predictions"), saved.read(Provenance, "provenance"),
        )  # fmt: skip


@entry_point
def regress(
    data: Any,
    target: str = "",
    *,
    predict: Any = None,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    effort: str = "normal",
    seed: int = 0,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> RegressionResult:
    """Find which columns go with the target, and how.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a DataFrame or a two-dimensional array.
        target: The column to explain.
        predict: Other rows to apply the model to, in any form that `data` takes.
        label: A column that colours the plots and is never fitted.
        ignore: Columns to drop.
        effort: "quick", "normal" or "thorough".
        seed: For random draws.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `decimal`, `missing`, `sheet` and `encoding`.
    """
    options = Options(target, label, cast(Any, ignore), effort, seed)
    design, cases = as_regression(read_table(data, **reading), options.target, options.ignore, label)
    source, wanted = design.source, None
    if predict is not None:
        table = read_other_rows(predict, {**reading, "sheet": None})
        wanted, source = as_cases(table, design), with_predict_flag(source, table)
        design = replace(design, notes=(*wanted.notes, *design.notes))
    with workers(jobs) as mapper:
        facts, fitted = analyse(design, cases, options, mapper, progress or (lambda message: None))
        predictions = fitted.table(fitted.regressor(), wanted.x, wanted.y) if wanted else None
    facts = with_words(storage.with_plain_numbers(facts), design)
    return RegressionResult(design, facts, fitted, predictions, provenance("regress", source, options, title, unit))
