"""Rendering in a second process, which loads its libraries, fonts and templates while the analysis runs."""

import gc
import tempfile
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from statistician.parallel.executors import as_finished
from statistician.parallel.processes import Processes, WorkerLostError
from statistician.parallel.workers import available_cores
from statistician.report.render import Assets, Renderer, render

if TYPE_CHECKING:
    from statistician.report.document import Document

_MOST_POINTS = 1_000_000  # in all charts. Copying more would cost memory, and such an analysis is slow anyway


@contextmanager
def renderer_ahead(formats: Collection[str], jobs: int | None) -> Iterator[Renderer]:
    """A stand-in for `render`, which is `render` itself unless there is a core to spare."""
    renderer: Renderer = render
    with ExitStack() as stack:
        if formats and min(available_cores(), jobs or 2) > 1:
            with suppress(OSError):  # there is no temporary folder
                scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                pool = stack.enter_context(Processes(1))
                pool.submit(partial(_rehearse, formats), scratch)
                renderer = partial(_render_in, pool)
        yield renderer


def _render_in(pool: Processes, document: "Document", formats: Collection[str], assets: Assets) -> dict[str, bytes]:
    if document.points <= _MOST_POINTS:
        with suppress(OSError):  # no process may be started
            ((_, answer),) = as_finished(pool, _render_with_warnings, [(None, (document, formats, assets))])
            if not isinstance(answer, WorkerLostError):
                files, caught = answer
                for warning in caught:
                    warnings.warn_explicit(*warning)
                return files
    return render(document, formats, assets)


def _render_with_warnings(arguments: tuple[Any, ...]) -> tuple[dict[str, bytes], list[tuple[Any, ...]]]:
    with warnings.catch_warnings(record=True) as caught:
        return render(*arguments), [(str(w.message), w.category, w.filename, w.lineno) for w in caught]


def _rehearse(formats: Collection[str], scratch: str) -> None:
    gc.disable()  # the process ends after one report
    tempfile.tempdir = scratch  # matplotlib may make a folder there, which it removes only at a usual exit
    import numpy as np

    from statistician.facts.charts import Chart, Line
    from statistician.report.document import Document, Figure

    steps = np.arange(12.0)
    chart = Chart((Line(steps, steps, "data", "Line"),), "x", "y", "Chart")
    render(Document("Rehearsal", "", (Figure((chart,), "Figure"),)), formats)
