"""What one series did: neighbouring episodes merged, named and measured in the data's units."""

from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.detection.episodes import BRIEF, Episode
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.result import Kind
from chatts_mm.detection.robust import middle, slope
from chatts_mm.detection.views import WINDOW, Residuals
from chatts_mm.series import Floats

_JUMP = 5
"""In deviations of the noise. A stuck value that was reached by such a jump is a drop or a surge."""


@dataclass(frozen=True)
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


def nearby(length: int) -> int:
    """How many points may lie between two parts of one incident."""
    return int(np.clip(length // 100, 2, 12))


def describe(readings: Readings, residuals: Residuals, episodes: list[Episode]) -> list[Finding]:
    """Weak episodes are kept apart from the others, so that they widen no incident."""
    noise = residuals.noise
    strong, weak = ([episode for episode in episodes if (episode.ratio > 1) == side] for side in (True, False))
    groups = _groups(strong, nearby(len(readings))) + _groups(weak, 1)
    return [_finding(readings, residuals, noise, group) for group in groups]


def _groups(episodes: list[Episode], reach: int) -> list[list[Episode]]:
    groups: list[list[Episode]] = []
    end = -reach - 2
    for episode in sorted(episodes, key=lambda episode: episode.first):
        if episode.first > end + reach + 1:
            groups.append([])
        groups[-1].append(episode)
        end = max(end, episode.last)
    return groups


def _flanks(values: Floats, first: int, last: int) -> tuple[Floats, Floats]:
    reach = max(WINDOW // 2, (last - first) // 2)
    return values[max(0, first - reach) : first], values[last + 1 : last + 1 + reach]


def _edge(flank: Floats, drift: float) -> float:
    """The level one step past the end of the flank."""
    return float(middle(flank + drift * np.arange(len(flank), 0, -1)))


def _finding(readings: Readings, residuals: Residuals, noise: float, group: list[Episode]) -> Finding:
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
        jump = abs(values[still.first] - values[still.first - 1]) > _JUMP * noise * residuals.spread[still.first - 1]
        if not jump:
            start, end = (int(readings.rows[point]) for point in (still.first, still.last))
            held = float(raw[still.first])
            return Finding("stuck", start, end, end, 0, held, None, ratio, readings.counter)
    if step := shapes.get("step"):
        shift = after - before if (after - before) * step.size > 0 else step.size
        expected = before + float(raw[step.last] - values[step.last])
        kind: Kind = "level shift up" if shift > 0 else "level shift down"
        found = replace(found, kind=kind, peak=int(readings.rows[step.last]), direction=int(np.sign(shift)))
        return replace(found, value=expected + shift, expected=expected)
    both_ways = min(away.max(), -away.min()) > 0.3 * abs(size)
    if len(away) > 2 * BRIEF and abs(away.mean()) < away.std() and (both_ways or set(shapes) == {"noise"}):
        return replace(found, kind="burst of noise", direction=0)
    brief = np.count_nonzero(np.abs(away) > abs(size) / 3) <= BRIEF
    kinds: tuple[Kind, Kind] = ("dip", "spike") if brief else ("drop", "surge")
    return replace(found, kind=kinds[size > 0])
