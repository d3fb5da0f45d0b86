"""A series made ready for detection: its valid values, a counter's additions, and each value's place in time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chatts_mm.detection.robust import median
from chatts_mm.detection.summer_time import HOUR, cycle_seconds, skipped_hour
from chatts_mm.measure import counters
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats, Series

WEEK = 7 * DAY
_MAX_SLOTS = 8
"""For each reading. A sparser clock is too uneven to carry a season."""


@dataclass(frozen=True, eq=False)
class Readings:
    clock: Clock
    values: Floats
    rows: Indices
    """Each value's row in the series."""
    counter: bool = False
    """Whether the values are what a cumulative counter added in a step."""

    @classmethod
    def of(cls, series: Series) -> "Readings":
        valid = Subject.of(series)
        if not counters.is_counter(series):
            return cls(valid.clock, valid.values, valid.rows)
        sound = valid.keep(counters.without_glitches(valid.values) == valid.values)
        steps = np.diff(sound.seconds) / (step := _usual_step(sound.seconds))
        holes = np.flatnonzero(steps > 1.5)
        steps[holes] -= HOUR / step * skipped_hour(sound.clock, sound.rows[holes])
        added = np.diff(sound.values) / np.where(steps > 1.5, steps, 1)
        resets = counters.resets_in(sound.values) - 1
        return cls(valid.clock, np.delete(added, resets), np.delete(sound.rows[1:], resets), counter=True)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def step(self) -> float:
        """The usual distance between valid values, in the clock's unit."""
        return self.clock.step if len(self) == len(self.clock.series) else _usual_step(self.clock.seconds[self.rows])

    @cached_property
    def calendar(self) -> "Calendar":
        if self.clock.wall is None or self.step > 1.5 * DAY:
            steps = np.round(np.diff(self.clock.seconds[self.rows]) / self.step)
            found = Calendar(np.r_[0, np.cumsum(steps)], 0)
        else:
            found = Calendar.of_seconds(cycle_seconds(self.clock, self.rows, self.values, self.step), self.step)
        if found.slots[-1] - found.slots[0] > _MAX_SLOTS * len(self):
            return Calendar(np.arange(len(self), dtype=np.float64), 0)
        return found


@dataclass(frozen=True, eq=False)
class Calendar:
    slots: Floats
    """Each value's place on an even grid. Slot 0 starts a Monday, if there are days. Summer time can repeat an hour."""
    day: int
    """The slots in a day; 0 if there are no days."""

    @classmethod
    def of_seconds(cls, seconds: Floats, step: float) -> "Calendar":
        """Whole weeks with no readings are cut out."""
        day = max(1, round(DAY / step))
        if (steps := np.diff(seconds)).max() >= 2 * WEEK:
            seconds[1:] -= np.cumsum(np.maximum(np.floor(steps / WEEK) - 1, 0)) * WEEK
        slots = seconds * (day / DAY)
        offset = median(slots[:: len(slots) // 1000 + 1] % 1)
        return cls(np.round(slots - offset, 6), day)

    def __getitem__(self, points: slice) -> "Calendar":
        return replace(self, slots=self.slots[points])

    @property
    def span(self) -> float:
        return float(self.slots[-1] - self.slots[0]) + 1


def _usual_step(seconds: Floats) -> float:
    steps = np.diff(seconds)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
