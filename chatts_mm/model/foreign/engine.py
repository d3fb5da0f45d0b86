"""ChatTS's prompt, and free decoding from it. Users' text is only ever text."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream
from torch import Tensor
from transformers import DynamicCache, Qwen2Tokenizer

from chatts_mm.errors import InputError
from chatts_mm.model.engine import Sampling
from chatts_mm.model.foreign.encoder import Sizes, sp_normalise
from chatts_mm.series import Floats

SYSTEM = "You are a helpful assistant."
_MARKERS = ("<|im_start|>", "<|im_end|>", "<|endoftext|>")
_REPLY_TOKENS = 2048

Piece = list[int] | Floats
"""Token ids, or a normalised series."""


class ForeignEngine:
    """`model` is a Qwen with a `ts_encoder`."""

    def __init__(self, model: Any, tokenizer: Qwen2Tokenizer) -> None:
        self.model, self._tokenizer = model, tokenizer.backend_tokenizer
        self._sizes: Sizes = model.ts_encoder.sizes
        markers = [token for one in _MARKERS if (token := self._tokenizer.token_to_id(one)) is not None]
        if len(markers) < len(_MARKERS):
            raise InputError("Its tokenizer is missing, or lacks ChatML's tokens.")
        self._open, self._close, self._end = markers
        # With no added tokens, it can make neither a chat token nor a placeholder out of text.
        self._plain = Tokenizer(self._tokenizer.model)
        self._plain.normalizer, self._plain.pre_tokenizer = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        self.context: int = model.config.max_position_embeddings
        self.reply_tokens = min(_REPLY_TOKENS, self.context // 4)

    def points(self, series: int) -> int:
        """The most for each of so many series in one message. Together they may take half of the context."""
        return min(self._sizes.points, max(2, self.context // 2 // max(1, series) * self._sizes.patch_size))

    def question(self, parts: Sequence[str | Floats]) -> list[Piece]:
        """A user's turn of texts and raw series, and the opening of the reply."""
        pieces: list[Piece] = [[self._open]]
        text = "user\n"
        for part in parts:
            if isinstance(part, str):
                text += part
            else:
                values, prefix = sp_normalise(part)
                pieces += [self._encode(text + prefix), values]
                text = ""
        return [*pieces, [*self.closed(self._encode(text)), self._open, *self._encode("assistant\n")]]

    def closed(self, ids: list[int]) -> list[int]:
        return [*ids, self._close, *self._encode("\n")]

    def prompt(self, turns: Sequence[Piece]) -> list[Piece]:
        return [self.closed([self._open, *self._encode(f"system\n{SYSTEM}")]), *turns]

    def fits(self, prompt: Sequence[Piece]) -> bool:
        """Whether it leaves room for a reply."""
        return self.tokens(prompt) + self.reply_tokens <= self.context

    def tokens(self, prompt: Sequence[Piece]) -> int:
        return sum(len(one) if isinstance(one, list) else -(-len(one) // self._sizes.patch_size) for one in prompt)

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        return list(self._plain.encode(text).offsets)

    @torch.inference_mode()
    def embed(self, prompt: Sequence[Piece]) -> Tensor:
        """(1, tokens, hidden). A series is its patches alone: nothing is left of its placeholder."""
        device, words = self.model.device, self.model.get_input_embeddings()
        series = [torch.tensor(one).to(device, self.model.dtype) for one in prompt if not isinstance(one, list)]
        patches = iter(self.model.ts_encoder(series))
        rows = [words(torch.tensor(one, device=device)) if isinstance(one, list) else next(patches) for one in prompt]
        return torch.cat([row.to(device) for row in rows])[None]

    @torch.inference_mode()
    def reply(self, prompt: Sequence[Piece], sampling: Sampling) -> Iterator[tuple[int, str]]:
        """Each token, with the text that it completes."""
        embeddings, cache, stream = self.embed(prompt), DynamicCache(), DecodeStream(skip_special_tokens=True)
        for _ in range(self.reply_tokens):
            logits = self.model(
                inputs_embeds=embeddings, past_key_values=cache, use_cache=True, logits_to_keep=1
            ).logits
            if logits.isnan().any():
                raise InputError(
                    f"The model's output is not a number: its weights or the data overflow {logits.dtype}."
                )
            token = next(sampling.ranked(logits[0, -1].float().cpu().numpy()))
            if token in (self._close, self._end):
                return
            yield token, stream.step(self._tokenizer, token) or ""
            embeddings = self.embed([[token]])

    def _encode(self, text: str) -> list[int]:
        return list(self._plain.encode(text).ids)
