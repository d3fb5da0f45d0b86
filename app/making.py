"""The commands that make series: generate and edit."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chatts_mm.app.inputs import read
from chatts_mm.app.options import Columns, DateOrder, Decimal, Encoding, File, Model, Output, Plot, Seed, Sheet
from chatts_mm.app.output import delivering, keep, notify
from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.generation.generated import Generated


def _deliver(
    make: Callable[["Assistant"], "Generated"], model: str | None, output: Path | None, plot: Path | None
) -> None:
    with delivering(output, plot) as deliver:
        from chatts_mm.assistant import Assistant

        made = make(Assistant.from_pretrained(model))
        for line in (f"understood as: {made.call}", *(f"note: {note}" for note in made.notes)):
            notify(line)
        deliver(made.to_csv, made.plot)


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
    keep((like,), (output, plot))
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
    keep((file,), (output, plot))
    data = read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    _deliver(lambda bot: bot.edit(data, instruction, seed), model, output, plot)
