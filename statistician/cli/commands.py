"""The commands, by name."""

import typer

from statistician.cli import batch, series, tables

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
