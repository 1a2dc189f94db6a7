"""The one-pass analysis of what is typical and what is unusual, and its result."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
import pandas as pd

from statistician.api import storage
from statistician.api.analyses import load
from statistician.api.result import Result, entry_point, provenance
from statistician.data.notes import listing, quoted
from statistician.data.options import ReadOptions
from statistician.data.series import Source
from statistician.data.streams.coding import coder_to_score
from statistician.data.streams.stream import open_stream
from statistician.describe.density import DensityVoice, with_words
from statistician.describe.method import Provenance
from statistician.errors import InputError
from statistician.facts.density import DensityFacts
from statistician.models.density.analysis import Input, Learner, analyse
from statistician.models.density.options import Options
from statistician.models.density.passes import Passes
from statistician.models.density.queries import Students, conditional
from statistician.models.density.tasks import get_ready
from statistician.parallel.executors import in_rounds
from statistician.parallel.interrupts import interruptible
from statistician.parallel.workers import workers
from statistician.report.analyses.density_document import density_document
from statistician.report.document import Document
from statistician.search.options import several

SCORES = "scores.csv"


@dataclass(frozen=True, repr=False, eq=False)
class DensityResult(Result):
    analysis = "density"
    is_one_file = True  # so that an update replaces the model in one step

    facts: DensityFacts
    learner: Learner
    source: Source | None
    provenance: Provenance
    scratch: tempfile.TemporaryDirectory[str]  # holds the scores, which may be too many for memory

    def scores(self) -> pd.DataFrame:
        """The column of scores.csv."""
        if not (files := self.large_files()):
            raise InputError(f"This result was opened without its {SCORES}. Use log_density() to score rows.")
        return pd.read_csv(files[SCORES], dtype=float)

    @interruptible
    def log_density(self, data: Any, given: str | Sequence[str] = (), **reading: Any) -> np.ndarray:
        """For each row, in the file's units. Absent columns and missing cells are summed out exactly.

        With `given`, it is the density of the other columns conditional on those.
        """
        scorer, kept, found = self.learner.scorer, [*map(self._number, several(given))], []
        for x in self._coded(data, reading):
            known = scorer.scores(np.where(np.isin(np.arange(x.shape[1]), kept), x, np.nan))[0] if kept else 0.0
            found.append(scorer.scores(x)[0] - np.nan_to_num(known))
        return np.concatenate(found)

    @interruptible
    def conditional(self, column: str, given: Mapping[str, Any] | None = None) -> pd.Series:
        """One column's median and intervals, or each category's probability, given the values of some others."""
        columns, j = self.learner.schema.columns, self._number(column)
        row = np.full(len(columns), np.nan)
        for name, value in (given or {}).items():
            own = columns[k := self._number(name)]
            if pd.isna(value):
                continue
            try:
                row[k] = own.code(str(value)) if own.levels else (float(value) - own.centre) / own.scale
            except ValueError:
                raise InputError(f"{quoted(name)} holds numbers, not {quoted(value)}.") from None
        found = conditional(self.learner.root, row, j)
        if not isinstance(found, Students):
            return pd.Series(found, [*map(columns[j].level, range(len(found)))], name=columns[j].name)
        levels = {"median": 0.5, "lo80": 0.1, "hi80": 0.9, "lo95": 0.025, "hi95": 0.975}
        return pd.Series(
            {name: columns[j].value(found.quantile(level)) for name, level in levels.items()}, name=columns[j].name
        )

    def _number(self, name: str) -> int:
        if str(name) not in (names := self.learner.schema.names):
            raise InputError(f"The model has no column {quoted(name)}. Its columns are {listing(names, 20)}.")
        return names.index(str(name))

    def _coded(self, data: Any, reading: dict[str, Any]) -> Iterator[np.ndarray]:
        with open_stream(data, options := ReadOptions(**reading)) as stream:
            coder = coder_to_score(stream, options, self.learner.schema, partial=True)
            yield from (coder.code(part.lines()).x for part in stream.in_order())

    def document(self) -> Document:
        return density_document(DensityVoice(self.facts), self.source, self.provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def large_files(self) -> dict[str, Path]:
        return {SCORES: path} if (path := Path(self.scratch.name, SCORES)).exists() else {}

    def content(self) -> dict[str, Any]:
        parts = {"source": self.source, "provenance": self.provenance, "learner": self.learner}
        return {**msgspec.structs.asdict(self.facts), **parts}

    @staticmethod
    def opened(saved: storage.Folder) -> "DensityResult":
        result = DensityResult(
            saved.read(DensityFacts), saved.read(Learner, "learner"), saved.read(cast(Any, Source | None), "source"),
            saved.read(Provenance, "provenance"), tempfile.TemporaryDirectory(),
        )  # fmt: skip
        if (saved.path / SCORES).is_file():
            shutil.copyfile(saved.path / SCORES, Path(result.scratch.name, SCORES))
        return result


@entry_point
def density(
    data: Any,
    *,
    score: Any = None,
    update: DensityResult | str | os.PathLike[str] | None = None,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    shards: int = 1,
    scheduler: str | None = None,
    effort: str = "normal",
    seed: int = 0,
    title: str = "",
    unit: str = "",
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> DensityResult:
    """Learn what is typical of a table's rows in one pass, and score each row.

    Raises `InputError` for a problem with the data or the options.

    Args:
        data: A path, a DataFrame or a two-dimensional array.
        score: Rows to score in place of those that are learnt.
        update: An earlier result, or its folder, to continue. It is not changed.
        label: A column that colours the plots and is never fitted.
        ignore: Columns to drop.
        shards: Parts to learn at a time, in separate processes.
        scheduler: The address of a Dask cluster for the shards.
        effort: "quick", "normal" or "thorough".
        seed: For random draws.
        title: The report's title.
        unit: The unit of the values, as the report should write it.
        jobs: Cores to use, by default all.
        progress: Called with a line of text at each step. By default a notebook shows a bar.
        **reading: How to read the data: `decimal`, `missing`, `sheet` and `encoding`.
    """
    options, how = Options(label, cast(Any, ignore), shards, effort, seed), ReadOptions(**reading)
    earlier = load(update) if isinstance(update, str | os.PathLike) else update
    if earlier is not None and not isinstance(earlier, DensityResult):
        raise InputError(f"--update needs a result of density, but this one is of {earlier.analysis}.")
    if all(isinstance(one, str | os.PathLike) and str(one) == "-" for one in (data, score)):
        raise InputError("Standard input can be read only once. Leave out --score to score the rows that are learnt.")
    learner, scratch = earlier.learner if earlier else None, tempfile.TemporaryDirectory()
    with ExitStack() as stack:
        stack.enter_context(workers(jobs))
        run = stack.enter_context(in_rounds(shards, jobs, scheduler, get_ready))
        stream = stack.enter_context(open_stream(data, how, learner.files if learner else ()))
        own, other = Input(stream, how, label, options.ignore), None
        if score is not None:
            with _about_the_file_to_score():
                scored = stack.enter_context(open_stream(score, replace(how, sheet=None)))
            other = Input(scored, how)
        passes = Passes(
            effort, shards, jobs, run, bool(scheduler), np.random.default_rng(seed), progress or (lambda message: None)
        )
        learner, facts = analyse(
            own, other, learner, passes, stack.enter_context(Path(scratch.name, SCORES).open("wb"))
        )
    flags = [f"--score={other.stream.source.name}"] if other and other.stream.source else []
    flags += [f"--update={Path(update).resolve().name}"] if isinstance(update, str | os.PathLike) else []
    source = stream.source and replace(stream.source, flags=(*stream.source.flags, *flags))
    return DensityResult(
        with_words(storage.with_plain_numbers(facts)),
        learner,
        source,
        provenance("density", source, options, title, unit),
        scratch,
    )


@contextmanager
def _about_the_file_to_score() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read the rows to score. {error}") from None
