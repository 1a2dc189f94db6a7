"""A batch from start to finish: find the data sets, skip the finished ones, do the rest, and write the index."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from statistician.api.analyses import ANALYSES
from statistician.api.claims import Claim
from statistician.api.storage import RESULT, Folder
from statistician.batch.datasets import Dataset, find_datasets
from statistician.batch.ledger import Ledger, earlier_results
from statistician.batch.work import Done, Settings, work
from statistician.data.files.content import FileContent
from statistician.errors import InputError
from statistician.parallel.executors import Pool, as_finished
from statistician.parallel.interrupts import check
from statistician.parallel.processes import WorkerLostError
from statistician.report.batch_index import INDEX_FILES, Row, index_files
from statistician.report.folder import OWNER, check_folder, write_folder
from statistician.report.render import SHARED_FOLDER

_LOST = "Its worker process was killed, perhaps for lack of memory. Run the same command to try again."


def _result_hash(folder: Path) -> str:
    with suppress(OSError):
        return hashlib.sha256((folder / RESULT).read_bytes()).hexdigest()
    return ""


class Batch:
    def __init__(
        self, path: Path, output: Path, claim: Claim, settings: Settings, title: str = "", since: Path | None = None
    ) -> None:
        self.title, self.output, self.settings = title or path.resolve().name, output, settings
        options, reading = ANALYSES[settings.analysis].check(settings.keywords)
        check_folder(output, INDEX_FILES)
        self.datasets = find_datasets(path, output, reading, by_series=settings.analysis == "report")
        others = [value.sha256 for value in settings.keywords.values() if isinstance(value, FileContent)]
        others += filter(None, [settings.keywords.get("unit")])
        self.since, self.earlier = since, earlier_results(since, self.datasets) if since else {}
        if since:  # in place, a stopped run has already replaced some of what it is compared with
            others += [
                "since",
                *(() if since.resolve() == output.resolve() else map(_result_hash, self.earlier.values())),
            ]
        # Other files under the path are not ones that statistician wrote, so nothing replaces them.
        links = [link for dataset in self.datasets if path.is_dir() and (link := path / dataset.source).is_symlink()]
        self.claim = replace(claim, inputs=(*claim.inputs, *links))
        self.claim.check(output)
        self.ledger = Ledger(output, self.datasets, repr((replace(settings, keywords={}), options, reading, *others)))
        self.rows: dict[str, Row] = {}
        self.pending: list[Dataset] = []
        for dataset in self.datasets:
            check()
            if record := self.ledger.finished(dataset):
                self._note(dataset, record.warning, record.digest)
            else:
                self.pending.append(dataset)

    def prepare(self) -> None:
        """Claim the output folder, so that a run which is cut short finds it again."""
        if not self.claim.owns(self.output):
            write_folder(self.output, {OWNER: self.claim.owner})
        if self.settings.assets == "shared" and "html" in self.settings.formats:
            from statistician.report.formats.web_assets import web_assets

            write_folder(self.output / SHARED_FOLDER, {name: text.encode() for name, text in web_assets().items()})

    def run(self, pool: Pool, on_row: Callable[[Row], None]) -> None:
        def tasks() -> Iterator[tuple[tuple[Dataset, str], Any]]:
            for dataset in self.pending:
                try:
                    data, data_hash = dataset.read()
                    self._check_folder_of(dataset, data)
                    settings = self._settings_for(dataset)
                except InputError as error:
                    on_row(self._note(dataset, str(error)))
                else:
                    yield (dataset, data_hash), (settings, data)

        for (dataset, data_hash), answer in as_finished(pool, work, tasks()):
            on_row(self._store(dataset, data_hash, _LOST if isinstance(answer, WorkerLostError) else answer))

    def finish(self) -> list[Row]:
        rows = [self.rows[dataset.source] for dataset in self.datasets]
        write_folder(self.output, {**index_files(self.title, rows, self.settings.formats), OWNER: self.claim.owner})
        return rows

    def _settings_for(self, dataset: Dataset) -> Settings:
        """The earlier result travels with the task."""
        if (folder := self.earlier.get(dataset.source)) is None or not (folder / RESULT).exists():
            return self.settings
        return replace(self.settings, keywords={**self.settings.keywords, "since": Folder(folder)})

    def _check_folder_of(self, dataset: Dataset, data: Any) -> None:
        """So that no time is spent on a result that cannot be written."""
        folder, name = self.ledger.folder(dataset), data.name if isinstance(data, FileContent) else None
        analysis = self.settings.analysis
        Claim(analysis, self.claim.inputs, name, to_learn=Path(dataset.source), in_batch=True).check(folder)
        check_folder(folder, ANALYSES[analysis].files(self.settings.formats))

    def _store(self, dataset: Dataset, data_hash: str, answer: Done | str) -> Row:
        if isinstance(answer, str):
            return self._note(dataset, answer)
        if self.since and dataset.source not in self.earlier:
            answer = replace(answer, warning=f"It has no earlier result to compare with. {answer.warning}".strip())
        try:
            self.ledger.write(dataset, data_hash, answer, self.claim.inputs)
        except InputError as error:
            return self._note(dataset, str(error))
        return self._note(dataset, answer.warning, answer.digest)

    def _note(self, dataset: Dataset, message: str, digest: Any = None) -> Row:
        folder = self.ledger.folders[dataset.source] if digest else ""
        row = self.rows[dataset.source] = Row(dataset.name, dataset.source, folder, message, digest)
        return row
