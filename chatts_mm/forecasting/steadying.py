"""What the prior is shown where the raw history would mislead it: a huge spike, or a change of the clocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.forecasting.history import History
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.printing import listed
from chatts_mm.series import Floats, Series

_FEWEST, _ONE_IN, _RANGES = 12, 500, 20
_CYCLIC = 0.7

Steps = NDArray[np.intp]


def _tamed(series: Series) -> Series:
    valid = series.values[np.isfinite(series.values)]
    if len(valid) < _FEWEST:
        return series
    rare = 1 + len(valid) // _ONE_IN
    low, high = np.partition(valid, (rare, -1 - rare))[[rare, -1 - rare]]
    reach = _RANGES * (high - low) or abs(high)
    kept = valid.clip(low - reach, high + reach)
    # The latest value may be the start of a new level.
    if not reach or kept[-1] != valid[-1] or (kept == valid).all():
        return series
    return replace(
        series, values=np.where(np.abs(series.values - series.values.clip(low, high)) > reach, np.nan, series.values)
    )


def tamed(history: History, notes: list[str]) -> History:
    """The prior scales a history by its deviation, so a rare value far outside the rest would flatten all else."""
    series = tuple(map(_tamed, history.data))
    if changed := [one.name for one, given in zip(series, history.data, strict=True) if one is not given]:
        notes.append(f"The forecast passes over a spike far outside the range of {listed(changed)}.")
    return replace(history, data=replace(history.data, series=series))


def _apart(values: Floats, lag: int) -> float:
    """How much values so many steps apart differ."""
    return float(pd.Series(values).diff(lag).abs().mean())


def on_its_clock(history: History, horizon: int) -> Iterator[tuple[Floats, Steps]]:
    """Each series' values, and the steps after them, from 0, that the horizon's stand for.

    A daily cycle keeps its hours on the wall clock when that changes, unless the history shows that it does not.
    """
    shifts, day = history.clock_shifts(horizon), round(DAY / (history.step or DAY))
    slots = np.arange(len(shifts)) + shifts
    past, ahead = slots[: len(history)] - slots.min(), slots[len(history) :] - slots[len(history) - 1] - 1
    for series in history.data:
        if shifts.any():
            moved = np.full(past.max() + 1, np.nan)
            moved[past] = series.values
            moved = moved[: past[-1] + 1]
            if _apart(moved, day) <= min(_CYCLIC * _apart(moved, day // 2), _apart(series.values, day)):
                yield moved, np.where(ahead < 0, 0, ahead)
                continue
        yield series.values, np.arange(horizon)
