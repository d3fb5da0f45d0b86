"""Faults of the recording itself: gaps, stuck values, and a counter's resets and glitches."""

import numpy as np

from chatts_mm.detection.episodes import Episode
from chatts_mm.detection.findings import Finding
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.result import Kind
from chatts_mm.detection.robust import quantile
from chatts_mm.detection.summer_time import HOUR, skipped_hour
from chatts_mm.measure import counters
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats, Mask

_HABIT = 4
"""What happened this often is usual."""
_MIN_GAP, _MIN_STUCK = 5.5, 7.5
"""In steps."""
_MIN_RUNS = 20
"""A series that changes less often is a setting or a state, and is meant to stand still."""
_GLITCH = 10
"""Times a counter's larger additions."""


def _ratios(lengths: Floats, least: float) -> Floats:
    """Above 1 for the few that are far longer than the rest."""
    rank = max(0, len(lengths) - _HABIT)
    return lengths / max(least, (3 + 60 / len(lengths)) * np.partition(lengths, rank)[rank])


def _daily(readings: Readings, starts: Floats, lengths: Floats) -> Mask:
    """Which stretches have a like one at the same time on another day."""
    if readings.clock.wall is None or readings.step > DAY / 8:
        return np.zeros(len(starts), bool)
    apart = np.abs(starts - starts[:, None])
    same_time = (np.abs((apart + DAY / 2) % DAY - DAY / 2) <= DAY / 32) & (apart > DAY / 2)
    return np.asarray((same_time & (np.abs(lengths - lengths[:, None]) <= 0.25 * lengths)).any(1))


def _weekend_days(readings: Readings, first: Indices, last: Indices) -> Indices:
    """The Saturdays and Sundays that lie wholly between these rows."""
    if readings.clock.wall is None:
        return np.zeros(len(first), np.intp)
    start, end = (readings.clock.wall[rows].to_numpy().astype("datetime64[D]") for rows in (first, last))
    return np.asarray(np.busday_count(start + 1, np.maximum(end, start + 1), weekmask="Sat Sun"))


def gaps(readings: Readings) -> list[Finding]:
    """Long silences, the one at the end included. Weekends do not count in data that never has them."""
    series, seconds = readings.clock.series, readings.clock.seconds
    rows = np.flatnonzero(np.isfinite(series.values))
    rows = np.append(rows, len(series) - 1) if rows[-1] < len(series) - 1 else rows
    lengths = np.diff(seconds[rows])
    long = np.flatnonzero(lengths > 1.5 * readings.step)
    if len(long) and (wall := readings.clock.wall) is not None and (wall[rows].day_of_week < 5).all():
        lengths[long] -= DAY * _weekend_days(readings, rows[long], rows[long + 1]) * (readings.step <= DAY)
    lengths[long] -= HOUR * skipped_hour(readings.clock, rows[long])
    ratios = _ratios(lengths / readings.step, _MIN_GAP)
    long = np.flatnonzero(ratios > 1)
    found = []
    for index in long[~_daily(readings, seconds[rows[long]], lengths[long])]:
        before, after = int(rows[index]), int(rows[index + 1])
        blank = after - before > 1
        first, last = (before + 1, after - int(np.isfinite(series.values[after]))) if blank else (before, after)
        marked = None if blank else rows[:0]
        found.append(Finding("gap", first, last, last, 0, None, None, float(ratios[index]), marked=marked))
    return found


def stuck(readings: Readings) -> list[Episode]:
    """Long runs of one value. That with which the series begins is its resting state."""
    values = readings.values
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    if len(starts) < _MIN_RUNS:
        return []
    lengths = np.diff(starts, append=len(values))
    ratios = _ratios(lengths.astype(np.float64), _MIN_STUCK)
    long = np.flatnonzero((ratios > 1) & ((values[starts] != values[0]) | (lengths > 4 * lengths[0])))
    if not len(long):
        return []
    first, last = starts[long], starts[long] + lengths[long] - 1
    beside = readings.rows[first - 1], readings.rows[np.minimum(last + 1, len(values) - 1)]
    closed = (values[first] == 0) & (_weekend_days(readings, *beside) == 2) & (lengths[long] * readings.step < 3 * DAY)
    usual = closed | _daily(readings, readings.clock.seconds[readings.rows[first]], lengths[long] * readings.step)
    return [Episode("stuck", int(first[i]), int(last[i]), float(ratios[long[i]])) for i in np.flatnonzero(~usual)]


def counter_faults(readings: Readings) -> list[Finding]:
    """Resets, unless they are routine, and single readings that are far out of line."""
    valid = Subject.of(readings.clock.series)
    mended = counters.without_glitches(valid.values)
    resets = counters.resets_in(mended)
    resets = resets[:0] if len(resets) >= _HABIT else resets
    resets = resets[~_daily(readings, valid.seconds[resets], np.ones(len(resets)))]
    off = (valid.values - mended) / (_GLITCH * quantile(readings.values, 0.99) or 1.0)
    found = []
    for index in (*resets, *np.flatnonzero(np.abs(off) > 1)):
        row, value, before = int(valid.rows[index]), float(valid.values[index]), float(mended[index - 1])
        kind: Kind = "counter reset" if index in resets else "spike" if value > before else "dip"
        found.append(Finding(kind, row, row, row, 1 if value > before else -1, value, before, 2.0))
    return found
