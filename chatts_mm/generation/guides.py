"""A layout as the decoder takes it: timed phrases, and per-time channels for turns, events and phases."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chatts_mm.diffusion.conditions import GUIDES, Brief, Phrase
from chatts_mm.generation.pieces import SHIFTS, Layout, Piece
from chatts_mm.measure.vocabulary import EVENTS, LEGS
from chatts_mm.series import Floats

_ROW = {name: row for row, name in enumerate(GUIDES)}
_MAX_PHRASES = 12


def progress(piece: Piece) -> Floats:
    """From 0 to 1 across the piece, at the middle of each point."""
    return (np.arange(piece.end - piece.start) + 0.5) / (piece.end - piece.start)


def phase_of(cycle: Piece) -> Floats:
    return np.arange(cycle.start, cycle.end) / cycle.period + cycle.phase


def _channels(layout: Layout) -> NDArray[np.float32]:
    rows = np.zeros((len(GUIDES), layout.length), np.float32)
    rows[_ROW["guided"]] = 1
    for piece in layout.of(*LEGS, *EVENTS):
        inside, sign = slice(piece.start, piece.end), piece.sign
        if piece.kind in SHIFTS:
            rows[_ROW["shift"], piece.start :] += sign
        elif piece.kind not in LEGS:
            rows[_ROW["event"], inside] = sign or 1
            rows[_ROW["progress"], inside] = (sign or 1) * (2 * progress(piece) - 1)
        elif not piece.clause.has("stepped"):
            rows[_ROW["course"], inside] += sign * progress(piece)
            rows[_ROW["course"], piece.end :] += sign
    for row in (rows[_ROW["course"]], rows[_ROW["shift"]]):
        row[:] = 2 * (row - row.mean()) / max(1, np.ptp(row))
    for i, cycle in enumerate(layout.of("cycle")):
        phase, inside = phase_of(cycle), slice(cycle.start, cycle.end)
        waves = [wave(math.tau * k * phase) for k in ((1,) if i else (1, 2, 3)) for wave in (np.sin, np.cos)]
        waves += [] if i else [np.where((phase + 0.25) % 1 >= 0.5, 1.0, -1.0), 2 * (phase % 1) - 1]
        first = _ROW["other sin" if i else "sin1"]
        rows[first : first + len(waves), inside] = waves
    return rows


def _phrases(layout: Layout, variable: int) -> list[Phrase]:
    """Many like events share one phrase, from the first to the last."""
    phrases = [Phrase(piece.words, variable, piece.start, piece.end) for piece in layout.pieces]
    if len(phrases) <= _MAX_PHRASES:
        return phrases
    merged: dict[str, Phrase] = {}
    for phrase in phrases:
        merged[phrase.words] = phrase._replace(start=merged.get(phrase.words, phrase).start)
    return list(merged.values())


def brief_for(caption: str, layouts: Sequence[Layout]) -> Brief:
    phrases = [phrase for variable, layout in enumerate(layouts) for phrase in _phrases(layout, variable)]
    return Brief(caption, phrases, np.stack([_channels(layout) for layout in layouts]))
