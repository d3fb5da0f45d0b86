"""A series' clock: its step, and how its moments and lengths of time are written."""

from functools import cached_property

import numpy as np
import pandas as pd

from chatts_mm.measure import printing
from chatts_mm.series import Floats, Series

DAY = 86400.0
_MONTH = 30.4375 * DAY


class Clock:
    def __init__(self, series: Series) -> None:
        self.series, self.wall = series, series.wall

    @cached_property
    def seconds(self) -> Floats:
        """Elapsed time at each point; the position itself without times."""
        times = self.series.times
        if times is None:
            return np.arange(len(self.series), dtype=np.float64)
        return np.asarray((times - times[0]).total_seconds(), dtype=np.float64)

    @cached_property
    def step(self) -> float:
        """The usual distance between points, in the unit of `seconds`."""
        steps = np.diff(self.seconds)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    @cached_property
    def grain(self) -> str:
        """What one point stands for: a year, a month, a day or just a point."""
        if self.wall is None or not self.wall.is_normalized:
            return "point"
        if self.step >= 28 * DAY and (self.wall.is_month_start.all() or self.wall.is_month_end.all()):
            return "year" if self.step >= 365 * DAY and self.wall.is_year_start.all() else "month"
        return "day"

    def stamp(self, row: int) -> str:
        if self.wall is None:
            return f"position {row}"
        moment = self.wall[row]
        text = moment.isoformat(sep=" ", timespec="milliseconds" if self.step < 1 else "seconds")
        return text[: {"year": 4, "month": 7, "day": 10}.get(self.grain)]

    def when(self, row: int) -> str:
        """The stamp with its preposition."""
        return f"{ {'year': 'in', 'month': 'in', 'day': 'on'}.get(self.grain, 'at') } {self.stamp(row)}"

    def length(self, seconds: float) -> str:
        if self.wall is None:
            return printing.counted(seconds, "point")
        if self.grain in ("year", "month"):
            months = round(seconds / _MONTH)
            return printing.counted(months / 12, "year") if months % 12 == 0 else printing.counted(months, "month")
        return printing.duration(pd.Timedelta(seconds=seconds))

    @cached_property
    def noun(self) -> str:
        """What points are counted as."""
        sizes = {"day": DAY, "month": _MONTH, "year": 12 * _MONTH}
        one_each = self.grain in sizes and abs(self.step / sizes[self.grain] - 1) < 0.1
        return self.grain if one_each and self.wall is not None and self.wall.is_unique else "point"
