"""What the engine needs of whatever runs the language model, in this process or in another."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from chatts_mm.encoders.overview import Floats32, Patches, Sight


@dataclass(frozen=True)
class Prediction:
    """The scores of one next token."""

    logits: Floats32
    """(vocabulary,). Log-probabilities do as well, with -inf wherever they are not known."""
    assumed: int | None = None
    """The token that the run's next prediction follows, if there is one."""
    wider: Callable[[], Floats32] | None = None
    """Fetches logits for more of the vocabulary. It is called only when none of the known tokens may be written."""


def spread(scores: Mapping[int, float], vocabulary: int) -> Floats32:
    """The top log-probabilities, by token, as a prediction's logits."""
    logits = np.full(vocabulary, -np.inf, np.float32)
    logits[list(scores)] = list(scores.values())
    return logits


class Backend(Protocol):
    """Many threads call one backend at once."""

    @property
    def sight(self) -> Sight: ...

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
