"""Small statistics that an incident cannot sway."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from chatts_mm.series import Floats

_SAMPLE = 50_000
_STRETCHES = 16


def thinned(values: Floats) -> Floats:
    """Enough of the values for a quantile. They are drawn unevenly, so that no season biases them."""
    return values if len(values) <= _SAMPLE else values.take(_drawn(len(values)))


@lru_cache(maxsize=32)
def _drawn(length: int) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(0).integers(length, size=_SAMPLE))


def quantile(values: Floats, share: float) -> float:
    sample = thinned(values).copy()
    sample.partition(rank := round(share * (len(sample) - 1)))
    return float(sample[rank])


def ranks(values: Floats) -> Floats:
    """From 1. Equal values share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[which])


def median(values: Floats) -> float:
    """Of values that are all there. On a few, numpy's own takes several times as long."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def neighbours_median(values: Floats, lag: int) -> Floats:
    """The median of the values one and two lags to either side. It is two lags short at each end."""
    a, b, c, d = (values[k * lag : len(values) - (4 - k) * lag] for k in (0, 1, 3, 4))
    low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.asarray((low + high) / 2)


def slope(values: Floats) -> float:
    """The median rise for each step, over short lags, so that a level shift is no slope."""
    lag = max(1, len(values) // 6)
    return median(thinned(values[lag:] - values[:-lag])) / lag if len(values) > 1 else 0.0


def extended(values: Floats, points: int) -> Floats:
    """Mirrored at both ends, but for the slope there, which carries on."""
    padded, away = np.pad(values, points, mode="reflect"), 2.0 * np.arange(1, points + 1)
    padded[:points] -= slope(values[: 2 * points]) * away[::-1]
    padded[-points:] += slope(values[-2 * points :]) * away
    return padded


def ordinary_peak(distances: Floats, floor: float) -> float:
    """The largest distance in a typical sixteenth of the series."""
    peaks = block_maxima(distances, max(2, len(distances) // _STRETCHES))
    return max(quantile(peaks, 0.5), 3 * float(distances.mean()), floor)


def block_maxima(values: Floats, size: int) -> Floats:
    return np.maximum.reduceat(values, np.arange(0, max(1, len(values) - size // 2), size))
