"""The command line. Progress goes to stderr and findings to stdout."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from statistician.cli import batch, series, tables
from statistician.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(epilog="Example: statistician report examples/airline.csv")(series.report)
app.command(epilog="Example: statistician read examples/airline.csv")(series.read)
app.command(epilog="Example: statistician matrix docs/shoppers.csv")(tables.matrix)
app.command(epilog="Example: statistician regress docs/harvest.csv --target yield")(tables.regress)
app.command(epilog="Example: statistician embed docs/pumps.csv --label state")(tables.embed)
app.command(epilog="Example: statistician segment docs/machine.csv --time time")(tables.segment)
app.command(epilog="Example: statistician density docs/orders.csv")(tables.density)
app.command(epilog="Example: statistician batch examples", context_settings={"ignore_unknown_options": True})(
    batch.batch
)


@app.callback()
def commands() -> None:
    """Find the structure in a data file, and explain it in plain English."""


def main() -> None:
    # The libraries make a million lasting objects. Sweeping them, at import and at exit, is a fifth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps all that reading a file frees
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow console must not cost the user a finished report
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    try:
        app(prog_name="statistician")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
