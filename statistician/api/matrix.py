"""The analysis of a matrix, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import numpy as np
import pandas as pd

from statistician.api import storage
from statistician.api.result import Result, entry_point, provenance
from statistician.data.tables.matrix import Matrix, as_matrix
from statistician.data.tables.table import read_table
from statistician.describe.matrix import MatrixVoice, with_words
from statistician.describe.method import Provenance
from statistician.facts.matrix import MatrixFacts
from statistician.models.matrix.analysis import analyse
from statistician.models.matrix.options import Options
from statistician.parallel.workers import workers
from statistician.report.analyses.matrix_document import matrix_document
from statistician.report.document import Document


@dataclass(frozen=True, repr=False, eq=False)
class MatrixResult(Result):
    analysis = "matrix"

    matrix: Matrix
    facts: MatrixFacts
    provenance: Provenance

    def rows(self) -> pd.DataFrame:
        """The columns of rows.csv."""
        return self._side(0, self.matrix.row_names, self.matrix.fitted_rows)

    def columns(self) -> pd.DataFrame:
        """The columns of columns.csv."""
        return self._side(1, self.matrix.column_names, self.matrix.fitted_columns)

    def completed(self) -> pd.DataFrame:
        """Missing cells estimated, within their column's range, or all columns' if they share a scale."""
        matrix, facts = self.matrix, self.facts
        estimates = np.tile(pd.DataFrame(matrix.values).mean().to_numpy(), (len(matrix.values), 1))
        limits = (pick(matrix.fitted, axis=0 if facts.model.by_column else None) for pick in (np.nanmin, np.nanmax))
        fitted = np.clip(facts.centre + facts.scale * facts.fit, *limits)
        estimates[np.ix_(matrix.fitted_rows, matrix.fitted_columns)] = fitted
        filled = np.where(np.isnan(matrix.values), estimates, matrix.values)
        return pd.DataFrame(filled, pd.Index(matrix.row_names, name=matrix.row_title), list(matrix.column_names))

    def document(self) -> Document:
        return matrix_document(MatrixVoice(self.matrix, self.facts), self.provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        completed = self.completed().reset_index(allow_duplicates=True)
        rows, columns = (side.astype(object).where(side.notna(), None) for side in (self.rows(), self.columns()))
        return {"rows.csv": rows, "columns.csv": columns, "completed.csv": completed}

    def content(self) -> dict[str, Any]:
        data = {"n": len(self.matrix.values), **vars(self.matrix)}
        return {"data": data, **msgspec.structs.asdict(self.facts), "provenance": self.provenance}

    @staticmethod
    def opened(saved: storage.Folder) -> "MatrixResult":
        return MatrixResult(saved.read(Matrix, "data"), saved.read(MatrixFacts), saved.read(Provenance, "provenance"))

    def _side(self, axis: int, names: Sequence[str], fitted: np.ndarray) -> pd.DataFrame:
        side, table = self.facts.sides[axis], pd.DataFrame(index=fitted)
        if side.groups:
            numbers = {i: k for k, group in enumerate(side.groups, 1) for i in group.members}
            table["cluster"] = pd.array([numbers[i] for i in range(len(fitted))], "Int64")
        for k, scores in enumerate(side.factors.T, 1):
            table[f"factor{k}"] = scores
        for k, feature in enumerate(side.features, 1):
            table[f"feature{k}"] = pd.array(np.isin(np.arange(len(fitted)), feature.members) * 1, "Int64")
        return pd.DataFrame({"label": list(names)}).join(table)


@entry_point
def analyze_matrix(
    data: Any,
    *,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    scale: str = "auto",
    depth: int = 3,
    min_gain: float | None = None,
    effort: str = "normal",
    seed: int = 0,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> MatrixResult:
    """Find which structure explains a table of numbers.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a DataFrame or a two-dimensional array.
        label: A column that colours the plots and is never fitted.
        ignore: Columns to drop.
        scale: "columns" divides each by its own deviation, "none" keeps one scale, and "auto" chooses.
        depth: Levels of the grammar to search: 1, 2 or 3.
        min_gain: Accepts a level by this gain in nats, in place of the test.
        effort: "quick", "normal" or "thorough".
        seed: For random draws.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `decimal`, `missing`, `sheet` and `encoding`.
    """
    options = Options(label, cast(Any, ignore), scale, depth, min_gain, effort, seed)
    matrix = as_matrix(read_table(data, **reading), options.label, options.ignore)
    with workers(jobs) as mapper:
        facts = analyse(matrix.fitted, options, mapper, progress or (lambda message: None))
    return MatrixResult(matrix, with_words(facts, matrix), provenance("matrix", matrix.source, options, title, unit))
