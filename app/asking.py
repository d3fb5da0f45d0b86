"""The commands that read a file: inspect, ask and chat."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from chatts_mm.app.options import Columns, DateOrder, Decimal, Encoding, Json, Measure, Model, Sheet, Temperature
from chatts_mm.app.output import notify, replacing, show, show_json
from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from chatts_mm.chat import Chat
    from chatts_mm.series import SeriesSet

File = Annotated[str, Argument(help="CSV, TSV, Excel, Parquet or JSON; - for standard input.")]
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")


def _read(file: str, columns: str | None, **options: Any) -> "SeriesSet":
    from chatts_mm.reading.read import read_series

    return read_series(file, columns=columns, **options)


def _joined(files: dict[str, "SeriesSet"]) -> "SeriesSet":
    """Several files as one set. A name that two of them share takes its file's name in front."""
    from chatts_mm.series import SeriesSet

    names = [name for data in files.values() for name in data.names]
    stems = [Path(file).stem for file in files]
    labels = stems if len(set(stems)) == len(stems) else list(files)
    series = tuple(
        replace(one, name=f"{label} {one.name}") if names.count(one.name) > 1 else one
        for label, data in zip(labels, files.values(), strict=True)
        for one in data
    )
    notices = tuple(notice for data in files.values() for notice in data.notices)
    return SeriesSet(series, notices, " ".join(data.title for data in files.values()))


def _start(data: "SeriesSet", model: str | None, measure: bool, temperature: float) -> "Chat":
    for notice in data.notices:
        notify(f"note: {notice}")
    from chatts_mm.assistant import Assistant

    return Assistant.from_pretrained(model).chat(data, measure=measure, temperature=temperature)


def _stream(conversation: "Chat", message: str) -> None:
    for piece in conversation.stream(message):
        show(piece, end="")
    show("")


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"A plot's name must end in one of: {', '.join(_PLOT_FORMATS)}.")


def inspect(
    file: File,
    columns: Columns = None,
    as_json: Json = False,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Show what was read from a file, and what was assumed."""
    from chatts_mm.reading.report import inspection, inspection_text

    data = _read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    show_json(inspection(data)) if as_json else show(inspection_text(data))


def ask(
    file: File,
    question: str,
    columns: Columns = None,
    as_json: Json = False,
    plot: Annotated[Path | None, Option(dir_okay=False, help="Save a plot with the evidence marked.")] = None,
    model: Model = None,
    measure: Measure = True,
    temperature: Temperature = 0.0,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Answer one question about a file."""
    with ExitStack() as stack:
        if plot:
            _check_plot(plot)
            plot = stack.enter_context(replacing(plot))
        data = _read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
        conversation = _start(data, model, measure, temperature)
        if as_json:
            show_json(conversation.send(question).to_dict() | {"notices": data.notices})
        else:
            _stream(conversation, question)
        if plot:
            conversation.answers[-1].plot().savefig(plot, dpi=120)


def _command(conversation: "Chat", line: str) -> None:
    name, _, path = line.partition(" ")
    if name not in ("/evidence", "/plot") or (name == "/plot" and not path):
        raise InputError("The commands are /evidence, /plot FILE and /quit.")
    if not conversation.answers:
        raise InputError("Ask a question first.")
    if name == "/evidence":
        show_json(conversation.answers[-1].to_dict()["evidence"])
        return
    _check_plot(Path(path))
    with replacing(Path(path.strip())) as scratch:
        conversation.answers[-1].plot().savefig(scratch, dpi=120)
    notify(f"Saved {path}.")


def chat(
    files: Annotated[list[str] | None, Argument(help="The files to talk about.")] = None,
    columns: Columns = None,
    model: Model = None,
    measure: Measure = True,
    temperature: Temperature = 0.0,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Talk about files, with follow-up questions."""
    if "-" in (files or ()):
        raise InputError("A chat reads its questions from standard input, so its data must be in a file.")
    options = {"date_order": date_order, "decimal": decimal, "sheet": sheet, "encoding": encoding}
    data = _joined({file: _read(file, columns, **options) for file in files or ()})
    conversation = _start(data, model, measure, temperature)
    if interactive := sys.stdin.isatty():
        notify(f"{len(data)} series loaded. Ask away, or use /evidence, /plot FILE or /quit.")
    while True:
        try:
            line = input("> " if interactive else "").strip()
            if line in ("/quit", "/exit"):
                return
            if line:
                (_command if line.startswith("/") else _stream)(conversation, line)
        except EOFError:
            return
        except InputError as error:
            notify(f"error: {error}")
