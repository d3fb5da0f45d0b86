"""The protocol is stateless, but a follow-up leans on a `Chat`. That comes from a cache, or from a replay."""

import hashlib
from collections import OrderedDict
from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain, count
from threading import Lock

from chatts_mm.app.server.messages import Exchange, exchanges_of
from chatts_mm.app.server.parts import read_dated, read_parts
from chatts_mm.app.server.schemas import ChatRequest, Reads, SeriesPart
from chatts_mm.assistant import Assistant
from chatts_mm.chat import Chat
from chatts_mm.model.prompting import check_placeholders
from chatts_mm.placeholders import named_by, spelt_out
from chatts_mm.series import SeriesSet
from chatts_mm.transcript import PLACEHOLDER

CACHE_BYTES = 256 * 2**20
REPLAYED_TURNS = 16
_BYTES_A_POINT = 32
"""Its value and time, and what measurements keep about it."""
_GREEDY_BELOW = 1e-5
_SETTINGS = {*Reads.model_fields, "seed", "measure", "documents"}


class Conversations:
    """The latest chats, each under a hash of all that was said and sent. Only who has all of that can find one."""

    def __init__(self, most: int, most_bytes: int = CACHE_BYTES) -> None:
        self._most, self._most_bytes, self._lock = most, most_bytes, Lock()
        self._kept: OrderedDict[bytes, tuple[Chat, int]] = OrderedDict()

    def fork(self, key: bytes) -> Chat | None:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return copy(self._kept[key][0])

    def keep(self, key: bytes, chat: Chat, size: int) -> None:
        if size > self._most_bytes:
            return
        with self._lock:
            self._kept[key] = chat, size
            while len(self._kept) > self._most or sum(size for _, size in self._kept.values()) > self._most_bytes:
                self._kept.popitem(last=False)


class Conversation:
    """One request's. `chat` is there once `stream` has given any text."""

    chat: Chat

    def __init__(self, bot: Assistant, cache: Conversations, request: ChatRequest) -> None:
        self._bot, self._cache, self._request = bot, cache, request
        self._exchanges, self.notices = exchanges_of(request.messages)
        self._settings = request.model_dump_json(include=_SETTINGS)

    def stream(self) -> Generator[str, None, None]:
        """The last question's answer, piece by piece. Pieces are empty while earlier turns are replayed."""
        *earlier, last = self._exchanges
        keys = [_hashed(b"", self._settings)]
        for exchange in earlier:
            keys.append(_after(keys[-1], exchange))
        known = self._resume(keys)
        first = max(known, len(earlier) - REPLAYED_TURNS)
        if first > known:
            self.notices.append(f"Only the last {REPLAYED_TURNS} earlier questions were taken into account.")
        for exchange in earlier[known:first]:
            self._take(exchange)
        for number, exchange in enumerate(earlier[first:], start=first + 1):
            yield from self._replay(number, exchange)
        yield from self._ask(self._take(last))
        self._cache.keep(_after(keys[-1], replace(last, reply=self.chat.latest.text.strip())), self.chat, self._size())

    def _resume(self, keys: list[bytes]) -> int:
        """Take up the longest part of the conversation that is cached. Returns its number of exchanges."""
        for known in range(len(keys) - 1, 0, -1):
            if chat := self._cache.fork(keys[known]):
                self.chat = chat
                return known
        request = self._request
        documents = read_dated(request.documents, request)
        self.chat = self._bot.chat(documents=documents, measure=request.measure, seed=request.seed)
        return 0

    def _replay(self, number: int, exchange: Exchange) -> Iterator[str]:
        if question := self._take(exchange):
            yield from ("" for _ in self._ask(question))
            if not self.chat.latest.text.strip().startswith(exchange.reply):
                self.notices.append(f"Answer {number} was worked out again, and differs from the one that was sent.")

    def _ask(self, question: str) -> Iterator[str]:
        temperature = self._request.temperature or 0.0
        self.chat.sample(temperature if temperature >= _GREEDY_BELOW else 0.0, self._request.seed)
        return self.chat.stream(question)

    def _take(self, exchange: Exchange) -> str:
        """Add the exchange's data to the chat. Returns its question as the chat needs it."""
        question, arrays = exchange.question, [part for part in exchange.parts if isinstance(part, SeriesPart)]
        if not exchange.parts:
            return question
        data = read_parts(exchange.parts, self._request)
        question = spelt_out(question, data)
        bound = len(arrays) if question.count(PLACEHOLDER) == len(arrays) else len(data)
        if PLACEHOLDER in question:
            check_placeholders(question, bound)
        data = _named(data, arrays, question, self.chat.data)
        self.chat.add(data)
        if PLACEHOLDER not in question or data.names[:bound] == self.chat.data.names:
            return question
        # A chat binds placeholders to all of its series. These stand for only some, so their names take their place.
        first, *rest = question.split(PLACEHOLDER)
        return first + "".join(f'"{name}"{text}' for name, text in zip(data.names, rest, strict=False))

    def _size(self) -> int:
        """Roughly the bytes that the chat holds on to."""
        chat = self.chat
        series = set(chain(chat.data, *(answer.data for answer in chat.answers)))
        made = sum(answer.series.values.nbytes for answer in chat.answers if answer.series)
        words = sum(len(exchange.question) + len(exchange.reply) for exchange in self._exchanges)
        return _BYTES_A_POINT * sum(map(len, series)) + made + words + len(self._settings)


def _named(data: SeriesSet, arrays: list[SeriesPart], question: str, present: SeriesSet) -> SeriesSet:
    """Arrays with no name take the question's words for them, or else the conversation's next number."""
    own, filed = SeriesSet(data.series[: len(arrays)]), data.series[len(arrays) :]
    if not any(part.name for part in arrays) and question.count(PLACEHOLDER) == len(arrays):
        worded = named_by(question, own)
        if worded is not own and not any(one.name in worded for one in filed):
            return replace(data, series=(*worded, *filed))
    if not len(present):
        return data
    taken = {*present.names, *(part.name for part in arrays), *(one.name for one in filed)}
    free = (name for number in count(len(present) + 1) if (name := f"series {number}") not in taken)
    numbered = [one if part.name else replace(one, name=next(free)) for part, one in zip(arrays, own, strict=True)]
    return replace(data, series=(*numbered, *filed))


def _after(key: bytes, exchange: Exchange) -> bytes:
    return _hashed(key, exchange.question, exchange.reply, *(part.model_dump_json() for part in exchange.parts))


def _hashed(key: bytes, *texts: str) -> bytes:
    """Each text is hashed apart, so that no two lists of them run together alike."""
    return hashlib.sha256(key + b"".join(hashlib.sha256(text.encode()).digest() for text in texts)).digest()
