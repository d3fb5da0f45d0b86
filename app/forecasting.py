"""The command that forecasts."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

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
    Output,
    Plot,
    Seed,
    Sheet,
)
from chatts_mm.app.output import delivering, keep, notify, show_json
from chatts_mm.errors import InputError
from chatts_mm.writing import whole_file

if TYPE_CHECKING:
    from chatts_mm.forecasting.forecast import Forecast
    from chatts_mm.forecasting.order import Order


def _made(order: "Order", model: str | None, endpoint: tuple[str | None, str | None], cache: Path | None) -> "Forecast":
    """The language model is loaded only if it has a text to read."""
    from chatts_mm.encoders.text import SentenceEncoder
    from chatts_mm.endpoint import Cache
    from chatts_mm.forecasting.endpoint import EndpointAgents
    from chatts_mm.forecasting.forecaster import Forecaster

    (url, name), kept = endpoint, Cache(cache)
    remote = EndpointAgents(url, name, cache=kept) if url and name else None
    if remote or not order.texts.unread:
        return Forecaster(remote, SentenceEncoder(), model).forecast(order)
    from chatts_mm.assistant import Assistant
    from chatts_mm.forecasting.agents import LocalAgents

    bot = Assistant.from_pretrained(model)
    return bot.forecaster.forecast(order, LocalAgents(bot.reader, kept))


def _anchor(text: str) -> tuple[object, ...]:
    steps, *rest = text.split(",")
    try:
        ends = [int(step) for step in steps.split("-")]
        return (ends[0] if len(ends) == 1 else tuple(ends), *map(float, rest))
    except ValueError as error:
        raise InputError(
            f"{text!r} is not an anchor. Write STEP,LOW,HIGH or FIRST-LAST,LOW,HIGH,CONFIDENCE."
        ) from error


def forecast(
    file: File,
    horizon: Annotated[str, Option(help='Steps ahead, or words such as "two weeks".')] = "12",
    scenario: Annotated[str | None, Option(help="What is going to happen, in words.")] = None,
    documents: Documents = None,
    anchor: Annotated[
        list[str] | None, Option(metavar="STEP,LOW,HIGH", help="Hold a step, or FIRST-LAST, to a band. May repeat.")
    ] = None,
    output: Output = None,
    plot: Plot = None,
    paths: Annotated[bool, Option("--paths", help="Write the sample paths, not the quantiles.")] = False,
    count: Annotated[int, Option(min=1, help="Sample paths to draw.")] = 64,
    seed: Seed = 0,
    as_json: Json = False,
    save_guidance: Annotated[Path | None, Option(dir_okay=False, help="Save what the agents made, as JSON.")] = None,
    guidance: Annotated[Path | None, Option(dir_okay=False, help="Use such a file in the agents' place.")] = None,
    agents_url: Annotated[str | None, Option(help="An OpenAI-compatible endpoint to play the agents.")] = None,
    agents_model: Annotated[str | None, Option(help="Its model. Any key goes in CHATTS_MM_AGENTS_KEY.")] = None,
    cache: Annotated[Path | None, Option(dir_okay=False, help="Keep the agents' outputs in this file.")] = None,
    columns: Columns = None,
    model: Model = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Forecast a file's series, as CSV."""
    if (agents_url is None) != (agents_model is None):
        raise InputError("Give --agents-url and --agents-model together.")
    keep((file, documents), (output, plot, save_guidance, cache))
    keep((guidance,), (output, plot))
    anchors = [_anchor(text) for text in anchor or ()]
    data = read(file, columns, date_order=date_order, decimal=decimal, sheet=sheet, encoding=encoding)
    with ExitStack() as stack:
        deliver = stack.enter_context(delivering(output, plot, quiet=as_json))
        saved = stack.enter_context(whole_file(save_guidance)) if save_guidance else None
        from chatts_mm.documents import read_documents
        from chatts_mm.forecasting.order import read_order
        from chatts_mm.forecasting.telling import assumptions

        dated = None if documents is None else read_documents(documents, date_order=date_order, encoding=encoding)
        order = read_order(data, horizon, scenario, dated, anchors, guidance, count=count, seed=seed)
        made = _made(order, model, (agents_url, agents_model), cache)
        for line in (*assumptions(made), *(f"note: {note}" for note in made.notes)):
            notify(line)
        deliver(lambda target: made.to_csv(target, paths), made.plot)
        if as_json:
            show_json(made.to_dict())
        if saved:
            saved.write_text(json.dumps(made.guidance.to_dict(), indent=2, ensure_ascii=False) + "\n", "utf-8")
