"""The in-process engine: constrained decoding that reuses the prompt's cache and checks drafts in one pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import DynamicCache

from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor, Prompt
from chatts_mm.precision import has_fast_bf16

_BATCH = 32
_DRAFT = 10
_DOUBT = 3.0
_CANDIDATES = 2000
_MAX_REMEMBERED = 20_000


class Cut(str):
    """A line that its limit cut off."""


@dataclass
class Sampling:
    temperature: float = 0.0
    generator: torch.Generator = field(default_factory=torch.Generator)

    def ranked(self, logits: Tensor) -> list[int]:
        """Tokens in the order to try them. With Gumbel noise, the first that fits is a sample of those that fit."""
        if self.temperature > 0:
            noise = torch.empty(len(logits)).exponential_(generator=self.generator).log()
            logits = logits / self.temperature - noise
        return list(logits.topk(min(_CANDIDATES, len(logits))).indices.tolist())


class LocalEngine:
    def __init__(self, model: ChatTSForCausalLM, processor: ChatTSProcessor) -> None:
        self.model, self.processor = model, processor
        self._cache, self._cached = DynamicCache(), list[int]()
        self._followers: dict[tuple[int, ...], list[int]] = {}
        """What came after each run of three tokens. It only drafts: the model checks every token."""

    def line(
        self, prompt: Prompt, fits: Callable[[str], bool], sampling: Sampling, limit: int, doubted: Sequence[str] = ()
    ) -> Iterator[str]:
        """Yield the text of one line as it grows. It ends in a newline unless the model ended its turn.

        `fits` judges the text so far, and the end of the turn as if it were a newline. The model must be surer of
        a `doubted` opening than of any other.
        """
        openings = [self.processor.encode(opening) for opening in doubted]
        ids, start, text = list(prompt.ids), len(prompt.ids), ""
        self._remember(ids, start)
        try:
            while True:
                draft = self._followers.get(tuple(ids[-3:]), [])
                for logits, drafted in zip(self._logits(ids, draft, prompt), [*draft, None], strict=True):
                    if last := [opening[-1] for opening in openings if opening[:-1] == ids[start:]]:
                        logits = logits.index_add(0, torch.tensor(last), torch.full((len(last),), -_DOUBT))
                    token, text = self._choose(sampling.ranked(logits), ids[start:], fits)
                    ids.append(token)
                    if token == self.processor.end_of_turn:
                        return
                    cut = len(ids) - start == limit and not text.endswith("\n")
                    yield Cut(text) if cut else text
                    if cut or text.endswith("\n"):
                        return
                    if token != drafted:
                        break
        finally:
            self._remember(ids, len(ids) - start + 3)

    @torch.inference_mode()
    def likeliest(self, prompts: Sequence[list[int]], tokens: Sequence[int]) -> list[int]:
        """For each prompt of text alone, which of the tokens is likeliest to follow. Padding comes after, unseen."""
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
        """Differs between models, so that what one wrote is never kept as another's."""
        layer = self.model.language_model.get_decoder().layers[-1]
        return " ".join(f"{float(weight.double().sum()):.9g}" for weight in layer.parameters())

    def _choose(self, ranked: list[int], written: list[int], fits: Callable[[str], bool]) -> tuple[int, str]:
        decode, end = self.processor.tokenizer.decode, self.processor.end_of_turn
        special = set(self.processor.tokenizer.all_special_ids) - {end}
        for token in ranked:
            text = f"{decode(written)}\n" if token == end else str(decode([*written, token]))
            # A character that spans several tokens is judged once it is whole.
            if token not in special and fits(text.rstrip("\ufffd")):
                return token, text.rstrip("\ufffd")
        return end, ""

    def _remember(self, ids: list[int], last: int) -> None:
        if len(self._followers) > _MAX_REMEMBERED:
            self._followers.clear()
        for i in range(max(3, len(ids) - last), len(ids)):
            if min(draft := ids[i : i + _DRAFT]) >= 0:
                self._followers[tuple(ids[i - 3 : i])] = draft

    @torch.inference_mode()
    def _logits(self, ids: list[int], draft: list[int], prompt: Prompt) -> Tensor:
        """(1 + drafted, vocabulary): what follows `ids`, and each token of the draft."""
        pairs = zip(self._cached, ids[:-1], strict=False)
        kept = next((i for i, (old, new) in enumerate(pairs) if old != new), min(len(self._cached), len(ids) - 1))
        cache, stale = self._cache, len(self._cached) - kept
        self._cache, self._cached = DynamicCache(), []  # so that an interruption leaves no half-updated cache
        if stale:
            cache.crop(-stale)
        tokens = torch.tensor([ids + draft], device=self.model.device)
        if min(ids[kept:]) < 0:
            embeddings = self.model.embed(tokens, prompt.series)[:, kept:]
        else:
            embeddings = self.model.embed(tokens[:, kept:])
        output = self.model.language_model(
            inputs_embeds=embeddings, past_key_values=cache, logits_to_keep=1 + len(draft)
        )
        self._cache, self._cached = cache, ids + draft
        return torch.as_tensor(output.logits[0]).float().cpu()
