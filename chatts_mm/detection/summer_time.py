"""Daylight saving. People keep to the wall clock and nature does not, and a file may be stamped in either's time."""

from functools import partial

import numpy as np
import pandas as pd

from chatts_mm.detection.medians import middle
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats, Mask

HOUR = 3600.0
_SUNDAYS = ((3, 8), (3, 25), (4, 1), (10, 1), (10, 25), (11, 1))
"""Clocks change on the first Sunday from these dates, in North America, Europe or Australia."""
_DAYS = 7
"""On either side of a change, to compare."""


def skipped_hour(clock: Clock, rows: Indices) -> Mask:
    """After which of these rows a clock without a zone was put forward."""
    if clock.wall is None or _zoned(clock) or not len(rows):
        return np.zeros(len(rows), bool)
    before, after = clock.wall[rows], clock.wall[np.minimum(rows + 1, len(clock.wall) - 1)]
    skipped = before.floor("h") + pd.Timedelta(hours=1)
    whole = (after - skipped >= pd.Timedelta(hours=1)) & (after - before < pd.Timedelta(hours=2.01))
    return np.asarray(whole & (skipped.hour <= 3) & skipped.normalize().isin(_sundays(clock.wall)))


def cycle_seconds(clock: Clock, rows: Indices, values: Floats, step: float) -> Floats:
    """Each reading's time from the start of the first Monday, on the clock that the series' cycle keeps to."""
    assert clock.wall is not None
    every, sundays = clock.once("from Monday", partial(_from_monday, clock.wall))
    wall, shifts = every[rows], np.zeros(len(rows))
    for day, later, jump in _changes(clock, rows, sundays, wall) if step <= 1.01 * HOUR else ():
        around = slice(*np.searchsorted(wall, (day - (_DAYS + 1) * DAY, day + _DAYS * DAY)))
        table = _hourly(wall[around] - (day - (_DAYS + 0.5) * DAY), values[around])
        shift = _shift(table)
        if jump:
            shifts[later] += -jump if shift is None else shift * HOUR
        elif shift:
            shifts[wall >= day + (_first_shifted_hour(table, shift) - 12) * HOUR] += shift * HOUR
    return np.asarray(wall + shifts)


def _from_monday(wall: pd.DatetimeIndex) -> tuple[Floats, Floats]:
    """Seconds to each of these times, and to each Sunday on which clocks may have changed."""
    monday = (wall[0].normalize() - pd.Timedelta(days=wall[0].day_of_week)).to_datetime64()
    every, sundays = ((times.to_numpy() - monday) / np.timedelta64(1, "s") for times in (wall, _sundays(wall)))
    return every, sundays


def _zoned(clock: Clock) -> bool:
    return clock.series.times is not None and clock.series.times.tz is not None


def _sundays(wall: pd.DatetimeIndex) -> pd.DatetimeIndex:
    years = range(max(wall[0].year, 1970), min(wall[-1].year, 2200) + 1)
    dates = np.array([f"{year}-{month:02}-{day:02}" for year in years for month, day in _SUNDAYS], "datetime64[D]")
    sundays = np.busday_offset(dates, 0, roll="forward", weekmask="Sun")
    first, last = wall.to_numpy()[[0, -1]].astype("datetime64[D]")
    return pd.DatetimeIndex(sundays[(sundays >= first) & (sundays <= last)])


def _changes(clock: Clock, rows: Indices, sundays: Floats, wall: Floats) -> list[tuple[float, Mask, float]]:
    """The days on which clocks may have changed. Where the times show it: the readings after that, and by how much."""
    if _zoned(clock):
        jumps = np.round((np.diff(wall) - np.diff(clock.seconds[rows])) / 60) * 60
        return [(wall[i + 1] // DAY * DAY, np.arange(len(wall)) > i, jumps[i]) for i in np.flatnonzero(jumps)]
    found = []
    for day in sundays:
        start, end = np.searchsorted(wall, (day - 2 * HOUR, day + 5 * HOUR))
        steps, later, jump = np.diff(wall[start:end]), np.zeros(len(wall), bool), 0.0
        holes, repeats = start + np.flatnonzero(steps > HOUR), start + 1 + np.flatnonzero(steps == 0)
        if len(holes := holes[skipped_hour(clock, rows[holes])]):
            later[holes[0] + 1 :], jump = True, HOUR
        elif len(repeats) and np.ptp(wall[repeats]) < HOUR:
            later[repeats], later[repeats[-1] :], jump = True, True, -HOUR
        found.append((day, later, jump))
    return found


def _hourly(seconds: Floats, values: Floats) -> Floats:
    """(days, 24) means, from noon to noon. The change lies in row `_DAYS`."""
    hours, count = (seconds // HOUR).astype(np.intp), 2 * _DAYS * 24
    inside = (hours >= 0) & (hours < count)
    sums, counts = (np.bincount(hours[inside], weights, count) for weights in (values[inside], None))
    means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan).reshape(-1, 24)
    return np.asarray(means / (np.abs(values).max(initial=0) or 1))


def _scatter(differences: Floats) -> float:
    known = differences[np.isfinite(differences)]
    return float(np.abs(known - np.median(known)).mean()) if len(known) >= 8 else np.inf


def _shift(table: Floats) -> int | None:
    """The hours to add after the change, to line the days up. None if there is no daily cycle."""
    before, after = middle(table[:_DAYS].T), middle(table[_DAYS:].T)
    errors = {shift: _scatter(after - np.roll(before, -shift)) for shift in (-1, 0, 1)}
    best, swing = min(errors, key=errors.__getitem__), _scatter(before)
    if errors[best] > swing / 2 or np.median([*filter(np.isfinite, map(_scatter, np.diff(table, axis=0))), 0]) > swing:
        return None
    return best if errors[best] < 0.75 * errors[0] else 0


def _first_shifted_hour(table: Floats, shift: int) -> int:
    """Counted from Saturday noon."""
    before = middle(table[:_DAYS].T)
    stay, move = (np.nan_to_num(np.abs(table[_DAYS] - np.roll(before, -hours))) for hours in (0, shift))
    return int(np.r_[0, np.cumsum(stay - move)].argmin())
