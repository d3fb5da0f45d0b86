"""The prompter as a processor of transformers, for the model in torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase, ProcessorMixin

from chatts_mm.model.prompting import Prompter, check_placeholders
from chatts_mm.series import Series
from chatts_mm.transcript import PLACEHOLDER, Turn


class ChatTSProcessor(ProcessorMixin, Prompter):
    tokenizer: PreTrainedTokenizerBase

    def __init__(self, tokenizer: PreTrainedTokenizerBase, patch_size: int = 8, **options: Any) -> None:
        ProcessorMixin.__init__(self, tokenizer, **options)
        own = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        Prompter.__init__(self, own, tokenizer.eos_token_id, patch_size)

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
