"""Asking an OpenAI-compatible endpoint that the user names, and keeping what models reply."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

KEY_VARIABLE = "CHATTS_MM_AGENTS_KEY"
WORKERS = 8
"""How many requests to have in flight."""
_ATTEMPTS, _TIMEOUT = 3, 120
_KEPT, _CHUNK = 200_000, 256

Messages = Sequence[Mapping[str, str]]
T = TypeVar("T")
Schema = TypeVar("Schema", bound="BaseModel")


class Cache:
    """Outputs by a hash of what was asked: in memory, or in a file that outlasts the process. Threads may share it."""

    def __init__(self, path: str | Path | None = None) -> None:
        self._lock = threading.Lock()
        try:
            self._store = sqlite3.connect(path or ":memory:", timeout=_TIMEOUT, check_same_thread=False)
            self._store.execute("CREATE TABLE IF NOT EXISTS outputs_v1 (key BLOB UNIQUE, output TEXT)")
        except sqlite3.Error as error:
            raise InputError(f"Could not keep a cache in {path}: {error}.") from error

    def fetch(self, asker: str, inputs: Sequence[str], make: Callable[[list[str]], Sequence[str]]) -> list[str]:
        """The output for each input. Those not known are made, shortest first, and kept as they come."""
        keys = {text: hashlib.sha256(f"{asker}\0{text}".encode(errors="replace")).digest() for text in inputs}
        query = "SELECT output FROM outputs_v1 WHERE key = ?"
        with self._lock:
            rows = {text: self._store.execute(query, [key]).fetchone() for text, key in keys.items()}
        known = {text: row[0] for text, row in rows.items() if row}
        fresh = sorted((text for text in keys if text not in known), key=len)
        for first in range(0, len(fresh), _CHUNK):
            some = fresh[first : first + _CHUNK]
            known.update(zip(some, make(some), strict=True))
            with self._lock, self._store as store:
                store.executemany("REPLACE INTO outputs_v1 VALUES (?, ?)", [(keys[t], known[t]) for t in some])
                store.execute("DELETE FROM outputs_v1 WHERE rowid <= last_insert_rowid() - ?", [_KEPT])
        return [known[text] for text in inputs]


@dataclass(frozen=True)
class Reply(Generic[T]):
    """What a model said, and the tokens that it took, where those are known."""

    value: T
    prompt_tokens: int | None = None
    answer_tokens: int | None = None


class SchemaError(InputError):
    """The endpoint answers, but this reply stayed outside its schema."""


class Endpoint:
    """Messages go to `url`, and nowhere else. Threads may share it.

    The key is `api_key` or CHATTS_MM_AGENTS_KEY. OpenAI's own variables are not read, as they are not for this host.
    """

    def __init__(self, url: str, model: str, api_key: str | None = None, cache: Cache | None = None) -> None:
        from openai import OpenAI

        if not url.startswith(("http://", "https://")):
            raise InputError(f"An endpoint must be a URL such as http://127.0.0.1:8000/v1; {url!r} is not.")
        self.url, self.model, self.cache = url, model, cache or Cache()
        key = api_key or os.environ.get(KEY_VARIABLE) or "none"
        self._client = OpenAI(base_url=url, api_key=key, timeout=_TIMEOUT, max_retries=_ATTEMPTS - 1)
        self._client.organization = self._client.project = None

    @overload
    def ask(self, messages: Messages, schema: None = None, **options: Any) -> Reply[str]: ...

    @overload
    def ask(
        self, messages: Messages, schema: type[Schema], check: Callable[[Schema], object] = id, **options: Any
    ) -> Reply[Schema]: ...

    def ask(
        self, messages: Messages, schema: Any = None, check: Callable[[Any], object] = id, **options: Any
    ) -> Reply[Any]:
        """The reply's text, or an object of the pydantic `schema` for which `check` raises no ValueError.

        `options`, such as temperature, seed or max_tokens, go into the request. The same request is sent only once.
        """
        request = {"model": self.model, "messages": list(map(dict, messages)), **options}
        if schema:
            form = {"name": schema.__name__, "schema": schema.model_json_schema()}
            request["response_format"] = {"type": "json_schema", "json_schema": form}

        def make(_: list[str]) -> list[str]:
            return [json.dumps(vars(self._checked(request, schema, check) if schema else self._send(request)))]

        reply = json.loads(self.cache.fetch(self.url, [json.dumps(request)], make)[0])
        return Reply(**reply | ({"value": schema.model_validate_json(reply["value"])} if schema else {}))

    def _checked(self, request: dict[str, Any], schema: type[Schema], check: Callable[[Schema], object]) -> Reply[str]:
        """A reply that fails its checks is sent back with the reason."""
        from pydantic import ValidationError

        messages = list(request["messages"])
        for _ in range(_ATTEMPTS):
            reply = self._send(request | {"messages": messages})
            try:
                check(schema.model_validate_json(reply.value))
                return reply
            except ValueError as error:
                fault = complaint(error) if isinstance(error, ValidationError) else str(error)
            messages.append({"role": "assistant", "content": reply.value})
            messages.append({"role": "user", "content": f"Not valid: {fault}"})
        raise SchemaError(f"{self.model} at {self.url} did not keep to the schema ({fault}). Try another model.")

    def _send(self, request: dict[str, Any]) -> Reply[str]:
        """The client tries again, after a pause, when the connection fails or the server is busy."""
        from openai import OpenAIError

        try:
            reply = self._client.chat.completions.create(**request)
            counts = (reply.usage.prompt_tokens, reply.usage.completion_tokens) if reply.usage else (None, None)
            return Reply(reply.choices[0].message.content or "", *counts)
        except (OpenAIError, AttributeError, IndexError, TypeError, json.JSONDecodeError) as error:
            raise InputError(f"The endpoint {self.url} gave no chat completion: {error}") from error


def complaint(error: "ValidationError") -> str:
    """The first fault that pydantic found, and where."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place}{': ' * bool(place)}{first['msg'].removeprefix('Value error, ')}"
