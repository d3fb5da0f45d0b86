"""What the prior is shown of a history: no huge spike, no change of the clocks, and no more of it than helps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.forecasting.fan import MEDIAN
from chatts_mm.forecasting.history import History
from chatts_mm.generation.parts import straight
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.conditions import runs
from chatts_mm.series import Floats, Mask, Series
from chatts_mm.wording import listed

_FEWEST, _ONE_IN, _FAR, _HUGE = 12, 500, 20, 1000
_CYCLIC = 0.7
_WIDER = 1.1
_ENOUGH, _HORIZONS, _REPEATS = 2048, 8, 3

Steps = NDArray[np.intp]


def _beyond(values: Floats, rare: int, ranges: int) -> Mask:
    """The values that lie so many ranges outside the rest, of which there are at most `rare` on each side."""
    low, high = np.partition(values, (rare, -1 - rare))[[rare, -1 - rare]]
    reach = ranges * (high - low or abs(high) / _FAR)
    return np.asarray((np.abs(values - values.clip(low, high)) > reach) & (reach > 0))


def _tamed(series: Series) -> Series:
    """Three spikes may be a rhythm, and the latest values the start of a new level."""
    places = np.flatnonzero(np.isfinite(series.values))
    if (count := len(places)) < _FEWEST:
        return series
    far = _beyond(series.values[places], 1 + count // _ONE_IN, _FAR)
    huge = _beyond(series.values[places], max(3, count // 50), _HUGE)
    spikes = (far & ~far[-1]) | (huge & (len(runs(huge)[0]) < 3 and not huge[-2:].all()))
    if not spikes.any():
        return series
    values = series.values.copy()
    values[places[spikes]] = np.nan
    return replace(series, values=values)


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


def _repeats_slowly(values: Floats, lag: int) -> bool:
    """Whether the values are clearly more like themselves at some longer lag than one cycle within this one."""
    whole, count = bridge_gaps(values), len(values)
    power = np.abs(np.fft.rfft(whole - straight(whole), 2 * count)) ** 2
    sums = np.fft.irfft(power)[: count // 2] / (count - np.arange(count // 2))
    unlike = sums[0] - sums * np.maximum.accumulate(sums < 0)
    return bool(len(unlike) > lag and unlike[lag:].min() < 0.9 * unlike[:lag].min())


def recent(values: Floats, step: float | None, horizon: int) -> Floats:
    """The prior's time grows with its history, and old values help it only to see slow cycles or far ahead."""
    enough = max(_ENOUGH, _HORIZONS * horizon, round(_REPEATS * 7 * DAY / step) if step else 0)
    latest = values[-enough:]
    valid = latest[np.isfinite(latest)]
    if len(values) <= enough or len(valid) < enough / 2 or not np.ptp(valid):
        return values
    return values if _repeats_slowly(values, enough // _REPEATS) else latest


def widened(quantiles: Floats) -> Floats:
    """(levels, horizon), spread about the median. On real series, the prior's 80% intervals cover about 75%."""
    return np.asarray(quantiles[MEDIAN] + _WIDER * (quantiles - quantiles[MEDIAN]))
