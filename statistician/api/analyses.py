"""The analyses by name, for the command line, batches and `load`. Nothing heavy is imported until one is used."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from statistician.parallel.interrupts import interruptible

if TYPE_CHECKING:
    from statistician.api.result import Result

FILE_OPTIONS = ("predict", "score", "events")  # the keywords that name a further input


@dataclass(frozen=True)
class Analysis:
    """The first three fields are `module:name`, within the package."""

    function: str
    options: str
    result: str
    tables: tuple[str, ...]  # the CSV files that it may write
    uses_numba: bool = True

    @property
    def run(self) -> Callable[..., "Result"]:
        if self.uses_numba:
            # Deep in a chain of imports its loops can straddle two blocks of Python's stack, which costs 0.1 s.
            import_module("numba")
        return resolve_name(f"statistician.{self.function}")

    def files(self, formats: Iterable[str]) -> list[str]:
        """The names that a run may write, but for LaTeX's figures."""
        return [*(f"report.{format}" for format in formats), *self.tables, "arrays.npz", "result.json"]

    def check(self, keywords: dict[str, Any]) -> tuple[Any, Any]:
        """The function's keywords as its own options and as reading options. Raises InputError for a bad one."""
        kinds = map(resolve_name, (f"statistician.{self.options}", "statistician.data.options:ReadOptions"))
        own, reading = (
            kind(**{f.name: keywords[f.name] for f in fields(kind) if f.name in keywords}) for kind in kinds
        )
        return own, reading


ANALYSES = {
    "report": Analysis(
        "api.series:analyze",
        "models.series.options:Options",
        "api.series_result:SeriesResult",
        ("forecast.csv", "components.csv"),
    ),
    "matrix": Analysis(
        "api.matrix:analyze_matrix",
        "models.matrix.options:Options",
        "api.matrix:MatrixResult",
        ("rows.csv", "columns.csv", "completed.csv"),
        uses_numba=False,
    ),
    "regress": Analysis(
        "api.regression:regress",
        "models.regress.options:Options",
        "api.regression:RegressionResult",
        ("predictions.csv",),
    ),
    "embed": Analysis(
        "api.embedding:embed",
        "models.embed.options:Options",
        "api.embedding:EmbeddingResult",
        ("embedding.csv", "forecast.csv", "predictions.csv"),
        uses_numba=False,
    ),
    "segment": Analysis(
        "api.segments:segment",
        "models.segment.options:Options",
        "api.segments:SegmentResult",
        ("states.csv", "forecast.csv"),
    ),
    "density": Analysis(
        "api.densities:density",
        "models.density.options:Options",
        "api.densities:DensityResult",
        ("scores.csv",),
    ),
}


@interruptible
def load(folder: str | os.PathLike[str]) -> Any:
    """Open a result that `save` or the command line wrote."""
    from statistician.api.storage import Folder

    saved = Folder(Path(folder))
    return resolve_name(f"statistician.{ANALYSES[saved.tree['analysis']].result}").opened(saved)
