"""Stretches of wall-clock time: calendar arithmetic, labels, and where they fall in a series."""

from calendar import monthrange
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.series import Mask

TICK = timedelta(microseconds=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
EPOCH = datetime(1970, 1, 1)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12, "decade": 120, "century": 1200}
LENGTHS = {
    "millisecond": timedelta(milliseconds=1),
    "second": timedelta(seconds=1),
    "minute": timedelta(minutes=1),
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
}
UNIT = f"(?:{'|'.join([*LENGTHS, *MONTHS_IN])})"
_SEARCHED = 9  # Cycles searched for an occurrence: 29 February can take eight years to come round.


def shift(moment: datetime, count: float, unit: str) -> datetime:
    """The moment `count` units later. A part of a month counts in thirtieths."""
    if unit in LENGTHS:
        return moment + count * LENGTHS[unit]
    months = count * MONTHS_IN[unit]
    year, month = divmod(moment.year * 12 + moment.month - 1 + int(months), 12)
    day = min(moment.day, monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day) + round((months - int(months)) * 30) * DAY


def floor(moment: datetime, unit: str) -> datetime:
    """The start of the calendar unit that holds the moment. Weeks start on Monday."""
    if unit in LENGTHS:
        return moment - (moment - datetime.min) % LENGTHS[unit]
    year, month = divmod((moment.year * 12 + moment.month - 1) // MONTHS_IN[unit] * MONTHS_IN[unit], 12)
    return datetime(year, month + 1, 1)


def stamp(moment: datetime) -> str:
    """ISO-style, to the minute unless the moment is finer."""
    if moment.microsecond:
        return moment.isoformat(" ").rstrip("0")
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def to_ticks(moment: datetime) -> int:
    return (moment - EPOCH) // TICK


@dataclass(frozen=True)
class Span:
    """From `start` up to but not including `end`. A bound that includes a clock time lies one `TICK` after it.

    An instant spans the minute or second that was named. `rows`, if given, are exactly the points meant.
    """

    start: datetime
    end: datetime
    instant: bool = False
    notes: tuple[str, ...] = ()
    name: str = ""
    rows: range | None = None

    @property
    def stop(self) -> datetime:
        """Where a range that ends with this span ends."""
        return self.start + TICK if self.instant else self.end

    @property
    def label(self) -> str:
        if self.name:
            return self.name
        if self.instant:
            return stamp(self.start)
        if self.is_one("quarter"):
            return f"{self.start.year}-Q{self.start.month // 3 + 1}"
        for unit, width in (("year", 4), ("month", 7), ("day", 10)):
            if floor(self.start, unit) == self.start and floor(self.end, unit) == self.end:
                return join_ends(stamp(self.start)[:width], stamp(self.end - TICK)[:width])
        return join_ends(stamp(floor(self.start, "millisecond")), stamp(floor(self.end, "millisecond")))

    def is_one(self, unit: str) -> bool:
        """Whether this is exactly one calendar unit."""
        return self.start == floor(self.start, unit) and self.end == shift(self.start, 1, unit)

    def noting(self, *notes: str) -> "Span":
        return replace(self, notes=self.notes + notes)

    def moved(self, count: float, unit: str) -> "Span":
        start = shift(self.start, count, unit)
        end = start + (self.end - self.start) if self.end - self.start <= DAY else shift(self.end, count, unit)
        return Span(start, end, self.instant, self.notes)


def join_ends(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def whole(moment: datetime, unit: str, offset: int = 0) -> Span:
    """The calendar unit that holds the moment, or the one `offset` later."""
    start = shift(floor(moment, unit), offset, unit)
    return Span(start, shift(start, 1, unit))


@dataclass(frozen=True)
class Named:
    """A span that comes once in each `cycle` (year, month, week or day), or only once if that is None.

    `at` takes the start of a cycle and gives the span in it, or None if it has none.
    """

    cycle: str | None
    at: Callable[[datetime], Span | None]

    def map(self, change: Callable[[Span], Span | None]) -> "Named":
        return Named(self.cycle, lambda start: change(span) if (span := self.at(start)) else None)

    def occurrences(self, begin: datetime, until: datetime) -> Iterator[Span]:
        """The spans in the cycles from one moment to another, in that order, and in one more cycle on each side."""
        if self.cycle is None:
            yield from filter(None, [self.at(EPOCH)])
            return
        way = 1 if begin < until else -1
        start, stop = (shift(floor(edge, self.cycle), by, self.cycle) for edge, by in ((begin, -way), (until, 2 * way)))
        while start != stop:
            yield from filter(None, [self.at(start)])
            start = shift(start, way, self.cycle)

    def next_to(self, other: Span, way: int) -> Span | None:
        """The first occurrence that can end a range begun by `other`, or, going back (-1), begin one that it ends."""
        spans = self.occurrences(other.start, shift(other.start, way * _SEARCHED, self.cycle or "day"))
        fits = (span for span in spans if (span.stop > other.start if way > 0 else span.start < other.stop))
        return next(spans if self.cycle is None else fits, None)


def once(span: Span) -> Named:
    return Named(None, lambda _: span)


class Timeline:
    """The times of a series that has some, and what the previous answer was about."""

    def __init__(
        self, times: pd.DatetimeIndex, wall: pd.DatetimeIndex, moment: Span | None = None, previous: Span | None = None
    ) -> None:
        self.times = times
        self.ticks = wall.to_numpy().astype("datetime64[us]", copy=False).view(np.int64)
        self.first, self.last = self.at(0), self.at(-1)
        self.moment, self.previous = moment, previous

    def own_name(self, text: str) -> Named | None:
        """What the text means on this timeline in particular. The grammar asks this first, at every depth."""
        return None

    def at(self, row: int) -> datetime:
        return EPOCH + int(self.ticks[row]) * TICK

    @cached_property
    def step(self) -> timedelta:
        """The usual gap between the latest points."""
        gaps = np.sort(np.diff(self.ticks[-256:]))
        gaps = gaps[gaps > 0]
        return int(gaps[len(gaps) // 2]) * TICK if len(gaps) else TICK

    @property
    def monthly(self) -> bool:
        """Whether points are a month or more apart."""
        return self.step >= 28 * DAY

    @cached_property
    def reach(self) -> timedelta:
        """How far a point may lie from the edge of a period that it completes. Months vary, and markets close."""
        if self.step == DAY and len(self.ticks) > 7 and (self.weekdays()[-30:] < 5).all():
            return 3 * DAY
        return self.step * 1.05 if self.monthly else self.step

    def weekdays(self, day_start: timedelta = timedelta(0)) -> NDArray[np.int64]:
        """Each point's weekday, Monday being 0, for days that begin `day_start` after midnight."""
        return ((self.ticks - day_start // TICK) // (DAY // TICK) + EPOCH.weekday()) % 7

    def show(self, moment: datetime) -> str:
        """A point's time, without the clock when the data has none."""
        return stamp(moment).removesuffix(" 00:00") if self.step >= DAY else stamp(moment)

    def of_rows(self, rows: range) -> Span:
        """The span of one or more points."""
        start, end = self.at(rows[0]), self.at(rows[-1])
        return Span(start, end + TICK, name=join_ends(self.show(start), self.show(end)), rows=rows)

    def row_from(self, moment: datetime) -> int:
        """The first row at or after the moment."""
        return int(self.ticks.searchsorted(to_ticks(moment)))

    def nearest(self, span: Span) -> datetime | None:
        """The time of the point that stands for an instant: the first in its minute, or else one close to it."""
        row = self.row_from(span.start)
        near = [self.at(index) for index in (row - 1, row) if 0 <= index < len(self.ticks)]
        if span.start <= near[-1] < span.end:
            return near[-1]
        if self.step >= DAY:
            return next((time for time in near if time.date() == span.start.date()), None)
        best = min(near, key=lambda time: abs(time - span.start))
        return best if abs(best - span.start) < self.step else None

    def holds(self, span: Span) -> bool:
        """Whether any point lies in the span."""
        return self.nearest(span) is not None if span.instant else self.row_from(span.start) < self.row_from(span.end)

    def mask(self, span: Span) -> Mask:
        mask = np.zeros(len(self.ticks), dtype=bool)
        if span.rows is not None:
            mask[span.rows.start : span.rows.stop] = True
        elif not span.instant:
            mask = (self.ticks >= to_ticks(span.start)) & (self.ticks < to_ticks(span.end))
        elif time := self.nearest(span):
            mask = self.ticks == to_ticks(time)
        return mask

    def completes(self, span: Span) -> bool:
        """Whether the data runs to the end of the span."""
        return span.end - self.last <= self.reach

    def caveats(self, span: Span) -> tuple[str, ...]:
        """What a reader should know about how the data covers the span."""
        if not self.holds(span):
            return ()
        if span.instant:
            time = self.nearest(span) or span.start
            return () if time == span.start else (f"No point is at {span.label}; the one at {stamp(time)} is used.",)
        if span.rows is None and TICK < span.end - span.start < self.step * 0.8:
            return (f"The data's points are further apart than the length of {span.label}.",)
        if self.first - span.start >= self.reach or not self.completes(span):
            inside = self.of_rows(range(self.row_from(span.start), self.row_from(span.end)))
            return (f"The data covers only part of the period: {inside.label}.",)
        return ()
