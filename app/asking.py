"""The commands that read a file: inspect, ask and chat."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chatts_mm.app.inputs import announced, joined, quietly_read
from chatts_mm.app.options import (
    Columns,
    DateOrder,
    Decimal,
    Documents,
    Encoding,
    Engine,
    File,
    Json,
    Measure,
    Model,
    Sheet,
    Temperature,
    VllmOptions,
    VllmUrl,
    assistant,
)
from chatts_mm.app.output import answer_dict, notify, plot_file, show, show_json
from chatts_mm.errors import EngineUnavailable, InputError
from chatts_mm.model.engine_names import EngineName
from chatts_mm.writing import whole_file

if TYPE_CHECKING:
    from chatts_mm.chat import Chat


def _stream(conversation: "Chat", message: str) -> None:
    for piece in conversation.stream(message):
        show(piece, end="")
    show("")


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

    data = quietly_read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    show_json(inspection(data)) if as_json else show(inspection_text(data))


def ask(
    file: File,
    question: str,
    columns: Columns = None,
    as_json: Json = False,
    plot: Annotated[Path | None, Option(dir_okay=False, help="Save a plot with the evidence marked.")] = None,
    documents: Documents = None,
    model: Model = None,
    engine: Engine = EngineName.auto,
    vllm_url: VllmUrl = None,
    vllm_options: VllmOptions = None,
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
            plot = stack.enter_context(plot_file(plot))
        data = quietly_read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
        announced(data)
        bot = assistant(model, engine, vllm_url, vllm_options)
        conversation = bot.chat(data, documents=documents, measure=measure, temperature=temperature)
        if as_json:
            show_json(answer_dict(conversation.send(question)))
        else:
            _stream(conversation, question)
        if plot:
            conversation.answers[-1].plot().savefig(plot, dpi=120)


def _command(conversation: "Chat", line: str) -> None:
    name, _, path = line.partition(" ")
    if name not in ("/evidence", "/plot", "/save") or (name != "/evidence" and not path):
        raise InputError("The commands are /evidence, /plot FILE, /save FILE and /quit.")
    if not conversation.answers:
        raise InputError("Ask a question first.")
    if name == "/evidence":
        show_json(conversation.answers[-1].to_dict()["evidence"])
        return
    if name == "/plot":
        with plot_file(Path(path.strip())) as scratch:
            conversation.answers[-1].plot().savefig(scratch, dpi=120)
    elif not (made := [answer.series for answer in conversation.answers if answer.series]):
        raise InputError("Generate, edit or forecast a series first.")
    elif Path(path.strip()).exists():
        raise InputError(f"{path} exists already. Choose another name.")
    else:
        with whole_file(Path(path.strip())) as scratch:
            made[-1].to_csv(scratch)
    notify(f"Saved {path}.")


def chat(
    files: Annotated[list[str] | None, Argument(help="The files to talk about.")] = None,
    columns: Columns = None,
    documents: Documents = None,
    model: Model = None,
    engine: Engine = EngineName.auto,
    vllm_url: VllmUrl = None,
    vllm_options: VllmOptions = None,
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
    data = joined({file: quietly_read(file, columns, **options) for file in files or ()})
    announced(data)
    bot = assistant(model, engine, vllm_url, vllm_options)
    conversation = bot.chat(data, documents=documents, measure=measure, temperature=temperature)
    if interactive := sys.stdin.isatty():
        notify(f"{len(data)} series loaded. Ask away, or use /evidence, /plot FILE, /save FILE or /quit.")
    while True:
        try:
            line = input("> " if interactive else "").strip()
            if line in ("/quit", "/exit"):
                return
            if line:
                (_command if line.startswith("/") else _stream)(conversation, line)
        except EOFError:
            return
        except (EngineUnavailable, InputError) as error:
            notify(f"error: {error}")
