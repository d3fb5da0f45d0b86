"""A series' clock: its step, and how its moments and lengths of time are written."""

import weakref
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Final, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm import wording
from chatts_mm.measure import printing
from chatts_mm.series import Floats, Series

DAY = 86400.0
_MONTH = 30.4375 * DAY
_TIMESPECS: Final = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_T = TypeVar("_T")
_S = TypeVar("_S", bound=np.generic)
_KNOWN: dict[int, dict[Hashable, Any]] = {}
"""What has been worked out about each living time axis, by its identity, since an index has no hash."""


def read_only(values: NDArray[_S]) -> NDArray[_S]:
    """A view that is safe to share."""
    view = values.view()
    view.flags.writeable = False
    return view


class Clock:
    def __init__(self, series: Series) -> None:
        self.series = series

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Work something out once for all the series on these times. It must not refer to them."""
        axis = self.series if self.series.times is None else self.series.times
        if id(axis) not in _KNOWN:
            weakref.finalize(axis, _KNOWN.pop, id(axis), None)
        known = _KNOWN.setdefault(id(axis), {})
        if key not in known:
            known[key] = make()
        found: _T = known[key]
        return found

    @property
    def wall(self) -> pd.DatetimeIndex | None:
        times = self.series.times
        return times if times is None or times.tz is None else self.once("wall", lambda: self.series.wall)

    @property
    def seconds(self) -> Floats:
        """Elapsed time at each point; the position itself without times."""
        return self.once("seconds", self._elapsed)

    def _elapsed(self) -> Floats:
        if (times := self.series.times) is None:
            return read_only(np.arange(len(self.series), dtype=np.float64))
        ticks = times.to_numpy(f"M8[{times.unit}]").view(np.uint64)  # signed nanoseconds span only 292 years
        return read_only((ticks - ticks[0]) / (np.timedelta64(1, "s") / np.timedelta64(1, times.unit)))

    @property
    def step(self) -> float:
        """The usual distance between points, in the unit of `seconds`."""
        return self.once("step", self._usual_step)

    def _usual_step(self) -> float:
        steps = np.diff(self.seconds)
        return float(np.median(steps[steps > 0], overwrite_input=True)) if (steps > 0).any() else 1.0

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
        text = moment.isoformat(
            sep=" ", timespec=_TIMESPECS[sum(self.step < size for size in (0.99, 0.99e-3, 0.99e-6))]
        )
        return text[: {"year": 4, "month": 7, "day": 10}.get(self.grain)]

    def when(self, row: int) -> str:
        """The stamp with its preposition."""
        return f"{ {'year': 'in', 'month': 'in', 'day': 'on'}.get(self.grain, 'at') } {self.stamp(row)}"

    def length(self, seconds: float) -> str:
        if self.wall is None:
            return wording.counted(seconds, "point")
        if self.grain in ("year", "month"):
            months = round(seconds / _MONTH)
            return wording.counted(months / 12, "year") if months % 12 == 0 else wording.counted(months, "month")
        return printing.duration(seconds)

    @cached_property
    def noun(self) -> str:
        """What points are counted as."""
        sizes = {"day": DAY, "month": _MONTH, "year": 12 * _MONTH}
        one_each = self.grain in sizes and abs(self.step / sizes[self.grain] - 1) < 0.1
        return self.grain if one_each and self.wall is not None and self.wall.is_unique else "point"
