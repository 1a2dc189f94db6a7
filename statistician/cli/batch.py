"""The batch command."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from statistician.api.analyses import ANALYSES, FILE_OPTIONS
from statistician.cli import options as o
from statistician.cli.options import flag, option
from statistician.cli.running import keywords, output_folder
from statistician.errors import InputError
from statistician.parallel.interrupts import interruptible
from statistician.report.render import format_names

_PATH = "A folder of data files, or one file of several series. Then any options of the analysis."


@click.command(
    params=[
        click.Argument(["words"], nargs=-1, required=True, metavar="PATH...", help=_PATH),
        o.OUTPUT,
        o.FORMATS,
        option("--analysis", "NAME", f"One of {', '.join(ANALYSES)}. Default: report.", default="report"),
        flag("--standalone", "Give each page its own copy of the scripts."),
        o.JOBS,
        o.SCHEDULER,
    ],
    epilog="Example: statistician batch examples",
    context_settings={"ignore_unknown_options": True},
)
def batch(
    words: tuple[str, ...],
    output: Path | None,
    formats: str,
    analysis: str,
    standalone: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Analyse every data file in a folder, or every series in a file. The same command resumes a stopped run."""
    from importlib.metadata import version

    from statistician.batch.runner import Batch
    from statistician.batch.work import Settings
    from statistician.data.files.content import read_file
    from statistician.parallel.executors import open_pool
    from statistician.parallel.workers import check_jobs

    if analysis not in ANALYSES:
        raise InputError(f"--analysis must be one of {', '.join(ANALYSES)}, not '{analysis}'.")
    check_jobs(jobs)
    root: Any = click.get_current_context().find_root()
    params = root.command.get_command(root, analysis).make_context(analysis, list(words), root).params
    path = Path(params["file"])
    shown = tuple(format_names(formats))
    if params.get("update"):
        raise InputError("--update continues one model, so it cannot go with batch.")
    with output_folder(f"batch {analysis}", path, output, params) as (folder, claim):
        for name in filter(params.get, FILE_OPTIONS):
            params[name] = interruptible(read_file)(Path(params[name]))  # so that it travels to every worker
        title = params.pop("title") or ""  # of the index: each report keeps its own
        since = params.pop("since", None)
        settings = Settings(
            analysis, keywords(params), shown, "inline" if standalone else "shared", version("statistician")
        )
        job = interruptible(Batch)(path, folder, claim, settings, title, since)
        if skipped := len(job.rows):
            print(f"{skipped:,} of {len(job.datasets):,} data sets are already done.", file=sys.stderr)
        try:
            with open_pool(jobs, scheduler if job.pending else None) as pool, _progress(len(job.pending)) as advance:
                job.prepare()
                job.run(pool, advance)
        except KeyboardInterrupt:
            print("Stopped. Run the same command to resume.", file=sys.stderr)
            raise
        rows = job.finish()
    for row in rows:
        print(f"{row.name}: {row.digest.finding if row.digest else f'Failed. {row.message}'}")
    failed = sum(row.digest is None for row in rows)
    print(f"\nWrote {folder / 'index.html'}: {len(rows) - failed:,} ok, {failed:,} failed.", file=sys.stderr)
    root.exit(1 if failed else 0)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[Any], None]]:
    """A bar on a terminal, and a line for each data set anywhere else."""
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TextColumn("{task.description}")
    began = time.monotonic()
    with progress.Progress(*columns, console=Console(stderr=True), disable=not (total and sys.stderr.isatty())) as bar:
        task = bar.add_task("starting", total=total)

        def advance(row: Any) -> None:
            done = int(bar.tasks[0].completed) + 1
            left = f"about {timedelta(seconds=round((time.monotonic() - began) / done * (total - done)))} left"
            bar.update(task, advance=1, description=left)
            if bar.disable:
                print(f"[{done}/{total}] {row.name}: {'ok' if row.digest else 'failed'}, {left}", file=sys.stderr)

        yield advance
