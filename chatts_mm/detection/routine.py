"""Events that come round regularly but not on the dot, such as a nightly job whose start varies."""

import numpy as np

from chatts_mm.detection.medians import running_max, running_median
from chatts_mm.detection.periods import MIN_CYCLES
from chatts_mm.detection.readings import Calendar
from chatts_mm.detection.residuals import WINDOW
from chatts_mm.detection.robust import quantile
from chatts_mm.detection.seasons import other_cycles, vote
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats

_PHASES, _REACH = 96, 2
"""The shortest cycle is cut into so many phases at most, and an event may be so many of them early or late."""
_MIN_PERIOD, _MIN_REPEATS = 12, 4
_VOTES = 5
_SHARP = 7
"""In deviations of the noise."""
_LEEWAY = 1.3
"""How much larger than usual a routine event may be."""


class Habit:
    """For some points: how high a quantity usually reaches in the other cycles, at about the same phase."""

    def __init__(self, calendar: Calendar, period: float, shortest: float, points: Indices) -> None:
        self.columns = int(min(_PHASES * period / shortest, period))
        cells = ((calendar.slots - calendar.slots.min()) * (self.columns / period) + 1e-6).astype(int)
        self.starts = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1])))
        self.filled, self.cycles = cells[self.starts], int(cells.max()) // self.columns + 1
        self.own = cells[points]
        cycle, phase = np.divmod(self.own, self.columns)
        self.others = other_cycles(cycle, self.cycles, _VOTES) * self.columns + phase[:, None]

    def __call__(self, quantity: Floats) -> Floats:
        """NaN where fewer than two other cycles have a value."""
        peaks = np.full(self.cycles * self.columns, -np.inf)
        peaks[self.filled] = (
            np.maximum.reduceat(quantity, self.starts) if len(self.starts) < len(quantity) else quantity
        )
        peaks = np.where(np.isinf(peaks), np.nan, running_max(peaks, 2 * _REACH + 1))
        ballots = peaks[self.others]
        return np.where(np.isfinite(ballots).sum(1) > 1, vote(ballots, peaks[self.own]), np.nan)


def routine_periods(values: Floats, calendar: Calendar, seasons: list[float]) -> list[float]:
    """The day, the week, the seasons, and the distance between spikes that are evenly spaced."""
    away = np.abs(values - running_median(values, WINDOW))
    starts = calendar.slots[runs(away > _SHARP * quantile(away, 0.68))[0]]
    apart = np.diff(starts[np.diff(starts, prepend=-np.inf) > 2 * _REACH])
    periods = {calendar.day, 7 * calendar.day, *seasons}
    if len(apart) >= _MIN_REPEATS:
        regular = apart[np.abs(apart - quantile(apart, 0.5)) <= max(_REACH, 0.05 * quantile(apart, 0.5))]
        spacing = float(regular.mean())
        if len(regular) >= 0.75 * len(apart) and all(abs(period / spacing - 1) > 0.01 for period in periods):
            periods.add(spacing)
    return sorted(period for period in periods if _MIN_PERIOD <= period <= calendar.span / MIN_CYCLES)


def with_leeway(values: Floats, wave: Floats, calendar: Calendar, periods: list[float], floor: float) -> Floats:
    """The wave, following the values wherever a sharp feature of the cycle merely came early or late.

    A feature that did not come at all is still expected.
    """
    if not periods:
        return wave
    swing = values - running_median(values - wave, WINDOW)
    bends = np.pad(np.abs(np.diff(values, 2)), 1, mode="edge")
    least = _SHARP * max(quantile(bends, 0.68) / 2, floor)
    reach = int(_REACH * max(1, periods[0] / _PHASES))
    lowest, highest = -running_max(-swing, 2 * reach + 1), running_max(swing, 2 * reach + 1)
    wave, restlessness = wave.copy(), running_median(bends, 9)
    for period in periods:
        off = np.flatnonzero(np.abs(swing - wave) > least / 2)
        if not len(off):
            break
        habit = Habit(calendar, period, periods[0], off)
        bend = habit(bends)
        if not (bend > least).any():
            continue
        low, high = -habit(-swing), habit(swing)
        span = high - low
        sharp = (bend > least) & (bend > 3.5 * habit(restlessness)) & (bend > 0.7 * span)
        margin = (_LEEWAY - 1) * span
        followed = np.clip(swing[off], low - margin * (-low > high), high + margin * (high >= -low))
        came = np.abs(wave[off] - np.clip(wave[off], lowest[off], highest[off])) <= span / 2
        came |= (off < reach) | (off >= len(swing) - reach)
        helps = sharp & came & (np.abs(swing[off] - followed) < np.abs(swing[off] - wave[off]))
        wave[off[helps]] = followed[helps]
    return wave
