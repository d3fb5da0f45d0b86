"""What an operation runs on: the valid points of one series, perhaps derived, within one period."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.measure import printing
from chatts_mm.measure.clock import Clock
from chatts_mm.measure.periods.resolve import Period
from chatts_mm.measure.result import Evidence
from chatts_mm.series import Floats, Mask, Series

Indices = NDArray[np.intp]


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
    group_labels: NDArray[np.str_] | None = None
    """Each group with its preposition, such as "in 2020-10"."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, series: Series) -> "Subject":
        rows = np.flatnonzero(np.isfinite(series.values))
        return cls(Clock(series), series.name, series.values[rows], rows, series.unit)

    @property
    def source(self) -> Series:
        return self.clock.series

    @property
    def name(self) -> str:
        return f"{self.label} ({self.period.label})" if self.period else self.label

    @cached_property
    def seconds(self) -> Floats:
        return self.clock.seconds[self.rows]

    @cached_property
    def spread(self) -> float:
        return float(np.ptp(self.values))

    def keep(self, mask: Mask | slice) -> "Subject":
        labels = None if self.group_labels is None else self.group_labels[mask]
        return replace(self, values=self.values[mask], rows=self.rows[mask], group_labels=labels, notes=[*self.notes])

    def figure(self, value: float) -> str:
        return printing.quantity(float(value), self.unit, self.spread)

    def when(self, index: int) -> str:
        return self.clock.when(int(self.rows[index])) if self.group_labels is None else str(self.group_labels[index])

    def stamp(self, index: int) -> str:
        return self.when(index).partition(" ")[2]

    def moment(self, index: int) -> pd.Timestamp | int:
        row = int(self.rows[index])
        return row if self.clock.wall is None else self.clock.wall[row]

    def order(self, index: int) -> tuple[bool, pd.Timestamp | int]:
        """For sorting points of different series by time. Those with no times come last."""
        return self.clock.wall is None, self.moment(index)

    def points(self, count: int) -> str:
        return printing.counted(count, self.group or self.clock.noun)

    def evidence(self, operation: str, value: float | str | None, *marks: tuple[int, int]) -> Evidence:
        """`marks` index this subject's values."""
        span = self.period.label if self.period else f"{self.stamp(0)} to {self.stamp(-1)}"
        rows = tuple((int(self.rows[first]), int(self.rows[last])) for first, last in marks)
        measured = value if value is None or isinstance(value, str) else float(value)
        return Evidence(
            operation, self.source.name, span, measured, self.unit, rows, (int(self.rows[0]), int(self.rows[-1]))
        )
