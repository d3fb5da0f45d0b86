"""Text and series to token ids. Users' text is only ever text: it cannot produce a chat token or a patch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from transformers import PreTrainedTokenizerBase, ProcessorMixin

from chatts_mm.encoders.overview import Patches
from chatts_mm.encoders.text import TOKENIZING
from chatts_mm.errors import InputError
from chatts_mm.model.transcript import CALL, PLACEHOLDER, VERDICT, Turn
from chatts_mm.series import Floats, Series

OVERVIEW_TOKENS = 32
"""Shared among the series when the model can measure; for each series when it can only look."""
PLACEHOLDER_TOKENS = 4096
"""Shared among the series that placeholders name. Any that do not fit their share are shortened."""
_MEASURED_PLACEHOLDER_TOKENS = 128
"""The same when the model can measure, since operations see every point."""
_MAX_ENCODED_TOKENS = 512
_NAME_CHARACTERS = 40


@dataclass
class Prompt:
    """`ids` are negative at patch tokens. `written` marks the tokens that the model itself writes."""

    ids: list[int] = field(default_factory=list)
    written: list[bool] = field(default_factory=list)
    series: list[Patches] = field(default_factory=list)

    def add(self, ids: list[int], written: bool = False) -> None:
        self.ids += ids
        self.written += [written] * len(ids)


def scale_prefix(values: Floats) -> str:
    """The offset and scale that normalisation removes, as the lowest and highest value."""
    if not np.isfinite(values).any():
        return f"[empty, {len(values)} points]"
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    digits = 4 + (max(0, int(np.log10(max(abs(low), abs(high)) / (high - low)))) if high > low else 0)
    return f"[{low:.{digits}g} to {high:.{digits}g}, {len(values)} points]"


class ChatTSProcessor(ProcessorMixin):
    tokenizer: PreTrainedTokenizerBase

    def __init__(self, tokenizer: PreTrainedTokenizerBase, patch_size: int = 8, **options: Any) -> None:
        super().__init__(tokenizer, **options)  # type: ignore[no-untyped-call]
        self.patch_size = patch_size
        # ChatML's markers where the vocabulary has them, as Qwen's and SmolLM's do.
        vocabulary = tokenizer.get_vocab()
        self._open = [vocabulary["<|im_start|>"]] if "<|im_start|>" in vocabulary else []
        self._close = vocabulary.get("<|im_end|>", tokenizer.eos_token_id)

    @property
    def end_of_turn(self) -> int:
        return int(self._close)

    def __call__(
        self, text: str | Sequence[str], timeseries: Sequence[ArrayLike] = (), *, measuring: bool = False
    ) -> dict[str, Any]:
        """A left-padded batch of user messages, whose placeholders take the series in order."""
        texts = [text] if isinstance(text, str) else list(text)
        arrays = [Series("", np.asarray(values, dtype=np.float64)) for values in timeseries]
        check_placeholders("".join(texts), len(arrays))
        prompts = []
        for message in texts:
            count = message.count(PLACEHOLDER)
            prompts.append(self.prompt(arrays[:count], [Turn(message)], measuring))
            del arrays[:count]
        width = max(len(prompt.ids) for prompt in prompts)
        return {
            "input_ids": torch.tensor([[self.end_of_turn] * (width - len(p.ids)) + p.ids for p in prompts]),
            "attention_mask": torch.tensor([[0] * (width - len(p.ids)) + [1] * len(p.ids) for p in prompts]),
            "series": [patches for prompt in prompts for patches in prompt.series],
        }

    def encode(self, text: str) -> list[int]:
        with TOKENIZING:
            return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def prompt(self, series: Sequence[Series], turns: Sequence[Turn], measuring: bool) -> Prompt:
        """The conversation so far. The last turn stays open unless its last step has its text.

        The series go where a question has placeholders; if none has, an overview of each opens the prompt.
        """
        prompt = Prompt()
        if series and not any(PLACEHOLDER in turn.question for turn in turns):
            prompt.add(self._open + self.encode("system"))
            for one in series:
                prompt.add(self.encode(f"\n{' '.join(one.name.split())[:_NAME_CHARACTERS]}"))
                self._add_series(
                    prompt,
                    one,
                    max(2, OVERVIEW_TOKENS // (len(series) + 1)) if measuring else OVERVIEW_TOKENS,
                    measuring,
                )
            prompt.add([self.end_of_turn])
        for turn in turns:
            prompt.add(self._open + self.encode("user\n"))
            first, *rest = turn.question.split(PLACEHOLDER)
            prompt.add(self.encode(first))
            budget = _MEASURED_PLACEHOLDER_TOKENS if measuring else PLACEHOLDER_TOKENS
            for one, text in zip(series, rest, strict=False):
                self._add_series(prompt, one, min(_MAX_ENCODED_TOKENS, max(1, budget // len(series))), measuring)
                prompt.add(self.encode(text))
            prompt.add([self.end_of_turn, *self._open, *self.encode("assistant\n")])
            self._add_reply(prompt, turn)
        return prompt

    def _add_series(self, prompt: Prompt, series: Series, tokens: int, measuring: bool) -> None:
        if not measuring:
            prompt.add(self.encode(scale_prefix(series.values)))
        patches = Patches.of(series.values, self.patch_size, tokens)
        prompt.series.append(patches)
        prompt.add(patches.keys)

    def _add_reply(self, prompt: Prompt, turn: Turn) -> None:
        for step in turn.steps:
            if step.call is not None:
                ids, given = self.encode(f"{CALL}{step.call}\n"), self.encode(CALL + step.given) if step.given else []
                prompt.add(given)
                prompt.add(ids[len(given) :], written=True)
            if step.verdict is not None:
                prompt.add(self.encode(f"{VERDICT}{step.verdict}\n"))
            if step.text is not None:
                ending = [self.end_of_turn] if step is turn.steps[-1] else self.encode("\n")
                prompt.add(self.encode(step.text) + ending, written=True)


def check_placeholders(text: str, series: int) -> None:
    if (count := text.count(PLACEHOLDER)) != series:
        raise InputError(
            f"The question has {count} {PLACEHOLDER} placeholders but there are {series} series. "
            "Give one placeholder for each series, or none."
        )
