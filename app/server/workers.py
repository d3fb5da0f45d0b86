"""Requests run in a bounded pool of threads, and stop when their client leaves."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from chatts_mm.app.output import json_text
from chatts_mm.app.server.failures import described, refusal
from chatts_mm.errors import EngineUnavailable

EVENTS = "text/event-stream"
_STREAM_HEADERS = [(b"content-type", EVENTS.encode()), (b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]

Pieces = Generator[str, None, None]
"""A response's body. Its work can be stopped at each piece, so an empty piece offers a place to stop."""


def event(value: Any) -> str:
    """A server-sent event. Some clients split lines at Unicode's separators too, so those are escaped."""
    text = json_text(value).translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})
    return f"data: {text}\n\n"


class Workers:
    """The thread that worked last works next. Each has a heap of its own, so taking turns would grow them all."""

    def __init__(self, threads: int) -> None:
        self._threads = [ThreadPoolExecutor(1, "chatts-mm") for _ in range(threads)]
        self._free: asyncio.LifoQueue[ThreadPoolExecutor] = asyncio.LifoQueue()
        for thread in self._threads:
            self._free.put_nowait(thread)
        self._stopping = False

    async def run(self, work: Callable[[], Pieces], deliver: Callable[[str], None]) -> None:
        """If cancelled, it leaves the queue at once. Work that has begun keeps its thread until it has stopped."""
        loop, abandoned = asyncio.get_running_loop(), Event()

        def drive() -> None:
            self._check()
            with closing(work()) as pieces:
                for piece in pieces:
                    if abandoned.is_set():
                        return
                    self._check()
                    if piece:
                        loop.call_soon_threadsafe(deliver, piece)

        thread = await self._free.get()
        running = loop.run_in_executor(thread, drive)
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            abandoned.set()
            await asyncio.gather(running, return_exceptions=True)
            raise
        finally:
            self._free.put_nowait(thread)
        running.result()

    def _check(self) -> None:
        if self._stopping:
            raise EngineUnavailable("The server is shutting down.")

    def stop(self) -> None:
        """Fail the work that is left, at its next piece."""
        self._stopping = True

    def close(self) -> None:
        self.stop()
        for thread in self._threads:
            thread.shutdown()


class Job(Response):
    """A response that a worker writes. Its status is settled by the first piece, or by a failure before that."""

    def __init__(self, workers: Workers, work: Callable[[], Pieces], media_type: str) -> None:
        super().__init__(media_type=media_type)
        self._workers, self._work = workers, work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        pieces: asyncio.Queue[str] = asyncio.Queue()
        working = asyncio.create_task(self._workers.run(self._work, pieces.put_nowait))
        working.add_done_callback(lambda _: pieces.put_nowait(""))
        leaving = asyncio.ensure_future(receive())  # the body has been read, so only a disconnect can follow
        leaving.add_done_callback(lambda _: working.cancel())
        try:
            first = await pieces.get()
            if first and self.media_type == EVENTS:
                await self._stream(first, pieces, working, send)
                return
            body = first + "".join([piece async for piece in _rest(pieces)] if first else [])
            if not working.cancelled():
                error = working.exception()
                response = refusal(error) if error else Response(_encoded(body), media_type=self.media_type)
                await response(scope, receive, send)
        finally:
            leaving.cancel()
            working.cancel()

    async def _stream(self, first: str, pieces: asyncio.Queue[str], working: asyncio.Task[None], send: Send) -> None:
        async def write(text: str, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": _encoded(text), "more_body": more})

        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        await write(first)
        async for piece in _rest(pieces):
            await write(piece)
        if not working.cancelled():
            error = working.exception()
            await write(event(described(error)[1]) if error else "", more=False)


async def _rest(pieces: asyncio.Queue[str]) -> AsyncIterator[str]:
    while piece := await pieces.get():
        yield piece


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
