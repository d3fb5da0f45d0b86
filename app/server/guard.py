"""What a request must pass before its body is read: its Host, its key, its type and size, and room in the queue."""

import asyncio
import hashlib
import hmac
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatts_mm.app.server.failures import refusal
from chatts_mm.app.server.settings import MAX_BODY_MB, Settings, is_loopback

_PUBLIC = ("/", "/docs", "/openapi.json", "/health")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")


class Guard:
    """A web page can reach the loopback through the user's browser. It cannot send JSON there without CORS, which is
    never granted, unless it makes its own host name resolve to the loopback. The Host header gives that away."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._admitted = app, settings, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, posted = Headers(scope=scope), scope["method"] == "POST"
        try:
            self._check_host(headers.get("host", ""))
            if posted or scope["path"] not in _PUBLIC:
                self._check_key(headers.get("authorization", ""))
            if posted:
                self._check_post(headers)
        except HTTPException as error:
            return await refusal(error)(scope, receive, send)
        self._admitted += posted
        try:
            await self._app(scope, self._limited(receive), send)
        finally:
            self._admitted -= posted

    def _check_host(self, header: str) -> None:
        name = (match[1] or match[2]) if (match := _HOST.fullmatch(header.lower())) else ""
        if self._settings.hosts is not None and not is_loopback(name) and name not in self._settings.hosts:
            raise HTTPException(403, "The Host header does not name this machine. Use localhost, or --allow-host.")

    def _check_key(self, header: str) -> None:
        if (key := self._settings.api_key) is None:
            return
        scheme, _, given = header.partition(" ")
        # Digests are of one length, so the time taken does not tell the key's.
        digests = (hashlib.sha256(text.encode()).digest() for text in (given.strip(), key))
        if not hmac.compare_digest(*digests) or scheme.lower() != "bearer":
            raise HTTPException(401, 'The API key is missing or wrong. Send it as "Authorization: Bearer KEY".')

    def _check_post(self, headers: Headers) -> None:
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, 'The body must be JSON. Send "Content-Type: application/json".')
        _check_size(int(headers.get("content-length", 0)))
        if self._admitted >= self._settings.workers + self._settings.queue:
            raise HTTPException(429, "The server is busy and its queue is full. Try again shortly.")

    def _limited(self, receive: Receive) -> Receive:
        """A chunked body declares no length, and one that never ends would keep its place in the queue."""
        size, deadline = 0, asyncio.get_running_loop().time() + self._settings.body_seconds
        whole = False

        async def limited() -> Message:
            nonlocal size, whole
            try:
                async with asyncio.timeout_at(None if whole else deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body took too long to arrive. Send it again.") from None
            size, whole = size + len(message.get("body", b"")), not message.get("more_body")
            _check_size(size)
            return message

        return limited


def _check_size(size: int) -> None:
    if size > MAX_BODY_MB * 2**20:
        raise HTTPException(413, f"The body is over the limit of {MAX_BODY_MB} MB. Send less, or gzip the file in it.")
