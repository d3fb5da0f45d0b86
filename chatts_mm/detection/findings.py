"""What one series did: neighbouring episodes merged, named and measured in the data's units."""

from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.detection.episodes import BRIEF, Episode
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.result import Kind
from chatts_mm.detection.robust import middle, ordinary_peak, slope
from chatts_mm.detection.views import WINDOW, Residuals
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
    return [_finding(readings, residuals, ordinary, group) for group in groups]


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


def _flanks(values: Floats, first: int, last: int) -> tuple[Floats, Floats]:
    reach = max(WINDOW // 2, (last - first) // 2)
    return values[max(0, first - reach) : first], values[last + 1 : last + 1 + reach]


def _edge(flank: Floats, drift: float) -> float:
    """The level one step past the end of the flank."""
    return float(middle(flank + drift * np.arange(len(flank), 0, -1)))


def _finding(readings: Readings, residuals: Residuals, ordinary: float, group: list[Episode]) -> Finding:
    values, raw = residuals.values, readings.values
    first, last = group[0].first, max(episode.last for episode in group)
    shapes = {episode.shape: episode for episode in sorted(group, key=lambda episode: episode.ratio)}
    left, right = _flanks(values, first, last)
    drift = float(middle(np.array([slope(left), slope(right), 0.0])))
    levels = [_edge(flank, rise) for flank, rise in ((left, drift), (right[::-1], -drift)) if len(flank)]
    before, after = (levels[0], levels[-1]) if levels else (float(middle(values)),) * 2
    base = np.linspace(before, after, last - first + 3)[1:-1] if last > first else residuals.level[first : last + 1]
    away = values[first : last + 1] - base
    peak = first + int(np.abs(away).argmax())
    size = float(away[peak - first])
    rows = (int(readings.rows[point]) for point in (first, last, peak))
    ratio = max(episode.ratio for episode in group)
    found = Finding(
        "spike", *rows, int(np.sign(size)), float(raw[peak]), float(raw[peak]) - size, ratio, readings.counter
    )

    if (still := shapes.get("stuck")) and 2 * (still.last - still.first) >= last - first:
        jump = (
            abs(values[still.first] - values[still.first - 1])
            > _JUMP * residuals.noise * residuals.spread[still.first - 1]
        )
        if not jump:
            start, end = (int(readings.rows[point]) for point in (still.first, still.last))
            held = float(raw[still.first])
            return Finding("stuck", start, end, end, 0, held, None, ratio, readings.counter)
    step, shift = shapes.get("step"), after - before
    if step and (len(group) == 1 or shift / step.size > 0.5):
        shift = shift if shift / step.size > 0.5 else step.size
        expected = before + float(raw[step.last] - values[step.last])
        kind: Kind = "level shift up" if shift > 0 else "level shift down"
        found = replace(found, kind=kind, peak=int(readings.rows[step.last]), direction=int(np.sign(shift)))
        return replace(found, value=expected + shift, expected=expected, marked=readings.rows[[step.last]])
    if abs(away.mean()) < _FLAT * away.std():
        found = replace(found, marked=readings.rows[first : last + 1][np.abs(away) >= min(ordinary, abs(size))])
    both_ways = min(away.max(), -away.min()) > 0.3 * abs(size)
    if len(away) > 2 * BRIEF and abs(away.mean()) < away.std() and (both_ways or shapes.keys() == {"noise"}):
        return replace(found, kind="burst of noise", direction=0)
    brief = np.count_nonzero(np.abs(away) > abs(size) / 3) <= BRIEF
    kinds: tuple[Kind, Kind] = ("dip", "spike") if brief else ("drop", "surge")
    return replace(found, kind=kinds[size > 0])
