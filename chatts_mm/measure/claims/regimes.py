"""Splitting a series into straight pieces, each with its own noise."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from chatts_mm.measure.changepoints import piece_costs
from chatts_mm.measure.claims.chances import exceeds, grade
from chatts_mm.measure.claims.fitting import FLOOR, Fit, cost, fit_trend, persistence
from chatts_mm.measure.claims.stretches import Anomaly, robust_std
from chatts_mm.measure.excerpts import block_means, thinned
from chatts_mm.series import Floats

_MAX_POINTS = 300
_PRICE = 2.4
"""Of a split, in logs of the length."""


@dataclass(frozen=True)
class Piece:
    start: float
    x: Floats
    y: Floats
    line: Floats

    @property
    def left(self) -> Floats:
        return np.asarray(self.y - np.polyval(self.line, self.x))


def _bounds(y: Floats) -> list[int]:
    counts = np.arange(len(y) + 1)[None] - np.arange(len(y) + 1)[:, None]
    usual = max(robust_std(np.diff(y)) ** 2 / 2, FLOOR**2)
    squares = np.maximum(piece_costs(y, 2 * usual), 0) + 4 * usual
    costs = np.where(counts >= 6, counts / 2 * np.log(squares / np.maximum(counts + 2, 1) + usual / 10), np.inf)
    best, previous = np.zeros(len(y) + 1), np.zeros(len(y) + 1, int)
    for end in range(1, len(y) + 1):
        totals = best[:end] + costs[:end, end]
        previous[end], best[end] = totals.argmin(), totals.min() + _PRICE * np.log(len(y))
    bounds = [len(y)]
    while bounds[-1]:
        bounds.append(int(previous[bounds[-1]]))
    return bounds[::-1]


def _blocks(values: Floats) -> tuple[Floats, int]:
    """Medians, so that the block that holds a jump is not a level of its own."""
    if (size := -(-len(values) // _MAX_POINTS)) < 3:
        return block_means(values, _MAX_POINTS)
    return np.median(np.pad(values, (0, -len(values) % size), "reflect").reshape(-1, size), axis=1), size


def split(x: Floats, y: Floats, rival: Floats) -> tuple[list[Piece], float]:
    """The best pieces, and by how many nats they beat the `rival` curve with AR(1) noise."""
    (at, size), coarse = _blocks(x), _blocks(y)[0]
    pieces: list[Piece] = []
    for first, end in pairwise(_bounds(coarse)):
        line, start = np.polyfit(at[first:end], coarse[first:end], 1), first * size
        if pieces and size > 1:
            near = slice(start - size, start + size)
            earlier, later = (np.abs(y[near] - np.polyval(one, x[near])) for one in (pieces[-1].line, line))
            start += int(np.cumsum(earlier - later).argmin()) + 1 - size
        pieces.append(Piece(float(x[start]), at[first:end], coarse[first:end], line))
    gain = float(cost(coarse - _blocks(rival)[0], floor=FLOOR) - sum(cost(one.left, floor=FLOOR) for one in pieces))
    return pieces, gain - _PRICE * np.log(len(coarse)) * (len(pieces) - 1)


def lines(x: Floats, pieces: list[Piece]) -> Floats:
    which = np.searchsorted([piece.start for piece in pieces[1:]], x, side="right")
    slopes, levels = np.array([piece.line for piece in pieces])[which].T
    return np.asarray(slopes * x + levels)


def without_mimics(x: Floats, y: Floats, fit: Fit) -> Fit:
    """The fit without slow waves that only stand in for a few straight pieces, such as a shift or a raised stretch."""
    fast = [wave for wave in fit.waves if wave.cycles >= 4.5]
    if len(fast) == len(fit.waves) or len(y) < 12:
        return fit
    kept = np.isin([wave.cycles for wave in fit.waves], [wave.cycles for wave in fast])
    cycle = replace(fit, weights=fit.weights * np.r_[0, 0, kept, kept[0]])(x)
    pieces, gain = split(x, y - cycle, fit(x) - cycle)
    saved = _PRICE * np.log(len(y)) * (len(fit.waves) - len(fast) + (fit.swelling > 0))
    if len(pieces) > 4 or gain + saved < -3:
        return fit
    pick = thinned(len(y))
    return replace(fit_trend(x[pick], y[pick], fast), spare=fit.waves[0], lead=fit.lead if fast else -4.0)


def change(before: Piece, after: Piece, gain: float) -> Anomaly:
    """What happens between two pieces: a jump, a burst of noise or a turn."""
    place, chance = after.start, grade(gain / 3)
    jump, step = float(np.polyval(after.line - before.line, place)), after.y[:2].mean() - before.y[-2:].mean()
    earlier, later = float(before.left.std()), float(after.left.std())
    bent = max(earlier, later) > FLOOR and max(float(persistence(one.left)) for one in (before, after)) > 0.7
    usual = max(float(np.abs(np.diff(piece.y)).mean()) for piece in (before, after))
    sudden = min(
        exceeds(abs(jump), max(1.8 * max(earlier, later), 10 * FLOOR)), exceeds(abs(step), (1 + 3 * bent) * usual)
    )
    if sudden < 0.5:
        chance *= 0.3 if bent else 1  # a curve needs several lines too
        if robust_std(after.left) > 2 * max(earlier, FLOOR):
            return Anomaly(place, after.x[-1], float(np.ptp(after.left)), chance, {"burst": 0.9})
    kinds = {"rise" if jump > 0 else "drop": sudden, "shift": max(0.99 * sudden, 0.8 - sudden)}
    drifts = sudden < 0.5 and abs(after.line[0]) > 2 * abs(before.line[0])
    return Anomaly(place, place, abs(jump), chance, kinds | {"wander": 0.65 * drifts})
