"""Cumulative counters: telling one from a plain series, and what it added."""

import re

import numpy as np

from chatts_mm.measure.excerpts import stretches
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats, Series

_NAMED_AS_COUNTER = re.compile(r"cum|meter|counter|lifetime|running|to.?date|_total$", re.IGNORECASE)
_LONG_ENOUGH = 100
"""Without a telling name, a shorter series that only rises may just be growing."""


def falls(values: Floats) -> Indices:
    """The points that lie below the one before."""
    return np.flatnonzero(np.diff(values) < 0) + 1


def without_glitches(values: Floats) -> Floats:
    """A single reading out of line with both its neighbours takes the value before it."""
    before, middle, after = values[:-2], values[1:-1], values[2:]
    glitch = (before <= after) & ((middle < before) | (middle > after))
    return np.concatenate((values[:1], np.where(glitch, before, middle), values[-1:])) if len(values) > 2 else values


def resets_in(values: Floats) -> Indices:
    drops = falls(values)
    return drops[values[drops] < 0.5 * values[drops - 1]]


def is_counter(series: Series) -> bool:
    valid = series.values[np.isfinite(series.values)]
    parts = [without_glitches(valid[part]) for part in stretches(len(valid))]
    if len(valid) < (4 if _NAMED_AS_COUNTER.search(series.name) else _LONG_ENOUGH) or min(map(np.min, parts)) < 0:
        return False
    rises, drops, resets = np.sum([((np.diff(v) > 0).sum(), len(falls(v)), len(resets_in(v))) for v in parts], axis=0)
    return bool(
        rises >= max(3, sum(map(len, parts)) // 20) and resets * 10 <= rises and (drops - resets) * 200 <= rises
    )


def additions(readings: Floats) -> Floats:
    """What each reading added to the one before, across resets."""
    values = without_glitches(readings)
    added, resets = np.diff(values, prepend=values[0]), resets_in(values)
    added[resets] = values[resets]
    return added


def increments(subject: Subject, longest: float = np.inf) -> Floats:
    """What the counter added at each reading.

    An addition belongs to the reading that shows it, but a meter read at midnight closes the day before.
    Dated counts with no unit, such as cases to date, include their own day. What built up over a hole of more than
    `longest` seconds is NaN.
    """
    added = additions(subject.values)
    added[1:][np.diff(subject.seconds) > max(longest, 1.5 * subject.clock.step)] = np.nan
    wall = subject.clock.wall
    if wall is not None and (subject.clock.grain == "point" or (subject.clock.grain == "day" and subject.unit)):
        closes = subject.at_rows(subject.clock.once("midnights", lambda: np.asarray(wall == wall.normalize())))
        added = np.where(closes, 0, added) + np.roll(np.where(closes, added, 0), -1)
    return added
