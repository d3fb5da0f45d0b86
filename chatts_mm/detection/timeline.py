"""One axis for several series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from chatts_mm.measure.subject import Indices
from chatts_mm.series import SeriesSet


@dataclass(frozen=True, eq=False)
class Timeline:
    times: pd.DatetimeIndex | None
    length: int
    places: list[Indices]
    """For each series, where each of its rows lies on the axis."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: SeriesSet) -> "Timeline":
        """The series' shared clock, the union of their times, or positions if any has no times."""
        clocks = [series.times for series in data if series.times is not None]
        length = max(map(len, data))
        shared = all(clock is clocks[0] or clock.equals(clocks[0]) for clock in clocks)
        if shared or len(clocks) < len(data):
            times = clocks[0] if clocks and shared and len(clocks[0]) == length else None
            notes = ("Some series have no times, so all were lined up by position.",) * (0 < len(clocks) < len(data))
            positions = np.arange(length)
            return cls(times, length, [positions[: len(series)] for series in data], notes)
        zoned = all(clock.tz is not None for clock in clocks)
        clocks = [clock.tz_convert(clocks[0].tz) if zoned else clock.tz_localize(None) for clock in clocks]
        stamps = [
            clock.as_unit(min((one.unit for one in clocks), key=["ns", "us", "ms", "s"].index)) for clock in clocks
        ]
        union = pd.DatetimeIndex(stamps[0].append(list(stamps[1:])).unique().sort_values())
        return cls(union, len(union), [np.maximum.accumulate(union.get_indexer(clock)) for clock in stamps])
