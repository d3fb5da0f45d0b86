"""Medians and maxima of many windows at once, which take most of the detector's time on a long series."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import scipy

from chatts_mm.series import Floats

_LONG = 100_000
"""Points. On a longer series, what changes slowly is worked out on a coarser grid."""
_NETWORK_POINTS, _NETWORK_WINDOW = 500, 31
"""A sorting network of whole arrays is the fastest for windows up to this wide, given so many for each point of one."""
_LANE = 8192
"""So many windows are compared at once, which fit the processor's cache."""


def running_median(values: Floats, window: int) -> Floats:
    """Centred, with the values mirrored at both ends."""
    window = min(window, len(values) - 1) | 1
    if _suits_network(window, len(values)):
        return _tiled(values, window)
    return np.asarray(scipy.ndimage.median_filter(values, window, mode="mirror"))


def slow_median(values: Floats, window: int) -> Floats:
    """For a window so wide that a few points either way do not matter. On a long series, from medians of three."""
    if len(values) <= _LONG or window <= _NETWORK_WINDOW:
        return running_median(values, window)
    a, b, c = np.pad(values, (0, -len(values) % 3), mode="edge").reshape(-1, 3).T
    coarse = slow_median(_inserted([np.minimum(a, b), np.maximum(a, b)], [c])[0], window // 3)
    rises = np.diff(coarse, prepend=coarse[0], append=coarse[-1]) / 3
    return np.column_stack((coarse - rises[:-1], coarse, coarse + rises[1:])).ravel()[: len(values)]


def running_max(values: Floats, window: int) -> Floats:
    """Centred, over an odd number of points."""
    found, width = np.concatenate((values[:1].repeat(window // 2), values, values[-1:].repeat(window // 2))), 1
    while shift := min(width, window - width):
        found, width = np.maximum(found[:-shift], found[shift:]), width + shift
    return found


def middle(table: Floats) -> Floats:
    """The median along the last axis, without NaN; NaN where there is nothing else."""
    width = table.shape[-1]
    if not _suits_network(width, table.size // width):
        return _middle_by_sorting(table)
    found, step = np.empty(table.shape[:-1]), max(1, _LANE * width // table[0].size)
    for start in range(0, len(table), step):
        ordered = _sorted(list(np.moveaxis(table[start : start + step], -1, 0)))
        found[start : start + step] = (ordered[(width - 1) // 2] + ordered[width // 2]) / 2
    holed = np.isnan(found)
    found[holed] = _middle_by_sorting(table[holed])
    return found


def _middle_by_sorting(table: Floats) -> Floats:
    rows, width = np.sort(table, axis=-1), table.shape[-1]
    found, holed = (rows[..., (width - 1) // 2] + rows[..., width // 2]) / 2, np.isnan(rows[..., -1])
    if len(rows := rows[holed]):
        count, each = np.isnan(rows).argmax(-1), np.arange(len(rows))
        found[holed] = (rows[each, (count - 1) // 2] + rows[each, count // 2]) / 2
    return found


def _suits_network(width: int, count: int) -> bool:
    return 1 < width <= _NETWORK_WINDOW and count >= _NETWORK_POINTS * width


def _tiled(values: Floats, window: int) -> Floats:
    """Neighbouring windows form a tile. What they all share is sorted once, and the rest is inserted."""
    tile, reach = 2 if window < 7 else 4 if window < 21 else 8, window // 2
    tiles, extra = -(-len(values) // tile), -(-(window - 1) // tile)
    padded = np.pad(values, (reach, (tiles + extra) * tile - len(values) - reach), mode="reflect").reshape(-1, tile)
    found = np.empty((tiles, tile))
    for start in range(0, tiles, _LANE):
        lanes, count = padded[start : start + _LANE + extra].T.copy(), min(_LANE, tiles - start)
        span = [lanes[k % tile, k // tile : k // tile + count] for k in range(window + tile - 1)]
        middles = _sorted(span[tile - 1 : window])[reach - tile + 1 : reach + 1]
        found[start : start + count].T[:] = _medians(middles, span[: tile - 1], span[window:])
    return found.ravel()[: len(values)]


def _medians(middles: list[Floats], before: list[Floats], after: list[Floats]) -> list[Floats]:
    """Of each window of a tile, from the middle ranks of what they share and the values to either side of that."""
    if not (half := len(middles) // 2):
        return middles
    first = _medians(_inserted(middles, before[half - 1 :]), before[: half - 1], after[: half - 1])
    return first + _medians(_inserted(middles, after[:half]), before[half:], after[half:])


def _inserted(middles: list[Floats], others: Sequence[Floats]) -> list[Floats]:
    """Each value that joins leaves one rank fewer known."""
    for other in others:
        middles = [np.minimum(np.maximum(low, other), high) for low, high in pairwise(middles)]
    return middles


def _sorted(rows: list[Floats]) -> list[Floats]:
    for low, high in _comparisons(len(rows)):
        rows[low], rows[high] = np.minimum(rows[low], rows[high]), np.maximum(rows[low], rows[high])
    return rows


@cache
def _comparisons(count: int) -> list[tuple[int, int]]:
    """Batcher's odd-even merge sort."""
    sizes = [1 << power for power in range((count - 1).bit_length())]
    return [
        (low, low + apart)
        for size in sizes
        for apart in reversed(sizes[: size.bit_length()])
        for first in range(apart % size, count - apart, 2 * apart)
        for low in range(first, min(first + apart, count - apart))
        if low // (2 * size) == (low + apart) // (2 * size)
    ]
