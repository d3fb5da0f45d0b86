"""Exogenous text: the documents of each point as one passage, and each passage as a few topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from chatts_mm.detection.timeline import Timeline
from chatts_mm.documents import Documents, Positions, embed_distinct
from chatts_mm.encoders.text import Embed
from chatts_mm.series import Series

Vectors = NDArray[np.float32]

CHARACTERS = 200
"""Of a passage, shared among its documents."""
UNREAD, SILENT = 0, 1
"""The first two rows of a table: a point whose documents are not known, and one that has none."""
_DOCUMENTS = 3
_STRETCHES = 6
_CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Passages:
    texts: tuple[str, ...]
    """Distinct."""
    rows: Positions
    """(length,): for each point, `UNREAD`, `SILENT`, or 2 plus its passage's position in `texts`."""

    @classmethod
    def of(cls, documents: Documents | None, timeline: Timeline) -> Self:
        """A point's passage is the start of each of its first three distinct documents."""
        if documents is None:
            return cls((), np.full(timeline.length, UNREAD))
        steps = documents.steps(Series("the data", np.zeros(timeline.length), timeline.times))
        groups: dict[int, dict[str, None]] = {}
        for step, text in zip(steps.tolist(), documents.texts, strict=True):
            if 0 <= step < timeline.length and text.strip():
                groups.setdefault(step, {})[text] = None
        rows, known = np.full(timeline.length, SILENT if groups else UNREAD), dict[str, int]()
        for step, group in groups.items():
            texts = list(group)[:_DOCUMENTS]
            passage = " ".join(" ".join(text.split())[: CHARACTERS // len(texts)] for text in texts)
            rows[step] = known.setdefault(passage, len(known) + 2)
        return cls(tuple(known), rows)

    def sample(self, limit: int) -> "Passages":
        """At most `limit` passages, from a few stretches spread over the series. The other points become unread."""
        if len(self.texts) <= limit:
            return self
        read = np.zeros(len(self.rows), bool)
        parts = np.array_split(np.flatnonzero(self.rows > SILENT), min(_STRETCHES, limit))
        for part in parts:
            firsts = np.sort(np.unique(self.rows[part], return_index=True)[1])
            beyond = firsts[limit // len(parts) :]
            read[part[0] : part[beyond[0]] if len(beyond) else part[-1] + 1] = True
        kept = np.union1d([UNREAD, SILENT], self.rows[read])
        rows = np.where(read, np.searchsorted(kept, self.rows), UNREAD)
        return Passages(tuple(self.texts[row - 2] for row in kept[2:]), rows)


def encode(texts: Sequence[str], embed: Embed) -> Vectors:
    """(texts, text_width)"""
    found = embed_distinct(texts, embed)
    return np.stack([found[text] for text in texts])


@dataclass(frozen=True, eq=False)
class Topics:
    """The principal components of the passages that a fit read."""

    centre: Vectors
    axes: Vectors
    """(text_width, topics). All zero if there were no passages to tell apart."""

    @classmethod
    def of(cls, vectors: Vectors, count: int) -> Self:
        centre, axes = vectors.mean(0), np.zeros((vectors.shape[1], count), np.float32)
        _, spreads, directions = np.linalg.svd(vectors - centre, full_matrices=False)
        found = directions[:count][spreads[:count] > 1e-3]
        axes[:, : len(found)] = found.T / max(np.linalg.norm(spreads[:count]) / len(vectors) ** 0.5, 1e-3)
        return cls(centre, axes)

    def project(self, vectors: Vectors) -> Vectors:
        return (vectors - self.centre) @ self.axes

    def read(self, texts: Sequence[str], embed: Embed) -> Vectors:
        """(texts, topics), a chunk at a time."""
        chunks = [self.project(encode(texts[at : at + _CHUNK], embed)) for at in range(0, len(texts), _CHUNK)]
        return np.concatenate(chunks) if chunks else np.zeros((0, self.axes.shape[1]), np.float32)


def feature_table(topics: Vectors) -> Vectors:
    """What `Passages.rows` index: whether a point is unread, whether it has a passage, and that passage's topics."""
    table = np.zeros((len(topics) + 2, topics.shape[1] + 2), np.float32)
    table[UNREAD, 0], table[2:, 1], table[2:, 2:] = 1, 1, topics
    return table
