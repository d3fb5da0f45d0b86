"""The command that finds anomalies."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from chatts_mm.app.inputs import read
from chatts_mm.app.options import (
    Columns,
    DateOrder,
    Decimal,
    Documents,
    Encoding,
    File,
    Json,
    Model,
    Plot,
    Sheet,
)
from chatts_mm.app.output import delivering, keep, notify, show, show_json
from chatts_mm.errors import InputError


def _text(path: Path, encoding: str | None) -> str:
    from chatts_mm.reading.files import load_bytes

    raw = load_bytes(path)
    try:
        return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else encoding or "utf-8-sig")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Give plain text, or name its --encoding."
        ) from error


def detect(
    file: File,
    documents: Documents = None,
    rules: Annotated[Path | None, Option(dir_okay=False, help="A text file of rules to test each incident by.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Write every point's score to this CSV.")
    ] = None,
    plot: Plot = None,
    as_json: Json = False,
    top: Annotated[int, Option(min=1, help="List at most so many incidents.")] = 10,
    fail_on_anomaly: Annotated[bool, Option("--fail-on-anomaly", help="Exit with 1 if there is an incident.")] = False,
    mindts: Annotated[Path | None, Option(file_okay=False, help="Use the MindTS saved in this folder.")] = None,
    save_mindts: Annotated[Path | None, Option(file_okay=False, help="Fit MindTS and save it in this folder.")] = None,
    seed: Annotated[int, Option(help="For fitting MindTS.")] = 0,
    columns: Columns = None,
    model: Model = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """List a file's anomalies, the most serious first."""
    saved = list(mindts.glob("*")) if mindts else []
    keep((file, documents, rules, mindts, *saved), (output, plot, save_mindts))
    rulebook = None if rules is None else _text(rules, encoding)
    data = read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    with delivering(output, plot, quiet=True) as deliver:
        from chatts_mm.detection import joining, telling
        from chatts_mm.documents import read_documents

        dated = None if documents is None else read_documents(documents, date_order=date_order, encoding=encoding)
        if rulebook is None:
            found = joining.detect(data, dated, mindts=mindts, save_mindts=save_mindts, seed=seed)
        else:
            from chatts_mm.assistant import Assistant

            bot = Assistant.from_pretrained(model)
            found = bot.detect(data, dated, rules=rulebook, mindts=mindts, save_mindts=save_mindts, seed=seed)
        for rule in found.rules:
            notify(f"{telling.quoted(rule.rule)} understood as: {rule.reading}")
        for note in found.notes:
            notify(f"note: {note}")
        deliver(found.to_csv, found.plot)
    show_json(found.to_dict()) if as_json else show(telling.listing(found, top))
    if fail_on_anomaly and found.intervals:
        raise Exit(1)
