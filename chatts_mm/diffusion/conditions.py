"""What steers the decoder, as plain data and as a batch of tensors."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.series import Floats

MARKS = ("guided", "course", "event", "progress", "shift")
WAVES = ("sin1", "cos1", "sin2", "cos2", "sin3", "cos3", "square", "ramp", "other sin", "other cos")
GUIDES = (*MARKS, *WAVES)
"""The per-time channels: where turns and events fall, and the phase of up to two cycles."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_MAX_TOKENS = 256
_MAX_CACHED = 40_000


class Phrase(NamedTuple):
    """Words that hold for one variable from `start` up to `end`."""

    words: str
    variable: int
    start: float
    end: float


@dataclass(frozen=True)
class Brief:
    """Everything that one sample is asked to be. An empty brief asks for nothing."""

    caption: str = ""
    phrases: Sequence[Phrase] = ()
    guides: NDArray[np.float32] | None = None
    """(variables, len(GUIDES), length)"""
    observed: Floats | None = None
    """(variables, length) in the decoder's units, NaN where the decoder is free."""


class Conditions(NamedTuple):
    text: Tensor
    """(batch, tokens, text width)"""
    present: Tensor
    """(batch, tokens), False for padding"""
    phrases: Tensor
    """(batch, phrases, text width)"""
    spans: Tensor
    """(batch, variables, phrases, 2), empty for padding and for other variables"""
    guides: Tensor
    """(batch, variables, len(GUIDES), length)"""
    observed: Tensor
    """(batch, variables, length), NaN where free"""

    def to(self, device: torch.device) -> "Conditions":
        return Conditions(*(part.to(device) for part in self))


def _rounded_up(size: int, unit: int) -> int:
    """Few distinct shapes, since a CPU compiles its kernels anew for each."""
    return -(-size // unit) * unit


class TextFeatures:
    """The frozen encoder's token states, sentence by sentence, so that a repeated sentence is encoded once."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        self.encoder = encoder
        self._known: dict[str, NDArray[np.float32]] = {}

    def learn(self, captions: Iterable[str]) -> None:
        """Encode many captions ahead of their use, which is quicker than one at a time."""
        wanted = {sentence for caption in captions for sentence in _SENTENCE_END.split(caption)}
        if len(self._known) > _MAX_CACHED:
            self._known.clear()
        fresh = sorted(wanted - self._known.keys(), key=lambda sentence: (len(sentence), sentence))
        self._known.update(zip(fresh, self.encoder.tokens(fresh), strict=True))

    def __call__(self, caption: str) -> NDArray[np.float32]:
        """(tokens, width)"""
        sentences = _SENTENCE_END.split(caption)
        for sentence in sentences:
            if sentence not in self._known:
                self.learn([sentence])
        return np.concatenate([self._known[sentence] for sentence in sentences])[:_MAX_TOKENS]

    def padded(self, captions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(batch, tokens, width), and the mask of real tokens."""
        rows = [torch.from_numpy(self(caption)) for caption in captions]
        counts = torch.tensor([len(row) for row in rows])
        padded = rows[0].new_zeros(len(rows), _rounded_up(int(counts.max()), 16), rows[0].shape[1])
        for row, tokens in zip(padded, rows, strict=True):
            row[: len(tokens)] = tokens
        return padded, torch.arange(padded.shape[1]) < counts[:, None]


def collate(briefs: Sequence[Brief], features: TextFeatures, variables: int, length: int) -> Conditions:
    text, present = features.padded([brief.caption for brief in briefs])
    most = _rounded_up(max(1, *(len(brief.phrases) for brief in briefs)), 16)
    phrases = np.zeros((len(briefs), most, text.shape[-1]), np.float32)
    spans = np.zeros((len(briefs), variables, most, 2), np.float32)
    guides = np.zeros((len(briefs), variables, len(GUIDES), length), np.float32)
    observed = np.full((len(briefs), variables, length), np.nan, np.float32)
    pooled = {words: features(words).mean(0) for words in {p.words for brief in briefs for p in brief.phrases}}
    for row, brief in enumerate(briefs):
        for column, phrase in enumerate(brief.phrases):
            phrases[row, column] = pooled[phrase.words]
            spans[row, phrase.variable, column] = phrase.start, phrase.end
        if brief.guides is not None:
            guides[row] = brief.guides
        if brief.observed is not None:
            observed[row] = brief.observed
    return Conditions(text, present, *map(torch.from_numpy, (phrases, spans, guides, observed)))
