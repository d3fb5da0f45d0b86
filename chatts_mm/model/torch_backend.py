"""The language model in plain transformers, in float32, on the CPU or a GPU. Threads take turns, a step at a time."""

from collections.abc import Generator, Sequence
from threading import Lock

import torch
from torch import Tensor
from transformers import DynamicCache

from chatts_mm.encoders.overview import Patches
from chatts_mm.model.backend import Embedder, Prediction
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.precision import has_fast_bf16

_BATCH = 32


class TorchBackend:
    def __init__(self, model: ChatTSForCausalLM) -> None:
        self.model, self.embedder = model, Embedder.of(model)
        self._cache, self._cached, self._lock = DynamicCache(), list[int](), Lock()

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
        return " ".join(f"{float(weight.double().sum()):.9g}" for weight in layer.parameters())

    @torch.inference_mode()
    def _logits(self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int]) -> Tensor:
        """(1 + drafted, vocabulary): what follows `ids`, and each token of the draft."""
        pairs = zip(self._cached, ids[:-1], strict=False)
        kept = next((i for i, (old, new) in enumerate(pairs) if old != new), min(len(self._cached), len(ids) - 1))
        cache, stale = self._cache, len(self._cached) - kept
        self._cache, self._cached = DynamicCache(), []  # so that an interruption leaves no half-updated cache
        if stale:
            cache.crop(-stale)
        embeddings = self.embedder([*ids, *draft], series, kept)[None]
        output = self.model.language_model(
            inputs_embeds=embeddings, past_key_values=cache, logits_to_keep=1 + len(draft)
        )
        self._cache, self._cached = cache, [*ids, *draft]
        return torch.as_tensor(output.logits[0]).float().cpu()
