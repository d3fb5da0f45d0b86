"""Constrained decoding over any backend: it samples, doubts and drafts, and checks every token that it writes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from threading import Thread

import numpy as np

from chatts_mm.encoders.overview import Floats32
from chatts_mm.errors import InputError
from chatts_mm.model.backend import Backend, Prediction
from chatts_mm.model.drafting import Drafter
from chatts_mm.model.prompting import Prompt, Prompter

_DOUBT = 3.0
CANDIDATES = 2000
"""The most tokens that are tried at one place."""


class Cut(str):
    """A line that its limit cut off."""


@dataclass
class Sampling:
    temperature: float = 0.0
    generator: np.random.Generator = field(default_factory=np.random.default_rng)

    @classmethod
    def seeded(cls, temperature: float, seed: int | None) -> "Sampling":
        """With no seed, each one draws differently."""
        if temperature < 0:
            raise InputError("The temperature cannot be negative.")
        return cls(temperature, np.random.default_rng(None if seed is None else seed % 2**64))

    def ranked(self, logits: Floats32) -> Iterator[int]:
        """Tokens in the order to try them. With Gumbel noise, the first that fits is a sample of those that fit."""
        scores = logits + self.temperature * self.generator.gumbel(size=len(logits)) if self.temperature else logits
        yield (best := int(scores.argmax()))  # it mostly fits, which saves the sort
        top = np.argpartition(-scores, min(CANDIDATES, len(scores)) - 1)[:CANDIDATES]
        top = top[np.argsort(-scores[top], kind="stable")]
        yield from top[(scores[top] > -np.inf) & (top != best)].tolist()


class Engine:
    """Writes lines for any number of threads at once."""

    def __init__(self, backend: Backend, processor: Prompter) -> None:
        self.backend, self.processor = backend, processor
        self._special = processor.special_tokens() - {processor.end_of_turn}
        self._drafter = Drafter()

    def line(
        self,
        prompt: Prompt,
        fits: Callable[[str], bool],
        sampling: Sampling,
        limit: int,
        doubted: Sequence[str] = (),
        expected: Sequence[int] = (),
    ) -> Iterator[str]:
        """Yield the text of one line as it grows. It ends in a newline unless the model ended its turn.

        `fits` judges the text so far, and the end of the turn as if it were a newline. The model must be surer of
        a `doubted` opening than of any other. The `expected` tokens are only drafted, and may run past the line.
        """
        openings = [self.processor.encode(opening) for opening in doubted]
        ids, start = list(prompt.ids), len(prompt.ids)
        self._drafter.remember(ids, start)
        try:
            while True:
                room = start + limit - len(ids)
                draft = self._drafter.draft(ids, start, list(expected))[: room - 1]
                with closing(self.backend.predict(tuple(ids), prompt.series, draft, room)) as run:
                    for prediction in run:
                        written = ids[start:]
                        doubts = [opening[-1] for opening in openings if opening[:-1] == written]
                        token, text = self._choose(_candidates(prediction, doubts, sampling), written, fits)
                        ids.append(token)
                        if token == self.processor.end_of_turn:
                            return
                        cut = len(ids) - start == limit and not text.endswith("\n")
                        yield Cut(text) if cut else text
                        if cut or text.endswith("\n"):
                            return
                        if token != prediction.assumed:
                            break
        finally:
            self._drafter.remember(ids, len(ids) - start + 3)

    def _choose(self, ranked: Iterator[int], written: list[int], fits: Callable[[str], bool]) -> tuple[int, str]:
        decode, end = self.processor.text_of, self.processor.end_of_turn
        for token in ranked:
            text = f"{decode(written)}\n" if token == end else decode([*written, token])
            # A character that spans several tokens is judged once it is whole.
            if token not in self._special and fits(text.rstrip("\ufffd")):
                return token, text.rstrip("\ufffd")
        return end, ""

    def read_ahead(self, prompt: Prompt) -> Thread:
        """Have the backend read the start of a coming prompt meanwhile. Any failure is left for that prompt to meet."""

        def read() -> None:
            with suppress(Exception), closing(self.backend.predict(prompt.ids, prompt.series, (), 1)) as run:
                next(run)

        (thread := Thread(target=read, daemon=False)).start()
        return thread


def _candidates(prediction: Prediction, doubts: list[int], sampling: Sampling) -> Iterator[int]:
    def ranked(logits: Floats32) -> Iterator[int]:
        if doubts:
            logits = logits.copy()
            logits[doubts] -= _DOUBT
        return sampling.ranked(logits)

    if np.isnan(prediction.logits[0]):
        raise InputError("The model's scores are not numbers, so its weights are damaged. Fetch or train them again.")
    yield from ranked(prediction.logits)
    if prediction.wider:
        yield from ranked(prediction.wider())
