"""An answer as a chat completion, whole or in chunks."""

import time
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from chatts_mm.app.output import answer_dict, json_text
from chatts_mm.app.server.conversations import Conversation
from chatts_mm.app.server.schemas import ChatRequest
from chatts_mm.app.server.tasks import check_size
from chatts_mm.app.server.workers import Pieces, event

_FIRST_LABEL = "1. "
"""It comes before a numbered list's first question is looked at, which may yet be refused."""


class Completion:
    def __init__(self, conversation: Conversation, request: ChatRequest, model: str) -> None:
        self._conversation, self._stops = conversation, [stop for stop in request.stop or () if stop]
        self._limit = request.max_completion_tokens or request.max_tokens
        self._counts = bool(request.stream_options and request.stream_options.include_usage)
        self._head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        self._text, self._finish = "", "stop"

    def whole(self) -> Pieces:
        with closing(self._pieces()) as pieces:
            yield from ("" for _ in pieces)
        message = {"role": "assistant", "content": self._text, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish}
        body = {"object": "chat.completion", "choices": [choice], "usage": self._usage()}
        yield json_text(self._head | body | self._extras())

    def chunks(self) -> Pieces:
        """Nothing is sent before the answer has begun, so that bad input still gets its status."""
        opening = event(self._chunk({"role": "assistant", "content": ""}))
        with closing(self._pieces()) as pieces:
            for piece in pieces:
                yield piece and opening + event(self._chunk({"content": piece}))
                opening = "" if piece else opening
        last = [self._chunk({}, self._finish)]
        if self._counts:
            last.append(last[0] | {"choices": [], "usage": self._usage()})
        last[-1] |= self._extras()
        yield opening + "".join(map(event, last)) + "data: [DONE]\n\n"

    def _pieces(self) -> Generator[str, None, None]:
        """The text up to a stop or the limit, where the model is stopped too. A possible stop is held back."""
        written = ""
        with closing(self._conversation.stream()) as stream:
            for piece in stream:
                written += piece
                if (end := self._end(written)) is not None:
                    written = written[:end]
                    break
                yield self._advance("" if written == _FIRST_LABEL else _settled(written, self._stops))
        yield self._advance(written)

    def _advance(self, text: str) -> str:
        piece = text[len(self._text) :]
        self._text += piece
        return piece

    def _end(self, text: str) -> int | None:
        end = min((at for stop in self._stops if (at := text.find(stop)) >= 0), default=None)
        if self._limit and text and len(spans := self._conversation.chat.token_spans(text[:end])) > self._limit:
            self._finish = "length"
            return min(spans[self._limit - 1][1], spans[self._limit][0])  # a character may span several tokens
        return end

    def _chunk(self, delta: dict[str, str], finish: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        usage = {"usage": None} if self._counts else {}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]} | usage

    def _usage(self) -> dict[str, int]:
        chat = self._conversation.chat
        read, wrote = chat.latest.prompt_tokens, len(chat.token_spans(self._text))
        wrote = min(wrote, self._limit or wrote)
        return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}

    def _extras(self) -> dict[str, Any]:
        answer = self._conversation.chat.latest
        if answer.series:
            check_size(answer.series)
        extras = {"series": None} | answer_dict(answer)
        extras["notices"] = [*answer.data.notices, *self._conversation.notices]
        del extras["text"]
        return extras


def _settled(text: str, stops: Sequence[str]) -> str:
    """Without an ending that may yet grow into a stop."""
    start = max(0, len(text) - max(map(len, stops), default=0))
    open_ends = (at for at in range(start, len(text)) if any(stop.startswith(text[at:]) for stop in stops))
    return text[: next(open_ends, None)]
