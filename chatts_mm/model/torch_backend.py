"""The language model in plain transformers, on the CPU or a GPU. Threads take turns, a step at a time."""

from collections.abc import Generator, Sequence
from copy import deepcopy
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from transformers import DynamicCache

from chatts_mm.encoders.overview import Floats32, Patches
from chatts_mm.model.backend import Prediction
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.prompt_cache import shared
from chatts_mm.precision import has_fast_bf16

_BATCH = 32
_CACHES, _CACHED_TOKENS = 8, 8192


class _Cached(NamedTuple):
    """A prompt, the same with its draft, and the keys and values of that."""

    asked: list[int]
    held: list[int]
    cache: DynamicCache


class TorchBackend:
    def __init__(self, model: ChatTSForCausalLM) -> None:
        self.model, self.sight = model, model.tower.encoder
        self._caches, self._lock = list[_Cached](), Lock()
        """The last used comes last."""

    def predict(
        self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int], room: int
    ) -> Generator[Prediction, None, None]:
        with self._lock:
            logits = self._logits(ids, series, draft)
        yield from map(Prediction, logits, [*draft, None])

    @torch.inference_mode()
    def likeliest(self, prompts: Sequence[list[int]], tokens: Sequence[int]) -> list[int]:
        """Padding comes after each prompt, unseen."""
        model, chosen = self.model.language_model, list[int]()
        words = model.get_output_embeddings().weight[list(tokens)].float()
        for first in range(0, len(prompts), _BATCH):
            some = prompts[first : first + _BATCH]
            width = -(-max(map(len, some)) // 8) * 8
            ids = torch.tensor([prompt + [0] * (width - len(prompt)) for prompt in some], device=self.model.device)
            with torch.autocast(ids.device.type, torch.bfloat16, enabled=has_fast_bf16()):
                hidden = model.get_decoder()(input_ids=ids, use_cache=False).last_hidden_state
            last = hidden[range(len(some)), [len(prompt) - 1 for prompt in some]]
            chosen += (last.float() @ words.T).argmax(-1).tolist()
        return chosen

    @torch.inference_mode()
    def fingerprint(self) -> str:
        layer = self.model.language_model.get_decoder().layers[-1]
        return " ".join(f"{float(weight.cpu().double().sum()):.9g}" for weight in layer.parameters())

    @torch.inference_mode()
    def _logits(self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int]) -> Floats32:
        """(1 + drafted, vocabulary): what follows `ids`, and each token of the draft."""
        cache, kept = self._reused(ids)
        tokens = torch.tensor([[*ids, *draft]], device=self.model.device)
        start = 0 if min(ids[kept:]) < 0 else kept  # patches come with their whole prompt
        embeddings = self.model.embed(tokens[:, start:], series if start == 0 else ())[:, kept - start :]
        output = self.model.language_model(
            inputs_embeds=embeddings, past_key_values=cache, logits_to_keep=1 + len(draft)
        )
        while len(self._caches) >= _CACHES or sum(len(one.held) for one in self._caches) > _CACHED_TOKENS:
            del self._caches[0]
        self._caches.append(_Cached(list(ids), [*ids, *draft], cache))
        return np.asarray(output.logits[0].float().cpu())

    def _reused(self, ids: Sequence[int]) -> tuple[DynamicCache, int]:
        """The cache with the longest prefix, cropped to it: taken if its conversation goes on, and otherwise copied."""
        lengths = [shared(one.held, ids[:-1]) for one in self._caches]
        if not (kept := max(lengths, default=0)):
            return DynamicCache(), 0
        asked, held, cache = self._caches[place := lengths.index(kept)]
        if kept >= len(asked):
            del self._caches[place]  # so that an interruption leaves no half-updated cache
        else:
            cache = deepcopy(cache)
        if len(held) > kept:
            cache.crop(kept - len(held))
        return cache, kept
