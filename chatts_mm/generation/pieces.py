"""Clauses with their places in time."""

import math
from dataclasses import dataclass, field, replace

from chatts_mm.generation.scenario import Clause
from chatts_mm.measure.vocabulary import EVENTS, LEGS

OPPOSITES = {"rise": "fall", "spike": "dip", "bump": "sag", "jump": "drop", "plateau": "outage", "surge": "crash"}
"""Each upward movement, and its mirror image."""
SHIFTS, BRIEF = ("jump", "drop"), ("spike", "dip")


@dataclass(frozen=True)
class Piece:
    """A clause that holds from `start` up to `end`. A cycle is at its trough where its phase is whole."""

    clause: Clause
    start: int
    end: int
    period: float = 0.0
    phase: float = 0.0

    @property
    def kind(self) -> str:
        return self.clause.key

    @property
    def sign(self) -> int:
        return (self.kind in OPPOSITES) - (self.kind in OPPOSITES.values())

    @property
    def words(self) -> str:
        """In the captions' own vocabulary."""
        return f"{self.clause.value} {self.kind}".strip()


@dataclass(frozen=True)
class Layout:
    length: int
    pieces: list[Piece] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds]

    def padded(self, before: int, after: int) -> "Layout":
        """With more points at each end, into which whatever covers the whole series runs on."""
        length, pieces = before + self.length + after, []
        for piece in self.pieces:
            whole = piece.kind not in (*LEGS, *EVENTS) and (piece.start, piece.end) == (0, self.length)
            start, end = (0, length) if whole else (piece.start + before, piece.end + before)
            pieces.append(replace(piece, start=start, end=end, phase=piece.phase - before / (piece.period or math.inf)))
        return Layout(length, pieces)

    def mirrored(self) -> "Layout":
        swaps = OPPOSITES | {down: up for up, down in OPPOSITES.items()}
        flipped = (replace(p, clause=replace(p.clause, key=swaps.get(p.kind, p.kind))) for p in self.pieces)
        return Layout(self.length, [replace(piece, phase=piece.phase + 0.5) for piece in flipped])
