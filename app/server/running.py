"""The app on uvicorn."""

import asyncio
import socket

import uvicorn

from chatts_mm.app.server.api import create_app
from chatts_mm.app.server.settings import Settings
from chatts_mm.app.server.workers import Workers
from chatts_mm.assistant import Assistant

_LAST_WORDS_SECONDS = 5


class Server(uvicorn.Server):
    """Told to stop, it takes no more requests, gives those in hand their grace, then ends the rest with a 503."""

    def __init__(self, bot: Assistant, settings: Settings) -> None:
        self._workers, self._grace = Workers(settings.workers), settings.grace_seconds
        config = uvicorn.Config(
            create_app(bot, settings, self._workers),
            lifespan="off",
            ws="none",
            log_level="warning",
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=round(self._grace) + _LAST_WORDS_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(self._grace, self._workers.stop)
        await super().shutdown(sockets)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            super().run(sockets)
        finally:
            self._workers.close()
