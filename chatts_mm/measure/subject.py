"""What an operation runs on: the valid points of one series, perhaps derived, within one period."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm import wording
from chatts_mm.measure import printing
from chatts_mm.measure.clock import Clock, read_only
from chatts_mm.measure.periods.resolve import Period
from chatts_mm.measure.result import Evidence
from chatts_mm.series import Floats, Mask, Series

Indices = NDArray[np.intp]
_S = TypeVar("_S", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Subject:
    clock: Clock
    label: str
    values: Floats
    rows: Indices
    """Each value's position in the source series; for a group, that of its first point."""
    unit: str | None
    period: Period | None = None
    group: str | None = None
    group_starts: NDArray[np.datetime64] | None = None
    """When each group begins; for weekdays and the like, some time in 1970."""
    group_ends: Indices | None = None
    """The position of each group's last point."""
    group_format: str = ""
    """How a group is written with its preposition, such as "in %Y-%m"."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, series: Series) -> "Subject":
        whole = cls.with_blanks(series)
        return whole.keep(np.isfinite(whole.values))

    @classmethod
    def with_blanks(cls, series: Series) -> "Subject":
        clock = Clock(series)
        rows = clock.once("rows", lambda: read_only(np.arange(len(series))))
        return cls(clock, series.name, read_only(series.values), rows, series.unit)

    @property
    def source(self) -> Series:
        return self.clock.series

    @property
    def name(self) -> str:
        return f"{self.label} ({self.period.label})" if self.period else self.label

    @cached_property
    def seconds(self) -> Floats:
        return self.at_rows(self.clock.seconds)

    @property
    def span(self) -> float:
        """The seconds from its first point to its last."""
        return float(self.clock.seconds[self.rows[-1]] - self.clock.seconds[self.rows[0]])

    def at_rows(self, values: NDArray[_S]) -> NDArray[_S]:
        """Of something that each point of the source has, those of this subject."""
        return values if len(values) == len(self.rows) and not self.group else values[self.rows]

    @cached_property
    def in_place(self) -> Floats:
        """The values at their rows of the source, with NaN at the others."""
        if len(self.rows) == len(self.source) and not self.group:
            return self.values
        values = np.full(len(self.source), np.nan)
        values[self.rows] = self.values
        return values

    @cached_property
    def spread(self) -> float:
        return float(np.ptp(self.values))

    def keep(self, mask: Mask | slice) -> "Subject":
        part = slice(None) if not isinstance(mask, slice) and mask.all() else mask  # a slice copies nothing
        starts = None if self.group_starts is None else self.group_starts[part]
        ends = None if self.group_ends is None else self.group_ends[part]
        kept = replace(self, values=self.values[part], rows=self.rows[part], notes=[*self.notes])
        return replace(kept, group_starts=starts, group_ends=ends)

    def figure(self, value: float) -> str:
        return printing.quantity(float(value), self.unit, self.spread)

    def when(self, index: int) -> str:
        if self.group_starts is None:
            return self.clock.when(int(self.rows[index]))
        return format(pd.Timestamp(self.group_starts[index]), self.group_format)

    def stamp(self, index: int) -> str:
        return self.when(index).partition(" ")[2]

    def moment(self, index: int) -> pd.Timestamp | int:
        row = int(self.rows[index])
        return row if self.clock.wall is None else self.clock.wall[row]

    def order(self, index: int) -> tuple[bool, pd.Timestamp | int]:
        """For sorting points of different series by time. Those with no times come last."""
        return self.clock.wall is None, self.moment(index)

    def points(self, count: int) -> str:
        return wording.counted(count, self.group or self.clock.noun)

    def evidence(self, operation: str, value: float | str | None, *marks: tuple[int, int]) -> Evidence:
        """`marks` index this subject's values."""
        span = self.period.label if self.period else f"{self.stamp(0)} to {self.stamp(-1)}"
        ends = self.rows if self.group_ends is None else self.group_ends
        marked = self.rows if self.group == "group" else ends  # a weekday's points lie all over the series
        rows = tuple((int(self.rows[first]), int(marked[last])) for first, last in marks)
        measured = value if value is None or isinstance(value, str) else float(value)
        extent = int(self.rows.min()), int(ends.max())
        return Evidence(operation, self.source.name, span, measured, self.unit, rows, extent)
