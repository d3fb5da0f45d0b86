"""The `chatts-mm` command. Each subcommand imports what it needs when it runs, so that start-up stays quick."""

import gc
import sys

import typer

from chatts_mm.app import (
    asking,
    browsing,
    building,
    detecting,
    evaluating,
    exporting,
    forecasting,
    making,
    serving,
    training,
)
from chatts_mm.app.output import notify
from chatts_mm.errors import EngineUnavailable, InputError

app = typer.Typer(
    help="Ask a time series a question; every figure in the answer is measured from the data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (asking.ask, asking.chat, asking.inspect, making.generate, making.edit, forecasting.forecast):
    app.command()(command)
app.command()(detecting.detect)
app.command()(browsing.app)
app.command()(serving.serve)
app.command()(exporting.export)
app.command()(building.data)
app.command()(training.train)
app.command("eval")(evaluating.evaluate)


def main() -> None:
    gc.set_threshold(50_000)  # By default, the collector keeps searching what the libraries build as they load.
    try:
        app()
    except (EngineUnavailable, InputError) as error:
        notify(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
