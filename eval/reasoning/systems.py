"""What can sit the reasoning suite: the assistant, and language models that are shown the values as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from chatts_mm.endpoint import Endpoint
from chatts_mm.errors import InputError
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.series import Series
from chatts_mm.transcript import PLACEHOLDER, Turn

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant

Values = Sequence[Sequence[float | None]]
_ANSWER_TOKENS = 256


@dataclass
class Response:
    response: str
    prompt_tokens: int | None = None
    answer_tokens: int | None = None
    calls: list[str] = field(default_factory=list)
    note: str = ""
    """Why this answer is not what it might have been."""


class System(Protocol):
    def answer(self, question: str, series: Values) -> Response: ...


@dataclass
class Ours:
    """The prompt is counted once, with its patch tokens. The answer is counted with the calls behind it."""

    assistant: "Assistant"
    measure: bool = True

    def answer(self, question: str, series: Values) -> Response:
        try:
            answer = self.assistant.ask(question, series, measure=self.measure)
        except InputError as error:
            return Response("", note=str(error))
        processor = getattr(self.assistant, "processor", None)
        if processor is None:
            return Response(answer.text, note="Tokens are not counted for ChatTS's own checkpoints.")
        prompt = processor.prompt([Series("", np.array(one, float)) for one in series], [Turn(question)], self.measure)
        written = processor.encode("\n".join((*answer.calls, answer.text)))
        return Response(answer.text, len(prompt.ids), len(written), answer.calls)


class Backbone:
    """A language model as it was published, decoding greedily. Values that overflow its context are thinned."""

    def __init__(self, name: str) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from chatts_mm.precision import device

        on_gpu = device().type != "cpu"
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype="auto" if on_gpu else torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(f"Could not load the language model {name!r}: {str(error).splitlines()[0]}") from error
        self._model.to(device())

    def answer(self, question: str, series: Values) -> Response:
        room = self._model.config.max_position_embeddings - _ANSWER_TOKENS
        for stride in count(1):
            ids = self._encoded(as_text(question, series, stride))
            if ids.shape[1] <= room:
                break
            if stride >= max(map(len, series), default=0):
                return Response("", note="The question alone overflows the context.")
        options = {"max_new_tokens": _ANSWER_TOKENS, "do_sample": False, "pad_token_id": self._tokenizer.eos_token_id}
        new = self._model.generate(ids, attention_mask=ids.new_ones(ids.shape), **options)[0, ids.shape[1] :]
        note = "The values were thinned to fit the context." if stride > 1 else ""
        return Response(self._tokenizer.decode(new, skip_special_tokens=True), ids.shape[1], len(new), note=note)

    def _encoded(self, text: str) -> Any:
        if self._tokenizer.chat_template:
            options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
            text = self._tokenizer.apply_chat_template([{"role": "user", "content": text}], **options)
        encoded = self._tokenizer(text, add_special_tokens=False, return_tensors="pt", verbose=False)
        return encoded["input_ids"].to(self._model.device)


@dataclass
class Remote:
    """Tokens are as the endpoint counts them."""

    endpoint: Endpoint

    def answer(self, question: str, series: Values) -> Response:
        reply = self.endpoint.ask([{"role": "user", "content": as_text(question, series)}], temperature=0)
        return Response(reply.value, reply.prompt_tokens, reply.answer_tokens)


def backbone_of(model: str | None) -> str:
    if not (backbone := Checkpoint.named(model).backbone):
        raise InputError(f"{model} does not name its backbone. Name it with --baseline-model.")
    return backbone


def as_text(question: str, series: Values, stride: int = 1) -> str:
    """Each placeholder gives way to its values, to about a thousandth of their range."""
    first, *rest = question.split(PLACEHOLDER)
    thinned = f" (one point in every {stride})" if stride > 1 else ""
    return first + "".join(f"[{_listed(one, stride)}]{thinned}{text}" for one, text in zip(series, rest, strict=True))


def _listed(series: Sequence[float | None], stride: int) -> str:
    values = [math.nan if value is None else value for value in series]
    known = list(filter(math.isfinite, values)) or [0]
    spread = max(known) - min(known) or abs(known[0]) or 1
    decimals = max(0, 2 - math.floor(math.log10(spread)))
    return ", ".join(f"{value:.{decimals}f}" for value in values[::stride])
