"""The past on one even clock, and that clock run on into the future."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chatts_mm.documents import Documents
from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.when import Future
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.rhythm import Rhythm
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.wording import counted, listed

CONTEXT = 8192
"""How many of the latest steps a forecast stands on."""
_FEW = 8


@dataclass(frozen=True, eq=False)
class History:
    """The series of `data` share their times and their length. `rows` counts the points that were given."""

    data: SeriesSet
    rhythm: Rhythm | None
    rows: int
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.data[0])

    @property
    def values(self) -> Floats:
        """(variables, length)"""
        return np.stack([one.values for one in self.data])

    @property
    def step(self) -> float | None:
        """In seconds."""
        return self.rhythm.step if self.rhythm else None

    @property
    def topic(self) -> str:
        return " ".join((self.data.title, *self.data.names[:8])).strip()

    def ahead(self, steps: int) -> pd.DatetimeIndex | None:
        """The times of the next steps."""
        times = self._run(steps)
        if times is not None and len(times) < steps:
            raise InputError(f"The calendar ends before {steps:,} more steps. Ask for at most {len(times):,}.")
        return times

    def clock_shifts(self, horizon: int) -> np.typing.NDArray[np.intp]:
        """For each step of the past and the horizon, by how many steps the wall clock has moved since the first."""
        past, ahead = self.data[0].times, self.ahead(horizon)
        if past is None or ahead is None or ahead.tz is None or not self.step or self.step >= DAY:
            return np.zeros(len(self) + horizon, np.intp)
        times = pd.DatetimeIndex(past.append(ahead))
        offsets = _ticks(times.tz_localize(None)) - _ticks(times)
        return np.asarray(np.round((offsets - offsets[0]) / self.step), np.intp)

    def future(self, horizon: int) -> Future:
        """For resolving words. It runs past the horizon, so that what lies there is known to be later."""
        wall, times = self.data[0].wall, self._run(MAX_POINTS)
        if wall is None or times is None:
            return Future(None, None, horizon, self.rows)
        return Future(wall[-1], times.tz_localize(None), horizon, self.rows)

    def _run(self, steps: int) -> pd.DatetimeIndex | None:
        times = self.data[0].times
        return None if times is None or self.rhythm is None else self.rhythm.run(times[-1], steps + 1)[1:]

    def known(self, documents: Documents) -> Documents:
        """Those dated up to the origin. Row numbers then count within the points that are kept."""
        if documents.rows is not None:
            documents = replace(documents, rows=documents.rows - (self.rows - len(self)))
        return documents.until(self.data[0])

    def until(self, end: int, length: int = CONTEXT) -> "History":
        """As it was known at an earlier origin, with at most `length` points."""
        cut = slice(max(0, end - length), end)
        series = (replace(s, values=s.values[cut], times=None if s.times is None else s.times[cut]) for s in self.data)
        return replace(self, data=replace(self.data, series=tuple(series)), rows=self.rows - len(self) + end)


def _ticks(times: pd.DatetimeIndex) -> Floats:
    return np.asarray((times - pd.Timestamp("1970-01-01", tz=times.tz).as_unit("s")).total_seconds(), np.float64)


def _placed(series: Series, grid: pd.DatetimeIndex, step: float) -> Series:
    """Each value goes to the nearest time of the grid, and those that meet there are averaged."""
    assert series.times is not None
    if series.times[-len(grid) - 1 :][-len(grid) :].equals(grid):
        return replace(series, values=series.values[-len(grid) :], times=grid)
    ticks, slots = _ticks(series.times), _ticks(grid)
    kept = np.isfinite(series.values) & (ticks >= slots[0] - step / 2)
    places = np.searchsorted((slots[1:] + slots[:-1]) / 2, ticks[kept])
    means = pd.Series(series.values[kept]).groupby(places).mean().reindex(range(len(grid)))
    return replace(series, values=means.to_numpy(np.float64), times=grid)


def _on_one_clock(series: Sequence[Series]) -> tuple[list[Series], Rhythm | None, list[str]]:
    """The slowest series gives the rhythm, and the latest time the origin."""
    clocks = [one.times for one in series if one.times is not None]
    rhythms = [rhythm for times in {id(times): times for times in clocks}.values() if (rhythm := Rhythm.of(times))]
    if len(clocks) < len(series) or not rhythms:
        length = min(max(map(len, series)), CONTEXT)
        ended = [np.r_[np.full(length, np.nan), one.values][-length:] for one in series]
        return [replace(one, values=v, times=None) for one, v in zip(series, ended, strict=True)], None, []
    rhythm = max(rhythms, key=lambda one: (one.step, sum(one.weekdays)))
    grid = rhythm.run(max(times[-1] for times in clocks), CONTEXT, -1)[::-1]
    first = min(_ticks(times[:1])[0] for times in clocks)
    grid = grid[_ticks(grid) >= first - rhythm.step / 2]
    placed = [_placed(one, grid, rhythm.step) for one in series]
    if all(times[times >= grid[0]].isin(grid).all() and times.is_unique for times in clocks):
        sparse = rhythm.step < DAY and np.isnan(placed[0].values).mean() > 0.5
        return (
            placed,
            rhythm,
            ["The forecast runs round the clock, though most such times have no value."] * bool(sparse),
        )
    every = Clock(placed[0]).length(rhythm.step)
    return placed, rhythm, [f"The times are uneven or repeated, so values were averaged to one every {every}."]


def history_of(data: SeriesSet) -> History:
    """A series with no valid value is left out."""
    given = [one for one in data if np.isfinite(one.values).any()]
    series, rhythm, notes = _on_one_clock(given) if given else ([], None, [])
    series = [one for one in series if np.isfinite(one.values).any()]
    if not series:
        raise InputError(f"The history has no valid value in its last {CONTEXT:,} points. A forecast needs some.")
    if left := [name for name in data.names if name not in {one.name for one in series}]:
        notes.append(f"Left out for having no values: {listed(left)}.")
    for one in series[:_FEW]:
        valid = np.flatnonzero(np.isfinite(one.values))
        if len(valid) < _FEW:
            notes.append(f"{one.name} has only {counted(len(valid), 'value')}, so its forecast says little.")
        elif blank := len(one) - 1 - valid[-1]:
            notes.append(f"The forecast starts after the data's end, where {one.name} lacks {counted(blank, 'value')}.")
    rows = max(map(len, given))
    return History(replace(data, series=tuple(series)), rhythm, rows, tuple(notes))
