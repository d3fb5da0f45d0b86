"""The command that serves a model over HTTP."""

from pathlib import Path
from typing import Annotated

from typer import Option

from chatts_mm.app.listening import bound
from chatts_mm.app.options import Engine, Model, VllmOptions, VllmUrl, assistant
from chatts_mm.app.output import notify
from chatts_mm.app.server.settings import KEY_VARIABLE, Settings
from chatts_mm.errors import InputError
from chatts_mm.model.engine_names import EngineName

_FIRST_QUESTION = "What was the highest load?"
"""It loads what is loaded on first use."""


def serve(
    host: Annotated[str, Option(help="The address to listen on. Beyond the loopback, it needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    api_key: Annotated[
        str | None, Option(envvar=KEY_VARIABLE, metavar="KEY", help="Clients must send it as a bearer token.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Accept this Host header, as a proxy sends it. May repeat.")
    ] = None,
    workers: Annotated[int, Option(min=1, help="Requests to work on at once.")] = Settings.workers,
    queue: Annotated[int, Option(min=0, help="Requests that may wait. Any more get a 429.")] = Settings.queue,
    conversations: Annotated[
        int, Option(min=0, help="Conversations to keep in memory, so that follow-ups need no replay.")
    ] = Settings.conversations,
    model: Model = None,
    engine: Engine = EngineName.auto,
    vllm_url: VllmUrl = None,
    vllm_options: VllmOptions = None,
) -> None:
    """Serve an OpenAI-compatible endpoint."""
    if api_key is not None and not (api_key and all("!" <= character <= "~" for character in api_key)):
        raise InputError("An API key must be ASCII, with no spaces, and cannot be empty.")
    with bound(host, port, allow_host, needs_key=api_key is None) as door:
        name = Path(model).name if model else ""
        settings = Settings(name or Settings.name, api_key, door.hosts, workers, queue, conversations)
        notify("Loading the model...")
        from chatts_mm.app.server.running import Server

        bot = assistant(model, engine, vllm_url, vllm_options)
        next(bot.chat({"cpu": [1.0, 3.0, 2.0]}).stream(_FIRST_QUESTION), "")
        server, url = Server(bot, settings), door.open()
        notify(f"Serving on {url}/v1, described at {url}/docs. Ctrl-C stops it.")
        server.run([door.listener])
