"""Small statistics that an incident cannot sway."""

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from chatts_mm.series import Floats

_SAMPLE = 50_000
_STRETCHES = 16


def thinned(values: Floats) -> Floats:
    """Enough of the values for a quantile. They are drawn unevenly, so that no season biases them."""
    return values if len(values) <= _SAMPLE else values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def quantile(values: Floats, share: float) -> float:
    sample = thinned(values)
    rank = round(share * (len(sample) - 1))
    return float(np.partition(sample, rank)[rank])


def ranks(values: Floats) -> Floats:
    """From 1. Equal values share their mean rank."""
    return pd.Series(values).rank().to_numpy()


def middle(table: Floats) -> Floats:
    """The median along the last axis, without NaN; NaN where there is nothing else."""
    ordered = np.sort(table, axis=-1)
    count = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, rank, -1)[..., 0] for rank in (np.maximum(count - 1, 0) // 2, count // 2))
    return np.asarray((low + high) / 2)


def running_median(values: Floats, window: int) -> Floats:
    return np.asarray(median_filter(values, min(window, len(values) - 1) | 1, mode="mirror"))


def neighbours_median(values: Floats, lag: int) -> Floats:
    """The median of the values one and two lags to either side. It is two lags short at each end."""
    a, b, c, d = (values[k * lag : len(values) - (4 - k) * lag] for k in (0, 1, 3, 4))
    low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.asarray((low + high) / 2)


def slope(values: Floats) -> float:
    """The median rise for each step, over short lags, so that a level shift is no slope."""
    lag = max(1, len(values) // 6)
    return float(middle(thinned(values[lag:] - values[:-lag]))) / lag if len(values) > 1 else 0.0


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
