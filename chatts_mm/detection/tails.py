"""Thresholds without labels: how far a statistic would reach by chance, judged from its own tail."""

from dataclasses import dataclass

import numpy as np
import scipy

from chatts_mm.detection.robust import block_maxima, median, quantile
from chatts_mm.series import Floats

_BLOCKS, _MAX_BLOCK = 32, 128
_BODY = 0.125
"""The share on each side beyond the point at which the body's width is read."""
_CLEAR = 1.9
"""An incident stands this many times higher than the second highest ordinary peak."""
_HEAVIEST = 2.3
"""No tail is taken to be much heavier than Student's with 3 degrees of freedom, whose peaks grow as a cube root."""
_APART = 4.0
"""However heavy the tail, this many times the fourth highest peak is too far."""


@dataclass(frozen=True)
class Limits:
    up: float
    down: float

    def widened(self, margin: float) -> "Limits":
        return Limits(self.up + margin, self.down + margin)

    def ratios(self, statistic: Floats) -> Floats:
        """Above 1 where a limit is passed."""
        if self.up == self.down:
            return np.abs(statistic) / self.up
        return np.maximum(statistic / self.up, statistic / -self.down)


def limits(statistic: Floats, overlap: int, risk: float, floor: float) -> Limits:
    """Where quiet data passes with a chance of about `risk` in all.

    `overlap` neighbouring values share their data, and no deviation is taken to be under `floor`.
    The two sides get a limit each only if they clearly differ.
    """
    count = len(statistic) / overlap
    size = min(max(int(count / _BLOCKS), 1 if overlap > 1 else 2), _MAX_BLOCK)
    sides = statistic, -statistic
    peaks = [block_maxima(side, size * overlap) for side in sides]
    draws = size * (2 if overlap > 1 else 1)
    both = _limit(np.abs(statistic), np.maximum(*peaks), 2, draws, count, risk, floor)
    usual = [max(median(side), floor) for side in peaks]
    if size < 8 or max(usual) < 1.4 * min(usual):
        return Limits(both, both)
    up, down = (_limit(side, top, 1, draws, count, risk, floor) for side, top in zip(sides, peaks, strict=True))
    least = 2 * max(usual)
    return Limits(max(up, least), max(down, least))


def _limit(values: Floats, peaks: Floats, sides: int, draws: int, count: float, risk: float, floor: float) -> float:
    """Tukey's h distribution through the body and the median of the blocks' peaks, which few incidents cannot move."""
    z_body, z_peak = -scipy.special.ndtri(_BODY), -scipy.special.ndtri((1 - 0.5 ** (1 / draws)) / sides)
    z_limit = -scipy.special.ndtri(risk / count / 2)
    body = max(quantile(values, 1 - _BODY * sides) / z_body, floor)
    tail = max(median(peaks) / z_peak, floor)
    normal = (tail if draws < 8 else max(tail, (body + tail) / 2)) * -scipy.special.stdtrit(
        0.6 * count + 2, risk / count / 2
    )
    # Where windows overlap, the flanks of an incident would pass for ordinary peaks.
    ordinary = np.sort(peaks[peaks < normal]) if count >= len(values) else peaks[:0]
    runner_up = _CLEAR * ordinary[-2] if len(ordinary) > 1 else 0.0
    if draws < 4:
        return float(max(normal, runner_up))
    heaviness = max(np.log(tail / body) - 0.8 / np.sqrt(count * sides), 0) / max(z_peak**2 - z_body**2, 2)
    heavy = normal * np.exp(min(heaviness, 1) * (z_limit**2 - z_peak**2))
    heaviest = _HEAVIEST * len(peaks) ** (1 / 3) * tail * z_peak
    return float(max(normal, runner_up, min(heavy, heaviest, _APART * np.sort(peaks)[-4:][0])))
