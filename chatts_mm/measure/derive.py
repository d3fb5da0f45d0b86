"""Derived series: unit conversion, arithmetic between series, calendar groups, moving averages and changes."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from chatts_mm import units
from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_duration
from chatts_mm.measure.grammar import CALENDAR_GROUPS
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Floats

_GROUPS = {
    # unit: (adjective, pandas frequency, label)
    "hour": ("hourly", "h", "at %Y-%m-%d %H:00"),
    "day": ("daily", "D", "on %Y-%m-%d"),
    "week": ("weekly", "W", "in the week of %Y-%m-%d"),
    "month": ("monthly", "M", "in %Y-%m"),
    "quarter": ("quarterly", "Q", "in the quarter from %Y-%m"),
    "year": ("yearly", "Y", "in %Y"),
    "weekday": ("day-of-week", "day_of_week", "on a %A"),
    "clock": ("hour-of-day", "hour", "at %H:00"),
    "season": ("month-of-year", "month", "in %B"),
}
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


def values_at(subject: Subject, other: Subject) -> Floats:
    """`other` at the times of `subject`: the nearest point within a step, or NaN."""
    mine, theirs = subject.source.times, other.source.times
    if mine is None or theirs is None or mine.equals(theirs):
        at, known, reach = subject.rows.astype(np.float64), other.rows.astype(np.float64), 0.0
    else:
        starts = [times[0] if mine.tz and theirs.tz else times[0].tz_localize(None) for times in (mine, theirs)]
        at, known = subject.seconds, other.seconds + (starts[1] - starts[0]).total_seconds()
        reach = 0.75 * max(subject.clock.step, other.clock.step)
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, at)
    return np.where(np.abs(known[nearest] - at) <= reach, other.values[nearest], np.nan)


def combined(subjects: list[Subject], how: str) -> Subject:
    function, sign = _ARITHMETIC[how]
    first = subjects[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        values = reduce(function, (values_at(first, other) for other in subjects[1:]), first.values)
    if not np.isfinite(values).any():
        raise InputError(f"The {how} of those series has no value at any time that they share.")
    return _with_values(first, sign.join(s.label for s in subjects), values, None if how == "ratio" else first.unit)


def grouped(subject: Subject, by: str) -> Subject:
    """One value for each calendar period, or for each weekday, hour of the day or month of the year."""
    unit, how = by.split()
    (adjective, key, label), (aggregate, noun) = _GROUPS[unit], _AGGREGATES[how]
    if subject.clock.wall is None:
        raise InputError(f"{subject.label} has no times to group by.")
    if unit == subject.clock.noun:
        return subject
    times = subject.clock.wall[subject.rows]
    calendar = unit in CALENDAR_GROUPS
    keys = times.to_period(key).start_time if calendar else getattr(times, key)
    groups = pd.DataFrame({"value": subject.values, "index": np.arange(len(times))}).groupby(keys.to_numpy())
    firsts, sizes = groups["index"].min().to_numpy(), groups.size().to_numpy()
    if (sizes == 1).all() and unit in ("hour", "day"):
        return subject
    labels = np.array((keys[firsts] if calendar else times[firsts]).strftime(label), dtype=np.str_)
    partial = [labels[end].partition(" ")[2] for end in (0, -1) if sizes[end] < 0.8 * np.median(sizes)]
    if calendar and how == "total" and partial:
        subject.notes.append(f"The data covers only part of {' and '.join(partial)}.")
    return replace(
        subject,
        label=f"{adjective} {noun} of {subject.label}",
        values=groups["value"].agg(aggregate).to_numpy(),
        rows=subject.rows[firsts],
        group=unit if calendar else "group",
        group_labels=labels,
    )


def smoothed(subject: Subject, words: str) -> Subject:
    """The trailing mean, from the first full window on."""
    window, values = parse_duration(words), pd.Series(subject.values)
    if isinstance(window, int):
        means = values.rolling(max(1, window)).mean().to_numpy()
    elif subject.source.times is None:
        raise InputError(f"{subject.label} has no times, so give the window in points.")
    else:
        means = values.set_axis(subject.source.times[subject.rows]).rolling(window).mean().to_numpy()
        full = subject.seconds - subject.seconds[0] >= window.total_seconds() - subject.clock.step
        means = np.where(full, means, np.nan)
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
