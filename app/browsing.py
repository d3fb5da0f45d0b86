"""The command that opens the chat page."""

import sys
import webbrowser
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from chatts_mm.app.listening import bound
from chatts_mm.app.options import (
    Columns,
    DateOrder,
    Decimal,
    Documents,
    Encoding,
    Engine,
    Model,
    Sheet,
    VllmOptions,
    VllmUrl,
    assistant,
)
from chatts_mm.app.output import notify
from chatts_mm.model.engine_names import EngineName


def app(
    files: Annotated[list[str] | None, Argument(help="Files that the page starts with.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    host: Annotated[str, Option(help="The address to listen on. The page has no login.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Accept this Host header, as a proxy sends it. May repeat.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser, when run from a terminal.")] = True,
    documents: Documents = None,
    columns: Columns = None,
    model: Model = None,
    engine: Engine = EngineName.auto,
    vllm_url: VllmUrl = None,
    vllm_options: VllmOptions = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Chat about files in the browser."""
    with bound(host, port, allow_host) as door:
        from chatts_mm.app.page import desk, site, visit
        from chatts_mm.app.page.shelf import opening

        options = {"date_order": date_order, "decimal": decimal, "sheet": sheet, "encoding": encoding}
        shelf = opening(files or (), documents, options | {"columns": columns})
        if door.hosts is None:
            notify("note: The page has no login. Whoever reaches it can use the model and see the files named here.")
        loading = visit.Model(lambda: assistant(model, engine, vllm_url, vllm_options))
        with site.server(desk.Desk(loading, shelf), door.hosts) as server:
            notify(f"The page is at {(url := door.open())}. Ctrl-C stops it.")
            loading.load()
            if browser and sys.stderr.isatty():
                Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            server.run([door.listener])
