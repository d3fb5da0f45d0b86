"""The commands that make series: generate and edit."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chatts_mm.app.inputs import read
from chatts_mm.app.options import Columns, DateOrder, Decimal, Encoding, File, Model, Output, Sheet
from chatts_mm.app.output import notify, plot_file, replacing, show
from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.generation.generated import Generated

Plot = Annotated[Path | None, Option(dir_okay=False, help="Save a plot as well.")]
Seed = Annotated[int, Option(help="The same seed gives the same series.")]


def _deliver(
    make: Callable[["Assistant"], "Generated"], model: str | None, output: Path | None, plot: Path | None
) -> None:
    """The files are claimed first, so that a bad path fails before the model loads."""
    with ExitStack() as stack:
        picture = stack.enter_context(plot_file(plot)) if plot else None
        table = stack.enter_context(replacing(output)) if output else io.StringIO()
        from chatts_mm.assistant import Assistant

        made = make(Assistant.from_pretrained(model))
        for line in (f"understood as: {made.call}", *(f"note: {note}" for note in made.notes)):
            notify(line)
        made.to_csv(table)
        if isinstance(table, io.StringIO):
            show(table.getvalue(), end="")
        if picture:
            made.plot().savefig(picture, dpi=120)


def _keep(file: str | None, output: Path | None) -> None:
    if file and output and output.exists() and Path(file).exists() and output.samefile(file):
        raise InputError(f"Writing to {output} would replace the file that is read. Choose another name.")


def generate(
    description: Annotated[str, Argument(help="The series, in words.", show_default=False)] = "",
    length: Annotated[int | None, Option(help="Points in each; else as the description says, or 256.")] = None,
    count: Annotated[int | None, Option(help="Samples to draw; else as the description says, or 1.")] = None,
    seed: Seed = 0,
    like: Annotated[
        str | None, Option(metavar="FILE", help="Take the character, scale and clock of this file.")
    ] = None,
    output: Output = None,
    plot: Plot = None,
    columns: Columns = None,
    model: Model = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Generate series from words, as CSV."""
    if not description.strip() and like is None:
        raise InputError("Describe the series, or give --like FILE.")
    _keep(like, output)
    options = {"date_order": date_order, "decimal": decimal, "sheet": sheet, "encoding": encoding}
    data = None if like is None else read(like, columns, **options)
    _deliver(lambda bot: bot.generate(description, length, count, seed, like=data), model, output, plot)


def edit(
    file: File,
    instruction: Annotated[str, Argument(help="What to change, in words.")],
    seed: Seed = 0,
    output: Output = None,
    plot: Plot = None,
    columns: Columns = None,
    model: Model = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Change a file's series by words, as CSV."""
    _keep(file, output)
    data = read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    _deliver(lambda bot: bot.edit(data, instruction, seed), model, output, plot)
