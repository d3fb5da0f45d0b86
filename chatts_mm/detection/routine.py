"""Events that come round regularly but not on the dot, such as a nightly job whose start varies."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from chatts_mm.detection.periods import MIN_CYCLES
from chatts_mm.detection.readings import Calendar
from chatts_mm.detection.robust import quantile, running_median
from chatts_mm.detection.seasons import usual
from chatts_mm.measure.conditions import runs
from chatts_mm.series import Floats

_PHASES, _REACH = 96, 2
"""A cycle is cut into so many phases at most, and an event may be so many of them early or late."""
_MIN_PERIOD, _MIN_REPEATS = 12, 4
_SHARP = 7
"""In deviations of the noise."""
_LEEWAY = 1.3
"""How much larger than usual a routine event may be."""


def habit(strength: Floats, calendar: Calendar, period: float) -> Floats:
    """How high the other cycles usually reach at about the same phase; NaN where there are too few."""
    columns = int(min(_PHASES, period))
    cells = ((calendar.slots - calendar.slots[0]) * (columns / period) + 1e-6).astype(int)
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    peaks = np.full((cells[-1] // columns + 1) * columns, -np.inf)
    peaks[cells[starts]] = np.maximum.reduceat(strength, starts)
    table = np.where(np.isinf(peaks), np.nan, maximum_filter1d(peaks, 2 * _REACH + 1)).reshape(-1, columns)
    return np.asarray(np.where(np.isfinite(table).sum(0) >= 3, usual(table, 5), np.nan).ravel()[cells])


def routine_periods(values: Floats, calendar: Calendar, seasons: list[float]) -> list[float]:
    """The day, the week, the seasons, and the distance between spikes that are evenly spaced."""
    away = np.abs(values - running_median(values, 25))
    starts = calendar.slots[runs(away > _SHARP * quantile(away, 0.68))[0]]
    apart = np.diff(starts[np.diff(starts, prepend=-np.inf) > 2 * _REACH])
    periods = {calendar.day, 7 * calendar.day, *seasons}
    if len(apart) >= _MIN_REPEATS:
        regular = apart[np.abs(apart - quantile(apart, 0.5)) <= max(_REACH, 0.05 * quantile(apart, 0.5))]
        spacing = float(regular.mean())
        if len(regular) >= 0.75 * len(apart) and all(abs(period / spacing - 1) > 0.01 for period in periods):
            periods.add(spacing)
    return sorted(period for period in periods if _MIN_PERIOD <= period <= calendar.span / MIN_CYCLES)


def with_leeway(values: Floats, wave: Floats, calendar: Calendar, periods: list[float]) -> Floats:
    """The wave, following the values wherever a sharp feature of the cycle merely came early or late.

    A feature that did not come at all is still expected.
    """
    if not periods:
        return wave
    swing = values - running_median(values - wave, 25)
    bends = np.pad(np.abs(np.diff(values, 2)), 1, mode="edge")
    if bends.max() <= (least := _SHARP * quantile(bends, 0.68) / 2):
        return wave
    for period in periods:
        bend = habit(bends, calendar, period)
        if not (bend > least).any():
            continue
        noise = habit(running_median(bends, 9), calendar, period)
        low, high = -habit(-swing, calendar, period), habit(swing, calendar, period)
        sharp = maximum_filter1d((bend > least) & (bend > 4 * noise) & (bend > 0.8 * (high - low)), 3)
        sharp &= np.isfinite(high - low)
        margin, window = (_LEEWAY - 1) * (high - low), 2 * int(_REACH * max(1, period / _PHASES)) + 1
        followed = np.clip(swing, low - margin * (-low > high), high + margin * (high >= -low))
        lowest, highest = (
            sign * maximum_filter1d(sign * swing, window, mode="constant", cval=np.inf) for sign in (-1, 1)
        )
        absent = wave - np.clip(wave, lowest, highest)
        wave = np.where(sharp, np.where(np.abs(absent) > (high - low) / 2, wave, followed), wave)
    return wave
