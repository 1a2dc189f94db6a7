"""A bar with the stage and the time left, for a terminal or a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from statistician.parallel.progress import COMPILING, Progress


class Pace:
    """The time left, at the rate since the engine was last compiling."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock, self.done = clock, 0.0
        self.since: tuple[float, float] | None = clock(), 0.0

    def caption(self, step: str) -> str:
        self.done = max(self.done, getattr(step, "done", 0.0))
        self.since = None if step == COMPILING else self.since or (self.clock(), self.done)
        if self.since is None or not hasattr(step, "done") or self.done < self.since[1] + 0.1:
            return step
        left = (self.clock() - self.since[0]) * (1 - self.done) / (self.done - self.since[1])
        return f"{step}, about {f'{left / 60:.0f} minutes' if left > 90 else f'{max(left, 1):.0f} s'} left"


@contextmanager
def terminal_bar() -> Iterator[Progress]:
    """Where standard error is no terminal, a line for each step."""
    if not sys.stderr.isatty():
        said: set[str] = set()

        def say(step: str) -> None:
            if step not in said:
                said.add(step)
                print(step, file=sys.stderr, flush=True)

        yield say
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, pace = bar.add_task("Starting", total=None), Pace()
        yield lambda step: bar.update(
            task, description=pace.caption(step), total=1 if pace.done else None, completed=pace.done
        )


@contextmanager
def notebook_bar() -> Iterator[Progress | None]:
    """None outside a notebook."""
    shell: Any = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if not hasattr(shell, "kernel"):
        yield None
        return
    from IPython.display import display

    place, pace = display({"text/html": ""}, raw=True, display_id=True), Pace()

    def show(step: str) -> None:
        caption, value = html.escape(pace.caption(step)), f' value="{pace.done:.2f}"' if pace.done else ""
        place.update({"text/html": f"<progress{value}></progress> {caption}"}, raw=True)

    try:
        yield show
    finally:
        place.update({"text/html": ""}, raw=True)
