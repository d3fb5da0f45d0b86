"""The calendar that a series' times follow: a fixed step, some days of the week, or months."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from chatts_mm.measure.clock import DAY

MONTH = 365.25 * DAY / 12
_JUDGED = 500
"""The rhythm is that of the latest points."""
_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720)
_ROUND_STEPS = np.array([1, 2, 5, 10, 15, 20, 30, *(60 * minutes for minutes in _MINUTES)])
_EVERY_DAY = (True,) * 7
_NAMED = {"BME": 1, "BMS": 1, "BQE": 3, "BQS": 3, "BYE": 12, "BYS": 12, "SME": 0.5, "SMS": 0.5}
"""With their steps in months."""
_YEARS = (1, 9998)


@dataclass(frozen=True)
class Rhythm:
    """A `step` of a day or more, in seconds, follows the wall clock."""

    step: float
    weekdays: tuple[bool, ...] = _EVERY_DAY
    month_ends: bool = False
    named: str = ""
    """pandas' name for a calendar that is none of those, such as the last business day of each month."""

    @classmethod
    def of(cls, times: pd.DatetimeIndex) -> Self | None:
        """None if the times are all one. Uneven times get a round step near their mean."""
        times = times[-20 * _JUDGED :].unique()[-_JUDGED:]
        if len(times) < 2:
            return None
        steps, wall = np.asarray((times[1:] - times[:-1]).total_seconds()), times.tz_localize(None)
        step = float(np.quantile(steps, 0.5, method="lower"))
        if np.mean(np.abs(steps / step - 1) < 0.12) < 0.4:
            step = float(steps.clip(max=np.quantile(steps, 0.95)).mean())
        if step > 12 * DAY and (named := _named(wall)):
            return cls(_NAMED[named] * MONTH, named=named)
        if step > 27 * DAY and (step % (7 * DAY) or np.mean(steps == step) < 0.8):
            return cls(round(step / MONTH) * MONTH, month_ends=bool(wall[-12:].is_month_end.all()))
        if step > 0.9 * DAY and (step % DAY == 0 or np.mean(steps == step) < 0.9):
            days = round(step / DAY)
            return cls(days * DAY, _weekdays(wall) if days == 1 else _EVERY_DAY)
        exact = step < 1 or np.mean(steps % step == 0) > 0.9
        return cls(float(f"{step:.6g}" if exact else _ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / step)).argmin()]))

    def run(self, start: pd.Timestamp, count: int, way: int = 1) -> pd.DatetimeIndex:
        """`count` times from `start`, forward or back; fewer where the calendar ends."""
        room = abs(_YEARS[way > 0] - start.year) * 12 * MONTH / self.step * sum(self.weekdays) / 7
        moves = way * np.arange(int(min(count, room + 1)))
        if self.named:
            offset = to_offset(self.named) * way
            return pd.DatetimeIndex(pd.date_range(start.as_unit("us"), periods=len(moves), freq=offset))
        if self.step % DAY and self.step % MONTH:
            start = start.as_unit("us") if self.step >= 1e-3 else start
            return pd.DatetimeIndex(
                pd.date_range(start, periods=len(moves), freq=pd.Timedelta(seconds=way * self.step))
            )
        wall = start.tz_localize(None).as_unit("us")
        days = pd.DatetimeIndex(self._days(wall, moves).astype("M8[us]")) + (wall - wall.normalize())
        return days.tz_localize(start.tz, ambiguous=np.ones(len(days), bool), nonexistent="shift_forward")

    def _days(self, start: pd.Timestamp, moves: np.typing.NDArray[np.int_]) -> np.typing.NDArray[np.datetime64]:
        day = start.to_datetime64().astype("M8[D]")
        if self.step % MONTH:
            return np.busday_offset(day, moves * round(self.step / DAY), "backward", self.weekdays)
        # Counted from the start, so that the 30th is the 30th again after February.
        months = day.astype("M8[M]") + moves * round(self.step / MONTH)
        ends = (months + 1).astype("M8[D]") - 1
        return np.asarray(ends if self.month_ends else np.minimum(months.astype("M8[D]") + (start.day - 1), ends))


def _named(wall: pd.DatetimeIndex) -> str:
    """Plain starts and ends of months fall on business days by chance, so they come first."""
    latest = wall[-24:]
    if len(latest) < 4 or latest.is_month_start.all() or latest.is_month_end.all():
        return ""
    return next(
        (name for name in _NAMED if pd.date_range(latest[0], periods=len(latest), freq=name).equals(latest)), ""
    )


def _weekdays(wall: pd.DatetimeIndex) -> tuple[bool, ...]:
    """Those that have points. A weekend needs to be skipped only once to count as closed, other days thrice."""
    seen = np.isin(np.arange(7), wall.day_of_week)
    span = (wall[-1] - wall[0]).days
    business = seen[:5].all() and not seen[5:].any() and span >= 7
    return tuple(seen.tolist()) if business or span >= 21 else _EVERY_DAY
