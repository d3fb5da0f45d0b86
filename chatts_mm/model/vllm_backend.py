"""The language model on a stock vLLM server. Prompts travel as embeddings, and the engine checks what it writes."""

import base64
import io
import json
import os
import shlex
import ssl
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx
import numpy as np
import torch

from chatts_mm.encoders.overview import Floats32, Patches
from chatts_mm.errors import EngineUnavailable, InputError
from chatts_mm.model.backend import Prediction, spread
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.engine import CANDIDATES
from chatts_mm.model.vllm_export import exported, our_parts, required_options
from chatts_mm.model.vllm_process import Supervisor, find_program

KEY_VARIABLE = "CHATTS_MM_VLLM_KEY"
_TOP, _BATCH = 20, 64
_TIMEOUT, _CHECK_SECONDS = httpx.Timeout(600, connect=5), 5
_LEEWAY = 0.5
"""How far rounded weights may move a log-probability."""
_GREEDY = {"temperature": 0, "repetition_penalty": 1, "return_token_ids": True, "return_tokens_as_token_ids": True}


class VllmBackend:
    def __init__(self, checkpoint: Checkpoint, url: str | None, options: str | Sequence[str]) -> None:
        """On the server at `url`, or else on one of its own, which is given the `options`."""
        self._url = None if url is None else _root(url)
        program, words = None if self._url else find_program(), _words(options)
        self.key = os.environ.get(KEY_VARIABLE, "").strip()
        if not self.key.isascii() or not self.key.isprintable():
            raise InputError(f"The key in {KEY_VARIABLE} must be printable ASCII.")
        self.sight, self.processor, self._card = our_parts(checkpoint)
        self._stops = [self.processor.end_of_turn, self.processor.encode("\n")[-1]]
        self.supervisor: Supervisor | None = None
        needed = required_options(self._card.name)
        if program:
            self.supervisor = Supervisor(program, partial(exported, checkpoint), [*words, *needed])
            self.key = self.supervisor.key
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),  # the server drops an idle one after 5 s
            verify=ssl.create_default_context(),
            trust_env=False,
        )
        self.close = weakref.finalize(self, _close, self._client, self.supervisor)
        """Stops a server of its own. That also happens when it is collected, and at exit."""
        try:
            self._vet()
        except BaseException as error:
            self.close()
            if isinstance(error, InputError):
                advice = f"It must serve the folder from `chatts-mm export`, with {shlex.join(needed)}."
                raise InputError(f"{error} {advice}") from error
            raise

    @property
    def url(self) -> str:
        if self._client.is_closed:
            raise EngineUnavailable("The vLLM engine has been closed.")
        if url := self.supervisor.url if self.supervisor else self._url:
            return url
        raise EngineUnavailable("vLLM has died, and is being started again.")

    def predict(
        self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int], room: int
    ) -> Generator[Prediction, None, None]:
        """The server runs ahead greedily, to the end of the line. Closing the run cancels its request."""
        if len(ids) >= self._positions:
            raise InputError(f"The prompt is over vLLM's {self._positions:,} tokens. Raise its --max-model-len.")
        return self._run(self.sight(ids, series), min(room, self._positions - len(ids)), _TOP)

    def likeliest(self, prompts: Sequence[list[int]], tokens: Sequence[int]) -> list[int]:
        chosen, asked = list[int](), {"max_tokens": 1, "allowed_token_ids": list(tokens)}
        for first in range(0, len(prompts), _BATCH):
            with self._response("/v1/completions", asked | {"prompt": prompts[first : first + _BATCH]}) as response:
                choices = sorted(json.loads(response.read())["choices"], key=lambda choice: choice["index"])
                chosen += [tokens.index(choice["token_ids"][0]) for choice in choices]
        return chosen

    def fingerprint(self) -> str:
        return f"vllm {self._card.name}"

    def check(self) -> None:
        with self._response("/health") as response:
            response.read()
        if self._card.name not in self._models():
            raise EngineUnavailable("The vLLM server now runs another model.")

    def _vet(self) -> None:
        if self._card.name not in (models := self._models()):
            raise InputError(f"The vLLM server runs another model: {', '.join(models) or 'none'}.")
        self._positions = models[self._card.name] or 2**31
        score = float(self._widest(self.sight(self._card.ids))[self._card.token])
        if not abs(score - self._card.score) < _LEEWAY:
            raise InputError("The vLLM server has this model's name, but its scores are those of other weights.")

    def _models(self) -> dict[str, int | None]:
        """The most tokens that each takes."""
        with self._response("/v1/models") as response:
            return {one["id"]: one.get("max_model_len") for one in json.loads(response.read())["data"]}

    def _widest(self, embeddings: Floats32, written: Sequence[int] = ()) -> Floats32:
        [only] = self._run(np.concatenate([embeddings, self.sight(written)]) if written else embeddings, 1, CANDIDATES)
        return only.logits

    def _run(self, embeddings: Floats32, room: int, top: int) -> Generator[Prediction, None, None]:
        torch.save(torch.from_numpy(embeddings), saved := io.BytesIO())
        asked = {"prompt_embeds": base64.b64encode(saved.getbuffer()).decode(), "max_tokens": room, "logprobs": top}
        asked |= {"stream": True, "stop": ["\n"], "stop_token_ids": self._stops}
        written = list[int]()
        with self._response("/v1/completions", asked) as response:
            for token, scores in _steps(response.iter_lines()):
                wider = partial(self._widest, embeddings, tuple(written))
                yield Prediction(spread(scores, len(self.sight.words)), token, wider)
                written.append(token)
        if not written:
            raise EngineUnavailable("The vLLM server ended a request without a token.")

    @contextmanager
    def _response(self, path: str, asked: dict[str, Any] | None = None) -> Iterator[httpx.Response]:
        """What fails while it is read is the server's failure too. Messages omit the URL, as our clients see them."""
        url, body = self.url + path, asked and {"model": self._card.name, **_GREEDY, **asked}
        method, timeout = ("POST", _TIMEOUT) if body else ("GET", _CHECK_SECONDS)
        try:
            with self._client.stream(method, url, json=body, timeout=timeout) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise EngineUnavailable(f"The vLLM server does not answer: {cause}.") from error
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError) as error:
            raise EngineUnavailable(f"The server does not answer {path} as vLLM does.") from error


def _steps(lines: Iterator[str]) -> Iterator[tuple[int, dict[int, float]]]:
    """Each token of a stream, with the top log-probabilities at its place."""
    for line in lines:
        if not line.startswith("data: {"):
            continue
        if "error" in (event := json.loads(line.removeprefix("data: "))):
            raise EngineUnavailable(f"vLLM failed: {_message(event)}.")
        for choice in event["choices"]:
            if choice.get("finish_reason"):
                list(lines)  # read to its end, the connection serves again
            for i, token in enumerate(choice["token_ids"]):
                top = choice["logprobs"]["top_logprobs"][i]
                yield token, {int(name.removeprefix("token_id:")): score for name, score in top.items()}


def _refusal(response: httpx.Response) -> Exception:
    if response.status_code == 401:
        return EngineUnavailable(f"The vLLM server's key is missing or wrong. Set {KEY_VARIABLE}.")
    try:
        cause = _message(json.loads(response.read()))
    except (ValueError, LookupError, TypeError):
        cause = response.reason_phrase
    kind = InputError if response.status_code == 400 else EngineUnavailable
    return kind(f"The vLLM server answered {response.status_code}: {cause}.")


def _message(body: dict[str, Any]) -> str:
    return " ".join(str(body["error"]["message"]).split())[:300].rstrip(".")


def _root(url: str) -> str:
    try:
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return url.rstrip("/").removesuffix("/v1")
    except httpx.InvalidURL:
        pass
    raise InputError(f"A vLLM server's URL is one such as http://127.0.0.1:8001; {url!r} is not.")


def _words(options: str | Sequence[str]) -> list[str]:
    try:
        return shlex.split(options) if isinstance(options, str) else list(map(str, options))
    except ValueError as error:
        raise InputError(f"Cannot split vLLM's options into words: {error}.") from error


def _close(client: httpx.Client, supervisor: Supervisor | None) -> None:
    client.close()
    if supervisor:
        supervisor.stop()
