"""The index and the summary of a batch."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from statistician.facts.digest import Digest
from statistician.report.formats.csv_format import to_csv
from statistician.report.formats.template_folder import template_folder

INDEX_FILES = ("index.html", "summary.csv")
_RECENT = 0.2  # of a series' span


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    source: str
    folder: str
    message: str
    digest: Digest | None  # None for a failure

    @property
    def is_recent(self) -> bool:
        return self.digest is not None and self.digest.change_age is not None and self.digest.change_age <= _RECENT

    @property
    def is_surprise(self) -> bool:
        return self.digest is not None and self.digest.surprise is not None

    @property
    def urgency(self) -> float:
        """Surprises come first, the largest at the top; then failures; then recent changes."""
        if self.digest and self.digest.surprise is not None:
            return -2.0 - self.digest.surprise
        return -1.0 if self.digest is None else self.digest.change_age or 0.0 if self.is_recent else 1.0


def index_files(title: str, rows: Sequence[Row], formats: Sequence[str]) -> dict[str, bytes]:
    header = (
        "name",
        "status",
        "folder",
        "message",
        "source",
        "finding",
        "periods",
        "latest_change",
        "backtest",
        "surprise",
    )
    summary = (
        (
            row.name,
            "ok" if row.digest else "failed",
            row.folder,
            row.message,
            row.source,
            *_words(row.digest or Digest("")),
        )
        for row in rows
    )
    template = template_folder("html", autoescape=True).get_template("index.html.jinja")
    pieces = template.stream(title=title, rows=sorted(rows, key=lambda row: row.urgency), formats=formats)
    pieces.dump(page := io.BytesIO(), "utf-8", "replace")  # `render` would hold each sparkline's numbers as objects
    return {"index.html": page.getvalue(), "summary.csv": to_csv(header, summary)}


def _words(digest: Digest) -> tuple[str, ...]:
    return (
        digest.finding,
        digest.periods,
        digest.change,
        digest.backtest,
        f"{digest.surprise:.2f}" if digest.surprise else "",
    )
