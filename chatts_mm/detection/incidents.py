"""Findings in several series, gathered into incidents on the shared axis."""

from dataclasses import dataclass

import numpy as np

from chatts_mm.detection.findings import Finding, nearby
from chatts_mm.detection.result import Interval, Movement
from chatts_mm.detection.scan import Scan
from chatts_mm.detection.timeline import Timeline
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats

_FAULT = 2.0
"""The salience of a gap, a stuck value or a reset that just passes its limit."""
_FAULTS = ("gap", "stuck", "counter reset")


@dataclass(frozen=True, eq=False)
class Sighting:
    """A finding on the shared axis."""

    movement: Movement
    ratio: float
    earliest: int
    """The first point at which it may have begun: the one after the series' previous reading."""
    reach: int
    """How many points of the axis count as near."""
    points: Indices
    salience: Floats
    """Of each of the points."""

    @classmethod
    def of(cls, finding: Finding, scan: Scan, places: Indices) -> "Sighting":
        readings, series = scan.readings, scan.readings.clock.series
        first, last, peak = (int(places[row]) for row in (finding.first, finding.last, finding.peak))
        measured = finding.direction, finding.value, finding.expected, series.unit, finding.per_step
        start, end = np.searchsorted(readings.rows, (finding.first, finding.last + 1))
        points, salience = places[readings.rows[start:end]], scan.salience[start:end]
        if finding.kind in _FAULTS or not len(points):
            onset = np.array([first])
            points, salience = np.r_[onset, points], np.r_[_FAULT + np.log(finding.ratio), salience]
        earliest = min(first, int(places[readings.rows[start - 1]]) + 1) if start else 0
        stride = (places[-1] - places[0] + 1) / len(readings)
        movement = Movement(series.name, finding.kind, first, last, peak, *measured)
        return cls(movement, finding.ratio, earliest, round(nearby(len(readings)) * stride), points, salience)


def gather(sightings: list[Sighting]) -> list[list[Sighting]]:
    """Sightings that overlap or nearly do. A weak one joins an incident that began with it, and starts none."""
    groups: list[list[Sighting]] = []
    active: list[list[Sighting]] = []
    ordered = sorted(sightings, key=lambda sighting: sighting.movement.onset)
    for sighting in (one for one in ordered if one.ratio > 1):
        onset, length = sighting.movement.onset, sighting.movement.end - sighting.movement.onset
        active = [group for group in active if any(onset <= one.movement.end + one.reach + 1 for one in group[::-1])]
        # A brief event deep inside another series' long one is a matter of its own.
        home = next((g for g in active if onset - g[-1].movement.onset <= 5 * max(sighting.reach, length)), None)
        if home is None:
            groups.append(home := [])
            active.append(home)
        home.append(sighting)
    onsets = np.array([group[0].movement.onset for group in groups])
    for sighting in (one for one in ordered if one.ratio <= 1 and groups):
        nearest = int(np.abs(onsets - sighting.movement.onset).argmin())
        named = any(one.movement.series == sighting.movement.series for one in groups[nearest])
        if not named and abs(onsets[nearest] - sighting.movement.onset) <= sighting.reach:
            groups[nearest].append(sighting)
    return groups


def extent(group: list[Sighting]) -> tuple[int, int]:
    return min(one.movement.onset for one in group), max(one.movement.end for one in group)


def own_salience(group: list[Sighting]) -> Floats:
    """Over the incident's extent, from the series involved alone, so that many quiet series do not dilute it."""
    start, end = extent(group)
    squares = np.zeros(end - start + 1)
    for sighting in group:
        np.add.at(squares, sighting.points - start, sighting.salience**2)
    return np.sqrt(squares)


def interval(group: list[Sighting], timeline: Timeline, score: float) -> Interval:
    """Each series is shown by its most salient finding."""
    best = {one.movement.series: one for one in sorted(group, key=lambda one: (one.ratio > 1, one.salience.max()))}
    first, *others = sorted(best.values(), key=lambda one: (one.movement.onset, -one.salience.max()))
    leads = bool(others) and all(first.movement.onset < other.earliest for other in others)
    start, end = extent(group)
    times = None if timeline.times is None else (timeline.times[start], timeline.times[end])
    movements = tuple(one.movement for one in (first, *others))
    return Interval(start, end, times, score, movements, first.movement.series if leads else None)
