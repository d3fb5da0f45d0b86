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
HISTORY = 64
"""How many points before a forecast the decoder reads."""
OUTLOOK = ("known", "median", "spread", "skew", "lean")
"""A forecast's per-time channels: where the history has values, the prior, and which way the scenario points."""
REPORTED = ("rise", "fall", "steady", "plan")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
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
    outlook: NDArray[np.float32] | None = None
    """(len(OUTLOOK), length) for a forecast of one variable, whose caption is its scenario."""
    evidence: Sequence[tuple[int, str, str]] = ()
    """Points of the history, each with one of `REPORTED` and the words that report it."""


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
    outlook: Tensor
    """(batch, len(OUTLOOK), length); empty unless the batch is of forecasts"""
    evidence: Tensor
    """(batch, HISTORY, len(REPORTED) + text width); likewise"""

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
        self._pooled: dict[str, NDArray[np.float32]] = {}

    def learn(self, captions: Iterable[str]) -> None:
        """Encode many captions ahead of their use, which is quicker than one at a time."""
        wanted = {sentence for caption in captions for sentence in SENTENCE_END.split(caption)}
        if len(self._known) > _MAX_CACHED:
            self._known.clear()
            self._pooled.clear()
        fresh = sorted(wanted - self._known.keys(), key=lambda sentence: (len(sentence), sentence))
        self._known.update(zip(fresh, self.encoder.tokens(fresh), strict=True))

    def __call__(self, caption: str) -> NDArray[np.float32]:
        """(tokens, width)"""
        sentences = SENTENCE_END.split(caption)
        for sentence in sentences:
            if sentence not in self._known:
                self.learn([sentence])
        return np.concatenate([self._known[sentence] for sentence in sentences])[:_MAX_TOKENS]

    def pooled(self, words: str) -> NDArray[np.float32]:
        """(width,)"""
        if words not in self._pooled:
            self._pooled[words] = self(words).mean(0)
        return self._pooled[words]

    def padded(self, captions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(batch, tokens, width), and the mask of real tokens."""
        rows = [torch.from_numpy(self(caption)) for caption in captions]
        counts = torch.tensor([len(row) for row in rows])
        padded = rows[0].new_zeros(len(rows), _rounded_up(int(counts.max()), 16), rows[0].shape[1])
        for row, tokens in zip(padded, rows, strict=True):
            row[: len(tokens)] = tokens
        return padded, torch.arange(padded.shape[1]) < counts[:, None]


def _evidence(briefs: Sequence[Brief], features: TextFeatures, width: int) -> NDArray[np.float32]:
    evidence = np.zeros((len(briefs), HISTORY, len(REPORTED) + width), np.float32)
    for row, brief in zip(evidence, briefs, strict=True):
        for point, report, words in brief.evidence:
            row[point, REPORTED.index(report)] = 1
            row[point, len(REPORTED) :] = features.pooled(words)
    return evidence


def collate(briefs: Sequence[Brief], features: TextFeatures, variables: int, length: int) -> Conditions:
    text, present = features.padded([brief.caption for brief in briefs])
    most = _rounded_up(max(1, *(len(brief.phrases) for brief in briefs)), 16)
    phrases = np.zeros((len(briefs), most, text.shape[-1]), np.float32)
    spans = np.zeros((len(briefs), variables, most, 2), np.float32)
    guides = np.zeros((len(briefs), variables, len(GUIDES), length), np.float32)
    observed = np.full((len(briefs), variables, length), np.nan, np.float32)
    for row, brief in enumerate(briefs):
        for column, phrase in enumerate(brief.phrases):
            phrases[row, column] = features.pooled(phrase.words)
            spans[row, phrase.variable, column] = phrase.start, phrase.end
        if brief.guides is not None:
            guides[row] = brief.guides
        if brief.observed is not None:
            observed[row] = brief.observed
    outlook = np.array([brief.outlook for brief in briefs if brief.outlook is not None], np.float32)
    evidence = _evidence(briefs[: len(outlook)], features, text.shape[-1])
    return Conditions(text, present, *map(torch.from_numpy, (phrases, spans, guides, observed, outlook, evidence)))
