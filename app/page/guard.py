"""What every request passes: its Host and its route. Each response forbids the browser to load from elsewhere."""

import re
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatts_mm.app.server.settings import is_loopback

COOKIE = "chatts_mm_visitor"
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'"
)
_OPEN = re.compile(
    r"/(config|theme\.css|favicon\.ico|manifest\.json|plotly\.min\.js|(assets|static|svelte|visit)/.*)?"
    r"|/gradio_api/(info|app_id|upload|upload_progress|queue/join|queue/data|run/\w+|heartbeat/\w+)"
)
"""Gradio has many more, such as one that hands an upload to whoever knows its path."""


class Guard:
    """`hosts` are what a Host header may name besides the loopback; anything, if None."""

    def __init__(self, app: ASGIApp, hosts: tuple[str, ...] | None) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        if not self._is_ours(request):
            refusal = PlainTextResponse("The address does not name this machine. Use localhost, or --allow-host.", 403)
            return await refusal(scope, receive, send)
        if not _OPEN.fullmatch(scope["path"]):
            return await PlainTextResponse("There is nothing here.", 404)(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"})
                if scope["path"] == "/" and not request.cookies.get(COOKIE):
                    headers.append("Set-Cookie", f"{COOKIE}={secrets.token_urlsafe()}; HttpOnly; SameSite=Lax; Path=/")
            await send(message)

        return await self._app(scope, receive, sending)

    def _is_ours(self, request: Request) -> bool:
        """A web page can reach the loopback by making its own host name resolve to it."""
        with suppress(ValueError):
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            return self._hosts is None or is_loopback(name) or name in self._hosts
        return False
