"""The periods that a series may repeat at, from its autocorrelation."""

import numpy as np
import scipy

from chatts_mm.detection.robust import quantile
from chatts_mm.series import Floats

MIN_CYCLES = 2.9
_MAX_SLOTS = 1 << 17
_MIN_CORRELATION = 0.15


def likely_periods(values: Floats, slots: Floats) -> list[float]:
    """In slots, shortest first. Both the slow part and the fast part of the series have a say."""
    even = np.interp(np.arange(slots[0], slots[-1] + 0.5), np.maximum.accumulate(slots), values)
    found: list[float] = []
    if len(even) > _MAX_SLOTS:
        size = -(-len(even) // (_MAX_SLOTS // 4))
        coarse = even[: len(even) // size * size].reshape(-1, size).mean(1)
        found = [size * period for period in _periods(_without_trend(coarse, len(coarse) // 3), 0.99)]
        even = even[-_MAX_SLOTS // 2 :]
    found += _periods(_without_trend(even, len(even) // 3), 0.98)
    found += _periods(_without_trend(even, 25), 1 - 3 / len(even))
    return sorted(set(found))


def _without_trend(values: Floats, window: int) -> Floats:
    level = values - np.linspace(values[0], values[-1], len(values))
    return np.asarray(level - scipy.ndimage.uniform_filter1d(level, max(window, 3)))


def _periods(values: Floats, kept: float) -> list[float]:
    """The first strong peak and the strongest. Values past the `kept` quantile are clipped."""
    limit, length = quantile(np.abs(values), kept), len(values)
    if not limit:
        return []
    clipped, size = np.clip(values / limit, -1, 1), scipy.fft.next_fast_len(2 * length, real=True)
    products = scipy.fft.irfft(np.abs(scipy.fft.rfft(clipped - clipped.mean(), size)) ** 2, size)[: 2 * length // 3]
    if products[0] <= 0:
        return []
    correlation = products / products[0] * length / (length - np.arange(len(products)))
    reach = correlation[: int(length / MIN_CYCLES) + 2]
    rise = reach - np.maximum(np.minimum.accumulate(reach), 0)
    inner, least = rise[1:-1], max(_MIN_CORRELATION, 3 / np.sqrt(length))
    peaks = 1 + np.flatnonzero((inner > rise[:-2]) & (inner >= rise[2:]) & (inner >= least))
    if not len(peaks):
        return []
    tallest = rise[peaks].max()
    lags = {_summit(rise, int(peaks[np.argmax(rise[peaks] >= share * tallest)])) for share in (0.6, 0.95)}
    return [period for lag in lags if 2 <= (period := _refined(correlation, lag)) <= length / MIN_CYCLES]


def _summit(curve: Floats, lag: int) -> int:
    """Noise puts small peaks on the way up to the real one."""
    return lag + int(curve[lag : lag + lag // 3 + 1].argmax())


def _refined(correlation: Floats, lag: int) -> float:
    """The peak at a multiple of the period places it more exactly. A period that is all but whole is made whole."""
    period, multiple, error = float(lag), 1, 0.0
    while multiple <= 16 and (centre := round(period * multiple)) + (reach := max(1, lag // 8)) + 2 < len(correlation):
        top = centre - reach + int(correlation[centre - reach : centre + reach + 1].argmax())
        before, at, after = correlation[top - 1 : top + 2]
        bend = before + after - 2 * at
        period = (top + (np.clip((before - after) / (2 * bend), -0.5, 0.5) if bend < 0 else 0)) / multiple
        error, multiple = 0.25 / multiple, 2 * multiple
    return float(round(period) if abs(period - round(period)) < error else round(period, 3))
