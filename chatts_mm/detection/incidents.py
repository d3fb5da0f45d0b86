"""Findings in several series, gathered into incidents on the shared axis."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from chatts_mm.detection.episodes import WEAK
from chatts_mm.detection.findings import Finding
from chatts_mm.detection.result import THRESHOLD, Interval, Movement
from chatts_mm.detection.scan import Scan
from chatts_mm.detection.timeline import Timeline
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats

_FAULT = 1.5
"""The salience of a gap, a stuck value or a reset that just passes its limit."""
_FAULTS = ("gap", "stuck", "counter reset")
_FEW_SERIES, _MARGIN = 8, 0.06
"""The highest chance peak among more series than these grows by about this share, for each factor of e in them."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """A finding on the shared axis."""

    movement: Movement
    ratio: float
    earliest: int
    """The first point at which it may have begun: the one after the series' previous reading."""
    reach: int
    """How many points of the axis later another series may follow."""
    points: Indices
    """Those that stand out. A gap with no rows has none."""
    salience: Floats
    """Of each of the points."""
    strength: float

    @classmethod
    def of(cls, finding: Finding, scan: Scan, places: Indices) -> "Sighting":
        readings, series = scan.readings, scan.readings.clock.series
        first, last, peak = (int(places[row]) for row in (finding.first, finding.last, finding.peak))
        measured = finding.direction, finding.value, finding.expected, series.unit, finding.per_step
        movement = Movement(series.name, finding.kind, first, last, peak, *measured)
        rows = np.arange(finding.first, finding.last + 1) if finding.marked is None else finding.marked
        start, end = np.searchsorted(readings.rows, (finding.first, finding.last + 1))
        if finding.kind in _FAULTS or start == end:
            strength, salience = _FAULT + np.log(finding.ratio), np.ones(len(rows))
            salience[:1] = strength
        else:
            strength = scan.salience[start:end].max()
            salience = np.interp(rows, readings.rows[start:end], scan.salience[start:end])
            salience[salience.argmax()] = strength
        earliest = min(first, int(places[readings.rows[start - 1]]) + 1) if start else 0
        reach = round(np.clip(len(readings) // 25, 3, 24) * (places[-1] - places[0] + 1) / len(readings))
        return cls(movement, finding.ratio, earliest, reach, places[rows], salience, float(strength))


def _belongs(sighting: Sighting, group: list[Sighting]) -> bool:
    """A brief event long after the incident began is a matter of its own. So are two events in one series."""
    new = sighting.movement
    if new.onset - group[0].movement.onset > 3 * max(sighting.reach, new.end - new.onset):
        return False
    for one in group:
        old = one.movement
        if old.series != new.series and new.onset <= old.end + one.reach + 1:
            return True
        if (old.kind in _FAULTS or new.kind in _FAULTS) and new.onset <= old.end + 1:
            return True
    return False


def gather(sightings: list[Sighting], series: int) -> tuple[list[list[Sighting]], list[str]]:
    """The incidents, and the names of the series whose lone and slight findings are likely chance among so many."""
    margin = 1 + _MARGIN * math.log(max(series / _FEW_SERIES, 1))
    groups = _grouped([one for one in sightings if one.ratio > min(WEAK * margin**2, 1)])
    chance = [len(group) == 1 and group[0].ratio < margin and group[0].movement.kind not in _FAULTS for group in groups]
    slight = dict.fromkeys(group[0].movement.series for group in compress(groups, chance))
    return [group for group, lone in zip(groups, chance, strict=True) if not lone], list(slight)


def _grouped(sightings: list[Sighting]) -> list[list[Sighting]]:
    """Sightings that overlap or nearly do. A weak one joins an incident that began with it, and starts none."""
    groups: list[list[Sighting]] = []
    active: list[list[Sighting]] = []
    ordered = sorted(sightings, key=lambda sighting: sighting.movement.onset)
    for sighting in (one for one in ordered if one.ratio > 1):
        onset = sighting.movement.onset
        active = [group for group in active if any(onset <= one.movement.end + one.reach + 1 for one in group)]
        home = next((group for group in active if _belongs(sighting, group)), None)
        if home is None:
            groups.append(home := [])
            active.append(home)
        home.append(sighting)
    onsets = np.array([group[0].movement.onset for group in groups])
    for sighting in (one for one in ordered if one.ratio <= 1 and groups):
        nearest = int(np.abs(onsets - sighting.movement.onset).argmin())
        named = any(one.movement.series == sighting.movement.series for one in groups[nearest])
        if not named and abs(onsets[nearest] - sighting.movement.onset) <= sighting.reach / 2:
            groups[nearest].append(sighting)
    return groups


def _strongest(group: list[Sighting]) -> list[Sighting]:
    """One sighting for each series, in the order in which they began."""
    best = {one.movement.series: one for one in sorted(group, key=lambda one: (one.ratio > 1, one.strength))}
    return sorted(best.values(), key=lambda one: (one.movement.onset, -one.strength))


def marks(group: list[Sighting]) -> tuple[Indices, Floats]:
    """The points that stand out, and their salience in the series involved, which no quiet series dilutes."""
    points, which = np.unique(np.concatenate([one.points for one in group]), return_inverse=True)
    return points, np.sqrt(np.bincount(which, np.concatenate([one.salience for one in group]) ** 2))


def interval(group: list[Sighting], timeline: Timeline, factors: Floats) -> Interval:
    """`factors` is a second detector's say on each point of the axis."""
    first, *others = shown = _strongest(group)
    leads = bool(others) and all(first.movement.onset < other.earliest for other in others)
    start, end = min(one.movement.onset for one in group), max(one.movement.end for one in group)
    times = None if timeline.times is None else (timeline.times[start], timeline.times[end])
    score = THRESHOLD + math.hypot(*(one.strength * factors[one.movement.peak] for one in shown))
    movements = tuple(one.movement for one in shown)
    return Interval(start, end, times, score, movements, first.movement.series if leads else None)
