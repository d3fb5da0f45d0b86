"""What an edit takes from the decoder: the shapes that it adds, and the values that fill holes."""

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import Brief
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.generation.drawing import white_noise
from chatts_mm.generation.guides import brief_for, phase_of, progress
from chatts_mm.generation.pieces import BRIEF, SHIFTS, Layout, Piece
from chatts_mm.generation.scenario import Clause
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.vocabulary import LEGS
from chatts_mm.series import Floats, Mask

_LENGTH, _PERIOD, _NOISE_LENGTH = 256, 32, 1024
_CONTEXT = 48


class Palette:
    def __init__(self, decoder: Decoder, dice: Dice) -> None:
        self.decoder, self.dice = decoder, dice
        self._drawn: dict[tuple[str, int], Floats] = {}

    def _alone(self, piece: Piece) -> Floats:
        """A clean series that holds nothing but this piece."""
        key = piece.words, piece.end - piece.start
        if key not in self._drawn:
            flat = [] if piece.kind in LEGS else [Piece(Clause("flat"), 0, _LENGTH)]
            brief = brief_for("", [Layout(_LENGTH, [*flat, piece, Piece(Clause("noise", "none"), 0, _LENGTH)])])
            self._drawn[key] = self.decoder.sample([brief], white_noise([self.dice], 1, _LENGTH))[0, 0]
        return self._drawn[key]

    def shape(self, piece: Piece, length: int) -> Floats:
        """(length,), upward and of size one. A cycle swings by one each way; a leg or a shift stays where it ends."""
        curve, inside = np.zeros(length), slice(piece.start, piece.end)
        if piece.kind == "cycle":
            wave = self._alone(Piece(piece.clause, 0, _LENGTH, _PERIOD))
            cycles = _LENGTH // _PERIOD
            passed = np.floor(progress(piece) * cycles) + phase_of(piece) % 1
            curve[inside] = np.interp(passed * _PERIOD, np.arange(_LENGTH), wave - wave.mean(), period=_LENGTH)
            return curve * 2 / float(np.ptp(wave))
        if piece.kind in SHIFTS:
            curve[piece.start :] = 1
            return curve
        width = _LENGTH if piece.kind in LEGS else min(piece.end - piece.start, 9 if piece.kind in BRIEF else 40)
        start = (_LENGTH - width) // 2
        drawn = piece.sign * self._alone(Piece(piece.clause, start, start + width))
        drawn = drawn[start : start + width] - (drawn[0] if piece.kind in LEGS else np.median(drawn))
        curve[inside] = np.interp(progress(piece) * width - 0.5, np.arange(width), drawn / drawn.max())
        curve[piece.end :] = curve[piece.end - 1] * (piece.kind in LEGS)
        return curve

    def noise(self, length: int) -> Floats:
        """With a deviation of one."""
        size = min(max(length, _LENGTH), _NOISE_LENGTH)
        rows = -(-length // size)
        brief = brief_for("", [Layout(size, [Piece(Clause("flat"), 0, size), Piece(Clause("noise", "high"), 0, size)])])
        # Beyond the limit, the noise repeats.
        dice = [self.dice] * min(rows, MAX_POINTS // size)
        drawn = self.decoder.sample([brief] * len(dice), white_noise(dice, 1, size))
        return np.resize(Scaling.of(drawn).inward(drawn), length)

    def filled(self, values: Floats, holes: Mask) -> Floats:
        """The values with their holes drawn afresh, to suit what lies around each."""
        if holes.sum() > MAX_POINTS or holes.all():
            raise InputError(f"An edit can redraw at most {MAX_POINTS:,} points, and must leave some to go by.")
        values = np.where(holes, np.nan, values)
        for first, last in zip(*runs(holes), strict=True):
            if np.isnan(values[first]):
                reach = max(_CONTEXT, last - first)
                window = values[max(0, first - reach) : last + 1 + reach][None]
                scaling = Scaling.of(window)
                if np.nanstd(window) == 0:
                    window[np.isnan(window)] = scaling.offset.item()
                    continue
                brief = Brief(observed=scaling.inward(window))
                drawn = scaling.outward(self.decoder.sample([brief], white_noise([self.dice], *window.shape))[0])
                np.copyto(window, drawn.clip(np.nanmin(window), np.nanmax(window)), where=np.isnan(window))
        return values
