"""The commands, by name."""

from typing import Any

import click

from statistician.cli import batch, series, tables


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order given, and not the alphabet's."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # click would print "Aborted!" and give 1


app = _Commands(
    help="Find the structure in a data file, and explain it in plain English.",
    commands=[
        series.report,
        series.read,
        tables.matrix,
        tables.regress,
        tables.embed,
        tables.segment,
        tables.density,
        batch.batch,
    ],
)
