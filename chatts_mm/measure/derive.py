"""Derived series: unit conversion, arithmetic between series, calendar groups, moving averages and changes."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm import units
from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_duration
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.grammar import CALENDAR_GROUPS
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats

_GROUPS = {
    # unit: (adjective, numpy's unit, how many of those make one, after how many they come round, label)
    "hour": ("hourly", "h", 1, 0, "at %Y-%m-%d %H:00"),
    "day": ("daily", "D", 1, 0, "on %Y-%m-%d"),
    "week": ("weekly", "D", 7, 0, "in the week of %Y-%m-%d"),
    "month": ("monthly", "M", 1, 0, "in %Y-%m"),
    "quarter": ("quarterly", "M", 3, 0, "in the quarter from %Y-%m"),
    "year": ("yearly", "Y", 1, 0, "in %Y"),
    "weekday": ("day-of-week", "D", 1, 7, "on a %A"),
    "clock": ("hour-of-day", "h", 1, 24, "at %H:00"),
    "season": ("month-of-year", "M", 1, 12, "in %B"),
}
_MONDAY = 4
"""The first one, in days from 1970-01-01."""
_AGGREGATES = {"total": ("sum", "total"), "mean": ("mean", "mean"), "max": ("max", "high"), "min": ("min", "low")}
_ARITHMETIC = {"sum": (np.add, " + "), "difference": (np.subtract, " - "), "ratio": (np.divide, " / ")}


def _with_values(subject: Subject, label: str, values: Floats, unit: str | None) -> Subject:
    return replace(subject, label=label, values=values, unit=unit).keep(np.isfinite(values))


def in_unit(subject: Subject, unit: str) -> Subject:
    if subject.unit is None:
        subject.notes.append(f"The file gives no unit for {subject.label}, so its values are as stored.")
        return subject
    return replace(subject, values=units.convert(subject.values, subject.unit, unit), unit=unit)


def in_common_unit(subjects: list[Subject]) -> list[Subject]:
    """The subjects in the first one's unit, where they convert to it."""
    unit = subjects[0].unit
    return [in_unit(s, unit) if unit and s.unit and units.convertible(s.unit, unit) else s for s in subjects]


def indices_at(subject: Subject, other: Subject) -> Indices:
    """For each point of `subject`, that of `other` at its time: the nearest within a step, or -1."""
    mine, theirs = subject.source.times, other.source.times
    if subject.group_starts is not None and other.group_starts is not None:
        return pd.Index(other.group_starts).get_indexer(pd.Index(subject.group_starts))
    if mine is None or theirs is None or mine is theirs or mine.equals(theirs):
        at = np.searchsorted(other.rows, subject.rows).clip(max=len(other.rows) - 1)
        return np.where(other.rows[at] == subject.rows, at, -1)
    starts = [times[0] if mine.tz and theirs.tz else times[0].tz_localize(None) for times in (mine, theirs)]
    known = other.seconds + (starts[1] - starts[0]).total_seconds()
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, subject.seconds)
    reach = 0.75 * max(subject.clock.step, other.clock.step)
    return np.where(np.abs(known[nearest] - subject.seconds) <= reach, nearest, -1)


def values_at(subject: Subject, other: Subject) -> Floats:
    """`other` at the times of `subject`, or NaN."""
    one_axis = subject.source.times is other.source.times and len(subject.source) == len(other.source)
    if one_axis and not (subject.group or other.group):
        return subject.at_rows(other.in_place)
    return np.append(other.values, np.nan)[indices_at(subject, other)]


def combined(subjects: list[Subject], how: str) -> Subject:
    function, sign = _ARITHMETIC[how]
    first = subjects[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        values = reduce(function, (values_at(first, other) for other in subjects[1:]), first.values)
    if not np.isfinite(values).any():
        raise InputError(f"The {how} of those series has no value at any time that they share.")
    return _with_values(first, sign.join(s.label for s in subjects), values, None if how == "ratio" else first.unit)


def _groups(subject: Subject, unit: str) -> tuple[Indices, NDArray[np.datetime64]]:
    """The group of each point, and when each group begins, whether or not the subject reaches it."""
    if (wall := subject.clock.wall) is None:
        raise InputError(f"{subject.label} has no times to group by.")
    _, grain, size, cycle, _ = _GROUPS[unit]
    origin, finest = _MONDAY if grain == "D" else 0, "M8[h]" if grain == "h" else "M8[D]"

    def group() -> tuple[Indices, NDArray[np.datetime64]]:
        places, distinct = pd.factorize(wall.to_numpy().astype(finest).view(np.int64))
        counts = distinct.view(finest).astype(f"M8[{grain}]").view(np.int64) - origin
        starts, codes = np.unique(counts % cycle if cycle else counts // size * size, return_inverse=True)
        return codes[places], (starts + origin).astype(f"M8[{grain}]").astype("M8[s]")

    codes, starts = subject.clock.once(unit, group)
    return subject.at_rows(codes), starts


def days_among(subject: Subject, firsts: Indices, lasts: Indices) -> int:
    """On how many days these runs of points lie."""
    edges = np.zeros(len(subject.rows) + 1, np.int8)
    edges[firsts] += 1
    edges[lasts + 1] -= 1
    inside = edges.cumsum(dtype=np.int8)[:-1] > 0
    return int(np.count_nonzero(np.bincount(_groups(subject, "day")[0][inside])))


def grouped(subject: Subject, by: str) -> Subject:
    """One value for each calendar period, or for each weekday, hour of the day or month of the year."""
    unit, how = by.split()
    (adjective, *_, label), (aggregate, noun) = _GROUPS[unit], _AGGREGATES[how]
    if unit == subject.clock.noun:
        return subject
    codes, starts = _groups(subject, unit)
    sizes, firsts = np.bincount(codes, minlength=len(starts)), np.full(len(starts), len(subject.source))
    if sizes.max() == 1 and unit in ("hour", "day"):
        return subject
    np.minimum.at(firsts, codes, subject.rows)
    np.maximum.at(lasts := np.zeros_like(firsts), codes, subject.rows)
    keys = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(len(starts)), validate=False))
    values = pd.Series(subject.values, copy=False).groupby(keys, observed=False).agg(aggregate).to_numpy()
    calendar, held, sizes = unit in CALENDAR_GROUPS, sizes > 0, sizes[sizes > 0]
    groups = replace(
        subject,
        label=f"{adjective} {noun} of {subject.label}",
        values=values[held],
        rows=firsts[held],
        group=unit if calendar else "group",
        group_starts=starts[held],
        group_ends=lasts[held],
        group_format=label,
    )
    partial = [groups.stamp(end) for end in (0, -1) if sizes[end] < 0.8 * np.median(sizes)]
    if calendar and how == "total" and partial:
        groups.notes.append(f"The data covers only part of {' and '.join(partial)}.")
    return groups


def smoothed(subject: Subject, words: str) -> Subject:
    """The trailing mean, from the first full window on."""
    window, values = parse_duration(words), pd.Series(subject.values, copy=False)
    if isinstance(window, int):
        means = values.rolling(min(max(1, window), len(values) + 1)).mean().to_numpy()
    elif subject.source.times is None:
        raise InputError(f"{subject.label} has no times, so give the window in points.")
    else:
        times, seconds, step = subject.source.times[subject.rows], subject.seconds, subject.clock.step
        if subject.group_starts is not None:
            times, seconds = pd.DatetimeIndex(subject.group_starts), subject.group_starts.view(np.int64).astype(float)
            step = float(np.diff(seconds).min()) if len(times) > 1 else step
        window = max(window - pd.Timedelta(days=3 * (step >= 28 * DAY)), pd.Timedelta(1, times.unit))  # months vary
        means = values.set_axis(times).rolling(window).mean().to_numpy(copy=True)
        means[: seconds.searchsorted(seconds[0] + window.total_seconds() - step)] = np.nan
    return _with_values(subject, f"{words} moving average of {subject.label}", means, subject.unit)


def changes(subject: Subject, how: str) -> Subject:
    values = subject.values
    before = np.concatenate(([np.nan], values[:-1]))
    step = subject.group or subject.clock.noun
    label = f"{step}-to-{step} change in {subject.label}"
    with np.errstate(divide="ignore", invalid="ignore"):
        if how == "drawdown":
            peak = np.maximum.accumulate(values)
            return _with_values(subject, f"drawdown of {subject.label}", (peak - values) / np.abs(peak) * 100, "%")
        if how == "fall":
            fall = (before - values) / np.abs(before) * 100
            return _with_values(subject, f"{step}-to-{step} fall in {subject.label}", fall, "%")
        if how == "percent":
            return _with_values(subject, label, (values - before) / np.abs(before) * 100, "%")
    return _with_values(subject, label, values - before, subject.unit)
