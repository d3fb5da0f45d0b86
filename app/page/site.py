"""The whole site as one ASGI app, and its server."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from chatts_mm.app.page.desk import Desk
from chatts_mm.app.page.guard import Guard
from chatts_mm.app.page.routes import routes
from chatts_mm.reading.limits import MAX_FILE_MB

_SCRIPTS = ("core.js", "data.js", "forecast.js", "conversation.js")
_FONTS = ["Inter", "ui-sans-serif", "system-ui", "sans-serif"]


@contextmanager
def server(desk: Desk, hosts: tuple[str, ...] | None = ()) -> Iterator[uvicorn.Server]:
    """Uploads pass through a private folder, which goes with the server."""
    with TemporaryDirectory(prefix="chatts-mm-") as folder:
        # Gradio takes these from the environment alone, some of them as it is imported.
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False")
        config = uvicorn.Config(Guard(_app(desk), hosts), ws="none", log_level="warning", server_header=False)
        yield _Server(config)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """An open page never lets go of its connection, so there is no waiting for that."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


def _app(desk: Desk) -> FastAPI:
    import gradio as gr

    from chatts_mm.app.page.layout import Page, static

    app = FastAPI(openapi_url=None)
    app.include_router(routes(desk.visits))
    theme = gr.themes.Base(
        primary_hue="blue", neutral_hue="slate", radius_size="lg", font=_FONTS, font_mono=["monospace"]
    )
    gr.mount_gradio_app(
        app,
        Page(desk).blocks,
        "/",
        theme=theme,
        css=static("page.css"),
        head="".join(f"<script>{static(name)}</script>" for name in _SCRIPTS),
        footer_links=[],
        max_file_size=MAX_FILE_MB * 2**20,
        show_error=False,
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        pwa=False,
    )
    return app
