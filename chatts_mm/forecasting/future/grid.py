"""The steps to come, the time that each stands for, and how much of each some stretches of time cover."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.errors import InputError
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.measure.periods.spans import DAY, EPOCH, TICK, Span, to_ticks
from chatts_mm.series import Floats, Mask

MAX_STEPS = MAX_POINTS
FOREVER = datetime(9900, 1, 1)
DAY_TICKS = DAY // TICK
Ticks = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Future:
    """What follows a series: the naive wall-clock times of its last point and of steps 1 to n, if it has times.

    `horizon` is the number of steps that are being forecast, and `observed` the number of points before them.
    """

    origin: pd.Timestamp | None
    times: pd.DatetimeIndex | None
    horizon: int
    observed: int

    @property
    def length(self) -> int:
        return MAX_STEPS if self.times is None else len(self.times)


def moment_of(ticks: int | np.integer) -> datetime:
    return EPOCH + min(int(ticks), to_ticks(FOREVER)) * TICK


def weekdays_of(ticks: Ticks) -> Ticks:
    return (ticks // DAY_TICKS + EPOCH.weekday()) % 7


@dataclass(frozen=True, eq=False)
class Stretches:
    """Half-open stretches of time, in ticks. They may overlap, except in the result of `combined`."""

    starts: Ticks
    ends: Ticks

    @classmethod
    def of(cls, spans: Iterable[Span]) -> "Stretches":
        edges = np.array([(to_ticks(span.start), to_ticks(span.stop)) for span in spans], np.int64).reshape(-1, 2)
        return cls(edges[:, 0], edges.max(axis=1))

    def holds(self, ticks: Ticks) -> Mask:
        return np.sort(self.starts).searchsorted(ticks, "right") > np.sort(self.ends).searchsorted(ticks, "right")

    def combined(self, other: "Stretches", keep: Callable[[Mask, Mask], Mask]) -> "Stretches":
        """The times for which `keep` holds, given whether they are in these stretches and in the others."""
        edges = np.unique(np.concatenate([self.starts, self.ends, other.starts, other.ends]))
        turns = np.diff(keep(self.holds(edges), other.holds(edges)).astype(np.int8), prepend=0)
        return Stretches(edges[turns > 0], edges[turns < 0])

    def __and__(self, other: "Stretches") -> "Stretches":
        return self.combined(other, np.logical_and)

    def __or__(self, other: "Stretches") -> "Stretches":
        return self.combined(other, np.logical_or)

    def __sub__(self, other: "Stretches") -> "Stretches":
        return self.combined(other, np.greater)

    def elapsed(self, ticks: Ticks) -> Ticks:
        """How much of the stretches lies before each moment."""
        merged = self | self
        if not len(merged.starts):
            return np.zeros_like(ticks)
        lengths = merged.ends - merged.starts
        latest = np.maximum(merged.starts.searchsorted(ticks, "right") - 1, 0)
        within = np.clip(ticks - merged.starts[latest], 0, lengths[latest])
        total: Ticks = (lengths.cumsum() - lengths)[latest] + within
        return total


def _stamps(future: Future) -> Ticks:
    """The times of the origin and of the steps. Without a calendar, each step is given a day."""
    if future.times is None:
        return np.arange(MAX_STEPS + 1, dtype=np.int64) * DAY_TICKS
    ticks = future.times.to_numpy().astype("datetime64[us]").view(np.int64)
    if future.origin is None or not len(ticks):
        raise InputError("A future with times needs the time of the last observed point, and at least one step.")
    return np.concatenate([[future.origin.to_datetime64().astype("datetime64[us]").astype(np.int64)], ticks])


def _cells(stamps: Ticks, step: timedelta) -> tuple[Ticks, Ticks]:
    """Where the time that each stamp stands for starts and ends."""
    if step >= 28 * DAY:
        count = round(step / DAY / 30.44)
        months = stamps.view("datetime64[us]").astype("datetime64[M]").astype(np.int64)
        if 12 % count == 0 and (np.diff(months) == count).all():
            months -= months % count
            first, after = (m.astype("datetime64[M]").astype("datetime64[us]") for m in (months, months + count))
            return first.view(np.int64), after.view(np.int64)
    if step < DAY:
        return stamps, stamps + step // TICK
    starts = stamps - stamps % DAY_TICKS - weekdays_of(stamps) * DAY_TICKS * (step == 7 * DAY)
    return starts, starts + DAY_TICKS if step == DAY else np.append(starts[1:], starts[-1] + step // TICK)


class Grid:
    """The origin, as step 0, and the steps after it.

    A step of a day or more stands for the calendar day, week (Monday to Sunday), month, quarter or year that holds its
    stamp. A shorter step is in a stretch of time if its stamp is.
    """

    def __init__(self, future: Future) -> None:
        self.future, self.dated = future, future.times is not None
        self.stamps = _stamps(future)
        gaps = np.sort(np.diff(self.stamps[:64]))
        self.step = max(int(gaps[(len(gaps) - 1) // 2]), 1) * TICK
        self.fine, self.coarse = self.step < DAY, self.step > DAY
        self.starts, self.ends = _cells(self.stamps, self.step)
        self.business = self.step == DAY and 3 * DAY_TICKS in gaps and bool((weekdays_of(self.stamps) < 5).all())
        self.origin, self.end = moment_of(self.stamps[0]), moment_of(self.ends[-1])
        self.horizon = max(future.horizon, 1)

    def steps(self, first: int, last: int) -> Span:
        """The time that some steps stand for. Beyond the known ones it is estimated."""
        inside = np.clip([first, last], 0, len(self.stamps) - 1).tolist()
        size = self.step // TICK * (7 if self.business else 5) // 5
        start = int(self.starts[inside[0]]) + (first - inside[0]) * size
        return Span(moment_of(start), moment_of(int(self.ends[inside[1]]) + (last - inside[1]) * size))

    def step_at(self, moment: datetime) -> int:
        """The step whose time holds the moment, or else the next one."""
        ticks, size = to_ticks(moment), self.step // TICK
        if ticks < self.starts[0]:
            return (ticks - int(self.starts[0])) // size
        if ticks >= self.ends[-1]:
            return len(self.ends) + (ticks - int(self.ends[-1])) // size
        return int(np.maximum.accumulate(self.ends).searchsorted(ticks, "right"))

    def cover(self, times: Stretches) -> Floats:
        """The share of each step from 1 on. A stretch between two stamps under a day apart goes to the earlier."""
        if not self.fine:
            starts, ends = self.starts[1:], self.ends[1:]
            shares: Floats = (times.elapsed(ends) - times.elapsed(starts)) / np.maximum(ends - starts, 1)
            return shares
        times = times | times
        inside = times.holds(self.stamps)
        following = self.stamps.searchsorted(times.starts)
        between = (following == self.stamps.searchsorted(times.ends)) & (following > 0) & (times.starts < self.ends[-1])
        inside[following[between & (times.ends - times.starts < self.step // TICK)] - 1] = True
        return inside[1:].astype(np.float64)
