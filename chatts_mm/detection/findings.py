"""What one series did: neighbouring episodes merged, named and measured in the data's units."""

from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.detection.episodes import BRIEF, Episode
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.residuals import WINDOW, Residuals
from chatts_mm.detection.result import Kind
from chatts_mm.detection.robust import median, ordinary_peak, slope
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats

_FLAT = 3
"""A plateau lies this many of its own deviations off, and all its points count."""
_JUMP = 5
"""In deviations of the noise. A stuck value that was reached by such a jump is a drop or a surge."""


@dataclass(frozen=True, eq=False)
class Finding:
    """`first`, `last` and `peak` are rows of the series. `ratio` is above 1 where a limit was passed."""

    kind: Kind
    first: int
    last: int
    peak: int
    direction: int
    value: float | None
    expected: float | None
    ratio: float
    per_step: bool = False
    marked: Indices | None = None
    """The rows that stand out on their own; None for all from `first` to `last`."""


def nearby(length: int) -> int:
    """How many points may lie between two parts of one incident."""
    return int(np.clip(length // 100, 2, 12))


def describe(readings: Readings, residuals: Residuals, episodes: list[Episode]) -> list[Finding]:
    """Weak episodes are kept apart from the others, so that they widen no incident, but for noise around one."""
    ordinary = _ordinary(residuals) if episodes else 0
    strong, weak = ([episode for episode in episodes if (episode.ratio > 1) == side] for side in (True, False))
    bursts = [one for one in weak if one.shape == "noise" and any(one.first <= s.first <= one.last for s in strong)]
    groups = _groups(strong + bursts, nearby(len(readings))) + _groups(weak, 1)
    return [_in_rows(_finding(readings, residuals, ordinary, group), readings) for group in groups]


def _ordinary(residuals: Residuals) -> float:
    """How far off a point must lie to stand out on its own. A series that wanders gets more room."""
    slow, fast = (
        ordinary_peak(np.abs(residuals.values - level), residuals.floor)
        for level in (residuals.long_run, residuals.level)
    )
    return 1.3 * slow * float(np.clip(slow / fast, 1, 3))


def _groups(episodes: list[Episode], reach: int) -> list[list[Episode]]:
    """A brief episode deep inside a long and smaller one is a matter of its own."""
    groups: list[list[Episode]] = []
    apart: list[Episode] = []
    end, host = -reach - 2, None
    for episode in sorted(episodes, key=lambda episode: episode.first):
        depth = min(episode.first - host.first, host.last - episode.last) if host and host.shape == "box" else 0
        if host and abs(episode.size) > 2 * abs(host.size) and depth > 4 * max(reach, episode.last - episode.first):
            apart.append(episode)
            continue
        if episode.first > end + reach + 1:
            groups.append([])
        groups[-1].append(episode)
        if episode.last > end:
            end, host = episode.last, episode
    return groups + (_groups(apart, reach) if apart else [])


def _levels_beside(values: Floats, first: int, last: int) -> tuple[float, float]:
    """Just before these points and just after them, allowing for a slope that both sides share."""
    reach = max(WINDOW // 2, (last - first) // 2)
    left, right = values[max(0, first - reach) : first], values[last + 1 : last + 1 + reach]
    drift = float(np.median([slope(left), slope(right), 0.0]))
    flanks = (flank + rise * np.arange(len(flank), 0, -1) for flank, rise in ((left, drift), (right[::-1], -drift)))
    levels = [median(flank) for flank in flanks if len(flank)] or [median(values)]
    return levels[0], levels[-1]


def _finding(readings: Readings, residuals: Residuals, ordinary: float, group: list[Episode]) -> Finding:
    """In positions among the readings."""
    values, raw = residuals.values, readings.values
    first, last = group[0].first, max(episode.last for episode in group)
    ratio = max(episode.ratio for episode in group)
    shapes = {episode.shape: episode for episode in sorted(group, key=lambda episode: episode.ratio)}
    still = shapes.get("stuck")
    if still and 2 * (still.last - still.first) >= last - first and not _jumped(residuals, still.first):
        return Finding("stuck", still.first, still.last, still.last, 0, float(raw[still.first]), None, ratio)

    before, after = _levels_beside(values, first, last)
    if (step := shapes.get("step")) and ((lasts := (after - before) / step.size > 0.5) or len(group) == 1):
        shift, expected = after - before if lasts else step.size, before + float(raw[step.last] - values[step.last])
        kind: Kind = "level shift up" if shift > 0 else "level shift down"
        moved = int(np.sign(shift)), expected + shift, expected
        return Finding(kind, first, last, step.last, *moved, ratio, marked=np.array([step.last]))

    base = np.linspace(before, after, last - first + 3)[1:-1] if last > first else residuals.level[first : last + 1]
    away = values[first : last + 1] - base
    peak = first + int(np.abs(away).argmax())
    size, value = float(away[peak - first]), float(raw[peak])
    kind = _kind(away, size, only_noise=shapes.keys() == {"noise"})
    flat = abs(away.mean()) >= max(_FLAT * away.std(), ordinary / 2)
    marked = None if flat else first + np.flatnonzero(np.abs(away) >= min(ordinary, abs(size)))
    direction = 0 if kind == "burst of noise" else int(np.sign(size))
    return Finding(kind, first, last, peak, direction, value, value - size, ratio, marked=marked)


def _jumped(residuals: Residuals, point: int) -> bool:
    jump = abs(residuals.values[point] - residuals.values[point - 1])
    return bool(jump > _JUMP * residuals.noise * residuals.spread[point - 1])


def _kind(away: Floats, size: float, only_noise: bool) -> Kind:
    both_ways = min(away.max(), -away.min()) > 0.3 * abs(size)
    if len(away) > 2 * BRIEF and abs(away.mean()) < away.std() and (both_ways or only_noise):
        return "burst of noise"
    if np.count_nonzero(np.abs(away) > abs(size) / 3) <= BRIEF:
        return "spike" if size > 0 else "dip"
    return "surge" if size > 0 else "drop"


def _in_rows(found: Finding, readings: Readings) -> Finding:
    first, last, peak = (int(readings.rows[point]) for point in (found.first, found.last, found.peak))
    marked = None if found.marked is None else readings.rows[found.marked]
    return replace(found, first=first, last=last, peak=peak, marked=marked, per_step=readings.counter)
