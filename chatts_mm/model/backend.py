"""What the engine needs of whatever runs the language model, in this process or in another."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from chatts_mm.encoders.overview import Patches
from chatts_mm.model.modeling import ChatTSForCausalLM, SeriesTower


@dataclass(frozen=True)
class Prediction:
    """The scores of one next token."""

    logits: Tensor
    """(vocabulary,), float32, on the CPU. Log-probabilities do as well, with -inf wherever they are not known."""
    assumed: int | None = None
    """The token that the run's next prediction follows, if there is one."""
    wider: Callable[[], Tensor] | None = None
    """Fetches logits for more of the vocabulary. It is called only when none of the known tokens may be written."""


def spread(scores: Mapping[int, float], vocabulary: int) -> Tensor:
    """The top log-probabilities, by token, as a prediction's logits."""
    logits = torch.full((vocabulary,), -torch.inf)
    logits[list(scores)] = torch.tensor(list(scores.values()))
    return logits


@dataclass(frozen=True)
class Embedder:
    """The parts of the model that come before the language model's layers. `words` is (vocabulary, hidden)."""

    tower: SeriesTower
    words: Tensor

    @classmethod
    def of(cls, model: ChatTSForCausalLM) -> "Embedder":
        return cls(model.tower, model.language_model.get_input_embeddings().weight.detach())

    @torch.inference_mode()
    def __call__(self, ids: Sequence[int], series: Sequence[Patches] = (), start: int = 0) -> Tensor:
        """(tokens from `start` on, hidden), float32. The series fill the negative ids in reading order."""
        tokens = torch.tensor(ids[start:], device=self.words.device)
        embeddings = self.words[tokens.clamp(min=0)].float()
        if count := int((tokens < 0).sum()):
            # One at a time, so that a series' tokens are the same to the last bit in any company.
            embeddings[tokens < 0] = torch.cat([self.tower([one]) for one in series])[-count:]
        return embeddings


class Backend(Protocol):
    """Many threads call one backend at once."""

    @property
    def embedder(self) -> Embedder: ...

    def predict(
        self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int], room: int
    ) -> Generator[Prediction, None, None]:
        """A run of one to `room` predictions: for the token after `ids`, then after each token that the run assumed.

        A backend may assume the `draft`, or its own likeliest tokens. The engine reads on while it chooses what was
        assumed. Then it closes the run, and asks for another if the line goes on.
        """

    def likeliest(self, prompts: Sequence[list[int]], tokens: Sequence[int]) -> list[int]:
        """For each prompt of text alone, the place in `tokens` of the one that is likeliest to follow."""

    def fingerprint(self) -> str:
        """Differs between models, so that what one wrote is never kept as another's."""


@runtime_checkable
class Remote(Protocol):
    """A backend in another process, which may fail while this one lives."""

    def check(self) -> None:
        """Raises `EngineUnavailable` unless it can answer now."""
