"""What the results of all analyses share: a report, tables, and a folder that holds them."""

import html
import os
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import fields
from functools import wraps
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypeVar, cast

import pandas as pd

from statistician.api import storage
from statistician.api.analyses import FILE_OPTIONS
from statistician.api.claims import Claim, claimed, input_paths
from statistician.api.progress_bar import notebook_bar
from statistician.data.series import Source
from statistician.describe.method import Provenance
from statistician.facts.digest import Digest
from statistician.parallel.interrupts import interruptible
from statistician.parallel.progress import COMPILING
from statistician.report.document import (
    Block,
    Bullets,
    Document,
    Figure,
    Heading,
    Headline,
    KeyFigures,
    PageBreak,
    Paragraph,
)
from statistician.report.folder import write_folder
from statistician.report.formats.csv_format import to_csv
from statistician.report.render import Assets, Renderer, format_names, render

if TYPE_CHECKING:
    import matplotlib.figure

DEFAULT_FORMATS = ("pdf", "html")

Parameters = ParamSpec("Parameters")
Found = TypeVar("Found", bound="Result")


class Result(ABC):
    analysis: ClassVar[str]
    is_one_file: ClassVar[bool] = False
    facts: Any
    _inputs: tuple[Path, ...] = ()  # the files that it was made from, which `save` must not replace

    @property
    def findings(self) -> list[Any]:
        return list(self.facts.findings)

    @property
    def absences(self) -> list[Any]:
        return list(self.facts.absences)

    @property
    def components(self) -> list[Any]:
        return list(self.facts.components)

    @property
    def model(self) -> Any:
        return self.facts.model

    @property
    def headline(self) -> str:
        """The first sentence of page one."""
        return self.document().headline

    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files, by name."""

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """What result.json holds."""

    @property
    def summary(self) -> str:
        """The first page's findings and figures, as plain text."""
        document = self.document()
        lines = [f"{document.title}: {document.subtitle}"]
        for block in _first_page(document):
            if isinstance(block, Headline):
                lines += ["", block.text]
            elif isinstance(block, Paragraph) and block.prominent:
                lines.append(block.text)
            elif isinstance(block, Bullets):
                lines += ["", *(f"- {item}" for item in block.items)]
            elif isinstance(block, KeyFigures):
                lines += ["", *(f"{item.label}: {item.value} ({item.detail})" for item in block.items)]
        return "\n".join(lines)

    def digest(self) -> Digest:
        """The result's row in the index of a batch."""
        return Digest(self.headline)

    def plot(self) -> "matplotlib.figure.Figure":
        """The first page's chart."""
        from statistician.report.charts.static import draw_figure

        return draw_figure(next(block for block in self.document().blocks if isinstance(block, Figure)))

    def large_files(self) -> dict[str, Path]:
        """Further files, which wait on disk."""
        return {}

    def outputs(
        self, formats: Collection[str], assets: Assets = "inline", renderer: Renderer = render
    ) -> dict[str, bytes | Path]:
        """What `save` writes, by file name."""
        return {
            **(renderer(self.document(), formats, assets) if formats else {}),
            **{name: table_csv(table) for name, table in self.tables().items()},
            **self.large_files(),
            **storage.encode({"headline": self.headline, **self.content()}, self.analysis, self.is_one_file),
        }

    def files(self, formats: Collection[str] = DEFAULT_FORMATS, assets: Assets = "inline") -> dict[str, bytes]:
        """The outputs, all in memory."""
        outputs = self.outputs(formats, assets)
        return {name: one.read_bytes() if isinstance(one, Path) else one for name, one in outputs.items()}

    def save(self, folder: str | os.PathLike[str], formats: str | Collection[str] = DEFAULT_FORMATS) -> Path:
        """Write the report, result.json and the CSV files. `formats` takes pdf, html and tex, or none."""
        files = interruptible(self.outputs)(format_names(formats))
        with claimed(Path(folder), Claim.of(cast(bytes, files[storage.RESULT]), self._inputs)):
            write_folder(Path(folder), files)
        return Path(folder)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        page = html.escape(render(self.document(), ["html"], "static")["report.html"].decode())
        return f'<iframe sandbox srcdoc="{page}" title="Report" style="width:100%;height:46em;border:0"></iframe>'


def entry_point(function: Callable[Parameters, Found]) -> Callable[Parameters, Found]:
    """For an analysis's public function: Ctrl-C is safe in it, it shows progress, and its result knows its inputs."""

    def announced(*arguments: Any, **keywords: Any) -> Found:
        if not (progress := keywords.get("progress")) or "numba" not in sys.modules:
            return function(*arguments, **keywords)
        from statistician.gp.caching import whenever_compiling

        with whenever_compiling(lambda: progress(COMPILING)):
            return function(*arguments, **keywords)

    @wraps(function)
    def run(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Found:
        inputs = input_paths([*arguments[:1], *map(keywords.get, ("data", *FILE_OPTIONS))])
        with nullcontext(keywords["progress"]) if keywords.get("progress") else notebook_bar() as progress:
            result = interruptible(announced)(*arguments, **{**keywords, "progress": progress})
        object.__setattr__(result, "_inputs", inputs)
        return result

    return run


def table_csv(table: pd.DataFrame) -> bytes:
    return to_csv(table.columns, table.itertuples(index=False, name=None))


def provenance(analysis: str, source: Source | None, options: Any, title: str, unit: str) -> Provenance:
    """The command names the file alone, because its folder is nobody else's business."""
    words = ["statistician", analysis, source.name, *source.flags] if source else []
    for field in fields(options) if source else ():
        value, flag = getattr(options, field.name), f"--{field.name.replace('_', '-')}"
        if value == field.default:
            continue
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
        else:
            for one in value if field.metadata.get("repeated") else [value]:
                parts = one if isinstance(one, tuple) else (one,)
                words.append(f"{flag}={','.join('' if part is None else str(part) for part in parts)}")
    words += [f"--{name}={text}" for name, text in (("title", title), ("unit", unit)) if text and source]
    return Provenance(version("statistician"), options.seed, shlex.join(words), title.strip(), unit.strip())


def _first_page(document: Document) -> list[Block]:
    return list(takewhile(lambda block: not isinstance(block, PageBreak | Heading), document.blocks))
