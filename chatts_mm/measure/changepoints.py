"""Change points: the best split of a series into straight pieces, at a price for each piece."""

import numpy as np

from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.measure.excerpts import block_means
from chatts_mm.series import Floats

_MAX_POINTS = 1000
_MIN_PIECE = 4
_ENDS = 50
"""Costs are worked out for so many ends at a time, which keeps them in the processor's cache."""
_PRICE = 3.0
"""Per split, in units of the whole series' variance times the log of its length. A slope costs a third as much."""


def piece_costs(y: Floats, slope_price: float, first: int = 0) -> Floats:
    """(start, end - first): the squared error of a level or a line, whichever is cheaper, on y[start:end]."""
    t = np.arange(len(y) + 1.0)
    count = np.maximum(t[first:] - t[:, None], 1)
    total, squares, moment = (
        (sums := np.r_[0, np.cumsum(terms)])[first:] - sums[:, None] for terms in (y, y * y, y * t[:-1])
    )
    level = squares - total**2 / count
    covariance = moment - total * (t[first:] + t[:, None] - 1) / 2
    line = level - covariance**2 / np.maximum(count * (count**2 - 1) / 12, 1e-9)
    return np.asarray(np.minimum(level, line + slope_price))


def change_points(*channels: Floats) -> list[int]:
    """The first position of each new piece. Several channels of one length share their change points."""
    varied = [values for values in map(bridge_gaps, channels) if values.std() > 0]
    if not varied or len(varied[0]) < 2 * _MIN_PIECE:
        return []
    blocks = [block_means((values - values.mean()) / values.std(), _MAX_POINTS) for values in varied]
    length, size = len(blocks[0][0]), blocks[0][1]
    price = _PRICE * np.log(length)
    best, previous = np.r_[0.0, np.full(length, np.inf)], np.zeros(length + 1, int)
    for first in range(_MIN_PIECE, length + 1, _ENDS):
        costs = np.sum([piece_costs(y[: first + _ENDS - 1], price / 3, first) for y, _ in blocks], axis=0)
        for end, column in enumerate(costs.T, first):
            totals = best[: end - _MIN_PIECE + 1] + column[: end - _MIN_PIECE + 1]
            previous[end], best[end] = totals.argmin(), totals.min() + price
    points, end = [], previous[length]
    while end:
        points.append(_sharpened(varied[0], int(end) * size, size))
        end = previous[end]
    return points[::-1]


def _sharpened(values: Floats, point: int, size: int) -> int:
    """The best single level shift within a block of a point that was found on block means."""
    if size == 1:
        return point
    window = values[point - 2 * size : point + 2 * size]
    return point - 2 * size + size + int(np.abs(np.cumsum(window - window.mean()))[size - 1 : 3 * size].argmax())
